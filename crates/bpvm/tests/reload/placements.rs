//! A property test of edits to components and folding, which reach the heap by a reload or through a save.
//!
//! The model is small because nothing may be lost: whatever the edits, an object has the same component whenever its
//! class has one, and a value that was assigned is there whenever its property is mutable. All else is as in a new one.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::live::Live;

const OBJECTS: [&str; 2] = ["hero", "sprinter"];

#[derive(Clone, Copy, Debug)]
struct Program {
    is_folded: bool,
    curve: u8,
    /// Where the component is declared: nowhere, in `Hero` or in `Sprinter`.
    home: usize,
    class: &'static str,
    /// The settings where it is declared, and in `Sprinter`.
    settings: [Setting; 2],
    is_overridden: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Setting {
    Inherited,
    Default,
    Dynamic,
    Connected,
}

/// What is known of one object's component.
#[derive(Clone, Copy, Default)]
struct Known {
    mark: Option<usize>,
    curve: Option<usize>,
    /// A connection assigns `curve`, so a restore into a program with one has kept an earlier default.
    may_be_kept: bool,
}

proptest! {
    #![proptest_config(Config { cases: 30, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_edit_loses_a_component_or_a_value(turns in prop::collection::vec((program(), any::<[bool; 2]>()), 6..14)) {
        let mut live = Live::new(&turns[0].0.source());
        let mut known = [Known::default(); 2];
        for (turn, (program, [through_save, assigns])) in turns.into_iter().enumerate() {
            if through_save {
                let save = live.save();
                live = Live::new(&program.source());
                live.restore(&save);
                for known in &mut known {
                    known.may_be_kept |= program.source().contains("connect");
                }
            } else {
                live.edit(&program.source());
            }
            for (index, known) in known.iter_mut().enumerate().filter(|&(index, _)| program.has_component(index)) {
                check(&mut live, program, index, *known);
                let (object, value) = (OBJECTS[index], 100 + turn);
                live.run(&format!("{object}.walk.mark = {value};"));
                known.mark = Some(value);
                if assigns && program.is_assignable(index) {
                    live.run(&format!("{object}.walk.curve = {value};"));
                    known.curve = Some(value);
                }
            }
        }
    }
}

fn check(live: &mut Live, program: Program, index: usize, known: Known) {
    let object = OBJECTS[index];
    let questions = ["get_class()", "get_class().super_class()", "get_class().is_folded(\"curve\")", "mark", "curve"];
    let ask = |live: &mut Live| questions.map(|question| live.show(&[&format!("{object}.walk.{question}")]));
    let mut expected = ask(&mut Live::new(&program.source()));
    let is_mutable = expected[2] == "false";
    // Nothing here calls `update_pins()`, and the connection gives the default.
    for (answer, value) in expected[3..].iter_mut().zip([known.mark, known.curve.filter(|_| is_mutable)]) {
        *answer = value.map_or(answer.clone(), |value| value.to_string());
    }
    let checked = if known.may_be_kept && known.curve.is_none() && is_mutable { 4 } else { 5 };
    assert_eq!(ask(live)[..checked], expected[..checked], "{object} under\n{}", program.source());
    assert_eq!(live.show(&[&format!("{object}.walk.owner == {object}")]), "true");
}

fn program() -> impl Strategy<Value = Program> {
    let setting =
        || prop::sample::select(&[Setting::Inherited, Setting::Default, Setting::Dynamic, Setting::Connected][..]);
    let class = prop::sample::select(&["Blend", "Fancy"][..]);
    (any::<[bool; 2]>(), 0..3u8, 0..3usize, class, [setting(), setting()]).prop_map(
        |([is_folded, is_overridden], curve, home, class, settings)| Program {
            is_folded,
            curve,
            home,
            class,
            settings,
            is_overridden,
        },
    )
}

impl Program {
    fn has_component(self, object: usize) -> bool {
        (1..=object + 1).contains(&self.home)
    }

    fn is_assignable(self, object: usize) -> bool {
        let levels = if self.home == 1 { object + 1 } else { 1 };
        !self.is_folded || self.settings[..levels].contains(&Setting::Dynamic)
    }

    fn source(self) -> String {
        let line = |level: usize, path: &str| match self.settings[level] {
            Setting::Default => format!("default {path} = {};", 10 + level),
            Setting::Dynamic if self.is_folded => format!("dynamic {path};"),
            Setting::Connected => format!("connect {path} = walk.get_class().get_default(\"curve\") as int;"),
            _ => String::new(),
        };
        let declaration = format!("component walk: {} {{ {} }}", self.class, line(0, "curve"));
        let swap = if self.is_overridden { "override component walk: Fanciest;" } else { "" };
        let (hero, sprinter) = match self.home {
            1 => (declaration, format!("{swap} {}", line(1, "walk.curve"))),
            2 => (String::new(), declaration),
            _ => Default::default(),
        };
        format!(
            "class Blend extends Component {{ {} @pin var curve = {}; var mark = 0; }}
class Fancy extends Blend {{ var label = \"fancy\"; @fold var steps = [1]; }}
class Fanciest extends Fancy {{ dynamic steps; }}
class Hero {{ {hero} }}
class Sprinter extends Hero {{ {sprinter} }}
let hero = new Hero();
let sprinter = new Sprinter();",
            if self.is_folded { "@fold" } else { "" },
            self.curve
        )
    }
}
