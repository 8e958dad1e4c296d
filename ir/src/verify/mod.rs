//! The verifier. Everything else in Groat may assume that a module has passed it.

mod bodies;
mod constants;
mod decls;
mod items;
#[cfg(test)]
mod tests;

use std::fmt;
use std::hash::Hash;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashMap;

use crate::{Const, Loc, Module, Type, TypeError, Typing};

/// The first broken rule that [`verify`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    message: String,
    loc: Loc,
    position: Option<String>,
}

impl VerifyError {
    /// The item at fault and what is wrong with it, without the position.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The position of the instruction at fault if it has one, else that of the item.
    pub fn loc(&self) -> Loc {
        self.loc
    }
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.position {
            Some(position) => write!(f, "{position}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for VerifyError {}

/// Checks a module against every rule of the IR. Imports need not be satisfied, and there need not be a `main`.
///
/// A block that cannot be reached has no meaning, so it only has to name blocks and values that exist.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let mut verifier = Verifier::new(module);
    verifier.module().map_err(|Fault(fault)| {
        let loc = [verifier.loc, verifier.item.loc].into_iter().find(|&loc| verifier.is_known(loc)).unwrap_or_default();
        let Item { kind, sigil, name, .. } = verifier.item;
        VerifyError { message: format!("in {kind} `{sigil}{name}`: {fault}"), loc, position: module.show_loc(loc) }
    })
}

/// What is wrong, at the place where the verifier stands.
struct Fault(String);

type Checked<T = ()> = Result<T, Fault>;

impl From<TypeError> for Fault {
    fn from(error: TypeError) -> Self {
        Self(error.to_string())
    }
}

macro_rules! ensure {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err($crate::verify::Fault(format!($($message)*)));
        }
    };
}
use ensure;

/// The item that is being checked.
#[derive(Clone, Copy, Default)]
struct Item<'a> {
    kind: &'static str,
    sigil: &'static str,
    name: &'a str,
    type_params: &'a [String],
    loc: Loc,
}

struct Verifier<'a> {
    module: &'a Module,
    item: Item<'a>,
    /// The instruction that is being checked.
    loc: Loc,
    /// The types found well formed, with how many type parameters each needs in scope.
    types: FxHashMap<Type, u32>,
    /// The same for constants.
    consts: FxHashMap<Const, u32>,
}

impl<'a> Verifier<'a> {
    fn new(module: &'a Module) -> Self {
        let (types, consts) = Default::default();
        Self { module, item: Item::default(), loc: Loc::UNKNOWN, types, consts }
    }

    /// Each step relies on those before it: the typing rules index declarations and signatures freely.
    fn module(&mut self) -> Checked {
        self.decls()?;
        self.signatures()?;
        self.constants()?;
        for (_, function) in self.module.functions() {
            if let Some(body) = &function.body {
                self.enter(function)?;
                self.body(function, body)?;
            }
        }
        Ok(())
    }

    fn enter(&mut self, item: impl Into<Item<'a>>) -> Checked {
        self.item = item.into();
        self.locate(self.item.loc)
    }

    fn locate(&mut self, loc: Loc) -> Checked {
        self.loc = loc;
        ensure!(loc.file().is_none() || self.is_known(loc), "a source location belongs to another module");
        Ok(())
    }

    fn is_known(&self, loc: Loc) -> bool {
        loc.file().is_some_and(|file| self.module.has_symbol(file))
    }

    fn typing(&self) -> Typing<'a> {
        Typing::new(self.module, self.item.type_params)
    }

    fn show(&self, ty: Type) -> String {
        self.module.show_type(ty, self.item.type_params)
    }

    fn in_scope(&self, needed: u32) -> Checked {
        let declared = self.item.type_params.len();
        ensure!(needed as usize <= declared, "type parameter {needed} is used, but the item has {declared}");
        Ok(())
    }
}

/// The nodes that lie on a cycle of `edges`.
fn on_cycles<N: Copy + Eq + Hash>(edges: impl IntoIterator<Item = (N, N)>) -> Vec<N> {
    let mut graph = DiGraph::<N, ()>::new();
    let mut nodes = FxHashMap::default();
    for (from, to) in edges {
        let [from, to] = [from, to].map(|node| *nodes.entry(node).or_insert_with(|| graph.add_node(node)));
        graph.add_edge(from, to, ());
    }
    let cyclic =
        kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1 || graph.contains_edge(group[0], group[0]));
    cyclic.flatten().map(|node| graph[node]).collect()
}
