//! Keeps a waiting loop's place in an array or map that the edit has changed.

use bpvm_object::{ChildRole, Fault, Value};

use super::destinations::Local;
use crate::convert::Converter;

/// What a loop would go over in the new program, if that is a constant or a folded property. `earlier` has the values of
/// the locals outside it.
pub(super) fn fixed_source<'h>(
    converter: &Converter<'_, 'h>,
    source: &Local,
    earlier: &[Value<'h>],
) -> Result<Option<Value<'h>>, Fault> {
    let heap = converter.heap;
    let Some(folded) = &source.folded else { return Ok(source.initializer.as_ref().map(|value| heap.get(value))) };
    let Some(Value::Object(owner)) = earlier.get(folded.owner).filter(|owner| !owner.is_none()) else {
        return Ok(None);
    };
    let defaults = converter.typing.defaults(converter.typing.class_of(*owner));
    match defaults.structure().find_property(&folded.property).filter(|property| property.is_constant()) {
        Some(property) => defaults.get_path(property, &folded.fields).map(Some),
        None => Ok(None),
    }
}

/// How many elements of `new` a loop has passed, if it had passed `passed` of `old`. It goes on after the element that it
/// had reached, if that is still there, and otherwise from the same position. An entry of a map is known by its key.
pub(super) fn passed_in<'h>(converter: &Converter<'_, 'h>, old: &Value<'h>, new: &Value<'h>, passed: i64) -> i64 {
    let (old, new) = (elements(old), elements(new));
    let Some(reached) = usize::try_from(passed).ok().and_then(|passed| passed.checked_sub(1)) else { return passed };
    let Some(element) = old.get(reached) else { return passed };
    let is_at = |old: &Value<'h>, position: usize| new.get(position).is_some_and(|new| converter.matches(old, new));
    let is_run_at = |run: &[Value<'h>], start: usize| run.iter().zip(start..).all(|(old, at)| is_at(old, at));

    // The element may be there several times, and then those round it tell which it is.
    if is_run_at(&old[..=reached], 0) || (old.len() == new.len() && is_at(element, reached)) {
        return passed;
    }
    let from_the_end = (new.len() + reached).checked_sub(old.len()).filter(|&start| is_run_at(&old[reached..], start));
    let found = from_the_end.or_else(|| {
        let repeats = old[..reached].iter().filter(|earlier| earlier.is_identical(element) == Ok(true)).count();
        (0..new.len()).filter(|&position| is_at(element, position)).nth(repeats)
    });
    found.map_or(passed, |position| position as i64 + 1)
}

fn elements<'h>(container: &Value<'h>) -> Vec<Value<'h>> {
    container.children().filter(|child| child.role != ChildRole::MapValue).map(|child| child.value).collect()
}
