//! Chunks of terrain from octaves of integer value noise, which are then worn down and sorted into biomes.
use std::hint::black_box;

const SIDE: usize = 64;
const CHUNKS: usize = 10;
const OCTAVES: i64 = 4;
const MASK: i64 = 0x7FFF_FFFF;

#[derive(Clone, Copy)]
enum Biome {
    Water,
    Desert,
    Grass,
    Forest,
    Rock,
}

/// A number below 1024 for a corner of the lattice.
fn hash(x: i64, y: i64, salt: i64) -> i64 {
    let mut h = (x * 374_761 + y * 668_265 + salt * 1_442_695) & MASK;
    h = (h ^ (h >> 13)).wrapping_mul(1_274_127) & MASK;
    (h ^ (h >> 16)) & 1023
}

/// Eases from `a` to `b` as `t` goes from 0 to 256.
fn blend(a: i64, b: i64, t: i64) -> i64 {
    let eased = (t * t * (768 - 2 * t)) >> 16;
    (a * (256 - eased) + b * eased) >> 8
}

/// The lattice has a corner at every `1 << scale` tiles.
fn noise(x: i64, y: i64, scale: i64, salt: i64) -> i64 {
    let (left, top, across) = (x >> scale, y >> scale, (x << 8 >> scale) & 255);
    let upper = blend(hash(left, top, salt), hash(left + 1, top, salt), across);
    let lower = blend(hash(left, top + 1, salt), hash(left + 1, top + 1, salt), across);
    blend(upper, lower, (y << 8 >> scale) & 255)
}

fn height_at(x: i64, y: i64) -> i64 {
    (0..OCTAVES).map(|octave| noise(x, y, 6 - octave, octave) >> (octave + 1)).sum()
}

fn biome_of(height: i64, moisture: i64) -> Biome {
    match (height, moisture) {
        (..350, _) => Biome::Water,
        (651.., _) => Biome::Rock,
        (_, ..300) => Biome::Desert,
        (_, ..600) => Biome::Grass,
        _ => Biome::Forest,
    }
}

struct Chunk {
    heights: Vec<i64>,
    biomes: Vec<Biome>,
}

impl Chunk {
    fn generate(left: usize, top: usize) -> Self {
        let mut chunk = Self { heights: vec![0; SIDE * SIDE], biomes: Vec::new() };
        for y in 0..SIDE {
            for x in 0..SIDE {
                chunk.heights[y * SIDE + x] = height_at((left + x) as i64, (top + y) as i64);
            }
        }
        chunk.erode();
        for y in 0..SIDE {
            for x in 0..SIDE {
                let moisture = noise((left + x) as i64, (top + y) as i64, 5, 99);
                chunk.biomes.push(biome_of(chunk.heights[y * SIDE + x], moisture));
            }
        }
        chunk
    }

    fn erode(&mut self) {
        let heights = &mut self.heights;
        for y in 1..SIDE - 1 {
            for x in 1..SIDE - 1 {
                let at = y * SIDE + x;
                let around = heights[at - 1] + heights[at + 1] + heights[at - SIDE] + heights[at + SIDE];
                heights[at] = (heights[at] * 4 + around) / 8;
            }
        }
    }
}

fn main() {
    let mut tiles = [0; 5];
    let mut checksum = 0;
    for row in 0..black_box(CHUNKS) {
        for column in 0..black_box(CHUNKS) {
            let chunk = Chunk::generate(column * SIDE, row * SIDE);
            for &biome in &chunk.biomes {
                tiles[biome as usize] += 1;
            }
            for height in &chunk.heights {
                checksum = (checksum * 31 + height) % 1_000_000_007;
            }
        }
    }
    println!("{checksum} {}", tiles.map(|count| count.to_string()).join(" "));
}
