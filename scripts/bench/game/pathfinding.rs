//! A* on a grid with walls and rough ground. The heap is the script's, since the checksum depends on how ties fall.
use std::hint::black_box;

const SIZE: i64 = 128;
const CELLS: usize = (SIZE * SIZE) as usize;
const SEARCHES: usize = 300;
const UNSEEN: i64 = 1_000_000_000;
const STEPS: [Point; 4] = [Point { x: 1, y: 0 }, Point { x: 0, y: 1 }, Point { x: -1, y: 0 }, Point { x: 0, y: -1 }];

struct Rng(i64);

impl Rng {
    fn below(&mut self, n: i64) -> i64 {
        self.0 = self.0 * 48271 % 2147483647;
        self.0 % n
    }
}

#[derive(Clone, Copy)]
struct Point {
    x: i64,
    y: i64,
}

impl Point {
    fn cell(self) -> usize {
        (self.y * SIZE + self.x) as usize
    }
}

#[derive(Clone, Copy)]
struct Open {
    cell: usize,
    estimate: i64,
}

#[derive(Default)]
struct Queue {
    items: Vec<Open>,
}

impl Queue {
    fn push(&mut self, item: Open) {
        let items = &mut self.items;
        let mut at = items.len();
        items.push(item);
        while at > 0 {
            let parent = (at - 1) / 2;
            if items[parent].estimate <= item.estimate {
                break;
            }
            items[at] = items[parent];
            at = parent;
        }
        items[at] = item;
    }

    fn pop(&mut self) -> Option<Open> {
        let items = &mut self.items;
        let last = items.pop()?;
        let Some(&best) = items.first() else { return Some(last) };
        let mut at = 0;
        loop {
            let mut child = 2 * at + 1;
            if child >= items.len() {
                break;
            }
            if child + 1 < items.len() && items[child + 1].estimate < items[child].estimate {
                child += 1;
            }
            if last.estimate <= items[child].estimate {
                break;
            }
            items[at] = items[child];
            at = child;
        }
        items[at] = last;
        Some(best)
    }
}

struct Grid {
    /// The cost of entering each cell, or 0 for a wall.
    ground: Vec<i64>,
    expanded: i64,
}

impl Grid {
    fn cheapest(&mut self, from: Point, to: Point) -> Option<i64> {
        let mut costs = vec![UNSEEN; CELLS];
        let mut closed = vec![false; CELLS];
        let mut queue = Queue::default();
        costs[from.cell()] = 0;
        queue.push(Open { cell: from.cell(), estimate: 0 });
        while let Some(Open { cell, .. }) = queue.pop() {
            if cell == to.cell() {
                return Some(costs[cell]);
            }
            if closed[cell] {
                continue;
            }
            closed[cell] = true;
            self.expanded += 1;
            for step in STEPS {
                let (x, y) = (cell as i64 % SIZE + step.x, cell as i64 / SIZE + step.y);
                if !(0..SIZE).contains(&x) || !(0..SIZE).contains(&y) {
                    continue;
                }
                let next = Point { x, y }.cell();
                let cost = costs[cell] + self.ground[next];
                if self.ground[next] > 0 && cost < costs[next] {
                    costs[next] = cost;
                    queue.push(Open { cell: next, estimate: cost + (to.x - x).abs() + (to.y - y).abs() });
                }
            }
        }
        None
    }
}

fn main() {
    let mut rng = Rng(black_box(42));
    let mut grid = Grid { ground: (0..CELLS).map(|_| rng.below(5)).collect(), expanded: 0 };
    let mut total = 0;
    for _ in 0..SEARCHES {
        let from = Point { x: rng.below(SIZE), y: rng.below(SIZE) };
        let to = Point { x: rng.below(SIZE), y: rng.below(SIZE) };
        total += grid.cheapest(from, to).unwrap_or(-1);
    }
    println!("{total} {}", grid.expanded);
}
