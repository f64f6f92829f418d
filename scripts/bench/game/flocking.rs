//! Boids that keep apart, line up and stay together. Each looks at every other, and all then move.
use std::hint::black_box;
use std::ops::{Add, Div, Mul, Sub};

const BOIDS: usize = 300;
const FRAMES: usize = 150;
const SIGHT: f64 = 12.0;
const PERSONAL_SPACE: f64 = 4.0;
const TOP_SPEED: f64 = 10.0;
const RANGE: f64 = 40.0;

struct Rng(i64);

impl Rng {
    fn below(&mut self, n: i64) -> i64 {
        self.0 = self.0 * 48271 % 2147483647;
        self.0 % n
    }
}

#[derive(Clone, Copy)]
struct Vec3(f64, f64, f64);

impl Vec3 {
    const ZERO: Self = Self(0.0, 0.0, 0.0);

    fn random(rng: &mut Rng, size: f64) -> Self {
        let mut part = || (rng.below(2001) - 1000) as f64;
        Self(part(), part(), part()) * (size / 1000.0)
    }

    fn length_squared(self) -> f64 {
        self.0 * self.0 + self.1 * self.1 + self.2 * self.2
    }

    fn length(self) -> f64 {
        self.length_squared().sqrt()
    }
}

impl Add for Vec3 {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

impl Sub for Vec3 {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

impl Mul<f64> for Vec3 {
    type Output = Self;
    fn mul(self, by: f64) -> Self {
        Self(self.0 * by, self.1 * by, self.2 * by)
    }
}

impl Div<f64> for Vec3 {
    type Output = Self;
    fn div(self, by: f64) -> Self {
        Self(self.0 / by, self.1 / by, self.2 / by)
    }
}

struct Boid {
    position: Vec3,
    velocity: Vec3,
    steering: Vec3,
    met: i64,
}

impl Boid {
    fn advance(&mut self, dt: f64) {
        self.velocity = self.velocity + self.steering * dt;
        let speed = self.velocity.length();
        if speed > TOP_SPEED {
            self.velocity = self.velocity * (TOP_SPEED / speed);
        }
        self.position = self.position + self.velocity * dt;
    }
}

fn steer(flock: &mut [Boid], own: usize) {
    let Boid { position, velocity, .. } = flock[own];
    let (mut centre, mut heading, mut away, mut near) = (Vec3::ZERO, Vec3::ZERO, Vec3::ZERO, 0);
    for (index, other) in flock.iter().enumerate() {
        if index == own {
            continue;
        }
        let offset = other.position - position;
        let squared = offset.length_squared();
        if squared > SIGHT * SIGHT {
            continue;
        }
        near += 1;
        centre = centre + offset;
        heading = heading + other.velocity;
        if squared < PERSONAL_SPACE * PERSONAL_SPACE {
            away = away - offset / (squared + 0.01);
        }
    }
    let mut steering = away * 20.0;
    if near > 0 {
        steering = steering + (centre / near as f64 * 0.5 + (heading / near as f64 - velocity) * 0.8);
    }
    if position.length() > RANGE {
        steering = steering - position * 0.3;
    }
    flock[own].met += near;
    flock[own].steering = steering;
}

fn main() {
    let mut rng = Rng(black_box(42));
    let mut flock = Vec::new();
    for _ in 0..BOIDS {
        let (position, velocity) = (Vec3::random(&mut rng, 30.0), Vec3::random(&mut rng, 5.0));
        flock.push(Boid { position, velocity, steering: Vec3::ZERO, met: 0 });
    }
    for _ in 0..FRAMES {
        for own in 0..flock.len() {
            steer(&mut flock, own);
        }
        for boid in &mut flock {
            boid.advance(0.05);
        }
    }
    let met: i64 = flock.iter().map(|boid| boid.met).sum();
    let spread: f64 = flock.iter().map(|boid| boid.position.length()).sum();
    println!("{met} {spread:.6}");
}
