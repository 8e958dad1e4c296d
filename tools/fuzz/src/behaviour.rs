//! What a run does, and when two runs count as the same.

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

/// A call of `main` and then, where the executor can, of each export, until one fails.
pub(crate) struct Behaviour {
    pub(crate) steps: Vec<Step>,
    /// How many objects the interpreter allocated.
    pub(crate) allocations: Option<u64>,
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
    pub(crate) fn is_normal(&self) -> bool {
        self.steps.iter().all(|step| step.ending.is_normal())
    }

    pub(crate) fn ends_with(&self, test: impl Fn(&Ending) -> bool) -> bool {
        self.steps.last().is_some_and(|step| test(&step.ending))
    }

    /// The first way in which this differs from `expected`, in words.
    pub(crate) fn difference(&self, expected: &Self, movable: bool) -> Option<String> {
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
