//! Expressions, with their operands from left to right.

use bpvm_bytecode::ops::Scalar;
use bpvm_bytecode::{ArithmeticError, Comparison, Span, Type, UnaryOp};
use bpvm_compiler::model::FunctionId;
use bpvm_compiler::tree::{Argument, Callee, Expr, ExprKind, Operation, Piece};

use super::{Evaluator, Outcome, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn eval(&mut self, expr: &'a Expr<'a>) -> Outcome<Value> {
        self.spend(1)?;
        let (model, span) = (self.model, expr.span);
        let ty = model.types.lower(expr.ty);
        Ok(match expr.kind {
            ExprKind::Error => panic!("the program has an error"),
            ExprKind::Literal(literal) => self.build(ty, &model.literal(literal), false),
            ExprKind::Start => self.build(ty, &model.start_value(expr.ty).expect("the type is sound"), false),
            ExprKind::Variants(id) => self.build(ty, &model.variants(id), false),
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
                self.at(span).operate(operation, &left, &right)?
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
            ExprKind::IsNone(operand) => self.eval(operand).map(|value| Value::Bool(self.is_none(&value)))?,
            ExprKind::Is(operand, tested) => {
                let value = self.eval(operand)?;
                Value::Bool(!self.is_none(&value) && self.fits(&value, model.types.lower(tested)))
            }
            ExprKind::Cast(operand) => {
                let value = Some(self.eval(operand)?).filter(|value| !self.is_none(value)).unwrap_or(Value::None);
                match ty {
                    _ if self.fits(&value, ty) => value,
                    Type::Object(_) | Type::Interface(_) | Type::Class(_) => Value::None,
                    _ => return self.at(span).fail("cast fails"),
                }
            }
            ExprKind::Upcast(operand) | ExprKind::ToAny(operand) => self.eval(operand)?,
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
                let mut value = self.build(ty, &model.start_value(expr.ty).expect("the type is sound"), false);
                for argument in given {
                    *value.field_mut(argument.position as usize) = self.eval(argument.value)?;
                }
                value
            }
            ExprKind::New { class, arguments } => {
                let (class, values) = (self.eval(class)?, self.eval_all(arguments.iter().map(|&(_, value)| value))?);
                let class = self.at(span).class(&class)?;
                self.create(class, arguments.iter().map(|&(property, _)| property).zip(values).collect())?
            }
            ExprKind::Function(function) => Value::Function(function, None),
            ExprKind::LibraryFunction(builtin) => Value::Function(self.program.wrappers[&(builtin, expr.ty)], None),
            ExprKind::BoundMethod(object, method) => {
                let object = self.receiver(object)?;
                let object = self.at(span).usable(&object)?;
                Value::Function(self.method(object, &model[method].head.name)?, Some(object))
            }
            ExprKind::Call(Callee::Method(receiver, method), given) if model[method].is_mut => {
                let (place, mut arguments) = (self.place(receiver)?, self.arguments(method, given)?);
                arguments.insert(0, self.load(&place)?);
                let frame = self.frame_for(method, arguments);
                let (result, mut frame) = self.at(span).run(frame)?;
                self.store(&place, frame.locals.swap_remove(0))?;
                result
            }
            ExprKind::Call(callee, given) => {
                let (function, arguments) = self.prepare_call(span, callee, given)?;
                self.call(function, arguments)?
            }
            ExprKind::StartTask(call) => self.start(call, span)?,
            ExprKind::Await(_) => self.frame().awaited.clone(),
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

    pub(super) fn operate(&mut self, operation: Operation, left: &Value, right: &Value) -> Outcome<Value> {
        match operation {
            Operation::Join => self.new_string(&[left.text(), right.text()].concat()),
            Operation::Scalar(op) => {
                let ty = if matches!(left, Value::Int(_)) { Type::Int } else { Type::Float };
                self.scalar(&ty, op.apply(word(left), word(right)))
            }
            Operation::Vector(op) => {
                let axis =
                    |value: &Value, axis| word(if let Value::Struct(_, axes) = value { &axes[axis] } else { value });
                let count = if let Value::Struct(_, axes) = left { axes.len() } else { right.fields().len() };
                let words = (0..count).flat_map(|at| op.on_axis().apply(axis(left, at), axis(right, at)));
                Ok(Value::vector(words.map(f64::from_word)))
            }
        }
    }

    /// The value that a shared pure operation gave.
    pub(super) fn scalar(&self, ty: &Type, result: Result<u64, ArithmeticError>) -> Outcome<Value> {
        match (result, ty) {
            (Err(error), _) => self.fail(error),
            (Ok(word), Type::Bool) => Ok(Value::Bool(bool::from_word(word))),
            (Ok(word), Type::Int) => Ok(Value::Int(i64::from_word(word))),
            (Ok(word), _) => Ok(Value::Float(f64::from_word(word))),
        }
    }

    /// Evaluates a call's operands, and finds the function that it will run and all the arguments for that.
    pub(super) fn prepare_call(
        &mut self,
        span: Span,
        callee: Callee<'a>,
        given: &'a [Argument<'a>],
    ) -> Outcome<(FunctionId, Vec<Value>)> {
        let model = self.model;
        let (function, receiver, mut arguments) = match callee {
            Callee::Function(function) => (function, None, self.arguments(function, given)?),
            Callee::Super(_, method) => (method, Some(self.frame().locals[0].clone()), self.arguments(method, given)?),
            Callee::Method(object, method) if model.types.is_object(object.ty) => {
                let (object, arguments) = (self.receiver(object)?, self.arguments(method, given)?);
                let object = self.at(span).usable(&object)?;
                (self.method(object, &model[method].head.name)?, Some(Value::Object(object)), arguments)
            }
            Callee::Method(value, method) => (method, Some(self.eval(value)?), self.arguments(method, given)?),
            Callee::Value(value) => {
                let (value, arguments) = (self.eval(value)?, self.eval_all(given.iter().map(|given| given.value))?);
                let (function, receiver) = self.at(span).callable(&value)?;
                (function, receiver, arguments)
            }
        };
        self.at(span);
        arguments.splice(..0, receiver);
        Ok((function, arguments))
    }

    /// The function and the receiver in a function value.
    pub(super) fn callable(&self, value: &Value) -> Outcome<(FunctionId, Option<Value>)> {
        match *value {
            Value::Function(function, object) if !self.is_none(value) => Ok((function, object.map(Value::Object))),
            Value::Function(..) => self.fail("destroyed"),
            _ => self.fail("is none"),
        }
    }

    pub(super) fn arguments(&mut self, function: FunctionId, given: &'a [Argument<'a>]) -> Outcome<Vec<Value>> {
        let defaults = self.model[function].parameters.iter().map(|parameter| parameter.default);
        let mut arguments: Vec<_> =
            defaults.map(|default| default.map_or(Value::None, |id| self.default_of(id))).collect();
        for argument in given {
            arguments[argument.position as usize] = self.eval(argument.value)?;
        }
        Ok(arguments)
    }
}

pub fn word(value: &Value) -> u64 {
    match *value {
        Value::Bool(value) => value.to_word(),
        Value::Int(value) => value.to_word(),
        Value::Variant(_, _, index) => index.into(),
        _ => value.float().to_word(),
    }
}

pub fn order(left: &Value, right: &Value) -> Option<std::cmp::Ordering> {
    match left {
        Value::Int(left) => left.partial_cmp(&right.int()),
        Value::Float(left) => left.partial_cmp(&right.float()),
        _ => left.text().partial_cmp(right.text()),
    }
}
