//! Each error's wording and position.

use crate::refusal;

/// `»` marks where the error must point.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for &(marked, message) in cases {
        let (before, after) = marked.split_once('»').unwrap();
        let error = refusal(&format!("{before}{after}"));
        let (line, column) = (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
        assert_eq!(
            (error.message(), error.position()),
            (message, Some(("test.ml", line as u32, column as u32))),
            "{marked}"
        );
    }
}

#[test]
fn syntax() {
    check(&[
        ("let x = (1 + 2»", "expected `)`, found the end of the file"),
        ("let x = 1 + »in", "expected an expression, found `in`"),
        ("let é = \"é\" »§", "unexpected character '§'"),
        ("let x = 1»\rlet y = 2", "unexpected character '\\r'"),
        ("let x = 1\n»(* (* *)", "this comment is not closed"),
        ("let x = »\"abc", "this string is not closed"),
        ("let x = »99999999999999999999", "this integer is too large for its type"),
        ("let f = function »1 .. 3 -> 0", "only characters can form a range"),
        ("let f x = »x <- 1", "only a record's field or an array's element can be assigned with `<-`"),
        ("let x = Some 1 »2", "a constructor takes its arguments as one tuple, as in `C (a, b)`"),
    ]);
}

#[test]
fn names() {
    check(&[
        ("let f x = »f x", "unknown value `f`"),
        ("let x = »List.frob", "unknown value `List.frob`"),
        ("let x = »Lost.length", "unknown module `Lost`"),
        ("module M = struct open List end let n = »M.length", "unknown value `M.length`"),
        ("let x = »Nothing", "unknown constructor `Nothing`"),
        ("let f r = r.»size", "unknown field `size`"),
        ("type t = »u list", "unknown type `u`"),
        ("exception E of »'a", "unknown type variable `'a`"),
        ("type t = »list", "`list` takes 1 type argument, not 0"),
        ("type »t = u * int and u = t list", "the type `t` is an alias of itself"),
        ("type »t = A | A", "`A` is declared twice here"),
        ("let f (x, »x) = x", "`x` is bound twice here"),
        ("let x = 1 and »x = 2", "`x` is bound twice here"),
        ("let f = function Some x | »None -> x", "`x` must be bound on both sides of `|`"),
        ("let rec »(a, b) = (1, 2)", "`let rec` can only define names"),
        ("let rec n = »n + 1", "`let rec` needs `n` here, before it has a value"),
        ("let f () = let rec a = »g () and g () = a in a + 1", "`let rec` needs `a` here, before it has a value"),
    ]);
}

#[test]
fn types() {
    check(&[
        ("let x = 1 + »2.0", "this expression has type `float`, but `int` is expected"),
        ("let x = [ (1, 'a'); (2, »\"b\") ]", "this expression has type `string`, but `char` is expected"),
        ("let x = List.length »[| 1 |]", "this expression has type `'a array`, but `'b list` is expected"),
        ("let x = succ »fst", "this expression has type `'a * 'b -> 'a`, but `int` is expected"),
        ("let x = »succ 1 2", "this has type `int -> int`, so it takes only 1 argument"),
        ("let x = »1 2", "this has type `int`, so it is not a function"),
        (
            "let f x = x »x",
            "this expression has type `'a -> 'b`, but `'a` is expected, and a type cannot contain itself",
        ),
        ("let x = if true then »1", "this expression has type `int`, but `unit` is expected"),
        ("let f = function 0 -> 0 | »None -> 1", "this pattern has type `'a option`, but `int` is expected"),
        ("type t = A of int * int let x = »A 1", "`A` takes 2 arguments, not 1"),
        ("type t = { a : int; b : int } let x = »{ a = 1 }", "this record lacks the field `b`"),
        ("type t = { a : int } let x = { a = 1; »a = 2 }", "the field `a` is given twice"),
        ("type t = { a : int } let f (r : t) = r.»b", "the record `t` has no field `b`"),
        ("type t = { a : int } let f r = r.»a <- 1", "the field `a` is not mutable"),
        (
            "type t = A let a = A type t = B let b : t = »a",
            "this expression has type `t`, but `t` is expected, which is another type of the same name",
        ),
        ("let »f : 'a. 'a -> 'a = succ", "this has type `int -> int`, which is less general than its annotation"),
        ("let () = Printf.printf \"%d\" »1.0", "this expression has type `float`, but `int` is expected"),
        ("let () = Printf.printf »\"%5\"", "this format ends inside a conversion"),
        (
            "external f : int -> int -> int = »\"%addfloat\"",
            "this primitive has type `float -> float -> float`, but `int -> int -> int` is expected",
        ),
    ]);
}

#[test]
fn the_value_restriction_holds() {
    check(&[
        (
            "let r = ref [] let () = r := [ 1 ]; r := [ »true ]",
            "this expression has type `bool`, but `int` is expected",
        ),
        ("let f = Fun.id Fun.id let a = f 1 let b = f »'c'", "this expression has type `char`, but `int` is expected"),
        (
            "let r = { contents = None } let a = r := Some 1 let b = r := Some »()",
            "this expression has type `unit`, but `int` is expected",
        ),
        ("let f g = (g 1, g »true)", "this expression has type `bool`, but `int` is expected"),
    ]);
}

#[test]
fn the_rest_of_ocaml_is_named() {
    check(&[
        ("module F »(X : S) = struct end", "functors are not supported"),
        ("module S = Set.Make »(Int)", "functors are not supported"),
        ("module M »: sig end = struct end", "module signatures are not supported"),
        ("let o = »object end", "objects and classes are not supported"),
        ("let f »~x = x", "labelled and optional arguments are not supported"),
        ("let x = Option.value None »~default:1", "labelled and optional arguments are not supported"),
        ("let f »?(x = 1) () = x", "labelled and optional arguments are not supported"),
        ("type _ t = I »: int t", "GADTs are not supported"),
        ("let x = »`A", "polymorphic variants are not supported"),
        ("type t = { f : »'a. 'a -> 'a }", "polymorphic fields are not supported"),
        ("type t = A of »{ x : int }", "inline records are not supported"),
        ("let f (»type a) (x : a) = x", "locally abstract types are not supported"),
        ("let f () = let »exception E in ()", "local exceptions are not supported"),
        ("let f format = »Printf.printf format", "formats other than string literals are not supported"),
        ("let () = Printf.printf »\"%h\" 1.0", "this form of the conversion `%h` is not supported"),
        ("external f : int -> int = »\"c_function\"", "the primitive \"c_function\" is not supported"),
    ]);
}
