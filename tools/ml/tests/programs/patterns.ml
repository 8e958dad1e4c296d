type shape = Point | Circle of int | Rect of int * int | Pair of (int * int) | Group of shape list
type person = { name : string; age : int; mutable friends : person list }

let each f inputs = print_endline (String.concat " " (List.map f inputs))

let () =
  each
    (function
      | Point | Circle 0 | Rect (0, _) | Rect (_, 0) -> "empty"
      | Circle n | Rect (n, 1) | Rect (1, n) -> "thin" ^ string_of_int n
      | Rect (a, b) when a = b -> "square"
      | Rect _ -> "rect"
      | Pair ((a, _) as whole) -> string_of_int (a + snd whole)
      | Group ([] | [ Point ]) -> "none"
      | Group [ (Circle a | Rect (a, _)); (Circle b | Rect (_, b)) ] -> string_of_int ((10 * a) + b)
      | Group (_ :: _ as all) -> "group" ^ string_of_int (List.length all))
    [ Point; Circle 0; Circle 4; Rect (3, 0); Rect (1, 7); Rect (2, 2); Rect (2, 3); Pair (4, 5); Group [];
      Group [ Point ]; Group [ Rect (1, 2); Circle 3 ]; Group [ Circle 1; Point ]; Group [ Circle 1; Rect (5, 6) ] ]

(* A failed guard does not try the other alternative. *)
let () =
  each (function (x, _, true | _, x, _) when (print_int x; x > 0) -> "yes" | _ -> "no") [ (0, 1, true); (0, 1, false) ]

let () =
  each
    (function 'a' .. 'z' | 'A' .. 'Z' -> "letter" | '0' .. '9' -> "digit" | '\n' -> "line" | '\128' .. '\255' -> "high" | _ -> "other")
    [ 'q'; 'Z'; '0'; '\n'; '\200'; '{'; '\127' ];
  each (function '\255' -> "last" | '\000' -> "first" | _ -> "-") [ '\255'; '\000'; 'a' ];
  each (function "" -> "nothing" | "ab" | "cd" -> "two" | other -> other) [ ""; "ab"; "cd"; "abc" ];
  each (function 0.0 -> "zero" | -1.5 -> "minus" | _ -> "other") [ -0.0; -1.5; nan ];
  each (function -1 -> "m" | 0 | 1 -> "bit" | n when n land 1 = 0 -> "even" | 3 -> "three" | _ -> "odd") [ -1; 1; 2; 3; 5 ];
  each (function 1L -> "one" | _ -> "many") [ 1L; 2L ];
  each
    (function true, false, _ -> "a" | _, true, () -> "b" | false, _, _ -> "c")
    [ (true, false, ()); (true, true, ()); (false, true, ()); (false, false, ()) ];
  each
    (function [||] -> "0" | [| x |] -> x | [| _; "b" |] -> "b" | _ -> "long")
    [ [||]; [| "x" |]; [| "a"; "b" |]; [| "a"; "c" |]; [| ""; ""; "" |] ];
  each (function lazy (Some x), _ | _, lazy (Some x) -> x | _ -> "neither") [ (lazy None, lazy (Some "r")); (lazy None, lazy None) ];
  each (function (_ | Some _) as o -> if o = None then "n" else "s") [ None; Some 1 ]

let ann = { name = "Ann"; age = 30; friends = [] }
let () =
  each
    (function { age = 0; _ } -> "baby" | { friends = { name; _ } :: _; _ } -> "with " ^ name | { name; age } -> name ^ string_of_int age)
    [ { ann with age = 0 }; { ann with friends = [ ann ] }; ann ]

let rec zip = function [], _ | _, [] -> [] | x :: xs, y :: ys -> (x ^ y) :: zip (xs, ys)
let () = each Fun.id (zip ([ "a"; "b"; "c" ], [ "1"; "2" ]))

let () =
  let attempt f = try f () with Match_failure (_, line, column) -> Printf.sprintf "%d:%d" line column in
  each attempt [ (fun () -> match Point with Circle _ -> "no"); (fun () -> (function 1 -> "one") 2) ];
  each (fun list -> try let [ x ] = list in x with Match_failure _ -> "refuted") [ [ "ok" ]; [] ]
