//! `Sys.argv`.
//!
//! The IR has no array of arguments, only their count and each one by its index. So `Array.length Sys.argv` and
//! `Sys.argv.(i)` ask for those, and the array is built only for a program that uses it in some other way.

use groat_ir::Op;

use super::Checker;
use super::scope::Value;
use crate::error::{Pos, Result};
use crate::syntax::ast::Literal;
use crate::typed::{Expr, ExprKind, Primitive};

impl Checker<'_> {
    /// Rewrites an application, if it is one of the two.
    pub(super) fn argument_access(&mut self, mut expr: Expr) -> Result<Expr> {
        let pos = expr.pos;
        if self.stdlib.is_some()
            && let ExprKind::Apply(callee, args) = &mut expr.kind
            && let (&ExprKind::Function(function, _), &ExprKind::Var(array)) = (&callee.kind, &args[0].kind)
            && let Some(primitive) = self.functions[function].primitive
            && matches!(self.library("Sys", "argv", pos)?, Value::Var(argv) if argv == array)
        {
            let (name, arg) = match (primitive, args.len()) {
                (Primitive::Op(Op::Length), 1) => ("count", Expr::literal(Literal::Unit, pos)),
                (Primitive::Index(Op::Load), 2) => ("read", args.remove(1)),
                _ => return Ok(expr),
            };
            self.variables[array].uses -= 1;
            return self.call_library("Arguments", name, [arg], pos);
        }
        Ok(expr)
    }

    /// If the program can write to the array, makes every read go through it.
    pub(super) fn settle_arguments(&mut self, pos: Pos) -> Result<()> {
        if let Value::Var(argv) = self.library("Sys", "argv", pos)?
            && let Value::Function(read, ..) = self.library("Arguments", "read", pos)?
            && let Value::Function(read_array, ..) = self.library("Arguments", "read_array", pos)?
            // One use is that of `read_array`.
            && self.variables[argv].uses > 1
            && let Ok([read, read_array]) = self.functions.get_disjoint_mut([read, read_array])
        {
            std::mem::swap(read, read_array);
        }
        Ok(())
    }
}
