//! Makes the classes a tree, and declares their members from the root down.

use bpvm_bytecode::limits::{INHERITANCE_DEPTH, PROPERTIES};
use bpvm_bytecode::{Builtin, Name, Origin, Shape, hidden_name};
use bpvm_grammar::ast::{self, ModifierKind};
use hashbrown::HashSet;

use super::{Declarer, error, spell_cycle};
use crate::model::{ClassId, Definition, FunctionId};
use crate::types::{Ty, TyKind};
use crate::{Change, Code};

/// A class is entered before its descendants and left after them.
enum Visit {
    Enter(ClassId, usize),
    /// With each name that the class declared, and what that meant before.
    Leave(ClassId, Vec<(Name, Option<Definition>)>),
}

impl<'a> Declarer<'a, '_> {
    pub(super) fn resolve_parents(&mut self) {
        for id in self.model.class_ids() {
            let Some(&(file, class)) = self.pending.classes.get(&id) else { continue };
            self.file = file;
            let object = (ClassId::OBJECT, self.model.intern(TyKind::Object(ClassId::OBJECT)));
            let owner = Some(Definition::Class(id));
            match class.parent.map_or(Some(object), |parent| self.checker_in(owner).written_class(parent)) {
                Some((parent, _)) if parent == ClassId::TASK || self.model[parent].is_opaque => {
                    let span = self.model[id].head.span().unwrap_or_default();
                    let message = format!("`{}` cannot be extended", self.model[parent].head.name);
                    self.report.add(error(Code::BadDeclaration, span, message));
                    self.orphan(id);
                }
                Some((parent, ty)) => {
                    self.model[id].parent = Some(parent);
                    self.model[id].parent_arguments = self.model.types.list(self.model.types.arguments(ty));
                }
                None => self.orphan(id),
            }
            let mut listed = HashSet::new();
            for &name in class.interfaces {
                // An interface may be written with its module and without.
                let meaning = self.checker().type_named(name).ok_or_else(|| name.to_string());
                if listed.insert(meaning) {
                    self.add_interface(id, name);
                } else {
                    let message = format!("`{name}` is listed twice");
                    self.report.add(error(Code::Duplicate, self.span(name.span()), message));
                }
            }
        }
        self.break_cycles();
    }

    pub(super) fn declare_class_members(&mut self) {
        let mut children = vec![Vec::new(); self.model.classes.len()];
        for id in self.model.class_ids().skip(1) {
            children[self.model[id].parent.unwrap_or(ClassId::OBJECT).0 as usize].push(id);
        }
        let mut visits = vec![Visit::Enter(ClassId::OBJECT, 0)];
        while let Some(visit) = visits.pop() {
            let position = self.model.class_order.len() as u32;
            match visit {
                Visit::Enter(id, depth) => {
                    self.model.class_order.push(id);
                    self.model[id].family = position..u32::MAX;
                    self.model[id].is_incomplete |=
                        self.model[id].parent.is_some_and(|parent| self.model[parent].is_incomplete);
                    self.model[id].has_generic_chain = !self.model[id].generics.is_empty()
                        || self.model[id].parent.is_some_and(|parent| self.model[parent].has_generic_chain);
                    visits.push(Visit::Leave(id, self.enter_class(id)));
                    visits.extend(children[id.0 as usize].iter().rev().map(|&child| Visit::Enter(child, depth + 1)));
                    self.check_class_limits(id, depth);
                }
                Visit::Leave(id, hidden) => {
                    self.model[id].family.end = position;
                    for (name, meaning) in hidden {
                        self.model.class_members.entry(name).or_default().push((position, meaning));
                    }
                }
            }
        }
        for index in 0..self.model.class_order.len() {
            let id = self.model.class_order[index];
            for interface in self.model[id].interfaces.clone() {
                if !self.model.implements(id, interface) {
                    let family = self.model[id].family.clone();
                    self.model[interface].families.push(family);
                }
            }
        }
    }

    /// Stands `Object` in for a parent that was refused.
    fn orphan(&mut self, id: ClassId) {
        self.model[id].parent = Some(ClassId::OBJECT);
        self.model[id].is_incomplete = true;
    }

    fn add_interface(&mut self, id: ClassId, name: ast::TypeName<'a>) {
        let ty = self.checker().named_type(name, &[]);
        match self.model.types[ty] {
            TyKind::Interface(interface) => self.model[id].interfaces.push(interface),
            kind => {
                self.model[id].is_incomplete = true;
                if kind != TyKind::Error {
                    self.checker().refuse_kind_of_type(name, "an interface");
                }
            }
        }
    }

    fn break_cycles(&mut self) {
        // Each class is marked with the first walk up the chain that passed it.
        let mut walks = vec![None; self.model.classes.len()];
        for start in self.model.class_ids() {
            let mut path = Vec::new();
            let mut next = Some(start);
            while let Some(id) = next.filter(|id| walks[id.0 as usize].is_none()) {
                walks[id.0 as usize] = Some(start);
                path.push(id);
                next = self.model[id].parent;
            }
            let Some(first) = path.iter().position(|&id| Some(id) == next) else { continue };
            let cycle = &path[first..];
            if let Some(&(file, &ast::Class { parent: Some(parent), .. })) = self.pending.classes.get(&cycle[0]) {
                self.file = file;
                let names: Vec<&str> = cycle.iter().map(|&id| &*self.model[id].head.name).collect();
                let message = format!("inheritance cycle: {}", spell_cycle(&names));
                let mut refusal =
                    error(Code::Cycle, self.span(parent.span), message).help("a class cannot be its own ancestor");
                let head = &self.model[cycle[0]].head;
                if cycle.len() == 1 && head.module.is_some() && self.model.top_level(head.bare_name()).is_some() {
                    let name = head.bare_name();
                    refusal =
                        refusal.help(format!("this `{name}` hides the one outside its module: give it another name"));
                }
                self.report.add(refusal);
            }
            cycle.iter().for_each(|&id| self.orphan(id));
        }
    }

    /// Declares a class's members, and gives what each of their names meant in its parent.
    fn enter_class(&mut self, id: ClassId) -> Vec<(Name, Option<Definition>)> {
        let mut hidden = Vec::new();
        let Some(&(file, class)) = self.pending.classes.get(&id) else {
            let properties = self.model[id].properties.iter().map(|&id| Definition::Variable(id));
            let members: Vec<_> =
                properties.chain(self.model[id].methods.iter().map(|&id| Definition::Function(id))).collect();
            for member in members {
                hidden.push(self.enter_class_member(id, member));
            }
            return hidden;
        };
        self.file = file;
        for member in class.members {
            let Some((name, definition)) = self.declare_member(member, Definition::Class(id)) else { continue };
            if self.may_declare(id, member, name, definition) {
                hidden.push(self.enter_class_member(id, definition));
            }
        }
        hidden
    }

    fn enter_class_member(&mut self, class: ClassId, member: Definition) -> (Name, Option<Definition>) {
        let (name, position) = (self.model.head(member).name.clone(), self.model[class].family.start);
        let changes = self.model.class_members.entry(name.clone()).or_default();
        let inherited = changes.last().and_then(|&(_, meaning)| meaning);
        changes.push((position, Some(member)));
        (name, inherited)
    }

    /// Checks a member against what its name means so far, and says whether it takes the name over.
    fn may_declare(&mut self, class: ClassId, member: &ast::Member<'a>, name: ast::Name<'a>, new: Definition) -> bool {
        let (owner, span, text) = (Definition::Class(class), self.span(name.span), name.text);
        let says_override = member.header.modifier(ModifierKind::Override).is_some();
        let is_of_class_values =
            |builtin: &Builtin| builtin.info().receiver == Some(Shape::Class) && builtin.info().name == text;
        if self.model.is_static(new) && Builtin::ALL.iter().any(is_of_class_values) {
            let message = format!("a static member cannot be called `{text}`, since every class has `{text}()`");
            self.report.add(error(Code::Duplicate, span, message));
        }
        let Some(old) = self.model.member(owner, text) else {
            let is_excused = self.model[class].is_incomplete || self.report.excuses(text, span);
            if says_override && matches!(new, Definition::Function(_)) && !is_excused {
                let message =
                    format!("`{text}` overrides nothing: no ancestor of `{}` has this method", self.name_of(owner));
                let refusal = error(Code::Override, span, message).suggest(text, self.model.member_names(owner));
                self.report.add(refusal.help("remove `override` to declare a new method"));
            }
            return true;
        };
        let (ancestor, old_span) = (self.model.declarer(old).unwrap_or(owner), self.model.head(old).span());
        if ancestor == owner {
            self.refuse_duplicate(name, old_span);
            return false;
        }
        if self.may_be_hidden(old) && !says_override {
            let hidden = hidden_name(text, self.name_of(ancestor));
            self.model.head_mut(old).hidden_name = Some(hidden);
            return true;
        }
        let has_static = self.model.is_static(old) || self.model.is_static(new);
        if let (Definition::Function(old), Definition::Function(new), false) = (old, new, has_static) {
            self.check_override(old, new, ancestor, says_override);
            return true;
        }
        let message = format!("`{text}` is already {} of `{}`", self.model.describe(old), self.name_of(ancestor));
        let mut refusal = error(Code::Duplicate, span, message).also_declared(old_span, "inherited from here");
        if let (Definition::Variable(old), Definition::Variable(new)) = (old, new)
            && self.model[old].event.or(self.model[new].event).is_none()
            && !has_static
        {
            refusal = refusal.help(if self.model[old].flags.component {
                format!("to change it, write `override component {text}: ...`")
            } else {
                format!("to change its default, write `default {text} = ...;`")
            });
        }
        self.report.add(refusal);
        true
    }

    /// Whether a descendant may use a member's name again. A private override is still found by that name, and so is all of a host's.
    fn may_be_hidden(&self, member: Definition) -> bool {
        let overrides = matches!(member, Definition::Function(id) if self.model[id].is_override);
        self.model.is_private(member) && !overrides && self.model.head(member).origin == Origin::Script
    }

    fn check_override(&mut self, old: FunctionId, new: FunctionId, ancestor: Definition, says_override: bool) {
        let own = self.model[new].receiver.unwrap_or(Ty::ERROR);
        let (wanted, found) = (self.model.member_type(own, self.model.signature(old)), self.model.signature(new));
        let is_generic = [old, new].map(|id| !self.model.own_generics(id).is_empty());
        let (old, new, ancestor) = (&self.model[old], &self.model[new], self.name_of(ancestor));
        let (name, span) = (&new.head.name, new.head.span().unwrap_or_default());
        let refuse = |message| error(Code::Override, span, message);
        let refusal = if old.is_private {
            error(Code::Private, span, format!("`{name}` is private to `{ancestor}`, so it cannot be overridden"))
        } else if !old.is_overridable {
            refuse(format!("the native method `{ancestor}.{name}` cannot be overridden"))
        } else if is_generic[0] {
            refuse(format!("`{ancestor}.{name}` has type parameters of its own, so it cannot be overridden"))
        } else if is_generic[1] {
            refuse(format!("`{name}` is already a method of `{ancestor}`, and an override cannot have type parameters"))
        } else if !says_override {
            refuse(format!("`{name}` is already a method of `{ancestor}`"))
                .help("add `override` to replace it")
                .with_fix("Add `override`", span, Change::AddOverride)
        } else if old.is_async && !new.is_async {
            refuse(format!("this override of `{ancestor}.{name}` must be `async`"))
        } else if new.is_async && !old.is_async {
            refuse(format!("this override cannot be `async`, because `{ancestor}.{name}` is not"))
                .help("move the waiting into an `async fn`, and start that with `async`")
        } else if wanted != found && wanted != Ty::ERROR && found != Ty::ERROR {
            let (wanted, found) = (self.show(wanted), self.show(found));
            refuse(format!("this override of `{ancestor}.{name}` must be {wanted}, but it is {found}"))
        } else {
            return;
        };
        self.report.add(refusal.also_declared(old.head.span(), "inherited from here"));
    }

    fn check_class_limits(&mut self, id: ClassId, depth: usize) {
        let class = &self.model[id];
        let (name, Some(span)) = (&class.head.name, class.head.span()) else { return };
        if depth == INHERITANCE_DEPTH + 1 {
            let message = format!("`{name}` is past the limit of {INHERITANCE_DEPTH} on inheritance depth");
            self.report.add(error(Code::Limit, span, message));
        }
        if class.properties.len() > PROPERTIES {
            self.report.add(error(Code::Limit, span, format!("`{name}` is past the limit of {PROPERTIES} properties")));
        }
    }
}
