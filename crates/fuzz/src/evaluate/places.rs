//! Places. Their objects, containers and indexes are evaluated once, and each load and store finds them again.

use bpvm_bytecode::Span;
use bpvm_compiler::model::VariableId;
use bpvm_compiler::tree::{Expr, ExprKind, LocalId};

use super::objects::Receiver;
use super::{Evaluator, Outcome, Value};

pub struct Place {
    root: Root,
    /// The positions of struct or vector fields, outermost first.
    fields: Vec<usize>,
    span: Span,
}

enum Root {
    Local(LocalId),
    Global(VariableId),
    Property { object: Receiver, property: VariableId, stored: bool },
    Default(Value, VariableId),
    Element(usize, i64),
    Entry(usize, Value),
    Temporary(Value),
}

impl<'a> Evaluator<'a> {
    pub(super) fn place(&mut self, expr: &'a Expr<'a>) -> Outcome<Place> {
        let root = match expr.kind {
            ExprKind::Field(whole, position) => {
                let Place { root, mut fields, .. } = self.place(whole)?;
                fields.push(position as usize);
                return Ok(Place { root, fields, span: expr.span });
            }
            ExprKind::Local(local) => Root::Local(local),
            ExprKind::Global(variable) | ExprKind::Const(variable) => Root::Global(variable),
            ExprKind::Property { object, property, stored } => {
                Root::Property { object: self.receiver(object)?, property, stored }
            }
            ExprKind::Default { class, property } => Root::Default(self.eval(class)?, property),
            ExprKind::Element(array, index) => Root::Element(self.eval(array)?.array(), self.eval(index)?.int()),
            ExprKind::Entry(map, key) => Root::Entry(self.eval(map)?.map(), self.eval(key)?),
            _ => Root::Temporary(self.eval(expr)?),
        };
        Ok(Place { root, fields: Vec::new(), span: expr.span })
    }

    pub(super) fn load(&mut self, place: &Place) -> Outcome<Value> {
        let whole = self.at(place.span).load_root(&place.root)?;
        Ok(place.fields.iter().fold(&whole, |value, &position| &value.fields()[position]).clone())
    }

    pub(super) fn store(&mut self, place: &Place, mut value: Value) -> Outcome {
        self.at(place.span);
        match place.root {
            Root::Element(array, _) => self.check_writable(&Value::Array(array))?,
            Root::Entry(map, _) => self.check_writable(&Value::Map(map))?,
            _ => {}
        }
        if !place.fields.is_empty() {
            let mut whole = self.load_root(&place.root)?;
            *place.fields.iter().fold(&mut whole, |value, &position| value.field_mut(position)) = value;
            value = whole;
        }
        match place.root {
            Root::Local(local) => self.bind(local, value),
            Root::Global(global) => _ = self.globals.insert(global, value),
            Root::Property { ref object, property, stored } => {
                self.write_property(self.usable(object)?, property, stored, value)?
            }
            Root::Element(array, index) => {
                let index = self.index(index, self.arrays[array].items.len())?;
                self.arrays[array].items[index] = value;
            }
            Root::Entry(map, ref key) => self.insert(map, key.clone(), value)?,
            Root::Default(..) | Root::Temporary(_) => panic!("the checker allowed a store to a value"),
        }
        Ok(())
    }

    fn load_root(&mut self, root: &Root) -> Outcome<Value> {
        Ok(match *root {
            Root::Local(local) => self.frame().locals[local.0 as usize].clone(),
            Root::Global(global) => self.globals[&global].clone(),
            Root::Property { ref object, property, stored } => {
                self.read_property(self.usable(object)?, property, stored)?
            }
            Root::Default(ref class, property) => {
                let class = self.class(class)?;
                match self.components(class).into_iter().find(|&(own, _)| own == property) {
                    Some((_, placed)) => Value::Class(placed),
                    None => self.class_default(class, property, false),
                }
            }
            Root::Element(array, index) => {
                let items = &self.arrays[array].items;
                items[self.index(index, items.len())?].clone()
            }
            Root::Entry(map, ref key) => self.lookup(map, key).map_or_else(|| self.fail("has no key"), Ok)?,
            Root::Temporary(ref value) => value.clone(),
        })
    }
}
