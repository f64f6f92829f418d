//! The inputs that have made closures. Such an input stays in the program, though it never runs again, for as long as a
//! value or a waiting call needs one of its closures.

use std::sync::Arc;

use bpvm_bytecode::{Name, outermost_maker};
use bpvm_compiler::ParsedFile;
use bpvm_compiler::prompt::{Agenda, Step};
use hashbrown::HashSet;

/// Finding the inputs that nothing needs takes a walk over the heap, so it waits until this many more have come, and until
/// there are twice as many as the last walk left.
const LEAST_GROWTH: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct EarlierInputs {
    pub inputs: Vec<EarlierInput>,
    left_by_last_review: usize,
}

#[derive(Clone)]
pub(crate) struct EarlierInput {
    pub input: Arc<ParsedFile>,
    pub number: u32,
    /// The names of the functions that it was compiled to.
    functions: Vec<Name>,
    /// Whether a save may hold one of its closures.
    is_saved: bool,
}

impl EarlierInputs {
    /// Keeps an input, if it makes closures.
    pub fn add(&mut self, input: Arc<ParsedFile>, number: u32, agenda: &Agenda) {
        if !agenda.makes_closures {
            return;
        }
        let steps = agenda.steps.iter().filter_map(|step| match step {
            Step::Call(function) | Step::Compute(_, function) => Some(function),
            Step::Set(..) | Step::Initialize(_) => None,
        });
        let functions = steps.chain(agenda.value.iter().map(|(function, _)| function));
        let functions = functions.map(|function| function.name.clone()).collect();
        self.inputs.push(EarlierInput { input, number, functions, is_saved: false });
    }

    pub fn is_review_due(&self) -> bool {
        self.inputs.len() >= self.left_by_last_review + self.left_by_last_review.max(LEAST_GROWTH)
    }

    /// Drops the inputs that none of these functions is a part of.
    pub fn review(&mut self, in_use: &HashSet<Name>) {
        let makers: HashSet<&str> = in_use.iter().map(|name| outermost_maker(name)).collect();
        self.inputs.retain(|it| it.is_saved || it.functions.iter().any(|function| makers.contains(&**function)));
        self.left_by_last_review = self.inputs.len();
    }

    /// Keeps every present input for good, since the save that has just been written may be restored at any time.
    pub fn note_save(&mut self) {
        self.inputs.iter_mut().for_each(|input| input.is_saved = true);
    }
}
