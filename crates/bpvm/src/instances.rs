//! Keeps an instance of a generic declaration in the program while a value, a waiting call or a save needs it.
//!
//! The compiler makes only the instances that the source uses, and takes from the prelude only what the source uses. So after
//! `let bag: any = new Pool<Shot>();` is edited away, the object in `bag` would lose its class. A [`Keeper`] sees that a
//! compilation has dropped something that is in use, and names it for a second one. Those names are remembered, and each
//! later compilation first forgets the ones that nothing needs any more.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::io::Read;
use std::sync::Arc;

use bpvm_bytecode::{Annotations, Name, Origin, Program, Symbol, outermost_maker};
use bpvm_reinstancer::{self as reinstancer, MissingGlobals, Options, Relatives, Save, Synonyms, prelude_name};
use bpvm_vm::{AwaitSite, Calls, Machine};
use hashbrown::HashSet;

use crate::convert::opaque::Mapping;
use crate::save::{refusal, restore_opaque_values};
use crate::{Context, Report, Result};

/// The names that a program is compiled with, whether or not its source uses them.
pub type KeptNames = BTreeSet<Name>;

/// Works out the kept names for the next version of a program.
pub struct Keeper {
    /// What to compile with.
    pub names: KeptNames,
    /// Finding these takes a walk over the whole heap, so it is put off until the answer matters.
    in_use: OnceCell<HashSet<Name>>,
}

/// A declaration that is in a program only because something uses it.
struct OnDemand<'p> {
    name: &'p Name,
    was: &'p [Name],
    is_prelude: bool,
    /// Whether it is a function that no value has ever named, and that cannot wait. Nothing can need such a one.
    is_never_held: bool,
}

impl Keeper {
    /// Starts from those of the installed program's kept names that are still needed.
    pub fn new(cx: &Context, kept: &KeptNames) -> Self {
        let mut keeper = Self { names: KeptNames::new(), in_use: OnceCell::new() };
        keeper.names = kept.iter().filter(|&name| keeper.in_use(cx).contains(name)).cloned().collect();
        // An instance that is gone has kept its name, whatever has become of the types in that.
        let gone = Vec::from_iter(keeper.names.iter().filter(|name| !is_declared(cx, name)));
        if !gone.is_empty() {
            let synonyms = Synonyms::of_program(&cx.machine.former_names, cx.heap().schema().program());
            keeper.names.extend(Vec::from_iter(gone.into_iter().flat_map(|name| synonyms.spellings(name))));
        }
        keeper
    }

    /// Adds what the installed program has, the next one lacks, and something needs. If it says that there was any, the next
    /// program has to be compiled again.
    pub fn rescue(&mut self, cx: &Context, next: &Program) -> bool {
        let mut dropped = Vec::from_iter(on_demand(cx, cx.heap().schema().program()).filter(|it| !it.is_never_held));
        if !dropped.is_empty() {
            let continued = on_demand(cx, next).flat_map(|it| std::iter::once(it.name).chain(it.was));
            let continued: HashSet<&Name> = continued.collect();
            dropped.retain(|it| !continued.contains(it.name) && self.in_use(cx).contains(it.name));
        }
        let known = self.names.len();
        self.look_along_chains(cx, next);
        // An edit that undoes a rename leaves only the old name with a meaning.
        self.names.extend(dropped.iter().flat_map(|it| std::iter::once(it.name).chain(it.was)).cloned());
        // A closure has no old names of its own.
        let makers: HashSet<&str> = dropped.iter().map(|it| outermost_maker(it.name)).collect();
        let functions = cx.heap().schema().program().functions.iter();
        let makers = functions.filter(|function| makers.contains(&**function.name()));
        self.names.extend(makers.flat_map(|maker| &maker.annotations.was).cloned());
        self.names.extend(dropped.iter().filter(|it| it.is_prelude).map(|it| prelude_name(it.name)));
        self.names.len() > known
    }

    /// A generic method that was asked for and is not there may have moved, so this asks for it in its class's relatives.
    fn look_along_chains(&mut self, cx: &Context, next: &Program) {
        let mut lost = Vec::from_iter(self.names.iter().filter(|name| reinstancer::split_member(name).is_some()));
        if !lost.is_empty() {
            let found: HashSet<&Name> = on_demand(cx, next).map(|it| it.name).collect();
            lost.retain(|&name| !found.contains(name) && self.in_use(cx).contains(name));
        }
        if !lost.is_empty() {
            let mut relatives = Relatives::default();
            relatives.add_program(cx.heap().schema().program());
            relatives.add_program(next);
            self.names.extend(places_to_look(&relatives, lost));
        }
    }

    /// The names of all that values and waiting calls need.
    pub fn in_use(&self, cx: &Context) -> &HashSet<Name> {
        self.in_use.get_or_init(|| {
            let mut names = cx.heap().names_in_use();
            names.extend(functions_of_tasks(&cx.machine));
            names
        })
    }
}

