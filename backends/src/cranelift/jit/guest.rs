//! Values and handles on their way between the host and compiled code.

use std::rc::{Rc, Weak};
use std::{ptr, slice};

use groat_ir::Type;
use groat_ir::host::{Failure, Guest, Handle, Kind, Signature, Value};
use groat_passes::lowered::{Foreign, Func, ObjectKind};

use super::Jit;
use super::instance::Instance;
use super::runtime::{self, State};

/// A sequence's elements follow its length.
const ELEMENTS_OFFSET: u64 = 8;

/// One of the runtime's handles, which the host owns. It does not keep the instance alive.
struct Owned {
    instance: Weak<Instance>,
    root: *mut runtime::Root,
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(instance) = self.instance.upgrade() {
            // SAFETY: the handle is this instance's, and nothing else releases it.
            unsafe { runtime::groat_release_handle(instance.image.state, self.root) }
        }
    }
}

impl groat_ir::host::Executor for Jit {}

impl Guest for Jit {
    fn run_main(&mut self) -> Result<i32, Failure> {
        let instance = self.open_instance()?;
        let (entry, has_status) = instance.interface.main.ok_or_else(|| misuse("the program has no `main`"))?;
        // SAFETY: `main` takes nothing.
        let status = match unsafe { instance.enter(instance.image.address(entry), &mut [0]) } {
            Ok(word) => Ok(if has_status { word as i32 } else { 0 }),
            Err(Failure::Exit(status)) => Ok(status),
            Err(failure) => Err(failure),
        };
        instance.settle(status)
    }

    fn signature(&self, export: &str) -> Result<Signature, Failure> {
        Ok(self.instance.interface.export(export)?.signature.clone())
    }

    fn call(&mut self, name: &str, args: &[Value]) -> Result<Option<Value>, Failure> {
        let instance = self.open_instance()?;
        let export = instance.interface.export(name)?;
        export.signature.check(name, args)?;
        let mut slots = vec![0; args.len().max(1)];
        for ((slot, &ty), arg) in slots.iter_mut().zip(&export.params).zip(args) {
            *slot = match arg.to_word() {
                Ok(word) => word as u64,
                Err(handle) => self.typed_root(ty, handle)? as u64,
            };
        }
        // SAFETY: each argument has been checked against its parameter's type.
        let word = unsafe { instance.enter(instance.image.address(export.entry), &mut slots) };
        let value = |ty, word| Value::from_word(Kind::of(ty), word as i64).unwrap_or_else(|| self.own(ty, word).into());
        instance.settle(word.map(|word| export.result.map(|ty| value(ty, word))))
    }

    fn new_string(&mut self, bytes: &[u8]) -> Result<Handle, Failure> {
        let mut slots = [self.instance.image.state as u64, bytes.as_ptr() as u64, bytes.len() as u64];
        // SAFETY: these are the slots that the entry expects.
        let root = unsafe { self.instance.enter(new_string as *const u8, &mut slots) }?;
        Ok(self.own(Type::STRING, root))
    }

    fn read_bytes(&self, sequence: &Handle) -> Result<Vec<u8>, Failure> {
        let (start, size) = self.elements(sequence)?;
        // SAFETY: the handle keeps them alive, and the program is not running meanwhile.
        Ok(unsafe { slice::from_raw_parts(start, size) }.to_vec())
    }

    fn write_bytes(&mut self, array: &Handle, bytes: &[u8]) -> Result<(), Failure> {
        let (start, size) = self.elements(array)?;
        let ty = &self.instance.interface.types[&array.ty()];
        if !ty.is_array {
            return Err(self.wrong_handle("an array", array));
        }
        if bytes.len() != size {
            return Err(misuse(format!("the array has {size} bytes, not {}", bytes.len())));
        }
        // SAFETY: as in `read_bytes`, and an array is never constant data.
        let elements = unsafe { slice::from_raw_parts_mut(start, size) };
        elements.copy_from_slice(bytes);
        if ty.element == Some(Type::BOOL) {
            elements.iter_mut().for_each(|byte| *byte = (*byte).min(1));
        }
        Ok(())
    }
}

impl Jit {
    /// The instance, if its code may be entered now.
    fn open_instance(&self) -> Result<&Instance, Failure> {
        if self.instance.is_closed.get() {
            return Err(misuse("only an extern that is declared `any` may call back into the program"));
        }
        Ok(&self.instance)
    }

