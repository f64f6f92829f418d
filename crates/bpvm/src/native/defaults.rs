//! Turns the defaults that a host gives as Rust values into constants.
//!
//! Each goes through its ordinary conversion, into a heap that has the host's types and nothing else. So any type that can
//! cross can have a default, and none needs a second conversion for that. A host that has no default and no type of its
//! own to measure does without that heap, and so starts sooner.

use std::sync::Arc;

use bpvm_bytecode::{
    ClassDef, Constant, EnumDef, HostApi, Layout, LayoutBuilder, PropertyDef, StructConstant, StructDef, Symbol, Type,
};
use bpvm_object::{Heap, Natives, TypeId, Value as Raw};

use super::registry::Registry;
use crate::convert::{Built, Target};
use crate::promise::PromiseObject;
use crate::{Actor, Component, Error, Native, Pawn, Result, ToScript};

/// Makes a default's value.
pub(crate) type Maker = Box<dyn for<'h> Fn(Target<'h>) -> Result<Built<'h>> + Send>;

pub(crate) struct PendingDefault {
    pub owner: Symbol,
    pub slot: Slot,
    pub make: Maker,
}

/// Which of a type's defaults it is.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    /// The value is a whole struct, which has the default of each field.
    Whole,
    /// The position of a property or a field. Those of an enum count on from one variant to the next.
    Member(usize),
}

pub(crate) fn maker(value: impl ToScript + Send + 'static) -> Maker {
    Box::new(move |target| value.to_script(target))
}

impl Registry {
    /// Gives every property and field its default, and every class its size. The declarations have been checked.
    pub(super) fn settle_defaults(&mut self) -> Result<()> {
        // Each property of a built-in class has the start value of its type.
        let built_in = [Actor::NAME, Pawn::NAME, Component::NAME, PromiseObject::NAME];
        self.defaults.retain(|default| !built_in.contains(&&*default.owner.name));
        let mut heap = if self.needs_heap() { Some(self.heap_of_types()?) } else { None };
        if let Some(heap) = &mut heap {
            self.evaluate_defaults(heap);
        }
        self.fill_in_start_values();
        self.measure_classes(|ty| match &mut heap {
            Some(heap) => {
                let ty = heap.resolve(ty);
                (heap.type_info(ty).layout(), heap.type_info(ty).has_containers)
            }
            None => (ty.layout().expect("any other type needs the heap"), ty.kind_info().may_be_container),
        });
        Ok(())
    }

    fn needs_heap(&self) -> bool {
        let api = &self.natives.api;
        let mut properties = api.classes.iter().flat_map(|class| &class.properties);
        !(self.defaults.is_empty() && api.structs.is_empty() && api.enums.is_empty())
            || properties.any(|property| property.ty.layout().is_none())
    }

    fn evaluate_defaults(&mut self, heap: &mut Heap) {
        for PendingDefault { owner, slot, make } in std::mem::take(&mut self.defaults) {
            let mut members = members_mut(&mut self.natives.api, &owner);
            let (ty, name) = match slot {
                Slot::Whole => (Type::Struct(owner.clone()), owner.to_string()),
                Slot::Member(position) => (members[position].ty.clone(), format!("{owner}.{}", members[position].name)),
            };
            let ty = heap.resolve(&ty);
            match (evaluate(heap, ty, &make, slot), slot) {
                (Ok(Constant::Struct(whole)), Slot::Whole) => {
                    for (member, (_, default)) in members.into_iter().zip(&whole.fields) {
                        member.default = default.clone();
                    }
                }
                (Ok(default), Slot::Member(position)) => members[position].default = default,
                (Ok(_), Slot::Whole) => unreachable!("the value was checked against the struct"),
                (Err(error), _) => {
                    self.problems.push(format!("the default of `{name}` is refused: {}", error.message()))
                }
            }
        }
    }

