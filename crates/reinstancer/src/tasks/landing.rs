//! Where the calls that wait at each place can go on in the new program. It is worked out once for each place, and
//! before any value is touched, as interning a type needs the heap mutably.

use std::sync::Arc;

use bpvm_bytecode::{Name, Outline, Role};
use bpvm_object::{Fault, FunctionId, Root, Staging, TypeId};
use bpvm_vm::Place;
use hashbrown::{HashMap, HashSet};

use super::locals::first_declares;
use super::matching::match_awaits;
use crate::Plan;

/// By the address of an old outline, and an await number in it.
#[derive(Default)]
pub(crate) struct Landings(HashMap<(*const Outline, usize), Vec<Landing>>);

/// An `async fn` that has the name of an old one, or once had it. Which one a call continues in depends on its `self`.
pub(super) struct Landing {
    pub function: FunctionId,
    pub receiver: Option<TypeId>,
    pub result: Option<TypeId>,
    /// The name under which to report it, if its text has changed.
    pub edited: Option<String>,
    /// There is none if the await has no match.
    pub arrival: Option<Arrival>,
}

/// An await of the new program.
pub(super) struct Arrival {
    pub point: usize,
    pub record: TypeId,
    pub locals: Vec<Local>,
    /// The type of the value that it takes from its wait.
    pub given: Option<TypeId>,
    pub callee: Name,
}

pub(super) struct Local {
    pub name: Name,
    pub ty: TypeId,
    pub role: Role,
    pub initializer: Option<Root>,
    pub is_needed: bool,
    /// It is a parameter, or the old body's first local of this name.
    pub is_first_of_its_name: bool,
}

impl Landings {
    /// The outlines must outlive the result.
    pub fn new<'p>(
        staging: &mut Staging<'_>,
        plan: &Plan,
        places: impl Iterator<Item = &'p Place>,
    ) -> Result<Self, Fault> {
        let mut wanted: HashMap<*const Outline, (&Outline, HashSet<usize>)> = HashMap::new();
        for Place { outline, point } in places {
            wanted.entry(Arc::as_ptr(outline)).or_insert_with(|| (outline, HashSet::new())).1.insert(*point);
        }
        let mut landings = Self::default();
        if wanted.is_empty() {
            return Ok(landings);
        }
        let (candidates, renames) = index(staging, plan);
        for (address, (old, points)) in wanted {
            for &id in candidates.get(&old.name).into_iter().flatten() {
                let function = staging.heap().hierarchy().function(id).clone();
                let new = Outline::of(&function, &plan.new.sources);
                let matches = match_awaits(old, &new, |old, new| renames.contains(&(old.clone(), new.clone())));
                for &point in &points {
                    let landing = Landing {
                        function: id,
                        receiver: function.receiver.as_ref().map(|receiver| staging.resolve(&receiver.ty)),
                        result: function.result.as_ref().map(|ty| staging.resolve(ty)),
                        edited: (old.statements != new.statements).then(|| new.qualified_name()),
                        arrival: matches[point].map(|point| Arrival::new(staging, id, old, &new, point)).transpose()?,
                    };
                    landings.0.entry((address, point)).or_default().push(landing);
                }
            }
        }
        Ok(landings)
    }

    /// Those that have the very name come first.
    pub(super) fn of(&self, place: &Place) -> &[Landing] {
        self.0.get(&(Arc::as_ptr(&place.outline), place.point)).map_or(&[], Vec::as_slice)
    }
}

impl Arrival {
    fn new(
        staging: &mut Staging<'_>,
        id: FunctionId,
        old: &Outline,
        outline: &Outline,
        point: usize,
    ) -> Result<Self, Fault> {
        let function = staging.heap().hierarchy().function(id).clone();
        let code = function.code.as_ref().expect("it has an await");
        let mut locals = Vec::new();
        for (name, local) in code.awaits.kept(point) {
            let ty = staging.resolve(&code.registers[local.register.0 as usize].ty);
            let initializer = local.initializer.as_ref().map(|value| staging.constant(ty, value)).transpose()?;
            let is_needed = code.is_read_after(point, local.register) || &*name == "self";
            let is_first_of_its_name =
                local.statement.is_none_or(|own| first_declares(old, &outline.statements[own as usize], &name));
            locals.push(Local { name, ty, role: local.role, initializer, is_needed, is_first_of_its_name });
        }

        Ok(Self {
            record: staging.record_type(code.kept_types(point)),
            given: code.awaited(point).1.map(|ty| staging.resolve(ty)),
            callee: outline.awaits[point].callee.clone(),
            point,
            locals,
        })
    }
}

/// The new program's `async` functions, by each name that they answer to.
type Candidates = HashMap<Name, Vec<FunctionId>>;

/// The candidates, and the old and new names of those and of events.
fn index(staging: &Staging<'_>, plan: &Plan) -> (Candidates, HashSet<(Name, Name)>) {
    let (mut candidates, mut renames) = (Candidates::new(), HashSet::new());
    let schema = staging.heap().hierarchy();
    for id in (0..schema.function_count() as u32).map(FunctionId).filter(|&id| schema.function(id).is_async) {
        let function = schema.function(id);
        let owner: Option<Name> = function.receiver.as_ref().map(|receiver| receiver.ty.to_string().into());
        candidates.entry(function.name.clone()).or_default().insert(0, id);
        for alias in plan.aliases(owner.as_ref(), &function.name, &function.annotations) {
            candidates.entry(alias.clone()).or_default().push(id);
            renames.insert((alias, function.name.clone()));
        }
    }
    for class in &plan.new.classes {
        for event in class.properties.iter().filter(|property| property.flags.event) {
            let aliases = plan.aliases(Some(&class.symbol.name), &event.name, &event.annotations);
            renames.extend(aliases.into_iter().map(|alias| (alias, event.name.clone())));
        }
    }
    (candidates, renames)
}
