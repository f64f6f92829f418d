//! Points out where a declaration went and a like one came, which may be a rename that lacks its `@was`.

use std::collections::VecDeque;
use std::sync::Arc;

use bpvm_bytecode::{ClassDef, EnumDef, GlobalDef, Name, PropertyDef, StructDef, Symbol, Type, VariantDef};
use hashbrown::HashMap;

use super::matching::{Declaration, Matched};
use super::{Plan, ScopedName};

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

pub(super) trait Features {
    fn features(&self) -> Vec<Feature>;
}

impl Plan {
    /// Pairs each declaration that went with the first like one that came and is not paired yet.
    pub(super) fn hint_at_renames<T: Declaration + Features>(&mut self, owner: Option<&Name>, matched: &Matched<T>) {
        if matched.removed.is_empty() {
            return;
        }
        // Positions among those that came, in order.
        let mut candidates: HashMap<Feature, VecDeque<usize>> = HashMap::new();
        for (position, new) in matched.added.iter().enumerate() {
            for feature in new.features() {
                candidates.entry(feature).or_default().push_back(position);
            }
        }
        let mut is_paired = vec![false; matched.added.len()];
        let gone: Vec<_> = matched.removed.iter().filter(|old| !self.moved_names().contains(old.name())).collect();
        for old in gone {
            let first_with = |feature: Feature| {
                let positions = candidates.get_mut(&self.feature_now(feature))?;
                while positions.pop_front_if(|position| is_paired[*position]).is_some() {}
                positions.front().copied()
            };
            if let Some(position) = old.features().into_iter().filter_map(first_with).min() {
                is_paired[position] = true;
                let (old, new) = (old.name(), ScopedName::new(owner, matched.added[position].name()));
                self.hints.push(format!("if `{new}` is `{old}` renamed, mark it `@was(\"{old}\")` to keep its values"));
            }
        }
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

impl Features for Arc<ClassDef> {
    fn features(&self) -> Vec<Feature> {
        // The class of a component follows its owner's and its property's names.
        if self.symbol.is_placement() {
            return Vec::new();
        }
        let mut features = member_names(&self.properties);
        features.extend(self.methods.iter().map(|method| Feature::Method(method.name().clone())));
        if features.is_empty() {
            features.push(Feature::EmptyChild(self.parent.clone()));
        }
        features
    }
}

impl Features for Arc<EnumDef> {
    fn features(&self) -> Vec<Feature> {
        member_names(&self.variants)
    }
}

impl Features for Arc<StructDef> {
    fn features(&self) -> Vec<Feature> {
        member_names(&self.fields)
    }
}

impl Features for VariantDef {
    fn features(&self) -> Vec<Feature> {
        vec![Feature::Variant]
    }
}

impl Features for PropertyDef {
    fn features(&self) -> Vec<Feature> {
        vec![Feature::Type(self.ty.clone())]
    }
}

impl Features for Arc<GlobalDef> {
    fn features(&self) -> Vec<Feature> {
        vec![Feature::Type(self.ty.clone())]
    }
}

fn member_names(members: &[impl Declaration]) -> Vec<Feature> {
    members.iter().map(|member| Feature::Member(member.name().clone())).collect()
}
