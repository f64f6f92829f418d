//! Follows the names that waiting tasks depend on into the new program: those of functions, their classes, and events.
//! It is the only part of carrying tasks that asks the plan about names.

use bpvm_bytecode::{Name, Symbol};
use bpvm_object::{Class, ClassId, Field, FunctionId, Property, Schema};
use bpvm_vm::Place;
use hashbrown::{HashMap, HashSet};

use crate::Plan;

/// The names that the declarations of the new program answer to.
#[derive(Default)]
pub(super) struct Names {
    /// The `async` functions. Those that have the very name come first.
    functions: HashMap<Name, Vec<FunctionId>>,
    /// By an earlier name.
    classes: HashMap<Name, Name>,
    /// By the name of a function or an event, its earlier ones.
    earlier_callees: HashMap<Name, HashSet<Name>>,
}

impl Names {
    pub fn new(schema: &Schema, plan: &Plan) -> Self {
        let mut names = Self::default();
        for id in (0..schema.function_count() as u32).map(FunctionId) {
            let function = schema.function(id);
            if !function.is_async || function.code.is_none() {
                continue;
            }
            let owner: Option<Name> = function.receiver.as_ref().map(|receiver| receiver.ty.to_string().into());
            names.functions.entry(function.name.clone()).or_default().insert(0, id);
            for alias in plan.aliases(owner.as_ref(), &function.name, &function.annotations) {
                names.functions.entry(alias.clone()).or_default().push(id);
                names.earlier_callees.entry(function.name.clone()).or_default().insert(alias);
            }
        }
        for class in &plan.new.classes {
            let name = &class.symbol.name;
            for alias in plan.aliases(None, name, &class.annotations) {
                names.classes.entry(alias).or_insert_with(|| name.clone());
            }
            for event in class.properties.iter().filter(|property| property.flags.event) {
                let aliases = plan.aliases(Some(name), &event.name, &event.annotations);
                names.earlier_callees.entry(event.name.clone()).or_default().extend(aliases);
            }
        }
        names
    }

    pub fn is_renamed_callee(&self, old: &str, new: &str) -> bool {
        self.earlier_callees.get(new).is_some_and(|earlier| earlier.contains(old))
    }

    /// The functions that a call may go on in, best first. Which one it does depends on its `self`.
    pub fn functions(&self, plan: &Plan, place: &Place) -> Vec<FunctionId> {
        let rename = plan.renames().iter().find(|rename| rename.from.is(place.owner.as_ref(), &place.name));
        // The name that the call last ran under serves where a rename has been taken back without a word.
        let names = [rename.map_or(&place.name, |rename| &rename.to.name), &place.outline.name];
        let mut seen = HashSet::new();
        let functions = names.into_iter().filter_map(|name| self.functions.get(name)).flatten();
        functions.copied().filter(|&function| seen.insert(function)).collect()
    }

    /// The new name of the class or struct whose method a call last ran in, and the class if there is one of that name.
    pub fn owner(&self, schema: &Schema, plan: &Plan, place: &Place) -> Option<(Name, Option<ClassId>)> {
        let name = plan.successor(&Symbol::script(place.owner.clone()?)).name.clone();
        let names = [Some(&name), self.classes.get(&name), place.outline.owner.as_ref()];
        let find = |name: &Name| Some((name.clone(), Some(schema.class_id(&Symbol::script(name.clone()))?)));
        let found = names.into_iter().flatten().find_map(find);
        Some(found.unwrap_or((name, None)))
    }
}

/// The event of a new class that was called `name` in the old program.
pub(super) fn find_event<'c>(plan: &Plan, class: &'c Class, name: &Name) -> Option<&'c Property> {
    let events = || class.structure().declarations().filter(|(_, property)| property.def.flags.event);
    let mut renames = plan.renames().iter().filter(|rename| rename.from.name == *name);
    let renamed =
        renames.find_map(|rename| events().find(|(owner, event)| rename.to.is(Some(owner.name()), event.name())));
    let found = renamed.or_else(|| events().find(|(_, event)| event.name() == name)).or_else(|| {
        events()
            .find(|(owner, event)| plan.aliases(Some(owner.name()), event.name(), event.annotations()).contains(name))
    });
    found.map(|(_, event)| event)
}
