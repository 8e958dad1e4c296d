//! A call that could go to a specialized copy.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Call, Callee, Continuation, Func, Loc, Local, Terminator, Value};

use super::clone::{Request, Sequel};
use super::pattern::{MAX_CALL_VISITS, Pattern, Reach, Reader};
use crate::analysis::{Effects, direct_callee};

pub(super) struct Candidate {
    pub(super) request: Request,
    pub(super) loc: Loc,
    block: Block,
    /// The arguments of the copy.
    passed: Vec<Value>,
    /// The block that at once calls or forces the result, if the copy is to do that too.
    sequel: Option<Block>,
}

impl Candidate {
    /// The call that ends the reader's block, unless it knows nothing of use.
    ///
    /// Where it would grow out of an `earlier` request, it is held to that.
    pub(super) fn read(
        reader: &mut Reader,
        uses: &SecondaryMap<Local, usize>,
        earlier: Option<&[Pattern]>,
    ) -> Option<Self> {
        let (body, block, interests) = (reader.body, reader.block, reader.interests);
        let (call, callee) = (body[block].terminator.call()?, direct_callee(&body[block].terminator)?);
        reader.visits_left = MAX_CALL_VISITS;
        let mut passed = Vec::new();
        let reach = |position: usize| earlier.map_or(Reach::Everything, |patterns| Reach::Like(patterns.get(position)));
        let read = |(position, &arg)| reader.read(arg, interests.of(callee, position), reach(position), &mut passed);
        let patterns: Vec<Pattern> = call.args.iter().enumerate().map(read).collect();
        let next = if interests.builds_result(callee) { sequel(reader, call, uses) } else { None };
        passed.extend(next.iter().flat_map(|(_, second)| &second.args));
        let sequel = next
            .map(|(_, second)| if matches!(second.callee, Callee::Force(_)) { Sequel::Force } else { Sequel::Apply });
        let knows_anything = sequel.is_some() || !patterns.iter().all(Pattern::is_any);
        let request = Request { callee, patterns, sequel };
        knows_anything.then_some(Self {
            request,
            loc: body[block].loc,
            block,
            passed,
            sequel: next.map(|(next, _)| next),
        })
    }

    pub(super) fn redirect(self, body: &mut Body, copy: Func) {
        let Some(Call { continuation, .. }) = body[self.sequel.unwrap_or(self.block)].terminator.call().cloned() else {
            return;
        };
        if let Some(sequel) = self.sequel {
            let between = std::mem::take(&mut body[sequel].insts);
            body[self.block].insts.extend(between);
        }
        let call = Call { callee: Callee::Direct(copy.into()), args: self.passed.into(), continuation };
        body[self.block].terminator = Terminator::Call(call);
    }
}

/// The block after `first`, if it calls or forces the result and nothing else uses that. No work is then repeated, and
/// only instructions without any effect move.
fn sequel<'a>(reader: &Reader<'a>, first: &Call, uses: &SecondaryMap<Local, usize>) -> Option<(Block, &'a Call)> {
    let Continuation::Next { next, handler: None } = &first.continuation else { return None };
    let after = &reader.body[next.block];
    let (second, result) = (after.terminator.call()?, *after.params.first()?);
    let takes_result =
        matches!(second.callee, Callee::Closure(callee) | Callee::Force(callee) if callee == result.into());
    let has_handler = matches!(second.continuation, Continuation::Next { handler: Some(_), .. });
    let is_inert = after.insts.iter().all(|inst| Effects::of(reader.module, inst) == Effects::NONE);
    (takes_result && uses[result] == 1 && !has_handler && is_inert).then_some((next.block, second))
}
