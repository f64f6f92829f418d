//! Fighters cast abilities of eight types, which leave effects of four more. Both are boxed trait objects.
use std::hint::black_box;

const FIGHTERS: usize = 400;
const TURNS: usize = 1_500;
const FULL_HEALTH: i64 = 200;

struct Rng(i64);

impl Rng {
    fn below(&mut self, n: i64) -> i64 {
        self.0 = self.0 * 48271 % 2147483647;
        self.0 % n
    }
}

struct Vitals {
    health: i64,
    mana: i64,
    deaths: i64,
}

impl Vitals {
    fn hurt(&mut self, amount: i64) {
        self.health -= amount;
        if self.health <= 0 {
            self.health = FULL_HEALTH;
            self.deaths += 1;
        }
    }

    fn heal(&mut self, amount: i64) {
        self.health = (self.health + amount).min(FULL_HEALTH);
    }
}

struct Lasting {
    turns: i64,
    effect: Box<dyn Effect>,
}

/// The part of a fighter that abilities act on.
struct Body {
    vitals: Vitals,
    effects: Vec<Lasting>,
}

impl Body {
    fn hit(&mut self, amount: i64) {
        let left = self.effects.iter_mut().fold(amount, |left, lasting| lasting.effect.absorb(left));
        self.vitals.hurt(left);
    }

    fn add(&mut self, effect: impl Effect + 'static, turns: i64) {
        self.effects.push(Lasting { turns, effect: Box::new(effect) });
    }
}

struct Slot {
    wait: i64,
    ability: Box<dyn Ability>,
}

struct Fighter {
    body: Body,
    abilities: Vec<Slot>,
}

impl Fighter {
    fn take_turn(&mut self, target: &mut Body, rng: &mut Rng) {
        let body = &mut self.body;
        body.vitals.mana = (body.vitals.mana + 6).min(100);
        for lasting in &mut body.effects {
            lasting.effect.apply(&mut body.vitals, lasting.turns);
            lasting.turns -= 1;
        }
        body.effects.retain(|lasting| lasting.turns > 0);
        for Slot { wait, ability } in &mut self.abilities {
            if *wait > 0 {
                *wait -= 1;
            } else if body.vitals.mana >= ability.cost() && ability.is_useful(body, target) {
                body.vitals.mana -= ability.cost();
                *wait = ability.cooldown();
                ability.cast(body, target, rng);
            }
        }
    }
}

trait Effect {
    fn apply(&self, _bearer: &mut Vitals, _turns: i64) {}

    fn absorb(&mut self, damage: i64) -> i64 {
        damage
    }
}

struct Burning;
struct Regrowth;
struct Cursed;
struct Shielded {
    strength: i64,
}

impl Effect for Burning {
    fn apply(&self, bearer: &mut Vitals, turns: i64) {
        bearer.hurt(turns * 2);
    }
}

impl Effect for Regrowth {
    fn apply(&self, bearer: &mut Vitals, _: i64) {
        bearer.heal(5);
    }
}

impl Effect for Cursed {
    fn absorb(&mut self, damage: i64) -> i64 {
        damage + damage / 2
    }
}

impl Effect for Shielded {
    fn absorb(&mut self, damage: i64) -> i64 {
        let taken = damage.min(self.strength);
        self.strength -= taken;
        damage - taken
    }
}

trait Ability {
    fn cost(&self) -> i64 {
        10
    }

    fn cooldown(&self) -> i64 {
        4
    }

    fn is_useful(&self, _caster: &Body, _target: &Body) -> bool {
        true
    }

    fn cast(&self, caster: &mut Body, target: &mut Body, rng: &mut Rng);
}

struct Strike;
struct Execute;
struct Fireball;
struct Drain;
struct Mend;
struct Barrier;
struct Curse;
struct Meditate;

impl Ability for Strike {
    fn cost(&self) -> i64 {
        0
    }

    fn cooldown(&self) -> i64 {
        1
    }

    fn cast(&self, _: &mut Body, target: &mut Body, rng: &mut Rng) {
        target.hit(8 + rng.below(5));
    }
}

impl Ability for Execute {
    fn is_useful(&self, _: &Body, target: &Body) -> bool {
        target.vitals.health < 60
    }

    fn cast(&self, _: &mut Body, target: &mut Body, _: &mut Rng) {
        target.hit(45);
    }
}

impl Ability for Fireball {
    fn cost(&self) -> i64 {
        25
    }

    fn cast(&self, _: &mut Body, target: &mut Body, rng: &mut Rng) {
        target.hit(20 + rng.below(10));
        target.add(Burning, 3);
    }
}

impl Ability for Drain {
    fn cooldown(&self) -> i64 {
        3
    }

    fn cast(&self, caster: &mut Body, target: &mut Body, _: &mut Rng) {
        target.hit(12);
        caster.vitals.heal(6);
    }
}

impl Ability for Mend {
    fn cost(&self) -> i64 {
        15
    }

    fn is_useful(&self, caster: &Body, _: &Body) -> bool {
        caster.vitals.health < 120
    }

    fn cast(&self, caster: &mut Body, _: &mut Body, _: &mut Rng) {
        caster.add(Regrowth, 5);
    }
}

impl Ability for Barrier {
    fn cooldown(&self) -> i64 {
        8
    }

    fn cast(&self, caster: &mut Body, _: &mut Body, _: &mut Rng) {
        caster.add(Shielded { strength: 30 }, 6);
    }
}

impl Ability for Curse {
    fn cooldown(&self) -> i64 {
        6
    }

    fn is_useful(&self, _: &Body, target: &Body) -> bool {
        target.vitals.health > 100
    }

    fn cast(&self, _: &mut Body, target: &mut Body, _: &mut Rng) {
        target.add(Cursed, 4);
    }
}

impl Ability for Meditate {
    fn cost(&self) -> i64 {
        0
    }

    fn is_useful(&self, caster: &Body, _: &Body) -> bool {
        caster.vitals.mana < 20
    }

    fn cast(&self, caster: &mut Body, _: &mut Body, _: &mut Rng) {
        caster.vitals.mana += 25;
    }
}

fn random_ability(rng: &mut Rng) -> Box<dyn Ability> {
    match rng.below(8) {
        0 => Box::new(Strike),
        1 => Box::new(Execute),
        2 => Box::new(Fireball),
        3 => Box::new(Drain),
        4 => Box::new(Mend),
        5 => Box::new(Barrier),
        6 => Box::new(Curse),
        _ => Box::new(Meditate),
    }
}

fn main() {
    let mut rng = Rng(black_box(42));
    let mut fighters = Vec::new();
    for _ in 0..FIGHTERS {
        let body = Body { vitals: Vitals { health: FULL_HEALTH, mana: 50, deaths: 0 }, effects: Vec::new() };
        let abilities = (0..4).map(|_| Slot { wait: 0, ability: random_ability(&mut rng) }).collect();
        fighters.push(Fighter { body, abilities });
    }
    for _ in 0..TURNS {
        for own in 0..FIGHTERS {
            let other = (own + 1 + rng.below(FIGHTERS as i64 - 1) as usize) % FIGHTERS;
            let [fighter, target] = fighters.get_disjoint_mut([own, other]).expect("nobody targets itself");
            fighter.take_turn(&mut target.body, &mut rng);
        }
    }
    let health: i64 = fighters.iter().map(|fighter| fighter.body.vitals.health).sum();
    let deaths: i64 = fighters.iter().map(|fighter| fighter.body.vitals.deaths).sum();
    println!("{health} {deaths}");
}
