(* The order of evaluation is ocamlopt's. *)
let say label x = print_string label; x
let line (_ : 'a) = print_newline ()
let add a b = a + b
let unknown = ref add

type r = { a : int; mutable b : int; c : int }
type v = Pair of int * int

let () =
  line (add (say "1" 1) (say "2" 2));
  line ((say "f" !unknown) (say "1" 1) (say "2" 2));
  line ((say "f" (!unknown 1)) (say "1" 1));
  line (say "1" 1, say "2" 2);
  line (Pair (say "1" 1, say "2" 2));
  line [ say "1" 1; say "2" 2 ];
  line (say "1" 1 :: say "2" 2 :: say "t" []);
  line [| say "1" 1; say "2" 2 |];
  line (match (say "1" 1, say "2" 2) with a, b -> a + b);
  line (match (say "1" 1, say "2" 2) with a, b -> a + b | exception Exit -> 0);
  line (let a, b = (say "1" 1, say "2" 2) in a + b);
  line (let a = say "1" 1 and b = say "2" 2 in a + b);
  let r = { c = say "c" 1; a = say "a" 1; b = say "b" 1 } in
  line ((say "r" r).b <- say "v" 2);
  line { (say "r" r) with a = say "a" 1; c = say "c" 2 };
  line ((say "a" [| 1 |]).(say "i" 0) <- say "v" 1);
  line (say "1" 1 - say "2" 2, say "3" "a" ^ say "4" "b");
  line (say "1" false && say "2" true, say "3" true || say "4" true);
  line (say "x" 1 |> say "f" succ |> say "g" succ);
  line (say "f" succ @@ say "x" 1);
  line (for _ = say "1" 1 to say "2" 2 do print_string "." done);
  line (Printf.printf "<%d %d>" (say "1" 1) (say "2" 2));
  let later = Printf.printf "a%db%d" (say "1" 1) in
  print_string "|";
  line (later 2)
