//! Calls of the [prelude](crate::prelude)'s functions, which unlike a program's can be methods of built-in types and can share a
//! name.

use super::arguments::{CallSite, Slots};
use super::bounds::is_within_bound;
use super::{BodyChecker, Typed};
use crate::model::{Definition, FunctionId};
use crate::tree::{Argument, Callee};
use crate::types::Ty;

impl<'a> BodyChecker<'a, '_> {
    /// The method of a name that takes this receiver. One that does so but for its bounds will do, for the sake of the message.
    pub(super) fn prelude_method(&self, receiver: Ty, name: &str) -> Option<FunctionId> {
        let candidates = self.model.prelude.methods.get(name).filter(|_| receiver != Ty::ERROR)?;
        self.first_that_takes(candidates, receiver)
    }

    /// The methods that the prelude gives a type, among the files that are loaded.
    pub(super) fn prelude_methods(&self, receiver: Ty) -> impl Iterator<Item = FunctionId> {
        self.model.prelude.methods.keys().filter_map(move |name| self.prelude_method(receiver, name))
    }

    pub(super) fn prelude_method_call(
        &mut self,
        receiver: Typed<'a>,
        id: FunctionId,
        site: CallSite<'_, 'a>,
    ) -> Typed<'a> {
        let mut inference = self.generics_of_call(id, None);
        self.pass(&mut inference, self.model[id].parameters[0].ty, receiver.ty);
        self.expect(&mut inference, self.model[id].result, site.expected);
        let rest = self.fill(Slots::AfterReceiver(id), site, &mut inference);
        let arguments = self.slice(&[&[Argument { position: 0, value: receiver }], rest].concat());
        self.finish_call(id, &inference, arguments, site.span, |types| Callee::Function(id, types))
    }

    /// `id` is the first function of its name.
    pub(super) fn prelude_function_call(&mut self, mut id: FunctionId, site: CallSite<'_, 'a>) -> Typed<'a> {
        let candidates = &self.model.prelude.functions[&self.model[id].head.name];
        let Some(first) =
            site.arguments.first().filter(|first| candidates.len() > 1 && first.name.is_none() && !first.is_base)
        else {
            return self.call_declared(id, None, site, |types| Callee::Function(id, types));
        };
        let draft = self.draft(first.value);
        let given = self.own_type(&draft);
        id = self.first_that_takes(candidates, given).unwrap_or(id);
        let value = self.finish(draft, self.model[id].parameters[0].ty);
        self.prelude_method_call(value, id, CallSite { arguments: &site.arguments[1..], ..site })
    }

    /// Of the functions that have the name of this one, that which can be a value of the expected type.
    pub(super) fn prelude_overload_for(&self, id: FunctionId, expected: Ty) -> FunctionId {
        let function = &self.model[id];
        match self.model.types.signature(expected) {
            Some(([first, ..], _)) if function.head.is_prelude() && function.owner.is_none() => {
                self.first_that_takes(&self.model.prelude.functions[&function.head.name], *first).unwrap_or(id)
            }
            _ => id,
        }
    }

    fn first_that_takes(&self, candidates: &[FunctionId], given: Ty) -> Option<FunctionId> {
        let mut outside_bounds = None;
        for &id in candidates {
            let function = &self.model[id];
            let Some(bindings) = self.could_pass(Definition::Function(id), function.parameters[0].ty, given) else {
                continue;
            };
            if function.generics.iter().all(|&parameter| is_within_bound(self.model, parameter, &bindings)) {
                return Some(id);
            }
            outside_bounds.get_or_insert(id);
        }
        outside_bounds
    }
}
