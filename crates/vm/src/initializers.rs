//! The initializers of properties whose first values are computed, and the `@derived` values that a reload computes again.
//!
//! Each initializer is a private method that stores its value itself. Linked code calls those of a known class directly,
//! and this serves the rest.

use bpvm_bytecode::Name;
use bpvm_object::{Class, Root};

use crate::members::unreleased;
use crate::{Error, Machine};

impl Machine {
    /// Runs the initializer of one property of a living object, if its class has one for it.
    pub fn initialize_property(&mut self, object: &Root, name: &str) -> Result<(), Error> {
        self.initialize(object, |_, property| **property == *name)
    }

    /// Gives each `@derived` global its type's start value.
    pub fn reset_derived_globals(&mut self) -> Result<(), Error> {
        let program = self.heap.schema().program().clone();
        program.globals.iter().filter(|global| global.flags.derived).try_for_each(|global| {
            self.with_room(|machine| Ok(machine.heap.set_global(&global.symbol.name, &global.start)?))
        })
    }

    /// Gives each `@derived` property of a living object the value that it has in its class's default object.
    pub fn reset_derived(&mut self, object: &Root) -> Result<(), Error> {
        if self.heap.get(object).is_none() {
            return Ok(());
        }
        self.with_room(|Machine { heap, .. }| {
            let object = unreleased(heap, object)?;
            for property in object.class().structure().stored_properties().filter(|own| own.def.flags.derived) {
                let default = heap.defaults(object.class().id).get(property)?;
                object.block()?.set(property, &heap.deep_copy(default)?)?;
            }
            Ok(())
        })
    }

    /// Runs the initializers of a living object's `@derived` properties.
    pub fn derive(&mut self, object: &Root) -> Result<(), Error> {
        self.initialize(object, |class, name| {
            class.structure().find_property(name).is_some_and(|own| own.def.flags.derived)
        })
    }

    /// Runs the initializers of the properties that are `wanted`, in order. It stops at the first failure, or once the
    /// object has been destroyed.
    pub(crate) fn initialize(&mut self, object: &Root, wanted: impl Fn(&Class, &Name) -> bool) -> Result<(), Error> {
        let Ok(class) = unreleased(&self.heap, object).map(|object| object.class()) else { return Ok(()) };
        let initializers = class.initializers().iter().filter(|initializer| wanted(class, &initializer.property));
        let methods: Vec<Name> = initializers.map(|initializer| initializer.method.clone()).collect();
        methods.iter().try_for_each(|method| self.call_hook_if_alive(object, method))
    }
}
