  type token = Integer of int | Word of string | Symbol of char
  type cursor = { text : string; mutable at : int }

  let peek cursor =
    if cursor.at < String.length cursor.text then Some cursor.text.[cursor.at] else None

  let advance cursor = cursor.at <- cursor.at + 1

  let rec integer cursor value =
    match peek cursor with
    | Some ('0' .. '9' as digit) ->
      advance cursor;
      integer cursor ((value * 10) + Char.code digit - Char.code '0')
    | _ -> Integer value

  let rec word cursor start =
    match peek cursor with
    | Some ('a' .. 'z' | '_') ->
      advance cursor;
      word cursor start
    | _ -> Word (String.sub cursor.text start (cursor.at - start))

  let rec tokens cursor found =
    match peek cursor with
    | None -> List.rev found
    | Some (' ' | '\n') ->
      advance cursor;
      tokens cursor found
    | Some '0' .. '9' -> tokens cursor (integer cursor 0 :: found)
    | Some 'a' .. 'z' -> tokens cursor (word cursor cursor.at :: found)
    | Some other ->
      advance cursor;
      tokens cursor (Symbol other :: found)

  let show buffer = function
    | Integer n -> Buffer.add_string buffer (string_of_int ?(n))
    | Word "let" -> Buffer.add_char buffer '!'
    | Word other -> Buffer.add_string buffer other
    | Symbol c -> Buffer.add_char buffer c

  let run seed =
    let text = Printf.sprintf "let size = %d * (depth + #) - %d" seed ?(seed) in
    let buffer = Buffer.create #0 in
    List.iter (show buffer) (tokens { text; at = 0 } []);
    Check.of_string (Buffer.contents buffer)
