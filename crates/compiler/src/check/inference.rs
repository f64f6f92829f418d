//! Works out the type arguments of a call, from its arguments and from the type that its context expects.
//!
//! Each declared type is matched against the type that it meets. `[T]` against `[Boss]` fixes `T`, since arrays never convert.
//! A bare `T` against a `Boss` only says that `T` has to hold one, so `larger(1, 2.5)` gets `float`. Functions are checked last,
//! so that in `names.map(|name| name.len())` the closure knows its parameter, and then tells its result.

use bpvm_bytecode::Span;
use bpvm_grammar::ast;

use super::literals::Draft;
use super::{BodyChecker, Typed, error};
use crate::model::{Bindings, Bound, Definition, FunctionId, ParameterId};
use crate::types::{Ty, TyKind};
use crate::{Code, with_stack};

/// The type parameters of one call.
#[derive(Default)]
pub(super) struct Inference {
    /// Those that the receiver has settled, and in the end all.
    pub known: Bindings,
    open: Vec<Open>,
    /// What has the open ones, for messages.
    subject: Option<Definition>,
    is_spoiled: bool,
}

struct Open {
    id: ParameterId,
    /// By [`Evidence`].
    found: [Option<Ty>; 6],
}

/// What says that a type parameter stands for a type. [`BodyChecker::best`] takes them apart in this order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Evidence {
    /// The type of an argument has that inside it.
    Exact,
    /// An argument has that type, or one that converts to it.
    Holds,
    /// The expected type has that inside it.
    Expected,
    /// The result is the type parameter itself, and that is expected. Any type that converts to it would do as well.
    Result,
    /// An argument is a literal that would have that type by itself.
    Literal,
    /// As `Result`, for a type that says too little to guide a closure, or that is wider than the bound.
    LastResort,
}

impl Inference {
    /// For a call that has nothing to work out.
    pub fn settled(known: Bindings) -> Self {
        Self { known, ..Self::default() }
    }

    pub fn new(subject: Definition, open: &[ParameterId], known: Bindings) -> Self {
        let open = open.iter().map(|&id| Open { id, found: [None; 6] }).collect();
        Self { known, open, subject: Some(subject), is_spoiled: false }
    }

    pub fn arguments(&self, generics: &[ParameterId]) -> Vec<Ty> {
        generics.iter().map(|&id| self.known.get(id).unwrap_or(Ty::ERROR)).collect()
    }

    pub fn spoil(&mut self) {
        self.is_spoiled = true;
    }
}

