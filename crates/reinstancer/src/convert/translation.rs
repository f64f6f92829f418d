//! What each type, field, variant and function of any earlier program is in the staged one.
//!
//! It covers every type that the heap still knows, and not only the installed program's, because a parked value may be
//! many reloads old. The types are worked out before any value is touched, as interning one needs the heap mutably.

use std::cell::RefCell;
use std::rc::Rc;

use bpvm_bytecode::{Annotations, KeyUse, Name, Origin, Symbol};
use bpvm_object::{
    ClassId, Fault, FunctionValue, Heap, Kind, Root, Schema, Selector, Staging, Struct, StructValue, TypeId, TypeInfo,
    Typing, Value,
};
use hashbrown::{HashMap, HashSet};

use super::function_names::FunctionNames;
use crate::plan::{Plan, declared_name, pair_declarations};

/// For each field of a new struct or variant, the position of the old one's field that it continues.
type FieldSources = Rc<[Option<usize>]>;

#[derive(Default)]
pub(crate) struct Translation {
    /// By [`TypeId::index`]. A type that is gone has none.
    successors: Vec<Option<TypeId>>,
    /// The types whose successor has an ancestor or `Object` in place of a class or interface that is gone.
    weakened: HashSet<TypeId>,
    /// Whether the types of programs before the installed one have successors.
    reaches_back: bool,
    /// By an earlier version of an enum that has no data left: that enum. Converting to it looks inside no value, so any reload may.
    bare_enums: HashMap<TypeId, TypeId>,
    /// The removed classes that a late `@was` has claimed.
    claimed: HashSet<ClassId>,
    /// By [`TypeId::index`]: whether a value in a place of this type may have to change.
    affected: Vec<bool>,
    /// By the addresses of an old and a new struct or variant.
    field_sources: RefCell<HashMap<[*const Struct; 2], FieldSources>>,
    /// The defaults of the fields of each new struct, and of each new variant by its position.
    field_defaults: HashMap<(TypeId, Option<u32>), Vec<Root>>,
    /// By an old and a new enum: the new position of each old variant.
    variants: RefCell<HashMap<[TypeId; 2], Vec<Option<u32>>>>,
    /// By an old and a new type: whether they are instances of one generic.
    siblings: RefCell<HashMap<[TypeId; 2], bool>>,
    functions: FunctionNames,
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
        translation.functions = FunctionNames::new(staging, plan);
        let types: Vec<_> = staging.heap().type_ids().collect();
        let renamed = NewNames::of(plan);
        let successors: Vec<_> =
            types.iter().map(|&ty| translation.find_successor(staging, plan, &renamed, ty)).collect();
        for (&old, _) in types.iter().zip(&successors).filter(|(_, new)| new.is_none()) {
            let (heap, info) = (staging.heap(), staging.heap().type_info(old));
            let namesake =
                symbol_of(info).filter(|_| info.kind == Kind::DataEnum).and_then(|it| staging.schema().type_id(it));
            let bare = namesake.filter(|&new| !translation.reaches_back && heap.type_info(new).kind == Kind::Enum);
            translation.bare_enums.extend(bare.map(|new| (old, new)));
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
            translation.prepare_members(staging, old, new)?;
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

    /// A struct or a variant of the new program with every field at its default. It shares those defaults.
    pub fn defaults_of<'h>(
        &self,
        typing: Typing<'h>,
        ty: TypeId,
        variant: Option<u32>,
    ) -> Result<Option<Value<'h>>, Fault> {
        let Some(defaults) = self.field_defaults.get(&(ty, variant)) else { return Ok(None) };
        let fields = defaults.iter().map(|default| typing.heap().get(default));
        Ok(Some(match variant {
            Some(variant) => Value::DataVariant(typing.new_variant(ty, variant, fields)?),
            None => Value::Struct(typing.new_struct(ty, fields)?),
        }))
    }

    /// Whether a new type is the successor of an old one, or another instance of the same generic struct or enum.
    #[inline]
    pub fn converts(&self, heap: &Heap, old: TypeId, new: TypeId) -> bool {
        self.successor_of_value(old) == Some(new)
            || *self.siblings.borrow_mut().entry([old, new]).or_insert_with(|| {
                are_siblings(heap.type_info(self.successor(old).unwrap_or(old)), heap.type_info(new))
            })
    }

    #[inline]
    pub fn successor(&self, ty: TypeId) -> Option<TypeId> {
        self.successors[ty.index()]
    }

    /// The type that a value of an old type takes where any will do.
    #[inline]
    pub fn successor_of_value(&self, ty: TypeId) -> Option<TypeId> {
        self.successor(ty).or_else(|| self.bare_enums.get(&ty).copied())
    }

    /// Whether a value in a place of this type may have to change. What is inside an array or map does not count, as
    /// that changes in place.
    pub fn affects(&self, ty: TypeId) -> bool {
        self.affected[ty.index()]
    }

    pub fn field_sources(&self, old: &Struct, new: &Struct) -> FieldSources {
        let mut known = self.field_sources.borrow_mut();
        let sources = known.entry([old, new].map(std::ptr::from_ref)).or_insert_with(|| {
            let [old, new] = [old, new].map(|structure| structure.own_properties().iter().map(|field| &field.def));
            pair_declarations(old, new).into()
        });
        sources.clone()
    }

    /// The default of a field of a struct or a variant of the new program.
    pub fn field_default(&self, new: &StructValue<'_>, position: usize) -> &Root {
        &self.field_defaults[&(new.ty(), new.variant())][position]
    }

    /// The position that a variant of an old enum has in a new one.
    pub fn variant(&self, heap: &Heap, old: TypeId, position: u32, new: TypeId) -> Option<u32> {
        let mut known = self.variants.borrow_mut();
        let positions = known.entry([old, new]).or_insert_with(|| {
            let [before, after] = [old, new].map(|ty| &heap.type_info(ty).enumeration().variants);
            let mut positions = vec![None; before.len()];
            for (source, position) in pair_declarations(before.iter(), after.iter()).into_iter().zip(0..) {
                if let Some(source) = source {
                    positions[source] = Some(position);
                }
            }
            positions
        });
        positions[position as usize]
    }

    /// The name and type that a function value other than a closure has in the new program.
    pub fn function(&self, typing: Typing<'_>, value: FunctionValue<'_>) -> Option<(Selector, TypeId)> {
        self.functions.find(typing, value)
    }

    /// The name under which a function value is parked, if that is not its own.
    pub fn parked_name(&self, heap: &Heap, value: FunctionValue<'_>) -> Option<Selector> {
        self.functions.parked_name(heap, value)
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
                Kind::Struct | Kind::DataEnum if recheck.anything && info.parked_word().is_some() => true,
                Kind::Struct | Kind::DataEnum | Kind::Optional(_) => info
                    .parts()
                    .into_iter()
                    .any(|field| crate::stack::recurse(|| self.find_affected(heap, recheck, field, known))),
                Kind::Array(_) | Kind::Map(..) => recheck.containers,
                Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Enum => false,
            };
        *known[ty.index()].insert(is_affected)
    }

    fn prepare_members(&mut self, staging: &mut Staging<'_>, old: TypeId, new: TypeId) -> Result<(), Fault> {
        let (before, after) = (staging.heap().type_info(old), staging.heap().type_info(new));
        if old != new {
            // A parked variant keeps this type, which has to find the enum even after its `@was` is gone.
            if is_enum(before) && symbol_of(before) != symbol_of(after) {
                staging.rename_earlier_enum(old, new);
            }
            return Ok(());
        }
        let mut structures: Vec<_> = after.variants().iter().cloned().zip((0..).map(Some)).collect();
        structures.extend((after.kind == Kind::Struct).then(|| (after.structure().clone(), None)));
        for (structure, variant) in structures {
            let defaults =
                structure.own_properties().iter().map(|field| staging.constant(field.ty, &field.def.default));
            self.field_defaults.insert((new, variant), defaults.collect::<Result<_, _>>()?);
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
            // The name may have gone to a type of another kind in between.
            let was_of_this_kind = || match is_enum(info) {
                true => plan.old.enums.iter().any(|def| def.symbol == *symbol),
                false => plan.old.structs.iter().any(|def| def.symbol == *symbol),
            };
            let symbol = match plan.successors().get(symbol) {
                Some(successor) => successor,
                // It may have left its name to another.
                None if is_script && plan.is_removed(None, &symbol.name) && was_of_this_kind() => return None,
                None => symbol,
            };
            let by_alias = || renamed.enums.get(&symbol.name).or(renamed.structs.get(&symbol.name));
            let found = schema.type_id(symbol).or_else(|| schema.type_id(by_alias()?));
            // A parked value that could not be converted, as a map's key may not be, has missed the renames since.
            let by_former_name =
                || plan.former_names.get(&symbol.name).filter(|_| is_script).cloned().map(Symbol::script);
            let found = found.or_else(|| schema.type_id(&by_former_name()?));
            // Between a save and now, a type may have moved into the host or out of it. `Quat` does when a host first uses it.
            let other_origin =
                Symbol::new(if is_script { Origin::Native } else { Origin::Script }, symbol.name.clone());
            let found = found.or_else(|| schema.type_id(&other_origin).filter(|_| plan.options.is_restore));
            found.filter(|&found| is_enum(heap.type_info(found)) == is_enum(info))
        };
        let (parts, mut kind) = (info.parts(), info.kind.clone());
        let is_weakened = match &mut kind {
            Kind::Struct if info.is_record() => return None,
            Kind::Struct => return named(&info.structure().symbol),
            Kind::Enum | Kind::DataEnum => return named(&info.enumeration().symbol),
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any => return Some(ty),
            Kind::Object(class) | Kind::Class(class) => {
                !self.has_class(schema, std::mem::replace(class, schema.surviving(*class)))
            }
            Kind::Interface(symbol) => {
                let successor = renamed.interface(plan, symbol);
                kind = successor.clone().map_or(Kind::Object(ClassId::OBJECT), Kind::Interface);
                successor.is_none()
            }
            Kind::Array(element) | Kind::Optional(element) => {
                *element = self.find_successor(staging, plan, renamed, *element)?;
                false
            }
            Kind::Map(key, value) => {
                let successor = self.find_successor(staging, plan, renamed, *key);
                *key = successor.filter(|&new| new == *key || can_be_key(staging.heap(), new))?;
                *value = self.find_successor(staging, plan, renamed, *value)?;
                false
            }
            Kind::Function(params, result, _) => {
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

/// The symbol of a struct or an enum.
pub(super) fn symbol_of(info: &TypeInfo) -> Option<&Symbol> {
    declaration_of(info).map(|(symbol, _)| symbol)
}

fn declaration_of(info: &TypeInfo) -> Option<(&Symbol, &Annotations)> {
    if is_enum(info) {
        return Some((&info.enumeration().symbol, &info.enumeration().annotations));
    }
    (info.kind == Kind::Struct).then(|| (&info.structure().symbol, info.structure().annotations()))
}

fn can_be_key(heap: &Heap, ty: TypeId) -> bool {
    let info = heap.type_info(ty);
    let has_good_fields = || info.parts().into_iter().all(|field| crate::stack::recurse(|| can_be_key(heap, field)));
    info.kind.info().key != KeyUse::Never && (!info.is_inline() || has_good_fields())
}

fn is_enum(info: &TypeInfo) -> bool {
    matches!(info.kind, Kind::Enum | Kind::DataEnum)
}

/// Whether two structs or two enums come from one generic declaration, or from one that an edit has made generic.
fn are_siblings(old: &TypeInfo, new: &TypeInfo) -> bool {
    let (Some((before, old_marks)), Some((after, marks))) = (declaration_of(old), declaration_of(new)) else {
        return false;
    };
    let [old_name, name] = [before, after].map(Symbol::without_type_arguments);
    let has_mark =
        |annotations: &Annotations, name: &str| annotations.was.iter().any(|mark| declared_name(mark) == name);
    is_enum(old) == is_enum(new)
        && (before.origin, after.origin) == (Origin::Script, Origin::Script)
        && (before.is_instance() || after.is_instance())
        && (old_name == name || has_mark(marks, old_name) || has_mark(old_marks, name))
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
