(* Thunks, and values that refer to themselves. *)
type 'a stream = Next of 'a * 'a stream Lazy.t
type machine = { output : int; step : int -> machine }
type ring = { mutable count : int; other : ring }

let show list = print_endline (String.concat " " (List.map string_of_int list))
let rec take n (Next (x, rest)) = if n = 1 then [ x ] else x :: take (n - 1) (Lazy.force rest)
let rec prefix n = function x :: rest when n > 0 -> x :: prefix (n - 1) rest | _ -> []
let rec sums (Next (a, s)) (Next (b, t)) = Next (a + b, lazy (sums (Lazy.force s) (Lazy.force t)))
let rec fibs = Next (0, lazy later) and later = Next (1, lazy (sums fibs later))
let rec beat = 1 :: 2 :: beat
let () = show (take 10 fibs); show (prefix 5 beat)

let powers base =
  let rec all = lazy (Next (1, lazy (scale (Lazy.force all))))
  and scale (Next (x, rest)) = Next (base * x, lazy (scale (Lazy.force rest))) in
  Lazy.force all
let () = show (take 6 (powers 3))

let cycle a b = let rec list = a :: b () :: list in list
let () = show (prefix 5 (cycle 7 (fun () -> print_string "once "; 8)))

let () =
  let rec low = { output = 0; step } and high = { output = 1; step = (fun _ -> low) } and step n = if n > 0 then high else low in
  show [ (low.step 0).output; (low.step 1).output; ((low.step 1).step 1).output ];
  let rec a = { count = 1; other = b } and b = { count = start; other = a } and start = 5 in
  a.other.other.count <- 9;
  show [ a.count; b.count ]

let () =
  let noisy = lazy (print_string "forced "; 21) and failing = lazy (print_string "tried "; raise Exit) in
  print_string "made ";
  show [ Lazy.force noisy + Lazy.force noisy ];
  let attempt () = try Lazy.force failing with Exit -> 0 in
  show [ attempt () + attempt () + Lazy.force (Lazy.map succ (Lazy.from_val 1)) + Lazy.force (Lazy.from_fun (fun () -> 3)) ]
