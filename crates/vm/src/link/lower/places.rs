//! Loads and stores. Without the cache, a property is found by name each time that it is used.
//!
//! The general way to a `@fold` property is the fold table. Where the class is known, or every class that the object
//! could have agrees, the table is read here instead, which leaves a constant or a plain field.

use bpvm_bytecode::{Name, Place, PlaceBase, Reg};
use bpvm_object::{ClassId, Kind, Storage, TypeId, WORD};

use super::Lowering;
use crate::Error;
use crate::ir::{Location, Memory, Op, Receiver, RuntimeCall, Var};
use crate::link::assumption::{Assumption, PropertyLayout};

/// How linked code reaches a property, or a path of fields in it.
enum Route {
    /// It is at an offset in the object's body.
    Field(u32, Storage),
    /// The object's declared class keeps it as a constant. `offset` is that of the fields.
    Folded {
        declared: ClassId,
        slot: u32,
        offset: u32,
    },
    ByName,
}

/// Whether linked code can read and write a Rust field in place.
fn is_direct(storage: Storage) -> bool {
    match storage {
        Storage::Script | Storage::F32 | Storage::Int(_) => true,
        Storage::Struct(fields) => fields.iter().all(|&(_, storage)| is_direct(storage)),
        _ => false,
    }
}

/// Whether storing in a Rust field can fail, as for an int that is too large.
fn may_refuse(storage: Storage) -> bool {
    match storage {
        Storage::Struct(fields) => fields.iter().any(|&(_, storage)| may_refuse(storage)),
        _ => matches!(storage, Storage::Int(_)),
    }
}

