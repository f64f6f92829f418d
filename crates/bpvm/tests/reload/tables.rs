//! A table is a part of the program: it is watched, it reaches a running game and old saves, and its loader has a say.
//! The closures in constants last through edits and saves as others do.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use bpvm::Vm;

use crate::story::Story;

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

#[test]
fn a_closure_that_only_a_default_held_goes_without_a_word() {
    let mut story = Story::new(
        "struct Item { var sale: fn(int) -> int = |price| price - 1; }
         class Shop { var items = [Item(|price| price / 2)]; }
         let shop = new Shop();
         fn same(price: int) -> int { return price; }",
    );
    story.shows(&["shop.items[0].sale(10)", "Item().sale(10)"], "5 9");
    let report = story.edit_all(&[("|price| price / 2", "same"), ("|price| price - 1", "same")]);
    assert!(!report.contains("parked") && !story.restored.contains("parked"), "{report}\n{}", story.restored);
    story.shows(&["shop.items[0].sale(10)", "Item().sale(10)"], "10 10");
    story.undo();
    story.shows(&["shop.items[0].sale(10)", "shop.items == Shop.items"], "5 true");
}

#[test]
fn a_copy_of_a_constant_closure_follows_its_key_its_renames_and_its_extension() {
    let mut story = Story::new(
        r#"const ACTS = ["walk": || 1, "run": || 2];
           fn pick() -> fn() -> int { const OWN = || 3; return OWN; }
           struct Item { var act = || 4; }
           var held: [fn() -> int];"#,
    );
    story.run(r#"held = [ACTS["run"], pick(), Item().act];"#);
    let calls = ["held.map(|act| act())"];
    story.edit(r#", "run": || 2];"#, r#"]; extend const ACTS = ["fly": || 0, "run": || 20];"#);
    story.shows(&calls, "[20, 3, 4]");
    story.edit_all(&[
        ("const ACTS = [\"walk", "@was(\"ACTS\") const MOVES = [\"walk"),
        ("extend const ACTS", "extend const MOVES"),
        ("fn pick", "@was(\"pick\") fn choose"),
        ("|| 3", "|| 30"),
        ("struct Item { var act = || 4", "@was(\"Item\") struct Thing { @was(\"act\") var deed = || 40"),
    ]);
    story.shows(&calls, "[20, 30, 40]");
    story.shows(&[r#"held == [MOVES["run"], choose(), Thing().deed]"#], "true");
    story.undo();
    story.undo();
    story.shows(&calls, "[2, 3, 4]");
}

#[test]
fn a_default_closure_may_come_to_use_self() {
    let mut story = Story::new("class Imp { var hp = 5; var say = || 1; } let imp = new Imp(hp: 7);");
    let report = story.edit("|| 1", "|| hp");
    assert!(report.starts_with("Imp.say: initializer changed, and run again only where"), "{report}");
    story.shows(&["imp.say()"], "7");
    story.undo();
    story.shows(&["imp.say()", "imp.say == Imp.say"], "1 true");
}

#[test]
fn a_task_goes_on_in_an_edited_constant_closure() {
    let mut story = Story::new(r#"const ACTS = ["wait": async || { await delay(1.0); print(1); }];"#);
    story.run(r#"async ACTS["wait"]();"#);
    story.edit_all(&[(r#"["wait""#, r#"["rush": async || { print(0); }, "wait""#), ("print(1)", "print(2)")]);
    story.frame("2");
}
