//! Types as text, for error messages.

use indexmap::IndexSet;

use super::{Head, Ty, Types, View};

/// How many parts of a type a message shows.
const SHOWN_PARTS: usize = 60;

/// Writes the types of one message, with one name for each variable.
pub(crate) struct Printer<'a> {
    types: &'a Types<'a>,
    variables: IndexSet<Ty>,
    parts_left: usize,
}

/// The loosest operator that may stand in a place without parentheses.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Tightness {
    Arrow,
    Tuple,
    Atom,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(types: &'a Types<'a>) -> Self {
        Self { types, variables: IndexSet::new(), parts_left: 0 }
    }

    pub(crate) fn show(&mut self, ty: Ty) -> String {
        self.parts_left = SHOWN_PARTS;
        self.part(ty, Tightness::Arrow)
    }

    fn part(&mut self, ty: Ty, place: Tightness) -> String {
        if self.parts_left == 0 {
            return "...".into();
        }
        self.parts_left -= 1;
        let View::App(head, args) = self.types.view(ty) else {
            let index = self.variables.insert_full(self.types.find(ty)).0;
            return if index < 26 { format!("'{}", char::from(b'a' + index as u8)) } else { format!("'t{index}") };
        };
        let (text, own) = match *head {
            Head::Arrow => {
                let (from, to) = (self.part(args[0], Tightness::Tuple), self.part(args[1], Tightness::Arrow));
                (format!("{from} -> {to}"), Tightness::Arrow)
            }
            Head::Tuple => (self.joined(args, " * ", Tightness::Atom), Tightness::Tuple),
            Head::Builtin(builtin) => return self.applied(builtin.name(), args),
            Head::Declared(con) => return self.applied(&self.types.decls[con].name, args),
        };
        if own < place { format!("({text})") } else { text }
    }

    fn applied(&mut self, name: &str, args: &[Ty]) -> String {
        match args {
            [] => name.into(),
            &[arg] => format!("{} {name}", self.part(arg, Tightness::Atom)),
            _ => format!("({}) {name}", self.joined(args, ", ", Tightness::Arrow)),
        }
    }

    fn joined(&mut self, types: &[Ty], separator: &str, place: Tightness) -> String {
        let shown = types.iter().take(self.parts_left + 1);
        shown.map(|&ty| self.part(ty, place)).collect::<Vec<_>>().join(separator)
    }
}
