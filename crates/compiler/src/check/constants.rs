//! Which expressions are constant, and how large a constant may be. Constants share their parts, so one that doubles
//! at each step is cheap to build here and enormous in the VM: each is measured as the VM would build it.

use std::sync::Arc;

use bpvm_bytecode::builtin::Family;
use bpvm_bytecode::limits::{CONSTANT_BYTES, VALUE_NESTING};
use bpvm_bytecode::{Constant, Span};
use hashbrown::HashMap;

use super::evaluate::{Evaluated, Failure};
use super::pure_calls::is_pure;
use super::{BodyChecker, Typed, error};
use crate::model::{Definition, Model, VariableId, VariableKind};
use crate::tree::{Callee, ExprKind, Literal, Piece};
use crate::{Code, Diagnostic};

/// The bytes that all the constant expressions of a program may repeat, join or compare. Each constant has a limit of
/// its own, but a short source could otherwise ask for thousands of the largest.
const BUDGET_BYTES: usize = 4 * CONSTANT_BYTES;
const SMALL_BUDGET_BYTES: usize = 16 << 10;
/// What it takes to compile one default that a call leaves out. So many are free that only a contrived program pays.
const DEFAULT_BYTES: usize = 256;
const FREE_DEFAULTS: usize = 32;
const WORD: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Measure {
    pub bytes: usize,
    depth: usize,
    pub has_containers: bool,
}

#[derive(Default)]
pub(crate) struct Meter {
    /// By address. Each entry keeps its constant alive, so that the address stays its own.
    measures: HashMap<*const (), (Constant, Measure)>,
    pub charges: Charges,
}

/// How much of the program's two budgets has been used, in bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Charges {
    /// The work of evaluating constant expressions.
    spent: usize,
    /// What the VM is going to build of them. Naming a constant again costs the compiler nothing, but the VM a copy.
    declared: usize,
}

impl Charges {
    pub fn since(self, earlier: Self) -> Self {
        Self { spent: self.spent - earlier.spent, declared: self.declared - earlier.declared }
    }

    /// The sum, unless it is past a budget.
    pub fn plus(self, other: Self) -> Option<Self> {
        let sum = Self { spent: self.spent + other.spent, declared: self.declared + other.declared };
        (sum.spent.max(sum.declared) <= BUDGET_BYTES).then_some(sum)
    }
}

impl Meter {
    pub fn measure(&mut self, constant: &Constant) -> Measure {
        let flat = |bytes| Measure { bytes, depth: 0, has_containers: false };
        let address: *const () = match constant {
            Constant::Bool(_) => return flat(1),
            Constant::String(text) => return flat(text.len().max(WORD)),
            Constant::Vec2(axes) => return flat(size_of_val(axes)),
            Constant::Vec3(axes) => return flat(size_of_val(axes)),
            Constant::Any(held) => return self.measure(&held.1),
            Constant::Struct(value) => Arc::as_ptr(value).cast(),
            Constant::Array(items) => items.as_ptr().cast(),
            Constant::Map(entries) => entries.as_ptr().cast(),
            Constant::None | Constant::Int(_) | Constant::Float(_) => return flat(WORD),
            Constant::Variant { fields, .. } if !fields.is_empty() => fields.as_ptr().cast(),
            Constant::Variant { .. } | Constant::Class(_) | Constant::Function(_) => return flat(WORD),
        };
        if let Some(&(_, measure)) = self.measures.get(&address) {
            return measure;
        }
        let mut whole =
            Measure { bytes: 0, depth: 1, has_containers: matches!(constant, Constant::Array(_) | Constant::Map(_)) };
        for part in constant.children() {
            let part = self.measure(part);
            whole.bytes = whole.bytes.saturating_add(part.bytes);
            whole.depth = whole.depth.max(part.depth + 1);
            whole.has_containers |= part.has_containers;
        }
        whole.bytes = whole.bytes.max(WORD);
        self.measures.insert(address, (constant.clone(), whole));
        whole
    }

    /// Accounts for a default whose type arguments have been filled in, which may have made it far larger.
    pub fn declare_instance_of(&mut self, default: &Constant, span: Span) -> Result<(), Box<Diagnostic>> {
        let bytes = self.measure(default).bytes;
        match check_size(bytes, span).and_then(|()| self.declare(bytes, span)) {
            Err(Failure::New(refusal)) => Err(refusal),
            Ok(()) | Err(Failure::Known) => Ok(()),
        }
    }

    /// Lets a new struct, array or map through if it is within the limits.
    pub(super) fn admit(&mut self, constant: Constant, span: Span) -> Evaluated {
        let measure = self.measure(&constant);
        check_size(measure.bytes, span)?;
        if measure.depth > VALUE_NESTING {
            let message = format!("this constant is past the limit of {VALUE_NESTING} nested values");
            return Err(error(Code::Limit, span, message).into());
        }
        Ok(constant)
    }

