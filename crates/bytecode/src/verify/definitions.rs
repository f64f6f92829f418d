//! The rules on declarations that the linker and the heap rely on.

use std::collections::HashSet;

use super::{Checked, Declarations, Violation, require};
use crate::{ClassDef, EnumDef, Function, Program, Symbol, Type};

/// How far into a constant the verifier looks.
pub const CONSTANT_LEVELS: u32 = 3;

pub fn check(declarations: &Declarations<'_>, program: &Program) -> Result<(), Violation> {
    let named = |symbol: &Symbol, checked: Checked| {
        checked.map_err(|problem| Violation { declaration: symbol.to_string(), problem })
    };
    program.enums.iter().try_for_each(|def| named(&def.symbol, enumeration(declarations, def)))?;
    program.classes.iter().try_for_each(|def| named(&def.symbol, class(declarations, def)))?;
    program.all_code().try_for_each(|def| named(&def.symbol, closures(declarations, def)))
}

/// A type that can be `none` has no optional, as that would have two ways to say so.
pub fn well_formed(ty: &Type) -> Checked {
    let is_doubled = |ty: &Type| matches!(ty, Type::Optional(value) if value.is_nullable());
    require(!ty.walk().any(is_doubled), "an optional holds a type that can be `none`")
}

fn enumeration(declarations: &Declarations<'_>, def: &EnumDef) -> Checked {
    require(!def.variants.is_empty(), "an enum needs a variant")?;
    def.variants.iter().flat_map(|variant| &variant.fields).try_for_each(|field| {
        well_formed(&field.ty)?;
        require(declarations.holds(&field.ty, &field.default, CONSTANT_LEVELS), "a field's default has another type")
    })
}

fn class(declarations: &Declarations<'_>, def: &ClassDef) -> Checked {
    for property in &def.properties {
        well_formed(&property.ty)?;
        let Some(name) = &property.initializer else { continue };
        let method = declarations.method(&Type::Object(def.symbol.clone()), name)?;
        let is_plain = method.params.is_empty() && method.result.is_none() && !method.is_async;
        require(is_plain, "an initializer takes nothing, gives nothing and cannot wait")?;
        require(!property.flags.fold, "a `@fold` property has no initializer")?;
    }
    Ok(())
}

fn closures(declarations: &Declarations<'_>, function: &Function) -> Checked {
    for site in function.code.iter().flat_map(|code| &code.closures) {
        let made = declarations.functions.get(&site.function);
        require(made.is_some_and(|made| made.closure.is_some()), "it lists a closure that is not declared")?;
    }
    let Some(closure) = &function.closure else { return Ok(()) };
    require(!closure.uses_self || function.receiver.is_some(), "a closure that uses `self` needs a receiver")?;
    require(!function.receiver.as_ref().is_some_and(|own| own.mutable), "a closure cannot change its copy of `self`")?;
    let is_bare = function.receiver.is_none() && closure.captures.is_empty();
    require(is_bare || !closure.is_constant, "a constant closure has no receiver and no captures")?;
    let mut names = HashSet::new();
    closure.captures.iter().try_for_each(|capture| {
        require(names.insert(&capture.name), "two captures have one name")?;
        require(!capture.is_cell || matches!(capture.ty, Type::Array(_)), "a cell must be an array")
    })
}
