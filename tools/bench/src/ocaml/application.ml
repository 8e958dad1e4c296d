module M$OWN = struct
  type item = { id : int; name : string; $MUTABLEcost : int; $FIELDS }
  type expr = Num of int | Var of string | Add of expr * expr | Scale of int * expr | If of expr * expr * expr
  exception Bad of string
  let make n i = { id = (i * $KEY + n) mod 101; name = "v" ^ string_of_int i; cost = i + $OWN; $VALUES }
  let rec build d =
    if d <= 0 then Num $KEY
    else match (d + $KEY) mod 3 with
      | 0 -> Add (build (d - 1), Var "v1")
      | 1 -> Scale ($FACTOR, build (d - 1))
      | _ -> If (Var "v0", build (d - 1), Num d)
  let rec eval env = function
    | Num n -> n
    | Var v -> (match get v env with Some it -> it.cost | None -> raise (Bad v))
    | Add (a, b) -> eval env a + eval env b
    | Scale (k, a) -> k * eval env a
    | If (c, a, b) -> if eval env c > $KEY then eval env a else eval env b
  let rec show b = function
    | Num n -> Buffer.add_string b (string_of_int n)
    | Var v -> Buffer.add_string b v
    | Add (x, y) -> show b x; Buffer.add_char b '+'; show b y
    | Scale (k, x) -> Buffer.add_string b (Printf.sprintf "%d*" k); show b x
    | If (c, x, _) -> show b c; Buffer.add_char b '?'; show b x
  let check it =
    if it.cost < 0 then Error (Printf.sprintf "item %s of $OWN: cost %d" it.name it.cost)
    else if it.id > $LIMIT then Error "range" else Ok it.id
  let total a b =
    let* x = check a in
    let* y = check b in
    Ok (x + y)
  let run n =
    let items = List.init (3 + n land 3) (make n) in
    let items = $RESHAPE items in
    let env = List.fold_left (fun m it -> put it.name it m) E items in
    let e = build (n land 7) and b = Buffer.create 16 in
    show b e;
    let v = try eval env e with Bad s -> String.length s in
    let t = match items with a :: c :: _ -> (match total a c with Ok t -> t | Error s -> String.length s) | _ -> 0 in
    (v + t + Buffer.length b + mfold (fun _ it s -> s + it.id) env 0 + (if n > $KEY then M$EARLIER.run (n / 2) else 0)) land 0xffff
end
