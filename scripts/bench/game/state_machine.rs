//! Guards driven by a table of transitions over enums, with their loot and the statistics in maps.
use std::collections::HashMap;
use std::hint::black_box;

const GUARDS: usize = 500;
const TURNS: usize = 6_000;
const LOOT: [&str; 4] = ["coin", "arrow", "herb", "key"];

struct Rng(i64);

impl Rng {
    fn below(&mut self, n: i64) -> i64 {
        self.0 = self.0 * 48271 % 2147483647;
        self.0 % n
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Idle,
    Patrol,
    Chase,
    Attack,
    Flee,
    Rest,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Signal {
    Nothing,
    Noise,
    Sight,
    Hurt,
    Tired,
}

fn transitions() -> HashMap<State, HashMap<Signal, State>> {
    use {Signal::*, State::*};
    HashMap::from([
        (Idle, HashMap::from([(Noise, Patrol), (Sight, Chase), (Hurt, Flee)])),
        (Patrol, HashMap::from([(Sight, Chase), (Hurt, Flee), (Tired, Rest)])),
        (Chase, HashMap::from([(Nothing, Patrol), (Sight, Attack), (Tired, Rest)])),
        (Attack, HashMap::from([(Nothing, Chase), (Hurt, Flee)])),
        (Flee, HashMap::from([(Nothing, Idle), (Tired, Rest)])),
        (Rest, HashMap::from([(Nothing, Idle), (Hurt, Flee)])),
    ])
}

struct Guard {
    state: State,
    stamina: i64,
    walked: i64,
    bag: HashMap<&'static str, i64>,
}

impl Guard {
    fn sense(&self, rng: &mut Rng) -> Signal {
        if self.stamina < 10 {
            return Signal::Tired;
        }
        match rng.below(10) {
            0..4 => Signal::Nothing,
            4..6 => Signal::Noise,
            6..9 => Signal::Sight,
            _ => Signal::Hurt,
        }
    }

    fn act(&mut self, rng: &mut Rng) {
        match self.state {
            State::Idle => self.stamina += 1,
            State::Patrol => {
                self.walked += 1;
                self.stamina -= 1;
            }
            State::Chase | State::Flee => {
                self.walked += 3;
                self.stamina -= 4;
            }
            State::Attack => {
                *self.bag.entry(LOOT[rng.below(4) as usize]).or_default() += 1;
                self.stamina = (self.stamina - 6).max(10);
            }
            State::Rest => self.stamina = (self.stamina + 25).min(100),
        }
    }
}

fn main() {
    let mut rng = Rng(black_box(42));
    let transitions = transitions();
    let mut guards: Vec<Guard> =
        (0..GUARDS).map(|_| Guard { state: State::Idle, stamina: 100, walked: 0, bag: HashMap::new() }).collect();
    let mut entered: HashMap<State, i64> = HashMap::new();
    for _ in 0..TURNS {
        for guard in &mut guards {
            let next = transitions[&guard.state].get(&guard.sense(&mut rng)).copied().unwrap_or(guard.state);
            if next != guard.state {
                guard.state = next;
                *entered.entry(next).or_default() += 1;
            }
            guard.act(&mut rng);
        }
    }
    let walked: i64 = guards.iter().map(|guard| guard.walked).sum();
    let coins: i64 = guards.iter().filter_map(|guard| guard.bag.get("coin")).sum();
    println!("{walked} {coins} {} {}", entered[&State::Attack], entered[&State::Rest]);
}
