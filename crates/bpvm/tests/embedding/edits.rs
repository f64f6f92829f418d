//! Edits of several sources at once, and paths with a scheme.

use std::io;
use std::sync::{Arc, Mutex};

use bpvm::{ErrorKind, Handle, Vm};

const MAIN: &str = r#"import "a.bps"; var unit = new Unit(); var reloads = 0; fn level() -> int { return LEVEL; }
    class Watcher { var n = 0; override fn on_reloaded() { reloads += 1; } } var watcher = new Watcher();"#;
const A: &str = "const LEVEL = 1; class Unit { var hp = 10; }";

/// A VM whose loader has these files, and the paths that it has been asked for.
fn with_files(files: &'static [(&str, &str)]) -> (Vm, Arc<Mutex<Vec<String>>>) {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let loader = move |path: &str| {
        log.lock().unwrap().push(path.to_owned());
        let found = files.iter().find(|file| file.0 == path);
        found.map(|file| file.1.to_owned()).ok_or(io::Error::from(io::ErrorKind::NotFound))
    };
    (Vm::builder().loader(loader).build().unwrap(), asked)
}

fn level(vm: &mut Vm) -> i64 {
    vm.call_function("level", ()).unwrap()
}

#[test]
fn one_edit_sets_adds_and_removes_sources_in_one_reload() {
    let (mut vm, _) = with_files(&[]);
    vm.edit_sources([("main.bps", Some(MAIN)), ("a.bps", Some(A)), ("old.bps", Some("fn old() { }"))]).unwrap();
    let unit: Handle = vm.global("unit").unwrap();
    vm.set(&unit, "hp", 7).unwrap();
    let main = MAIN.replace("a.bps", "b.bps").replace("var n = 0;", "var n = 0; var m = 0;");
    let b = A.replace("= 1;", "= 2;");
    vm.edit_sources([("main.bps", Some(&*main)), ("a.bps", None), ("b.bps", Some(&b)), ("old.bps", None)]).unwrap();
    assert_eq!((level(&mut vm), vm.get(&unit, "hp").unwrap(), vm.global("reloads").unwrap()), (2, 7, 1));
    assert_eq!(vm.call_function::<()>("old", ()).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn an_edit_that_fails_changes_nothing() {
    let (mut vm, _) = with_files(&[]);
    vm.edit_sources([("main.bps", Some(MAIN)), ("a.bps", Some(A)), ("old.bps", Some("fn old() { }"))]).unwrap();
    let a = A.replace("= 1;", "= 2;");
    let edit = [("a.bps", Some(&*a)), ("old.bps", None), ("new.bps", Some("fn broken( {"))];
    assert_eq!(vm.edit_sources(edit).unwrap_err().kind(), ErrorKind::Compile);
    assert_eq!(vm.edit_sources([("a.bps", None)]).unwrap_err().kind(), ErrorKind::Compile);
    assert_eq!(vm.reload().unwrap().to_string(), "");
    assert_eq!(level(&mut vm), 1);
    vm.call_function::<()>("old", ()).unwrap();
}

#[test]
fn a_removed_source_that_is_imported_comes_from_the_loader() {
    let (mut vm, _) = with_files(&[("a.bps", "const LEVEL = 5; class Unit { }"), ("mod.bps", "fn extra() { }")]);
    vm.edit_sources([("main.bps", Some(MAIN)), ("a.bps", Some(A))]).unwrap();
    vm.load_file("mod.bps").unwrap();
    vm.edit_sources([("./a.bps", None), ("mod.bps", None), ("never.bps", None)]).unwrap();
    assert_eq!(level(&mut vm), 5);
    assert_eq!(vm.call_function::<()>("extra", ()).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn an_edit_may_be_empty_or_remove_everything_and_the_last_word_on_a_name_counts() {
    let (mut vm, _) = with_files(&[]);
    assert!(vm.edit_sources([]).unwrap().is_empty());
    vm.edit_sources([("a.bps", Some("?")), ("a.bps", None), ("a.bps", Some("fn level() -> int { return 3; }"))])
        .unwrap();
    assert_eq!(level(&mut vm), 3);
    vm.edit_sources([("a.bps", None)]).unwrap();
    assert_eq!(vm.call_function::<i64>("level", ()).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn imports_are_listed_from_text_that_does_not_compile() {
    let text = r#"import "./a.bps"; // import "no.bps";
        import "../b.bps"; import "mods://c.bps"; const T: [Row] = import "t.csv"; fn broken( {"#;
    let expected = ["embedded://game/ui/a.bps", "embedded://game/b.bps", "mods://c.bps", "embedded://game/ui/t.csv"];
    assert_eq!(bpvm::imports("embedded://game/ui/main.bps", text), expected);
    assert_eq!(bpvm::imports("ui/main.bps", text), ["ui/a.bps", "b.bps", "mods://c.bps", "ui/t.csv"]);
    assert_eq!(bpvm::imports("main.bps", "import").len(), 0);
}

#[test]
fn import_paths_keep_their_scheme() {
    const FILES: &[(&str, &str)] = &[
        (
            "embedded://game/ui/main.bps",
            r#"import "../lib.bps"; import "mods://game/lib.bps"; fn level() -> int { return A + B; }"#,
        ),
        ("embedded://game/lib.bps", "const A = 1;\nfn crash() { assert(false); }"),
        ("mods://game/lib.bps", r#"import "embedded://game/./lib.bps"; const B = A * 10;"#),
    ];
    let (mut vm, asked) = with_files(FILES);
    vm.load_file(FILES[0].0).unwrap();
    assert_eq!(*asked.lock().unwrap(), Vec::from_iter(FILES.iter().map(|file| file.0)));
    assert_eq!(level(&mut vm), 11);
    let error = vm.call_function::<()>("crash", ()).unwrap_err();
    assert!(format!("{error:?}").contains("embedded://game/lib.bps:2:14"), "{error:?}");
    vm.edit_sources([("embedded://game/lib.bps", Some("const A = 2;"))]).unwrap();
    assert_eq!(level(&mut vm), 22);
}
