//! Evaluates constant expressions, with the same operations that the VM runs.

use std::mem::discriminant;
use std::sync::Arc;

use bpvm_bytecode::builtin::Family;
use bpvm_bytecode::ops::Scalar;
use bpvm_bytecode::{ArithmeticError, BinaryOp, Constant, FormatSpec, Span, StructConstant, VectorOp};
use hashbrown::HashMap;

use super::constant_functions::Making;
use super::constants::check_size;
use super::extensions::Growing;
use super::{BodyChecker, Typed, error};
use crate::model::{Shapes, VariableId};
use crate::tree::{Argument, Callee, ExprKind, Operation, Piece};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic, with_stack};

pub(super) type Evaluated<T = Constant> = Result<T, Failure>;

pub(super) enum Failure {
    /// It depends on a mistake that has been reported.
    Known,
    New(Box<Diagnostic>),
}

/// The values that an expression under evaluation can name.
#[derive(Default)]
pub(super) struct Evaluation<'a> {
    /// Those of the [pure function](super::pure_calls) that is running.
    pub locals: Vec<Option<Constant>>,
    /// What each `??` or `?.` that is under way has found, the innermost last.
    subjects: Vec<Constant>,
    /// Inside an extension: its constant, and the value so far unless that has a mistake.
    pub extended: Option<(VariableId, Option<Growing>)>,
    pub making: Option<Making<'a>>,
    /// The value is only wanted if it is at hand, so no variable is worked out for its sake.
    pub is_optional: bool,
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
        with_stack(|| self.evaluate_so_far(expr).unwrap_or_else(|| self.evaluate_node(expr)))
    }

    /// A struct, or the variant at a position, from the values of some fields and the defaults of the rest.
    pub(super) fn build_value(
        &mut self,
        ty: Ty,
        variant: u32,
        mut given: Vec<Option<Constant>>,
        span: Span,
    ) -> Evaluated {
        let model = self.model;
        self.require_layout(ty, span)?;
        let declared = match model.types[ty] {
            TyKind::Struct(id) => Some(&model[id].fields),
            TyKind::Enum(id) => model[id].fields.get(variant as usize),
            _ => None,
        };
        let mut fields = Vec::new();
        for (position, &field) in declared.ok_or(Failure::Known)?.iter().enumerate() {
            let value = given.get_mut(position).and_then(Option::take).or_else(|| {
                let (default, declared) = (self.variable_value(field)?, self.variable_type(field));
                if !model.types.has_parameters(declared) {
                    return Some(default);
                }
                Shapes::new(&mut *self).specialize(&default, model.member_type(ty, declared))
            });
            fields.push((model[field].head.name.clone(), value.ok_or(Failure::Known)?));
        }
        self.findings.meter.spend(fields.len() * size_of::<u64>(), span)?;
        let value = match model.types[ty] {
            TyKind::Enum(_) => model.variant(ty, variant, fields.into()).ok_or(Failure::Known)?,
            _ => Constant::Struct(Arc::new(StructConstant { symbol: model.symbol_of(ty), fields })),
        };
        self.findings.meter.admit(value, span)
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
            ExprKind::Literal(literal) => self.model.literal(literal, expr.ty),
            ExprKind::Start => self.start_value(expr.ty).ok_or(Failure::Known)?,
            ExprKind::Const(id) => self.variable_value(id).ok_or(Failure::Known)?,
            ExprKind::LocalConst(constant) => constant.value.clone().ok_or(Failure::Known)?,
            ExprKind::Local(id) => {
                self.evaluation.locals.get(id.0 as usize).cloned().flatten().ok_or(Failure::Known)?
            }
            ExprKind::Function(..) | ExprKind::LibraryFunction(_) | ExprKind::Closure(_) => {
                self.evaluate_function(expr)?
            }
            ExprKind::Table { value, functions } => {
                if !functions.is_empty() {
                    self.require_code(span)?;
                }
                value.clone()
            }
            ExprKind::Variants => self.model.variants(self.model.types.parts(expr.ty)[0]),
            ExprKind::Upcast(operand) | ExprKind::Wrap(operand) => self.evaluate(operand)?,
            ExprKind::Unwrap(operand) => match self.evaluate(operand)? {
                Constant::None => return Err(failure(span, "`none` where a value is needed")),
                value => value,
            },
            ExprKind::Subject => self.evaluation.subjects.last().cloned().ok_or(Failure::Known)?,
            ExprKind::IfSome { subject, then, otherwise } => match self.evaluate(subject)? {
                Constant::None => self.evaluate(otherwise.ok_or(Failure::Known)?)?,
                held => {
                    self.evaluation.subjects.push(held);
                    let value = self.evaluate(then);
                    self.evaluation.subjects.pop();
                    value?
                }
            },
            ExprKind::Call(Callee::Function(id, _), arguments) => self.evaluate_call(id, None, arguments, span)?,
            ExprKind::Call(Callee::Method(receiver, id, _), arguments) => {
                self.evaluate_call(id, Some(receiver), arguments, span)?
            }
            ExprKind::Library(builtin, arguments) if let Family::Vector(method) = builtin.family() => {
                self.evaluate_vector_method(method, arguments)?
            }
            ExprKind::ToAny(operand) => match self.evaluate(operand)? {
                Constant::None => Constant::None,
                value => {
                    let types = &self.model.types;
                    Constant::Any(Arc::new((types.lower(types.unwrapped(operand.ty)).clone(), value)))
                }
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
                    (Constant::Variant { index: left, fields, .. }, Constant::Variant { index: right, .. })
                        if fields.is_empty() =>
                    {
                        left.partial_cmp(right)
                    }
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
            ExprKind::Struct(arguments) => self.evaluate_fields(expr, 0, Vec::new(), arguments),
            ExprKind::Variant(index, arguments) => self.evaluate_fields(expr, index, Vec::new(), arguments),
            ExprKind::Changed(base, arguments) => {
                let kept = match self.evaluate(base)? {
                    Constant::Struct(value) => value.fields.iter().map(|(_, field)| Some(field.clone())).collect(),
                    vector => axes(&vector).map(|axis| Some(Constant::Float(axis))).to_vec(),
                };
                self.evaluate_fields(expr, 0, kept, arguments)
            }
            ExprKind::Binary(Operation::Concatenate, left, right) => {
                let (Constant::Array(left), Constant::Array(right)) = (self.evaluate(left)?, self.evaluate(right)?)
                else {
                    return Err(Failure::Known);
                };
                self.findings.meter.spend((left.len() + right.len()) * size_of::<u64>(), span)?;
                self.findings.meter.admit(Constant::Array(left.iter().chain(right.iter()).cloned().collect()), span)
            }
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
                element(&items, i64::from_word(self.word(index)?), span)
            }
            ExprKind::Entry(map, key) => {
                let (Constant::Map(entries), key) = (self.evaluate(map)?, self.evaluate(key)?) else {
                    return Err(Failure::Known);
                };
                let bytes = self.findings.meter.measure(&key).bytes;
                let position = entries.iter().position(|(other, _)| *other == key);
                self.findings.meter.spend(bytes + position.unwrap_or(entries.len()), span)?;
                position.map(|position| entries[position].1.clone()).ok_or_else(|| missing_key(&key, span))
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

    /// `given` has the fields that are known before the arguments, by position.
    fn evaluate_fields(
        &mut self,
        expr: Typed<'a>,
        variant: u32,
        mut given: Vec<Option<Constant>>,
        arguments: &[Argument<'a>],
    ) -> Evaluated {
        for argument in arguments {
            let position = argument.position as usize;
            given.resize(given.len().max(position + 1), None);
            given[position] = Some(self.evaluate(argument.value)?);
        }
        if !expr.ty.is_vector() {
            return self.build_value(expr.ty, variant, given, expr.span);
        }
        let axis =
            |position: usize| if let Some(Some(Constant::Float(value))) = given.get(position) { *value } else { 0.0 };
        Ok(vector(expr.ty, [0, 1, 2].map(axis)))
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

pub(super) fn failure(span: Span, cause: impl std::fmt::Display) -> Failure {
    error(Code::Arithmetic, span, format!("{cause}, in a constant expression")).into()
}

pub(super) fn element(items: &[Constant], index: i64, span: Span) -> Evaluated {
    let item = usize::try_from(index).ok().and_then(|index| items.get(index).cloned());
    item.ok_or_else(|| failure(span, format!("the index {index} is outside an array of length {}", items.len())))
}

pub(super) fn missing_key(key: &Constant, span: Span) -> Failure {
    failure(span, format!("the key {key} is missing"))
}

/// A vector's axes, or a float on every axis.
pub(super) fn axes(value: &Constant) -> [f64; 3] {
    match *value {
        Constant::Vec2([x, y]) => [x, y, 0.0],
        Constant::Vec3(axes) => axes,
        Constant::Float(value) => [value; 3],
        _ => unreachable!("the checker lets only vectors and floats get here"),
    }
}

pub(super) fn vector(ty: Ty, [x, y, z]: [f64; 3]) -> Constant {
    if ty == Ty::VEC2 { Constant::Vec2([x, y]) } else { Constant::Vec3([x, y, z]) }
}

/// Text that two keys of one map share only if they are equal.
pub(super) fn identity(key: &Constant) -> String {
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
        (Constant::Variant { index, fields, .. }, Constant::Variant { index: other, fields: others, .. }) => {
            index == other && fields.iter().zip(others.iter()).all(|((_, left), (_, right))| are_equal(left, right))
        }
        (Constant::Variant { .. } | Constant::Class(_) | Constant::Function(_), _) => left == right,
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
