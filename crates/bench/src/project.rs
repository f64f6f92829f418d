//! A generated game of about 50,000 lines in 200 files, for the benchmarks of edits and of the language server.
//!
//! `main.bps` imports `common.bps` and 198 files called `zone0.bps` and so on. Each zone has four kinds of unit, and each
//! kind has a class `Kind0`, a struct `Stats0` and some functions. `main` makes [`OBJECTS`] actors, each with a waiting
//! task, and a director that calls every function in every frame.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

pub const OBJECTS: usize = 20_000;
const ZONES: usize = 198;
const KINDS_PER_ZONE: usize = 4;

const COMMON: &str = "enum Mood { Calm, Wary, Angry }

class Unit extends Actor {
    var hp = 100;
    var place: Vec3;
    var target: Unit;
    var mood = Mood.Calm;

    fn is_alive() -> bool { return hp > 0; }
    fn think(dt: float) { }
    fn describe() -> string { return \"unit\"; }
    async fn patrol() { }
}

let units: [Unit] = [];
var frames_directed = 0;
var total = 0;
";

/// One kind of unit, with `#` for its number.
const KIND: &str = r#"
struct Stats# {
    var armor: int = 2;
    var reach: float = 2.0;

    fn absorb(amount: int) -> int {
        return max(amount - armor, 1);
    }
}

/// A unit of kind #.
class Kind# extends Unit {
    var speed = 1.5;
    var ammo = #;
    var title = "kind #";
    var stats: Stats#;

    override fn think(dt: float) {
        if target == none || !target.is_alive() {
            return;
        }
        let offset = target.place - place;
        if offset.length() > stats.reach {
            place += offset * (speed * dt);
        } else if ammo > 0 {
            ammo -= 1;
            mood = Mood.Angry;
            total += stats.absorb(damage#(ammo, hp));
        }
    }

    override fn describe() -> string {
        return "{title} with {hp} hp at {place}";
    }

    override async fn patrol() {
        var rounds = 0;
        while is_alive() {
            await delay(3600.0);
            rounds += 1;
            ammo += rounds;
        }
    }
}

fn damage#(ammo: int, hp: int) -> int {
    var sum = 0;
    for shot in 0..ammo % 4 {
        sum += (hp + shot * #) % 7;
    }
    return max(sum, 1);
}

fn drill#() {
    let unit = units[#] as Kind#;
    unit.think(0.016);
    total += unit.describe().len();
    total += unit.stats.absorb(damage#(3, unit.hp));
    let task = async unit.patrol();
    task.cancel();
}
"#;

/// The files of the project, in a folder.
pub struct Project {
    folder: PathBuf,
}

impl Project {
    /// Writes every file into a folder that exists.
    pub fn write(folder: &Path) -> io::Result<Self> {
        fs::write(folder.join("common.bps"), COMMON)?;
        fs::write(folder.join("main.bps"), main_file())?;
        for zone in 0..ZONES {
            fs::write(folder.join(format!("zone{zone}.bps")), zone_file(zone))?;
        }
        Ok(Self { folder: folder.into() })
    }

    /// The path of a file, such as `main.bps`.
    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }
}

fn zone_file(zone: usize) -> String {
    let kinds = zone * KINDS_PER_ZONE..(zone + 1) * KINDS_PER_ZONE;
    let declarations: String = kinds.clone().map(|kind| KIND.replace('#', &kind.to_string())).collect();
    let drills: String = kinds.map(|kind| format!("    drill{kind}();\n")).collect();
    format!("import \"common.bps\";\n{declarations}\nfn drill_zone{zone}() {{\n{drills}}}\n")
}

fn main_file() -> String {
    let imports: String = (0..ZONES).map(|zone| format!("import \"zone{zone}.bps\";\n")).collect();
    let drills: String = (0..ZONES).map(|zone| format!("        drill_zone{zone}();\n")).collect();
    let kinds: String = (0..ZONES * KINDS_PER_ZONE).map(|kind| format!("Kind{kind}, ")).collect();
    format!(
        "import \"common.bps\";
{imports}
class Director extends Actor {{
    override fn tick(dt: float) {{
{drills}        frames_directed += 1;
    }}
}}

fn main() {{
    let kinds: [class<Unit>] = [{kinds}];
    for i in 0..{OBJECTS} {{
        let unit = new (kinds[i % kinds.len()])();
        units.push(unit);
        unit.target = units[i / 2];
        async unit.patrol();
    }}
    new Director();
}}
"
    )
}
