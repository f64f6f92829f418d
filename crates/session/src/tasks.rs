//! Lists the tasks for someone at the prompt.

use std::fmt::Write;

use bpvm::internal::{heap, machine};
use bpvm::{Context, Result};
use bpvm_bytecode::disasm;
use bpvm_object::{Root, Schema};
use bpvm_vm::{AwaitSite, Awaiting, Calls, WaitingCall};

/// For each task, what it waits for, and a line for each of its calls, innermost first.
pub fn describe_tasks(cx: &mut Context) -> Result<String> {
    machine(cx).drop_garbage_tasks();
    let tasks = machine(cx).list_tasks().tasks;
    let (heap, schema, mut text) = (heap(cx), heap(cx).schema(), String::new());
    let quote = |root: &Root| heap.get(root).quote(heap);
    for task in tasks {
        let wait = match &task.awaiting {
            Awaiting::Until(time) => format!("{:?} s more", (((time - cx.time()) * 1e6).round() / 1e6).max(0.0)),
            Awaiting::Event(object, event) => format!("{}.{event}", quote(object)?),
            Awaiting::Task(other) => quote(other)?,
            Awaiting::Emitted(event, _) => format!("the next frame, as `{event}` was emitted"),
        };
        let (state, lines): (_, Vec<_>) = match &task.calls {
            Calls::Stalled(stall) => {
                (format!("is stalled: {}", stall.reason), stall.places.iter().map(stalled_call).collect())
            }
            Calls::Live(calls) => {
                (format!("waits for {wait}"), calls.iter().filter_map(|call| live_call(schema, call)).collect())
            }
        };
        _ = writeln!(text, "{} {state}", quote(&task.handle)?);
        for line in lines.iter().rev() {
            _ = writeln!(text, "    {line}");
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
    let span = function.point_span(call.point)?;
    let (file, source) = (&sources[span.file], disasm::abridged(sources.text(span).lines().next()?));
    let (name, place) = (function.qualified_name(), file.location(span.start));
    Some(format!("{name} at {}:{}:{}: {source}", file.path(), place.line, place.column))
}
