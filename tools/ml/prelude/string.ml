module Char = struct
  type t = char

  external code : char -> int = "zext"
  external unsafe_chr : int -> char = "trunc"

  let chr n = if n < 0 || n > 255 then invalid_arg "Char.chr" else unsafe_chr n
  let lowercase_ascii = function 'A' .. 'Z' as c -> unsafe_chr (code c + 32) | c -> c
  let uppercase_ascii = function 'a' .. 'z' as c -> unsafe_chr (code c - 32) | c -> c
  let equal (a : char) b = a = b
  let compare a b = code a - code b

  let escaped = function
    | '\'' -> "\\'"
    | '\\' -> "\\\\"
    | '\n' -> "\\n"
    | '\t' -> "\\t"
    | '\r' -> "\\r"
    | '\b' -> "\\b"
    | ' ' .. '~' as c -> Raw.of_char c
    | c -> "\\" ^ Raw.substring (string_of_int (1000 + code c)) 1 3
end

module Raw = struct
  include Raw

  external fill_bytes : bytes -> int -> int -> char -> unit = "fill"
end

module Bytes = struct
  type t = bytes

  external length : bytes -> int = "%bytes_length" "length"
  external get : bytes -> int -> char = "%bytes_safe_get" "checked_load"
  external set : bytes -> int -> char -> unit = "%bytes_safe_set" "checked_store"
  external unsafe_get : bytes -> int -> char = "%bytes_unsafe_get" "load"
  external unsafe_set : bytes -> int -> char -> unit = "%bytes_unsafe_set" "store"

  let make count c =
    Raw.check_size "Bytes.create" (Raw.max_string_length ()) count;
    Raw.make_bytes count c

  let create count = make count '\000'
  let empty = create 0

  let init count f =
    let bytes = create count in
    for i = 0 to count - 1 do
      unsafe_set bytes i (f i)
    done;
    bytes

  let fill bytes start count c =
    Raw.check_range "String.fill / Bytes.fill" (length bytes) start count;
    Raw.fill_bytes bytes start count c

  let blit source from target start count =
    Raw.check_range "Bytes.blit" (length source) from count;
    Raw.check_range "Bytes.blit" (length target) start count;
    Raw.copy_bytes target start source from count

  let blit_string source from target start count =
    Raw.check_range "String.blit / Bytes.blit_string" (Raw.string_length source) from count;
    Raw.check_range "String.blit / Bytes.blit_string" (length target) start count;
    Raw.copy_string target start source from count

  let of_string text =
    let bytes = create (Raw.string_length text) in
    Raw.copy_string bytes 0 text 0 (length bytes);
    bytes

  let sub_string bytes start count =
    Raw.check_range "String.sub / Bytes.sub" (length bytes) start count;
    Raw.freeze bytes start count

  let to_string bytes = Raw.of_bytes bytes
  let unsafe_to_string bytes = to_string bytes
  let unsafe_of_string text = of_string text
  let sub bytes start count = of_string (sub_string bytes start count)
  let copy bytes = sub bytes 0 (length bytes)
  let cat front back = of_string (to_string front ^ to_string back)
  let iter f bytes = for i = 0 to length bytes - 1 do f (unsafe_get bytes i) done
  let iteri f bytes = for i = 0 to length bytes - 1 do f i (unsafe_get bytes i) done
  let map f bytes = init (length bytes) (fun i -> f (unsafe_get bytes i))
  let mapi f bytes = init (length bytes) (fun i -> f i (unsafe_get bytes i))

  let fold_left f acc bytes =
    let rec from i acc = if i < length bytes then from (i + 1) (f acc (unsafe_get bytes i)) else acc in
    from 0 acc

  let get_uint8 bytes i = Char.code (get bytes i)
  let set_uint8 bytes i n = set bytes i (Char.unsafe_chr n)
  let uppercase_ascii bytes = map Char.uppercase_ascii bytes
  let lowercase_ascii bytes = map Char.lowercase_ascii bytes
  let equal (a : bytes) b = a = b
  let compare (a : bytes) b = compare a b
end

