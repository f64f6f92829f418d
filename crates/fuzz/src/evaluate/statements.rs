//! Statements. What a function has left to do is a list in its frame, not Rust's own stack, so that a call can stop
//! between statements and go on later.

use std::rc::Rc;

use bpvm_bytecode::Span;
use bpvm_compiler::tree::{Awaited, Block, Branch, ExprKind, LocalId, Stmt, StmtKind};

use super::loops::Marks;
use super::{Evaluator, Outcome, Stop, Value};

#[derive(Clone)]
pub enum Work<'a> {
    /// A statement whose `await`, if it has one, has given its result.
    Statement(&'a Stmt<'a>),
    Block(Block<'a>),
    /// A loop between two turns, and its body.
    Loop(Turns<'a>, Block<'a>),
    /// A `defer` that has been reached, with its closure.
    Defer(usize, Span),
}

#[derive(Clone)]
pub enum Turns<'a> {
    While(Branch<'a>),
    /// `end` is just past the last count.
    Range {
        counter: LocalId,
        next: i128,
        end: i128,
        step: i128,
    },
    Array {
        position: Option<LocalId>,
        element: LocalId,
        array: usize,
        marks: Rc<Marks>,
    },
    Map {
        key: LocalId,
        value: LocalId,
        map: usize,
        next: usize,
        changes: usize,
        span: Span,
    },
}

pub enum Exit {
    Return(Value),
    Break,
    Continue,
}

