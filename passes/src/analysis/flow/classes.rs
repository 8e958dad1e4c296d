//! Union-find over slots that have parts, with the blocks that wait for a case to be built.

use cranelift_entity::{PrimaryMap, entity_impl};
use groat_ir::{Block, Case, Func, Op, Type};
use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxBuildHasher;

/// A set of slots of one type.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Class(u32);
entity_impl!(Class, "class");

impl Class {
    /// Stands for every slot that no pass could change, whatever its type: scalars, strings and objects.
    pub(crate) const PLAIN: Self = Self(0);
    pub(super) const OPEN: Self = Self(1);
}

/// A slot inside another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Part {
    /// Of a tuple or struct.
    Field(usize),
    /// Of an enum or a `dyn`.
    Payload(Case, usize),
    /// What a box, cell, sequence or thunk holds.
    Contents,
    /// Of a closure.
    Param(usize),
    /// Of a closure.
    Result(usize),
}

impl Part {
    /// The part that the operand at `position` of a constructor becomes.
    pub(super) fn built_by(op: Op, position: usize) -> Self {
        match op {
            Op::Pack => Self::Field(position),
            Op::Make(case) => Self::Payload(case, position),
            _ => Self::Contents,
        }
    }
}

/// A block of a function.
pub(super) type BlockOf = (Func, Block);

struct Node {
    ty: Type,
    pinned: bool,
    /// How many entries the collections below have ever had. The lighter of two nodes is moved into the heavier.
    weight: usize,
    parts: IndexMap<Part, Class, FxBuildHasher>,
    /// Most classes are not of an enum or a `dyn`, and save the room.
    cases: Option<Box<Cases>>,
}

#[derive(Default)]
struct Cases {
    built: IndexSet<Case, FxBuildHasher>,
    /// The arms that wait for a case.
    arms: IndexMap<Case, Vec<BlockOf>, FxBuildHasher>,
    /// The default arms that wait for a case outside a list.
    defaults: Vec<(Vec<Case>, BlockOf)>,
    /// The classes to which its values go without joining them.
    links: Vec<Class>,
}

impl Node {
    fn new(ty: Type) -> Self {
        Self { ty, pinned: false, weight: 0, parts: IndexMap::default(), cases: None }
    }
}

enum Step {
    Unite(Class, Class),
    Pin(Class),
    /// A case goes along a link.
    Pass(Case, Class, Class),
}

/// The classes. Uniting and pinning take effect at the next [`Classes::settle`].
pub(super) struct Classes {
    sets: UnionFind<u32>,
    nodes: PrimaryMap<Class, Node>,
    steps: Vec<Step>,
    /// The blocks that have been found able to run, and have yet to be walked.
    pub(super) woken: Vec<BlockOf>,
    dyns_are_open: bool,
}

impl Classes {
    pub(super) fn new(dyns_are_open: bool) -> Self {
        let nodes = PrimaryMap::from_iter([Node::new(Type::UNIT), Node::new(Type::DYN)]);
        Self { sets: UnionFind::new(nodes.len()), nodes, steps: Vec::new(), woken: Vec::new(), dyns_are_open }
    }

