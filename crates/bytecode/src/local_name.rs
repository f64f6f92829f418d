//! The names under which a waiting call keeps its locals. They outlive their program, in a task or in a save.

use std::fmt;

use crate::Name;

/// Identifies a local among those of one waiting call.
///
/// As text it is the variable, then the part, a `'` if it is shadowed, `:cell` and `:removed`: `gold`, `item:index`,
/// `x'2:removed`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct LocalName {
    pub variable: Name,
    /// Set if it is not the variable itself, but hidden state of the loop that declares the variable, or of a `defer`.
    pub part: Option<LoopPart>,
    /// How many locals of the same name are declared further in.
    pub shadowed_by: u32,
    /// Whether it names the [cell](crate::Capture) that the variable is in. Only reloads and saves set this, since they hold
    /// values whose program is gone.
    pub is_cell: bool,
    /// Whether an edit removed it, and the call has run without it since.
    pub is_removed: bool,
}

/// What a loop keeps beside its variables, or a `defer` for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoopPart {
    /// The end of a range.
    End,
    Array,
    Index,
    /// A `1` or a `0` for each element from the index on. A sort can move elements that were visited ahead of the loop.
    Visited,
    Map,
    /// How many entries of the map have been visited.
    Position,
    /// Tells whether the map has gained or lost an entry since the loop began.
    Changed,
    /// The object that has the array or map as a `@fold` property.
    Owner,
    /// The step of a range.
    Step,
    /// Whether a `defer` is to run. It is not if an edit put it behind a waiting call, with the work that it undoes.
    Pending,
}

/// In the order of [`LoopPart`].
const PARTS: [(LoopPart, &str); 10] = [
    (LoopPart::End, "end"),
    (LoopPart::Array, "array"),
    (LoopPart::Index, "index"),
    (LoopPart::Visited, "visited"),
    (LoopPart::Map, "map"),
    (LoopPart::Position, "position"),
    (LoopPart::Changed, "changed"),
    (LoopPart::Owner, "owner"),
    (LoopPart::Step, "step"),
    (LoopPart::Pending, "pending"),
];
const CELL: &str = ":cell";
const REMOVED: &str = ":removed";

impl LocalName {
    pub fn new(variable: impl Into<Name>, part: Option<LoopPart>) -> Self {
        Self { variable: variable.into(), part, shadowed_by: 0, is_cell: false, is_removed: false }
    }

    /// Reads a name of a save. Text that [`spell`](Self::spell) cannot give becomes a variable, which no program has.
    pub fn parse(text: &str) -> Self {
        let (rest, is_removed) = text.strip_suffix(REMOVED).map_or((text, false), |rest| (rest, true));
        let (rest, is_cell) = rest.strip_suffix(CELL).map_or((rest, false), |rest| (rest, true));
        let (rest, shadowed_by) =
            rest.split_once('\'').map_or((rest, 0), |(rest, count)| (rest, count.parse().unwrap_or(1)));
        let (variable, part) = rest.split_once(':').unwrap_or((rest, ""));
        let part = PARTS.iter().find(|(_, word)| *word == part).map(|&(part, _)| part);
        let name = Self { shadowed_by, is_cell, is_removed, ..Self::new(variable, part) };
        if *name.spell() == *text { name } else { Self::new(text, None) }
    }

    /// The name as a save has it.
    pub fn spell(&self) -> Name {
        if self.is_plain() && !self.is_cell { self.variable.clone() } else { self.to_string().into() }
    }

    /// Whether the source can name it: it is a variable, it is not shadowed, and it has not been removed.
    pub fn is_plain(&self) -> bool {
        self.part.is_none() && self.shadowed_by == 0 && !self.is_removed
    }

    pub fn is_self(&self) -> bool {
        self.is_plain() && &*self.variable == "self"
    }

    /// Another part of the same loop.
    pub fn with_part(&self, part: LoopPart) -> Self {
        Self { part: Some(part), ..self.clone() }
    }

    /// The name of its cell, or of the variable itself.
    pub fn with_cell(&self, is_cell: bool) -> Self {
        Self { is_cell, ..self.clone() }
    }

    /// The name that it has once it is removed.
    pub fn removed(&self) -> Self {
        Self { is_removed: true, ..self.clone() }
    }
}

impl fmt::Display for LocalName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.variable)?;
        if let Some(part) = self.part {
            write!(f, ":{}", PARTS[part as usize].1)?;
        }
        match self.shadowed_by {
            0 => {}
            1 => f.write_str("'")?,
            count => write!(f, "'{count}")?,
        }
        f.write_str(if self.is_cell { CELL } else { "" })?;
        f.write_str(if self.is_removed { REMOVED } else { "" })
    }
}

#[test]
fn any_text_is_written_as_it_was_read() {
    for text in ["x", "x'", "x'2", "item:owner':removed", "", "x'1", "x'0", "x:", "x:what", "'", "x:removed:removed"] {
        assert_eq!(&*LocalName::parse(text).spell(), text);
    }
    let index = LocalName { shadowed_by: 2, ..LocalName::new("item", Some(LoopPart::Index)) };
    assert_eq!(LocalName::parse("item:index'2:removed"), index.removed());
    assert_eq!(LocalName::parse("x:cell:removed"), LocalName::new("x", None).with_cell(true).removed());
}
