use std::collections::BTreeSet;

use super::lex::tokenize;
use crate::limits::{CONST_DEPTH, TYPE_DEPTH};
use crate::{Linkage, Module, Printer, TypeDef, link, parse, verify};

const EVERY_CONSTRUCT: &str = include_str!("every-construct.groat");

fn reprint(text: &str) -> String {
    parse("test.groat", text).unwrap().to_string()
}

fn assert_round_trips(module: &Module) {
    let print = |module| Printer::new(module).locations(true).to_string();
    let text = print(module);
    let again = parse("again.groat", &text).unwrap();
    verify(&again).unwrap();
    assert_eq!(print(&again), text);
}

#[test]
fn every_construct_prints_as_it_was_written() {
    let (_comment, text) = EVERY_CONSTRUCT.split_once('\n').unwrap();
    let printed = reprint(EVERY_CONSTRUCT);
    printed.lines().zip(text.lines()).for_each(|(printed, written)| assert_eq!(printed, written));
    assert_eq!(printed, text);
}

#[test]
fn every_operation_is_among_the_constructs() {
    let module = parse("test.groat", EVERY_CONSTRUCT).unwrap();
    let insts = module.functions().filter_map(|(_, function)| function.body.as_ref()).flat_map(|body| body.insts());
    let kinds: std::collections::HashSet<_> = insts.map(|inst| std::mem::discriminant(&inst.op)).collect();
    assert!(super::plain_ops().all(|op| kinds.contains(&std::mem::discriminant(&op))));
}

#[test]
fn a_location_is_the_written_one_or_else_the_place_in_the_text() {
    let text = "fn @f() at ? {\n\tprint \"é\" at \"a \\\"b\\\".ml\":3:7\n  flush at ?\n  return\n}";
    let module = parse("f.groat", text).unwrap();
    let expected = "groat 1\n\nfn @f() at ? {\n  print \"é\" at \"a \\\"b\\\".ml\":3:7\n  flush at ?\n  return at \"f.groat\":4:3\n}\n";
    assert_eq!(Printer::new(&module).locations(true).to_string(), expected);
    assert_round_trips(&parse("test.groat", EVERY_CONSTRUCT).unwrap());
}

#[test]
fn linking_copies_every_construct() {
    let module = parse("test.groat", EVERY_CONSTRUCT).unwrap();
    let lines = |text: String| text.lines().map(str::to_owned).collect::<BTreeSet<_>>();
    let copied = link([Module::new(), module.clone()]).unwrap();
    assert_eq!(lines(copied.to_string()), lines(link([module]).unwrap().to_string()));
}

#[test]
fn line_ends_marks_tabs_and_comments_change_nothing() {
    let clean = reprint(EVERY_CONSTRUCT);
    assert_eq!(reprint(&format!("\u{feff}{}", EVERY_CONSTRUCT.replace('\n', "\r\n").trim_end())), clean);
    assert_eq!(reprint(&EVERY_CONSTRUCT.replace("  ", "\t").replace('\n', " // a \"comment` {\n\n")), clean);
    assert_eq!(reprint(&EVERY_CONSTRUCT.replace(", ", ", // more\n")), clean);
}

/// Gives everything in the module the one name, as far as the verifier allows.
fn rename_all(module: &mut Module, name: &str) {
    let symbol = Some(module.symbol(name));
    for decl in module.decls().map(|(decl, _)| decl).collect::<Vec<_>>() {
        name.clone_into(&mut module[decl].name);
        module[decl].type_params.fill(name.to_owned());
        match &mut module[decl].def {
            TypeDef::Enum(variants) => variants.iter_mut().for_each(|variant| name.clone_into(&mut variant.name)),
            TypeDef::Struct(fields) | TypeDef::Class { fields, .. } => {
                fields.iter_mut().for_each(|field| name.clone_into(&mut field.name));
            }
        }
    }
    let (tag, _) = module.tags().next().unwrap();
    name.clone_into(&mut module[tag].name);
    for func in module.functions().map(|(func, _)| func).collect::<Vec<_>>() {
        let function = &mut module[func];
        function.type_params.fill(name.to_owned());
        if function.linkage == Linkage::Internal {
            name.clone_into(&mut function.name);
        }
        if let Some(body) = &mut function.body {
            body.locals().for_each(|local| body[local].name = symbol);
            body.blocks().for_each(|block| body[block].name = symbol);
        }
    }
}

#[test]
fn any_names_round_trip() {
    let keywords = EVERY_CONSTRUCT.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    let odd =
        ["main", "at", "0", "7up", "b1", "x.1", "a b", "`", "\"", "\\", "\n\0", "名前", "//", "\u{feff}", "\u{2028}"];
    for name in keywords.chain(odd).collect::<BTreeSet<_>>() {
        let mut module = parse("test.groat", EVERY_CONSTRUCT).unwrap();
        rename_all(&mut module, name);
        assert_round_trips(&module);
    }
}

