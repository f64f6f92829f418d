//! What the function that a value names is in the staged program.

use bpvm_bytecode::{Function, Name, Origin, Type, hidden_name, written_name};
use bpvm_object::{ClassId, FunctionId, FunctionValue, Selector, Staging, TypeId, Typing};
use hashbrown::{HashMap, HashSet};

use crate::plan::Plan;

#[derive(Default)]
pub(super) struct FunctionNames {
    /// The name and type of each new function that a value may name.
    functions: HashMap<FunctionId, (Selector, TypeId)>,
    /// By class, if it is a method, and by earlier name.
    renamed: HashMap<(Option<ClassId>, Name), FunctionId>,
    /// The keys of that table which this edit renames, so that they hold even if another function has taken the name.
    given_up: HashSet<(Option<ClassId>, Name)>,
    /// The keys of that table which are private methods whose name a descendant has begun to reuse. They hold even there.
    hidden: HashSet<(Option<ClassId>, Name)>,
    is_restore: bool,
}

impl FunctionNames {
    pub fn new(staging: &mut Staging<'_>, plan: &Plan) -> Self {
        let may_be_named = |function: &Function| {
            let may_have_aliases =
                !function.annotations.was.is_empty() || plan.has_renames() || may_be_hidden(plan, function);
            function.closure.is_none() && (may_have_aliases || staging.heap().is_named_by_a_value(function.name()))
        };
        let functions = staging.schema().functions().filter(|(_, function)| may_be_named(function));
        let mut functions: Vec<_> = functions.map(|(id, function)| (id, function.clone())).collect();
        // Of two functions that claim one earlier name, the first in the source has it.
        functions.sort_by_key(|(_, function)| function.annotations.span);
        let mut names = Self { is_restore: plan.options.is_restore, ..Self::default() };
        for (id, function) in functions {
            names.add(staging, plan, id, &function);
        }
        names
    }

    fn add(&mut self, staging: &mut Staging<'_>, plan: &Plan, id: FunctionId, function: &Function) {
        let (heap, schema, name) = (staging.heap(), staging.schema(), function.name());
        let class = match function.receiver.as_ref().map(|receiver| &receiver.ty) {
            Some(Type::Object(class)) if function.symbol.owner.is_some() => Some(class),
            None if schema.find_initializer(name) != Some(id) => None,
            _ => return,
        };
        let owner = class.map(|class| &class.name);
        let mut aliases = plan.aliases(owner, name, &function.annotations);
        if let Some(owner) = owner.filter(|_| may_be_hidden(plan, function)) {
            let owners = [Some(owner), plan.old_name(None, owner)].into_iter().flatten();
            let written = || aliases.iter().chain([name]).map(|name| written_name(name));
            aliases.extend(Vec::from_iter(owners.flat_map(|owner| written().map(|name| hidden_name(name, owner)))));
        }
        if !aliases.iter().chain([name]).any(|name| heap.is_named_by_a_value(name)) {
            return;
        }
        let class = class.and_then(|class| schema.class_id(class));
        if let Some(old_name) = plan.old_name(owner, name) {
            let key = (class, old_name.clone());
            self.renamed.insert(key.clone(), id);
            self.hidden.extend((written_name(name) == &**old_name).then(|| key.clone()));
            self.given_up.insert(key);
        }
        for alias in aliases {
            self.renamed.entry((class, alias)).or_insert(id);
        }
        let ty = staging.resolve(&Type::Function(function.signature().into()));
        self.functions.insert(id, (staging.selector(name), ty));
    }

    pub fn find(&self, typing: Typing<'_>, value: FunctionValue<'_>) -> Option<(Selector, TypeId)> {
        let (schema, name) = (typing.schema(), value.name());
        let renamed = |class| self.renamed.get(&(class, name.clone())).copied();
        let among =
            |keys: &HashSet<_>, class| if keys.contains(&(class, name.clone())) { renamed(class) } else { None };
        let found = match value.receiver().map(|object| typing.class_of(object)) {
            Some(class) => {
                let chain = || schema.chain(class);
                let nearest = || {
                    chain().find_map(|class| among(&self.given_up, Some(class.id)).or_else(|| class.own_function(name)))
                };
                let hidden = chain()
                    .take_while(|_| !self.hidden.is_empty())
                    .find_map(|class| among(&self.hidden, Some(class.id)));
                // A private method may have moved along the chain since a save named it with its class.
                let is_private = |&id: &FunctionId| self.is_restore && schema.function(id).is_private;
                let moved = || schema.find_method(class, written_name(name)).filter(is_private);
                hidden.or_else(nearest).or_else(|| chain().find_map(|class| renamed(Some(class.id)))).or_else(moved)
            }
            None if value.origin() == Origin::Native => schema.function_named(Origin::Native, name),
            None => among(&self.given_up, None)
                .or_else(|| schema.callable_named(Origin::Script, name))
                .or_else(|| renamed(None)),
        };
        self.functions.get(&found?).copied()
    }
}

/// Whether a value may name a method together with its class. A save does so for any that was private.
fn may_be_hidden(plan: &Plan, function: &Function) -> bool {
    function.symbol.owner.is_some() && (function.is_private || plan.options.is_restore)
}
