//! What only the interpreter does. The file tests compare its semantics with those of compiled code.

use std::ffi::{CString, c_char, c_int, c_void};

use super::*;
use crate::host::{Export, Handle, Value};

const SMALL: Limits = Limits { fuel: u64::MAX, stack_bytes: 1 << 12, heap_bytes: 1 << 20 };

/// A semicolon stands for a line break.
fn module(text: &str) -> Module {
    crate::parse("t", &text.replace(';', "\n")).unwrap()
}

fn outcome(text: &str, limits: Limits) -> Outcome {
    run(&module(text), Host::new(), limits)
}

fn failure(text: &str, limits: Limits) -> String {
    outcome(text, limits).result.unwrap_err().to_string()
}

const LIST: &str = "enum List<T> { Nil, Cons(T, box<List<T>>) }
    fn @repeat<T>(%x: T, %n: i64) -> box<List<T>> {
      switch %n { 0 => nil, _ => cons }
    nil:
      return box(List<T>::Nil)
    cons:
      %less = sub %n, 1
      %tail = call @repeat<T>(%x, %less)
      %node = make List<T>::Cons(%x, %tail)
      %list = box %node
      return %list
    }
    fn @sum(%list: box<List<i32>>, %limit: i64, %total: i32) -> i32 {
      %node = unbox %list
      switch %limit { 0 => done, _ => look }
    look:
      match %node { Nil => done, Cons => cons }
    cons(%x: i32, %tail: box<List<i32>>):
      %more = add %total, %x
      %less = sub %limit, 1
      tail call @sum(%tail, %less, %more)
    done:
      return %total
    }";

#[test]
fn deep_generic_recursion_builds_a_long_list_that_survives_collections() {
    let main = "fn @main() -> i32 { %list = call @repeat<i32>(2i32, 200000); tail call @sum(%list, -1, 0i32) }";
    let text = format!("{LIST} {main}");
    let Outcome { result, allocations, .. } = outcome(&text, Limits::default());
    assert_eq!((result, allocations.objects), (Ok(400_000), 200_000));
    assert_eq!(failure(&text, SMALL), "trap: stack overflow");
    assert_eq!(failure(&text, Limits { heap_bytes: 1 << 20, ..Limits::default() }), "trap: out of memory");
}

#[test]
fn tail_calls_over_cycles_take_constant_space() {
    let main = "const @ones: box<List<i32>> = box(List<i32>::Cons(1i32, @ones))
        fn @spin(%n: i64) -> i32 {
          rec {
            %node = make List<i32>::Cons(3i32, %ring)
            %ring: box<List<i32>> = box %node
          }
          %less = sub %n, 1
          switch %less { 0 => done, _ => again }
        again:
          %next = closure @spin(%less)
          tail call %next()
        done:
          %threes = call @sum(%ring, 5, 0i32)
          tail call @sum(@ones, 100000, %threes)
        }
        fn @main() -> i32 { tail call @spin(100000) }";
    let Outcome { result, allocations, .. } = outcome(&format!("{LIST} {main}"), SMALL);
    assert_eq!((result, allocations.objects), (Ok(100_015), 199_999));
}

#[test]
fn a_long_chain_of_named_constants_is_built_without_recursion() {
    let cells = (0..30_000).map(|n| format!("const @c{n}: box<List<i32>> = box(List<i32>::Cons(1i32, @c{}))\n", n + 1));
    let rest = "const @c30000: box<List<i32>> = box(List<i32>::Nil)
        fn @main() -> i32 { tail call @sum(@c0, -1, 0i32) }";
    let Outcome { result, allocations, .. } = outcome(&format!("{LIST} {} {rest}", cells.collect::<String>()), SMALL);
    assert_eq!((result, allocations), (Ok(30_000), Allocations::default()));
}

#[test]
fn equal_constant_thunks_are_distinct_and_each_runs_once() {
    let text = r#"tag Oops
        fn @noisy() -> i64 { print "run "; throw dyn::Oops }
        const @one: lazy<i64> = lazy @noisy()
        const @other: lazy<i64> = lazy @noisy()
        const @alias: lazy<i64> = @one
        fn @via(%thunk: lazy<i64>) -> i64 { tail force %thunk }
        fn @main() {
          call @via(@one) catch first
          return
        first(%e: dyn):
          force @alias catch second
          return
        second(%f: dyn):
          print "again "
          force @other
          return
        }"#;
    let Outcome { result, stdout, .. } = outcome(text, SMALL);
    assert_eq!((result, &stdout[..]), (Err(Failure::Uncaught("Oops".into())), &b"run again run "[..]));
}

