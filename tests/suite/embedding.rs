//! The JIT as a host sees it. Where the interpreter promises the same, one test drives both.

use std::cell::RefCell;
use std::ffi::c_void;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::rc::Rc;
use std::sync::Barrier;
use std::thread;

use groat_backends::{Error, Jit, JitOptions};
use groat_ir::Module;
use groat_ir::host::{Capture, Export, Failure, Guest, Handle, Host, Kind, Signature, Value};
use groat_ir::interp::Interpreter;

fn parse(text: &str) -> Module {
    groat_ir::parse("guest.groat", text).unwrap()
}

/// Options under which a lost root shows at once, and a stack overflows soon.
fn strict() -> JitOptions {
    let mut options = JitOptions::default();
    options.lower.stress_collector = true;
    options.lower.stack_bytes = 4 << 20;
    options
}

fn jit(text: &str, host: Host) -> Jit {
    Jit::with_options(parse(text), host, &strict()).unwrap()
}

fn on_both(text: &str, host: impl Fn() -> Host, check: impl Fn(&mut dyn Guest)) {
    check(&mut Interpreter::new(&parse(text), host()).unwrap());
    check(&mut jit(text, host()));
}

fn int(guest: &mut dyn Guest, export: &str, arg: i64) -> Result<i64, Failure> {
    Export::<(i64,), i64>::find(guest, export)?.call(guest, (arg,))
}

fn misuse<T>(message: &str) -> Result<T, Failure> {
    Err(Failure::Misuse(message.into()))
}

const FAILURES: &str = r#"
    tag Odd
    global @calls: i64 = 0
    export fn @count(%step: i64) -> i64 {
      %before = get_global @calls
      %after = add %before, %step
      set_global @calls, %after
      return %after
    }
    export fn @fail(%how: i64) -> i64 {
      switch %how { 0 => trapping, 1 => throwing, _ => exiting }
    trapping:
      trap "no good" at "a.src":3:4
    throwing:
      throw dyn::Odd
    exiting:
      exit 7i32
      return 0
    }
    export fn @descend(%n: i64) -> i64 {
      %last = eq %n, 0
      branch %last, bottom, deeper
    bottom:
      return 0
    deeper:
      %next = sub %n, 1
      %below = call @descend(%next)
      %total = call @count(%below)
      return %total
    }"#;

#[test]
fn the_example_host_runs() {
    let output = Command::new(env!("CARGO_BIN_EXE_example-host")).output().unwrap();
    let expected = "gravel: uncaught exception: NotForSale\noats\nbarley\n\
                    trap: division by zero at inventory.groat:30:3\n3 people pay 140 each\n";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    assert!(output.status.success());
}

#[test]
fn failures_come_back_and_the_guest_goes_on() {
    on_both(FAILURES, Host::new, |guest| {
        assert_eq!(int(guest, "count", 1), Ok(1));
        assert_eq!(int(guest, "fail", 0), Err(Failure::trap("no good at a.src:3:4")));
        assert_eq!(int(guest, "fail", 1), Err(Failure::Uncaught("Odd".into())));
        assert_eq!(int(guest, "fail", 2), Err(Failure::Exit(7)));
        assert_eq!(int(guest, "count", 1), Ok(2));
    });
}

#[test]
fn calls_are_checked() {
    on_both(FAILURES, Host::new, |guest| {
        assert_eq!(int(guest, "absent", 0), misuse("the program does not export `@absent`"));
        assert_eq!(guest.run_main(), misuse("the program has no `main`"));
        let message = "`@count` is `fn(i64) -> i64` in the program, but `fn(f64) -> i64` in the host";
        assert_eq!(guest.call("count", &[1.0f64.into()]), misuse(message));
    });
}

#[test]
fn a_module_that_does_not_fit_its_host_is_refused() {
    let refusal = |text, host| Jit::new(parse(text), host).unwrap_err().to_string();
    let text = "extern io fn @tick(i64) export fn @f() { call @tick(1)\n return }";
    assert_eq!(refusal(text, Host::new()), "the host does not provide `@tick`");
    let host = Host::new().function("tick", |_, (_,): (i32,)| Ok(()));
    assert_eq!(refusal(text, host), "`@tick` is `fn(i64)` in the program, but `fn(i32)` in the host");
}

