//! Finds a closure of any earlier program again in the new one.
//!
//! A closure's name only counts the closures before it, so it says nothing across an edit. A closure is known by its
//! [origin](ClosureOrigin): the function that it is in is found by name, and from there each closure that leads to it is
//! paired with one of the edited maker (`sites`), and its variables with that one's (`variables`, `fresh`).

mod fresh;
mod makers;
mod sites;
mod variables;

use std::rc::Rc;
use std::sync::Arc;

use bpvm_bytecode::{ClosureOrigin, Function, MakerOutline, Name, Symbol, replace_type_names};
pub(crate) use fresh::Sharing;
use hashbrown::{HashMap, HashSet};
pub(crate) use makers::{Makers, sites as closure_sites};
use variables::Versions;
pub(crate) use variables::{Variable, Variables};

use super::names::Member;
use super::statements::{LocalPairing, Pairing};
use super::{Plan, split_member};

/// What a closure is in the new program.
pub(crate) struct Counterpart {
    pub function: Arc<Function>,
    pub variables: Variables,
}

/// What each closure of one old maker has become.
type Counterparts = Rc<[Option<Rc<Counterpart>>]>;

/// The addresses of the old outlines that lead to a maker, and the positions between them.
type Way = Vec<(*const MakerOutline, usize)>;

/// Pairs each two makers once, however many of their closures are asked for.
pub(crate) struct ClosureFinder<'p> {
    plan: &'p Plan,
    /// By an old maker and a new one.
    known: HashMap<(Way, Symbol), Counterparts>,
    /// Holds the old outlines, so that no other gets their address.
    seen: Vec<Arc<MakerOutline>>,
}

impl<'p> ClosureFinder<'p> {
    pub fn new(plan: &'p Plan) -> Self {
        Self { plan, known: HashMap::new(), seen: Vec::new() }
    }

    /// What a closure may have become, best first. There are several only if its method has moved down the class chain.
    pub fn find(&mut self, origin: &ClosureOrigin) -> Vec<Rc<Counterpart>> {
        let (plan, makers) = (self.plan, self.plan.new_makers());
        let function = &plan.function_now(&origin.function);
        let (old_owner, name) = (origin.function.owner.as_ref(), &origin.function.identifier);
        let owner = old_owner.map(|owner| &plan.successor(owner).name);
        // It may have left its name to another.
        if function.identifier == *name && plan.is_removed(owner, name) && plan.old_name(owner, name).is_some() {
            return Vec::new();
        }
        // The name that it had when it was made finds it if a rename has been reverted with no `@was`.
        let found = makers.named(function).or_else(|| makers.once_named(function));
        let respelled = &plan.respelled(function);
        let found = found.or_else(|| makers.named(respelled));
        let found = found.or_else(|| makers.named(&origin.path[0].0.body.function));
        if let Some(maker) = found.filter(|maker| !maker.symbol.is_repl_item()) {
            return self.follow(origin, maker).into_iter().collect();
        }
        // From here on the maker may as well be another function, so the closure must be unchanged.
        let is_unchanged =
            |found: &Rc<Counterpart>| makers.origin(&found.function).closure().text == origin.closure().text;
        if owner.is_none() && name.starts_with('<') {
            // An input of the REPL is never edited, but another session numbers its inputs in its own way.
            let statements = &origin.path[0].0.body.statements;
            let retyped = makers.inputs().filter(|input| makers.outline(input).body.statements == *statements);
            let inputs = found.into_iter().chain(retyped);
            return inputs.filter_map(|input| self.follow(origin, input)).find(is_unchanged).into_iter().collect();
        }
        let moved = plan.moved_makers(respelled, &origin.closure().text).into_iter();
        moved.filter_map(|maker| self.follow(origin, maker)).filter(is_unchanged).collect()
    }

    /// Whether the values of a closure of the old program can stay as they are.
    pub fn stays(&mut self, old: &Function) -> bool {
        fn layout(function: &Function) -> impl PartialEq {
            let kind = function.closure.as_ref().map(|closure| (closure.uses_self, closure.is_constant));
            (function.name(), function.signature(), kind, Vec::from_iter(function.input_types()))
        }
        let found = self.find(&self.plan.old_makers().origin(old));
        matches!(&found[..], [new] if new.variables.are_unchanged() && layout(old) == layout(&new.function))
    }

    fn follow(&mut self, origin: &ClosureOrigin, outermost: &Arc<Function>) -> Option<Rc<Counterpart>> {
        let mut found = Rc::new(Counterpart { function: outermost.clone(), variables: Variables::default() });
        let mut way = Vec::new();
        for (level, (_, position)) in origin.path.iter().enumerate() {
            let old = &origin.path[level].0;
            way.push((Arc::as_ptr(old), 0));
            let closures = self.known.entry((way.clone(), found.function.symbol.clone())).or_insert_with(|| {
                self.seen.push(old.clone());
                self.plan.pair_closures(old, &origin.path[..level], &found)
            });
            found = closures[*position].clone()?;
            way.last_mut()?.1 = *position;
        }
        Some(found)
    }
}

impl Plan {
    pub(crate) fn old_makers(&self) -> &Makers {
        self.makers[0].get_or_init(|| Makers::of(&self.old))
    }

    pub(crate) fn new_makers(&self) -> &Makers {
        self.makers[1].get_or_init(|| Makers::of(&self.new))
    }

    /// The symbol of a function, a method or an initializer after this edit's renames.
    pub(crate) fn function_now(&self, old: &Symbol) -> Symbol {
        let old_owner = old.owner.as_ref();
        let renamed = |name| self.new_name_in_old_owner(old_owner.map(|owner| &owner.name), name);
        let property = Member::initialized_by(&old.identifier).map(Name::from);
        let name = match &property {
            Some(property) => renamed(property).map(|property| Member::initializer_of(property)),
            None => renamed(&old.identifier).cloned(),
        };
        let owner = old_owner
            .map(|owner| if property.is_some() { self.owner_now(owner) } else { self.successor(owner).clone() });
        Symbol::function(owner.as_ref(), name.unwrap_or_else(|| old.identifier.clone()))
    }