#[test]
fn fuel_bounds_loops_and_bulk_operations() {
    assert_eq!(failure("fn @main() { jump spin; spin: jump spin }", Limits::with_fuel(1000)), "out of fuel");
    let text = "fn @main() { %a = new_array 500, 0; return }";
    assert_eq!(outcome(text, Limits::with_fuel(502)).result, Ok(0));
    assert_eq!(failure(text, Limits::with_fuel(501)), "out of fuel");
    assert_eq!(failure("fn @main() { %a = new_array 0x7fffffffffffffff, 0; return }", SMALL), "trap: out of memory");
}

#[test]
fn a_false_unchecked_mark_is_not_a_trap() {
    let text = "fn @main() { %x = unchecked sdiv 1, 0 at \"a\":2:3; return }";
    assert_eq!(failure(text, SMALL), "false `unchecked` mark: division by zero at a:2:3, in `@main`");
    assert_eq!(failure(&text.replace("unchecked", ""), SMALL), "trap: division by zero at a:2:3");
}

#[test]
fn a_module_that_cannot_run_is_refused() {
    assert_eq!(failure("", SMALL), "the program has no `main`");
    assert!(failure("import fn @f(); fn @main() { call @f(); return }", SMALL).contains("`@f` is imported"));
    assert!(failure("extern io fn @f(); fn @main() { call @f(); return }", SMALL).contains("cannot call `@f`"));
    assert!(failure("fn @main() { ptr_store null, 0, 1; return }", SMALL).contains("foreign memory"));
    let mut module = Module::new();
    module.add_function(crate::Function::new("main", &[], &[]));
    assert!(matches!(run(&module, Host::new(), SMALL).result, Err(Failure::Misuse(_))));
}

#[test]
fn the_profile_ranks_source_locations() {
    let text = r#"fn @main() {
          %a = new_array 100, 0i16 at "a":1:1
          %b = box (1, 2.0) at "a":2:1
          %c = new %b at "a":2:1
          %d = pack (%b, %c) at "a":3:1
          return
        }"#;
    let module = module(text);
    let mut guest = Interpreter::new(&module, Host::new()).unwrap();
    guest.run_main().unwrap();
    let row = |site: Site| (site.loc.line(), site.allocations.objects, site.allocations.bytes);
    assert_eq!(guest.profile().into_iter().map(row).collect::<Vec<_>>(), [(2, 2, 24), (1, 1, 208)]);
}

#[test]
fn floats_are_formatted_as_in_c() {
    unsafe extern "C" {
        fn snprintf(buffer: *mut c_char, size: usize, format: *const c_char, ...) -> c_int;
    }
    let mut random = fastrand::Rng::with_seed(1);
    let mut numbers =
        vec![0.0, -0.0, 0.5, 2.5, 25.0, 0.125, 999_999.5, 1e-5, 9.9999e-5, 5e-324, f64::MAX, f64::NEG_INFINITY];
    numbers.extend((0..300).map(|_| f64::from_bits(random.u64(..))).filter(|number| !number.is_nan()));
    numbers.extend((0..300).map(|_| f64::from(random.i32(-100_000..100_000)) / 64.0));
    for (name, conversion) in [("fixed", 'f'), ("exponent", 'e'), ("general", 'g')] {
        let text = format!("export fn @f(%x: f64, %p: i64) -> slice<i8> {{ %s = format_{name} %x, %p; return %s }}");
        let (module, format) = (module(&text), CString::new(format!("%.*{conversion}")).unwrap());
        let mut guest = Interpreter::new(&module, Host::new()).unwrap();
        let export = Export::<(f64, i64), Handle>::find(&guest, "f").unwrap();
        for (&number, precision) in numbers.iter().flat_map(|number| [0, 1, 2, 6, 17, 100].map(|p| (number, p))) {
            let mut buffer = [0u8; 512];
            // SAFETY: the format takes an `int` and a `double`, and the size is the buffer's.
            let length = unsafe { snprintf(buffer.as_mut_ptr().cast(), 512, format.as_ptr(), precision, number) };
            let string = export.call(&mut guest, (number, precision.into())).unwrap();
            assert_eq!(
                guest.read_bytes(&string).unwrap(),
                buffer[..length as usize],
                "{number:e}, {precision}{conversion}"
            );
        }
    }
}

