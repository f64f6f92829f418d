//! Where a value that the client is shown is kept, so that it can be read again, set or watched.

use bpvm_bytecode::{Name, Type};
use bpvm_object::{Array, Block, Heap, Property, Root, TypeId, Value};
use bpvm_vm::Machine;

use crate::Result;
use crate::calls::{Local, Locals};
use crate::evaluation::FUEL;

/// A whole value, and then a path of fields in it.
#[derive(Clone)]
pub(crate) struct Place {
    base: Base,
    fields: Vec<Name>,
}

#[derive(Clone)]
pub(crate) enum Base {
    Local(Local),
    Global(Name),
    Property(Root, Name),
    Element(Root, usize),
    /// The map, and the key.
    Entry(Root, Root),
    /// A result, or a copy of something that no script can write.
    Fixed(Root),
}

impl From<Base> for Place {
    fn from(base: Base) -> Self {
        Self { base, fields: Vec::new() }
    }
}

impl Place {
    pub fn fixed(value: Root) -> Self {
        Base::Fixed(value).into()
    }

    pub fn property_named(heap: &Heap, object: Root, name: &str) -> Result<Self> {
        let property = block_of(heap, &object)?.structure().find_written(name);
        let name = property.ok_or_else(|| format!("the object has no property `{name}`"))?.name().clone();
        Ok(Base::Property(object, name).into())
    }

    pub fn field(&self, name: &Name) -> Self {
        Self { base: self.base.clone(), fields: self.fields.iter().chain([name]).cloned().collect() }
    }

    /// The object and the property that it is, or is a field of.
    pub fn as_property(&self) -> Option<(&Root, &Name)> {
        if let Base::Property(object, name) = &self.base { Some((object, name)) } else { None }
    }

    pub fn read<'m>(&self, machine: &'m Machine) -> Result<Value<'m>> {
        let whole = self.base.read(machine)?;
        self.fields.iter().try_fold(whole, |value, name| {
            let field = value.fields().and_then(|fields| Some(fields.get(fields.position(name)?)));
            field.ok_or_else(|| gone(name))
        })
    }

    /// The type that it is declared with, if it is declared.
    pub fn declared_type(&self, machine: &Machine) -> Result<Option<Type>> {
        let heap = machine.heap();
        let ty: TypeId = match (self.fields.split_last(), &self.base) {
            (Some((name, outer)), _) => {
                let outer = Self { base: self.base.clone(), fields: outer.into() }.read(machine)?;
                outer.fields().and_then(|fields| fields.structure().own_property(name)).ok_or_else(|| gone(name))?.ty
            }
            (None, Base::Local(local)) => return Ok(Some(local.ty.clone())),
            (None, Base::Global(name)) => property_of(&globals(heap)?, name)?.ty,
            (None, Base::Property(object, name)) => property_of(&block_of(heap, object)?, name)?.ty,
            (None, Base::Element(array, _)) => heap.array_in(array).element_type(),
            (None, Base::Entry(map, _)) => {
                heap.type_info(heap.get(map).own_type().ok_or("the map is gone")?).parts()[1]
            }
            (None, Base::Fixed(_)) => return Ok(None),
        };
        Ok(Some(heap.typing().describe(ty)))
    }

    /// The type that a new value has to have, or why there can be none.
    pub fn type_to_store(&self, machine: &Machine) -> Result<Type> {
        let heap = machine.heap();
        let is_read_only = match &self.base {
            Base::Global(name) => {
                heap.schema().program().globals.iter().any(|it| it.symbol.name == *name && !it.mutable)
            }
            Base::Property(object, name) => {
                let block = block_of(heap, object)?;
                let flags = property_of(&block, name)?.def.flags;
                flags.read_only || flags.component
            }
            Base::Local(_) | Base::Element(..) | Base::Entry(..) => false,
            Base::Fixed(_) => true,
        };
        self.declared_type(machine)?.filter(|_| !is_read_only).ok_or_else(|| "it is read-only".into())
    }

    /// A property or a global is pinned, as it is by an assignment at the REPL.
    pub fn write(&self, machine: &mut Machine, value: &Root) -> Result<()> {
        let whole = with_field(self.base.read(machine)?, &self.fields, machine.heap().get(value))?;
        let whole = root(machine.heap(), &whole)?;
        self.base.write(machine, &whole)?;
        let path = |name: &Name| Vec::from_iter([name].into_iter().chain(&self.fields).cloned());
        match &self.base {
            Base::Global(name) => machine.pin(None, &path(name)),
            Base::Property(object, name) => machine.pin(Some(object), &path(name)),
            Base::Local(_) | Base::Element(..) | Base::Entry(..) | Base::Fixed(_) => {}
        }
        Ok(())
    }
}