    /// The owner of an initializer after this edit's renames. That of a local constant or of a parameter's default is a function.
    fn owner_now(&self, old: &Symbol) -> Symbol {
        let as_type = self.successor(old);
        let as_function = (as_type == old).then(|| self.function_now(old)).filter(|new| new.name != old.name);
        as_function.unwrap_or_else(|| as_type.clone())
    }

    /// The symbol of a function that was gone when the types in its name were renamed.
    fn respelled(&self, function: &Symbol) -> Symbol {
        let owner = function.owner.as_ref().map(|owner| self.present_symbol(owner));
        Symbol::function(owner.as_ref(), self.present_spelling(&function.identifier))
    }

    pub(crate) fn origin_now(&self, old: &Arc<ClosureOrigin>) -> Arc<ClosureOrigin> {
        let function = self.function_now(&old.function);
        if function == old.function {
            old.clone()
        } else {
            Arc::new(ClosureOrigin { function, ..ClosureOrigin::clone(old) })
        }
    }

    /// What a report calls a function. An initializer goes by its property.
    pub(crate) fn maker_name(&self, function: &Symbol) -> String {
        match function.owner.as_ref().zip(Member::initialized_by(&function.identifier)) {
            Some((class, property)) => format!("{class}.{property}"),
            None => function.to_string(),
        }
    }

    /// The makers of the name of a method or a static function in the ancestors and descendants of its class, leaving out
    /// those that had a closure's text before this edit. The method may have moved earlier, while that text was another.
    fn moved_makers(&self, method: &Symbol, text: &str) -> Vec<&Arc<Function>> {
        let as_static = split_member(&method.identifier).filter(|_| method.owner.is_none());
        let Some(class) = &method.owner.clone().or(as_static.map(|(class, _)| Symbol::script(class))) else {
            return Vec::new();
        };
        let [old, new] = [&self.old, &self.new]
            .map(|program| program.classes.iter().filter_map(|def| Some((&def.symbol, def.parent.as_ref()?))));
        let old = old.map(|(class, parent)| (self.successor(class), self.successor(parent)));
        let parents: [HashMap<_, _>; 2] = [old.collect(), new.collect()];
        let is_above = |upper: &Symbol, lower: &Symbol| {
            parents.iter().any(|parents| {
                let ancestors = std::iter::successors(parents.get(lower), |&&class| parents.get(class));
                // An edited save could make the parents a circle.
                ancestors.take(parents.len()).any(|&ancestor| ancestor == upper)
            })
        };
        let relatives =
            self.new.classes.iter().rev().filter(|def| is_above(&def.symbol, class) || is_above(class, &def.symbol));
        let namesakes = relatives.filter_map(|def| {
            let symbol = match as_static {
                Some((_, name)) => Symbol::function(None, format!("{}.{name}", def.symbol)),
                None => Symbol::function(Some(&def.symbol), method.identifier.clone()),
            };
            let had_text = |old: &Arc<Function>| self.old_makers().has_closure(old, text);
            self.new_makers().named(&symbol).filter(|_| !self.old_makers().named(&symbol).is_some_and(had_text))
        });
        namesakes.collect()
    }

    /// What each closure of an old maker has become in a new one. `outer` is the path that leads to the old maker.
    fn pair_closures(
        &self,
        old: &MakerOutline,
        outer: &[(Arc<MakerOutline>, usize)],
        maker: &Counterpart,
    ) -> Counterparts {
        let renamed =
            self.with_renamed_cases(&old.body).map(|body| MakerOutline { body, closures: old.closures.clone() });
        let old = renamed.as_ref().unwrap_or(old);
        let (makers, function) = (self.new_makers(), &*maker.function);
        let new = &*makers.outline(function);
        let positions = sites::pair(old, new, self.is_initializer(function), |ty| self.spell_now(ty));
        let statements = &Pairing::new(&old.body.statements, &new.body.statements, &|_, _| false);
        let locals = &LocalPairing::new(statements, &old.body, &new.body);
        let [old_outer_names, new_outer_names] = &[outer, &makers.origin(function).path].map(declared_along);
        let versions = Versions {
            makers,
            function,
            old,
            new,
            statements,
            locals,
            outer: &maker.variables,
            old_outer_names,
            new_outer_names,
        };
        let counterpart = |(from, to): (usize, Option<usize>)| {
            let function = makers.made_by(function, to?).clone();
            Some(Rc::new(Counterpart { function, variables: versions.pair(from, to?) }))
        };
        positions.into_iter().enumerate().map(counterpart).collect()
    }

    /// The spelling of an old type, with the new name of each type in it that is renamed.
    fn spell_now(&self, old: &str) -> String {
        let renamed = |name: &str| {
            let mut renames = self.renamed_types.iter().filter(|(old, _)| !old.is_placement());
            let (_, new) = renames
                .find(|(old, new)| old.without_type_arguments() == name && new.without_type_arguments() != name)?;
            Some(new.without_type_arguments())
        };
        replace_type_names(old, renamed)
    }
}

/// The names of all the locals of the makers on a path.
fn declared_along(path: &[(Arc<MakerOutline>, usize)]) -> HashSet<Name> {
    let mut names = HashSet::new();
    for (maker, _) in path {
        let declared = maker.body.statements.iter().flat_map(|statement| &statement.declares);
        names.extend(declared.map(|local| &local.variable).chain(&maker.body.parameters).cloned());
    }
    names
}
