module Int = struct
  type t = int

  external neg : int -> int = "neg"
  external add : int -> int -> int = "add"
  external sub : int -> int -> int = "sub"
  external mul : int -> int -> int = "mul"
  external div : int -> int -> int = "sdiv"
  external rem : int -> int -> int = "srem"
  external logand : int -> int -> int = "and"
  external logor : int -> int -> int = "or"
  external logxor : int -> int -> int = "xor"
  external lognot : int -> int = "not"
  external shift_left : int -> int -> int = "shl"
  external shift_right : int -> int -> int = "sshr"
  external shift_right_logical : int -> int -> int = "ushr"
  external of_float : float -> int = "ftos"
  external to_float : int -> float = "stof"

  let zero = 0
  let one = 1
  let minus_one = -1
  let max_int = 0x7FFF_FFFF_FFFF_FFFF
  let min_int = -0x8000_0000_0000_0000
  let succ n = add n 1
  let pred n = sub n 1
  let abs n = if n >= 0 then n else neg n
  let min (a : int) b = if a <= b then a else b
  let max (a : int) b = if a >= b then a else b
  let equal (a : int) b = a = b
  let compare (a : int) b = compare a b
  let to_string n = string_of_int n
end

module Int32 = struct
  type t = int32

  external neg : int32 -> int32 = "%int32_neg" "neg"
  external add : int32 -> int32 -> int32 = "%int32_add" "add"
  external sub : int32 -> int32 -> int32 = "%int32_sub" "sub"
  external mul : int32 -> int32 -> int32 = "%int32_mul" "mul"
  external div : int32 -> int32 -> int32 = "%int32_div" "sdiv"
  external rem : int32 -> int32 -> int32 = "%int32_mod" "srem"
  external logand : int32 -> int32 -> int32 = "%int32_and" "and"
  external logor : int32 -> int32 -> int32 = "%int32_or" "or"
  external logxor : int32 -> int32 -> int32 = "%int32_xor" "xor"
  external lognot : int32 -> int32 = "not"
  external of_int : int -> int32 = "%int32_of_int" "trunc"
  external to_int : int32 -> int = "%int32_to_int" "sext"
  external of_float : float -> int32 = "ftos"
  external to_float : int32 -> float = "stof"

  let zero = 0l
  let one = 1l
  let minus_one = -1l
  let max_int = 0x7FFF_FFFFl
  let min_int = -0x8000_0000l
  let succ n = add n 1l
  let pred n = sub n 1l
  let abs n = if n >= 0l then n else neg n
  let min (a : int32) b = if a <= b then a else b
  let max (a : int32) b = if a >= b then a else b
  let equal (a : int32) b = a = b
  let compare (a : int32) b = compare a b
  let to_string n = string_of_int (to_int n)
  let shift_left n count = of_int (to_int n lsl count)
  let shift_right n count = of_int (to_int n asr count)
  let shift_right_logical n count = of_int ((to_int n land 0xFFFF_FFFF) lsr count)
end

