//! A property's description, and its operations on the stored value in an object, a class default object or a struct.

use std::fmt;

use bpvm_bytecode::{FoldRule, PropertyDef, written_name};
use bpvm_object::{self as object, Heap, Value as Raw};

use super::{Class, Struct, Type};
use crate::context::find_property;
use crate::convert::{build, read};
use crate::{Context, Error, FromScript, Handle, Native, Result, StructValue, ToScript, Value};

/// Describes a property of a class or a field of a struct.
///
/// Its operations work on the stored value: they skip getters and setters, and can write what is read-only to
/// scripts, though not a folded constant.
/// [`Context::get`] and [`Context::set`] go through the accessors.
#[derive(Clone)]
pub struct Property {
    pub(super) owner: Struct,
    pub(super) position: usize,
    /// The struct that it was found from, which decides whether it is folded.
    pub(super) origin: Struct,
}

/// Something whose properties can be read: a [`Handle`], a [`StructValue`], or a [`Class`] for its defaults.
pub trait Holder {
    #[doc(hidden)]
    fn load<'h>(&self, cx: &'h Context, property: &Property) -> Result<Loaded<'h>>;
}

/// What a [`Holder`] gives. Its field is private, since the heap's own values are not for a host to reach.
pub struct Loaded<'h>(Raw<'h>);

/// Something whose properties can be written: a `&Handle` or a `&mut StructValue`.
pub trait HolderMut {
    #[doc(hidden)]
    fn store(&mut self, cx: &mut Context, property: &Property, value: &impl ToScript) -> Result<()>;

    #[doc(hidden)]
    fn default_of(&self, cx: &mut Context, property: &Property) -> Result<Value>;

    #[doc(hidden)]
    fn unpin(&self, _: &mut Context, _: &Property) {}
}

impl Property {
    /// Its name.
    pub fn name(&self) -> &str {
        self.raw().written_name()
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        Type::bare(self.def().ty.clone())
    }

    /// The struct or class that declares it.
    pub fn owner(&self) -> &Struct {
        &self.owner
    }

    /// Where it is, in bytes from the start of an instance or a struct. If it [is folded](Self::is_folded), it is
    /// from the start of its class's constants.
    pub fn offset(&self) -> usize {
        self.raw().offset
    }

    /// The bytes that it takes there.
    pub fn size(&self) -> usize {
        self.raw().size
    }

    /// Whether it is `private`.
    pub fn is_private(&self) -> bool {
        self.def().flags.private
    }

    /// Whether scripts cannot assign it.
    pub fn is_read_only(&self) -> bool {
        self.def().flags.read_only
    }

    /// Whether it is marked `@transient`.
    pub fn is_transient(&self) -> bool {
        self.def().flags.transient
    }

    /// Whether it is marked `@state`.
    pub fn is_state(&self) -> bool {
        self.def().flags.state
    }

    /// Whether it is marked `@derived`.
    pub fn is_derived(&self) -> bool {
        self.def().flags.derived
    }

    /// Whether its declaration computes a first value for each object. Its default is then its type's start value, unless
    /// a descendant gives it another.
    pub fn has_initializer(&self) -> bool {
        self.def().initializer.is_some()
    }

    /// Whether it is marked `@pin`.
    pub fn is_pin(&self) -> bool {
        self.def().flags.pin
    }

    /// Whether the class that it was found from keeps it as a constant, which no instance stores or can change.
    pub fn is_folded(&self) -> bool {
        self.raw().is_constant()
    }

    /// For a `@fold` property, the rule that decided whether it [is folded](Self::is_folded).
    pub fn fold_rule(&self) -> Option<FoldRule> {
        self.raw().fold.map(|fold| fold.rule)
    }

    /// The name of the method that reads go through.
    pub fn getter(&self) -> Option<&str> {
        self.def().getter.as_deref().map(written_name)
    }

    /// The name of the method that writes go through.
    pub fn setter(&self) -> Option<&str> {
        self.def().setter.as_deref().map(written_name)
    }

    /// Its doc comment.
    pub fn doc(&self) -> Option<&str> {
        self.def().annotations.doc.as_deref()
    }

    /// The value of a key in its `@meta`. See [`Struct::meta`].
    pub fn meta(&self, cx: &mut Context, key: &str) -> Result<Option<Value>> {
        super::meta(cx, &self.def().annotations, key)
    }

    /// Reads the stored value. An array or map of a class default object comes as a copy.
    pub fn get<T: FromScript>(&self, cx: &Context, holder: &impl Holder) -> Result<T> {
        read(cx.heap(), holder.load(cx, self)?.0)
            .map_err(|error| error.about(format_args!("cannot read `{}`", self.name())))
    }

    /// Writes the stored value. In an object it pins the property, as [`Context::set`] does.
    pub fn set(&self, cx: &mut Context, mut holder: impl HolderMut, value: impl ToScript) -> Result<()> {
        self.store(cx, &mut holder, &value)
    }

    /// Gives it the default of the holder's own class or struct, and unpins it, so that it follows that default again.
    pub fn reset(&self, cx: &mut Context, mut holder: impl HolderMut) -> Result<()> {
        let default = holder.default_of(cx, self)?;
        self.store(cx, &mut holder, &default)?;
        holder.unpin(cx, self);
        Ok(())
    }

