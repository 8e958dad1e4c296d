//! What a run does, and when two runs count as the same.

use crate::check::{Checked, Failure};

/// How many times the original's live bytes any form of a program may keep. Layouts differ, and sizes are rounded up.
const SPACE_FACTOR: u64 = 4;

/// What it may keep besides, since a small program's peak is a matter of a few objects.
const SPACE_ALLOWANCE: u64 = 2048;

/// How a call into a program ended.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ending {
    Status(i32),
    /// What an export gave back.
    Returned(String),
    /// A trap or an uncaught exception, as an executable prints it.
    Failed(String),
    /// It entered a loop that it cannot leave, or did not end within its fuel.
    Endless,
    /// Something that no program may do, such as failing a check that was marked as needless.
    Broken(String),
}

/// One call into a program.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Step {
    pub(crate) function: String,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    pub(crate) ending: Ending,
}

/// A call of `main` and then, where the executor can, of each export and of `main` again, until one fails.
#[derive(Clone)]
pub(crate) struct Behaviour {
    pub(crate) steps: Vec<Step>,
    /// How many objects the interpreter allocated.
    pub(crate) allocations: Option<u64>,
    /// The most bytes that were alive at once, if that was measured.
    pub(crate) live_bytes: Option<u64>,
}

/// What the original program does, which every other form of it must match.
#[derive(Clone)]
pub(crate) struct Expectation {
    pub(crate) behaviour: Behaviour,
    pub(crate) has_movable_thunk: bool,
}

impl Expectation {
    pub(crate) fn judge(&self, found: &Behaviour) -> Checked {
        let expected = &self.behaviour;
        if let Some(difference) = found.difference(expected, self.has_movable_thunk) {
            return Err(Failure::new("wrong behaviour", difference));
        }
        // Work may move ahead of a failure, which then no longer spares it.
        if !expected.is_normal() {
            return Ok(());
        }
        match (expected.allocations.zip(found.allocations), expected.live_bytes.zip(found.live_bytes)) {
            (Some((before, after)), _) if after > before => {
                Err(Failure::new("more allocations", format!("{before} objects became {after}")))
            }
            (_, Some((before, after))) if after > SPACE_FACTOR * before + SPACE_ALLOWANCE => {
                Err(Failure::new("more live memory", format!("a peak of {before} bytes became {after}")))
            }
            _ => Ok(()),
        }
    }

    /// Only the interpreter can be stopped, and a thunk that moves may put an endless loop before a trap.
    pub(crate) fn may_never_end(&self) -> bool {
        self.behaviour.ends_with(|ending| *ending == Ending::Endless)
            || self.has_movable_thunk && !self.behaviour.is_normal()
    }
}

impl Ending {
    /// A force may move to where its thunk is handed over, so the location of its trap does not count.
    pub(crate) fn failed(message: &str) -> Self {
        const SELF_FORCE: &str = "trap: thunk forced itself";
        Self::Failed(if message.starts_with(SELF_FORCE) { SELF_FORCE } else { message }.into())
    }

    pub(crate) fn is_normal(&self) -> bool {
        matches!(self, Self::Status(_) | Self::Returned(_))
    }
}

impl Step {
    /// Whether `self` may stand for `expected`. If a thunk is movable, one failure may be met before another would be.
    fn refines(&self, expected: &Self, movable: bool) -> bool {
        let fails = |step: &Self| matches!(step.ending, Ending::Failed(_) | Ending::Endless);
        let earlier = expected.stdout.starts_with(&self.stdout) && expected.stderr.starts_with(&self.stderr);
        self == expected || movable && fails(self) && fails(expected) && earlier
    }
}

impl Behaviour {
    fn is_normal(&self) -> bool {
        self.steps.iter().all(|step| step.ending.is_normal())
    }

    pub(crate) fn ends_with(&self, test: impl Fn(&Ending) -> bool) -> bool {
        self.steps.last().is_some_and(|step| test(&step.ending))
    }

    /// The first way in which this differs from `expected`, in words.
    fn difference(&self, expected: &Self, movable: bool) -> Option<String> {
        let (found, expected) =
            self.steps.iter().zip(&expected.steps).find(|(found, expected)| !found.refines(expected, movable))?;
        let show = |step: &Step| {
            let clip = |text: &str| text.chars().take(300).collect::<String>();
            format!(
                "{:?} from @{}, stdout {:?}, stderr {:?}",
                step.ending,
                step.function,
                clip(&step.stdout),
                clip(&step.stderr)
            )
        };
        Some(format!("expected {}\nfound    {}", show(expected), show(found)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(stdout: &str, ending: Ending) -> Step {
        Step { function: "main".into(), stdout: stdout.into(), stderr: String::new(), ending }
    }

    #[test]
    fn only_the_trap_of_a_force_may_change_its_location() {
        let at = |trap: &str, line: u32| Ending::failed(&format!("trap: {trap} at a.groat:{line}:3"));
        assert_eq!(at("thunk forced itself", 1), at("thunk forced itself", 2));
        assert_ne!(at("thunk forced itself", 1), at("division by zero", 1));
        assert_ne!(at("division by zero", 1), at("division by zero", 2));
    }

    #[test]
    fn only_a_movable_thunk_excuses_an_earlier_failure() {
        let (late, early) = (step("ab", Ending::Failed("late".into())), step("a", Ending::Failed("early".into())));
        assert!(early.refines(&late, true));
        assert!(!early.refines(&late, false));
        assert!(!late.refines(&early, true));
        assert!(!early.refines(&step("ab", Ending::Status(0)), true));
        assert!(!step("a", Ending::Status(0)).refines(&late, true));
    }
}
