//! What each type, field, variant and function of any earlier program is in the staged one.
//!
//! It covers every type that the heap still knows, and not only the installed program's, because a parked value may be
//! many reloads old. It is worked out in full before any value is touched, as interning a type needs the heap mutably.

use bpvm_bytecode::{Name, Origin, Symbol, Type};
use bpvm_object::{ClassId, Fault, FunctionId, FunctionValue, Heap, Kind, Root, Selector, Staging, TypeId};
use hashbrown::HashMap;

use crate::plan::{Plan, pair};

#[derive(Default)]
pub(crate) struct Translation {
    /// By [`TypeId::index`]. A type that is gone has none.
    pub successors: Vec<Option<TypeId>>,
    /// By [`TypeId::index`]: whether a value in a place of this type may have to change.
    affected: Vec<bool>,
    /// For each field of a struct's successor, the position of the field that it continues.
    field_sources: HashMap<TypeId, Vec<Option<usize>>>,
    /// The defaults of each new struct's fields.
    field_defaults: HashMap<TypeId, Vec<Root>>,
    /// For each variant of an enum, its position in the successor.
    variants: HashMap<TypeId, Vec<Option<u32>>>,
    /// The name and type of each new function that a value may name.
    functions: HashMap<FunctionId, (Selector, TypeId)>,
    /// By class, if it is a method, and by earlier name.
    renamed_functions: HashMap<(Option<ClassId>, Name), FunctionId>,
}

/// Which kinds of value may have stopped fitting their place, though its type is the same.
#[derive(Clone, Copy)]
pub(crate) struct Doubts {
    /// Objects and class values.
    pub references: bool,
    pub functions: bool,
    /// Whatever an `any` holds.
    pub anything: bool,
    /// Arrays and maps, which only a save can put in the wrong place.
    pub containers: bool,
}

impl Translation {
    pub fn new(staging: &mut Staging<'_>, plan: &Plan, doubts: Doubts) -> Result<Self, Fault> {
        let mut translation = Self::default();
        translation.find_functions(staging, plan);
        let types: Vec<_> = staging.heap().type_ids().collect();
        let renamed = renamed_types(plan);
        let successors: Vec<_> = types.iter().map(|&ty| find_successor(staging, plan, &renamed, ty)).collect();

        // The types that were interned just now are their own successors.
        let count = staging.heap().type_ids().last().map_or(0, |last| last.index() + 1);
        translation.successors = vec![None; count];
        staging.heap().type_ids().for_each(|ty| translation.successors[ty.index()] = Some(ty));
        for (&old, &new) in types.iter().zip(&successors) {
            translation.successors[old.index()] = new;
        }
        let mut affected = vec![None; count];
        staging
            .heap()
            .type_ids()
            .for_each(|ty| _ = translation.find_affected(staging.heap(), doubts, ty, &mut affected));
        translation.affected = affected.into_iter().map(|known| known == Some(true)).collect();

        for (old, new) in types.into_iter().zip(successors).filter_map(|(old, new)| Some((old, new?))) {
            translation.match_members(staging, plan, old, new)?;
        }
        Ok(translation)
    }

    #[inline]
    pub fn successor(&self, ty: TypeId) -> Option<TypeId> {
        self.successors[ty.index()]
    }

    /// Whether a value in a place of this type may have to change. What is inside an array or map does not count, as
    /// that changes in place.
    pub fn affects(&self, ty: TypeId) -> bool {
        self.affected[ty.index()]
    }

    /// For each field of a struct's successor, the position of the field that it continues.
    pub fn field_sources(&self, old: TypeId) -> &[Option<usize>] {
        &self.field_sources[&old]
    }

    pub fn field_default(&self, new: TypeId, position: usize) -> &Root {
        &self.field_defaults[&new][position]
    }

    pub fn variant(&self, old: TypeId, position: u32) -> Option<u32> {
        self.variants.get(&old)?[position as usize]
    }

    /// The name and type that a function value has in the new program.
    pub fn function(&self, heap: &Heap, value: FunctionValue<'_>) -> Option<(Selector, TypeId)> {
        let (schema, name) = (heap.hierarchy(), value.name());
        let renamed = |class| self.renamed_functions.get(&(class, name.clone())).copied();
        let found = match value.receiver().map(|object| heap.upcoming_class(object)) {
            Some(class) => schema
                .find_method(class, name)
                .or_else(|| schema.chain(class).find_map(|class| renamed(Some(class.id)))),
            None => schema
                .find_function(&Symbol { name: name.clone(), origin: value.origin() })
                .or_else(|| renamed(None).filter(|_| value.origin() == Origin::Script)),
        };
        self.functions.get(&found?).copied()
    }

    fn find_functions(&mut self, staging: &mut Staging<'_>, plan: &Plan) {
        for id in (0..staging.heap().hierarchy().function_count() as u32).map(FunctionId) {
            let (heap, schema) = (staging.heap(), staging.heap().hierarchy());
            let function = schema.function(id).clone();
            let class = match function.receiver.as_ref().map(|receiver| &receiver.ty) {
                _ if function.is_async => continue,
                Some(Type::Object(class)) => Some(class),
                None if schema.find_initializer(&function.name) != Some(id) => None,
                _ => continue,
            };
            let aliases = plan.aliases(class.map(|class| &class.name), &function.name, &function.annotations);
            if aliases.iter().chain([&function.name]).any(|name| heap.is_named_by_a_value(name)) {
                let class = class.and_then(|class| schema.class_id(class));
                for alias in aliases {
                    self.renamed_functions.entry((class, alias)).or_insert(id);
                }
                let ty = staging.resolve(&Type::Function(function.signature().into()));
                self.functions.insert(id, (staging.selector(&function.name), ty));
            }
        }
    }