    /// Calls the host's function for an extern.
    ///
    /// # Safety
    ///
    /// `slots` hold the arguments of the extern of this number, and there is at least one slot.
    pub(super) unsafe fn call_extern(&mut self, index: u32, slots: *mut u64) -> Result<(), Failure> {
        let instance = self.instance.clone();
        let import = &instance.interface.externs[&Func::from_u32(index)];
        instance.is_closed.set(!import.may_call_exports);
        let mut args = Vec::with_capacity(import.params.len());
        for (position, &(ty, crossing)) in import.params.iter().enumerate() {
            // SAFETY: the caller's promise.
            let word = unsafe { slots.add(position).read() };
            args.push(match crossing {
                Foreign::Scalar(_) => Value::from_word(Kind::of(ty), word as i64).expect("the type is a scalar"),
                Foreign::Elements(_) => self.own(ty, self.new_root(word - ELEMENTS_OFFSET)?).into(),
                // SAFETY: the program lends the handle for this call. The host may keep the new one.
                Foreign::Handle(_) => {
                    self.own(ty, self.new_root(unsafe { (*(word as *const runtime::Root)).word })?).into()
                }
            });
        }
        let (Some(result), Some(ty)) = (import.function.call(self, &args)?, import.result) else { return Ok(()) };
        let word = match result.to_word() {
            Ok(word) => word as u64,
            Err(handle) => {
                let root = self.typed_root(ty, handle).map_err(|misuse| Failure::trap(misuse.to_string()))?;
                // SAFETY: the handle is alive. The program releases the new one.
                self.new_root(unsafe { (*root).word })?
            }
        };
        // SAFETY: the caller's promise.
        unsafe { slots.write(word) };
        Ok(())
    }

    /// The address of a new handle of the runtime.
    fn new_root(&self, word: u64) -> Result<u64, Failure> {
        // SAFETY: these are the slots that the entry expects.
        unsafe { self.instance.enter(new_handle as *const u8, &mut [self.instance.image.state as u64, word]) }
    }

    fn own(&self, ty: Type, root: u64) -> Handle {
        Handle::new(ty, Rc::new(Owned { instance: Rc::downgrade(&self.instance), root: root as *mut runtime::Root }))
    }

    fn root(&self, handle: &Handle) -> Result<*mut runtime::Root, Failure> {
        match handle.root::<Owned>() {
            Some(owned) if ptr::eq(owned.instance.as_ptr(), &*self.instance) => Ok(owned.root),
            _ => Err(misuse("the handle belongs to another instance")),
        }
    }

    fn typed_root(&self, ty: Type, handle: &Handle) -> Result<*mut runtime::Root, Failure> {
        let root = self.root(handle)?;
        if handle.ty() != ty {
            return Err(self.wrong_handle(&format!("`{}`", self.instance.interface.types[&ty].name), handle));
        }
        Ok(root)
    }

    /// Where the elements of a sequence of scalars start, and their size in bytes.
    fn elements(&self, handle: &Handle) -> Result<(*mut u8, usize), Failure> {
        let root = self.root(handle)?;
        let stride = match self.instance.interface.types[&handle.ty()].element {
            None => return Err(self.wrong_handle("an array or slice of scalars", handle)),
            Some(Type::BOOL | Type::I8) => 1,
            Some(Type::I16) => 2,
            Some(Type::I32 | Type::F32) => 4,
            Some(_) => 8,
        };
        // SAFETY: the handle is alive, and the word of a sequence is the address of its length.
        unsafe {
            let sequence = (*root).word;
            Ok(((sequence + ELEMENTS_OFFSET) as *mut u8, (sequence as *const usize).read() * stride))
        }
    }

    fn wrong_handle(&self, expected: &str, found: &Handle) -> Failure {
        misuse(format!("expected a handle to {expected}, found `{}`", self.instance.interface.types[&found.ty()].name))
    }
}

fn misuse(message: impl Into<String>) -> Failure {
    Failure::Misuse(message.into())
}

/// An entry from the state and a word to a handle. See Note [No jumps over Rust].
unsafe extern "C" fn new_handle(slots: &mut [u64; 2]) {
    let [state, word] = *slots;
    // SAFETY: the state is that of the running program.
    slots[0] = unsafe { runtime::groat_new_handle(state as State, word) } as u64;
}

/// An entry from the state, the address of some bytes and their number to a handle.
unsafe extern "C" fn new_string(slots: &mut [u64; 3]) {
    let [state, bytes, length] = *slots;
    // SAFETY: the state is that of the running program, and the new string has room for the bytes.
    unsafe {
        let string = runtime::groat_new_sequence(state as State, length, 1, ObjectKind::Plain as i32);
        ptr::copy_nonoverlapping(bytes as *const u8, (string + ELEMENTS_OFFSET) as *mut u8, length as usize);
        slots[0] = runtime::groat_new_handle(state as State, string) as u64;
    }
}
