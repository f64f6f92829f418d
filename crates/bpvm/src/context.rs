//! The VM, and the operations on objects by name. The host and its natives use the very same ones: a [`Vm`] owns a
//! machine, and a [`Context`] is any borrow of one.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bpvm_bytecode::{Name, Origin, PropertyDef, Symbol, hooks};
use bpvm_object::{self as object, ClassId, FunctionId, Heap, Root, Selector, TypeId, Value as Raw, ValueRef};
use bpvm_vm::{self as vm, Machine, Target};

use crate::borrow::Lent;
use crate::convert::{ArgumentList, build, read, read_in_place, read_property};
use crate::error::Detail;
use crate::load::Scripts;
use crate::native::registry::OpaqueCodecs;
use crate::native::rules::has_good_keys;
use crate::{
    Arguments, Builder, ClassRef, Error, ErrorKind, FromScript, Handle, Native, Object, Result, ToScript, Value,
};

/// A program and all of its state. It dereferences to [`Context`], which has the methods.
///
/// A VM is `Send` and shares nothing with any other, so each thread can run its own.
pub struct Vm {
    pub(crate) machine: Machine,
}

/// A borrowed VM: what a [`Vm`] dereferences to, and what a native is given so that it can call back.
#[repr(C)]
pub struct Context {
    pub(crate) machine: Machine,
    /// Lent state need not be `Send`, so a context stays on its thread.
    local: PhantomData<*mut ()>,
    /// Makes the type unsized, so that `mem::swap` cannot take a running machine away.
    unsized_tail: [()],
}

/// What this crate keeps in a machine, where a native's context can reach it too.
pub(crate) struct Host {
    pub scripts: Scripts,
    pub lent: Lent,
    pub codecs: OpaqueCodecs,
}

/// How far a call from Rust has got, which says what a failure means.
enum Stage {
    Lookup,
    Arguments,
    Running,
}

impl Vm {
    /// Starts to make a VM.
    pub fn builder() -> Builder {
        Builder::new()
    }
}

/// # Objects and calls
impl Context {
    /// Makes an instance of a class, as `new` does, which fails for an abstract one. For a typed handle or named arguments, use [`find_class`].
    ///
    /// [`find_class`]: Self::find_class
    pub fn create(&mut self, class: &str) -> Result<Handle> {
        self.find_class::<Object>(class)?.create(self)
    }

    /// The class of this name, which must be `T` or extend it.
    pub fn find_class<T: Native>(&self, name: &str) -> Result<ClassRef<T>> {
        read(self.heap(), Raw::Class(self.class_id(name)?))
    }

    /// Calls `on_destroyed()`, then makes every reference to the object `none`, even if that call fails.
    pub fn destroy(&mut self, object: &Handle<impl Native>) -> Result<()> {
        object.object(self.heap())?;
        Ok(self.machine.reporting(|machine| machine.destroy(&object.root))?)
    }

    /// Calls a method by name, as the object's own class has it. Arguments that are left out take their defaults. An
    /// `async fn` gives its [`Task`](crate::Task).
    ///
    /// An `R` of `()` discards any result. In a hot path, use a [`Method`](crate::Method).
    pub fn call<R: FromScript>(
        &mut self,
        object: &Handle<impl Native>,
        method: &str,
        arguments: impl Arguments,
    ) -> Result<R> {
        let function = self.method_id(object.object(self.heap())?.class().id, method)?;
        self.call_found(object, function, &arguments)
    }

    /// Calls the method that `T` inherits, skipping its own override and its descendants'. It is a native's `super`.
    pub fn call_super<R: FromScript, T: Native>(
        &mut self,
        this: &Handle<T>,
        method: &str,
        arguments: impl Arguments,
    ) -> Result<R> {
        let parent = self.heap().schema().class_id(&Symbol::native(T::Parent::NAME));
        let parent = parent.ok_or_else(|| Error::not_found(format_args!("there is no class `{}`", T::Parent::NAME)))?;
        let function = self.method_id(parent, method)?;
        let (defaults, selector) = (self.defaults(function, &arguments)?, self.selector_of(function));
        self.invoke_found(
            function,
            |heap| Ok(Target::Inherited(this.object(heap)?, parent, selector)),
            &arguments,
            &defaults,
        )
    }

