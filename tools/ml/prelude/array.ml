module Raw = struct
  include Raw

  external make_array : int -> 'a -> 'a array = "new_array"
  external fill_array : 'a array -> int -> int -> 'a -> unit = "fill"
  external copy_array : 'a array -> int -> 'a array -> int -> int -> unit = "copy"
end

module Array = struct
  type 'a t = 'a array

  external length : 'a array -> int = "%array_length" "length"
  external get : 'a array -> int -> 'a = "%array_safe_get" "checked_load"
  external set : 'a array -> int -> 'a -> unit = "%array_safe_set" "checked_store"

  (* These two trap where the others raise. *)
  external unsafe_get : 'a array -> int -> 'a = "%array_unsafe_get" "load"
  external unsafe_set : 'a array -> int -> 'a -> unit = "%array_unsafe_set" "store"

  let make count x =
    Raw.check_size "Array.make" (Raw.max_array_length ()) count;
    Raw.make_array count x

  let create_float count =
    Raw.check_size "Float.Array.create" (Raw.max_array_length ()) count;
    Raw.make_array count 0.0

  let init count f =
    if count < 0 then invalid_arg "Array.init"
    else if count = 0 then [||]
    else
      let array = make count (f 0) in
      for i = 1 to count - 1 do
        unsafe_set array i (f i)
      done;
      array

  let make_matrix rows columns x =
    if columns < 0 then invalid_arg "Array.make_matrix";
    Raw.check_size "Array.make" (Raw.max_array_length ()) rows;
    init rows (fun _ -> make columns x)

  let init_matrix rows columns f =
    if columns < 0 then invalid_arg "Array.init_matrix";
    Raw.check_size "Array.make" (Raw.max_array_length ()) rows;
    init rows (fun i -> init columns (fun j -> f i j))

  let fill array start count x =
    Raw.check_range "Array.fill" (length array) start count;
    Raw.fill_array array start count x

  let blit source from target start count =
    Raw.check_range "Array.blit" (length source) from count;
    Raw.check_range "Array.blit" (length target) start count;
    Raw.copy_array target start source from count

  let sub array start count =
    Raw.check_range "Array.sub" (length array) start count;
    if count = 0 then [||]
    else
      let part = Raw.make_array count (unsafe_get array start) in
      Raw.copy_array part 0 array start count;
      part

  let copy array = sub array 0 (length array)

  let concat arrays =
    match List.find_opt (fun array -> length array > 0) arrays with
    | None -> [||]
    | Some first ->
        let joined = make (List.fold_left (fun total array -> total + length array) 0 arrays) (get first 0) in
        let add start array = blit array 0 joined start (length array); start + length array in
        ignore (List.fold_left add 0 arrays);
        joined

  let append front back = concat [ front; back ]
  let iter f array = for i = 0 to length array - 1 do f (unsafe_get array i) done
  let iteri f array = for i = 0 to length array - 1 do f i (unsafe_get array i) done
  let map f array = init (length array) (fun i -> f (unsafe_get array i))
  let mapi f array = init (length array) (fun i -> f i (unsafe_get array i))
  let map_inplace f array = iteri (fun i x -> unsafe_set array i (f x)) array

  let iter2 f xs ys =
    if length xs <> length ys then invalid_arg "Array.iter2: arrays must have the same length"
    else iteri (fun i x -> f x (unsafe_get ys i)) xs

  let map2 f xs ys =
    if length xs <> length ys then invalid_arg "Array.map2: arrays must have the same length"
    else mapi (fun i x -> f x (unsafe_get ys i)) xs

  let fold_left f acc array =
    let rec from i acc = if i < length array then from (i + 1) (f acc (unsafe_get array i)) else acc in
    from 0 acc

  let fold_right f array acc =
    let rec from i acc = if i >= 0 then from (i - 1) (f (unsafe_get array i) acc) else acc in
    from (length array - 1) acc

  let to_list array = fold_right List.cons array []

  let of_list = function
    | [] -> [||]
    | first :: _ as list ->
        let array = make (List.length list) first in
        List.iteri (fun i x -> unsafe_set array i x) list;
        array

  let to_seq array = Seq.init (length array) (get array)
  let of_seq seq = of_list (List.of_seq seq)

  let find_index p array =
    let rec from i = if i >= length array then None else if p (unsafe_get array i) then Some i else from (i + 1) in
    from 0

  let find_map f array =
    let rec from i =
      if i >= length array then None else match f (unsafe_get array i) with None -> from (i + 1) | found -> found
    in
    from 0

  let find_opt p array = find_map (fun x -> if p x then Some x else None) array
  let exists p array = match find_index p array with Some _ -> true | None -> false
  let for_all p array = not (exists (fun x -> not (p x)) array)
  let mem x array = exists (fun y -> compare y x = 0) array
  let memq x array = exists (fun y -> y == x) array
  let split pairs = (map fst pairs, map snd pairs)
  let combine xs ys = if length xs = length ys then map2 (fun x y -> (x, y)) xs ys else invalid_arg "Array.combine"

  (* Merge sort, with the comparisons that OCaml's makes. Each level moves the elements between the array and its copy. *)
  let stable_sort order array =
    let rec insert target low i x =
      if i > low && order (get target (i - 1)) x > 0 then begin
        set target i (get target (i - 1));
        insert target low (i - 1) x
      end
      else set target i x
    in
    let rec sort source target low high =
      if high - low <= 5 then for i = low + 1 to high - 1 do insert target low i (get target i) done
      else begin
        let middle = (low + high) / 2 in
        sort target source middle high;
        sort target source low middle;
        let left = ref low and right = ref middle in
        for i = low to high - 1 do
          if !right = high || (!left < middle && order (get source !left) (get source !right) <= 0) then begin
            set target i (get source !left);
            incr left
          end
          else begin
            set target i (get source !right);
            incr right
          end
        done
      end
    in
    sort (copy array) array 0 (length array)

  let sort order array = stable_sort order array
  let fast_sort order array = stable_sort order array
end
