(* The types, exceptions and operators of Stdlib.

   The last string of an `external` names a primitive of the compiler. One before it is OCaml's name for the same
   thing, by which a program may declare it again. *)

(* The compiler relies on these two coming first. *)
type exn
type 'a list = [] | ( :: ) of 'a * 'a list

type 'a option = None | Some of 'a
type ('a, 'e) result = Ok of 'a | Error of 'e
type 'a ref = { mutable contents : 'a }

(* In the order in which `compare` puts them. *)
exception Assert_failure of (string * int * int)
exception Stack_overflow
exception Match_failure of (string * int * int)
exception Not_found
exception Division_by_zero
exception End_of_file
exception Invalid_argument of string
exception Failure of string
exception Sys_error of string
exception Out_of_memory
exception Exit

external raise : exn -> 'a = "%raise" "throw"
external raise_notrace : exn -> 'a = "%raise_notrace" "throw"

let failwith message = raise (Failure message)
let invalid_arg message = raise (Invalid_argument message)

external ( = ) : 'a -> 'a -> bool = "%equal" "="
external ( <> ) : 'a -> 'a -> bool = "%notequal" "<>"
external ( < ) : 'a -> 'a -> bool = "%lessthan" "<"
external ( <= ) : 'a -> 'a -> bool = "%lessequal" "<="
external ( > ) : 'a -> 'a -> bool = "%greaterthan" ">"
external ( >= ) : 'a -> 'a -> bool = "%greaterequal" ">="
external ( == ) : 'a -> 'a -> bool = "%eq" "=="
external ( != ) : 'a -> 'a -> bool = "%noteq" "!="
external compare : 'a -> 'a -> int = "%compare" "compare"

let min a b = if a <= b then a else b
let max a b = if a >= b then a else b

external not : bool -> bool = "%boolnot" "not"
external ( && ) : bool -> bool -> bool = "%sequand" "&&"
external ( || ) : bool -> bool -> bool = "%sequor" "||"
external ( & ) : bool -> bool -> bool = "&&"
external ( or ) : bool -> bool -> bool = "||"
external ( @@ ) : ('a -> 'b) -> 'a -> 'b = "%apply" "@@"
external ( |> ) : 'a -> ('a -> 'b) -> 'b = "%revapply" "|>"

external ( ~+ ) : int -> int = "identity"
external ( ~- ) : int -> int = "%negint" "neg"
external succ : int -> int = "%succint" "succ"
external pred : int -> int = "%predint" "pred"
external ( + ) : int -> int -> int = "%addint" "add"
external ( - ) : int -> int -> int = "%subint" "sub"
external ( * ) : int -> int -> int = "%mulint" "mul"
external ( / ) : int -> int -> int = "%divint" "sdiv"
external ( mod ) : int -> int -> int = "%modint" "srem"
external ( land ) : int -> int -> int = "%andint" "and"
external ( lor ) : int -> int -> int = "%orint" "or"
external ( lxor ) : int -> int -> int = "%xorint" "xor"
external ( lsl ) : int -> int -> int = "%lslint" "shl"
external ( lsr ) : int -> int -> int = "%lsrint" "ushr"
external ( asr ) : int -> int -> int = "%asrint" "sshr"
external lnot : int -> int = "not"

let abs n = if n >= 0 then n else -n
let max_int = 0x7FFF_FFFF_FFFF_FFFF
let min_int = -0x8000_0000_0000_0000

external ( ~+. ) : float -> float = "identity"
external ( ~-. ) : float -> float = "%negfloat" "fneg"
external ( +. ) : float -> float -> float = "%addfloat" "fadd"
external ( -. ) : float -> float -> float = "%subfloat" "fsub"
external ( *. ) : float -> float -> float = "%mulfloat" "fmul"
external ( /. ) : float -> float -> float = "%divfloat" "fdiv"
external ( ** ) : float -> float -> float = "caml_power_float" "pow"
external abs_float : float -> float = "%absfloat" "fabs"
external sqrt : float -> float = "caml_sqrt_float" "sqrt"
external exp : float -> float = "caml_exp_float" "exp"
external expm1 : float -> float = "caml_expm1_float" "expm1"
external log : float -> float = "caml_log_float" "log"
external log10 : float -> float = "caml_log10_float" "log10"
external log1p : float -> float = "caml_log1p_float" "log1p"
external sin : float -> float = "caml_sin_float" "sin"
external cos : float -> float = "caml_cos_float" "cos"
external tan : float -> float = "caml_tan_float" "tan"
external asin : float -> float = "caml_asin_float" "asin"
external acos : float -> float = "caml_acos_float" "acos"
external atan : float -> float = "caml_atan_float" "atan"
external atan2 : float -> float -> float = "caml_atan2_float" "atan2"
external sinh : float -> float = "caml_sinh_float" "sinh"
external cosh : float -> float = "caml_cosh_float" "cosh"
external tanh : float -> float = "caml_tanh_float" "tanh"
external hypot : float -> float -> float = "caml_hypot_float" "hypot"
external floor : float -> float = "caml_floor_float" "floor"
external ceil : float -> float = "caml_ceil_float" "ceil"
external mod_float : float -> float -> float = "caml_fmod_float" "fmod"
external copysign : float -> float -> float = "caml_copysign_float" "copysign"
external float : int -> float = "%floatofint" "stof"
external float_of_int : int -> float = "stof"
external truncate : float -> int = "%intoffloat" "ftos"
external int_of_float : float -> int = "ftos"