impl<'a> Evaluator<'a> {
    /// Does the innermost frame's work, but for the first `outer` items in its list.
    pub(super) fn work(&mut self, outer: usize) -> Outcome {
        while self.frame().work.len() > outer {
            match self.next_work() {
                Err(Stop::Leaves(exit @ (Exit::Break | Exit::Continue))) => {
                    let work = &mut self.frame().work;
                    let Some(found) = work[outer..].iter().rposition(|work| matches!(work, Work::Loop(..))) else {
                        return Err(Stop::Leaves(exit));
                    };
                    self.leave_blocks(outer + found + usize::from(matches!(exit, Exit::Continue)), &exit)?;
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn next_work(&mut self) -> Outcome {
        self.spend(1)?;
        match self.frame().work.pop().expect("there is work left") {
            Work::Block([]) => {}
            Work::Block([statement, rest @ ..]) => {
                self.frame().work.extend([Work::Block(rest), Work::Statement(statement)]);
                if let Some((awaited, span)) = await_in(statement) {
                    self.frame().awaited = vec![self.wait(awaited, span)?];
                }
            }
            Work::Statement(statement) => self.statement(statement)?,
            Work::Defer(closure, span) => {
                self.note("with defers run by the end of a block", true);
                self.at(span).run_defer(closure)?;
            }
            Work::Loop(mut turns, body) => {
                if self.begin_turn(&mut turns)? {
                    self.frame().work.extend([Work::Loop(turns, body), Work::Block(body)]);
                }
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> Outcome {
        self.note_statement(statement);
        let next = match statement.kind {
            StmtKind::Return(value) => {
                let result = value.map_or(Ok(Value::None), |value| self.eval(value))?;
                return self.leave(Exit::Return(result), statement.span);
            }
            StmtKind::Break => return self.leave(Exit::Break, statement.span),
            StmtKind::Continue => return self.leave(Exit::Continue, statement.span),
            StmtKind::LetElse { local, value, otherwise } => {
                let value = self.eval(value)?;
                (!self.bind_unless_none(local, value)).then_some(Work::Block(otherwise))
            }
            StmtKind::Let(local, value) => self.eval(value).map(|value| self.bind(local, value)).map(|()| None)?,
            StmtKind::Expr(expr) => self.eval(expr).map(|_| None)?,
            StmtKind::Assign { target, operation, value } => {
                let place = self.place(target)?;
                let new = match operation {
                    None => self.eval(value)?,
                    Some(operation) => {
                        let (old, value) = (self.load(&place)?, self.eval(value)?);
                        self.at(statement.span).operate(operation, old, value)?
                    }
                };
                self.store(&place, new).map(|()| None)?
            }
            StmtKind::LetAll(locals, _) => {
                for (&local, value) in locals.iter().zip(self.frame().awaited.clone()) {
                    self.bind(local, value);
                }
                None
            }
            StmtKind::Defer(block) => {
                self.defer(block, statement.span);
                None
            }
            StmtKind::Race(arms) => return self.race(arms, statement.span),
            StmtKind::Block(block) => Some(Work::Block(block)),
            StmtKind::If { branches, otherwise } => 'chosen: {
                for branch in branches {
                    if self.holds(branch)? {
                        break 'chosen Some(Work::Block(branch.body));
                    }
                }
                otherwise.map(Work::Block)
            }
            StmtKind::Match(written) => Some(Work::Block(self.choose_arm(written)?.body)),
            StmtKind::While(branch) => Some(Work::Loop(Turns::While(branch), branch.body)),
            StmtKind::ForRange { counter, start, end, inclusive, step: stride, body } => {
                let (next, bound) = (self.eval(start)?.int().into(), i128::from(self.eval(end)?.int()));
                let step = i128::from(stride.map_or(Ok(Value::Int(1)), |stride| self.eval(stride))?.int());
                if let (Some(stride), 0) = (stride, step) {
                    return self.at(stride.span).fail("cannot be zero");
                }
                let end = if inclusive { bound + step.signum() } else { bound };
                Some(Work::Loop(Turns::Range { counter, next, end, step }, body))
            }
            StmtKind::ForArray { position, element, array, body } => {
                let array = self.eval(array)?.array();
                let marks = self.arrays[array].begin_loop();
                Some(Work::Loop(Turns::Array { position, element, array, marks }, body))
            }
            StmtKind::ForMap { key, value, map, body } => {
                let (span, map) = (map.span, self.eval(map)?.map());
                Some(Work::Loop(Turns::Map { key, value, map, next: 0, changes: self.maps[map].changes, span }, body))
            }
        };
        self.frame().work.extend(next);
        Ok(())
    }

    /// The error of a `defer` that runs on the way out points at the jump.
    fn leave(&mut self, exit: Exit, span: Span) -> Outcome {
        self.at(span);
        Err(Stop::Leaves(exit))
    }

    /// Tests the head of an `if` or a `while`.
    fn holds(&mut self, branch: &Branch<'a>) -> Outcome<bool> {
        let value = self.eval(branch.condition)?;
        let Some(local) = branch.binding else { return Ok(value.bool()) };
        Ok(self.bind_unless_none(local, value)
            && branch.further.map_or(Ok(Value::Bool(true)), |further| self.eval(further))?.bool())
    }

    /// Says whether there was a value to bind.
    fn bind_unless_none(&mut self, local: LocalId, value: Value) -> bool {
        (!self.is_none(&value)).then(|| self.bind(local, value)).is_some()
    }

    /// Sets a loop's variables for its next turn, if it has one.
    fn begin_turn(&mut self, turns: &mut Turns<'a>) -> Outcome<bool> {
        Ok(match *turns {
            Turns::While(ref branch) => self.holds(branch)?,
            Turns::Range { next, end, step, .. } if (end - next).signum() != step.signum() => false,
            Turns::Range { counter, ref mut next, step, .. } => {
                self.bind(counter, Value::Int(*next as i64));
                *next += step;
                true
            }
            Turns::Array { position, element, array, ref marks } => {
                let Some((at, item)) = self.arrays[array].visit_next(marks) else { return Ok(false) };
                if let Some(position) = position {
                    self.bind(position, Value::Int(at as i64));
                }
                self.bind(element, item);
                true
            }
            Turns::Map { map, changes, span, .. } if changes != self.maps[map].changes => {
                return self.at(span).fail("changed during a loop");
            }
            Turns::Map { key, value, map, ref mut next, .. } => {
                let mut rest = self.maps[map].entries.iter().cloned().enumerate().skip(*next);
                let Some((position, entry)) = rest.find(|(_, entry)| !self.is_none(&entry.0)) else { return Ok(false) };
                *next = position + 1;
                self.bind(key, entry.0);
                self.bind(value, entry.1);
                true
            }
        })
    }
}

/// An `await` is the whole value of its statement, but for conversions.
fn await_in<'a>(statement: &Stmt<'a>) -> Option<(Awaited<'a>, Span)> {
    let (StmtKind::Let(_, mut value)
    | StmtKind::LetAll(_, mut value)
    | StmtKind::LetElse { mut value, .. }
    | StmtKind::Expr(mut value)
    | StmtKind::Return(Some(mut value))
    | StmtKind::Assign { mut value, .. }) = statement.kind
    else {
        return None;
    };
    while let ExprKind::Unary(_, inner)
    | ExprKind::Upcast(inner)
    | ExprKind::ToAny(inner)
    | ExprKind::Wrap(inner)
    | ExprKind::IfSome { subject: inner, .. } = value.kind
    {
        value = inner;
    }
    if let ExprKind::Await(awaited) = value.kind { Some((awaited, value.span)) } else { None }
}
