//! How far a loop has got through an array, and how that follows the array's changes.

use std::collections::VecDeque;

use crate::Change;

/// Which elements a loop has visited.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Every element before this position has been visited, or was inserted behind the loop.
    pub index: usize,
    /// For each element from `index` on, whether it has been visited too. Missing entries are `false`. It is empty
    /// unless the array was sorted or reversed during the loop.
    pub visited: VecDeque<bool>,
}

impl Progress {
    /// Gives the position of the next element to visit, and counts it as visited.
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
            Change::Swap(a, b) if self.is_behind(a) != self.is_behind(b) => {
                [a, b].into_iter().for_each(|it| self.flip(it))
            }
            Change::Swap(..) => {}
            Change::Clear => *self = Self::default(),
            Change::Rearrange(sources) => {
                let is_behind = |&source: &usize| self.is_behind(source);
                let index = sources.iter().take_while(|source| is_behind(source)).count();
                let end = sources.iter().rposition(is_behind).map_or(0, |last| last + 1);
                *self = Self { index, visited: sources[index..end].iter().map(is_behind).collect() };
            }
        }
    }

    /// Counts an element as visited if it is not, and the other way round.
    fn flip(&mut self, position: usize) {
        while position < self.index {
            self.index -= 1;
            self.visited.push_front(true);
        }
        let ahead = position - self.index;
        self.visited.resize(self.visited.len().max(ahead + 1), false);
        self.visited[ahead] ^= true;
        while self.visited.pop_front_if(|is_visited| *is_visited).is_some() {
            self.index += 1;
        }
        while self.visited.pop_back_if(|is_visited| !*is_visited).is_some() {}
    }

    fn is_behind(&self, position: usize) -> bool {
        position < self.index || self.visited.get(position - self.index) == Some(&true)
    }
}
