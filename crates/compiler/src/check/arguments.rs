//! Matches a list of arguments, by position and by name, to the parameters or fields that it fills.

use bpvm_bytecode::Span;
use bpvm_grammar::ast;
use hashbrown::HashSet;

use super::{BodyChecker, error};
use crate::diagnostic::counted;
use crate::model::{Definition, FunctionId};
use crate::tree::Argument;
use crate::types::{Ty, TyKind, TyList};
use crate::{Code, Diagnostic};

pub(super) type Arguments<'s, 'a> = &'s [ast::Argument<'a>];

/// What a list of arguments fills in.
#[derive(Clone, Copy)]
pub(super) enum Slots {
    Parameters(FunctionId),
    /// Those of a function value, which have no names.
    Unnamed(TyList),
    /// Those of a struct or vector.
    Fields(Ty),
}

impl<'a> BodyChecker<'a, '_> {
    /// Matches arguments to their slots: by position, and then by name.
    pub(super) fn fill(&mut self, slots: Slots, arguments: Arguments<'_, 'a>, span: Span) -> &'a [Argument<'a>] {
        let count = self.slot_count(slots);
        let positional = arguments.iter().take_while(|argument| argument.name.is_none()).count();
        let mut named = HashSet::new();
        let mut is_sound = positional <= count;
        let mut filled = bumpalo::collections::Vec::with_capacity_in(arguments.len(), self.arena);
        for (index, argument) in arguments.iter().enumerate() {
            let slot = match argument.name {
                None if index < positional => {
                    (index < count).then(|| (index as u32, self.slot_type(slots, index, argument)))
                }
                None => {
                    let message = "an argument with no name cannot follow a named one";
                    self.report.add(error(Code::Arguments, self.span(argument.value.span), message));
                    None
                }
                Some(name) => self.named_slot(slots, *name).filter(|&(position, _)| {
                    let is_new = position as usize >= positional && named.insert(position as usize);
                    if !is_new {
                        self.report.add(error(
                            Code::Arguments,
                            self.span(name.span),
                            format!("`{}` is given twice", name.text),
                        ));
                    }
                    is_new
                }),
            };
            let value = self.check(argument.value, slot.map_or(Ty::ERROR, |(_, ty)| ty));
            is_sound &= slot.is_some();
            filled.extend(slot.map(|(position, _)| Argument { position, value }));
        }
        self.count_defaults(count.saturating_sub(arguments.len()), span);
        let is_required = |index: &usize| match slots {
            Slots::Parameters(id) => self.model[id].parameters[*index].default.is_none(),
            Slots::Unnamed(_) => true,
            Slots::Fields(_) => false,
        };
        let unfilled = if matches!(slots, Slots::Fields(_)) { 0..0 } else { positional..count };
        let missing = unfilled.filter(is_required).find(|index| !named.contains(index));
        // A syntax error may have cost a struct a field.
        let is_too_many = positional > count && !(matches!(slots, Slots::Fields(_)) && self.report.has_damage());
        if is_too_many || is_sound && missing.is_some() {
            let required = (0..count).filter(is_required).count();
            let refusal = match slots {
                Slots::Parameters(id) => {
                    let function = &self.model[id];
                    let name = format!("`{}`", function.head.name);
                    match missing {
                        Some(index) => error(
                            Code::Arguments,
                            span,
                            format!("{name} needs an argument for `{}`", function.parameters[index].name),
                        ),
                        None => wrong_count(&name, required, count, arguments.len(), span),
                    }
                    .also_declared(function.head.span(), "declared here")
                }
                Slots::Unnamed(_) => wrong_count("this function", required, count, arguments.len(), span),
                Slots::Fields(ty) => wrong_count(&self.show(ty), required, count, arguments.len(), span),
            };
            self.report.add(refusal);
        }
        filled.into_bump_slice()
    }

    fn slot_count(&self, slots: Slots) -> usize {
        match slots {
            Slots::Parameters(id) => self.model[id].parameters.len(),
            Slots::Unnamed(types) => self.model.types[types].len(),
            Slots::Fields(ty) => match self.model.types[ty] {
                TyKind::Struct(id) => self.model[id].fields.len(),
                _ => self.model.types.lower(ty).axes().map_or(0, <[_]>::len),
            },
        }
    }

    fn slot_type(&mut self, slots: Slots, index: usize, argument: &ast::Argument<'a>) -> Ty {
        match slots {
            Slots::Parameters(id) => self.model[id].parameters[index].ty,
            Slots::Unnamed(types) => self.model.types[types][index],
            Slots::Fields(ty) => {
                let TyKind::Struct(id) = self.model.types[ty] else { return Ty::FLOAT };
                let field = self.model[id].fields[index];
                self.check_visible(Definition::Variable(field), self.span(argument.value.span));
                self.variable_type(field)
            }
        }
    }

    fn named_slot(&mut self, slots: Slots, name: ast::Name<'a>) -> Option<(u32, Ty)> {
        let span = self.span(name.span);
        let refusal = match slots {
            Slots::Fields(ty) => return self.field(ty, name.text, span),
            Slots::Unnamed(_) => error(Code::Arguments, span, "the parameters of a function value have no names"),
            Slots::Parameters(id) => {
                let function = &self.model[id];
                if let Some(index) = function.parameters.iter().position(|parameter| &*parameter.name == name.text) {
                    self.index_argument(span, id, index);
                    return Some((index as u32, self.model[id].parameters[index].ty));
                }
                let unknown =
                    error(Code::Arguments, span, format!("`{}` has no parameter `{}`", function.head.name, name.text));
                unknown.suggest(name.text, function.parameters.iter().map(|parameter| &*parameter.name))
            }
        };
        self.report.add(refusal);
        None
    }
}

pub(super) fn wrong_count(callee: &str, least: usize, most: usize, given: usize, span: Span) -> Diagnostic {
    let wanted = match (least == most, given < least) {
        (true, _) => counted(most, "argument"),
        (false, true) => format!("at least {}", counted(least, "argument")),
        (false, false) => format!("at most {}", counted(most, "argument")),
    };
    error(Code::Arguments, span, format!("{callee} takes {wanted}, but is given {given}"))
}
