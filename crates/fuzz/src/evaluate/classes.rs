//! What a class has, found by walking its chain each time. The class of a placed component is one like any other.

use bpvm_bytecode::{FoldRule, Name, Symbol, Type};
use bpvm_compiler::model::{Holder, VariableId};

use super::{Evaluator, Outcome, Value};

impl<'a> Evaluator<'a> {
    pub(super) fn class(&self, value: &Value) -> Outcome<Holder> {
        if let Value::Class(class) = *value { Ok(class) } else { self.fail("none") }
    }

    /// A class, then its ancestors.
    pub(super) fn chain(&self, class: Holder) -> Vec<Holder> {
        std::iter::successors(Some(class), |&class| self.model.parent_of(class)).collect()
    }

    pub(super) fn descends(&self, class: Holder, ancestor: &Symbol) -> bool {
        self.chain(class).contains(&Holder::Class(self.class_named(ancestor)))
    }

    /// A class's properties, its ancestors' first.
    pub(super) fn properties(&self, class: Holder) -> Vec<VariableId> {
        let own = |class| if let Holder::Class(class) = class { &self.model[class].properties[..] } else { &[] };
        self.chain(class).into_iter().rev().flat_map(own).copied().collect()
    }

    pub(super) fn property(&self, class: Holder, name: &str) -> Outcome<VariableId> {
        let found = self.properties(class).into_iter().find(|&property| &*self.model[property].head.name == name);
        found.map_or_else(|| self.fail("has no property"), Ok)
    }

    /// The property and the class of each component, in order.
    pub(super) fn components(&self, class: Holder) -> Vec<(VariableId, Holder)> {
        let placed = |property| {
            let mut all = self.chain(class).into_iter().flat_map(|class| &self.model.settings(class).components);
            all.find(|(own, _)| *own == property).map(|&(_, placement)| (property, Holder::Placement(placement)))
        };
        self.properties(class).into_iter().filter_map(placed).collect()
    }

    /// Why a `@fold` property is mutable in a class, if it is.
    pub(super) fn unfolding(&self, class: Holder, property: VariableId) -> Option<FoldRule> {
        let mut all = self.chain(class).into_iter().flat_map(|class| &self.model.settings(class).unfolded);
        all.find(|(own, _)| *own == property).map(|&(_, rule)| rule)
    }

    pub(super) fn is_constant(&self, class: Holder, property: VariableId) -> bool {
        self.model[property].flags.fold && self.unfolding(class, property).is_none()
    }

    /// A new copy of a property's default in a class.
    pub(super) fn class_default(&mut self, class: Holder, property: VariableId, is_read_only: bool) -> Value {
        let (model, variable) = (self.model, &self.model[property]);
        let Some(default) = &variable.value else { return Value::None };
        let mut value = self.build(model.types.lower(variable.ty), default, is_read_only);
        let changes = self.chain(class).into_iter().rev().flat_map(|class| &model.settings(class).defaults);
        for change in changes.filter(|change| change.path[0] == variable.head.name) {
            let (mut part, mut ty) = (&mut value, model.types.lower(variable.ty));
            for name in &change.path[1..] {
                let (position, field_type) = self.field_named(ty, name).expect("a path names fields");
                (part, ty) = (part.field_mut(position), field_type);
            }
            *part = self.build(ty, &change.value, is_read_only);
        }
        value
    }

    fn field_named(&self, whole: &Type, name: &Name) -> Option<(usize, &'a Type)> {
        let Type::Struct(symbol) = whole else { return "xyz".find(&**name).map(|axis| (axis, &Type::Float)) };
        let (model, fields) = (self.model, self.fields_of(symbol));
        let position = fields.iter().position(|&field| model[field].head.name == *name)?;
        Some((position, model.types.lower(model[fields[position]].ty)))
    }
}
