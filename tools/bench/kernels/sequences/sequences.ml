(* Delayed lists, as in OCaml's Seq: each element comes with a new closure for the rest. *)
type 'a node = Nil | Cons of 'a * 'a seq
and 'a seq = unit -> 'a node

let rec unfold f state () = match f state with None -> Nil | Some (x, state) -> Cons (x, unfold f state)
let rec map f seq () = match seq () with Nil -> Nil | Cons (x, rest) -> Cons (f x, map f rest)

let rec filter p seq () =
  match seq () with Nil -> Nil | Cons (x, rest) -> if p x then Cons (x, filter p rest) else filter p rest ()

let rec fold_left f acc seq = match seq () with Nil -> acc | Cons (x, rest) -> fold_left f (f acc x) rest

let () =
  let n = int_of_string Sys.argv.(1) in
  unfold (fun i -> if i < n then Some (i, i + 1) else None) 0
  |> map (fun i -> i * i)
  |> filter (fun square -> square land 6 = 0)
  |> fold_left (fun hash x -> ((hash * 5) + x) land 0xFFFFFFF) 0
  |> Printf.printf "%d\n"
