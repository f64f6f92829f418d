//! The lives of components. An object's whole tree is allocated before any of it is constructed, so a component's
//! `construct()` can reach its owner and its siblings. Connections need nothing here: they are compiled to a method.

use bpvm_bytecode::{Name, hooks};
use bpvm_object::{ClassId, Heap, Object, PinSet, Root, Value};

use crate::members::{property, unreleased};
use crate::{Error, Machine};

/// Components that exist and have yet to be constructed, each after those inside it.
#[derive(Default)]
#[must_use]
pub struct Unconstructed(Vec<Root>);

impl Unconstructed {
    pub fn components(&self) -> &[Root] {
        &self.0
    }
}

impl Machine {
    /// Allocates the components of these properties, and stores them in their owner. It runs no script code.
    pub fn add_components(
        &mut self,
        owner: &Root,
        components: &[(Name, ClassId)],
        made: &mut Unconstructed,
    ) -> Result<(), Error> {
        let known = made.0.len();
        self.with_room(|Machine { heap, .. }| {
            made.0.truncate(known);
            allocate(heap, unreleased(heap, owner)?, components, made)
        })
    }

    /// Runs all the initializers of a new component, if it is still alive. It stops at the first failure.
    pub fn initialize_component(&mut self, component: &Root) -> Result<(), Error> {
        self.initialize(component, |_, _| true)
    }

    /// Runs the `update_pins()` and `construct()` of each component that is still alive. It stops at the first failure.
    pub fn construct_components(&mut self, components: Unconstructed) -> Result<(), Error> {
        components.0.iter().try_for_each(|component| {
            self.update_pins(component)?;
            self.call_hook_if_alive(component, hooks::CONSTRUCT)
        })
    }

    /// Creates a new object's components, runs their initializers and then its own, constructs the components, and evaluates
    /// its connections. This comes between storing the arguments of `new`, which are `named`, and calling `construct()`.
    pub(crate) fn assemble(&mut self, owner: &Root, named: &[Name]) -> Result<(), Error> {
        let components = unreleased(&self.heap, owner)?.class().components.clone();
        if components.is_empty() {
            return self.initialize(owner, |_, property| !named.contains(property));
        }
        let mut made = Unconstructed::default();
        self.add_components(owner, &components, &mut made)?;
        made.0.iter().try_for_each(|component| self.initialize_component(component))?;
        self.initialize(owner, |_, property| !named.contains(property))?;
        self.construct_components(made)?;
        self.update_pins(owner)
    }

    /// Destroys each of an object's components, parked ones too, even if one fails, and gives the first failure.
    pub(crate) fn destroy_components(&mut self, owner: &Root) -> Result<(), Error> {
        let (heap, mut living) = (&self.heap, Vec::new());
        let owner = unreleased(heap, owner)?;
        for (name, _) in &owner.class().components {
            let component = owner.block()?.get(property(heap, owner.class().id, name)?)?;
            living.push(heap.root(&component)?);
        }
        for parked in owner.parked().values.iter().filter(|parked| owner.component_in(&parked.value).is_some()) {
            living.push(heap.root(&parked.value)?);
        }
        let mut result = Ok(());
        for component in &living {
            if !self.heap.get(component).is_none() {
                result = result.and(self.destroy(component));
            }
        }
        result
    }

    pub(crate) fn call_hook_if_alive(&mut self, object: &Root, name: &str) -> Result<(), Error> {
        if self.heap.get(object).is_none() { Ok(()) } else { self.call_hook(object, name) }
    }

    fn update_pins(&mut self, object: &Root) -> Result<(), Error> {
        let is_needed = unreleased(&self.heap, object).is_ok_and(|object| object.class().has_connections);
        if is_needed { self.call_hook_if_alive(object, hooks::UPDATE_PINS) } else { Ok(()) }
    }
}

/// Allocates components and those inside them. The recursion is bounded, since the compiler limits their nesting.
fn allocate(
    heap: &Heap,
    owner: Object<'_>,
    components: &[(Name, ClassId)],
    made: &mut Unconstructed,
) -> Result<(), Error> {
    for &(ref name, class) in components {
        let component = Object::new(heap, class, PinSet::default())?;
        component.block()?.set(property(heap, class, hooks::OWNER)?, &Value::Object(owner))?;
        allocate(heap, component, &component.class().components, made)?;
        owner.block()?.set(property(heap, owner.class().id, name)?, &Value::Object(component))?;
        made.0.push(heap.root(&Value::Object(component))?);
    }
    Ok(())
}
