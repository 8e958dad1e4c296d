//! The main loop: edges, calls, returns, exceptions and thunks.

use super::code::{Action, Operand, Span, Step, Target};
use super::heap::{Header, Object, Word};
use super::{Interpreter, Limits};
use crate::host::Failure;
use crate::{Func, Tag};

/// The position of a step.
pub(super) type Position = usize;

/// Where to go on, unless the function that the host called has returned.
type Next = Result<Option<Position>, Failure>;

/// What waits for the running function to end.
#[derive(Clone, Copy)]
enum Frame {
    /// A call step, and where its function's slots begin. They end where the callee's begin.
    Caller {
        step: u32,
        base: usize,
    },
    /// A thunk, to remember the outcome.
    Thunk(Word),
    Host,
}

#[derive(Default)]
pub(super) struct Stack {
    frames: Vec<Frame>,
    /// A slot keeps its stale word until it is written, which the collector tolerates.
    slots: Vec<Word>,
    /// The running function's slots are `base..top`.
    base: usize,
    top: usize,
    /// The values on their way to a block, a callee or a caller.
    pub(super) passing: Vec<Word>,
}

impl Stack {
    pub(super) fn roots(&self) -> impl Iterator<Item = Word> {
        self.slots[..self.top].iter().copied().chain(self.forcing())
    }

    /// The thunks that are running.
    pub(super) fn forcing(&self) -> impl Iterator<Item = Word> {
        self.frames.iter().filter_map(|&frame| if let Frame::Thunk(thunk) = frame { Some(thunk) } else { None })
    }

    /// The calls that have yet to return, each with the slots of the function that makes it.
    pub(super) fn callers(&self) -> impl Iterator<Item = (Position, &[Word])> {
        self.frames.iter().filter_map(|&frame| match frame {
            Frame::Caller { step, base } => Some((step as Position, &self.slots[base..])),
            Frame::Thunk(_) | Frame::Host => None,
        })
    }

    pub(super) fn running(&self) -> &[Word] {
        &self.slots[self.base..]
    }

    #[inline(always)]
    pub(super) fn slot(&mut self, slot: u32) -> &mut Word {
        &mut self.slots[self.base + slot as usize]
    }

    /// Moves the values that are passing into the slots from `first` on.
    #[inline(always)]
    fn receive(&mut self, first: u32) {
        for (slot, &word) in self.slots[self.base + first as usize..].iter_mut().zip(&self.passing) {
            *slot = word;
        }
        self.passing.clear();
    }
}

