//! Typed handles to functions and methods. Each holds an interned name and no code, so after a reload it runs the new
//! version. Arguments are checked as they are passed, so a changed signature is an error and never a misreading.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bpvm_bytecode::{Origin, Signature, Symbol, Type};
use bpvm_object::{FunctionId, Heap, Root, Selector, Value as Raw};
use bpvm_vm::Target;

use crate::convert::{Built, Source};
use crate::handle::wrong_vm;
use crate::native::registry::Registry;
use crate::{
    Arguments, ArgumentsFor, Context, Error, ErrorKind, FromScript, FunctionValue, Handle, Native, Result, ScriptType,
    ToScript,
};

/// A function that takes the tuple `A` and gives `R`. It stays good across reloads.
///
/// Get one from [`Context::function`], or as a native's parameter, which scripts see as a `fn(A) -> R`.
///
/// ```
/// let mut vm = bpvm::Vm::builder().build()?;
/// vm.load_source("greet.bps", r#"fn greet(name: string) -> string { return "Hello, {name}"; }"#)?;
/// let greet = vm.function::<(String,), String>("greet")?;
/// assert_eq!(greet.call(&mut vm, ("Ada",))?, "Hello, Ada");
/// # Ok::<(), bpvm::Error>(())
/// ```
pub struct Function<A, R = ()> {
    referent: Referent,
    signature: PhantomData<fn(A) -> R>,
}

/// A method that takes the tuple `A` and gives `R`. Each call runs the override that its object's class has. It stays
/// good across reloads. Get one from [`Context::method`].
pub struct Method<A, R = ()> {
    name: VmSelector,
    /// Whether a native `async fn` has this name, in which case each call has to see whether it is of that one.
    may_give_promise: bool,
    signature: PhantomData<fn(A) -> R>,
}

/// What a [`Function`] calls.
#[derive(Clone)]
enum Referent {
    Named(Origin, VmSelector),
    /// A native `async fn`.
    Promising(VmSelector),
    Value(FunctionValue),
}

/// A selector, which means something only in the VM that made it.
#[derive(Clone)]
struct VmSelector {
    selector: Selector,
    /// An empty root, kept only to check that a call goes to that VM.
    owner: Root,
}

/// # Typed handles
impl Context {
    /// Looks up a top-level or static function once, and checks its signature.
    pub fn function<A: Arguments, R: FromScript>(&mut self, name: &str) -> Result<Function<A, R>> {
        let (function, origin) = self.function_id(name)?;
        self.check_signature::<A, R>(function)?;
        let name = self.heap().schema().function(function).name().clone();
        let name = self.intern(&name)?;
        let referent =
            if self.gives_promise(function) { Referent::Promising(name) } else { Referent::Named(origin, name) };
        Ok(Function { referent, signature: PhantomData })
    }

    /// Looks up a method of a class once, and checks its signature.
    pub fn method<A: Arguments, R: FromScript>(&mut self, class: &str, name: &str) -> Result<Method<A, R>> {
        self.check_signature::<A, R>(self.method_id(self.class_id(class)?, name)?)?;
        let may_give_promise = self.machine.natives().api.async_functions().any(|it| &**it.name() == name);
        Ok(Method { name: self.intern(name)?, may_give_promise, signature: PhantomData })
    }

    /// A method bound to an object, as `object.name` is in a script. It checks the signature.
    pub fn bound_method<A: Arguments, R: FromScript>(
        &mut self,
        object: &Handle<impl Native>,
        name: &str,
    ) -> Result<Function<A, R>> {
        let method = self.method_id(object.object(self.heap())?.class().id, name)?;
        if self.gives_promise(method) {
            return Err(no_value(name));
        }
        self.check_signature::<A, R>(method)?;
        let ty = Type::Function(Arc::new(self.heap().schema().function(method).signature()));
        // A function value needs its type to have an id.
        self.machine.resolve(&ty);
        let selector = self.selector_of(method);
        let value = self.retrying(|heap| {
            let value = bpvm_object::FunctionValue::method(heap, object.object(heap)?, selector)?;
            Ok(heap.root(&Raw::Function(value.ok_or_else(|| Error::unknown_type(ty.clone()))?))?)
        })?;
        Ok(Function { referent: Referent::Value(FunctionValue(value)), signature: PhantomData })
    }

    fn intern(&mut self, name: &str) -> Result<VmSelector> {
        Ok(VmSelector { selector: self.machine.selector(name), owner: self.heap().root(&Raw::None)? })
    }

    fn check_signature<A: Arguments, R: FromScript>(&self, function: FunctionId) -> Result<()> {
        let function = self.heap().schema().function(function);
        let (mut actual, wanted) = (function.signature(), signature::<A, R>());
        if function.is_async || function.promised.is_some() {
            (actual.result, actual.is_async) = (Some(Type::Object(Symbol::task())), false);
        }
        let params_agree = A::types().is_none()
            || (actual.params.len() == wanted.params.len()
                && wanted.params.iter().zip(&actual.params).all(|(given, taken)| may_convert(given, taken)));
        let result_agrees = match (&actual.result, &wanted.result) {
            (_, None | Some(Type::Any)) => true,
            (Some(given), Some(taken)) => may_convert(given, taken),
            (None, Some(_)) => false,
        };
        if params_agree && result_agrees {
            return Ok(());
        }
        let message = format!("`{}` is a `{actual}`, not a `{wanted}`", function.qualified_name());
        Err(Error::of_kind(ErrorKind::Type, message))
    }
}

