//! Compares the functions, the methods and the closures of two programs.

use std::sync::Arc;

use bpvm_bytecode::{Function, Name, Type};
use hashbrown::HashSet;

use super::closures::closure_sites;
use super::matching::Owner;
use super::names::Member;
use super::{Edit, Plan, ScopedName};

impl Plan {
    pub(super) fn compare_functions(&mut self, owner: Owner, old: &[Arc<Function>], new: &[Arc<Function>]) {
        let functions = self.match_up(owner, if owner.is_some() { "method" } else { "function" }, old, new);
        let came_or_went = || functions.added.iter().chain(&functions.removed).copied();
        self.touch_makers(came_or_went().chain(functions.kept.iter().map(|&(old, _)| old)));
        let named = came_or_went().filter(|def| def.closure.is_none());
        self.changed_signatures.extend(named.map(|def| def.name().clone()));
        // A parked function value still has the name that it was parked under.
        self.changed_signatures.extend(functions.added.iter().flat_map(|def| def.annotations.was.clone()));
        let former = Vec::from_iter(functions.added.iter().flat_map(|def| self.former_spellings(def.name())));
        self.changed_signatures.extend(former);
        self.declares_async_functions |= came_or_went().any(|def| def.is_async);
        let removed = functions.removed.iter().filter(|def| def.is_async);
        self.touched_async_functions.extend(removed.map(|&def| (def.clone(), None)));

        let (owner, mut edited_closures) = (owner.map(|(_, new)| new), Vec::new());
        for &(old, new) in &functions.kept {
            let is_same_signature = self.is_same_signature(old, new);
            self.declares_async_functions |= !is_same_signature && (old.is_async || new.is_async);
            if old.is_async {
                self.touched_async_functions.push((old.clone(), Some(new.clone())));
            }
            let is_edited = !is_same_signature || !self.is_same_body(old, new);
            if new.closure.is_some() {
                edited_closures.extend(is_edited.then_some(new));
                continue;
            }
            if !is_same_signature || old.name() != new.name() {
                self.changed_signatures.extend([old.name().clone(), new.name().clone()]);
            }
            if is_edited {
                let (name, edit) = match Member::initialized_by(new.name()) {
                    Some(property) if self.is_derived(new, property) => (property.into(), Edit::Body),
                    Some(property) => (property.into(), Edit::Initializer),
                    None => (new.name().clone(), if is_same_signature { Edit::Body } else { Edit::Signature }),
                };
                self.record(owner, &name, edit);
                self.note_changed_receiver(new);
            }
        }
        self.record_edited_closures(edited_closures);
    }

    /// Notes the closures that these functions are or make.
    pub(super) fn touch_makers<'f>(&mut self, functions: impl Iterator<Item = &'f Arc<Function>>) {
        for function in functions {
            self.touched_closures.extend(function.closure.as_ref().map(|_| function.name().clone()));
            self.touched_closures.extend(closure_sites(function).iter().map(|site| site.function.identifier.clone()));
        }
    }

    /// An edit to a closure is one to the function or the initializer that it is in, as its own name is only a number.
    fn record_edited_closures(&mut self, closures: Vec<&Arc<Function>>) {
        if closures.is_empty() {
            return;
        }
        let is_about_code =
            |edit: &Edit| matches!(edit, Edit::Body | Edit::Signature | Edit::Initializer | Edit::ComputedClosure);
        let edited = self.changes.iter().filter(|change| is_about_code(&change.edit));
        let mut edited: HashSet<ScopedName> = edited.map(|change| change.subject.clone()).collect();
        for closure in closures {
            let maker = self.new_makers().outermost(closure).clone();
            let (owner, property) =
                (maker.symbol.owner.as_ref().map(|owner| &owner.name), Member::initialized_by(maker.name()));
            let name = property.map_or_else(|| maker.name().clone(), Name::from);
            if edited.insert(ScopedName::new(owner, &name)) {
                let is_initializer = self.is_initializer(&maker);
                self.record(owner, &name, if is_initializer { Edit::Closure } else { Edit::Body });
            }
            self.note_changed_receiver(&maker);
        }
    }

    /// Whether a function of the new program gives a variable or a constant its value.
    pub(super) fn is_initializer(&self, function: &Function) -> bool {
        Member::of(function.name()).is_initializer
            || self.new.globals.iter().any(|global| global.symbol == function.symbol)
            || self.new.constant_makers.iter().any(|maker| maker.symbol == function.symbol)
    }

    /// An edit to a function that takes an object as `self` changes that class, whether the class lists it or not.
    fn note_changed_receiver(&mut self, function: &Function) {
        let Some(Type::Object(class)) = function.receiver.as_ref().map(|receiver| &receiver.ty) else { return };
        // A class that is renamed is listed already.
        self.changed_classes.entry(class.clone()).or_insert_with(|| class.clone());
    }

    fn is_derived(&self, initializer: &Function, property: &str) -> bool {
        let class = self.new.classes.iter().find(|def| Some(&def.symbol) == initializer.symbol.owner.as_ref());
        class.is_some_and(|class| class.properties.iter().any(|def| &*def.name == property && def.flags.derived))
    }
}
