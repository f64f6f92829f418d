//! Ten times the declarations should take about ten times as long to reload, to type into the REPL, and to restore a save into.

use std::time::Instant;

use bpvm::Vm;
use bpvm_session::Session;

use crate::error::Error;
use crate::measure::median;
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite = Suite {
    title: "Growth of reloads and restores: time at the larger size, and ratio to a tenth of that size",
    benchmarks: |_| Ok(CASES.iter().map(|case| case.name.into()).collect()),
    run,
};

/// An edit to a program. In both versions, what is between `<<` and `>>` is repeated, with `#` for its number and `^` for
/// the next. `$` is the number of repeats.
struct Case {
    name: &'static str,
    /// The larger number of repeats.
    size: usize,
    /// Its `main` builds the world.
    before: &'static str,
    /// Its `check` fails unless the world has come through.
    after: &'static str,
}

const CASES: &[Case] = &[
    Case {
        name: "rename_in_each_class",
        size: 10_000,
        before: "<<class C# { var hp = -1; } var o#: C#;>> fn main() { <<o# = new C#(hp: #);>> }",
        after: r#"<<class C# { @was("hp") var health = -1; } var o#: C#;>> fn check() { assert_eq(o7.health, 7); }"#,
    },
    Case {
        name: "replace_classes",
        size: 10_000,
        before: "<<class C# { var a# = 0; }>> var all: [any]; fn main() { all = [<<new C#(a#: 1),>>]; }",
        after: "<<class D# { var b# = 0; }>> var all: [any]; fn check() { assert_eq(all.len(), $); }",
    },
    Case {
        name: "hoist_a_property",
        size: 10_000,
        before: "class Base { } <<class C# extends Base { var hp = -1; }>> var all: [Base];
            fn main() { all = [<<new C#(hp: #),>>]; }",
        after: "class Base { var hp = -1; } <<class C# extends Base { }>> var all: [Base];
            fn check() { assert_eq(all[7].hp, 7); }",
    },
    Case {
        name: "rename_properties",
        size: 9_000,
        before: "class C { <<var a# = -1;>> } var o: C; fn main() { o = new C(<<a#: #,>>); }",
        after: r#"class C { <<@was("a#") var b# = -1;>> } var o: C; fn check() { assert_eq(o.b7, 7); }"#,
    },
    Case {
        name: "park_properties",
        size: 9_000,
        before: "class C { <<var a# = -1;>> } var o: C; fn main() { o = new C(<<a#: #,>>); }",
        after: r#"class C { <<var b# = "";>> } var o: C; fn check() { assert_eq(o.parked("a7") as int, 7); }"#,
    },
    Case {
        name: "change_default_lines",
        size: 9_000,
        before: "class B { <<var a# = 1;>> } class C extends B { <<default a# = 2;>> } var o: C; fn main() { o = new C(); }",
        after: r#"class B { <<@was("a#") var b# = 1;>> } class C extends B { <<default b# = 3;>> } var o: C;
            fn check() { assert_eq(o.b7, 3); }"#,
    },
    Case {
        name: "rename_globals",
        size: 20_000,
        before: "<<var a# = -1;>> fn main() { <<a# = #;>> }",
        after: r#"<<@was("a#") var b# = -1;>> fn check() { assert_eq(b7, 7); }"#,
    },
    Case {
        name: "rename_variants",
        size: 20_000,
        before: "enum E { <<A#,>> } var all: [E]; fn main() { all = [<<E.A#,>>]; }",
        after: r#"enum E { <<@was("A#") B#,>> } var all: [E]; fn check() { assert_eq(all[7], E.B7); }"#,
    },
    Case {
        name: "change_linked_structs",
        size: 10_000,
        before: "<<struct S# { var next: [S^]; var n = -1; } var s#: S#;>> struct S$ { } fn main() { <<s#.n = #;>> }",
        after: "<<struct S# { var next: [S^]; var n = -1; } var s#: S#;>> struct S$ { var added = 1; }
            fn check() { assert_eq(s7.n, 7); }",
    },
    Case {
        name: "rename_components",
        size: 9_000,
        before: "class P extends Component { var n = 0; } class C { <<component a#: P;>> } var o: C;
            fn main() { o = new C(); o.a7.n = 7; }",
        after: r#"class P extends Component { var n = 0; } class C { <<@was("a#") component b#: P;>> } var o: C;
            fn check() { assert_eq(o.b7.n, 7); }"#,
    },
    Case {
        name: "rename_functions",
        size: 20_000,
        before: "<<fn a#() -> int { return #; }>> var all: [fn() -> int]; fn main() { all = [<<a#,>>]; }",
        after: r#"<<@was("a#") fn b#() -> int { return #; }>> var all: [fn() -> int]; fn check() { assert_eq(all[7](), 7); }"#,
    },
    Case {
        name: "a_task_in_each_class",
        size: 5_000,
        before: "var ended = 0; <<class C# { async fn run() { await delay(1); ended += 1; } }>>
            fn main() { <<async new C#().run();>> }",
        after: "var ended = 0; <<class C# { var added = 1; async fn run() { await delay(1); ended += added; } }>>
            fn check() { step(2); assert_eq(ended, $); }",
    },
    Case {
        name: "rename_awaited_events",
        size: 9_000,
        before: "var ended = 0; class C { <<event a#(); async fn w#() { await a#; ended += 1; }>> } var o: C;
            fn main() { o = new C(); <<async o.w#();>> }",
        after: r#"var ended = 0; class C { <<@was("a#") event b#(); async fn w#() { await b#; ended += 1; }>> } var o: C;
            fn check() { o.b7.emit(); assert_eq(ended, 1); }"#,
    },
];

/// A way to take a world from one program to the next, which gives the seconds that this took.
type Route = fn(&str, &str) -> bpvm::Result<f64>;

const ROUTES: [(&str, Route); 3] = [("Reload", reload), ("Restore", restore), ("REPL", retype)];

fn run(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let mut rows = Vec::new();
    for case in CASES.iter().filter(|case| names.iter().any(|name| name == case.name)) {
        eprintln!("Running {}", case.name);
        let mut row = vec![case.name.to_owned(), case.size.to_string()];
        for (_, route) in ROUTES {
            let time = |size: usize| {
                let (before, after) = (expand(case.before, size), expand(case.after, size));
                let seconds = (0..settings.runs.get()).map(|_| route(&before, &after));
                seconds.collect::<bpvm::Result<Vec<_>>>().map(|seconds| median(&seconds))
            };
            let (small, large) = (time(case.size / 10)?, time(case.size)?);
            row.extend([format!("{:.0} ms", large * 1e3), format!("{:.1}", large / small)]);
        }
        rows.push(row);
    }
    let columns = ROUTES.into_iter().flat_map(|(route, _)| [route, "Ratio"]);
    Ok(Table { header: ["Edit", "Size"].into_iter().chain(columns).map(String::from).collect(), rows })
}

/// The time includes compiling the new program, and wording the report.
fn reload(before: &str, after: &str) -> bpvm::Result<f64> {
    let mut vm = load(before)?;
    vm.call_function::<()>("main", ())?;
    time_and_check(&mut vm, |vm| Ok(vm.load_source("game.bps", after)?.to_string()))
}

fn restore(before: &str, after: &str) -> bpvm::Result<f64> {
    let (mut earlier, mut save) = (load(before)?, Vec::new());
    earlier.call_function::<()>("main", ())?;
    earlier.save(&mut save)?;
    time_and_check(&mut load(after)?, |vm| Ok(vm.restore(save.as_slice())?.to_string()))
}

/// Types the first program into the REPL as one input, and runs it. The time is that of typing the second over it.
fn retype(before: &str, after: &str) -> bpvm::Result<f64> {
    let (mut vm, mut session) = (Vm::builder().build()?, Session::default());
    let mut enter = |vm: &mut Vm, text: &str| {
        let (_, pending) = session.enter(vm, text, 1)?;
        session.run(vm, pending).map(drop)
    };
    enter(&mut vm, &format!("{before} main();"))?;
    // Globals that are typed again start afresh, so there is no world to check.
    let start = Instant::now();
    enter(&mut vm, &format!("{after} fn main() {{ }}"))?;
    Ok(start.elapsed().as_secs_f64())
}

fn load(source: &str) -> bpvm::Result<Vm> {
    let mut vm = Vm::builder().build()?;
    vm.load_source("game.bps", source)?;
    Ok(vm)
}

fn time_and_check(vm: &mut Vm, change: impl FnOnce(&mut Vm) -> bpvm::Result<String>) -> bpvm::Result<f64> {
    let start = Instant::now();
    std::hint::black_box(change(vm)?);
    let seconds = start.elapsed().as_secs_f64();
    vm.call_function::<()>("check", ())?;
    Ok(seconds)
}

fn expand(template: &str, repeats: usize) -> String {
    let (mut source, mut rest) = (String::new(), template);
    while let Some((once, later)) = rest.split_once("<<") {
        let (repeated, later) = later.split_once(">>").expect("each `<<` has its `>>`");
        source += once;
        for number in 0..repeats {
            source += &repeated.replace('#', &number.to_string()).replace('^', &(number + 1).to_string());
            source.push('\n');
        }
        rest = later;
    }
    (source + rest).replace('$', &repeats.to_string())
}

#[test]
fn every_case_passes_its_check() {
    for case in CASES {
        for (name, route) in ROUTES {
            let outcome = route(&expand(case.before, 12), &expand(case.after, 12));
            outcome.unwrap_or_else(|error| panic!("{name} of {}: {}", case.name, error.render(false)));
        }
    }
}
