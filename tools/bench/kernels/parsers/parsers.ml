(* Parser combinators: a recursive grammar of arithmetic that evaluates as it parses. *)
type 'a parser = { parse : string -> int -> ('a * int) option }

let return x = { parse = (fun _ i -> Some (x, i)) }
let ( >>= ) p f = { parse = (fun s i -> match p.parse s i with Some (x, j) -> (f x).parse s j | None -> None) }
let ( <|> ) p q = { parse = (fun s i -> match p.parse s i with None -> q.parse s i | some -> some) }
let ( <$> ) f p = p >>= fun x -> return (f x)
let satisfy ok = { parse = (fun s i -> if i < String.length s && ok s.[i] then Some (s.[i], i + 1) else None) }
let char c = satisfy (fun d -> d = c)
let between left right p = left >>= fun _ -> p >>= fun x -> right >>= fun _ -> return x
let delay make = { parse = (fun s i -> (make ()).parse s i) }

let fold_many f acc p =
  let rec more acc s i = match p.parse s i with Some (x, j) -> more (f acc x) s j | None -> Some (acc, i) in
  { parse = more acc }

let chain operator f p = p >>= fun first -> fold_many f first (operator >>= fun _ -> p)
let digit = (fun c -> Char.code c - 48) <$> satisfy (fun c -> c >= '0' && c <= '9')
let number = digit >>= fun first -> fold_many (fun n d -> (10 * n) + d) first digit

let rec sum () = chain (char '+') ( + ) (product ())
and product () = chain (char '*') ( * ) (atom ())
and atom () = number <|> between (char '(') (char ')') (delay sum)

let () =
  let text = "12+(345*6+78)*9+((1+2)*(30+4)+5)*67*(8+90)" and total = ref 0 in
  for i = 1 to int_of_string Sys.argv.(1) do
    match (sum ()).parse text (i land 15) with Some (value, stop) -> total := !total + value + stop | None -> decr total
  done;
  Printf.printf "%d\n" !total
