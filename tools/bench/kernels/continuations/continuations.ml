(* The continuation monad, with an early exit by call/cc: the trial divisions of a range of numbers. *)
let return x k = k x
let ( >>= ) m f k = m (fun x -> f x k)
let callcc f k = f (fun x _ -> k x) k
let when_ condition action = if condition then action else return ()

let rec fold_range f acc lo hi k =
  if lo > hi then k acc else (f acc lo >>= fun acc -> fold_range f acc (lo + 1) hi) k

let small_factor n =
  callcc (fun found ->
      fold_range (fun () d -> when_ (n mod d = 0) (found d)) () 2 19 >>= fun () -> return 1)

let () =
  let step (total, rough) n = small_factor n >>= fun d -> return (total + d, if d = 1 then rough + 1 else rough) in
  fold_range step (0, 0) 2 (int_of_string Sys.argv.(1)) (fun (total, rough) -> Printf.printf "%d %d\n" total rough)
