//! A host with `Actor`, `Pawn` and `Component`, and the ways in which the tests compile against it.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use bpvm_bytecode::{ClassDef, Constant, Function, HostApi, Program, PropertyDef, Symbol, Type};
use bpvm_compiler::{Compilation, Loaded, Loader, compile, render};

/// The path of the programs that tests write out.
const MAIN: &str = "main.bps";

/// Serves `text` under the root's path, and reads imports from the disk.
struct Files<'a> {
    text: &'a str,
}

impl Loader for Files<'_> {
    fn load(&mut self, importer: Option<&str>, path: &str) -> Result<Loaded, String> {
        let full = importer.map_or(path.into(), |importer| Path::new(importer).with_file_name(path));
        let text = match importer {
            Some(_) => fs::read_to_string(&full).map_err(|_| "no such file")?,
            None => self.text.to_owned(),
        };
        let key = fs::canonicalize(&full).unwrap_or(full.clone());
        Ok(Loaded { key: key.display().to_string(), path: full.display().to_string(), text })
    }
}

pub fn compile_text(text: &str) -> Compilation {
    compile_as(MAIN, text)
}

/// The program of a source that must have no errors.
#[track_caller]
pub fn program(text: &str) -> Program {
    let compilation = compile_text(text);
    assert!(!compilation.has_errors(), "{}", rendered(&compilation));
    compilation.program
}

pub fn compile_as(path: &str, text: &str) -> Compilation {
    compile(&[path], &mut Files { text }, &api())
}

pub fn rendered(compilation: &Compilation) -> String {
    let texts: Vec<_> =
        compilation.diagnostics.iter().map(|it| render(it, &compilation.program.sources, false)).collect();
    texts.join("\n\n")
}

pub fn api() -> HostApi {
    let mut api = HostApi::default();
    let (actor, pawn) = (Symbol::native("Actor"), Symbol::native("Pawn"));
    let hook = |name, class, params: &[_]| {
        Arc::new(Function { is_overridable: true, ..Function::native(name, Some(class), params, None) })
    };
    let vector = |name| PropertyDef::new(name, Type::Vec3, Constant::Vec3([0.0; 3]));
    let distance_to =
        Function::native("distance_to", Some(&actor), &[("other", Type::Object(actor.clone()))], Some(Type::Float));
    api.classes.push(Arc::new(ClassDef {
        properties: vec![PropertyDef::new("name", Type::String, Constant::String("".into())), vector("position")],
        methods: vec![
            hook("begin_play", &actor, &[]),
            hook("tick", &actor, &[("dt", Type::Float)]),
            Arc::new(distance_to),
        ],
        is_world_root: true,
        native_size: 48,
        ..ClassDef::new(actor.clone(), Some(Symbol::object()))
    }));
    api.classes.push(Arc::new(ClassDef {
        properties: vec![vector("velocity")],
        methods: vec![hook("tick", &pawn, &[("dt", Type::Float)])],
        native_size: 72,
        ..ClassDef::new(pawn.clone(), Some(actor.clone()))
    }));
    api.classes.push(Arc::new(ClassDef {
        properties: vec![PropertyDef::new("owner", Type::Object(Symbol::object()), Constant::None)],
        native_size: 8,
        ..ClassDef::new(Symbol::component(), Some(Symbol::object()))
    }));
    api
}
