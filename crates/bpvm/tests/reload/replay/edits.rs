//! Edits a generated body, mostly close to the statement that a task waits at.

use super::body::{Generator, Kind, NAMES, Statement, Version, Wait, Wording};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edit {
    Insert,
    Delete,
    Reword,
    /// Renames every local.
    Rename,
    /// Puts an `if` round some statements.
    Wrap,
    /// Moves a statement within its block.
    Move,
    /// A few insertions, deletions and rewordings at once.
    Several,
}

impl Edit {
    pub const ALL: [Self; 7] =
        [Self::Insert, Self::Delete, Self::Reword, Self::Rename, Self::Wrap, Self::Move, Self::Several];

    pub fn apply(self, generator: &mut Generator, body: &mut Vec<Statement>, wait: usize) {
        if self != Self::Several {
            return self.apply_one(generator, body, wait, true);
        }
        for _ in 0..generator.random.usize(2..6) {
            Self::ALL[generator.random.usize(..3)].apply_one(generator, body, wait, false);
        }
    }

    /// An edit that is not alone keeps to what can be told from the others by its text.
    fn apply_one(self, generator: &mut Generator, body: &mut Vec<Statement>, wait: usize, is_alone: bool) {
        let (block, first) = choose_block(generator, body, NAMES, wait);
        let near = block.iter().position(|statement| statement.contains(wait)).filter(|_| generator.random.bool());
        let at = match near {
            Some(near) => generator.random.usize(near.saturating_sub(1)..=near + 1).max(first),
            None => generator.random.usize(first..=block.len()),
        };
        if self == Self::Insert {
            let is_return = is_alone && generator.random.usize(..12) == 0;
            let new =
                if is_return { generator.of_kind(Kind::Return, Vec::new()) } else { generator.statement(1, is_alone) };
            return block.insert(at, Statement { only_in: Some(Version::New), ..new });
        }
        if block.len() == first {
            return;
        }
        let at = at.min(block.len() - 1);
        match self {
            Self::Delete if block[at].only_in.is_none() => block[at].only_in = Some(Version::Old),
            Self::Reword if is_alone && generator.random.bool() => block[at].wording = Wording::Rewritten,
            Self::Reword => block[at].wording = Wording::Retouched,
            Self::Wrap => {
                let inside = block.drain(at..generator.random.usize(at + 1..=block.len())).collect();
                let wrapper = generator.of_kind(Kind::If(true), vec![inside]);
                block.insert(at, Statement { only_in: Some(Version::New), is_wrapper: true, ..wrapper });
            }
            // Where two statements read the same, the text does not say which of them has moved.
            Self::Move
                if !matches!(block[at].kind, Kind::Tick | Kind::Block | Kind::Await(Wait::Frame | Wait::Event)) =>
            {
                let moved = Statement { only_in: Some(Version::New), ..block[at].clone() };
                block[at].only_in = Some(Version::Old);
                block.insert(generator.random.usize(first..=block.len()), moved);
            }
            _ => {}
        }
    }
}

/// A block, and how many statements at its start must be left alone.
fn choose_block<'b>(
    generator: &mut Generator,
    block: &'b mut Vec<Statement>,
    first: usize,
    wait: usize,
) -> (&'b mut Vec<Statement>, usize) {
    let holds_wait = |inner: &Vec<Statement>| inner.iter().any(|statement| statement.contains(wait));
    let follows_wait = generator.random.usize(..4) > 0;
    let mut choices = Vec::new();
    for (position, statement) in block.iter().enumerate().filter(|(_, statement)| statement.only_in.is_none()) {
        let inner = statement.blocks.iter().enumerate().filter(|(_, inner)| !follows_wait || holds_wait(inner));
        choices.extend(inner.map(|(branch, _)| (position, branch)));
    }
    match generator.random.choice(choices).filter(|_| generator.random.usize(..4) > 0) {
        Some((position, branch)) => choose_block(generator, &mut block[position].blocks[branch], 0, wait),
        None => (block, first),
    }
}