    /// The classes have no members there, apart from the part that an opaque value needs.
    fn heap_of_types(&self) -> Result<Heap> {
        let Natives { api, classes, opaque_types, .. } = &self.natives;
        let bare = |class: &Arc<ClassDef>| {
            Arc::new(ClassDef {
                is_opaque: class.is_opaque,
                ..ClassDef::new(class.symbol.clone(), class.parent.clone())
            })
        };
        let opaque = api.classes.iter().filter(|class| class.is_opaque).map(|class| &class.symbol.name);
        let natives = Natives {
            classes: opaque.map(|name| (name.clone(), classes[name].clone())).collect(),
            opaque_types: opaque_types.clone(),
            saved_fields: Default::default(),
            api: HostApi {
                enums: api.enums.clone(),
                structs: api.structs.clone(),
                classes: api.classes.iter().map(bare).collect(),
                functions: Vec::new(),
                library_structs: Vec::new(),
            },
        };
        let mut heap = Heap::new(usize::MAX);
        heap.install_first(&natives, Arc::default())?;
        Ok(heap)
    }

    /// Until now a member that was given no default has had `none`.
    fn fill_in_start_values(&mut self) {
        let api = &self.natives.api;
        let owners = (api.structs.iter().map(|def| &def.symbol))
            .chain(api.enums.iter().map(|def| &def.symbol))
            .chain(api.classes[HostApi::VM_CLASSES..].iter().map(|def| &def.symbol));
        let (owners, structs, enums) = (Vec::from_iter(owners.cloned()), api.structs.clone(), api.enums.clone());
        for owner in &owners {
            for member in members_mut(&mut self.natives.api, owner) {
                member.default = default_of(&structs, &enums, member);
            }
        }
    }

    /// `describe` gives the layout of a type, and whether its values may hold arrays or maps.
    fn measure_classes(&mut self, mut describe: impl FnMut(&Type) -> (Layout, bool)) {
        let Natives { api, classes, .. } = &mut self.natives;
        for position in 0..api.classes.len() {
            let Some(native) = classes.get(&api.classes[position].symbol.name) else { continue };
            let parent = api.classes.iter().find(|def| Some(&def.symbol) == api.classes[position].parent.as_ref());
            let mut instance = LayoutBuilder::after(parent.map_or(0, |parent| parent.native_size));
            let class = Arc::make_mut(&mut api.classes[position]);
            for property in class.properties.iter().filter(|def| !def.flags.fold && native.field(def).is_none()) {
                let (layout, _) = describe(&property.ty);
                instance.append(layout);
            }
            let part = native.ty().layout();
            instance.append_native(Layout { size: part.size(), align: part.align() });
            class.native_size = instance.end();
            for property in class.properties.iter().filter(|def| native.field(def).is_some()) {
                let (_, has_containers) = describe(&property.ty);
                if has_containers {
                    self.problems.push(format!(
                        "`{}.{}` is a Rust field, so a script would change only a copy of the arrays and maps in it: \
                         declare it in `#[bpvm(shared(...))]`",
                        class.symbol, property.name
                    ));
                }
            }
        }
    }
}

/// The properties or fields of a type, in the order of [`Slot::Member`].
fn members_mut<'a>(api: &'a mut HostApi, owner: &Symbol) -> Vec<&'a mut PropertyDef> {
    if let Some(def) = api.structs.iter_mut().find(|def| def.symbol == *owner) {
        return Arc::make_mut(def).fields.iter_mut().collect();
    }
    if let Some(def) = api.enums.iter_mut().find(|def| def.symbol == *owner) {
        return Arc::make_mut(def).variants.iter_mut().flat_map(|variant| &mut variant.fields).collect();
    }
    let class = api.classes.iter_mut().find(|def| def.symbol == *owner).map(Arc::make_mut);
    class.into_iter().flat_map(|class| class.properties.iter_mut().chain(&mut class.accessors)).collect()
}

fn evaluate(heap: &Heap, ty: TypeId, make: &Maker, slot: Slot) -> Result<Constant> {
    let value = Target::apart(heap, ty).make(make)?;
    if !heap.fits(&value, ty) {
        return Err(heap.typing().mismatch(ty, &value).into());
    }
    // A struct has to be `Default` whatever it holds, so its opaque fields just start as `none`.
    if matches!(slot, Slot::Member(_)) && holds_object(&value) {
        return Err(Error::new("it cannot hold an opaque value; one that starts as `none` needs an `Option`"));
    }
    Ok(constant(heap, ty, &value))
}

fn holds_object(value: &Raw<'_>) -> bool {
    match value {
        Raw::Object(_) => true,
        Raw::Array(array) => array.iter().any(|item| holds_object(&item)),
        Raw::Map(map) => map.iter().any(|(key, value)| holds_object(&key) || holds_object(&value)),
        _ => value.fields().is_some_and(|whole| whole.fields().any(|field| holds_object(&field))),
    }
}

