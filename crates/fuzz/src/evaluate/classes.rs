//! What a class has, found by walking its chain each time. The class of a placed component is one like any other.

use bpvm_bytecode::{FoldRule, Name};
use bpvm_compiler::model::{ClassId, Holder, Model, VariableId};
use bpvm_compiler::types::{Ty, TyKind};

use super::{Evaluator, Outcome, Stop, Value};

/// A class, with its type arguments if it has any.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Class {
    pub holder: Holder,
    /// The type of its objects, or for a placement, of those that it is placed in at any depth.
    root: Ty,
}

impl Class {
    /// The class that the type of an object names.
    pub fn of(model: &Model, object: Ty) -> Self {
        let TyKind::Object(id) = model.types[object] else { panic!("only an object has a class") };
        Self { holder: Holder::Class(id), root: object }
    }

    /// One that has no type arguments.
    pub fn plain(model: &Model, holder: Holder) -> Self {
        Self { holder, root: model.intern(TyKind::Object(model.root_class(holder))) }
    }

    pub fn object_type(self, model: &Model) -> Ty {
        model.holder_type(self.root, self.holder)
    }

    pub fn parent(self, model: &Model) -> Option<Self> {
        model.parent_instance(self.root, self.holder).map(|(root, holder)| Self { holder, root })
    }

    pub fn name(self, model: &Model) -> String {
        let Holder::Placement(id) = self.holder else { return model.symbol_of(self.root).name.to_string() };
        format!("{}.{}", Self { holder: model[id].outer, ..self }.name(model), model[model[id].property].head.name)
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn class(&self, value: &Value) -> Outcome<Class> {
        if let Value::Class(class) = *value { Ok(class) } else { self.fail("none") }
    }

    /// A class, then its ancestors.
    pub(super) fn chain(&self, class: Class) -> Vec<Class> {
        std::iter::successors(Some(class), |class| class.parent(self.model)).collect()
    }

    /// `ancestor` is the type of an object.
    pub(super) fn descends(&self, class: Class, ancestor: Ty) -> bool {
        self.chain(class).contains(&Class::of(self.model, ancestor))
    }

    /// It gives up if a generic class may be among them, since which instances exist depends on what was compiled.
    pub(super) fn subclasses(&self, ancestor: Class) -> Outcome<Vec<Value>> {
        let (model, Holder::Class(own)) = (self.model, ancestor.holder) else { return Ok(Vec::new()) };
        let descendants: Vec<ClassId> = model.class_ids().filter(|&id| id != own && model.descends(id, own)).collect();
        if descendants.iter().any(|&id| !model[id].generics.is_empty()) {
            return Err(Stop::GaveUp);
        }
        let concrete = descendants.into_iter().filter(|&id| !model[id].is_abstract);
        let classes = concrete.map(|id| Class::plain(model, Holder::Class(id)));
        Ok(classes.filter(|&class| self.chain(class).contains(&ancestor)).map(Value::Class).collect())
    }

    /// It gives up on the name of an instance that no variable has in its type, for the same reason.
    pub(super) fn find_class(&self, name: &str) -> Outcome<Value> {
        let model = self.model;
        let objects = self.named_types.values().filter(|&&ty| matches!(model.types[ty], TyKind::Object(_)));
        let placements = model.placement_ids().map(|id| Class::plain(model, Holder::Placement(id)));
        let named = objects.map(|&ty| Class::of(model, ty)).chain(placements).filter(|class| class.name(model) == name);
        // The program's own class hides the host's.
        match named.max_by_key(|class| model.class_of(class.holder)) {
            None if name.contains('<') => Err(Stop::GaveUp),
            found => Ok(found.map_or(Value::None, Value::Class)),
        }
    }

    /// A class's properties, its ancestors' first.
    pub(super) fn properties(&self, class: Class) -> Vec<VariableId> {
        let own =
            |class: Class| if let Holder::Class(id) = class.holder { &self.model[id].properties[..] } else { &[] };
        self.chain(class).into_iter().rev().flat_map(own).copied().collect()
    }

    /// The nearest one that has a name.
    pub(super) fn property(&self, class: Class, name: &str) -> Outcome<VariableId> {
        let found = self.properties(class).into_iter().rfind(|&property| &*self.model[property].head.name == name);
        found.map_or_else(|| self.fail("has no property"), Ok)
    }

    pub(super) fn property_type(&self, class: Class, property: VariableId) -> Ty {
        self.model.member_type(class.object_type(self.model), self.model[property].ty)
    }

    /// The property and the class of each component, in order.
    pub(super) fn components(&self, class: Class) -> Vec<(VariableId, Class)> {
        let chain = self.chain(class);
        let placed_by = |outer: Class, property| {
            let (_, placement) =
                self.model.settings(outer.holder).components.iter().find(|(own, _)| *own == property)?;
            Some((property, Class { holder: Holder::Placement(*placement), ..outer }))
        };
        let placed = |property| chain.iter().find_map(|&outer| placed_by(outer, property));
        self.properties(class).into_iter().filter_map(placed).collect()
    }

    /// Why a `@fold` property is mutable in a class, if it is.
    pub(super) fn unfolding(&self, class: Class, property: VariableId) -> Option<FoldRule> {
        let mut all = self.chain(class).into_iter().flat_map(|class| &self.model.settings(class.holder).unfolded);
        all.find(|(own, _)| *own == property).map(|&(_, rule)| rule)
    }

    pub(super) fn is_constant(&self, class: Class, property: VariableId) -> bool {
        self.model[property].flags.fold && self.unfolding(class, property).is_none()
    }

    /// Whether a class or an ancestor has a `default` line for a property.
    pub(super) fn has_default_line(&self, class: Class, property: VariableId) -> bool {
        let mut lines = self.chain(class).into_iter().flat_map(|class| &self.model.settings(class.holder).defaults);
        lines.any(|line| line.path[0] == self.model[property].head.member_name())
    }

    /// A new copy of a property's default in a class.
    pub(super) fn class_default(&mut self, class: Class, property: VariableId, is_read_only: bool) -> Value {
        let (model, variable, whole) = (self.model, &self.model[property], self.property_type(class, property));
        let Some(default) = &variable.value else { return Value::None };
        let mut value = self.build(whole, default, is_read_only);
        let changes = self.chain(class).into_iter().rev().flat_map(|class| &model.settings(class.holder).defaults);
        for change in changes.filter(|change| change.path[0] == variable.head.member_name()) {
            let (mut part, mut ty) = (&mut value, whole);
            for name in &change.path[1..] {
                let (position, field_type) = self.field_named(ty, name).expect("a path names fields");
                (part, ty) = (part.field_mut(position), field_type);
            }
            *part = self.build(ty, &change.value, is_read_only);
        }
        value
    }

    fn field_named(&self, whole: Ty, name: &Name) -> Option<(usize, Ty)> {
        if whole.is_vector() {
            return "xyz".find(&**name).map(|axis| (axis, Ty::FLOAT));
        }
        let (model, fields) = (self.model, self.fields_of(whole, 0));
        let position = fields.iter().position(|&field| model[field].head.name == *name)?;
        Some((position, model.member_type(whole, model[fields[position]].ty)))
    }
}
