//! Actors, frames and random numbers.

use bpvm_bytecode::{Symbol, hooks};

use super::classes::Class;
use super::{Evaluator, Outcome, Stop, Value};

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
    /// Runs one frame for the host.
    pub fn step(&mut self, dt: f64) -> Outcome {
        self.run_frame(dt, &mut Self::contain)
    }

    /// Runs one frame, and fails if an actor or a due task does.
    pub(super) fn step_from_script(&mut self, dt: f64) -> Outcome {
        let mut failures = Vec::new();
        self.run_frame(dt, &mut |this, outcome| match outcome {
            Err(Stop::Failed(failure)) => failures.push(failure),
            other => this.contain(other),
        })?;
        let joined = failures.into_iter().reduce(|mut first, later| {
            first.attach(later);
            first
        });
        joined.map_or(Ok(()), |failure| Err(Stop::Failed(failure)))
    }

    fn run_frame(&mut self, dt: f64, report: &mut dyn FnMut(&mut Self, Outcome)) -> Outcome {
        if !dt.is_finite() || dt < 0.0 {
            return self.fail("a frame cannot last");
        }
        if self.world.is_in_frame {
            return self.fail("inside a frame");
        }
        if self.world.has_quit {
            return Ok(());
        }
        self.world.time += dt;
        self.world.frame += 1;
        self.world.is_in_frame = true;
        let (waiting, now) = (self.world.waits_begun, self.world.time + 1e-9);
        for position in 0..self.world.actors.len() {
            let outcome = self.tick(position, dt);
            report(self, outcome);
        }
        self.resume_all(|wait| wait.due().is_some_and(|time| time <= now), waiting, &[], report);
        self.world.is_in_frame = false;
        Ok(())
    }

    pub(super) fn admit(&mut self, object: usize) {
        if self.descends(self.objects[object].class, self.named_types[&Symbol::native("Actor")]) {
            self.world.actors.push((object, false));
        }
    }

    pub(super) fn actors(&self, class: Option<Class>) -> Vec<Value> {
        let all = self.world.actors.iter().map(|&(actor, _)| actor);
        let of_class =
            all.filter(|&actor| class.is_none_or(|class| self.chain(self.objects[actor].class).contains(&class)));
        of_class.map(Value::Object).filter(|actor| !self.is_none(actor)).collect()
    }

    fn tick(&mut self, position: usize, dt: f64) -> Outcome {
        let (actor, has_begun) = self.world.actors[position];
        self.world.actors[position].1 = true;
        if !has_begun {
            self.call_if_living(actor, "begin_play", &[])?;
        }
        self.call_if_living(actor, hooks::UPDATE_PINS, &[])?;
        self.call_if_living(actor, "tick", &[Value::Float(dt)])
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