const EMBEDDED: &str = "tag Oops
    extern any fn @visit(i64) -> i64
    extern io fn @reverse(array<i16>)
    export fn @outer(%n: i64) -> i64 { tail call @visit(%n) }
    export fn @divide(%n: i64) -> i64 { %q = sdiv 12, %n at \"a\":1:1; return %q }
    export fn @fail() { throw dyn::Oops }
    export fn @keep(%n: i64) -> box<i64> { %b = box %n; return %b }
    export fn @open(%b: box<i64>) -> i64 { %n = unbox %b; return %n }
    export fn @poke(%p: ptr) -> i8 { ptr_store %p, 1, -2i16; %x: i8 = ptr_load %p, 2; return %x }
    export fn @last() -> i16 { %a = array_of 0xfeffi16, 0i16; call @reverse(%a); %x = load %a, 1; return %x }";

fn embedded(host: Host, test: impl FnOnce(&mut Interpreter<'_>)) {
    test(&mut Interpreter::new(&module(EMBEDDED), host).unwrap());
}

#[test]
fn signatures_are_checked() {
    let module = module("extern io fn @visit(i64) -> i64");
    let refused = Interpreter::new(&module, Host::new().function("visit", |_, (_,): (f64,)| Ok(()))).err().unwrap();
    assert_eq!(refused.to_string(), "`@visit` is `fn(i64) -> i64` in the program, but `fn(f64)` in the host");
    embedded(Host::new(), |guest| {
        assert!(Export::<(i32,), i64>::find(guest, "divide").is_err());
        assert!(Export::<(), ()>::find(guest, "visit").is_err());
        assert!(matches!(guest.call("divide", &[]), Err(Failure::Misuse(_))));
    });
}

#[test]
fn handles_keep_values_alive_and_belong_to_one_instance() {
    embedded(Host::new(), |guest| {
        let kept = [guest.call("keep", &[7i64.into()]).unwrap().unwrap()];
        (0..50_000i64).for_each(|n| drop(guest.call("keep", &[n.into()])));
        assert_eq!(guest.call("open", &kept), Ok(Some(Value::I64(7))));
        let string = guest.new_string(b"text").unwrap();
        assert!(guest.write_bytes(&string, b"next").is_err());
        let refused = guest.call("open", &[string.into()]).unwrap_err();
        assert_eq!(refused.to_string(), "expected a handle to `box<i64>`, found `slice<i8>`");
        embedded(Host::new(), |other| assert!(matches!(other.call("open", &kept), Err(Failure::Misuse(_)))));
    });
}

#[test]
fn an_extern_sees_exceptions_but_cannot_stop_a_trap() {
    let host = Host::new().function("visit", |guest, (n,): (i64,)| {
        assert_eq!(guest.call("fail", &[]), Err(Failure::Uncaught("Oops".into())));
        Ok(Export::find(guest, "divide")?.call(guest, (n,)).unwrap_or(-1i64))
    });
    embedded(host, |guest| {
        let outer = Export::<(i64,), i64>::find(guest, "outer").unwrap();
        assert_eq!(outer.call(guest, (0,)), Err(Failure::trap("division by zero at a:1:1")));
        assert_eq!(outer.call(guest, (4,)), Ok(3));
    });
    let endless =
        Host::new().function("visit", |guest, n: (i64,)| Export::<_, i64>::find(guest, "outer")?.call(guest, n));
    embedded(endless, |guest| assert_eq!(guest.call("outer", &[0i64.into()]), Err(Failure::trap("stack overflow"))));
}

#[test]
fn the_host_and_the_guest_share_bytes() {
    let host = Host::new().function("reverse", |guest, (array,): (Handle,)| {
        let bytes: Vec<_> = guest.read_bytes(&array)?.into_iter().rev().collect();
        guest.write_bytes(&array, &bytes)
    });
    embedded(host, |guest| {
        assert_eq!(guest.call("last", &[]), Ok(Some(Value::I16(-2))));
        let mut bytes = [0u8; 4];
        // SAFETY: `poke` stays within `bytes`.
        unsafe { guest.allow_foreign_memory() };
        assert_eq!(guest.call("poke", &[bytes.as_mut_ptr().cast::<c_void>().into()]), Ok(Some(Value::I8(-1))));
        assert_eq!(bytes, [0, 0xfe, 0xff, 0]);
    });
}

#[test]
fn live_bytes_are_those_that_a_later_step_can_reach() {
    let peak = |last_use: &str| {
        let text = format!(
            "fn @hold(%n: i64) -> i64 {{ %array = new_array 100, %n; switch %n {{ 0 => done, _ => more }}
             more:; %less = sub %n, 1; %below = call @hold(%less); {last_use}; return %below
             done:; return 0 }}
             fn @main() {{ call @hold(9); return }}"
        );
        let module = module(&text);
        let mut interpreter = Interpreter::new(&module, Host::new()).unwrap();
        interpreter.measure_live_bytes();
        interpreter.run_main().unwrap();
        interpreter.peak_live_bytes()
    };
    assert_eq!((peak("add %n, 1"), peak("length %array")), (Some(808), Some(8080)));
}
