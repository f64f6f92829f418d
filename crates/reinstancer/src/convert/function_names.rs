//! What the function that a value names is in the staged program.

use bpvm_bytecode::{Function, Name, Origin, Type, hidden_name, written_name};
use bpvm_object::{Class, ClassId, FunctionId, FunctionValue, Heap, Schema, Selector, Staging, TypeId, Typing};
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
    /// By an old class and a name: the methods that reused a private one's name and are gone. Their values must not fall to
    /// that other method, so they are parked under a name with the class in it, which is given here.
    lost: HashMap<(ClassId, Name), Selector>,
    is_restore: bool,
}

/// Ends a method's name in a save to say that its class is only where it was, so that it may be found in another.
pub(crate) const MAY_MOVE: char = '?';

impl FunctionNames {
    pub fn new(staging: &mut Staging<'_>, plan: &Plan) -> Self {
        let may_be_named = |function: &Function| {
            let may_have_aliases = !function.annotations.was.is_empty()
                || plan.has_renames()
                || !plan.former_spellings(function.name()).is_empty()
                || may_be_hidden(plan, function);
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
        names.find_lost(staging, plan);
        names
    }

    fn find_lost(&mut self, staging: &mut Staging<'_>, plan: &Plan) {
        let is_gone = |class: &Class, name: &Name| {
            plan.continued(&class.def.symbol).is_none_or(|owner| plan.is_removed(Some(&owner.name), name))
        };
        let (heap, mut lost) = (staging.heap(), Vec::new());
        for class in heap.schema().classes().take_while(|_| !self.is_restore && plan.removes_anything()) {
            let names = class.def.methods.iter().map(|method| method.name());
            let gone = names.filter(|name| heap.is_named_by_a_value(name) && is_gone(class, name));
            let reusing = gone.filter(|name| reuser(heap.schema(), class.id, name).is_some_and(|it| it.id == class.id));
            lost.extend(reusing.map(|name| ((class.id, name.clone()), hidden_name(name, class.name()))));
        }
        self.lost.extend(lost.into_iter().map(|(key, name)| (key, staging.name_function(&name))));
    }

    pub fn parked_name(&self, heap: &Heap, value: FunctionValue<'_>) -> Option<Selector> {
        let object = value.receiver().filter(|_| !self.lost.is_empty())?;
        heap.schema()
            .chain(object.class().id)
            .find_map(|class| self.lost.get(&(class.id, value.name().clone())))
            .copied()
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
            // A value that was parked with its class still has the name that the class had then.
            let marks = class.and_then(|class| schema.class_id(class)).map(|id| &schema.class(id).def.annotations.was);
            let owners =
                [Some(owner), plan.old_name(None, owner)].into_iter().flatten().chain(marks.into_iter().flatten());
            let written = || aliases.iter().chain([name]).map(|name| written_name(name));
            aliases.extend(Vec::from_iter(owners.flat_map(|owner| written().map(|name| hidden_name(name, owner)))));
        }
        if !aliases
            .iter()
            .map(|alias| &**alias)
            .chain([name, written_name(name)])
            .any(|it| heap.is_named_by_a_value(it))
        {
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
        if self.parked_name(typing.heap(), value).is_some() {
            return None;
        }
        let loose_name = value.name().strip_suffix(MAY_MOVE).map(Name::from);
        let (schema, name) = (typing.schema(), loose_name.as_ref().unwrap_or(value.name()));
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
                // A save has a plain name only for a method that was neither private nor reused. If it is both now, it is
                // the one that had the name first.
                let first = || {
                    let is_private = schema.function(schema.find_method(class, name)?).is_private;
                    let hidden = chain().filter_map(|class| class.own_function(&hidden_name(name, class.name())));
                    hidden.take_while(|_| is_private).last()
                };
                let written = written_name(name);
                let in_named_class = || {
                    chain().find_map(|it| it.own_function(written).filter(|_| hidden_name(written, it.name()) == *name))
                };
                hidden
                    .or_else(|| self.is_restore.then(first)?)
                    .or_else(nearest)
                    .or_else(|| chain().find_map(|class| renamed(Some(class.id))))
                    .or_else(in_named_class)
                    .or_else(|| loose_name.as_ref().and_then(|_| schema.find_method(class, written)))
            }
            None if value.origin() == Origin::Native => schema.function_named(Origin::Native, name),
            None => among(&self.given_up, None)
                .or_else(|| schema.callable_named(Origin::Script, name))
                .or_else(|| renamed(None)),
        };
        self.functions.get(&found?).copied()
    }
}

/// The class on a chain that brings in a method of this name, if that reuses the name of an ancestor's private one.
pub(crate) fn reuser<'s>(schema: &'s Schema, class: ClassId, name: &str) -> Option<&'s Class> {
    let topmost = schema.chain(class).filter(|class| class.own_function(name).is_some()).last()?;
    schema
        .chain(topmost.id)
        .any(|class| class.own_function(&hidden_name(name, class.name())).is_some())
        .then_some(topmost)
}

/// Whether a value may name a method together with its class. A save does so for any that was private.
fn may_be_hidden(plan: &Plan, function: &Function) -> bool {
    function.symbol.owner.is_some() && (function.is_private || plan.options.is_restore)
}
