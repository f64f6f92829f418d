//! The text of `:inspect`, `:instances` and `:resolve`. It reads through reflection, and so calls no getter.

use std::fmt::Write;

use bpvm::{Class, Context, Error, Handle, Result, Value, internal};
use bpvm_session::Evaluated;

/// How many objects `:instances` lists.
const LISTED_INSTANCES: usize = 50;

/// An object's properties, with a `*` at those that differ from the default. Any other value is just printed.
pub fn value(cx: &Context, value: &Evaluated) -> Result<String> {
    let mut text = value.text(cx)? + "\n";
    let Value::Object(object) = value.value(cx)? else { return Ok(text) };
    let class = object.class(cx)?;
    for property in class.properties() {
        let (name, ty, now) = (property.name(), property.ty(), internal::abridged(cx, &property.get(cx, &object)?)?);
        if property.is_identical(cx, &object, &class)? {
            _ = writeln!(text, "    {name}: {ty} = {now}");
        } else {
            let default = internal::abridged(cx, &property.get(cx, &class)?)?;
            _ = writeln!(text, "  * {name}: {ty} = {now} (default {default})");
        }
    }
    for (name, value) in bpvm_session::parked(cx, &object)? {
        _ = writeln!(text, "    {name} = {value} (parked)");
    }
    Ok(text)
}

pub fn instances(cx: &mut Context, class: &str) -> Result<String> {
    let objects = bpvm_session::instances(cx, class)?;
    let line = |object: &Handle| Ok(internal::abridged(cx, &Value::Object(object.clone()))? + "\n");
    let listed = objects.iter().take(LISTED_INSTANCES).map(line).collect::<Result<String>>()?;
    Ok(match objects.len() {
        0 => format!("no instances of {class}\n"),
        count if count > LISTED_INSTANCES => format!("{listed}... and {} more\n", count - LISTED_INSTANCES),
        _ => listed,
    })
}

/// A line for each class that a lookup by name visits.
pub fn resolve(cx: &Context, asked: &Class, member: &str) -> Result<String> {
    let mut text = String::new();
    for class in std::iter::successors(Some(asked.clone()), Class::super_class) {
        _ = write!(text, "{}{}: ", class.name(), if class.is_native() { " (native)" } else { "" });
        if class.own_properties().any(|property| property.name() == member) {
            // The class that is asked about decides whether it is folded.
            let property = asked.property(member)?;
            let place = if property.is_folded() { "folded".into() } else { format!("at offset {}", property.offset()) };
            let keyword = if asked.component_class(member).is_some() { "component" } else { "var" };
            return Ok(format!("{text}{keyword} {member}: {}, {place}\n", property.ty()));
        }
        if internal::events(&class).any(|event| event.name() == member && event.owner().name() == class.name()) {
            return Ok(format!("{text}event {member}\n"));
        }
        if let Some(function) = class.own_functions().find(|function| function.name() == member) {
            let params: Vec<_> = function.params().map(|(name, ty)| format!("{name}: {ty}")).collect();
            let result = function.result().map(|ty| format!(" -> {ty}")).unwrap_or_default();
            let keyword = if function.is_async() { "async fn" } else { "fn" };
            return Ok(format!("{text}{keyword} {member}({}){result}\n", params.join(", ")));
        }
        if let Some(declaration) = bpvm_session::static_member(cx, class.name(), member) {
            return Ok(format!("{text}{declaration}\n"));
        }
        text += "not here\n";
    }
    Err(Error::new(format!("neither `{}` nor its ancestors have a member `{member}`", asked.name())))
}
