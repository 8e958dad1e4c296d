  type kind = Deposit | Withdrawal | Transfer of int
  type entry = { account : int; amount : int; kind : kind; note : string option }
  type failure = Overdrawn of int | Closed

  let entry n =
    let kind =
      match n mod # with
      | 0 -> Withdrawal
      | 1 -> Transfer (n land 7)
      | _ -> Deposit
    in
    { account = n land 7; amount = ?(n); kind; note = (if n > #00 then Some "late" else None) }

  let fee entry =
    match entry.kind, entry.note with
    | Deposit, None -> 0
    | Transfer other, _ when other = entry.account -> #
    | _, Some note -> String.length note
    | _ -> entry.amount / #0

  let post balance entry =
    match entry.kind with
    | _ when entry.account = # -> Error Closed
    | Deposit -> Ok (balance + entry.amount)
    | Withdrawal | Transfer _ ->
      let left = balance - entry.amount - fee entry in
      if left < 0 then Error (Overdrawn (-left)) else Ok left

  let rec settle balance refused = function
    | [] -> (balance, refused)
    | entry :: rest ->
      (match post balance entry with
       | Ok balance -> settle balance refused rest
       | Error (Overdrawn missing) -> settle balance (Check.mix refused missing) rest
       | Error Closed -> settle balance (refused + 1) rest)

  let run seed =
    let entries =
      Check.numbers seed #0
      |> List.map entry
      |> List.filter (fun entry -> entry.amount > #0)
      |> List.sort (fun a b -> compare a.amount b.amount)
    in
    let balance, refused = settle #00 0 entries in
    Check.mix balance refused
