(* The compiler turns a literal format into calls of these functions. *)
module Formatting = struct
  let stdout = stdout
  let stderr = stderr
  let nowhere = ()

  external print : string -> unit = "print"
  external string : string -> string = "identity"
  external decimal : int -> string = "format_int"
  external of_int64 : int64 -> int = "identity"
  external of_int32 : int32 -> int = "sext"
  external of_unsigned_int32 : int32 -> int = "zext"
  external fixed : float -> int -> string = "format_fixed"
  external exponent : float -> int -> string = "format_exponent"
  external general : float -> int -> string = "format_general"

  let any_fixed x precision = Digits.fixed x precision
  let any_exponent x precision = Digits.exponent x precision
  let any_general x precision = Digits.general x precision
  let output channel text = output_string channel text
  let flush channel = flush channel
  let concat pieces = String.concat "" pieces
  let char c = Raw.of_char c
  let bool truth = string_of_bool truth
  let quoted_string text = "\"" ^ String.escaped text ^ "\""
  let quoted_char c = "'" ^ Char.escaped c ^ "'"
  let uppercase text = String.uppercase_ascii text

  let rec in_radix radix n =
    let rest = Raw.unsigned_div n radix in
    let digit = String.sub "0123456789abcdef" (n - (rest * radix)) 1 in
    if rest = 0 then digit else in_radix radix rest ^ digit

  let unsigned n = in_radix 10 n
  let octal n = in_radix 8 n
  let hexadecimal n = in_radix 16 n
  let upper_hexadecimal n = uppercase (hexadecimal n)
  let with_sign sign text = if text.[0] = '-' then text else sign ^ text
  let with_radix prefix text = if text = "0" then text else prefix ^ text

  let float_literal sign x =
    if x = infinity then "infinity"
    else if x = neg_infinity then "neg_infinity"
    else if x <> x then "nan"
    else with_sign sign (string_of_float x)

  let padding c width text = String.make (Int.max 0 (width - String.length text)) c
  let pad_right width text = text ^ padding ' ' (abs width) text
  let pad_left width text = if width < 0 then pad_right width text else padding ' ' width text ^ text

  (* The length of a sign or a `0x`, after which zeros go. *)
  let prefix_length text =
    let starts i chars = i < String.length text && String.contains chars text.[i] in
    if starts 0 "+- " then 1 else if starts 0 "0" && starts 1 "xX" then 2 else 0

  let pad_zeros width text =
    let split = prefix_length text in
    if width < 0 then pad_right width text
    else String.sub text 0 split ^ padding '0' width text ^ String.sub text split (String.length text - split)

  let pad_digits count text = pad_zeros (abs count + prefix_length text) text
end

(* Their types depend on the format, so the ones written here mean nothing. *)
module Printf = struct
  external printf : _ = "printf"
  external eprintf : _ = "eprintf"
  external fprintf : _ = "fprintf"
  external sprintf : _ = "sprintf"
end
