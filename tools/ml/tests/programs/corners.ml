(* The corners of the library: odd arguments, the order of effects, and which exception is raised. *)

let show name f =
  print_string (name ^ ": ");
  print_endline (try f () with Failure text -> "Failure " ^ text | Invalid_argument text -> "Invalid " ^ text | Not_found -> "Not_found")

let ints list = String.concat " " (List.map string_of_int list)
let length array = string_of_int (Array.length array)

let () =
  List.iter
    (fun text -> show (String.escaped text) (fun () -> Printf.sprintf "%.17g" (float_of_string text)))
    [ "0x1.8p3"; "-0X.8"; "+0x10."; "0x1_0p-1"; " 0x1p4"; "0x"; "0x."; "0xp1"; "0x1p"; "0x1p+"; "0x1p1x"; "0x1.2.3";
      "0x1p-1074"; "0x1p-1075"; "0x1.1p-1075"; "0x1p1023"; "0x1p1024"; "0x0p99999999999"; "0x1p-99999999999";
      "0x1.00000000000008"; "0x1.000000000000080000001"; "0x123456789abcdef012345"; "0x0.000000000000000000001p90";
      " 1.5"; "\t\n-2"; "1.5 "; " "; ""; "_"; "1_0.2_5"; "."; "1e"; "1.e2"; "- 1"; "nan"; "NaN(7)"; "nan("; "1.5(7)";
      "Infinity"; "-inf"; "infinit"; "1e400"; "1\000" ]

let () =
  let rec cycle = 1 :: cycle in
  show "lengths" (fun () -> ints [ List.compare_lengths cycle [ 1; 2 ]; List.compare_lengths [] cycle ]);
  show "combine" (fun () -> ints (List.map fst (List.combine cycle [ 1; 2 ])));
  let noisy x y = print_int x; x + y in
  List.iter (fun xs -> show "map2" (fun () -> ints (List.map2 noisy xs [ 1; 2; 3 ]))) [ [ 1 ]; [ 1; 2 ]; [ 1; 2; 3 ]; cycle ]

let () =
  let noisy i = print_int i; i in
  show "make" (fun () -> length (Array.make max_int 0));
  show "make" (fun () -> length (Array.make (Sys.max_array_length + 1) 0.0));
  show "create_float" (fun () -> length (Array.create_float (-1)));
  show "create_float" (fun () -> length (Array.create_float max_int));
  show "init" (fun () -> length (Array.init max_int noisy));
  List.iter
    (fun (rows, columns) ->
      show "make_matrix" (fun () -> length (Array.make_matrix rows columns 0));
      show "init_matrix" (fun () -> length (Array.init_matrix rows columns (fun i _ -> noisy i))))
    [ (0, -1); (-1, 0); (-1, -1); (1, -1); (max_int, 1); (2, max_int); (0, max_int); (2, 0) ];
  show "string" (fun () -> String.make max_int 'a');
  show "string" (fun () -> String.init (Sys.max_string_length + 1) (fun _ -> 'a'));
  show "sub" (fun () -> String.sub "abc" 1 max_int);
  show "index" (fun () -> string_of_int (String.index_from "abc" 4 'a'));
  show "index" (fun () -> string_of_int (Option.get (String.index_from_opt "abc" (-1) 'a')));
  show "buffer" (fun () -> Buffer.add_substring (Buffer.create 1) "abc" 2 2; "");
  show "nan" (fun () -> Int64.to_string (Int64.bits_of_float nan));
  show "divide" (fun () -> Printf.sprintf "%Ld %Ld" (Int64.div Int64.min_int (-1L)) (Int64.rem Int64.min_int (-1L)))

(* Each comparison goes into the digest. *)
let () =
  let digest = ref 0 in
  let order (a, i) (b, j) = digest := ((!digest * 31) + (i * 100) + j) land 0xFFFFFF; compare a b in
  List.iter
    (fun count ->
      let list = List.init count (fun i -> (((i * i * 7) + (count * i)) mod 5, i)) in
      let array = Array.of_list list in
      Array.stable_sort order array;
      let sorted = [ List.sort order list; List.sort_uniq order list; Array.to_list array ] in
      Printf.printf "%s: %d\n" (String.concat ", " (List.map (fun list -> ints (List.map snd list)) sorted)) !digest)
    [ 0; 1; 2; 3; 4; 5; 6; 7; 11; 13 ];
  for n = 0 to 26 do
    List.iter (fun (_, i) -> print_int i) (List.sort_uniq order [ (n / 9, 0); (n / 3 mod 3, 1); (n mod 3, 2) ])
  done;
  Printf.printf " %d\n" !digest

exception First
exception Two of int * int
exception One of int
exception Last

let () =
  let all =
    [ Out_of_memory; Sys_error ""; Failure "b"; Failure "a"; Invalid_argument ""; End_of_file; Division_by_zero;
      Not_found; Match_failure ("", 0, 0); Stack_overflow; Assert_failure ("", 0, 0); Exit; Queue.Empty; Stack.Empty;
      Last; First; Two (0, 0); One 1; One 0 ]
  in
  print_endline (ints (List.map snd (List.sort compare (List.mapi (fun i exn -> (exn, i)) all))))

let () =
  List.iter (fun x -> Printf.printf "%+F|% F|%+8F|%08F|%-8F|%+08.2f\n" x x x x x x) [ 1.0; -2.5; 1e20; infinity; neg_infinity; nan ];
  List.iter
    (fun x -> Printf.printf "%.120f\n%.101e\n%.102G\n%.*f %.*e %.*g\n" x x x (-2) x (-3) x (-4) x)
    [ 0.1; -0.0; 1e22; -1e-110; 5e-324; 1e101; 1e102; max_float; 2.0 ** -121.0; 3.0 *. (2.0 ** -121.0); infinity ];
  List.iter (fun n -> Printf.printf "%#.5o|%#.5x|%#.3X|%+.3d|% .3d|%7.3d|%#07x|%.*d\n" n n n n n n n (-3) n) [ 0; 8; 255 ];
  let noisy () n = print_int n; string_of_int n in
  print_endline (Printf.sprintf "%a%a%t" noisy 1 noisy 2 (fun () -> noisy () 3))
