(* Push iterators, which call their consumer: nested searches as a chain of combinators. *)
type 'a iter = ('a -> unit) -> unit

let ( -- ) lo hi : int iter = fun yield -> for i = lo to hi do yield i done
let map f iter yield = iter (fun x -> yield (f x))
let filter p iter yield = iter (fun x -> if p x then yield x)
let flat_map f iter yield = iter (fun x -> f x yield)

let mapi f iter yield =
  let index = ref 0 in
  iter (fun x -> yield (f !index x); incr index)

let fold f init iter =
  let acc = ref init in
  iter (fun x -> acc := f !acc x);
  !acc

let () =
  1 -- int_of_string Sys.argv.(1)
  |> flat_map (fun c -> 1 -- c |> flat_map (fun b -> 1 -- b |> map (fun a -> (a, b, c))))
  |> filter (fun (a, b, c) -> (a * a) + (b * b) = c * c)
  |> mapi (fun i (a, b, c) -> i * (a + b + c))
  |> fold ( + ) 0
  |> Printf.printf "%d\n"
