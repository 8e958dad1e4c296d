(* Stdlib's conversions to and from text, and its input and output. *)

external int_of_char : char -> int = "zext"

let char_of_int code = if code < 0 || code > 255 then invalid_arg "char_of_int" else Raw.low_byte code
let string_of_bool truth = if truth then "true" else "false"
let bool_of_string_opt = function "true" -> Some true | "false" -> Some false | _ -> None
let bool_of_string text = match bool_of_string_opt text with Some truth -> truth | None -> invalid_arg "bool_of_string"

external string_of_int : int -> string = "format_int"

module Raw = struct
  include Raw

  external unsigned_div : int -> int -> int = "udiv"
  external parse_float : string -> float = "parse_float"

  let digit = function
    | '0' .. '9' as c -> code c - 48
    | 'a' .. 'f' as c -> code c - 87
    | 'A' .. 'F' as c -> code c - 55
    | _ -> 16

  (* A decimal number must fit as a signed one. With a prefix such as `0x`, it may fill all 64 bits. *)
  let parse_int name text =
    let length = string_length text in
    let at i = if i < length then string_get text i else ' ' in
    let negative = at 0 = '-' in
    let first = if negative || at 0 = '+' then 1 else 0 in
    let prefixed =
      if at first <> '0' then 0
      else match at (first + 1) with 'x' | 'X' -> 16 | 'o' | 'O' -> 8 | 'b' | 'B' -> 2 | 'u' | 'U' -> 10 | _ -> 0
    in
    let radix = if prefixed = 0 then 10 else prefixed and first = if prefixed = 0 then first else first + 2 in
    let most = if prefixed > 0 then -1 else if negative then 1 lsl 63 else -1 lsr 1 in
    let rec digits i n =
      if i >= length && i > first then n
      else if at i = '_' && i > first then digits (i + 1) n
      else
        let d = digit (at i) in
        if d >= radix || n + (1 lsl 63) > unsigned_div (most - d) radix + (1 lsl 63) then failwith name
        else digits (i + 1) ((n * radix) + d)
    in
    let magnitude = digits first 0 in
    if negative then -magnitude else magnitude

  let without_underscores text =
    let kept = make_bytes (string_length text) ' ' and count = ref 0 in
    for i = 0 to string_length text - 1 do
      if string_get text i <> '_' then begin
        copy_string kept !count text i 1;
        incr count
      end
    done;
    freeze kept 0 !count

  (* `1.8p3`, from `first` to the end. Digits past the 60th bit matter only to the rounding, as one sticky bit. *)
  let parse_hexadecimal text first =
    let length = string_length text and fail () = failwith "float_of_string" in
    let at i = if i < length then string_get text i else '?' in
    let rec power i n =
      if digit (at i) > 9 then fail ()
      else
        let n = min ((10 * n) + digit (at i)) 0x7FFF_FFFF in
        if i + 1 = length then n else power (i + 1) n
    in
    let signed_power i = if at i = '-' then -power (i + 1) 0 else power (if at i = '+' then i + 1 else i) 0 in
    (* In two steps, of which the first is exact, as the power of two need not be a float itself. *)
    let scaled bits shift =
      let shift = max (-2000) (min shift 2000) in
      float bits *. (2.0 ** float (shift / 2)) *. (2.0 ** float (shift - (shift / 2)))
    in
    let rec digits i bits shift fraction =
      let d = digit (at i) in
      if d < 16 && bits < 1 lsl 57 then digits (i + 1) ((16 * bits) + d) (shift - (4 * fraction)) fraction
      else if d < 16 then digits (i + 1) (bits lor min d 1) (shift + 4 - (4 * fraction)) fraction
      else if at i = '.' && fraction = 0 then digits (i + 1) bits shift 1
      else if i = first + fraction then fail ()
      else if i = length then scaled bits shift
      else if at i = 'p' || at i = 'P' then scaled bits (shift + signed_power (i + 1))
      else fail ()
    in
    digits first 0 0 0

  (* What C's `strtod` takes beyond `parse_float`: leading spaces, hexadecimal, and `nan(payload)`. *)
  let parse_any_float text =
    let length = string_length text in
    let at i = if i < length then string_get text i else '?' in
    let rec after_spaces i = match at i with ' ' | '\t' .. '\r' -> after_spaces (i + 1) | _ -> i in
    let rec after_word i = match at i with '0' .. '9' | 'a' .. 'z' | 'A' .. 'Z' -> after_word (i + 1) | _ -> i in
    let start = after_spaces 0 in
    let first = if at start = '-' || at start = '+' then start + 1 else start in
    if at first = '0' && (at (first + 1) = 'x' || at (first + 1) = 'X') then
      let magnitude = parse_hexadecimal text (first + 2) in
      if at start = '-' then -.magnitude else magnitude
    else
      let is_nan = (at first = 'n' || at first = 'N') && at (first + 3) = '(' in
      let has_payload = is_nan && after_word (first + 4) = length - 1 && at (length - 1) = ')' in
      parse_float (substring text start ((if has_payload then first + 3 else length) - start))

  let with_point text =
    let rec is_integer i =
      i = string_length text || match string_get text i with '0' .. '9' | '-' -> is_integer (i + 1) | _ -> false
    in
    if is_integer 0 then text ^ "." else text
end

let int_of_string text = Raw.parse_int "int_of_string" text
let int_of_string_opt text = try Some (int_of_string text) with Failure _ -> None
let float_of_string text = Raw.parse_any_float (Raw.without_underscores text)
let float_of_string_opt text = try Some (float_of_string text) with Failure _ -> None
let string_of_float x = Raw.with_point (Raw.general x 12)

type in_channel = Raw.in_channel
type out_channel = Raw.out_channel

let stdin = Raw.Stdin
let stdout = Raw.Stdout
let stderr = Raw.Stderr

external print_string : string -> unit = "print"
external prerr_string : string -> unit = "print_error"
external flush_all : unit -> unit = "flush"

let output_string channel text = match channel with Raw.Stdout -> print_string text | Raw.Stderr -> prerr_string text
let output_char channel c = output_string channel (Raw.of_char c)
let output_bytes channel bytes = output_string channel (Raw.of_bytes bytes)
let output_byte channel code = output_char channel (Raw.low_byte code)
let flush (_ : out_channel) = flush_all ()
let print_char c = print_string (Raw.of_char c)
let print_bytes bytes = print_string (Raw.of_bytes bytes)
let print_int n = print_string (string_of_int n)
let print_float x = print_string (string_of_float x)

let print_newline () =
  print_string "\n";
  flush_all ()

let print_endline text =
  print_string text;
  print_newline ()

let prerr_char c = prerr_string (Raw.of_char c)
let prerr_int n = prerr_string (string_of_int n)
let prerr_float x = prerr_string (string_of_float x)
let prerr_newline () = prerr_string "\n"
let prerr_endline text = prerr_string (text ^ "\n")

let input_byte Raw.Stdin =
  let code = Raw.read_byte () in
  if code < 0 then raise End_of_file else code

let input_char channel = Raw.low_byte (input_byte channel)

let input_line Raw.Stdin =
  let rec read line length =
    let code = Raw.read_byte () in
    if code < 0 && length = 0 then raise End_of_file
    else if code < 0 || code = 10 then Raw.freeze line 0 length
    else
      let line = Raw.with_room line (length + 1) in
      Raw.bytes_set line length (Raw.low_byte code);
      read line (length + 1)
  in
  read (Raw.make_bytes 80 ' ') 0

let read_line () =
  flush_all ();
  input_line stdin

let read_int () = int_of_string (read_line ())
let read_int_opt () = int_of_string_opt (read_line ())
let read_float () = float_of_string (read_line ())
