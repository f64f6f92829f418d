//! The fields that a header can name, at any depth, and how a value is stored in one.

use std::sync::Arc;

use bpvm_bytecode::{Constant, Name};
use hashbrown::HashMap;

use crate::check::BodyChecker;
use crate::model::VariableId;
use crate::table::folded;
use crate::types::{Ty, TyKind};
use crate::with_stack;

/// Longer names are never taken for slips of typing, as comparing them takes quadratic time.
const MAX_SLIP_CHARACTERS: usize = 100;
/// How many types a row may be made of. Optionals and generics could otherwise make the list very long.
const MAX_TYPES: usize = 10_000;

/// The fields of a row's struct and of each struct or vector inside it, by the type that has them.
pub(super) struct Fields(HashMap<Ty, Vec<Field>>);

struct Field {
    /// An axis of a vector has none.
    id: Option<VariableId>,
    name: Name,
    /// Its name and then its old names, [folded].
    spellings: Vec<Vec<char>>,
    ty: Ty,
    /// The type without its `?`.
    held: Ty,
    /// For an optional struct or vector, what it becomes when a column sets a part of it.
    start: Option<Constant>,
}

/// A field that a name leads to.
#[derive(Clone)]
pub(super) struct Target {
    /// From the row inward: the position of each field, and its [`start`](Field::start).
    steps: Vec<(usize, Option<Constant>)>,
    pub declarations: Vec<VariableId>,
    /// As the source spells it, such as `stats.armor`.
    pub path: String,
    pub ty: Ty,
    /// That without its `?`.
    pub held: Ty,
    /// How many of its parts were found by an old name.
    old_names: usize,
}

impl Fields {
    pub fn of(checker: &mut BodyChecker<'_, '_>, row: Ty) -> Self {
        let (mut all, mut pending) = (HashMap::new(), vec![row]);
        while let Some(ty) = pending.pop().filter(|_| all.len() < MAX_TYPES) {
            if !all.contains_key(&ty) {
                let fields = checker.fields_for_columns(ty);
                pending.extend(fields.iter().map(|field| field.held));
                all.insert(ty, fields);
            }
        }
        Self(all)
    }

    pub fn names(&self, ty: Ty) -> Vec<&str> {
        self.inside(ty).iter().map(|field| &*field.name).collect()
    }

    /// The fields that a name in the header means. There are several only if their names differ in nothing that a header
    /// has to spell. A field's own name counts before another's old one, and then the very spelling before a loose one.
    pub fn named(&self, row: Ty, name: &str) -> Vec<Target> {
        let mut found = self.search(row, &Vec::from_iter(folded(name).chars()), 0);
        let rank = |target: &Target| (target.old_names, target.path != name);
        let best = found.iter().map(rank).min();
        found.retain(|target| Some(rank(target)) == best);
        found.dedup_by(|a, b| a.path == b.path);
        found
    }

    /// The fields whose names are at most one slip of typing away: a character too many, too few or wrong, or two swapped.
    pub fn near(&self, row: Ty, name: &str) -> Vec<Target> {
        let name = Vec::from_iter(folded(name).chars());
        if name.len() > MAX_SLIP_CHARACTERS { Vec::new() } else { self.search(row, &name, 1) }
    }

    fn inside(&self, ty: Ty) -> &[Field] {
        self.0.get(&ty).map_or(&[], Vec::as_slice)
    }

    fn search(&self, ty: Ty, name: &[char], slips: usize) -> Vec<Target> {
        let mut found = Vec::new();
        for (position, field) in self.inside(ty).iter().enumerate() {
            for (age, spelling) in field.spellings.iter().enumerate() {
                let own = || Target::of(field, position, age > 0);
                if slips_between(name, spelling, slips).is_some() {
                    found.push(own());
                }
                if self.inside(field.held).is_empty() {
                    continue;
                }
                let prefix = [spelling, &['.'][..]].concat();
                for length in prefix.len() - slips..=(prefix.len() + slips).min(name.len()) {
                    let Some(used) = slips_between(&name[..length], &prefix, slips) else { continue };
                    let inner = with_stack(|| self.search(field.held, &name[length..], slips - used));
                    found.extend(inner.into_iter().map(|inner| own().join(inner)));
                }
            }
        }
        found
    }
}

/// How many slips make one text of the other, unless that is more than `most`.
fn slips_between(a: &[char], b: &[char], most: usize) -> Option<usize> {
    if a == b {
        return Some(0);
    }
    let is_close = most > 0 && a.len().abs_diff(b.len()) <= most;
    is_close.then(|| strsim::osa_distance(&String::from_iter(a), &String::from_iter(b))).filter(|&slips| slips <= most)
}

impl Target {
    fn of(field: &Field, position: usize, is_old_name: bool) -> Self {
        Self {
            steps: vec![(position, field.start.clone())],
            declarations: Vec::from_iter(field.id),
            path: field.name.to_string(),
            ty: field.ty,
            held: field.held,
            old_names: usize::from(is_old_name),
        }
    }

    fn join(self, inner: Self) -> Self {
        Self {
            steps: [self.steps, inner.steps].concat(),
            declarations: [self.declarations, inner.declarations].concat(),
            path: format!("{}.{}", self.path, inner.path),
            ty: inner.ty,
            held: inner.held,
            old_names: self.old_names + inner.old_names,
        }
    }

    pub fn depth(&self) -> usize {
        self.steps.len()
    }

    /// Sets this field of a row.
    pub fn store(&self, row: &mut Constant, value: Constant) {
        let mut place = row;
        for (position, start) in &self.steps {
            place = match (place, &value) {
                (Constant::Struct(fields), _) => &mut Arc::make_mut(fields).fields[*position].1,
                (Constant::Vec2(axes), &Constant::Float(axis)) => return axes[*position] = axis,
                (Constant::Vec3(axes), &Constant::Float(axis)) => return axes[*position] = axis,
                // The type has a mistake in it, which has been reported.
                _ => return,
            };
            if let (Constant::None, Some(start)) = (&place, start) {
                *place = start.clone();
            }
        }
        *place = value;
    }
}

impl BodyChecker<'_, '_> {
    /// There are none unless the type is a struct or a vector.
    fn fields_for_columns(&mut self, ty: Ty) -> Vec<Field> {
        let model = self.model;
        let spell = |name: &str| Vec::from_iter(folded(name).chars());
        let TyKind::Struct(id) = model.types[ty] else {
            let axes = if ty.is_vector() { model.types.lower(ty).axes().unwrap_or_default() } else { &[] };
            let axis = |&name: &&str| Field {
                id: None,
                name: name.into(),
                spellings: vec![spell(name)],
                ty: Ty::FLOAT,
                held: Ty::FLOAT,
                start: None,
            };
            return axes.iter().map(axis).collect();
        };
        let field = |&id: &VariableId| {
            let (head, ty) = (&model[id].head, model.member_type(ty, self.variable_type(id)));
            let held = model.types.unwrapped(ty);
            let has_parts = held.is_vector() || matches!(model.types[held], TyKind::Struct(_));
            let start = if held != ty && has_parts { self.start_value(held) } else { None };
            let spellings = std::iter::once(&head.name).chain(&head.annotations.was).map(|name| spell(name)).collect();
            Field { id: Some(id), name: head.name.clone(), spellings, ty, held, start }
        };
        model[id].fields.iter().map(field).collect()
    }
}
