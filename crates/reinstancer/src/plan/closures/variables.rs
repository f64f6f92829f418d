//! Pairs the variables of two versions of one closure, by the rules for the locals of a waiting call.

use bpvm_bytecode::{CaptureOutline, ClosureOutline, Function, LocalName, MakerOutline, Name};
use hashbrown::HashSet;

use super::fresh::{Sharing, Site};
use super::makers::Makers;
use crate::plan::statements::{Declared, LocalPairing, Pairing};

/// How the captures of an old closure become those of a new one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    pub old: Vec<CapturedName>,
    pub new: Vec<Variable>,
}

/// What a closure's variable is called.
#[derive(Clone, Debug)]
pub(crate) struct CapturedName {
    /// While the closure has it.
    pub held: LocalName,
    /// How many variables of the same name are declared further out.
    namesakes: u32,
}

/// A capture of the new closure.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: CapturedName,
    /// The position of the old capture that it continues.
    pub source: Option<usize>,
    /// Who shares it if it starts from its initializer.
    pub start: Sharing,
    /// Who shares its cell, if it is given one for a value.
    pub cell: Sharing,
}

/// Two versions of one maker.
pub(super) struct Versions<'a> {
    pub makers: &'a Makers,
    pub function: &'a Function,
    pub old: &'a MakerOutline,
    pub new: &'a MakerOutline,
    pub statements: &'a Pairing<'a>,
    pub locals: &'a LocalPairing<'a>,
    /// The captures of the maker itself.
    pub outer: &'a Variables,
    /// The names that are declared further out than the maker, in each version.
    pub old_outer_names: &'a HashSet<Name>,
    pub new_outer_names: &'a HashSet<Name>,
}

impl CapturedName {
    /// The name that it is parked under while the closure does not use it. This tells it from a variable that shadows it.
    pub fn parked(&self, is_cell: bool) -> LocalName {
        LocalName { shadowed_by: self.namesakes, is_cell, ..self.held.removed() }
    }

    fn new(capture: &CaptureOutline, namesakes: u32) -> Self {
        Self { held: LocalName::new(capture.name.clone(), None).with_cell(capture.is_cell), namesakes }
    }
}

impl Variables {
    /// The new capture of a name.
    pub fn new_named(&self, name: &LocalName) -> Option<&Variable> {
        self.new.iter().find(|capture| capture.name.held.variable == name.variable)
    }

    /// Whether each capture goes on in its position and under its name.
    pub fn are_unchanged(&self) -> bool {
        let stays = |(position, (old, new)): (usize, (&CapturedName, &Variable))| {
            new.source == Some(position) && old.held == new.name.held
        };
        self.old.len() == self.new.len() && self.old.iter().zip(&self.new).enumerate().all(stays)
    }
}

impl Versions<'_> {
    /// The variables of the old maker's closure at one position, and of the new maker's at another.
    pub fn pair(&self, from: usize, to: usize) -> Variables {
        let (old, new) = (&self.old.closures[from], &self.new.closures[to]);
        if old.captures.is_empty() && new.captures.is_empty() {
            return Variables::default();
        }
        let old_scope = with_captures(self.locals.old_scope(old.statement), old);
        let new_scope = with_captures(self.locals.new_scope(new.statement), new);
        let originals = self.locals.originals(&old_scope, &new_scope);
        let old_names: Vec<_> = old.captures.iter().map(|it| name(it, &old_scope, self.outer.old.iter())).collect();

        let mut variables = Vec::new();
        // For each capture: whether the maker declares it, and if so what that was in the old maker.
        let mut declared = Vec::new();
        for capture in &new.captures {
            let name = name(capture, &new_scope, self.outer.new.iter().map(|variable| &variable.name));
            let original = find(capture, &new_scope).map(|position| originals[position]);
            let mut variable = Variable { name, source: None, start: Sharing::Unknown, cell: Sharing::Unknown };
            if let Some(original) = original {
                variable.source = original.and_then(|it| old.captures.iter().position(|old| is_of(old, it)));
            } else if let Some(outer) = self.outer.new_named(&variable.name.held) {
                let old_name = outer.source.map(|source| &self.outer.old[source].held.variable);
                variable.source =
                    old.captures.iter().position(|it| it.statement.is_none() && Some(&it.name) == old_name);
                (variable.start, variable.cell) = (outer.start.further_in(), outer.cell.further_in());
            }
            variables.push(variable);
            declared.push(original);
        }

        // A declaration may have moved into the maker from further out, or the other way.
        for (position, capture) in new.captures.iter().enumerate() {
            let is_free = |at: usize| variables.iter().all(|variable| variable.source != Some(at));
            let has_moved = |(at, old): &(usize, &CaptureOutline)| {
                let [was_own, is_own] = [find(old, &old_scope), find(capture, &new_scope)].map(|found| found.is_some());
                // Otherwise the inner one only shadows the outer, or has stopped doing so.
                let outer = if is_own { self.new_outer_names } else { self.old_outer_names };
                old.name == capture.name && was_own != is_own && is_free(*at) && !outer.contains(&capture.name)
            };
            if variables[position].source.is_none() {
                variables[position].source = old.captures.iter().enumerate().find(has_moved).map(|(at, _)| at);
            }
        }

        let had_cell: Vec<bool> =
            variables.iter().map(|it| it.source.is_some_and(|at| old.captures[at].is_cell)).collect();
        let Self { makers, function: maker, new: outline, .. } = *self;
        let site = Site { makers, maker, outline, tree: &self.statements.new, position: to, had_cell: &had_cell };
        for ((variable, capture), original) in
            variables.iter_mut().zip(makers.made_by(maker, to).captures()).zip(declared)
        {
            let Some(original) = original else { continue };
            variable.cell = site.sharing_of_cell(capture);
            variable.start = site.sharing_of_start(capture);
            // A caller may have passed another value for a parameter, and an old closure may have changed a variable.
            if let Some(original) = original {
                let mut old_captures = self.old.closures.iter().flat_map(|closure| &closure.captures);
                let is_constant = !capture.is_cell && variable.start == Sharing::Unneeded;
                if original.statement.is_none() || !is_constant && old_captures.any(|old| is_of(old, original)) {
                    variable.start = Sharing::Unknown;
                }
            }
        }
        Variables { old: old_names, new: variables }
    }
}

/// Adds to a scope the variables that a closure has from its own statement, as from an arm or from an `if let`.
fn with_captures(mut scope: Vec<Declared>, closure: &ClosureOutline) -> Vec<Declared> {
    for capture in closure.captures.iter().filter(|capture| capture.statement.is_some()) {
        if find(capture, &scope).is_none() {
            let name = LocalName::new(capture.name.clone(), None);
            scope.push(Declared { kept: name.clone(), name, statement: capture.statement });
        }
    }
    scope
}

/// `outer` has the names of what the maker has captured itself.
fn name<'n>(
    capture: &CaptureOutline,
    scope: &[Declared],
    mut outer: impl Iterator<Item = &'n CapturedName>,
) -> CapturedName {
    let namesakes = match find(capture, scope) {
        Some(position) => scope[..position].iter().filter(|other| other.name == scope[position].name).count() as u32,
        None => outer.find(|outer| outer.held.variable == capture.name).map_or(0, |outer| outer.namesakes),
    };
    CapturedName::new(capture, namesakes)
}

fn find(capture: &CaptureOutline, scope: &[Declared]) -> Option<usize> {
    scope.iter().rposition(|local| is_of(capture, local))
}

fn is_of(capture: &CaptureOutline, local: &Declared) -> bool {
    local.statement == capture.statement && local.name.part.is_none() && local.name.variable == capture.name
}
