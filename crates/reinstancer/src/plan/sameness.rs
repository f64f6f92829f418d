//! Whether a type, a constant or a body of the old program is the same in the new one, renames aside. An edit is
//! reported where it was made, and not again at everything that the compiler has copied it into.

use bpvm_bytecode::{Constant, Function, Name, Sources, Span, Symbol, Type};
use hashbrown::HashSet;

use super::Plan;
use super::names::{map_names, map_symbols};

impl Plan {
    pub(super) fn is_same_type(&self, old: &Type, new: &Type) -> bool {
        map_symbols(old, |symbol| self.successor(symbol).clone(), |name| self.interface_successor(name)) == *new
    }

    /// Whether an old type names a struct or an enum that changed.
    pub(super) fn mentions_changed_type(&self, old: &Type) -> bool {
        mentions(old, &self.changed_types)
    }

    pub(super) fn is_same_constant(&self, old: &Constant, new: &Constant) -> bool {
        let same = |old, new| self.is_same_constant(old, new);
        match (old, new) {
            (Constant::Float(old), Constant::Float(new)) => old.to_bits() == new.to_bits(),
            (Constant::Int(int), Constant::Float(float)) | (Constant::Float(float), Constant::Int(int)) => {
                *int as f64 == *float
            }
            (Constant::Variant { name: old, .. }, Constant::Variant { name: new, .. }) => self.is_same_name(old, new),
            (Constant::Class(old), Constant::Class(new)) => self.successor(old) == new,
            (Constant::Array(old), Constant::Array(new)) => {
                old.len() == new.len() && old.iter().zip(new.iter()).all(|(old, new)| same(old, new))
            }
            (Constant::Map(old), Constant::Map(new)) => {
                old.len() == new.len() && old.iter().zip(new.iter()).all(|(a, b)| same(&a.0, &b.0) && same(&a.1, &b.1))
            }
            (Constant::Any(old), Constant::Any(new)) => self.is_same_type(&old.0, &new.0) && same(&old.1, &new.1),
            (Constant::Any(old), new) => same(&old.1, new),
            (old, Constant::Any(new)) => same(old, &new.1),
            _ => match self.paired_fields(old, new) {
                Some(fields) => fields.iter().all(|(_, old, new)| self.is_same_constant(old, new)),
                None => old == new,
            },
        }
    }

    /// For two versions of one struct or vector: each field that both have, by its new name, with both values.
    pub(super) fn paired_fields(&self, old: &Constant, new: &Constant) -> Option<Vec<(Name, Constant, Constant)>> {
        let axes = |old: &[f64], new: &[f64]| {
            let named = ["x", "y", "z"].into_iter().zip(old.iter().zip(new));
            named.map(|(name, (old, new))| (name.into(), Constant::Float(*old), Constant::Float(*new))).collect()
        };
        Some(match (old, new) {
            (Constant::Vec2(old), Constant::Vec2(new)) => axes(old, new),
            (Constant::Vec3(old), Constant::Vec3(new)) => axes(old, new),
            (Constant::Struct(old), Constant::Struct(new)) if *self.successor(&old.symbol) == new.symbol => {
                let paired = old.fields.iter().enumerate().filter_map(|(position, (name, old))| {
                    let mut fields = new.fields.get(position).into_iter().chain(&new.fields);
                    let (name, new) = fields.find(|(other, _)| self.is_same_name(name, other))?;
                    Some((name.clone(), old.clone(), new.clone()))
                });
                paired.collect()
            }
            _ => return None,
        })
    }

    /// Whether two members' names are the same, or one was renamed to the other.
    pub(super) fn is_same_name(&self, old: &Name, new: &Name) -> bool {
        old == new || self.renames.iter().any(|rename| rename.from.name == *old && rename.to.name == *new)
    }

    pub(super) fn is_same_signature(&self, old: &Function, new: &Function) -> bool {
        old.is_async == new.is_async
            && self.is_same_type(&Type::Function(old.signature().into()), &Type::Function(new.signature().into()))
    }

    /// Code that differs under the same text follows from another edit, and text that differs over the same code is
    /// only spacing or comments.
    pub(super) fn is_same_body(&self, old: &Function, new: &Function) -> bool {
        old.code.as_ref().map(|code| &code.instrs) == new.code.as_ref().map(|code| &code.instrs)
            || text(old, &self.old.sources).is_some_and(|old| Some(old) == text(new, &self.new.sources))
    }
}

/// Whether a type names one of these structs or enums.
pub(super) fn mentions(ty: &Type, symbols: &HashSet<Symbol>) -> bool {
    let check = |leaf: &Type| match leaf {
        Type::Struct(symbol) | Type::Enum(symbol) if symbols.contains(symbol) => Err(()),
        other => Ok(other.clone()),
    };
    !symbols.is_empty() && map_names(ty, &check).is_err()
}

/// A function's source, from after its name to the end of the last thing that became an instruction.
fn text<'s>(function: &Function, sources: &'s Sources) -> Option<&'s str> {
    let name = function.annotations.span?;
    let spans = function.code.iter().flat_map(|code| &code.sites).map(|site| site.span);
    let end = spans.filter(|span| span.file == name.file).fold(name.end, |end, span| end.max(span.end));
    Some(sources.text(Span { start: name.end, end, ..name }))
}
