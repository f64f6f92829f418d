//! Makes the closures of a waiting call's `defer`s and arms, from the locals in its record.

use std::sync::Arc;

use bpvm_bytecode::{Enclosed, Origin};
use bpvm_object::{ClosureShape, FunctionId, FunctionValue, Heap, ParkedKey, Root, StructValue, Value};
use hashbrown::HashMap;

use super::{SuspendedCall, Tasks};
use crate::Machine;

/// Those of the calls that wait at one point.
pub(super) struct Recipes {
    /// In the order in which they were reached, each with the field of the record that says whether it is pending.
    defers: Vec<(Recipe, usize)>,
    pub arms: Vec<Recipe>,
}

pub(super) struct Recipe {
    pub function: FunctionId,
    shape: ClosureShape,
    /// The fields of the record that it captures.
    fields: Vec<usize>,
}

impl Tasks {
    /// For any change of program.
    pub(crate) fn forget_recipes(&mut self) {
        self.recipes.clear();
    }

    pub(super) fn recipes_of(&mut self, heap: &mut Heap, call: u32) -> Arc<Recipes> {
        let SuspendedCall { function, point, .. } = self.calls[call];
        self.recipes.entry((function, point)).or_insert_with(|| Arc::new(Recipes::new(heap, function, point))).clone()
    }

    /// Whether a call is in a function that has a `defer` at all.
    pub(super) fn may_have_defers(&self, heap: &Heap, call: u32) -> bool {
        heap.schema().function(self.calls[call].function).code.as_ref().is_some_and(|code| code.awaits.has_defers)
    }

    pub(super) fn has_pending_defers(&self, heap: &Heap, call: u32) -> bool {
        let SuspendedCall { function, point, .. } = self.calls[call];
        let Some(code) = heap.schema().function(function).code.as_ref() else { return false };
        code.awaits.has_defers
            && code.awaits.kept(point as usize).iter().any(|(_, local)| code.deferred(local).is_some())
    }

    fn record_of<'h>(&self, heap: &'h Heap, call: u32) -> StructValue<'h> {
        let Some(Value::Struct(record)) = self.records(heap).get(call as usize) else {
            unreachable!("every call has a record")
        };
        record
    }
}

impl Recipes {
    fn new(heap: &mut Heap, function: FunctionId, point: u32) -> Self {
        let code = heap.schema().function(function).code.clone().expect("an `async fn` has a body");
        let kept = code.awaits.kept(point as usize);
        let fields: HashMap<_, _> =
            kept.iter().enumerate().map(|(field, (_, local))| (local.register, field)).collect();
        let mut recipe = |part: &Enclosed| {
            let function = heap.schema().function_named(Origin::Script, &part.function.name).expect("it is declared");
            Recipe {
                function,
                shape: shape_of(heap, function),
                fields: part.captures.iter().map(|it| fields[it]).collect(),
            }
        };
        let defers = kept.iter().enumerate().filter_map(|(field, (_, local))| Some((code.deferred(local)?, field)));
        Self {
            defers: defers.map(|(block, field)| (recipe(block), field)).collect(),
            arms: code.arms(point as usize).iter().map(recipe).collect(),
        }
    }
}

impl Machine {
    /// The closures of a waiting call's pending `defer`s, in the order in which they were reached.
    pub(super) fn defers_of(&mut self, call: u32) -> Vec<Root> {
        let (tasks, heap) = (&mut self.world.tasks, &mut self.heap);
        if !tasks.may_have_defers(heap, call) {
            return Vec::new();
        }
        let recipes = tasks.recipes_of(heap, call);
        let record = tasks.record_of(heap, call);
        let pending = recipes.defers.iter().filter(|(_, field)| matches!(record.get(*field), Value::Bool(true)));
        pending.map(|(recipe, _)| recipe.make(heap, &record)).collect()
    }

    /// The same for a stalled task, with whose handle a reload has parked what they capture.
    pub(super) fn defers_of_stalled(&mut self, task: u32, defers: &[FunctionId]) -> Vec<Root> {
        let shapes = Vec::from_iter(defers.iter().map(|&defer| shape_of(&mut self.heap, defer)));
        let mut captures = vec![Vec::new(); defers.len()];
        for parked in self.world.tasks.handle(&self.heap, task).parked().values {
            // An arm that has dropped out still has the values of the `defer`s that it ran then.
            if let ParkedKey::Captured(defer, _) = parked.key
                && let Some(captures) = captures.get_mut(defer as usize)
            {
                captures.push(parked.value);
            }
        }
        shapes.into_iter().zip(captures).map(|(shape, captures)| new_closure(&self.heap, shape, captures)).collect()
    }

    pub(super) fn closure_of_arm(&self, call: u32, recipe: &Recipe) -> Root {
        recipe.make(&self.heap, &self.world.tasks.record_of(&self.heap, call))
    }
}

impl Recipe {
    fn make<'h>(&self, heap: &'h Heap, record: &StructValue<'h>) -> Root {
        new_closure(heap, self.shape, self.fields.iter().map(|&field| record.get(field)).collect())
    }
}

fn shape_of(heap: &mut Heap, function: FunctionId) -> ClosureShape {
    let function = heap.schema().function(function).clone();
    heap.closure_shape(&function)
}

/// A `defer` has to run even if the heap is full, so this ignores the limit.
fn new_closure<'h>(heap: &'h Heap, shape: ClosureShape, captures: Vec<Value<'h>>) -> Root {
    let closure = heap.past_the_limit(|| {
        let closure = FunctionValue::closure(heap, shape, &heap.typing().new_struct(shape.record, captures)?)?;
        heap.root(&Value::Function(closure.expect("the program has the function")))
    });
    closure.expect("the values are of the types that it captures")
}
