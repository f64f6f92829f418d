//! Tells what an edit has changed from what it has only moved.
//!
//! A compiler that is incremental hands over the very same `Arc` for a declaration that an edit did not touch, and then
//! one comparison of pointers settles it. Any other declaration is compared by its contents, without its place in the source.

use std::sync::Arc;

use bpvm_bytecode::{
    Annotations, ClassDef, ConstDef, EnumDef, Function, InterfaceDef, PropertyDef, StructDef, VariantDef,
};
use hashbrown::HashSet;

use crate::{ClassId, FunctionId};

/// How a [`Schema`](crate::Schema) differs from the one that it was built beside.
#[derive(Clone, Debug, Default)]
pub struct SchemaChanges {
    /// Those that have kept their ids, and have other bytecode.
    pub edited_functions: Vec<FunctionId>,
    pub removed_functions: Vec<FunctionId>,
    /// Those that have a new layout and a new default object, parents first. The others have kept both.
    pub built_classes: Vec<ClassId>,
    /// Whether a struct or an enum got a new id.
    pub declares_types: bool,
    /// Whether an object may have another class or other ancestors than before.
    pub reclassifies: bool,
    /// Whether any name, type, layout or constant differs. If not, only the edited functions need linking again.
    pub declarations: bool,
}

/// The declarations of each of two lists that are not also in the other, as the very same `Arc`.
pub(super) fn unshared<'a, T>(old: &'a [Arc<T>], new: &'a [Arc<T>]) -> [Vec<&'a Arc<T>>; 2] {
    let is_shared = |(old, new): &(&Arc<T>, &Arc<T>)| Arc::ptr_eq(old, new);
    // An edit mostly touches one run of a list, and what comes before and after that needs no hashing.
    let start = old.iter().zip(new).take_while(is_shared).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old.iter().rev().zip(new.iter().rev()).take_while(is_shared).count();
    let (old, new) = (&old[..old.len() - end], &new[..new.len() - end]);
    [(old, new), (new, old)].map(|(own, other)| {
        let other: HashSet<*const T> = other.iter().map(Arc::as_ptr).collect();
        own.iter().filter(|def| !other.contains(&Arc::as_ptr(def))).collect()
    })
}

/// Whether two lists are as long, and each pair of their declarations is shared or passes a test.
pub(super) fn all_pairs<T>(old: &[Arc<T>], new: &[Arc<T>], is_same: impl Fn(&T, &T) -> bool) -> bool {
    old.len() == new.len() && old.iter().zip(new).all(|(old, new)| Arc::ptr_eq(old, new) || is_same(old, new))
}

/// Whether a call that was linked for one can run the other.
pub(super) fn is_same_signature(old: &Function, new: &Function) -> bool {
    (old.name(), &old.receiver, &old.result, old.is_async) == (new.name(), &new.receiver, &new.result, new.is_async)
        && old.params.iter().map(|param| &param.ty).eq(new.params.iter().map(|param| &param.ty))
}

pub(super) fn has_same_code(old: &Function, new: &Function) -> bool {
    match (&old.code, &new.code) {
        (Some(old), Some(new)) => old.is_same_apart_from_spans(new),
        (old, new) => old.is_none() && new.is_none(),
    }
}

pub(super) fn has_same_captures(old: &Function, new: &Function) -> bool {
    let [old_captures, new_captures] = [old, new].map(|it| it.captures().iter().map(|it| (&it.name, &it.ty)));
    let kind = |function: &Function| function.closure.as_ref().map(|closure| (closure.uses_self, closure.is_constant));
    kind(old) == kind(new) && old_captures.eq(new_captures)
}

/// Whether two classes differ only in their methods.
pub(super) fn is_same_class(old: &ClassDef, new: &ClassDef) -> bool {
    let bare = |def: &ClassDef| {
        let properties = def.properties.iter().map(property_without_span).collect();
        ClassDef { properties, methods: Vec::new(), annotations: without_span(&def.annotations), ..def.clone() }
    };
    bare(old) == bare(new)
}

/// Whether two structs differ only in their methods.
pub(super) fn is_same_struct(old: &StructDef, new: &StructDef) -> bool {
    let bare = |def: &StructDef| {
        let fields = def.fields.iter().map(property_without_span).collect();
        StructDef { fields, methods: Vec::new(), annotations: without_span(&def.annotations), ..def.clone() }
    };
    bare(old) == bare(new)
}

/// Whether two enums differ only in their place in the source.
pub(super) fn is_same_enum(old: &EnumDef, new: &EnumDef) -> bool {
    let bare = |def: &VariantDef| VariantDef {
        name: def.name.clone(),
        fields: def.fields.iter().map(property_without_span).collect(),
        annotations: without_span(&def.annotations),
    };
    old.symbol == new.symbol && old.variants.iter().map(bare).eq(new.variants.iter().map(bare))
}

pub(super) fn is_same_interface(old: &InterfaceDef, new: &InterfaceDef) -> bool {
    old.symbol == new.symbol && all_pairs(&old.methods, &new.methods, is_same_signature)
}

pub(super) fn is_same_constant(old: &ConstDef, new: &ConstDef) -> bool {
    (&old.symbol, &old.ty, &old.value) == (&new.symbol, &new.ty, &new.value)
}

/// Annotations without their place in the source. A layout keeps only these, since it outlasts edits that move its text.
pub(super) fn without_span(annotations: &Annotations) -> Annotations {
    Annotations { span: None, ..annotations.clone() }
}

pub(super) fn property_without_span(def: &PropertyDef) -> PropertyDef {
    PropertyDef { annotations: without_span(&def.annotations), ..def.clone() }
}
