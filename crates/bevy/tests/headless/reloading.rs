use std::fs;

use bevy_bpvm::behavior_of;

use crate::game::{Game, folder_with, plugin};

const COUNTER: &str = "class Counter extends Behavior { var count = 0; }";

fn game_with(files: &[(&str, &str)]) -> Game {
    Game::unloaded(folder_with(files), plugin()).loaded()
}

#[test]
fn saving_a_script_reloads_it_and_keeps_the_state() {
    let source = "var starts = 0; fn main() { starts += 1; }
                  class Walker extends Behavior { var steps = 0; override fn begin_play() { steps = 7; } }";
    let mut game = Game::new(plugin(), source);
    let walker = game.spawn("Walker");
    game.frames(1);
    game.write(
        "main.bps",
        &source
            .replace("class Walker", "@was(\"Walker\") class Runner")
            .replace("var steps", "var speed = 2; var steps"),
    );
    assert!(game.reload().contains("Runner"));
    assert_eq!((game.get(walker, "steps"), game.get(walker, "speed"), game.global("starts")), (7, 2, 1));
    game.errors(&[]);
}

#[test]
fn files_that_are_saved_together_are_one_edit() {
    let main = r#"import "lib/a.bps"; import "lib/b.bps"; fn total() -> int { return A + B; }"#;
    let mut game = game_with(&[
        ("main.bps", main),
        ("lib/a.bps", "import \"b.bps\"; const A = 1;"),
        ("lib/b.bps", "import \"a.bps\"; const B = 2;"),
    ]);
    game.write("lib/a.bps", "const X = 10;");
    game.write("lib/b.bps", "const Y = 20;");
    game.write("main.bps", &main.replace("A + B", "X + Y"));
    game.reload();
    assert_eq!(game.call::<i64>("total"), 30);
    game.errors(&[]);
}

#[test]
fn a_table_is_an_asset_too() {
    let main = r#"struct Row { var gold = 0; } const ROWS: [Row] = import "rows.csv"; fn gold() -> int { return ROWS[0].gold; }"#;
    let mut game = game_with(&[("main.bps", main), ("rows.csv", "\u{feff}gold\r\n5\r\n")]);
    assert_eq!(game.call::<i64>("gold"), 5);
    game.write("rows.csv", "gold\n9\n");
    game.reload();
    assert_eq!(game.call::<i64>("gold"), 9);
}

#[test]
fn an_edit_that_does_not_compile_leaves_the_game_running() {
    let mut game = Game::new(plugin(), "fn answer() -> int { return 1; }");
    game.write("main.bps", "fn answer() -> int { return true; }");
    game.rejection("main.bps:1");
    game.frames(30);
    assert_eq!(game.call::<i64>("answer"), 1);
    game.write("main.bps", "fn answer() -> int { return 2; }");
    game.reload();
    assert_eq!(game.call::<i64>("answer"), 2);
}

#[test]
fn a_script_can_be_renamed_before_or_after_its_import() {
    let mut game = game_with(&[("main.bps", r#"import "a.bps";"#), ("a.bps", COUNTER)]);
    let counter = game.spawn("Counter");
    game.frames(1);
    let behavior = behavior_of(game.world(), counter).unwrap();

    fs::rename(game.path("a.bps"), game.path("b.bps")).unwrap();
    game.write("main.bps", r#"import "b.bps";"#);
    game.reload();
    game.write("main.bps", r#"import "c.bps";"#);
    game.rejection("cannot read `c.bps`, which `main.bps` imports");
    fs::rename(game.path("b.bps"), game.path("c.bps")).unwrap();
    game.reload();
    assert_eq!(behavior_of(game.world(), counter), Some(behavior));
    assert_eq!(game.get::<i64>(counter, "count"), 0);
}

#[test]
fn a_deleted_script_loses_nothing() {
    let counter_source = "class Counter extends Behavior { var count = 0; override fn begin_play() { count = 5; } }";
    let mut game = game_with(&[("main.bps", r#"import "a.bps";"#), ("a.bps", counter_source)]);
    let counter = game.spawn("Counter");
    game.frames(1);
    fs::remove_file(game.path("a.bps")).unwrap();
    game.write("main.bps", "// Nothing is left.");
    assert!(game.reload().contains("Counter"));
    assert!(game.exists(counter));

    game.write("a.bps", counter_source);
    game.write("main.bps", r#"import "a.bps";"#);
    game.reload();
    assert_eq!(game.get::<i64>(counter, "count"), 5);
}

#[test]
fn an_entity_outlives_a_class_that_is_no_longer_a_behaviour() {
    let mut game = Game::new(plugin(), COUNTER);
    let counter = game.spawn("Counter");
    game.frames(1);
    game.write("main.bps", &COUNTER.replace("Behavior", "Actor"));
    game.reload();
    game.errors(&["cannot attach `Counter`"]);
    assert!(game.exists(counter));
}

#[test]
fn a_game_whose_first_load_fails_starts_once_that_is_mended() {
    let mut game = Game::unloaded(folder_with(&[]), plugin());
    let counter = game.spawn("Counter");
    game.rejection("cannot read `main.bps`");
    assert!(game.try_call::<()>("main").unwrap_err().contains("not been loaded"));
    fs::write(game.path("main.bps"), b"// caf\xe9").unwrap();
    game.rejection("not UTF-8");
    game.write("main.bps", r#"import "../secret.bps";"#);
    game.rejection("outside the folder");
    game.write("main.bps", COUNTER);
    game.reload();
    assert_eq!(game.get::<i64>(counter, "count"), 0);
}
