(* Merge sort, with the comparisons that OCaml's makes, in its order. A program can count them, and they decide which of
   two equal elements `sort_uniq` keeps. A merge reverses its runs, so the levels take turns at going up and down. *)
module Sorting = struct
  let rec rev_append front back = match front with [] -> back | x :: rest -> rev_append rest (x :: back)

  (* Whether the earlier of two elements that compare so comes first. *)
  let keeps up comparison = comparison <= 0 = up

  let rec merge unique order up xs ys merged =
    match (xs, ys) with
    | [], rest | rest, [] -> rev_append rest merged
    | x :: after_x, y :: after_y ->
        let comparison = order x y in
        if unique && comparison = 0 then merge unique order up after_x after_y (x :: merged)
        else if keeps up comparison then merge unique order up after_x ys (x :: merged)
        else merge unique order up xs after_y (y :: merged)

  let two unique order up x y =
    let comparison = order x y in
    if unique && comparison = 0 then [ x ] else if keeps up comparison then [ x; y ] else [ y; x ]

  let three unique order up x y z =
    match two unique order up x y with
    | [ first; second ] as pair ->
        let comparison = order second z in
        if unique && comparison = 0 then pair
        else if keeps up comparison then [ first; second; z ]
        else two unique order up first z @ [ second ]
    | _ -> two unique order up y z

  (* The first `count` elements as a run, and the rest. *)
  let rec prefix unique order up count list =
    match list with
    | x :: y :: rest when count = 2 -> (two unique order up x y, rest)
    | x :: y :: z :: rest when count = 3 -> (three unique order up x y z, rest)
    | _ ->
        let front, rest = prefix unique order (not up) (count / 2) list in
        let back, rest = prefix unique order (not up) (count - (count / 2)) rest in
        (merge unique order (not up) front back [], rest)
end

