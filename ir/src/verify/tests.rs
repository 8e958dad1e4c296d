use super::verify;
use crate::{
    Block, Body, ConstKind, Edge, Func, Function, Inst, Linkage, Loc, Module, Op, Terminator, Type, TypeKind, TypeList,
    limits, parse,
};

fn parsed(text: &str) -> Module {
    parse("test.groat", text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

#[track_caller]
fn assert_refused(module: &Module, expected: &str) {
    let message = verify(module).expect_err(expected).to_string();
    assert!(message.contains(expected), "expected `{expected}` in: {message}");
}

/// A module whose first function has been edited into something that the parser would not give.
fn edited(text: &str, edit: impl FnOnce(&mut Module, Func, &mut Body)) -> Module {
    let mut module = parsed(text);
    verify(&module).unwrap();
    let func = module.functions().next().unwrap().0;
    let mut body = module[func].body.take().unwrap();
    edit(&mut module, func, &mut body);
    module[func].body = Some(body);
    module
}

#[test]
fn accepts_valid_modules() {
    for text in [
        include_str!("../text/every-construct.groat"),
        "struct Boxed<T> { x: box<T> }\nstruct A { next: Boxed<A> }",
        "struct Wrap<T> { x: T }\nstruct A { x: Wrap<Wrap<i64>> }",
        "enum Never {}\nfn @f(%n: Never) { match %n {} }",
        "tag Later: lazy<dyn>\nconst @d: dyn = dyn::Later(ready(@d))",
        "fn @f() {\nreturn\nunused:\nreturn 1\n}",
    ] {
        assert_eq!(verify(&parsed(text)), Ok(()), "{text}");
    }
}

#[test]
fn refuses_each_broken_rule() {
    let cases = [
        ("struct A { b: (i64, B) }\nenum B { X(A) }", "test.groat:1:1: in struct `A`: it holds itself"),
        ("struct A { x: Outer<A> }\nstruct Outer<T> { x: Inner<T> }\nstruct Inner<T> { x: T }", "`A`: it holds itself"),
        ("tag T: dyn\nconst @d: dyn = dyn::T(@d)", "in constant `@d`: it holds itself"),
        ("const @a: i64 = @b\nconst @b: i64 = @a", "it holds itself"),
        ("fn @f() -> i64 { return 1 }\nconst @c: box<lazy<i64>> = box(lazy @f())", "a constant thunk must be"),
        ("fn @f() -> i64 { return 1 }\nconst @c<T>: lazy<i64> = lazy @f()", "a constant thunk must be"),
        ("global @g: i64 = 1.0", "expected the value to be `i64`, found `f64`"),
        ("fn @main(%x: i64) { return }", "`main` takes no parameters"),
        ("fn @main() -> i64 { return 0 }", "nothing or an `i32`"),
        ("export fn @f<T>() { return }", "cannot be generic"),
        ("extern io fn @f() -> [i64, i64]", "at most one result"),
        ("extern io fn @f((i64, i64))", "`(i64, i64)` cannot cross"),
        ("fn @f() -> i64 {\nreturn 1.0\n}", "test.groat:2:1: in function `@f`: expected the result to be `i64`"),
        ("fn @f() { throw 1 }", "expected the exception to be `dyn`"),
        ("fn @f() { trap 1 }", "expected the message to be `slice<i8>`"),
        ("fn @f() -> i64 { tail call @g() }\nfn @g() { return }", "a tail call must give"),
        ("fn @f() {\nbranch 1, a, a\na:\nreturn\n}", "expected the condition to be `bool`"),
        ("fn @f() {\njump a(1)\na(%x: bool):\nreturn\n}", "on the edge to `a`"),
        ("fn @f() {\ncall @f() catch a\nreturn\na:\nreturn\n}", "the edge yields the first 1"),
        ("fn @f() {\nswitch 1 { 1 => a, 1 => a, _ => a }\na:\nreturn\n}", "1 has two arms"),
        ("enum E { A, B }\nfn @f(%e: E) {\nmatch %e { A => a }\na:\nreturn\n}", "expected an arm for `B`"),
        ("enum E { A }\nfn @f(%e: E) {\nmatch %e { A => a, A => a }\na:\nreturn\n}", "`A` has two arms"),
        ("tag A\nfn @f(%e: dyn) {\nmatch %e { A => a }\na:\nreturn\n}", "needs a default"),
        (
            "fn @f(%c: bool) -> i64 {\nbranch %c, a, b\na:\n%x = neg 1\njump b\nb:\nreturn %x\n}",
            "`%x` is not defined on every",
        ),
        ("fn @f() {\nrec {\n%x = neg 1\n}\nreturn\n}", "a `rec` group can only"),
        ("fn @f() {\nrec {\n%a = pack (%b,)\n%b: () = pack ()\n}\nreturn\n}", "only for or by a heap cell"),
    ];
    let missed = cases.iter().filter_map(|(text, expected)| {
        let message = parse("test.groat", text).map(|module| verify(&module).map_err(|error| error.to_string()));
        (!matches!(&message, Ok(Err(message)) if message.contains(expected))).then(|| format!("{text}\n{message:?}"))
    });
    assert_eq!(missed.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn refuses_broken_definitions() {
    let text = "fn @f() -> i64 {\n%a = neg 1\n%b = neg %a\nreturn %b\n}";
    let insts = |edit: fn(&mut Vec<Inst>)| edited(text, |_, _, body| edit(&mut body[Block::ENTRY].insts));
    assert_refused(&insts(|insts| insts.reverse()), "`%a` is used before its definition");
    assert_refused(&insts(|insts| drop(insts.remove(0))), "no reachable block defines it");
    assert_refused(&insts(|insts| insts.push(insts[0].clone())), "`%a` is defined twice");
    assert_refused(&insts(|insts| insts[1].result = None), "expected a value to be defined");
    assert_refused(&insts(|insts| insts[1].op = Op::Unbox), "to be a box");
    assert_refused(&edited(text, |module, func, _| module[func].params.push(Type::I64)), "1 entry parameter");
    assert_refused(&edited(text, |module, func, _| module[func].linkage = Linkage::Import), "cannot have a body");
    assert_refused(&edited(text, |module, func, _| module[func].results[0] = module.param_type(0)), "type parameter 1");
    assert_refused(&edited(text, |_, _, body| *body = Body::new()), "expected an entry block");
}

#[test]
fn refuses_dangling_handles() {
    let other = parsed(include_str!("../text/every-construct.groat"));
    let (func, function) = other.functions().last().unwrap();
    let far = function.body.as_ref().unwrap();
    let ending = |terminator| edited("fn @f() { return }", |_, _, body| body[Block::ENTRY].terminator = terminator);
    assert_refused(&ending(Terminator::Jump(far.blocks().next_back().unwrap().into())), "block that is not in");
    assert_refused(&ending(Terminator::Jump(Edge::from(Block::ENTRY))), "no edge can lead to the entry");
    assert_refused(&ending(Terminator::Throw(far.locals().next_back().unwrap().into())), "value is not in");
    assert_refused(&ending(Terminator::Throw(other.string("far").into())), "constant belongs to another");

    let starting = |op| {
        let inst = Inst::new(op, [], None, Loc::UNKNOWN);
        edited("fn @f() { return }", |_, _, body| body[Block::ENTRY].insts.push(inst))
    };
    assert_refused(&starting(Op::Closure(func.into())), "function is not in");
    assert_refused(&starting(Op::GetGlobal(other.globals().next().unwrap().0)), "global is not in");

    let mut module = Module::new();
    module.add_function(Function::new("f", &function.params, &[]));
    assert_refused(&module, "type belongs to another");

    let mut module = parsed("struct S {}\nglobal @g: S");
    let decl = module.decls().next().unwrap().0;
    module.remove_decl(decl);
    assert_refused(&module, "declaration is not in");
}

#[test]
fn refuses_broken_declarations() {
    let mut module = parsed("class A {}\nclass B extends A {}\nglobal @g: i64");
    let ([a, b], global) = ([0, 1].map(|n| module.decls().nth(n).unwrap().0), module.globals().next().unwrap().0);
    module[global].ty = module.ty(TypeKind::Named(a, TypeList::EMPTY));
    assert_refused(&module, "use `ref<A>`");
    module[global].ty = module.named_type(a, &[Type::I64]);
    assert_refused(&module, "type arguments for `A`: 0, found 1");
    module[a].def = crate::TypeDef::Class { parent: Some(b), fields: Vec::new() };
    assert_refused(&module, "it extends itself");
    module[b].type_params.push("T".into());
    assert_refused(&module, "as many type parameters");
}

#[test]
fn refuses_terms_past_the_limits() {
    let mut module = parsed("global @g: i64");
    let global = module.globals().next().unwrap().0;
    module[global].ty = (0..limits::TYPE_DEPTH).fold(Type::I64, |ty, _| module.box_type(ty));
    assert_refused(&module, "a type nests deeper");
    module[global].ty = (0..60).fold(Type::I64, |ty, _| module.tuple_type(&[ty, ty]));
    assert_refused(&module, "a type has more than");

    let boxed = |inner| {
        module.intern_const(module.box_type(module.const_type(inner)), ConstKind::Build(Op::Box, [inner].into()))
    };
    let deep = (0..limits::CONST_DEPTH).fold(module.literal(1i64), |inner, _| boxed(inner));
    (module[global].ty, module[global].initial) = (module.const_type(deep), Some(deep));
    assert_refused(&module, "a constant nests deeper");
}

#[test]
fn long_chains_need_no_stack() {
    let link = |i: usize| format!("struct S{i} {{ x: S{0} }}\nconst @c{i}: i64 = @c{0}\n", i + 1);
    let text = (0..20_000).map(link).collect::<String>() + "struct S20000 {}\nconst @c20000: i64 = 0";
    assert_eq!(verify(&parsed(&text)), Ok(()));
}
