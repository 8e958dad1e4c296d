(* Halley's method by automatic differentiation: a dictionary of dual numbers, built twice over that of floats. *)
type 'a ring = { constant : float -> 'a; add : 'a -> 'a -> 'a; mul : 'a -> 'a -> 'a }
type 'a dual = { value : 'a; slope : 'a }

let floats = { constant = Fun.id; add = ( +. ); mul = ( *. ) }

let duals r =
  { constant = (fun c -> { value = r.constant c; slope = r.constant 0.0 });
    add = (fun a b -> { value = r.add a.value b.value; slope = r.add a.slope b.slope });
    mul = (fun a b -> { value = r.mul a.value b.value; slope = r.add (r.mul a.value b.slope) (r.mul a.slope b.value) }) }

let variable r x = { value = x; slope = r.constant 1.0 }
let rec power r x n = if n = 1 then x else r.mul x (power r x (n - 1))
let quintic c r x = r.add (r.add (power r x 5) x) (r.constant (-.c))

let halley f x =
  let y = f (duals (duals floats)) (variable (duals floats) (variable floats x)) in
  let f0 = y.value.value and f1 = y.value.slope and f2 = y.slope.slope in
  x -. (2.0 *. f0 *. f1 /. ((2.0 *. f1 *. f1) -. (f0 *. f2)))

let rec repeat n f x = if n = 0 then x else repeat (n - 1) f (f x)

let () =
  let total = ref 0.0 in
  for i = 1 to int_of_string Sys.argv.(1) do
    total := !total +. repeat 6 (halley (quintic (float_of_int (i land 63)))) 2.0
  done;
  Printf.printf "%.6f\n" !total
