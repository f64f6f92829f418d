//! Writes well-typed programs that use the whole language, as source text with one statement on a line.
//!
//! A program draws on a few types, so that its variables, calls and containers meet often. Its *style* says which
//! features it has at all and how often it courts an error: a feature that every program used would crowd out the long
//! plain stretches in which an optimiser does most. The host calls each `case` function in turn on one VM.

mod classes;
mod closures;
mod components;
mod constants;
mod declarations;
mod defers;
mod edits;
mod expressions;
mod generics;
mod matches;
mod modules;
mod operators;
mod optionals;
mod outline;
mod places;
mod plan;
mod prelude;
mod races;
mod scenes;
mod statements;
mod tasks;
mod types;

use std::cell::RefCell;

use modules::{Homes, Layout};
use outline::{Outline, Variable};
use types::{Parameter, Type};

use crate::random::Random;

/// A program has the functions `case0`, `case1` and so on, and `dump`, which prints its globals.
pub const CASES: usize = 6;

/// The program for a seed.
pub fn program(seed: u64) -> String {
    Generator::new(seed).source(seed, 0)
}

/// A program, and then each time the same one after a few more edits.
pub fn versions(seed: u64, count: usize) -> Vec<String> {
    let mut generator = Generator::new(seed);
    (0..count).map(|number| generator.version(seed, number)).collect()
}

/// The same, and with each version some statements for a REPL, one on a line. Later ones use the variables of earlier ones.
pub fn versions_with_inputs(seed: u64, count: usize) -> Vec<(String, String)> {
    let mut generator = Generator::new(seed);
    let mut scope = generator.scope(None, generator.outline.functions.len());
    let version = |number| {
        let source = generator.version(seed, number);
        let inputs = (0..6).map(|_| generator.statements(&mut scope, 2).replace('\n', " ") + "\n");
        let inputs: String = inputs.collect();
        (source, generator.homes.as_ref().map_or(inputs.clone(), |homes| homes.qualify(&inputs, None)))
    };
    (0..count).map(version).collect()
}

struct Generator {
    random: Random,
    style: Style,
    outline: Outline,
    /// The type parameters of the declaration that is being planned or written.
    in_sight: RefCell<Vec<Parameter>>,
    /// Those of the version that was last written, if it has modules.
    homes: Option<Homes>,
}

struct Style {
    /// The chance in a hundred that an operand is chosen with no care for errors.
    risk: usize,
    /// It keeps mostly to numbers, vectors and structs of them, which live in registers.
    is_numeric: bool,
    destroys: bool,
    reflects: bool,
    has_world: bool,
    /// It has components and folded properties.
    folds: bool,
    /// It has tasks and events.
    waits: bool,
    has_generics: bool,
    defers: bool,
    /// Each case begins with a [scene](scenes).
    has_scenes: bool,
    /// How deep its expressions nest.
    depth: usize,
}

/// What code at some point may use.
#[derive(Clone, Default)]
struct Scope {
    /// Locals, and the members of `self`.
    variables: Vec<Variable>,
    /// The type of `self`.
    receiver: Option<Type>,
    /// It may call the functions before this one in the outline, so calls alone make no endless circle.
    rank: usize,
    result: Option<Type>,
    can_return: bool,
    /// It is in a closure that may be stored.
    is_stored: bool,
    is_in_loop: bool,
    is_async: bool,
    /// How many more levels expressions may nest.
    depth: usize,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let random = Random::new(seed);
        let style = Style {
            risk: random.pick([0, 1, 1, 3, 10]).unwrap_or_default(),
            is_numeric: random.percent(30),
            destroys: random.percent(50),
            reflects: random.percent(35),
            has_world: random.percent(40),
            folds: random.percent(40),
            waits: random.percent(40),
            has_generics: random.percent(65),
            depth: random.pick([1, 1, 2, 2, 2, 3]).unwrap_or(1),
            defers: random.percent(50),
            has_scenes: random.percent(35),
        };
        let mut generator =
            Self { random, style, outline: Outline::default(), in_sight: RefCell::default(), homes: None };
        generator.plan();
        generator
    }

    fn version(&mut self, seed: u64, number: usize) -> String {
        (0..number.min(3)).for_each(|_| self.edit());
        self.settle_classes();
        // With the seed that it had before, code stays the same up to the first thing that was edited.
        let editing = std::mem::replace(&mut self.random, Random::new(seed));
        let source = self.source(seed, number);
        self.random = editing;
        if self.random.percent(50) { self.with_a_rename(&source) } else { source }
    }

    fn source(&mut self, seed: u64, version: usize) -> String {
        let items = self.declarations();
        let (source, homes) = Layout::of(seed, version).map(|layout| layout.apply(&items)).unzip();
        self.homes = homes;
        source.unwrap_or_else(|| items.concat())
    }

    fn is_reckless(&self) -> bool {
        self.random.percent(self.style.risk)
    }
}

impl Scope {
    /// The scope of an operand, if there is room for one.
    fn deeper(&self) -> Option<Self> {
        Some(Self { depth: self.depth.checked_sub(1)?, ..self.clone() })
    }

    /// The same, where an operand is wanted even if there is no room.
    fn shallower(&self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self.clone() }
    }

    fn with(&self, locals: &[Variable]) -> Self {
        Self { variables: [&self.variables, locals].concat(), ..self.clone() }
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// A weight that applies only under a condition.
fn when(condition: bool, weight: usize) -> usize {
    usize::from(condition) * weight
}
