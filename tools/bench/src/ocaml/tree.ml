  type 'a t = Leaf | Node of 'a t * int * 'a * 'a t * int

  let height = function Leaf -> 0 | Node (_, _, _, _, h) -> h
  let node left key value right = Node (left, key, value, right, 1 + max (height left) (height right))

  let balance left key value right =
    let lean = height left - height right in
    match left, right with
    | Node (a, k, v, b, _), _ when lean > 1 -> node a k v (node b key value right)
    | _, Node (a, k, v, b, _) when lean < -1 -> node (node left key value a) k v b
    | _ -> node left key value right

  let rec add key value = function
    | Leaf -> node Leaf key value Leaf
    | Node (left, k, v, right, h) ->
      if key < k then balance (add key value left) k v right
      else if key > k then balance left k v (add key value right)
      else Node (left, key, value, right, h)

  let rec find key = function
    | Leaf -> None
    | Node (left, k, v, right, _) ->
      if key = k then Some v else find key (if key < k then left else right)

  let rec fold f tree sum =
    match tree with
    | Leaf -> sum
    | Node (left, key, value, right, _) -> fold f right (f key value (fold f left sum))

  let run seed =
    let keys = Check.numbers seed #0 in
    let tree = List.fold_left (fun tree key -> add key (?(key), ?(key seed)) tree) Leaf keys in
    let found =
      match find (List.hd keys) tree with
      | Some (a, b) -> ?(a b)
      | None -> #
    in
    fold (fun key (a, b) sum -> Check.mix sum ?(key a b)) tree found
