//! A table is a part of the program: it is watched, it reaches a running game and old saves, and its loader has a say.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use bpvm::Vm;

const GAME: &str = r#"struct Item { var price = 1; }
const ITEMS: [string: Item] = import "data/items.csv";
var bag = ["axe"];
fn worth() -> int { return bag.map(|id| ITEMS[id].price).sum(); }
fn buy(id: string) { bag.push(id); }"#;
const TABLE: &str = "game/data/items.csv";

/// Files that a test can change under a running VM.
#[derive(Clone, Default)]
struct Disk(Arc<Mutex<HashMap<&'static str, String>>>);

impl Disk {
    fn write(&self, path: &'static str, text: &str) {
        self.0.lock().unwrap().insert(path, text.into());
    }

    fn start(&self, table: &str) -> Vm {
        self.write("game/main.bps", GAME);
        self.write(TABLE, table);
        let files = self.0.clone();
        let read = move |path: &str| files.lock().unwrap().get(path).cloned().ok_or(io::ErrorKind::NotFound.into());
        let mut vm = Vm::builder().loader(read).build().unwrap();
        vm.load_file("game/main.bps").unwrap();
        vm
    }
}

fn worth(vm: &mut Vm) -> i64 {
    vm.call_function("worth", ()).unwrap()
}

/// The second of the two polls that it takes to notice a save.
fn poll(vm: &mut Vm) -> bpvm::Result<Option<bpvm::Report>> {
    assert!(vm.reload_if_changed().unwrap().is_none());
    vm.reload_if_changed()
}

#[test]
fn a_saved_table_reaches_the_running_game_unless_it_has_a_mistake() {
    let disk = Disk::default();
    let mut vm = disk.start("id,price\naxe,40\n");
    assert_eq!(worth(&mut vm), 40);

    disk.write(TABLE, "id,price\naxe,4O\n");
    let error = poll(&mut vm).unwrap_err().to_string();
    assert!(error.contains("row 2, column `price`") && error.contains("game/data/items.csv:2:5"), "{error}");
    assert!(poll(&mut vm).unwrap().is_none());
    assert_eq!(worth(&mut vm), 40);

    disk.write(TABLE, "id;price\r\naxe;45\r\n");
    assert!(poll(&mut vm).unwrap().unwrap().to_string().starts_with("ITEMS: value"));
    assert_eq!(worth(&mut vm), 45);
}

#[test]
fn an_old_save_sees_the_new_rows() {
    let (mut old, mut save) = (Disk::default().start("id,price\naxe,40\nrope,2\n"), Vec::new());
    old.call_function::<()>("buy", ("rope",)).unwrap();
    old.save(&mut save).unwrap();

    let mut new = Disk::default().start("id,price\nrope,3\naxe,50\n");
    new.restore(&save[..]).unwrap();
    assert_eq!(worth(&mut new), 53);
}

#[test]
fn a_table_can_be_a_source_string() {
    let mut vm = Vm::builder().build().unwrap();
    vm.load_source("mods/data/items.csv", "id,price\naxe,7").unwrap();
    vm.load_source("mods/main.bps", GAME).unwrap();
    assert_eq!(worth(&mut vm), 7);
    vm.load_source("mods/data/items.csv", "id,price\naxe,8").unwrap();
    assert!(vm.load_source("mods/data/items.csv", "id,price\naxe,many").is_err());
    vm.reload().unwrap();
    assert_eq!(worth(&mut vm), 8);
}

#[test]
fn the_default_loader_keeps_a_table_under_its_importer() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let importing = |name: &str, table: &str| format!("const {name}: [Row] = import \"{table}\";");
    fs::create_dir(path("mod")).unwrap();
    fs::write(path("wages.csv"), "n\n1").unwrap();
    fs::write(path("mod/latin.csv"), b"n,caf\xe9\n1,2").unwrap();
    fs::write(path("game.bps"), importing("WAGES", "wages.csv") + "struct Row { var n: int; }").unwrap();
    let mut vm = Vm::builder().build().unwrap();
    vm.load_file(path("game.bps")).unwrap();

    // The game has read the first of these already, and the second does not exist.
    let mut refusals =
        vec![("../wages.csv", "must be under"), ("../absent.csv", "must be under"), ("latin.csv", "CSV UTF-8")];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(path("wages.csv"), path("mod/link.csv")).unwrap();
        refusals.push(("link.csv", "must be under"));
    }
    for (table, cause) in refusals {
        fs::write(path("mod/mod.bps"), importing("STOLEN", table)).unwrap();
        let error = vm.load_file(path("mod/mod.bps")).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
