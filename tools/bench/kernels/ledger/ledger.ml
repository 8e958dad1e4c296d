(* A reader, state and error monad in one: transactions that can be refused and rolled back. *)
type config = { fee : int; limit : int }
type account = { balance : int; accepted : int }
type refusal = Overdrawn of int | Too_large
type 'a action = Action of (config -> account -> ('a * account, refusal) result)

let run (Action f) = f
let return x = Action (fun _ account -> Ok (x, account))
let ( >>= ) m f = Action (fun config account ->
  match run m config account with Ok (x, account) -> run (f x) config account | Error e -> Error e)
let ask = Action (fun config account -> Ok (config, account))
let get = Action (fun _ account -> Ok (account, account))
let put account = Action (fun _ _ -> Ok ((), account))
let throw e = Action (fun _ _ -> Error e)
let catch m handle = Action (fun config account ->
  match run m config account with Error e -> run (handle e) config account | ok -> ok)
let require condition e = if condition then return () else throw e

let deposit amount = get >>= fun a -> put { a with balance = a.balance + amount }

let withdraw amount =
  ask >>= fun config ->
  require (amount <= config.limit) Too_large >>= fun () ->
  deposit (-amount - config.fee) >>= fun () ->
  get >>= fun a ->
  require (a.balance >= 0) (Overdrawn (-a.balance)) >>= fun () ->
  put { a with accepted = a.accepted + 1 }

let rec for_each i n body = if i > n then return () else body i >>= fun () -> for_each (i + 1) n body

let () =
  let day i = catch (withdraw (i * 37 land 127)) (function Overdrawn short -> deposit (5 * short) | Too_large -> deposit 1) in
  match run (for_each 1 (int_of_string Sys.argv.(1)) day) { fee = 2; limit = 100 } { balance = 0; accepted = 0 } with
  | Ok ((), a) -> Printf.printf "%d %d\n" a.balance a.accepted
  | Error _ -> print_endline "refused"