    /// Calls a top-level function by name, or a static one such as `Enemy.spawn`. Arguments that are left out take their defaults.
    ///
    /// An `R` of `()` discards any result. In a hot path, use a [`Function`](crate::Function).
    pub fn call_function<R: FromScript>(&mut self, name: &str, arguments: impl Arguments) -> Result<R> {
        let (function, _) = self.function_id(name)?;
        let defaults = self.defaults(function, &arguments)?;
        self.invoke_found(function, |_| Ok(Target::Function(function)), &arguments, &defaults)
    }

    /// Reads a property by name, through its getter. It reaches private ones too.
    pub fn get<T: FromScript>(&mut self, object: &Handle<impl Native>, property: &str) -> Result<T> {
        let class = object.object(self.heap())?.class().id;
        let getter = find_declaration(self.heap(), class, property)?.getter.as_ref();
        if let Some(getter) = getter.and_then(|getter| self.heap().schema().find_method(class, getter)) {
            return self.call_found(object, getter, &());
        }
        let value =
            self.retrying(|heap| read_property(object.object(heap)?.block()?, find_property(heap, class, property)?));
        value.map_err(|error| error.about(format_args!("cannot read `{property}`")))
    }

    /// Writes a property by name, through its setter. It reaches private ones too, but not read-only ones.
    ///
    /// It pins the property, which then keeps its value when an edit changes its default.
    pub fn set(&mut self, object: &Handle<impl Native>, property: &str, value: impl ToScript) -> Result<()> {
        let class = object.object(self.heap())?.class().id;
        let declared = find_declaration(self.heap(), class, property)?;
        if declared.flags.read_only {
            return Err(Error::of_kind(ErrorKind::Type, format_args!("cannot write `{property}`: it is read-only")));
        }
        if let Some(setter) = declared.setter.clone().filter(|_| declared.flags.accessor) {
            return self.call(object, &setter, (value,));
        }
        let value = self.import_property(class, property, &value)?;
        Ok(self.machine.reporting(|machine| machine.set_property(&object.root, property, &value))?)
    }

    /// Reads a global, or a `static var` such as `Enemy.count`.
    pub fn global<T: FromScript>(&self, name: &str) -> Result<T> {
        let heap = self.heap();
        read_property(heap.globals().block()?, find_global(heap, name)?)
            .map_err(|error| error.about(format_args!("cannot read `{name}`")))
    }

    /// Writes a global that is declared with `var`, and pins it as [`set`](Self::set) does.
    pub fn set_global(&mut self, name: &str, value: impl ToScript) -> Result<()> {
        let (program, found) = (self.heap().schema().program(), find_global(self.heap(), name)?.name().clone());
        if program.globals.iter().any(|global| global.symbol.name == found && !global.mutable) {
            return Err(Error::of_kind(
                ErrorKind::Type,
                format_args!("`{name}` is read-only: it is declared with `let`"),
            ));
        }
        let stored = self.retrying(|heap| {
            let global = find_global(heap, name)?;
            Ok(heap.globals().block()?.set(global, &build(heap, global.ty, &value)?)?)
        });
        stored.map_err(|error| error.about(format_args!("cannot write `{name}`")))?;
        self.machine.pin(None, &[found]);
        Ok(())
    }

    /// Forgets every value that reloads and restores have parked, so that none returns or is saved. A stalled task keeps
    /// its locals, which it needs to go on.
    pub fn forget_parked(&mut self) {
        self.machine.forget_parked();
    }

    /// Converts a Rust value to a dynamic one. A `Vec` becomes a new array.
    pub fn value(&mut self, value: impl ToScript) -> Result<Value> {
        self.retrying(|heap| read(heap, build(heap, TypeId::ANY, &value)?))
    }
}

impl Context {
    #[inline(always)]
    pub(crate) fn heap(&self) -> &Heap {
        self.machine.heap()
    }

    #[inline]
    pub(crate) fn host(&self) -> &Host {
        self.machine.host.downcast_ref().expect("the builder made this machine")
    }

