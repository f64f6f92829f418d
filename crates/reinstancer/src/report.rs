//! What a reload did: a line for each thing that changed, with the edits made to it and the values that they touched.

use std::fmt;
use std::mem::discriminant;

use bpvm_bytecode::{FieldPath, Name, Symbol};
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::{IndexMap, IndexSet};

use crate::plan::{Edit, Plan, declared_name};

#[derive(Clone, Debug, Default)]
pub struct Report {
    pub lines: Vec<Line>,
    pub hints: Vec<String>,
    /// Whether a `@was` came or went. That alone gets no line.
    pub changes_marks: bool,
}

/// All that happened to one declaration, or to the arrays or maps of one type.
#[derive(Clone, Debug, Default)]
pub struct Line {
    pub subject: String,
    /// Whether it is about the edits to a declaration that is inside no other.
    pub is_top_level: bool,
    /// Whether that declaration only serves an input of the REPL.
    pub is_repl_item: bool,
    pub edits: Vec<Edit>,
    /// Each with how often it happened, which is never 0.
    pub effects: Vec<(Effect, usize)>,
}

macro_rules! effects {
    ($($variant:ident: $one:literal, $many:literal;)*) => {
        /// Something that happened to live state.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Effect { $($variant),* }

        impl Effect {
            const ALL: &[Self] = &[$(Self::$variant),*];

            /// What follows the count in a report.
            fn words(self, count: usize) -> &'static str {
                match self { $(Self::$variant => if count == 1 { $one } else { $many }),* }
            }
        }
    };
}

effects! {
    Migrated: "instance migrated", "instances migrated";
    FellBack: "instance fell back to an ancestor", "instances fell back to an ancestor";
    Returned: "instance returned", "instances returned";
    Joined: "instance joined the world", "instances joined the world";
    Left: "instance left the world", "instances left the world";
    Created: "component created", "components created";
    Followed: "value followed the default", "values followed the default";
    Kept: "value kept its own", "values kept their own";
    Split: "shared container copied", "shared containers copied";
    Parked: "value parked", "values parked";
    EntryParked: "entry parked", "entries parked";
    HandlerParked: "handler parked", "handlers parked";
    ClosureParked: "closure parked", "closures parked";
    Overwritten: "earlier parked value overwritten", "earlier parked values overwritten";
    Restored: "value restored", "values restored";
    Moved: "value moved", "values moved";
    EntryRestored: "entry restored", "entries restored";
    HandlerRestored: "handler restored", "handlers restored";
    ClosureRestored: "closure restored", "closures restored";
    Dropped: "field value dropped", "field values dropped";
    Resumed: "task resumed", "tasks resumed";
    Stalled: "task stalled", "tasks stalled";
    ArmStalled: "arm stalled", "arms stalled";
    Revived: "stalled task resumed", "stalled tasks resumed";
}

/// How often each effect happened.
type Counts = [usize; Effect::ALL.len()];

/// What a reload that is under way has found, by subject.
#[derive(Default)]
pub(crate) struct Tally {
    counts: IndexMap<String, Counts, DefaultHashBuilder>,
    /// The defaults that differ from a save's, old and new.
    defaults: IndexSet<(usize, String, String), DefaultHashBuilder>,
}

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
        let mut lines: HashMap<String, Line> = HashMap::new();
        let mut first_instances = HashMap::new();
        for change in plan.reported_changes() {
            let subject = change.describe_subject();
            let line = lines.entry(declared_name(&subject)).or_default();
            let generated = plan.generated_symbol(&change.subject);
            line.is_top_level = change.subject.owner.is_none() && generated.is_none_or(|symbol| symbol.owner.is_none());
            line.is_repl_item = generated.is_some_and(Symbol::is_repl_item);
            // One edit to a generic is made to each instance, and the first speaks for all.
            let first =
                first_instances.entry((declared_name(&subject), discriminant(&change.edit))).or_insert(subject.clone());
            if *first == subject {
                line.edits.push(plan.reported_edit(change));
            }
        }
        for (row, old, new) in tally.defaults {
            let (subject, _) = tally.counts.get_index(row).expect("a subject is a row");
            lines.entry(subject.clone()).or_default().edits.push(Edit::Default(Some(old), Some(new)));
        }
        for (subject, counts) in tally.counts.into_iter().filter(|(_, counts)| *counts != Counts::default()) {
            let effects = Effect::ALL.iter().copied().zip(counts);
            lines.entry(subject).or_default().effects = effects.filter(|&(_, count)| count > 0).collect();
        }
        let mut lines: Vec<Line> = lines.into_iter().map(|(subject, line)| Line { subject, ..line }).collect();
        lines.sort_unstable_by(by_subject);
        Self { lines, hints: plan.hints.clone(), changes_marks: plan.changes_marks }
    }

    /// Adds the counts of a later step of the same reload.
    pub(crate) fn add(&mut self, tally: Tally) {
        let known = self.lines.len();
        for later in Self::new(&Plan::default(), tally).lines {
            match self.lines[..known].binary_search_by(|line| by_subject(line, &later)) {
                Ok(position) => self.lines[position].effects.extend(later.effects),
                Err(_) => self.lines.push(later),
            }
        }
        if self.lines.len() > known {
            self.lines.sort_by(by_subject);
        }
    }
}

/// The order of the lines, which keeps a class's members together and does not depend on where objects are in memory.
fn by_subject(a: &Line, b: &Line) -> std::cmp::Ordering {
    a.subject.split('.').cmp(b.subject.split('.'))
}

impl Tally {
    /// The instances of a generic are counted together.
    pub fn subject(&mut self, name: impl ToString) -> Subject {
        self.subject_as_given(declared_name(&name.to_string()))
    }

    /// A subject that keeps its type arguments.
    pub fn subject_as_given(&mut self, name: String) -> Subject {
        let entry = self.counts.entry(name);
        let subject = Subject(entry.index());
        entry.or_default();
        subject
    }

    /// The subject of a property of a class, or with no class of a global, or of a field inside one of those.
    pub fn member(&mut self, class: Option<&Name>, path: &[Name]) -> Subject {
        self.subject(class.into_iter().chain(path).cloned().collect::<FieldPath>())
    }

    #[inline]
    pub fn add(&mut self, subject: Subject, effect: Effect, count: usize) {
        self.counts[subject.0][effect as usize] += count;
    }

    pub fn note_default(&mut self, subject: Subject, old: String, new: String) {
        self.defaults.insert((subject.0, old, new));
    }

    /// Counts each effect once for each time that it is listed.
    pub fn add_all(&mut self, subject: Subject, effects: impl IntoIterator<Item = Effect>) {
        for effect in effects {
            self.add(subject, effect, 1);
        }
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
        let edits = Vec::from_iter(self.edits.iter().map(Edit::to_string)).join(", ");
        let effects = self.effects.iter().map(|&(effect, count)| format!("{count} {}", effect.words(count)));
        let separator = if self.edits.is_empty() || self.effects.is_empty() { "" } else { "; " };
        write!(f, "{}: {edits}{separator}{}", self.subject, Vec::from_iter(effects).join(", "))
    }
}