#[test]
fn foreign_memory_needs_trust() {
    let module = parse("export fn @second(%p: ptr) -> i16 { %x: i16 = ptr_load %p, 2\n return %x }");
    assert!(matches!(Jit::new(module.clone(), Host::new()), Err(Error::Untrusted(name)) if name == "second"));
    let mut options = JitOptions::default();
    // SAFETY: the one load is within the array below.
    unsafe { options.trust() };
    let mut pair = [1i16, -2];
    let address = Value::Ptr(pair.as_mut_ptr().cast());
    let mut jit = Jit::with_options(module, Host::new(), &options).unwrap();
    assert_eq!(jit.call("second", &[address]), Ok(Some(Value::I16(-2))));
}

#[test]
fn every_scalar_crosses_both_ways_past_the_registers() {
    let samples: [(&str, Value); 8] = [
        ("bool", true.into()),
        ("i8", (-56i8).into()),
        ("i16", (-300i16).into()),
        ("i32", i32::MIN.into()),
        ("i64", (i64::MAX - 1).into()),
        ("f32", (-1.5f32).into()),
        ("f64", 1e300.into()),
        ("ptr", (0x1234 as *mut c_void).into()),
    ];
    let (types, args): (Vec<_>, Vec<_>) = samples.iter().cycle().take(40).cloned().unzip();
    let params = types.iter().enumerate().map(|(i, ty)| format!("%{i}: {ty}")).collect::<Vec<_>>().join(", ");
    let names = (0..types.len()).map(|i| format!("%{i}")).collect::<Vec<_>>().join(", ");
    for (ty, result) in samples {
        let text = format!(
            "extern io fn @host({}) -> {ty}
             export fn @relay({params}) -> {ty} {{ %result = call @host({names})\n return %result }}",
            types.join(", ")
        );
        let host = || {
            let (expected, result) = (args.clone(), result.clone());
            let signature = Signature::new(args.iter().map(Value::kind), Some(result.kind()));
            Host::new().untyped_function("host", signature, move |_, args| {
                assert_eq!(args, expected);
                Ok(Some(result.clone()))
            })
        };
        on_both(&text, host, |guest| assert_eq!(guest.call("relay", &args), Ok(Some(result.clone()))));
    }
}

const HANDLES: &str = "
    extern io fn @swap(box<(i64, i64)>) -> box<(i64, i64)>
    extern io fn @scribble(array<i16>)
    export fn @pair(%n: i64) -> box<(i64, i64)> {
      %pair = pack (%n, 1)
      %boxed = box %pair
      return %boxed
    }
    export fn @first(%boxed: box<(i64, i64)>) -> i64 {
      %pair = unbox %boxed
      %first = field %pair, 0
      return %first
    }
    export fn @previous(%n: i64) -> i64 {
      %new = call @pair(%n)
      %old = call @swap(%new)
      tail call @first(%old)
    }
    export fn @scribbled(%length: i64) -> i64 {
      %array = new_array %length, 258i16
      call @scribble(%array)
      %last = load %array, 1
      %wide = sext %last to i64
      return %wide
    }
    export fn @same(%text: slice<i8>) -> slice<i8> { return %text }";

/// `swap` keeps its argument until its next call, and `scribble` changes an array of two elements.
fn handle_host() -> Host {
    let kept = RefCell::new(None);
    let swap = move |_: &mut dyn Guest, (new,): (Handle,)| Ok(kept.replace(Some(new.clone())).unwrap_or(new));
    Host::new().function("swap", swap).function("scribble", |guest, (array,): (Handle,)| {
        assert_eq!(guest.read_bytes(&array)?[..2], [2, 1]);
        guest.write_bytes(&array, &[0, 0, 0xfe, 0xff])
    })
}

#[test]
fn handles_keep_values_alive() {
    on_both(HANDLES, handle_host, |guest| {
        let pair = Export::<(i64,), Handle>::find(guest, "pair").unwrap();
        let first = Export::<(Handle,), i64>::find(guest, "first").unwrap();
        let pairs: Vec<_> = (0..600).map(|n| pair.call(guest, (n,)).unwrap()).collect();
        assert!(pairs.into_iter().map(|pair| first.call(guest, (pair,)).unwrap()).eq(0..600));
        assert_eq!([5, 6, 7].map(|n| int(guest, "previous", n).unwrap()), [5, 5, 6]);
    });
}

