//! Matches the declarations of two programs by name and `@was`, and records those that came, went or were renamed.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::Arc;

use bpvm_bytecode::{
    Annotations, ClassDef, ConstDef, EnumDef, Function, GlobalDef, InterfaceDef, Name, PropertyDef, StructDef, Symbol,
    SymbolKind, VariantDef, written_name,
};
use hashbrown::HashSet;

use super::{Change, Edit, Names, Plan, ScopedName, pair, prelude_name};

/// Anything that is matched by name.
pub(crate) trait Declaration {
    fn name(&self) -> &Name;
    fn annotations(&self) -> &Annotations;

    /// Whether the two are one and the same, which an incremental compiler makes of a declaration that is untouched.
    fn is_shared_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.annotations(), other.annotations())
    }

    /// Properties, fields and variants have none.
    fn symbol(&self) -> Option<&Symbol> {
        None
    }

    /// Its name as the source has it. That of a private member differs while a descendant reuses it.
    fn written_name(&self) -> Name {
        let (name, is_member) = (self.name(), self.symbol().is_none_or(|symbol| symbol.owner.is_some()));
        if is_member && name.contains('@') { written_name(name).into() } else { name.clone() }
    }

    /// The name that it is paired by, and its earlier ones. Those of the prelude never meet those of the program.
    fn names(&self) -> (Name, Cow<'_, [Name]>) {
        let (is_top_level, was) = (self.symbol().is_some_and(|symbol| symbol.owner.is_none()), &self.annotations().was);
        if is_top_level && self.annotations().is_prelude() {
            (prelude_name(self.name()), was.iter().map(prelude_name).collect())
        } else {
            (self.written_name(), was.into())
        }
    }
}

/// Two lists of declarations, matched.
pub(super) struct Matched<'a, T> {
    /// It leaves out those that both programs share, where the plan [skips them](Plan::skips_shared).
    pub kept: Vec<(&'a T, &'a T)>,
    pub added: Vec<&'a T>,
    pub removed: Vec<&'a T>,
    pub is_reordered: bool,
}

/// The old and new name of a declaration with members. The program itself has none.
pub(crate) type Owner<'a> = Option<(&'a Name, &'a Name)>;

impl<T: Declaration> Matched<'_, T> {
    pub fn forget_shared(&mut self) {
        self.kept.retain(|(old, new)| !old.is_shared_with(new));
    }
}

impl Plan {
    /// Notes which of some types are renamed or gone.
    pub(super) fn note_types<T: Declaration>(&mut self, types: &Matched<T>) {
        for (old, new) in
            types.kept.iter().filter(|(old, new)| !old.is_shared_with(new) && old.symbol() != new.symbol())
        {
            self.renamed_types.extend(old.symbol().cloned().zip(new.symbol().cloned()));
        }
        self.removed_types.extend(types.removed.iter().filter_map(|def| def.symbol().cloned()));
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
        let is_in_place = |(old, new): (&T, &T)| {
            old.is_shared_with(new)
                || old.name() == new.name() && old.annotations().is_prelude() == new.annotations().is_prelude()
        };
        let sources = if old.len() == new.len() && old.iter().zip(new).all(is_in_place) {
            (0..new.len()).map(Some).collect()
        } else {
            pair_declarations(old.iter(), new.iter())
        };
        for symbol in old.iter().chain(new).filter_map(T::symbol).filter(|it| it.kind != SymbolKind::Declared) {
            self.generated.insert(symbol.name.clone(), symbol.clone());
        }
        let is_reordered = !sources.iter().flatten().is_sorted();
        let mut unclaimed: Vec<_> = old.iter().map(Some).collect();
        let (mut kept, mut added) = (Vec::new(), Vec::new());
        for (def, source) in new.iter().zip(sources) {
            if let Some(old) = source.and_then(|position| unclaimed[position].take()) {
                if old.is_shared_with(def) {
                    kept.extend((!self.skips_shared).then_some((old, def)));
                    continue;
                }
                self.record_rename(owner, old.name(), def.name());
                if old.annotations().is_prelude() && def.annotations().is_prelude() {
                    self.new_from_prelude.insert(new_owner.unwrap_or(def.name()).clone());
                }
                self.changes_marks |= old.annotations().was != def.annotations().was;
                self.note_late_marks(new_owner, old, def);
                kept.push((old, def));
            } else {
                self.record(new_owner, def.name(), Edit::Added(kind));
                added.push(def);
            }
        }
        let removed: Vec<_> = unclaimed.into_iter().flatten().collect();
        let from_prelude = |def: &&T| (owner.is_none() && def.annotations().is_prelude()).then(|| def.name().clone());
        self.new_from_prelude.extend(added.iter().filter_map(from_prelude));
        self.gone_from_prelude.extend(removed.iter().filter_map(from_prelude));
        let names: LazyCell<HashSet<&Name>, _> = LazyCell::new(|| new.iter().map(T::name).collect());
        for (_, def) in kept.iter().filter(|(old, def)| !old.is_shared_with(def) && !def.annotations().was.is_empty()) {
            let is_in_use = |name: &&Name| names.contains(name);
            if let Some(name) = self.late_marks(new_owner, def.name()).iter().find(is_in_use) {
                self.hints.push(format!(
                    "`{}` takes nothing from `{name}`, which is in use: a `@was` that frees a name has to come with the \
                     rename, so undo that edit and make it again with the `@was`",
                    ScopedName::new(new_owner, def.name())
                ));
            }
            // A module's `@was` comes to name the root's declaration only when that goes, which is too late for a move.
            let has_left_root = |name: &&Name| !name.contains('.') && removed.iter().any(|old| old.name() == *name);
            if owner.is_none()
                && def.name().contains('.')
                && let Some(name) = self.late_marks(None, def.name()).iter().find(has_left_root)
            {
                self.hints.push(format!(
                    "`{}` takes nothing from `{name}`, as both were declared at once: to move it, go back to before that, \
                     and add the one and remove the other in one edit",
                    def.name()
                ));
            }
        }
        for def in removed.iter() {
            self.record(new_owner, def.name(), Edit::Removed(kind));
        }
        Matched { kept, added, removed, is_reordered }
    }

