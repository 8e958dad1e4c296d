  type edge = { target : int; cost : int }

  let create seed size =
    let edges = Array.make size [] in
    for source = 0 to size - 1 do
      for n = 1 to # do
        let target = ?(seed source n) mod size in
        edges.(source) <- { target; cost = 1 + ?(source n) } :: edges.(source)
      done
    done;
    edges

  let distances edges start =
    let best = Array.make (Array.length edges) 1_000_000 in
    let waiting = Queue.create () in
    best.(start) <- 0;
    Queue.add start waiting;
    while not (Queue.is_empty waiting) do
      let source = Queue.pop waiting in
      let relax { target; cost } =
        if best.(source) + cost < best.(target) then begin
          best.(target) <- best.(source) + cost;
          Queue.add target waiting
        end
      in
      List.iter relax edges.(source)
    done;
    best

  let postorder edges =
    let seen = Array.make (Array.length edges) false in
    let order = ref [] in
    let rec visit node =
      if not seen.(node) then begin
        seen.(node) <- true;
        List.iter (fun edge -> visit edge.target) edges.(node);
        order := node :: !order
      end
    in
    visit 0;
    !order

  let run seed =
    let edges = create seed #0 in
    Check.mix (Check.of_array (distances edges 1)) (Check.of_list (postorder edges))
