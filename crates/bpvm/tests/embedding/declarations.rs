//! The declarations file: what it says, and that scripts compile against it as they do against the host.

use std::fs;

use bpvm::glam::Vec2;
use bpvm::{Actor, ErrorKind, Function, Handle, Ref, Vm, internal};

use crate::fails;

/// How it closes.
#[derive(Default, bpvm::ScriptType)]
enum Latch {
    /// By itself.
    #[default]
    Spring,
    Bolt,
}

#[derive(bpvm::ScriptType)]
struct Hinge {
    latch: Latch,
    limits: Vec2,
    least: i64,
    label: String,
}

impl Default for Hinge {
    fn default() -> Self {
        Self {
            latch: Latch::Bolt,
            limits: Vec2::new(f32::NEG_INFINITY, f32::NAN),
            least: i64::MIN,
            label: "{\"é\"}\u{7}\n".into(),
        }
    }
}

/// A door.
///
/// It opens.
#[derive(Default, bpvm::Native)]
#[bpvm(extends = Actor, meta(icon = "door.png", order = -2))]
struct Door {
    /// Whether one can pass.
    #[bpvm(property, read_only, transient)]
    open: bool,
    #[bpvm(property, state, setter = set_hinge)]
    hinge: Hinge,
    #[bpvm(property, private)]
    twin: Option<Ref<Door>>,
}

#[bpvm::methods]
impl Door {
    fn set_hinge(&mut self, hinge: Hinge) {
        self.hinge = hinge;
    }

    /// Whether they may pass.
    #[bpvm(overridable)]
    fn admits(&self, _who: Vec<Handle<Actor>>, class: &str) -> bool {
        class.is_empty()
    }

    #[bpvm(override)]
    fn begin_play(&self) {}
}

#[test]
fn scripts_compile_against_the_file_as_against_the_host() {
    let mut vm = Vm::builder().class::<Door>().function("later", |_: f64, _: Function<(), bool>| ()).build().unwrap();
    insta::assert_snapshot!(vm.declarations());

    let folder = tempfile::tempdir().unwrap();
    let [api, script] = ["api.bps", "script.bps"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fs::write(&api, vm.declarations()).unwrap();
    let api = internal::read_declarations(&api).unwrap();
    for (source, compiles) in [
        ("class Gate extends Door { default hinge.latch = Latch.Spring; override fn tick(dt: float) { } }", true),
        ("fn f(d: Door) -> bool { d.hinge = Hinge(least: 1); return d.admits(actors(), d.name); }", true),
        ("enum Latch { Own } class Actor { } fn yes() -> bool { later(1.0, yes); return true; }", true),
        ("fn f(d: Door) { d.open = true; }", false),
        ("fn f(d: Door) { print(d.twin); }", false),
        ("class Gate extends Door { override fn set_hinge(hinge: Hinge) { } }", false),
    ] {
        fs::write(&script, source).unwrap();
        let against_file = internal::compile_file(&script, &api).map(|(program, _)| internal::disassemble(&program));
        let against_host = internal::compile_file(&script, internal::host_api(&vm));
        let against_host = against_host.map(|(program, _)| internal::disassemble(&program));
        assert_eq!(format!("{against_file:?}"), format!("{against_host:?}"));
        assert_eq!(vm.load_file(&script).is_ok(), compiles, "{source}");
    }
    fs::write(&script, "class Mine { }").unwrap();
    fails(internal::read_declarations(&script), ErrorKind::Unreadable, "is a script");
}
