//! Scenes, in which a few tasks race, cancel, destroy and wake each other.
//!
//! Elsewhere a program spreads its statements over many types and objects, so a task seldom meets another at the moment when it
//! matters. A scene has only a few *players*, whose events and methods its tasks await, and a few *shows*, which are those tasks.
//! Nearly all that it does is print, wait, or act on one of those.

use super::{Generator, when};
use crate::random::one_of;

/// How many async functions, async methods and plain functions there are, each.
const ACTS: usize = 4;
const PLAYERS: usize = 3;
const SHOWS: usize = 4;

/// `cue` guards whatever could recurse. `player` replaces one that has been destroyed.
const SUPPORT: &str = "\
var cues = 0;
var players: [Player] = [];
var shows: [Task] = [];
fn cue() -> bool { cues -= 1; return cues >= 0; }
fn player(number: int) -> Player {
if players[number] == none { players[number] = new Player(); }
return players[number];
}
";

/// Where in a scene some code stands.
#[derive(Clone, Copy, Default)]
struct Spot {
    /// It may call the functions and methods with lower numbers than this.
    rank: usize,
    /// How many more levels blocks may nest.
    room: usize,
    is_async: bool,
    is_in_player: bool,
    is_in_loop: bool,
    can_return: bool,
}

impl Generator {
    pub(super) fn scene_declarations(&self) -> Vec<String> {
        if !self.style.has_scenes {
            return Vec::new();
        }
        let function = |name: &str, rank, is_async, is_in_player| {
            let spot = Spot { rank, room: 2, is_async, is_in_player, can_return: true, ..Spot::default() };
            let (keyword, body) = (if is_async { "async fn" } else { "fn" }, self.lines(spot, 4));
            format!("{keyword} {name}{rank}() -> int {{\nvar tally = {rank};\n{body}return tally;\n}}\n")
        };
        let hook = |is_in_player| {
            let body = self.lines(Spot { room: 1, is_in_player, ..Spot::default() }, 2);
            format!("override fn on_destroyed() {{\nvar tally = 0;\nif cue() {{\n{body}}}\n}}\n")
        };
        let methods: String = (0..ACTS).map(|rank| function("play", rank, true, true)).collect();
        let wear = self.lines(Spot { room: 1, is_async: true, ..Spot::default() }, 3);
        let mut items = vec![
            SUPPORT.into(),
            format!(
                "class Costume extends Component {{\nevent torn();\n{}async fn wear() {{\nvar tally = 0;\n{wear}}}\n}}\n",
                hook(false)
            ),
            format!(
                "class Player {{\ncomponent costume: Costume;\nvar lines = 0;\nevent called(number: int, text: string);\n{}{methods}}}\n",
                hook(true)
            ),
        ];
        items.extend((0..ACTS).map(|rank| function("act", rank, true, false)));
        items.extend((0..ACTS).map(|rank| function("chore", rank, false, false)));
        items
    }

    /// The statements that begin a case: they start some shows, and then disturb them.
    pub(super) fn scene(&self) -> String {
        if !self.style.has_scenes {
            return String::new();
        }
        let spot = Spot { rank: ACTS, room: 1, ..Spot::default() };
        let start = |_| format!("{} = async {};\n", self.show(), self.async_call(spot).expect("it may call any"));
        let disturb = |_| match self.random.percent(35) {
            true => format!("step({});\n", self.random.word("0.25 0.5 0.75")),
            false => self.lines(spot, 1),
        };
        let starts: String = (0..self.random.within(1..=4)).map(start).collect();
        let disturbances: String = (0..self.random.within(2..=6)).map(disturb).collect();
        format!(
            "{{\nvar tally = 0;\ncues = 12;\nwhile players.len() < {PLAYERS} {{ players.push(new Player()); }}\n\
             while shows.len() < {SHOWS} {{ shows.push(async idle()); }}\n{starts}{disturbances}\
             print(shows.map(|show| show?.state()));\n}}\n"
        )
    }

    fn lines(&self, spot: Spot, most: usize) -> String {
        (0..self.random.within(most.div_ceil(2)..=most)).map(|_| self.line(spot) + "\n").collect()
    }

    /// A block that first says that it has been reached.
    fn scene_block(&self, spot: Spot) -> String {
        let most = if spot.room == 0 { self.random.within(0..=1) } else { 2 };
        let body = self.lines(Spot { room: spot.room.saturating_sub(1), ..spot }, most);
        format!("{{\n{}\n{body}}}", self.remark(spot))
    }

    fn remark(&self, spot: Spot) -> String {
        let own = if spot.is_in_player && self.random.percent(30) { " {lines} {self}" } else { "" };
        format!("print(\"{} {{tally}} {{time()}}{own}\");", self.outline.name("mark"))
    }