module Int64 = struct
  type t = int64

  external neg : int64 -> int64 = "%int64_neg" "neg"
  external add : int64 -> int64 -> int64 = "%int64_add" "add"
  external sub : int64 -> int64 -> int64 = "%int64_sub" "sub"
  external mul : int64 -> int64 -> int64 = "%int64_mul" "mul"
  external div : int64 -> int64 -> int64 = "%int64_div" "sdiv"
  external rem : int64 -> int64 -> int64 = "%int64_mod" "srem"
  external logand : int64 -> int64 -> int64 = "%int64_and" "and"
  external logor : int64 -> int64 -> int64 = "%int64_or" "or"
  external logxor : int64 -> int64 -> int64 = "%int64_xor" "xor"
  external lognot : int64 -> int64 = "not"
  external shift_left : int64 -> int -> int64 = "%int64_lsl" "shl"
  external shift_right : int64 -> int -> int64 = "%int64_asr" "sshr"
  external shift_right_logical : int64 -> int -> int64 = "%int64_lsr" "ushr"
  external of_int : int -> int64 = "%int64_of_int" "identity"
  external to_int : int64 -> int = "%int64_to_int" "identity"
  external of_int32 : int32 -> int64 = "%int64_of_int32" "sext"
  external to_int32 : int64 -> int32 = "%int64_to_int32" "trunc"
  external bits_of_float : float -> int64 = "bitcast"
  external float_of_bits : int64 -> float = "bitcast"
  external of_float : float -> int64 = "ftos"
  external to_float : int64 -> float = "stof"

  let zero = 0L
  let one = 1L
  let minus_one = -1L
  let max_int = 0x7FFF_FFFF_FFFF_FFFFL
  let min_int = -0x8000_0000_0000_0000L
  let succ n = add n 1L
  let pred n = sub n 1L
  let abs n = if n >= 0L then n else neg n
  let min (a : int64) b = if a <= b then a else b
  let max (a : int64) b = if a >= b then a else b
  let equal (a : int64) b = a = b
  let compare (a : int64) b = compare a b
  let to_string n = string_of_int (to_int n)
  let of_string text = of_int (Raw.parse_int "Int64.of_string" text)
  let of_string_opt text = try Some (of_string text) with Failure _ -> None
  let unsigned_compare a b = compare (sub a min_int) (sub b min_int)
  let unsigned_div a b = if b = 0L then raise Division_by_zero else of_int (Raw.unsigned_div (to_int a) (to_int b))
  let unsigned_rem a b = sub a (mul (unsigned_div a b) b)
end

module Float = struct
  type t = float

  external neg : float -> float = "fneg"
  external abs : float -> float = "fabs"
  external trunc : float -> float = "ftrunc"
  external sqrt : float -> float = "sqrt"
  external cbrt : float -> float = "cbrt"
  external exp : float -> float = "exp"
  external log : float -> float = "log"
  external log2 : float -> float = "log2"
  external log10 : float -> float = "log10"
  external sin : float -> float = "sin"
  external cos : float -> float = "cos"
  external tan : float -> float = "tan"
  external asin : float -> float = "asin"
  external acos : float -> float = "acos"
  external atan : float -> float = "atan"
  external floor : float -> float = "floor"
  external ceil : float -> float = "ceil"
  external round : float -> float = "round"
  external add : float -> float -> float = "fadd"
  external sub : float -> float -> float = "fsub"
  external mul : float -> float -> float = "fmul"
  external div : float -> float -> float = "fdiv"
  external rem : float -> float -> float = "fmod"
  external pow : float -> float -> float = "pow"
  external atan2 : float -> float -> float = "atan2"
  external hypot : float -> float -> float = "hypot"
  external copy_sign : float -> float -> float = "copysign"
  external of_int : int -> float = "stof"
  external to_int : float -> int = "ftos"

  let zero = 0.0
  let one = 1.0
  let pi = 3.141592653589793
  let infinity = infinity
  let neg_infinity = neg_infinity
  let nan = nan
  let epsilon = epsilon_float
  let max_float = max_float
  let min_float = min_float
  let is_nan (x : float) = x <> x
  let is_finite x = x -. x = 0.0
  let is_integer x = is_finite x && x = trunc x
  let sign_bit x = copy_sign 1.0 x < 0.0
  let min a b = if is_nan a || a < b || (a = b && sign_bit a) then a else b
  let max a b = if is_nan a || a > b || (a = b && sign_bit b) then a else b
  let of_string text = float_of_string text
  let of_string_opt text = float_of_string_opt text
  let to_string x = string_of_float x
  let equal (a : float) b = compare a b = 0
  let compare (a : float) b = compare a b
end

module Bool = struct
  type t = bool

  let to_int truth = if truth then 1 else 0
  let to_string truth = string_of_bool truth
  let equal (a : bool) b = a = b
  let compare (a : bool) b = compare a b
end
