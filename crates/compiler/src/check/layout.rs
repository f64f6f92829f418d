//! What depends on the inline contents of a struct, or of an enum with data: that it does not hold itself, its size and its
//! start value. The sizes come from [`LayoutBuilder`], and serve only to check the limits.

use bpvm_bytecode::disasm::abridged;
use bpvm_bytecode::limits::{INSTANCE_BYTES, VALUE_NESTING};
use bpvm_bytecode::{Constant, LayoutBuilder, Origin, Span};

use super::evaluate::{Evaluated, Failure};
use super::variables::Demand;
use super::{BodyChecker, error};
use crate::model::{ClassId, Definition, InlineFacts, Model, Resolver, Shapes, VariableId};
use crate::types::Ty;
use crate::{Code, Diagnostic};

impl<'m> Resolver<'m> for &mut BodyChecker<'_, 'm> {
    fn model(&self) -> &'m Model {
        self.model
    }

    fn field_type(&mut self, id: VariableId) -> Ty {
        self.variable_type(id)
    }

    fn declared_start(&mut self, definition: Definition) -> Option<Constant> {
        let mut model = self.model;
        if self.demands.is_none() || model.head(definition).origin == Origin::Native {
            return model.declared_start(definition);
        }
        self.declared_facts(definition)?;
        self.demand(Demand::Start(definition), |checker| {
            let span = model.head(definition).span().unwrap_or_default();
            let start = checker.build_value(model.own_type(definition).unwrap_or(Ty::ERROR), 0, Vec::new(), span);
            let start = checker.settle(start);
            checker.demands().shapes.entry(definition).or_default().start = start;
        });
        self.demands().shapes.get(&definition)?.start.clone()
    }

    /// Its mistakes are reported once, here.
    fn declared_facts(&mut self, definition: Definition) -> Option<InlineFacts> {
        let mut model = self.model;
        if self.demands.is_none() {
            return model.declared_facts(definition);
        }
        self.demand(Demand::Layout(definition), |checker| {
            let head = model.head(definition);
            let mut layout = model.own_type(definition).and_then(|ty| Shapes::new(&mut *checker).measure(ty));
            let span = head.span().unwrap_or_default();
            if let Some(refusal) =
                layout.and_then(|facts| refuse_size(&head.name, facts.layout.size, facts.depth, span))
            {
                checker.report.add(refusal);
                layout = None;
            }
            checker.demands().shapes.entry(definition).or_default().layout = layout;
            if let Definition::Struct(id) = definition {
                checker.demands().struct_order.push(id);
            }
        });
        self.demands().shapes.get(&definition)?.layout
    }
}

impl BodyChecker<'_, '_> {
    /// The size of a class's instances.
    pub(crate) fn instance_size(&mut self, id: ClassId) -> usize {
        let model = self.model;
        let inherited = model[id].parent.map_or(0, |parent| model[parent].size);
        let (mut instance, own) =
            (LayoutBuilder::after(inherited), model.own_type(Definition::Class(id)).unwrap_or(Ty::ERROR));
        let size =
            Shapes::new(model).append(&mut instance, &model[id].properties, own).map_or(inherited, |_| instance.end());
        let head = &model[id].head;
        if let Some(refusal) = refuse_size(&head.name, size, 0, head.span().unwrap_or_default())
            && inherited <= INSTANCE_BYTES
        {
            self.report.add(refusal);
        }
        size
    }

    pub(super) fn start_value(&mut self, ty: Ty) -> Option<Constant> {
        Shapes::new(self).start_value(ty)
    }

    /// Refuses to make a constant of a type that has no layout, or is an instance that is too large.
    pub(super) fn require_layout(&mut self, ty: Ty, span: Span) -> Evaluated<()> {
        let facts = Shapes::new(&mut *self).facts(ty).ok_or(Failure::Known)?;
        let name = abridged(&self.model.symbol_of(ty).name).to_string();
        refuse_size(&name, facts.layout.size, facts.depth, span).map_or(Ok(()), |refusal| Err(refusal.into()))
    }
}

/// The error for a type of this size, with this many structs one inside another, if that is past a limit.
pub(crate) fn refuse_size(name: &str, size: usize, depth: usize, span: Span) -> Option<Diagnostic> {
    if size > INSTANCE_BYTES {
        let message = format!("`{name}` takes {size} bytes, which is past the limit of {} MiB", INSTANCE_BYTES >> 20);
        return Some(error(Code::Limit, span, message).help("keep large data in an array"));
    }
    let message = || format!("`{name}` is past the limit of {VALUE_NESTING} nested structs");
    (depth > VALUE_NESTING).then(|| error(Code::Limit, span, message()))
}