#[test]
fn a_change_in_one_function_leaves_the_others_alone() {
    let other = "fn @g(%0: i64) -> i64 {\n  %1 = neg %0\n  return %1\n}\n";
    for first in ["fn @f() { return }", "fn @f() {\n%0 = neg 1\n%1 = neg 2\njump b1\nb1: return }"] {
        assert!(reprint(&format!("{first}\n{other}")).ends_with(other));
    }
}

#[test]
fn a_call_has_a_label_only_if_its_next_block_needs_one() {
    let header = "import fn @g() -> i64\nfn @f(%c: bool) -> i64 {\n";
    let sole = reprint(&format!("{header}call @g() => next\nnext(%r: i64): return %r }}"));
    assert!(sole.ends_with("  %r = call @g()\n  return %r\n}\n"), "{sole}");
    let shared =
        reprint(&format!("{header}branch %c, ask, next(0)\nask: call @g() => next\nnext(%r: i64): return %r }}"));
    assert!(shared.ends_with("  call @g() => next\nnext(%r: i64):\n  return %r\n}\n"), "{shared}");
}

#[test]
fn an_invalid_module_still_prints() {
    let mut module = parse("test.groat", "fn @f() { tail call @g() }\nfn @g() { return }").unwrap();
    let (g, _) = module.functions().last().unwrap();
    module.remove_function(g);
    assert!(module.to_string().contains("tail call ?()"));
}

