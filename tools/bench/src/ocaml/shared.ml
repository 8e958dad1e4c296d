module Check = struct
  let mix sum n = (sum * 31 + n) land 0xffffff
  let next seed = (seed * 1103515245 + 12345) land 0x3fffffff
  let below seed limit = (next seed lsr 8) mod limit
  let of_list items = List.fold_left mix 7 items
  let of_array cells = Array.fold_left mix 11 cells

  let of_string text =
    let sum = ref 0 in
    String.iter (fun c -> sum := mix !sum (Char.code c)) text;
    !sum

  let numbers seed count = List.init count (fun i -> below (seed + i) 1000)
end