    fn line(&self, spot: Spot) -> String {
        let (random, has_room) = (&self.random, spot.room > 0);
        let enclosed = Spot { is_async: false, is_in_loop: false, can_return: false, ..spot };
        let line = one_of! { random;
            2 => self.remark(spot),
            2 => if spot.is_in_player && random.percent(50) { "lines += 1;" } else { "tally += 1;" }.into(),
            14 => self.disturbance(spot)?,
            when(has_room, 10) => format!("defer {}", self.scene_block(enclosed)),
            when(spot.is_async, 12) => format!("{};\n{}", self.scene_wait(spot)?, self.remark(spot)),
            when(spot.is_async, 2) => format!("{{\n{};\nprint(\"{{number}} {{text}}\");\n}}", self.wait_for_call(spot)),
            when(spot.is_async, 2) => format!("tally = await act{}();", random.pick(0..spot.rank)?),
            when(spot.is_async && has_room, 12) => self.scene_race(spot)?,
            when(spot.is_async && has_room, 2) => {
                let turn = self.scene_block(Spot { is_in_loop: true, room: 0, ..spot });
                format!("for _ in 0..4 {{\nawait every({});\n{turn}\n}}", random.word("0.3 0.4 0.7"))
            },
            when(has_room, 4) => {
                let turn = Spot { is_in_loop: true, room: spot.room - 1, ..spot };
                let cleanup = self.scene_block(Spot { room: 0, ..enclosed });
                format!("for _ in 0..3 {{\ndefer {cleanup}\n{}}}", self.lines(turn, 3))
            },
            when(has_room, 2) => {
                let is_async = random.percent(50);
                let (keyword, body) = (if is_async { "async " } else { "" }, self.scene_block(Spot { is_async, ..enclosed }));
                // A handler can be called from anywhere, so it needs a cue to call anything.
                format!("{}.called.bind({keyword}|_, _| {{\nif cue() {body}\n}});", self.some_player(spot))
            },
            when(spot.is_in_loop, 4) => format!("if {} {{ {} }}", self.chance(), random.word("break; continue;")),
            when(spot.can_return, 1) => format!("if {} {{ return tally; }}", self.chance()),
        };
        line.expect("a remark can always be made")
    }

    fn scene_race(&self, spot: Spot) -> Option<String> {
        let random = &self.random;
        let arm = |wait: String| format!("{wait} => {}\n", self.scene_block(spot));
        let arms = |_| {
            one_of! { random;
                12 => arm(self.scene_wait(spot)?),
                1 => format!("{} => print(\"{{number}} {{text}}\"),\n", self.wait_for_call(spot)),
                // The second is running when it makes the first win.
                2 => {
                    let (player, inner) = (self.some_player(spot), Spot { room: spot.room - 1, is_in_loop: false, can_return: false, ..spot });
                    let (before, after) = (self.lines(inner, 1), self.lines(inner, 2));
                    let emit = format!("if cue() {{ {player}.called.emit(0, \"arm\"); }}");
                    arm(format!("await {player}.called")) + &arm(format!("await (async || {{\n{before}{emit}\n{after}}})()"))
                },
            }
        };
        Some(format!("race {{\n{}}}", (0..random.within(1..=3)).map(arms).collect::<Option<String>>()?))
    }

    /// A statement that does not wait, and acts on other tasks or on its own.
    fn disturbance(&self, spot: Spot) -> Option<String> {
        let (random, player) = (&self.random, || self.some_player(spot));
        one_of! { random;
            8 => format!("if cue() {{ {}.called.emit(cues, \"cue {{cues}}\"); }}", player()),
            2 => format!("if cue() {{ {}.costume.torn.emit(); }}", player()),
            6 => format!("{}?.cancel();", self.show()),
            5 => format!("if cue() {{ {}.destroy(); }}", player()),
            1 => format!("if cue() {{ {}.costume?.destroy(); }}", player()),
            when(random.percent(20), 1) => format!("{}?.destroy();", self.show()),
            4 => format!("if cue() {{ {} = async {}; }}", self.show(), self.async_call(Spot { rank: ACTS, ..spot })?),
            2 => format!("print({}?.state());", self.show()),
            2 => format!("tally += chore{}();", random.pick(0..spot.rank)?),
            when(self.style.risk > 0, 2) => format!("if {} {{ error(\"{}\"); }}", self.chance(), self.outline.name("slip")),
            when(self.style.risk > 1, 1) => "if cue() { step(0.25); }".into(),
        }
    }

    fn wait_for_call(&self, spot: Spot) -> String {
        format!("let (number, text) = await {}.called", self.some_player(spot))
    }

    fn scene_wait(&self, spot: Spot) -> Option<String> {
        let (random, player) = (&self.random, || self.some_player(spot));
        one_of! { random;
            3 => format!("await delay({})", random.word("0.0 0.25 0.5 1.0 3.0")),
            3 => format!("await every({})", random.word("0.0 0.3 0.4 0.7 0.7 1.1")),
            1 => format!("await until(|| {})", self.chance()),
            1 => format!("await until(|| chore{}() + frame() % 3 > 1)", random.pick(0..spot.rank)?),
            4 => format!("await {}.called", player()),
            1 => format!("await {}.costume.torn", player()),
            4 => format!("await {}", self.show()),
            10 => format!("await {}", self.async_call(spot)?),
        }
    }

    fn async_call(&self, spot: Spot) -> Option<String> {
        let rank = self.random.pick(0..spot.rank)?;
        one_of! { self.random;
            5 => format!("act{rank}()"),
            6 => format!("{}.play{rank}()", self.some_player(spot)),
            1 => format!("{}.costume.wear()", self.some_player(spot)),
        }
    }

    fn some_player(&self, spot: Spot) -> String {
        if spot.is_in_player && self.random.percent(40) {
            return "self".into();
        }
        // The first is the likeliest, so that tasks meet there.
        format!("player({})", self.random.within(0..PLAYERS).min(self.random.within(0..PLAYERS)))
    }

    fn show(&self) -> String {
        format!("shows[{}]", self.random.within(0..SHOWS))
    }

    /// A condition that holds now and then.
    fn chance(&self) -> String {
        format!("({}) % 3 == {}", self.random.word("frame() frame()+tally cues+99"), self.random.within(0..3))
    }
}
