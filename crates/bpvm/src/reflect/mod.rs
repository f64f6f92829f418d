//! Reflection for the host's tools. A description owns what it says and borrows nothing, so an editor can walk a
//! class's properties while it changes them. It describes the program as it was when it was asked for; its operations
//! go by name, and so apply to the program as it is.

mod class;
mod property;
mod types;

use std::fmt;
use std::sync::Arc;

use bpvm_bytecode::{Annotations, Constant, Function, Name, Symbol, hooks, written_name};
use bpvm_object::Kind;
pub use class::{Class, Struct};
pub use property::{Holder, HolderMut, Property};
pub use types::Type;

use crate::{Context, Result, Value, Variant};

/// Describes a function or a method.
#[derive(Clone)]
pub struct FunctionInfo(Arc<Function>);

/// # Reflection
impl Context {
    /// Describes the class of this name.
    pub fn class(&self, name: &str) -> Result<Class> {
        Ok(Class::of(self.heap(), self.class_id(name)?))
    }

    /// Describes every class, parents before their children. The instances of generic classes that the program has are
    /// among them, under names such as `Pool<Shot>`, and those of the library are not.
    pub fn classes(&self) -> impl Iterator<Item = Class> {
        let (heap, globals) = (self.heap(), self.heap().schema().globals_class().id);
        let listed = heap.schema().classes().filter(move |it| it.id != globals && !it.def.annotations.is_prelude());
        listed.filter(|class| &**class.name() != hooks::PROMISE).map(|class| Class::of(heap, class.id))
    }

    /// Describes the struct of this name.
    pub fn structure(&self, name: &str) -> Result<Struct> {
        let ty = crate::value::find_type(self.heap(), &Symbol::script(name), Kind::Struct, "struct")?;
        Ok(Struct(self.heap().type_info(ty).structure().clone()))
    }

    /// The variants of the enum of this name, in order.
    pub fn variants(&self, name: &str) -> Result<Vec<Variant>> {
        let ty = crate::value::find_enum(self.heap(), &Symbol::script(name))?;
        let variants = &self.heap().type_info(ty).enumeration().variants;
        Ok(variants.iter().map(|variant| Variant::new(name, &variant.name)).collect())
    }

    /// Describes the top-level and static functions that scripts declare, other than generic ones.
    pub fn functions(&self) -> impl Iterator<Item = FunctionInfo> {
        let functions = self.heap().schema().program().functions.iter();
        let plain = functions.filter(|function| function.receiver.is_none() && function.closure.is_none());
        plain.filter(|function| !function.symbol.is_instance() && !function.is_prelude()).cloned().map(FunctionInfo)
    }
}

impl FunctionInfo {
    /// Its name.
    pub fn name(&self) -> &str {
        written_name(self.0.name())
    }

    /// The name and type of each parameter, without the receiver.
    pub fn params(&self) -> impl ExactSizeIterator<Item = (&str, Type)> {
        self.0.params.iter().map(|param| (&*param.name, Type::bare(param.ty.clone())))
    }

    /// The type of its result, if it has one.
    pub fn result(&self) -> Option<Type> {
        self.0.promised.as_ref().map_or(&self.0.result, |promised| &promised.result).clone().map(Type::bare)
    }

    /// Whether it is written in Rust.
    pub fn is_native(&self) -> bool {
        self.0.code.is_none()
    }

    /// Whether it is an `async fn`, so that calling it gives a [`Task`](crate::Task).
    pub fn is_async(&self) -> bool {
        self.0.is_async || self.0.promised.is_some()
    }

    /// Whether it is `private`.
    pub fn is_private(&self) -> bool {
        self.0.is_private
    }

    /// Its doc comment.
    pub fn doc(&self) -> Option<&str> {
        self.0.annotations.doc.as_deref()
    }

    /// The value of a key in its `@meta`. See [`Struct::meta`].
    pub fn meta(&self, cx: &mut Context, key: &str) -> Result<Option<Value>> {
        meta(cx, &self.0.annotations, key)
    }
}

impl fmt::Debug for FunctionInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.qualified_name(), self.0.signature())
    }
}

fn meta(cx: &mut Context, annotations: &Annotations, key: &str) -> Result<Option<Value>> {
    let found = annotations.meta.iter().find(|(name, _)| &**name == key);
    found.map(|(_, value)| constant_value(cx, value)).transpose()
}

/// Builds a constant by its names alone, since the description that holds it may be older than the program.
fn constant_value(cx: &mut Context, constant: &Constant) -> Result<Value> {
    Ok(match constant {
        Constant::None => Value::None,
        Constant::Bool(value) => Value::Bool(*value),
        Constant::Int(value) => Value::Int(*value),
        Constant::Float(value) => Value::Float(*value),
        Constant::String(text) => Value::String(text.to_string()),
        Constant::Vec2(axes) => Value::Vec2((*axes).into()),
        Constant::Vec3(axes) => Value::Vec3((*axes).into()),
        Constant::Variant { enumeration, name, fields, .. } => {
            Variant::new(&enumeration.name, name).into_value(constant_fields(cx, fields)?)
        }
        Constant::Class(symbol) => Value::Class(cx.find_class(&symbol.name)?),
        Constant::Function(_) => unreachable!("the compiler refuses a function in `@meta`"),
        Constant::Any(held) => constant_value(cx, &held.1)?,
        Constant::Struct(value) => Value::Struct(crate::StructValue {
            symbol: value.symbol.clone(),
            fields: constant_fields(cx, &value.fields)?,
        }),
        Constant::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| constant_value(cx, item)).collect::<Result<_>>()?;
            cx.value(items)?
        }
        Constant::Map(entries) => {
            let pair = |(key, value): &(_, _)| Ok([constant_value(cx, key)?, constant_value(cx, value)?]);
            let pairs: Vec<_> = entries.iter().map(pair).collect::<Result<_>>()?;
            cx.value(pairs)?
        }
    })
}

fn constant_fields(cx: &mut Context, fields: &[(Name, Constant)]) -> Result<Vec<(Name, Value)>> {
    fields.iter().map(|(name, field)| Ok((name.clone(), constant_value(cx, field)?))).collect()
}
