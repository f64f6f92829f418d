//! Expressions, with their operands from left to right.

use bpvm_bytecode::ops::Scalar;
use bpvm_bytecode::{ArithmeticError, Builtin, Comparison, UnaryOp};
use bpvm_compiler::tree::{Argument, Expr, ExprKind, Literal, Operation, Piece};
use bpvm_compiler::types::{Ty, TyKind};

use super::classes::Class;
use super::{Evaluator, Function, Outcome, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn eval(&mut self, expr: &'a Expr<'a>) -> Outcome<Value> {
        self.spend(1)?;
        let (model, span) = (self.model, expr.span);
        let ty = self.ty(expr.ty);
        self.note_expression(expr, ty);
        Ok(match expr.kind {
            ExprKind::Error => panic!("the program has an error"),
            ExprKind::Literal(Literal::Class) => Value::Class(Class::of(model, model.object_type(ty))),
            ExprKind::Literal(literal) => self.build(ty, &model.literal(literal, ty), false),
            ExprKind::Start => self.start_value(ty),
            ExprKind::Table { value, .. } => self.build(ty, value, false),
            ExprKind::Variants => self.build(ty, &model.variants(model.types.parts(ty)[0]), false),
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Const(_)
            | ExprKind::LocalConst(_)
            | ExprKind::Property { .. }
            | ExprKind::Default { .. }
            | ExprKind::Field(..)
            | ExprKind::Element(..)
            | ExprKind::Entry(..) => {
                let place = self.place(expr)?;
                self.load(&place)?
            }
            ExprKind::Unary(op, operand) => {
                let operand = self.eval(operand)?;
                self.at(span).scalar(ty, UnaryOp::apply(op, word(&operand)))?
            }
            ExprKind::Binary(operation, left, right) => {
                let (left, right) = (self.eval(left)?, self.eval(right)?);
                self.at(span).operate(operation, left, right)?
            }
            ExprKind::Compare(op, left, right) => {
                let (left, right) = (self.eval(left)?, self.eval(right)?);
                Value::Bool(match op {
                    Comparison::Equal => self.equal(&left, &right, 0)?,
                    Comparison::NotEqual => !self.equal(&left, &right, 0)?,
                    _ => op.holds(order(&left, &right)),
                })
            }
            ExprKind::And(left, right) => Value::Bool(self.eval(left)?.bool() && self.eval(right)?.bool()),
            ExprKind::Or(left, right) => Value::Bool(self.eval(left)?.bool() || self.eval(right)?.bool()),
            ExprKind::Conditional { condition, then, otherwise } => {
                let chosen = if self.eval(condition)?.bool() { then } else { otherwise };
                self.eval(chosen)?
            }
            ExprKind::IfSome { subject, then, otherwise } => {
                let subject = self.receiver(subject)?;
                if self.is_none(&subject.value) {
                    return otherwise.map_or(Ok(Value::None), |otherwise| self.eval(otherwise));
                }
                self.frame().subjects.push(subject);
                let outcome = self.eval(then);
                self.frame().subjects.pop();
                outcome?
            }
            ExprKind::Subject => self.receiver(expr)?.value,
            ExprKind::Match(written) => self.match_expression(written)?,
            ExprKind::Unwrap(operand) => match self.eval(operand)? {
                Value::None => return self.at(span).fail("none"),
                value => value,
            },
            ExprKind::IsNone(operand) => self.eval(operand).map(|value| Value::Bool(self.is_none(&value)))?,
            ExprKind::Is(operand, tested) => {
                let (value, tested) = (self.eval(operand)?, self.ty(tested));
                Value::Bool(!self.is_none(&value) && self.fits(&value, tested))
            }
            ExprKind::Cast(operand) => {
                let value = Some(self.eval(operand)?).filter(|value| !self.is_none(value)).unwrap_or(Value::None);
                match model.types[ty] {
                    _ if self.fits(&value, ty) => value,
                    TyKind::Object(_) | TyKind::Interface(_) | TyKind::Class(_) | TyKind::Optional(_) => Value::None,
                    _ => return self.at(span).fail("cast fails"),
                }
            }
            ExprKind::Upcast(operand) | ExprKind::ToAny(operand) | ExprKind::Wrap(operand) => self.eval(operand)?,
            ExprKind::Format(pieces) => {
                let mut text = String::new();
                for &piece in pieces {
                    match piece {
                        Piece::Text(more) => text.push_str(more),
                        Piece::Value(value, spec) => {
                            let value = self.eval(value)?;
                            self.format(&mut text, &value, spec)?;
                        }
                    }
                }
                self.new_string(&text)?
            }
            ExprKind::Array(items) => {
                let items = self.eval_all(items.iter().copied())?;
                self.new_array(ty, items)?
            }
            ExprKind::Repeat { value, count } => {
                let (value, count) = (self.eval(value)?, self.eval(count)?.int());
                if count < 0 {
                    return self.at(span).fail("negative length");
                }
                let items = (0..count).map(|_| self.deep_copy(&value, 0)).collect::<Outcome<_>>()?;
                self.new_array(ty, items)?
            }
            ExprKind::Map(entries) => {
                let map = self.new_map(ty, Vec::new())?;
                for &(key, value) in entries {
                    let (span, key, value) = (key.span, self.eval(key)?, self.eval(value)?);
                    self.at(span).insert(map.map(), key, value)?;
                }
                map
            }
            ExprKind::Struct(given) => {
                let start = self.start_value(ty);
                Value::Struct(ty, self.with_fields(start.fields().into(), given)?)
            }
            ExprKind::Changed(base, given) => {
                let base = self.eval(base)?;
                Value::Struct(ty, self.with_fields(base.fields().into(), given)?)
            }
            ExprKind::Variant(index, given) => {
                let bindings = model.bindings_of(ty);
                let defaults =
                    self.fields_of(ty, index).iter().map(|&field| self.default_of(field, &bindings)).collect();
                Value::Variant(ty, index, self.with_fields(defaults, given)?)
            }
            ExprKind::New { class, arguments } => {
                let (class, values) = (self.eval(class)?, self.eval_all(arguments.iter().map(|&(_, value)| value))?);
                let class = self.at(span).class(&class)?;
                self.create(class, arguments.iter().map(|&(property, _)| property).zip(values).collect())?
            }
            ExprKind::Closure(closure) => self.make_closure(closure, ty),
            ExprKind::Function(function, types) => Value::Function(Function::Declared(function, self.types(types))),
            ExprKind::LibraryFunction(builtin) => Value::Function(Function::Library(builtin, ty)),
            ExprKind::BoundMethod(object, method) => {
                let object = self.receiver(object)?;
                let object = self.at(span).usable(&object)?;
                Value::Function(self.method(object, &model[method].head.member_name())?)
            }
            ExprKind::Call(callee, given) => self.call_expression(expr, callee, given)?,
            ExprKind::StartTask(call) => self.start(call, span)?,
            ExprKind::Await(_) => self.frame().awaited.first().cloned().unwrap_or_default(),
            ExprKind::Event { object, event, action } => {
                self.event(object, event, action, span).map(|()| Value::None)?
            }
            ExprKind::Library(builtin, arguments) => {
                let arguments = self.eval_all(arguments.iter().copied())?;
                self.at(span).library(builtin, &arguments, ty)?
            }
        })
    }

    pub(super) fn eval_all(&mut self, exprs: impl Iterator<Item = &'a Expr<'a>>) -> Outcome<Vec<Value>> {
        exprs.map(|expr| self.eval(expr)).collect()
    }

    pub(super) fn operate(&mut self, operation: Operation, left: Value, right: Value) -> Outcome<Value> {
        match operation {
            Operation::Concatenate => self.library(Builtin::ArrayConcat, &[left, right], Ty::ANY),
            Operation::Method(method) => {
                let (Value::Struct(ty, _), types) = (&left, &self.model.types) else {
                    panic!("only a struct has operators")
                };
                self.call(Function::Declared(method, types.list(types.arguments(*ty))), vec![left, right])
            }
            Operation::Join => self.new_string(&[left.text(), right.text()].concat()),
            Operation::Scalar(op) => {
                let ty = if matches!(left, Value::Int(_)) { Ty::INT } else { Ty::FLOAT };
                self.scalar(ty, op.apply(word(&left), word(&right)))
            }
            Operation::Vector(op) => {
                let axis =
                    |value: &Value, axis| word(if let Value::Struct(_, axes) = value { &axes[axis] } else { value });
                let count = if let Value::Struct(_, axes) = &left { axes.len() } else { right.fields().len() };
                let words = (0..count).flat_map(|at| op.on_axis().apply(axis(&left, at), axis(&right, at)));
                Ok(Value::vector(words.map(f64::from_word)))
            }
        }
    }

    /// The value that a shared pure operation gave.
    pub(super) fn scalar(&self, ty: Ty, result: Result<u64, ArithmeticError>) -> Outcome<Value> {
        match (result, ty) {
            (Err(error), _) => self.fail(error),
            (Ok(word), Ty::BOOL) => Ok(Value::Bool(bool::from_word(word))),
            (Ok(word), Ty::INT) => Ok(Value::Int(i64::from_word(word))),
            (Ok(word), _) => Ok(Value::Float(f64::from_word(word))),
        }
    }

    fn with_fields(&mut self, mut fields: Vec<Value>, given: &'a [Argument<'a>]) -> Outcome<Vec<Value>> {
        for argument in given {
            fields[argument.position as usize] = self.eval(argument.value)?;
        }
        Ok(fields)
    }
}

pub fn word(value: &Value) -> u64 {
    match *value {
        Value::Bool(value) => value.to_word(),
        Value::Int(value) => value.to_word(),
        Value::Variant(_, index, _) => index.into(),
        _ => value.float().to_word(),
    }
}

pub fn order(left: &Value, right: &Value) -> Option<std::cmp::Ordering> {
    match left {
        Value::Int(left) => left.partial_cmp(&right.int()),
        Value::Float(left) => left.partial_cmp(&right.float()),
        Value::Variant(..) => word(left).partial_cmp(&word(right)),
        _ => left.text().partial_cmp(right.text()),
    }
}
