//! The functions that defer and settle tail calls: see `prelude.h`.

use std::fmt::Write;

use super::expression::function_pointer;
use super::names::{c_type, result_type};
use super::unit::Needs;

/// Nothing is allocated between the two, so the arguments are not roots.
pub(super) fn trampolines(needs: &Needs) -> String {
    let mut text = String::new();
    for (number, signature) in needs.deferred.iter().enumerate() {
        let (result, code) = (result_type(&signature.results), function_pointer(signature, "code"));
        let each = |write: fn(&str, usize) -> String| -> Vec<String> {
            signature.params.iter().enumerate().map(|(position, &param)| write(c_type(param), position)).collect()
        };
        let params = each(|ty, position| format!(", {ty} a{position}")).concat();
        let fields = each(|ty, position| format!(" {ty} a{position};")).concat();
        let args = each(|_, position| format!(", a{position}")).concat();
        let saved = each(|_, position| format!("call.a{position}")).join(", ");
        let (give, zero) = if signature.results.is_empty() {
            ("", String::new())
        } else {
            ("return ", format!("  return ({result}){{0}};\n"))
        };
        _ = write!(
            text,
            "static struct groat_call{number} {{ {code};{fields} }} groat_call{number};\n\
             static {result} groat_resume{number}(void) {{\n  \
               struct groat_call{number} call = groat_call{number};\n  \
               groat_deferred = 0;\n  \
               {give}call.code({saved});\n\
             }}\n\
             static GROAT_COLD {result} groat_defer{number}({code}{params}) {{\n  \
               groat_call{number} = (struct groat_call{number}){{code{args}}};\n  \
               groat_deferred = (void (*)(void))groat_resume{number};\n\
             {zero}}}\n"
        );
    }
    for (number, results) in needs.settled.iter().enumerate() {
        let result = result_type(results);
        let body = match results[..] {
            [] => "GROAT_SETTLE(groat_deferred());".into(),
            _ => format!(
                "{result} result;\n  GROAT_SETTLE(result = (({result} (*)(void))groat_deferred)());\n  return result;"
            ),
        };
        _ = writeln!(text, "static GROAT_COLD {result} groat_settle{number}(void) {{\n  {body}\n}}");
    }
    text
}
