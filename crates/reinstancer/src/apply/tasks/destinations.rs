//! Where the calls that wait at each place can go on in the new program. Two bodies are paired once, however many calls
//! wait in them. It is all worked out before any value is touched, as interning a type needs the heap mutably.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use bpvm_bytecode::{
    Bytecode, ClosureOrigin, Constant, Enclosed, Function, LocalName, Name, Origin, Outline, OutlinePoint, Reg, Role,
    StatementKind, Symbol, Type,
};
use bpvm_object::{ClassId, Fault, FunctionId, Root, Schema, Staging, TypeId};
use bpvm_vm::AwaitSite;
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexMap;

use super::defers::{self, DeferAbove, OldDefer};
use super::names::{Names, Receiver, function_names};
use super::position::{self, Position};
use super::retry;
use crate::plan::Plan;
use crate::plan::closures::{ClosureFinder, Sharing, Variables};
use crate::plan::statements::{Declared, LocalPairing, Pairing, with_plain_callees};

#[derive(Default)]
pub(crate) struct Destinations {
    /// By the old function.
    successors: HashMap<FunctionKey, Successors>,
    pub(super) names: Names,
}

/// Functions that calls have turned out to go on in, by the function that they waited in.
///
/// Which method a call goes on in depends on its `self`, and pairing it with that of every class would take too long. So
/// only the likely one is paired. If a call needs another, it is noted here and the tasks are carried again.
#[derive(Clone, Default)]
pub(crate) struct UnpairedFunctions(HashMap<Symbol, HashSet<FunctionId>>);

/// The address of an outline, the symbol that its function has now, and for a closure the address of its origin.
type FunctionKey = (*const Outline, Symbol, Option<*const ClosureOrigin>);

/// What may have become of an old function.
pub(super) struct Successors {
    /// Its class or struct in the new program.
    pub owner: Option<Symbol>,
    pub class: Option<ClassId>,
    /// What its function may be called now, best first.
    pub names: [Name; 2],
    /// Its old outline, after this edit's renames of variants.
    pub outline: Arc<Outline>,
    /// For a closure: its origin after this edit's renames, and the `async` closures that it may be now, best first.
    pub closure: Option<Arc<ClosureOrigin>>,
    pub closures: Vec<FunctionId>,
    /// The functions that it has been paired with.
    pub functions: HashMap<FunctionId, Successor>,
}

pub(super) struct Successor {
    pub id: FunctionId,
    pub outline: Rc<Outline>,
    pub result: Option<TypeId>,
    /// Whether its `self` is an object that it uses.
    pub needs_object: bool,
    /// Whether its statements and parameters are those of the old function.
    pub is_unedited: bool,
    /// By old point. The error is the rest of a sentence about the function.
    pub destinations: HashMap<OutlinePoint, Result<Destination, String>>,
    /// By old point, the `defer`s above it.
    pub defers: HashMap<OutlinePoint, OldDefers>,
}

/// The `defer`s that are above a wait in an old body.
#[derive(Default)]
pub(super) struct OldDefers {
    pub all: Vec<OldDefer>,
    /// For each new block that has a counterpart of any: the point after the last of those, and the `defer`s above that.
    pub places: Vec<(Destination, Vec<DeferAbove>)>,
}

/// A point of the new program.
pub(super) struct Destination {
    function: Arc<Function>,
    pub point: usize,
    pub wait: WaitEdit,
    pub record: TypeId,
    pub locals: Vec<Local>,
    /// The old locals that each turn of a loop has its own copy of.
    pub old_loop_locals: HashSet<LocalName>,
    /// The types of the values that it takes from its wait, each with its position among those that the wait gives.
    pub given: Vec<(usize, TypeId)>,
    /// The closures' functions of the arms, if it is a race.
    pub arms: Vec<FunctionId>,
    pub defers: Vec<DeferAbove>,
    needed: Needed,
}

/// Which locals have to have a value at a destination.
enum Needed {
    /// Those that are read from there on, and these, which new arms capture.
    ToGoOn(Vec<Reg>),
    /// None, as only `defer`s are to run there, each if it has what it captures.
    ToCleanUp,
}

/// What has become of an `await`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum WaitEdit {
    Unchanged,
    Edited,
    Removed,
    /// The call is at no `await`: it has failed, and is going to try again.
    Failed,
}

pub(super) struct Local {
    pub name: LocalName,
    /// The type of its register, and that of the variable itself. They differ for a cell.
    pub ty: TypeId,
    pub value_type: TypeId,
    /// Whether a value may be put in a new cell. It may not if the closure that the call is in shares that variable.
    pub may_make_cell: bool,
    pub role: Role,
    /// The names under which the old call may have its value, best first.
    pub sources: Vec<LocalName>,
    pub initializer: Option<Root>,
    pub folded: Option<Folded>,
    register: Reg,
    is_needed: OnceCell<bool>,
    is_used_untested: OnceCell<bool>,
}

