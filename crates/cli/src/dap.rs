//! `bps dap`: a debug adapter on standard input and output. It launches a program as `bps run` does, or attaches to a game.

use std::io;

use bpvm::internal;
use bpvm_debugger::{Client, Launch};
use clap::{Args, FromArgMatches};
use serde_json::Value;

use crate::report::{self, Failure, Outcome};
use crate::run::Run;

/// The options of `bps run` that make no sense under a debugger.
const NOT_FOR_LAUNCH: [&str; 2] = ["debug", "wait-for-debugger"];

#[derive(clap::Args)]
pub struct Dap {}

impl Dap {
    pub fn execute(self) -> Outcome {
        let Some(client) = Client::greet(io::stdin(), io::stdout(), None) else { return Ok(()) };
        if client.wants_to_attach() {
            client.relay();
            return Ok(());
        }
        match run_for(client.arguments()) {
            Ok(run) => launch(client, run),
            Err(reason) => {
                client.refuse(&reason);
                client.see_off();
            }
        }
        Ok(())
    }
}

fn launch(client: Client, mut run: Run) {
    report::send_to_editor(client.outbox());
    let (is_set, stop) = (|name: &str| client.arguments()[name] == true, run.stop.clone());
    let on_leave = Box::new(move || stop.request_or_exit());
    let launch = Launch { stops_on_entry: is_set("stopOnEntry"), never_stops: is_set("noDebug"), on_leave };
    run.is_launched = true;
    run.debugging.set(internal::launched_debugger(client, launch));
    let outcome = run.execute();
    let reason = match &outcome {
        Err(Failure::Errors(errors)) if let Some(first) = errors.first() => first.to_string(),
        _ => "the program could not be started: its output says why".into(),
    };
    let status = outcome.map_or_else(Failure::show, |()| 0);
    if let Some(debugger) = run.debugging.take() {
        internal::finish_debugger(debugger, status, &reason);
    }
}

/// Turns the arguments of a `launch` into a command line, so that each means and is checked as it is there.
fn run_for(arguments: &Value) -> Result<Run, String> {
    let program = arguments["program"].as_str().ok_or("`launch` needs a `program`: the path of a .bps file")?;
    if let Some(folder) = arguments["cwd"].as_str() {
        std::env::set_current_dir(folder).map_err(|cause| format!("cannot run in `{folder}`: {cause}"))?;
    }
    let command = Run::augment_args(clap::Command::new("launch").no_binary_name(true));
    // A path that begins with a dash would pass for a flag.
    let mut words = vec![if program.starts_with('-') { format!("./{program}") } else { program.into() }];
    // `maxMemory`, `max_memory` and `max-memory` are one option. Editors add keys of their own, which are none.
    let plain = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    for (key, value) in arguments.as_object().into_iter().flatten() {
        let mut flags = command.get_arguments().filter_map(|argument| argument.get_long());
        match (flags.find(|flag| plain(flag) == plain(key) && !NOT_FOR_LAUNCH.contains(flag)), value) {
            (None, _) | (_, Value::Null | Value::Bool(false)) => {}
            (Some(flag), Value::Bool(true)) => words.push(format!("--{flag}")),
            (Some(flag), value) => words.push(format!("--{flag}={}", as_word(key, value)?)),
        }
    }
    words.push("--".into());
    match &arguments["args"] {
        Value::Null => {}
        Value::Array(all) => {
            words.extend(all.iter().map(|value| as_word("args", value)).collect::<Result<Vec<_>, _>>()?)
        }
        _ => return Err("`args` has to be a list".into()),
    }
    let run = command.try_get_matches_from(words).and_then(|matches| Run::from_arg_matches(&matches));
    run.map_err(|error| error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into())
}

fn as_word(key: &str, value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(format!("`{key}` takes a string or a number, and not {value}")),
    }
}
