//! Declares functions: the host's top-level ones, and the members of its classes, structs, enums and opaque types.

use std::sync::Arc;

use bpvm_bytecode::{Function, HostApi, Param, Receiver, Symbol, SymbolKind, Type};
use bpvm_vm as vm;

use super::call::{Call, adapt};
use super::registry::{About, Registry};
use crate::{FromScript, NativeResult, Result, ScriptType};

/// Adds the functions of one `#[bpvm::methods]` block to their type.
pub struct Members<'r> {
    pub(super) registry: &'r mut Registry,
    pub(super) owner: Type,
}

/// The parameters of a function that is being declared.
pub struct Params<'r> {
    registry: &'r mut Registry,
    params: Vec<Param>,
}

#[derive(Clone, Copy, Default)]
pub struct MemberOptions<'a> {
    pub kind: MethodKind,
    pub receiver: SelfKind,
    pub operator: Option<&'a str>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum MethodKind {
    #[default]
    Final,
    Overridable,
    Override,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum SelfKind {
    /// It is a static function.
    #[default]
    None,
    Shared,
    Mutable,
}

/// A method of a class, which may not have been described yet.
pub(super) struct PendingMethod {
    pub def: Function,
    pub is_marked_override: bool,
}

/// Stands in for the function that `#[methods]` writes, in a type without one.
pub trait NoMethods: Sized {
    fn __bpvm_methods(_: &mut Members<'_>) {}
}

impl<T> NoMethods for T {}

impl Members<'_> {
    /// `R` is the result that scripts see.
    pub fn function<R: NativeResult, Given: NativeResult>(
        &mut self,
        about: About,
        options: MemberOptions<'_>,
        declare: impl FnOnce(&mut Params<'_>),
        body: impl Fn(&mut Call<'_, '_>) -> Result<Given> + Send + Sync + 'static,
    ) {
        let def = self.registry.signature::<R>(about, declare);
        self.registry.add_member(&self.owner, def, options, adapt(body));
    }
}

impl Params<'_> {
    pub fn add<T: FromScript>(&mut self, name: &str) {
        T::register(self.registry);
        self.params.push(Param { name: parameter_name(name).into(), ty: T::script_type(), default: None });
    }
}

/// Arguments go by position, so a name that is a keyword in scripts can simply change.
pub(crate) fn parameter_name(name: &str) -> String {
    if bpvm_grammar::lexer::is_name(name) { name.into() } else { format!("{name}_") }
}

impl Registry {
    /// The members of a struct, an enum or an opaque type.
    pub fn members_of<T: ScriptType>(&mut self) -> Members<'_> {
        Members { registry: self, owner: T::script_type() }
    }

    /// A function as if it were at the top level.
    pub(crate) fn signature<R: NativeResult>(
        &mut self,
        about: About,
        declare: impl FnOnce(&mut Params<'_>),
    ) -> Function {
        R::Value::register(self);
        let mut declared = Params { registry: self, params: Vec::new() };
        declare(&mut declared);
        let bare = Function::native(about.name, None, &[], R::Value::result_type());
        Function { params: declared.params, promised: R::Value::promised(), annotations: about.annotations(), ..bare }
    }

    pub(crate) fn add_function(&mut self, def: Function, code: vm::NativeFunction) {
        if !bpvm_grammar::lexer::is_name(def.name()) {
            return self.problems.push(format!("`{}` is not a name that scripts can write", def.name()));
        }
        self.add_free_function(def, code);
    }

    /// Makes a function a member of a type.
    pub(crate) fn add_member(
        &mut self,
        owner: &Type,
        mut def: Function,
        options: MemberOptions<'_>,
        code: vm::NativeFunction,
    ) {
        let (Type::Object(symbol) | Type::Struct(symbol) | Type::Enum(symbol)) = owner else {
            return self
                .problems
                .push(format!("`{owner}` is not a type of the host's, so it cannot have `{}`", def.name()));
        };
        let is_method_of_class = options.receiver != SelfKind::None && matches!(owner, Type::Object(_));
        let mutable = options.receiver == SelfKind::Mutable && !is_method_of_class;
        def.receiver = (options.receiver != SelfKind::None).then(|| Receiver { ty: owner.clone(), mutable });
        def.is_overridable = options.kind != MethodKind::Final;
        def.annotations.operator = options.operator.map(Into::into);
        let name = def.name().clone();
        if !is_method_of_class {
            def.symbol = Symbol::native(format!("{symbol}.{name}"));
            return self.add_free_function(def, code);
        }
        if options.receiver == SelfKind::Mutable && self.find_class(symbol).is_some_and(|class| class.is_opaque) {
            return self
                .problems
                .push(format!("`{symbol}.{name}` takes `&mut self`, but an opaque value never changes"));
        }
        def.symbol = symbol.child(SymbolKind::Declared, name.clone());
        self.code.insert(Some(symbol.name.clone()), name, code);
        self.methods.push(PendingMethod { def, is_marked_override: options.kind == MethodKind::Override });
    }

    /// Gives each class its methods and accessors, parents first.
    pub(super) fn attach_members(&mut self) {
        let (mut methods, mut accessors) = (std::mem::take(&mut self.methods), std::mem::take(&mut self.accessors));
        // `Object` and `Task` are the same in every host.
        for position in HostApi::VM_CLASSES..self.natives.api.classes.len() {
            let class = self.natives.api.classes[position].clone();
            let own = Vec::from_iter(methods.extract_if(.., |it| it.def.symbol.owner.as_ref() == Some(&class.symbol)));
            for method in &own {
                self.check_override(&class, &method.def, method.is_marked_override);
            }
            drop(class);
            let class = Arc::make_mut(&mut self.natives.api.classes[position]);
            class.methods.extend(own.into_iter().map(|method| Arc::new(method.def)));
            class.accessors.extend(accessors.extract_if(.., |(owner, _)| *owner == class.symbol).map(|(_, def)| def));
        }
        let homeless = methods.iter().map(|method| method.def.symbol.to_string());
        for name in homeless.chain(accessors.iter().map(|(owner, def)| format!("{owner}.{}", def.name))) {
            self.problems.push(format!("`{name}` is not a member of a class that the host declares"));
        }
    }

    fn add_free_function(&mut self, def: Function, code: vm::NativeFunction) {
        self.code.insert(None, def.name().clone(), code);
        self.natives.api.functions.push(Arc::new(def));
    }
}
