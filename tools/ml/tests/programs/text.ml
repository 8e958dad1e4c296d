(* Literals, conversions and Printf. (* Comments nest, and "*)" in a string does not end one. *) *)
open Printf

let () =
  printf "%d %d %d %d %g %g %Ld %ld\n" 0xFF 0o17 0b101 1_000 1e3 1. (-5L) 0xFFFF_FFFFl;
  printf "%S %S %C %C %c\n" "a\tb\\\"\065\x41\u{e9} \
                            c" {id|raw\n|}|id} '\'' '\200' '"';
  printf "[%5d|%-5d|%05d|%+d|% d|%i|%.3d|%6.3d|%*d|%*d]\n" 42 42 (-42) 42 42 7 (-5) 5 4 1 (-4) 1;
  printf "[%x|%X|%o|%#x|%#o|%08x|%#06x|%u|%Lx|%lx|%018Ld]\n" 255 255 8 255 8 48879 10 3 (-1L) (-1l) 99L;
  printf "[%f|%.0f|%8.2f|%-8.2f|%08.2f|%+.1f|%.*f]\n" 1.5 2.5 3.14159 3.14159 (-3.14159) 2.0 3 1.0;
  printf "[%e|%.2E|%g|%g|%G|%F|%F|%f|%f]\n" 1234.5 1234.5 0.0001 1e20 1e-10 2.0 0.25 infinity neg_infinity;
  printf "[%s|%6s|%-6s|%b|%B|100%%|a@b]\n%!" "s" "right" "left" true false;
  printf "%a %t\n" (fun out (a, b) -> fprintf out "<%d,%d>" a b) (1, 2) (fun out -> output_string out "t");
  print_endline (sprintf "%a%s" (fun () n -> String.make n '*') 3 (sprintf "") ^ sprintf "plain");
  List.iter (printf "%d;") [ 1; 2 ];
  "piped" |> printf "%s\n";
  fprintf stdout "%s\n" @@ "applied"

let () =
  List.iter (fun x -> print_string (string_of_float x ^ " ")) [ 1.0; -0.5; 1e100; 0.1 +. 0.2; 123456789012345.0; infinity ];
  print_newline ();
  List.iter
    (fun text -> print_string (match int_of_string_opt text with Some n -> string_of_int n ^ " " | None -> "none "))
    [ "12"; "-7"; "+3"; "0x1f"; "-0b11"; "0o17"; "1_000"; ""; "-"; "0x"; "_1"; "1 "; "12a"; "99999999999999999999" ];
  print_newline ();
  List.iter
    (fun text -> print_string (match Int64.of_string_opt text with Some n -> Int64.to_string n ^ " " | None -> "none "))
    [ "9223372036854775807"; "9223372036854775808"; "-9223372036854775808"; "0xFFFFFFFFFFFFFFFF"; "0x10000000000000000" ];
  print_newline ();
  List.iter
    (fun text -> print_string (match float_of_string_opt text with Some x -> sprintf "%g " x | None -> "none "))
    [ "1.5"; "-2e3"; "7"; "1_0.5"; "inf"; "x"; "" ];
  print_newline ()

let () =
  printf "%d %d %d %d %d %d\n" (-7 / 2) (-7 mod 2) (1 lsl 2 + 1) (-8 asr 1) (6 land 3 lor 8 lxor 1) (lnot 5);
  printf "%g %g %d %d %g\n" (2.0 ** 3.0 ** 2.0) (-.2.0 *. 3.0) (truncate (-2.7)) (- 2 - -3) (mod_float 7.5 2.0)
