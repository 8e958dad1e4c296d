type colour = Red | Mixed of colour * colour | Green | Named of string
type 'a entry = { key : 'a; weight : float }
type node = { id : int; mutable link : node option }

let bit truth = if truth then "1" else "0"

(* Generic, so that it works through a dictionary. *)
let relate a b =
  Printf.printf "%s %d\n" (String.concat "" (List.map bit [ a = b; a <> b; a < b; a <= b; a > b; a >= b ])) (compare a b)

let () =
  relate 1 2; relate '\200' 'a'; relate true false; relate () (); relate (-1L) 1L; relate 2l 2l;
  relate 0.0 (-0.0); relate nan nan; relate nan 1.0; relate 1.0 nan;
  relate "ab" "abc"; relate "b" "abc"; relate "\255" "a"; relate (Bytes.of_string "x") (Bytes.of_string "x");
  relate [ 1; 2 ] [ 1; 2; 0 ]; relate [| 9 |] [| 1; 2 |]; relate [| 1; 3 |] [| 1; 2 |];
  relate Green (Mixed (Red, Red)); relate (Named "a") (Mixed (Red, Red)); relate (Mixed (Red, Green)) (Mixed (Red, Red));
  relate (1, nan, 1) (1, nan, 2); relate (Some [ ("a", 1) ]) (Some [ ("a", 1) ]); relate (Ok 1) (Error "e");
  relate { key = [ 'a' ]; weight = 1.0 } { key = [ 'a' ]; weight = 0.5 };
  relate (ref 1) (ref 1); relate [] [];
  let cell = ref nan in
  relate cell cell;
  print_endline (bit (nan = nan) ^ bit (nan <> nan) ^ bit (nan >= 0.0) ^ bit ('\200' > 'a'))

(* Dictionaries built from dictionaries, and captured by closures. *)
let largest x y = let wrap v = Some [ (v, v) ] in fun () -> if wrap x > wrap y then x else y
let rec count x = function [] -> 0 | y :: rest -> Bool.to_int (x = y) + skip x rest
and skip x = function [] -> 0 | _ :: rest -> count x rest
let () = Printf.printf "%d %s %d %g\n" (largest 3 4 ()) (largest "b" "a" ()) (count 'a' [ 'a'; 'a'; 'a' ]) (max 1.5 (min 2.5 9.0))
let () = print_endline (String.concat " " (List.map snd (List.sort compare [ (2, "b"); (1, "z"); (2, "a") ])))

let () =
  let a = { id = 1; link = None } and b = { id = 1; link = None } in
  print_endline (bit (a == a) ^ bit (a == b) ^ bit (a != b) ^ bit (a = b) ^ bit (List.memq b [ a ]) ^ bit (Red == Red) ^ bit (1 != 1));
  a.link <- Some a;
  Printf.printf "%d %b\n" (compare (a, 1) (a, 2)) (List.mem a [ b; a ])

let () =
  print_endline (try bit ((1, succ) = (2, pred)) with Invalid_argument message -> message);
  print_endline (try bit ((1, succ) = (1, pred)) with Invalid_argument message -> message)
