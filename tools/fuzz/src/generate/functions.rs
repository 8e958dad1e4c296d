//! Functions, which are made when a call wants one: plain, generic and recursive ones, closures, thunks and `main`.

use groat_ir::{
    BinaryOp, Callee, CompareOp, ConvertOp, Func, Function, Inlining, Instance, Laziness, Linkage, Op, Type, TypeKind,
    Value,
};

use super::types::type_param_names;
use super::{Effects, Frame, Generator};

/// How often a tail-recursive group goes round when it tests for constant stack.
const LONG_RUN: i64 = 3000;

/// A finished function.
#[derive(Clone, Copy)]
pub(super) struct Callable {
    func: Func,
    effects: Effects,
    /// Whether its first parameter is a small count, possibly boxed.
    counted: bool,
}

/// The calls that lead back to the current function. Each passes a smaller count first.
#[derive(Clone)]
pub(super) struct Recursion {
    targets: Vec<Callee>,
    count: Value,
    /// How many more such calls there may be, other than in tail position.
    branching: u32,
}

impl Generator {
    pub(super) fn adopt_prelude(&mut self) {
        let module = self.b.module();
        for (func, function) in module.functions().filter(|(_, function)| !function.type_params.is_empty()) {
            let first = function.body.as_ref().and_then(|body| body[body.params()[0]].name);
            let counted = first.is_some_and(|name| module.text(name) == "n");
            self.callables.extend(self.random.bool().then_some(Callable { func, effects: Effects::INDIRECT, counted }));
        }
    }

    pub(super) fn prelude_function(&self, name: &str) -> Func {
        self.module().functions().find(|(_, function)| function.name == name).expect("it is in the prelude").0
    }

    pub(super) fn main(&mut self) {
        let main = self.b.module_mut().add_function(Function::new("main", &[], &[Type::I32]));
        let size = self.pick(&[6, 10, 10, 16, 16, 24, 40]);
        self.define(main, self.style.effects, size / 2, |this, _| {
            if this.style.externs {
                let seed = this.prelude_function("srand48");
                this.b.call(seed, (1,));
            }
            (0..this.pick(&[0, 0, 1, 2])).for_each(|_| this.declare_global());
            for _ in 0..this.random.usize(1..4) {
                this.budget = size;
                if this.may(Effects::THROW) && this.chance(90) {
                    this.catching(Self::scene, |this, exception| this.digest(exception, 1));
                } else {
                    this.scene();
                }
                this.print_hash();
            }
            if this.chance(2) {
                this.long_run();
            }
            if this.chance(10) {
                this.probe_space();
                this.print_hash();
            }
            for global in this.globals.clone() {
                if this.random.bool() {
                    let value = this.b.op(Op::GetGlobal(global), ());
                    this.digest(value, 2);
                    this.print_hash();
                }
            }
            let status = this.b.binary(BinaryOp::And, this.frame().hash, 1);
            let status = this.b.convert(ConvertOp::Trunc, Type::I32, status);
            this.b.ret([status]);
        });
    }

    /// A call whose results are digested, as is what it may have done to its arguments.
    fn scene(&mut self) {
        // Here a probe is sure to run.
        if self.chance(25) {
            self.probe();
        }
        self.statements(0..2);
        let (callee, args) = self.direct_call(None);
        for result in self.b.call(callee, &args) {
            self.keep(result);
            self.digest(result, 3);
        }
        for arg in args {
            if self.chance(30) {
                self.digest(arg, 2);
            }
        }
        self.statements(0..3);
    }

    fn long_run(&mut self) {
        self.budget = 8;
        let results = self.some_types(&[1, 2], 0);
        let func = self.recursive_group(0, &results, Effects::NONE, 0);
        let count = self.number(LONG_RUN);
        let args = self.arguments(&self.module()[func].params.clone(), Some(count));
        self.b.call(func, args).into_iter().for_each(|result| self.digest(result, 2));
        self.print_hash();
    }

    pub(super) fn declare_function(
        &mut self,
        prefix: &str,
        type_params: u32,
        params: &[Type],
        results: &[Type],
    ) -> Func {
        let mut function = Function::new(self.name(prefix), params, results);
        function.type_params = type_param_names(type_params);
        function.attributes.cold = self.chance(5);
        function.attributes.inlining = match self.chance(self.style.noinline) {
            true => Inlining::Never,
            false if self.chance(10) => Inlining::Always,
            false => Inlining::Auto,
        };
        self.b.module_mut().add_function(function)
    }

