//! Follows the names that waiting tasks depend on into the new program: those of functions, their classes, and events.
//! It is the only part of carrying tasks that asks the plan about names.

use bpvm_bytecode::{Name, Symbol, Type, written_name};
use bpvm_object::{Class, ClassId, FunctionId, Schema, TypeId};
use bpvm_vm::AwaitSite;
use hashbrown::{HashMap, HashSet};

use crate::plan::{Plan, split_member};

/// The names that the declarations of the new program answer to.
#[derive(Default)]
pub(super) struct Names {
    /// The `async` functions. One that has the very name wins over one that had it.
    functions: HashMap<(Name, Receiver), FunctionId>,
    /// By an earlier name.
    classes: HashMap<Name, Symbol>,
    /// By the name of a function or an event, its earlier ones.
    earlier_callees: HashMap<Name, HashSet<Name>>,
}

/// What an `async` function takes as `self`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Receiver {
    None,
    Class(ClassId),
    Struct(TypeId),
}

impl Names {
    pub fn new(schema: &Schema, plan: &Plan) -> Self {
        let classes = plan.by_alias(&plan.new.classes).into_iter().map(|(alias, class)| (alias, class.clone()));
        let mut names = Self { classes: classes.collect(), ..Self::default() };
        let mut functions: Vec<_> =
            schema.functions().filter(|(_, it)| it.is_async && it.code.is_some() && it.closure.is_none()).collect();
        // Of two functions that claim one earlier name, the first in the source has it.
        functions.sort_by_key(|(_, function)| function.annotations.span);
        for (id, function) in functions {
            let owner = function.symbol.owner.as_ref().map(|owner| &owner.name);
            let receiver = match function.receiver.as_ref().map(|receiver| &receiver.ty) {
                // The name of a method that no class or struct lists says what it belongs to.
                _ if owner.is_none() => Some(Receiver::None),
                Some(Type::Object(class)) => schema.class_id(class).map(Receiver::Class),
                Some(Type::Struct(symbol)) => schema.type_id(symbol).map(Receiver::Struct),
                _ => None,
            };
            let Some(receiver) = receiver else { continue };
            names.functions.insert(key(function.name(), receiver), id);
            for alias in plan.aliases(owner, function.name(), &function.annotations) {
                names.functions.entry(key(&alias, receiver)).or_insert(id);
                // The text of a call has only the last part of a name such as `frost.nap` before its arguments.
                names.earlier_callees.entry(last_part(function.name())).or_default().insert(last_part(&alias));
                names.earlier_callees.entry(function.name().clone()).or_default().insert(alias);
            }
        }
        for class in &plan.new.classes {
            for event in class.properties.iter().filter(|property| property.flags.event) {
                let aliases = plan.aliases(Some(&class.symbol.name), &event.name, &event.annotations);
                names.earlier_callees.entry(event.name.clone()).or_default().extend(aliases);
            }
        }
        names
    }

    pub fn is_renamed_callee(&self, old: &str, new: &str) -> bool {
        self.earlier_callees.get(new).is_some_and(|earlier| earlier.contains(old))
    }

    /// The function of a receiver that answers to the first of some names that any does.
    pub fn function(&self, names: &[Name], receiver: Receiver) -> Option<FunctionId> {
        names.iter().find_map(|name| self.functions.get(&key(name, receiver))).copied()
    }

    /// The same for a class, or else for its nearest ancestor that has one.
    pub fn method(&self, schema: &Schema, names: &[Name], class: ClassId) -> Option<FunctionId> {
        schema.chain(class).find_map(|class| self.function(names, Receiver::Class(class.id)))
    }

    /// The same, for the names of a generic method in some other class, such as `Ui.show<int>`.
    pub fn generic_method(&self, schema: &Schema, names: &[Name], class: ClassId) -> Option<FunctionId> {
        schema.chain(class).find_map(|class| {
            let members = names.iter().filter_map(|name| split_member(name));
            let here = Vec::from_iter(members.map(|(_, member)| Name::from(format!("{}.{member}", class.name()))));
            self.function(&here, Receiver::None)
        })
    }

    /// What the class or struct whose method a call last ran in is now, and its id if it is a class of the new program.
    pub fn owner(&self, schema: &Schema, plan: &Plan, site: &AwaitSite) -> Option<(Symbol, Option<ClassId>)> {
        let owner = plan.successor(site.function.owner.as_ref()?);
        let candidates = [Some(owner), self.classes.get(&owner.name), site.outline.function.owner.as_ref()];
        let class = candidates.into_iter().flatten().find_map(|class| Some((class, schema.class_id(class)?)));
        Some(class.map_or((owner.clone(), None), |(class, id)| (class.clone(), Some(id))))
    }
}

fn last_part(function: &Name) -> Name {
    split_member(function).map_or_else(|| function.clone(), |(_, last)| last.into())
}

/// A private method is the same whether or not a descendant reuses its name.
fn key(name: &Name, receiver: Receiver) -> (Name, Receiver) {
    let is_hidden = receiver != Receiver::None && name.contains('@');
    (if is_hidden { written_name(name).into() } else { name.clone() }, receiver)
}

/// The names under which a call's function is looked for, best first.
pub(super) fn function_names(plan: &Plan, site: &AwaitSite) -> [Name; 2] {
    let (owner, name) = (site.function.owner.as_ref().map(|owner| &owner.name), &site.function.identifier);
    // The name that the call last ran under finds the function if a rename has been reverted with no `@was`.
    [plan.new_name_in_old_owner(owner, name).unwrap_or(name).clone(), site.outline.function.identifier.clone()]
}

/// The events of a new class, by each name that they may have had in the old program.
pub(super) fn events_by_old_name(plan: &Plan, class: &Class) -> HashMap<Name, Name> {
    // A rename in this edit counts most, then the event's own name, and then its `@was`.
    let (mut renamed, mut named, mut marked) = (Vec::new(), Vec::new(), Vec::new());
    for (owner, event) in class.structure().declarations().filter(|(_, property)| property.def.flags.event) {
        let (owner, name) = (Some(owner.name()), event.name());
        renamed.extend(plan.old_name(owner, name).map(|old| (old.clone(), name)));
        named.push((name.clone(), name));
        marked.extend(plan.aliases(owner, name, event.annotations()).into_iter().map(|alias| (alias, name)));
    }
    let mut events = HashMap::new();
    for (old, new) in [renamed, named, marked].into_iter().flatten() {
        events.entry(old).or_insert_with(|| new.clone());
    }
    events
}
