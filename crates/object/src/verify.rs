//! Checks that the heap is well typed: everything that a script could reach fits the place that holds it, and is of a
//! type, class or function that the installed program has. Self-checks run it after a reload.

use hashbrown::HashSet;

use crate::sharing::Identity;
use crate::{Block, Field, FunctionValue, Heap, Kind, Storage, TypeId, Typing, Value};

impl Heap {
    /// Describes the first value that is not well typed, if there is one.
    pub fn verify(&self) -> Result<(), String> {
        self.typing().verify()
    }
}

impl Typing<'_> {
    /// [`Heap::verify`], under these rules.
    pub fn verify(self) -> Result<(), String> {
        let heap = self.heap;
        let mut verifier =
            Verifier { heap, typing: self, seen: HashSet::new(), seen_structs: HashSet::new(), work: Vec::new() };
        for class in heap.schema.classes() {
            verifier.block(heap.defaults(class.id))?;
        }
        verifier.work.push(Value::Object(heap.globals()));
        heap.roots().iter().try_for_each(|root| verifier.place(TypeId::ANY, heap.get(root)))?;
        while let Some(value) = verifier.work.pop() {
            verifier.contents(value)?;
        }
        Ok(())
    }
}

struct Verifier<'h> {
    heap: &'h Heap,
    typing: Typing<'h>,
    seen: HashSet<u64>,
    /// Those held by an `any`, which can be shared.
    seen_structs: HashSet<Identity>,
    work: Vec<Value<'h>>,
}

impl<'h> Verifier<'h> {
    fn place(&mut self, ty: TypeId, value: Value<'h>) -> Result<(), String> {
        let typing = self.typing;
        let is_current = match &value {
            Value::Class(class) => typing.schema().get_class(*class).is_some(),
            other => other.own_type().is_none_or(|own| typing.is_current(own)),
        };
        if !is_current {
            return Err(format!("a `{}` of an earlier program is still in use", typing.type_name_of(&value)));
        }
        if !typing.fits(&value, ty) {
            return Err(typing.mismatch(ty, &value).to_string());
        }
        let is_new = match &value {
            Value::Object(object) => self.seen.insert(object.word()),
            Value::Array(array) => self.seen.insert(array.word()),
            Value::Map(map) => self.seen.insert(map.word()),
            Value::Struct(value) => ty != TypeId::ANY || self.seen_structs.insert(value.identity()),
            Value::Function(_) => true,
            _ => false,
        };
        self.work.extend(is_new.then_some(value));
        Ok(())
    }

    fn contents(&mut self, value: Value<'h>) -> Result<(), String> {
        match value {
            Value::Object(object) => {
                let class = object.class();
                if !self.heap.schema.get_class(class.id).is_some_and(|installed| std::ptr::eq(installed, class)) {
                    return Err("an object points at a class that is not installed".into());
                }
                object.block().map_or(Ok(()), |block| self.block(block))?;
                // Reading one gives a script whatever in it seems to be of this program, so that had better be so.
                let heap = self.heap;
                let mut readable = object.parked().values.into_iter().filter_map(|it| heap.readable(&it.value).ok());
                readable.try_for_each(|value| self.place(TypeId::ANY, value))
            }
            Value::Array(array) if matches!(array.element().kind, Kind::Bool | Kind::Int | Kind::Float) => Ok(()),
            Value::Array(array) => array.iter().try_for_each(|element| self.place(array.element_type(), element)),
            Value::Map(map) => map.iter().try_for_each(|(key, value)| {
                let (key_type, value_type) = map.entry_types();
                self.place(key_type, key.clone())?;
                if !map.get(&key).is_ok_and(|found| found.is_some_and(|found| found.is(&value))) {
                    return Err("a map cannot find one of its keys".into());
                }
                self.place(value_type, value)
            }),
            Value::Struct(value) => {
                let mut fields = value.structure().own_properties().iter().zip(value.fields());
                fields.try_for_each(|(field, value)| self.place(field.ty, value))
            }
            Value::Function(function) if !value.is_none() => self.function(function),
            _ => Ok(()),
        }
    }

    fn block(&mut self, block: Block<'h>) -> Result<(), String> {
        // The other kinds of storage hold nothing that could be ill typed, or are checked as they are read.
        let is_checked = |storage| matches!(storage, Storage::Script | Storage::Object);
        for property in block.structure().properties().filter(|property| is_checked(property.storage)) {
            let value = block.get(property).map_err(|fault| fault.to_string());
            let checked = value.and_then(|value| self.place(property.ty, value));
            checked.map_err(|cause| format!("{}.{}: {cause}", block.structure().name(), property.name()))?;
        }
        Ok(())
    }

    fn function(&mut self, value: FunctionValue<'h>) -> Result<(), String> {
        if let Some(receiver) = value.receiver() {
            self.place(TypeId::ANY, Value::Object(receiver))?;
        }
        if self.heap.has_function(value) {
            return Ok(());
        }
        Err(format!("there is no function `{}` of type `{}`", value.name(), self.heap.describe(value.ty())))
    }
}
