//! Which values fit which types.

use crate::{Array, ClassId, Fault, Field, Heap, Kind, Map, StructValue, TypeId, Value};

impl Heap {
    /// The value of a type that is zero, empty or `none` throughout.
    pub fn blank(&self, ty: TypeId) -> Result<Value<'_>, Fault> {
        Ok(match self.types[ty].kind {
            Kind::Bool => Value::Bool(false),
            Kind::Int => Value::Int(0),
            Kind::Float => Value::Float(0.0),
            Kind::String => self.string("")?,
            Kind::Enum => Value::Variant(ty, 0),
            Kind::Array(_) => Value::Array(Array::new(self, ty, 0)?),
            Kind::Map(..) => Value::Map(Map::new(self, ty)?),
            Kind::Struct => {
                let fields = self.types[ty].parts().into_iter().map(|field| self.blank(field));
                Value::Struct(StructValue::new(self, ty, fields.collect::<Result<Vec<_>, _>>()?)?)
            }
            _ => Value::None,
        })
    }

    /// Whether a value can be stored as it is in a place of this type.
    #[inline]
    pub fn fits(&self, value: &Value<'_>, ty: TypeId) -> bool {
        let classes = self.hierarchy();
        let descends = |class: ClassId, ancestor: ClassId| {
            classes
                .get_class(class)
                .zip(classes.get_class(ancestor))
                .is_some_and(|(class, other)| class.is_child_of(other))
        };
        let fits = match (&self.types[ty].kind, value) {
            (_, Value::Variant(own, index)) if *index as usize >= self.types[*own].enumeration().variants.len() => {
                false
            }
            (Kind::Any, _) | (Kind::Bool, Value::Bool(_)) | (Kind::Int, Value::Int(_)) => true,
            (Kind::Float, Value::Float(_)) | (Kind::String, Value::String(_)) => true,
            (Kind::Object(_) | Kind::Interface(_) | Kind::Class(_) | Kind::Function(..), Value::None) => true,
            (Kind::Object(ancestor), Value::Object(object)) => descends(self.upcoming_class(*object), *ancestor),
            (Kind::Interface(name), Value::Object(object)) => {
                classes.get_class(self.upcoming_class(*object)).is_some_and(|class| class.implements(name))
            }
            (Kind::Class(ancestor), Value::Class(class)) => descends(*class, *ancestor),
            (_, Value::Variant(own, _)) => *own == ty,
            (_, Value::Struct(value)) => value.ty() == ty,
            (_, Value::Array(array)) => array.ty() == ty || self.upcoming_type(array.ty()) == Some(ty),
            (_, Value::Map(map)) => map.ty() == ty || self.upcoming_type(map.ty()) == Some(ty),
            (_, Value::Function(function)) => function.ty() == ty,
            _ => false,
        };
        fits || self.fits_loosely(value, ty)
    }

    /// The name of a value's own type, for messages.
    pub fn type_name_of(&self, value: &Value<'_>) -> String {
        match (value, value.own_type()) {
            (Value::Object(object), _) if !object.is_destroyed() => object.class().name().to_string(),
            (Value::Class(class), _) => format!("class<{}>", self.hierarchy().class_symbol(*class)),
            (_, Some(ty)) => self.describe(ty).to_string(),
            (_, None) => "none".into(),
        }
    }

    #[cold]
    pub fn mismatch(&self, expected: TypeId, found: &Value<'_>) -> Fault {
        Fault::Mismatch { expected: Box::new(self.describe(expected)), found: self.type_name_of(found).into() }
    }
}
