//! What each type, field, variant and function of any earlier program is in the staged one.
//!
//! It covers every type that the heap still knows, and not only the installed program's, because a parked value may be
//! many reloads old. It is worked out in full before any value is touched, as interning a type needs the heap mutably.

use bpvm_bytecode::{Function, Name, Origin, Symbol, Type};
use bpvm_object::{
    ClassId, Fault, FunctionId, FunctionValue, Heap, Kind, Root, Schema, Selector, Staging, TypeId, Typing, Value,
};
use hashbrown::{HashMap, HashSet};

use crate::plan::{Plan, pair_declarations};

#[derive(Default)]
pub(crate) struct Translation {
    /// By [`TypeId::index`]. A type that is gone has none.
    successors: Vec<Option<TypeId>>,
    /// The types whose successor has an ancestor or `Object` in place of a class or interface that is gone.
    weakened: HashSet<TypeId>,
    /// Whether the types of programs before the installed one have successors.
    reaches_back: bool,
    /// The removed classes that a late `@was` has claimed.
    claimed: HashSet<ClassId>,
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
    /// The keys of that table which this edit renames, so that they hold even if another function has taken the name.
    given_up_names: HashSet<(Option<ClassId>, Name)>,
}

/// Which kinds of value may have stopped fitting their place, though its type is the same.
#[derive(Clone, Copy)]
pub(crate) struct Recheck {
    /// Objects and class values.
    pub references: bool,
    pub functions: bool,
    /// Whatever an `any` holds.
    pub anything: bool,
    /// Arrays and maps themselves. A save can put one in the wrong place, and a late `@was` can bring one's original back.
    pub containers: bool,
}

/// Finds the new program's types by their earlier names.
struct NewNames<'p> {
    enums: HashMap<Name, &'p Symbol>,
    structs: HashMap<Name, &'p Symbol>,
    renamed_interfaces: HashMap<Name, &'p Symbol>,
    /// All that the new program has, renamed or not.
    interfaces: HashSet<&'p Symbol>,
}

impl Recheck {
    pub const ALL: Self = Self { references: true, functions: true, anything: true, containers: true };
}

impl Translation {
    pub fn new(
        staging: &mut Staging<'_>,
        plan: &Plan,
        recheck: Recheck,
        claimed: HashSet<ClassId>,
    ) -> Result<Self, Fault> {
        let mut translation = Self { claimed, reaches_back: recheck.references && recheck.anything, ..Self::default() };
        translation.find_functions(staging, plan);
        let types: Vec<_> = staging.heap().type_ids().collect();
        let renamed = NewNames::of(plan);
        let successors: Vec<_> =
            types.iter().map(|&ty| translation.find_successor(staging, plan, &renamed, ty)).collect();
        for (&old, _) in types.iter().zip(&successors).filter(|(_, new)| new.is_none()) {
            // Reading a parked map cannot make a type, so the one that it would be read in is made now.
            if let Kind::Map(key, _) = staging.heap().type_info(old).kind
                && let Some(plain) = staging.typing().plain_map_kind(key)
            {
                staging.intern(plain);
            }
        }

        // The types that were interned just now are their own successors.
        let count = staging.heap().type_ids().last().map_or(0, |last| last.index() + 1);
        translation.successors = vec![None; count];
        for ty in staging.heap().type_ids() {
            translation.successors[ty.index()] = Some(ty);
        }
        for (&old, &new) in types.iter().zip(&successors) {
            translation.successors[old.index()] = new;
        }
        let mut affected = vec![None; count];
        for ty in staging.heap().type_ids() {
            translation.find_affected(staging.heap(), recheck, ty, &mut affected);
        }
        translation.affected = affected.into_iter().map(|known| known == Some(true)).collect();

        for (old, new) in types.into_iter().zip(successors).filter_map(|(old, new)| Some((old, new?))) {
            translation.match_members(staging, old, new)?;
        }
        Ok(translation)
    }

    /// By [`TypeId::index`]: the type that an array or map takes in place. One whose type would lose a class is copied
    /// instead, so that it is still there, as it was, when the class returns.
    pub fn container_types(&self) -> Vec<Option<TypeId>> {
        let mut types = self.successors.clone();
        for ty in &self.weakened {
            types[ty.index()] = None;
        }
        types
    }

    /// The same, for a change that renews no container.
    pub fn unchanged_types(&self) -> Vec<Option<TypeId>> {
        let unchanged = |(index, successor): (usize, &Option<TypeId>)| successor.filter(|ty| ty.index() == index);
        self.successors.iter().enumerate().map(unchanged).collect()
    }

