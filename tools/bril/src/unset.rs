//! Finds the variables that may be read before they are set. Bril allows that, until the read is executed.

use std::collections::{HashMap, HashSet};

use crate::syntax::Function;

/// The variables, other than parameters, that are live on entry.
pub(crate) fn doubtful<'s>(function: &Function<'s>) -> HashSet<&'s str> {
    let blocks = &function.blocks;
    let labelled: HashMap<_, usize> =
        blocks.iter().zip(0..).filter_map(|(block, at)| Some((block.label?.text, at))).collect();
    let mut predecessors = vec![Vec::new(); blocks.len() + 1];
    let (mut readers, mut writes) = (HashMap::<_, Vec<usize>>::new(), HashSet::new());
    writes.extend(function.params.iter().map(|param| (param.name.text, 0)));
    for (at, block) in blocks.iter().enumerate() {
        let jump = block.insts.iter().position(|inst| inst.is_jump());
        for inst in &block.insts[..jump.map_or(block.insts.len(), |jump| jump + 1)] {
            for arg in inst.args.iter().filter(|arg| !writes.contains(&(arg.text, at))) {
                readers.entry(arg.text).or_default().push(at);
            }
            writes.extend(inst.dest.map(|dest| (dest.name.text, at)));
            for &target in inst.labels.iter().filter_map(|label| labelled.get(label.text)) {
                predecessors[target].push(at);
            }
        }
        predecessors[at + 1].extend(jump.is_none().then_some(at));
    }
    let reaches_entry = |name, mut work: Vec<usize>| {
        let mut live = HashSet::new();
        while let Some(at) = work.pop() {
            if live.insert(at) {
                work.extend(predecessors[at].iter().filter(|&&from| !writes.contains(&(name, from))));
            }
        }
        live.contains(&0)
    };
    readers.into_iter().filter_map(|(name, blocks)| reaches_entry(name, blocks).then_some(name)).collect()
}