#[test]
fn an_error_quotes_its_line() {
    let error = parse("sum.groat", "fn @f(%é: f64) {\r\n\t%sum = add %é, %missing\r\n}").unwrap_err();
    assert_eq!(error.position(), Some(("sum.groat", 2, 17)));
    insta::assert_snapshot!(error, @r"
    error: `%missing` is not defined above this use
     --> sum.groat:2:17
      |
    2 |     %sum = add %é, %missing
      |                    ^^^^^^^^
    ");
}

#[test]
fn each_mistake_is_named_at_its_token() {
    let items = [
        ("groat 2", "2", "this text has version 2, and Groat reads 1"),
        ("// old\rfn @f() { return }", "\r", "CR alone"),
        ("func @f()", "func", "expected an item"),
        ("fn @f() { return", "{", "this `{` is never closed"),
        ("fn @f(] {}", "(", "this `(` is closed by `]`"),
        ("fn @f() fast { return }", "fast", "expected an attribute or `{`"),
        ("fn @f() inline noinline { return }", "noinline", "only one of"),
        ("fn @f(i64) { return }", "i64", "expected a name that starts with `%`"),
        ("import fn @f() { return }", "{", "has no body"),
        ("extern fn @f()", "fn", "expected `pure`, `io` or `any`"),
        ("global @g: i8\nconst @g: i8 = 0i8", "@g", "`@g` is defined twice"),
        ("enum E { A, A }", "A", "`A` is defined twice"),
        ("struct box {}", "box", "is a keyword"),
        ("global @g: Missing", "Missing", "there is no type `Missing`"),
        ("enum E<T> {}\nglobal @g: E", "E", "takes 1 type argument, found 0"),
        ("class C {}\nglobal @g: C", "C", "write `ref<C>`"),
        ("class A<T> {}\nclass B<T> extends A<i8> {}", "A", "its own type parameters"),
        ("const @c: i8 = 256i8", "256i8", "does not fit in `i8`"),
        ("const @c: f32 = 1e39f32", "1e39", "too large"),
        ("const @c: i64 = 12ab", "12ab", "is not a number"),
        ("const @c: f64 = nan(1)", "1", "not the bits of a NaN"),
        ("const @c: i64 = 1 2", "2", "expected the next item"),
        ("const @c: slice<i64> = []", "[", "states its type"),
        ("const @c: slice<i8> = \"a\\q\"", "\"", "unknown escape"),
        ("const @c: slice<i8> = \"a", "\"", "not closed"),
        ("const @c: i64 =\u{a0}1", "\u{a0}", "unexpected character `\\u{a0}`"),
    ];
    let statements = [
        ("%x = plus 1, 2", "plus", "there is no instruction `plus`"),
        ("%x = add 1, 2i32", "add", "expected operand 2 to be `i64`, found `i32`"),
        ("%x = flush", "%x", "`flush` has no result"),
        ("%x = stof 1", "stof", "state it"),
        ("%x: i8 = stof 1 to f64", "%x", "to be `i8`, found `f64`"),
        ("%x = neg 1\n%x = neg 2", "%x", "`%x` is defined twice"),
        ("%x = neg 1 2", "2", "expected the end of the line"),
        ("%x = neg 1\n%y = box (%x, 1)", "%x", "a constant cannot hold a local"),
        ("%x = field (1, 2), first", "first", "has no field `first`"),
        ("%x = make dyn::Missing", "Missing", "`dyn` has no tag `Missing`"),
        ("%x = call @f()", "call", "this call has 0 results, not 1"),
        ("call @g()", "@g", "`@g` is not defined"),
        ("jump nowhere\nend:", "nowhere", "there is no block `nowhere`"),
        ("flush\nend:", "end", "expected a terminator"),
        ("return\nflush", "flush", "expected a label or `}`"),
        ("switch 1 { 1 => end }\nend:", "1", "needs a default arm"),
        ("switch 1i8 { 300 => end, _ => end }\nend:", "300", "does not fit in `i8`"),
    ];
    let statements =
        statements.map(|(body, token, message)| (format!("fn @f() {{\n{body}\nreturn\n}}"), token, message));
    for (text, token, message) in
        items.map(|(text, token, message)| (text.to_owned(), token, message)).iter().chain(&statements)
    {
        let error = parse("t", text).unwrap_err();
        let (_, line, column) = error.position().unwrap();
        let there: String = text.lines().nth(line as usize - 1).unwrap().chars().skip(column as usize - 1).collect();
        assert!(error.message().contains(message) && there.starts_with(token), "{text}\n{error}");
    }
}

#[test]
fn nesting_is_read_up_to_its_limits_and_refused_past_them() {
    let nested = |open: &str, leaf, close: &str, depth| open.repeat(depth - 1) + leaf + &close.repeat(depth - 1);
    let deepest_type = nested("box<", "i8", ">", TYPE_DEPTH as usize);
    let global = |depth| format!("global @g: {}", nested("box<", "i8", ">", depth));
    let constant = |leaf, depth| format!("fn @f() {{\n%x = box {}\nreturn\n}}", nested("box(", leaf, ")", depth));
    assert_round_trips(&parse("t", &global(TYPE_DEPTH as usize)).unwrap());
    assert_round_trips(&parse("t", &constant("1", CONST_DEPTH as usize)).unwrap());
    let both = format!("slice<{deepest_type}>[]");
    let too_deep = [
        global(TYPE_DEPTH as usize + 1),
        global(100_000),
        constant("1", CONST_DEPTH as usize + 1),
        constant("1", 100_000),
        constant(&both, CONST_DEPTH as usize),
        format!("global @g: {}", nested("fn() -> ", "i8", "", 100_000)),
        format!("const @c: i8 = {}", nested("(", "1", ")", 100_000)),
    ];
    for text in too_deep {
        assert!(parse("t", &text).unwrap_err().to_string().contains("deeper than the limit"));
    }
}

/// Instructions can build a type that is far larger than the text.
#[test]
fn an_inferred_type_is_held_to_the_limits() {
    for (step, message) in [("box %PREVIOUS", "deeper than the limit"), ("pack (%PREVIOUS, %PREVIOUS)", "nodes")] {
        let lines = (1..100_000).map(|i| format!("%{i} = {}\n", step.replace("PREVIOUS", &(i - 1).to_string())));
        let text = format!("fn @f(%0: i8) {{\n{}%x = neg %99999\nreturn\n}}", lines.collect::<String>());
        assert!(parse("t", &text).unwrap_err().message().contains(message));
    }
}

#[test]
fn a_long_function_round_trips() {
    let blocks: String = (0..30_000).map(|i| format!("jump x{i}\nx{i}:\ncall @f()\n")).collect();
    let mut module = parse("t", &format!("fn @f() {{\n{blocks}return\n}}")).unwrap();
    let (name, func) = (Some(module.symbol("same")), module.find_function("f").unwrap());
    let body = module[func].body.as_mut().unwrap();
    body.blocks().for_each(|block| body[block].name = name);
    assert_round_trips(&module);
}

#[test]
fn mutated_text_is_refused_with_a_place_or_round_trips() {
    let mut random = fastrand::Rng::with_seed(1);
    let tokens = tokenize(EVERY_CONSTRUCT);
    let mut accepted = 0;
    for _ in 0..3000 {
        let mut text = EVERY_CONSTRUCT.to_owned();
        let [victim, donor] = [(); 2].map(|()| tokens[random.usize(..tokens.len() - 1)].text);
        let start = victim.as_ptr().addr() - EVERY_CONSTRUCT.as_ptr().addr();
        match random.u8(..5) {
            0 => text.replace_range(start..start + victim.len(), donor),
            1 => text.replace_range(start..start + victim.len(), ""),
            2 => text.insert_str(start, &format!("{donor} ")),
            3 => text.insert(start + 1, random.choice(['\n', '`', '"', '\\', '-', 'é', '\r', '\0', '.']).unwrap()),
            _ => text.truncate(start),
        }
        match parse("t", &text) {
            Ok(module) if verify(&module).is_ok() => {
                accepted += 1;
                assert_round_trips(&module);
            }
            Ok(module) => assert!(module.to_string().starts_with("groat")),
            Err(error) => assert!(error.position().is_some() && error.to_string().contains("-->"), "{error}"),
        }
    }
    assert!(accepted > 50, "{accepted}");
}

#[test]
fn reading_stops_at_the_limits_on_a_line() {
    let refusal = |text: String| parse("long.groat", &text).unwrap_err().message().to_owned();
    assert_eq!(refusal("box<".repeat(500_001)), "this line passes the limit of 1000000 tokens with no comma");
    assert_eq!(refusal("1,\n".repeat(2_000_001)), "this line passes the limit of 2000000 commas");
}
