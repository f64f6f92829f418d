//! Values, and what can be asked of any of them. Arrays, maps and objects are positions in the evaluator's lists, and
//! are never freed.

use std::collections::HashMap;
use std::rc::Rc;

use bpvm_bytecode::{Constant, FormatSpec, Name, Quoted, Symbol, Type};
use bpvm_compiler::model::{ClassId, Definition, FunctionId, Holder, VariableId};

use super::{Evaluator, Outcome};

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Rc<str>),
    Variant(Symbol, Name, u32),
    /// A struct or a vector.
    Struct(Type, Vec<Value>),
    Array(usize),
    Map(usize),
    Object(usize),
    Class(Holder),
    /// A function, or a method as its object's class has it and that object.
    Function(FunctionId, Option<usize>),
}

pub struct Array {
    pub ty: Type,
    pub items: Vec<Value>,
    pub is_read_only: bool,
    pub loops: Vec<std::rc::Weak<super::loops::Marks>>,
}

pub struct Map {
    pub ty: Type,
    /// Those of destroyed keys stay here, unseen.
    pub entries: Vec<(Value, Value)>,
    pub is_read_only: bool,
    /// How often an entry was added or removed.
    pub changes: usize,
}

pub struct Object {
    pub class: Holder,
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
                let $pattern = self else { panic!("the checker took {self:?} for {}", stringify!($name)) };
                $contents
            }
        )*}
    };
}

contents! {
    bool -> bool: Self::Bool(value) => *value;
    int -> i64: Self::Int(value) => *value;
    float -> f64: Self::Float(value) => *value;
    text -> &str: Self::String(text) => text;
    fields -> &[Value]: Self::Struct(_, fields) => fields;
    array -> usize: Self::Array(array) => *array;
    map -> usize: Self::Map(map) => *map;
    object -> usize: Self::Object(object) => *object;
}

impl Value {
    pub fn vector(axes: impl IntoIterator<Item = f64>) -> Self {
        let axes: Vec<_> = axes.into_iter().map(Self::Float).collect();
        Self::Struct(if axes.len() == 2 { Type::Vec2 } else { Type::Vec3 }, axes)
    }

    pub fn axes(&self) -> impl Iterator<Item = f64> {
        self.fields().iter().map(Self::float)
    }