    /// Generates a body, with a budget of its own. `body` brings the parameters into scope.
    pub(super) fn define(&mut self, func: Func, effects: Effects, budget: u32, body: impl FnOnce(&mut Self, &[Value])) {
        let params = self.b.begin(func);
        self.advance();
        let (hash, first) = (self.b.variable("hash", Type::I64), self.random.i64(0..100));
        let first = self.number(first);
        self.b.assign(hash, first);
        let (type_params, results) =
            (self.module()[func].type_params.len() as u32, self.module()[func].results.clone());
        let (scope, variables, loops, handled, recursion) = Default::default();
        self.frames.push(Frame { type_params, results, effects, scope, variables, hash, loops, handled, recursion });
        let depth = self.depth.min(if budget > 0 { self.frames.len() as u32 } else { u32::MAX });
        let outside = (std::mem::replace(&mut self.budget, budget), std::mem::replace(&mut self.depth, depth));
        body(self, &params);
        (self.budget, self.depth) = outside;
        self.frames.pop();
        self.b.end();
    }

    /// What emits a write, as often as wanted. It may be a call to a function that does nothing else, so that the
    /// passes know of it only through that function's effects.
    pub(super) fn writer(&mut self, op: Op, operands: Vec<Value>) -> impl Fn(&mut Self) + use<> {
        let instance = self.chance(30).then(|| {
            let type_params = self.frame().type_params;
            let params: Vec<_> = operands.iter().map(|&operand| self.b.type_of(operand)).collect();
            let func = self.declare_function("write", type_params, &params, &[]);
            self.define(func, Effects::WRITE, 0, |this, params| {
                this.b.effect(op, params);
                this.b.ret(());
            });
            Instance { func, types: self.module().type_list(&self.own_type_arguments(type_params)) }
        });
        move |this| match instance {
            Some(instance) => _ = this.b.call(instance, &operands),
            None => this.b.effect(op, &operands),
        }
    }

    /// Takes a part of the budget for another function.
    fn share(&mut self, percent: u32) -> u32 {
        let share = self.random.u32(self.budget * percent / 200..=self.budget * percent / 100);
        self.budget -= share;
        share
    }

    fn usual_body(&mut self, params: &[Value]) {
        params.iter().for_each(|&param| _ = self.keep(param));
        params.iter().for_each(|&param| self.receive(param));
        self.statements(0..2 + self.budget as usize / 3);
        self.finish();
    }

    pub(super) fn some_effects(&mut self) -> Effects {
        let indirect = if self.chance(75) { Effects::INDIRECT } else { Effects::NONE };
        let wanted = if self.chance(30) { 0 } else { self.random.u8(..16) | self.random.u8(..16) };
        Effects(self.style.effects.0 & (wanted | indirect.0))
    }

    pub(super) fn call_something(&mut self) {
        let (callee, args) = match self.recursive_call(None) {
            Some(call) => call,
            None => self.direct_call(None),
        };
        self.b.call(callee, args).into_iter().for_each(|result| self.receive(result));
    }

    pub(super) fn call_for(&mut self, ty: Type) -> Option<Value> {
        let (callee, args) = self.direct_call(Some(&[ty]));
        Some(self.b.apply(callee, args))
    }

    /// A call to a finished function or to a new one, with `results` if they are given.
    pub(super) fn direct_call(&mut self, results: Option<&[Type]>) -> (Callee, Vec<Value>) {
        let fitting = self.callables.iter().filter(|callable| self.may(callable.effects));
        let fitting: Vec<_> =
            fitting.filter_map(|&callable| Some((callable, self.fit(callable.func, results)?))).collect();
        // The later ones are the program's own.
        let choice =
            (!fitting.is_empty()).then(|| self.random.usize(..fitting.len()).max(self.random.usize(..fitting.len())));
        let (callable, arguments) = match choice {
            Some(index) if self.chance(if self.budget > 5 { 30 } else { 75 }) => fitting[index].clone(),
            _ => self.new_function(results),
        };
        let type_params = self.frame().type_params;
        let arguments: Vec<Type> =
            arguments.into_iter().map(|ty| ty.unwrap_or_else(|| self.part_type(type_params))).collect();
        let instance = Instance { func: callable.func, types: self.module().type_list(&arguments) };
        let params = self.module().substitute_all(&self.module()[callable.func].params, instance.types);
        let count = callable.counted.then(|| self.small(3));
        (instance.into(), self.arguments(&params, count))
    }

