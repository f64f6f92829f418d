//! The host's API as plain data: all that the compiler knows of the Rust side.

use std::sync::Arc;

use crate::{
    Annotations, Builtin, ClassDef, Constant, EnumDef, Fact, Function, PropertyDef, PropertyFlags, Shape, StructDef,
    Symbol, Type,
};

/// The members that the VM uses by name.
pub mod hooks {
    pub const CONSTRUCT: &str = "construct";
    pub const ON_DESTROYED: &str = "on_destroyed";
    pub const ON_RELOADED: &str = "on_reloaded";
    /// The compiler overrides it in each class that has connections.
    pub const UPDATE_PINS: &str = "update_pins";
    /// The property of a component that the VM sets.
    pub const OWNER: &str = "owner";
    /// The class of what a [native `async fn`](crate::Function::promised) gives, and the two methods that its caller waits with.
    /// Nobody can write its name, so it takes none from a script or a host.
    pub const PROMISE: &str = "<promise>";
    pub const IS_SETTLED: &str = "is_settled";
    pub const PROMISED_VALUE: &str = "value";
    /// The prelude's `until`, as a program names it. With it the VM waits for a promise that no script's call has asked for.
    pub const UNTIL: &str = "<library>.until(fn() -> bool)";
    /// The key in the metadata of a native event whose value is the names of its parameters, with a space between them.
    pub const EVENT_PARAMETERS: &str = "bpvm_parameters";
}

/// The native declarations that a program is compiled against. Their symbols are all native.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostApi {
    pub enums: Vec<Arc<EnumDef>>,
    /// A struct comes after every struct that it holds inline.
    pub structs: Vec<Arc<StructDef>>,
    /// `Object` is first and `Task` second, and a class comes after its parent.
    pub classes: Vec<Arc<ClassDef>>,
    /// The top-level ones, and under names such as `Color.mix` all static functions and the methods of structs and enums.
    pub functions: Vec<Arc<Function>>,
    /// Those of the structs that are the prelude's, such as `Quat`. A host that uses one has to have it in every program, so it
    /// declares the fields, and the prelude adds the rest.
    pub library_structs: Vec<Symbol>,
}

impl HostApi {
    /// How many classes come first in every API, and have their code in the VM: `Object` and `Task`.
    pub const VM_CLASSES: usize = 2;

    /// Those of its functions and methods that are `async`.
    pub fn async_functions(&self) -> impl Iterator<Item = &Arc<Function>> {
        let methods = self.classes.iter().flat_map(|class| &class.methods);
        methods.chain(&self.functions).filter(|function| function.promised.is_some())
    }
}

/// Has `Object`, `Task` and nothing else.
impl Default for HostApi {
    fn default() -> Self {
        let classes = vec![Arc::new(object_class()), Arc::new(task_class())];
        Self { enums: Vec::new(), structs: Vec::new(), classes, functions: Vec::new(), library_structs: Vec::new() }
    }
}

fn object_class() -> ClassDef {
    built_in_class(Symbol::object(), None, "The root of every class.")
}

fn task_class() -> ClassDef {
    // The task's position in the scheduler's table. Once the task has ended it is stale, or says how that was.
    let slot = PropertyDef::new("slot", Type::Int, Constant::Int(0));
    let flags = PropertyFlags { private: true, read_only: true, transient: true, ..slot.flags };
    ClassDef {
        properties: vec![PropertyDef { flags, ..slot }],
        ..built_in_class(Symbol::task(), Some(Symbol::object()), "A handle to a started `async fn`.")
    }
}

/// A class whose methods are rows of the library's table.
fn built_in_class(symbol: Symbol, parent: Option<Symbol>, doc: &str) -> ClassDef {
    let documented = |doc: &str| Annotations { doc: Some(doc.into()), ..Annotations::default() };
    let plain = |shape: Shape| shape.plain().expect("the methods of a class are not generic");
    let method = |builtin: Builtin| {
        let info = builtin.info();
        let params: Vec<_> = info.params.iter().map(|&(name, shape)| (name, plain(shape))).collect();
        Arc::new(Function {
            is_overridable: builtin.is(Fact::Overridable),
            annotations: documented(info.doc),
            ..Function::native(info.name, Some(&symbol), &params, info.result.map(plain))
        })
    };
    let methods = Builtin::members_of(&symbol).map(method).collect();
    ClassDef { methods, annotations: documented(doc), ..ClassDef::new(symbol, parent) }
}
