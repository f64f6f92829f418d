//! Lists the tasks for someone at the prompt.

use std::fmt::Write;

use bpvm_bytecode::{Outline, disasm};
use bpvm_object::Root;
use bpvm_vm::{Awaiting, Calls};

use crate::{Context, Result};

/// For each task, what it waits for, and a line for each of its calls, innermost first.
pub fn describe_tasks(cx: &Context) -> Result<String> {
    let (heap, schema, mut text) = (cx.heap(), cx.heap().schema(), String::new());
    let quote = |root: &Root| heap.quote(&heap.get(root));
    for task in cx.machine.list_tasks().tasks {
        let wait = match &task.awaiting {
            Awaiting::Until(time) => format!("{:?} s more", (((time - cx.time()) * 1e6).round() / 1e6).max(0.0)),
            Awaiting::Event(object, event) => format!("{}.{event}", quote(object)?),
            Awaiting::Task(other) => quote(other)?,
        };
        let at =
            |outline: &Outline, point: usize| (outline.qualified_name(), disasm::abridged(&outline.awaits[point].text));
        let (state, lines): (_, Vec<_>) = match &task.calls {
            Calls::Stalled(stall) => {
                let lines = stall.places.iter().map(|place| at(&place.outline, place.point));
                (format!("is stalled: {}", stall.reason), lines.map(|(name, text)| format!("{name}: {text}")).collect())
            }
            Calls::Live(calls) => {
                let lines = calls.iter().filter_map(|call| {
                    let (function, sources) = (schema.function(call.function), &schema.program().sources);
                    let span = function.code.as_ref()?.await_span(call.point);
                    let (file, source) = (&sources[span.file], disasm::abridged(sources.text(span).lines().next()?));
                    let place = file.location(span.start);
                    Some(format!(
                        "{} at {}:{}:{}: {source}",
                        function.qualified_name(),
                        file.path(),
                        place.line,
                        place.column
                    ))
                });
                (format!("waits for {wait}"), lines.collect())
            }
        };
        _ = writeln!(text, "{} {state}", quote(&task.handle)?);
        lines.iter().rev().for_each(|line| _ = writeln!(text, "    {line}"));
    }
    Ok(if text.is_empty() { "no tasks\n".into() } else { text })
}
