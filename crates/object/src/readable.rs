//! Parked values as scripts see them: finding one by its name, and making it a value of the running program.

use bpvm_bytecode::limits::VALUE_NESTING;
use bpvm_bytecode::{FieldPath, Name, written_name};
use hashbrown::HashMap;

use crate::{
    Array, Fault, Heap, Identity, Kind, Map, Object, ParkedFields, ParkedKey, ParkedValue, PlaceState, Struct,
    StructValue, TypeId, Typing, Value,
};

/// Forgetting a struct's parked field builds a new list of the others. This many bytes are enough for that.
const ROOM_TO_FORGET: usize = 16 << 10;

impl<'h> Value<'h> {
    /// A parked value in the types of the running program. Where its type is gone, it is plain data: a struct is a
    /// `[string: any]`, a variant is its name or, with fields, such a map that has its name under `"variant"`, and an
    /// array or map holds `any`.
    pub fn readable(&self, heap: &'h Heap) -> Result<Self, Fault> {
        Reader { heap, known: HashMap::new() }.value(self, 0)
    }
}

impl Typing<'_> {
    /// The type in which a map with such keys is read if its own is gone. There is none for keys of a struct that is gone.
    pub fn plain_map_kind(self, key: TypeId) -> Option<Kind> {
        let key = match self.heap.type_info(key).kind {
            _ if self.is_kept_up_to_date(key) => key,
            Kind::Enum => TypeId::STRING,
            Kind::Object(_) | Kind::Interface(_) => TypeId::OBJECT,
            Kind::Class(_) => TypeId::CLASS,
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any | Kind::Struct => return None,
            Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => return None,
            Kind::DataEnum | Kind::Optional(_) => return None,
        };
        Some(Kind::Map(key, TypeId::ANY))
    }

    /// Whether the program has a type, down to the interfaces in it. Reloads renew only the containers of such types.
    fn is_kept_up_to_date(self, ty: TypeId) -> bool {
        let info = self.heap.type_info(ty);
        match &info.kind {
            Kind::Interface(symbol) => self.schema().program().interfaces.iter().any(|def| def.symbol == *symbol),
            Kind::Array(_) | Kind::Map(..) | Kind::Function(..) | Kind::Optional(_) => {
                info.parts().into_iter().all(|part| self.is_kept_up_to_date(part))
            }
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any => true,
            Kind::Struct | Kind::Enum | Kind::DataEnum | Kind::Object(_) | Kind::Class(_) => self.is_current(ty),
        }
    }
}

impl<'h> Object<'h> {
    /// What a script's `parked(path)` gives.
    pub fn read_parked(self, path: &str) -> Result<Value<'h>, Fault> {
        match self.find_parked(path).filter(is_worth_showing) {
            Some(parked) => parked.value.readable(self.heap()),
            None => Ok(Value::None),
        }
    }

    /// What a script's `take_parked(path)` gives. The value is forgotten only if it could be read.
    pub fn take_parked(self, path: &str) -> Result<Value<'h>, Fault> {
        let (heap, value) = (self.heap(), self.read_parked(path)?);
        // The caller has yet to box the value, which must not fail for want of room once it is forgotten.
        heap.check_room(size_of_val(&*heap.identity_of(&value).1) + ROOM_TO_FORGET)?;
        self.forget_parked(&FieldPath::parse(path))?;
        Ok(value)
    }

    /// [`Object::find_parked_at`], for a path as a script or a `@was` writes it.
    pub fn find_parked(self, path: &str) -> Option<ParkedValue<'h>> {
        self.find_parked_at(&FieldPath::parse(path))
    }

    /// The value that is parked under a name, or under a path through struct properties, such as `stats.crit`. A renamed
    /// property or field answers to any of its names.
    pub fn find_parked_at(self, path: &[Name]) -> Option<ParkedValue<'h>> {
        let (block, mut values) = (self.block().ok()?, self.parked().values);
        if let Some(found) = position(&values, block.structure(), path) {
            return Some(values.swap_remove(found));
        }
        let (name, rest) = path.split_first()?;
        block.get(block.structure().known_as(name)?).ok()?.fields()?.find_parked_at(rest)
    }

    /// Forgets the value that [`Object::find_parked_at`] finds.
    pub fn forget_parked(self, path: &[Name]) -> Result<(), Fault> {
        let (block, mut parked) = (self.block()?, self.parked());
        if let Some(found) = position(&parked.values, block.structure(), path) {
            let forgotten = parked.values.remove(found);
            parked.values.extend(self.after_forgetting(forgotten));
            self.set_parked(parked);
        } else if let Some((name, rest)) = path.split_first()
            && let Some(property) = block.structure().known_as(name)
            && let Value::Struct(mut value) | Value::DataVariant(mut value) = block.get(property)?
            && value.find_parked_at(rest).is_some()
        {
            value.forget_parked(self.heap(), rest)?;
            block.set(property, &value.into_value())?;
        }
        Ok(())
    }

    /// Every parked value that [`Object::read_parked`] would give, each under its path.
    pub fn list_parked(self) -> Vec<(String, Value<'h>)> {
        let mut listed = Vec::new();
        list(self.parked().values, "", &mut listed);
        if let Ok(block) = self.block() {
            for property in block.structure().stored_properties() {
                if let Ok(Value::Struct(value) | Value::DataVariant(value)) = block.get(property) {
                    value.list_parked(&format!("{}.", property.written_name()), &mut listed);
                }
            }
        }
        listed
    }
}

