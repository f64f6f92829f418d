//! Lists the tasks for someone at the prompt.

use std::collections::HashMap;
use std::fmt::Write;

use bpvm::internal::{heap, machine};
use bpvm::{Context, Result};
use bpvm_bytecode::{LocalName, disasm};
use bpvm_object::{Heap, Object, ParkedKey, Root, Value};
use bpvm_vm::{Calls, Stall, TaskList, WaitingCall, WaitingTask};

/// Races can nest to any depth, and the text must not grow with the square of that.
const MOST_INDENTS: usize = 8;

/// A call, as it is shown.
struct ListedCall<'h> {
    place: String,
    locals: Vec<(LocalName, Value<'h>)>,
}

/// For each task, what it waits for, and its calls with their locals, innermost first. The arms of a race follow their task.
pub fn describe_tasks(cx: &mut Context) -> Result<String> {
    machine(cx).drop_garbage_tasks();
    let list = machine(cx).list_tasks();
    // A full heap is just when someone wants to see the tasks. Each value is cut short, so little is needed.
    heap(cx).past_the_limit(|| describe_list(cx, list))
}

fn describe_list(cx: &Context, TaskList { tasks, records, .. }: TaskList) -> Result<String> {
    let (heap, mut text) = (heap(cx), String::new());
    let quote = |root: &Root| heap.get(root).quote(heap);
    let mut arms: HashMap<u64, Vec<&WaitingTask>> = HashMap::new();
    for (task, arm) in tasks.iter().filter_map(|task| Some((task, task.arm.as_ref()?))) {
        arms.entry(heap.object_in(&arm.racer).word()).or_default().push(task);
    }
    let mut pending = Vec::from_iter(tasks.iter().rev().filter(|task| task.arm.is_none()).map(|task| (task, 0)));
    while let Some((task, depth)) = pending.pop() {
        let own_arms = arms.remove(&heap.object_in(&task.handle).word()).unwrap_or_default();
        pending.extend(own_arms.into_iter().rev().map(|arm| (arm, depth + 1)));
        let wait = task.awaiting.describe(heap, cx.time());
        let (state, calls) = match &task.calls {
            Calls::Stalled(stall) => {
                (format!("is stalled: {}", stall.reason), stalled_calls(heap.object_in(&task.handle), stall))
            }
            Calls::Live(calls) => {
                (format!("waits for {wait}"), calls.iter().filter_map(|call| live_call(heap, &records, call)).collect())
            }
        };
        let indent = "    ".repeat(depth.min(MOST_INDENTS));
        let name = if task.arm.is_some() { "an arm".into() } else { quote(&task.handle)? };
        _ = writeln!(text, "{indent}{name} {state}");
        for ListedCall { place, locals } in calls.iter().rev() {
            _ = writeln!(text, "{indent}    {place}");
            // The other locals are the hidden state of loops and `defer`s, and those that an edit has removed.
            for (name, value) in locals.iter().filter(|(name, _)| name.part.is_none() && !name.is_removed) {
                _ = writeln!(text, "{indent}        {}", describe_local(heap, name, value)?);
            }
        }
    }
    Ok(if text.is_empty() { "no tasks\n".into() } else { text })
}

/// A stalled call has no place in the program's sources, so only the text there is shown. Its locals are parked with the handle.
fn stalled_calls<'h>(handle: Object<'h>, stall: &Stall) -> Vec<ListedCall<'h>> {
    let mut calls = Vec::new();
    for place in &stall.places {
        let place = format!("{}: {}", place.function, place.text());
        calls.push(ListedCall { place, locals: Vec::new() });
    }
    for parked in handle.parked().values {
        if let ParkedKey::Local(depth, name) = parked.key
            && let Some(call) = calls.get_mut(depth as usize)
        {
            call.locals.push((name, parked.value));
        }
    }
    calls
}

/// The prelude's calls are left out, as they are in a trace.
fn live_call<'h>(heap: &'h Heap, records: &Root, call: &WaitingCall) -> Option<ListedCall<'h>> {
    let (function, sources) = (heap.schema().function(call.function), &heap.schema().program().sources);
    let span = function.point_span(call.point).filter(|_| !function.is_prelude())?;
    let (file, source) = (&sources[span.file], disasm::abridged(sources.text(span).lines().next()?));
    let (name, place) = (function.qualified_name(), file.location(span.start));
    let place = format!("{name} at {}:{}:{}: {source}", file.path(), place.line, place.column);
    Some(ListedCall { place, locals: call.locals(heap, records) })
}

fn describe_local<'h>(heap: &'h Heap, name: &LocalName, held: &Value<'h>) -> Result<String> {
    // A variable that closures share is the one element of an array.
    let shared = match held {
        Value::Array(cell) if name.is_cell => cell.parked_at(0).or_else(|| cell.get(0)),
        _ => None,
    };
    let value = shared.as_ref().unwrap_or(held).readable(heap)?.quote_start(heap.typing(), disasm::SHOWN_CHARACTERS);
    let remark = if name.shadowed_by > 0 { " (shadowed)" } else { "" };
    Ok(format!("{} = {value}{remark}", name.variable))
}
