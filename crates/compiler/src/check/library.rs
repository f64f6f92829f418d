//! Calls of the library, checked against the generic signatures of its table. The VM has no values for library
//! functions, so one that is used as a value gets a small script function that calls it.

use std::sync::LazyLock;

use bpvm_bytecode::{Builtin, Fact, Name, Shape, Span};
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

/// A library function that is used as a value of a type.
pub(crate) struct LibraryValue {
    pub builtin: Builtin,
    pub ty: Ty,
    pub span: Span,
}

pub(super) fn has_function(name: &str) -> bool {
    named(name).any(|builtin| builtin.info().receiver.is_none())
}

pub(super) fn is_only_awaited(name: &str) -> bool {
    named(name).any(|builtin| builtin.is(Fact::OnlyAwaited))
}

fn named(name: &str) -> impl DoubleEndedIterator<Item = Builtin> + Clone + use<> {
    BY_NAME.get(name).into_iter().flatten().copied()
}

/// A name such as `abs(int)`, which tells overloads apart and is one that no script can declare.
pub(crate) fn wrapper_name(model: &Model, builtin: Builtin, ty: Ty) -> Name {
    let types: Vec<String> = parts_of(model, ty).0.iter().map(|&ty| model.types.lower(ty).to_string()).collect();
    format!("{}({})", builtin.info().name, types.join(", ")).into()
}

fn parts_of(model: &Model, function: Ty) -> (&[Ty], Ty) {
    let TyKind::Function(parameters, result) = model.types[function] else { unreachable!("it is a function's type") };
    (&model.types[parameters], result)
}

impl LibraryValue {
    /// The script function that calls it.
    pub fn wrapper<'a>(&self, arena: &'a Arena, model: &Model) -> (Function, Body<'a>) {
        let ((types, result), span) = (parts_of(model, self.ty), self.span);
        let (mut parameters, mut locals, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for (&(name, _), &ty) in self.builtin.info().params.iter().zip(types) {
            arguments.push(arena.node(ExprKind::Local(LocalId(locals.len() as u32)), ty, span));
            locals.push(Local { name, span, ty, kind: LocalKind::Parameter, is_used: true, has_mut_calls: false });
            parameters.push(Parameter { name: name.into(), span: None, ty, default: None });
        }
        let call = arena.node(ExprKind::Library(self.builtin, arena.alloc_slice_copy(&arguments)), result, span);
        let kind = if result == Ty::VOID { StmtKind::Expr(call) } else { StmtKind::Return(Some(call)) };
        let block = arena.alloc_slice_copy(&[Stmt { kind, span }]);
        let head = Head::unwritten(wrapper_name(model, self.builtin, self.ty));
        (Function::new(head, parameters, result), Body { locals: arena.alloc_slice_copy(&locals), block, end: span })
    }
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
        let mut drafts: Vec<Draft<'a>> = arguments.iter().map(|argument| self.draft(argument.value)).collect();
        let takes_actor_class = |builtin: Builtin| matches!(builtin.info().params, [(_, Shape::ActorClass)]);
        if drafts.is_empty() && receiver.is_none() && named(name).any(takes_actor_class) {
            let root = self.model.actor_root.unwrap_or(ClassId::OBJECT);
            let ty = self.model.intern(TyKind::Class(root));
            drafts.push(Draft::Done(self.literal(Literal::Class(root), ty, span)));
        }
        let receiver_type = receiver.map(|receiver| receiver.ty);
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

    /// The overload of a function that has the wanted type, or else the most general one, and its type.
    pub(super) fn library_signature(&mut self, name: &str, wanted: Option<Ty>) -> (Builtin, Ty) {
        let generic = match wanted.map(|ty| self.model.types[ty]) {
            Some(TyKind::Function(parameters, _)) if let [first, ..] = self.model.types[parameters] => first,
            _ => Ty::ANY,
        };
        let mut found = None;
        for builtin in self.overloads(None, name).collect::<Vec<_>>() {
            let info = builtin.info();
            let parameters: Vec<Ty> = info.params.iter().map(|&(_, shape)| self.shape_type(shape, generic)).collect();
            let result = info
                .result
                .map_or(Ty::VOID, |shape| self.shape_type(shape, parameters.first().copied().unwrap_or(generic)));
            let ty = self.model.function_type(&parameters, result);
            if found.is_none() || found.map(|(_, ty)| ty) != wanted {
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
        self.findings.library_values.entry((builtin, ty)).or_insert(span);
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
            (Some(Shape::OrderedArray), Some(TyKind::Array(element))) => element.is_number() || element == Ty::STRING,
            (None, None)
            | (Some(Shape::Array), Some(TyKind::Array(_)))
            | (Some(Shape::Map), Some(TyKind::Map(..)))
            | (Some(Shape::Object), Some(TyKind::Object(_) | TyKind::Interface(_)))
            | (Some(Shape::String), Some(TyKind::String))
            | (Some(Shape::Class), Some(TyKind::Class(_)))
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
            (Shape::Predicate, TyKind::Array(element)) => return self.model.function_type(&[element], Ty::BOOL),
            (Shape::Order, TyKind::Array(element)) => return self.model.function_type(&[element; 2], Ty::BOOL),
            (Shape::Class, _) => TyKind::Class(ClassId::OBJECT),
            (Shape::ActorClass, _) => TyKind::Class(self.model.actor_root.unwrap_or(ClassId::OBJECT)),
            (Shape::Actor, TyKind::Class(class)) => TyKind::Object(class),
            (Shape::ArrayOf(element), _) => TyKind::Array(self.shape_type(*element, first)),
            _ => return first,
        };
        self.model.intern(kind)
    }
}
