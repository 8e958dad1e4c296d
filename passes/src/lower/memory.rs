//! Allocates, writes and reads objects, on the heap or in static data.

use groat_ir::BinaryOp;

use super::Lowering;
use super::emit::{NULL, Parts, at, bits, simplified, word};
use super::layout::{Container, Placement, Word};
use crate::lowered::{Address, Data, DataKind, DataObject, ObjectKind, Op, Region, Scalar, Service, Value, state};

/// The bytes of a pool past which it is a table, and not a constant or two.
const LARGE_POOL: usize = 1024;

/// The bytes past which a pool takes no more, so that a table can be compiled in parts.
const FULL_POOL: usize = 128 << 10;

/// When the fields of a new object are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Filled {
    /// Before anything else is allocated.
    AtOnce,
    /// Perhaps after other allocations, as in a `rec` group.
    Later,
}

impl Lowering<'_> {
    pub(super) fn new_data(&mut self, name: &str, kind: DataKind, bytes: Vec<u8>) -> Data {
        self.program.data.push(DataObject { name: name.into(), kind, bytes, relocations: Vec::new() })
    }

    /// Static data that is shared by name, and has at least this size.
    pub(super) fn shared_data(&mut self, name: &'static str, kind: DataKind, bytes: usize) -> Data {
        let data = self.shared.get(name).copied().unwrap_or_else(|| self.new_data(name, kind, Vec::new()));
        self.shared.insert(name, data);
        let contents = &mut self.program.data[data].bytes;
        contents.resize(contents.len().max(bytes), 0);
        data
    }

    /// A C string.
    pub(super) fn text(&mut self, text: String) -> Value {
        let data = self.texts.get(&text).copied().unwrap_or_else(|| {
            let data = self.new_data("text", DataKind::Text, text.bytes().chain([0]).collect());
            self.texts.insert(text, data);
            data
        });
        Value::Data(data, 0)
    }

    /// `message` and then the current location, as a trap shows them.
    pub(super) fn located_text(&mut self, message: &str) -> Value {
        self.text(match self.location {
            Some(at) => format!("{message} at {}:{}:{}", self.program.files[at.file], at.line, at.column),
            None => message.into(),
        })
    }

    /// Runs `build`, whose operands must all be constants, with the objects that it makes going into static data.
    ///
    /// They share a pool with one another, and in a bulky function with all of its own. With one pool for the program,
    /// an edit anywhere would move them all.
    pub(super) fn statically<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.is_static, true);
        let built = build(self);
        self.is_static = before;
        if !before && !self.is_bulky {
            self.pools = [None; 2];
        }
        built
    }

    pub(super) fn load(&mut self, address: Address, region: Region) -> Value {
        self.compute(Op::Load { address: simplified(address), region }, self.program.regions[region].scalar)
    }

    pub(super) fn store(&mut self, address: Address, region: Region, value: Value) {
        let scalar = self.program.regions[region].scalar;
        let (address, value) = (simplified(address), self.coerce(value, scalar));
        match (address.base, value) {
            (Value::Data(data, offset), Value::Bits(_, value)) if self.is_static => {
                let size = scalar.bytes() as usize;
                self.program.data[data].bytes[offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
            }
            (Value::Data(data, offset), _) if self.is_static => {
                self.program.data[data].relocations.push((offset, value))
            }
            _ => drop(self.push(Op::Store { address, region, value }, &[])),
        }
    }

    pub(super) fn load_word(&mut self, address: Address, word: Word) -> Value {
        let region = self.region(word);
        self.load(address, region)
    }

    pub(super) fn store_word(&mut self, address: Address, word: Word, value: Value) {
        let region = self.region(word);
        self.store(address, region, value);
    }

    pub(super) fn load_slots(&mut self, start: Address, slots: &[Placement]) -> Parts {
        let load = |slot: &Placement| {
            let stored = self.load(Address { offset: start.offset + slot.offset as i32, ..start }, slot.region);
            self.coerce(stored, slot.scalar)
        };
        slots.iter().map(load).collect()
    }

    pub(super) fn store_slots(&mut self, start: Address, slots: &[Placement], parts: &[Value]) {
        for (slot, &part) in slots.iter().zip(parts) {
            self.store(Address { offset: start.offset + slot.offset as i32, ..start }, slot.region, part);
        }
    }

    pub(super) fn runtime_field(&self, offset: u32) -> Address {
        at(Value::Data(self.program.state, offset), 0)
    }

    /// Adds one object to the statistics.
    pub(super) fn count(&mut self, bytes: Value) {
        if self.options.count_allocations && !self.is_static {
            for (offset, amount) in [(state::ALLOCATIONS, word(1)), (state::ALLOCATED_BYTES, bytes)] {
                let before = self.load_word(self.runtime_field(offset), Word::Runtime);
                let after = self.binary(BinaryOp::Add, before, amount);
                self.store_word(self.runtime_field(offset), Word::Runtime, after);
            }
        }
    }

    /// Uninitialized memory of a whole number of words, which is not counted.
    pub(super) fn allocate(&mut self, bytes: u32, kind: ObjectKind) -> Value {
        if self.is_static {
            self.allocate_static(bytes as usize, kind == ObjectKind::Mutable)
        } else if bytes <= state::MAX_INLINE_BYTES {
            self.compute(Op::Allocate { bytes, kind }, Scalar::Ptr)
        } else {
            self.service(Service::Allocate, &[word(bytes.into()), bits(Scalar::I32, kind as u64)])[0]
        }
    }

    /// Room in a pool. Anything mutable is a root.
    fn allocate_static(&mut self, bytes: usize, is_mutable: bool) -> Value {
        let open = self.pools[usize::from(is_mutable)].filter(|&pool| self.program.data[pool].bytes.len() < FULL_POOL);
        let pool = open.unwrap_or_else(|| match is_mutable {
            true => self.new_data("objects", DataKind::Mutable, Vec::new()),
            false => self.new_data("constants", DataKind::Constant, Vec::new()),
        });
        self.pools[usize::from(is_mutable)] = Some(pool);
        self.roots.extend(is_mutable.then_some(pool));
        let contents = &mut self.program.data[pool].bytes;
        let start = contents.len();
        contents.resize(start + bytes, 0);
        Value::Data(pool, start as u32)
    }

    /// A string is data of its own, which reads well in C, unless it is one of very many.
    pub(super) fn static_string(&mut self, text: &[u8]) -> Value {
        let mut bytes = [&(text.len() as u64).to_le_bytes(), text].concat();
        bytes.resize(bytes.len().next_multiple_of(8), 0);
        let pools = self.pools.iter().flatten();
        if pools.map(|&pool| self.program.data[pool].bytes.len()).sum::<usize>() < LARGE_POOL {
            return Value::Data(self.new_data("string", DataKind::Constant, bytes), 0);
        }
        let start = self.allocate_static(bytes.len(), false);
        if let Value::Data(pool, offset) = start {
            self.program.data[pool].bytes[offset as usize..].copy_from_slice(&bytes);
        }
        start
    }

    /// The pointer to a new object, for [`Self::fill`]. One without fields, identity or state is static.
    pub(super) fn reserve(&mut self, place: Container, filled: Filled) -> Value {
        let record = self.record(place);
        let start = if self.is_shared(place) {
            self.shared_object(place)
        } else {
            let is_late = filled == Filled::Later && record.kind == ObjectKind::Frozen;
            let bytes = record.bytes.max(1).next_multiple_of(8);
            let is_written = self.is_static && matches!(place, Container::Ref(_));
            let start = self.allocate(bytes, if is_late || is_written { ObjectKind::Mutable } else { record.kind });
            self.count(word(bytes.into()));
            start
        };
        self.offset(at(start, record.low_bits as i32))
    }

    pub(super) fn is_shared(&mut self, place: Container) -> bool {
        self.record(place).slots.is_empty()
            && !matches!(place, Container::Ref(_) | Container::Thunk(_) | Container::Global(_))
    }

    fn shared_object(&mut self, place: Container) -> Value {
        if let Some(&object) = self.statics.get(&place) {
            return object;
        }
        let header = self.record(place).header;
        let object = self.statically(|this| {
            let object = this.allocate(8, ObjectKind::Plain);
            header.into_iter().for_each(|(word, value)| this.store_word(at(object, 0), word, value));
            object
        });
        self.statics.insert(place, object);
        object
    }

    /// Writes the header and all the fields of an object.
    pub(super) fn fill(&mut self, place: Container, pointer: Value, parts: &[Value]) {
        if self.is_shared(place) {
            return;
        }
        let record = self.record(place);
        let start = at(pointer, -(record.low_bits as i32));
        if let Some((word, value)) = record.header {
            self.store_word(start, word, value);
        }
        self.store_slots(start, &record.slots, parts);
        // The room for a thunk's value must not keep alive what was there before.
        if let Container::Thunk(_) = place {
            for offset in (8 + 8 * parts.len() as u32..record.bytes).step_by(8) {
                self.store_word(at(pointer, offset as i32), Word::Thunk, NULL);
            }
        }
    }

    pub(super) fn create(&mut self, place: Container, parts: &[Value]) -> Value {
        let pointer = self.reserve(place, Filled::AtOnce);
        self.fill(place, pointer, parts);
        pointer
    }

    /// Reads all the fields of an object.
    pub(super) fn read(&mut self, place: Container, pointer: Value) -> Parts {
        let record = self.record(place);
        self.load_slots(at(pointer, -(record.low_bits as i32)), &record.slots)
    }

    /// The static data of a global or of the exception.
    pub(super) fn variable(&mut self, place: Container) -> Value {
        if let Some(&address) = self.statics.get(&place) {
            return address;
        }
        let record = self.record(place);
        let name = if let Container::Global(global) = place { &self.module[global].name } else { "exception" };
        let data = self.new_data(name, DataKind::Mutable, vec![0; record.bytes.max(1).next_multiple_of(8) as usize]);
        if record.kind != ObjectKind::Plain {
            self.roots.insert(data);
        }
        self.statics.insert(place, Value::Data(data, 0));
        Value::Data(data, 0)
    }

    /// Packs a value into one word: its only scalar, or else a pointer to a cell, which is not counted.
    pub(super) fn pack_word(&mut self, ty: groat_ir::Type, parts: &[Value]) -> Value {
        if let [part] = *parts {
            return self.coerce(part, Scalar::Ptr);
        }
        let record = self.record(Container::Cell(ty));
        let cell = self.allocate(record.bytes.max(1).next_multiple_of(8), record.kind);
        self.store_slots(at(cell, 0), &record.slots, parts);
        cell
    }

    pub(super) fn unpack_word(&mut self, ty: groat_ir::Type, word: Value) -> Parts {
        match self.shapes.of(ty).parts[..] {
            [part] => Parts::from_slice(&[self.coerce(word, part.scalar)]),
            _ => self.read(Container::Cell(ty), word),
        }
    }
}
