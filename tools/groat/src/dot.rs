//! Control-flow graphs for Graphviz.

use std::collections::BTreeMap;
use std::fmt::Write;

use groat_ir::{Block, Continuation, Module, Printer, Terminator};

/// One cluster for each function, with a node for each labelled block. Edges to handlers are dashed.
pub(crate) fn control_flow(module: &Module) -> String {
    let printer = Printer::new(module);
    let mut dot = String::from("digraph groat {\n  node [shape=box, fontname=monospace]\n");
    let bodies =
        module.functions().filter_map(|(func, function)| Some((func, &function.name, function.body.as_ref()?)));
    for (index, (func, name, body)) in bodies.enumerate() {
        let pieces = printer.blocks(func);
        let nodes: BTreeMap<Block, usize> = (0..).zip(&pieces).map(|(node, (blocks, _))| (blocks[0], node)).collect();
        let mut line = |text: String| writeln!(dot, "{text}").expect("writing to a string cannot fail");
        line(format!("  subgraph cluster_{index} {{\n    label={}", quote(name)));
        for (node, (blocks, text)) in pieces.iter().enumerate() {
            line(format!(
                "    f{index}_{node} [label={}]",
                quote(&text.replacen(" {\n", "\n", usize::from(node == 0)))
            ));
            for terminator in blocks.iter().map(|&block| &body[block].terminator) {
                for (position, edge) in terminator.edges().enumerate() {
                    // A call that is written as an ordinary line goes on inside the node.
                    let Some(target) = nodes.get(&edge.block) else { continue };
                    line(format!("    f{index}_{node} -> f{index}_{target}{}", style(terminator, position)));
                }
            }
        }
        line("  }".to_owned());
    }
    dot + "}\n"
}

fn style(terminator: &Terminator, position: usize) -> &'static str {
    match (terminator, position) {
        (Terminator::Branch { .. }, 0) => " [label=true]",
        (Terminator::Branch { .. }, _) => " [label=false]",
        (Terminator::Call(call), 1) if call.continuation != Continuation::Tail => " [style=dashed]",
        _ => "",
    }
}

/// A string whose lines are aligned left. Graphviz reads `&` as the start of an entity even here.
fn quote(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;").replace('\n', "\\l");
    format!("\"{}\"", escaped.replace(char::is_control, " "))
}
