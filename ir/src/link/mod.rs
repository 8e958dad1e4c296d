//! Joins modules into one program.

#[cfg(test)]
mod tests;
mod translate;

use std::collections::hash_map::Entry;

use cranelift_entity::EntityRef;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use self::translate::{Item, Translator};
use crate::{
    ConstantDecl, Decl, Diagnostic, Function, GlobalDecl, Linkage, Loc, Module, Tag, TagDecl, Type, TypeDecl, TypeDef,
    TypeKind,
};

/// Verifies modules and links them into one, in which no item is `pub` or an import.
///
/// An import is satisfied by the `pub` or exported item of its name, which must have its type. Tags and externs of
/// one name are merged. So are types that have one name and one definition; types that only share a name stay apart.
pub fn link(modules: impl IntoIterator<Item = Module>) -> Result<Module, Diagnostic> {
    let mut modules: Vec<Module> = modules.into_iter().collect();
    modules.iter().try_for_each(check)?;
    let mut linked = if modules.len() == 1 && items(&modules[0]).all(|(_, head)| head.linkage != Linkage::Import) {
        modules.remove(0)
    } else {
        Linker::default().link(&modules)?
    };
    let public = items(&linked).filter(|(_, head)| head.linkage == Linkage::Public);
    for item in public.map(|(item, _)| item).collect::<Vec<_>>() {
        match item {
            Item::Function(func) => linked[func].linkage = Linkage::Internal,
            Item::Constant(constant) => linked[constant].linkage = Linkage::Internal,
            Item::Global(global) => linked[global].linkage = Linkage::Internal,
        }
    }
    Ok(linked)
}

fn check(module: &Module) -> Result<(), Diagnostic> {
    crate::verify(module).map_err(|error| Diagnostic::error(error.message()).at(module, error.loc()))
}

/// What linking needs to know of a function, constant or global.
struct Head<'a> {
    name: &'a str,
    keyword: &'static str,
    linkage: Linkage,
    type_params: &'a [String],
    ty: Type,
    loc: Loc,
}

fn head(module: &Module, item: Item) -> Head<'_> {
    match item {
        Item::Function(func) => {
            let Function { name, linkage, type_params, params, results, loc, .. } = &module[func];
            let ty = module.fn_type(params, results);
            Head { name, keyword: "function", linkage: *linkage, type_params, ty, loc: *loc }
        }
        Item::Constant(constant) => {
            let ConstantDecl { name, linkage, type_params, ty, loc, .. } = &module[constant];
            Head { name, keyword: "constant", linkage: *linkage, type_params, ty: *ty, loc: *loc }
        }
        Item::Global(global) => {
            let GlobalDecl { name, linkage, ty, loc, .. } = &module[global];
            Head { name, keyword: "global", linkage: *linkage, type_params: &[], ty: *ty, loc: *loc }
        }
    }
}

fn items(module: &Module) -> impl Iterator<Item = (Item, Head<'_>)> {
    (module.functions().map(|(func, _)| Item::Function(func)))
        .chain(module.constants().map(|(constant, _)| Item::Constant(constant)))
        .chain(module.globals().map(|(global, _)| Item::Global(global)))
        .map(|item| (item, head(module, item)))
}

impl Head<'_> {
    fn describe(&self, module: &Module) -> String {
        let generic = if self.type_params.is_empty() { "" } else { "generic " };
        format!("a {generic}{} of type `{}`", self.keyword, module.show_type(self.ty, self.type_params))
    }
}

/// The names, numbers of type parameters and definitions of types that refer to one another.
type GroupKey = Vec<(String, usize, TypeDef)>;

#[derive(Default)]
struct Linker {
    linked: Module,
    /// A module may declare one group several times, and the copies are different types.
    groups: FxHashMap<GroupKey, Vec<Vec<Decl>>>,
    tags: FxHashMap<String, Tag>,
    visible: FxHashMap<String, Item>,
}

impl Linker {
    fn link(mut self, modules: &[Module]) -> Result<Module, Diagnostic> {
        let mut translators: Vec<_> = modules.iter().map(Translator::new).collect();
        for from in &mut translators {
            self.add_types(from);
            self.add_tags(from)?;
            self.add_items(from)?;
        }
        for from in &mut translators {
            for (item, import) in items(from.source).filter(|(_, head)| head.linkage == Linkage::Import) {
                let Some(&found) = self.visible.get(import.name) else {
                    let message = format!("`@{}` is imported, but no module has it as a `pub` item", import.name);
                    return Err(Diagnostic::error(message).at(from.source, import.loc));
                };
                self.check_agreement(from, &import, found)?;
                from.items.insert(item, found);
            }
            from.definitions(&mut self.linked);
        }
        Ok(self.linked)
    }

