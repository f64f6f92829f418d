//! How far a loop has got through an array, and how that follows the array's changes.

use std::collections::VecDeque;

use crate::Change;

/// The elements that a loop has behind it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Every element before this position is behind the loop.
    pub index: usize,
    /// For each element from `index` on, whether it is behind the loop too. It may stop short, and it is empty unless
    /// the array was reordered under the loop.
    pub visited: VecDeque<bool>,
}

impl Progress {
    /// Gives the position of the next element to visit, and puts it behind the loop.
    pub(crate) fn advance(&mut self, len: usize) -> Option<usize> {
        while self.visited.pop_front() == Some(true) {
            self.index += 1;
        }
        if self.index >= len {
            return None;
        }
        self.index += 1;
        Some(self.index - 1)
    }

    pub(crate) fn follow(&mut self, change: Change<'_>) {
        match change {
            Change::Store(_) => {}
            Change::Insert(position) if position < self.index => self.index += 1,
            Change::Insert(position) => {
                if position - self.index < self.visited.len() {
                    self.visited.insert(position - self.index, false);
                }
            }
            Change::Remove(position) if position < self.index => self.index -= 1,
            Change::Remove(position) => _ = self.visited.remove(position - self.index),
            Change::Clear => *self = Self::default(),
            Change::Rearrange(sources) => {
                let is_behind = |&source: &usize| self.is_behind(source);
                let index = sources.iter().take_while(|source| is_behind(source)).count();
                let end = sources.iter().rposition(is_behind).map_or(0, |last| last + 1);
                *self = Self { index, visited: sources[index..end].iter().map(is_behind).collect() };
            }
        }
    }

    fn is_behind(&self, position: usize) -> bool {
        position < self.index || self.visited.get(position - self.index) == Some(&true)
    }
}
