//! What a reload did: a line for each thing that changed, with the edits made to it and the values that they touched.

use std::fmt;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexMap;

use crate::{Edit, Plan, Rename};

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub lines: Vec<Line>,
    pub hints: Vec<String>,
    /// The renames that applied. Reversed, they go with a reload of the earlier program.
    pub renames: Vec<Rename>,
}

/// All that happened to one declaration, or to the arrays or maps of one type.
#[derive(Clone, Debug)]
pub struct Line {
    pub subject: String,
    pub edits: Vec<Edit>,
    /// Each with how often it happened, which is never 0.
    pub effects: Vec<(Effect, usize)>,
}

macro_rules! effects {
    ($($variant:ident: $one:literal, $many:literal, $what:literal;)*) => {
        /// Something that happened to live state.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Effect { $($variant),* }

        impl Effect {
            const ALL: &[Self] = &[$(Self::$variant),*];

            fn write(self, f: &mut fmt::Formatter<'_>, count: usize) -> fmt::Result {
                let (one, many, what) = match self { $(Self::$variant => ($one, $many, $what)),* };
                write!(f, "{count} {} {what}", if count == 1 { one } else { many })
            }
        }
    };
}

effects! {
    Migrated: "instance", "instances", "migrated";
    FellBack: "instance", "instances", "fell back to an ancestor";
    Returned: "instance", "instances", "returned";
    Joined: "instance", "instances", "joined the world";
    Left: "instance", "instances", "left the world";
    Created: "component", "components", "created";
    Followed: "value", "values", "followed the default";
    Cleared: "reference", "references", "cleared";
    ClassFellBack: "class value", "class values", "fell back to an ancestor";
    Parked: "value", "values", "parked";
    Overwritten: "earlier parked value", "earlier parked values", "overwritten";
    Restored: "value", "values", "restored";
    Dropped: "field value", "field values", "dropped";
    Unbound: "handler", "handlers", "unbound";
    Resumed: "task", "tasks", "resumed";
    Stalled: "task", "tasks", "stalled";
    Revived: "stalled task", "stalled tasks", "resumed";
    Removed: "element", "elements", "removed";
}

/// How often each effect happened.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Counts([usize; Effect::ALL.len()]);

/// The counts of a reload that is under way, by subject.
#[derive(Default)]
pub(crate) struct Tally(IndexMap<String, Counts, DefaultHashBuilder>);

/// A row of a [`Tally`].
#[derive(Clone, Copy)]
pub(crate) struct Subject(usize);

impl Report {
    /// What can be said without a heap: the edits, and no counts.
    pub fn of_plan(plan: &Plan) -> Self {
        Self::new(plan, Tally::default())
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// How often something happened, in all.
    pub fn count(&self, effect: Effect) -> usize {
        let effects = self.lines.iter().flat_map(|line| &line.effects);
        effects.filter(|(other, _)| *other == effect).map(|(_, count)| count).sum()
    }

    pub(crate) fn new(plan: &Plan, tally: Tally) -> Self {
        let mut subjects: IndexMap<String, (Vec<Edit>, Counts), DefaultHashBuilder> = IndexMap::default();
        for change in plan.changes.iter().filter(|change| !plan.is_echo(change)) {
            subjects.entry(change.subject.to_string()).or_default().0.push(change.edit.clone());
        }
        for (subject, counts) in tally.0.into_iter().filter(|(_, counts)| !counts.is_empty()) {
            subjects.entry(subject).or_default().1 = counts;
        }
        // By name, which keeps a class's members together and does not depend on where objects are in memory.
        subjects.sort_unstable_by(|a, _, b, _| a.split('.').cmp(b.split('.')));
        let line = |(subject, (edits, counts)): (String, (Vec<Edit>, Counts))| {
            let effects = Effect::ALL.iter().copied().zip(counts.0).filter(|&(_, count)| count > 0).collect();
            Line { subject, edits, effects }
        };
        Self {
            lines: subjects.into_iter().map(line).collect(),
            hints: plan.hints.clone(),
            renames: plan.renames.clone(),
        }
    }
}

impl Counts {
    #[inline]
    pub fn add(&mut self, effect: Effect, count: usize) {
        self.0[effect as usize] += count;
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|&count| count == 0)
    }
}

impl Tally {
    pub fn subject(&mut self, name: impl ToString) -> Subject {
        let entry = self.0.entry(name.to_string());
        let subject = Subject(entry.index());
        entry.or_default();
        subject
    }

    #[inline]
    pub fn add(&mut self, subject: Subject, effect: Effect, count: usize) {
        self.0[subject.0].add(effect, count);
    }

    /// Counts each effect once for each time that it is listed.
    pub fn add_all(&mut self, subject: Subject, effects: impl IntoIterator<Item = Effect>) {
        effects.into_iter().for_each(|effect| self.add(subject, effect, 1));
    }
}

/// A line for each change, then the hints. Each ends with a newline.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        self.hints.iter().try_for_each(|hint| writeln!(f, "hint: {hint}"))
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.subject)?;
        let mut separator = ": ";
        for edit in &self.edits {
            write!(f, "{}{edit}", std::mem::replace(&mut separator, ", "))?;
        }
        separator = if self.edits.is_empty() { ": " } else { "; " };
        for &(effect, count) in &self.effects {
            f.write_str(std::mem::replace(&mut separator, ", "))?;
            effect.write(f, count)?;
        }
        Ok(())
    }
}
