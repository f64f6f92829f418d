//! The commands that begin with `:`. One table serves dispatch, `:help` and completion.

use std::io::Write;

use bpvm::{Error, Vm};
use bpvm_session::Notice;

use super::{Shell, inspect};
use crate::report::{self, Failure, Outcome};
use crate::{layout, run, saves, screen};

pub struct Command {
    pub name: &'static str,
    /// What follows the name. One in brackets may be left out.
    pub argument: &'static str,
    help: &'static str,
    run: fn(&mut Shell, &mut Vm, &str) -> Outcome,
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("begin", "", Shell::begin, "Take the lines up to :end as one input"),
    command("end", "", Shell::end, "Run the lines since :begin"),
    command("load", "FILE", Shell::load, "Add a file to the program"),
    command("reload", "", Shell::reload, "Read all files again"),
    command("plan", "", Shell::plan, "Show what :reload would do"),
    command("remove", "NAME", Shell::remove, "Remove a declaration"),
    command("undo", "", Shell::undo, "Go back to the program before the last change"),
    command("tick", "[N]", Shell::tick, "Run N frames of 1/60 s"),
    command("inspect", "EXPR", Shell::inspect, "Show an object's values, changed and parked ones marked"),
    command("instances", "CLASS", Shell::instances, "List the live objects of a class"),
    command("tasks", "", Shell::tasks, "Show where each task waits"),
    command("resolve", "CLASS.member", Shell::resolve, "Walk the class chain up to a member"),
    command("layout", "CLASS", Shell::layout, "Show the offset, size and default of each property"),
    command("disasm", "NAME", Shell::disasm, "Show the bytecode of a function, method or class"),
    command("type", "EXPR", Shell::type_of, "Show an expression's type without running it"),
    command("save", "FILE", Shell::save, "Write the world to a file"),
    command("restore", "FILE", Shell::restore, "Replace the world with a saved one"),
    command("help", "", Shell::help, "Show this list"),
    command("quit", "", Shell::quit, "Leave"),
];

const fn command(
    name: &'static str,
    argument: &'static str,
    run: fn(&mut Shell, &mut Vm, &str) -> Outcome,
    help: &'static str,
) -> Command {
    Command { name, argument, help, run }
}

impl Shell {
    pub(super) fn run_command(&mut self, vm: &mut Vm, name: &str, argument: &str) -> Outcome {
        let Some(command) = COMMANDS.iter().find(|command| command.name == name) else {
            return refuse(format!("there is no command `:{name}`; `:help` lists them"));
        };
        if argument.is_empty() != command.argument.is_empty() && !command.argument.starts_with('[') {
            return refuse(format!("`:{name}` is written as `{}`", command.usage()));
        }
        let argument = match command.argument {
            "EXPR" => argument,
            "FILE" => argument.strip_prefix('"').and_then(|path| path.strip_suffix('"')).unwrap_or(argument),
            _ => argument.split_once("//").map_or(argument, |(argument, _comment)| argument.trim_end()),
        };
        (command.run)(self, vm, argument)
    }

    pub(super) fn reload(&mut self, vm: &mut Vm, _: &str) -> Outcome {
        if let Some(path) = self.unloaded.clone() {
            return self.load(vm, &path);
        }
        let notice = self.session.reload(vm)?;
        self.note_reload(&notice);
        self.show_requested_change(notice)
    }

    fn begin(&mut self, _: &mut Vm, _: &str) -> Outcome {
        self.unfinished.is_in_block = true;
        Ok(())
    }

    fn end(&mut self, _: &mut Vm, _: &str) -> Outcome {
        refuse("`:end` has no `:begin` before it".into())
    }

    fn load(&mut self, vm: &mut Vm, path: &str) -> Outcome {
        let notice = self.session.load(vm, path)?;
        self.note_reload(&notice);
        self.unloaded = None;
        self.show_notice(notice);
        Ok(())
    }

    fn plan(&mut self, vm: &mut Vm, _: &str) -> Outcome {
        let notice = self.session.plan(vm)?;
        self.show_requested_change(notice)
    }

    fn remove(&mut self, vm: &mut Vm, name: &str) -> Outcome {
        let notice = self.session.remove(vm, name)?;
        self.note_reload(&notice);
        self.show_requested_change(notice)
    }