/// The `@fold` property that a loop goes over.
pub(super) struct Folded {
    /// The position of the local that holds the object.
    pub owner: usize,
    pub property: Name,
    pub fields: Vec<Name>,
}

/// An old body and a new one, paired.
struct Comparison<'a> {
    old: &'a Outline,
    new: &'a Outline,
    function: &'a Arc<Function>,
    statements: &'a Pairing<'a>,
    locals: LocalPairing<'a>,
    /// The variables that it has captured, if it is a closure.
    captures: &'a Variables,
}

impl Destinations {
    /// The outlines must outlive the result.
    pub fn new(
        staging: &mut Staging<'_>,
        plan: &Plan,
        places: impl Iterator<Item = AwaitSite>,
        unpaired: &UnpairedFunctions,
    ) -> Result<Self, Fault> {
        let mut wanted: IndexMap<FunctionKey, (AwaitSite, BTreeSet<OutlinePoint>), DefaultHashBuilder> =
            IndexMap::default();
        for place in places {
            let point = place.point;
            wanted.entry(key(&place)).or_insert_with(|| (place, BTreeSet::new())).1.insert(point);
        }
        if wanted.is_empty() {
            return Ok(Self::default());
        }
        let names = Names::new(staging.schema(), plan);
        let (mut all, mut outlines) = (HashMap::new(), HashMap::new());
        let (mut finder, no_captures) = (ClosureFinder::new(plan), Variables::default());
        for (key, (ref place, points)) in wanted {
            let (owner, class) = names.owner(staging.schema(), plan, place).unzip();
            let (class, functions) = (class.flatten(), HashMap::new());
            let (closure, closures) = (place.closure.as_ref().map(|origin| plan.origin_now(origin)), Vec::new());
            let outline = plan.with_renamed_cases(&place.outline).map_or_else(|| place.outline.clone(), Arc::new);
            let mut successors =
                Successors { owner, class, names: function_names(plan, place), outline, closure, closures, functions };
            let counterparts = place.closure.as_ref().map_or_else(Vec::new, |origin| finder.find(origin));
            let mut candidates = Vec::new();
            for found in counterparts.iter().filter(|found| found.function.is_async) {
                let id = staging.schema().function_named(Origin::Script, found.function.name());
                candidates.extend(id.map(|id| (id, &found.variables)));
                successors.closures.extend(id);
            }
            if place.closure.is_none() {
                let likely = successors.likely_function(staging.schema(), &names);
                let others = unpaired.0.get(&place.function).into_iter().flatten();
                candidates.extend(likely.into_iter().chain(others.copied()).map(|id| (id, &no_captures)));
            }
            for (id, captures) in candidates {
                let outline = || Rc::new(Outline::of(staging.schema().function(id), &plan.new.sources));
                let new = Rc::clone(outlines.entry(id).or_insert_with(outline));
                let successor = Successor::new(staging, &names, (id, captures), &successors.outline, new, &points)?;
                successors.functions.insert(id, successor);
            }
            all.insert(key, successors);
        }
        Ok(Self { successors: all, names })
    }

    /// The place must be one of those that were given.
    pub(super) fn of(&self, place: &AwaitSite) -> &Successors {
        &self.successors[&key(place)]
    }
}

fn key(place: &AwaitSite) -> FunctionKey {
    (Arc::as_ptr(&place.outline), place.function.clone(), place.closure.as_ref().map(Arc::as_ptr))
}

impl UnpairedFunctions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn note(&mut self, place: &AwaitSite, function: FunctionId) {
        self.0.entry(place.function.clone()).or_default().insert(function);
    }

    pub fn add(&mut self, more: Self) {
        for (old, functions) in more.0 {
            self.0.entry(old).or_default().extend(functions);
        }
    }
}

impl Successors {
    /// The function that a call goes on in if its `self` is still of the class or struct that it last ran in.
    fn likely_function(&self, schema: &Schema, names: &Names) -> Option<FunctionId> {
        match (&self.owner, self.class) {
            (None, _) => names.function(&self.names, Receiver::None),
            (Some(_), Some(class)) => names.method(schema, &self.names, class),
            (Some(owner), None) => names.function(&self.names, Receiver::Struct(schema.type_id(owner)?)),
        }
    }
}

