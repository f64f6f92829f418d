//! Mistakes in a host's declarations that only building the VM can find. Those that a macro finds are in `misuse`.

use std::collections::BTreeMap;

use bpvm::{Actor, ErrorKind, Vm};

use crate::fails;

#[derive(Default, bpvm::Native)]
#[bpvm(extends = Actor)]
struct Muddle {
    #[bpvm(property)]
    position: f64,
    #[bpvm(property, setter = set_level)]
    level: i64,
}

#[bpvm::methods]
impl Muddle {
    fn set_level(&mut self, _: bool) {}

    fn level(&self) {}

    fn begin_play(&self) {}

    #[bpvm(override)]
    fn tick(&self) {}

    #[bpvm(override)]
    fn destroy(&self) {}

    #[bpvm(override)]
    fn tock(&self) {}
}

#[derive(Default, bpvm::Native)]
#[bpvm(extends = Actor, name = "Actor")]
struct Impostor;

#[derive(bpvm::Native)]
struct Endless {
    #[bpvm(property)]
    count: u64,
}

impl Default for Endless {
    fn default() -> Self {
        Self { count: u64::MAX }
    }
}

#[test]
fn one_build_names_every_mistake_in_a_class() {
    let error = fails(Vm::builder().class::<Muddle>().build(), ErrorKind::Definition, "");
    insta::assert_snapshot!(error.message().replace("; `", "\n`").replace("; the", "\nthe"));
}

#[test]
fn names_must_be_free_and_writable() {
    let build = |name: &str| Vm::builder().function("roll", || 4).function(name, || ()).build();
    for taken in ["roll", "Pawn", "Object", "Vec3", "int"] {
        fails(build(taken), ErrorKind::Definition, "already taken");
    }
    for unwritable in ["", "two words", "class", "1st", "a.b", "x // y"] {
        fails(build(unwritable), ErrorKind::Definition, "not a name");
    }
    assert!(build("бросок").is_ok() && build("event").is_ok());
    fails(Vm::builder().class::<Impostor>().build(), ErrorKind::Definition, "`Actor` is already taken");
}

#[test]
fn types_and_defaults_must_exist_in_the_language() {
    fails(Vm::builder().function("f", |_: BTreeMap<Vec<i64>, i64>| ()).build(), ErrorKind::Definition, "keys");
    fails(Vm::builder().class::<Endless>().build(), ErrorKind::Definition, "does not fit in `int`");
}
