//! `extend const`. The extensions of a constant are applied when its value is first demanded, so nothing but they themselves
//! ever sees a value that lacks one.

use std::mem::replace;

use bpvm_bytecode::{Constant, FileId, Span};
use bpvm_grammar::ast;
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexMap;

use super::evaluate::{Evaluated, Failure, element, identity, missing_key};
use super::names::Operand;
use super::{BodyChecker, Scope, Typed, error};
use crate::Code;
use crate::model::VariableId;
use crate::tree::{Expr, ExprKind};
use crate::types::{Ty, TyKind};

/// The extensions of each constant that has any, in order, each with its file.
pub(crate) type Extensions<'a> = HashMap<VariableId, Vec<(FileId, &'a ast::Extension<'a>)>>;

/// The value so far. It grows in place, so that any number of extensions take time in proportion to what they add.
pub(super) enum Growing {
    Array(Vec<Constant>),
    /// By the [identity] of each key.
    Map(IndexMap<String, (Constant, Constant), DefaultHashBuilder>),
}

impl<'a> BodyChecker<'a, '_> {
    /// The constant that an extension names. It is looked up before any variable has its type or its value.
    pub(crate) fn extended_constant(&mut self, target: &ast::Expr<'a>) -> Option<VariableId> {
        let (span, mistakes) = (self.span(target.span), self.report.mistakes());
        match self.operand(target, false) {
            Operand::Value(&Expr { kind: ExprKind::Const(id), .. }) if !self.model[id].head.is_prelude() => {
                return Some(id);
            }
            _ if self.report.mistakes() != mistakes => {}
            _ => self.report.add(error(Code::WrongKind, span, "only a `const` of the program can be extended")),
        }
        None
    }

    /// A constant's value with all its extensions. `base` is the one that its declaration gives, unless that has a mistake.
    pub(super) fn extended(&mut self, id: VariableId, ty: Ty, base: Option<Constant>) -> Option<Constant> {
        let Some(extensions) = self.demands().extensions.remove(&id) else { return base };
        let is_container = matches!(self.model.types[ty], TyKind::Array(_) | TyKind::Map(..) | TyKind::Error);
        let (mut growing, mut span) = (base.as_ref().and_then(Growing::of), Span::default());
        for (file, extension) in extensions {
            let mut scope = Scope::new(file, None);
            scope.variable = Some(id);
            let outer = replace(&mut self.scope, scope);
            span = self.span(extension.target.span);
            if !is_container {
                let (name, ty) = (&self.model[id].head.name, self.show(ty));
                let message = format!("only an array or a map can be extended, and `{name}` is {ty}");
                self.report.add(error(Code::TypeMismatch, span, message));
            }
            let value = self.check(extension.value, if is_container { ty } else { Ty::ERROR });
            self.evaluation.extended = Some((id, growing));
            let added = self.constant(value);
            growing = self.evaluation.extended.take().and_then(|(_, growing)| growing);
            growing = growing.zip(added).map(|(growing, added)| growing.with(&added));
            self.scope = outer;
        }
        let whole = self.findings.meter.admit(growing?.to_constant(), span);
        self.settle(whole)
    }

    /// Inside an extension: the value of its constant so far, or of an element or an entry of that. It gives nothing for any
    /// other expression.
    pub(super) fn evaluate_so_far(&mut self, expr: Typed<'a>) -> Option<Evaluated> {
        let &(id, _) = self.evaluation.extended.as_ref()?;
        let is_extended = |expr: Typed<'a>| matches!(expr.kind, ExprKind::Const(other) if other == id);
        match expr.kind {
            ExprKind::Element(whole, key) | ExprKind::Entry(whole, key) if is_extended(whole) => {
                Some(self.part_so_far(key, expr.span))
            }
            _ => is_extended(expr).then(|| self.whole_so_far(expr.span)),
        }
    }

    fn whole_so_far(&mut self, span: Span) -> Evaluated {
        let length = self.growing()?.len();
        self.findings.meter.spend(length * size_of::<u64>(), span)?;
        Ok(self.growing()?.to_constant())
    }

    fn part_so_far(&mut self, key: Typed<'a>, span: Span) -> Evaluated {
        let key = self.evaluate(key)?;
        match (self.growing()?, &key) {
            (Growing::Array(items), &Constant::Int(index)) => element(items, index, span),
            (Growing::Array(_), _) => Err(Failure::Known),
            (Growing::Map(entries), _) => {
                let value = entries.get(&identity(&key)).map(|(_, value)| value.clone());
                value.ok_or_else(|| missing_key(&key, span))
            }
        }
    }

    fn growing(&self) -> Evaluated<&Growing> {
        self.evaluation.extended.as_ref().and_then(|(_, growing)| growing.as_ref()).ok_or(Failure::Known)
    }
}

impl Growing {
    fn of(base: &Constant) -> Option<Self> {
        match base {
            Constant::Array(_) => Some(Self::Array(Vec::new()).with(base)),
            Constant::Map(_) => Some(Self::Map(IndexMap::default()).with(base)),
            _ => None,
        }
    }

    /// An entry whose key is there already takes the place of the earlier one.
    fn with(mut self, added: &Constant) -> Self {
        match (&mut self, added) {
            (Self::Array(items), Constant::Array(added)) => items.extend_from_slice(added),
            (Self::Map(entries), Constant::Map(added)) => {
                entries.extend(added.iter().map(|entry| (identity(&entry.0), entry.clone())));
            }
            _ => unreachable!("an extension has the type of its constant"),
        }
        self
    }

    fn len(&self) -> usize {
        match self {
            Self::Array(items) => items.len(),
            Self::Map(entries) => entries.len(),
        }
    }

    fn to_constant(&self) -> Constant {
        match self {
            Self::Array(items) => Constant::Array(items[..].into()),
            Self::Map(entries) => Constant::Map(entries.values().cloned().collect()),
        }
    }
}
