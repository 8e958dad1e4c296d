(* Floats at any precision. The IR's formats stop at 100 digits, and a float has up to 767 that are not zero. *)
module Digits = struct
  let most = 100

  (* The decimal digits of a finite `x`'s magnitude, and how many of them follow the point. *)
  let exact x =
    let bits = Raw.bits_of_float x in
    let biased = (bits lsr 52) land 0x7FF and fraction = bits land 0xF_FFFF_FFFF_FFFF in
    let power = Int.max biased 1 - 1075 in
    let rec times factor carry = function
      | [] -> if carry = 0 then [] else (carry mod 10) :: times factor (carry / 10) []
      | digit :: rest -> let sum = (digit * factor) + carry in (sum mod 10) :: times factor (sum / 10) rest
    in
    (* To halve is to multiply by five and move the point. *)
    let digits = ref (times 1 (if biased = 0 then fraction else fraction + (1 lsl 52)) []) in
    for _ = 1 to abs power do
      digits := times (if power < 0 then 5 else 2) 0 !digits
    done;
    (String.concat "" (List.rev_map string_of_int !digits), if x = 0.0 then 0 else Int.max 0 (-power))

  let zeros count = String.make (Int.max 0 count) '0'
  let from text start = String.sub text start (String.length text - start)

  let rec increment digits =
    let last = String.length digits - 1 in
    if last < 0 then "1"
    else if digits.[last] = '9' then increment (String.sub digits 0 last) ^ "0"
    else String.sub digits 0 last ^ Raw.of_char (Char.chr (Char.code digits.[last] + 1))

  (* The first `count` digits, rounded to even. A carry may add one. *)
  let round digits count =
    if count >= String.length digits then digits ^ zeros (count - String.length digits)
    else
      let rest = from digits count and kept = String.sub digits 0 count in
      let half = "5" ^ zeros (String.length rest - 1) in
      if rest > half || (rest = half && Char.code kept.[count - 1] land 1 = 1) then increment kept else kept

  let pointed x digits whole =
    (if Float.sign_bit x then "-" else "") ^ String.sub digits 0 whole ^ "." ^ from digits whole

  let fixed x precision =
    let precision = abs precision in
    if precision <= most || not (Float.is_finite x) then Raw.fixed x precision
    else
      let digits, decimals = exact x in
      let digits = zeros (decimals + 1 - String.length digits) ^ digits in
      let digits = round digits (String.length digits - decimals + precision) in
      pointed x digits (String.length digits - precision)

  (* So many significant digits with their point, and the power of ten. *)
  let scientific x count =
    let digits, decimals = exact x in
    let rounded = round digits count in
    let power = Int.max 1 (String.length digits) - decimals - 1 + (String.length rounded - count) in
    (pointed x (String.sub rounded 0 count) 1, power)

  let with_power text power =
    text ^ (if power < 0 then "e-" else "e+") ^ (if abs power < 10 then "0" else "") ^ string_of_int (abs power)

  let exponent x precision =
    let precision = abs precision in
    if precision <= most || not (Float.is_finite x) then Raw.exponent x precision
    else
      let text, power = scientific x (precision + 1) in
      with_power text power

  let trimmed text =
    let rec up_to last =
      match text.[last] with '0' -> up_to (last - 1) | '.' -> String.sub text 0 last | _ -> String.sub text 0 (last + 1)
    in
    up_to (String.length text - 1)

  let general x precision =
    let precision = abs precision in
    if precision <= most || not (Float.is_finite x) then Raw.general x precision
    else
      let text, power = scientific x precision in
      if power < -4 || power >= precision then with_power (trimmed text) power
      else if power = precision - 1 then fixed x 0
      else trimmed (fixed x (precision - 1 - power))
end
