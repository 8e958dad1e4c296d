(* Composed lenses that update nested immutable records: a ball that bounces in a box. *)
type ('whole, 'part) lens = { get : 'whole -> 'part; set : 'part -> 'whole -> 'whole }

let ( >> ) outer inner =
  { get = (fun w -> inner.get (outer.get w)); set = (fun p w -> outer.set (inner.set p (outer.get w)) w) }
let over lens f w = lens.set (f (lens.get w)) w

type vec = { x : float; y : float }
type ball = { position : vec; velocity : vec }
type world = { ball : ball; bounces : int }

let x = { get = (fun v -> v.x); set = (fun x v -> { v with x }) }
let y = { get = (fun v -> v.y); set = (fun y v -> { v with y }) }
let position = { get = (fun b -> b.position); set = (fun position b -> { b with position }) }
let velocity = { get = (fun b -> b.velocity); set = (fun velocity b -> { b with velocity }) }
let ball = { get = (fun w -> w.ball); set = (fun ball w -> { w with ball }) }
let bounces = { get = (fun w -> w.bounces); set = (fun bounces w -> { w with bounces }) }

let move axis world =
  let place = ball >> position >> axis and speed = ball >> velocity >> axis in
  let world = over place (fun p -> p +. speed.get world) world in
  if abs_float (place.get world) > 10.0 then world |> over speed Float.neg |> over bounces succ else world

let () =
  let world = ref { ball = { position = { x = 0.0; y = 0.0 }; velocity = { x = 0.37; y = 0.11 } }; bounces = 0 } in
  for _ = 1 to int_of_string Sys.argv.(1) do
    world := !world |> move x |> move y
  done;
  Printf.printf "%.4f %.4f %d\n" !world.ball.position.x !world.ball.position.y !world.bounces
