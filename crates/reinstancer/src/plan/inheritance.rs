//! Finds the properties that move up or down the class chain: one class loses what an ancestor or a descendant gains.

use std::sync::Arc;

use bpvm_bytecode::{ClassDef, Name, Program, PropertyDef, Symbol};
use hashbrown::{HashMap, HashSet};

use super::matching::{Declaration, Matched};
use super::{Change, Edit, Plan, ScopedName};

/// A class that goes on, as it was and as it is.
type Kept<'a> = (&'a Arc<ClassDef>, &'a Arc<ClassDef>);

/// A property that a class has lost or gained, with the position of that class.
type Member<'a> = (usize, &'a PropertyDef);

/// How a lost property and a gained one are found to be the same.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Link {
    /// The lost one has this name, and the gained one has it too or answers to it.
    Name(Name),
    /// The lost one has this in its `@was`, and it is the name of the gained one.
    Mark(Name),
}

/// The positions of some members, by their class's new symbol and each of their links.
type Index<'s> = HashMap<(&'s Symbol, Link), Vec<usize>>;

impl Plan {
    /// `properties` has the properties of each class, matched within it. What has moved counts there as kept.
    pub(super) fn find_inherited_moves<'a>(
        &mut self,
        classes: &[Kept<'_>],
        properties: &mut [Matched<'a, PropertyDef>],
        program: &Program,
    ) {
        let (mut lost, mut gained): (Vec<Member<'a>>, Vec<Member<'a>>) = (Vec::new(), Vec::new());
        for (class, own) in properties.iter().enumerate() {
            lost.extend(own.removed.iter().map(|&old| (class, old)));
            gained.extend(own.added.iter().map(|&new| (class, new)));
        }
        if lost.is_empty() || gained.is_empty() {
            return;
        }
        let (mut left, mut arrived) = (HashSet::new(), HashSet::new());
        for (target, source) in self.pair_along_chains(classes, &lost, &gained, program) {
            let ((from, old), (to, new)) = (lost[source], gained[target]);
            let ((old_class, source), (_, class)) = (classes[from], classes[to]);
            self.record(Some(class.name()), &new.name, Edit::Moved(source.name().clone()));
            self.record_rename(Some((old_class.name(), class.name())), &old.name, &new.name);
            properties[to].kept.push((old, new));
            left.insert(ScopedName::new(Some(source.name()), &old.name));
            arrived.insert(ScopedName::new(Some(class.name()), &new.name));
        }
        self.changes.retain(|Change { subject, edit, .. }| match edit {
            Edit::Added(_) => !arrived.contains(subject),
            Edit::Removed(_) => !left.contains(subject),
            _ => true,
        });
        for ((_, class), own) in classes.iter().zip(properties) {
            own.removed.retain(|old| !left.contains(&ScopedName::new(Some(class.name()), &old.name)));
            own.added.retain(|new| !arrived.contains(&ScopedName::new(Some(class.name()), &new.name)));
        }
    }

    /// Gives the position of each gained property with that of each lost one that it continues, in order. Each pair is
    /// found from the descendant's side, since a class has few ancestors and may have any number of descendants.
    fn pair_along_chains(
        &self,
        classes: &[Kept<'_>],
        lost: &[Member<'_>],
        gained: &[Member<'_>],
        program: &Program,
    ) -> Vec<(usize, usize)> {
        let links_of_lost = |&(class, old): &Member<'_>| {
            let marks = old.annotations.was.iter().cloned().map(Link::Mark);
            (&classes[class].1.symbol, marks.chain([Link::Name(old.written_name())]).collect())
        };
        let links_of_gained = |&(class, new): &Member<'_>| {
            let (_, class) = classes[class];
            let aliases = self.aliases(Some(class.name()), &new.name, &new.annotations).into_iter().map(Link::Name);
            (&class.symbol, aliases.chain([Link::Name(new.written_name()), Link::Mark(new.written_name())]).collect())
        };
        let lost: Vec<(&Symbol, Vec<Link>)> = lost.iter().map(links_of_lost).collect();
        let gained: Vec<(&Symbol, Vec<Link>)> = gained.iter().map(links_of_gained).collect();
        let parents: HashMap<_, _> =
            program.classes.iter().filter_map(|def| Some((&def.symbol, def.parent.as_ref()?))).collect();

        let mut pairs = find_in_ancestors(&gained, &index(&lost), &parents);
        let moved_up = find_in_ancestors(&lost, &index(&gained), &parents);
        pairs.extend(moved_up.into_iter().map(|(source, target)| (target, source)));
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }
}

fn index<'s>(members: &[(&'s Symbol, Vec<Link>)]) -> Index<'s> {
    let mut index = Index::new();
    for (position, (class, links)) in members.iter().enumerate() {
        for link in links.iter() {
            index.entry((class, link.clone())).or_default().push(position);
        }
    }
    index
}

/// Gives the position of each member with that of each other one that is in an ancestor and shares a link with it.
fn find_in_ancestors<'s>(
    members: &[(&'s Symbol, Vec<Link>)],
    others: &Index<'s>,
    parents: &HashMap<&'s Symbol, &'s Symbol>,
) -> Vec<(usize, usize)> {
    let shared: HashSet<&Link> = others.keys().map(|(_, link)| link).collect();
    let mut pairs = Vec::new();
    for (position, (class, links)) in members.iter().enumerate() {
        for link in links.iter().filter(|link| shared.contains(link)) {
            for ancestor in std::iter::successors(parents.get(class), |&&class| parents.get(class)) {
                let found = others.get(&(*ancestor, link.clone())).into_iter().flatten();
                pairs.extend(found.map(|&other| (position, other)));
            }
        }
    }
    pairs
}
