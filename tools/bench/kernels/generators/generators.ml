(* Pull iterators: closures over mutable state that return an option, chained as in Rust or Python. *)
let iterate f seed =
  let state = ref seed in
  fun () -> let x = !state in state := f x; Some x

let map f next () = Option.map f (next ())
let rec filter p next () = match next () with Some x when not (p x) -> filter p next () | other -> other

let zip left right () =
  match left () with None -> None | Some a -> ( match right () with None -> None | Some b -> Some (a, b))

let take count next =
  let left = ref count in
  fun () -> if !left = 0 then None else (decr left; next ())

let scan f init next =
  let acc = ref init in
  map (fun x -> acc := f !acc x; !acc) next

let rec fold f acc next = match next () with None -> acc | Some x -> fold f (f acc x) next

let () =
  let noise = iterate (fun s -> ((s * 1103515245) + 12345) land 0x7FFFFFFF) 1 |> map (fun s -> s lsr 16) in
  let weights = iterate succ 1 |> filter (fun i -> i land 7 <> 0) |> map (fun i -> float_of_int (i land 15)) in
  zip noise weights
  |> map (fun (sample, weight) -> weight *. float_of_int sample)
  |> scan (fun mean x -> (0.75 *. mean) +. (0.25 *. x)) 0.0
  |> take (int_of_string Sys.argv.(1))
  |> fold (fun (peak, total) x -> (max peak x, total +. x)) (0.0, 0.0)
  |> fun (peak, total) -> Printf.printf "%.3f %.3f\n" peak total
