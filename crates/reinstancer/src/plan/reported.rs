//! Which changes a report lists. It has an edit where it was made, and not at all that the compiler has made of it.

use std::mem::{Discriminant, discriminant};

use bpvm_bytecode::{Name, Program, Symbol, SymbolKind};
use hashbrown::HashSet;

use super::names::Member;
use super::{Change, Edit, Plan, ScopedName, declared_name};

/// Each change's subject, with its kind of edit.
type Made = HashSet<(ScopedName, Discriminant<Edit>)>;

impl Plan {
    pub(crate) fn reported_changes(&self) -> impl Iterator<Item = &Change> {
        let made: Made =
            self.changes.iter().map(|Change { subject, edit, .. }| (subject.clone(), discriminant(edit))).collect();
        self.changes.iter().filter(move |change| {
            !(self.is_made_by_the_compiler(change)
                || self.repeats_its_owner(change, &made)
                || repeats_its_type(change, &made))
        })
    }

    /// A change's edit as a report words it. A member that a class leaves to a new ancestor, or takes over from one that goes,
    /// has only moved.
    pub(crate) fn reported_edit(&self, Change { subject, edit, .. }: &Change) -> Edit {
        let Some(owner) = &subject.owner else { return edit.as_declared() };
        let moved = match edit {
            Edit::Removed(_) if !self.added_classes.is_empty() => declarer_above(&self.new, owner, &subject.name)
                .filter(|class| self.added_classes.iter().any(|added| added.symbol == **class))
                .map(|class| Edit::MovedTo(class.name.clone())),
            Edit::Added(_) if !self.removed_types.is_empty() => {
                declarer_above(&self.old, self.old_name(None, owner).unwrap_or(owner), &subject.name)
                    .filter(|class| self.continued(class).is_none())
                    .map(|class| Edit::Moved(class.name.clone()))
            }
            _ => None,
        };
        moved.as_ref().unwrap_or(edit).as_declared()
    }

    /// Closures and the initializers of properties are reported as part of what they are in. Instances and the prelude
    /// come and go as they are used.
    fn is_made_by_the_compiler(&self, Change { subject, edit, .. }: &Change) -> bool {
        let ScopedName { owner, name } = subject;
        let outermost = owner.as_ref().unwrap_or(name);
        let has_gone = owner.is_none() && matches!(edit, Edit::Removed(_));
        let from_prelude = if has_gone { &self.gone_from_prelude } else { &self.new_from_prelude };
        let is_made_up = match owner {
            Some(_) => Member::initialized_by(name).is_some(),
            None => self.touched_closures.contains(name),
        };
        is_made_up
            || from_prelude.contains(outermost)
            || match edit {
                Edit::Added(_) | Edit::Removed(_) => owner.is_none() && Symbol::script(name.clone()).is_instance(),
                Edit::Renamed(old) => declared_name(old) == declared_name(name),
                _ => false,
            }
    }

    /// Whether it only repeats an edit to the declaration that its subject is inside: the class `Hero.walk` has the path of
    /// the property `Hero.walk`, and comes and goes with `Hero`.
    fn repeats_its_owner(&self, Change { subject, edit, .. }: &Change, made: &Made) -> bool {
        let Some(symbol) = self.generated_symbol(subject) else { return false };
        let Some(owner) = &symbol.owner else { return false };
        let has_same_edit = |other: ScopedName| made.contains(&(other, discriminant(edit)));
        let comes_or_goes_with = |other: &Symbol| {
            matches!(edit, Edit::Added(_) | Edit::Removed(_)) && has_same_edit(ScopedName::new(None, &other.name))
        };
        match symbol.kind {
            SymbolKind::LocalConstant(2..) => {
                comes_or_goes_with(&owner.child(SymbolKind::LocalConstant(1), symbol.identifier.clone()))
            }
            _ => comes_or_goes_with(owner) || has_same_edit(ScopedName::new(Some(&owner.name), &symbol.identifier)),
        }
    }
}

/// The nearest ancestor of a class that declares a property or a method of this name.
fn declarer_above<'p>(program: &'p Program, class: &Name, member: &Name) -> Option<&'p Symbol> {
    let find = |name: &Name| program.classes.iter().find(|def| def.symbol.name == *name);
    let chain = std::iter::successors(find(class), |def| find(&def.parent.as_ref()?.name));
    // An edited save could make the parents a circle.
    let declarer = chain.take(program.classes.len()).skip(1).find(|def| {
        def.properties.iter().any(|it| it.name == *member) || def.methods.iter().any(|it| it.name() == member)
    });
    declarer.map(|def| &def.symbol)
}

/// Whether it is a static member or a method of an enum, which comes, goes or is renamed with its type.
fn repeats_its_type(Change { subject, edit, .. }: &Change, made: &Made) -> bool {
    let Some((ty, member)) = subject.name.rsplit_once('.').filter(|_| subject.owner.is_none()) else { return false };
    let follows = match edit {
        Edit::Added(_) | Edit::Removed(_) => true,
        Edit::Renamed(old) => old.rsplit_once('.').is_some_and(|(_, old)| old == member),
        _ => false,
    };
    follows && made.contains(&(ScopedName::new(None, &Name::from(ty)), discriminant(edit)))
}
