(* Folds over one tree, with monoids that are composed to gather several results in a pass. *)
type 'a tree = Leaf | Node of 'a tree * 'a * 'a tree
type 'a monoid = { empty : 'a; combine : 'a -> 'a -> 'a }

let rec fold leaf node = function Leaf -> leaf | Node (l, x, r) -> node (fold leaf node l) x (fold leaf node r)
let fold_map m f = fold m.empty (fun l x r -> m.combine (m.combine l (f x)) r)

let count = { empty = 0; combine = ( + ) }
let total = { empty = 0.0; combine = ( +. ) }
let both a b = { empty = (a.empty, b.empty); combine = (fun (x, y) (u, v) -> (a.combine x u, b.combine y v)) }

let optional combine =
  { empty = None; combine = (fun a b -> match (a, b) with None, c | c, None -> c | Some x, Some y -> Some (combine x y)) }

let rec build lo hi = if lo > hi then Leaf else let mid = (lo + hi) / 2 in Node (build lo (mid - 1), mid, build (mid + 1) hi)

let () =
  let tree = build 1 300 and checksum = ref 0.0 in
  for round = 1 to int_of_string Sys.argv.(1) do
    let measure x = let key = x * round land 1023 in ((1, float_of_int key), if key land 3 = 1 then Some key else None) in
    let (n, sum), least = fold_map (both (both count total) (optional min)) measure tree in
    checksum := !checksum +. (sum /. float_of_int n) +. match least with Some key -> float_of_int key | None -> -1.0
  done;
  Printf.printf "%.3f\n" !checksum
