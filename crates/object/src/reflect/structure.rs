//! Structs and their properties. A struct holds only its own properties and a pointer to its super struct, so a lookup
//! by name walks the chain. What creation and collection need of the whole chain is worked out once, here.
//!
//! A struct never changes. A reload gives a class a new one, and the old one stays valid for reading old instances.

use std::sync::Arc;

use bpvm_bytecode::{Annotations, Name, PropertyDef, Symbol};
use hashbrown::HashMap;

use super::types::Types;
use crate::{NativeClass, NativeType, Storage, TypeId, WORD};

/// Anything that reflection can name and document.
pub trait Field {
    fn name(&self) -> &Name;
    fn annotations(&self) -> &Annotations;
}

/// Describes a value at an offset in a block. Its operations on a block are in [`Block`](crate::Block).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Property {
    pub def: PropertyDef,
    pub ty: TypeId,
    /// In bytes, from the start of the instance or struct.
    pub offset: usize,
    pub size: usize,
    pub storage: Storage,
}

/// The layout of a struct value or of a class's instances.
#[derive(Debug)]
pub struct Struct {
    pub symbol: Symbol,
    pub super_struct: Option<Arc<Struct>>,
    annotations: Annotations,
    properties: Vec<Property>,
    by_name: HashMap<Name, usize>,
    /// The end of the last property, where a descendant's first may go.
    end: usize,
    pub(crate) size: usize,
    pub(crate) align: usize,
    /// The Rust values in an instance and their offsets, ancestors' first.
    pub(crate) natives: Box<[(usize, NativeType)]>,
    /// The properties inside those values.
    pub(crate) native_properties: Box<[Property]>,
    /// The places in those properties that the collector looks at.
    pub(crate) native_traced: Box<[(usize, Storage)]>,
    /// Where script properties begin.
    pub(crate) native_size: usize,
    /// The positions of the words that are references, over the whole chain.
    pub(crate) references: Box<[u32]>,
    /// The offset and type of each property that a plain copy would share, over the whole chain.
    pub(crate) containers: Box<[(usize, TypeId)]>,
}

impl Struct {
    /// This struct, then its ancestors.
    pub fn chain(&self) -> impl Iterator<Item = &Struct> {
        std::iter::successors(Some(self), |structure| structure.super_struct.as_deref())
    }

    /// The properties that this struct declares, in order.
    pub fn own_properties(&self) -> &[Property] {
        &self.properties
    }

    /// Every property, ancestors' first.
    pub fn properties(&self) -> impl Iterator<Item = &Property> {
        self.chain().collect::<Vec<_>>().into_iter().rev().flat_map(Struct::own_properties)
    }

    pub fn own_property(&self, name: &str) -> Option<&Property> {
        self.by_name.get(name).map(|&index| &self.properties[index])
    }

    /// Walks the chain to the struct that declares a property.
    pub fn find_property(&self, name: &str) -> Option<&Property> {
        self.chain().find_map(|structure| structure.own_property(name))
    }

    /// The bytes in a value or an instance.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The bytes of an instance that are Rust values.
    pub fn native_size(&self) -> usize {
        self.native_size
    }

    /// Whether an instance holds a Rust value of this type.
    #[inline]
    pub fn has_native_part<T: 'static>(&self) -> bool {
        self.natives.iter().any(|(_, part)| part.is::<T>())
    }

    /// Whether an instance is made by copying bytes and nothing else.
    pub fn is_plain(&self) -> bool {
        self.natives.is_empty() && self.containers.is_empty()
    }

    /// Whether this very description, not just one of the same name, is in the chain.
    pub(crate) fn declares(&self, property: &Property) -> bool {
        self.chain().any(|structure| structure.properties.as_ptr_range().contains(&std::ptr::from_ref(property)))
    }

    pub(crate) fn of_fields(
        types: &Types,
        symbol: Symbol,
        annotations: Annotations,
        fields: impl IntoIterator<Item = (PropertyDef, TypeId)>,
    ) -> Self {
        Self::lay_out(types, symbol, annotations, None, None, fields)
    }

    /// Places properties after those of the super struct: inside a new native part if there is one, and otherwise in
    /// declaration order, each at its alignment.
    pub(crate) fn lay_out(
        types: &Types,
        symbol: Symbol,
        annotations: Annotations,
        super_struct: Option<Arc<Struct>>,
        native: Option<&NativeClass>,
        declared: impl IntoIterator<Item = (PropertyDef, TypeId)>,
    ) -> Self {
        let parent = super_struct.as_deref();
        let mut end = parent.map_or(0, |parent| parent.end);
        let mut align = parent.map_or(WORD, |parent| parent.align);
        let mut native_size = parent.map_or(0, |parent| parent.native_size);
        let mut natives = parent.map_or(Vec::new(), |parent| parent.natives.to_vec());
        let mut native_properties = parent.map_or(Vec::new(), |parent| parent.native_properties.to_vec());
        let mut references = parent.map_or(Vec::new(), |parent| parent.references.to_vec());
        let mut containers = parent.map_or(Vec::new(), |parent| parent.containers.to_vec());

        let properties: Vec<Property> = if let Some(native) = native {
            let layout = native.ty().layout();
            let start = end.next_multiple_of(layout.align());
            natives.push((start, native.ty()));
            align = align.max(layout.align());
            native_size = (start + layout.size()).next_multiple_of(WORD);
            end = native_size;
            let place = |(def, ty): (PropertyDef, TypeId)| {
                let field = native.field(&def);
                Property { offset: start + field.offset(), size: field.size(), storage: field.storage(), def, ty }
            };
            declared.into_iter().map(place).inspect(|property| native_properties.push(property.clone())).collect()
        } else {
            let place = |(def, ty): (PropertyDef, TypeId)| {
                let offset = end.next_multiple_of(types[ty].align());
                end = offset + types[ty].size;
                Property { def, ty, offset, size: types[ty].size, storage: Storage::Script }
            };
            declared.into_iter().map(place).collect()
        };
        for property in properties.iter().filter(|property| property.storage == Storage::Script) {
            property.trace(types, &mut references);
            if types[property.ty].has_containers {
                containers.push((property.offset, property.ty));
            }
        }
        let mut native_traced = Vec::new();
        native_properties.iter().for_each(|property| property.storage.trace(property.offset, &mut native_traced));
        Self {
            symbol,
            super_struct,
            annotations,
            by_name: properties.iter().zip(0..).map(|(property, index)| (property.name().clone(), index)).collect(),
            properties,
            end,
            size: end.next_multiple_of(align),
            align,
            natives: natives.into(),
            native_properties: native_properties.into(),
            native_traced: native_traced.into(),
            native_size,
            references: references.into(),
            containers: containers.into(),
        }
    }
}

impl Property {
    /// Lists the words of a block in which this property keeps references.
    fn trace(&self, types: &Types, words: &mut Vec<u32>) {
        words.extend(types[self.ty].references.iter().map(|word| word + (self.offset / WORD) as u32));
    }
}

impl Field for Property {
    fn name(&self) -> &Name {
        &self.def.name
    }

    fn annotations(&self) -> &Annotations {
        &self.def.annotations
    }
}

impl Field for Struct {
    fn name(&self) -> &Name {
        &self.symbol.name
    }

    fn annotations(&self) -> &Annotations {
        &self.annotations
    }
}