    fn undo(&mut self, vm: &mut Vm, _: &str) -> Outcome {
        let notice = self.session.undo(vm)?;
        self.note_reload(&notice);
        self.show_requested_change(notice)
    }

    fn tick(&mut self, vm: &mut Vm, count: &str) -> Outcome {
        let Ok(count) = (if count.is_empty() { Ok(1) } else { count.parse::<u64>() }) else {
            return refuse(format!("`:tick` needs a whole number of frames, not `{count}`"));
        };
        // An interrupt in the middle of a frame would fail whichever actor happened to be running.
        self.control_c.deferring(|| self.run_frames(vm, count))
    }

    fn run_frames(&self, vm: &mut Vm, count: u64) -> Outcome {
        for done in 0..count {
            if self.control_c.is_pressed() {
                return refuse(format!("interrupted after {done} frames"));
            }
            if let Some(watchdog) = &self.watchdog {
                watchdog.restart();
            }
            let errors = vm.step(run::FRAME_SECONDS);
            if !errors.is_empty() {
                return Err(Failure::Errors(errors));
            }
        }
        Ok(())
    }

    fn inspect(&mut self, vm: &mut Vm, expression: &str) -> Outcome {
        match self.evaluate(vm, expression)? {
            Some(value) => print(&inspect::value(vm, &value)?),
            None => refuse(format!("`{expression}` has no value to inspect")),
        }
    }

    fn instances(&mut self, vm: &mut Vm, class: &str) -> Outcome {
        print(&inspect::instances(vm, class)?)
    }

    fn tasks(&mut self, vm: &mut Vm, _: &str) -> Outcome {
        print(&bpvm_session::describe_tasks(vm)?)
    }

    fn resolve(&mut self, vm: &mut Vm, path: &str) -> Outcome {
        let Some((class, member)) = path.rsplit_once('.') else {
            return refuse("`:resolve` is written as `:resolve CLASS.member`".into());
        };
        print(&inspect::resolve(vm, &vm.class(class)?, member)?)
    }

    fn layout(&mut self, vm: &mut Vm, class: &str) -> Outcome {
        print(&layout::describe(vm, &vm.class(class)?)?)
    }

    fn disasm(&mut self, vm: &mut Vm, name: &str) -> Outcome {
        print(&bpvm_session::disassemble_named(vm, name)?)
    }

    fn type_of(&mut self, vm: &mut Vm, expression: &str) -> Outcome {
        print(&(self.session.type_of(vm, expression, self.first_line)? + "\n"))
    }

    fn save(&mut self, vm: &mut Vm, path: &str) -> Outcome {
        // A file that does not compile yet is no part of the VM's program.
        saves::check_is_no_script(path.as_ref(), self.unloaded.as_deref())?;
        saves::write(vm, path.as_ref())?;
        self.session.note_save();
        Ok(())
    }

    fn restore(&mut self, vm: &mut Vm, path: &str) -> Outcome {
        let report = saves::read(path.as_ref(), |file| self.session.restore(vm, file))?;
        let notice = self.session.notice_of(report);
        self.note_reload(&notice);
        self.show_notice(notice);
        Ok(())
    }

    fn help(&mut self, _: &mut Vm, _: &str) -> Outcome {
        print("Type declarations and statements. Declaring a name again reloads it under the live objects.\n\n")?;
        COMMANDS.iter().try_for_each(|command| print(&format!("  {:22} {}\n", command.usage(), command.help)))
    }

    fn quit(&mut self, _: &mut Vm, _: &str) -> Outcome {
        self.has_quit = true;
        Ok(())
    }

    /// Shows a notice, and says "no changes" if it has none, since the user asked for this change with a command.
    fn show_requested_change(&mut self, notice: Notice) -> Outcome {
        if notice.report.is_empty() {
            report::changes("no changes");
        }
        self.show_notice(notice);
        Ok(())
    }
}

impl Command {
    fn usage(&self) -> String {
        format!(":{} {}", self.name, self.argument).trim_end().into()
    }
}

fn print(text: &str) -> Outcome {
    Ok(screen::Stdout.write_all(text.as_bytes())?)
}

fn refuse(message: String) -> Outcome {
    Err(Error::new(message).into())
}
