//! Whether a type, a constant or a body of the old program is the same in the new one, renames aside. An edit is
//! reported where it was made, and not again at everything that the compiler has copied it into.

use std::slice::from_ref;
use std::sync::Arc;

use bpvm_bytecode::{Constant, Function, Name, Program, Sources, Span, Symbol, Type};
use hashbrown::{HashMap, HashSet};

use super::Plan;

/// A path, with the item that it has in the old list and in the new one.
type Paired<'a, T> = (&'a [Name], Option<&'a T>, Option<&'a T>);

impl Plan {
    pub(super) fn is_same_type(&self, old: &Type, new: &Type) -> bool {
        self.type_now(old) == *new
    }

    /// An old type in the new program's names.
    pub(super) fn type_now(&self, old: &Type) -> Type {
        old.map_symbols(&mut |symbol| self.successor(symbol).clone())
    }

    /// Whether an old type names a struct or an enum that changed.
    pub(super) fn mentions_changed_type(&self, old: &Type) -> bool {
        !self.changed_types.is_empty() && mentioned_types(old).iter().any(|symbol| self.changed_types.contains(*symbol))
    }

    pub(super) fn is_same_constant(&self, old: &Constant, new: &Constant) -> bool {
        let same = |old, new| self.is_same_constant(old, new);
        match (old, new) {
            // An edit to a body leaves the very same tables, however large.
            (Constant::Array(old), Constant::Array(new)) if Arc::ptr_eq(old, new) => true,
            (Constant::Map(old), Constant::Map(new)) if Arc::ptr_eq(old, new) => true,
            (Constant::Function(old), Constant::Function(new)) => self.is_same_name(&old.symbol.name, &new.symbol.name),
            (Constant::Float(old), Constant::Float(new)) => old.to_bits() == new.to_bits(),
            (Constant::Int(int), Constant::Float(float)) | (Constant::Float(float), Constant::Int(int)) => {
                *int as f64 == *float
            }
            (
                Constant::Variant { name: old, fields: before, .. },
                Constant::Variant { name: new, fields: after, .. },
            ) => {
                let mut fields = self.pair_by_path(before, after, |(name, _)| from_ref(name)).into_iter();
                self.is_same_name(old, new)
                    && fields.all(|(_, old, new)| old.zip(new).is_none_or(|(old, new)| same(&old.1, &new.1)))
            }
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
            (Constant::Struct(_) | Constant::Vec2(_) | Constant::Vec3(_), _) => match self.paired_fields(old, new) {
                Some(fields) => fields.iter().all(|(_, old, new)| self.is_same_constant(old, new)),
                None => old == new,
            },
            (Constant::None | Constant::Bool(_) | Constant::Int(_) | Constant::String(_), _) => old == new,
            (Constant::Float(_) | Constant::Variant { .. } | Constant::Class(_), _) => false,
            (Constant::Array(_) | Constant::Map(_) | Constant::Function(_), _) => false,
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
            (Constant::Struct(old), Constant::Struct(new))
                if self.successor(&old.symbol).without_type_arguments() == new.symbol.without_type_arguments() =>
            {
                let paired = self.pair_by_path(&old.fields, &new.fields, |(name, _)| from_ref(name)).into_iter();
                paired.filter_map(|(path, old, new)| Some((path[0].clone(), old?.1.clone(), new?.1.clone()))).collect()
            }
            _ => return None,
        })
    }

    /// Whether two members' names are the same, or one was renamed to the other.
    pub(super) fn is_same_name(&self, old: &Name, new: &Name) -> bool {
        old == new || self.earlier_names.get(new).is_some_and(|earlier| earlier.contains(old))
    }

    /// Pairs the items of two lists by their paths. It gives each new item, and then each old one that is left over.
    pub(super) fn pair_by_path<'a, T>(
        &self,
        old: &'a [T],
        new: &'a [T],
        path: fn(&T) -> &[Name],
    ) -> Vec<Paired<'a, T>> {
        let sources = self.pair_paths(&Vec::from_iter(old.iter().map(path)), &Vec::from_iter(new.iter().map(path)));
        let (mut pairs, mut unmatched) = (Vec::new(), Vec::from_iter(old.iter().map(Some)));
        for (item, source) in new.iter().zip(sources) {
            pairs.push((path(item), source.and_then(|position| unmatched[position].take()), Some(item)));
        }
        pairs.extend(unmatched.into_iter().flatten().map(|item| (path(item), Some(item), None)));
        pairs
    }

    /// For each new path, the position of the first old one that is not taken yet and has [the same](Self::is_same_name) names.
    fn pair_paths(&self, old: &[&[Name]], new: &[&[Name]]) -> Vec<Option<usize>> {
        if old == new {
            return (0..new.len()).map(Some).collect();
        }
        let prefixes: HashSet<&[Name]> = old.iter().flat_map(|path| (1..=path.len()).map(|len| &path[..len])).collect();
        let mut free: HashMap<&[Name], usize> = old.iter().copied().zip(0..).collect();
        let source = |path: &&[Name]| {
            // The beginnings of old paths that match as much of the new one as has been gone through.
            let mut matches: Vec<&[Name]> = vec![&[]];
            for name in *path {
                let spellings = || self.earlier_names.get(name).into_iter().flatten().chain([name]);
                let longer =
                    matches.iter().flat_map(|&start| spellings().map(move |name| [start, from_ref(name)].concat()));
                matches = longer.filter_map(|longer| prefixes.get(&longer[..]).copied()).collect();
            }
            let first = matches.into_iter().filter_map(|path| free.get(path).copied()).min()?;
            free.remove(old[first])
        };
        new.iter().map(source).collect()
    }

    pub(super) fn is_same_signature(&self, old: &Function, new: &Function) -> bool {
        old.is_async == new.is_async
            && self.is_same_type(&Type::Function(old.signature().into()), &Type::Function(new.signature().into()))
    }

    /// A body counts as edited only if both its text and its code differ. If only the code does, another edit caused that,
    /// such as one to a constant. If only the text does, it is spacing or a comment.
    pub(super) fn is_same_body(&self, old: &Function, new: &Function) -> bool {
        old.code.as_ref().map(Arc::as_ptr) == new.code.as_ref().map(Arc::as_ptr)
            || old.code.as_ref().map(|code| &code.instrs) == new.code.as_ref().map(|code| &code.instrs)
            || text(old, &self.old.sources).is_some_and(|old| Some(old) == text(new, &self.new.sources))
    }
}

