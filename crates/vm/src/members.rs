//! Objects by name, for the host and for the reflection methods of `Object`. Every lookup walks the class chain.
//!
//! A name from outside is as the source has it, and means the nearest member that is written so. Bytecode has the exact name,
//! which for a private member may be a [hidden one](bpvm_bytecode::hidden_name).

use bpvm_bytecode::{FieldPath, FoldRule, Name, PropertyDef, hooks, written_name};
use bpvm_object::{ClassId, Fault, FunctionId, Heap, Object, Property, Root, TypeId, UserFlag, Value};

use crate::{Error, Machine, Target};

/// Set on an object once its `destroy()` has been called.
const DESTROY_CALLED: UserFlag = UserFlag::First;

impl Machine {
    /// Does what `new` does: copies the class default object, stores and pins the arguments, builds the
    /// components, runs the initializers and calls `construct()`. This is the host's way, so it may name read-only properties.
    pub fn create(&mut self, class: ClassId, arguments: &[(Name, Root)]) -> Result<Root, Error> {
        let exact = |(name, _): &(Name, Root)| Ok(find_property(&self.heap, class, name)?.name().clone());
        let named: Vec<Name> = arguments.iter().map(exact).collect::<Result<_, Error>>()?;
        let pins = self.heap.pin_set(named.iter().map(|name| name.clone().into()).collect());
        let object = self.with_room(|machine| {
            let heap = &machine.heap;
            let object = Object::new(heap, class, pins)?;
            for (name, value) in arguments {
                let property = changeable(find_property(heap, class, name)?)?;
                object.block()?.set(property, &widen(heap, heap.get(value), property.ty))?;
            }
            machine.world.admit(heap, object)?;
            Ok(heap.root(&Value::Object(object))?)
        })?;
        self.assemble(&object, &named)?;
        self.call_hook_if_alive(&object, hooks::CONSTRUCT)?;
        Ok(object)
    }

    /// Calls `on_destroyed()`, cancels the tasks, destroys the components, then makes every reference to the object `none`, even if a call
    /// failed. It does nothing if this has begun already.
    pub fn destroy(&mut self, object: &Root) -> Result<(), Error> {
        let doomed = unreleased(&self.heap, object)?;
        if doomed.is_opaque() {
            return Err(Fault::Opaque(doomed.class().name().clone()).into());
        }
        if !doomed.raise_flag(DESTROY_CALLED) {
            return Ok(());
        }
        let result = self.call_hook(object, hooks::ON_DESTROYED);
        let (earlier, waits) = (self.world.tasks.released_count(), self.world.tasks.timestamp());
        let result = result.and(self.cancel_tasks_of(object, earlier));
        let mut result = result.and(self.claiming_released(|machine| machine.destroy_components(object)));
        unreleased(&self.heap, object)?.destroy();
        // The `defer`s and the components may have started more.
        if self.world.tasks.timestamp() != waits {
            result = result.and(self.cancel_tasks_of(object, earlier));
        }
        result.and(self.resume_after_cancelling(earlier))
    }

    /// Calls a method that takes and gives nothing.
    pub fn call_hook(&mut self, object: &Root, name: &str) -> Result<(), Error> {
        let hook = self.selector(name);
        let called = self.call(
            |machine| Ok(Target::Method(unreleased(&machine.heap, object)?, hook)),
            |_| Ok(()),
            |_, _| Ok(()),
        );
        // Inside a script, the failure goes on to end whichever turn or task caused the call.
        called.map_err(|mut error| {
            if !self.is_running() {
                error.note_origin(&self.heap, self.heap.reference(object).object(), None);
            }
            error
        })
    }

    /// Reads a property through its getter.
    pub fn get_property(&mut self, object: &Root, name: &str) -> Result<Root, Error> {
        let class = unreleased(&self.heap, object)?.class().id;
        if let Some(getter) = find_declaration(&self.heap, class, name)?.getter.clone() {
            return self.call_found(object, method(&self.heap, class, &getter)?, &[]);
        }
        self.with_room(|Machine { heap, .. }| {
            Ok(heap.root(&unreleased(heap, object)?.block()?.get(find_property(heap, class, name)?)?)?)
        })
    }

