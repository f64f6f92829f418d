//! Checks the names in `@was`: which declarations may name a path, and that the renames go round in no cycle.
//!
//! An old name may be declared again, because the names in the state that is being opened show how far along a chain
//! of renames it is. A swap has the same names before and after, so nothing could show whether it has happened.

use std::mem::take;

use bpvm_bytecode::{FieldPath, Name, Span, hooks};
use bpvm_grammar::lexer::is_name;
use hashbrown::{HashMap, HashSet};

use super::{Declarer, error, spell_cycle};
use crate::Code;
use crate::model::{ClassId, Definition, VariableKind};
use crate::types::TyKind;

/// One name in a `@was`.
#[derive(Clone)]
pub(super) struct OldName {
    pub definition: Definition,
    /// The class, struct, enum or interface of a member.
    pub owner: Option<Definition>,
    pub name: Name,
    pub span: Span,
}

/// A depth-first search that follows each name to its old names. It keeps its own stack, as a chain may be long.
#[derive(Default)]
struct Search {
    marks: HashMap<Definition, Vec<OldName>>,
    /// Whether to look inside structs and components, which may contain themselves if the program has errors.
    follows_paths: bool,
    /// Each path that has been reached, with its scope, and whether the search is still among its old names.
    is_open: HashMap<(Option<Definition>, FieldPath), bool>,
    /// A cycle in a class is found again from each class that extends or holds it.
    reported: HashSet<Span>,
}

/// A path on the search's stack, and the old paths that are still to be followed from it.
struct Visit {
    path: FieldPath,
    old_paths: Vec<(FieldPath, Span)>,
    /// The `@was` that is being followed.
    followed: Span,
}

impl Declarer<'_, '_> {
    pub(super) fn check_old_names(&mut self) {
        let mut old_names = take(&mut self.pending.old_names);
        self.leave_to_the_root(&mut old_names);
        old_names.retain(|old| !self.may_name_a_field(old) && self.check_old_path(old));
        let mut search = Search { follows_paths: !self.has_mistakes(), ..Search::default() };
        for old in &old_names {
            search.marks.entry(old.definition).or_default().push(old.clone());
        }
        for old in &old_names {
            self.find_cycles(&mut search, old.owner, Name::from(self.name_of(old.definition)).into());
        }
    }

    /// Takes out of each module's `@was` the names of the root that the root has renamed itself. Otherwise the order of the
    /// declarations would decide whether a mod takes the game's state.
    fn leave_to_the_root(&mut self, old_names: &mut Vec<OldName>) {
        let is_in_root = |old: &&OldName| old.owner.is_none() && self.model.head(old.definition).module.is_none();
        let claimed: HashSet<Name> = old_names.iter().filter(is_in_root).map(|old| old.name.clone()).collect();
        old_names.retain(|old| {
            if old.owner.is_some() || !claimed.contains(&old.name) {
                return true;
            }
            let Some(module) = &self.model.head(old.definition).module else { return true };
            let is_type = old.definition.type_kind().is_some();
            let is_qualified = old.name.split_once('.').is_some_and(|(first, _)| is_type || first == &**module);
            if !is_qualified {
                self.model.head_mut(old.definition).annotations.was.retain(|name| *name != old.name);
            }
            is_qualified
        });
        self.model.modules.renamed_by_root = claimed;
    }

    /// Whether a global of a module has its own qualified name in its `@was`. That is no cycle, since `audio.volume` may have been
    /// a field of a global `audio`, which has become the module.
    fn may_name_a_field(&self, old: &OldName) -> bool {
        let head = self.model.head(old.definition);
        let is_stored = matches!(old.definition, Definition::Variable(id) if !matches!(self.model[id].kind, VariableKind::Const { .. }));
        is_stored && old.owner.is_none() && head.module.is_some() && head.name == old.name
    }