module String = struct
  type t = string

  external length : string -> int = "length"
  external get : string -> int -> char = "checked_load"
  external unsafe_get : string -> int -> char = "%string_unsafe_get" "load"

  let empty = ""
  let make count c = Bytes.to_string (Bytes.make count c)
  let init count f = Bytes.to_string (Bytes.init count f)
  let of_bytes bytes = Bytes.to_string bytes
  let to_bytes text = Bytes.of_string text
  let blit source from target start count = Bytes.blit_string source from target start count
  let cat front back = front ^ back

  let sub text start count =
    Raw.check_range "String.sub / Bytes.sub" (length text) start count;
    Raw.substring text start count

  let concat separator = function
    | [] -> ""
    | first :: rest ->
        let total = List.fold_left (fun total text -> total + length separator + length text) (length first) rest in
        let joined = Bytes.create total in
        let put start text = Raw.copy_string joined start text 0 (length text); start + length text in
        ignore (List.fold_left (fun start text -> put (put start separator) text) (put 0 first) rest);
        Bytes.to_string joined

  let iter f text = for i = 0 to length text - 1 do f (unsafe_get text i) done
  let iteri f text = for i = 0 to length text - 1 do f i (unsafe_get text i) done
  let map f text = init (length text) (fun i -> f (unsafe_get text i))
  let mapi f text = init (length text) (fun i -> f i (unsafe_get text i))

  let fold_left f acc text =
    let rec from i acc = if i < length text then from (i + 1) (f acc (unsafe_get text i)) else acc in
    from 0 acc

  let fold_right f text acc =
    let rec from i acc = if i >= 0 then from (i - 1) (f (unsafe_get text i) acc) else acc in
    from (length text - 1) acc

  let to_seq text = Seq.init (length text) (get text)

  let of_seq seq =
    let chars = Array.of_seq seq in
    init (Array.length chars) (Array.get chars)

  let exists p text =
    let rec from i = i < length text && (p (unsafe_get text i) || from (i + 1)) in
    from 0

  let for_all p text = not (exists (fun c -> not (p c)) text)
  let contains text (c : char) = exists (fun other -> other = c) text

  let index_from_opt text start c =
    let rec from i = if i >= length text then None else if unsafe_get text i = c then Some i else from (i + 1) in
    Raw.check_range "String.index_from_opt / Bytes.index_from_opt" (length text) start 0;
    from start

  let rindex_opt text c =
    let rec from i = if i < 0 then None else if unsafe_get text i = c then Some i else from (i - 1) in
    from (length text - 1)

  let index_opt text c = index_from_opt text 0 c

  let index_from text start c =
    Raw.check_range "String.index_from / Bytes.index_from" (length text) start 0;
    match index_from_opt text start c with Some i -> i | None -> raise Not_found

  let index text c = index_from text 0 c
  let rindex text c = match rindex_opt text c with Some i -> i | None -> raise Not_found

  let split_on_char separator text =
    let rec from i stop parts =
      if i < 0 then sub text 0 stop :: parts
      else if unsafe_get text i = separator then from (i - 1) i (sub text (i + 1) (stop - i - 1) :: parts)
      else from (i - 1) stop parts
    in
    from (length text - 1) (length text) []

  let trim text =
    let is_space i = match get text i with ' ' | '\012' | '\n' | '\r' | '\t' -> true | _ -> false in
    let rec within start stop =
      if start < stop && is_space start then within (start + 1) stop
      else if start < stop && is_space (stop - 1) then within start (stop - 1)
      else sub text start (stop - start)
    in
    within 0 (length text)

  let escaped text =
    let escape = function '"' -> "\\\"" | '\'' -> "'" | c -> Char.escaped c in
    concat "" (fold_right (fun c rest -> escape c :: rest) text [])

  let uppercase_ascii text = map Char.uppercase_ascii text
  let lowercase_ascii text = map Char.lowercase_ascii text
  let capitalize_ascii text = mapi (fun i c -> if i = 0 then Char.uppercase_ascii c else c) text
  let uncapitalize_ascii text = mapi (fun i c -> if i = 0 then Char.lowercase_ascii c else c) text
  let equal (a : string) b = a = b
  let compare (a : string) b = compare a b
end
