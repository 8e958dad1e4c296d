//! Functions, closures and calls.
//!
//! Every function is lifted to the top of the module. It takes the dictionaries of its type parameters, then its
//! captures, then its own parameters, so a call with all its arguments is direct. As a value, it is a chain of closures
//! that take one argument each:
//!
//! ```text
//! let add a b = ...   =>   fn @add(a, b)   and   fn @add.curried1(a) { return closure @add(a) }
//! ```

use std::rc::Rc;

use groat_ir::{Callee, Func, Instance, Laziness, Op, Value};
use indexmap::IndexSet;

use super::expr::{Exit, Outcome};
use super::{Code, Emitter};
use crate::typed::{Expr, ExprKind, Free, FunctionId, GroupId, Place, Ty, VarId};

/// What the functions of one group take before their own parameters.
#[derive(Default)]
pub(super) struct Scope {
    /// Those of the functions around it, then its own.
    type_params: Vec<Ty>,
    captures: Vec<VarId>,
}

impl Emitter<'_> {
    /// The scope of a group. For a local one, this is first asked where it is defined.
    pub(super) fn scope(&mut self, id: GroupId) -> Rc<Scope> {
        if let Some(scope) = self.scopes.get(&id) {
            return scope.clone();
        }
        let group = &self.program.groups[id];
        let mut type_params =
            if group.place == Place::Local { self.frame.scope.type_params.clone() } else { Vec::new() };
        self.number_params(&group.generics, type_params.len());
        type_params.extend(&group.generics);
        let mut captures = IndexSet::new();
        for free in &group.free {
            match free {
                Free::Var(var) => captures.extend([var]),
                Free::Group(other) => captures.extend(&self.scopes[other].captures),
            }
        }
        let scope = Rc::new(Scope { type_params, captures: captures.into_iter().copied().collect() });
        self.scopes.insert(id, scope.clone());
        scope
    }

    fn compared(&self, scope: &Scope) -> Vec<Ty> {
        scope.type_params.iter().copied().filter(|param| self.program.compared.contains(param)).collect()
    }

    /// The IR function that takes all the parameters of `function`.
    pub(super) fn whole(&mut self, function: FunctionId) -> Func {
        self.stage(function, self.program.functions[function].params.len())
    }

    /// The IR function that takes the first `count` parameters of a function.
    fn stage(&mut self, id: FunctionId, count: usize) -> Func {
        if let Some(&func) = self.funcs.get(&Code::Stage(id, count)) {
            return func;
        }
        let function = &self.program.functions[id];
        let (scope, outer) = (self.scope(function.group), self.locate(function.pos));
        let (taken, left) = function.params.split_at(count);
        let mut params: Vec<_> = self.compared(&scope).into_iter().map(|ty| self.ty(ty)).collect();
        params.iter_mut().for_each(|param| *param = self.dictionary_type(*param));
        params.extend(self.tys(scope.captures.iter().map(|&var| self.program.variables[var].ty)));
        params.extend(self.tys(taken.iter().map(|param| param.ty)));
        let result = left.iter().rfold(self.ty(function.body.ty), |result, param| {
            let param = self.ty(param.ty);
            self.module().fn_type(&[param], &[result])
        });
        let result = self.within_limits(result);
        let name = if left.is_empty() { function.name.clone() } else { format!("{}.curried{count}", function.name) };
        let func = self.declare(&name, scope.type_params.len(), &params, &[result], function.pos);
        self.locate(outer);
        self.schedule(Code::Stage(id, count), func, function.pos)
    }

    pub(super) fn stage_body(&mut self, id: FunctionId, count: usize, params: &[Value]) {
        let function = &self.program.functions[id];
        let scope = self.scope(function.group);
        if count < function.params.len() {
            let (func, types) = (self.stage(id, count + 1), self.tys(scope.type_params.iter().copied()));
            let closure = self.b.closure(Instance { func, types: self.module().type_list(&types) }, params);
            return self.b.ret((closure,));
        }
        let mut params = params.iter().copied();
        for (param, dictionary) in self.compared(&scope).into_iter().zip(&mut params) {
            self.frame.dictionaries.insert(param, self.b.name(dictionary, "compare"));
        }
        scope.captures.iter().zip(&mut params).for_each(|(&var, value)| self.write(var, value));
        self.frame.scope = scope;
        function.params.iter().zip(params).for_each(|(pattern, value)| self.bind(pattern, value));
        self.deliver(&function.body, Exit::Return);
    }

    /// One use of a stage: its instance, and the operands that come before its own parameters.
    fn instantiate(&mut self, function: FunctionId, count: usize, given: &[(Ty, Ty)]) -> (Instance, Vec<Value>) {
        let (program, scope) = (self.program, self.scope(self.program.functions[function].group));
        // Outside its own definition, a group is given all its parameters in order.
        let own = scope.type_params.len().saturating_sub(given.len());
        let argument = |(position, &param): (usize, &Ty)| {
            let expected = position.checked_sub(own).and_then(|position| given.get(position));
            let mut candidates = expected.into_iter().chain(given);
            candidates.find(|(from, _)| program.types.find(*from) == param).map_or(param, |&(_, to)| to)
        };
        let arguments: Vec<Ty> = scope.type_params.iter().enumerate().map(argument).collect();
        let types = self.tys(arguments.iter().copied());
        let instance = Instance { func: self.stage(function, count), types: self.module().type_list(&types) };
        let compared = scope.type_params.iter().zip(arguments).filter(|(param, _)| program.compared.contains(param));
        let mut operands: Vec<Value> = compared.map(|(_, argument)| self.dictionary(argument)).collect();
        operands.extend(scope.captures.iter().map(|&var| self.read(var)));
        (instance, operands)
    }

    pub(super) fn thunk(&mut self, function: FunctionId) -> Value {
        let (instance, operands) = self.instantiate(function, 0, &[]);
        self.b.op(Op::Lazy(instance, Laziness::Exact), operands)
    }

    /// Applies `function` to any number of arguments, which are evaluated first, from right to left.
    pub(super) fn apply(&mut self, function: &Expr, args: &[Expr]) -> Outcome {
        let values = self.values(args);
        self.locate(function.pos);
        let (outcome, used) = match &function.kind {
            ExprKind::Function(id, given) => {
                let definition = &self.program.functions[*id];
                let arity = definition.params.len();
                let outcome = match definition.primitive {
                    Some(primitive) if args.len() >= arity => {
                        self.primitive(primitive, definition, function.ty, &values[..arity])
                    }
                    _ => self.apply_known(*id, given, &values[..arity.min(args.len())]),
                };
                (outcome, arity)
            }
            _ => (Outcome::Value(self.value(function)), 0),
        };
        let call = |outcome, &arg| Outcome::Call(Callee::Closure(self.result(outcome)), vec![arg]);
        values.iter().skip(used).fold(outcome, call)
    }

    /// A direct call if `args` are all that the function takes, and otherwise a closure.
    pub(super) fn apply_known(&mut self, function: FunctionId, given: &[(Ty, Ty)], args: &[Value]) -> Outcome {
        let arity = self.program.functions[function].params.len();
        let (instance, mut operands) = self.instantiate(function, arity.min(args.len() + 1), given);
        operands.extend(args);
        if args.len() == arity {
            Outcome::Call(instance.into(), operands)
        } else {
            Outcome::Value(self.b.closure(instance, operands))
        }
    }
}
