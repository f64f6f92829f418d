//! What a body must print. It knows each statement by its number, so unlike a reload it never has to guess.

use std::collections::HashMap;

use super::body::{Kind, Statement, Version, Wait};

#[derive(Clone, Default)]
pub struct Oracle {
    pub printed: Vec<String>,
    /// The awaits that it has reached.
    pub waits: Vec<(usize, Wait)>,
    /// It stops at this await, counting from 1.
    last_wait: Option<usize>,
    /// The statement that it is on its way back to, running nothing.
    resuming: Option<usize>,
    /// By declaration.
    values: HashMap<usize, usize>,
    /// By loop: the turns that have begun.
    turns: HashMap<usize, usize>,
    /// The name and the declaration of each local in scope.
    scope: Vec<(usize, usize)>,
    /// It read a local that was declared behind its wait by a new statement.
    pub lacks_a_value: bool,
}

/// The call has returned, or is waiting.
struct Stop;

impl Oracle {
    /// Runs the old version up to one of its waits, or to its end.
    pub fn run(body: &[Statement], last_wait: Option<usize>) -> Self {
        let mut oracle = Self { last_wait, ..Self::default() };
        _ = oracle.block(body, Version::Old);
        oracle
    }

    /// Goes on to the end, in some version.
    pub fn resume(&self, body: &[Statement], version: Version) -> Self {
        let &(id, wait) = self.waits.last().expect("it is waiting");
        let printed = Vec::from_iter((wait == Wait::Call).then(|| format!("{id}:back")));
        let mut oracle = Self { printed, last_wait: None, resuming: Some(id), scope: Vec::new(), ..self.clone() };
        _ = oracle.block(body, version);
        oracle
    }

    fn block(&mut self, block: &[Statement], version: Version) -> Result<(), Stop> {
        let outer = self.scope.len();
        self.statements(block, version)?;
        self.scope.truncate(outer);
        Ok(())
    }

    fn statements(&mut self, block: &[Statement], version: Version) -> Result<(), Stop> {
        // New statements that directly follow a removed wait replace it, and do not run.
        let mut is_replacing = false;
        for statement in block {
            let is_present = statement.is_in(version);
            if statement.is_wrapper && !is_present {
                self.statements(&statement.blocks[0], version)?;
            } else if let Some(wait) = self.resuming {
                let has_moved =
                    !is_present && block.iter().any(|other| other.id == statement.id && other.is_in(version));
                if !statement.contains(wait) || has_moved {
                    self.pass(statement, is_present);
                } else if is_present && statement.id != wait {
                    self.enter(statement, version)?;
                } else {
                    (self.resuming, is_replacing) = (None, !is_present);
                }
            } else if is_replacing && statement.only_in.is_some() && !statement.is_wrapper {
                self.pass(statement, is_present);
            } else if is_present {
                is_replacing = false;
                self.statement(statement, version)?;
            }
        }
        Ok(())
    }

    /// A statement that does not run may still bring a local into scope.
    fn pass(&mut self, statement: &Statement, is_present: bool) {
        if let (Kind::Declare(name), true) = (statement.kind, is_present) {
            self.scope.push((name, statement.id));
        }
    }

    fn statement(&mut self, statement: &Statement, version: Version) -> Result<(), Stop> {
        let id = statement.id;
        match statement.kind {
            Kind::Tick => self.printed.push("tick".into()),
            Kind::Return => return Err(Stop),
            Kind::Declare(name) => {
                self.printed.push(id.to_string());
                self.values.insert(id, id * 100);
                self.scope.push((name, id));
            }
            Kind::Bump(name) => {
                let &(_, declaration) =
                    self.scope.iter().rfind(|local| local.0 == name).expect("every name is declared");
                self.lacks_a_value |= !self.values.contains_key(&declaration);
                let value = self.values.entry(declaration).or_default();
                self.printed.push(format!("{id}:{value}"));
                *value += 1;
            }
            Kind::Await(wait) => {
                self.printed.extend((wait == Wait::Call).then(|| id.to_string()));
                self.waits.push((id, wait));
                if self.last_wait == Some(self.waits.len()) {
                    return Err(Stop);
                }
                self.printed.extend((wait == Wait::Call).then(|| format!("{id}:back")));
            }
            Kind::Block | Kind::While => self.enter(statement, version)?,
            Kind::Hit | Kind::If(_) | Kind::Match(_) | Kind::Range | Kind::Array => {
                self.printed.push(id.to_string());
                self.turns.remove(&id);
                self.enter(statement, version)?;
            }
        }
        Ok(())
    }

    /// Runs the blocks of a statement whose head has run.
    fn enter(&mut self, statement: &Statement, version: Version) -> Result<(), Stop> {
        let taken = match statement.kind {
            Kind::If(answer) => usize::from(!answer),
            Kind::Match(arm) => arm,
            _ => 0,
        };
        let Some(block) = statement.blocks.get(taken) else { return Ok(()) };
        let is_loop = matches!(statement.kind, Kind::Range | Kind::Array | Kind::While);
        if self.resuming.is_some() || !is_loop {
            self.block(block, version)?;
        }
        while is_loop && self.begins_a_turn(statement) {
            self.block(block, version)?;
        }
        Ok(())
    }

    /// Every loop has two turns.
    fn begins_a_turn(&mut self, statement: &Statement) -> bool {
        self.printed.extend((statement.kind == Kind::While).then(|| statement.id.to_string()));
        let turns = self.turns.entry(statement.id).or_default();
        *turns += 1;
        !turns.is_multiple_of(3)
    }
}