/// A constant cannot refer to an object, so an opaque value becomes `none`.
fn constant(heap: &Heap, ty: TypeId, value: &Raw<'_>) -> Constant {
    let fields = |whole: &bpvm_object::StructValue<'_>| -> Vec<_> {
        let pairs = whole.structure().own_properties().iter().zip(whole.fields());
        pairs.map(|(field, value)| (field.name().clone(), constant(heap, field.ty, &value))).collect()
    };
    let axis = |vector: &bpvm_object::StructValue<'_>, position: usize| f64::from_bits(vector.words()[position]);
    match value {
        Raw::None | Raw::Object(_) | Raw::Class(_) | Raw::Function(_) => Constant::None,
        _ if let (TypeId::ANY, Some(own)) = (ty, value.own_type()) => {
            Constant::Any(Arc::new((heap.typing().describe(own), constant(heap, own, value))))
        }
        Raw::Bool(value) => Constant::Bool(*value),
        Raw::Int(value) => Constant::Int(*value),
        Raw::Float(value) => Constant::Float(*value),
        Raw::String(text) => Constant::String(text.as_str().into()),
        Raw::Struct(vector) if vector.ty() == TypeId::VEC2 => Constant::Vec2([0, 1].map(|at| axis(vector, at))),
        Raw::Struct(vector) if vector.ty() == TypeId::VEC3 => Constant::Vec3([0, 1, 2].map(|at| axis(vector, at))),
        Raw::Struct(whole) => Constant::Struct(Arc::new(StructConstant {
            symbol: whole.structure().symbol.clone(),
            fields: fields(whole),
        })),
        Raw::Variant(..) | Raw::DataVariant(_) => {
            let (ty, index) = value.variant().expect("it is a variant");
            let (def, fields) = (heap.type_info(ty).enumeration(), value.fields().map(fields).unwrap_or_default());
            let name = def.variants[index as usize].name.clone();
            Constant::Variant { enumeration: def.symbol.clone(), name, index, fields: fields.into() }
        }
        Raw::Array(array) => {
            Constant::Array(array.iter().map(|item| constant(heap, array.element_type(), &item)).collect())
        }
        Raw::Map(map) => {
            let (key_type, value_type) = map.entry_types();
            let entries =
                map.iter().map(|(key, value)| (constant(heap, key_type, &key), constant(heap, value_type, &value)));
            Constant::Map(entries.filter(|(key, _)| *key != Constant::None).collect())
        }
    }
}

/// The default that a member was given, or else the start value of its type.
fn default_of(structs: &[Arc<StructDef>], enums: &[Arc<EnumDef>], member: &PropertyDef) -> Constant {
    let fields = |members: &[PropertyDef]| {
        Vec::from_iter(members.iter().map(|it| (it.name.clone(), default_of(structs, enums, it))))
    };
    match &member.ty {
        _ if member.default != Constant::None => member.default.clone(),
        Type::Bool => Constant::Bool(false),
        Type::Int => Constant::Int(0),
        Type::Float => Constant::Float(0.0),
        Type::String => Constant::String(Arc::default()),
        Type::Vec2 => Constant::Vec2([0.0; 2]),
        Type::Vec3 => Constant::Vec3([0.0; 3]),
        Type::Array(_) => Constant::Array(Arc::default()),
        Type::Map(..) => Constant::Map(Arc::default()),
        Type::Struct(symbol) => {
            let def = structs.iter().find(|def| def.symbol == *symbol).expect("every type is declared");
            Constant::Struct(Arc::new(StructConstant { symbol: symbol.clone(), fields: fields(&def.fields) }))
        }
        Type::Enum(symbol) => {
            let first = &enums.iter().find(|def| def.symbol == *symbol).expect("every type is declared").variants[0];
            let (enumeration, name) = (symbol.clone(), first.name.clone());
            Constant::Variant { enumeration, name, index: 0, fields: fields(&first.fields).into() }
        }
        Type::Any | Type::Object(_) | Type::Interface(_) | Type::Class(_) | Type::Function(_) | Type::Optional(_) => {
            Constant::None
        }
    }
}
