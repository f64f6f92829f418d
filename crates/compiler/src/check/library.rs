//! Calls of the library, checked against the generic signatures of its table. The VM has no values for library
//! functions, so one that is used as a value gets a small script function that calls it.

use std::sync::LazyLock;

use bpvm_bytecode::{Builtin, Fact, Shape, Span};
use hashbrown::HashMap;

use super::arguments::{Arguments, wrong_count};
use super::literals::{Draft, Undecided};
use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::model::{ClassId, Function, Head, Model, Parameter};
use crate::tree::{Arena, Body, ExprKind, Literal, Local, LocalId, LocalKind, Stmt, StmtKind};
use crate::types::{Ty, TyKind};

/// The overloads of each name.
static BY_NAME: LazyLock<HashMap<&str, Vec<Builtin>>> = LazyLock::new(|| {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for &builtin in Builtin::ALL {
        by_name.entry(builtin.info().name).or_default().push(builtin);
    }
    by_name
});

pub(super) fn has_function(name: &str) -> bool {
    named(name).any(|builtin| builtin.info().receiver.is_none() && !builtin.is(Fact::PreludeOnly))
}

pub(super) fn is_only_awaited(name: &str) -> bool {
    named(name).any(|builtin| builtin.is(Fact::OnlyAwaited))
}

fn named(name: &str) -> impl DoubleEndedIterator<Item = Builtin> + Clone + use<> {
    BY_NAME.get(name).into_iter().flatten().copied()
}

