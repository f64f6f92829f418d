//! The start value and the size of any type, which follow from those of the structs and enums that it holds inline.
//!
//! A constant in a generic declaration cannot know its type arguments. It has `none` wherever it holds the start value of a
//! type parameter, and [`Shapes::specialize`] fills those in: `Pair(first: none, second: [])` becomes
//! `Pair(first: 0, second: [])` in a `Pair<int, [bool]>`.

use std::sync::Arc;

use bpvm_bytecode::limits::INSTANCE_BYTES;
use bpvm_bytecode::{Constant, KeyUse, Layout, LayoutBuilder, Name, StructConstant, WORD};
use hashbrown::HashMap;

use super::{Definition, InlineFacts, Model, VariableId};
use crate::types::{Ty, TyKind};
use crate::with_stack;

/// Answers for the declarations themselves. A finished model has the answers, and until then the checker works them out.
pub(crate) trait Resolver<'m> {
    fn model(&self) -> &'m Model;
    fn field_type(&mut self, id: VariableId) -> Ty;
    /// For a struct, or an enum with data.
    fn declared_start(&mut self, definition: Definition) -> Option<Constant>;
    fn declared_facts(&mut self, definition: Definition) -> Option<InlineFacts>;
}

/// It remembers what it has found of instances, since one can hold another many times over.
pub(crate) struct Shapes<R> {
    resolver: R,
    starts: HashMap<Ty, Option<Constant>>,
    facts: HashMap<Ty, Option<InlineFacts>>,
}

impl<'m, R: Resolver<'m>> Shapes<R> {
    pub fn new(resolver: R) -> Self {
        Self { resolver, starts: HashMap::new(), facts: HashMap::new() }
    }

    pub fn start_value(&mut self, ty: Ty) -> Option<Constant> {
        let model = self.resolver.model();
        Some(match model.types[ty] {
            TyKind::Error | TyKind::Void | TyKind::Unknown => return None,
            TyKind::Bool => Constant::Bool(false),
            TyKind::Int => Constant::Int(0),
            TyKind::Float => Constant::Float(0.0),
            TyKind::String => Constant::String(Arc::default()),
            TyKind::Vec2 => Constant::Vec2([0.0; 2]),
            TyKind::Vec3 => Constant::Vec3([0.0; 3]),
            TyKind::Enum(id) if !model[id].has_data => return model.variant(ty, 0, Arc::default()),
            TyKind::Struct(id) => return self.instance_start(Definition::Struct(id), ty),
            TyKind::Enum(id) => return self.instance_start(Definition::Enum(id), ty),
            TyKind::Array(_) => Constant::Array(Arc::default()),
            TyKind::Map(..) => Constant::Map(Arc::default()),
            TyKind::None | TyKind::Any | TyKind::Class(_) | TyKind::Object(_) | TyKind::Interface(_) => Constant::None,
            TyKind::Function(..) | TyKind::AsyncFunction(..) | TyKind::Optional(_) => Constant::None,
            TyKind::Parameter(_) | TyKind::ParameterClass(_) => Constant::None,
        })
    }

    pub fn specialize(&mut self, value: &Constant, ty: Ty) -> Option<Constant> {
        let model = self.resolver.model();
        with_stack(|| {
            Some(match (value, model.types[ty]) {
                (Constant::None, _) => return self.start_value(ty),
                (_, TyKind::Optional(inner)) => return self.specialize(value, inner),
                (Constant::Array(items), TyKind::Array(element)) => {
                    Constant::Array(items.iter().map(|item| self.specialize(item, element)).collect::<Option<_>>()?)
                }
                (Constant::Map(entries), TyKind::Map(key_type, value_type)) => {
                    let entry = |(key, value): &(Constant, Constant)| {
                        Some((self.specialize(key, key_type)?, self.specialize(value, value_type)?))
                    };
                    Constant::Map(entries.iter().map(entry).collect::<Option<_>>()?)
                }
                (Constant::Struct(value), TyKind::Struct(id)) => {
                    let fields = self.specialize_fields(&value.fields, &model[id].fields, ty)?;
                    Constant::Struct(Arc::new(StructConstant { symbol: model.symbol_of(ty), fields }))
                }
                (Constant::Variant { index, fields, .. }, TyKind::Enum(id)) => {
                    let fields = self.specialize_fields(fields, &model[id].fields[*index as usize], ty)?;
                    model.variant(ty, *index, fields.into())?
                }
                _ => value.clone(),
            })
        })
    }