impl Successor {
    fn new(
        staging: &mut Staging<'_>,
        names: &Names,
        (id, captures): (FunctionId, &Variables),
        old: &Outline,
        outline: Rc<Outline>,
        points: &BTreeSet<OutlinePoint>,
    ) -> Result<Self, Fault> {
        let (function, new) = (staging.schema().function(id).clone(), &*outline);
        let old = if !old.has_blocks && is_flattened(old, new) { new } else { old };
        let is_renamed = |old: &str, new: &str| names.is_renamed_callee(old, new);
        let [old_statements, new_statements] = with_plain_callees(old, new, &is_renamed);
        let statements = &Pairing::new(&old_statements, &new_statements, &is_renamed);
        let locals = LocalPairing::new(statements, old, new);
        let comparison = Comparison { old, new, function: &function, statements, locals, captures };
        let (mut destinations, mut defers) = (HashMap::new(), HashMap::new());
        for &point in points {
            defers.insert(point, comparison.old_defers(staging, point)?);
            let destination = match comparison.follow(point) {
                // The checker has seen to it that a call from the start returns a value, but this one starts elsewhere.
                Ok((new_point, wait)) if comparison.may_lack_result(new_point, wait) => {
                    Err("could end without a result from where it would go on".into())
                }
                Ok((new_point, _)) if comparison.may_stay_in_else(new_point) => {
                    Err("could get to the end of the `else` of a `let` from where it would go on".into())
                }
                Ok((new_point, wait)) => Ok(comparison.destination(staging, point, new_point, wait)?),
                Err(problem) => Err(problem),
            };
            destinations.insert(point, destination);
        }
        Ok(Self {
            id,
            result: function.result.as_ref().map(|ty| staging.resolve(ty)),
            needs_object: function.receiver.as_ref().is_some_and(|own| matches!(own.ty, Type::Object(_)))
                && function.closure.as_ref().is_none_or(|closure| closure.uses_self),
            is_unedited: is_same_body(old, new),
            destinations,
            defers,
            outline: outline.clone(),
        })
    }
}

pub(super) fn is_same_body(old: &Outline, new: &Outline) -> bool {
    old.statements == new.statements && old.parameters == new.parameters
}

/// Whether an outline without blocks is what a version 1 save would have of a function.
fn is_flattened(flat: &Outline, outline: &Outline) -> bool {
    use StatementKind::{Arm, Block, Else, ElseIf};
    let listed = outline.statements.iter().filter(|statement| !matches!(statement.kind, Arm | Block | Else | ElseIf));
    let kinds = |outline: &Outline| outline.awaits.iter().map(|point| point.kind).collect::<Vec<_>>();
    listed.map(|statement| &statement.text).eq(flat.statements.iter().map(|statement| &statement.text))
        && kinds(flat) == kinds(outline)
}