    /// Whether the new program has a class, if perhaps under another name.
    pub fn has_class(&self, schema: &Schema, class: ClassId) -> bool {
        schema.get_class(class).is_some() || self.claimed.contains(&class)
    }

    /// If a type of the new program is a struct, its value with every field at its default. It shares those defaults.
    pub fn start_of_struct<'h>(&self, typing: Typing<'h>, ty: TypeId) -> Result<Option<Value<'h>>, Fault> {
        let Some(defaults) = self.field_defaults.get(&ty) else { return Ok(None) };
        Ok(Some(Value::Struct(typing.new_struct(ty, defaults.iter().map(|default| typing.heap().get(default)))?)))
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
    pub fn function(&self, typing: Typing<'_>, value: FunctionValue<'_>) -> Option<(Selector, TypeId)> {
        let (schema, name) = (typing.schema(), value.name());
        let renamed = |class| self.renamed_functions.get(&(class, name.clone())).copied();
        let just_renamed =
            |class| if self.given_up_names.contains(&(class, name.clone())) { renamed(class) } else { None };
        let found = match value.receiver().map(|object| typing.class_of(object)) {
            Some(class) => {
                let chain = || schema.chain(class);
                let nearest =
                    chain().find_map(|class| just_renamed(Some(class.id)).or_else(|| class.own_function(name)));
                nearest.or_else(|| chain().find_map(|class| renamed(Some(class.id))))
            }
            None if value.origin() == Origin::Native => schema.function_named(Origin::Native, name),
            None => {
                just_renamed(None).or_else(|| schema.function_named(Origin::Script, name)).or_else(|| renamed(None))
            }
        };
        self.functions.get(&found?).copied()
    }

    fn find_functions(&mut self, staging: &mut Staging<'_>, plan: &Plan) {
        let may_be_named = |function: &Function| {
            let may_have_aliases = !function.annotations.was.is_empty() || plan.has_renames();
            may_have_aliases || staging.heap().is_named_by_a_value(function.name())
        };
        let functions = staging.schema().functions().filter(|(_, function)| may_be_named(function));
        let mut functions: Vec<_> = functions.map(|(id, function)| (id, function.clone())).collect();
        // Of two functions that claim one earlier name, the first in the source has it.
        functions.sort_by_key(|(_, function)| function.annotations.span);
        for (id, function) in functions {
            let (heap, schema) = (staging.heap(), staging.schema());
            let class = match function.receiver.as_ref().map(|receiver| &receiver.ty) {
                _ if function.is_async => continue,
                Some(Type::Object(class)) => Some(class),
                None if schema.find_initializer(function.name()) != Some(id) => None,
                _ => continue,
            };
            let aliases = plan.aliases(class.map(|class| &class.name), function.name(), &function.annotations);
            if aliases.iter().chain([function.name()]).any(|name| heap.is_named_by_a_value(name)) {
                let old_name = plan.old_name(class.map(|class| &class.name), function.name());
                let class = class.and_then(|class| schema.class_id(class));
                if let Some(old_name) = old_name {
                    self.renamed_functions.insert((class, old_name.clone()), id);
                    self.given_up_names.insert((class, old_name.clone()));
                }
                for alias in aliases {
                    self.renamed_functions.entry((class, alias)).or_insert(id);
                }
                let ty = staging.resolve(&Type::Function(function.signature().into()));
                self.functions.insert(id, (staging.selector(function.name()), ty));
            }
        }
    }

    fn find_affected(&self, heap: &Heap, recheck: Recheck, ty: TypeId, known: &mut [Option<bool>]) -> bool {
        if let Some(is_affected) = known[ty.index()] {
            return is_affected;
        }
        let info = heap.type_info(ty);
        let is_affected = self.successor(ty) != Some(ty)
            || match info.kind {
                Kind::Any => recheck.anything,
                Kind::Object(_) | Kind::Interface(_) | Kind::Class(_) => recheck.references,
                Kind::Function(..) => recheck.functions,
                Kind::Struct if recheck.anything && info.structure().parked_word().is_some() => true,
                Kind::Struct => info.parts().into_iter().any(|field| self.find_affected(heap, recheck, field, known)),
                Kind::Array(_) | Kind::Map(..) => recheck.containers,
                Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Enum => false,
            };
        *known[ty.index()].insert(is_affected)
    }

    fn match_members(&mut self, staging: &mut Staging<'_>, old: TypeId, new: TypeId) -> Result<(), Fault> {
        let (before, after) = (staging.heap().type_info(old), staging.heap().type_info(new));
        match before.kind {
            Kind::Enum => {
                let (before, after) = (before.enumeration(), after.enumeration());
                let mut positions = vec![None; before.variants.len()];
                for (source, position) in
                    pair_declarations(before.variants.iter(), after.variants.iter()).into_iter().zip(0..)
                {
                    if let Some(source) = source {
                        positions[source] = Some(position);
                    }
                }
                self.variants.insert(old, positions);
                // A parked variant keeps this type, which has to find the enum even after its `@was` is gone.
                if before.symbol != after.symbol {
                    staging.rename_earlier_enum(old, new);
                }
            }
            Kind::Struct => {
                let (before, after) = (before.structure().clone(), after.structure().clone());
                let [old_fields, fields] = [&before, &after].map(|structure| structure.own_properties());
                let sources = pair_declarations(old_fields.iter().map(|it| &it.def), fields.iter().map(|it| &it.def));
                self.field_sources.insert(old, sources);
                if old == new {
                    let defaults = fields.iter().map(|field| staging.constant(field.ty, &field.def.default));
                    self.field_defaults.insert(new, defaults.collect::<Result<_, _>>()?);
                }
            }
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any | Kind::Object(_) => {}
            Kind::Interface(_) | Kind::Class(_) | Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => {}
        }
        Ok(())
    }

    /// A class that is gone gives way to its nearest surviving ancestor, and an interface to `Object`.
    fn find_successor(
        &mut self,
        staging: &mut Staging<'_>,
        plan: &Plan,
        renamed: &NewNames<'_>,
        ty: TypeId,
    ) -> Option<TypeId> {
        let (heap, typing) = (staging.heap(), staging.typing());
        let (schema, info) = (typing.schema(), heap.type_info(ty));
        let named = |symbol: &Symbol| {
            if typing.is_current(ty) {
                return Some(ty);
            }
            // No reload has looked inside a value of such a type since it went, so only one that rechecks everything may.
            if !self.reaches_back && heap.schema().type_id(symbol) != Some(ty) {
                return None;
            }
            let is_script = symbol.origin == Origin::Script;
            let symbol = match plan.successors().get(symbol) {
                Some(successor) => successor,
                // It may have left its name to another.
                None if is_script && plan.is_removed(None, &symbol.name) => return None,
                None => symbol,
            };
            let by_alias = || renamed.enums.get(&symbol.name).or(renamed.structs.get(&symbol.name));
            let found = schema.type_id(symbol).or_else(|| schema.type_id(by_alias()?));
            found.filter(|&found| heap.type_info(found).kind == info.kind)
        };
        let (parts, mut kind) = (info.parts(), info.kind.clone());
        let is_weakened = match &mut kind {
            Kind::Struct if info.is_record() => return None,
            Kind::Struct => return named(&info.structure().symbol),
            Kind::Enum => return named(&info.enumeration().symbol),
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any => return Some(ty),
            Kind::Object(class) | Kind::Class(class) => {
                !self.has_class(schema, std::mem::replace(class, schema.surviving(*class)))
            }
            Kind::Interface(symbol) => {
                let successor = renamed.interface(plan, symbol);
                kind = successor.clone().map_or(Kind::Object(ClassId::OBJECT), Kind::Interface);
                successor.is_none()
            }
            Kind::Array(element) => {
                *element = self.find_successor(staging, plan, renamed, *element)?;
                false
            }
            Kind::Map(key, value) => {
                *key = self.find_successor(staging, plan, renamed, *key)?;
                *value = self.find_successor(staging, plan, renamed, *value)?;
                false
            }
            Kind::Function(params, result) => {
                for part in params.iter_mut().chain(result) {
                    *part = self.find_successor(staging, plan, renamed, *part)?;
                }
                false
            }
        };
        if is_weakened || parts.iter().any(|part| self.weakened.contains(part)) {
            self.weakened.insert(ty);
        }
        Some(staging.intern(kind))
    }
}

impl<'p> NewNames<'p> {
    fn of(plan: &'p Plan) -> Self {
        Self {
            enums: plan.by_alias(&plan.new.enums),
            structs: plan.by_alias(&plan.new.structs),
            renamed_interfaces: plan.by_alias(&plan.new.interfaces),
            interfaces: plan.new.interfaces.iter().map(|def| &def.symbol).collect(),
        }
    }

    /// The interface that takes the place of one of any earlier program.
    fn interface(&self, plan: &Plan, old: &Symbol) -> Option<Symbol> {
        let found = self.interfaces.get(plan.successor(old)).or_else(|| self.renamed_interfaces.get(&old.name));
        found.map(|&symbol| symbol.clone())
    }
}
