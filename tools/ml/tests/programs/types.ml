(* Records, variants, aliases and modules. *)
type point = { x : int; y : int }
type point3 = { x : int; y : int; z : int }
type ('a, 'b) labelled = { label : 'a; value : 'b }
type 'a forest = 'a tree list
and 'a tree = Node of 'a * 'a forest
type 'a cell = { mutable held : 'a }
type ring = { id : int; mutable next : ring option }
type 'a predicate = 'a -> bool
type abstract
type first = A | B of int
type second = B of string | C

let show n = Printf.printf "%d\n" n
let flat = { x = 1; y = 2 }
let norm (p : point) = p.x + p.y
let () = let x = 3 and z = 5 in let deep = { z; x; y = 4 } in show (norm flat + deep.x + { deep with z = 100 }.z)
let relabel r = { r with label = "new" }
let () = let r = relabel { label = 1; value = 2 } in Printf.printf "%s %d\n" r.label r.value
let rec size (Node (_, children) : _ tree) = List.fold_left (fun n child -> n + size child) 1 children
let () = show (size (Node ('a', [ Node ('b', []); Node ('c', [ Node ('d', []) ]) ])))
let () = let a = { held = 1 } in let b = a and c = { a with held = 7 } in b.held <- 2; show (a.held + c.held)
let () = let r = { contents = 4 } in r.contents <- !r + 1; let { contents } = r in show contents
let () = let a = { id = 1; next = None } in a.next <- Some { id = 2; next = Some a };
  match a with { next = Some { next = Some back; _ }; _ } -> show back.id | _ -> ()
let positive : int predicate = fun n -> n > 0
let weight : first -> int = function A -> 0 | B n -> n
let () = show (weight (B 3) + (match B "four" with B s -> String.length s | C -> 0) + Bool.to_int (positive 1))
let () = show (List.length ([] : abstract list))

module Geometry = struct
  type t = { width : int; height : int }
  exception Flat of t

  let unit = { width = 1; height = 1 }

  module Measure = struct
    let area r = if r.height = 0 then raise (Flat r) else r.width * r.height
    let ( * ) k r = { r with width = k * r.width }
  end

  let () = print_endline "geometry"
end

module M = Geometry.Measure
module More = struct
  open Geometry
  include Measure
  let square = { unit with height = 6 }
end

let () =
  show (M.area { Geometry.width = 2; height = 3 });
  show M.(area (7 * Geometry.unit));
  show (let open More in area (2 * square));
  show (try More.area { More.square with Geometry.height = 0 } with Geometry.Flat r -> -r.width);
  show (2 * Stdlib.( + ) 3 4)

open Geometry
let () = show unit.height

external ( + ) : float -> float -> float = "%addfloat"
external root : float -> float = "caml_sqrt_float" "sqrt" [@@unboxed] [@@noalloc]
external ( < ) : int -> int -> bool = "%lessthan"
let () = Printf.printf "%g %b\n" (root (List.fold_left ( + ) 7.0 [ 4.0 + 5.0 ])) (1 < 2)
