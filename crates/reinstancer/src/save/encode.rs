//! Writes values. What is shared or deeply nested goes in one of the [tables](super::tables) and is written as its
//! number, so how deeply this recurses depends on the program's types and constants, and never on its data.

use std::rc::Rc;

use bpvm_bytecode::{Name, Origin, hidden_name};
use bpvm_object::{
    ClassId, Container, FunctionValue, Heap, Kind, Natives, Object, Property, StructValue, TypeId, Value,
};
use hashbrown::HashMap;

use super::collections::try_push;
use super::describe::Describer;
use super::opaque_texts::OpaqueTexts;
use super::reach::{Reached, is_box};
use super::tables::{Boxed, Tables};
use super::writer::{Writable, Writer};
use super::{PARKED_FIELDS, Result, VARIANT};
use crate::convert::{MAY_MOVE, reuser};
use crate::stack::recurse;

/// An array or map that is nested this deeply goes in its table, shared or not, which keeps any chain flat.
const CONTAINER_DEPTH: usize = 16;
/// The same for a box. Each link of a chain is two levels, and a save keeps in memory only the links that are in the table.
const BOX_DEPTH: usize = 48;

/// The document and the table, which every entry of a table is inside.
const ENTRY_DEPTH: usize = 2;

pub(super) struct Encoder<'r, 'h> {
    pub heap: &'h Heap,
    pub natives: &'r Natives,
    pub opaque: OpaqueTexts,
    pub reached: &'r Reached<'h>,
    pub out: Writer<'r>,
    pub describer: Describer<'h>,
    pub tables: Tables<'h>,
    /// By class: each property that is saved, and its default.
    pub saved_properties: HashMap<ClassId, Rc<[(&'h Property, Value<'h>)]>>,
    /// Set while a default is written, which is a tree and refers to no table but that of the closures.
    is_default: bool,
}

impl<'r, 'h> Encoder<'r, 'h> {
    /// It starts out with a silent writer, for the dry run.
    pub fn new(heap: &'h Heap, natives: &'r Natives, reached: &'r Reached<'h>, opaque: OpaqueTexts) -> Self {
        Self {
            heap,
            natives,
            opaque,
            reached,
            out: Writer::silent(0),
            describer: Describer::new(heap),
            tables: Tables::new(),
            saved_properties: HashMap::new(),
            is_default: false,
        }
    }

    /// Whether this is the dry run, and values of a type have nothing for it to find.
    pub fn can_skip(&self, ty: TypeId) -> bool {
        self.out.is_silent() && [TypeId::BOOL, TypeId::INT, TypeId::FLOAT, TypeId::STRING].contains(&ty)
    }

