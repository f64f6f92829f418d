//! What the closures of each origin can become. It is worked out before any value is touched, as interning a type needs
//! the heap mutably.

use std::rc::Rc;
use std::sync::Arc;

use bpvm_bytecode::{ClosureOrigin, Function, Symbol};
use bpvm_object::{ClosureShape, Fault, FunctionValue, Root, Selector, Staging, Value};
use hashbrown::{HashMap, HashSet};

use crate::plan::Plan;
use crate::plan::closures::{ClosureFinder, Counterpart, Makers};

#[derive(Default)]
pub(crate) struct ClosureTargets {
    pub(super) origins: Origins,
    /// By the address of an origin.
    targets: HashMap<*const ClosureOrigin, Targets>,
}

/// The origins of a heap's closures. Those of one function share theirs.
#[derive(Default)]
pub(crate) struct Origins(HashMap<Selector, Arc<ClosureOrigin>>);

pub(super) struct Targets {
    /// The origin, after this edit's renames.
    pub origin: Arc<ClosureOrigin>,
    /// Best first.
    pub candidates: Vec<Target>,
    /// It keeps the address in use.
    _old: Arc<ClosureOrigin>,
}

/// A closure of the new program.
pub(super) struct Target {
    pub counterpart: Rc<Counterpart>,
    pub shape: ClosureShape,
    /// For each capture.
    pub initializers: Vec<Option<Root>>,
}

impl Origins {
    /// Finds the origin of a closure. `makers` are those of the installed program.
    pub fn add(&mut self, makers: &Makers, closure: FunctionValue<'_>) -> Option<Arc<ClosureOrigin>> {
        self.of(closure).or_else(|| {
            let origin = Arc::new(makers.origin(makers.closure(closure.name())?));
            self.0.insert(closure.selector(), origin.clone());
            Some(origin)
        })
    }

    /// The origin of a closure that is parked, or that is like one that has been [added](Self::add).
    pub fn of(&self, closure: FunctionValue<'_>) -> Option<Arc<ClosureOrigin>> {
        let parked = closure.has_parked().then(|| closure.parked().origin).flatten();
        parked.or_else(|| self.0.get(&closure.selector()).cloned())
    }
}

impl ClosureTargets {
    /// For every closure in the heap. One whose object is destroyed is `none`, and needs nothing.
    pub fn of_heap(staging: &mut Staging<'_>, plan: &Plan) -> Result<Self, Fault> {
        let (mut origins, mut distinct) = (Origins::default(), HashMap::new());
        for closure in staging.closures().filter(|&closure| !Value::Function(closure).is_none()) {
            distinct.extend(origins.add(plan.old_makers(), closure).map(|origin| (Arc::as_ptr(&origin), origin)));
        }
        Ok(Self { origins, ..Self::new(staging, plan, distinct.into_values())? })
    }

    pub fn new(
        staging: &mut Staging<'_>,
        plan: &Plan,
        origins: impl Iterator<Item = Arc<ClosureOrigin>>,
    ) -> Result<Self, Fault> {
        let (mut finder, mut targets) = (ClosureFinder::new(plan), HashMap::new());
        let found: Vec<_> = origins.map(|old| (finder.find(&old), old)).collect();
        let continued = found.iter().filter(|(_, old)| !old.was_removed).flat_map(|(counterparts, _)| counterparts);
        let continued: HashSet<Symbol> = continued.map(|counterpart| counterpart.function.symbol.clone()).collect();
        for (mut counterparts, old) in found {
            // The edits since a closure was removed may have made its neighbour look like it. Two never become one.
            counterparts.retain(|counterpart| {
                let function = &counterpart.function;
                let is_unchanged = || plan.new_makers().origin(function).closure().text == old.closure().text;
                !(old.was_removed && continued.contains(&function.symbol)) || is_unchanged()
            });
            let mut origin = plan.origin_now(&old);
            if counterparts.is_empty() && !old.was_removed && plan.new_makers().named(&origin.function).is_some() {
                Arc::make_mut(&mut origin).was_removed = true;
            }
            let candidates = counterparts.into_iter().map(|counterpart| {
                let (shape, initializers) =
                    (staging.closure_shape(&counterpart.function), initializers(staging, &counterpart.function)?);
                Ok(Target { counterpart, shape, initializers })
            });
            let candidates = candidates.collect::<Result<_, Fault>>()?;
            targets.insert(Arc::as_ptr(&old), Targets { origin, candidates, _old: old });
        }
        Ok(Self { origins: Origins::default(), targets })
    }

    /// The origin must be one of those that were given.
    pub(super) fn of(&self, origin: &Arc<ClosureOrigin>) -> &Targets {
        &self.targets[&Arc::as_ptr(origin)]
    }
}

fn initializers(staging: &mut Staging<'_>, function: &Function) -> Result<Vec<Option<Root>>, Fault> {
    let mut initializers = Vec::new();
    for capture in function.captures() {
        let ty = staging.resolve(&capture.ty);
        let ty = if capture.is_cell { staging.heap().type_info(ty).parts()[0] } else { ty };
        initializers.push(capture.initializer.as_ref().map(|value| staging.constant(ty, value)).transpose()?);
    }
    Ok(initializers)
}
