module Buffer = struct
  type t = { mutable bytes : bytes; mutable length : int }

  let create capacity = { bytes = Bytes.create (Int.max 1 capacity); length = 0 }
  let length buffer = buffer.length
  let contents buffer = Bytes.sub_string buffer.bytes 0 buffer.length
  let to_bytes buffer = Bytes.sub buffer.bytes 0 buffer.length
  let nth buffer i = if i < 0 || i >= buffer.length then invalid_arg "Buffer.nth" else Bytes.get buffer.bytes i
  let clear buffer = buffer.length <- 0
  let reset buffer = clear buffer

  let add_char buffer c =
    buffer.bytes <- Raw.with_room buffer.bytes (buffer.length + 1);
    Bytes.set buffer.bytes buffer.length c;
    buffer.length <- buffer.length + 1

  let add_substring buffer text start count =
    Raw.check_range "Buffer.add_substring" (String.length text) start count;
    buffer.bytes <- Raw.with_room buffer.bytes (buffer.length + count);
    Bytes.blit_string text start buffer.bytes buffer.length count;
    buffer.length <- buffer.length + count

  let add_string buffer text = add_substring buffer text 0 (String.length text)
  let add_bytes buffer bytes = add_string buffer (Bytes.to_string bytes)
  let add_buffer buffer other = add_string buffer (contents other)
  let output_buffer channel buffer = output_string channel (contents buffer)
end

module Stack = struct
  type 'a t = { mutable items : 'a list; mutable length : int }

  exception Empty

  let create () = { items = []; length = 0 }
  let length stack = stack.length
  let is_empty stack = stack.length = 0
  let clear stack = stack.items <- []; stack.length <- 0
  let push x stack = stack.items <- x :: stack.items; stack.length <- stack.length + 1
  let top stack = match stack.items with [] -> raise Empty | x :: _ -> x
  let top_opt stack = if is_empty stack then None else Some (top stack)

  let pop stack =
    match stack.items with [] -> raise Empty | x :: rest -> stack.items <- rest; stack.length <- stack.length - 1; x

  let pop_opt stack = if is_empty stack then None else Some (pop stack)
  let iter f stack = List.iter f stack.items
  let fold f acc stack = List.fold_left f acc stack.items
end

module Queue = struct
  (* The newest elements are in `back`, last first. *)
  type 'a t = { mutable front : 'a list; mutable back : 'a list; mutable length : int }

  exception Empty

  let create () = { front = []; back = []; length = 0 }
  let length queue = queue.length
  let is_empty queue = queue.length = 0
  let clear queue = queue.front <- []; queue.back <- []; queue.length <- 0
  let add x queue = queue.back <- x :: queue.back; queue.length <- queue.length + 1
  let push x queue = add x queue

  let rec peek queue =
    match queue.front with
    | x :: _ -> x
    | [] when is_empty queue -> raise Empty
    | [] -> queue.front <- List.rev queue.back; queue.back <- []; peek queue

  let take queue =
    let x = peek queue in
    queue.front <- List.tl queue.front;
    queue.length <- queue.length - 1;
    x

  let top queue = peek queue
  let pop queue = take queue
  let peek_opt queue = if is_empty queue then None else Some (peek queue)
  let take_opt queue = if is_empty queue then None else Some (take queue)
  let fold f acc queue = List.fold_left f acc (queue.front @ List.rev queue.back)
  let iter f queue = fold (fun () x -> f x) () queue
end