    /// Notes each name that has come into a declaration's `@was` without renaming it.
    fn note_late_marks<T: Declaration>(&mut self, owner: Option<&Name>, old: &T, new: &T) {
        let is_late = |name: &&Name| **name != old.written_name() && !old.annotations().was.contains(name);
        let late: Vec<Name> = new.annotations().was.iter().filter(is_late).cloned().collect();
        if !late.is_empty() {
            self.adds_names = true;
            self.late_marked.insert(owner.unwrap_or(new.name()).clone());
            self.late_marks.insert(ScopedName::new(owner, new.name()), late);
        }
    }

    pub(super) fn record_rename(&mut self, owner: Owner, old: &Name, new: &Name) {
        self.record_if(old != new, owner.map(|(_, new)| new), new, Edit::Renamed(old.clone()));
        self.note_rename(owner, old, new);
    }

    /// Has a rename apply, with no line in the report.
    pub(crate) fn note_rename(&mut self, owner: Owner, old: &Name, new: &Name) {
        if old != new {
            let (old_owner, new_owner) = owner.unzip();
            self.renamed_paths.entry(ScopedName::new(old_owner, old)).or_insert_with(|| new.clone());
            self.earlier_names.entry(new.clone()).or_default().insert(old.clone());
            self.old_names.insert(ScopedName::new(new_owner, new), old.clone());
            self.new_names.insert(ScopedName::new(new_owner, old), new.clone());
        }
    }

    pub(super) fn record_if(&mut self, happened: bool, owner: Option<&Name>, name: &Name, edit: Edit) {
        if happened {
            self.record(owner, name, edit);
        }
    }

    pub(super) fn record(&mut self, owner: Option<&Name>, name: &Name, edit: Edit) {
        self.record_at(owner, std::slice::from_ref(name), edit);
    }

    /// Records an edit to a declaration, or to a field inside it. The path begins with the declaration's name.
    pub(super) fn record_at(&mut self, owner: Option<&Name>, path: &[Name], edit: Edit) {
        self.changes.push(Change { subject: ScopedName::new(owner, &path[0]), fields: path[1..].into(), edit });
    }
}

/// For each new declaration, the position of the old one that it continues.
pub(crate) fn pair_declarations<'a, T: Declaration + 'a>(
    old: impl Iterator<Item = &'a T>,
    new: impl Iterator<Item = &'a T>,
) -> Vec<Option<usize>> {
    let sides = [Vec::from_iter(old.map(T::names)), Vec::from_iter(new.map(T::names))];
    let [old, new] =
        sides.each_ref().map(|side| Vec::from_iter(side.iter().map(|(name, was)| Names { name: name.clone(), was })));
    pair(&old, &new)
}

pub(super) fn owner<'a, T: Declaration>(old: &'a T, new: &'a T) -> Owner<'a> {
    Some((old.name(), new.name()))
}

macro_rules! declarations {
    ($($ty:ty: $($name:ident).+ $(, $symbol:ident)?;)*) => {$(
        impl Declaration for $ty {
            #[allow(clippy::misnamed_getters, reason = "a method is matched by its own name, without its owner's")]
            fn name(&self) -> &Name {
                &self.$($name).+
            }

            fn annotations(&self) -> &Annotations {
                &self.annotations
            }

            $(fn symbol(&self) -> Option<&Symbol> {
                Some(&self.$symbol)
            })?
        }
    )*};
}

declarations! {
    Arc<EnumDef>: symbol.name, symbol;
    Arc<StructDef>: symbol.name, symbol;
    Arc<ClassDef>: symbol.name, symbol;
    Arc<InterfaceDef>: symbol.name, symbol;
    Arc<ConstDef>: symbol.name, symbol;
    Arc<GlobalDef>: symbol.name, symbol;
    Arc<Function>: symbol.identifier, symbol;
    PropertyDef: name;
    VariantDef: name;
}
