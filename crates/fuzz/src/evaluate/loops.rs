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

    pub fn visit_next(&self, marks: &Marks) -> Option<Value> {
        let mut marks = marks.borrow_mut();
        let position = marks.iter().position(|&mark| mark == Mark::Ahead)?;
        marks[..=position].fill(Mark::Behind);
        Some(self.items[position].clone())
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
        self.change_marks(|marks| {
            let mut passed = Mark::Behind;
            let moved = order.iter().map(|&position| match marks.get(position) {
                Some(Mark::Behind | Mark::Skipped) => passed,
                _ => {
                    passed = Mark::Skipped;
                    Mark::Ahead
                }
            });
            *marks = moved.collect();
        });
    }

    fn change_marks(&self, change: impl Fn(&mut Vec<Mark>)) {
        self.loops.iter().filter_map(|marks| marks.upgrade()).for_each(|marks| change(&mut marks.borrow_mut()));
    }
}
