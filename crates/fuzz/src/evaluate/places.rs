//! Places. Their objects, containers and indexes are evaluated once, and each load and store finds them again.

use bpvm_bytecode::{Name, Span};
use bpvm_compiler::model::VariableId;
use bpvm_compiler::tree::{Expr, ExprKind, LocalId};

use super::objects::Receiver;
use super::{Evaluator, Outcome, Value};

pub struct Place {
    base: Base,
    /// The positions of struct or vector fields, outermost first.
    fields: Vec<usize>,
    span: Span,
}

enum Base {
    Local(LocalId),
    Global(Name),
    Property { object: Receiver, property: VariableId, stored: bool },
    Default(Value, VariableId),
    Element(usize, i64),
    Entry(usize, Value),
    Temporary(Value),
}

impl<'a> Evaluator<'a> {
    pub(super) fn place(&mut self, expr: &'a Expr<'a>) -> Outcome<Place> {
        let base = match expr.kind {
            ExprKind::Field(whole, position) => {
                let Place { base, mut fields, .. } = self.place(whole)?;
                fields.push(position as usize);
                return Ok(Place { base, fields, span: expr.span });
            }
            ExprKind::Local(local) => Base::Local(local),
            ExprKind::Global(variable) | ExprKind::Const(variable) => {
                Base::Global(self.model[variable].head.symbol().name.clone())
            }
            ExprKind::LocalConst(constant) => Base::Global(constant.head.symbol().name.clone()),
            ExprKind::Property { object, property, stored } => {
                Base::Property { object: self.receiver(object)?, property, stored }
            }
            ExprKind::Default { class, property } => Base::Default(self.eval(class)?, property),
            ExprKind::Element(array, index) => Base::Element(self.eval(array)?.array(), self.eval(index)?.int()),
            ExprKind::Entry(map, key) => Base::Entry(self.eval(map)?.map(), self.eval(key)?),
            _ => Base::Temporary(self.eval(expr)?),
        };
        Ok(Place { base, fields: Vec::new(), span: expr.span })
    }

    pub(super) fn load(&mut self, place: &Place) -> Outcome<Value> {
        let whole = self.at(place.span).load_base(&place.base)?;
        Ok(place.fields.iter().fold(&whole, |value, &position| &value.fields()[position]).clone())
    }

    pub(super) fn store(&mut self, place: &Place, mut value: Value) -> Outcome {
        self.at(place.span);
        match place.base {
            Base::Element(array, _) => self.check_writable(&Value::Array(array))?,
            Base::Entry(map, _) => self.check_writable(&Value::Map(map))?,
            _ => {}
        }
        if !place.fields.is_empty() {
            let mut whole = self.load_base(&place.base)?;
            *place.fields.iter().fold(&mut whole, |value, &position| value.field_mut(position)) = value;
            value = whole;
        }
        match place.base {
            Base::Local(local) => _ = self.frame().locals[local.0 as usize].replace(value),
            Base::Global(ref global) => _ = self.globals.insert(global.clone(), value),
            Base::Property { ref object, property, stored } => {
                self.write_property(self.usable(object)?, property, stored, value)?
            }
            Base::Element(array, index) => {
                let index = self.index(index, self.arrays[array].items.len())?;
                self.arrays[array].items[index] = value;
            }
            Base::Entry(map, ref key) => self.insert(map, key.clone(), value)?,
            Base::Default(..) | Base::Temporary(_) => panic!("the checker allowed a store to a value"),
        }
        Ok(())
    }

    fn load_base(&mut self, base: &Base) -> Outcome<Value> {
        Ok(match *base {
            Base::Local(local) => self.frame().locals[local.0 as usize].borrow().clone(),
            Base::Global(ref global) => self.globals[global].clone(),
            Base::Property { ref object, property, stored } => {
                self.read_property(self.usable(object)?, property, stored)?
            }
            Base::Default(ref class, property) => {
                let class = self.class(class)?;
                match self.components(class).into_iter().find(|&(own, _)| own == property) {
                    Some((_, placed)) => Value::Class(placed),
                    None => self.class_default(class, property, false),
                }
            }
            Base::Element(array, index) => {
                let items = &self.arrays[array].items;
                items[self.index(index, items.len())?].clone()
            }
            Base::Entry(map, ref key) => self.lookup(map, key).map_or_else(|| self.fail("has no key"), Ok)?,
            Base::Temporary(ref value) => value.clone(),
        })
    }
}
