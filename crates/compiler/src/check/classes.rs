//! The checks on a class that need its members' types: its interfaces, its `default` lines and its size.

use bpvm_bytecode::{DefaultOverride, Name, Span};
use bpvm_grammar::ast::{self, MemberKind};
use hashbrown::HashMap;

use super::scope::Scope;
use super::{Checker, error};
use crate::Code;
use crate::model::{ClassId, Definition, FunctionId};
use crate::types::{Ty, TyKind};

impl<'a> Checker<'a, '_> {
    pub(super) fn check_classes(&mut self) {
        for id in self.model.class_order.clone() {
            let Some(&(file, class)) = self.pending.classes.get(&id) else { continue };
            self.scope = Scope::new(file, Some(Definition::Class(id)));
            self.check_instance_size(id);
            for name in class.interfaces {
                if let Some(&Definition::Interface(interface)) = self.model.names.get(name.text) {
                    for method in self.model[interface].methods.clone() {
                        self.check_implemented(id, *name, method);
                    }
                }
            }
            let mut seen = HashMap::new();
            for member in class.members {
                if let MemberKind::Default { path, value } = member.kind {
                    self.check_default(id, path, value, &mut seen);
                }
            }
        }
    }

    fn check_implemented(&mut self, class: ClassId, interface: ast::Name<'a>, required: FunctionId) {
        let (span, owner, interface) = (self.span(interface.span), Definition::Class(class), interface.text);
        let name = self.model[required].head.name.clone();
        let wanted = self.signature(required);
        let refusal = match self.model.member(owner, &name) {
            Some(Definition::Function(method)) => {
                let found = self.signature(method);
                let method = &self.model[method];
                let span = method.head.span().filter(|_| method.owner == Some(owner)).unwrap_or(span);
                let message = if method.is_private {
                    format!("`{name}` cannot be private, because it implements `{interface}`")
                } else if found != wanted && found != Ty::ERROR && wanted != Ty::ERROR {
                    format!("`{interface}` needs `{name}` to be {}, but it is {}", self.show(wanted), self.show(found))
                } else {
                    return;
                };
                error(Code::Interface, span, message)
            }
            _ if self.model[class].is_incomplete || self.report.excuses(&name, span) => return,
            _ => {
                let message = format!("`{}` lacks the method `{name}` of `{interface}`", self.name_of(owner));
                error(Code::Interface, span, message)
            }
        };
        self.report.add(refusal.also_declared(self.model[required].head.span(), "required here"));
    }

    fn check_default(
        &mut self,
        class: ClassId,
        path: &[ast::Name<'a>],
        value: &'a ast::Expr<'a>,
        seen: &mut HashMap<Vec<Name>, Span>,
    ) {
        let span = self.span(path[0].span.to(path[path.len() - 1].span));
        let ty = self.default_type(class, path).unwrap_or(Ty::ERROR);
        let path: Vec<Name> = path.iter().map(|name| name.text.into()).collect();
        if let Some(first) = seen.insert(path.clone(), span) {
            let twice = error(Code::Default, span, format!("the default of `{}` is changed twice", path.join(".")));
            self.report.add(twice.also(first, "first changed here"));
        }
        let value = self.check(value, ty);
        if let Some(value) = self.constant(value) {
            self.model[class].defaults.push(DefaultOverride { path, value });
        }
    }

    /// The type of what a `default` line's path leads to.
    fn default_type(&mut self, class: ClassId, path: &[ast::Name<'a>]) -> Option<Ty> {
        let (owner, name, span) = (Definition::Class(class), path[0].text, self.span(path[0].span));
        let member = self.find_member(owner, name, span)?;
        let Definition::Variable(property) = member else {
            self.report.add(error(Code::Default, span, format!("`{name}` is a method, so it has no default")));
            return None;
        };
        if self.declarer(member) == Some(owner) {
            let own =
                error(Code::Default, span, format!("`default` is for inherited properties, and `{name}` is not one"));
            self.report.add(own.also_declared(self.model[property].head.span(), "give it its default here"));
        }
        let mut ty = self.variable_type(property);
        for step in &path[1..] {
            let span = self.span(step.span);
            if !matches!(self.model.types[ty], TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3 | TyKind::Error) {
                let message = format!("`default` reaches only into structs and vectors, not into {}", self.show(ty));
                self.report.add(error(Code::Default, span, message));
                return None;
            }
            ty = self.field(ty, step.text, span)?.1;
        }
        Some(ty)
    }
}
