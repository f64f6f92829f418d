//! Workshops take orders as text, craft from recipes and stock that are maps by name, and keep a journal.
use std::collections::HashMap;
use std::hint::black_box;

const WORKSHOPS: usize = 50;
const DAYS: usize = 300;
const ORDERS: usize = 20;
const MATERIALS: [&str; 6] = ["iron", "copper", "silver", "oak", "bone", "crystal"];
const SHAPES: [&str; 4] = ["sword", "shield", "ring", "lantern"];

struct Rng(i64);

impl Rng {
    fn below(&mut self, n: i64) -> i64 {
        self.0 = self.0 * 48271 % 2147483647;
        self.0 % n
    }
}

/// A `HashMap` has no order, so a recipe lists its needs.
struct Recipe {
    needs: Vec<(String, i64)>,
    worth: i64,
}

type Recipes = HashMap<String, Recipe>;

fn write_recipes(rng: &mut Rng) -> Recipes {
    let mut recipes = Recipes::new();
    for material in MATERIALS {
        recipes.insert(format!("{material}_bar"), Recipe { needs: vec![(material.into(), 2)], worth: 3 });
        for shape in SHAPES {
            let bars = (format!("{material}_bar"), 1 + rng.below(2));
            let needs = vec![bars, (MATERIALS[rng.below(6) as usize].into(), 1)];
            recipes.insert(format!("{material}_{shape}"), Recipe { needs, worth: 10 + rng.below(20) });
        }
    }
    recipes
}

#[derive(Default)]
struct Workshop {
    name: String,
    stock: HashMap<String, i64>,
    journal: Vec<String>,
    gold: i64,
}

impl Workshop {
    fn count(&self, item: &str) -> i64 {
        self.stock.get(item).copied().unwrap_or(0)
    }

    fn add(&mut self, item: &str, count: i64) {
        *self.stock.entry(item.into()).or_default() += count;
    }

    fn take(&mut self, item: &str, count: i64) {
        let left = self.stock.get_mut(item).expect("the item is in stock");
        *left -= count;
        if *left == 0 {
            self.stock.remove(item);
        }
    }

    /// Makes one of an item, and first any parts that it lacks.
    fn craft(&mut self, item: &str, recipes: &Recipes) -> bool {
        let Some(recipe) = recipes.get(item) else { return false };
        for (part, count) in &recipe.needs {
            while self.count(part) < *count {
                if !self.craft(part, recipes) {
                    return false;
                }
            }
        }
        if recipe.needs.iter().any(|(part, count)| self.count(part) < *count) {
            return false;
        }
        for (part, count) in &recipe.needs {
            self.take(part, *count);
        }
        self.add(item, 1);
        true
    }

    fn obey(&mut self, order: &str, recipes: &Recipes) {
        let words: Vec<&str> = order.split(' ').collect();
        let (count, item) = (words[1].parse().unwrap_or(0), words[2]);
        if words[0] == "gather" {
            self.add(item, count);
            return;
        }
        let mut made = 0;
        while made < count && self.craft(item, recipes) {
            made += 1;
        }
        if made == 0 {
            self.journal.push(format!("{} lacks the parts for {item}", self.name));
            return;
        }
        let price = made * recipes[item].worth;
        self.take(item, made);
        self.gold += price;
        self.journal.push(format!("{} sold {made} {item} for {price} gold", self.name));
    }
}

fn random_order(rng: &mut Rng) -> String {
    let material = MATERIALS[rng.below(6) as usize];
    if rng.below(2) == 0 {
        return format!("gather {} {material}", 1 + rng.below(9));
    }
    format!("sell {} {material}_{}", 1 + rng.below(3), SHAPES[rng.below(4) as usize])
}

fn main() {
    let mut rng = Rng(black_box(42));
    let recipes = write_recipes(&mut rng);
    let mut workshops: Vec<Workshop> =
        (0..WORKSHOPS).map(|id| Workshop { name: format!("Workshop {id}"), ..Workshop::default() }).collect();
    let (mut written, mut rings) = (0, 0);
    for _ in 0..DAYS {
        for workshop in &mut workshops {
            for _ in 0..ORDERS {
                workshop.obey(&random_order(&mut rng), &recipes);
            }
            rings += workshop.journal.iter().filter(|line| line.contains("ring for")).count();
            written += workshop.journal.join("\n").len();
            workshop.journal.clear();
        }
    }
    let gold: i64 = workshops.iter().map(|workshop| workshop.gold).sum();
    println!("{gold} {rings} {written}");
}
