//! The interpreter's boundary with its host: exports, externs, handles and foreign memory.

use std::ptr;
use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;

use super::Interpreter;
use super::heap::{Object, Word};
use crate::host::{Extern, Failure, Guest, Handle, Host, Kind, Signature, Value};
use crate::{Func, Linkage, Module, Type, TypeKind, arith};

/// How deeply externs and exports may call one another. Only that uses the host's stack.
const MAX_ENTRIES: u32 = 200;

pub(super) struct Boundary<'m> {
    exports: FxHashMap<&'m str, Func>,
    externs: FxHashMap<Func, Extern>,
    handles: Vec<Weak<Root>>,
    /// Tells this instance's handles from another's.
    identity: Rc<()>,
    /// How many calls from the host are running.
    entries: u32,
    /// What ended a nested entry, and so ends the extern's caller too.
    doom: Option<Failure>,
    pub(super) foreign_memory: bool,
}

struct Root {
    owner: Rc<()>,
    word: Word,
}

impl<'m> Boundary<'m> {
    pub(super) fn new(module: &'m Module, host: &Host) -> Result<Self, Failure> {
        let (mut exports, mut externs) = (FxHashMap::default(), FxHashMap::default());
        for (func, function) in module.functions() {
            match function.linkage {
                Linkage::Export => exports.extend([(&*function.name, func)]),
                Linkage::Extern(_) => {
                    externs.extend(host.bind(&function.name, &Signature::of(function))?.map(|found| (func, found)));
                }
                _ => {}
            }
        }
        Ok(Self {
            exports,
            externs,
            handles: Vec::new(),
            identity: Rc::new(()),
            entries: 0,
            doom: None,
            foreign_memory: false,
        })
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Word> {
        self.handles.iter().filter_map(Weak::upgrade).map(|root| root.word)
    }

    fn export(&self, name: &str) -> Result<Func, Failure> {
        self.exports.get(name).copied().ok_or_else(|| Failure::Misuse(format!("the program does not export `@{name}`")))
    }

    fn handle(&mut self, ty: Type, word: Word) -> Handle {
        if self.handles.len() == self.handles.capacity() {
            self.handles.retain(|root| root.strong_count() > 0);
            self.handles.reserve(self.handles.len());
        }
        let root = Rc::new(Root { owner: self.identity.clone(), word });
        self.handles.push(Rc::downgrade(&root));
        Handle::new(ty, root)
    }

    fn value(&mut self, ty: Type, word: Word) -> Value {
        Value::from_word(Kind::of(ty), word).unwrap_or_else(|| self.handle(ty, word).into())
    }

    fn target(&self, handle: &Handle) -> Result<Word, Failure> {
        match handle.root::<Root>() {
            Some(root) if Rc::ptr_eq(&root.owner, &self.identity) => Ok(root.word),
            _ => Err(Failure::Misuse("the handle belongs to another instance".into())),
        }
    }
}

impl Interpreter<'_> {
    /// Calls an extern with the values that are passing, and passes its result.
    pub(super) fn call_extern(&mut self, func: Func) -> Result<(), Failure> {
        let function = &self.module[func];
        let Some(callee) = self.boundary.externs.get(&func).cloned() else {
            let message = format!("the interpreter cannot call `@{}`, as the host does not provide it", function.name);
            return Err(Failure::Misuse(message));
        };
        let args = function.params.iter().zip(self.stack.passing.drain(..));
        let args: Vec<Value> = args.map(|(&ty, word)| self.boundary.value(ty, word)).collect();
        let result = callee.call(self, &args);
        if let Some(value) = self.boundary.doom.take().map_or(result, Err)? {
            let word = self.word(function.results[0], &value).map_err(|misuse| Failure::trap(misuse.to_string()))?;
            self.stack.passing.push(word);
        }
        Ok(())
    }

    pub(super) fn load_foreign(&self, ty: Type, address: Word) -> Result<Word, Failure> {
        let (source, mut bytes) = (self.foreign(address)?, [0; 8]);
        // SAFETY: the caller of `allow_foreign_memory` vouches for the address.
        unsafe { ptr::copy_nonoverlapping(source, bytes.as_mut_ptr(), stride(ty)) };
        Ok(scalar(ty, &bytes[..stride(ty)]))
    }

    pub(super) fn store_foreign(&self, ty: Type, address: Word, word: Word) -> Result<(), Failure> {
        let target = self.foreign(address)?;
        // SAFETY: the caller of `allow_foreign_memory` vouches for the address.
        unsafe { ptr::copy_nonoverlapping(word.to_le_bytes().as_ptr(), target, stride(ty)) };
        Ok(())
    }

