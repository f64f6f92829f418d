//! The host's API as plain data: all that the compiler knows of the Rust side.

use std::sync::Arc;

use crate::{Annotations, ClassDef, Constant, EnumDef, Function, PropertyDef, PropertyFlags, StructDef, Symbol, Type};

/// The members that the VM uses by name.
pub mod hooks {
    pub const CONSTRUCT: &str = "construct";
    pub const ON_DESTROYED: &str = "on_destroyed";
    pub const ON_RELOADED: &str = "on_reloaded";
    pub const BEGIN_PLAY: &str = "begin_play";
    pub const TICK: &str = "tick";
    /// The compiler overrides it in each class that has connections.
    pub const UPDATE_PINS: &str = "update_pins";
    /// The property of a component that the VM sets.
    pub const OWNER: &str = "owner";
}

/// The native declarations that a program is compiled against. Their symbols are all native.
#[derive(Clone, Debug)]
pub struct HostApi {
    pub enums: Vec<Arc<EnumDef>>,
    /// A struct comes after every struct that it holds inline.
    pub structs: Vec<Arc<StructDef>>,
    /// `Object` is first and `Task` second, and a class comes after its parent.
    pub classes: Vec<Arc<ClassDef>>,
    pub functions: Vec<Arc<Function>>,
}

/// Has `Object`, `Task` and nothing else.
impl Default for HostApi {
    fn default() -> Self {
        let classes = vec![Arc::new(object_class()), Arc::new(task_class())];
        Self { enums: Vec::new(), structs: Vec::new(), classes, functions: Vec::new() }
    }
}

fn object_class() -> ClassDef {
    let symbol = Symbol::object();
    let method = |name, params: &[(&str, Type)], result, doc: &str| {
        let annotations = Annotations { doc: Some(doc.into()), ..Annotations::default() };
        Function { annotations, ..Function::native(name, Some(&symbol), params, result) }
    };
    let hook = |name, doc| Function { is_overridable: true, ..method(name, &[], None, doc) };
    let name = || ("name", Type::String);
    let methods = [
        hook(hooks::CONSTRUCT, "Runs once, after `new` has stored its arguments."),
        hook(hooks::ON_DESTROYED, "Runs once, when `destroy()` is called."),
        hook(hooks::ON_RELOADED, "Runs after a reload that changed this object's class or an ancestor."),
        method("destroy", &[], None, "Calls `on_destroyed()`, then makes every reference to this object `none`."),
        method(hooks::UPDATE_PINS, &[], None, "Evaluates this object's connections, then those of its components."),
        method("get_class", &[], Some(Type::Class(Symbol::object())), "The class of this object."),
        method("has_property", &[name()], Some(Type::Bool), "Whether the class chain has this property."),
        method("get_property", &[name()], Some(Type::Any), "Reads a property by name, through its getter."),
        method("set_property", &[name(), ("value", Type::Any)], None, "Writes a property by name, through its setter."),
        method("call", &[name(), ("args", Type::array(Type::Any))], Some(Type::Any), "Calls a method by name."),
        method("parked", &[name()], Some(Type::Any), "The value that a reload set aside under this name, or `none`."),
    ];
    ClassDef {
        methods: methods.map(Arc::new).into(),
        annotations: Annotations { doc: Some("The root of every class.".into()), ..Annotations::default() },
        ..ClassDef::new(symbol, None)
    }
}

fn task_class() -> ClassDef {
    let symbol = Symbol::task();
    let documented = |doc: &str| Annotations { doc: Some(doc.into()), ..Annotations::default() };
    let method = |name, result, doc| {
        Arc::new(Function { annotations: documented(doc), ..Function::native(name, Some(&symbol), &[], result) })
    };
    // Where the scheduler has the task, or had it.
    let slot = PropertyDef::new("slot", Type::Int, Constant::Int(0));
    let flags = PropertyFlags { private: true, read_only: true, transient: true, ..slot.flags };
    ClassDef {
        methods: vec![
            method("cancel", None, "Ends the task. If it is running now, it goes on as far as its next wait."),
            method("is_running", Some(Type::Bool), "Whether it has not ended, been cancelled or stalled."),
        ],
        properties: vec![PropertyDef { flags, ..slot }],
        annotations: documented("A handle to a started `async fn`."),
        ..ClassDef::new(symbol, Some(Symbol::object()))
    }
}