    pub fn field_mut(&mut self, position: usize) -> &mut Self {
        let Self::Struct(_, fields) = self else { panic!("only a struct has fields") };
        &mut fields[position]
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn build(&mut self, ty: &Type, constant: &Constant, is_read_only: bool) -> Value {
        let model = self.model;
        match (constant, ty) {
            (Constant::None, _) => Value::None,
            (&Constant::Bool(value), _) => Value::Bool(value),
            (&Constant::Int(value), _) => Value::Int(value),
            (&Constant::Float(value), _) => Value::Float(value),
            (Constant::String(text), _) => Value::String(Rc::from(&**text)),
            (&Constant::Vec2(axes), _) => Value::vector(axes),
            (&Constant::Vec3(axes), _) => Value::vector(axes),
            (Constant::Variant { enumeration, name, index }, _) => {
                Value::Variant(enumeration.clone(), name.clone(), *index)
            }
            (Constant::Class(symbol), _) => Value::Class(Holder::Class(self.class_named(symbol))),
            (Constant::Any(held), _) => self.build(&held.0, &held.1, is_read_only),
            (Constant::Struct(value), _) => {
                let types = self.fields_of(&value.symbol).iter().map(|&field| model.types.lower(model[field].ty));
                let fields = types.zip(&value.fields).map(|(ty, (_, field))| self.build(ty, field, is_read_only));
                Value::Struct(ty.clone(), fields.collect())
            }
            (Constant::Array(items), Type::Array(element)) => {
                let items = items.iter().map(|item| self.build(element, item, is_read_only)).collect();
                self.arrays.push(Array { ty: ty.clone(), items, is_read_only, loops: Vec::new() });
                Value::Array(self.arrays.len() - 1)
            }
            (Constant::Map(entries), Type::Map(keys, values)) => {
                let mut build = |ty, constant| self.build(ty, constant, is_read_only);
                let entries = entries.iter().map(|(key, value)| (build(keys, key), build(values, value))).collect();
                self.maps.push(Map { ty: ty.clone(), entries, is_read_only, changes: 0 });
                Value::Map(self.maps.len() - 1)
            }
            _ => panic!("the checker took {constant} for {ty}"),
        }
    }

    /// A new copy of the default of a field, property or parameter, or of a global's constant initializer.
    pub(super) fn default_of(&mut self, variable: VariableId) -> Value {
        let (model, variable) = (self.model, &self.model[variable]);
        self.build(model.types.lower(variable.ty), variable.value.as_ref().expect("it has a value"), false)
    }

    pub(super) fn new_string(&mut self, text: &str) -> Outcome<Value> {
        self.spend(text.len() / 8)?;
        Ok(Value::String(text.into()))
    }

    pub(super) fn new_array(&mut self, ty: &Type, items: Vec<Value>) -> Outcome<Value> {
        self.spend(items.len())?;
        self.arrays.push(Array { ty: ty.clone(), items, is_read_only: false, loops: Vec::new() });
        Ok(Value::Array(self.arrays.len() - 1))
    }

    pub(super) fn new_map(&mut self, ty: &Type, entries: Vec<(Value, Value)>) -> Outcome<Value> {
        self.spend(entries.len())?;
        self.maps.push(Map { ty: ty.clone(), entries, is_read_only: false, changes: 0 });
        Ok(Value::Map(self.maps.len() - 1))
    }

    pub(super) fn is_none(&self, value: &Value) -> bool {
        match *value {
            Value::Object(object) | Value::Function(_, Some(object)) => self.objects[object].life == Life::Destroyed,
            _ => *value == Value::None,
        }
    }

    pub(super) fn fits(&self, value: &Value, ty: &Type) -> bool {
        let model = self.model;
        match (value, ty) {
            (_, Type::Any) | (Value::Bool(_), Type::Bool) | (Value::Int(_), Type::Int) => true,
            (Value::Float(_), Type::Float) | (Value::String(_), Type::String) => true,
            (Value::None, _) => ty.is_nullable(),
            (Value::Variant(own, ..), Type::Enum(symbol)) => own == symbol,
            (Value::Struct(own, _), _) => own == ty,
            (&Value::Array(array), _) => self.arrays[array].ty == *ty,
            (&Value::Map(map), _) => self.maps[map].ty == *ty,
            (&Value::Class(class), Type::Class(ancestor)) => self.descends(class, ancestor),
            (&Value::Object(object), Type::Object(ancestor)) => self.descends(self.objects[object].class, ancestor),
            (&Value::Object(object), Type::Interface(symbol)) => {
                let class = model.class_of(self.objects[object].class);
                matches!(model.top_level(&symbol.name), Some(Definition::Interface(id)) if model.implements(class, id))
            }
            (&Value::Function(function, _), Type::Function(signature)) => {
                model[function].parameters.iter().map(|param| model.types.lower(param.ty)).eq(&signature.params)
                    && model.types.lower_result(model[function].result) == signature.result
            }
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
            Value::Struct(ref ty, ref fields) => Ok(Value::Struct(ty.clone(), all(self, fields.clone())?)),
            Value::Array(array) => {
                let items = all(self, self.arrays[array].items.clone())?;
                self.new_array(&self.arrays[array].ty.clone(), items)
            }
            Value::Map(map) => {
                let (keys, values): (Vec<_>, _) = self.entries(map).into_iter().unzip();
                let values = all(self, values)?;
                self.new_map(&self.maps[map].ty.clone(), keys.into_iter().zip(values).collect())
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
            Value::Object(_) | Value::Function(..) if self.is_none(value) => "none".into(),
            Value::None => "none".into(),
            Value::Bool(value) => value.to_string(),
            Value::Int(value) => value.to_string(),
            Value::Float(value) => {
                precision.map_or(format!("{value:?}"), |digits| format!("{value:.*}", digits.into()))
            }
            Value::String(ref text) => self.spend(text.len() / 8).map(|()| Quoted(text).to_string())?,
            Value::Variant(ref enumeration, ref name, _) => format!("{enumeration}.{name}"),
            Value::Class(class) => model.holder_head(class).name.to_string(),
            Value::Object(object) => format!("{}#{}", model.holder_head(self.objects[object].class).name, object + 1),
            Value::Function(function, None) => model[function].head.name.to_string(),
            Value::Function(function, Some(object)) => {
                format!("{}.{}", self.show(&Value::Object(object), None, depth)?, model[function].head.name)
            }
            Value::Struct(Type::Struct(ref symbol), ref fields) => {
                let names = self.fields_of(symbol).iter().map(|&field| model[field].head.name.to_string());
                format!("{symbol}({})", labelled(names.collect(), all(self, fields.clone())?))
            }
            Value::Struct(_, ref axes) => format!("({})", all(self, axes.clone())?.join(", ")),
            Value::Array(array) => format!("[{}]", all(self, self.arrays[array].items.clone())?.join(", ")),
            Value::Map(map) if self.entries(map).is_empty() => "[:]".into(),
            Value::Map(map) => {
                let (keys, values) = self.entries(map).into_iter().unzip();
                format!("[{}]", labelled(all(self, keys)?, all(self, values)?))
            }
        })
    }

    pub(super) fn class_named(&self, symbol: &Symbol) -> ClassId {
        let position = self.model.classes.iter().position(|class| class.head.symbol() == *symbol);
        ClassId(position.expect("the class is declared") as u32)
    }

    pub(super) fn fields_of(&self, symbol: &Symbol) -> &'a [VariableId] {
        &self.model.structs.iter().find(|def| def.head.symbol() == *symbol).expect("the struct is declared").fields
    }
}
