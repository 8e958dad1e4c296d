type ('k, 'v) map = E | N of ('k, 'v) map * 'k * 'v * ('k, 'v) map
let rec put k v = function E -> N (E, k, v, E) | N (l, a, b, r) ->
  let c = compare k a in if c = 0 then N (l, k, v, r) else if c < 0 then N (put k v l, a, b, r) else N (l, a, b, put k v r)
let rec get k = function E -> None | N (l, a, b, r) -> let c = compare k a in if c = 0 then Some b else get k (if c < 0 then l else r)
let rec mfold f m z = match m with E -> z | N (l, a, b, r) -> mfold f r (f a b (mfold f l z))
let ( let* ) r f = match r with Ok x -> f x | Error e -> Error e
module M0 = struct let run n = n end