    /// [`Writer::list`], for items that hold values.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.out.begin_list()?;
        items.into_iter().try_for_each(|item| write(self, item))?;
        self.out.end()
    }

    pub fn default(&mut self, value: &Value<'h>, ty: TypeId) -> Result<()> {
        self.is_default = true;
        let written = self.value(value, ty, 0);
        self.is_default = false;
        written
    }

    /// A value in a place of type `any`.
    pub fn any(&mut self, value: &Value<'h>) -> Result<()> {
        self.value(value, TypeId::ANY, 0)
    }

    /// A value in a place of type `ty`.
    pub fn value(&mut self, value: &Value<'h>, ty: TypeId, depth: usize) -> Result<()> {
        let ty = self.heap.required(ty);
        match value {
            _ if value.is_none() => self.out.null(),
            _ if self.heap.type_info(ty).kind == Kind::Any => self.held(value, false, depth),
            Value::None => self.out.null(),
            Value::Bool(value) => self.out.put(*value),
            Value::Int(value) => self.out.put(*value),
            Value::Float(value) => self.out.put(*value),
            Value::String(text) if !self.is_default && self.reached.is_shared_text(*text) => {
                self.out.put(self.tables.strings.add(*text)?)
            }
            Value::String(text) => self.out.put(text.as_str()),
            Value::Variant(ty, at) => self.out.put(&self.heap.type_info(*ty).enumeration().variants[*at as usize].name),
            Value::Object(object) => self.out.put(*object),
            Value::Class(class) => self.out.put(&self.describer.class_key(*class)),
            Value::Struct(value) if value.ty().is_vector() => {
                self.list(value.fields(), |this, axis| this.value(&axis, TypeId::FLOAT, depth))
            }
            Value::Struct(value) | Value::DataVariant(value) => recurse(|| self.fields(value, depth)),
            Value::Function(function) => self.function(*function),
            Value::Array(array) => self.container(Container::Array(*array), ty, depth),
            Value::Map(map) => self.container(Container::Map(*map), ty, depth),
        }
    }

    /// What an `any` holds, which is not `none`.
    fn held(&mut self, value: &Value<'h>, is_shared: bool, depth: usize) -> Result<()> {
        match value {
            Value::Object(object) => self.record_of("object", *object),
            Value::Struct(fields) | Value::DataVariant(fields)
                if !self.is_default
                    && is_box(self.heap, value)
                    && (is_shared || depth >= BOX_DEPTH || self.reached.holds_shared_box(self.heap, fields)) =>
            {
                let number = self.box_number(Boxed::Struct(fields.clone()))?;
                self.record_of("box", number)
            }
            _ => self.with_type(value, depth),
        }
    }

    /// A value that has a type of its own, with that.
    pub fn with_type(&mut self, value: &Value<'h>, depth: usize) -> Result<()> {
        let Some(ty) = value.own_type() else { return self.out.null() };
        self.out.begin_record()?;
        self.out.entry("$type", &self.describer.spell(ty))?;
        self.out.key("value")?;
        self.value(value, ty, depth + 1)?;
        self.out.end()
    }

    fn record_of(&mut self, key: &str, value: impl Writable) -> Result<()> {
        self.out.begin_record()?;
        self.out.entry(key, value)?;
        self.out.end()
    }

    fn function(&mut self, function: FunctionValue<'h>) -> Result<()> {
        if function.is_closure() {
            let number = self.tables.closures.closures.add(function)?;
            return self.record_of("closure", number);
        }
        self.out.begin_record()?;
        if let Some(started) = function.started() {
            self.out.key("starts")?;
            self.any(&Value::Function(started))?;
            return self.out.end();
        }
        let with_class =
            function.receiver().and_then(|object| self.name_with_class(object.class().id, function.name()));
        self.out.entry("$function", with_class.as_ref().unwrap_or(function.name()))?;
        self.out.optional_entry("object", function.receiver())?;
        self.out.optional_entry("host", function.receiver().is_none() && function.origin() == Origin::Native)?;
        self.out.end()
    }

    /// The name of a method with its class, if a later program could take it for another one on the chain without that.
    fn name_with_class(&self, class: ClassId, name: &str) -> Option<Name> {
        let schema = self.heap.schema();
        if let Some(class) = reuser(schema, class, name) {
            return Some(hidden_name(name, class.name()));
        }
        let method = schema.function(schema.find_method(class, name)?);
        let owner = method.symbol.owner.as_ref().filter(|_| method.is_private && !name.contains('@'))?;
        Some(format!("{}{MAY_MOVE}", hidden_name(name, &owner.name)).into())
    }

    /// A struct, or a variant of an enum with data.
    fn fields(&mut self, holder: &StructValue<'h>, depth: usize) -> Result<()> {
        let (ty, mut fields) =
            (holder.ty(), self.describer.transient.saved(holder.ty(), holder.structure()).peekable());
        let parked = holder.parked().filter(|_| self.describer.may_park(ty));
        let variant = holder.variant().map(|at| &self.heap.type_info(ty).enumeration().variants[at as usize].name);
        if let Some(name) = variant.filter(|_| fields.peek().is_none() && parked.is_none()) {
            return self.out.put(name);
        }
        self.out.begin_record()?;
        self.out.optional_entry(VARIANT, variant)?;
        for (position, field) in fields {
            let value = holder.get(position);
            self.out.key(field.name())?;
            if self.reached.is_shared_box(holder, field) {
                self.held(&value, true, depth + 1)?;
            } else {
                self.value(&value, field.ty, depth + 1)?;
            }
        }
        if let Some(parked) = parked {
            let number = self.box_number(Boxed::Parked(parked))?;
            self.out.entry(PARKED_FIELDS, number)?;
        }
        self.out.end()
    }

    /// An array or map in a place of type `ty`.
    fn container(&mut self, container: Container<'h>, ty: TypeId, depth: usize) -> Result<()> {
        // A container can hold the box that holds it, and a box may refer only to earlier ones.
        let is_apart = depth >= CONTAINER_DEPTH || self.tables.is_in_box;
        if self.is_default || container.ty() == ty && !is_apart && !self.reached.needs_identity(container) {
            return recurse(|| self.items(container, depth));
        }
        self.out.put(self.tables.containers.add(container)?)
    }

    pub fn items(&mut self, container: Container<'h>, depth: usize) -> Result<()> {
        match container {
            Container::Array(array) if self.can_skip(array.element_type()) => self.out.put(&[] as &[Name]),
            Container::Array(array) => {
                self.list(array.iter(), |this, item| this.value(&item, array.element_type(), depth + 1))
            }
            Container::Map(map) => self.list(map.iter(), |this, (key, value)| {
                let (key_type, value_type) = map.entry_types();
                this.list([(key, key_type), (value, value_type)], |this, (part, ty)| this.value(&part, ty, depth + 1))
            }),
        }
    }
}