    /// Accounts for work on `bytes` of a constant, before it is done.
    pub(super) fn spend(&mut self, bytes: usize, span: Span) -> Result<(), Failure> {
        check_size(bytes, span)?;
        charge(&mut self.charges.spent, bytes, span)
    }

    /// Accounts for a value that the program is going to hold.
    pub(super) fn declare(&mut self, bytes: usize, span: Span) -> Result<(), Failure> {
        charge(&mut self.charges.declared, bytes, span)
    }
}

fn charge(total: &mut usize, bytes: usize, span: Span) -> Result<(), Failure> {
    if *total + bytes > BUDGET_BYTES {
        let message =
            format!("the program's constants and defaults are past the limit of {} MiB in all", BUDGET_BYTES >> 20);
        return Err(error(Code::Limit, span, message).into());
    }
    *total += bytes;
    Ok(())
}

pub(super) fn check_size(bytes: usize, span: Span) -> Result<(), Failure> {
    if bytes > CONSTANT_BYTES {
        return Err(error(
            Code::Limit,
            span,
            format!("this constant is past the limit of {} MiB", CONSTANT_BYTES >> 20),
        )
        .into());
    }
    Ok(())
}

impl<'a> BodyChecker<'a, '_> {
    /// The value of an expression that must be constant, unless a mistake has been reported.
    pub(crate) fn constant(&mut self, expr: Typed<'a>) -> Option<Constant> {
        let value = self.uncharged_constant(expr)?;
        let bytes = self.findings.meter.measure(&value).bytes;
        let charged = self.findings.meter.declare(bytes, expr.span);
        self.settle(charged.map(|()| value))
    }

    /// The same, for a part of a larger constant, which is charged whole.
    pub(super) fn uncharged_constant(&mut self, expr: Typed<'a>) -> Option<Constant> {
        let Some(part) = first_variable_part(self.model, expr) else {
            let value = self.evaluate_whole(expr);
            return self.settle(value);
        };
        let what = match part.kind {
            ExprKind::Error => return None,
            ExprKind::Global(id) => format!("the global `{}`", self.name_of(Definition::Variable(id))),
            ExprKind::Local(id) => format!("`{}`", self.scope.local(id).name),
            ExprKind::Library(builtin, _) => format!("a call of `{}`", builtin.info().name),
            ExprKind::Call(..) => "a call".into(),
            ExprKind::New { .. } => "`new`".into(),
            ExprKind::BoundMethod(..) => "a method of an object".into(),
            ExprKind::Closure(closure) if let Some(capture) = closure.captures.first() => {
                format!("a closure that uses `{}`", closure.body.locals[capture.inner.0 as usize].name)
            }
            ExprKind::Closure(closure) if closure.uses_self => "a closure that uses `self`".into(),
            ExprKind::Function(..) | ExprKind::Closure(_) => "a function that depends on a type parameter".into(),
            ExprKind::Match(_) => "a `match`".into(),
            _ => "this".into(),
        };
        self.refuse_variable_part(&what, part.span);
        None
    }

    /// The value of an expression that may also be left to run, and to fail, at run time.
    pub(super) fn constant_if_possible(&mut self, expr: Typed<'a>) -> Option<Constant> {
        first_variable_part(self.model, expr).is_none().then(|| self.evaluate_whole(expr).ok())?
    }

    /// Whether an expression is not constant, other than for a mistake in it.
    pub(super) fn needs_code(&self, expr: Typed<'a>) -> bool {
        first_variable_part(self.model, expr).is_some_and(|part| !matches!(part.kind, ExprKind::Error))
    }

    /// As [`BodyChecker::constant_if_possible`], for a value that the program may never need. It has a small budget of
    /// its own.
    pub(super) fn small_constant(&mut self, expr: Typed<'a>) -> Option<Constant> {
        let spent = std::mem::replace(&mut self.findings.meter.charges.spent, BUDGET_BYTES - SMALL_BUDGET_BYTES);
        // This may be in a closure in the very constant that the expression names, which is no cycle. Nothing depends on the
        // value of a global or a property, so their initializers may ask for any.
        let is_computed =
            |id: VariableId| matches!(self.model[id].kind, VariableKind::Global { .. } | VariableKind::Property(_));
        let is_optional = self.scope.variable.is_some_and(|id| !is_computed(id));
        let outer = std::mem::take(&mut self.evaluation);
        self.evaluation.is_optional = is_optional;
        let value = self.constant_if_possible(expr);
        self.evaluation = outer;
        self.findings.meter.charges.spent = spent;
        value
    }

    pub(super) fn refuse_variable_part(&mut self, what: &str, span: Span) -> Typed<'a> {
        let refusal = error(Code::NotConstant, span, format!("{what} cannot be part of a constant expression"));
        self.refuse(
            refusal.help("a `const` or a default is made of literals, constants, operators and maths functions"),
        )
    }

    /// Accounts for the defaults that a call or a struct literal leaves out, each of which becomes an instruction.
    pub(super) fn count_defaults(&mut self, count: usize, span: Span) {
        let charged = self.findings.meter.declare(count.saturating_sub(FREE_DEFAULTS) * DEFAULT_BYTES, span);
        self.settle(charged);
    }

    /// Reports a failure, if it is new.
    pub(super) fn settle<T>(&mut self, value: Evaluated<T>) -> Option<T> {
        if let Err(Failure::New(diagnostic)) = value {
            self.report.add(*diagnostic);
            return None;
        }
        value.ok()
    }
}

