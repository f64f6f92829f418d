//! Evaluates constant expressions, with the same operations that the VM runs.

use std::mem::discriminant;
use std::sync::Arc;

use bpvm_bytecode::ops::Scalar;
use bpvm_bytecode::{ArithmeticError, BinaryOp, Constant, FormatSpec, Span, StructConstant, VectorOp};
use hashbrown::HashMap;

use super::constants::check_size;
use super::{BodyChecker, Typed, error};
use crate::model::StructId;
use crate::tree::{Argument, ExprKind, Operation, Piece};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic, with_stack};

pub(super) type Evaluated<T = Constant> = Result<T, Failure>;

pub(super) enum Failure {
    /// It depends on a mistake that has been reported.
    Known,
    New(Box<Diagnostic>),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Failure::New(Box::new(diagnostic))
    }
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn evaluate(&mut self, expr: Typed<'a>) -> Evaluated {
        if expr.ty == Ty::ERROR {
            return Err(Failure::Known);
        }
        with_stack(|| self.evaluate_node(expr))
    }

    /// A struct from the values of some fields, by position, and the defaults of the rest.
    pub(super) fn build_struct(&mut self, id: StructId, mut given: Vec<Option<Constant>>, span: Span) -> Evaluated {
        if !self.has_layout(id) {
            return Err(Failure::Known);
        }
        let mut fields = Vec::new();
        for (position, field) in self.model[id].fields.iter().copied().enumerate() {
            let value = given.get_mut(position).and_then(Option::take).or_else(|| self.variable_value(field));
            fields.push((self.model[field].head.name.clone(), value.ok_or(Failure::Known)?));
        }
        self.findings.meter.spend(fields.len() * size_of::<u64>(), span)?;
        let symbol = self.model[id].head.symbol();
        self.findings.meter.admit(Constant::Struct(Arc::new(StructConstant { symbol, fields })), span)
    }

    fn evaluate_node(&mut self, expr: Typed<'a>) -> Evaluated {
        let span = expr.span;
        let scalar = |result: Result<u64, ArithmeticError>| match result {
            Ok(word) if expr.ty == Ty::BOOL => Ok(Constant::Bool(bool::from_word(word))),
            Ok(word) if expr.ty == Ty::INT => Ok(Constant::Int(i64::from_word(word))),
            Ok(word) => Ok(Constant::Float(f64::from_word(word))),
            Err(cause) => Err(failure(span, cause)),
        };
        Ok(match expr.kind {
            ExprKind::Literal(literal) => self.model.literal(literal),
            ExprKind::Start => self.start_value(expr.ty).ok_or(Failure::Known)?,
            ExprKind::Const(id) => self.variable_value(id).ok_or(Failure::Known)?,
            ExprKind::LocalConst(constant) => constant.value.clone().ok_or(Failure::Known)?,
            ExprKind::Variants(id) => self.model.variants(id),
            ExprKind::Upcast(operand) => self.evaluate(operand)?,
            ExprKind::ToAny(operand) => match self.evaluate(operand)? {
                Constant::None => Constant::None,
                value => Constant::Any(Arc::new((self.model.types.lower(operand.ty).clone(), value))),
            },
            ExprKind::IsNone(operand) => Constant::Bool(matches!(self.evaluate(operand)?, Constant::None)),
            ExprKind::Unary(op, operand) => scalar(op.apply(self.word(operand)?))?,
            ExprKind::Binary(Operation::Scalar(op), left, right) => {
                scalar(op.apply(self.word(left)?, self.word(right)?))?
            }
            ExprKind::Binary(Operation::Vector(op), left, right) => self.evaluate_vector(op, left, right, expr.ty)?,
            ExprKind::Binary(Operation::Join, ..) | ExprKind::Format(_) => self.evaluate_text(expr)?,
            ExprKind::Library(builtin, arguments) => {
                let mut words = [0; 3];
                for (word, argument) in words.iter_mut().zip(arguments) {
                    *word = self.word(argument)?;
                }
                scalar(builtin.maths().ok_or(Failure::Known)?.apply(words))?
            }
            ExprKind::Compare(comparison, left, right) => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                let bytes = self.findings.meter.measure(&left).bytes;
                self.findings.meter.spend(bytes, span)?;
                Constant::Bool(comparison.holds(match (&left, &right) {
                    (Constant::Int(left), Constant::Int(right)) => left.partial_cmp(right),
                    (Constant::Float(left), Constant::Float(right)) => left.partial_cmp(right),
                    (Constant::String(left), Constant::String(right)) => left.partial_cmp(right),
                    _ => are_equal(&left, &right).then_some(std::cmp::Ordering::Equal),
                }))
            }
            ExprKind::And(left, right) => Constant::Bool(self.word(left)? != 0 && self.word(right)? != 0),
            ExprKind::Or(left, right) => Constant::Bool(self.word(left)? != 0 || self.word(right)? != 0),
            ExprKind::Conditional { condition, then, otherwise } => {
                let chosen = if self.word(condition)? != 0 { then } else { otherwise };
                self.evaluate(chosen)?
            }
            _ => self.evaluate_aggregate(expr)?,
        })
    }

    /// Builds a struct, array or map, or takes a part of one.
    fn evaluate_aggregate(&mut self, expr: Typed<'a>) -> Evaluated {
        let span = expr.span;
        match expr.kind {
            ExprKind::Struct(arguments) => self.evaluate_struct(expr, arguments),
            ExprKind::Array(items) => {
                let items: Vec<_> = items.iter().map(|item| self.evaluate(item)).collect::<Evaluated<_>>()?;
                self.findings.meter.admit(Constant::Array(items.into()), span)
            }
            ExprKind::Repeat { value, count } => {
                let (value, length) = (self.evaluate(value)?, i64::from_word(self.word(count)?));
                let length = usize::try_from(length).map_err(|_| failure(count.span, "a negative length"))?;
                check_size(self.findings.meter.measure(&value).bytes.saturating_mul(length), span)?;
                self.findings.meter.spend(length.saturating_mul(size_of::<u64>()), span)?;
                self.findings.meter.admit(Constant::Array(std::iter::repeat_n(value, length).collect()), span)
            }
            ExprKind::Map(entries) => self.evaluate_map(entries, span),
            ExprKind::Field(base, position) => match self.evaluate(base)? {
                Constant::Struct(value) => Ok(value.fields[position as usize].1.clone()),
                vector => Ok(Constant::Float(axes(&vector)[position as usize])),
            },
            ExprKind::Element(array, index) => {
                let Constant::Array(items) = self.evaluate(array)? else { return Err(Failure::Known) };
                let index = i64::from_word(self.word(index)?);
                let item = usize::try_from(index).ok().and_then(|index| items.get(index).cloned());
                item.ok_or_else(|| {
                    failure(span, format!("the index {index} is outside an array of length {}", items.len()))
                })
            }
            ExprKind::Entry(map, key) => {
                let (Constant::Map(entries), key) = (self.evaluate(map)?, self.evaluate(key)?) else {
                    return Err(Failure::Known);
                };
                let bytes = self.findings.meter.measure(&key).bytes;
                let position = entries.iter().position(|(other, _)| *other == key);
                self.findings.meter.spend(bytes + position.unwrap_or(entries.len()), span)?;
                position
                    .map(|position| entries[position].1.clone())
                    .ok_or_else(|| failure(span, format!("the key {key} is missing")))
            }
            _ => Err(Failure::Known),
        }
    }

    fn word(&mut self, expr: Typed<'a>) -> Evaluated<u64> {
        match self.evaluate(expr)? {
            Constant::Bool(value) => Ok(value.to_word()),
            Constant::Int(value) => Ok(value.to_word()),
            Constant::Float(value) => Ok(value.to_word()),
            Constant::Variant { index, .. } => Ok(index.into()),
            _ => Err(Failure::Known),
        }
    }

    fn evaluate_vector(&mut self, op: VectorOp, left: Typed<'a>, right: Typed<'a>, ty: Ty) -> Evaluated {
        let (left, right) = (axes(&self.evaluate(left)?), axes(&self.evaluate(right)?));
        let apply =
            |op: BinaryOp, axis: usize| op.apply(left[axis].to_word(), right[axis].to_word()).map(f64::from_word);
        Ok(vector(ty, [0, 1, 2].map(|axis| apply(op.on_axis(), axis).expect("float operators never fail"))))
    }

    fn evaluate_struct(&mut self, expr: Typed<'a>, arguments: &[Argument<'a>]) -> Evaluated {
        let TyKind::Struct(id) = self.model.types[expr.ty] else {
            let mut axes = [0.0; 3];
            for argument in arguments {
                axes[argument.position as usize] = f64::from_word(self.word(argument.value)?);
            }
            return Ok(vector(expr.ty, axes));
        };
        let mut given = vec![None; self.model[id].fields.len()];
        for argument in arguments {
            given[argument.position as usize] = Some(self.evaluate(argument.value)?);
        }
        self.build_struct(id, given, expr.span)
    }

    fn evaluate_map(&mut self, written: &[(Typed<'a>, Typed<'a>)], span: Span) -> Evaluated {
        let mut entries: Vec<(Constant, Constant)> = Vec::new();
        let mut positions = HashMap::new();
        for &(written_key, value) in written {
            let (key, value) = (self.evaluate(written_key)?, self.evaluate(value)?);
            if matches!(key, Constant::None) {
                return Err(failure(written_key.span, "`none` as a key"));
            }
            let bytes = self.findings.meter.measure(&key).bytes;
            self.findings.meter.spend(bytes, span)?;
            let position = *positions.entry(identity(&key)).or_insert(entries.len());
            match entries.get_mut(position) {
                Some(entry) => entry.1 = value,
                None => entries.push((key, value)),
            }
        }
        self.findings.meter.admit(Constant::Map(entries.into()), span)
    }

    fn evaluate_text(&mut self, expr: Typed<'a>) -> Evaluated {
        let mut text = String::new();
        for piece in expr.pieces() {
            let before = text.len();
            match piece {
                Piece::Text(part) => text.push_str(part),
                Piece::Value(part, format) => {
                    let value = self.evaluate(part)?;
                    check_size(before + self.findings.meter.measure(&value).bytes, expr.span)?;
                    write_value(&mut text, &value, format, part.span)?;
                }
            }
            check_size(text.len(), expr.span)?;
            self.findings.meter.spend(text.len() - before, expr.span)?;
        }
        Ok(Constant::String(text.into()))
    }
}

