(* Closures, partial application, local definitions and polymorphism. *)
let show n = Printf.printf "%d\n" n
let volume a b c = (100 * a) + (10 * b) + c
let () = List.iter (fun f -> show (f 3)) [ volume 1 2; (volume 4) 5; (fun f -> f 6 7) volume ]

(* More arguments than parameters, with an effect between them. *)
let staged a = print_string "staged "; fun b -> a - b
let () = show (staged 5 2); let f = staged 9 in show (f 1 + f 2)

let ( +| ) (a, b) (c, d) = (a + c, b + d)
let ( ~~ ) x = x * x
let () = show (fst ((1, 2) +| (3, 4) +| (~~3, 0)))
let () = show (List.fold_left ( * ) 1 (List.map (( + ) 1) [ 1; 2; 3 ]))
let () = print_endline (string_of_bool (List.fold_left ( && ) true [ true; false ] || ( |> ) true not))

(* A local function takes what the functions that it calls have captured. *)
let outer x y =
  let first z = x + z in
  let rec even n = if n = 0 then first y else odd (n - 1) and odd n = if n = 0 then -y else even (n - 1) in
  let x = 1000 in
  fun n -> List.map (fun k -> even (n + k) + x) [ 0; 1 ]
let () = List.iter show (outer 1 20 4)

let counter () = let count = ref 0 in fun () -> incr count; !count
let () = let a = counter () and b = counter () in ignore (a ()); show ((10 * a ()) + b ())

(* Each iteration has its own index. *)
let () =
  let saved = ref [] in
  for i = 3 downto 1 do saved := (fun () -> i) :: !saved done;
  for i = max_int - 1 to max_int do saved := (fun () -> max_int - i) :: !saved done;
  for _ = 1 to 0 do saved := [] done;
  List.iter (fun f -> print_int (f ())) !saved;
  print_newline ()

let tagged tag =
  let pair x = (tag, x) in
  let twice f x = f (f x) in
  (pair 1, pair "one", twice succ 1, twice (fun s -> s ^ "!") "hi")
let () = let (a, b), (_, c), d, e = tagged 'x' in Printf.printf "%c %d %s %d %s\n" a b c d e

(* Polymorphic values that are not functions. *)
type 'a stack = { items : 'a list; size : int }
let empty = { items = []; size = 0 }
let same = List.rev
let push x s = { items = x :: s.items; size = s.size + 1 }
let () = let nothing = None in
  show ((push 1 empty).size + (push "a" (push "b" empty)).size + List.length (same [ nothing; Some 1 ] @ [ nothing ]));
  show (List.length (same [ Some "a"; nothing ]))

let first, second = ((fun x -> x), [])
let () = show (first 1 + List.length (first [ 1 :: second ]) + List.length ("a" :: second))

(* A later use decides a weak type. *)
let cache = ref []
let remember x = cache := x :: !cache
let () = remember 1.5; print_float (List.hd !cache); print_newline ()

let rec depth : 'a. 'a list -> int -> int = fun list n -> if n = 0 then List.length list else depth [ n; n ] (n - 1)
let () = show (depth [ "a" ] 0); show (depth [ "a" ] 3)

let shadowed = let f x = x + 1 in let f x = f (f x) in let f = f 0 and g = f in g f
let main (x : int) : int = x
let () = show (main shadowed)

let () = let n = ref 27 and steps = ref 0 in
  while !n <> 1 do n := if !n mod 2 = 0 then !n / 2 else (3 * !n) + 1; incr steps done;
  show !steps

let ( let* ) = Option.bind
let ( let+ ) option f = Option.map f option
let ( and+ ) a b = let* a = a in let+ b = b in (a, b)
let rec (total : int list -> int option) = function
  | [] -> Some 0
  | x :: rest -> let* x = if x > 0 then Some x else None in let+ sum = total rest and+ one = Some 1 in x + sum + one
let () = List.iter (fun list -> Option.iter show (total list)) [ [ 1; 2 ]; [ 1; 0 ] ]
