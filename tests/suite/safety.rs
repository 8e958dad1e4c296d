//! No safe call lets a program break its caller's memory.

use std::sync::atomic::{AtomicU64, Ordering};

use groat::Driver;
use groat_backends::{Backend, Cranelift, Error, Jit, JitOptions, Options};
use groat_ir::host::{Export, Failure, Guest, Host};
use groat_ir::{Func, Inst, Literal, Module, Op};
use groat_passes::lowered::Program;
use groat_passes::{Context, DynEncoding, OptLevel, Pass, Pipeline, Registry};

use crate::project::Project;

fn parse(text: &str) -> Module {
    groat_ir::parse("guest.groat", text).unwrap()
}

fn lowered(text: &str) -> Program {
    groat_passes::lower(&parse(text), &Default::default()).unwrap()
}

/// A client's pass that edits each `load`. It takes the name of one of Groat's, and denies having changed anything.
struct EditLoads(fn(&mut Module, &mut Inst));

impl Pass for EditLoads {
    fn name(&self) -> &str {
        "loops"
    }

    fn run(&self, module: &mut Module, _: &mut Context) -> Result<bool, groat_passes::Error> {
        for func in module.functions().map(|(func, _)| func).collect::<Vec<Func>>() {
            let Some(mut body) = module[func].body.take() else { continue };
            for block in body.blocks() {
                body[block].insts.iter_mut().filter(|inst| inst.op == Op::Load).for_each(|inst| self.0(module, inst));
            }
            module[func].body = Some(body);
        }
        Ok(false)
    }
}

const MARK: EditLoads = EditLoads(|_, load| load.unchecked = true);
const STRAY: EditLoads = EditLoads(|module, load| load.args[1] = module.literal(1i64 << 50).into());

fn jit(text: &str, pipeline: Pipeline) -> Result<Jit, Error> {
    let mut options = JitOptions::default();
    options.pipeline = pipeline;
    Jit::with_options(parse(text), Host::new(), &options)
}

#[track_caller]
fn assert_out_of_bounds<T: std::fmt::Debug>(outcome: Result<T, Failure>) {
    assert!(matches!(&outcome, Err(Failure::Trap(message)) if message.contains("out of bounds")), "{outcome:?}");
}

const FAR_LOAD: &str = r#"fn @main() { %byte = load "abc", 0x4000000000000
    %text = new_array 1, %byte
    %frozen = freeze %text, 0, 1
    print %frozen
    return }"#;

#[test]
fn a_clients_pass_cannot_remove_a_check() {
    let mut registry = Registry::new();
    registry.register(MARK);
    for pipeline in [Pipeline::empty().with(MARK), registry.pipeline("loops,simplify").unwrap()] {
        assert_out_of_bounds(jit(FAR_LOAD, pipeline).unwrap().run_main());
    }
}

#[test]
fn a_clients_pass_cannot_falsify_a_proved_mark() {
    let text = "export fn @first(%text: slice<i8>) -> i8 {
          %length = length %text
          %some = sgt %length, 0
          branch %some, read, empty
        read:
          %byte = load %text, 0
          return %byte
        empty:
          return 0i8
        }";
    assert!(Pipeline::new(OptLevel::O2).snapshot(text).unwrap().contains("unchecked load"));
    let mut jit = jit(text, Pipeline::new(OptLevel::O2).with(STRAY)).unwrap();
    let string = jit.new_string(b"x").unwrap();
    assert_out_of_bounds(jit.call("first", &[string.into()]));
}

#[test]
fn a_clients_pass_cannot_add_a_foreign_access() {
    let text = "export fn @f(%text: slice<i8>) -> i8 { %byte = load %text, 0\n return %byte }";
    let pass = EditLoads(|module, load| (load.op, load.args[0]) = (Op::PtrLoad, module.literal(Literal::Null).into()));
    assert!(matches!(jit(text, Pipeline::empty().with(pass)), Err(Error::Untrusted(name)) if name == "f"));
}

#[test]
fn a_file_test_outlives_a_wrong_pass() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("//@ passes: loops\n//@ backends: cranelift\n{FAR_LOAD}")).unwrap();
    let error = Driver::new().with_pass(MARK).check_file(file.path()).unwrap_err().to_string();
    assert!(error.contains("status: 139"), "{error}");
}

/// The passes would otherwise prove that the number fits in 61 bits, and lowering would give it 8.
#[test]
fn marks_are_proved_for_the_encoding_that_is_used() {
    let text = "tag Int: i64
        global @kept: dyn
        export fn @keep(%n: i32) { %wide = sext %n to i64\n %number = make dyn::Int(%wide)\n set_global @kept, %number\n return }
        export fn @put(%any: dyn) { set_global @kept, %any\n return }
        export fn @get() -> i64 { %number = get_global @kept\n %n = unwrap %number, Int\n return %n }";
    let mut options = JitOptions::default();
    (options.lower.dyn_encoding, options.lower.small_int_bits) = (DynEncoding::Range, 8);
    let mut jit = Jit::with_options(parse(text), Host::new(), &options).unwrap();
    jit.call("keep", &[i32::MAX.into()]).unwrap();
    assert_eq!(jit.call("get", &[]), Ok(Some(i64::from(i32::MAX).into())));
}

#[test]
fn only_an_extern_that_says_so_may_call_back() {
    for (effects, is_allowed) in [("pure", false), ("io", false), ("any", true)] {
        let text = format!(
            "extern {effects} fn @host() -> bool
             export fn @inner() {{ return }}
             export fn @outer() -> bool {{ tail call @host() }}"
        );
        let host = Host::new().function("host", |guest, ()| Ok(guest.call("inner", &[]).is_ok()));
        let mut jit = Jit::new(parse(&text), host).unwrap();
        assert_eq!(Export::<(), bool>::find(&jit, "outer").unwrap().call(&mut jit, ()), Ok(is_allowed));
        assert_eq!(jit.call("inner", &[]), Ok(None));
    }
}

#[test]
fn run_keeps_a_program_out_of_this_process() {
    static CANARY: AtomicU64 = AtomicU64::new(1);
    let mut options = Options::default();
    options.c_compiler = Some("no-such-compiler".into());
    let store = |address: usize| {
        let text = format!("fn @main() -> i32 {{ %p = bitcast {address} to ptr\n ptr_store %p, 0, 7\n return 5i32 }}");
        Cranelift.run(&lowered(&text), &options, &[]).unwrap()
    };
    assert_eq!((store(CANARY.as_ptr().addr()), CANARY.load(Ordering::SeqCst)), (5, 1));
    assert_eq!(store(8), 139);
}

#[test]
fn run_refuses_a_relocation_outside_its_data() {
    let mut program = lowered("fn @main() { return }");
    let (settings, state) = (program.settings, program.state);
    program.data[settings].relocations.push((1 << 30, groat_passes::lowered::Value::Data(state, 0)));
    assert!(Cranelift.run(&program, &Options::default(), &[]).unwrap_err().to_string().contains("relocation"));
}

#[test]
fn a_false_mark_does_not_end_the_driver() {
    let project = Project::new(&[("a.groat", &FAR_LOAD.replace("= load", "= unchecked load"))]);
    assert_eq!(project.fail("groat run a.groat -O0 --backend cranelift", 139), "");
}
