module Seq = struct
  type 'a node = Nil | Cons of 'a * 'a t
  and 'a t = unit -> 'a node

  let empty () = Nil
  let cons x rest () = Cons (x, rest)
  let return x = cons x empty
  let uncons seq = match seq () with Nil -> None | Cons (x, rest) -> Some (x, rest)
  let rec ints i () = Cons (i, ints (i + 1))
  let rec unfold f state () = match f state with None -> Nil | Some (x, state) -> Cons (x, unfold f state)

  let init count f =
    if count < 0 then invalid_arg "Seq.init" else unfold (fun i -> if i < count then Some (f i, i + 1) else None) 0

  let rec append front back () = match front () with Nil -> back () | Cons (x, rest) -> Cons (x, append rest back)
  let rec map f seq () = match seq () with Nil -> Nil | Cons (x, rest) -> Cons (f x, map f rest)
  let rec flat_map f seq () = match seq () with Nil -> Nil | Cons (x, rest) -> append (f x) (flat_map f rest) ()

  let rec filter_map f seq () =
    match seq () with
    | Nil -> Nil
    | Cons (x, rest) -> ( match f x with None -> filter_map f rest () | Some y -> Cons (y, filter_map f rest))

  let filter p seq = filter_map (fun x -> if p x then Some x else None) seq

  let rec take count seq =
    if count < 0 then invalid_arg "Seq.take"
    else if count = 0 then empty
    else fun () -> match seq () with Nil -> Nil | Cons (x, rest) -> Cons (x, take (count - 1) rest)

  let rec take_while p seq () = match seq () with Cons (x, rest) when p x -> Cons (x, take_while p rest) | _ -> Nil

  let rec zip xs ys () =
    match xs () with Nil -> Nil | Cons (x, xs) -> ( match ys () with Nil -> Nil | Cons (y, ys) -> Cons ((x, y), zip xs ys))

  let rec fold_left f acc seq = match seq () with Nil -> acc | Cons (x, rest) -> fold_left f (f acc x) rest
  let rec iter f seq = match seq () with Nil -> () | Cons (x, rest) -> f x; iter f rest
  let length seq = fold_left (fun n _ -> n + 1) 0 seq
end
