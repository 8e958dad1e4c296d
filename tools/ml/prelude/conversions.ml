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
end

let int_of_string text = Raw.parse_int "int_of_string" text
let int_of_string_opt text = try Some (int_of_string text) with Failure _ -> None
let float_of_string text = Raw.parse_float (Raw.without_underscores text)
let float_of_string_opt text = try Some (float_of_string text) with Failure _ -> None

let string_of_float x =
  let text = Raw.general x 12 in
  let rec is_integer i =
    i = Raw.string_length text || match Raw.string_get text i with '0' .. '9' | '-' -> is_integer (i + 1) | _ -> false
  in
  if is_integer 0 then text ^ "." else text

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