/// The leftmost part that is not constant. A part that `&&` or `?:` would skip counts too.
fn first_variable_part<'a>(model: &Model, whole: Typed<'a>) -> Option<Typed<'a>> {
    let is_generic = |expr: &Typed<'_>| model.types.has_parameters(expr.ty);
    let (mut next, mut pending) = (Some(whole), Vec::new());
    while let Some(expr) = next {
        let before = pending.len();
        match expr.kind {
            ExprKind::Literal(Literal::Class) if is_generic(&expr) => return Some(expr),
            ExprKind::Literal(_)
            | ExprKind::Subject
            | ExprKind::Start
            | ExprKind::Const(_)
            | ExprKind::LocalConst(_)
            | ExprKind::Table { .. }
            | ExprKind::LibraryFunction(_)
            | ExprKind::Variants => {}
            ExprKind::Function(_, arguments)
                if !model.types[arguments].iter().any(|&ty| model.types.has_parameters(ty)) => {}
            ExprKind::Closure(closure) if closure.captures.is_empty() && !closure.uses_self && !closure.is_generic => {}
            ExprKind::Field(operand, _)
            | ExprKind::Unary(_, operand)
            | ExprKind::IsNone(operand)
            | ExprKind::Wrap(operand)
            | ExprKind::Unwrap(operand)
            | ExprKind::Upcast(operand)
            | ExprKind::ToAny(operand) => pending.push(operand),
            ExprKind::Element(left, right)
            | ExprKind::Entry(left, right)
            | ExprKind::Binary(_, left, right)
            | ExprKind::Compare(_, left, right)
            | ExprKind::And(left, right)
            | ExprKind::Or(left, right)
            | ExprKind::Repeat { value: left, count: right } => pending.extend([left, right]),
            ExprKind::Conditional { condition, then, otherwise } => pending.extend([condition, then, otherwise]),
            ExprKind::Format(pieces) => pending.extend(pieces.iter().filter_map(|piece| match *piece {
                Piece::Text(_) => None,
                Piece::Value(value, _) => Some(value),
            })),
            ExprKind::Array(items) => pending.extend(items),
            ExprKind::IfSome { subject, then, otherwise } => {
                pending.extend([subject, then].into_iter().chain(otherwise))
            }
            ExprKind::Library(builtin, arguments)
                if matches!(builtin.family(), Family::Maths(_) | Family::Vector(_)) =>
            {
                pending.extend(arguments);
            }
            ExprKind::Call(callee @ (Callee::Function(id, _) | Callee::Method(_, id, _)), arguments)
                if is_pure(model, id) =>
            {
                if let Callee::Method(receiver, ..) = callee {
                    pending.push(receiver);
                }
                pending.extend(arguments.iter().map(|argument| argument.value));
            }
            ExprKind::Changed(base, arguments) => {
                pending.push(base);
                pending.extend(arguments.iter().map(|argument| argument.value));
            }
            ExprKind::Map(entries) => pending.extend(entries.iter().flat_map(|&(key, value)| [key, value])),
            ExprKind::Struct(arguments) | ExprKind::Variant(_, arguments) => {
                pending.extend(arguments.iter().map(|argument| argument.value))
            }
            _ => return Some(expr),
        }
        // Where a type parameter is involved, a constant can only be put together. What is inside differs between instances.
        let only_builds = matches!(
            expr.kind,
            ExprKind::Array(_)
                | ExprKind::Repeat { .. }
                | ExprKind::Map(_)
                | ExprKind::Struct(_)
                | ExprKind::Variant(..)
                | ExprKind::Wrap(_)
        );
        if !only_builds && pending[before..].iter().any(is_generic) {
            return Some(expr);
        }
        pending[before..].reverse();
        next = pending.pop();
    }
    None
}