impl<'a> BodyChecker<'a, '_> {
    /// Takes note of what the context expects of a result that is declared with a type.
    pub(super) fn expect(&self, inference: &mut Inference, result: Ty, expected: Ty) {
        let types = &self.model.types;
        if inference.open.is_empty() || expected == Ty::UNKNOWN {
            return;
        }
        let held = types.unwrapped(expected);
        match (types[result], types[held]) {
            (_, TyKind::Error) => inference.is_spoiled = true,
            (TyKind::Parameter(id), _) => {
                let (ty, evidence) = match self.model[id].bound {
                    Bound::Type(bound) if !self.converts(expected, bound) && !self.has_parameters(bound) => {
                        (bound, Evidence::LastResort)
                    }
                    _ if matches!(expected, Ty::ANY | Ty::INT) => (expected, Evidence::LastResort),
                    _ => (expected, Evidence::Result),
                };
                self.unify(inference, result, ty, evidence);
            }
            (TyKind::Optional(inner), _) => self.expect(inference, inner, held),
            (TyKind::Object(class), TyKind::Object(ancestor)) if self.model.descends(class, ancestor) => {
                self.unify(inference, self.model.as_ancestor(result, ancestor), held, Evidence::Expected);
            }
            _ => self.unify(inference, result, held, Evidence::Expected),
        }
    }

    /// Takes note that a value of one type goes where another is declared.
    pub(super) fn pass(&self, inference: &mut Inference, declared: Ty, given: Ty) {
        self.unify(inference, declared, given, Evidence::Holds);
    }

    /// Checks arguments against the types that are declared for them, and settles the type parameters.
    pub(super) fn infer_arguments(
        &mut self,
        inference: &mut Inference,
        arguments: &[(&ast::Expr<'a>, Ty)],
        span: Span,
    ) -> Vec<Typed<'a>> {
        let model = self.model;
        if inference.open.is_empty() {
            return arguments
                .iter()
                .map(|&(value, ty)| self.check(value, model.substitute(ty, &inference.known)))
                .collect();
        }
        let mut order: Vec<usize> = (0..arguments.len()).collect();
        order.sort_by_key(|&position| self.holds_functions(arguments[position].1));
        let mut drafts = Vec::new();
        for position in order {
            let (value, declared) = arguments[position];
            let hint = model.substitute(declared, &self.best_so_far(inference));
            let draft = self.draft_for(value, hint);
            self.constrain(inference, declared, &draft, hint);
            drafts.push((position, draft));
        }
        self.settle_parameters(inference, span);
        drafts.sort_by_key(|&(position, _)| position);
        let finish = |(position, draft): (usize, _)| {
            self.finish(draft, model.substitute(arguments[position].1, &inference.known))
        };
        drafts.into_iter().map(finish).collect()
    }

    /// Binds every open type parameter, and reports one that nothing decides or that is outside its bound.
    pub(super) fn settle_parameters(&mut self, inference: &mut Inference, span: Span) {
        let Some(subject) = inference.subject.filter(|_| !inference.open.is_empty()) else { return };
        let (model, open) = (self.model, std::mem::take(&mut inference.open));
        for open in &open {
            let name = &model[open.id].head.name;
            let refusal = match self
                .best(open)
                .or(open.found[Evidence::LastResort as usize])
                .or_else(|| self.own_argument(open.id))
            {
                Some(Ty::VOID) => {
                    let message = format!("`{}` needs a function that gives a value", self.name_of(subject));
                    error(Code::TypeMismatch, span, message).help("to run code for its effects, use a `for` loop")
                }
                Some(ty) => {
                    inference.known.bind(open.id, ty);
                    continue;
                }
                None => {
                    let message = format!("nothing here says what `{name}` is in `{}`", self.name_of(subject));
                    error(Code::CannotInfer, span, message).help(match subject {
                        Definition::Class(id) => format!("write it, as in `new {}<...>()`", model[id].head.name),
                        Definition::Function(id) if !self.is_in_signature(id, open.id) => format!(
                            "no call can say it, since `{name}` is in neither the parameters nor the result: use it there, or write a top-level function without it"
                        ),
                        _ => "write the type where the value is stored, as in `let value: ... =`".into(),
                    })
                }
            };
            if !std::mem::replace(&mut inference.is_spoiled, true) {
                self.report.add(refusal);
            }
            inference.known.bind(open.id, Ty::ERROR);
        }
        for open in &open {
            self.require_bound(subject, open.id, &inference.known, span);
        }
    }

    /// Whether the type parameters could be chosen so that a value of one type goes where another is declared.
    pub(super) fn could_pass(&self, subject: Definition, declared: Ty, given: Ty) -> Option<Bindings> {
        let mut inference = Inference::new(subject, self.model.generics(subject), Bindings::default());
        self.pass(&mut inference, declared, given);
        let bindings = self.best_so_far(&inference);
        self.converts(given, self.model.substitute(declared, &bindings)).then_some(bindings)
    }

    /// Leaves a gap for each type parameter that is in none of these types, and of which nothing is expected.
    pub(super) fn leave_unused_open(&self, inference: &mut Inference, declared: &[Ty]) {
        let is_unused =
            |open: &mut Open| open.found == [None; 6] && !declared.iter().any(|&ty| self.mentions(ty, open.id));
        for open in inference.open.extract_if(.., is_unused) {
            inference.known.bind(open.id, if inference.is_spoiled { Ty::ERROR } else { Ty::UNKNOWN });
        }
    }

    fn is_in_signature(&self, id: FunctionId, parameter: ParameterId) -> bool {
        self.mentions(self.model.signature(id), parameter)
    }

    fn mentions(&self, ty: Ty, parameter: ParameterId) -> bool {
        self.model.substitute(ty, &Bindings::new(&[parameter], &[Ty::UNKNOWN])) != ty
    }

    /// Whether it is the type of a function, or of an array or a map of them.
    fn holds_functions(&self, mut ty: Ty) -> bool {
        while let TyKind::Array(inner) | TyKind::Map(_, inner) = self.model.types[ty] {
            ty = inner;
        }
        self.model.types.signature(ty).is_some()
    }

    /// Inside a generic type, its own type arguments serve where nothing else says.
    fn own_argument(&self, id: ParameterId) -> Option<Ty> {
        self.model.bindings_of(self.model.own_type(self.scope.owner?)?).get(id)
    }

    fn best_so_far(&self, inference: &Inference) -> Bindings {
        let mut bindings = inference.known.clone();
        let gap = if inference.is_spoiled { Ty::ERROR } else { Ty::UNKNOWN };
        for open in &inference.open {
            bindings.bind(open.id, self.best(open).filter(|&ty| ty != Ty::VOID).unwrap_or(gap));
        }
        bindings
    }

    fn best(&self, open: &Open) -> Option<Ty> {
        let [exact, holds, expected, result, literal, _] = open.found;
        let expected = expected.filter(|&expected| holds.is_none_or(|held| self.converts(held, expected)));
        exact.or(expected).or(holds).or(result).or(literal)
    }

    fn constrain(&mut self, inference: &mut Inference, declared: Ty, draft: &Draft<'a>, hint: Ty) {
        if !self.has_parameters(declared) {
            return;
        }
        with_stack(|| match (draft, self.model.types[self.model.types.unwrapped(declared)]) {
            (Draft::Done(value), _) => self.pass(inference, declared, value.ty),
            (Draft::Array(items, _), TyKind::Array(element)) => {
                for item in items {
                    self.constrain(inference, element, item, Ty::UNKNOWN);
                }
            }
            (Draft::Repeat(value, ..), TyKind::Array(element)) => {
                self.constrain(inference, element, value, Ty::UNKNOWN)
            }
            (Draft::Map(entries, _), TyKind::Map(key_type, value_type)) => {
                for [key, value] in entries {
                    self.constrain(inference, key_type, key, Ty::UNKNOWN);
                    self.constrain(inference, value_type, value, Ty::UNKNOWN);
                }
            }
            (Draft::Conditional(_, branches, _), _) => {
                for branch in branches.iter() {
                    self.constrain(inference, declared, branch, hint);
                }
            }
            (Draft::Match(arms, _), _) => {
                for value in arms.values() {
                    self.constrain(inference, declared, value, hint);
                }
            }
            (Draft::Library(name, _), _) => {
                let (_, ty) = self.library_signature(name, Some(hint));
                self.pass(inference, declared, ty);
            }
            _ => {
                let ty = self.open_type(draft);
                self.unify(inference, declared, ty, Evidence::Literal);
            }
        });
    }

    fn unify(&self, inference: &mut Inference, declared: Ty, given: Ty, evidence: Evidence) {
        let (model, types) = (self.model, &self.model.types);
        inference.is_spoiled |= given == Ty::ERROR;
        if !types.has_parameters(declared) || matches!(given, Ty::ERROR | Ty::NONE | Ty::UNKNOWN) {
            return;
        }
        let inside = if evidence == Evidence::Holds { Evidence::Exact } else { evidence };
        let bound = model.upper_bound(given);
        let parts = match (types[declared], types[bound]) {
            (TyKind::Parameter(id), _) => return self.add_evidence(inference, id, given, evidence),
            (TyKind::ParameterClass(id), TyKind::Class(_)) => {
                return self.add_evidence(inference, id, model.object_type(given), evidence);
            }
            (TyKind::Optional(inner), _) => {
                // `T?` is `int?` both where `T` is `int` and where it is `int?`, so neither is certain.
                let is_open = evidence == Evidence::Exact
                    && matches!((types[inner], types[given]), (TyKind::Parameter(_), TyKind::Optional(_)));
                return self.unify(
                    inference,
                    inner,
                    types.unwrapped(given),
                    if is_open { Evidence::Holds } else { evidence },
                );
            }
            (TyKind::Object(ancestor), TyKind::Object(class)) | (TyKind::Class(ancestor), TyKind::Class(class)) => {
                if !model.descends(class, ancestor) {
                    return;
                }
                model.arguments_for(bound, ancestor)
            }
            // Whether a function is `async` is left for the conversion to complain of.
            _ if let (Some((wanted, _)), Some((found, _))) = (types.signature(declared), types.signature(given)) => {
                if wanted.len() != found.len() {
                    return;
                }
                types.parts(given)
            }
            (TyKind::Array(_), TyKind::Array(_)) | (TyKind::Map(..), TyKind::Map(..)) => types.parts(given),
            (wanted, found) if wanted == found => types.parts(given),
            _ => return,
        };
        for (declared, given) in types.parts(declared).into_iter().zip(parts) {
            with_stack(|| self.unify(inference, declared, given, inside));
        }
    }

    fn add_evidence(&self, inference: &mut Inference, id: ParameterId, ty: Ty, evidence: Evidence) {
        let Some(open) = inference.open.iter_mut().find(|open| open.id == id) else { return };
        if self.model.types.traits(ty).has_unknown {
            return;
        }
        open.found[evidence as usize] = Some(match open.found[evidence as usize] {
            // Two types that only `any` holds are more likely a mistake, which converting the second will report.
            Some(first) if evidence == Evidence::Holds && (ty == Ty::ANY || self.join(first, ty) != Ty::ANY) => {
                self.holder_of_both(open, first, ty)
            }
            first => first.unwrap_or(ty),
        });
    }

    /// Classes with no ancestor in common may still share the interface that is expected, or that is the bound.
    fn holder_of_both(&self, open: &Open, first: Ty, second: Ty) -> Ty {
        let joined = self.join(first, second);
        let bound = if let Bound::Type(bound) = self.model[open.id].bound { Some(bound) } else { None };
        let wanted = [open.found[Evidence::Expected as usize], open.found[Evidence::Result as usize], bound];
        let holds_both = |&ty: &Ty| self.converts(first, ty) && self.converts(second, ty);
        wanted.into_iter().flatten().filter(holds_both).find(|&ty| !self.converts(joined, ty)).unwrap_or(joined)
    }
}
