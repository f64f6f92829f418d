//! The state of one call.

use std::cell::RefCell;
use std::rc::Rc;

use bpvm_bytecode::Span;
use bpvm_compiler::model::Bindings;
use bpvm_compiler::tree::{Body, LocalId, RaceArm};
use bpvm_compiler::types::{Ty, TyList};

use super::objects::Receiver;
use super::statements::{Exit, Work};
use super::{Evaluator, Outcome, Stop, Value};

/// A local, which closures may share. Each run of its declaration makes a new one.
pub type Variable = Rc<RefCell<Value>>;

#[derive(Clone)]
pub struct Frame<'a> {
    pub name: Rc<str>,
    /// The object that it runs on, if it is a method of a class, or a closure that uses the `self` of one.
    pub object: Option<usize>,
    /// What the type parameters in its tree stand for.
    pub bindings: Rc<Bindings>,
    pub locals: Vec<Variable>,
    /// What is left to do, innermost last.
    pub work: Vec<Work<'a>>,
    /// What a failure would point at.
    pub at: Span,
    /// What its last `await` gave: a result, an event's arguments or nothing.
    pub awaited: Vec<Value>,
    /// The arms of the `race` that it has just come to, each with its closure.
    pub arms: Vec<(&'a RaceArm<'a>, usize)>,
    /// The task that it is a waiting call of, or was until it was resumed.
    pub task: Option<usize>,
    /// It has failed or been cancelled, and only its `defer`s are left.
    pub is_over: bool,
    /// What each `??` or `?.` that is under way has found, innermost last.
    pub subjects: Vec<Receiver>,
}

impl<'a> Frame<'a> {
    pub fn new(name: &str, body: Body<'a>, mut arguments: Vec<Value>) -> Self {
        arguments.resize(body.locals.len(), Value::None);
        Self {
            name: name.into(),
            object: None,
            bindings: Rc::default(),
            locals: arguments.into_iter().map(|value| Rc::new(value.into())).collect(),
            work: vec![Work::Block(body.block)],
            at: body.end,
            awaited: Vec::new(),
            arms: Vec::new(),
            task: None,
            is_over: false,
            subjects: Vec::new(),
        }
    }

    /// Declares a local. Closures that were made before this keep the earlier one.
    pub fn bind(&mut self, local: LocalId, value: Value) {
        self.locals[local.0 as usize] = Rc::new(value.into());
    }
}

impl<'a> Evaluator<'a> {
    /// Gives the result, and the frame as the call left it.
    pub(super) fn run(&mut self, frame: Frame<'a>) -> Outcome<(Value, Frame<'a>)> {
        self.descend(self.frames.len())?;
        self.frames.push(frame);
        let mut outcome = self.work(0);
        if let Err(Stop::Leaves(exit)) = &outcome {
            outcome = self.leave_blocks(0, exit).and(outcome);
        }
        if let Err(Stop::Failed(failure)) = &mut outcome {
            self.clean_up(Some(failure));
        }
        let frame = self.frames.pop().expect("it was pushed");
        match outcome {
            Ok(()) => Ok((Value::None, frame)),
            Err(Stop::Leaves(Exit::Return(result))) => Ok((result, frame)),
            Err(Stop::Waits(wait)) => {
                self.unwound.push(frame);
                Err(Stop::Waits(wait))
            }
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn frame(&mut self) -> &mut Frame<'a> {
        self.frames.last_mut().expect("a function is running")
    }

    /// Notes the place of whatever is about to be tried.
    pub(super) fn at(&mut self, span: Span) -> &mut Self {
        self.frame().at = span;
        self
    }

    pub(super) fn bind(&mut self, local: LocalId, value: Value) {
        self.frame().bind(local, value);
    }

    /// A type in the running function's tree, as it is in this instance.
    pub(super) fn ty(&mut self, ty: Ty) -> Ty {
        self.model.substitute(ty, &self.frame().bindings)
    }

    pub(super) fn types(&mut self, types: TyList) -> TyList {
        self.model.substitute_all(types, &self.frame().bindings)
    }
}