    /// The type arguments that `results` decide, if `func` can give those.
    fn fit(&self, func: Func, results: Option<&[Type]>) -> Option<Vec<Option<Type>>> {
        let function = &self.module()[func];
        let mut arguments = vec![None; function.type_params.len()];
        let Some(results) = results else { return Some(arguments) };
        let mut pairs = function.results.iter().zip(results);
        let fits =
            function.results.len() == results.len() && pairs.all(|(&own, &ty)| self.unify(own, ty, &mut arguments));
        fits.then_some(arguments)
    }

    fn arguments(&mut self, params: &[Type], count: Option<Value>) -> Vec<Value> {
        let count = count.map(|count| if params[0] == Type::I64 { count } else { self.b.boxed(count) });
        count.into_iter().chain(self.values(&params[usize::from(count.is_some())..])).collect()
    }

    fn new_function(&mut self, results: Option<&[Type]>) -> (Callable, Vec<Option<Type>>) {
        let (results, arguments) = match results {
            Some(results) if results.iter().any(|&ty| self.is_generic(ty)) => {
                (results.to_vec(), self.own_type_arguments(self.frame().type_params).into_iter().map(Some).collect())
            }
            Some(results) => (results.to_vec(), Vec::new()),
            None => {
                let type_params = self.pick(&[0, 0, 0, 0, 0, 1, 1, 2]);
                (self.some_types(&[0, 1, 1, 1, 1, 1, 2, 2, 3], type_params), vec![None; type_params as usize])
            }
        };
        let (type_params, counted) = (arguments.len() as u32, self.budget > 3 && self.chance(40));
        let effects = Effects(self.some_effects().0 & self.frame().effects.0);
        let func = if counted {
            self.recursive_group(type_params, &results, effects, 2)
        } else {
            let params = self.some_params(type_params);
            let (func, budget) = (self.declare_function("f", type_params, &params, &results), self.share(90));
            self.define(func, effects, budget, Self::usual_body);
            self.maybe_export(func);
            func
        };
        let callable = Callable { func, effects, counted };
        self.callables.push(callable);
        (callable, arguments)
    }

    /// Parameters that include a value of each type parameter, which the body could not make.
    fn some_params(&mut self, type_params: u32) -> Vec<Type> {
        let mut params = self.some_types(&[0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 9], type_params);
        params.extend(self.own_type_arguments(type_params));
        self.random.shuffle(&mut params);
        params
    }

    fn maybe_export(&mut self, func: Func) {
        let function = &self.module()[func];
        let is_flat = |&ty: &Type| matches!(self.kind(ty), TypeKind::Tuple(_) | TypeKind::Named(..));
        let crosses = function.results.len() < 2 && !function.params.iter().chain(&function.results).any(is_flat);
        if self.style.exports && crosses && function.type_params.is_empty() && self.chance(60) {
            self.b.module_mut()[func].linkage = Linkage::Export;
        }
    }

    /// Functions that call one another with a smaller count. Gives the first.
    fn recursive_group(&mut self, type_params: u32, results: &[Type], effects: Effects, branching: u32) -> Func {
        let count = if self.chance(30) { self.module().box_type(Type::I64) } else { Type::I64 };
        let (mut params, mut results, mut group) = (Vec::new(), results.to_vec(), Vec::new());
        for member in 0..self.pick(&[1, 1, 1, 2, 2, 3]) {
            if member == 0 || self.random.bool() {
                params = [vec![count], self.some_params(type_params)].concat();
            }
            group.push(self.declare_function("r", type_params, &params, &results));
            if branching > 0 && self.chance(20) {
                results = self.some_types(&[1, 2], type_params);
            }
        }
        let types = self.module().type_list(&self.own_type_arguments(type_params));
        let targets: Vec<Callee> = group.iter().map(|&func| Instance { func, types }.into()).collect();
        let budget = self.share(90) / group.len() as u32;
        for &func in &group {
            self.define(func, effects, budget.max(1) - u32::from(self.frames.len() > 3), |this, params| {
                let count = if count == Type::I64 { params[0] } else { this.b.unbox(params[0]) };
                this.recursive_body(targets.clone(), count, &params[1..], branching);
            });
        }
        group[0]
    }

