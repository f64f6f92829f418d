//! What may be changed, by an assignment or by a `mut fn`. A path of fields is as changeable as what it starts from.

use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::model::{FunctionId, VariableKind};
use crate::tree::{ExprKind, LocalKind};
use crate::types::{Ty, TyKind};

#[derive(Clone, Copy)]
pub(super) enum Change {
    Assignment,
    MutCall(FunctionId),
}

impl<'a> BodyChecker<'a, '_> {
    /// Reports a change to something that cannot be changed, and says whether it can.
    pub(super) fn check_place(&mut self, target: Typed<'a>, change: Change) -> bool {
        let mut root = target;
        let mut read_only_field = None;
        while let ExprKind::Field(base, position) = root.kind {
            if let TyKind::Struct(id) = self.model.types[base.ty] {
                let field = self.model[id].fields[position as usize];
                read_only_field = read_only_field.or(self.model[field].flags.read_only.then_some(field));
            }
            root = base;
        }
        let (reason, declared, help) = match root.kind {
            _ if target.ty == Ty::ERROR => return false,
            _ if let Some(field) = read_only_field => {
                (format!("`{}` is read-only", self.model[field].head.name), None, None)
            }
            ExprKind::Element(..) | ExprKind::Entry(..) => return true,
            ExprKind::Property { object, property, .. } if self.model[property].flags.fold => {
                return self.check_dynamic(self.holder_of(object), property, target.span);
            }
            ExprKind::Cast(inner) if self.placement_of(root).is_some() || inner.span == root.span => {
                return self.check_place(inner, change);
            }
            ExprKind::IfSome { .. } | ExprKind::Subject => (
                "`?.` and `??` give a copy, or `none`".into(),
                None,
                Some("open it with `if let` first, and for a struct store the changed copy back"),
            ),
            ExprKind::Local(id) => {
                let local = self.scope.local(id);
                local.has_mut_calls |= matches!(change, Change::MutCall(_));
                let (name, declared, kind) = (local.name, Some(local.span), local.kind);
                let copy = Some("copy it to a `var` first");
                let is_in_closure = self.scope.outer.is_some();
                match kind {
                    LocalKind::Var | LocalKind::Receiver { mutable: true } => return true,
                    LocalKind::Let => (format!("`{name}` is read-only"), declared, Some("declare it with `var`")),
                    LocalKind::Parameter => (format!("the parameter `{name}` is read-only"), None, copy),
                    LocalKind::Bound => (
                        format!("`{name}` is read-only"),
                        declared,
                        Some("it is a copy: change it in a `var`, and store that where it came from"),
                    ),
                    LocalKind::Element => (
                        format!("`{name}` is a copy of an element, so the array would not change"),
                        declared,
                        Some("loop with an index, as in `for index, item in items`, and change `items[index]`"),
                    ),
                    LocalKind::MapValue => (
                        format!("`{name}` is a copy of a value, so the map would not change"),
                        declared,
                        Some("change it through its key, as in `stock[key]`"),
                    ),
                    LocalKind::Receiver { .. } if self.model.types.is_object(root.ty) => {
                        ("`self` is read-only".into(), None, None)
                    }
                    LocalKind::Receiver { .. } if is_in_closure => {
                        ("a closure holds a copy of `self`".into(), None, Some("have it return the new value instead"))
                    }
                    LocalKind::Receiver { .. } => {
                        ("`self` is read-only here".into(), None, Some("only a `mut fn` may change its struct"))
                    }
                }
            }
            ExprKind::Global(id) | ExprKind::Const(id) | ExprKind::Property { property: id, .. } => {
                let variable = &self.model[id];
                let (name, declared) = (&variable.head.name, variable.head.span());
                match variable.kind {
                    VariableKind::Global { mutable: false } => {
                        (format!("`{name}` is read-only"), declared, Some("declare it with `var`"))
                    }
                    VariableKind::Const { .. } => (format!("the constant `{name}` is read-only"), declared, None),
                    _ if variable.flags.read_only => (format!("`{name}` is read-only"), declared, None),
                    _ => return true,
                }
            }
            ExprKind::LocalConst(constant) => {
                (format!("the constant `{}` is read-only", constant.head.name), constant.head.span(), None)
            }
            ExprKind::Default { .. } => {
                ("a class's default is read-only".into(), None, Some("a subclass can change it with `default`"))
            }
            _ => ("this is a temporary value, not a variable".into(), None, None),
        };
        let message = match change {
            Change::Assignment => format!("cannot assign: {reason}"),
            Change::MutCall(id) => format!("cannot call the `mut fn` `{}`: {reason}", self.model[id].head.name),
        };
        let mut refusal = error(Code::ReadOnly, target.span, message).also_declared(declared, "declared here");
        refusal.helps.extend(help.map(String::from));
        self.report.add(refusal);
        false
    }
}