let infinity = 1.0 /. 0.0
let neg_infinity = -1.0 /. 0.0
let max_float = 1.7976931348623157e308
let min_float = 2.2250738585072014e-308
let epsilon_float = 2.220446049250313e-16

external ref : 'a -> 'a ref = "%makemutable" "new"
external ( ! ) : 'a ref -> 'a = "get"
external ( := ) : 'a ref -> 'a -> unit = "set"

let incr counter = counter := !counter + 1
let decr counter = counter := !counter - 1
let ignore _ = ()
let fst (first, _) = first
let snd (_, second) = second
let rec ( @ ) front back = match front with [] -> back | x :: rest -> x :: (rest @ back)

(* What the other files build on. *)
module Raw = struct
  type in_channel = Stdin
  type out_channel = Stdout | Stderr

  external low_byte : int -> char = "trunc"
  external code : char -> int = "zext"
  external int32 : int -> int32 = "trunc"
  external string_length : string -> int = "%string_length" "length"
  external string_get : string -> int -> char = "%string_safe_get" "checked_load"
  external substring : string -> int -> int -> string = "freeze"
  external make_bytes : int -> char -> bytes = "new_array"
  external bytes_length : bytes -> int = "length"
  external bytes_set : bytes -> int -> char -> unit = "checked_store"
  external copy_bytes : bytes -> int -> bytes -> int -> int -> unit = "copy"
  external freeze : bytes -> int -> int -> string = "freeze"
  external copy_string : bytes -> int -> string -> int -> int -> unit = "copy"
  external fixed : float -> int -> string = "format_fixed"
  external exponent : float -> int -> string = "format_exponent"
  external general : float -> int -> string = "format_general"
  external float_of_bits : int -> float = "bitcast"
  external bits_of_float : float -> int = "bitcast"
  external read_byte : unit -> int = "read_byte"
  external exit : int32 -> unit = "exit"

  let max_array_length () = 0x3F_FFFF_FFFF_FFFF
  let max_string_length () = 0x1FF_FFFF_FFFF_FFF7
  let check_size name most count = if count < 0 || count > most then invalid_arg name
  let check_range name length start count = if start < 0 || count < 0 || start > length - count then invalid_arg name
  let of_char c = freeze (make_bytes 1 c) 0 1
  let of_bytes bytes = freeze bytes 0 (bytes_length bytes)

  (* `bytes`, or a longer copy if it has fewer than `needed`. *)
  let with_room bytes needed =
    if needed <= bytes_length bytes then bytes
    else
      let longer = make_bytes (2 * needed) ' ' in
      copy_bytes longer 0 bytes 0 (bytes_length bytes);
      longer
end

let nan = Raw.float_of_bits 0x7FF8_0000_0000_0001

let ( ^ ) front back =
  let split = Raw.string_length front in
  let length = split + Raw.string_length back in
  let joined = Raw.make_bytes length ' ' in
  Raw.copy_string joined 0 front 0 split;
  Raw.copy_string joined split back 0 (length - split);
  Raw.freeze joined 0 length

let exit status =
  Raw.exit (Raw.int32 status);
  raise Exit

module Lazy = struct
  type 'a t = 'a lazy_t

  external force : 'a t -> 'a = "%lazy_force" "force"
  external force_val : 'a t -> 'a = "force"
  external from_val : 'a -> 'a t = "ready"

  let from_fun compute = lazy (compute ())
  let map f thunk = lazy (f (force thunk))
end

module Fun = struct
  let id x = x
  let const x _ = x
  let compose f g x = f (g x)
  let flip f a b = f b a
  let negate p x = not (p x)
end
