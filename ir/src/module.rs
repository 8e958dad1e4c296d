//! A module: the tables that handles point into.

use std::fmt;
use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap};
use id_arena::Arena;

use crate::constant::ConstTable;
use crate::decl::DeclIds;
use crate::intern::Interner;
use crate::types::TypeTable;
use crate::{Constant, ConstantDecl, Decl, Func, Function, Global, GlobalDecl, Linkage, Tag, TagDecl, TypeDecl};

/// A program, or a part of one to be linked.
///
/// Index it by a [`Func`], [`Constant`], [`Global`], [`Decl`] or [`Tag`]. As with a slice, indexing panics on a
/// handle that is not there, and each kind of item has an accessor that returns an `Option` instead.
///
/// Types, constants and names are interned through `&self`. Removing an item does not move the others.
#[derive(Clone)]
pub struct Module {
    pub(crate) symbols: Interner<str>,
    pub(crate) types: TypeTable,
    pub(crate) consts: ConstTable,
    pub(crate) decls: Arena<Option<TypeDecl>, DeclIds>,
    tags: PrimaryMap<Tag, Option<TagDecl>>,
    functions: PrimaryMap<Func, Option<Function>>,
    constants: PrimaryMap<Constant, Option<ConstantDecl>>,
    globals: PrimaryMap<Global, Option<GlobalDecl>>,
}

impl Module {
    /// An empty module.
    pub fn new() -> Self {
        Self {
            symbols: Interner::new(),
            types: TypeTable::default(),
            consts: Interner::new(),
            decls: Arena::new(),
            tags: PrimaryMap::new(),
            functions: PrimaryMap::new(),
            constants: PrimaryMap::new(),
            globals: PrimaryMap::new(),
        }
    }

    /// The function at which the program starts.
    pub fn main(&self) -> Option<Func> {
        self.functions().find(|(_, function)| function.linkage == Linkage::Main).map(|(func, _)| func)
    }

    /// The first function of a name, such as one of a prelude's. It takes linear time.
    pub fn find_function(&self, name: &str) -> Option<Func> {
        self.functions().find(|(_, function)| function.name == name).map(|(func, _)| func)
    }

    /// The first named constant of a name. It takes linear time.
    pub fn find_constant(&self, name: &str) -> Option<Constant> {
        self.constants().find(|(_, constant)| constant.name == name).map(|(constant, _)| constant)
    }

    /// The first global of a name. It takes linear time.
    pub fn find_global(&self, name: &str) -> Option<Global> {
        self.globals().find(|(_, global)| global.name == name).map(|(global, _)| global)
    }

    /// The first struct, enum or class of a name. It takes linear time.
    pub fn find_decl(&self, name: &str) -> Option<Decl> {
        self.decls().find(|(_, decl)| decl.name == name).map(|(decl, _)| decl)
    }

    /// The tag of a name. It takes linear time.
    pub fn find_tag(&self, name: &str) -> Option<Tag> {
        self.tags().find(|(_, tag)| tag.name == name).map(|(tag, _)| tag)
    }
}

impl Default for Module {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.functions().map(|(_, function)| &function.name)).finish()
    }
}

/// Gives each kind of item the same accessors.
macro_rules! item_table {
    ($what:literal, $handle:ty => $item:ty, $table:ident.$push:ident, $add:ident, $get:ident, $remove:ident) => {
        impl Module {
            #[doc = concat!("Adds a ", $what, ".")]
            pub fn $add(&mut self, item: $item) -> $handle {
                self.$table.$push(Some(item))
            }

            #[doc = concat!("The ", $what, " behind a handle, unless it has been removed.")]
            #[inline]
            pub fn $get(&self, handle: $handle) -> Option<&$item> {
                self.$table.get(handle)?.as_ref()
            }

            #[doc = concat!("Removes a ", $what, ". Nothing that stays may refer to it.")]
            pub fn $remove(&mut self, handle: $handle) -> Option<$item> {
                self.$table.get_mut(handle)?.take()
            }

            #[doc = concat!("Each ", $what, ", in the order in which they were added.")]
            pub fn $table(&self) -> impl Iterator<Item = ($handle, &$item)> {
                self.$table.iter().filter_map(|(handle, item)| Some((handle, item.as_ref()?)))
            }
        }

        impl Index<$handle> for Module {
            type Output = $item;

            #[inline]
            fn index(&self, handle: $handle) -> &$item {
                self.$get(handle).unwrap_or_else(|| panic!("no {} number {}", $what, handle.index()))
            }
        }

        impl IndexMut<$handle> for Module {
            fn index_mut(&mut self, handle: $handle) -> &mut $item {
                self.$table[handle].as_mut().unwrap_or_else(|| panic!("no {} number {}", $what, handle.index()))
            }
        }
    };
}

item_table!("type declaration", Decl => TypeDecl, decls.alloc, add_decl, decl, remove_decl);
item_table!("tag", Tag => TagDecl, tags.push, add_tag, tag, remove_tag);
item_table!("function", Func => Function, functions.push, add_function, function, remove_function);
item_table!("named constant", Constant => ConstantDecl, constants.push, add_constant, constant, remove_constant);
item_table!("global", Global => GlobalDecl, globals.push, add_global, global, remove_global);
