//! What depends on the inline contents of a struct: that it does not hold itself, its size, its start value and whether
//! it can be a map's key. The sizes come from [`LayoutBuilder`], and serve only to check the limits.

use std::mem::take;

use bpvm_bytecode::limits::{INSTANCE_BYTES, VALUE_NESTING};
use bpvm_bytecode::{Constant, KeyUse, LayoutBuilder, Origin};

use super::variables::Demand;
use super::{BodyChecker, error};
use crate::Code;
use crate::model::{ClassId, Head, InlineFacts, StructId, VariableId};
use crate::types::{Ty, TyKind};

impl BodyChecker<'_, '_> {
    /// The size of a class's instances.
    pub(crate) fn instance_size(&mut self, id: ClassId) -> usize {
        let inherited = self.model[id].parent.map_or(0, |parent| self.model[parent].size);
        let mut instance = LayoutBuilder::after(inherited);
        let size = self.append(&mut instance, &self.model[id].properties).map_or(inherited, |_| instance.end());
        if size > INSTANCE_BYTES && inherited <= INSTANCE_BYTES {
            self.report.add(too_large(&self.model[id].head, size));
        }
        size
    }

    pub(crate) fn check_map_keys(&mut self) {
        for (ty, span) in take(&mut self.findings.map_keys) {
            let is_whole_key = self.model.types.lower(ty).kind_info().key == KeyUse::Alone;
            if !is_whole_key && self.inline_facts(ty).is_some_and(|facts| !facts.can_be_in_key) {
                let refusal = error(Code::BadMapKey, span, format!("{} cannot be the key of a map", self.show(ty)));
                let help = "a key is a bool, int, string or enum, a struct of those, a class or an object";
                self.report.add_once(refusal.help(help));
            }
        }
    }

    pub(super) fn start_value(&mut self, ty: Ty) -> Option<Constant> {
        match self.model.types[ty] {
            TyKind::Struct(id) => self.struct_start(id),
            _ => self.model.start_value(ty),
        }
    }

    /// Whether the struct has a layout. Its mistakes are reported once, here.
    pub(super) fn has_layout(&mut self, id: StructId) -> bool {
        self.struct_layout(id).is_some()
    }

    pub(super) fn struct_start(&mut self, id: StructId) -> Option<Constant> {
        if self.demands.is_none() {
            return self.model[id].start.clone();
        }
        if self.has_layout(id) && self.model[id].head.origin == Origin::Script {
            self.demand(Demand::Start(id), |checker| {
                let span = checker.model[id].head.span().unwrap_or_default();
                let start = checker.build_struct(id, Vec::new(), span);
                checker.demands().structs[id.0 as usize].start = checker.settle(start);
            });
        }
        self.demands().structs[id.0 as usize].start.clone()
    }

    fn inline_facts(&mut self, ty: Ty) -> Option<InlineFacts> {
        if let TyKind::Struct(id) = self.model.types[ty] {
            return self.struct_layout(id);
        }
        let lowered = Some(self.model.types.lower(ty)).filter(|_| ty != Ty::ERROR)?;
        let can_be_in_key = lowered.kind_info().key == KeyUse::Anywhere;
        Some(InlineFacts { layout: lowered.layout()?, depth: 0, can_be_in_key })
    }

    fn struct_layout(&mut self, id: StructId) -> Option<InlineFacts> {
        if self.demands.is_none() {
            return self.model[id].layout;
        }
        self.demand(Demand::Layout(id), |checker| {
            let layout = checker.append(&mut LayoutBuilder::default(), &checker.model[id].fields).and_then(|facts| {
                let head = &checker.model[id].head;
                if facts.layout.size > INSTANCE_BYTES {
                    checker.report.add(too_large(head, facts.layout.size));
                } else if facts.depth > VALUE_NESTING {
                    let message = format!("`{}` is past the limit of {VALUE_NESTING} nested structs", head.name);
                    checker.report.add(error(Code::Limit, head.span().unwrap_or_default(), message));
                } else {
                    return Some(facts);
                }
                None
            });
            checker.demands().structs[id.0 as usize].layout = layout;
            checker.demands().struct_order.push(id);
        });
        self.demands().structs[id.0 as usize].layout
    }

    /// Adds variables to a layout, and gives the facts of a struct that ends with them.
    fn append(&mut self, whole: &mut LayoutBuilder, variables: &[VariableId]) -> Option<InlineFacts> {
        let (mut depth, mut can_be_in_key) = (0, true);
        for &variable in variables {
            let ty = self.variable_type(variable);
            let part = self.inline_facts(ty)?;
            whole.append(part.layout);
            depth = depth.max(part.depth);
            can_be_in_key &= part.can_be_in_key;
        }
        Some(InlineFacts { layout: whole.finish(), depth: depth + 1, can_be_in_key })
    }
}

fn too_large(head: &Head, size: usize) -> crate::Diagnostic {
    let message =
        format!("`{}` takes {size} bytes, which is past the limit of {} MiB", head.name, INSTANCE_BYTES >> 20);
    error(Code::Limit, head.span().unwrap_or_default(), message).help("keep large data in an array")
}
