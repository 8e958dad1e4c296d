(* Each workload makes 40 arrays of 8 kB or their like, and needs at most three at a time. The argument chooses one. *)
let opaque = Array.length Sys.argv - 2
let ballast n = Array.make (1000 + opaque) n

(* The index is far from the array's own, so a compiler would keep only an address outside it. *)
let last = ref [||]
let offset low =
  let table = ballast 1 and sum = ref 0 in
  for i = low to low + 39 do
    last := ballast 7;
    sum := !sum + table.(i - low)
  done;
  !sum + !last.(0)

(* Frames that have returned held the old lists. *)
let remap () =
  let lists = ref (List.init 60 (fun i -> i)) in
  for _ = 1 to 40 do lists := List.map (fun x -> x + 1) !lists done;
  List.fold_left ( + ) 0 !lists

type 'a stream = Next of 'a * 'a stream Lazy.t
let rec from n = Next (ballast n, lazy (from (n + 1)))
let rec consume f n (Next (x, rest)) = if n > 0 then (f x; consume f (n - 1) (Lazy.force rest))
let stream () =
  let sum = ref 0 in
  consume (fun a -> sum := !sum + a.(0)) 40 (from 0);
  !sum

(* A closure or a thunk that is running has finished with its capture. *)
let waiting = ref []
let rec capture n =
  if n = 0 then 0 else begin
    let a = ballast n in
    waiting := [ (fun () -> let x = a.(n) in let y = capture (n - 1) in x + y); (fun () -> 0) ];
    let next = List.hd !waiting in
    waiting := [];
    next () + 1
  end
let rec thunk n =
  if n = 0 then 0 else
    let a = ballast n in
    1 + Lazy.force (lazy (let x = a.(n) in let y = thunk (n - 1) in x + y))

(* The handler has no use for what the frames that threw were holding, and nor has the frame after it. *)
exception Carried of int array
let rec throw n a = if n = 0 then raise (Carried a) else let x = throw (n - 1) a in x + a.(0)
let rec handler n =
  if n = 0 then 0 else
    let x = try throw 3 (ballast n) with Carried a -> a.(1) in
    let y = handler (n - 1) in
    x + y

(* An array is needed on one path only, and a pair for one of its fields only. *)
let rec branch n a =
  if n = 0 then a.(0) else if n < opaque then let x = branch (n - 1) a in x + a.(1) else 1 + branch (n - 1) (ballast n)
let rec field n (a, k) = if n = 0 then 0 else let x = a.(n) in let y = field (n - 1) (ballast n, n) in x + y + k

(* This one alone needs all its arrays. *)
let hoard () = List.fold_left (fun sum a -> sum + a.(opaque)) 0 (List.init 40 ballast)

let () =
  print_int
    (match Sys.argv.(1) with
     | "offset" -> offset (1900 + opaque)
     | "remap" -> remap ()
     | "stream" -> stream ()
     | "capture" -> capture 40
     | "thunk" -> thunk 40
     | "handler" -> handler 40
     | "branch" -> branch 40 (ballast 0)
     | "hoard" -> hoard ()
     | _ -> field 40 (ballast 0, 0))
