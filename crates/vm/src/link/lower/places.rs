//! Loads and stores. The common sizes of each kind of place have an instruction of their own, and the rest go through
//! an address. Without the cache, a property is found by name each time that it is used.

use bpvm_bytecode::{FieldPath, Name, Place, PlaceBase};
use bpvm_object::{Kind, Storage, TypeId, Value, WORD};

use super::Lowering;
use crate::link::ir::Var;
use crate::members::{property, property_or_event};
use crate::op::{Address, Element, Field, In, In3, Ins, Op, Out3, Receiver, Top};
use crate::{Error, library};

/// Memory that holds values as registers do.
#[derive(Clone, Copy)]
pub(super) enum Memory {
    Global(usize),
    Field(Receiver),
    Folded { object: Receiver, slot: u32 },
    Element { array: In, index: In, stride: u32 },
    Entry { map: In, key: Ins },
}

/// What sort of instruction moves a value of some type.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    Bool,
    Word,
    Reference,
    Vec3,
    Other,
}

impl Lowering<'_> {
    pub(super) fn load(&mut self, dst: Var, place: &Place) -> Result<(), Error> {
        let fields = &place.fields;
        match place.base {
            PlaceBase::Register(register) => self.load_part(dst, self.var(register), fields),
            PlaceBase::Constant(ref name) => {
                let (value, ty) = self.program.shared_constant(name)?;
                let whole = self.temporary(ty);
                self.embed(whole, value)?;
                self.load_part(dst, whole, fields);
            }
            PlaceBase::Default { class, ref name } => {
                self.push(Op::CheckClass { class: self.input(class) });
                let (name, fields) = (name.clone(), fields.clone());
                self.routine(Some(dst), &[self.var(class)], move |args| {
                    let (heap, class) = (args.heap(), library::class(args, 0));
                    if let Some(component) = heap.class(class).component(&name) {
                        return Ok(Value::Class(component));
                    }
                    Ok(heap.deep_copy(heap.defaults(class).get_path(property(heap, class, &name)?, &fields)?)?)
                });
            }
            PlaceBase::Property { object, ref name } => {
                if !self.load_folded(dst, object, name, fields)? {
                    self.load_property(dst, self.var(object), self.receiver(object), name, fields);
                }
            }
            _ => {
                let (memory, ty) = self.memory(&place.base);
                self.load_from(dst, memory, self.path(ty, fields).0);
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
                    self.push(Op::SetByte { shift, dst: part.output(), word: part.input(), src: src.input() });
                } else {
                    self.copy(part, src);
                }
            }
            PlaceBase::Property { object, ref name } => {
                self.store_property(self.var(object), self.receiver(object), name, fields, src)
            }
            PlaceBase::Entry { map, key } if fields.is_empty() => {
                let (map, key) = (self.input(map), self.var(key).inputs());
                self.push(Op::MapSet { map, key, src: src.inputs(), top: Top::default() });
            }
            _ => {
                let (memory, ty) = self.memory(&place.base);
                self.store_to(memory, self.path(ty, fields).0, src);
            }
        }
    }

    pub(super) fn store_property(&mut self, object: Var, receiver: Receiver, name: &Name, fields: &[Name], src: Var) {
        if let Some((_, memory, offset)) = self.folded(object, receiver, name, fields) {
            return self.store_to(memory, offset, src);
        }
        if let Some((offset, storage)) = self.property_place(object, name, fields) {
            return self.store_field(Field { object: receiver, offset }, storage, src);
        }
        self.push(Op::CheckObject { object: receiver });
        let (name, fields) = (name.clone(), fields.to_vec());
        self.routine(None, &[object, src], move |args| {
            let object = library::object(args, 0);
            object.block()?.set_path(property(args.heap(), object.class().id, &name)?, &fields, &args.get(1))?;
            Ok(Value::None)
        });
    }

    pub(super) fn pin(&mut self, object: Option<Var>, path: &Name) {
        self.push_routine(None, object.as_slice(), library::pinning(FieldPath::parse(path)), true);
    }

    /// Reads a value that is `offset` bytes past an address.
    pub(super) fn load_at(&mut self, dst: Var, address: In, offset: u32) {
        self.push(match dst.ty {
            TypeId::BOOL => Op::LoadBoolAt { dst: dst.output(), address, offset },
            _ => Op::LoadAt { dst: dst.outputs(), address, offset },
        });
    }

    /// Writes a value of whole words `offset` bytes past an address, through the barrier.
    pub(super) fn store_at(&mut self, address: In, offset: u32, src: Var) {
        if !self.program.type_info(src.ty).references.is_empty() {
            self.push(Op::ShadeAt { address, offset, ty: src.ty });
        }
        self.push(Op::StoreAt { address, offset, src: src.inputs() });
    }

    /// The registers of the field at a byte offset in a struct, and how many bits into its word it starts.
    pub(super) fn part(&self, whole: Var, offset: u32, ty: TypeId) -> (Var, u8) {
        let words = self.program.type_info(ty).words() as u32;
        let first = if words == 0 { 0 } else { whole.first + offset / WORD as u32 };
        (Var { first, words, ty }, (offset % WORD as u32 * u8::BITS) as u8)
    }

    fn load_property(&mut self, dst: Var, object: Var, receiver: Receiver, name: &Name, fields: &[Name]) {
        if let Some((offset, storage)) = self.property_place(object, name, fields) {
            return self.load_field(dst, Field { object: receiver, offset }, storage);
        }
        self.push(Op::CheckObject { object: receiver });
        let (name, fields) = (name.clone(), fields.to_vec());
        self.routine(Some(dst), &[object], move |args| {
            let object = library::object(args, 0);
            Ok(object.block()?.get_path(property_or_event(args.heap(), object.class().id, &name)?, &fields)?)
        });
    }

    /// Walks the chain to a property. It gives no offset if the value has to be reached by reflection.
    fn property_place(&mut self, object: Var, name: &Name, mut fields: &[Name]) -> Option<(u32, Storage)> {
        let &Kind::Object(class) = self.kind(object) else { return None };
        let property = self.program.property(class, name)?;
        let (mut offset, mut storage, mut ty) = (property.offset?, property.storage, property.ty);
        while let (Storage::Struct(stored), [name, rest @ ..]) = (storage, fields) {
            let mut declared = self.program.type_info(ty).structure().own_properties().iter().zip(stored);
            let (field, &(inner, kind)) = declared.find(|(field, _)| field.def.name == *name)?;
            (offset, storage, ty, fields) = (offset + inner, kind, field.ty, rest);
        }
        let is_direct = ty.is_vector() || matches!(storage, Storage::Script | Storage::F32 | Storage::Int(_));
        (self.program.optimizes() && is_direct).then(|| (offset as u32 + self.path(ty, fields).0, storage))
    }

    fn load_field(&mut self, dst: Var, field: Field, storage: Storage) {
        match storage {
            Storage::F32 => self.push(Op::LoadFieldF32 { dst: dst.output(), field }),
            Storage::Int(width) => self.push(Op::LoadFieldNarrow { width, dst: dst.output(), field }),
            Storage::Struct(axes) => {
                each_axis(dst, field, axes).for_each(|(dst, field, storage)| self.load_field(dst, field, storage))
            }
            _ => self.load_from(dst, Memory::Field(field.object), field.offset),
        }
    }

    fn store_field(&mut self, field: Field, storage: Storage, src: Var) {
        match storage {
            Storage::F32 => self.push(Op::StoreFieldF32 { field, src: src.input() }),
            Storage::Int(width) => self.push(Op::StoreFieldNarrow { width, field, src: src.input() }),
            Storage::Struct(axes) => {
                each_axis(src, field, axes).for_each(|(src, field, storage)| self.store_field(field, storage, src))
            }
            _ => self.store_to(Memory::Field(field.object), field.offset, src),
        }
    }

    pub(super) fn load_part(&mut self, dst: Var, whole: Var, fields: &[Name]) {
        let (offset, ty) = self.path(whole.ty, fields);
        let (part, shift) = self.part(whole, offset, ty);
        if ty == TypeId::BOOL && !fields.is_empty() {
            self.push(Op::GetByte { shift, dst: dst.output(), src: part.input() });
        } else {
            self.copy(dst, part);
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
            PlaceBase::Global(ref name) => {
                let global = self.program.global(name);
                (Memory::Global(global.address), global.ty)
            }
            PlaceBase::Element { array, index } => {
                let (array, index) = (self.var(array), self.input(index));
                (Memory::Element { array: array.input(), index, stride: self.stride(array) }, self.element_type(array))
            }
            PlaceBase::Entry { map, key } => {
                (Memory::Entry { map: self.input(map), key: self.var(key).inputs() }, self.element_type(self.var(map)))
            }
            _ => unreachable!("the caller deals with the other roots"),
        }
    }

    fn width(&self, ty: TypeId) -> Width {
        let info = self.program.type_info(ty);
        match (info.size, info.references.is_empty()) {
            (1, _) => Width::Bool,
            (WORD, true) => Width::Word,
            (WORD, false) => Width::Reference,
            _ if ty == TypeId::VEC3 => Width::Vec3,
            _ => Width::Other,
        }
    }

    pub(super) fn load_from(&mut self, var: Var, memory: Memory, offset: u32) {
        let (dst, width) = (var.output(), self.width(var.ty));
        let op = match (memory, width) {
            (Memory::Global(address), Width::Word | Width::Reference) => {
                Op::LoadGlobal { dst, global: Address::from_word(address + offset as usize) }
            }
            (Memory::Field(object), Width::Word | Width::Reference) => {
                Op::LoadField { dst, field: Field { object, offset } }
            }
            (Memory::Folded { object, slot }, Width::Word | Width::Reference) => {
                Op::LoadFolded { dst, object, slot, offset }
            }
            (Memory::Field(object), Width::Bool) => Op::LoadFieldBool { dst, field: Field { object, offset } },
            (Memory::Field(object), Width::Vec3) => {
                Op::LoadFieldVec3 { dst: Out3(var.first), field: Field { object, offset } }
            }
            (Memory::Element { array, index, stride }, _) => {
                let element = Element { array, index, stride, offset };
                match width {
                    Width::Bool => Op::LoadElementBool { dst, element },
                    Width::Word | Width::Reference => Op::LoadElement { dst, element },
                    Width::Vec3 | Width::Other => Op::LoadElements { dst: var.outputs(), element },
                }
            }
            (Memory::Entry { map, key }, Width::Word | Width::Reference | Width::Vec3 | Width::Other) => {
                Op::MapLoad { dst: var.outputs(), map, key, offset }
            }
            _ => {
                let address = self.address(memory, false);
                return self.load_at(var, address, offset);
            }
        };
        self.push(op);
    }

    fn store_to(&mut self, memory: Memory, offset: u32, var: Var) {
        let (src, width) = (var.input(), self.width(var.ty));
        let field = |object: Receiver| Field { object, offset };
        let op = match (memory, width) {
            (Memory::Global(address), Width::Word) => {
                Op::StoreGlobal { src, global: Address::from_word(address + offset as usize) }
            }
            (Memory::Field(object), Width::Word) => Op::StoreField { field: field(object), src },
            (Memory::Field(object), Width::Bool) => Op::StoreFieldBool { field: field(object), src },
            (Memory::Field(object), Width::Reference) => Op::StoreFieldReference { field: field(object), src },
            (Memory::Field(object), Width::Vec3) => Op::StoreFieldVec3 { field: field(object), src: In3(var.first) },
            (Memory::Element { array, index, stride }, Width::Word | Width::Bool | Width::Reference) => {
                let element = Element { array, index, stride, offset };
                match width {
                    Width::Bool => Op::StoreElementBool { element, src },
                    Width::Reference => Op::StoreElementReference { element, src },
                    _ => Op::StoreElement { element, src },
                }
            }
            (Memory::Element { array, index, stride }, _) if self.program.type_info(var.ty).references.is_empty() => {
                Op::StoreElements { element: Element { array, index, stride, offset }, src: var.inputs() }
            }
            (_, Width::Bool) => Op::StoreBoolAt { address: self.address(memory, true), offset, src },
            _ => {
                let address = self.address(memory, true);
                return self.store_at(address, offset, var);
            }
        };
        self.push(op);
    }

    fn address(&mut self, memory: Memory, writes: bool) -> In {
        let address = self.temporary(TypeId::INT);
        let dst = address.output();
        self.push(match memory {
            Memory::Global(address) => Op::Const { dst, value: address as u64 },
            Memory::Field(object) => Op::FieldAddress { dst, object },
            Memory::Folded { object, slot } => Op::FoldedAddress { writes, dst, object, slot },
            Memory::Element { array, index, stride } => {
                Op::ElementAddress { writes, dst, element: Element { array, index, stride, offset: 0 } }
            }
            Memory::Entry { map, key } => Op::EntryAddress { writes, dst, map, key },
        });
        address.input()
    }
}

/// The register and the place of each axis of a Rust vector.
fn each_axis(vector: Var, field: Field, axes: &[(usize, Storage)]) -> impl Iterator<Item = (Var, Field, Storage)> {
    (vector.first..).zip(axes).map(move |(first, &(offset, storage))| {
        (Var { first, words: 1, ty: TypeId::FLOAT }, Field { offset: field.offset + offset as u32, ..field }, storage)
    })
}
