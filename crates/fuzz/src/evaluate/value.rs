//! Values, and what can be asked of any of them. Arrays, maps, objects and closures are positions in the evaluator's
//! lists, and are never freed. An optional or an `any` is simply what it holds.

use std::collections::HashMap;
use std::rc::Rc;

use bpvm_bytecode::{FormatSpec, Quoted};
use bpvm_compiler::model::VariableId;
use bpvm_compiler::types::{Ty, TyKind};
use bpvm_compiler::whole::wrapper;

use super::classes::Class;
use super::{Evaluator, Function, Outcome};

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Rc<str>),
    /// With its position and its fields.
    Variant(Ty, u32, Vec<Value>),
    /// A struct or a vector.
    Struct(Ty, Vec<Value>),
    Array(usize),
    Map(usize),
    Object(usize),
    Class(Class),
    Function(Function),
}

pub struct Array {
    pub ty: Ty,
    pub items: Vec<Value>,
    pub is_read_only: bool,
    pub loops: Vec<std::rc::Weak<super::loops::Marks>>,
}

pub struct Map {
    pub ty: Ty,
    /// Those of destroyed keys stay here, unseen.
    pub entries: Vec<(Value, Value)>,
    pub is_read_only: bool,
    /// How often an entry was added or removed.
    pub changes: usize,
}

pub struct Object {
    pub class: Class,
    pub properties: HashMap<VariableId, Value>,
    pub life: Life,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Living,
    /// Its `on_destroyed()` is running.
    Doomed,
    Destroyed,
}

macro_rules! contents {
    ($($name:ident -> $ty:ty: $pattern:pat => $contents:expr;)*) => {
        impl Value {$(
            pub fn $name(&self) -> $ty {
                match self {
                    $pattern => $contents,
                    _ => panic!("the checker took {self:?} for {}", stringify!($name)),
                }
            }
        )*}
    };
}

contents! {
    bool -> bool: Self::Bool(value) => *value;
    int -> i64: Self::Int(value) => *value;
    float -> f64: Self::Float(value) => *value;
    text -> &str: Self::String(text) => text;
    fields -> &[Value]: Self::Struct(_, fields) | Self::Variant(_, _, fields) => fields;
    array -> usize: Self::Array(array) => *array;
    map -> usize: Self::Map(map) => *map;
    object -> usize: Self::Object(object) => *object;
}

impl Value {
    pub fn vector(axes: impl IntoIterator<Item = f64>) -> Self {
        let axes: Vec<_> = axes.into_iter().map(Self::Float).collect();
        Self::Struct(if axes.len() == 2 { Ty::VEC2 } else { Ty::VEC3 }, axes)
    }

    pub fn as_object(&self) -> Option<usize> {
        if let Self::Object(object) = *self { Some(object) } else { None }
    }

    pub fn axes(&self) -> impl Iterator<Item = f64> {
        self.fields().iter().map(Self::float)
    }

    pub fn field_mut(&mut self, position: usize) -> &mut Self {
        let Self::Struct(_, fields) = self else { panic!("only a struct has fields") };
        &mut fields[position]
    }
}

