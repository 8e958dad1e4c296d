(* The prelude's modules. *)
let words list = print_endline (String.concat " " list)
let ints list = words (List.map string_of_int list)
let array a = ints (Array.to_list a)
let bools list = words (List.map string_of_bool list)
let failure f = try ignore (f ()); "fine" with Failure m | Invalid_argument m -> m | Not_found -> "not found"
let even n = n mod 2 = 0
let some = function Some n -> n | None -> -1

let () =
  let open List in
  let l = init 5 (fun i -> (i * 7) mod 5) and pairs = [ (1, "a"); (2, "b") ] in
  ints (l @ rev l @ rev_append l [ 9 ] @ concat [ tl l; [ hd l; length l; nth l 2 ] ]);
  ints (map (fun x -> print_int x; x + 1) l @ mapi ( * ) l @ rev_map succ l @ map2 ( - ) l (rev l));
  ints (filter even l @ filteri (fun i _ -> i > 2) l @ filter_map (fun x -> if even x then None else Some (-x)) l);
  ints (concat_map (fun x -> [ x; x ]) l @ snd (partition even l) @ snd (fold_left_map (fun a x -> (a + x, a)) 0 l));
  ints [ fold_left ( - ) 0 l; fold_right ( - ) l 0; fold_left2 (fun a x y -> a + (x * y)) 0 l l; fold_right2 (fun x y a -> x + y - a) l l 0 ];
  ints [ find even (tl l); some (find_opt (( < ) 9) l); some (find_index (( = ) 4) l); some (nth_opt l 9); compare_lengths l [] ];
  ints (sort Int.compare l @ sort_uniq Int.compare (l @ l) @ merge Int.compare [ 1; 4 ] [ 2; 3 ] @ take 2 l @ drop 3 l);
  ints (stable_sort (fun a b -> Int.compare (a / 10) (b / 10)) [ 21; 12; 20; 11; 3; 10 ] @ take_while even l @ drop_while even l);
  bools [ for_all even l; exists even l; mem 3 l; mem_assoc 3 pairs; for_all2 ( <= ) l l; exists2 ( < ) l l; equal ( = ) l l; is_empty l ];
  words (assoc 2 pairs :: Option.get (assoc_opt 1 pairs) :: snd (split (remove_assoc 1 pairs @ combine [ 5 ] [ "e" ])));
  iteri (fun i x -> print_int (i + x)) l; iter2 (fun x y -> print_int (x * y)) l l; ints [ compare Int.compare l (tl l) ];
  words (map failure [ (fun () -> hd []); (fun () -> nth l 9); (fun () -> nth l (-1)); (fun () -> find even []); (fun () -> length (combine l [])) ])

let () =
  let open Array in
  let a = init 6 (fun i -> (i * 5) mod 6) in
  array (concat [ a; [||]; sub a 1 2; append (make 2 7) (of_list [ 8 ]); map succ a; mapi ( + ) a; map2 ( * ) a a ]);
  let b = copy a in
  blit b 0 b 1 4; fill b 4 2 9; array b;
  map_inplace pred b; sort Int.compare b; array b;
  let grid = make_matrix 2 2 0 in
  grid.(0).(1) <- 5;
  iter (iteri (fun i x -> print_int (i + x))) grid;
  ints [ fold_left ( - ) 0 a; fold_right ( - ) a 0; some (find_opt (( < ) 3) a); (init_matrix 2 3 ( + )).(1).(2); length (create_float 2) ];
  bools [ for_all even a; exists even a; mem 9 a; fst (split (combine a a)) = a ];
  words (List.map failure [ (fun () -> sub a 5 2); (fun () -> blit a 0 a 1 6; a); (fun () -> fill a (-1) 1 0; a); (fun () -> init (-1) succ) ])

let () =
  let open String in
  let s = "hello, world" in
  words [ sub s 7 5; make 2 'x'; init 3 (fun i -> Char.chr (65 + i)); uppercase_ascii s; capitalize_ascii s; lowercase_ascii "AbC"; uncapitalize_ascii "AB" ];
  words (split_on_char ',' ",a,,b" @ [ trim " \t x y\n"; trim "  "; escaped "a\n\"'\001"; map Char.uppercase_ascii "ab"; cat "c" "d" ]);
  ints [ length s; index s 'o'; rindex s 'o'; index_from s 5 'l'; some (index_opt s 'z'); fold_left (fun n c -> n + Char.code c) 0 "ab"; compare "a" "b" ];
  bools [ contains s ','; for_all (( <> ) 'h') s; equal s s ];
  let b = Bytes.of_string s in
  Bytes.set b 0 'j'; Bytes.blit_string "WO" 0 b 7 2; Bytes.fill b 5 2 '_'; Bytes.blit b 0 b 1 2;
  words [ s; Bytes.to_string b; Bytes.sub_string b 1 3; of_bytes (Bytes.cat (Bytes.make 1 '<') (Bytes.uppercase_ascii (Bytes.sub b 0 2))) ];
  words (List.map failure [ (fun () -> sub s 9 9); (fun () -> make (index s 'z') ' '); (fun () -> make 1 (Char.chr 256)) ])

let () =
  ints (Option.(to_list (map succ (bind (some 1) some)) @ to_list (join (Some none)) @ [ compare Int.compare None (Some 1) ]));
  ints Result.[ get_ok (map succ (bind (ok 1) ok)); get_error (map_error pred (error 1)); some (to_option (Error ())) ];
  words (List.map Int64.to_string Int64.[ add max_int one; div (-7L) 2L; div min_int minus_one; shift_right_logical (-1L) 60; logxor 5L 3L; of_float 2.9; bits_of_float 1.0; unsigned_rem (-1L) 10L ]);
  words (List.map Int32.to_string Int32.[ mul max_int 2l; shift_right_logical (-1l) 28; shift_left 1l 31; of_int 0x1_0000_0002 ]);
  words (List.map string_of_float Float.[ round 2.5; trunc (-2.5); min 0.0 (-0.0); max 1.0 2.0; hypot 3.0 4.0; floor pi ]);
  let buffer = Buffer.create 1 and stack = Stack.create () and queue = Queue.create () in
  List.iter (fun n -> Buffer.add_string buffer (string_of_int n); Buffer.add_char buffer '.'; Stack.push n stack; Queue.add n queue) [ 10; 20; 30 ];
  let top = Stack.pop stack and front = Queue.take queue in
  Queue.add 40 queue;
  Printf.printf "%s %d %d %d %d %d\n" (Buffer.contents buffer) top front (Stack.length stack) (Queue.fold (fun a x -> (2 * a) + x) 0 queue) (Array.length Sys.argv)

let () =
  let squares = Seq.(ints 1 |> map (fun n -> n * n) |> filter even |> take 3) in
  ints (List.of_seq Seq.(append (flat_map (fun n -> List.to_seq [ n; -n ]) squares) (take_while even (Array.to_seq [| 2; 3 |]))));
  words [ String.of_seq (Seq.map snd (Seq.zip squares (String.to_seq "abcd"))); string_of_int (Seq.length (Seq.init 4 succ)) ]
