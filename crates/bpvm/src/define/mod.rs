//! Declares types and functions without a derive: those that are known only at run time, and those of other crates.
//!
//! A [`Struct`], an [`Enum`] or a [`Class`] becomes a [`Type`], and is added to a VM by anything that mentions it. Its values
//! cross as [`Value`](crate::Value)s, or with no allocation as any Rust type that has a [`Convert`].
//!
//! ```
//! use bpvm::define::{Accessor, Class, Field, Function, Struct};
//! use bpvm::{Context, Handle, Type, Value};
//!
//! let loot: Type = Struct::new("Loot").field(Field::new("gold", Type::of::<i64>()).default(10)).into();
//! let chest: Type = Class::new("Chest")
//!     .doc("It holds loot until it is opened.")
//!     .property(Field::new("loot", loot.clone()))
//!     .event("opened", [Field::new("loot", loot.clone())])
//!     .into();
//!
//! let gold = |cx: &mut Context, chest: Handle| cx.get::<bpvm::StructValue>(&chest, "loot")?.get("gold")?.to::<i64>(cx);
//! let open = |cx: &mut Context, arguments: &[Value]| {
//!     let chest: Handle = arguments[0].to(cx)?;
//!     let loot: Value = cx.get(&chest, "loot")?;
//!     cx.emit(&chest, "opened", (&loot,)).map(|()| loot)
//! };
//! let mut vm = bpvm::Vm::builder()
//!     .define(Accessor::new(chest.clone(), "gold", gold))
//!     .define(Function::dynamic("open", [chest.clone()], Some(loot), open).method_of(chest))
//!     .define(Function::new("heal", |points: i64| points * 2).param("points", "How many to give back."))
//!     .build()?;
//!
//! vm.load_source("cave.bps", "let chest = new Chest(); let total = chest.open().gold + chest.gold + heal(points: 1);")?;
//! assert_eq!(vm.global::<i64>("total")?, 22);
//! # Ok::<(), bpvm::Error>(())
//! ```

mod functions;
mod types;

pub use functions::{Accessor, Function};
pub use types::{Class, Enum, Field, Struct, Variant};

use crate::Type;
pub use crate::convert::{Built, Convert, FieldReader, FieldWriter, Source, Target, With};
use crate::native::registry::Registry;

/// What [`Builder::define`](crate::Builder::define) takes: a [`Function`], an [`Accessor`], or a [`Type`] that nothing mentions.
pub trait Definition {
    #[doc(hidden)]
    fn add_to(self, registry: &mut Registry);
}

/// Whether scripts can write a text as a name: it is spelled as one, and is no reserved word. Every type, member and parameter
/// that is defined here needs such a name.
///
/// ```
/// use bpvm::define::is_name;
///
/// assert!(is_name("speed") && is_name("class_") && is_name("event"));
/// assert!(!is_name("class") && !is_name("2d") && !is_name("top speed") && !is_name(""));
/// ```
pub fn is_name(text: &str) -> bool {
    bpvm_grammar::lexer::is_name(text)
}

impl<T: Into<Type>> Definition for T {
    fn add_to(self, registry: &mut Registry) {
        self.into().register(registry);
    }
}