    /// Merges types a recursive group at a time, each after the groups that it mentions.
    fn add_types(&mut self, from: &mut Translator<'_>) {
        let source = from.source;
        let mut copies = FxHashMap::<GroupKey, usize>::default();
        for mut group in recursive_groups(source) {
            group.sort_by_key(|&decl| (&source[decl].name, decl));
            // In the key, members stand for one another by position, counted down from a handle that no module has.
            from.bind_decls(&group, (1..).map(|position| Decl::new(u32::MAX as usize - position)));
            let member = |&decl: &Decl| {
                (source[decl].name.clone(), source[decl].type_params.len(), from.def(&self.linked, &source[decl].def))
            };
            let key: GroupKey = group.iter().map(member).collect();
            let copy = copies.entry(key.clone()).or_default();
            let known = self.groups.entry(key).or_default();
            if let Some(merged) = known.get(*copy) {
                from.bind_decls(&group, merged.iter().copied());
            } else {
                let added: Vec<Decl> = group.iter().map(|&decl| self.linked.add_decl(source[decl].clone())).collect();
                from.bind_decls(&group, added.iter().copied());
                for (&old, &new) in group.iter().zip(&added) {
                    let (def, loc) =
                        (from.def(&self.linked, &source[old].def), from.loc(&self.linked, source[old].loc));
                    self.linked[new] = TypeDecl { def, loc, ..source[old].clone() };
                }
                known.push(added);
            }
            *copy += 1;
        }
    }

    fn add_tags(&mut self, from: &mut Translator<'_>) -> Result<(), Diagnostic> {
        for (tag, declared) in from.source.tags() {
            let payload = declared.payload.map(|ty| from.ty(&self.linked, ty));
            let loc = from.loc(&self.linked, declared.loc);
            let merged = *(self.tags.entry(declared.name.clone()))
                .or_insert_with(|| self.linked.add_tag(TagDecl { name: declared.name.clone(), payload, loc }));
            let first = &self.linked[merged];
            if first.payload != payload {
                let show = |payload: Option<Type>| {
                    payload.map_or("nothing".to_owned(), |ty| format!("`{}`", self.linked.show_type(ty, &[])))
                };
                return Err(self.conflict(
                    (format!("the tag `{}` carries {} here", declared.name, show(payload)), loc),
                    (format!("but it carries {} here", show(first.payload)), first.loc),
                ));
            }
            from.tags.insert(tag, merged);
        }
        Ok(())
    }

    fn add_items(&mut self, from: &mut Translator<'_>) -> Result<(), Diagnostic> {
        for (item, new) in items(from.source).filter(|(_, head)| head.linkage != Linkage::Import) {
            if new.linkage == Linkage::Internal {
                from.declare(&mut self.linked, item);
                continue;
            }
            let earlier = match self.visible.entry(new.name.to_owned()) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    entry.insert(from.declare(&mut self.linked, item));
                    continue;
                }
            };
            let (first, loc) = (head(&self.linked, earlier), from.loc(&self.linked, new.loc));
            let fault = match (first.linkage, new.linkage) {
                (Linkage::Extern(a), Linkage::Extern(b)) if a == b => None,
                (Linkage::Extern(_), Linkage::Extern(_)) => Some("is declared with different effects"),
                _ => Some("is defined in two modules"),
            };
            if let Some(fault) = fault {
                return Err(self.conflict((format!("`@{}` {fault}", new.name), loc), ("the other".into(), first.loc)));
            }
            self.check_agreement(from, &new, earlier)?;
            from.items.insert(item, earlier);
        }
        Ok(())
    }

    /// Checks that a declaration in a source module describes the linked item `found`.
    fn check_agreement(&self, from: &Translator<'_>, declared: &Head<'_>, found: Item) -> Result<(), Diagnostic> {
        let found = head(&self.linked, found);
        let shape = |head: &Head<'_>, ty| (head.keyword, head.type_params.len(), ty);
        if shape(declared, from.ty(&self.linked, declared.ty)) == shape(&found, found.ty) {
            return Ok(());
        }
        let (here, there) = (declared.describe(from.source), found.describe(&self.linked));
        let error = self.conflict(
            (format!("`@{}` is declared as {here}", declared.name), from.loc(&self.linked, declared.loc)),
            (format!("but it is {there}"), found.loc),
        );
        Err(if here == there { error.note("the modules define one of these names differently") } else { error })
    }

    fn conflict(&self, (message, here): (String, Loc), (note, there): (String, Loc)) -> Diagnostic {
        Diagnostic::error(message).at(&self.linked, here).note(note).at(&self.linked, there)
    }
}

/// The declarations that mention one another, with each group after those that it mentions.
fn recursive_groups(module: &Module) -> Vec<Vec<Decl>> {
    let mut graph = DiGraph::<Decl, ()>::new();
    let nodes: FxHashMap<Decl, NodeIndex> = module.decls().map(|(decl, _)| (decl, graph.add_node(decl))).collect();
    for (decl, declared) in module.decls() {
        let (parent, mut pending): (_, Vec<Type>) = match &declared.def {
            TypeDef::Struct(fields) => (None, fields.iter().map(|field| field.ty).collect()),
            TypeDef::Class { parent, fields } => (*parent, fields.iter().map(|field| field.ty).collect()),
            TypeDef::Enum(variants) => (None, variants.iter().flat_map(|variant| variant.fields.clone()).collect()),
        };
        pending.extend(parent.map(|parent| module.named_type(parent, &[])));
        while let Some(ty) = pending.pop() {
            if let TypeKind::Named(mentioned, _) | TypeKind::Object(mentioned, _) = module.kind(ty) {
                graph.add_edge(nodes[&decl], nodes[&mentioned], ());
            }
            pending.extend(module.type_arguments(ty));
        }
    }
    kosaraju_scc(&graph).into_iter().map(|group| group.into_iter().map(|node| graph[node]).collect()).collect()
}
