//! Decides which instructions are written inside the expression that uses them, and where variables are declared.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use groat_passes::lowered::{Block, BlockData, Body, Inst, Local, Location, Op, Terminator, Value};

use super::structure::Node;

/// How deep an expression may be.
const MAX_DEPTH: u32 = 8;

#[derive(Default)]
pub(super) struct Nesting<'a> {
    /// The instruction that stands in for a local which has no variable.
    pub(super) nested: SecondaryMap<Local, Option<&'a Inst>>,
    pub(super) uses: SecondaryMap<Local, u32>,
    /// How many of those uses store it.
    pub(super) stores: SecondaryMap<Local, u32>,
    /// The block in which a variable can be declared as it is first assigned.
    pub(super) declared_in: SecondaryMap<Local, Option<Block>>,
}

/// Where a value is used.
#[derive(Clone, Copy)]
struct Use {
    block: Block,
    /// The position in the block of the statement.
    statement: usize,
    depth: u32,
    /// Whether the statement might not evaluate it.
    is_conditional: bool,
    location: Option<Location>,
}

fn operands(block: &BlockData) -> impl Iterator<Item = Local> {
    block.operands().filter_map(Value::local)
}

impl<'a> Nesting<'a> {
    /// `may_nest` can refuse an instruction, given the location of the statement that it would join.
    pub(super) fn new(body: &'a Body, nodes: &[Node], may_nest: impl Fn(&Inst, Option<Location>) -> bool) -> Self {
        let mut this = Self::default();
        for inst in body.blocks.values().flat_map(|block| &block.insts) {
            if let Op::Store { value: Value::Local(stored), .. } = inst.op {
                this.stores[stored] += 1;
            }
        }
        body.blocks.values().flat_map(operands).for_each(|local| this.uses[local] += 1);
        let mut sites = SecondaryMap::new();
        body.blocks.iter().for_each(|(block, data)| this.nest(block, data, &mut sites, &may_nest));
        this.declare(body, nodes);
        this
    }

    fn nest(
        &mut self,
        block: Block,
        data: &'a BlockData,
        sites: &mut SecondaryMap<Local, Option<Use>>,
        may_nest: impl Fn(&Inst, Option<Location>) -> bool,
    ) {
        let statement = |statement, location| Use { block, statement, depth: 0, is_conditional: false, location };
        let end = statement(data.insts.len(), data.location);
        // A tested tail call writes its operands twice, and the assignments of an edge may be reordered.
        let own = Use { is_conditional: matches!(data.terminator, Terminator::TailCall(..)), ..end };
        data.terminator.operands().filter_map(Value::local).for_each(|local| sites[local] = Some(own));
        for edge in data.terminator.edges() {
            let is_conditional = !matches!(data.terminator, Terminator::Jump(_)) || edge.args.len() > 1;
            edge.args
                .iter()
                .filter_map(|arg| arg.local())
                .for_each(|local| sites[local] = Some(Use { is_conditional, ..end }));
        }
        // The first of the later instructions that may write memory, and the first that may read or write it.
        let (mut next_write, mut next_access) = (usize::MAX, usize::MAX);
        for (position, inst) in data.insts.iter().enumerate().rev() {
            let only_use = match *inst.results() {
                [result] if self.uses[result] == 1 => sites[result].filter(|site| site.block == block),
                _ => None,
            };
            let joined = only_use.filter(|site| {
                let can_move = match inst.op {
                    Op::Load { .. } => next_write >= site.statement,
                    Op::Call(..) | Op::Allocate { .. } => next_access >= site.statement && !site.is_conditional,
                    _ => true,
                };
                can_move && site.depth < MAX_DEPTH && may_nest(inst, site.location)
            });
            let mut site =
                joined.map_or(statement(position, inst.location), |site| Use { depth: site.depth + 1, ..site });
            site.is_conditional |= matches!(inst.op, Op::Select(..));
            inst.op.operands().filter_map(Value::local).for_each(|local| sites[local] = Some(site));
            if joined.is_some() {
                self.nested[inst.results()[0]] = Some(inst);
            }
            match inst.op {
                Op::Load { .. } => next_access = position,
                Op::Store { .. } | Op::Call(..) | Op::Allocate { .. } => {
                    (next_write, next_access) = (position, position)
                }
                _ => {}
            }
        }
    }

    /// A variable is declared where it is first assigned, if all its uses are further on in that scope.
    fn declare(&mut self, body: &Body, nodes: &[Node]) {
        let mut scopes = SecondaryMap::new();
        number_scopes(nodes, &mut 0, &mut scopes);
        for (block, data) in body.blocks.iter().rev() {
            data.insts.iter().flat_map(|inst| inst.results()).for_each(|&local| self.declared_in[local] = Some(block));
            if let Terminator::Jump(edge) = &data.terminator {
                body.blocks[edge.block].params.iter().for_each(|&param| self.declared_in[param] = Some(block));
            }
        }
        for (block, data) in body.blocks.iter() {
            let assigned = data.terminator.edges().flat_map(|edge| &body.blocks[edge.block].params).copied();
            for local in operands(data).chain(assigned) {
                self.declared_in[local].take_if(|home| !scopes[*home].contains(&scopes[block].start));
            }
        }
    }
}

/// Numbers the blocks in the order of the text. Each gets the range from itself to the end of its scope.
fn number_scopes(nodes: &[Node], next: &mut u32, scopes: &mut SecondaryMap<Block, Range<u32>>) {
    for node in nodes {
        match node {
            &Node::Block(block) => (scopes[block].start, *next) = (*next, *next + 1),
            Node::If { then, otherwise, .. } => {
                [then, otherwise].iter().for_each(|arm| number_scopes(arm, next, scopes))
            }
            Node::Switch(_, arms) => arms.iter().for_each(|(_, arm)| number_scopes(arm, next, scopes)),
            Node::Loop(_, body) => number_scopes(body, next, scopes),
            Node::Pass(_) | Node::Goto(_) | Node::Break | Node::Continue => {}
        }
    }
    for node in nodes {
        if let &Node::Block(block) = node {
            scopes[block].end = *next;
        }
    }
}