/// Adds to some structs and enums each other that names one of them in a field's type, directly or through yet others.
pub(crate) fn add_mentioning_types(symbols: &mut HashSet<Symbol>, program: &Program) {
    if symbols.is_empty() {
        return;
    }
    let structs = program.structs.iter().map(|def| (&def.symbol, &def.fields));
    let variants =
        program.enums.iter().flat_map(|def| def.variants.iter().map(|variant| (&def.symbol, &variant.fields)));
    let mut mentioned_by: HashMap<&Symbol, Vec<&Symbol>> = HashMap::new();
    for (holder, fields) in structs.chain(variants) {
        for mentioned in fields.iter().flat_map(|field| mentioned_types(&field.ty)) {
            mentioned_by.entry(mentioned).or_default().push(holder);
        }
    }
    let mut work: Vec<Symbol> = symbols.iter().cloned().collect();
    while let Some(symbol) = work.pop() {
        for &holder in mentioned_by.get(&symbol).into_iter().flatten() {
            if symbols.insert(holder.clone()) {
                work.push(holder.clone());
            }
        }
    }
}

/// The structs and enums that a type names.
fn mentioned_types(ty: &Type) -> Vec<&Symbol> {
    let named = |ty| if let &Type::Struct(ref symbol) | &Type::Enum(ref symbol) = ty { Some(symbol) } else { None };
    ty.walk().filter_map(named).collect()
}

/// A function's source, from after its name to the end of the last thing that became an instruction. One that has no
/// name begins with the first such thing.
fn text<'s>(function: &Function, sources: &'s Sources) -> Option<&'s str> {
    let code = function.code.as_ref()?;
    let spans = code.sites.iter().map(|site| site.span).chain(code.closures.iter().map(|closure| closure.span));
    let spans = spans.map(|span| function.span(span));
    let start = || spans.clone().min_by_key(|span| span.start).map(|first| Span { end: first.start, ..first });
    let name = function.annotations.span.filter(|_| function.closure.is_none()).or_else(start)?;
    let end = spans.filter(|span| span.file == name.file).fold(name.end, |end, span| end.max(span.end));
    Some(sources.text(Span { start: name.end, end, ..name }))
}