#[test]
fn sequences_cross_as_bytes() {
    on_both(HANDLES, handle_host, |guest| {
        assert_eq!(int(guest, "scribbled", 2), Ok(-2));
        assert_eq!(int(guest, "scribbled", 3), Err(Failure::trap("the array has 6 bytes, not 4")));
        for text in [&b""[..], b"a\0b", &[7; 100_000]] {
            let string = guest.new_string(text).unwrap();
            let same = Export::<(Handle,), Handle>::find(guest, "same").unwrap().call(guest, (string,)).unwrap();
            assert_eq!(guest.read_bytes(&same).unwrap(), text);
            assert_eq!(guest.write_bytes(&same, text), misuse("expected a handle to an array, found `slice<i8>`"));
        }
    });
}

#[test]
fn stray_handles_are_refused() {
    let mut other = jit(HANDLES, handle_host());
    let foreign = other.call("pair", &[1i64.into()]).unwrap().unwrap();
    drop(other);
    on_both(HANDLES, handle_host, |guest| {
        assert_eq!(
            guest.call("first", std::slice::from_ref(&foreign)),
            misuse("the handle belongs to another instance")
        );
        let string = guest.new_string(b"x").unwrap();
        let message = "expected a handle to `box<(i64, i64)>`, found `slice<i8>`";
        assert_eq!(guest.call("first", &[string.into()]), misuse(message));
    });
}

fn reentrant() -> String {
    let relay = "extern any fn @host(i64) -> i64
        export fn @relay(%n: i64) -> i64 {
          %result = call @host(%n)
          call @count(1)
          return %result
        }";
    format!("{FAILURES}\n{relay}")
}

#[test]
fn a_host_function_may_catch_an_exception_but_not_a_trap() {
    let host = || Host::new().function("host", |guest, (how,): (i64,)| Ok(int(guest, "fail", how).unwrap_or(-1)));
    on_both(&reentrant(), host, |guest| {
        assert_eq!(int(guest, "relay", 0), Err(Failure::trap("no good at a.src:3:4")));
        assert_eq!(int(guest, "relay", 1), Ok(-1));
        assert_eq!(int(guest, "relay", 2), Err(Failure::Exit(7)));
        assert_eq!(int(guest, "count", 0), Ok(1));
    });
}

#[test]
fn an_overflow_drops_what_the_host_frames_hold() {
    let token = Rc::new(());
    let weak = Rc::downgrade(&token);
    let host = Host::new().function("host", move |guest, (n,): (i64,)| {
        let _held = weak.upgrade();
        int(guest, "relay", n + 1)
    });
    let mut jit = jit(&reentrant(), host);
    for export in ["relay", "descend", "relay", "descend"] {
        assert_eq!(int(&mut jit, export, 1 << 40), Err(Failure::trap("stack overflow")));
        assert_eq!(Rc::strong_count(&token), 1);
    }
    assert_eq!(int(&mut jit, "descend", 1000), Ok(0));
}

#[test]
fn a_panic_reaches_the_host_through_nested_calls() {
    let host = Host::new().function("host", |guest, (n,): (i64,)| match n {
        0 => std::panic::resume_unwind(Box::new("bottom")),
        _ => int(guest, "relay", n - 1),
    });
    let mut jit = jit(&reentrant(), host);
    let panic = catch_unwind(AssertUnwindSafe(|| int(&mut jit, "relay", 3))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"bottom"));
    assert_eq!(int(&mut jit, "count", 0), Ok(0));
}

#[test]
fn one_guest_may_call_another() {
    let inner = RefCell::new(jit(FAILURES, Host::new()));
    let host = Host::new()
        .function("host", move |_, (n,): (i64,)| Ok(int(&mut *inner.borrow_mut(), "descend", n).unwrap_or(-1)));
    let mut outer = jit(&reentrant(), host);
    assert_eq!([1 << 40, 5].map(|depth| int(&mut outer, "relay", depth)), [Ok(-1), Ok(0)]);
}

