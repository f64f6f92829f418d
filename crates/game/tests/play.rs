//! Plays the game without a window, editing a copy of its scripts as a person would.

use std::fs;
use std::mem;
use std::path::PathBuf;

use bpvm::glam::{DVec3, Vec2};
use bpvm::{FromScript, Handle};
use bpvm_game::{Game, Input, Notice, SCRIPTS, Shape, Sprite};
use tempfile::TempDir;

#[test]
fn three_thousand_frames_across_ten_edits_and_a_restore() {
    let mut play = Play::new();
    play.build('2', 7, 6);
    play.build('1', 4, 7);
    assert_eq!(play.score("gold"), 150 - 60 - 50);

    // A folded constant reaches an enemy that is already walking.
    play.until(200);
    let leader = play.all("Enemy").remove(0);
    let legs: Handle = play.get(&leader, "legs");
    let before: f64 = play.get(&legs, "travelled");
    play.edit("enemies", &[("speed = 70.0", "speed = 60.0")]);
    play.until(230);
    assert!((play.get::<f64>(&legs, "travelled") - before - 30.0).abs() < 1e-6);

    // A starting value leaves the game in progress alone.
    play.edit("main", &[("lives = 20", "lives = 5")]);
    assert_eq!(play.score("lives"), 20);

    // A renamed property keeps its value.
    play.until(400);
    let last = play.all("Enemy").pop().unwrap();
    let legs: Handle = play.get(&last, "legs");
    let travelled: f64 = play.get(&legs, "travelled");
    play.replace("towers", &[("travelled", "progress")]);
    play.edit("enemies", &[("travelled", "progress"), ("var progress", r#"@was("travelled") var progress"#)]);
    assert!(travelled > 0.0);
    assert_eq!(play.get::<f64>(&legs, "progress"), travelled);

    // The task that is half way through a squad goes on in its new body.
    play.edit("waves", &[("wave: cleared + 1", r#"wave: cleared + 1, name: "late""#)]);
    play.until(430);
    let newest = play.all("Enemy").pop().unwrap();
    assert_eq!([play.get::<String>(&last, "name"), play.get(&newest, "name")], ["", "late"]);

    // The road moves, with the enemies on it.
    play.edit("board", &[("Tile(-1, 2), Tile(3, 2)", "Tile(-1, 1), Tile(3, 1)")]);
    play.until(431);
    assert_eq!(play.get::<DVec3>(&newest, "position").y, 72.0);

    // A handler that was bound before the edit runs its new code.
    play.edit("main", &[("gold += enemy.bounty", "gold += 2 * enemy.bounty")]);
    let (gold, kills) = (play.score("gold"), play.score("kills"));
    play.until(900);
    assert!(play.score("kills") > kills);
    assert_eq!(play.score("gold") - gold, 12 * (play.score("kills") - kills));

    // A new class can be bought at once.
    let sniper = "class Sniper extends Tower { default price = 10; default weapon.range = 400.0; }\nclass Frost";
    play.edit("towers", &[("Mortar]", "Mortar, Sniper]"), ("class Frost", sniper)]);
    play.build('4', 6, 5);
    let sniper = play.all("Sniper").remove(0);

    // A save, made in the middle of a wave, replays exactly.
    play.until(1300);
    assert!(!play.all("Enemy").is_empty());
    let save = play.folder.path().join("save.json");
    play.game.save(&save);
    play.take_notices();
    play.until(1700);
    let (picture, kills) = (play.game.draw(), play.score("kills"));
    play.game.restore(&save);
    play.take_notices();
    assert_eq!(play.game.vm.frame(), 1300);
    assert!(!sniper.is_alive(&play.game.vm) && play.score("kills") < kills);
    play.until(1700);
    assert_eq!(play.game.draw(), picture);

    // Standing towers gain a component.
    let sniper = play.all("Sniper").remove(0);
    play.edit("towers", &[("var level = 1;", "var level = 1; component hull: Health { default points = 500.0; }")]);
    let hull: Handle = play.get(&sniper, "hull");
    assert_eq!(play.get::<f64>(&hull, "points"), 500.0);

    // A tower whose class is removed stands as a plain one, and is itself again when the class returns.
    play.until(2100);
    let towers = fs::read_to_string(play.path("towers")).unwrap();
    play.edit("towers", &[(", Sniper]", "]"), ("class Sniper", "// class Sniper")]);
    assert_eq!(sniper.class(&play.game.vm).unwrap().name(), "Tower");
    play.until(2500);
    fs::write(play.path("towers"), towers).unwrap();
    play.reload();
    assert_eq!(sniper.class(&play.game.vm).unwrap().name(), "Sniper");

    play.until(3000);
    let score = ["gold", "lives", "kills"].map(|name| format!("{name} {}", play.score(name)));
    assert!(play.labels().contains(&"wave 3".into()), "{:?}", play.labels());
    insta::assert_snapshot!(format!("{}\n{}", play.log, score.join(", ")));
}

#[test]
fn a_script_that_does_not_compile_leaves_the_game_running() {
    let mut play = Play::new();
    play.replace("enemies", &[("speed * pace", "sped * pace")]);
    play.poll();
    assert!(matches!(&play.take_notices()[..], [Notice::Rejected(why)] if why.contains("sped")));
    play.until(200);
    assert_eq!(play.all("Enemy").len(), 1);
}

#[test]
fn a_game_whose_main_failed_starts_once_it_is_mended() {
    let (mut play, mistake) = (Play::new(), r#"error("not yet");"#);
    play.replace("main", &[("fn main() {", &format!("fn main() {{ {mistake}"))]);
    play.game = Game::new(play.folder.path(), 1).unwrap();
    assert!(matches!(&play.take_notices()[..], [Notice::Error(why)] if why.contains("not yet")));
    play.edit("main", &[(mistake, "")]);
    assert_eq!(play.score("lives"), 20);
}

#[test]
fn an_endless_loop_is_an_error_and_the_waves_outlive_it() {
    let mut play = Play::new();
    play.edit("waves", &[("delay(rest);", "delay(rest); while true { }")]);
    (0..200).for_each(|_| play.game.step());
    assert!(matches!(&play.take_notices()[..], [Notice::Error(why)] if why.contains("fuel")));
    play.edit("waves", &[(" while true { }", "")]);
    play.until(400);
    assert_eq!(play.all("Enemy").len(), 1);
}

#[test]
fn a_missing_or_damaged_save_changes_nothing() {
    let mut play = Play::new();
    let picture = play.game.draw();
    for path in [play.path("missing"), play.path("main")] {
        play.game.restore(&path);
        assert!(matches!(&play.take_notices()[..], [Notice::Error(why)] if why.starts_with("cannot restore")));
        assert_eq!(play.game.draw(), picture);
    }
}

#[test]
fn towers_need_grass_and_gold() {
    let mut play = Play::new();
    play.build('1', 3, 5);
    assert_eq!((play.all("Tower").len(), play.score("gold")), (1, 150));
    play.build('3', 0, 0);
    play.build('3', 1, 0);
    assert_eq!((play.all("Mortar").len(), play.score("gold")), (1, 60));
    play.build('3', 4, 4);
    let gunner = play.all("Gunner").remove(0);
    assert_eq!((play.get::<i64>(&gunner, "level"), play.score("gold")), (2, 10));
}

#[test]
fn a_lost_game_can_start_again() {
    let mut play = Play::new();
    play.edit("enemies", &[("speed = 70.0", "speed = 7000.0"), ("threat = 1", "threat = 50")]);
    play.until(300);
    assert!(play.labels().contains(&"Overrun after 0 kills. Press R.".into()));
    assert!(play.all("Enemy").is_empty());
    play.game.send(Input::Key('r'));
    play.until(310);
    assert_eq!((play.score("lives"), play.all("Tower").len()), (20, 1));
}

/// `api.bps` is what editors and `bps check --api` know of the host.
#[test]
fn the_api_file_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/api.bps");
    let declarations = Play::new().game.vm.declarations();
    if fs::read_to_string(path).ok().as_ref() != Some(&declarations) {
        fs::write(path, declarations).unwrap();
        panic!("api.bps was out of date, and has been written again");
    }
}

struct Play {
    game: Game,
    folder: TempDir,
    /// The report of each edit.
    log: String,
}

impl Play {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        for script in fs::read_dir(SCRIPTS).unwrap().map(Result::unwrap) {
            fs::copy(script.path(), folder.path().join(script.file_name())).unwrap();
        }
        let mut play = Self { game: Game::new(folder.path(), 1).unwrap(), folder, log: String::new() };
        assert_eq!(play.take_notices(), []);
        assert!(play.game.vm.warnings().is_empty());
        play
    }

    /// Plays up to a frame, drawing now and then. Any error fails the test.
    #[track_caller]
    fn until(&mut self, frame: u64) {
        while self.game.vm.frame() < frame {
            self.game.step();
            if self.game.vm.frame().is_multiple_of(10) {
                self.game.draw();
            }
            assert_eq!(self.game.notices, [], "in frame {}", self.game.vm.frame());
        }
    }

    fn build(&mut self, key: char, column: u8, row: u8) {
        let tile = Vec2::new(column.into(), row.into());
        for input in [Input::Key(key), Input::Point((tile + 0.5) * 48.0), Input::Click] {
            self.game.send(input);
        }
    }

    #[track_caller]
    fn edit(&mut self, script: &str, changes: &[(&str, &str)]) {
        self.replace(script, changes);
        self.reload();
    }

    #[track_caller]
    fn replace(&self, script: &str, changes: &[(&str, &str)]) {
        let mut text = fs::read_to_string(self.path(script)).unwrap();
        for (old, new) in changes {
            assert!(text.contains(old), "{script}.bps has no `{old}`");
            text = text.replace(old, new);
        }
        fs::write(self.path(script), text).unwrap();
    }

    #[track_caller]
    fn reload(&mut self) {
        self.poll();
        let notices = self.take_notices();
        let [Notice::Loaded(report)] = &notices[..] else { panic!("{notices:#?}") };
        self.log += &format!("Frame {}: {report}\n\n", self.game.vm.frame());
    }

    /// A save is taken once two looks have found the same text.
    fn poll(&mut self) {
        (0..2).for_each(|_| self.game.reload_if_changed());
    }

    fn take_notices(&mut self) -> Vec<Notice> {
        mem::take(&mut self.game.notices)
    }

    fn path(&self, script: &str) -> PathBuf {
        self.folder.path().join(script).with_extension("bps")
    }

    fn all(&self, class: &str) -> Vec<Handle> {
        let (vm, class) = (&self.game.vm, self.game.vm.class(class).unwrap());
        let sprites = self.game.all::<Sprite>().into_iter();
        sprites.filter(|it| it.class(vm).unwrap().is_child_of(&class)).map(|it| it.upcast()).collect()
    }

    #[track_caller]
    fn get<T: FromScript>(&mut self, object: &Handle, property: &str) -> T {
        self.game.vm.get(object, property).unwrap()
    }

    fn score(&mut self, property: &str) -> i64 {
        self.get(&self.game.vm.global("game").unwrap(), property)
    }

    fn labels(&mut self) -> Vec<String> {
        let text = |(shape, _)| if let Shape::Label { text, .. } = shape { Some(text) } else { None };
        self.game.draw().shapes.into_iter().filter_map(text).collect()
    }
}
