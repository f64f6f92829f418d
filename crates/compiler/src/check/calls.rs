//! Everything that takes arguments, but the library: calls, conversions, struct literals and `new`.

use bpvm_bytecode::{FormatSpec, Span, UnaryOp};
use bpvm_grammar::ast;
use hashbrown::HashSet;

use super::literals::Undecided;
use super::names::Operand;
use super::places::Change;
use super::{Checker, Typed, counted, error};
use crate::model::{ClassId, Definition, FunctionId, VariableId};
use crate::tree::{Argument, Callee, ExprKind, Piece};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic};

pub(super) type Arguments<'s, 'a> = &'s [ast::Argument<'a>];

/// What a list of arguments fills in.
#[derive(Clone, Copy)]
pub(super) enum Slots<'a> {
    Parameters(FunctionId),
    /// Those of a function value, which have no names.
    Unnamed(&'a [Ty]),
    /// Those of a struct or vector.
    Fields(Ty),
}

impl<'a> Checker<'a, '_> {
    pub(super) fn call(
        &mut self,
        callee: Operand<'a>,
        callee_span: Span,
        arguments: Arguments<'_, 'a>,
        span: Span,
    ) -> Typed<'a> {
        let (callee, id) = match callee {
            Operand::Function(id) => (Callee::Function(id), id),
            Operand::SuperMethod(parent, id) => (Callee::Super(parent, id), id),
            Operand::Method(receiver, id) => {
                if self.model[id].is_mut {
                    self.check_place(receiver, Change::MutCall(id));
                }
                (Callee::Method(receiver, id), id)
            }
            Operand::EventMethod(event, name) => return self.event_call(event, name, arguments, span),
            Operand::Library(name) => {
                if matches!(name, "delay" | "next_frame") {
                    self.check_launch(name, false, span);
                }
                return self.library_call(None, name, arguments, span);
            }
            Operand::LibraryMethod(receiver, name) => return self.library_call(Some(receiver), name, arguments, span),
            Operand::Type(ty) => return self.construct(ty, arguments, span),
            Operand::Variants(id) if arguments.is_empty() => {
                let element = self.model.intern(TyKind::Enum(id));
                let ty = self.model.intern(TyKind::Array(element));
                return self.node(ExprKind::Variants(id), ty, span);
            }
            Operand::Variants(_) => {
                return self.refuse_call(wrong_count("`values`", 0, 0, arguments.len(), span), arguments);
            }
            Operand::Value(_) | Operand::Super(_) | Operand::Event(_) => {
                let function = self.value_of(callee, callee_span);
                return self.call_value(function, arguments, span);
            }
        };
        if self.model[id].is_async {
            self.check_launch(&self.model[id].head.name.clone(), true, span);
        }
        let arguments = self.fill(Slots::Parameters(id), arguments, span);
        self.node(ExprKind::Call(callee, arguments), self.model[id].result, span)
    }

    pub(super) fn new_object(
        &mut self,
        written: &ast::Expr<'a>,
        arguments: Arguments<'_, 'a>,
        span: Span,
    ) -> Typed<'a> {
        let class_span = self.span(written.span);
        let class = match self.operand(written, false) {
            Operand::Type(ty) => {
                let refusal = error(
                    Code::WrongKind,
                    class_span,
                    format!("`new` needs a class, and {} is not one", self.show(ty)),
                );
                self.refuse(match self.model.types[ty] {
                    TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3 => refusal.help("a struct is built without `new`"),
                    _ => refusal,
                })
            }
            operand => self.value_of(operand, class_span),
        };
        let id = match self.model.types[class.ty] {
            TyKind::Class(ClassId::TASK) => {
                let refusal = error(Code::WrongKind, class_span, "a `Task` is not made with `new`");
                return self.refuse_call(refusal.help("start one with `async`, as in `async patrol()`"), arguments);
            }
            TyKind::Class(id) => id,
            TyKind::Error => return self.skip_arguments(arguments, span),
            _ => {
                let message = format!("`new` needs a class, but this is a value of type {}", self.show(class.ty));
                return self.refuse_call(error(Code::TypeMismatch, class_span, message), arguments);
            }
        };
        let (mut given, mut seen) = (Vec::new(), HashSet::new());
        for argument in arguments {
            let property = self.property_argument(Definition::Class(id), argument, &mut seen);
            if let Some((property, name)) = property.zip(argument.name).filter(|&(id, _)| self.model[id].flags.fold) {
                self.check_dynamic(self.holder_of(class), property, self.span(name.span));
            }
            let ty = property.map_or(Ty::ERROR, |property| self.variable_type(property));
            let value = self.check(argument.value, ty);
            given.extend(property.map(|property| (property, value)));
        }
        let ty = self.model.intern(TyKind::Object(id));
        self.node(ExprKind::New { class, arguments: self.slice(&given) }, ty, span)
    }

    /// Refuses a call, and still finds the mistakes inside its arguments.
    pub(super) fn refuse_call(&mut self, refusal: Diagnostic, arguments: Arguments<'_, 'a>) -> Typed<'a> {
        let span = self.refuse(refusal).span;
        self.skip_arguments(arguments, span)
    }

    fn skip_arguments(&mut self, arguments: Arguments<'_, 'a>, span: Span) -> Typed<'a> {
        for argument in arguments {
            self.draft(argument.value);
        }
        self.invalid(span)
    }

    fn property_argument(
        &mut self,
        class: Definition,
        argument: &ast::Argument<'a>,
        seen: &mut HashSet<VariableId>,
    ) -> Option<VariableId> {
        let Some(&ast::Name { text: name, span }) = argument.name else {
            let refusal = error(Code::Arguments, self.span(argument.value.span), "the arguments of `new` need names");
            self.report.add(refusal.help("name the property, as in `new Boss(health: 9.0)`"));
            return None;
        };
        let span = self.span(span);
        let refusal = match self.find_member(class, name, span)? {
            Definition::Variable(id) if self.refuses_event(id, span) => return None,
            Definition::Variable(id) if self.model[id].flags.read_only => {
                error(Code::ReadOnly, span, format!("`{name}` is read-only"))
            }
            Definition::Variable(id) if seen.insert(id) => return Some(id),
            Definition::Variable(_) => error(Code::Arguments, span, format!("`{name}` is given twice")),
            _ => error(Code::WrongKind, span, format!("`{name}` is a method, not a property")),
        };
        self.report.add(refusal);
        None
    }

    fn call_value(&mut self, function: Typed<'a>, arguments: Arguments<'_, 'a>, span: Span) -> Typed<'a> {
        match self.model.types[function.ty] {
            TyKind::Function(parameters, result) => {
                let arguments = self.fill(Slots::Unnamed(parameters), arguments, span);
                self.node(ExprKind::Call(Callee::Value(function), arguments), result, span)
            }
            TyKind::Error => self.skip_arguments(arguments, span),
            kind => {
                let refusal = error(
                    Code::WrongKind,
                    function.span,
                    format!("a value of type {} cannot be called", self.show(function.ty)),
                );
                let name = match function.kind {
                    ExprKind::Local(id) => self.scope.local(id).name.to_string(),
                    ExprKind::Global(id) | ExprKind::Const(id) | ExprKind::Property { property: id, .. } => {
                        self.model[id].head.name.to_string()
                    }
                    _ => String::new(),
                };
                let refusal = match kind {
                    TyKind::Class(_) => refusal.help("write `new` before it to make an object"),
                    _ if self.library.has_function(&name) => {
                        refusal.help(format!("the program's own `{name}` hides the built-in function"))
                    }
                    _ => refusal,
                };
                self.refuse_call(refusal, arguments)
            }
        }
    }

    /// A type's name, called: a struct literal or a conversion.
    fn construct(&mut self, ty: Ty, arguments: Arguments<'_, 'a>, span: Span) -> Typed<'a> {
        let refusal = match (self.model.types[ty], arguments) {
            (TyKind::Struct(_) | TyKind::Vec2 | TyKind::Vec3, _) => {
                let fields = self.fill(Slots::Fields(ty), arguments, span);
                return self.node(ExprKind::Struct(fields), ty, span);
            }
            (TyKind::Int | TyKind::Float | TyKind::String, [ast::Argument { name: None, value }]) => {
                let value = self.draft(value);
                let value = self.finish_alone(value, Undecided::UseAny);
                return self.conversion(value, ty, span);
            }
            (TyKind::Int | TyKind::Float | TyKind::String, _) => {
                error(Code::Arguments, span, format!("{} takes one argument, with no name", self.show(ty)))
            }
            _ => error(Code::WrongKind, span, format!("the type {} cannot be called", self.show(ty))),
        };
        self.refuse_call(refusal, arguments)
    }

    fn conversion(&mut self, value: Typed<'a>, to: Ty, span: Span) -> Typed<'a> {
        let kind = match (self.model.types[value.ty], to) {
            (_, Ty::STRING) => ExprKind::Format(self.slice(&[Piece::Value(value, FormatSpec::default())])),
            _ if self.converts(value.ty, to) => return self.convert(value, to),
            (TyKind::Float, Ty::INT) => ExprKind::Unary(UnaryOp::FloatToInt, value),
            (TyKind::Enum(_), Ty::INT) => ExprKind::Unary(UnaryOp::EnumToInt, value),
            (TyKind::Bool, Ty::INT) => ExprKind::Unary(UnaryOp::BoolToInt, value),
            (from, _) => {
                let refusal =
                    error(Code::BadCast, span, format!("cannot convert {} to {}", self.show(value.ty), self.show(to)));
                let to = self.model.types.lower(to);
                return self.refuse(match from {
                    TyKind::String => refusal.help(format!("read a number from text with `to_{to}(fallback)`")),
                    TyKind::Any => refusal.help(format!("take the value out with `as {to}`")),
                    _ => refusal,
                });
            }
        };
        self.node(kind, to, span)
    }

    /// Matches arguments to their slots: by position, and then by name.
    pub(super) fn fill(&mut self, slots: Slots<'a>, arguments: Arguments<'_, 'a>, span: Span) -> &'a [Argument<'a>] {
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

    fn slot_count(&self, slots: Slots<'a>) -> usize {
        match slots {
            Slots::Parameters(id) => self.model[id].parameters.len(),
            Slots::Unnamed(types) => types.len(),
            Slots::Fields(ty) => match self.model.types[ty] {
                TyKind::Struct(id) => self.model[id].fields.len(),
                _ => self.model.types.lower(ty).axes().map_or(0, <[_]>::len),
            },
        }
    }

    fn slot_type(&mut self, slots: Slots<'a>, index: usize, argument: &ast::Argument<'a>) -> Ty {
        match slots {
            Slots::Parameters(id) => self.model[id].parameters[index].ty,
            Slots::Unnamed(types) => types[index],
            Slots::Fields(ty) => {
                let TyKind::Struct(id) = self.model.types[ty] else { return Ty::FLOAT };
                let field = self.model[id].fields[index];
                self.check_visible(Definition::Variable(field), self.span(argument.value.span));
                self.variable_type(field)
            }
        }
    }

    fn named_slot(&mut self, slots: Slots<'a>, name: ast::Name<'a>) -> Option<(u32, Ty)> {
        let span = self.span(name.span);
        let refusal = match slots {
            Slots::Fields(ty) => return self.field(ty, name.text, span),
            Slots::Unnamed(_) => error(Code::Arguments, span, "the parameters of a function value have no names"),
            Slots::Parameters(id) => {
                let function = &self.model[id];
                if let Some(index) = function.parameters.iter().position(|parameter| parameter.name == name.text) {
                    self.index_argument(span, id, index);
                    return Some((index as u32, self.model[id].parameters[index].ty));
                }
                let unknown =
                    error(Code::Arguments, span, format!("`{}` has no parameter `{}`", function.head.name, name.text));
                unknown.suggest(name.text, function.parameters.iter().map(|parameter| parameter.name))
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
