//! What restoring a save needs beyond a reload: to bring another program's types and values into this heap, so that
//! they can be converted like those of any earlier program.
//!
//! See [`staging`](super::staging) for the invariants. Such values always have the layout of their type, but are well
//! typed only once they are converted, and until then nothing that lasts refers to them.

use std::any::Any;
use std::sync::Arc;

use bpvm_bytecode::{Annotations, EnumDef, PropertyDef, Symbol};

use crate::{
    ClassId, Fault, Heap, Kind, Migration, NativeType, Object, PinSet, Selector, Staging, TypeId, Typing, VariantFields,
};

impl Staging<'_> {
    /// A new enum that no program has. One with data has no layout until it is [defined](Self::define_variants).
    pub fn declare_enum(&mut self, def: Arc<EnumDef>) -> TypeId {
        let id = self.heap.types.declare(Kind::of_enum(&def));
        self.heap.types.define_enum(id, &def);
        id
    }

    /// A new struct that no program has. It is empty until it is [defined](Self::define_struct).
    pub fn declare_struct(&mut self, symbol: Symbol, annotations: Annotations) -> TypeId {
        let id = self.heap.types.declare(Kind::Struct);
        self.heap.types.define_struct(id, symbol, annotations, [], false);
        id
    }

    /// Gives a declared struct its fields, before any value of it exists and after the types that it holds inline.
    pub fn define_struct(&mut self, id: TypeId, fields: Vec<(PropertyDef, TypeId)>, parks: bool) {
        assert!(!self.typing().is_current(id), "a struct of the program");
        let declared = self.heap.types[id].structure().clone();
        self.heap.types.define_struct(id, declared.symbol.clone(), declared.annotations().clone(), fields, parks);
    }

    /// As [`Staging::define_struct`], for an enum with data. It takes the fields of each variant.
    pub fn define_variants(&mut self, id: TypeId, fields: VariantFields, parks: bool) -> Result<(), Fault> {
        assert!(!self.typing().is_current(id), "an enum of the program");
        self.heap.types.define_variants(id, fields, parks)
    }

    /// A new id for a class that the program lacks, as if a reload had removed it.
    pub fn retire_class(&mut self, symbol: Symbol, parent: ClassId) -> ClassId {
        let schema = &mut self.heap.schema;
        let id = ClassId::from_index(schema.classes.len());
        schema.classes.push(None);
        schema.retired.insert(id, (symbol, parent));
        id
    }

    /// Notes that a function value is going to have this name.
    pub fn name_function(&mut self, name: &str) -> Selector {
        let selector = self.heap.selector(name);
        self.heap.note_named_by_a_value(selector);
        selector
    }
}

impl<'h> Migration<'h> {
    /// The rules for reading a save, under which a place takes any object, class, array or map if its type is of that
    /// kind. Such values have to be converted before anything that lasts refers to them.
    pub fn loose_typing(&self) -> Typing<'h> {
        self.typing.loosened()
    }

    /// An object of the new world, with its class's defaults.
    pub fn create(&self, class: ClassId, serial: u64) -> Result<Object<'h>, Fault> {
        assert!(serial != 0, "only default objects and the globals have no number");
        if self.heap.class(class).def.is_opaque {
            return Err(Fault::Opaque(self.heap.class(class).name().clone()));
        }
        Object::numbered(self.heap, class, PinSet::default(), serial)
    }

    /// [`Migration::create`], after which `fill` is given each of the new object's native parts that `parts` lists.
    pub fn create_with_parts<E: From<Fault>>(
        &self,
        class: ClassId,
        serial: u64,
        parts: impl Iterator<Item = NativeType>,
        mut fill: impl FnMut(NativeType, &mut dyn Any) -> Result<(), E>,
    ) -> Result<Object<'h>, E> {
        let object = self.create(class, serial)?;
        for ty in parts {
            if let Some(mut part) = object.erased_part(ty) {
                // SAFETY: nothing else has the new object.
                fill(ty, unsafe { part.as_mut() })?;
            }
        }
        Ok(object)
    }

    /// Has the commit destroy every object of the old world, with no hook run, and number new ones from this count.
    pub fn end_old_world(&mut self, objects_created: u64) {
        self.pending.objects_created = Some(objects_created);
    }
}

impl Heap {
    /// The number of the newest object.
    pub fn objects_created(&self) -> u64 {
        self.objects_created.get()
    }
}
