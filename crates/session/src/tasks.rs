//! Lists the tasks for someone at the prompt.

use std::collections::HashMap;
use std::fmt::Write;

use bpvm::internal::{heap, machine};
use bpvm::{Context, Result};
use bpvm_bytecode::disasm;
use bpvm_object::{Root, Schema};
use bpvm_vm::{AwaitSite, Awaiting, Calls, WaitingCall, WaitingTask};

/// Races can nest to any depth, and the text must not grow with the square of that.
const MOST_INDENTS: usize = 8;

/// For each task, what it waits for, and a line for each of its calls, innermost first. The arms of a race follow their task.
pub fn describe_tasks(cx: &mut Context) -> Result<String> {
    machine(cx).drop_garbage_tasks();
    let tasks = machine(cx).list_tasks().tasks;
    let (heap, schema, mut text) = (heap(cx), heap(cx).schema(), String::new());
    let quote = |root: &Root| heap.get(root).quote(heap);
    let mut arms: HashMap<u64, Vec<&WaitingTask>> = HashMap::new();
    for (task, arm) in tasks.iter().filter_map(|task| Some((task, task.arm.as_ref()?))) {
        arms.entry(heap.object_in(&arm.racer).word()).or_default().push(task);
    }
    let mut pending = Vec::from_iter(tasks.iter().rev().filter(|task| task.arm.is_none()).map(|task| (task, 0)));
    while let Some((task, depth)) = pending.pop() {
        let own_arms = arms.remove(&heap.object_in(&task.handle).word()).unwrap_or_default();
        pending.extend(own_arms.into_iter().rev().map(|arm| (arm, depth + 1)));
        let wait = match &task.awaiting {
            Awaiting::Until(time) => format!("{:?} s more", (((time - cx.time()) * 1e6).round() / 1e6).max(0.0)),
            Awaiting::Event(object, event) => format!("{}.{event}", quote(object)?),
            Awaiting::Task(other) => quote(other)?,
            Awaiting::Emitted(event, _) => format!("the next frame, as `{event}` was emitted"),
            Awaiting::Race => "the first of its arms".into(),
            Awaiting::Nothing => "nothing, as its object was destroyed".into(),
        };
        let (state, lines): (_, Vec<_>) = match &task.calls {
            Calls::Stalled(stall) => {
                (format!("is stalled: {}", stall.reason), stall.places.iter().map(stalled_call).collect())
            }
            Calls::Live(calls) => {
                (format!("waits for {wait}"), calls.iter().filter_map(|call| live_call(schema, call)).collect())
            }
        };
        let indent = "    ".repeat(depth.min(MOST_INDENTS));
        let name = if task.arm.is_some() { "an arm".into() } else { quote(&task.handle)? };
        _ = writeln!(text, "{indent}{name} {state}");
        for line in lines.iter().rev() {
            _ = writeln!(text, "{indent}    {line}");
        }
    }
    Ok(if text.is_empty() { "no tasks\n".into() } else { text })
}

/// A stalled call has no place in the program's sources, so only its `await` is shown.
fn stalled_call(place: &AwaitSite) -> String {
    format!("{}: {}", place.function, disasm::abridged(&place.outline.awaits[place.point].text))
}

fn live_call(schema: &Schema, call: &WaitingCall) -> Option<String> {
    let (function, sources) = (schema.function(call.function), &schema.program().sources);
    let span = function.point_span(call.point).filter(|_| !function.is_prelude())?;
    let (file, source) = (&sources[span.file], disasm::abridged(sources.text(span).lines().next()?));
    let (name, place) = (function.qualified_name(), file.location(span.start));
    Some(format!("{name} at {}:{}:{}: {source}", file.path(), place.line, place.column))
}
