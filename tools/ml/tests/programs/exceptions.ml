exception Plain
exception Two of int * string
exception Wrapped of exn
module Other = struct exception Plain end

let rec describe = function
  | Plain -> "plain"
  | Other.Plain -> "other"
  | Two (n, s) -> s ^ string_of_int n
  | Wrapped inner -> "(" ^ describe inner ^ ")"
  | Failure message | Invalid_argument message -> message
  | Division_by_zero -> "zero"
  | Assert_failure (_, line, column) -> Printf.sprintf "assert %d:%d" line column
  | Not_found -> "not found"
  | _ -> "unknown"

let attempt f = print_endline (match f () with _ -> "fine" | exception e -> describe e)
let zero = ref 0

let () =
  List.iter (fun e -> attempt (fun () -> raise e)) [ Plain; Other.Plain; Two (1, "a"); Wrapped (Wrapped Plain); Exit ];
  attempt (fun () -> 1 / !zero);
  attempt (fun () -> 1 mod 0);
  attempt (fun () -> Int64.rem 1L 0L);
  attempt (fun () -> [| 1 |].(1));
  attempt (fun () -> [| 1 |].(-1) <- 0);
  attempt (fun () -> "abc".[3]);
  attempt (fun () -> Bytes.set (Bytes.create 0) 0 'a');
  attempt (fun () -> Array.make (-1) 0);
  attempt (fun () -> assert (!zero = 0));
  attempt (fun () -> assert (!zero = 1));
  attempt (fun () -> 1 + if !zero = 0 then assert false else 2);
  attempt (fun () -> (assert (!zero = 1)));
  attempt (fun () -> begin assert (!zero = 1) end);
  attempt (fun () -> try raise Plain with Other.Plain -> ());
  attempt (fun () -> try raise (Two (1, "x")) with Two (n, _) when n > 1 -> ());
  attempt (fun () -> try (try raise Plain with Plain -> raise Not_found) with Plain -> ());
  (* A value's clause is outside the handler. *)
  attempt (fun () -> match 1 with exception Plain -> () | _ -> raise Plain);
  attempt (fun () -> raise Plain 1 2)

let () =
  let seen = ref 0 in
  (try for i = 1 to 10 do seen := i; if i = 4 then raise Exit done with Exit -> incr seen);
  Printf.printf "%d %b %b\n" !seen (Two (1, "a") = Two (1, "a")) (Plain = Other.Plain)

let () = exit 0
let () = print_endline "after exit"
