//! What programs do that `../programs` cannot show: arguments, input, failures, and the differences from OCaml.

use groat_ir::host::{Failure, Host};
use groat_ir::interp::{self, Limits};

use crate::{compile, output};

#[test]
fn arguments_are_read_directly_or_from_the_array() {
    let print =
        "for i = 1 to Array.length Sys.argv do print_string (try Sys.argv.(i) with Invalid_argument _ -> \".\") done";
    for (before, expected, has_array) in [("", "ab.", false), ("Sys.argv.(1) <- \"x\";", "xb.", true)] {
        let module = compile(&format!("let () = {before} {print}"));
        assert_eq!(interp::run(&module, Host::new().args(["a", "b"]), Limits::default()).stdout, expected.as_bytes());
        assert_eq!(module.globals().count(), usize::from(has_array));
    }
}

#[test]
fn input_and_error_output() {
    let source = "let n = read_int ()
        let () = try while true do Printf.eprintf \"%d<%s>\" n (read_line ()) done with End_of_file -> exit 3";
    let long = "x".repeat(200);
    let outcome = interp::run(
        &compile(source),
        Host::new().stdin(std::io::Cursor::new(format!("7\n\n{long}"))),
        Limits::default(),
    );
    assert_eq!((outcome.result, outcome.stderr), (Ok(3), format!("7<>7<{long}>").into_bytes()));
}

#[test]
fn an_uncaught_exception_ends_the_program() {
    let outcome = interp::run(&compile("print_int 1; List.find (( = ) 1) []"), Host::new(), Limits::default());
    assert_eq!((outcome.result, &outcome.stdout[..]), (Err(Failure::Uncaught("Not_found".into())), &b"1"[..]));
}

#[test]
fn tail_calls_take_no_stack() {
    let source = "
        let rec direct n = n = 0 || (n > 0 && through_closure (n - 1))
        and through_closure n = let f = if n > 0 then guarded 1 else direct in n |> f
        and guarded k n = match Some n with Some m when m > 0 -> (); handler (m - k) | _ -> true
        and handler n = try raise Exit with Exit -> direct @@ n
        let numbers = Array.to_list (Array.make 10_000 0)
        let () = Printf.printf \"%b %b\" (direct 20_000) (numbers = List.rev numbers)";
    let mut limits = Limits::default();
    limits.stack_bytes = 16 << 10;
    let outcome = interp::run(&compile(source), Host::new(), limits);
    assert_eq!((outcome.result, &outcome.stdout[..]), (Ok(0), &b"true true"[..]));
}

#[test]
fn int_has_64_bits() {
    assert_eq!(output("Printf.printf \"%d %d\" (1 lsl 62) (max_int + 1)"), "4611686018427387904 -9223372036854775808");
}

#[test]
fn only_mutable_values_have_identity() {
    let source = "let r = ref 1 and pair = ref 2 |> fun r -> (r, r)
        let () = List.iter (Printf.printf \"%b \") [ [ r ] == [ r ]; [ r ] == [ ref 1 ]; pair == pair; succ == succ ]";
    assert_eq!(output(source), "true false true false ");
}

#[test]
fn the_form_of_the_file_does_not_matter() {
    let source = "let é =\n\t\"a\nb\\\n  c\" (* ü *)\nlet () = print_string é";
    for variant in [source.into(), source.replace('\n', "\r\n"), format!("\u{feff}{source}\n")] {
        assert_eq!(output(&variant), "a\nbc");
    }
    assert_eq!(output(""), "");
}
