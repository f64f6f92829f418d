//! Readies the locals of a waiting call for an edited body, where names alone would give the wrong value.

use bpvm_bytecode::{Name, Outline};
use bpvm_object::{Fault, Value};

use super::landing::Local;
use crate::convert::Converter;

/// Takes the elements that this reload removes out of the position of each loop that has passed them.
pub(super) fn rewind_loops<'h>(
    converter: &mut Converter<'_, 'h>,
    locals: &mut [(Name, Value<'h>)],
) -> Result<(), Fault> {
    for position in 0..locals.len() {
        let (name, Value::Int(passed)) = &locals[position] else { continue };
        let Some((variable, part)) = name.split_once(':') else { continue };
        let container = match (part.strip_prefix("index"), part.strip_prefix("position")) {
            (Some(shadows), _) => format!("{variable}:array{shadows}"),
            (_, Some(shadows)) => format!("{variable}:map{shadows}"),
            _ => continue,
        };
        if let Some((_, container)) = locals.iter().find(|(name, _)| **name == *container) {
            let removed = converter.removed_among_first(container, usize::try_from(*passed).unwrap_or(0))?;
            locals[position].1 = Value::Int(passed - removed as i64);
        }
    }
    Ok(())
}

/// Whether a statement is the first in an old body to declare a kept local of this name.
pub(super) fn first_declares(old: &Outline, statement: &str, name: &str) -> bool {
    let variable = name.split(['\'', ':']).next().unwrap_or(name);
    let declares = |text: &&String| {
        let rest = ["let ", "var ", "for ", "if let "].into_iter().find_map(|keyword| text.strip_prefix(keyword));
        let after = rest.and_then(|rest| rest.strip_prefix(variable));
        after.is_some_and(|after| !after.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
    };
    old.statements.iter().find(declares).is_some_and(|first| first == statement)
}

/// The old name of each new local, if it has one.
///
/// Locals of one name are numbered from the innermost. Where an edit has added or removed an inner one and left the
/// outermost alone, they are paired from the outermost.
pub(super) fn old_names(new: &[Local], old: &[(Name, Value<'_>)]) -> Vec<Option<Name>> {
    let mut names: Vec<_> = new.iter().map(|local| Some(local.name.clone())).collect();
    let shadowed = new.iter().map(|local| &local.name).chain(old.iter().map(|(name, _)| name));
    for (plain, _) in shadowed.map(|name| split(name)).filter(|&(_, shadows)| shadows == 1) {
        let group: Vec<usize> = (0..new.len()).filter(|&position| split(&new[position].name).0 == plain).collect();
        if group.first().is_some_and(|&outermost| new[outermost].is_first_of_its_name) {
            let mut before: Vec<&Name> =
                old.iter().map(|(name, _)| name).filter(|name| split(name).0 == plain).collect();
            before.sort_by_key(|name| split(name).1);
            group.into_iter().for_each(|position| names[position] = before.pop().cloned());
        }
    }
    names
}

/// Points out where a local went and another came, since no `@was` can carry a local's value.
pub(super) fn hint_at_rename(function: &str, new: &[Local], old: &[(Name, Value<'_>)]) -> Option<String> {
    let is_variable = |name: &Name| !name.contains([':', '\'']);
    let is_new = |local: &&Local| is_variable(&local.name) && old.iter().all(|(name, _)| *name != local.name);
    let came = &new.iter().filter(|local| local.is_needed).find(is_new)?.name;
    let (went, _) = old.iter().find(|(name, _)| is_variable(name) && new.iter().all(|local| local.name != *name))?;
    Some(format!(
        "waiting calls of `{function}` dropped `{went}`, and `{came}` starts from its initializer: locals go by name"
    ))
}

/// A kept local's own name, and how many others shadow it.
fn split(name: &str) -> (&str, usize) {
    name.split_once('\'').map_or((name, 0), |(plain, count)| (plain, count.parse().unwrap_or(1)))
}