impl Interpreter<'_> {
    /// Runs a function for the host, on top of whatever is running.
    pub(super) fn execute(&mut self, func: Func, args: &[Word]) -> Result<Option<Word>, Failure> {
        let Stack { base, top, .. } = self.stack;
        let depth = self.stack.frames.len();
        self.stack.frames.push(Frame::Host);
        self.stack.base = top;
        self.stack.passing.extend(args);
        let outcome = self.steps(func).map(|()| self.stack.passing.first().copied());
        self.stack.passing.clear();
        self.stack.frames.truncate(depth);
        (self.stack.base, self.stack.top) = (base, top);
        outcome
    }

    fn steps(&mut self, func: Func) -> Result<(), Failure> {
        let mut at = self.enter(func)?;
        loop {
            self.burn(1)?;
            let step = self.code.steps[at];
            let first = step.transfers.start as usize;
            let next = match step.action {
                Action::Compute(op, ty) => self.compute(at, &step, op, ty).map(|()| Some(at + 1)),
                Action::Build(_) | Action::Reserve | Action::Complete(_) => {
                    self.build(at, &step).map(|()| Some(at + 1))
                }
                Action::Jump => Ok(Some(self.take(first))),
                Action::Branch => Ok(Some(self.take(first + usize::from(self.operand(&step, 0) == 0)))),
                Action::Switch => Ok(Some(self.take(self.choose(&step, self.operand(&step, 0))))),
                Action::Match => Ok(Some(self.match_case(&step))),
                Action::Call(target) => self.call_from(at, &step, target),
                Action::Return => {
                    self.pass(step.operands);
                    Ok(self.return_to_caller())
                }
                Action::Throw => self.throw(self.operand(&step, 0)),
                Action::Trap => {
                    Err(self.trap(at, &String::from_utf8_lossy(&self.heap[self.operand(&step, 0)].bytes())))
                }
            };
            match next? {
                Some(next) => at = next,
                None => return Ok(()),
            }
        }
    }

    #[inline(always)]
    pub(super) fn burn(&mut self, fuel: usize) -> Result<(), Failure> {
        let Some(left) = self.limits.fuel.checked_sub(fuel as u64) else { return Err(Failure::OutOfFuel) };
        self.limits.fuel = left;
        Ok(())
    }

    #[cold]
    pub(super) fn trap(&self, at: Position, message: &str) -> Failure {
        let origin = &self.code.origins[at];
        let place = self.module.show_loc(origin.site.loc).map(|loc| format!(" at {loc}")).unwrap_or_default();
        if origin.unchecked {
            return Failure::Unchecked(format!("{message}{place}, in `@{}`", self.module[origin.site.func].name));
        }
        Failure::Trap(format!("{message}{place}"))
    }

    #[inline(always)]
    pub(super) fn read(&self, operand: Operand) -> Word {
        if operand < 0 {
            self.code.pool[!operand as usize]
        } else {
            self.stack.slots[self.stack.base + operand as usize]
        }
    }

    #[inline(always)]
    pub(super) fn operand(&self, step: &Step, position: usize) -> Word {
        self.read(self.code.operands[step.operands.start as usize + position])
    }

    #[inline(always)]
    fn pass(&mut self, operands: Span) {
        for index in operands.range() {
            self.stack.passing.push(self.read(self.code.operands[index]));
        }
    }

    /// Follows an edge, which yields the values that are passing.
    #[inline(always)]
    fn take(&mut self, transfer: usize) -> Position {
        let transfer = self.code.transfers[transfer];
        self.pass(transfer.args);
        self.stack.receive(transfer.params);
        transfer.step as Position
    }

    /// The arm for `key`, or else the default.
    fn choose(&self, step: &Step, key: i64) -> usize {
        let (first, default) = (step.transfers.start as usize, step.transfers.end as usize - 1);
        self.code.transfers[first..default].binary_search_by_key(&key, |arm| arm.key).map_or(default, |arm| first + arm)
    }

    fn match_case(&mut self, step: &Step) -> Position {
        let value = self.operand(step, 0);
        let transfer = self.choose(step, self.case(value).into());
        if transfer + 1 < step.transfers.end as usize {
            self.stack.passing.extend_from_slice(&self.heap[value].words);
        }
        self.take(transfer)
    }

    fn case(&self, sum: Word) -> u32 {
        let Header::Case(number) = self.heap[sum].header else { unreachable!("an enum or a `dyn` has a case") };
        number
    }

    #[inline(always)]
    fn call_from(&mut self, at: Position, step: &Step, target: Target) -> Next {
        let subject = if let Target::Closure | Target::Thunk = target { self.operand(step, 0) } else { 0 };
        let mut args = step.operands;
        if let Target::Closure | Target::Thunk = target {
            // A closure passes its captures, and a thunk either those or its outcome.
            self.stack.passing.extend_from_slice(&self.heap[subject].words);
            args.start += 1;
        }
        self.pass(args);
        if !step.transfers.range().is_empty() {
            self.stack.frames.push(Frame::Caller { step: at as u32, base: self.stack.base });
            self.stack.base = self.stack.top;
        }
        match target {
            Target::Function(func) => self.enter(func).map(Some),
            Target::Extern(func) => self.call_extern(func).map(|()| self.return_to_caller()),
            Target::Closure | Target::Thunk => match self.heap[subject].header {
                Header::Suspended(func) => {
                    if let Target::Thunk = target {
                        self.heap[subject] = Object::new(Header::Forcing, []);
                        self.stack.frames.push(Frame::Thunk(subject));
                    }
                    self.enter(func).map(Some)
                }
                Header::Evaluated => Ok(self.return_to_caller()),
                Header::Failed => self.throw(self.heap[subject].words[0]),
                _ => Err(self.trap(at, "thunk forced itself")),
            },
        }
    }

    /// Starts a function at the base of the stack, with the values that are passing.
    #[inline(always)]
    fn enter(&mut self, func: Func) -> Result<Position, Failure> {
        let routine = self.code.routine(self.module, &mut self.heap, func);
        let (stack, Limits { stack_bytes, .. }) = (&mut self.stack, self.limits);
        stack.top = stack.base + routine.slots as usize;
        if stack.top * size_of::<Word>() + size_of_val(&stack.frames[..]) > stack_bytes {
            return Err(Failure::trap("stack overflow"));
        }
        if stack.slots.len() < stack.top {
            stack.slots.resize(stack.top, 0);
        }
        stack.receive(0);
        Ok(routine.start as Position)
    }

    /// Leaves the running function, and gives the transfers of the call that waits for it. A thunk that waits before
    /// that remembers what is passing, as its `outcome`.
    #[inline(always)]
    fn leave(&mut self, outcome: Header) -> Option<Span> {
        loop {
            match self.stack.frames.pop()? {
                Frame::Caller { step, base } => {
                    (self.stack.base, self.stack.top) = (base, self.stack.base);
                    return Some(self.code.steps[step as usize].transfers);
                }
                Frame::Thunk(thunk) => self.heap[thunk] = Object::new(outcome, [self.stack.passing[0]]),
                Frame::Host => return None,
            }
        }
    }

    #[inline(always)]
    fn return_to_caller(&mut self) -> Option<Position> {
        self.leave(Header::Evaluated).map(|transfers| self.take(transfers.start as usize))
    }

    fn throw(&mut self, exception: Word) -> Next {
        self.stack.passing.clear();
        self.stack.passing.push(exception);
        while let Some(transfers) = self.leave(Header::Failed) {
            if let Some(handler) = transfers.range().nth(1) {
                return Ok(Some(self.take(handler)));
            }
        }
        Err(Failure::Uncaught(self.module[Tag::from_u32(self.case(exception))].name.clone()))
    }
}
