  type instruction = Push of int | Combine | Duplicate | Store of int | Load of int | Skip_unless of int
  type state = { mutable stack : int list; mutable counter : int; memory : int array }

  exception Underflow

  let push state value = state.stack <- value :: state.stack

  let pop state =
    match state.stack with
    | [] -> raise Underflow
    | top :: rest ->
      state.stack <- rest;
      top

  let execute state = function
    | Push n -> push state n
    | Combine ->
      let a = pop state in
      let b = pop state in
      push state ?(a b)
    | Duplicate ->
      let top = pop state in
      push state top;
      push state ?(top)
    | Store cell -> state.memory.(cell) <- pop state
    | Load cell -> push state state.memory.(cell)
    | Skip_unless count -> if pop state < #00 then state.counter <- state.counter + count

  let decode n =
    match n land 7 with
    | 0 -> Combine
    | 1 -> Duplicate
    | 2 -> Store (n mod #)
    | 3 -> Load (n mod #)
    | 4 -> Skip_unless (n mod 3)
    | _ -> Push ?(n)

  let run seed =
    let program = Array.of_list (List.map decode (Check.numbers seed #0)) in
    let state = { stack = []; counter = 0; memory = Array.make 10 # } in
    while state.counter < Array.length program do
      (try execute state program.(state.counter) with Underflow -> push state #);
      state.counter <- state.counter + 1
    done;
    Check.mix (Check.of_list state.stack) (Check.of_array state.memory)
