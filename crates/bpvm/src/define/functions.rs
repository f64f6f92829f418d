//! Functions, methods and accessors that are put together at run time.

use std::sync::Arc;

use bpvm_bytecode::{self as bytecode, Annotations, Constant, Param, PropertyDef, PropertyFlags};
use bpvm_vm as vm;

use super::Definition;
use crate::native::call::adapt;
use crate::native::members::{MemberOptions, MethodKind, SelfKind};
use crate::native::registry::{About, Registry};
use crate::{Context, NativeFunction, Result, Type, Value};

/// A function with more to say than [`Builder::function`](crate::Builder::function) can: docs, names for its parameters, or a
/// type that it belongs to.
#[must_use]
pub struct Function {
    name: String,
    doc: String,
    /// The names and docs of the first parameters.
    params: Vec<(String, String)>,
    owner: Option<(Type, SelfKind)>,
    kind: MethodKind,
    operator: Option<String>,
    /// Registers its types, and gives its declaration as a top-level function.
    declare: Declare,
    code: vm::NativeFunction,
}

type Declare = Box<dyn FnOnce(&mut Registry, &str) -> bytecode::Function + Send>;

/// A property of a class or an opaque type that stores nothing. Scripts reach it through two methods, `get_NAME` and `set_NAME`.
#[must_use]
pub struct Accessor {
    owner: Type,
    name: String,
    doc: String,
    getter: Function,
    setter: Option<Function>,
}

impl Function {
    /// One whose types are those of a Rust function. See [`NativeFunction`] for what that may take and give.
    pub fn new<Marker, F: NativeFunction<Marker>>(name: &str, function: F) -> Self {
        let declare = |registry: &mut Registry, name: &str| {
            registry.signature::<F::Output>(About { name, doc: &[], meta: Vec::new() }, F::declare)
        };
        Self::with_code(name, Box::new(declare), adapt(move |call| function.call(call)))
    }

    /// One whose types are given here. Its result is checked against `result`, and is dropped if that is `None`.
    pub fn dynamic(
        name: &str,
        params: impl IntoIterator<Item = Type>,
        result: Option<Type>,
        function: impl Fn(&mut Context, &[Value]) -> Result<Value> + Send + Sync + 'static,
    ) -> Self {
        let params = Vec::from_iter(params);
        let count = params.len();
        let declare = move |registry: &mut Registry, name: &str| {
            params.iter().chain(&result).for_each(|ty| ty.register(registry));
            let param =
                |(ty, number): (Type, u32)| Param { name: format!("arg{number}").into(), ty: ty.ty, default: None };
            let bare = bytecode::Function::native(name, None, &[], result.map(|result| result.ty));
            bytecode::Function { params: params.into_iter().zip(1..).map(param).collect(), ..bare }
        };
        let code = adapt(move |call| {
            let arguments: Vec<Value> = (0..count).map(|position| call.argument(position)).collect::<Result<_>>()?;
            function(call.context(), &arguments)
        });
        Self::with_code(name, Box::new(declare), code)
    }

    /// Sets its doc comment.
    pub fn doc(self, text: &str) -> Self {
        Self { doc: text.into(), ..self }
    }

    /// Names its next parameter, not counting a method's receiver. A `doc` that is not empty is added to the function's.
    pub fn param(mut self, name: &str, doc: &str) -> Self {
        self.params.push((name.into(), doc.into()));
        self
    }

    /// Makes it a method of one of the host's types. Its first parameter is then the receiver.
    pub fn method_of(self, owner: Type) -> Self {
        Self { owner: Some((owner, SelfKind::Shared)), ..self }
    }

    /// Makes it a `static fn` of one of the host's types.
    pub fn static_of(self, owner: Type) -> Self {
        Self { owner: Some((owner, SelfKind::None)), ..self }
    }

    /// Lets descendants override a method of a class.
    pub fn overridable(self) -> Self {
        Self { kind: MethodKind::Overridable, ..self }
    }

    /// Makes a method of a struct serve `+`, `-`, `*`, `/` or `%`.
    pub fn operator(self, symbol: &str) -> Self {
        Self { operator: Some(symbol.into()), ..self }
    }

    fn with_code(name: &str, declare: Declare, code: vm::NativeFunction) -> Self {
        let (doc, params, owner, kind, operator) = Default::default();
        Self { name: name.into(), doc, params, owner, kind, operator, declare, code }
    }

