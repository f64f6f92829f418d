//! A REPL session takes any lines and goes on with a well-typed heap. It drives the session behind the command, so no
//! input can name a file.

use bpvm_grammar::is_complete;
use bpvm_session::{Notice, Session};

use super::Tally;
use crate::generate::{self, CASES};
use crate::host::{Finding, Host};
use crate::mutate::{self, SCRIPTS, TRANSCRIPTS, sample};
use crate::random::Random;

pub fn input(random: &Random) -> String {
    if random.percent(15) {
        return generated_session(random);
    }
    let part = |_| match random.within(0..10) {
        0 | 1 => session_of(sample(random, &SCRIPTS)),
        _ => sample(random, &TRANSCRIPTS).into(),
    };
    let text: String = (0..random.within(1..=2)).map(part).collect();
    (0..random.within(1..24)).fold(text, |text, _| mutate(random, &text))
}

/// A session that enters a whole program and runs it.
pub fn session_of(source: &str) -> String {
    format!(":begin\n{source}\n:end\nmain()\n")
}

/// Enters the versions of a generated program, with statements, saves and undoing between them.
fn generated_session(random: &Random) -> String {
    let mut text = String::new();
    for (source, inputs) in generate::versions_with_inputs(random.seed(), random.within(1..=3)) {
        text += &format!(":begin\n{source}\n:end\ncase{}()\n", random.within(0..CASES));
        for input in inputs.lines() {
            text.extend([input, "\n", random.word(":save :restore :tick :tick :undo dump() refill() refill()"), "\n"]);
        }
    }
    text
}

/// Changes the text, or adds a command about one of its names.
pub fn mutate(random: &Random, text: &str) -> String {
    if random.percent(50) {
        return mutate::source(random, text, sample(random, &TRANSCRIPTS));
    }
    let command = random.word(":undo :undo :undo :remove :remove :tick :save :restore :instances :disasm :type");
    let names = mutate::tokens(text).into_iter().filter(|it| it.starts_with(char::is_alphabetic));
    let line = format!("{command} {}", random.pick(names).unwrap_or(""));
    let mut lines: Vec<&str> = text.lines().collect();
    lines.insert(random.within(0..=lines.len()), &line);
    lines.join("\n")
}

pub fn check(text: &str, tally: &mut Tally) -> Result<(), Finding> {
    let mut shell = Shell { host: Host::limited(|builder| builder), session: Session::default(), save: String::new() };
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let is_taken = match line.strip_prefix(':').map(|command| command.split_once(' ').unwrap_or((command, ""))) {
            Some(("begin", _)) => {
                shell.enter(&lines.by_ref().take_while(|line| *line != ":end").collect::<Vec<_>>().join("\n"))?
            }
            Some((command, argument)) => shell.obey(command, argument)?,
            None => {
                // The limit keeps one open bracket from swallowing the rest of the session.
                let (mut input, mut more) = (format!("{line}\n"), lines.by_ref().take(12));
                while let Some(line) = (!is_complete(&input)).then(|| more.next()).flatten() {
                    input.extend([line, "\n"]);
                }
                shell.enter(&input)?
            }
        };
        tally.add(if is_taken { "inputs taken" } else { "inputs refused" }, 1);
        shell.host.verify()?;
    }
    Ok(())
}

struct Shell {
    host: Host,
    session: Session,
    save: String,
}

impl Shell {
    fn enter(&mut self, text: &str) -> Result<bool, Finding> {
        let Self { host, session, .. } = self;
        let Some((notice, pending)) = host.attempt(|vm| session.enter(vm, text, 1))? else { return Ok(false) };
        host.note(&notice.errors)?;
        host.attempt(|vm| session.run(vm, pending)?.map(|value| value.text(vm)).transpose())?;
        Ok(true)
    }

    fn obey(&mut self, command: &str, argument: &str) -> Result<bool, Finding> {
        let Self { host, session, save } = self;
        let notice: Option<Notice> = match command {
            "undo" => host.attempt(|vm| session.undo(vm))?,
            "remove" => host.attempt(|vm| session.remove(vm, argument))?,
            "restore" => {
                let report = host.attempt(|vm| session.restore(vm, &mut save.as_bytes()))?;
                report.map(|report| session.notice_of(report))
            }
            "save" => {
                let Some(text) = host.save()? else { return Ok(false) };
                *save = text;
                session.note_save();
                return Ok(true);
            }
            "tick" => return host.step().map(|()| true),
            "inspect" => return self.enter(argument),
            "type" => return Ok(host.attempt(|vm| session.type_of(vm, argument, 1))?.is_some()),
            "instances" => return Ok(host.attempt(|vm| bpvm_session::instances(vm, argument))?.is_some()),
            "disasm" => return Ok(host.attempt(|vm| bpvm_session::disassemble_named(vm, argument))?.is_some()),
            _ => None,
        };
        notice.map_or(Ok(false), |notice| host.note(&notice.errors).map(|()| true))
    }
}
