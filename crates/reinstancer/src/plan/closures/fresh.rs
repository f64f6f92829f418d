//! When a live closure may be given a variable that it did not have.
//!
//! The call that made it is over, so nothing says which other closures that call made, or what it did with the variable.
//! A new cell, or a constant initializer, is right only where the code shows that neither matters.

use bpvm_bytecode::{Capture, Constant, Function, Instr, MakerOutline, PlaceBase};

use super::makers::{Makers, sites};
use crate::plan::statements::{Tree, tokens};

/// Which closures have to share a cell or a value that an edit makes for them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sharing {
    /// It never changes, so it does not matter.
    Unneeded,
    /// Each closure is its only user.
    Alone,
    /// Those that share the cell of the capture at this position, since one call made them all.
    LikeCapture(usize),
    /// It cannot be told, and so none is made.
    Unknown,
}

/// One closure of the new program, in its maker.
pub(super) struct Site<'a> {
    pub makers: &'a Makers,
    pub maker: &'a Function,
    pub outline: &'a MakerOutline,
    pub tree: &'a Tree<'a>,
    pub position: usize,
    /// For each capture, whether it continues a cell.
    pub had_cell: &'a [bool],
}

impl Sharing {
    /// What holds for the closures inside a closure. Each call of that makes more of them.
    pub(super) fn further_in(self) -> Self {
        if self == Self::Unneeded { self } else { Self::Unknown }
    }
}

impl Site<'_> {
    /// Who shares the cell that is made for a variable which had none.
    pub fn sharing_of_cell(&self, capture: &Capture) -> Sharing {
        if capture.is_cell && self.is_assigned_within(self.maker, capture) {
            self.sharing(capture)
        } else {
            Sharing::Unneeded
        }
    }

    /// Who shares a variable that starts from its initializer.
    pub fn sharing_of_start(&self, capture: &Capture) -> Sharing {
        match &capture.initializer {
            None => Sharing::Unknown,
            Some(_) if capture.is_cell && assigns(self.maker, capture) => Sharing::Unknown,
            Some(value) if !has_containers(value) => self.sharing_of_cell(capture),
            Some(_) if self.is_used_by_maker(capture) => Sharing::Unknown,
            Some(_) => self.sharing(capture),
        }
    }

    fn sharing(&self, capture: &Capture) -> Sharing {
        let own_loop = self.loop_round(capture);
        let is_made_once = self.innermost_loop(self.outline.closures[self.position].statement) == own_loop;
        let users = self.users(capture);
        // A call of an async maker may be waiting, with a variable of its own.
        if users.len() == 1 && is_made_once && !(self.maker.is_async && self.is_used_by_maker(capture)) {
            return Sharing::Alone;
        }
        let captures = self.makers.made_by(self.maker, self.position).captures();
        let tells_the_call = |&(position, other): &(usize, &Capture)| {
            let others = self.users(other);
            self.had_cell[position]
                && other.statement.is_some()
                && self.loop_round(other) == own_loop
                && users.iter().all(|user| others.contains(user))
        };
        match captures.iter().enumerate().filter(tells_the_call).min_by_key(|(_, other)| (other.statement, &other.name))
        {
            Some((position, _)) if !self.maker.is_async => Sharing::LikeCapture(position),
            _ => Sharing::Unknown,
        }
    }

    /// The positions of the maker's closures that use a variable.
    fn users(&self, capture: &Capture) -> Vec<usize> {
        let statement = capture.statement.map(|statement| statement as usize);
        let closures = &self.outline.closures;
        let uses =
            |&at: &usize| closures[at].captures.iter().any(|it| it.name == capture.name && it.statement == statement);
        (0..closures.len()).filter(uses).collect()
    }

    /// The loop of which each turn has its own copy of a variable.
    fn loop_round(&self, capture: &Capture) -> Option<usize> {
        self.innermost_loop(capture.statement? as usize)
    }

    fn innermost_loop(&self, statement: usize) -> Option<usize> {
        self.tree.enclosing(Some(statement)).find(|&outer| self.tree.kind(outer).is_loop())
    }

    /// Whether the maker names a variable anywhere but in its declaration and in closures.
    fn is_used_by_maker(&self, capture: &Capture) -> bool {
        let count = |text: &String| tokens::split(text).into_iter().filter(|&token| *token == *capture.name).count();
        let in_all: usize = self.outline.body.statements.iter().map(|statement| count(&statement.text)).sum();
        let in_closures: usize = self.outline.closures.iter().map(|closure| count(&closure.text)).sum();
        in_all > in_closures + usize::from(capture.statement.is_some())
    }

    /// Whether a function, or any closure inside it, assigns a cell of a variable's name.
    fn is_assigned_within(&self, function: &Function, capture: &Capture) -> bool {
        let mut closures = (0..sites(function).len()).map(|position| self.makers.made_by(function, position));
        assigns(function, capture) || closures.any(|closure| self.is_assigned_within(closure, capture))
    }
}

fn assigns(function: &Function, capture: &Capture) -> bool {
    let Some(code) = &function.code else { return false };
    code.instrs.iter().any(|instr| {
        let Instr::Store { place, .. } = instr else { return false };
        let PlaceBase::Cell(cell) = place.base else { return false };
        code.registers[cell.0 as usize].name.as_ref().is_none_or(|name| *name == capture.name)
    })
}

fn has_containers(value: &Constant) -> bool {
    matches!(value, Constant::Array(_) | Constant::Map(_)) || value.children().any(has_containers)
}