    #[inline]
    pub(crate) fn host_mut(&mut self) -> &mut Host {
        self.machine.host.downcast_mut().expect("the builder made this machine")
    }

    /// Calls a method that the object's class has, or its override.
    fn call_found<R: FromScript>(
        &mut self,
        object: &Handle<impl Native>,
        method: FunctionId,
        arguments: &impl Arguments,
    ) -> Result<R> {
        let (defaults, selector) = (self.defaults(method, arguments)?, self.selector_of(method));
        self.invoke_found(method, |heap| Ok(Target::Method(object.object(heap)?, selector)), arguments, &defaults)
    }

    /// Makes a call whose target is `function`, or overrides it.
    #[inline(always)]
    fn invoke_found<R: FromScript>(
        &mut self,
        function: FunctionId,
        target: impl for<'h> Fn(&'h Heap) -> Result<Target<'h>>,
        arguments: &impl Arguments,
        defaults: &[Root],
    ) -> Result<R> {
        if self.gives_promise(function) {
            return self.invoke_promising(target, arguments, defaults);
        }
        self.invoke(target, arguments, defaults)
    }

    /// The selector of the name that a function has in the program, which may not be the one that it was asked for by.
    pub(crate) fn selector_of(&mut self, function: FunctionId) -> Selector {
        let name = self.heap().schema().function(function).name().clone();
        self.machine.selector(&name)
    }

    /// Makes a call whose target has been found, and is no native `async fn`. `defaults` follow the arguments.
    #[inline(always)]
    pub(crate) fn invoke<R: FromScript>(
        &mut self,
        target: impl for<'h> Fn(&'h Heap) -> Result<Target<'h>>,
        arguments: &impl Arguments,
        defaults: &[Root],
    ) -> Result<R> {
        let mut has_collected = false;
        loop {
            let mut stage = Stage::Lookup;
            let push = |list: &mut vm::Arguments<'_>| {
                stage = Stage::Arguments;
                arguments.push(&mut ArgumentList(list))?;
                defaults.iter().try_for_each(|default| list.push(&list.heap().get(default)))?;
                if list.expected().is_none() {
                    stage = Stage::Running;
                }
                Ok(())
            };
            let result = |heap: &Heap, value: ValueRef<'_>| {
                Ok(read_in_place(heap, value).map_err(|error| error.about("wrong result"))?)
            };
            match self.machine.reporting(|machine| machine.call(|machine| Ok(target(machine.heap())?), push, result)) {
                Ok(result) => return Ok(result),
                Err(error) => match stage {
                    Stage::Lookup => return Err(Error(error).narrowed_to(ErrorKind::NotFound)),
                    Stage::Arguments => self.recover(Error(error).narrowed_to(ErrorKind::Type), &mut has_collected)?,
                    Stage::Running => return Err(Error(error)),
                },
            }
        }
    }

    /// Does something that changes nothing if it fails, again if the failure can be mended.
    pub(crate) fn retrying<T>(&mut self, mut attempt: impl FnMut(&Heap) -> Result<T>) -> Result<T> {
        self.machine.collect_if_due();
        let mut has_collected = false;
        loop {
            match attempt(self.heap()) {
                Err(error) => self.recover(error, &mut has_collected)?,
                success => return success,
            }
        }
    }

    /// Mends a failed conversion, by collecting once or by adding a type that it needs, or else gives the error back.
    #[cold]
    pub(crate) fn recover(&mut self, error: Error, has_collected: &mut bool) -> Result<()> {
        match error.detail() {
            Some(Detail::UnknownType(ty))
                if self.heap().typing().declares(ty) && has_good_keys(&self.machine.natives().api, ty) =>
            {
                self.machine.resolve(ty);
            }
            None if error.kind() == ErrorKind::Memory && !std::mem::replace(has_collected, true) => {
                self.collect_garbage()
            }
            _ => return Err(error),
        }
        Ok(())
    }

    /// Converts a value for a property.
    pub(crate) fn import_property(&mut self, class: ClassId, name: &str, value: &impl ToScript) -> Result<Root> {
        let imported = self.retrying(|heap| {
            let property = find_property(heap, class, name)?;
            // The VM itself fills in these.
            if property.def.flags.component || name == hooks::OWNER && heap.class(class).is_component() {
                return Err(Error::of_kind(ErrorKind::Type, "it is read-only"));
            }
            let value = build(heap, property.ty, value)?;
            property.storage.check_store(heap.typing(), property.ty, &value)?;
            Ok(heap.root(&value)?)
        });
        imported.map_err(|error| error.about(format_args!("cannot write `{name}`")))
    }

    pub(crate) fn class_id(&self, name: &str) -> Result<ClassId> {
        let schema = self.heap().schema();
        schema.find_class(name).ok_or_else(|| {
            // The class of a component has a dot in its name too, but is in no module by that.
            let mut declared = schema.classes().filter(|class| !class.def.symbol.is_placement()).map(|it| it.name());
            match declared.find(|other| other.split_once('.').is_some_and(|(_, bare)| bare == name)) {
                Some(other) => Error::not_found(format_args!("there is no class `{name}`: did you mean `{other}`?")),
                None => Error::not_found(format_args!("there is no class `{name}`")),
            }
        })
    }

    pub(crate) fn method_id(&self, class: ClassId, name: &str) -> Result<FunctionId> {
        let missing = || Error::not_found(format_args!("`{}` has no method `{name}`", self.heap().class(class).name()));
        self.heap().schema().find_written_method(class, name).ok_or_else(missing)
    }

    /// The function that a name means in a script: its own, or else the host's.
    pub(crate) fn function_id(&self, name: &str) -> Result<(FunctionId, Origin)> {
        let find = |origin, name: &str| Some((self.heap().schema().callable_named(origin, name)?, origin));
        let inherited = || inherited_statics(self.heap(), name).find_map(|name| find(Origin::Script, &name));
        let found = find(Origin::Script, name).or_else(|| find(Origin::Native, name)).or_else(inherited);
        found.ok_or_else(|| Error::not_found(format_args!("there is no function `{name}`")))
    }

    fn defaults(&mut self, function: FunctionId, arguments: &impl Arguments) -> Result<Vec<Root>> {
        self.machine
            .defaults_after(function, arguments.count())
            .map_err(|error| Error(error).narrowed_to(ErrorKind::Type))
    }
}