/// Restores a save, after the program has gained the instances that only the save needs. `compile` gives the installed
/// program again with some more names kept, and what to remember of that, which is returned if it was installed.
pub fn restore_with_instances<T>(
    cx: &mut Context,
    reader: &mut dyn Read,
    missing: MissingGlobals,
    map: Mapping<'_>,
    compile: impl FnMut(&mut Context, Vec<Name>) -> Result<(Arc<Program>, T)>,
) -> Result<(Report, Option<T>)> {
    let save = Save::read(reader).map_err(refusal)?;
    let opaque = restore_opaque_values(cx, &save, map)?;
    let (installed, quietly) =
        (cx.heap().schema().program().clone(), Options { keeps_derived: true, ..Options::default() });
    let lacking = Vec::from_iter(save.instances().into_iter().filter(|name| !is_declared(cx, name)));
    // An instance that cannot be had yet is remembered, so that what is parked under it returns with its generic.
    let lacks_instance = lacking.iter().any(|name| Symbol::script(name.clone()).is_instance());
    let mut grown = if lacking.is_empty() { None } else { Some(compile_for_save(cx, &save, lacking, compile)?) };
    let known: HashSet<&Name> = on_demand(cx, &installed).map(|it| it.name).collect();
    grown.take_if(|(program, _)| !lacks_instance && on_demand(cx, program).all(|it| known.contains(it.name)));
    let former_names = cx.machine.former_names.clone();
    if let Some((program, _)) = &grown {
        reinstancer::reload(&mut cx.machine, program.clone(), &quietly)?;
    }
    match save.restore(&mut cx.machine, missing, &opaque) {
        Ok(outcome) => Ok((Report::of(outcome), grown.map(|(_, remembered)| remembered))),
        Err(error) => {
            if grown.is_some() {
                // No value uses the new instances, so if there is no room to take them out, the next reload does.
                _ = reinstancer::reload(&mut cx.machine, installed.clone(), &quietly);
                cx.machine.former_names = former_names;
            }
            Err(refusal(error))
        }
    }
}

/// Compiles with the names that a save needs. A generic method that this does not give may have moved, and the program then
/// shows where to ask for it.
fn compile_for_save<T>(
    cx: &mut Context,
    save: &Save,
    lacking: Vec<Name>,
    mut compile: impl FnMut(&mut Context, Vec<Name>) -> Result<(Arc<Program>, T)>,
) -> Result<(Arc<Program>, T)> {
    let (mut names, mut relatives) = (KeptNames::from_iter(lacking.iter().cloned()), save.relatives());
    loop {
        let (known, (program, remembered)) = (names.len(), compile(cx, Vec::from_iter(names.iter().cloned()))?);
        relatives.add_program(&program);
        let found: HashSet<Name> = on_demand(cx, &program).map(|it| it.name.clone()).collect();
        names.extend(places_to_look(&relatives, lacking.iter().filter(|&name| !found.contains(name))));
        if names.len() == known {
            return Ok((program, remembered));
        }
    }
}

/// The names that some functions would have if they had moved along the class chain. Their own classes are among them, since a
/// program that lacks an instance of a generic class does not show its parent.
fn places_to_look<'n>(relatives: &Relatives, functions: impl IntoIterator<Item = &'n Name>) -> Vec<Name> {
    let mut names = Vec::new();
    for function in functions {
        names.extend(reinstancer::split_member(function).map(|(class, _)| Name::from(class)));
        names.extend(relatives.namesakes(function));
    }
    names
}

fn is_declared(cx: &Context, name: &str) -> bool {
    let schema = cx.heap().schema();
    Symbol::readings_of_type(name).any(|symbol| schema.class_id(&symbol).is_some() || schema.type_id(&symbol).is_some())
        || schema.function_named(Origin::Script, name).is_some()
}

fn on_demand<'p>(cx: &Context, program: &'p Program) -> impl Iterator<Item = OnDemand<'p>> {
    let declaration = |symbol: &'p Symbol, annotations: &'p Annotations| {
        let on_demand = OnDemand {
            name: &symbol.name,
            was: &annotations.was,
            is_prelude: annotations.is_prelude(),
            is_never_held: false,
        };
        (symbol.is_instance() || annotations.is_prelude()).then_some(on_demand)
    };
    let types = (program.classes.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.structs.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.enums.iter().map(|def| (&def.symbol, &def.annotations)));
    let functions = program.functions.iter().filter(|def| def.symbol.is_instance() || def.is_prelude()).map(|def| {
        // A parked closure needs the function that it was in.
        let is_never_held =
            !(def.is_async || cx.heap().is_named_by_a_value(def.name()) || cx.heap().has_parked_closures());
        OnDemand { name: def.name(), was: &def.annotations.was, is_prelude: def.is_prelude(), is_never_held }
    });
    types.filter_map(move |(symbol, annotations)| declaration(symbol, annotations)).chain(functions)
}

/// The functions that calls wait in, and those that they would go back to if an edit were undone.
fn functions_of_tasks(machine: &Machine) -> Vec<Name> {
    let mut names = Vec::new();
    let mut places: Vec<&AwaitSite> = Vec::new();
    let tasks = machine.list_tasks().tasks;
    for task in &tasks {
        match &task.calls {
            Calls::Stalled(stall) => places.extend(&stall.places),
            Calls::Live(calls) => {
                names.extend(calls.iter().map(|call| machine.heap().schema().function(call.function).name().clone()));
                let last_runs = calls.iter().filter_map(|call| call.history.last_run.as_ref());
                places.extend(last_runs.flat_map(|last_run| &last_run.dropped_calls));
            }
        }
    }
    for place in places {
        names.push(place.function.name.clone());
        names.extend(place.closure.as_ref().map(|origin| origin.function.name.clone()));
    }
    names
}