    fn find_affected(&self, heap: &Heap, doubts: Doubts, ty: TypeId, known: &mut [Option<bool>]) -> bool {
        if let Some(is_affected) = known[ty.index()] {
            return is_affected;
        }
        let info = heap.type_info(ty);
        let is_affected = self.successor(ty) != Some(ty)
            || match info.kind {
                Kind::Any => doubts.anything,
                Kind::Object(_) | Kind::Interface(_) | Kind::Class(_) => doubts.references,
                Kind::Function(..) => doubts.functions,
                Kind::Struct => info.parts().into_iter().any(|field| self.find_affected(heap, doubts, field, known)),
                Kind::Array(_) | Kind::Map(..) => doubts.containers,
                _ => false,
            };
        *known[ty.index()].insert(is_affected)
    }

    fn match_members(&mut self, staging: &mut Staging<'_>, plan: &Plan, old: TypeId, new: TypeId) -> Result<(), Fault> {
        let (before, after) = (staging.heap().type_info(old), staging.heap().type_info(new));
        if before.kind == Kind::Enum {
            let (before, after) = (before.enumeration(), after.enumeration());
            let owner = Some(&after.symbol.name);
            let names = after.variants.iter().map(|def| (&def.name, plan.aliases(owner, &def.name, &def.annotations)));
            let mut positions = vec![None; before.variants.len()];
            for (source, position) in pair(before.variants.iter().map(|def| &def.name), names).into_iter().zip(0..) {
                source.into_iter().for_each(|source| positions[source] = Some(position));
            }
            self.variants.insert(old, positions);
        } else if before.kind == Kind::Struct {
            let (before, after) = (before.structure(), after.structure().clone());
            let (owner, fields) = (Some(&after.symbol.name), after.own_properties());
            let names = fields.iter().map(|field| &field.def);
            let names = names.map(|def| (&def.name, plan.aliases(owner, &def.name, &def.annotations)));
            self.field_sources.insert(old, pair(before.own_properties().iter().map(|field| &field.def.name), names));
            if old == new {
                let defaults = fields.iter().map(|field| staging.constant(field.ty, &field.def.default));
                self.field_defaults.insert(new, defaults.collect::<Result<_, _>>()?);
            }
        }
        Ok(())
    }
}

/// The new program's structs and enums, by each earlier name that they answer to.
fn renamed_types(plan: &Plan) -> HashMap<Name, &Symbol> {
    let enums = plan.new.enums.iter().map(|def| (&def.symbol, &def.annotations));
    let structs = plan.new.structs.iter().map(|def| (&def.symbol, &def.annotations));
    let mut renamed = HashMap::new();
    for (symbol, annotations) in enums.chain(structs) {
        for alias in plan.aliases(None, &symbol.name, annotations) {
            renamed.entry(alias).or_insert(symbol);
        }
    }
    renamed
}

/// A class that is gone gives way to its nearest surviving ancestor, and an interface to `Object`.
fn find_successor(
    staging: &mut Staging<'_>,
    plan: &Plan,
    renamed: &HashMap<Name, &Symbol>,
    ty: TypeId,
) -> Option<TypeId> {
    let heap = staging.heap();
    let (schema, info) = (heap.hierarchy(), heap.type_info(ty));
    let named = |symbol: &Symbol| {
        let found = schema.type_id(symbol).or_else(|| schema.type_id(renamed.get(&symbol.name)?));
        found.filter(|&found| heap.type_info(found).kind == info.kind)
    };
    let kind = match info.kind.clone() {
        Kind::Struct if ty.is_vector() => return Some(ty),
        Kind::Struct => return named(&info.structure().symbol),
        Kind::Enum => return named(&info.enumeration().symbol),
        Kind::Object(class) => Kind::Object(schema.surviving(class)),
        Kind::Class(class) => Kind::Class(schema.surviving(class)),
        Kind::Interface(name) if !plan.new.interfaces.iter().any(|def| def.name == name) => {
            let mut interfaces = plan.new.interfaces.iter();
            let renamed = interfaces.find(|def| plan.aliases(None, &def.name, &def.annotations).contains(&name));
            renamed.map_or(Kind::Object(ClassId::OBJECT), |def| Kind::Interface(def.name.clone()))
        }
        Kind::Array(element) => Kind::Array(find_successor(staging, plan, renamed, element)?),
        Kind::Map(key, value) => {
            Kind::Map(find_successor(staging, plan, renamed, key)?, find_successor(staging, plan, renamed, value)?)
        }
        Kind::Function(mut params, mut result) => {
            for part in params.iter_mut().chain(&mut result) {
                *part = find_successor(staging, plan, renamed, *part)?;
            }
            Kind::Function(params, result)
        }
        _ => return Some(ty),
    };
    Some(staging.intern(kind))
}
