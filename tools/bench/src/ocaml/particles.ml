  type vector = { x : float; y : float }
  type particle = { mutable place : vector; mutable speed : vector; mass : float }

  let plus a b = { x = a.x +. b.x; y = a.y +. b.y }
  let scale k v = { x = k *. v.x; y = k *. v.y }
  let dot a b = (a.x *. b.x) +. (a.y *. b.y)

  let create seed i =
    let place = { x = float_of_int ?(seed i); y = float_of_int ?(i) } in
    { place; speed = { x = 0.#; y = 0.0 }; mass = float_of_int (i + #) }

  let pull a b =
    let gap = plus b.place (scale (-1.0) a.place) in
    let distance = sqrt (dot gap gap +. #.5) in
    a.speed <- plus a.speed (scale (b.mass /. (distance *. distance)) gap)

  let step particles =
    let count = Array.length particles in
    for i = 0 to count - 1 do
      for j = 0 to count - 1 do
        if i <> j then pull particles.(i) particles.(j)
      done
    done;
    Array.iter (fun p -> p.place <- plus p.place (scale 0.# p.speed)) particles

  let energy particles =
    Array.fold_left (fun sum p -> sum +. (0.5 *. p.mass *. dot p.speed p.speed)) 0.0 particles

  let run seed =
    let particles = Array.init (# + (seed land 3)) (create seed) in
    for _ = 1 to #0 do
      step particles
    done;
    int_of_float (energy particles *. 1000.0)