impl Evaluator<'_> {
    pub(super) fn new_string(&mut self, text: &str) -> Outcome<Value> {
        self.spend(text.len() / 8)?;
        Ok(Value::String(text.into()))
    }

    pub(super) fn new_array(&mut self, ty: Ty, items: Vec<Value>) -> Outcome<Value> {
        self.spend(items.len())?;
        self.arrays.push(Array { ty, items, is_read_only: false, loops: Vec::new() });
        Ok(Value::Array(self.arrays.len() - 1))
    }

    pub(super) fn new_map(&mut self, ty: Ty, entries: Vec<(Value, Value)>) -> Outcome<Value> {
        self.spend(entries.len())?;
        self.maps.push(Map { ty, entries, is_read_only: false, changes: 0 });
        Ok(Value::Map(self.maps.len() - 1))
    }

    pub(super) fn is_none(&self, value: &Value) -> bool {
        let is_destroyed = |object: usize| self.objects[object].life == Life::Destroyed;
        match *value {
            Value::Object(object) => is_destroyed(object),
            Value::Function(function) => self.object_of(function).is_some_and(is_destroyed),
            _ => *value == Value::None,
        }
    }

    pub(super) fn fits(&self, value: &Value, wanted: Ty) -> bool {
        let (model, ty) = (self.model, self.model.types.unwrapped(wanted));
        match (value, model.types[ty]) {
            (_, TyKind::Any) | (Value::Bool(_), TyKind::Bool) | (Value::Int(_), TyKind::Int) => true,
            (Value::Float(_), TyKind::Float) | (Value::String(_), TyKind::String) => true,
            (Value::None, _) => model.types.is_nullable(wanted),
            (&Value::Variant(own, ..) | &Value::Struct(own, _), _) => own == ty,
            (&Value::Array(array), _) => self.arrays[array].ty == ty,
            (&Value::Map(map), _) => self.maps[map].ty == ty,
            (&Value::Class(class), TyKind::Class(_)) => self.descends(class, model.object_type(ty)),
            (&Value::Object(object), TyKind::Object(_)) => self.descends(self.objects[object].class, ty),
            (&Value::Object(object), TyKind::Interface(id)) => {
                model.implements(model.class_of(self.objects[object].class.holder), id)
            }
            (&Value::Function(function), _) => self.type_of_function(function) == ty,
            _ => false,
        }
    }

    /// The language's `==`.
    pub(super) fn equal(&mut self, left: &Value, right: &Value, depth: usize) -> Outcome<bool> {
        let (a, b) = match (left, right) {
            (&Value::Int(int), &Value::Float(float)) | (&Value::Float(float), &Value::Int(int)) => {
                return Ok(int as f64 == float);
            }
            (Value::Struct(own, a), Value::Struct(other, b)) if own == other => (a.clone(), b.clone()),
            (Value::Variant(own, i, a), Value::Variant(other, j, b)) if (own, i) == (other, j) => {
                (a.clone(), b.clone())
            }
            (&Value::Array(a), &Value::Array(b)) => (self.arrays[a].items.clone(), self.arrays[b].items.clone()),
            (&Value::Map(a), &Value::Map(b)) if self.entries(a).len() == self.entries(b).len() => {
                let (keys, values): (Vec<_>, _) = self.entries(a).into_iter().unzip();
                (values, keys.iter().filter_map(|key| self.lookup(b, key)).collect())
            }
            _ => return Ok(left == right || self.is_none(left) && self.is_none(right)),
        };
        let mut same = a.len() == b.len();
        for (a, b) in a.iter().zip(&b) {
            let depth = self.descend(depth)?;
            same = same && self.equal(a, b, depth)?;
        }
        Ok(same)
    }

    /// Copies a value and every array and map in it.
    pub(super) fn deep_copy(&mut self, value: &Value, depth: usize) -> Outcome<Value> {
        let depth = self.descend(depth)?;
        let all = |this: &mut Self, values: Vec<Value>| -> Outcome<Vec<Value>> {
            values.iter().map(|value| this.deep_copy(value, depth)).collect()
        };
        match *value {
            Value::Struct(ty, ref fields) => Ok(Value::Struct(ty, all(self, fields.clone())?)),
            Value::Variant(ty, index, ref fields) => Ok(Value::Variant(ty, index, all(self, fields.clone())?)),
            Value::Array(array) => {
                let items = all(self, self.arrays[array].items.clone())?;
                self.new_array(self.arrays[array].ty, items)
            }
            Value::Map(map) => {
                let (keys, values): (Vec<_>, _) = self.entries(map).into_iter().unzip();
                let values = all(self, values)?;
                self.new_map(self.maps[map].ty, keys.into_iter().zip(values).collect())
            }
            _ => Ok(value.clone()),
        }
    }

    pub(super) fn format(&mut self, out: &mut String, value: &Value, spec: FormatSpec) -> Outcome {
        match *value {
            Value::Int(value) => spec.write_int(out, value),
            Value::Float(value) => spec.write_float(out, value),
            Value::String(ref text) => spec.write_string(out, text),
            _ => spec.write_padded(out, &self.show(value, spec.precision, 0)?),
        }
        Ok(())
    }

    /// A value as it appears inside another.
    fn show(&mut self, value: &Value, precision: Option<u16>, depth: usize) -> Outcome<String> {
        let (model, depth) = (self.model, self.descend(depth)?);
        let all = |this: &mut Self, values: Vec<Value>| -> Outcome<Vec<String>> {
            values.iter().map(|value| this.show(value, precision, depth)).collect()
        };
        let labelled = |labels: Vec<String>, values: Vec<String>| {
            labels.iter().zip(values).map(|(label, value)| format!("{label}: {value}")).collect::<Vec<_>>().join(", ")
        };
        Ok(match *value {
            Value::Object(_) | Value::Function(_) if self.is_none(value) => "none".into(),
            Value::None => "none".into(),
            Value::Bool(value) => value.to_string(),
            Value::Int(value) => value.to_string(),
            Value::Float(value) => {
                precision.map_or(format!("{value:?}"), |digits| format!("{value:.*}", digits.into()))
            }
            Value::String(ref text) => self.spend(text.len() / 8).map(|()| Quoted(text).to_string())?,
            Value::Class(class) => class.name(model),
            Value::Object(object) => format!("{}#{}", self.objects[object].class.name(model), object + 1),
            Value::Function(Function::Declared(id, types)) => {
                model.function_symbol(id, &model.types[types]).name.to_string()
            }
            Value::Function(Function::Bound(method, object)) => {
                format!("{}.{}", self.show(&Value::Object(object), None, depth)?, model[method].head.name)
            }
            Value::Function(Function::Library(builtin, ty)) => {
                wrapper(self.arena, model, builtin, ty, self.frame().at).0.head.name.to_string()
            }
            Value::Function(Function::Closure(_)) => "<closure>".into(),
            Value::Struct(ty, ref axes) if ty.is_vector() => format!("({})", all(self, axes.clone())?.join(", ")),
            Value::Struct(ty, ref fields) => {
                format!("{}({})", self.type_name(ty), labelled(self.field_names(ty, 0), all(self, fields.clone())?))
            }
            Value::Variant(ty, _, ref fields) if fields.is_empty() => {
                format!("{}.{}", self.type_name(ty), self.variant_name(value))
            }
            Value::Variant(ty, index, ref fields) => {
                let fields = labelled(self.field_names(ty, index), all(self, fields.clone())?);
                format!("{}.{}({fields})", self.type_name(ty), self.variant_name(value))
            }
            Value::Array(array) => format!("[{}]", all(self, self.arrays[array].items.clone())?.join(", ")),
            Value::Map(map) if self.entries(map).is_empty() => "[:]".into(),
            Value::Map(map) => {
                let (keys, values) = self.entries(map).into_iter().unzip();
                format!("[{}]", labelled(all(self, keys)?, all(self, values)?))
            }
        })
    }

    pub(super) fn variant_name(&self, value: &Value) -> String {
        let Value::Variant(ty, index, _) = *value else { panic!("the checker took {value:?} for a variant") };
        let TyKind::Enum(id) = self.model.types[ty] else { panic!("a variant is of an enum") };
        self.model[id].variants[index as usize].name.to_string()
    }

    /// That of a struct or an enum, without its type arguments.
    fn type_name(&self, ty: Ty) -> String {
        self.model.head(self.model.owner_of(ty).expect("the type is declared")).name.to_string()
    }

    fn field_names(&self, ty: Ty, variant: u32) -> Vec<String> {
        self.fields_of(ty, variant).iter().map(|&field| self.model[field].head.name.to_string()).collect()
    }
}