    /// Writes a property through its setter, and pins it. An int may stand for a float.
    pub fn set_property(&mut self, object: &Root, name: &str, value: &Root) -> Result<(), Error> {
        let heap = &self.heap;
        let target = unreleased(heap, object)?;
        if let Some(accessor) = heap.schema().find_accessor(target.class().id, name) {
            let setter =
                accessor.setter.as_ref().ok_or_else(|| Error::script(format_args!("`{name}` is read-only")))?;
            return self
                .call_found(object, method(heap, target.class().id, setter)?, std::slice::from_ref(value))
                .map(drop);
        }
        let property = writable(find_property(heap, target.class().id, name)?)?;
        let widened = widen(heap, heap.get(value), property.ty);
        if !heap.fits(&widened, property.ty) {
            let (class, mismatch) = (target.class().name(), heap.typing().mismatch(property.ty, &widened));
            return Err(Error::script(format_args!("wrong type for `{class}.{name}`: {mismatch}")));
        }
        match property.def.setter.clone() {
            Some(setter) => {
                let setter = method(heap, target.class().id, &setter)?;
                self.call_found(object, setter, std::slice::from_ref(value))?;
            }
            None => {
                target.block()?.set(property, &widened)?;
                if self.is_debugged() {
                    let (word, name) = (target.word(), property.name().clone());
                    self.observe_write(word, &name);
                }
            }
        }
        self.pin(Some(object), &[name]);
        Ok(())
    }

    /// Keeps a path such as `stats.armor` from following a changed default, in an object or else in the globals. It
    /// allocates nothing if the path is pinned already.
    pub fn pin(&mut self, object: Option<&Root>, path: &[impl AsRef<str>]) {
        let hidden = object.zip(path.first()).and_then(|(object, name)| self.hidden_property(object, name.as_ref()));
        let names = || hidden.as_deref().into_iter().chain(path[hidden.iter().len()..].iter().map(AsRef::as_ref));
        let covers = |pin: &FieldPath| pin.len() <= path.len() && pin.iter().zip(names()).all(|(a, b)| **a == *b);
        self.change_pins(object, |pins| {
            let new_pin = || names().map(Name::from).collect();
            (!pins.iter().any(covers)).then(|| pins.iter().cloned().chain([new_pin()]).collect())
        });
    }

    /// Lets a property and the fields in it follow a changed default again.
    pub fn unpin(&mut self, object: &Root, name: &str) {
        let hidden = self.hidden_property(object, name);
        let name = hidden.as_deref().unwrap_or(name);
        let stays = |pin: &&FieldPath| pin.first().is_none_or(|first| **first != *name);
        self.change_pins(Some(object), |pins| Some(pins.iter().filter(stays).cloned().collect()));
    }

    /// The exact name of the property or event that a written name means in an object, if the two differ.
    pub(crate) fn hidden_property(&self, object: &Root, name: &str) -> Option<Name> {
        let property = self.heap.reference(object).object()?.class().structure().find_written(name)?;
        (**property.name() != *name).then(|| property.name().clone())
    }

    /// Gives an object the pins that `change` makes of its present ones, if it makes any.
    fn change_pins(&mut self, object: Option<&Root>, change: impl FnOnce(&[FieldPath]) -> Option<Vec<FieldPath>>) {
        // The root holds `none` if the object has been destroyed, as by the setter that was just called.
        fn holder<'h>(heap: &'h Heap, object: Option<&Root>) -> Option<Object<'h>> {
            object.map_or_else(|| Some(heap.globals()), |root| heap.reference(root).object())
        }
        let Some(pins) = holder(&self.heap, object).and_then(|it| change(self.heap.pinned(it.pins()))) else { return };
        let pins = self.heap.pin_set(pins);
        if let Some(holder) = holder(&self.heap, object) {
            holder.set_pins(pins);
        }
    }

    /// Forgets every parked value, except those that tasks need to go on.
    pub fn forget_parked(&mut self) {
        self.heap.forget_parked(crate::is_task);
    }

    /// Calls a method by name. Arguments that are left out take their defaults.
    pub fn call_method(&mut self, object: &Root, name: &str, arguments: &[Root]) -> Result<Root, Error> {
        let function = find_method(&self.heap, unreleased(&self.heap, object)?.class().id, name)?;
        self.call_found(object, function, arguments)
    }

    /// Calls a method that the object's class has.
    fn call_found(&mut self, object: &Root, function: FunctionId, arguments: &[Root]) -> Result<Root, Error> {
        let name = self.heap.schema().function(function).name().clone();
        let (defaults, selector) = (self.defaults_after(function, arguments.len())?, self.selector(&name));
        let gives_promise = self.heap.schema().function(function).promised.is_some();
        let result = self.call(
            |machine| Ok(Target::Method(unreleased(&machine.heap, object)?, selector)),
            |list| arguments.iter().chain(&defaults).try_for_each(|value| list.push(&list.heap().get(value))),
            |heap, value| Ok(heap.root(&value.get())?),
        )?;
        if gives_promise { self.wait_for_promise(&result) } else { Ok(result) }
    }

    /// The defaults of the parameters that follow the first `given`. It fails if that is too few or too many.
    pub fn defaults_after(&mut self, function: FunctionId, given: usize) -> Result<Vec<Root>, Error> {
        let function = self.heap.schema().function(function).clone();
        let most = function.params.len();
        let least = function.params.iter().rposition(|param| param.default.is_none()).map_or(0, |last| last + 1);
        if !(least..=most).contains(&given) {
            return Err(Error::wrong_count(&function.qualified_name(), least, most, given));
        }
        let defaults = function.params[given..].iter().filter_map(|param| Some((&param.ty, param.default.as_ref()?)));
        let build = |(ty, default)| {
            let ty = self.heap.resolve(ty);
            Ok(self.heap.constant(ty, default, false)?)
        };
        defaults.map(build).collect()
    }
}

