//! Where sources come from, and adding them while the VM runs.

use std::fs;

use bpvm::{Context, ErrorKind, FileLoader, Vm};

use crate::{fails, load, run};

#[test]
fn sources_are_added_between_calls() {
    let mut vm = Vm::builder().build().unwrap();
    let early = vm.create("Pawn").unwrap();
    vm.load_source("base.bps", "class Base { var hp = 1; } var made = 0;").unwrap();
    vm.set_global("made", 5).unwrap();
    vm.load_source("mod.bps", "import \"base.bps\"; class Mod extends Base { default hp = 2; }").unwrap();
    let object = vm.create("Mod").unwrap();
    assert_eq!((vm.get::<i64>(&object, "hp").unwrap(), vm.global::<i64>("made").unwrap()), (2, 5));
    assert!(early.is_alive(&vm));
}

#[test]
fn a_source_that_fails_is_forgotten() {
    let mut vm = load(Vm::builder(), "fn fine() { }");
    fails(vm.load_source("bad.bps", "fn fine() { }"), ErrorKind::Compile, "fine");
    fails(vm.load_file("no/such/file.bps"), ErrorKind::Unreadable, "no/such/file.bps");
    vm.load_source("good.bps", "fn also() { fine(); }").unwrap();
    run(&mut vm, "also");
}

#[test]
fn a_native_cannot_load_while_its_caller_runs() {
    let builder = Vm::builder().function("sneak", |cx: &mut Context| cx.load_source("test.bps", "").map(drop));
    fails(load(builder, "fn main() { sneak(); }").call_function::<()>("main", ()), ErrorKind::Busy, "running");
}

#[test]
fn only_a_reload_reads_other_files_again() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("level.bps");
    fs::write(&file, "fn level() -> int { return 1; }").unwrap();
    let mut vm = Vm::builder().build().unwrap();
    vm.load_file(&file).unwrap();
    fs::write(&file, "fn level() -> int { return").unwrap();
    vm.load_source("more.bps", "fn next() -> int { return level() + 1; }").unwrap();
    assert_eq!(vm.reload().unwrap_err().kind(), ErrorKind::Compile);
    fs::write(&file, "fn level() -> int { return 5; }").unwrap();
    assert_eq!(vm.call_function::<i64>("next", ()).unwrap(), 2);
    vm.reload().unwrap();
    assert_eq!(vm.call_function::<i64>("next", ()).unwrap(), 6);
}

#[test]
fn a_confined_loader_stays_in_its_folder() {
    let root = tempfile::tempdir().unwrap();
    let (mods, outside) = (root.path().join("mods"), root.path().join("outside.bps"));
    fs::create_dir_all(mods.join("pack")).unwrap();
    fs::write(&outside, "let hidden = 1;").unwrap();
    fs::write(mods.join("core.bps"), "let shared = 2;").unwrap();
    fs::write(mods.join("pack/main.bps"), "import \"../core.bps\";").unwrap();
    let mut escapes = vec!["../outside.bps", "pack/../../outside.bps", "../absent.bps", outside.to_str().unwrap()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, mods.join("link.bps")).unwrap();
        escapes.push("link.bps");
    }

    let mut vm = Vm::builder().loader(FileLoader::confined_to(&mods)).build().unwrap();
    vm.load_file("pack/main.bps").unwrap();
    assert_eq!(vm.global::<i64>("shared").unwrap(), 2);
    for path in escapes {
        fails(vm.load_file(path), ErrorKind::Unreadable, "outside the folder");
        fails(vm.load_source("mod.bps", &format!("import {path:?};")), ErrorKind::Compile, "outside the folder");
    }
}

#[test]
fn a_loader_is_not_asked_for_an_import_that_is_no_script() {
    let mut vm = Vm::builder().loader(|path: &str| panic!("`{path}` was read")).build().unwrap();
    fails(vm.load_source("mod.bps", "import \"settings.toml\";"), ErrorKind::Compile, "ends in `.bps`");
}

#[test]
fn warnings_belong_to_the_installed_program() {
    let mut vm = load(Vm::builder(), "fn f() { let unused = 1; }");
    assert_eq!(vm.warnings().iter().map(|warning| warning.code()).collect::<Vec<_>>(), ["unused-local"]);
    vm.load_source("test.bps", "fn f() { }").unwrap();
    assert!(vm.warnings().is_empty());
}
