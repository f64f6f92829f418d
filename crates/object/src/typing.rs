//! Which values fit which types. Every safe store asks a [`Typing`] first, and that keeps the heap well typed.
//!
//! The answer depends on the program. If an edit makes `Bat` extend `Enemy`, a `Bat` fits a `var target: Enemy` only
//! after the reload, but the reload has to build such values beforehand. So there are three typings:
//!
//! | From | A value fits a place if |
//! |---|---|
//! | [`Heap::typing`] | it fits in the installed program. Methods such as [`Array::push`] use this one. |
//! | [`Migration::typing`](crate::Migration::typing) | it will fit once the migration is committed |
//! | [`Migration::loose_typing`](crate::Migration::loose_typing) | it has the right layout. This is for values read from a save, which are converted next. |

use std::cell::RefCell;

use bpvm_bytecode::{Hierarchy, Symbol, TypeForm};
use hashbrown::HashMap;

use crate::{Array, ClassId, Fault, FunctionValue, Heap, Kind, Map, Object, Schema, StructValue, TypeId, Value};

/// A heap, and the version of the program that its values are checked against.
#[derive(Clone, Copy)]
pub struct Typing<'h> {
    pub(crate) heap: &'h Heap,
    upcoming: Option<&'h Upcoming>,
    /// Whether a place takes any object, class, array, map or closure as long as its type is of that kind.
    is_loose: bool,
}

/// The program and the types that a [`Staging`](crate::Staging) is going to install.
#[derive(Default)]
pub(crate) struct Upcoming {
    /// A restore has none, since it keeps the program.
    pub schema: Option<Schema>,
    pub succession: Succession,
    /// By a closure's word: the type that it has been [promised](crate::Migration::retype_closure).
    closure_types: RefCell<HashMap<u64, TypeId>>,
}

/// The objects and containers that keep their identity and change their class or type.
#[derive(Default)]
pub struct Succession {
    /// By [`TypeId::index`]: the type that an array or map of that type is going to have.
    pub types: Vec<Option<TypeId>>,
    /// By an object's word: its next class, if that is neither its own nor the nearest ancestor that remains.
    pub classes: HashMap<u64, ClassId>,
}

impl Heap {
    /// The rules of the installed program.
    #[inline(always)]
    pub fn typing(&self) -> Typing<'_> {
        Typing { heap: self, upcoming: None, is_loose: false }
    }

    /// [`Typing::fits`], in the installed program.
    #[inline]
    pub fn fits(&self, value: &Value<'_>, ty: TypeId) -> bool {
        self.typing().fits(value, ty)
    }

    /// [`Heap::fits`] for any object of a class.
    #[inline(never)]
    pub fn instances_fit(&self, class: ClassId, ty: TypeId) -> bool {
        self.schema().is_subtype(TypeForm::Object(class), self.typing().form(ty))
    }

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
            Kind::DataEnum => {
                let fields = self.types[ty].variants()[0].own_properties();
                Value::DataVariant(self.typing().variant_from_fn(ty, 0, |index| self.blank(fields[index].ty))?)
            }
            Kind::Any | Kind::Object(_) | Kind::Interface(_) | Kind::Class(_) | Kind::Function(..) => Value::None,
            Kind::Optional(_) => Value::None,
        })
    }
}

impl<'h> Typing<'h> {
    pub(crate) fn after(heap: &'h Heap, upcoming: &'h Upcoming) -> Self {
        Self { heap, upcoming: Some(upcoming), is_loose: false }
    }

    pub(crate) fn loosened(self) -> Self {
        Self { is_loose: true, ..self }
    }

    #[inline(always)]
    pub(crate) fn is_installed(self) -> bool {
        self.upcoming.is_none()
    }