    /// Reports a dotted name that a member cannot have, and says whether the name stands.
    fn check_old_path(&mut self, old: &OldName) -> bool {
        let path = FieldPath::parse(&old.name);
        let owner = match old.owner {
            // A static member may have been in another type.
            Some(owner) if path.len() > 1 && !self.model.is_static(old.definition) => owner,
            _ => return true,
        };
        let Some(help) = self.misuse_of_path(old.definition, &path, owner) else { return true };
        let message = format!("`{}` cannot be the old name of {}", old.name, self.model.describe(old.definition));
        self.report.add(error(Code::BadAttribute, old.span, message).help(help));
        false
    }

    fn misuse_of_path(&self, member: Definition, path: &FieldPath, owner: Definition) -> Option<&'static str> {
        let can_move = match member {
            Definition::Variable(id) => {
                let is_of_variant = matches!(self.model[id].kind, VariableKind::VariantField(..));
                self.model[id].event.is_none() && !self.model[id].flags.component && !is_of_variant
            }
            _ => false,
        };
        if !can_move {
            return Some("only a `var` can move into or out of a struct or a component: write a name with no dot");
        }
        if !path.iter().all(|name| is_name(name)) {
            return Some("a path is names with a dot between each two, as in `stats.xp`");
        }
        let in_owner = path.in_owner();
        let Definition::Class(class) = owner else {
            let is_from_owner = in_owner.is_some_and(|names| names.len() == 1);
            return (!is_from_owner).then_some("a field can move in only from a property, as in `owner.xp`");
        };
        let Some(in_owner) = in_owner else { return self.misuse_of_holder(&path[0], owner) };
        if self.is_component_class(class) {
            return (in_owner.len() > 1).then_some("after `owner.`, name one property, as in `owner.xp`");
        }
        let has_own = self.model[class].is_incomplete || self.model.member(owner, hooks::OWNER).is_some();
        (!has_own).then_some("only a struct, or a class that extends `Component`, has an `owner` to move in from")
    }

    /// A path begins with the struct property or component that the value was in. That may be gone by now, so a name that
    /// means nothing stands.
    fn misuse_of_holder(&self, first: &str, class: Definition) -> Option<&'static str> {
        let can_have_held = match self.model.member(class, first) {
            Some(Definition::Variable(id)) => {
                let holds_fields = matches!(
                    self.model.types[self.model[id].ty],
                    TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3 | TyKind::Error
                );
                holds_fields || self.model[id].flags.component
            }
            Some(_) => false,
            None => self
                .model
                .top_level_at(first, self.model.head(class).span().unwrap_or_default())
                .is_none_or(|found| matches!(found, Definition::Variable(_) | Definition::Function(_))),
        };
        (!can_have_held)
            .then_some("a path begins with the struct property or component that held the value, as in `stats.xp`")
    }

    fn is_component_class(&self, class: ClassId) -> bool {
        self.model.component_root.is_some_and(|root| self.model.descends(class, root))
    }

    fn find_cycles(&mut self, search: &mut Search, scope: Option<Definition>, start: FieldPath) {
        let (mut stack, mut next) = (Vec::<Visit>::new(), Some(start));
        loop {
            if let Some(path) = next.take() {
                let key = (scope, path.clone());
                match search.is_open.get(&key) {
                    None => {
                        search.is_open.insert(key, true);
                        let old_paths = self.old_paths(search, scope, &path);
                        stack.push(Visit { path, old_paths, followed: Span::default() });
                    }
                    Some(true) => {
                        let first = stack.iter().rposition(|visit| visit.path == path).unwrap_or_default();
                        return self.refuse_swap(search, scope, &stack, first);
                    }
                    Some(false) => {}
                }
            }
            let Some(visit) = stack.last_mut() else { return };
            if let Some((path, span)) = visit.old_paths.pop() {
                (next, visit.followed) = (Some(path), span);
            } else if let Some(done) = stack.pop() {
                search.is_open.insert((scope, done.path), false);
            }
        }
    }

    /// Where the value at a path of a scope used to be, as paths of the same scope.
    fn old_paths(&self, search: &Search, scope: Option<Definition>, path: &[Name]) -> Vec<(FieldPath, Span)> {
        let Some(passed) = self.declarations_along(scope, path) else { return Vec::new() };
        let Some((&last, outer)) = passed.split_last().filter(|(_, outer)| search.follows_paths || outer.is_empty())
        else {
            return Vec::new();
        };
        // The class that holds a field or a component is the last component on the way to it, or else the scope.
        let is_property =
            |&definition: &Definition| matches!(self.model.declarer(definition), Some(Definition::Class(_)));
        let holder_depth = outer.iter().rposition(is_property);
        let overridden = std::iter::successors(Some(last), |&method| self.overridden(method));
        let marks = overridden.filter_map(|definition| search.marks.get(&definition)).flatten();
        let old_path = |old: &OldName| {
            let has_holder = match old.owner {
                Some(Definition::Class(class)) => self.is_component_class(class),
                owner => owner.is_some(),
            };
            let written =
                if old.owner.is_some() { FieldPath::parse(&old.name) } else { self.top_level_path(&old.name) };
            let (depth, rest) = match written.in_owner() {
                Some(rest) if has_holder => (holder_depth?, rest),
                _ => (outer.len(), &written[..]),
            };
            Some((FieldPath::from(&path[..depth]).join(rest), old.span))
        };
        marks.filter_map(old_path).collect()
    }

    /// Reads a path that begins at the top level, where the name of a module is a part of the name after it.
    fn top_level_path(&self, text: &str) -> FieldPath {
        let path = FieldPath::parse(text);
        match &*path {
            [module, _, rest @ ..] if self.model.module(module).is_some() => {
                FieldPath::from(FieldPath::spell(&path[..2])).join(rest)
            }
            _ => path,
        }
    }

    /// What each name of a path means, if the path leads only through structs and components.
    fn declarations_along(&self, scope: Option<Definition>, path: &[Name]) -> Option<Vec<Definition>> {
        let mut passed: Vec<Definition> = Vec::new();
        for name in path {
            let owner = match passed.last() {
                None => scope,
                Some(&Definition::Variable(id)) => {
                    let outer = &self.model[id];
                    let is_struct = matches!(self.model.types[outer.ty], TyKind::Struct(_));
                    let is_stored = !matches!(outer.kind, VariableKind::Const { .. });
                    Some(self.model.owner_of(outer.ty).filter(|_| is_stored && is_struct || outer.flags.component)?)
                }
                Some(_) => return None,
            };
            passed.push(match owner {
                Some(Definition::Variant(id, index)) => {
                    let mut fields = self.model[id].fields[index as usize].iter().copied();
                    Definition::Variable(fields.find(|&field| self.model[field].head.name == *name)?)
                }
                Some(owner) => self.model.member(owner, name)?,
                None => *self.model.names.get(name)?,
            });
        }
        Some(passed)
    }

    /// The member of an ancestor that has the same name.
    fn overridden(&self, member: Definition) -> Option<Definition> {
        let Definition::Class(class) = self.model.declarer(member)? else { return None };
        self.model.member(Definition::Class(self.model[class].parent?), self.name_of(member))
    }

    /// Reports the cycle that is the end of the stack, from the position `first`, and closes the search.
    fn refuse_swap(&mut self, search: &mut Search, scope: Option<Definition>, stack: &[Visit], first: usize) {
        for visit in stack {
            search.is_open.insert((scope, visit.path.clone()), false);
        }
        let cycle = &stack[first..];
        if cycle.iter().all(|visit| search.reported.contains(&visit.followed)) {
            return;
        }
        search.reported.extend(cycle.iter().map(|visit| visit.followed));
        let (name, span) = (&cycle[0].path, cycle[0].followed);
        if cycle.len() == 1 {
            let message = format!("`@was` gives `{name}` its own name");
            return self.report.add(error(Code::BadAttribute, span, message).help("name what it was called before"));
        }
        let names: Vec<String> = cycle.iter().map(|visit| visit.path.to_string()).collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let message = format!("`@was` swaps names, in the cycle {}", spell_cycle(&names));
        let refusal = error(Code::BadAttribute, span, message).also(cycle[cycle.len() - 1].followed, "it closes here");
        self.report.add(refusal.help(
            "state from before a swap looks like state from after it: rename in two steps, through a fresh name",
        ));
    }
}
