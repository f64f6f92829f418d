//! A running program that a test can edit, poke and ask questions of. The heap is verified after every change.

use std::sync::{Arc, Mutex};

use bpvm::{Builder, Report, Vm, internal};

pub const PROGRAM: &str = "game.bps";
const PROBE: &str = "probe.bps";

pub struct Live {
    pub vm: Vm,
    printed: Arc<Mutex<Vec<String>>>,
}

impl Live {
    #[track_caller]
    pub fn new(source: &str) -> Self {
        Self::with(Vm::builder(), source)
    }

    #[track_caller]
    pub fn with(builder: Builder, source: &str) -> Self {
        let printed = Arc::new(Mutex::new(Vec::new()));
        let lines = printed.clone();
        let vm = builder.seed(1).on_print(move |line| lines.lock().unwrap().push(line.to_owned())).build().unwrap();
        let mut live = Self { vm, printed };
        live.edit(source);
        live
    }

    #[track_caller]
    pub fn edit(&mut self, source: &str) -> String {
        let report = self.vm.load_source(PROGRAM, source).unwrap();
        self.verify();
        report.to_string()
    }

    #[track_caller]
    pub fn run(&mut self, statements: &str) {
        self.vm.load_source(PROBE, &format!("fn probe() {{ {statements} }}")).unwrap();
        self.vm.call_function::<()>("probe", ()).unwrap();
        self.vm.load_source(PROBE, "fn probe() { }").unwrap();
    }

    /// What each expression prints, with a space between two.
    #[track_caller]
    pub fn show(&mut self, expressions: &[&str]) -> String {
        self.take_printed();
        self.run(&expressions.iter().map(|expression| format!("print({expression});")).collect::<String>());
        self.take_printed().join(" ")
    }

    pub fn take_printed(&mut self) -> Vec<String> {
        std::mem::take(&mut self.printed.lock().unwrap())
    }

    #[track_caller]
    pub fn save(&self) -> String {
        let mut bytes = Vec::new();
        self.vm.save(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[track_caller]
    pub fn restore(&mut self, save: &str) -> Report {
        let report = self.vm.restore(save.as_bytes()).unwrap();
        self.verify();
        report
    }

    #[track_caller]
    pub fn verify(&mut self) {
        self.vm.collect_garbage();
        internal::machine(&mut self.vm).heap().verify().unwrap();
    }
}

/// Runs `setup` under one program, then gets to the other both by a reload and by a save. Each must show `expected`.
#[track_caller]
pub fn check(before: &str, setup: &str, after: &str, expressions: &[&str], expected: &str) {
    let mut live = Live::new(before);
    live.run(setup);
    let mut restored = Live::new(after);
    restored.restore(&live.save());
    live.edit(after);
    assert_eq!(live.show(expressions), expected, "after a reload to:\n{after}");
    assert_eq!(restored.show(expressions), expected, "after a restore into:\n{after}");
}