    fn recursive_body(&mut self, targets: Vec<Callee>, count: Value, params: &[Value], branching: u32) {
        params.iter().chain([&count]).for_each(|&param| _ = self.keep(param));
        let done = self.b.compare(CompareOp::SLe, count, 0);
        let later = self.share(90);
        self.when(done, |this| this.usual_body(params));
        self.budget += later;
        let count = self.b.binary(BinaryOp::Sub, count, 1);
        self.frame_mut().recursion = Some(Recursion { targets, count, branching });
        params.iter().for_each(|&param| self.receive(param));
        self.statements(0..3);
        let results = self.frame().results.clone();
        if (branching == 0 || self.chance(40))
            && let Some((callee, args)) = self.recursive_call(Some(&results))
        {
            return self.b.tail_call(callee, args);
        }
        while let Some((callee, args)) = self.chance(70).then(|| self.recursive_call(None)).flatten() {
            self.b.call(callee, args).into_iter().for_each(|result| self.receive(result));
        }
        self.finish();
    }

    /// A call that goes round the current recursion: a tail call if it has to give `results`.
    pub(super) fn recursive_call(&mut self, results: Option<&[Type]>) -> Option<(Callee, Vec<Value>)> {
        let Recursion { targets, count, branching } = self.frame().recursion.clone()?;
        let callee = self.pick(&targets);
        let typing = groat_ir::Typing::new(self.module(), &[]);
        let signature = match callee {
            Callee::Direct(instance) => typing.direct(instance),
            Callee::Closure(value) | Callee::Force(value) => typing.closure(self.b.type_of(value)),
        };
        let signature =
            signature.ok().filter(|signature| results.is_none_or(|results| signature.results[..] == *results))?;
        if results.is_none() {
            self.frame_mut().recursion.as_mut()?.branching = branching.checked_sub(1)?;
        }
        Some((callee, self.arguments(&signature.params, Some(count))))
    }

    /// Closures that call one another, as a local `let rec` makes them.
    pub(super) fn recursive_closures(&mut self) {
        let params = [vec![Type::I64], self.some_types(&[0, 1, 2], 0)].concat();
        let (results, captured) = (self.some_types(&[1], 0), self.some_types(&[0, 1, 2], 0));
        let knots = vec![self.module().fn_type(&params, &results); self.random.usize(1..3)];
        let (captures, effects) = (self.values(&captured), self.some_effects());
        let mut group = Vec::new();
        for _ in &knots {
            let func = self.declare_function("knot", 0, &[&knots[..], &captured, &params].concat(), &results);
            let budget = self.share(50);
            self.define(func, effects, budget, |this, all| {
                let (siblings, rest) = all.split_at(knots.len());
                // Anything may call a closure, with any number.
                let count = this.b.binary(BinaryOp::And, rest[captured.len()], 3);
                this.recursive_body(siblings.iter().map(|&sibling| Callee::Closure(sibling)).collect(), count, rest, 1);
            });
            group.push(func);
        }
        let operands = [&self.b.begin_rec(&knots)[..], &captures].concat();
        let members: Vec<Value> = group.into_iter().map(|func| self.b.closure(func, &operands)).collect();
        self.b.end_rec(&members);
        self.keep(members[0]);
        self.digest(members[0], 2);
    }