/// Writes the tables.
impl<'h> Encoder<'_, 'h> {
    pub(super) fn boxes_and_strings(&mut self) -> Result<()> {
        self.out.key("boxes")?;
        self.list(0..self.tables.boxes.items().len(), |this, number| {
            this.box_entry(this.tables.boxes.items()[number].clone())
        })?;

        self.out.key("strings")?;
        self.out.list(self.tables.strings.items(), |out, text| out.put(text.as_str()))
    }

    /// A box's position in the table. If it has none, it and all the boxes below it get theirs now, the innermost first.
    pub(super) fn box_number(&mut self, boxed: Boxed<'h>) -> Result<usize> {
        if let Some(number) = self.tables.boxes.find(&boxed) {
            return Ok(number);
        }
        debug_assert!(self.out.is_silent(), "the dry run has found every box");
        try_push(&mut self.tables.unnumbered, (boxed, false))?;
        if self.tables.is_in_box {
            // The loop below is looking into another box, and comes to this one next. Nothing keeps this number.
            return Ok(0);
        }
        let out = std::mem::replace(&mut self.out, Writer::silent(ENTRY_DEPTH));
        let mut number = 0;
        while let Some((boxed, is_looked_into)) = self.tables.unnumbered.pop() {
            if is_looked_into {
                number = self.tables.boxes.add(boxed)?;
            } else if self.tables.boxes.find(&boxed).is_none() {
                try_push(&mut self.tables.unnumbered, (boxed.clone(), true))?;
                self.box_entry(boxed)?;
            }
        }
        self.out = out;
        Ok(number)
    }

    fn box_entry(&mut self, boxed: Boxed<'h>) -> Result<()> {
        self.tables.is_in_box = true;
        match boxed {
            Boxed::Struct(value) => self.with_type(&value.into_value(), 0)?,
            Boxed::Parked(fields) => {
                self.out.begin_record()?;
                self.out.key("parked")?;
                self.list(&fields.values(), Self::parked_value)?;
                self.out.end()?;
            }
        }
        self.tables.is_in_box = false;
        Ok(())
    }

    pub(super) fn container_entry(&mut self, container: Container<'h>) -> Result<()> {
        self.out.begin_record()?;
        self.out.entry("$type", &self.describer.spell(container.ty()))?;
        self.out.optional_entry("read_only", container.is_read_only())?;
        self.out.optional_key("items")?;
        self.items(container, 0)?;
        self.parked_items(container)?;
        self.out.end()
    }
}

/// An object is written as its id.
impl Writable for Object<'_> {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        writer.put(self.serial() as i64)
    }
}