/// The script function that calls a library function which is used as a value of a type. It has a name such as `abs(int)`,
/// which tells overloads apart and is one that no script can declare.
pub fn wrapper<'a>(arena: &'a Arena, model: &Model, builtin: Builtin, ty: Ty, span: Span) -> (Function, Body<'a>) {
    let (types, result) = model.types.signature(ty).unwrap_or((&[], Ty::VOID));
    let (mut parameters, mut locals, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
    for (&(name, _), &ty) in builtin.info().params.iter().zip(types) {
        arguments.push(arena.node(ExprKind::Local(LocalId(locals.len() as u32)), ty, span));
        locals.push(Local::new(name, span, ty, LocalKind::Parameter));
        parameters.push(Parameter { name: name.into(), span: None, ty, default: None });
    }
    let call = arena.node(ExprKind::Library(builtin, arena.alloc_slice_copy(&arguments)), result, span);
    let kind = if result == Ty::VOID { StmtKind::Expr(call) } else { StmtKind::Return(Some(call)) };
    let (locals, block) = (arena.alloc_slice_copy(&locals), arena.alloc_slice_copy(&[Stmt { kind, span }]));
    let types: Vec<String> = types.iter().map(|&ty| model.types.lower(ty).to_string()).collect();
    let head = Head::unwritten(format!("{}({})", builtin.info().name, types.join(", ")).into());
    (
        Function::new(head, parameters, result),
        Body { locals, block, end: span, makes_closures: false, constant_makers: &[] },
    )
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn has_library_method(&self, receiver: Ty, name: &str) -> bool {
        self.overloads(Some(receiver), name).next().is_some()
    }

    pub(super) fn library_methods(&self, receiver: Ty) -> impl Iterator<Item = &'static str> {
        Builtin::ALL
            .iter()
            .filter(move |&&builtin| self.receives(builtin, Some(receiver)))
            .map(|builtin| builtin.info().name)
    }

    pub(super) fn library_call(
        &mut self,
        receiver: Option<Typed<'a>>,
        name: &'a str,
        arguments: Arguments<'_, 'a>,
        span: Span,
    ) -> Typed<'a> {
        let mut drafts = self.library_arguments(receiver.map(|receiver| receiver.ty), name, arguments);
        let takes_actor_class = |builtin: Builtin| matches!(builtin.info().params, [(_, Shape::ActorClass)]);
        if drafts.is_empty() && receiver.is_none() && named(name).any(takes_actor_class) {
            let root = self.model.actor_root.unwrap_or(ClassId::OBJECT);
            let ty = self.model.intern(TyKind::Class(root));
            drafts.push(Draft::Done(self.literal(Literal::Class, ty, span)));
        }
        let receiver_type = receiver.map(|receiver| receiver.ty);
        if let ("min" | "max" | "clamp", None, Some(&Draft::Done(first))) = (name, receiver, drafts.first())
            && !matches!(first.ty, Ty::INT | Ty::FLOAT | Ty::ERROR)
            && super::bounds::is_ordered(self.model, first.ty)
        {
            let refusal =
                error(Code::TypeMismatch, first.span, format!("`{name}` takes numbers, not {}", self.show(first.ty)));
            return self.refuse(refusal.help("compare them, as in `a < b ? b : a`"));
        }
        let Some(builtin) = self.choose_overload(receiver_type, name, &drafts, span) else { return self.invalid(span) };
        let info = builtin.info();
        for (argument, (parameter, _)) in arguments.iter().zip(info.params) {
            if let Some(given) = argument.name.filter(|given| given.text != *parameter) {
                let message = format!("this parameter of `{name}` is `{parameter}`, not `{}`", given.text);
                self.report.add(error(Code::Arguments, self.span(given.span), message));
            }
        }

        let mut values = bumpalo::collections::Vec::with_capacity_in(drafts.len() + 1, self.arena);
        values.extend(receiver);
        if builtin.is(Fact::ComparesArguments)
            && let (Some(right), Some(left)) = (drafts.pop(), drafts.pop())
        {
            values.extend(self.comparable(left, right, span));
        }
        for (draft, &(_, shape)) in drafts.into_iter().zip(info.params) {
            values.push(match shape {
                Shape::Anything => self.finish_alone(draft, Undecided::UseAny),
                Shape::ActorClass => self.actor_class(draft),
                _ => {
                    let ty = self.shape_type(shape, receiver_type.unwrap_or(Ty::ANY));
                    self.finish(draft, ty)
                }
            });
        }
        let first = values.first().map_or(Ty::ANY, |first| first.ty);
        // A bad argument may have picked the wrong overload, so the result is not to be trusted.
        let is_spoiled =
            receiver.is_none() && info.result.is_some() && values.iter().any(|value| value.ty == Ty::ERROR);
        let result =
            if is_spoiled { Ty::ERROR } else { info.result.map_or(Ty::VOID, |shape| self.shape_type(shape, first)) };
        self.node(ExprKind::Library(builtin, values.into_bump_slice()), result, span)
    }

    /// Drafts arguments, each with the type that the overloads of their number agree on expecting.
    fn library_arguments(&mut self, receiver: Option<Ty>, name: &str, arguments: Arguments<'_, 'a>) -> Vec<Draft<'a>> {
        let fitting = self.overloads(receiver, name).find(|builtin| builtin.info().params.len() == arguments.len());
        let mut drafts: Vec<Draft<'a>> = Vec::with_capacity(arguments.len());
        for (position, argument) in arguments.iter().enumerate() {
            let expected = match (fitting.map(|builtin| builtin.info().params[position].1), receiver) {
                (None, _) => Ty::ERROR,
                (Some(shape), Some(receiver)) => self.shape_type(shape, receiver),
                (Some(Shape::Same), None) => self.hint_for_siblings(&drafts[0], Ty::UNKNOWN),
                (Some(_), None) => Ty::UNKNOWN,
            };
            self.refuses_base(argument);
            drafts.push(self.draft_for(argument.value, expected));
        }
        drafts
    }

    /// The overload of a function that has the wanted type, or else the most general one, and its type.
    pub(super) fn library_signature(&mut self, name: &str, wanted: Option<Ty>) -> (Builtin, Ty) {
        let generic = match wanted.map(|ty| self.model.types[ty]) {
            Some(TyKind::Function(parameters, _)) if let [first, ..] = self.model.types[parameters] => first,
            _ => Ty::ANY,
        };
        let generic = if self.model.types.traits(generic).has_unknown { Ty::ANY } else { generic };
        // The result may be a gap, which this is to fill.
        let types = &self.model.types;
        let parameters_of = |ty| types.signature(ty).map(|(parameters, _)| parameters);
        let mut found = None;
        for builtin in self.overloads(None, name).collect::<Vec<_>>() {
            let info = builtin.info();
            let parameters: Vec<Ty> = info.params.iter().map(|&(_, shape)| self.shape_type(shape, generic)).collect();
            let result = info
                .result
                .map_or(Ty::VOID, |shape| self.shape_type(shape, parameters.first().copied().unwrap_or(generic)));
            let ty = self.model.function_type(&parameters, result);
            if found.is_none_or(|(_, ty)| parameters_of(ty) != wanted.and_then(parameters_of)) {
                found = Some((builtin, ty));
            }
        }
        found.expect("the name was found in the library")
    }

    pub(super) fn library_value(&mut self, name: &str, wanted: Option<Ty>, span: Span) -> Typed<'a> {
        let (builtin, ty) = self.library_signature(name, wanted);
        if ty == Ty::ERROR {
            return self.invalid(span);
        }
        self.node(ExprKind::LibraryFunction(builtin), ty, span)
    }

    pub(super) fn overloads(
        &self,
        receiver: Option<Ty>,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = Builtin> + Clone {
        named(name).filter(move |&builtin| self.receives(builtin, receiver))
    }

    /// The first overload that fits, or else the last of the right length, to report the mismatch against.
    fn choose_overload(
        &mut self,
        receiver: Option<Ty>,
        name: &str,
        drafts: &[Draft<'a>],
        span: Span,
    ) -> Option<Builtin> {
        let mut candidates =
            self.overloads(receiver, name).filter(|builtin| builtin.info().params.len() == drafts.len());
        let (first, last) = (candidates.next(), candidates.next_back());
        drop(candidates);
        let Some(first) = first else {
            let lengths = self.overloads(receiver, name).map(|builtin| builtin.info().params.len());
            let (least, most) = (lengths.clone().min()?, lengths.max()?);
            self.report.add(wrong_count(&format!("`{name}`"), least, most, drafts.len(), span));
            return None;
        };
        // Overloads of one length come in pairs: one for ints, then one for floats.
        Some(last.filter(|_| drafts.iter().any(|draft| self.own_type(draft) != Ty::INT)).unwrap_or(first))
    }

    fn receives(&self, builtin: Builtin, receiver: Option<Ty>) -> bool {
        match (builtin.info().receiver, receiver.map(|ty| self.model.types[ty])) {
            _ if builtin.is(Fact::PreludeOnly) && !self.scope.file.is_prelude() => false,
            (Some(Shape::OrderedArray), Some(TyKind::Array(element))) => super::bounds::is_ordered(self.model, element),
            (None, None)
            | (Some(Shape::Array), Some(TyKind::Array(_)))
            | (Some(Shape::Map), Some(TyKind::Map(..)))
            | (Some(Shape::Object), Some(TyKind::Object(_) | TyKind::Interface(_)))
            | (Some(Shape::Enum), Some(TyKind::Enum(_)))
            | (Some(Shape::String), Some(TyKind::String))
            | (Some(Shape::Class), Some(TyKind::Class(_) | TyKind::ParameterClass(_)))
            | (Some(Shape::Vector), Some(TyKind::Vec2 | TyKind::Vec3))
            | (Some(Shape::Vec3), Some(TyKind::Vec3)) => true,
            _ => false,
        }
    }

    fn actor_class(&mut self, draft: Draft<'a>) -> Typed<'a> {
        let value = self.finish_alone(draft, Undecided::UseAny);
        let wanted = self.shape_type(Shape::ActorClass, value.ty);
        if self.converts(value.ty, wanted) { value } else { self.convert(value, wanted) }
    }

    /// The type that a shape stands for, where `first` is the type of the receiver or first argument.
    pub(super) fn shape_type(&mut self, shape: Shape, first: Ty) -> Ty {
        let kind = match (shape, self.model.types[first]) {
            (Shape::Bool, _) => return Ty::BOOL,
            (Shape::Int, _) => return Ty::INT,
            (Shape::Float, _) => return Ty::FLOAT,
            (Shape::String, _) => return Ty::STRING,
            (Shape::Any, _) => return Ty::ANY,
            (Shape::Vec3, _) => return Ty::VEC3,
            (Shape::Element, TyKind::Array(ty) | TyKind::Map(_, ty)) | (Shape::Key, TyKind::Map(ty, _)) => return ty,
            (Shape::OptionalOf(value), _) => {
                let value = self.shape_type(*value, first);
                return self.model.optional(value);
            }
            (Shape::Class, _) => TyKind::Class(ClassId::OBJECT),
            (Shape::ActorClass, _) => TyKind::Class(self.model.actor_root.unwrap_or(ClassId::OBJECT)),
            (Shape::Actor, TyKind::Class(_) | TyKind::ParameterClass(_)) => return self.model.object_type(first),
            (Shape::ArrayOf(element), _) => TyKind::Array(self.shape_type(*element, first)),
            _ => return first,
        };
        self.model.intern(kind)
    }
}
