//! Stable text for a client's snapshot tests.

use groat_ir::{Diagnostic, Module};

use super::Pipeline;

/// What a snapshot is taken of: a `&Module`, or IR text as a `&str`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Subject<'a> {
    /// A module, which is left as it is.
    Module(&'a Module),
    /// IR text.
    Text(&'a str),
}

impl<'a> From<&'a Module> for Subject<'a> {
    fn from(module: &'a Module) -> Self {
        Self::Module(module)
    }
}

impl<'a> From<&'a str> for Subject<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

impl Pipeline {
    /// Runs the pipeline on a module or on IR text, verifying after each pass, and gives the result as text.
    ///
    /// The text has no source locations, and a change in one function does not renumber the others.
    ///
    /// ```
    /// use groat_passes::{OptLevel, Pipeline};
    ///
    /// let text = "export fn @same(%n: i64) -> i64 {
    ///   %boxed = box %n
    ///   %again = unbox %boxed
    ///   return %again
    /// }";
    /// insta::assert_snapshot!(Pipeline::new(OptLevel::O2).snapshot(text)?, @r"
    /// groat 1
    ///
    /// export fn @same(%n: i64) -> i64 {
    ///   return %n
    /// }
    /// ");
    /// # Ok::<(), groat_ir::Diagnostic>(())
    /// ```
    pub fn snapshot<'a>(&self, subject: impl Into<Subject<'a>>) -> Result<String, Diagnostic> {
        const FILE: &str = "<snapshot>";
        let (mut module, text) = match subject.into() {
            Subject::Module(module) => (module.clone(), ""),
            Subject::Text(text) => (groat_ir::parse(FILE, text)?, text),
        };
        let mut pipeline = self.clone();
        pipeline.options.verify_each = true;
        match pipeline.run(&mut module) {
            Ok(_) => Ok(module.to_string()),
            Err(error) => Err(error.diagnostic(&module).with_source(FILE, text)),
        }
    }
}