    /// Copies its value from one holder to another. As in an assignment, an array or a map is then shared.
    pub fn copy(&self, cx: &mut Context, from: &impl Holder, to: impl HolderMut) -> Result<()> {
        let value: Value = self.get(cx, from)?;
        self.set(cx, to, value)
    }

    /// Whether two holders have the same value in it. Arrays and maps are compared by content, and floats by their bits.
    pub fn is_identical(&self, cx: &Context, first: &impl Holder, second: &impl Holder) -> Result<bool> {
        Ok(first.load(cx, self)?.0.is_identical(&second.load(cx, self)?.0)?)
    }

    pub(crate) fn is_event(&self) -> bool {
        self.def().flags.event
    }

    fn store(&self, cx: &mut Context, holder: &mut impl HolderMut, value: &impl ToScript) -> Result<()> {
        holder.store(cx, self, value).map_err(|error| error.about(format_args!("cannot write `{}`", self.name())))
    }

    fn raw(&self) -> &object::Property {
        let declared = &self.owner.0.own_properties()[self.position];
        declared.fold.and_then(|_| self.origin.0.find_property(&declared.def.name)).unwrap_or(declared)
    }

    fn def(&self) -> &PropertyDef {
        &self.raw().def
    }

    /// What it is in a class of the running program. A descendant may have another property of its name if it is private.
    pub(crate) fn in_class<'h>(&self, heap: &'h Heap, class: object::ClassId) -> Result<&'h object::Property> {
        let structure = heap.class(class).structure();
        let owner = structure.chain().find(|ancestor| ancestor.symbol == self.owner.0.symbol);
        let own = owner.and_then(|owner| owner.find_written(self.name())).filter(|own| !own.def.flags.event);
        match own.and_then(|own| structure.find_property(own.name())) {
            Some(property) => Ok(property),
            None => find_property(heap, class, self.name()),
        }
    }

    fn class_default<'h>(&self, heap: &'h Heap, class: object::ClassId) -> Result<Raw<'h>> {
        Ok(heap.deep_copy(heap.defaults(class).get(self.in_class(heap, class)?)?)?)
    }
}

impl fmt::Debug for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}: {}", self.owner.name(), self.name(), self.ty())
    }
}

impl<T: Native> Holder for Handle<T> {
    fn load<'h>(&self, cx: &'h Context, property: &Property) -> Result<Loaded<'h>> {
        let (heap, object) = (cx.heap(), self.object(cx.heap())?);
        Ok(Loaded(object.block()?.get(property.in_class(heap, object.class().id)?)?))
    }
}

impl Holder for Class {
    fn load<'h>(&self, cx: &'h Context, property: &Property) -> Result<Loaded<'h>> {
        let heap = cx.heap();
        property.class_default(heap, self.to_ref().id(heap)?).map(Loaded)
    }
}

impl Holder for StructValue {
    fn load<'h>(&self, cx: &'h Context, property: &Property) -> Result<Loaded<'h>> {
        let heap = cx.heap();
        build(heap, field_type(heap, self, property)?, self.get(property.name())?).map(Loaded)
    }
}

impl<T: Native> HolderMut for &Handle<T> {
    fn store(&mut self, cx: &mut Context, property: &Property, value: &impl ToScript) -> Result<()> {
        let name = cx.retrying(|heap| {
            let object = self.object(heap)?;
            let property = property.in_class(heap, object.class().id)?;
            object.block()?.set(property, &build(heap, property.ty, value)?)?;
            Ok(property.name().clone())
        })?;
        cx.machine.pin(Some(&self.root), &[name]);
        Ok(())
    }

    fn default_of(&self, cx: &mut Context, property: &Property) -> Result<Value> {
        cx.retrying(|heap| read(heap, property.class_default(heap, self.object(heap)?.class().id)?))
    }

    fn unpin(&self, cx: &mut Context, property: &Property) {
        let found = self.object(cx.heap()).and_then(|object| property.in_class(cx.heap(), object.class().id));
        if let Ok(name) = found.map(|found| found.name().clone()) {
            cx.machine.unpin(&self.root, &name);
        }
    }
}

impl HolderMut for &mut StructValue {
    fn store(&mut self, cx: &mut Context, property: &Property, value: &impl ToScript) -> Result<()> {
        let value: Value = cx.retrying(|heap| {
            let ty = field_type(heap, self, property)?;
            let value = build(heap, ty, value)?;
            if heap.fits(&value, ty) { read(heap, value) } else { Err(heap.typing().mismatch(ty, &value).into()) }
        })?;
        self.set(property.name(), value)
    }

    fn default_of(&self, cx: &mut Context, property: &Property) -> Result<Value> {
        property.owner.default_value(cx)?.get(property.name()).cloned()
    }
}

fn field_type(heap: &Heap, value: &StructValue, property: &Property) -> Result<object::TypeId> {
    let ty = crate::value::find_type(heap, &value.symbol, object::Kind::Struct, "struct")?;
    let missing = || Error::not_found(format_args!("`{}` has no field `{}`", value.name(), property.name()));
    heap.type_info(ty).structure().own_property(property.name()).map(|field| field.ty).ok_or_else(missing)
}