impl Lowering<'_> {
    pub(super) fn load(&mut self, dst: Var, place: &Place) -> Result<(), Error> {
        let fields = &place.fields;
        match place.base {
            PlaceBase::Register(register) => self.load_part(dst, self.var(register), fields),
            PlaceBase::Constant(ref symbol) => {
                let (value, ty) = self.program.shared_constant(symbol)?;
                let whole = self.temporary(ty);
                self.embed(whole, value)?;
                self.load_part(dst, whole, fields);
            }
            PlaceBase::Default { class, ref name } => {
                self.code.push(Op::CheckClass { class: self.input(class) });
                let call = RuntimeCall::LoadDefault(name.clone(), fields.clone());
                self.code.runtime(Some(dst), call, &[self.var(class)]);
            }
            PlaceBase::Property { object, ref name } => self.load_property(dst, object, name, fields)?,
            _ => {
                let (memory, ty) = self.memory(&place.base);
                self.code.load(dst, memory, self.path(ty, fields).0);
            }
        }
        Ok(())
    }

    pub(super) fn store(&mut self, place: &Place, src: Var) {
        let fields = &place.fields;
        match place.base {
            PlaceBase::Register(register) => {
                let whole = self.var(register);
                let (offset, ty) = self.path(whole.ty, fields);
                let (part, shift) = self.part(whole, offset, ty);
                if ty == TypeId::BOOL && !fields.is_empty() {
                    self.code.set_byte(part, shift, src);
                } else {
                    self.code.copy(part, src);
                }
            }
            PlaceBase::Property { object, ref name } => {
                self.store_property(self.var(object), self.receiver(object), name, fields, src)
            }
            PlaceBase::Entry { map, key } if fields.is_empty() => {
                let (map, key) = (self.input(map), self.var(key).inputs());
                self.code.push(Op::MapSet { map, key, src: src.inputs() });
            }
            _ => {
                let (memory, ty) = self.memory(&place.base);
                self.store_to(memory, self.path(ty, fields).0, src);
            }
        }
    }

    pub(super) fn store_property(&mut self, object: Var, receiver: Receiver, name: &Name, fields: &[Name], src: Var) {
        match self.route(object, name, fields) {
            Route::Field(offset, storage) if !(matches!(storage, Storage::Struct(_)) && may_refuse(storage)) => {
                self.store_field(receiver, offset, storage, src)
            }
            Route::Folded { slot, offset, .. } => self.store_to(Memory::Folded { object: receiver, slot }, offset, src),
            // A struct that is refused has to be left whole, so the runtime checks all its fields first.
            Route::Field(..) | Route::ByName => {
                self.code.push(Op::CheckObject { object: receiver });
                self.code.runtime(None, RuntimeCall::StoreByName(name.clone(), fields.to_vec()), &[object, src]);
            }
        }
    }

    pub(super) fn store_to(&mut self, memory: Memory, offset: u32, src: Var) {
        let barrier = (!self.program.type_info(src.ty).references.is_empty()).then_some(src.ty);
        self.code.push(Op::Store { to: Location::of(src.ty, memory, offset), src: src.inputs(), barrier });
    }

    /// The registers of the field at a byte offset in a struct, and how many bits into its word it starts.
    pub(super) fn part(&self, whole: Var, offset: u32, ty: TypeId) -> (Var, u8) {
        let words = self.program.type_info(ty).words() as u32;
        let first = if words == 0 { 0 } else { whole.first + offset / WORD as u32 };
        (Var { first, words, ty }, (offset % WORD as u32 * u8::BITS) as u8)
    }

    fn load_property(&mut self, dst: Var, register: Reg, name: &Name, fields: &[Name]) -> Result<(), Error> {
        let (object, receiver) = (self.var(register), self.receiver(register));
        match self.route(object, name, fields) {
            Route::Field(offset, storage) => self.load_field(dst, receiver, offset, storage),
            Route::Folded { declared, slot, offset } => {
                let exact = self.body.exact.filter(|_| receiver.is_self);
                let class = exact.unwrap_or(declared);
                if let Some(start) = self.program.property(class, name).and_then(|property| property.offset) {
                    self.code.load(dst, Memory::Object(receiver), start as u32 + offset);
                } else if exact.is_none() && self.program.holds(Assumption::FoldVaries(declared, name.clone())) {
                    self.code.load(dst, Memory::Folded { object: receiver, slot }, offset);
                } else {
                    let value = self.program.folded_value(class, name, fields)?;
                    if !receiver.is_self {
                        self.code.push(Op::CheckObject { object: receiver });
                    }
                    self.embed(dst, value)?;
                }
            }
            Route::ByName => {
                self.code.push(Op::CheckObject { object: receiver });
                self.code.runtime(Some(dst), RuntimeCall::LoadByName(name.clone(), fields.to_vec()), &[object]);
            }
        }
        Ok(())
    }

    /// Walks the chain to a property.
    fn route(&mut self, object: Var, name: &Name, mut fields: &[Name]) -> Route {
        let &Kind::Object(declared) = self.kind(object) else { return Route::ByName };
        let property = self.program.property(declared, name).filter(|_| self.program.optimizes());
        let Some(PropertyLayout { mut ty, offset, mut storage, fold }) = property else { return Route::ByName };
        let Some(mut offset) = offset else {
            let slot = fold.expect("only a folded property has no offset").slot;
            return Route::Folded { declared, slot, offset: self.path(ty, fields).0 };
        };
        // A Rust struct has a layout of its own.
        while let (Storage::Struct(stored), [name, rest @ ..]) = (storage, fields) {
            let mut pairs = self.program.type_info(ty).structure().own_properties().iter().zip(stored);
            let Some((field, &(inner, kind))) = pairs.find(|(field, _)| field.def.name == *name) else {
                return Route::ByName;
            };
            (offset, storage, ty, fields) = (offset + inner, kind, field.ty, rest);
        }
        if is_direct(storage) { Route::Field(offset as u32 + self.path(ty, fields).0, storage) } else { Route::ByName }
    }

    /// Reads a property, which may be a field of a Rust type.
    fn load_field(&mut self, dst: Var, object: Receiver, offset: u32, storage: Storage) {
        match storage {
            Storage::F32 => self.code.push(Op::LoadF32 { dst: dst.output(), object, offset }),
            Storage::Int(width) => self.code.push(Op::LoadNarrow { dst: dst.output(), object, offset, width }),
            Storage::Struct(stored) => {
                let structure = self.program.type_info(dst.ty).structure().clone();
                // Bools share a word, whose other bytes have to be zero.
                if structure.own_properties().iter().any(|field| field.ty == TypeId::BOOL) {
                    self.code.clear(dst);
                }
                for (&(inner, storage), field) in stored.iter().zip(structure.own_properties()) {
                    let (part, shift) = self.part(dst, field.offset as u32, field.ty);
                    let value = if field.ty == TypeId::BOOL { self.code.bool() } else { part };
                    self.load_field(value, object, offset + inner as u32, storage);
                    if field.ty == TypeId::BOOL {
                        self.code.set_byte(part, shift, value);
                    }
                }
            }
            _ => self.code.load(dst, Memory::Object(object), offset),
        }
    }

    fn store_field(&mut self, object: Receiver, offset: u32, storage: Storage, src: Var) {
        match storage {
            Storage::F32 => self.code.push(Op::StoreF32 { object, offset, src: src.input() }),
            Storage::Int(width) => self.code.push(Op::StoreNarrow { object, offset, width, src: src.input() }),
            Storage::Struct(stored) => {
                let structure = self.program.type_info(src.ty).structure().clone();
                for (&(inner, storage), field) in stored.iter().zip(structure.own_properties()) {
                    let (mut value, _) = self.part(src, field.offset as u32, field.ty);
                    if field.ty == TypeId::BOOL {
                        value = self.code.bool();
                        self.read_field(value, src, field.offset as u32);
                    }
                    self.store_field(object, offset + inner as u32, storage, value);
                }
            }
            _ => self.store_to(Memory::Object(object), offset, src),
        }
    }

    pub(super) fn load_part(&mut self, dst: Var, whole: Var, fields: &[Name]) {
        if fields.is_empty() {
            return self.code.copy(dst, whole);
        }
        self.read_field(dst, whole, self.path(whole.ty, fields).0);
    }

    /// Copies the field at a byte offset out of a struct or a variant.
    pub(super) fn read_field(&mut self, dst: Var, whole: Var, offset: u32) {
        let (part, shift) = self.part(whole, offset, dst.ty);
        if dst.ty == TypeId::BOOL {
            self.code.push(Op::GetByte { shift, dst: dst.output(), src: part.input() });
        } else {
            self.code.copy(dst, part);
        }
    }

    /// The offset and type of a path of fields.
    pub(super) fn path(&self, ty: TypeId, fields: &[Name]) -> (u32, TypeId) {
        fields.iter().fold((0, ty), |(offset, ty), name| {
            let field = self.program.type_info(ty).structure().own_property(name).expect("a path names fields");
            (offset + field.offset as u32, field.ty)
        })
    }

    fn memory(&mut self, base: &PlaceBase) -> (Memory, TypeId) {
        match *base {
            PlaceBase::Global(ref symbol) => {
                let global = self.program.global(&symbol.name);
                (Memory::Global(global.address), global.ty)
            }
            PlaceBase::Cell(cell) => {
                let cell = self.var(cell);
                (Memory::Cell { cell: cell.input(), stride: self.stride(cell) }, self.element_type(cell))
            }
            PlaceBase::Element { array, index } => {
                let (array, index) = (self.var(array), self.input(index));
                (Memory::Element { array: array.input(), index, stride: self.stride(array) }, self.element_type(array))
            }
            PlaceBase::Entry { map, key } => {
                (Memory::Entry { map: self.input(map), key: self.var(key).inputs() }, self.element_type(self.var(map)))
            }
            _ => unreachable!("the caller deals with the other bases"),
        }
    }
}
