//! Loops over arrays. Each has a mark for every element, and whatever moves an element moves its marks.

use std::cell::RefCell;
use std::rc::Rc;

use super::value::{Array, Value};

pub type Marks = RefCell<Vec<Mark>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// It is before the loop's position.
    Behind,
    Ahead,
    /// It was behind, and a new order has put it after the loop's position.
    Skipped,
}

impl Array {
    pub fn begin_loop(&mut self) -> Rc<Marks> {
        let marks = Rc::new(RefCell::new(vec![Mark::Ahead; self.items.len()]));
        self.loops.retain(|marks| marks.strong_count() > 0);
        self.loops.push(Rc::downgrade(&marks));
        marks
    }

    /// Gives the element with its position.
    pub fn visit_next(&self, marks: &Marks) -> Option<(usize, Value)> {
        let mut marks = marks.borrow_mut();
        let position = marks.iter().position(|&mark| mark == Mark::Ahead)?;
        marks[..=position].fill(Mark::Behind);
        Some((position, self.items[position].clone()))
    }

    pub fn insert(&mut self, position: usize, item: Value) {
        self.items.insert(position, item);
        self.change_marks(|marks| {
            let is_behind = marks.get(position) == Some(&Mark::Behind);
            marks.insert(position, if is_behind { Mark::Behind } else { Mark::Ahead });
        });
    }

    pub fn remove(&mut self, position: usize) -> Value {
        self.change_marks(|marks| _ = marks.remove(position));
        self.items.remove(position)
    }

    /// Takes the elements at these positions of `items`, which is what it held before.
    pub fn rearrange(&mut self, items: &[Value], order: &[usize]) {
        self.items = order.iter().map(|&position| items[position].clone()).collect();
        self.change_marks(|marks| *marks = rearranged(marks, order));
    }

    pub fn swap(&mut self, a: usize, b: usize) {
        self.items.swap(a, b);
        let mut order = Vec::from_iter(0..self.items.len());
        order.swap(a, b);
        self.change_marks(|marks| {
            if (marks[a] == Mark::Ahead) != (marks[b] == Mark::Ahead) {
                *marks = rearranged(marks, &order);
            }
        });
    }

    fn change_marks(&self, change: impl Fn(&mut Vec<Mark>)) {
        self.loops.iter().filter_map(|marks| marks.upgrade()).for_each(|marks| change(&mut marks.borrow_mut()));
    }
}

fn rearranged(marks: &[Mark], order: &[usize]) -> Vec<Mark> {
    let mut passed = Mark::Behind;
    let moved = order.iter().map(|&position| match marks.get(position) {
        Some(Mark::Behind | Mark::Skipped) => passed,
        _ => {
            passed = Mark::Skipped;
            Mark::Ahead
        }
    });
    moved.collect()
}
