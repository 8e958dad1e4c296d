(* The compiler turns `Array.length Sys.argv` into `count ()`, and `Sys.argv.(i)` into `read i` or `read_array i`. *)
module Arguments = struct
  external given : unit -> int = "arg_count"
  external nth : int -> string = "arg"

  let count () = given () + 1
  let get i = if i < 0 || i >= count () then invalid_arg "index out of bounds" else if i = 0 then "a.out" else nth (i - 1)

  module Public = struct
    let argv = Array.init (count ()) get
  end

  let read i = get i
  let read_array i = Public.argv.(i)
end

module Sys = struct
  include Arguments.Public

  let word_size = 64
  let int_size = 64
  let max_array_length = Raw.max_array_length ()
  let max_string_length = Raw.max_string_length ()
  let opaque_identity x = x

  external time : unit -> float = "clock"
end
