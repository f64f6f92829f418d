//! Units made of components that talk through events. An event is a list of boxed closures.
use std::cell::{Cell, RefCell};
use std::hint::black_box;
use std::rc::{Rc, Weak};

const UNITS: i64 = 1_000;
const TURNS: usize = 3_000;

struct Rng(i64);

impl Rng {
    fn below(&mut self, n: i64) -> i64 {
        self.0 = self.0 * 48271 % 2147483647;
        self.0 % n
    }
}

struct Event<T>(RefCell<Vec<Box<dyn Fn(T)>>>);

impl<T: Copy> Event<T> {
    fn new() -> Self {
        Self(RefCell::new(Vec::new()))
    }

    /// The event does not keep the receiver alive, since the receiver often owns the event.
    fn bind<R: 'static>(&self, receiver: &Rc<R>, method: impl Fn(&R, T) + 'static) {
        let receiver = Rc::downgrade(receiver);
        self.0.borrow_mut().push(Box::new(move |argument| {
            if let Some(receiver) = receiver.upgrade() {
                method(&receiver, argument);
            }
        }));
    }

    fn emit(&self, argument: T) {
        for handler in self.0.borrow().iter() {
            handler(argument);
        }
    }
}

struct Health {
    maximum: i64,
    armor: i64,
    lost: Cell<i64>,
    damaged: Event<i64>,
    died: Event<()>,
}

impl Health {
    fn hit(&self, amount: i64) {
        let taken = (amount - self.armor).max(1);
        self.lost.set(self.lost.get() + taken);
        self.damaged.emit(taken);
        if self.lost.get() >= self.maximum {
            self.lost.set(0);
            self.died.emit(());
        }
    }
}

struct Weapon {
    damage: i64,
    reload: i64,
    heat: Cell<i64>,
    fired: Event<i64>,
}

impl Weapon {
    fn update(&self, rng: &mut Rng) {
        self.heat.set(self.heat.get() + 1);
        if self.heat.get() >= self.reload {
            self.heat.set(0);
            self.fired.emit(self.damage + rng.below(4));
        }
    }
}

struct Unit {
    health: Health,
    weapon: Weapon,
    target: RefCell<Weak<Unit>>,
    anger: Cell<i64>,
}

impl Unit {
    fn new(maximum: i64, armor: i64, damage: i64, reload: i64) -> Self {
        Self {
            health: Health { maximum, armor, lost: Cell::new(0), damaged: Event::new(), died: Event::new() },
            weapon: Weapon { damage, reload, heat: Cell::new(0), fired: Event::new() },
            target: RefCell::default(),
            anger: Cell::new(0),
        }
    }

    fn on_fired(&self, damage: i64) {
        if let Some(target) = self.target.borrow().upgrade() {
            target.health.hit(damage + self.anger.get() / 50);
        }
    }

    fn on_damaged(&self, amount: i64) {
        self.anger.set(self.anger.get() + amount);
    }

    fn on_died(&self, (): ()) {
        self.anger.set(0);
    }
}

#[derive(Default)]
struct Scoreboard {
    damage: Cell<i64>,
    deaths: Cell<i64>,
}

impl Scoreboard {
    fn on_damaged(&self, amount: i64) {
        self.damage.set(self.damage.get() + amount);
    }

    fn on_died(&self, (): ()) {
        self.deaths.set(self.deaths.get() + 1);
    }
}

fn main() {
    let mut rng = Rng(black_box(42));
    let score = Rc::new(Scoreboard::default());
    let mut units = Vec::new();
    for _ in 0..UNITS {
        let unit = Rc::new(if rng.below(4) == 0 { Unit::new(300, 4, 20, 5) } else { Unit::new(100, 1, 7, 3) });
        unit.weapon.fired.bind(&unit, Unit::on_fired);
        unit.health.damaged.bind(&unit, Unit::on_damaged);
        unit.health.damaged.bind(&score, Scoreboard::on_damaged);
        unit.health.died.bind(&unit, Unit::on_died);
        unit.health.died.bind(&score, Scoreboard::on_died);
        units.push(unit);
    }
    for unit in &units {
        *unit.target.borrow_mut() = Rc::downgrade(&units[rng.below(UNITS) as usize]);
    }
    for _ in 0..TURNS {
        for unit in &units {
            unit.weapon.update(&mut rng);
        }
    }
    println!("{} {}", score.damage.get(), score.deaths.get());
}