impl Comparison<'_> {
    /// The new point for an old one.
    fn follow(&self, point: OutlinePoint) -> Result<(usize, WaitEdit), String> {
        let failed_at = match point {
            OutlinePoint::Await(number) => return self.follow_await(number),
            OutlinePoint::Before(statement) => Position::Before(statement),
            OutlinePoint::EndOf(block) => Position::EndOf(block),
        };
        let point = self.boundary_at(retry::follow(self.statements, failed_at)?);
        Ok((point.ok_or("has no match for the place where it failed")?, WaitEdit::Failed))
    }

    fn follow_await(&self, number: usize) -> Result<(usize, WaitEdit), String> {
        let wait = &self.old.awaits[number];
        let found = match position::follow(self.statements, wait.statement, self.old.has_blocks)? {
            Position::Await(statement) => {
                let found = self.new.awaits.binary_search_by_key(&statement, |other| other.statement).ok();
                let point = found.filter(|&point| self.new.awaits[point].kind == wait.kind);
                let is_unchanged = self.statements.is_unchanged(wait.statement, statement);
                point.map(|point| (point, if is_unchanged { WaitEdit::Unchanged } else { WaitEdit::Edited }))
            }
            between => self.boundary_at(between).map(|point| (point, WaitEdit::Removed)),
        };
        found.ok_or_else(|| format!("has no match for `{}`", wait.text))
    }

    /// The new point for a position between two statements.
    fn boundary_at(&self, position: Position) -> Option<usize> {
        let awaits = &body_of(self.function).awaits;
        let boundary = match position {
            Position::Await(_) => None,
            Position::Before(statement) => Some(awaits.statements[statement].start),
            Position::EndOf(Some(statement)) => awaits.statements[statement].end,
            Position::EndOf(None) => (awaits.boundaries.len() as u32).checked_sub(1),
        };
        boundary.map(|boundary| awaits.point_of_boundary(boundary))
    }

    /// The old locals that a call has at a point.
    fn old_scope(&self, point: OutlinePoint) -> Vec<Declared> {
        match point {
            OutlinePoint::Await(number) => self.locals.old_scope(self.old.awaits[number].statement),
            OutlinePoint::Before(statement) => self.locals.old_scope(statement),
            OutlinePoint::EndOf(block) => self.locals.old_scope_at_end(block),
        }
    }

    /// For each new local, the old one that it continues. A closure's captures are paired where they are declared.
    fn originals<'d>(&self, old: &'d [Declared], new: &[Declared]) -> Vec<Option<&'d Declared>> {
        let is_named =
            |local: &Declared, name: &LocalName| local.statement.is_none() && local.name.variable == name.variable;
        let was_captured = |local: &&Declared| self.captures.old.iter().any(|capture| is_named(local, &capture.held));
        let original = |(local, found): (&Declared, Option<&'d Declared>)| match self
            .captures
            .new_named(&local.name)
            .filter(|_| local.statement.is_none())
        {
            Some(capture) => {
                capture.source.and_then(|at| old.iter().find(|it| is_named(it, &self.captures.old[at].held)))
            }
            None => found.filter(|found| !was_captured(found)),
        };
        new.iter().zip(self.locals.originals(old, new)).map(original).collect()
    }

    fn may_lack_result(&self, point: usize, wait: WaitEdit) -> bool {
        let has_moved = wait != WaitEdit::Unchanged || !is_same_body(self.old, self.new);
        has_moved && self.function.result.is_some() && body_of(self.function).may_run_off_the_end(point)
    }

    /// The `else` of a `let` has to leave, which a call that starts in the middle of it may not.
    fn may_stay_in_else(&self, point: usize) -> bool {
        let code = body_of(self.function);
        let blocks = code.awaits.statements.iter().filter(|statement| statement.kind == StatementKind::LetElse);
        let mut ends = blocks.filter_map(|block| block.end).map(|end| code.awaits.boundaries[end as usize].instr);
        !is_same_body(self.old, self.new) && ends.any(|end| code.may_get_to(point, end as usize))
    }

    fn destination(
        &self,
        staging: &mut Staging<'_>,
        old_point: OutlinePoint,
        point: usize,
        wait: WaitEdit,
    ) -> Result<Destination, Fault> {
        let code = body_of(self.function);
        let kept = code.awaits.kept(point);
        let mut new_scope = Vec::new();
        for (name, local) in &kept {
            let statement = local.statement.map(|statement| statement as usize);
            new_scope.push(Declared { kept: name.clone(), name: local.name.clone(), statement });
        }
        let old_scope = self.old_scope(old_point);
        let sources = self.locals.sources(&new_scope, &self.originals(&old_scope, &new_scope));
        let mut locals = Vec::new();
        for ((name, local), sources) in kept.iter().zip(sources) {
            let ty = staging.resolve(&code.registers[local.register.0 as usize].ty);
            let value_type = if local.is_cell { staging.heap().type_info(ty).parts()[0] } else { ty };
            let capture = self.captures.new_named(&local.name).filter(|_| local.statement.is_none());
            let is_pending = code.deferred(local).and(local.statement);
            let is_pending = is_pending.map(|it| Constant::Bool(defers::becomes_pending(self.statements, it as usize)));
            let initializer = (local.initializer.as_ref().or(is_pending.as_ref()))
                .filter(|_| capture.is_none_or(|it| it.start == Sharing::Unneeded));
            let either = |name: LocalName| [name.with_cell(local.is_cell), name.with_cell(!local.is_cell)];
            let folded = local.folded.as_ref().and_then(|folded| {
                let owner = kept.iter().position(|(_, other)| other.register == folded.owner)?;
                Some(Folded { owner, property: folded.property.clone(), fields: folded.fields.clone() })
            });
            locals.push(Local {
                name: name.with_cell(local.is_cell),
                ty,
                value_type,
                may_make_cell: capture.is_none_or(|it| it.cell == Sharing::Unneeded),
                role: local.role,
                sources: sources.into_iter().flat_map(either).collect(),
                initializer: initializer.map(|value| staging.constant(value_type, value)).transpose()?,
                folded,
                register: local.register,
                is_needed: OnceCell::new(),
                is_used_untested: OnceCell::new(),
            });
        }
        let in_loops = old_scope.into_iter().filter(|local| self.locals.is_in_loop(local));
        let given = if code.awaits.boundary(point).is_some() { Vec::new() } else { code.taken(point) };
        let positions: HashMap<Reg, usize> = kept.iter().map(|(_, local)| local.register).zip(0..).collect();
        let defers = kept.iter().enumerate().filter_map(|(flag, (_, local))| {
            let (block, statement) = (code.deferred(local)?, local.statement? as usize);
            let captures = block.captures.iter().map(|register| positions[register]).collect();
            let is_new = self.statements.original(statement).is_none();
            Some(DeferAbove { function: function_of(staging, block), statement, is_new, flag, captures })
        });
        let defers = defers.collect();
        Ok(Destination {
            function: self.function.clone(),
            point,
            wait,
            record: staging.record_type(code.kept_types(point)),
            locals,
            old_loop_locals: in_loops.map(|local| local.kept).collect(),
            given: given.into_iter().map(|(position, ty)| (position, staging.resolve(ty))).collect(),
            arms: code.arms(point).iter().map(|arm| function_of(staging, arm)).collect(),
            defers,
            needed: Needed::ToGoOn(self.captured_by_new_arms(point)),
        })
    }

    fn old_defers(&self, staging: &mut Staging<'_>, point: OutlinePoint) -> Result<OldDefers, Fault> {
        let (mut defers, mut last_by_block) = (OldDefers::default(), BTreeMap::new());
        if self.old.statements.iter().all(|statement| statement.kind != StatementKind::Defer) {
            return Ok(defers);
        }
        for local in self.old_scope(point) {
            let Some(statement) = local.statement.filter(|_| local.is_defer()) else { continue };
            let counterpart = self.statements.counterpart(statement);
            if let Some(new) = counterpart {
                let last = last_by_block.entry(self.statements.new.parent(new)).or_insert(new);
                *last = new.max(*last);
            }
            defers.all.push(OldDefer { local: local.kept, statement, counterpart });
        }
        let awaits = &body_of(self.function).awaits;
        for last in last_by_block.into_values() {
            // No statement is recorded inside a `defer`, so the next boundary is just after it.
            let after = awaits.point_of_boundary(awaits.statements[last].start + 1);
            let mut place = self.destination(staging, point, after, WaitEdit::Removed)?;
            let above = place.only_to_clean_up();
            defers.places.push((place, above));
        }
        Ok(defers)
    }

    /// What the arms of the race at a new point capture, but for those arms that have begun already.
    fn captured_by_new_arms(&self, point: usize) -> Vec<Reg> {
        let Some(race) = self.new.awaits.get(point).map(|wait| wait.statement) else { return Vec::new() };
        let (pairing, arms) = (self.statements, body_of(self.function).arms(point));
        let has_begun =
            |arm: usize| pairing.original(arm).is_some_and(|old| pairing.old.parent(old) == pairing.original(race));
        let new = pairing.new.children(Some(race)).zip(arms).filter(|&(statement, _)| !has_begun(statement));
        new.flat_map(|(_, arm)| arm.captures.iter().copied()).collect()
    }
}