    #[inline(always)]
    pub fn heap(self) -> &'h Heap {
        self.heap
    }

    #[inline]
    pub fn schema(self) -> &'h Schema {
        self.upcoming.and_then(|upcoming| upcoming.schema.as_ref()).unwrap_or(&self.heap.schema)
    }

    /// The class that an object has, or will have once the migration is committed.
    #[inline(always)]
    pub fn class_of(self, object: Object<'_>) -> ClassId {
        let Some(upcoming) = self.upcoming else { return object.class().id };
        let listed = upcoming.succession.classes.get(&object.word());
        listed.copied().unwrap_or_else(|| self.schema().surviving(object.class().id))
    }

    /// The type that the migration gives the arrays or maps of this type, if it changes them in place.
    #[inline]
    pub fn upcoming_type(self, ty: TypeId) -> Option<TypeId> {
        *self.upcoming?.succession.types.get(ty.index())?
    }

    /// The type that a function value has, or will have once the migration is committed.
    #[inline]
    pub fn type_of_function(self, function: FunctionValue<'_>) -> TypeId {
        let promised = |upcoming: &Upcoming| upcoming.closure_types.borrow().get(&function.word()).copied();
        self.upcoming.filter(|_| function.is_closure()).and_then(promised).unwrap_or(function.ty())
    }

    pub(crate) fn promise_type(self, closure: FunctionValue<'_>, ty: TypeId) {
        self.upcoming.expect("a change is under way").closure_types.borrow_mut().insert(closure.word(), ty);
    }

    /// Whether a value can be stored as it is in a place of this type.
    #[inline]
    pub fn fits(self, value: &Value<'_>, ty: TypeId) -> bool {
        let (types, declared, ty) = (&self.heap.types, ty, self.heap.required(ty));
        let place = &types[ty].kind;
        let container = |own: TypeId| TypeForm::Exact(if self.upcoming_type(own) == Some(ty) { ty } else { own });
        let form = match *value {
            Value::None => return types[declared].kind.info().is_nullable,
            Value::Object(_) if self.is_loose && matches!(place, Kind::Object(_) | Kind::Interface(_)) => return true,
            Value::Class(_) if self.is_loose && matches!(place, Kind::Class(_)) => return true,
            Value::Array(_) if self.is_loose && matches!(place, Kind::Array(_)) => return true,
            Value::Map(_) if self.is_loose && matches!(place, Kind::Map(..)) => return true,
            Value::Function(it) if self.is_loose && it.is_closure() && matches!(place, Kind::Function(..)) => {
                return true;
            }
            Value::Variant(own, _) if types[own].kind != Kind::Enum => return false,
            Value::Variant(own, index) if index as usize >= types[own].enumeration().variants.len() => return false,
            Value::Bool(_) => TypeForm::Exact(TypeId::BOOL),
            Value::Int(_) => TypeForm::Int,
            Value::Float(_) => TypeForm::Float,
            Value::String(_) => TypeForm::Exact(TypeId::STRING),
            Value::Variant(own, _) => TypeForm::Exact(own),
            Value::Struct(ref value) | Value::DataVariant(ref value) => TypeForm::Exact(value.ty()),
            Value::Object(object) => TypeForm::Object(self.class_of(object)),
            Value::Class(class) => TypeForm::Class(class),
            Value::Array(array) => container(array.ty()),
            Value::Map(map) => container(map.ty()),
            Value::Function(function) => TypeForm::Exact(self.type_of_function(function)),
        };
        self.schema().is_subtype(form, self.form(ty))
    }

    /// Whether the language lets a value of one type be assigned to a place of the other.
    pub fn is_assignable(self, from: TypeId, to: TypeId) -> bool {
        from == to || self.schema().is_assignable(self.form(from), self.form(self.heap.required(to)))
    }

    #[inline]
    fn form(self, ty: TypeId) -> TypeForm<'h, Schema> {
        match &self.heap.types[ty].kind {
            Kind::Any => TypeForm::Any,
            Kind::Int => TypeForm::Int,
            Kind::Float => TypeForm::Float,
            Kind::Object(class) => TypeForm::Object(*class),
            Kind::Interface(symbol) => TypeForm::Interface(symbol),
            Kind::Class(class) => TypeForm::Class(*class),
            Kind::Bool | Kind::String | Kind::Struct | Kind::Enum | Kind::DataEnum => TypeForm::Exact(ty),
            Kind::Array(_) | Kind::Map(..) | Kind::Function(..) | Kind::Optional(_) => TypeForm::Exact(ty),
        }
    }

    /// Whether a type belongs to this program, and not only to an earlier one.
    pub fn is_current(self, ty: TypeId) -> bool {
        let (schema, info) = (self.schema(), &self.heap.types[ty]);
        match &info.kind {
            Kind::Struct if !info.is_record() => ty.is_vector() || schema.type_id(&info.structure().symbol) == Some(ty),
            Kind::Enum | Kind::DataEnum => schema.type_id(&info.enumeration().symbol) == Some(ty),
            Kind::Object(class) | Kind::Class(class) => schema.get_class(*class).is_some(),
            Kind::Struct | Kind::Array(_) | Kind::Map(..) | Kind::Function(..) | Kind::Optional(_) => {
                info.parts().into_iter().all(|part| self.is_current(part))
            }
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any | Kind::Interface(_) => true,
        }
    }

    /// The name of a value's own type, for messages.
    pub fn type_name_of(self, value: &Value<'_>) -> String {
        match (value, value.own_type()) {
            (Value::Object(object), _) if !object.is_destroyed() => object.class().name().to_string(),
            (Value::Class(class), _) => format!("class<{}>", self.schema().class_symbol(*class)),
            (_, Some(ty)) => self.describe(ty).to_string(),
            (_, None) => "none".into(),
        }
    }

    #[cold]
    pub fn mismatch(self, expected: TypeId, found: &Value<'_>) -> Fault {
        Fault::Mismatch { expected: Box::new(self.describe(expected)), found: self.type_name_of(found).into() }
    }
}

/// A class that the program lacks is related to nothing.
impl Hierarchy for Schema {
    type Type = TypeId;
    type Class = ClassId;
    type Interface<'a> = &'a Symbol;

    #[inline]
    fn is_subclass(&self, class: ClassId, ancestor: ClassId) -> bool {
        self.get_class(class).zip(self.get_class(ancestor)).is_some_and(|(class, ancestor)| class.is_child_of(ancestor))
    }

    fn is_implementation(&self, class: ClassId, interface: &Symbol) -> bool {
        self.get_class(class).is_some_and(|class| class.implements(interface))
    }

    fn is_object_class(&self, class: ClassId) -> bool {
        class == ClassId::OBJECT
    }
}