    /// A new closure or thunk of type `ty`, which captures some of what is in scope.
    pub(super) fn suspension(&mut self, ty: Type) -> Value {
        let recursion = self.frame().recursion.clone().filter(|recursion| {
            recursion.branching > 0 && recursion.targets.iter().all(|target| matches!(target, Callee::Direct(_)))
        });
        let recursion = recursion.filter(|_| self.random.bool() && self.spend());
        let type_params = if self.is_generic(ty) || recursion.is_some() { self.frame().type_params } else { 0 };
        let mut captures: Vec<Value> = recursion.iter().map(|recursion| recursion.count).collect();
        for witness in self.own_type_arguments(type_params) {
            captures.push(self.construct(witness));
        }
        for _ in 0..self.pick(&[0, 1, 1, 2, 2, 3]) {
            let same = self.random.bool();
            let fits = |this: &Self, found| if same { found == ty } else { type_params > 0 || !this.is_generic(found) };
            captures.push(self.in_scope(fits).map_or_else(|| self.hash(), |(value, _)| value));
        }
        let types: Vec<Type> = captures.iter().map(|&capture| self.b.type_of(capture)).collect();
        let reusable = self.callables.iter().filter(|callable| !callable.counted).map(|callable| callable.func);
        let reusable = reusable.filter(|&func| self.closes_to(func, ty).is_some()).collect();
        if self.chance(40)
            && let Some(func) = self.pick_from(reusable)
            && self.spend()
        {
            let captures = self.values(&self.closes_to(func, ty).unwrap_or_default());
            let is_thunk = matches!(self.kind(ty), TypeKind::Lazy(_));
            return self.b.op(
                if is_thunk { Op::Lazy(func.into(), Laziness::Exact) } else { Op::Closure(func.into()) },
                captures,
            );
        }
        let effects = self.some_effects();
        let op = self.lambda(ty, &types, type_params, effects, recursion.map(|recursion| recursion.targets));
        self.b.op(op, captures)
    }

    /// The parameters and results of a closure or a thunk.
    fn signature(&self, ty: Type) -> (Vec<Type>, Vec<Type>) {
        let mut params = self.module().type_arguments(ty).to_vec();
        let count = if let TypeKind::Fn(params, _) = self.kind(ty) { self.module().types(params).len() } else { 0 };
        let results = params.split_off(count);
        (params, results)
    }

    /// What `func` must capture to be a closure or a thunk of type `ty`, if it can be.
    fn closes_to(&self, func: Func, ty: Type) -> Option<Vec<Type>> {
        let (function, (params, results)) = (&self.module()[func], self.signature(ty));
        let captures = function.params.strip_suffix(&params[..])?;
        (function.type_params.is_empty() && function.results == results).then(|| captures.to_vec())
    }

    /// The operation that makes a closure or thunk of type `ty` from a new function. If that may call `recursion`,
    /// its first capture is the count.
    pub(super) fn lambda(
        &mut self,
        ty: Type,
        captures: &[Type],
        type_params: u32,
        mut effects: Effects,
        recursion: Option<Vec<Callee>>,
    ) -> Op {
        let (params, results) = self.signature(ty);
        let is_thunk = matches!(self.kind(ty), TypeKind::Lazy(_));
        let func = self.declare_function(
            if is_thunk { "thunk" } else { "lambda" },
            type_params,
            &[captures, &params].concat(),
            &results,
        );
        let movable = is_thunk && self.style.movable_thunks && self.chance(70);
        // A method that calls methods is likely to call itself.
        if params.iter().any(|&param| matches!(self.kind(param), TypeKind::Object(..))) {
            effects = effects.without(Effects::INDIRECT);
        }
        let budget = self.share(35);
        self.define(func, effects, budget, |this, params| {
            this.frame_mut().recursion = recursion.map(|targets| Recursion { targets, count: params[0], branching: 1 });
            // An exception that moved could meet another handler, and then no outcome would be wrong.
            if movable && this.style.effects.has(Effects::THROW) {
                this.catching(|this| this.usual_body(params), |this, _| this.b.trap("movable"));
                return this.b.trap("unreachable");
            }
            this.usual_body(params);
        });
        if type_params == 0 && self.frames.iter().all(|frame| frame.recursion.is_none()) {
            self.callables.push(Callable { func, effects, counted: false });
        }
        let instance = Instance { func, types: self.module().type_list(&self.own_type_arguments(type_params)) };
        match (is_thunk, movable) {
            (false, _) => Op::Closure(instance),
            (true, false) => Op::Lazy(instance, Laziness::Exact),
            (true, true) => Op::Lazy(instance, Laziness::Movable),
        }
    }
}
