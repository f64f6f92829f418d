//! The loops over arrays that tasks wait in.
//!
//! While a call waits, the heap keeps the place of each such loop, and moves it as the array changes. A reload or a save
//! knows the place only as locals: `x:array`, `x:index` and `x:visited`, which has a `1` or a `0` for each element from
//! the index on. This turns one form into the other.

use bpvm_bytecode::Name;
use bpvm_object::{Heap, Object, Progress, StructValue, Value, WaitingLoops};

use super::Tasks;

type Locals<'h> = Vec<(Name, Value<'h>)>;

impl Tasks {
    /// Has every loop follow its array, from the place that its locals give.
    pub(super) fn open_loops(&mut self, heap: &Heap) {
        let records = self.records(heap);
        for (position, call) in self.calls.iter_mut() {
            if let Some(Value::Struct(record)) = records.get(position)
                && record.structure().own_properties().iter().any(|field| is_index(&field.def.name))
            {
                call.loops = open(heap, &fields(&record));
            }
        }
        for (task, _) in self.tasks.iter() {
            let handle = self.handle(heap, task as u32);
            if handle.has_parked() {
                self.parked_loops.extend(open(heap, &parked_locals(handle)).map(|loops| (task as u32, loops)));
            }
        }
    }

    pub(super) fn close_loops(&mut self, heap: &Heap) {
        let waiting = self.calls.iter_mut().filter_map(|(_, call)| call.loops.take());
        let parked = self.parked_loops.drain().map(|(_, loops)| loops);
        waiting.chain(parked).for_each(|loops| heap.close_waiting_loops(loops));
    }

    /// Writes the place of every loop to its locals.
    pub(super) fn record_loops(&self, heap: &Heap) {
        let records = self.records(heap);
        for (position, call) in self.calls.iter() {
            let Some(loops) = &call.loops else { continue };
            let Some(Value::Struct(mut record)) = records.get(position) else { continue };
            for (name, value) in places(heap, loops, &fields(&record)) {
                let field = record.position(&name).expect("a loop keeps all its parts");
                record.set(field, &value).expect("the part has that type");
            }
            records.overwrite_record(position, &record);
        }
        for (&task, loops) in &self.parked_loops {
            let handle = self.handle(heap, task);
            for (name, value) in places(heap, loops, &parked_locals(handle)) {
                handle.park(name, value);
            }
        }
    }
}

fn open(heap: &Heap, locals: &Locals<'_>) -> Option<WaitingLoops> {
    let places = loops_in(locals).map(|(name, array, index)| {
        let visited = match part(locals, name, ":visited") {
            Some(Value::String(text)) => text.bytes().map(|mark| mark == b'1').collect(),
            _ => Default::default(),
        };
        (array, Progress { index: usize::try_from(index).unwrap_or(usize::MAX), visited })
    });
    heap.open_waiting_loops(places.collect())
}

/// The locals that say where some loops are now.
fn places<'h>(heap: &'h Heap, loops: &WaitingLoops, locals: &Locals<'h>) -> Locals<'h> {
    let mut places = Vec::new();
    for ((name, ..), progress) in loops_in(locals).zip(heap.loops().progress(loops)) {
        let marks: String = progress.visited.iter().map(|&is_visited| if is_visited { '1' } else { '0' }).collect();
        let marks = heap.past_the_limit(|| heap.string(&marks)).expect("the heap has no limit");
        places.push((name.clone(), Value::Int(progress.index as i64)));
        places.push((name.replace(":index", ":visited").into(), marks));
    }
    places
}

/// For each loop over an array, outermost first: the name of its index, the array and the index.
fn loops_in<'l, 'h>(locals: &'l Locals<'h>) -> impl Iterator<Item = (&'l Name, bpvm_object::Array<'h>, i64)> {
    locals.iter().filter(|(name, _)| is_index(name)).filter_map(|(name, index)| {
        match (part(locals, name, ":array")?, index) {
            (&Value::Array(array), &Value::Int(index)) => Some((name, array, index)),
            _ => None,
        }
    })
}

/// Whether a kept local is the index of a loop over an array.
pub(crate) fn is_index(name: &str) -> bool {
    name.contains(":index")
}

/// Another part of the loop that has this index.
fn part<'l, 'h>(locals: &'l Locals<'h>, index: &str, part: &str) -> Option<&'l Value<'h>> {
    let wanted = index.replace(":index", part);
    locals.iter().find(|(name, _)| **name == *wanted).map(|(_, value)| value)
}

fn fields<'h>(record: &StructValue<'h>) -> Locals<'h> {
    record.structure().own_properties().iter().map(|field| field.def.name.clone()).zip(record.fields()).collect()
}

fn parked_locals(handle: Object<'_>) -> Locals<'_> {
    handle.parked().values.into_iter().map(|parked| (parked.name, parked.value)).collect()
}
