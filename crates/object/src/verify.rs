//! Checks that the heap is well typed: everything that a script could reach fits the place that holds it, and is of a
//! type, class or function that the installed program has. Self-checks run it after a reload that reaches
//! beyond the globals.

use hashbrown::HashSet;

use crate::sharing::Identity;
use crate::{Block, Class, Heap, Kind, Object, Property, Storage, TypeId, Typing, Value};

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
        self.verify_layouts()?;
        let mut verifier =
            Verifier { heap, typing: self, seen: HashSet::new(), seen_boxes: HashSet::new(), work: Vec::new() };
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

    /// Layouts outlast the edits that do not concern them. One that was kept by mistake has the id of an earlier type.
    fn verify_layouts(self) -> Result<(), String> {
        let schema = self.schema();
        let structs = schema.program().structs.iter().filter_map(|def| schema.type_id(&def.symbol));
        let structs = structs.map(|ty| self.heap.types[ty].structure());
        let enums = schema.program().enums.iter().filter_map(|def| schema.type_id(&def.symbol));
        let variants = enums.flat_map(|ty| self.heap.types[ty].variants());
        for structure in structs.chain(variants).chain(schema.classes().map(Class::structure)) {
            let is_outdated = |property: &&Property| self.find_type(&property.def.ty) != Some(property.ty);
            if let Some(property) = structure.own_properties().iter().find(is_outdated) {
                return Err(format!("{}.{} has the type of an earlier program", structure.name(), property.name()));
            }
        }
        Ok(())
    }
}

struct Verifier<'h> {
    heap: &'h Heap,
    typing: Typing<'h>,
    seen: HashSet<u64>,
    /// The values that an `any` holds in a box, which can be shared.
    seen_boxes: HashSet<Identity>,
    work: Vec<Value<'h>>,
}

impl<'h> Verifier<'h> {
    fn place(&mut self, ty: TypeId, value: Value<'h>) -> Result<(), String> {
        let typing = self.typing;
        let is_current = match (&value, value.own_type()) {
            (Value::Class(class), _) => typing.schema().get_class(*class).is_some(),
            (_, own) => own.is_none_or(|own| typing.is_current(own)),
        };
        if !is_current {
            return Err(format!("a `{}` of an earlier program is still in use", typing.type_name_of(&value)));
        }
        if !typing.fits(&value, ty) {
            return Err(typing.mismatch(ty, &value).to_string());
        }
        let is_new = if let Value::Object(object) = value {
            self.seen.insert(object.word())
        } else if let Some(container) = value.as_container() {
            self.seen.insert(container.word())
        } else if let Value::Function(function) = value
            && function.is_closure()
        {
            self.seen.insert(function.word())
        } else {
            // Only an `any` can share anything else.
            ty != TypeId::ANY || self.seen_boxes.insert(self.heap.identity_of(&value))
        };
        if is_new {
            self.work.push(value);
        }
        Ok(())
    }

    fn contents(&mut self, value: Value<'h>) -> Result<(), String> {
        if let Value::Object(object) = value {
            return self.object(object);
        }
        if let Value::Array(array) = value
            && matches!(array.element().kind, Kind::Bool | Kind::Int | Kind::Float)
        {
            return Ok(());
        }
        if let Value::Map(map) = value
            && !map.iter().all(|(key, value)| map.get(&key).is_ok_and(|found| found.is_some_and(|it| it.is(&value))))
        {
            return Err("a map cannot find one of its keys".into());
        }
        if let Value::Function(function) = value
            && !value.is_none()
            && !function.exists()
        {
            let ty = self.heap.typing().describe(function.ty());
            return Err(format!("there is no function `{}` of type `{ty}`", function.name()));
        }
        // A closure that equals `none` is never called, so an edit need not bring its captures up to date.
        if value.is_none() {
            return Ok(());
        }
        value.children().try_for_each(|child| self.place(child.ty, child.value))
    }

    fn object(&mut self, object: Object<'h>) -> Result<(), String> {
        let (heap, class) = (self.heap, object.class());
        if !heap.schema.get_class(class.id).is_some_and(|installed| std::ptr::eq(installed, class)) {
            return Err("an object points at a class that is not installed".into());
        }
        if let Ok(block) = object.block() {
            self.block(block)?;
        }
        // A script that reads a parked value gets those parts of it that have current types as they are, so they have to
        // be well typed too.
        let mut readable = object.parked().values.into_iter().filter_map(|it| it.value.readable(heap).ok());
        readable.try_for_each(|value| self.place(TypeId::ANY, value))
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
}