    /// Gives the type of its result.
    fn register(self, registry: &mut Registry) -> Option<bytecode::Type> {
        let mut def = (self.declare)(registry, &self.name);
        let result = def.result.clone();
        if let Some((owner, SelfKind::Shared)) = &self.owner {
            // Rust has no name for a class that is defined at run time, so any handle will do for one.
            let takes_owner = |first: &Param| match (&first.ty, &owner.ty) {
                (bytecode::Type::Any, _) | (bytecode::Type::Object(_), bytecode::Type::Object(_)) => true,
                (first, owner) => first == owner,
            };
            if !def.params.first().is_some_and(takes_owner) {
                registry
                    .problems
                    .push(format!("`{owner}.{}` is a method, so it has to take a `{owner}` first", self.name));
                return result;
            }
            // The names that parameters have until they are given some count from the one after the receiver.
            let names = Vec::from_iter(def.params.iter().map(|param| param.name.clone()));
            def.params.remove(0);
            for (param, name) in def.params.iter_mut().zip(names) {
                param.name = name;
            }
        }
        if self.params.len() > def.params.len() {
            registry.problems.push(format!("`{}` has more names than parameters", self.name));
        }
        for (param, (name, _)) in def.params.iter_mut().zip(&self.params) {
            param.name = name.as_str().into();
        }
        def.annotations.doc = with_parameters(&self.doc, self.params.iter().map(|(name, doc)| (&**name, &**doc)));
        def.annotations.operator = self.operator.as_deref().map(Into::into);
        def.is_overridable = self.kind != MethodKind::Final;
        match self.owner {
            Some((owner, receiver)) => {
                owner.register(registry);
                let options = MemberOptions { kind: self.kind, receiver, operator: self.operator.as_deref() };
                registry.add_member(&owner.ty, def, options, self.code);
            }
            None => registry.add_function(def, self.code),
        }
        result
    }
}

impl Accessor {
    /// A read-only one. `get` takes the receiver, and its result is the property's type.
    pub fn new<Marker>(owner: Type, name: &str, get: impl NativeFunction<Marker>) -> Self {
        let getter = Function::new(&format!("get_{name}"), get).method_of(owner.clone());
        Self { owner, name: name.into(), doc: String::new(), getter, setter: None }
    }

    /// Lets scripts assign it. `set` takes the receiver and the value.
    pub fn setter<Marker>(self, set: impl NativeFunction<Marker>) -> Self {
        let setter = Function::new(&format!("set_{}", self.name), set).method_of(self.owner.clone()).param("value", "");
        Self { setter: Some(setter), ..self }
    }

    /// Sets its doc comment.
    pub fn doc(self, text: &str) -> Self {
        Self { doc: text.into(), ..self }
    }
}

impl Definition for Function {
    fn add_to(self, registry: &mut Registry) {
        self.register(registry);
    }
}

impl Definition for Accessor {
    fn add_to(self, registry: &mut Registry) {
        let Self { owner, name, doc, getter, setter } = self;
        let [getter_name, setter_name] = [Some(&getter), setter.as_ref()].map(|it| Some(it?.name.as_str().into()));
        let (bytecode::Type::Object(class), Some(ty)) = (&owner.ty, getter.register(registry)) else {
            let needs = "an owner that is a class or an opaque type, and a getter with a result";
            return registry.problems.push(format!("the accessor `{owner}.{name}` needs {needs}"));
        };
        let flags = PropertyFlags { accessor: true, read_only: setter.is_none(), ..PropertyFlags::default() };
        if let Some(setter) = setter {
            setter.register(registry);
        }
        let annotations = Annotations { doc: with_parameters(&doc, []), ..Annotations::default() };
        let plain = PropertyDef::new(name, ty, Constant::None);
        let def = PropertyDef { flags, getter: getter_name, setter: setter_name, annotations, ..plain };
        registry.accessors.push((class.clone(), def));
    }
}

/// A doc comment, with a line for each parameter that has one.
pub(super) fn with_parameters<'a>(doc: &str, params: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<Arc<str>> {
    let documented = params.into_iter().filter(|(_, doc)| !doc.is_empty());
    let lines = Vec::from_iter(documented.map(|(name, doc)| format!("- `{name}`: {doc}")));
    let whole = format!("{doc}\n\n{}", lines.join("\n"));
    Some(whole.trim()).filter(|whole| !whole.is_empty()).map(Into::into)
}
