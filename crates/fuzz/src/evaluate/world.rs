//! Actors, frames and random numbers.

use bpvm_bytecode::{Symbol, hooks};
use bpvm_compiler::model::Holder;

use super::{Evaluator, Failure, Outcome, Stop, Value, Wait};

#[derive(Default)]
pub struct World {
    pub time: f64,
    pub frame: i64,
    pub random: u64,
    pub has_quit: bool,
    pub waits_begun: usize,
    is_in_frame: bool,
    /// Each with whether it has begun to play.
    actors: Vec<(usize, bool)>,
}

impl Evaluator<'_> {
    /// Runs one frame, and gives its errors.
    pub fn step(&mut self, dt: f64) -> Outcome<Vec<Failure>> {
        if !dt.is_finite() || dt < 0.0 {
            return self.fail("a frame cannot last");
        }
        if self.world.is_in_frame {
            return self.fail("inside a frame");
        }
        if self.world.has_quit {
            return Ok(Vec::new());
        }
        self.world.time += dt;
        self.world.frame += 1;
        self.world.is_in_frame = true;
        let (waiting, now) = (self.world.waits_begun, self.world.time + 1e-9);
        let mut errors: Vec<_> =
            (0..self.world.actors.len()).filter_map(|position| self.tick(position, dt).err()).collect();
        self.resume_all(|wait| matches!(wait, Wait::Until(time) if time <= now), waiting, &Value::None, &mut errors);
        self.world.is_in_frame = false;
        let failure = |stop| if let Stop::Failed(failure) = stop { Ok(failure) } else { Err(stop) };
        errors.into_iter().map(failure).collect()
    }

    pub(super) fn admit(&mut self, object: usize) {
        if self.descends(self.objects[object].class, &Symbol::native("Actor")) {
            self.world.actors.push((object, false));
        }
    }

    pub(super) fn actors(&self, class: Option<Holder>) -> Vec<Value> {
        let all = self.world.actors.iter().map(|&(actor, _)| actor);
        let of_class =
            all.filter(|&actor| class.is_none_or(|class| self.chain(self.objects[actor].class).contains(&class)));
        of_class.map(Value::Object).filter(|actor| !self.is_none(actor)).collect()
    }

    fn tick(&mut self, position: usize, dt: f64) -> Outcome {
        let (actor, has_begun) = self.world.actors[position];
        self.world.actors[position].1 = true;
        if !has_begun {
            self.call_if_living(actor, hooks::BEGIN_PLAY, &[])?;
        }
        self.call_if_living(actor, hooks::UPDATE_PINS, &[])?;
        self.call_if_living(actor, hooks::TICK, &[Value::Float(dt)])
    }

    pub(super) fn call_if_living(&mut self, object: usize, hook: &str, arguments: &[Value]) -> Outcome {
        if !self.is_none(&Value::Object(object)) {
            self.call_method(object, hook, arguments)?;
        }
        Ok(())
    }
}

impl World {
    /// SplitMix64. A seed has to give the same numbers for ever, so they are part of the language.
    pub fn random_word(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mix = |word: u64, shift: u32, factor| (word ^ word >> shift).wrapping_mul(factor);
        mix(mix(mix(self.random, 30, 0xBF58_476D_1CE4_E5B9), 27, 0x94D0_49BB_1331_11EB), 31, 1)
    }

    pub fn random_below(&mut self, count: u64) -> u64 {
        let mut products = std::iter::repeat_with(|| u128::from(self.random_word()) * u128::from(count));
        let even = products.find(|&product| product as u64 >= count.wrapping_neg() % count);
        (even.expect("the numbers never end") >> 64) as u64
    }
}
