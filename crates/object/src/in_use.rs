//! Finds the declarations that the values on a heap name. A program has an instance of a generic declaration only while
//! something uses it, and these are the uses that its source does not show.

use bpvm_bytecode::Name;
use hashbrown::HashSet;

use crate::{ClassId, FunctionValue, Heap, Identity, Kind, Object, ParkedValue, Storage, TypeId, Value};

impl Heap {
    /// The name of each class, struct, enum and function that some value is of, parked values included. The installed program
    /// may lack some of them. It takes time in proportion to all that the roots reach.
    pub fn names_in_use(&self) -> HashSet<Name> {
        let (names, types, classes, seen, work) = Default::default();
        let mut search = Search { heap: self, names, types, classes, seen, work };
        search.add(Value::Object(self.globals()));
        for root in self.roots() {
            search.add(self.get(&root));
            search.add_all(self.parked_in_root(&root));
        }
        while let Some(value) = search.work.pop() {
            search.open(&value);
        }
        let Search { mut names, types, classes, .. } = search;
        names.extend(classes.into_iter().map(|class| self.schema.class_symbol(class).name.clone()));
        for info in types.into_iter().map(|ty| &self.types[ty]) {
            names.extend((info.kind == Kind::Struct).then(|| info.structure().name().clone()));
            let is_enum = matches!(info.kind, Kind::Enum | Kind::DataEnum);
            names.extend(is_enum.then(|| info.enumeration().symbol.name.clone()));
        }
        names
    }
}

struct Search<'h> {
    heap: &'h Heap,
    /// Those of functions.
    names: HashSet<Name>,
    types: HashSet<TypeId>,
    classes: HashSet<ClassId>,
    seen: HashSet<Identity>,
    /// The values whose contents have yet to be looked at.
    work: Vec<Value<'h>>,
}

impl<'h> Search<'h> {
    fn add(&mut self, value: Value<'h>) {
        if let Some(ty) = value.own_type() {
            self.add_type(ty);
        }
        match value {
            Value::Class(class) => _ = self.classes.insert(class),
            Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) | Value::Variant(..) => {}
            Value::Struct(ref vector) if vector.ty().is_vector() => {}
            Value::Struct(_)
            | Value::DataVariant(_)
            | Value::Object(_)
            | Value::Array(_)
            | Value::Map(_)
            | Value::Function(_) => {
                if !value.is_none() && self.seen.insert(self.heap.identity_of(&value)) {
                    self.work.push(value);
                }
            }
        }
    }

    fn add_all(&mut self, values: impl IntoIterator<Item = Value<'h>>) {
        values.into_iter().for_each(|value| self.add(value));
    }

    fn add_parked(&mut self, parked: &[ParkedValue<'h>]) {
        self.add_all(parked.iter().flat_map(ParkedValue::parts).cloned());
    }

    /// An empty `[Pool<Shot>]` needs that class too.
    fn add_type(&mut self, ty: TypeId) {
        if self.types.contains(&ty) {
            return;
        }
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            if self.types.insert(ty) {
                let info = &self.heap.types[ty];
                if let Kind::Object(class) | Kind::Class(class) = info.kind {
                    self.classes.insert(class);
                }
                pending.extend(info.parts());
            }
        }
    }

    fn open(&mut self, value: &Value<'h>) {
        if let Value::Object(object) = *value {
            return self.open_object(object);
        }
        if let Value::Function(function) = *value {
            self.open_function(function);
        }
        if let Some(fields) = value.parked_fields() {
            self.add_parked(&fields.values());
        }
        self.add_all(value.original().map(|original| original.container));
        let is_plain = |ty| matches!(self.heap.types[ty].kind, Kind::Bool | Kind::Int | Kind::Float | Kind::String);
        if matches!(value, Value::Array(array) if is_plain(array.element_type()) && !array.has_parked()) {
            return;
        }
        for child in value.children_with_parked() {
            self.add(child.value);
            self.add_all(child.parked);
        }
    }

    fn open_object(&mut self, object: Object<'h>) {
        let parked = object.parked();
        self.classes.extend([object.class().id].into_iter().chain(parked.former_class));
        self.add_parked(&parked.values);
        let Ok(block) = object.block() else { return };
        // To read a Rust string would copy it to the heap.
        let properties = block.structure().stored_properties().filter(|it| it.storage != Storage::RustString);
        self.add_all(properties.filter_map(|property| block.get(property).ok()));
    }

    fn open_function(&mut self, function: FunctionValue<'h>) {
        if function.is_closure() || function.receiver().is_none() {
            self.names.insert(function.name().clone());
        }
        let parked = function.parked();
        self.names.extend(parked.origin.map(|origin| origin.function.name.clone()));
        self.add_all(parked.variables.into_iter().map(|(_, value)| value));
    }
}