impl Base {
    fn read<'m>(&self, machine: &'m Machine) -> Result<Value<'m>> {
        let heap = machine.heap();
        let stored = |block: Block<'m>, name| block.get(property_of(&block, name)?).map_err(|fault| fault.to_string());
        match self {
            Self::Local(local) if local.is_cell => cell_of(machine, local)?.get(0).ok_or_else(|| gone(&local.name)),
            Self::Local(local) => local.held(machine),
            Self::Global(name) => stored(globals(heap)?, name),
            Self::Property(object, name) => stored(block_of(heap, object)?, name),
            Self::Element(array, index) => heap.array_in(array).get(*index).ok_or_else(|| "the element is gone".into()),
            Self::Entry(map, key) => {
                let Value::Map(map) = heap.get(map) else { return Err("the map is gone".into()) };
                map.get(&heap.get(key)).ok().flatten().ok_or_else(|| "the entry is gone".into())
            }
            Self::Fixed(value) => Ok(heap.get(value)),
        }
    }

    fn write(&self, machine: &mut Machine, new: &Root) -> Result<()> {
        let (heap, value) = (machine.heap(), machine.heap().get(new));
        let written = match self {
            Self::Local(local) if local.is_cell => cell_of(machine, local)?.set(0, &value).map_err(Into::into),
            Self::Local(Local { home: Locals::Running(call), register, .. }) => {
                machine.set_local(*call, *register, &value)
            }
            Self::Local(Local { home: Locals::Waiting(call), register, .. }) => {
                drop(value);
                machine.set_waiting_local(call.number(machine)?, *register, new)
            }
            Self::Global(name) => globals(heap)?.set(property_of(&globals(heap)?, name)?, &value).map_err(Into::into),
            Self::Property(object, name) => {
                let block = block_of(heap, object)?;
                let property = property_of(&block, name)?;
                match property.def.setter.clone() {
                    Some(setter) => {
                        drop(value);
                        let call =
                            |machine: &mut Machine| machine.call_method(object, &setter, std::slice::from_ref(new));
                        machine.on_own_fuel(FUEL, call).map(drop)
                    }
                    None => block.set(property, &value).map_err(Into::into),
                }
            }
            Self::Element(array, index) => heap.array_in(array).set(*index as i64, &value).map_err(Into::into),
            Self::Entry(map, key) => {
                let Value::Map(map) = heap.get(map) else { return Err("the map is gone".into()) };
                map.insert(&heap.get(key), &value).map_err(Into::into)
            }
            Self::Fixed(_) => return Err("it is read-only".into()),
        };
        written.map_err(|error| error.message.clone())
    }
}

pub(crate) fn root(heap: &Heap, value: &Value<'_>) -> Result<Root> {
    // A script that has stopped for want of memory still has to be looked at.
    heap.past_the_limit(|| heap.root(value)).map_err(|fault| fault.to_string())
}

pub(crate) fn globals(heap: &Heap) -> Result<Block<'_>> {
    heap.globals().block().map_err(|fault| fault.to_string())
}

pub(crate) fn block_of<'h>(heap: &'h Heap, object: &Root) -> Result<Block<'h>> {
    let Value::Object(object) = heap.get(object) else { return Err("it is no object".into()) };
    object.block().map_err(|fault| fault.to_string())
}

fn property_of<'h>(block: &Block<'h>, name: &Name) -> Result<&'h Property> {
    block.structure().find_property(name).ok_or_else(|| gone(name))
}

fn cell_of<'m>(machine: &'m Machine, local: &Local) -> Result<Array<'m>> {
    if let Value::Array(cell) = local.held(machine)? { Ok(cell) } else { Err(gone(&local.name)) }
}

/// A copy of a value in which a path of fields leads to another.
fn with_field<'h>(whole: Value<'h>, path: &[Name], new: Value<'h>) -> Result<Value<'h>> {
    let Some((name, rest)) = path.split_first() else { return Ok(new) };
    let mut fields = whole.fields().ok_or_else(|| gone(name))?.clone();
    let position = fields.position(name).ok_or_else(|| gone(name))?;
    let inner = with_field(fields.get(position), rest, new)?;
    fields.set(position, &inner).map_err(|fault| fault.to_string())?;
    Ok(fields.into_value())
}

fn gone(name: &str) -> String {
    format!("`{name}` is gone")
}