impl<A, R: FromScript> Function<A, R> {
    /// Calls it.
    #[inline]
    pub fn call(&self, cx: &mut Context, arguments: impl ArgumentsFor<A>) -> Result<R> {
        if let Referent::Promising(_) = self.referent {
            return cx.invoke_promising(|heap| self.referent.target(heap), &arguments, &[]);
        }
        cx.invoke(|heap| self.referent.target(heap), &arguments, &[])
    }
}

impl<A, R: FromScript> Method<A, R> {
    /// Calls it on an object.
    #[inline]
    pub fn call(&self, cx: &mut Context, object: &Handle<impl Native>, arguments: impl ArgumentsFor<A>) -> Result<R> {
        let selector = self.name.selector(cx.heap())?;
        if self.may_give_promise {
            let name = cx.heap().selector_name(selector).clone();
            return cx.call(object, &name, arguments);
        }
        let selector = if cx.heap().schema().has_hidden_methods() { nearest(cx, object, selector)? } else { selector };
        cx.invoke(|heap| Ok(Target::Method(object.object(heap)?, selector)), &arguments, &[])
    }
}

impl Referent {
    #[inline(always)]
    fn target<'h>(&self, heap: &'h Heap) -> Result<Target<'h>> {
        match self {
            Self::Named(origin, name) => Ok(Target::Named(*origin, name.selector(heap)?)),
            Self::Promising(name) => Ok(Target::Named(Origin::Native, name.selector(heap)?)),
            Self::Value(function) => function.target(heap),
        }
    }
}

impl VmSelector {
    #[inline(always)]
    fn selector(&self, heap: &Heap) -> Result<Selector> {
        if heap.owns(&self.owner) { Ok(self.selector) } else { Err(wrong_vm()) }
    }
}

impl<A: Arguments, R: FromScript> ScriptType for Function<A, R> {
    fn script_type() -> Type {
        Type::Function(Arc::new(signature::<A, R>()))
    }

    fn register(registry: &mut Registry) {
        A::register(registry);
        R::register(registry);
    }
}

impl<A: Arguments, R: FromScript> FromScript for Function<A, R> {
    fn from_script(source: Source<'_>) -> Result<Self> {
        if !matches!(source.value(), Raw::Function(_)) || source.value().is_none() {
            return Err(source.mismatch::<Self>());
        }
        Ok(Self {
            referent: Referent::Value(FunctionValue(source.heap.root(&source.value())?)),
            signature: PhantomData,
        })
    }
}

impl<A: Arguments, R: FromScript> ToScript for Function<A, R> {
    fn to_script<'h>(&self, target: crate::convert::Target<'h>) -> Result<Built<'h>> {
        let heap = target.heap;
        match &self.referent {
            Referent::Value(function) => function.to_script(target),
            Referent::Promising(name) => Err(no_value(heap.selector_name(name.selector(heap)?))),
            Referent::Named(origin, name) => {
                let symbol = Symbol::new(*origin, heap.selector_name(name.selector(heap)?).clone());
                let function = heap.schema().callable_named(*origin, &symbol.name);
                let function =
                    function.ok_or_else(|| Error::not_found(format_args!("there is no function `{symbol}`")))?;
                let ty = Type::Function(Arc::new(heap.schema().function(function).signature()));
                let value = bpvm_object::FunctionValue::top_level(heap, symbol.origin, name.selector)?;
                value.map(|value| Built::of(Raw::Function(value))).ok_or_else(|| Error::unknown_type(ty))
            }
        }
    }
}

impl<A, R> Clone for Function<A, R> {
    fn clone(&self) -> Self {
        Self { referent: self.referent.clone(), signature: PhantomData }
    }
}

impl<A, R> Clone for Method<A, R> {
    fn clone(&self) -> Self {
        Self { name: self.name.clone(), may_give_promise: self.may_give_promise, signature: PhantomData }
    }
}

impl<A: Arguments, R: FromScript> fmt::Debug for Function<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Function({})", signature::<A, R>())
    }
}

impl<A: Arguments, R: FromScript> fmt::Debug for Method<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Method({})", signature::<A, R>())
    }
}

/// The selector of the method that a written name means in an object, where a private one may have another name.
#[cold]
fn nearest(cx: &mut Context, object: &Handle<impl Native>, written: Selector) -> Result<Selector> {
    let method = cx.method_id(object.object(cx.heap())?.class().id, cx.heap().selector_name(written))?;
    Ok(cx.selector_of(method))
}

fn no_value(function: &str) -> Error {
    Error::of_kind(
        ErrorKind::Type,
        format_args!("`{function}` is a native `async fn`, which cannot be a function value"),
    )
}

fn signature<A: Arguments, R: FromScript>() -> Signature {
    Signature { params: A::types().unwrap_or_default(), result: R::result_type(), is_async: false }
}

/// Whether some value of one type converts to the other. Rust cannot name a script's classes, so whether an object
/// suits is known only when it is passed.
fn may_convert(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Any, _) | (_, Type::Any) | (Type::Int, Type::Float) => true,
        (Type::Optional(from), to) => may_convert(from, to),
        (from, Type::Optional(to)) => may_convert(from, to),
        (Type::Object(_) | Type::Interface(_), Type::Object(_) | Type::Interface(_)) => true,
        (Type::Class(_), Type::Class(_)) | (Type::Function(_), Type::Function(_)) => true,
        (Type::Array(from), Type::Array(to)) => may_convert(from, to),
        (Type::Map(from_key, from), Type::Map(to_key, to)) => may_convert(from_key, to_key) && may_convert(from, to),
        _ => from == to,
    }
}
