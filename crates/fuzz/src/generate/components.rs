//! Components, folded properties, and the lines by which a class changes what it inherits or places.

use super::outline::{Role, Variable};
use super::types::{COMPONENT, NATIVE_CLASSES};
use super::{Generator, Scope, Type, when};
use crate::random::one_of;

impl Generator {
    pub(super) fn plan_property(&self, class: usize) -> Variable {
        let folds = self.style.folds;
        let chosen = one_of! { self.random;
            when(folds, 2) => (Role::Folded, self.some_type()),
            when(folds, 2) => (Role::Pin, self.some_type()),
            when(folds, 3) => (Role::Component, self.type_where(|ty| self.can_place(class, ty))?),
            4 => (Role::Plain, self.some_type()),
        };
        let (role, ty) = chosen.unwrap_or((Role::Plain, Type::Int));
        Variable { role, is_computed: self.random.percent(30), ..self.outline.variable("p", ty, true) }
    }

    /// Makes the classes' properties fit the hierarchy as it now is, and picks what each class declares again.
    pub(super) fn settle_classes(&mut self) {
        for class in NATIVE_CLASSES.len()..self.outline.classes.len() {
            let has_child = self.outline.classes.iter().any(|other| other.parent == Some(class));
            let own = &mut self.outline.classes[class];
            own.is_abstract &= has_child;
            own.owner = own.owner.filter(|_| own.parent == Some(COMPONENT));
            let own = &self.outline.classes[class];
            let settle = |property: &Variable| {
                let is_misplaced = property.role == Role::Component && !self.can_place(class, &property.ty);
                let role = if is_misplaced { Role::Plain } else { property.role };
                Variable { role, is_mutable: role == Role::Plain, ..property.clone() }
            };
            let redeclare = |old: Variable| match old.role {
                Role::Plain | Role::Sample => None,
                Role::Folded | Role::Pin => Some(Variable { is_mutable: true, ..old }),
                Role::Component => {
                    let suits =
                        |ty: &Type| *ty != old.ty && self.outline.is_a(ty, &old.ty) && self.can_place(class, ty);
                    Some(Variable { ty: self.type_where(suits)?, ..old })
                }
            };
            let inherited = self.outline.parent(class).into_iter().flat_map(|parent| self.outline.members(&parent));
            let redeclared = inherited.filter(|_| self.random.percent(35)).filter_map(redeclare).collect();
            self.outline.classes[class].properties = own.properties.iter().map(settle).collect();
            self.outline.classes[class].redeclared = redeclared;
        }
    }

    pub(super) fn changes_to_inherited(&self, class: usize, parent: &Type) -> String {
        let owner = &Type::Object(class);
        let change = |old: Variable| {
            let name = &old.name;
            match (self.outline.classes[class].redeclared.iter().find(|new| new.name == *name), old.role) {
                (Some(Variable { ty, .. }), Role::Component) => {
                    format!("override component {name}: {ty} {{\n{}}}\n", self.settings(owner, "", ty))
                }
                (Some(_), _) => self.dynamic_line(name, &old.ty),
                (None, Role::Component) => self.settings(owner, &format!("{name}."), &old.ty),
                (None, _) if name != "owner" && self.random.percent(25) => {
                    self.default_line(name, &old.ty, old.is_computed)
                }
                (None, _) => String::new(),
            }
        };
        self.outline.members(parent).into_iter().map(change).collect()
    }

    /// Lines about the properties of a component, which is at the end of a path.
    pub(super) fn settings(&self, owner: &Type, path: &str, component: &Type) -> String {
        let scope = Scope { depth: self.random.within(0..=1), ..self.scope(Some(owner), self.random.within(0..4)) };
        let line = |Variable { name, ty, role, is_computed, .. }: Variable| {
            let path = format!("{path}{name}");
            one_of! { self.random;
                4 => String::new(),
                when(role == Role::Component, 4) => self.settings(owner, &format!("{path}."), &ty),
                when(role != Role::Component && name != "owner", 2) => self.default_line(&path, &ty, is_computed),
                when(matches!(role, Role::Folded | Role::Pin), 2) => self.dynamic_line(&path, &ty),
                when(role == Role::Pin, 6) => format!("connect {path} = {};\n", self.value(&scope, &ty)),
            }
        };
        self.outline.members(component).into_iter().filter_map(line).collect()
    }

    /// A class places only earlier ones, so none comes to contain itself.
    fn can_place(&self, class: usize, ty: &Type) -> bool {
        let (outline, &Type::Object(placed)) = (&self.outline, ty) else { return false };
        let mut owners = outline.chain(placed).filter_map(|it| outline.classes[it].owner);
        placed < class
            && !outline.classes[placed].is_abstract
            && outline.is_a(ty, &Type::Object(COMPONENT))
            && owners.all(|owner| outline.is_a(&Type::Object(class), &Type::Object(owner)))
    }

    /// A field of a computed property has no default to change.
    fn default_line(&self, path: &str, ty: &Type, is_computed: bool) -> String {
        match self
            .random
            .pick(self.outline.members(ty))
            .filter(|_| !ty.is_object() && !is_computed && self.random.percent(60))
        {
            Some(field) => format!("default {path}.{} = {};\n", field.name, self.constant(&field.ty)),
            None => format!("default {path} = {};\n", self.constant(ty)),
        }
    }

    fn dynamic_line(&self, path: &str, ty: &Type) -> String {
        let default = self.random.percent(50).then(|| format!(" = {}", self.constant(ty)));
        format!("dynamic {path}{};\n", default.unwrap_or_default())
    }
}
