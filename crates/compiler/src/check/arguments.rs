//! Matches a list of arguments, by position and by name, to the parameters or fields that it fills.

use bpvm_bytecode::Span;
use bpvm_grammar::ast;
use hashbrown::HashSet;

use super::inference::Inference;
use super::{BodyChecker, error};
use crate::diagnostic::counted;
use crate::model::{Definition, EnumId, FunctionId, VariableId};
use crate::tree::Argument;
use crate::types::{Ty, TyKind, TyList};
use crate::{Code, Diagnostic};

pub(super) type Arguments<'s, 'a> = &'s [ast::Argument<'a>];

/// A call, apart from what is called.
#[derive(Clone, Copy)]
pub(super) struct CallSite<'s, 'a> {
    pub arguments: Arguments<'s, 'a>,
    /// What its context [expects](super::literals).
    pub expected: Ty,
    pub span: Span,
}

/// What a list of arguments fills in.
#[derive(Clone, Copy)]
pub(super) enum Slots {
    Parameters(FunctionId),
    /// All but the first, for a method of the prelude.
    AfterReceiver(FunctionId),
    /// Those of a function value, which have no names.
    Unnamed(TyList),
    /// Those of a struct or vector.
    Fields(Ty),
    /// Those of the variant at a position.
    Variant(EnumId, u32),
}

