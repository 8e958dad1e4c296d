//! Runs many programs through the C backend at once, since starting the compiler costs more than a small program does.
//!
//! The programs are optimized apart, and then linked under a `main` that picks one by the first byte of its input. Each
//! still runs in a process of its own.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::fmt::Write;

use groat_backends::C;
use groat_ir::{Inlining, Linkage, Module, Type};

use crate::behaviour::{Ending, Expectation};
use crate::check::Failure;
use crate::execute::Executable;
use crate::trial::Run;

/// A program whose run through C has been put off.
pub(crate) struct Member {
    pub(crate) seed: u64,
    pub(crate) optimized: Module,
    pub(crate) run: Run,
    pub(crate) expected: Expectation,
}

/// The events to count for a seed, or why it is to be checked alone.
pub(crate) type Outcome = (u64, Result<Vec<String>, Failure>);

/// Members must be of one [batch](crate::trial::BATCH), so that only their stress can differ.
pub(crate) fn run(members: Vec<Member>) -> Vec<Outcome> {
    let groups = members.into_iter().partition(|member| member.run.lower.stress_collector);
    <[Vec<Member>; 2]>::from(groups).into_iter().filter(|group| !group.is_empty()).flat_map(run_together).collect()
}

fn run_together(mut members: Vec<Member>) -> Vec<Outcome> {
    let modules = members.iter_mut().map(|member| std::mem::take(&mut member.optimized)).collect();
    let executable = join(modules).and_then(|module| Executable::build(&C, &module, &members[0].run));
    let check = |position: u8, Member { run, expected, .. }: &Member| {
        let failed = |error: &dyn Error| Failure::new("backend error", error);
        let executable = executable.as_ref().map_err(|error| failed(&**error))?;
        let mut found = executable.run(&[position]).map_err(|error| failed(&error))?;
        if let Ending::Failed(message) = &mut found.steps[0].ending {
            *message = message.replace(&suffix(position), "");
        }
        expected.judge(&found).map(|()| run.events())
    };
    (0..).zip(&members).map(|(position, member)| (member.seed, check(position, member))).collect()
}

/// What sets a member's name apart from the others'.
fn suffix(position: u8) -> String {
    format!("_of_{position}")
}

fn join(mut modules: Vec<Module>) -> Result<Module, Box<dyn Error>> {
    let (mut imports, mut arms, mut calls) = (String::new(), String::new(), String::new());
    let mut taken = Taken::default();
    for (position, module) in (0..).zip(&mut modules) {
        taken.avoid(module, &suffix(position));
        let main = module.main().ok_or("a program has no `main`")?;
        let main = &mut module[main];
        main.name += &suffix(position);
        (main.linkage, main.attributes.inlining) = (Linkage::Public, Inlining::Never);
        let (name, has_status) = (&main.name, !main.results.is_empty());
        writeln!(imports, "import fn @{name}(){}", if has_status { " -> i32" } else { "" })?;
        write!(arms, "{position} => {name}, ")?;
        match has_status {
            true => writeln!(calls, "{name}:\n %{name} = call @{name}()\n return %{name}")?,
            false => writeln!(calls, "{name}:\n call @{name}()\n return 0i32")?,
        }
    }
    let choice = format!("%choice = read_byte\n switch %choice {{ {arms}_ => none }}");
    let text = format!("{imports}fn @main() -> i32 {{\n {choice}\n{calls}none:\n trap \"no such program\"\n}}");
    modules.push(groat_ir::parse("batch", &text)?);
    Ok(groat_ir::link(modules)?)
}

/// The names that linking would merge or refuse.
#[derive(Default)]
struct Taken {
    exports: HashSet<String>,
    tags: HashMap<String, Option<Type>>,
}

impl Taken {
    /// Renames only what it must: an export's name may be a fault's cause, and a shared tag keeps its quick encoding.
    fn avoid(&mut self, module: &mut Module, suffix: &str) {
        for func in module.functions().map(|(func, _)| func).collect::<Vec<_>>() {
            if module[func].linkage == Linkage::Export && !self.exports.insert(module[func].name.clone()) {
                module[func].name += suffix;
            }
        }
        for tag in module.tags().map(|(tag, _)| tag).collect::<Vec<_>>() {
            // Only a scalar's handle means the same in every module.
            let payload = module[tag].payload;
            let first = *self.tags.entry(module[tag].name.clone()).or_insert(payload);
            if first != payload || !payload.is_none_or(Type::is_scalar) {
                module[tag].name += suffix;
            }
        }
    }
}