impl Deref for Vm {
    type Target = Context;

    #[inline(always)]
    fn deref(&self) -> &Context {
        Context::of(&self.machine)
    }
}

impl DerefMut for Vm {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Context {
        Context::of_mut(&mut self.machine)
    }
}

impl fmt::Debug for Vm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vm")
            .field("frame", &self.frame())
            .field("heap_bytes", &self.heap_bytes())
            .finish_non_exhaustive()
    }
}

pub(crate) fn find_property<'h>(heap: &'h Heap, class: ClassId, name: &str) -> Result<&'h object::Property> {
    vm::find_property(heap, class, name).map_err(|_| no_property(heap, class, name))
}

/// A property or an accessor.
fn find_declaration<'h>(heap: &'h Heap, class: ClassId, name: &str) -> Result<&'h PropertyDef> {
    vm::find_declaration(heap, class, name).map_err(|_| no_property(heap, class, name))
}

fn no_property(heap: &Heap, class: ClassId, name: &str) -> Error {
    Error::not_found(format_args!("`{}` has no property `{name}`", heap.class(class).name()))
}

fn find_global<'h>(heap: &'h Heap, name: &str) -> Result<&'h object::Property> {
    let find = |name: &str| heap.schema().globals_class().structure().own_property(name);
    let global = find(name).or_else(|| inherited_statics(heap, name).find_map(|name| find(&name)));
    global.ok_or_else(|| Error::not_found(format_args!("there is no global `{name}`")))
}

/// The names that a static member such as `Boss.count` has if one of the class's ancestors declares it, nearest first.
fn inherited_statics(heap: &Heap, name: &str) -> impl Iterator<Item = Name> {
    let found = name.rsplit_once('.').and_then(|(class, member)| Some((heap.schema().find_class(class)?, member)));
    found.into_iter().flat_map(|(class, member)| {
        heap.schema().chain(class).skip(1).map(move |ancestor| format!("{}.{member}", ancestor.name()).into())
    })
}