impl<'h> StructValue<'h> {
    /// As [`Object::find_parked_at`].
    pub fn find_parked_at(&self, path: &[Name]) -> Option<ParkedValue<'h>> {
        let mut values = self.parked_values();
        if let Some(found) = position(&values, self.structure(), path) {
            return Some(values.swap_remove(found));
        }
        let (_, inner, rest) = self.inner(path)?;
        inner.find_parked_at(rest)
    }

    /// As [`Object::forget_parked`].
    pub fn forget_parked(&mut self, heap: &'h Heap, path: &[Name]) -> Result<(), Fault> {
        let mut values = self.parked_values();
        if let Some(found) = position(&values, self.structure(), path) {
            values.remove(found);
            self.set_parked(if values.is_empty() { None } else { Some(ParkedFields::new(heap, values)?) });
        } else if let Some((field, mut inner, rest)) = self.inner(path) {
            inner.forget_parked(heap, rest)?;
            self.set(field, &inner.into_value())?;
        }
        Ok(())
    }

    pub fn parked_values(&self) -> Vec<ParkedValue<'h>> {
        self.parked().map_or_else(Vec::new, ParkedFields::values)
    }

    /// The position and the value of the struct field that a path begins with, and the rest of the path.
    fn inner<'p>(&self, path: &'p [Name]) -> Option<(usize, Self, &'p [Name])> {
        let (name, rest) = path.split_first()?;
        let field = self.position(self.structure().known_as(name)?.name())?;
        Some((field, self.get(field).fields()?.clone(), rest))
    }

    fn list_parked(&self, prefix: &str, listed: &mut Vec<(String, Value<'h>)>) {
        list(self.parked_values(), prefix, listed);
        for (field, value) in self.structure().own_properties().iter().zip(self.fields()) {
            if let Some(inner) = value.fields() {
                inner.list_parked(&format!("{prefix}{}.", field.name()), listed);
            }
        }
    }
}

/// Whether a parked value says anything that its place and its default do not.
fn is_worth_showing(parked: &ParkedValue<'_>) -> bool {
    !(parked.is_untouched()
        || parked.is_held_converted()
        || parked.key.is_hosts_own()
        || matches!(parked.key, ParkedKey::Forgotten))
}

fn list<'h>(values: Vec<ParkedValue<'h>>, prefix: &str, listed: &mut Vec<(String, Value<'h>)>) {
    let touched = values.into_iter().filter(is_worth_showing);
    listed.extend(touched.map(|parked| (format!("{prefix}{}", written_name(&parked.key.spell())), parked.value)));
}

/// The newest of the values that are parked under a name, or else under another name of the same place.
fn position(values: &[ParkedValue<'_>], structure: &Struct, path: &[Name]) -> Option<usize> {
    if path.is_empty() {
        return None;
    }
    let name = &FieldPath::spell(path);
    let newest = |is_wanted: &dyn Fn(&ParkedValue<'_>) -> bool| {
        values.iter().rposition(|parked| !parked.key.is_hosts_own() && is_wanted(parked))
    };
    let named = |name: &Name| newest(&|parked| parked.key.spell() == *name);
    let once_named = || newest(&|parked| parked.was.contains(name));
    let under_another_name = || {
        let property = structure.known_as(name)?;
        std::iter::once(property.name()).chain(&property.annotations().was).find_map(named)
    };
    let hidden = || newest(&|parked| written_name(&parked.key.spell()) == &**name);
    named(name).or_else(once_named).or_else(under_another_name).or_else(hidden)
}

struct Reader<'h> {
    heap: &'h Heap,
    /// What has been read already, so that shared parts stay shared and a cycle ends.
    known: HashMap<Identity, Value<'h>>,
}