module List = struct
  type 'a t = 'a list

  let length list =
    let rec count n = function [] -> n | _ :: rest -> count (n + 1) rest in
    count 0 list

  let rec compare_lengths xs ys =
    match (xs, ys) with [], [] -> 0 | [], _ -> -1 | _, [] -> 1 | _ :: xs, _ :: ys -> compare_lengths xs ys

  let is_empty = function [] -> true | _ :: _ -> false
  let cons x list = x :: list
  let hd = function [] -> failwith "hd" | x :: _ -> x
  let tl = function [] -> failwith "tl" | _ :: rest -> rest

  let rec nth_opt list n =
    if n < 0 then invalid_arg "List.nth"
    else match list with [] -> None | x :: rest -> if n = 0 then Some x else nth_opt rest (n - 1)

  let nth list n = match nth_opt list n with Some x -> x | None -> failwith "nth"
  let append front back = front @ back
  let rev_append front back = Sorting.rev_append front back
  let rev list = rev_append list []
  let rec concat = function [] -> [] | list :: rest -> list @ concat rest
  let flatten lists = concat lists

  let init count f =
    let rec from i = if i = count then [] else let x = f i in x :: from (i + 1) in
    if count < 0 then invalid_arg "List.init" else from 0

  let rec iter f = function [] -> () | x :: rest -> f x; iter f rest

  let iteri f list =
    let rec from i = function [] -> () | x :: rest -> f i x; from (i + 1) rest in
    from 0 list

  let rec map f = function [] -> [] | x :: rest -> let y = f x in y :: map f rest

  let mapi f list =
    let rec from i = function [] -> [] | x :: rest -> let y = f i x in y :: from (i + 1) rest in
    from 0 list

  let rec fold_left f acc = function [] -> acc | x :: rest -> fold_left f (f acc x) rest
  let rec fold_right f list acc = match list with [] -> acc | x :: rest -> f x (fold_right f rest acc)
  let rev_map f list = fold_left (fun mapped x -> f x :: mapped) [] list
  let rec concat_map f = function [] -> [] | x :: rest -> let ys = f x in ys @ concat_map f rest

  let rec filter_map f = function
    | [] -> []
    | x :: rest -> ( match f x with None -> filter_map f rest | Some y -> y :: filter_map f rest)

  let rec fold_left_map f acc = function
    | [] -> (acc, [])
    | x :: rest ->
        let acc, y = f acc x in
        let acc, ys = fold_left_map f acc rest in
        (acc, y :: ys)

  let rec iter2 f xs ys =
    match (xs, ys) with [], [] -> () | x :: xs, y :: ys -> f x y; iter2 f xs ys | _ -> invalid_arg "List.iter2"

  (* OCaml's looks two elements ahead, so it may raise before its last call of `f`. *)
  let rec map2 f xs ys =
    match (xs, ys) with
    | [], [] -> []
    | [ x ], [ y ] -> [ f x y ]
    | x :: x' :: xs, y :: y' :: ys ->
        let z = f x y in
        let z' = f x' y' in
        z :: z' :: map2 f xs ys
    | _ -> invalid_arg "List.map2"

  let rec fold_left2 f acc xs ys =
    match (xs, ys) with
    | [], [] -> acc
    | x :: xs, y :: ys -> fold_left2 f (f acc x y) xs ys
    | _ -> invalid_arg "List.fold_left2"

  let rec fold_right2 f xs ys acc =
    match (xs, ys) with
    | [], [] -> acc
    | x :: xs, y :: ys -> f x y (fold_right2 f xs ys acc)
    | _ -> invalid_arg "List.fold_right2"

  let rec for_all p = function [] -> true | x :: rest -> p x && for_all p rest
  let rec exists p = function [] -> false | x :: rest -> p x || exists p rest

  let rec for_all2 p xs ys =
    match (xs, ys) with [], [] -> true | x :: xs, y :: ys -> p x y && for_all2 p xs ys | _ -> invalid_arg "List.for_all2"

  let rec exists2 p xs ys =
    match (xs, ys) with [], [] -> false | x :: xs, y :: ys -> p x y || exists2 p xs ys | _ -> invalid_arg "List.exists2"

  let rec mem x = function [] -> false | y :: rest -> compare y x = 0 || mem x rest
  let rec memq x = function [] -> false | y :: rest -> y == x || memq x rest
  let rec find p = function [] -> raise Not_found | x :: rest -> if p x then x else find p rest
  let rec find_opt p = function [] -> None | x :: rest -> if p x then Some x else find_opt p rest
  let rec find_map f = function [] -> None | x :: rest -> ( match f x with None -> find_map f rest | found -> found)

  let find_index p list =
    let rec from i = function [] -> None | x :: rest -> if p x then Some i else from (i + 1) rest in
    from 0 list

  let rec filter p = function [] -> [] | x :: rest -> if p x then x :: filter p rest else filter p rest
  let find_all p list = filter p list

  let filteri p list =
    let rec from i = function [] -> [] | x :: rest -> if p i x then x :: from (i + 1) rest else from (i + 1) rest in
    from 0 list

  let partition p list =
    let rec divide yes no = function
      | [] -> (rev yes, rev no)
      | x :: rest -> if p x then divide (x :: yes) no rest else divide yes (x :: no) rest
    in
    divide [] [] list

  let rec take n list =
    if n < 0 then invalid_arg "List.take" else match list with x :: rest when n > 0 -> x :: take (n - 1) rest | _ -> []

  let rec drop n list =
    if n < 0 then invalid_arg "List.drop" else match list with _ :: rest when n > 0 -> drop (n - 1) rest | _ -> list

  let rec take_while p = function x :: rest when p x -> x :: take_while p rest | _ -> []
  let rec drop_while p = function x :: rest when p x -> drop_while p rest | list -> list
  let rec assoc key = function [] -> raise Not_found | (k, v) :: rest -> if compare k key = 0 then v else assoc key rest
  let rec assq key = function [] -> raise Not_found | (k, v) :: rest -> if k == key then v else assq key rest
  let assoc_opt key pairs = find_map (fun (k, v) -> if compare k key = 0 then Some v else None) pairs
  let assq_opt key pairs = find_map (fun (k, v) -> if k == key then Some v else None) pairs
  let mem_assoc key pairs = exists (fun (k, _) -> compare k key = 0) pairs
  let mem_assq key pairs = exists (fun (k, _) -> k == key) pairs

  let rec remove_assoc key = function
    | [] -> []
    | ((k, _) as pair) :: rest -> if compare k key = 0 then rest else pair :: remove_assoc key rest

  let rec to_seq list () = match list with [] -> Seq.Nil | x :: rest -> Seq.Cons (x, to_seq rest)
  let of_seq seq = rev (Seq.fold_left (fun list x -> x :: list) [] seq)
  let split pairs = (map fst pairs, map snd pairs)

  let rec combine xs ys =
    match (xs, ys) with [], [] -> [] | x :: xs, y :: ys -> (x, y) :: combine xs ys | _ -> invalid_arg "List.combine"

  let merge order xs ys =
    let rec pick merged xs ys =
      match (xs, ys) with
      | [], rest | rest, [] -> rev_append merged rest
      | x :: after_x, y :: after_y -> if order x y <= 0 then pick (x :: merged) after_x ys else pick (y :: merged) xs after_y
    in
    pick [] xs ys

  let stable_sort order list =
    match list with [] | [ _ ] -> list | _ -> fst (Sorting.prefix false order true (length list) list)

  let sort order list = stable_sort order list
  let fast_sort order list = stable_sort order list

  let sort_uniq order list =
    match list with [] | [ _ ] -> list | _ -> fst (Sorting.prefix true order true (length list) list)

  let rec equal same xs ys =
    match (xs, ys) with [], [] -> true | x :: xs, y :: ys -> same x y && equal same xs ys | _ -> false

  let rec compare order xs ys =
    match (xs, ys) with
    | [], [] -> 0
    | [], _ -> -1
    | _, [] -> 1
    | x :: xs, y :: ys -> ( match order x y with 0 -> compare order xs ys | unequal -> unequal)
end
