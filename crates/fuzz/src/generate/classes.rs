//! Writes out classes, with their properties, their overrides and their hooks.

use super::outline::{Class, Event, Function, Role, Variable};
use super::types::ACTOR;
use super::{Generator, Scope, Type, list};

/// The names that every class uses for its private members, so that descendants reuse them.
pub const PRIVATE_PROPERTY: &str = "private_value";
pub const PRIVATE_METHOD: &str = "private_text";

impl Generator {
    pub(super) fn class(&self, class: usize) -> String {
        let (outline, ty) = (&self.outline, &Type::Object(class));
        let Class { properties, private, owner, is_abstract, .. } = &outline.classes[class];
        let parent = &outline.parent(class).expect("only `Object` has no parent");
        let mut text: String = properties.iter().map(|it| self.property(ty, it)).collect();
        if let Some(private) = private {
            let property = Variable::new(PRIVATE_PROPERTY, private.clone(), true);
            let property = Variable { is_computed: self.random.percent(30), ..property };
            text += &format!("private {}", self.stored_property(ty, &property));
            text += &format!("private fn {PRIVATE_METHOD}() -> string {{ return \"{ty} {{{PRIVATE_PROPERTY}}}\"; }}\n");
            text += &format!("fn shown_by_{class}() -> string {{ return {PRIVATE_METHOD}(); }}\n");
        }
        text += &self.changes_to_inherited(class, parent);
        text.extend(outline.events.iter().filter(|event| event.owner == *ty).map(Event::declaration));
        for (rank, declared) in outline.functions.iter().enumerate() {
            let instances = if declared.generics.is_empty() { &declared.instances[..] } else { &[] };
            text.extend(instances.iter().chain([declared]).filter_map(|method| self.method(rank, method, ty, parent)));
        }
        text += &(self.static_members(ty) + &self.hooks(ty));
        let named = (0..outline.interfaces.len()).filter(|&id| outline.interfaces[id] == class);
        let named = list(named.map(|id| Type::Interface(id).to_string()));
        let implements = if named.is_empty() { "" } else { " implements " };
        let argument = owner.map(|owner| format!("<{}>", Type::Object(owner))).unwrap_or_default();
        let keyword = if *is_abstract { "abstract class" } else { "class" };
        format!("{keyword} {ty} extends {parent}{argument}{implements}{named} {{\n{text}}}\n")
    }

    pub(super) fn hooks(&self, ty: &Type) -> String {
        let dt = [Variable::new("dt", Type::Float, false)];
        let hooks = [("construct", &[][..]), ("on_destroyed", &[]), ("begin_play", &[]), ("tick", &dt)];
        let count = if self.outline.is_a(ty, &Type::Object(ACTOR)) { hooks.len() } else { 2 };
        let write = |(hook, params): &(&str, &[Variable])| {
            let declared = list(params.iter().map(|param| format!("{}: {}", param.name, param.ty)));
            let call = format!("super.{hook}({});\n", list(params.iter().map(|param| param.name.clone())));
            let call = if self.random.percent(60) { &call } else { "" };
            format!("override fn {hook}({declared}) {{\n{call}{}}}\n", self.budgeted(ty, params))
        };
        hooks[..count].iter().filter(|_| self.random.percent(35)).map(write).collect()
    }

    pub(super) fn property(&self, class: &Type, property: &Variable) -> String {
        let (Variable { name, ty, .. }, mut attributes, mut methods) = (property, String::new(), String::new());
        match property.role {
            Role::Plain => {}
            Role::Sample => return self.member(class, property),
            Role::Folded => return format!("@fold {}", self.member(class, property)),
            Role::Pin => return format!("@fold @pin {}", self.member(class, property)),
            Role::Component => return format!("component {name}: {ty} {{\n{}}}\n", self.settings(class, "", ty)),
        }
        if self.random.percent(10) {
            // How often a path into a struct calls the getter is not specified.
            let is_whole = ty.is_struct() || ty.is_vector() || ty.has_parameters();
            let scope = || Scope { result: Some(ty.clone()), ..self.scope(Some(class), self.outline.functions.len()) };
            let effects = if is_whole { String::new() } else { self.within_budget(scope()) };
            attributes += &format!("@getter(get_{name}) ");
            methods += &format!("fn get_{name}() -> {ty} {{\n{effects}return {name};\n}}\n");
        }
        if self.random.percent(10) {
            attributes += &format!("@setter(set_{name}) ");
            methods +=
                &format!("fn set_{name}(new_value: {ty}) {{\n{name} = new_value;\n{}}}\n", self.budgeted(class, &[]));
        }
        if property.is_computed && self.random.percent(25) {
            attributes += "@derived ";
        }
        attributes + &self.stored_property(class, property) + &methods
    }

    /// With a constant default, or an initializer that may do anything while there is budget.
    fn stored_property(&self, class: &Type, property: &Variable) -> String {
        let Variable { name, ty, .. } = property;
        if !property.is_computed {
            return self.member(class, property);
        }
        let scope = Scope { depth: 1, ..self.scope(Some(class), self.outline.functions.len()) };
        format!("var {name}: {ty} = spend() ? {} : {};\n", self.value(&scope, ty), self.constant(ty))
    }

    /// A class's own version of a method, if it needs or happens to get one.
    fn method(&self, rank: usize, method: &Function, class: &Type, parent: &Type) -> Option<String> {
        let (outline, owner) = (&self.outline, method.owner.as_ref()?);
        let is_abstract_in = |ty: &Type| {
            method.is_abstract && ty == owner && matches!(*ty, Type::Object(id) if outline.classes[id].is_abstract)
        };
        if is_abstract_in(class) {
            return Some(format!("abstract {};\n", self.signature(method)));
        }
        let is_inherited = outline.is_a(parent, owner);
        let is_wanted =
            !is_inherited || is_abstract_in(parent) || method.generics.is_empty() && self.random.percent(50);
        let overridden = is_inherited.then(|| !is_abstract_in(parent));
        (outline.is_a(class, owner) && is_wanted).then(|| self.function(rank, method, Some(class), overridden))
    }
}
