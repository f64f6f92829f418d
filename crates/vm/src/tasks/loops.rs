//! The loops over arrays that tasks wait in.
//!
//! While a call waits, the heap keeps the place of each such loop, and moves it as the array changes. A reload or a save
//! knows the place only as locals: `x:array`, `x:index` and `x:visited`, which has a `1` or a `0` for each element from
//! the index on. This turns one form into the other.

use bpvm_bytecode::{LocalName, LoopPart};
use bpvm_object::{Array, FunctionId, Heap, Object, ParkedKey, Progress, StructValue, SuspendedLoops, Value};

use super::Tasks;

/// A local of one of a task's calls.
struct Local<'h> {
    /// It tells apart the calls whose locals are parked with one handle.
    depth: u32,
    name: LocalName,
    value: Value<'h>,
}

impl Tasks {
    /// Has each loop of a task follow its array, from the place that its locals give.
    pub(super) fn open_loops(&mut self, heap: &Heap, task: u32) {
        let (records, mut next) = (self.records(heap), self.tasks[task].innermost);
        while let Some(position) = next {
            let call = &mut self.calls[position];
            if let Some(Value::Struct(record)) = records.get(position as usize)
                && record.fields().any(|field| matches!(field, Value::Array(_)))
            {
                call.loops = open(heap, &kept_locals(heap, call.function, call.point, &record));
            }
            next = call.caller;
        }
        let handle = self.handle(heap, task);
        if handle.has_parked() {
            self.parked_loops.extend(open(heap, &parked_locals(handle)).map(|loops| (task, loops)));
        }
    }

    pub(super) fn close_parked_loops(&mut self, heap: &Heap, task: u32) {
        if let Some(loops) = self.parked_loops.remove(&task) {
            heap.loops().close_suspended(loops);
        }
    }

    /// Closes the loops of every task.
    pub(super) fn close_loops(&mut self, heap: &Heap) {
        let waiting = self.calls.values_mut().filter_map(|call| call.loops.take());
        let parked = self.parked_loops.drain().map(|(_, loops)| loops);
        for loops in waiting.chain(parked) {
            heap.loops().close_suspended(loops);
        }
    }

    /// Writes the place of each loop of a task to its locals.
    pub(super) fn record_loops(&self, heap: &Heap, task: u32) {
        let (records, innermost) = (self.records(heap), self.tasks[task].innermost);
        for position in self.chain_from(innermost) {
            let (position, call) = (position as usize, &self.calls[position]);
            let Some(loops) = &call.loops else { continue };
            let Some(Value::Struct(mut record)) = records.get(position) else { continue };
            let locals = kept_locals(heap, call.function, call.point, &record);
            for Local { name, value, .. } in progress_as_locals(heap, loops, &locals) {
                let field = locals.iter().position(|local| local.name == name).expect("a loop keeps all its parts");
                record.set(field, &value).expect("the part has that type");
            }
            records.overwrite_record(position, &record);
        }
        if let Some(loops) = self.parked_loops.get(&task) {
            let handle = self.handle(heap, task);
            for Local { depth, name, value } in progress_as_locals(heap, loops, &parked_locals(handle)) {
                handle.park(ParkedKey::Local(depth, name), value);
            }
        }
    }
}

fn open(heap: &Heap, locals: &[Local<'_>]) -> Option<SuspendedLoops> {
    let places = loops_in(locals).map(|(local, array, index)| {
        let visited = match part(locals, local, LoopPart::Visited) {
            Some(Value::String(text)) => text.bytes().map(|mark| mark == b'1').collect(),
            _ => Default::default(),
        };
        (array, Progress { index: usize::try_from(index).unwrap_or(usize::MAX), visited })
    });
    heap.loops().open_suspended(places.collect())
}

/// The locals that say where some loops are now.
fn progress_as_locals<'h>(heap: &'h Heap, loops: &SuspendedLoops, locals: &[Local<'h>]) -> Vec<Local<'h>> {
    let mut updated = Vec::new();
    for ((&Local { depth, ref name, .. }, ..), progress) in loops_in(locals).zip(heap.loops().progress(loops)) {
        let marks: String = progress.visited.iter().map(|&is_visited| if is_visited { '1' } else { '0' }).collect();
        let marks = heap.past_the_limit(|| heap.string(&marks)).expect("the heap has no limit");
        updated.push(Local { depth, name: name.clone(), value: Value::Int(progress.index as i64) });
        updated.push(Local { depth, name: name.with_part(LoopPart::Visited), value: marks });
    }
    updated
}

/// For each loop over an array, outermost first: the local that holds its index, the array and the index.
fn loops_in<'l, 'h>(locals: &'l [Local<'h>]) -> impl Iterator<Item = (&'l Local<'h>, Array<'h>, i64)> {
    locals.iter().filter(|local| local.name.part == Some(LoopPart::Index)).filter_map(|local| {
        match (part(locals, local, LoopPart::Array)?, &local.value) {
            (&Value::Array(array), &Value::Int(index)) => Some((local, array, index)),
            _ => None,
        }
    })
}

/// Another part of the loop that has this index.
fn part<'l, 'h>(locals: &'l [Local<'h>], index: &Local<'h>, part: LoopPart) -> Option<&'l Value<'h>> {
    let wanted = index.name.with_part(part);
    locals.iter().find(|local| local.depth == index.depth && local.name == wanted).map(|local| &local.value)
}

/// The locals in the record of a call that waits at a point of a function, in the order of its fields.
fn kept_locals<'h>(heap: &Heap, function: FunctionId, point: u32, record: &StructValue<'h>) -> Vec<Local<'h>> {
    let kept = heap.schema().function(function).code.iter().flat_map(|code| code.awaits.kept(point as usize));
    kept.zip(record.fields()).map(|((name, _), value)| Local { depth: 0, name, value }).collect()
}

fn parked_locals(handle: Object<'_>) -> Vec<Local<'_>> {
    let locals = handle.parked().values.into_iter().filter_map(|parked| match parked.key {
        ParkedKey::Local(depth, name) => Some(Local { depth, name, value: parked.value }),
        ParkedKey::Member(_)
        | ParkedKey::HiddenField(_)
        | ParkedKey::EventArgument(_)
        | ParkedKey::Captured(..)
        | ParkedKey::Forgotten => None,
    });
    locals.collect()
}