#[test]
fn streams_and_arguments_are_the_hosts() {
    let text = r#"fn @main() -> i32 {
          %arg = arg 1
          print %arg
          print_error "!"
          %byte = read_byte
          %status = trunc %byte to i32
          return %status
        }"#;
    let (output, errors) = (Capture::new(), Capture::new());
    let host = || Host::new().args(["a", "é"]).stdin(&b"A"[..]).stdout(output.clone()).stderr(errors.clone());
    on_both(text, host, |guest| {
        assert_eq!([guest.run_main(), guest.run_main()], [Ok(65), Ok(-1)]);
        assert_eq!([output.take_text(), errors.take_text()], ["éé", "!!"]);
    });
}

#[test]
fn a_closed_stream_ends_an_endless_loop() {
    struct Closed;
    impl Write for Closed {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::BrokenPipe.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let text = "fn @main() { jump again\n again: print \"y\"\n jump again }";
    let expected = Err(Failure::Stream(io::ErrorKind::BrokenPipe));
    on_both(text, || Host::new().stdout(Closed), |guest| assert_eq!(guest.run_main(), expected));
}

#[test]
fn an_interrupted_read_is_tried_again_and_a_failed_one_is_no_end() {
    struct Input(Vec<io::Result<u8>>);
    impl io::Read for Input {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            let Some(next) = self.0.pop() else { return Ok(0) };
            buffer[0] = next?;
            Ok(1)
        }
    }
    let text = "fn @main() -> i32 { %byte = read_byte\n %status = trunc %byte to i32\n return %status }";
    let input = || Input(vec![Err(io::ErrorKind::TimedOut.into()), Ok(7), Err(io::ErrorKind::Interrupted.into())]);
    on_both(
        text,
        || Host::new().stdin(io::BufReader::new(input())),
        |guest| {
            assert_eq!(
                [(); 3].map(|()| guest.run_main()),
                [Ok(7), Err(Failure::Stream(io::ErrorKind::TimedOut)), Ok(-1)]
            );
        },
    );
}

#[test]
fn guests_run_at_once_on_several_threads() {
    const THREADS: usize = 4;
    let (text, barrier) = (format!("{FAILURES}\n{HANDLES}"), Barrier::new(THREADS));
    thread::scope(|scope| {
        for step in 1..=THREADS as i64 {
            let (text, barrier) = (&text, &barrier);
            scope.spawn(move || {
                let guest = &mut jit(text, handle_host());
                barrier.wait();
                for round in 1..200 {
                    assert_eq!(int(guest, "count", step), Ok(round * step));
                    assert_eq!(int(guest, "previous", round * step), Ok((round - 1).max(1) * step));
                    assert!(int(guest, "fail", round % 3).is_err());
                }
                assert_eq!(int(guest, "descend", 1 << 40), Err(Failure::trap("stack overflow")));
            });
        }
    });
}

/// The stacks alone would need more addresses than a process has, if they were not freed.
#[test]
fn dropping_a_guest_frees_its_memory_and_its_host() {
    let mut options = JitOptions::default();
    options.lower.stack_bytes = 1 << 43;
    options.lower.count_allocations = true;
    let module = parse(
        "extern io fn @where()
         export fn @boxed(%n: i64) -> box<i64> { call @where()\n %boxed = box %n\n return %boxed }",
    );
    let addresses = Rc::new(RefCell::new(Vec::new()));
    let mut handles = Vec::new();
    for _ in 0..40 {
        let seen = addresses.clone();
        let host = Host::new().untyped_function("where", Signature::new([], None), move |_, args| {
            seen.borrow_mut().push(std::ptr::from_ref(&args).addr() >> 40);
            Ok(None)
        });
        let mut jit = Jit::with_options(module.clone(), host, &options).unwrap();
        handles.extend(jit.call("boxed", &[1i64.into()]).unwrap());
        assert_eq!(jit.allocations().map(|total| (total.objects, total.bytes)), Some((1, 8)));
    }
    assert_eq!(Rc::strong_count(&addresses), 1);
    assert!(handles.iter().all(|handle| handle.kind() == Kind::Handle));
    addresses.borrow_mut().dedup();
    assert!(addresses.borrow().len() < 10, "each stack was at a new address");
}
