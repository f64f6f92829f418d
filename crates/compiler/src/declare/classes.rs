//! The checks on a class that need its members' types: its interfaces and its size.

use bpvm_grammar::ast;

use super::{Declarer, error};
use crate::Code;
use crate::model::{ClassId, Definition, FunctionId};
use crate::types::Ty;

impl<'a> Declarer<'a, '_> {
    pub(super) fn check_classes(&mut self) {
        for id in self.model.class_order.clone() {
            let Some(&(file, class)) = self.pending.classes.get(&id) else { continue };
            self.file = file;
            self.model[id].size = self.checker().instance_size(id);
            for name in class.interfaces {
                if let Some(Definition::Interface(interface)) = self.checker().type_named(*name) {
                    for method in self.model[interface].methods.clone() {
                        self.check_implemented(id, *name, method);
                    }
                }
            }
        }
    }

    fn check_implemented(&mut self, class: ClassId, interface: ast::TypeName<'a>, required: FunctionId) {
        let (span, owner) = (self.span(interface.span()), Definition::Class(class));
        let name = self.model[required].head.name.clone();
        let wanted = self.model.signature(required);
        let refusal = match self.model.member(owner, &name) {
            Some(Definition::Function(method)) if !self.model.is_free(method) => {
                let own = self.model.own_type(owner).unwrap_or(Ty::ERROR);
                let found = self.model.member_type(own, self.model.signature(method));
                let method = &self.model[method];
                let span = method.head.span().filter(|_| method.owner == Some(owner)).unwrap_or(span);
                let message = if method.is_private {
                    format!("`{name}` cannot be private, because it implements `{interface}`")
                } else if method.gives_promise() {
                    format!("`{name}` is an `async fn` of the host, so it cannot implement `{interface}`")
                } else if method.is_async != self.model[required].is_async {
                    format!("`{interface}` needs `{name}` {}to be `async`", if method.is_async { "not " } else { "" })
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
                let mut refusal = error(Code::Interface, span, message);
                if self.model[class].is_abstract {
                    refusal = refusal.help(format!("to leave it to descendants, declare `abstract fn {name}(...);`"));
                }
                refusal
            }
        };
        self.report.add(refusal.also_declared(self.model[required].head.span(), "required here"));
    }
}