    pub(super) fn add(&mut self, ty: Type) -> Class {
        if ty == Type::DYN && self.dyns_are_open {
            return Class::OPEN;
        }
        self.sets.new_set();
        self.nodes.push(Node::new(ty))
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn find(&self, class: Class) -> Class {
        Class(self.sets.find(class.0))
    }

    fn node(&self, class: Class) -> &Node {
        &self.nodes[self.find(class)]
    }

    /// The node of `class`, about to be given another entry.
    fn growing(&mut self, class: Class) -> &mut Node {
        let node = &mut self.nodes[Class(self.sets.find_mut(class.0))];
        node.weight += 1;
        node
    }

    /// The same, for an entry about its cases.
    fn growing_cases(&mut self, class: Class) -> &mut Cases {
        self.growing(class).cases.get_or_insert_default()
    }

    pub(super) fn ty(&self, class: Class) -> Type {
        self.node(class).ty
    }

    pub(super) fn is_pinned(&self, class: Class) -> bool {
        self.node(class).pinned
    }

    pub(super) fn part(&self, class: Class, part: Part) -> Class {
        self.node(class).parts.get(&part).map_or(Class::PLAIN, |&part| self.find(part))
    }

    pub(super) fn parts(&self, class: Class) -> impl Iterator<Item = (Part, Class)> {
        self.node(class).parts.iter().map(|(&part, &class)| (part, self.find(class)))
    }

    pub(super) fn cases(&self, class: Class) -> impl Iterator<Item = Case> {
        self.node(class).cases.iter().flat_map(|cases| &cases.built).copied()
    }

    pub(super) fn is_built(&self, class: Class, case: Case) -> bool {
        self.node(class).cases.as_ref().is_some_and(|cases| cases.built.contains(&case))
    }

    pub(super) fn unite(&mut self, one: Class, other: Class) {
        if one != other {
            self.steps.push(Step::Unite(one, other));
        }
    }

    pub(super) fn pin(&mut self, class: Class) {
        self.steps.push(Step::Pin(class));
    }

    /// Says that `class` is a part of `whole`.
    pub(super) fn set_part(&mut self, whole: Class, part: Part, class: Class) {
        if class == Class::PLAIN {
            return;
        }
        let node = self.growing(whole);
        let (known, pinned) = (*node.parts.entry(part).or_insert(class), node.pinned);
        self.unite(known, class);
        if pinned {
            self.pin(class);
        }
    }

    pub(super) fn build(&mut self, class: Class, case: Case) {
        let cases = self.growing_cases(class);
        if cases.built.insert(case) {
            let mut woken = cases.arms.swap_remove(&case).unwrap_or_default();
            woken.extend(cases.defaults.extract_if(.., |(listed, _)| !listed.contains(&case)).map(|(_, place)| place));
            let links = std::mem::take(&mut cases.links);
            self.woken.extend(woken);
            links.into_iter().for_each(|to| self.link(class, to));
        }
    }

    /// Says that the values of `from`, which are `dyn`s, go to `to`. The two are united once `from` has a second tag.
    pub(super) fn link(&mut self, from: Class, to: Class) {
        let is_open = self.find(from) == self.find(Class::OPEN);
        let cases = self.growing_cases(from);
        if is_open || cases.built.len() > 1 {
            return self.unite(from, to);
        }
        cases.links.push(to);
        let only = cases.built.first().copied();
        self.steps.extend(only.map(|case| Step::Pass(case, from, to)));
    }

    pub(super) fn links(&self, class: Class) -> impl Iterator<Item = Class> {
        self.node(class).cases.iter().flat_map(|cases| &cases.links).map(|&to| self.find(to))
    }

    /// Wakes `arm` once `case` is built in `class`.
    pub(super) fn wait_for(&mut self, class: Class, case: Case, arm: BlockOf) {
        let (pinned, cases) = (self.is_pinned(class), self.growing_cases(class));
        if pinned || cases.built.contains(&case) {
            self.woken.push(arm);
        } else {
            cases.arms.entry(case).or_default().push(arm);
        }
    }

    /// Wakes `arm` once a case that is not `listed` is built in `class`.
    pub(super) fn wait_for_other(&mut self, class: Class, listed: Vec<Case>, arm: BlockOf) {
        /// The cost of waiting is the square of the list's length.
        const LONGEST_LIST: usize = 32;
        let (pinned, cases) = (self.is_pinned(class), self.growing_cases(class));
        if pinned || listed.len() > LONGEST_LIST || cases.built.iter().any(|case| !listed.contains(case)) {
            self.woken.push(arm);
        } else {
            cases.defaults.push((listed, arm));
        }
    }

    pub(super) fn settle(&mut self) {
        while let Some(step) = self.steps.pop() {
            match step {
                Step::Unite(one, other) => self.merge(self.find(one), self.find(other)),
                Step::Pin(class) => self.mark_pinned(self.find(class)),
                Step::Pass(case, from, to) => {
                    let payload = Part::Payload(case, 0);
                    self.set_part(to, payload, self.part(from, payload));
                    self.build(to, case);
                }
            }
        }
    }

    fn merge(&mut self, one: Class, other: Class) {
        if one == other {
            return;
        }
        debug_assert_eq!(self.nodes[one].ty, self.nodes[other].ty);
        if self.nodes[one].pinned || self.nodes[other].pinned {
            self.mark_pinned(one);
            self.mark_pinned(other);
        }
        self.sets.union(one.0, other.0);
        let (root, ty) = (self.find(one), self.nodes[one].ty);
        let mut light = std::mem::replace(&mut self.nodes[if root == one { other } else { one }], Node::new(ty));
        if light.weight > self.nodes[root].weight {
            std::mem::swap(&mut light, &mut self.nodes[root]);
        }
        light.parts.into_iter().for_each(|(part, class)| self.set_part(root, part, class));
        let mut light = light.cases.map_or_else(Cases::default, |cases| *cases);
        light.built.into_iter().for_each(|case| self.build(root, case));
        for (case, arms) in light.arms {
            arms.into_iter().for_each(|arm| self.wait_for(root, case, arm));
        }
        light.defaults.into_iter().for_each(|(listed, arm)| self.wait_for_other(root, listed, arm));
        if root == self.find(Class::OPEN) {
            light.links.append(&mut self.nodes[root].cases.get_or_insert_default().links);
        }
        light.links.into_iter().for_each(|to| self.link(root, to));
    }

    fn mark_pinned(&mut self, class: Class) {
        let node = &mut self.nodes[class];
        if node.ty == Type::DYN {
            // Foreign code can hold a `dyn`, but can neither make one nor look inside.
            self.unite(class, Class::OPEN);
        } else if class != Class::PLAIN && !std::mem::replace(&mut node.pinned, true) {
            self.steps.extend(node.parts.values().map(|&part| Step::Pin(part)));
            if let Some(cases) = &mut node.cases {
                self.woken.extend(cases.arms.drain(..).flat_map(|(_, arms)| arms));
                self.woken.extend(cases.defaults.drain(..).map(|(_, arm)| arm));
            }
        }
    }
}
