//! The large example, `scripts/rpg`, as it is played, edited and saved.

use std::fs;

use walkdir::WalkDir;

use crate::sandbox::{PROGRAM, Sandbox, repository};

const ITEMS: &str = "data/items.csv";
const GEM: &str = "gem,Gem,5,100,,epic,,,\n";

/// Keeps a potion in the store, and a gem once there is such an item. It reports whenever something has changed.
const SHOPKEEPER: &str = r#"
import "game.bps";

class Shopkeeper extends Actor {
    var last = "";
    override fn tick(dt: float) {
        if ITEMS.has("gem") && game.store.count("gem") == 0 { game.store.add("gem", 1); }
        let report = "{game.store.describe()} at {ITEMS["potion"].price} gold";
        if report != last { print(report); }
        last = report;
    }
}

fn main() {
    game.store.add("potion", 1);
    new Shopkeeper();
}
"#;

/// Plays one cutscene, which has its first line at 1 s and its second at 4 s, and ends at 5 s.
const CINEMA: &str = r#"
import "game.bps";

async fn main() {
    game.start();
    await new BossIntro(boss: new Warlord(position: BanditCamp.CAMP)).play();
    say("frozen: {game.frozen}, zoom: {game.camera.zoom}");
}
"#;

/// A copy of the game.
fn game() -> Sandbox {
    let (sandbox, folder) = (Sandbox::new(), repository().join("scripts/rpg"));
    for entry in WalkDir::new(&folder) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            sandbox.write(path.strip_prefix(&folder).unwrap(), fs::read(&path).unwrap());
        }
    }
    sandbox
}

/// A copy of the game, with `source` beside it as [`PROGRAM`].
fn game_with(source: &str) -> Sandbox {
    let sandbox = game();
    sandbox.write(PROGRAM, source);
    sandbox
}

#[track_caller]
fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(old), "{old:?} is not in {file}");
    sandbox.write(file, text.replace(old, new));
}

#[track_caller]
fn play(sandbox: &Sandbox, file: &str, frames: &str, flags: &[&str]) -> String {
    sandbox.bps(&[&["run", file, "--seed", "1", "--frames", frames], flags].concat()).success()
}

/// The story up to the summary of its first round. The rounds go on for as long as the hero lives.
fn first_round(file: &str) -> String {
    let story = play(&game(), file, "4800", &[]);
    let lines: Vec<&str> = story.lines().collect();
    let last = lines.iter().position(|line| line.contains("round 1:"));
    assert!(last.is_some(), "the round did not end:\n{story}");
    lines[..=last.unwrap()].join("\n")
}

#[test]
fn its_own_tests_pass() {
    let report = game().bps(&["test", "tests.bps"]).success();
    assert!(report.contains("ok. 11 passed; 0 failed"), "{report}");
}

#[test]
fn no_entry_file_has_a_warning() {
    let sandbox = game();
    for file in ["main.bps", "modded.bps", "stress.bps", "tests.bps"] {
        assert_eq!(sandbox.bps(&["check", file, "--format", "json"]).success().trim(), "[]", "{file}");
    }
}

#[test]
fn a_round_plays_to_its_end() {
    insta::assert_snapshot!(first_round("main.bps"));
}

#[test]
fn a_modded_round_plays_to_its_end() {
    insta::assert_snapshot!(first_round("modded.bps"));
}

#[cfg(unix)]
#[test]
fn an_edited_table_reaches_the_running_game() {
    let sandbox = game_with(SHOPKEEPER);
    let mut run = crate::live::Live::start(&sandbox, &["run", PROGRAM, "--watch"], &[("NO_COLOR", "1")]);
    run.expect("Potion x1 at 20 gold");

    edit(&sandbox, ITEMS, "Potion,5,20,", "Elixir,5,7,");
    run.expect("Elixir x1 at 7 gold");

    edit(&sandbox, ITEMS, "Elixir,5,7,", "Elixir,5,cheap,");
    run.expect("row 6, column `price`");
    run.expect("items.csv:6:17");
    run.expect("the old code keeps running");

    sandbox.write(ITEMS, sandbox.read(ITEMS).replace("cheap", "8") + GEM);
    run.expect("Gem x1, Elixir x1 at 8 gold");
}

#[test]
fn an_old_save_sees_new_rows() {
    let sandbox = game_with(SHOPKEEPER);
    assert_eq!(play(&sandbox, PROGRAM, "2", &["--save", "shop.json"]).trim_end(), "Potion x1 at 20 gold");
    sandbox.write(ITEMS, sandbox.read(ITEMS) + GEM);
    assert_eq!(play(&sandbox, PROGRAM, "2", &["--restore", "shop.json"]).trim_end(), "Gem x1, Potion x1 at 20 gold");
}

#[test]
fn a_save_in_a_cutscene_finishes_the_same() {
    let sandbox = game_with(CINEMA);
    let before = play(&sandbox, PROGRAM, "120", &["--save", "scene.json"]);
    let after = play(&sandbox, PROGRAM, "240", &["--restore", "scene.json"]);
    assert!(after.contains("Asha: Probably.") && after.contains("frozen: false, zoom: 1.0"), "{after}");
    assert_eq!([before, after].concat(), play(&sandbox, PROGRAM, "360", &[]));
}

#[test]
fn a_new_arm_ends_a_waiting_cutscene_and_it_cleans_up() {
    let sandbox = game_with(CINEMA);
    play(&sandbox, PROGRAM, "120", &["--save", "scene.json"]);
    edit(&sandbox, "cutscenes.bps", "race {", "race { await delay(0.5) => say(\"cut short\"),");
    let after = play(&sandbox, PROGRAM, "240", &["--restore", "scene.json"]);
    assert!(after.contains("cut short") && after.contains("frozen: false, zoom: 1.0"), "{after}");
    assert!(!after.contains("Asha"), "{after}");
}