    fn foreign(&self, address: Word) -> Result<*mut u8, Failure> {
        if !self.boundary.foreign_memory {
            return Err(Failure::Misuse("the host does not let the interpreter touch foreign memory".into()));
        }
        Ok(ptr::with_exposed_provenance_mut(address as usize))
    }

    fn entry(&mut self, func: Func, args: &[Word]) -> Result<Option<Word>, Failure> {
        if let Some(doom) = &self.boundary.doom {
            return Err(doom.clone());
        }
        self.boundary.entries += 1;
        let too_deep = self.boundary.entries > MAX_ENTRIES;
        let outcome = if too_deep { Err(Failure::trap("stack overflow")) } else { self.execute(func, args) };
        self.boundary.entries -= 1;
        if self.boundary.entries == 0 {
            return self.host.streams().settle(outcome);
        }
        self.boundary.doom = outcome.clone().err().filter(|failure| !matches!(failure, Failure::Uncaught(_)));
        outcome
    }

    /// The word for a value whose kind is known to fit `ty`.
    fn word(&self, ty: Type, value: &Value) -> Result<Word, Failure> {
        value.to_word().or_else(|handle| {
            let word = self.boundary.target(handle)?;
            if handle.ty() == ty {
                Ok(word)
            } else {
                Err(self.wrong_handle(&format!("`{}`", self.module.show_type(ty, &[])), handle))
            }
        })
    }

    /// The object of an array or slice of scalars, and the type of those.
    fn scalars(&self, handle: &Handle) -> Result<(Word, Type), Failure> {
        let word = self.boundary.target(handle)?;
        let element = self.module.element_type(handle.ty()).filter(|element| element.is_scalar());
        Ok((word, element.ok_or_else(|| self.wrong_handle("an array or slice of scalars", handle))?))
    }

    fn wrong_handle(&self, expected: &str, found: &Handle) -> Failure {
        Failure::Misuse(format!("expected a handle to {expected}, found `{}`", self.module.show_type(found.ty(), &[])))
    }
}

impl crate::host::Executor for Interpreter<'_> {}

impl Guest for Interpreter<'_> {
    fn run_main(&mut self) -> Result<i32, Failure> {
        let main = self.module.main().ok_or_else(|| Failure::Misuse("the program has no `main`".into()))?;
        match self.entry(main, &[]) {
            Ok(status) => Ok(status.unwrap_or(0) as i32),
            Err(Failure::Exit(status)) => Ok(status),
            Err(failure) => Err(failure),
        }
    }

    fn signature(&self, export: &str) -> Result<Signature, Failure> {
        self.boundary.export(export).map(|func| Signature::of(&self.module[func]))
    }

    fn call(&mut self, export: &str, args: &[Value]) -> Result<Option<Value>, Failure> {
        let func = self.boundary.export(export)?;
        let function = &self.module[func];
        Signature::of(function).check(export, args)?;
        let words = function.params.iter().zip(args).map(|(&ty, value)| self.word(ty, value));
        let result = self.entry(func, &words.collect::<Result<Vec<_>, _>>()?)?;
        Ok(result.map(|word| self.boundary.value(function.results[0], word)))
    }

    fn new_string(&mut self, bytes: &[u8]) -> Result<Handle, Failure> {
        self.make_room(bytes.len() * size_of::<Word>())?;
        Ok(self.boundary.handle(Type::STRING, self.heap.add(Object::string(bytes))))
    }

    fn read_bytes(&self, sequence: &Handle) -> Result<Vec<u8>, Failure> {
        let (object, element) = self.scalars(sequence)?;
        Ok(self.heap[object]
            .words
            .iter()
            .flat_map(|word| word.to_le_bytes().into_iter().take(stride(element)))
            .collect())
    }

    fn write_bytes(&mut self, array: &Handle, bytes: &[u8]) -> Result<(), Failure> {
        let (object, element) = self.scalars(array)?;
        if !matches!(self.module.kind(array.ty()), TypeKind::Array(_)) {
            return Err(self.wrong_handle("an array", array));
        }
        let size = self.heap[object].words.len() * stride(element);
        if bytes.len() != size {
            return Err(Failure::Misuse(format!("the array has {size} bytes, not {}", bytes.len())));
        }
        self.heap[object].words = bytes.chunks(stride(element)).map(|chunk| scalar(element, chunk)).collect();
        Ok(())
    }
}

fn stride(ty: Type) -> usize {
    arith::width(ty).bits() as usize / 8
}

/// The scalar of type `ty` that has these bytes.
fn scalar(ty: Type, bytes: &[u8]) -> Word {
    let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | Word::from(byte));
    if ty == Type::BOOL { (word != 0).into() } else { arith::width(ty).wrap(word) }
}