/// The nearest method with a written name.
pub fn find_method(heap: &Heap, class: ClassId, name: &str) -> Result<FunctionId, Error> {
    heap.schema().find_written_method(class, name).ok_or_else(|| lacks(heap, class, "method", name))
}

/// The nearest property with a written name, which an event is not.
pub fn find_property<'h>(heap: &'h Heap, class: ClassId, name: &str) -> Result<&'h Property, Error> {
    no_event(heap.class(class).structure().find_written(name).ok_or_else(|| lacks(heap, class, "property", name))?)
}

/// The accessor that has a name, or else what [`find_property`] finds.
pub fn find_declaration<'h>(heap: &'h Heap, class: ClassId, name: &str) -> Result<&'h PropertyDef, Error> {
    match heap.schema().find_accessor(class, name) {
        Some(accessor) => Ok(accessor),
        None => Ok(&find_property(heap, class, name)?.def),
    }
}

/// Walks the chain to the method with an exact name.
pub(crate) fn method(heap: &Heap, class: ClassId, name: &str) -> Result<FunctionId, Error> {
    heap.schema().find_method(class, name).ok_or_else(|| lacks(heap, class, "method", written_name(name)))
}

/// Walks the chain to the property with an exact name.
pub(crate) fn property<'h>(heap: &'h Heap, class: ClassId, name: &str) -> Result<&'h Property, Error> {
    no_event(property_or_event(heap, class, name)?)
}

pub(crate) fn property_or_event<'h>(heap: &'h Heap, class: ClassId, name: &str) -> Result<&'h Property, Error> {
    heap.class(class).structure().find_property(name).ok_or_else(|| lacks(heap, class, "property", written_name(name)))
}

fn no_event(property: &Property) -> Result<&Property, Error> {
    if property.def.flags.event {
        return Err(Error::script(format_args!("`{}` is an event, not a property", property.written_name())));
    }
    Ok(property)
}

fn lacks(heap: &Heap, class: ClassId, sort: &str, name: &str) -> Error {
    Error::script(format_args!("`{}` has no {sort} `{name}`", heap.class(class).name()))
}

/// The one conversion that a value given by name gets: an int where a `float` or a `float?` is needed.
#[inline(always)]
pub fn widen<'h>(heap: &Heap, value: Value<'h>, ty: TypeId) -> Value<'h> {
    match value {
        Value::Int(int) if ty != TypeId::INT && heap.required(ty) == TypeId::FLOAT => Value::Float(int as f64),
        other => other,
    }
}

fn writable(property: &Property) -> Result<&Property, Error> {
    if property.def.flags.read_only {
        return Err(Error::script(format_args!("`{}` is read-only", property.written_name())));
    }
    changeable(property)
}

/// Refuses what no instance has a value of its own for.
fn changeable(property: &Property) -> Result<&Property, Error> {
    if property.fold.is_some_and(|fold| fold.rule != FoldRule::Dynamic) {
        let name = property.written_name();
        return Err(Error::script(format_args!(
            "`{name}` is folded, and this object's class does not mark it `dynamic`"
        )));
    }
    Ok(property)
}

/// The object in a root. One that is destroyed will do for as long as it has its body.
pub(crate) fn unreleased<'h>(heap: &'h Heap, root: &Root) -> Result<Object<'h>, Fault> {
    match heap.get(root) {
        Value::Object(object) => object.block().map(|_| object),
        _ => Err(Fault::Destroyed),
    }
}
