//! The earlier names of a saved program's functions. A save names a function wherever a value or a task refers to one, and
//! these say what such a name meant.

use std::sync::Arc;

use bpvm_bytecode::{Function, Name, Program};
use hashbrown::{HashMap, HashSet};

use super::json::{Json, names};
use super::writer::Writer;
use super::{Result, outlines};
use crate::plan::{Names, Plan, pair};

/// Lists the functions and methods that have a `@was`.
pub fn write(out: &mut Writer<'_>, program: &Program) -> Result<()> {
    let functions = scopes(program).flat_map(|(_, functions)| functions);
    out.key("renamed_functions")?;
    out.list(functions.filter(|function| !function.annotations.was.is_empty()), |out, function| {
        out.begin_record()?;
        outlines::write_owner(out, function.symbol.owner.as_ref())?;
        out.entry("name", function.name())?;
        out.entry("was", &function.annotations.was[..])?;
        out.end()
    })
}

/// Adds the renames of functions to the plan of a restore.
pub fn read(document: Json<'_>, plan: &mut Plan) -> Result<()> {
    // By the running program's name for their owner.
    let mut saved: HashMap<Option<Name>, Vec<(Name, Vec<Name>)>> = HashMap::new();
    for record in document.get_or_default("renamed_functions", Json::list)? {
        let successor = outlines::owner(record)?.map(|owner| plan.successor(&owner).name.clone());
        let functions = saved.entry(successor).or_default();
        functions.push((record.get("name", Json::str)?.into(), record.get("was", names)?));
    }
    let running = plan.new.clone();
    for (owner, functions) in scopes(&running) {
        let old_owner = owner.map(|owner| plan.old_name(None, owner).unwrap_or(owner).clone());
        let marked = saved.remove(&owner.cloned()).unwrap_or_default();
        let new: Vec<_> =
            functions.iter().map(|it| Names { name: it.name().clone(), was: &it.annotations.was }).collect();
        let mut old: Vec<_> = marked.iter().map(|(name, was)| Names { name: name.clone(), was }).collect();
        // The saved program may have had any other name that the running one knows, unless it had given that name up.
        let mut known: HashSet<&Name> = marked.iter().flat_map(|(name, was)| was.iter().chain([name])).collect();
        for function in &new {
            let earliest = if function.was.is_empty() { std::slice::from_ref(&function.name) } else { function.was };
            let unknown = earliest.iter().filter(|&name| known.insert(name));
            old.extend(unknown.map(|name| Names { name: name.clone(), was: &[] }));
        }
        for (function, source) in new.iter().zip(pair(&old, &new)) {
            if let Some(source) = source {
                plan.note_rename(old_owner.as_ref().zip(owner), &old[source].name, &function.name);
            }
        }
    }
    Ok(())
}

/// The top-level functions, and then the methods of each class and struct. A constant that has closures counts as a function,
/// since a save names those closures by it and describes it nowhere else.
fn scopes(program: &Program) -> impl Iterator<Item = (Option<&Name>, Vec<&Arc<Function>>)> {
    let constants: HashSet<_> = program.constants.iter().map(|def| &def.symbol).collect();
    let makers = program.constant_makers.iter().filter(|maker| constants.contains(&maker.symbol));
    let top_level = program.functions.iter().chain(makers).collect();
    let classes = program.classes.iter().map(|def| (Some(&def.symbol.name), Vec::from_iter(&def.methods)));
    let structs = program.structs.iter().map(|def| (Some(&def.symbol.name), Vec::from_iter(&def.methods)));
    [(None, top_level)].into_iter().chain(classes).chain(structs)
}
