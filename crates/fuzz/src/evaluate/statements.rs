//! Statements. What a function has left to do is a list in its frame, not Rust's own stack, so that a call can stop
//! between statements and go on later.

use std::rc::Rc;

use bpvm_bytecode::Span;
use bpvm_compiler::tree::{Awaited, Block, Expr, ExprKind, LocalId, Stmt, StmtKind};

use super::loops::Marks;
use super::{Evaluator, Outcome, Value};

#[derive(Clone)]
pub enum Work<'a> {
    /// A statement whose `await`, if it has one, has given its result.
    Statement(&'a Stmt<'a>),
    Block(Block<'a>),
    /// A loop between two turns, and its body.
    Loop(Turns<'a>, Block<'a>),
}

#[derive(Clone)]
pub enum Turns<'a> {
    While(&'a Expr<'a>),
    Range { counter: LocalId, rest: std::ops::Range<i128> },
    Array { element: LocalId, array: usize, marks: Rc<Marks> },
    Map { key: LocalId, value: LocalId, map: usize, next: usize, changes: usize, span: Span },
}

impl<'a> Evaluator<'a> {
    /// Runs the innermost frame until it returns.
    pub(super) fn work(&mut self) -> Outcome<Value> {
        while let Some(work) = self.frame().work.pop() {
            self.spend(1)?;
            match work {
                Work::Block([]) => {}
                Work::Block([statement, rest @ ..]) => {
                    self.frame().work.extend([Work::Block(rest), Work::Statement(statement)]);
                    if let Some((awaited, span)) = await_in(statement) {
                        self.frame().awaited = self.wait(awaited, span)?;
                    }
                }
                Work::Statement(statement) => {
                    if let Some(result) = self.statement(statement)? {
                        return Ok(result);
                    }
                }
                Work::Loop(mut turns, body) => {
                    if self.begin_turn(&mut turns)? {
                        self.frame().work.extend([Work::Loop(turns, body), Work::Block(body)]);
                    }
                }
            }
        }
        Ok(Value::None)
    }

    pub(super) fn bind(&mut self, local: LocalId, value: Value) {
        self.frame().locals[local.0 as usize] = value;
    }

    /// Gives the function's result, if the statement returns.
    fn statement(&mut self, statement: &'a Stmt<'a>) -> Outcome<Option<Value>> {
        let next = match statement.kind {
            StmtKind::Return(value) => return value.map_or(Ok(Value::None), |value| self.eval(value)).map(Some),
            StmtKind::Let(local, value) => self.eval(value).map(|value| self.bind(local, value)).map(|()| None)?,
            StmtKind::Expr(expr) => self.eval(expr).map(|_| None)?,
            StmtKind::Assign { target, operation, value } => {
                let place = self.place(target)?;
                let new = match operation {
                    None => self.eval(value)?,
                    Some(operation) => {
                        let (old, value) = (self.load(&place)?, self.eval(value)?);
                        self.at(statement.span).operate(operation, &old, &value)?
                    }
                };
                self.store(&place, new).map(|()| None)?
            }
            StmtKind::Block(block) => Some(Work::Block(block)),
            StmtKind::If { branches, otherwise } => 'chosen: {
                for branch in branches {
                    let value = self.eval(branch.condition)?;
                    match branch.binding {
                        Some(local) if !self.is_none(&value) => self.bind(local, value),
                        None if value.bool() => {}
                        _ => continue,
                    }
                    break 'chosen Some(Work::Block(branch.body));
                }
                otherwise.map(Work::Block)
            }
            StmtKind::Match { subject, arms } => 'chosen: {
                let subject = self.eval(subject)?;
                for arm in arms {
                    if arm.has_wildcard || self.eval_all(arm.patterns.iter().copied())?.contains(&subject) {
                        break 'chosen Some(Work::Block(arm.body));
                    }
                }
                panic!("the checker let a match miss {subject:?}")
            }
            StmtKind::While { condition, body } => Some(Work::Loop(Turns::While(condition), body)),
            StmtKind::ForRange { counter, start, end, inclusive, body } => {
                let rest = self.eval(start)?.int().into()..i128::from(self.eval(end)?.int()) + i128::from(inclusive);
                Some(Work::Loop(Turns::Range { counter, rest }, body))
            }
            StmtKind::ForArray { element, array, body } => {
                let array = self.eval(array)?.array();
                Some(Work::Loop(Turns::Array { element, array, marks: self.arrays[array].begin_loop() }, body))
            }
            StmtKind::ForMap { key, value, map, body } => {
                let (span, map) = (map.span, self.eval(map)?.map());
                Some(Work::Loop(Turns::Map { key, value, map, next: 0, changes: self.maps[map].changes, span }, body))
            }
            StmtKind::Continue => Some(self.leave_loop()),
            StmtKind::Break => {
                self.leave_loop();
                None
            }
        };
        self.frame().work.extend(next);
        Ok(None)
    }

    fn leave_loop(&mut self) -> Work<'a> {
        let work = &mut self.frame().work;
        std::iter::from_fn(|| work.pop()).find(|work| matches!(work, Work::Loop(..))).expect("a loop is running")
    }

    /// Sets a loop's variables for its next turn, if it has one.
    fn begin_turn(&mut self, turns: &mut Turns<'a>) -> Outcome<bool> {
        Ok(match *turns {
            Turns::While(condition) => self.eval(condition)?.bool(),
            Turns::Range { counter, ref mut rest } => {
                rest.next().map(|count| self.bind(counter, Value::Int(count as i64))).is_some()
            }
            Turns::Array { element, array, ref marks } => {
                self.arrays[array].visit_next(marks).map(|item| self.bind(element, item)).is_some()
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
    | StmtKind::Expr(mut value)
    | StmtKind::Return(Some(mut value))
    | StmtKind::Assign { mut value, .. }) = statement.kind
    else {
        return None;
    };
    while let ExprKind::Unary(_, inner) | ExprKind::Upcast(inner) | ExprKind::ToAny(inner) = value.kind {
        value = inner;
    }
    if let ExprKind::Await(awaited) = value.kind { Some((awaited, value.span)) } else { None }
}
