//! Type parameters, and filling them in.
//!
//! The model holds a generic declaration once, however many instances it has. The type of a member of `Pool<Shot>` is that
//! of the member of `Pool<T>`, with `T` bound to `Shot`.

use std::ops::Index;

use super::values::is_too_large;
use super::{ClassId, Definition, FunctionId, Head, Holder, Model, PlacementId};
use crate::types::{Ty, TyKind, TyList};
use crate::with_stack;

/// A position in [`Model::type_parameters`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ParameterId(pub u32);

#[derive(Debug)]
pub struct TypeParameter {
    pub head: Head,
    pub bound: Bound,
    /// Its arguments are classes and never interfaces, so that `class<T>` means something.
    pub is_class: bool,
}

/// What a type argument has to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    None,
    /// It can be the key of a map.
    Key,
    /// It has `<`.
    Ordered,
    /// It converts to this class or interface.
    Type(Ty),
}

/// The type that each of some type parameters stands for.
#[derive(Clone, Debug, Default)]
pub struct Bindings(Vec<(ParameterId, Ty)>);

impl Bindings {
    pub fn new(parameters: &[ParameterId], arguments: &[Ty]) -> Self {
        Self(parameters.iter().copied().zip(arguments.iter().copied()).collect())
    }

    pub fn get(&self, parameter: ParameterId) -> Option<Ty> {
        self.0.iter().rev().find(|(other, _)| *other == parameter).map(|&(_, ty)| ty)
    }

    pub fn bind(&mut self, parameter: ParameterId, ty: Ty) {
        self.0.push((parameter, ty));
    }

    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.0.iter().map(|&(_, ty)| ty)
    }
}

/// A type parameter counts as a part of its declaration, so reading one is not recorded.
impl Index<ParameterId> for Model {
    type Output = TypeParameter;

    fn index(&self, id: ParameterId) -> &TypeParameter {
        &self.type_parameters[id.0 as usize]
    }
}

impl Model {
    /// The type parameters that are in sight inside a declaration.
    pub fn generics(&self, definition: Definition) -> &[ParameterId] {
        match definition {
            Definition::Class(id) => &self[id].generics,
            Definition::Struct(id) => &self[id].generics,
            Definition::Enum(id) => &self[id].generics,
            Definition::Function(id) => &self[id].generics,
            Definition::Variant(..) | Definition::Interface(_) | Definition::Variable(_) => &[],
        }
    }

    /// Those that a function declares itself.
    pub fn own_generics(&self, id: FunctionId) -> &[ParameterId] {
        &self[id].generics[self[id].owner.map_or(0, |owner| self.generics(owner).len())..]
    }

    /// The type of a declaration's values inside that declaration, such as `Pool<T>`.
    pub fn own_type(&self, definition: Definition) -> Option<Ty> {
        let parameters = self.generics(definition).iter().map(|&id| self.intern(TyKind::Parameter(id)));
        Some(self.instance(definition.type_kind()?, &parameters.collect::<Vec<_>>()))
    }

    /// What the type parameters stand for in the members of a type, inherited ones included.
    pub fn bindings_of(&self, ty: Ty) -> Bindings {
        let arguments = self.types.arguments(ty);
        let (TyKind::Object(mut class) | TyKind::Class(mut class)) = self.types[ty] else {
            return self.owner_of(ty).map(|owner| Bindings::new(self.generics(owner), arguments)).unwrap_or_default();
        };
        let mut bindings = Bindings::new(&self[class].generics, arguments);
        while let Some(parent) = self[class].parent.filter(|&parent| self[parent].has_generic_chain) {
            for (&parameter, &argument) in self[parent].generics.iter().zip(&self.types[self[class].parent_arguments]) {
                bindings.bind(parameter, self.substitute(argument, &bindings));
            }
            class = parent;
        }
        bindings
    }

    /// The type that a member has in a value of a type.
    pub fn member_type(&self, owner: Ty, declared: Ty) -> Ty {
        if self.types.has_parameters(declared) { self.substitute(declared, &self.bindings_of(owner)) } else { declared }
    }

    /// The type arguments that a class gives one of its ancestors, or has itself.
    pub fn arguments_for(&self, ty: Ty, ancestor: ClassId) -> Vec<Ty> {
        let bindings = self.bindings_of(ty);
        self[ancestor].generics.iter().map(|&id| bindings.get(id).unwrap_or(Ty::ERROR)).collect()
    }

    /// The type of an object, as one of its ancestors.
    pub fn as_ancestor(&self, ty: Ty, ancestor: ClassId) -> Ty {
        self.instance(TyKind::Object(ancestor), &self.arguments_for(ty, ancestor))
    }

    /// The `T` of a class that extends `Component<T>`.
    pub(crate) fn owner_type_of_component(&self, ty: Ty) -> Option<Ty> {
        let (TyKind::Object(class), Some(typed)) = (self.types[ty], self.typed_component) else { return None };
        (self[class].has_generic_chain && self.descends(class, typed)).then(|| self.arguments_for(ty, typed)[0])
    }

