  let distance a b =
    let rows = Array.length a and columns = Array.length b in
    let table = Array.make_matrix (rows + 1) (columns + 1) 0 in
    for i = 1 to rows do
      table.(i).(0) <- i;
      for j = 1 to columns do
        let change = if a.(i - 1) = b.(j - 1) then 0 else # in
        let skip = 1 + min table.(i - 1).(j) table.(i).(j - 1) in
        table.(i).(j) <- min skip (table.(i - 1).(j - 1) + change)
      done
    done;
    table.(rows).(columns)

  let knapsack capacity items =
    let best = Array.make (capacity + 1) 0 in
    let consider (weight, worth) =
      for room = capacity downto weight do
        best.(room) <- max best.(room) (best.(room - weight) + worth)
      done
    in
    List.iter consider items;
    best.(capacity)

  let search cells wanted =
    let low = ref 0 and high = ref (Array.length cells) in
    while !low < !high do
      let middle = (!low + !high) / 2 in
      if cells.(middle) < wanted then low := middle + 1 else high := middle
    done;
    !low

  let run seed =
    let a = Array.init #0 (fun i -> ?(seed i) land 7) in
    let b = Array.map (fun n -> ?(n) land 7) a in
    let items = List.map (fun n -> (1 + (n land 15), ?(n))) (Check.numbers seed #) in
    Check.of_list [ distance a b; knapsack #0 items; search a # ]