impl Destination {
    /// Makes this a place that no call goes on from, and gives its `defer`s.
    fn only_to_clean_up(&mut self) -> Vec<DeferAbove> {
        self.needed = Needed::ToCleanUp;
        std::mem::take(&mut self.defers)
    }

    pub fn span(&self) -> bpvm_bytecode::Span {
        self.function.point_span(self.point).expect("an `async fn` that a call can run has a body")
    }

    /// Whether the call cannot go on without a value for a local. Finding out takes a walk over the code, so it is asked
    /// only about those that have none.
    pub fn needs(&self, local: &Local) -> bool {
        match &self.needed {
            Needed::ToCleanUp => false,
            Needed::ToGoOn(captured) => *local.is_needed.get_or_init(|| {
                local.name.is_self()
                    || captured.contains(&local.register)
                    || body_of(&self.function).is_read_after(self.point, local.register)
            }),
        }
    }

    /// Whether `none` cannot stand in for a local's function, as the call may use it without testing for that. A `defer` is
    /// taken not to test.
    pub fn relies_on(&self, local: &Local) -> bool {
        let is_captured = |defer: &DeferAbove| {
            defer.captures.iter().any(|&position| self.locals[position].register == local.register)
        };
        *local.is_used_untested.get_or_init(|| {
            matches!(self.needed, Needed::ToCleanUp)
                || self.defers.iter().any(is_captured)
                || body_of(&self.function).is_used_untested_after(self.point, local.register)
        })
    }
}

fn function_of(staging: &Staging<'_>, part: &Enclosed) -> FunctionId {
    staging.schema().function_named(Origin::Script, &part.function.name).expect("its closure is declared")
}

fn body_of(function: &Function) -> &Bytecode {
    function.code.as_ref().expect("an `async fn` that a call can run has a body")
}
