//! What depends on the inline contents of a struct: that it does not hold itself, its size, its start value and whether
//! it can be a map's key.

use std::mem::take;

use bpvm_bytecode::limits::{INSTANCE_BYTES, VALUE_NESTING};
use bpvm_bytecode::{Constant, Origin};

use super::variables::Demand;
use super::{BodyChecker, error};
use crate::Code;
use crate::model::{ClassId, Head, Layout, StructId, VariableId};
use crate::types::{Ty, TyKind};

const WORD: usize = 8;

impl BodyChecker<'_, '_> {
    /// The size of a class's instances.
    pub(crate) fn instance_size(&mut self, id: ClassId) -> usize {
        let inherited = self.model[id].parent.map_or(0, |parent| self.model[parent].size);
        let size = self.append(inherited, &self.model[id].properties).map_or(inherited, |layout| layout.size);
        if size > INSTANCE_BYTES && inherited <= INSTANCE_BYTES {
            self.report.add(too_large(&self.model[id].head, size));
        }
        size
    }

    pub(crate) fn check_map_keys(&mut self) {
        for (ty, span) in take(&mut self.findings.map_keys) {
            let is_reference = self.model.types.is_object(ty) || matches!(self.model.types[ty], TyKind::Class(_));
            if !is_reference && self.layout(ty).is_some_and(|layout| !layout.is_plain_key) {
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

    fn layout(&mut self, ty: Ty) -> Option<Layout> {
        let (size, is_plain_key) = match self.model.types[ty] {
            TyKind::Error => return None,
            TyKind::Struct(id) => return self.struct_layout(id),
            TyKind::Bool => (1, true),
            TyKind::Int | TyKind::String | TyKind::Enum(_) => (WORD, true),
            TyKind::Vec2 => (2 * WORD, false),
            TyKind::Vec3 => (3 * WORD, false),
            _ => (WORD, false),
        };
        Some(Layout { size, depth: 0, is_plain_key })
    }

    fn struct_layout(&mut self, id: StructId) -> Option<Layout> {
        if self.demands.is_none() {
            return self.model[id].layout;
        }
        self.demand(Demand::Layout(id), |checker| {
            let layout = checker.append(0, &checker.model[id].fields).and_then(|fields| {
                let head = &checker.model[id].head;
                let layout = Layout { size: fields.size.next_multiple_of(WORD), depth: fields.depth + 1, ..fields };
                if layout.size > INSTANCE_BYTES {
                    checker.report.add(too_large(head, layout.size));
                } else if layout.depth > VALUE_NESTING {
                    let message = format!("`{}` is past the limit of {VALUE_NESTING} nested structs", head.name);
                    checker.report.add(error(Code::Limit, head.span().unwrap_or_default(), message));
                } else {
                    return Some(layout);
                }
                None
            });
            checker.demands().structs[id.0 as usize].layout = layout;
            checker.demands().struct_order.push(id);
        });
        self.demands().structs[id.0 as usize].layout
    }

    /// Lays variables out after `start` bytes.
    fn append(&mut self, start: usize, variables: &[VariableId]) -> Option<Layout> {
        let mut whole = Layout { size: start, depth: 0, is_plain_key: true };
        for &variable in variables {
            let ty = self.variable_type(variable);
            let part = self.layout(ty)?;
            whole.size = whole.size.next_multiple_of(if ty == Ty::BOOL { 1 } else { WORD }).saturating_add(part.size);
            whole.depth = whole.depth.max(part.depth);
            whole.is_plain_key &= part.is_plain_key;
        }
        Some(whole)
    }
}

fn too_large(head: &Head, size: usize) -> crate::Diagnostic {
    let message =
        format!("`{}` takes {size} bytes, which is past the limit of {} MiB", head.name, INSTANCE_BYTES >> 20);
    error(Code::Limit, head.span().unwrap_or_default(), message).help("keep large data in an array")
}
