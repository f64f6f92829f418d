//! Points out where a declaration went and a like one came, which may be a rename that lacks its `@was`.

use std::collections::VecDeque;
use std::sync::Arc;

use bpvm_bytecode::{ClassDef, Name, PropertyDef, Symbol, Type};
use hashbrown::{HashMap, HashSet};

use super::matching::{Declaration, Matched};
use super::{Change, Edit, Plan, ScopedName, declared_name, split_member};

/// Two declarations are alike if they have one of these in common.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Feature {
    /// Any variant is like any other.
    Variant,
    Type(Type),
    /// The name of a variant, a field or a property.
    Member(Name),
    Method(Name),
    /// A class with no members, and its parent.
    EmptyChild(Option<Symbol>),
}

impl Plan {
    /// Pairs each declaration that went with one that came: with its namesake in another module or type, or else with the first
    /// like one that is not paired yet.
    pub(super) fn hint_at_renames<T: Declaration>(
        &mut self,
        owner: Option<&Name>,
        matched: &Matched<T>,
        features: fn(&T) -> Vec<Feature>,
    ) {
        if matched.removed.is_empty() {
            return;
        }
        // Positions among those that came, in order.
        let mut candidates: HashMap<Feature, VecDeque<usize>> = HashMap::new();
        let declared = |def: &&T| declared_name(def.name());
        let (went, came): (HashSet<_>, HashSet<_>) =
            (matched.removed.iter().map(declared).collect(), matched.added.iter().map(declared).collect());
        // Instances and the prelude come and go as they are used, so only a generic that is not on the other side may be renamed.
        let is_news =
            |def: &&T, others: &HashSet<String>| !def.annotations().is_prelude() && !others.contains(&declared(def));
        let mut namesakes: HashMap<String, VecDeque<usize>> = HashMap::new();
        let added_types: HashSet<&str> = (self.changes.iter())
            .filter(|change| owner.is_none() && matches!(change.edit, Edit::Added("class" | "struct" | "enum")))
            .map(|change| &*change.subject.name)
            .collect();
        for (position, new) in matched.added.iter().enumerate().filter(|(_, new)| is_news(new, &went)) {
            let features = features(new);
            if !features.is_empty() {
                namesakes.entry(bare_name(new.name())).or_default().push_back(position);
            }
            // A static member that comes with its type is most likely as new as that, or has moved with it.
            if new.name().rsplit_once('.').is_some_and(|(ty, _)| added_types.contains(ty)) {
                continue;
            }
            for feature in features {
                candidates.entry(feature).or_default().push_back(position);
            }
        }
        let mut is_paired = vec![false; matched.added.len()];
        // A static member that goes with its type would follow a `@was` on that.
        let goes_alone = |old: &&T| {
            old.name().rsplit_once('.').is_none_or(|(ty, _)| !self.removed_types.contains(&Symbol::script(ty)))
        };
        let gone: Vec<_> = matched
            .removed
            .iter()
            .filter(|old| is_news(old, &came) && goes_alone(old) && !self.moved_names().contains(old.name()))
            .collect();
        // These are settled first, so that a declaration that is merely alike cannot take another's namesake.
        let mut moved_to = Vec::new();
        for old in &gone {
            let positions = namesakes.get_mut(&bare_name(old.name())).filter(|_| !features(old).is_empty());
            let position = positions.and_then(VecDeque::pop_front);
            if let Some(position) = position {
                is_paired[position] = true;
            }
            moved_to.push(position);
        }
        for (old, namesake) in gone.into_iter().zip(moved_to) {
            let first_with = |feature: Feature| {
                let positions = candidates.get_mut(&self.feature_now(feature))?;
                while positions.pop_front_if(|position| is_paired[*position]).is_some() {}
                positions.front().copied()
            };
            if let Some(position) = namesake.or_else(|| features(old).into_iter().filter_map(first_with).min()) {
                is_paired[position] = true;
                let new = ScopedName::new(owner, matched.added[position].name()).to_string();
                let (old, new) = (declared(old), declared_name(&new));
                let hint = format!("if `{new}` is `{old}` renamed, mark it `@was(\"{old}\")` to keep its values");
                self.hints.push(hint);
            }
        }
    }

    /// The written name of a function that this edit removes, if its scope has gained another.
    pub(crate) fn may_be_renamed(&self, function: &Symbol) -> Option<String> {
        let (owner, name) = (function.owner.as_ref().map(|owner| &self.successor(owner).name), &function.identifier);
        let is_rival = |Change { subject, edit, .. }: &Change| {
            matches!(edit, Edit::Added("function" | "method"))
                && subject.owner.as_ref() == owner
                && declared_name(&subject.name) != declared_name(name)
        };
        let is_written = !name.starts_with('<');
        (is_written && self.is_removed(owner, name) && self.reported_changes().any(is_rival))
            .then(|| self.name_in_mark(name))
    }

    /// What a `@was` calls an old function: a member goes by its own name, and a function of a module by its qualified one.
    fn name_in_mark(&self, function: &str) -> String {
        let declared = declared_name(function);
        match split_member(&declared) {
            Some((_, member)) if self.is_member_of_a_type(&declared) => member.into(),
            _ => declared,
        }
    }

    /// Tells a function such as `Enemy.spawn` from one of a module, whose name looks alike.
    pub(crate) fn is_member_of_a_type(&self, function: &str) -> bool {
        let Some((before, _)) = split_member(function) else { return false };
        let continued = self.successors().iter().flat_map(|(old, new)| [old, new]);
        continued.chain(&self.removed_types).any(|ty| ty.without_type_arguments() == before)
    }

    /// A feature of an old declaration, in the new program's names.
    fn feature_now(&self, old: Feature) -> Feature {
        match old {
            Feature::Type(ty) => Feature::Type(self.type_now(&ty)),
            Feature::EmptyChild(parent) => Feature::EmptyChild(parent.map(|parent| self.successor(&parent).clone())),
            other => other,
        }
    }
}

/// A name without its module, its type or its type arguments.
fn bare_name(name: &str) -> String {
    let declared = declared_name(name);
    declared.rsplit('.').next().unwrap_or_default().into()
}

pub(super) fn class_features(def: &Arc<ClassDef>) -> Vec<Feature> {
    // The class of a component follows its owner's and its property's names, and `Component<T>` holds nothing.
    if def.symbol.is_placement()
        || def.symbol.is_instance() && def.symbol.without_type_arguments() == &*Symbol::component().name
    {
        return Vec::new();
    }
    let mut features = member_names(&def.properties);
    features.extend(def.methods.iter().map(|method| Feature::Method(method.name().clone())));
    if features.is_empty() {
        features.push(Feature::EmptyChild(def.parent.clone()));
    }
    features
}

pub(super) fn property_features(def: &PropertyDef) -> Vec<Feature> {
    vec![Feature::Type(def.ty.clone())]
}

pub(super) fn member_names(members: &[impl Declaration]) -> Vec<Feature> {
    members.iter().map(|member| Feature::Member(member.name().clone())).collect()
}
