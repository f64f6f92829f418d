//! Script types, as a host names them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use bpvm_bytecode::{self as bytecode, Symbol};

use crate::ScriptType;
use crate::native::registry::Registry;

/// A script type. `Display` spells it as the source would, and two are equal if they are the same type.
#[derive(Clone)]
pub struct Type {
    pub(crate) ty: bytecode::Type,
    /// Adds the declarations that it mentions to a VM that is being built.
    declare: Option<Arc<Declare>>,
}

type Declare = AssertUnwindSafe<Box<dyn Fn(&mut Registry) + Send + Sync>>;

impl Type {
    /// The script type of a Rust type.
    pub fn of<T: ScriptType + ?Sized>() -> Self {
        let register: fn(&mut Registry) = T::register;
        Self::bare(T::script_type()).declared_by(register)
    }

    /// `[element]`.
    pub fn array(element: Type) -> Self {
        Self { ty: bytecode::Type::array(element.ty), ..element }
    }

    /// `[key: value]`.
    pub fn map(key: Type, value: Type) -> Self {
        Self::bare(bytecode::Type::map(key.ty.clone(), value.ty.clone())).declared_by(move |registry| {
            key.register(registry);
            value.register(registry);
        })
    }

    /// `value?`.
    pub fn optional(value: Type) -> Self {
        Self { ty: bytecode::Type::optional(value.ty), ..value }
    }

    /// The host's struct of this name, which something else has to [define](crate::define). So a type can mention itself.
    pub fn struct_named(name: &str) -> Self {
        Self::bare(bytecode::Type::Struct(Symbol::native(name)))
    }

    /// The same for an enum.
    pub fn enum_named(name: &str) -> Self {
        Self::bare(bytecode::Type::Enum(Symbol::native(name)))
    }

    /// The same for an object of a class.
    pub fn class_named(name: &str) -> Self {
        Self::bare(bytecode::Type::Object(Symbol::native(name)))
    }

    pub(crate) fn bare(ty: bytecode::Type) -> Self {
        Self { ty, declare: None }
    }

    pub(crate) fn declared_by(self, declare: impl Fn(&mut Registry) + Send + Sync + 'static) -> Self {
        Self { declare: Some(Arc::new(AssertUnwindSafe(Box::new(declare)))), ..self }
    }

    pub(crate) fn register(&self, registry: &mut Registry) {
        if let Some(declare) = &self.declare {
            (declare.0)(registry);
        }
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ty.hash(state);
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.ty.to_string())
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Type").field(&self.ty).finish()
    }
}
