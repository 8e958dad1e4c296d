module Option = struct
  type 'a t = 'a option

  let none = None
  let some x = Some x
  let get = function Some x -> x | None -> invalid_arg "option is None"
  let is_some = function Some _ -> true | None -> false
  let is_none option = not (is_some option)
  let bind option f = match option with Some x -> f x | None -> None
  let join = function Some inner -> inner | None -> None
  let map f = function Some x -> Some (f x) | None -> None
  let iter f = function Some x -> f x | None -> ()
  let to_list = function Some x -> [ x ] | None -> []
  let equal same a b = match (a, b) with Some a, Some b -> same a b | None, None -> true | _ -> false
  let compare order a b = match (a, b) with Some a, Some b -> order a b | _ -> compare (is_some a) (is_some b)
end

module Result = struct
  type ('a, 'e) t = ('a, 'e) result

  let ok x = Ok x
  let error e = Error e
  let get_ok = function Ok x -> x | Error _ -> invalid_arg "result is Error _"
  let get_error = function Error e -> e | Ok _ -> invalid_arg "result is Ok _"
  let is_ok = function Ok _ -> true | Error _ -> false
  let is_error result = not (is_ok result)
  let bind result f = match result with Ok x -> f x | Error e -> Error e
  let join result = bind result Fun.id
  let map f = function Ok x -> Ok (f x) | Error e -> Error e
  let map_error f = function Ok x -> Ok x | Error e -> Error (f e)
  let iter f = function Ok x -> f x | Error _ -> ()
  let iter_error f = function Ok _ -> () | Error e -> f e
  let to_option = function Ok x -> Some x | Error _ -> None
  let to_list = function Ok x -> [ x ] | Error _ -> []
end

module Either = struct
  type ('a, 'b) t = Left of 'a | Right of 'b
end
