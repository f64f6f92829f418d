//! Matches the declarations of two programs by name and `@was`, and records those that came, went or were renamed.

use std::sync::Arc;

use bpvm_bytecode::{
    Annotations, ClassDef, ConstDef, EnumDef, Function, GlobalDef, InterfaceDef, Name, PropertyDef, StructDef, Type,
    VariantDef,
};

use super::{Change, Edit, Path, Plan, Rename, pair};

/// Anything that is matched by name.
pub(super) trait Declaration {
    fn name(&self) -> &Name;
    fn annotations(&self) -> &Annotations;
}

/// Two lists of declarations, matched.
pub(super) struct Matched<'a, T> {
    pub kept: Vec<(&'a T, &'a T)>,
    pub added: Vec<&'a T>,
    pub removed: Vec<&'a T>,
    pub is_reordered: bool,
}

/// The old and new name of a declaration with members. The program itself has none.
pub(super) type Owner<'a> = Option<(&'a Name, &'a Name)>;

impl Plan {
    /// Points out where something went and another of its type came.
    pub(super) fn hint_at_renames<T: Declaration>(
        &mut self,
        owner: Option<&Name>,
        matched: &Matched<T>,
        ty: fn(&T) -> &Type,
    ) {
        let mut candidates = matched.added.clone();
        for old in &matched.removed {
            if let Some(position) = candidates.iter().position(|new| self.is_same_type(ty(old), ty(new))) {
                let (old, new) = (old.name(), Path::new(owner, candidates.remove(position).name()));
                self.hints.push(format!("if `{new}` is `{old}` renamed, mark it `@was(\"{old}\")` to keep its values"));
            }
        }
    }

    /// Matches two lists, and records what was added, removed and renamed.
    pub(super) fn match_up<'a, T: Declaration>(
        &mut self,
        owner: Owner,
        kind: &'static str,
        old: &'a [T],
        new: &'a [T],
    ) -> Matched<'a, T> {
        let new_owner = owner.map(|(_, new)| new);
        let names = new.iter().map(|def| (def.name(), self.aliases(new_owner, def.name(), def.annotations())));
        let sources = pair(old.iter().map(T::name), names);
        let is_reordered = !sources.iter().flatten().is_sorted();
        let mut unclaimed: Vec<_> = old.iter().map(Some).collect();
        let (mut kept, mut added) = (Vec::new(), Vec::new());
        for (def, source) in new.iter().zip(sources) {
            if let Some(old) = source.and_then(|position| unclaimed[position].take()) {
                self.record_rename(owner, old.name(), def.name());
                self.adds_names |= old.annotations().was != def.annotations().was;
                kept.push((old, def));
            } else {
                self.record(new_owner, def.name(), Edit::Added(kind));
                added.push(def);
            }
        }
        let removed: Vec<_> = unclaimed.into_iter().flatten().collect();
        removed.iter().for_each(|def| self.record(new_owner, def.name(), Edit::Removed(kind)));
        Matched { kept, added, removed, is_reordered }
    }

    pub(super) fn record_rename(&mut self, owner: Owner, old: &Name, new: &Name) {
        if old != new {
            let (old_owner, new_owner) = owner.unzip();
            self.record(new_owner, new, Edit::Renamed(old.clone()));
            self.renames.push(Rename { from: Path::new(old_owner, old), to: Path::new(new_owner, new) });
        }
    }

    pub(super) fn record_if(&mut self, happened: bool, owner: Option<&Name>, name: &Name, edit: Edit) {
        if happened {
            self.record(owner, name, edit);
        }
    }

    pub(super) fn record(&mut self, owner: Option<&Name>, name: &Name, edit: Edit) {
        self.changes.push(Change { subject: Path::new(owner, name), edit });
    }
}

pub(super) fn owner<'a, T: Declaration>(old: &'a T, new: &'a T) -> Owner<'a> {
    Some((old.name(), new.name()))
}

macro_rules! declarations {
    ($($ty:ty: $($name:ident).+;)*) => {$(
        impl Declaration for $ty {
            fn name(&self) -> &Name {
                &self.$($name).+
            }

            fn annotations(&self) -> &Annotations {
                &self.annotations
            }
        }
    )*};
}

declarations! {
    Arc<EnumDef>: symbol.name;
    Arc<StructDef>: symbol.name;
    Arc<ClassDef>: symbol.name;
    Arc<InterfaceDef>: name;
    Arc<ConstDef>: name;
    Arc<GlobalDef>: name;
    Arc<Function>: name;
    PropertyDef: name;
    VariantDef: name;
}