impl<'a, 'm> BodyChecker<'a, 'm> {
    /// Matches arguments to their slots: by position, and then by name.
    pub(super) fn fill(
        &mut self,
        slots: Slots,
        site: CallSite<'_, 'a>,
        inference: &mut Inference,
    ) -> &'a [Argument<'a>] {
        let CallSite { arguments, span, .. } = site;
        let count = self.slot_count(slots);
        let positional = arguments.iter().take_while(|argument| argument.name.is_none()).count();
        let mut named = HashSet::new();
        let mut is_sound = positional <= count;
        let (mut positions, mut written) = (Vec::with_capacity(arguments.len()), Vec::with_capacity(arguments.len()));
        for (index, argument) in arguments.iter().enumerate() {
            let slot = match argument.name {
                _ if self.refuses_base(argument) => None,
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
            is_sound &= slot.is_some();
            positions.push(slot.map(|(position, _)| position));
            written.push((argument.value, slot.map_or(Ty::ERROR, |(_, ty)| ty)));
        }
        self.count_defaults(count.saturating_sub(arguments.len()), span);
        let has_fields = matches!(slots, Slots::Fields(_) | Slots::Variant(..));
        let unfilled = if has_fields { 0..0 } else { positional..count };
        let missing = unfilled.filter(|&index| self.is_required(slots, index)).find(|index| !named.contains(index));
        // A syntax error may have cost a struct a field.
        let is_too_many = positional > count && !(has_fields && self.report.has_damage());
        if is_too_many || is_sound && missing.is_some() {
            self.report.add(self.refuse_count(slots, missing, site));
        }
        if !is_sound || missing.is_some() {
            inference.spoil();
        }
        let values = self.infer_arguments(inference, &written, span);
        let skipped = u32::from(matches!(slots, Slots::AfterReceiver(_)));
        let filled = positions
            .into_iter()
            .zip(values)
            .filter_map(|(at, value)| Some(Argument { position: at? + skipped, value }));
        bumpalo::collections::Vec::from_iter_in(filled, self.arena).into_bump_slice()
    }

    /// Refuses `..base` anywhere but first among the fields of a struct, and says whether it did.
    pub(super) fn refuses_base(&mut self, argument: &ast::Argument<'a>) -> bool {
        if argument.is_base {
            let refusal =
                error(Code::Arguments, self.span(argument.value.span), "`..` can only begin the fields of a struct");
            self.report
                .add(refusal.help("it copies a struct and changes some fields, as in `Stats(..base, armor: 3)`"));
        }
        argument.is_base
    }

    fn refuse_count(&self, slots: Slots, missing: Option<usize>, site: CallSite<'_, 'a>) -> Diagnostic {
        let count = self.slot_count(slots);
        let required = (0..count).filter(|&index| self.is_required(slots, index)).count();
        let wrong_count = |callee: &str| wrong_count(callee, required, count, site.arguments.len(), site.span);
        match slots {
            Slots::Parameters(id) | Slots::AfterReceiver(id) => {
                let head = &self.model[id].head;
                let refusal = match missing {
                    Some(index) => {
                        let message =
                            format!("`{}` needs an argument for `{}`", head.name, self.parameters(slots)[index].name);
                        error(Code::Arguments, site.span, message)
                    }
                    None => wrong_count(&format!("`{}`", head.name)),
                };
                refusal.also_declared(head.span(), "declared here")
            }
            Slots::Unnamed(_) => wrong_count("this function"),
            Slots::Fields(ty) => wrong_count(&self.show(ty)),
            Slots::Variant(id, index) => wrong_count(&self.show_variant(id, index)),
        }
    }

    pub(super) fn show_variant(&self, id: EnumId, index: u32) -> String {
        format!("`{}.{}`", self.model[id].head.name, self.model[id].variants[index as usize].name)
    }

    fn parameters(&self, slots: Slots) -> &'m [crate::model::Parameter] {
        match slots {
            Slots::Parameters(id) => &self.model[id].parameters,
            Slots::AfterReceiver(id) => &self.model[id].parameters[1..],
            Slots::Unnamed(_) | Slots::Fields(_) | Slots::Variant(..) => &[],
        }
    }

    fn variant_fields(&self, id: EnumId, index: u32) -> &'m [VariableId] {
        &self.model[id].fields[index as usize]
    }

    fn is_required(&self, slots: Slots, index: usize) -> bool {
        matches!(slots, Slots::Unnamed(_)) || self.parameters(slots).get(index).is_some_and(|it| it.default.is_none())
    }

    fn slot_count(&self, slots: Slots) -> usize {
        match slots {
            Slots::Parameters(_) | Slots::AfterReceiver(_) => self.parameters(slots).len(),
            Slots::Variant(id, variant) => self.variant_fields(id, variant).len(),
            Slots::Unnamed(types) => self.model.types[types].len(),
            Slots::Fields(ty) => match self.model.types[ty] {
                TyKind::Struct(id) => self.model[id].fields.len(),
                _ => self.model.types.lower(ty).axes().map_or(0, <[_]>::len),
            },
        }
    }

    fn slot_type(&mut self, slots: Slots, index: usize, argument: &ast::Argument<'a>) -> Ty {
        match slots {
            Slots::Parameters(_) | Slots::AfterReceiver(_) => self.parameters(slots)[index].ty,
            Slots::Variant(id, variant) => self.variable_type(self.variant_fields(id, variant)[index]),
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
            Slots::Parameters(id) | Slots::AfterReceiver(id) => {
                let parameters = self.parameters(slots);
                if let Some(index) = parameters.iter().position(|parameter| &*parameter.name == name.text) {
                    self.index_argument(span, &parameters[index]);
                    return Some((index as u32, parameters[index].ty));
                }
                let message = format!("`{}` has no parameter `{}`", self.model[id].head.name, name.text);
                error(Code::Arguments, span, message).suggest(name.text, parameters.iter().map(|it| &*it.name))
            }
            Slots::Variant(id, variant) => {
                let (model, fields) = (self.model, self.variant_fields(id, variant));
                let names = fields.iter().map(|&field| &*model[field].head.name);
                if let Some(index) = names.clone().position(|field| field == name.text) {
                    self.index_use(span, Definition::Variable(fields[index]));
                    return Some((index as u32, self.variable_type(fields[index])));
                }
                let message = format!("{} has no field `{}`", self.show_variant(id, variant), name.text);
                error(Code::UnknownMember, span, message).suggest(name.text, names)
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