    /// There are none for a type with a mistake in it.
    pub fn facts(&mut self, ty: Ty) -> Option<InlineFacts> {
        let model = self.resolver.model();
        match model.types[ty] {
            TyKind::Error => None,
            TyKind::Struct(id) => self.instance_facts(Definition::Struct(id), ty),
            TyKind::Enum(id) if model[id].has_data => self.instance_facts(Definition::Enum(id), ty),
            TyKind::Optional(inner) => {
                let inner = self.facts(inner)?;
                Some(InlineFacts { layout: after_a_tag(inner.layout.size), can_be_in_key: false, ..inner })
            }
            // Each instance is measured again, with the real size.
            TyKind::Parameter(_) => Some(InlineFacts { layout: Layout::WORD, depth: 0, can_be_in_key: false }),
            _ => {
                let lowered = model.types.lower(ty);
                let can_be_in_key = lowered.kind_info().key == KeyUse::Anywhere;
                Some(InlineFacts { layout: lowered.layout()?, depth: 0, can_be_in_key })
            }
        }
    }

    /// Works out the facts of a struct, or of an enum with data, from its fields.
    pub fn measure(&mut self, ty: Ty) -> Option<InlineFacts> {
        let model = self.resolver.model();
        match model.types[ty] {
            TyKind::Struct(id) => self.append(&mut LayoutBuilder::default(), &model[id].fields, ty),
            TyKind::Enum(id) => {
                let mut whole = InlineFacts { layout: Layout::WORD, depth: 0, can_be_in_key: true };
                for fields in &model[id].fields {
                    let variant = self.append(&mut LayoutBuilder::default(), fields, ty)?;
                    whole.layout.size = whole.layout.size.max(after_a_tag(variant.layout.size).size);
                    whole.depth = whole.depth.max(variant.depth);
                    whole.can_be_in_key &= variant.can_be_in_key;
                }
                Some(whole)
            }
            _ => None,
        }
    }

    /// Adds members of `owner` to a layout, and gives the facts of a struct that ends with them.
    pub fn append(&mut self, whole: &mut LayoutBuilder, variables: &[VariableId], owner: Ty) -> Option<InlineFacts> {
        let (mut depth, mut can_be_in_key) = (0, true);
        // In an instance an empty struct counts too, or a short type could have a start value with any number of them.
        let least = usize::from(!self.resolver.model().types.arguments(owner).is_empty());
        for &variable in variables {
            let declared = self.resolver.field_type(variable);
            let part = with_stack(|| self.facts(self.resolver.model().member_type(owner, declared)))?;
            // Any size past the limit will do, and this one keeps the sums from overflowing.
            whole.append(Layout { size: part.layout.size.clamp(least, 1 << 30), ..part.layout });
            depth = depth.max(part.depth);
            can_be_in_key &= part.can_be_in_key;
        }
        Some(InlineFacts { layout: whole.finish(), depth: depth + 1, can_be_in_key })
    }

    fn instance_start(&mut self, definition: Definition, ty: Ty) -> Option<Constant> {
        let declared = self.resolver.declared_start(definition)?;
        if self.resolver.model().types.arguments(ty).is_empty() {
            return Some(declared);
        }
        if !self.starts.contains_key(&ty) {
            // One that is too large is refused when the program asks for it.
            let start = self
                .facts(ty)
                .filter(|facts| facts.layout.size <= INSTANCE_BYTES)
                .and_then(|_| self.specialize(&declared, ty));
            self.starts.insert(ty, start);
        }
        self.starts[&ty].clone()
    }

    fn instance_facts(&mut self, definition: Definition, ty: Ty) -> Option<InlineFacts> {
        // A generic type that holds itself has no facts, so measuring its instances always ends.
        let declared = self.resolver.declared_facts(definition)?;
        if self.resolver.model().types.arguments(ty).is_empty() {
            return Some(declared);
        }
        if !self.facts.contains_key(&ty) {
            let facts = self.measure(ty);
            self.facts.insert(ty, facts);
        }
        self.facts[&ty]
    }

    fn specialize_fields(
        &mut self,
        values: &[(Name, Constant)],
        fields: &[VariableId],
        owner: Ty,
    ) -> Option<Vec<(Name, Constant)>> {
        let model = self.resolver.model();
        let mut specialized = Vec::with_capacity(values.len());
        for ((name, value), &field) in values.iter().zip(fields) {
            let declared = self.resolver.field_type(field);
            let value = if model.types.has_parameters(declared) {
                self.specialize(value, model.member_type(owner, declared))?
            } else {
                value.clone()
            };
            specialized.push((name.clone(), value));
        }
        Some(specialized)
    }
}

fn after_a_tag(size: usize) -> Layout {
    Layout { size: WORD + size.next_multiple_of(WORD), align: WORD }
}

impl<'m> Resolver<'m> for &'m Model {
    fn model(&self) -> &'m Model {
        self
    }

    fn field_type(&mut self, id: VariableId) -> Ty {
        self[id].ty
    }

    fn declared_start(&mut self, definition: Definition) -> Option<Constant> {
        match definition {
            Definition::Struct(id) => self[id].start.clone(),
            Definition::Enum(id) => self[id].start.clone(),
            _ => None,
        }
    }

    fn declared_facts(&mut self, definition: Definition) -> Option<InlineFacts> {
        match definition {
            Definition::Struct(id) => self[id].layout,
            Definition::Enum(id) => self[id].layout,
            _ => None,
        }
    }
}