impl<'h> Reader<'h> {
    fn value(&mut self, value: &Value<'h>, depth: usize) -> Result<Value<'h>, Fault> {
        let heap = self.heap;
        if depth > VALUE_NESTING {
            return Err(Fault::TooDeep);
        }
        if let Some(known) = self.known.get(&heap.identity_of(value)) {
            return Ok(known.clone());
        }
        Ok(match value {
            &Value::Class(class) => Value::Class(heap.schema.surviving(class)),
            &Value::Function(function) if !function.exists() => Value::None,
            &Value::Variant(ty, position) if !heap.typing().is_current(ty) => {
                heap.string(&heap.type_info(ty).enumeration().variants[position as usize].name)?
            }
            Value::Struct(fields) | Value::DataVariant(fields) => {
                let read = self.fields(fields, depth)?;
                self.known.entry(heap.identity_of(value)).or_insert(read).clone()
            }
            // Every reload brings the contents of an array or map up to date, as long as the program has its type.
            &Value::Array(array) if !heap.typing().is_kept_up_to_date(array.ty()) => {
                let plain = Array::new(heap, TypeId::ANY_ARRAY, array.len())?;
                self.known.insert(heap.identity_of(value), Value::Array(plain));
                for (index, element) in array.iter().enumerate() {
                    plain.push(&self.value(&array.parked_at(index).unwrap_or(element), depth + 1)?)?;
                }
                Value::Array(plain)
            }
            &Value::Map(map) if !heap.typing().is_kept_up_to_date(map.ty()) => self.entries(map, depth)?,
            Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => value.clone(),
            Value::Variant(..) | Value::Object(_) | Value::Array(_) | Value::Map(_) | Value::Function(_) => {
                value.clone()
            }
        })
    }

    /// The struct or variant itself if it is well typed throughout, and otherwise its fields by name.
    fn fields(&mut self, value: &StructValue<'h>, depth: usize) -> Result<Value<'h>, Fault> {
        let heap = self.heap;
        let (mut fields, mut is_well_typed) = (Vec::new(), heap.typing().is_current(value.ty()));
        for (field, held) in value.structure().own_properties().iter().zip(value.fields()) {
            let read = self.value(&held, depth + 1)?;
            is_well_typed &= read.is(&held) && heap.fits(&held, field.ty);
            fields.push((field.name(), read));
        }
        if is_well_typed {
            return Ok(value.clone().into_value());
        }
        let plain = Map::new(heap, TypeId::ANY_BY_NAME)?;
        if let Some(position) = value.variant() {
            let name = heap.string(&heap.type_info(value.ty()).enumeration().variants[position as usize].name)?;
            if fields.is_empty() && value.parked().is_none() {
                return Ok(name);
            }
            plain.insert(&heap.string("variant")?, &name)?;
        }
        for (name, field) in fields {
            plain.insert(&heap.string(name)?, &field)?;
        }
        // What is parked inside it could not be reached in any other way.
        for parked in value.parked_values().iter().filter(|parked| !matches!(parked.place, PlaceState::Reassigned)) {
            plain.insert(&heap.string(&parked.key.spell())?, &self.value(&parked.value, depth + 1)?)?;
        }
        Ok(Value::Map(plain))
    }

    /// A map with `any` for its values, or where its keys cannot be those of one, an array of `[key, value]`.
    fn entries(&mut self, map: Map<'h>, depth: usize) -> Result<Value<'h>, Fault> {
        let heap = self.heap;
        let ty = heap.typing().plain_map_kind(map.entry_types().0).and_then(|kind| heap.types.find(&kind));
        let plain = match ty {
            Some(ty) => Value::Map(Map::new(heap, ty)?),
            None => Value::Array(Array::new(heap, TypeId::ANY_ARRAY, map.len())?),
        };
        self.known.insert(heap.identity_of(&Value::Map(map)), plain.clone());
        let children = Value::Map(map).children_with_parked();
        let keys_and_values: Vec<_> =
            children.map(|child| self.value(&child.parked_or_value(), depth + 1)).collect::<Result<_, _>>()?;
        let (entries, _) = keys_and_values.as_chunks::<2>();
        if let Value::Map(plain) = plain {
            let fits = entries.iter().all(|[key, _]| !key.is_none() && heap.fits(key, plain.entry_types().0));
            if fits {
                entries.iter().try_for_each(|[key, value]| plain.insert(key, value))?;
            }
            // Two removed classes can fall back to the same ancestor. As keys they would collide, and an entry would be lost.
            if plain.len() == entries.len() {
                return Ok(Value::Map(plain));
            }
        }
        let pairs = if let Value::Array(pairs) = plain { pairs } else { Array::new(heap, TypeId::ANY_ARRAY, 0)? };
        for entry in entries {
            pairs.push(&Value::Array(Array::collect(heap, TypeId::ANY_ARRAY, entry.iter().cloned().map(Ok))?))?;
        }
        Ok(Value::Array(pairs))
    }
}
