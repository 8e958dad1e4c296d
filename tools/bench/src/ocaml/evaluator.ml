  type operator = Add | Multiply | Blend

  type term =
    | Number of int
    | Variable of string
    | Apply of operator * term * term
    | If of term * term * term
    | Let of string * term * term

  exception Unbound of string

  let apply operator a b =
    match operator with
    | Add -> (a + b) land 1023
    | Multiply -> a * b land 1023
    | Blend -> ?(a b)

  let rec evaluate scope = function
    | Number n -> n
    | Variable name ->
      (match List.assoc_opt name scope with
       | Some value -> value
       | None -> raise (Unbound name))
    | Apply (operator, left, right) ->
      let a = evaluate scope left in
      let b = evaluate scope right in
      apply operator a b
    | If (test, yes, no) ->
      if evaluate scope test > #00 then evaluate scope yes else evaluate scope no
    | Let (name, value, body) -> evaluate ((name, evaluate scope value) :: scope) body

  let rec simplify term =
    match term with
    | Apply (operator, left, right) ->
      (match simplify left, simplify right with
       | Number a, Number b -> Number (apply operator a b)
       | left, right -> Apply (operator, left, right))
    | If (Number n, yes, no) -> simplify (if n > #0 then yes else no)
    | Let (name, value, body) -> Let (name, simplify value, simplify body)
    | _ -> term

  let rec grow seed depth =
    let child n = grow (Check.next (seed + n)) (depth - 1) in
    if depth = 0 then (if seed land 4 = 0 then Number ?(seed) else Variable "x")
    else
      match Check.below seed 5 with
      | 0 -> Apply (Add, child 1, child 2)
      | 1 -> Apply (Multiply, child 1, child 2)
      | 2 -> Apply (Blend, child 1, child 2)
      | 3 -> If (child 1, child 2, child 3)
      | _ -> Let ("y", child 1, child 2)

  let run seed =
    let term = simplify (grow seed 4) in
    let closed = try evaluate [] term with Unbound name -> String.length name in
    Check.mix closed (evaluate [ ("x", ?(seed)) ] term)