fn failure(span: Span, cause: impl std::fmt::Display) -> Failure {
    error(Code::Arithmetic, span, format!("{cause}, in a constant expression")).into()
}

/// A vector's axes, or a float on every axis.
fn axes(value: &Constant) -> [f64; 3] {
    match *value {
        Constant::Vec2([x, y]) => [x, y, 0.0],
        Constant::Vec3(axes) => axes,
        Constant::Float(value) => [value; 3],
        _ => unreachable!("the checker lets only vectors and floats get here"),
    }
}

fn vector(ty: Ty, [x, y, z]: [f64; 3]) -> Constant {
    if ty == Ty::VEC2 { Constant::Vec2([x, y]) } else { Constant::Vec3([x, y, z]) }
}

/// Text that two keys of one map share only if they are equal.
fn identity(key: &Constant) -> String {
    match key {
        Constant::Class(symbol) => format!("{symbol:?}"),
        _ => key.to_string(),
    }
}

/// `==`, for which the order of a map's entries does not count.
fn are_equal(left: &Constant, right: &Constant) -> bool {
    match (left, right) {
        (Constant::Struct(left), Constant::Struct(right)) => {
            left.fields.iter().zip(&right.fields).all(|((_, left), (_, right))| are_equal(left, right))
        }
        (Constant::Array(left), Constant::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| are_equal(left, right))
        }
        (Constant::Map(left), Constant::Map(right)) if left.len() == right.len() => {
            let right: HashMap<_, _> = right.iter().map(|(key, value)| (identity(key), value)).collect();
            left.iter().all(|(key, left)| right.get(&identity(key)).is_some_and(|right| are_equal(left, right)))
        }
        (Constant::Any(left), Constant::Any(right)) => {
            (left.0 == right.0 || matches!(left.1, Constant::Class(_))) && are_equal(&left.1, &right.1)
        }
        (Constant::Float(_) | Constant::Vec2(_) | Constant::Vec3(_), _)
            if discriminant(left) == discriminant(right) =>
        {
            axes(left) == axes(right)
        }
        (Constant::None | Constant::Bool(_) | Constant::Int(_) | Constant::String(_), _) => left == right,
        (Constant::Variant { .. } | Constant::Class(_), _) => left == right,
        (Constant::Float(_) | Constant::Vec2(_) | Constant::Vec3(_) | Constant::Any(_), _) => false,
        (Constant::Struct(_) | Constant::Array(_) | Constant::Map(_), _) => false,
    }
}

fn write_value(out: &mut String, value: &Constant, format: FormatSpec, span: Span) -> Evaluated<()> {
    match value {
        Constant::Int(value) => format.write_int(out, *value),
        Constant::Float(value) => format.write_float(out, *value),
        Constant::String(text) => format.write_string(out, text),
        Constant::Any(held) => write_value(out, &held.1, format, span)?,
        _ if format.precision.is_some() => {
            let message = "in a constant expression, a precision applies only to a number or a string";
            return Err(error(Code::NotConstant, span, message).into());
        }
        _ => format.write_padded(out, &value.to_string()),
    }
    Ok(())
}
