//! A draw list: sprites move a little each frame, and are sorted by layer and depth with a stable sort.
use std::hint::black_box;

const SPRITES: i64 = 5_000;
const FRAMES: usize = 60;

struct Rng(i64);

impl Rng {
    fn below(&mut self, n: i64) -> i64 {
        self.0 = self.0 * 48271 % 2147483647;
        self.0 % n
    }
}

#[derive(Clone, Copy)]
struct Sprite {
    id: i64,
    layer: i64,
    depth: f64,
    size: f64,
}

fn main() {
    let mut rng = Rng(black_box(42));
    let mut sprites = Vec::new();
    for id in 1..=SPRITES {
        let (layer, depth, size) = (rng.below(4), rng.below(1000) as f64 * 0.5, rng.below(8) as f64 + 1.0);
        sprites.push(Sprite { id, layer, depth, size });
    }
    let mut checksum = 0;
    for _ in 0..FRAMES {
        for sprite in &mut sprites {
            sprite.depth += (rng.below(201) - 100) as f64 * 0.25;
        }
        let mut visible: Vec<Sprite> = sprites.iter().copied().filter(|sprite| sprite.size > 1.0).collect();
        visible.sort_by(|a, b| a.layer.cmp(&b.layer).then(a.depth.total_cmp(&b.depth)).then(a.id.cmp(&b.id)));
        for sprite in &visible {
            checksum = (checksum * 31 + sprite.id) % 1_000_000_007;
        }
    }
    println!("{checksum}");
}