    /// The bound of a type parameter that has a class or an interface for one. Any other type stays as it is.
    pub fn upper_bound(&self, ty: Ty) -> Ty {
        match self.types[ty] {
            TyKind::Parameter(id) if let Bound::Type(bound) = self[id].bound => bound,
            TyKind::ParameterClass(id) if let Bound::Type(bound) = self[id].bound => match self.types[bound] {
                TyKind::Interface(_) => self.intern(TyKind::Class(ClassId::OBJECT)),
                _ => self.class_value_type(bound),
            },
            _ => ty,
        }
    }

    /// Replaces the type parameters that are bound.
    pub fn substitute(&self, ty: Ty, bindings: &Bindings) -> Ty {
        if !self.types.has_parameters(ty) {
            return ty;
        }
        let inner = |ty| with_stack(|| self.substitute(ty, bindings));
        let list = |types: &[Ty]| types.iter().copied().map(inner).collect::<Vec<_>>();
        let result = match self.types[ty] {
            TyKind::Parameter(id) => return bindings.get(id).unwrap_or(ty),
            TyKind::ParameterClass(id) => match bindings.get(id) {
                Some(Ty::UNKNOWN) => Ty::UNKNOWN,
                Some(object) => self.class_value_type(object),
                None => ty,
            },
            TyKind::Optional(value) => self.optional(inner(value)),
            TyKind::Array(element) => self.intern(TyKind::Array(inner(element))),
            TyKind::Map(key, value) => self.intern(TyKind::Map(inner(key), inner(value))),
            TyKind::Function(parameters, result) => self.function_type(&list(&self.types[parameters]), inner(result)),
            TyKind::AsyncFunction(parameters, result) => {
                self.callable_type(&list(&self.types[parameters]), inner(result), true)
            }
            kind => self.instance(kind, &list(self.types.arguments(ty))),
        };
        if result != ty && is_too_large(self.types.traits(result)) { self.types.overflow() } else { result }
    }

    pub fn substitute_all(&self, types: TyList, bindings: &Bindings) -> TyList {
        if types == TyList::EMPTY {
            return types;
        }
        self.types.list(&self.types[types].iter().map(|&ty| self.substitute(ty, bindings)).collect::<Vec<_>>())
    }

    /// The class that a holder is, or that it is placed in at any depth.
    pub fn root_class(&self, mut holder: Holder) -> ClassId {
        while let Holder::Placement(id) = holder {
            holder = self[id].outer;
        }
        self.class_of(holder)
    }

    /// What a holder extends, where `root` is the type of its [root class](Model::root_class). It gives the same two things
    /// for the parent. So for `Pool<Shot>.walk` it may give `Walk`, or the `walk` of an ancestor of `Pool<Shot>`.
    pub fn parent_instance(&self, root: Ty, holder: Holder) -> Option<(Ty, Holder)> {
        let parent = self.parent_of(holder)?;
        let ty = match (holder, parent) {
            (Holder::Class(_), _) => self.as_ancestor(root, self.class_of(parent)),
            (Holder::Placement(id), Holder::Class(_)) => self.member_type(root, self[id].ty),
            (Holder::Placement(id), Holder::Placement(inherited)) => self.inherited_root(root, id, inherited)?,
        };
        Some((ty, parent))
    }

    /// The type of a holder's objects, where `root` is as for [`Model::parent_instance`].
    pub fn holder_type(&self, mut root: Ty, mut holder: Holder) -> Ty {
        while let Holder::Placement(id) = holder {
            if !self.types.has_parameters(self[id].ty) {
                return self[id].ty;
            }
            (root, holder) = self.parent_instance(root, holder).unwrap_or((Ty::ERROR, Holder::Class(ClassId::OBJECT)));
        }
        root
    }

    /// A placement inherits from one that is in an ancestor of what it is placed in itself.
    fn inherited_root(&self, mut root: Ty, own: PlacementId, inherited: PlacementId) -> Option<Ty> {
        let class = self.root_class(Holder::Placement(inherited));
        if self[class].generics.is_empty() {
            return Some(self.intern(TyKind::Object(class)));
        }
        let mut outer = self[own].outer;
        while outer != self[inherited].outer {
            (root, outer) = self.parent_instance(root, outer)?;
        }
        Some(root)
    }
}

impl Definition {
    /// The kind of its values' type, if it declares a type.
    pub fn type_kind(self) -> Option<TyKind> {
        match self {
            Self::Class(id) => Some(TyKind::Object(id)),
            Self::Struct(id) => Some(TyKind::Struct(id)),
            Self::Enum(id) => Some(TyKind::Enum(id)),
            Self::Interface(id) => Some(TyKind::Interface(id)),
            Self::Variant(..) | Self::Function(_) | Self::Variable(_) => None,
        }
    }
}
