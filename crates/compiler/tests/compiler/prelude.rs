//! The prelude. A program never reports a mistake in it, and loads a file only for a name that the file lists, so both are
//! checked here.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use bpvm_bytecode::{Builtin, ClassDef, FileId, Function, HostApi, Symbol, Type};
use bpvm_compiler::prelude::Selection;
use bpvm_compiler::tree::{Arena, Block, ExprKind, StmtKind};
use bpvm_compiler::{Files, Loaded, Loader, Report, compile, render, whole};
use bpvm_grammar::ast::ItemKind;

use crate::host::{api, program, rendered};

#[path = "../../src/prelude/files.rs"]
mod files;

/// The compiler keeps its own type for the rows of that list private.
struct File {
    path: &'static str,
    text: &'static str,
    names: &'static [&'static str],
    methods: &'static [&'static str],
    is_pure: bool,
}

#[test]
fn the_whole_prelude_has_no_diagnostic() {
    for api in [HostApi::default(), api()] {
        let (arena, mut files, mut report) = (Arena::default(), Files::default(), Report::default());
        for position in 0..files::FILES.len() {
            let id = FileId::of_prelude(position);
            let parsed = files.parsed(id).clone();
            files.sources.add_prelude(position, parsed.source().clone());
            report.add_syntax_errors(id, parsed.parsed());
        }
        let checked = whole::check_with(&arena, &files, Selection::ALL, &api, &mut report);
        let diagnostics: Vec<String> = report.finish().iter().map(|it| render(it, &files.sources, false)).collect();
        assert!(diagnostics.is_empty(), "{}", diagnostics.join("\n\n"));
        let written: usize = files::FILES.iter().map(|file| file.text.matches("fn ").count()).sum();
        assert!(checked.bodies.len() >= written, "only {} of {written} bodies were checked", checked.bodies.len());
    }
}

#[test]
fn each_file_lists_the_names_that_it_declares() {
    let parses = Files::default();
    for (position, file) in files::FILES.iter().enumerate() {
        let (mut names, mut methods) = (BTreeSet::new(), BTreeSet::new());
        for (_, item) in parses.parsed(FileId::of_prelude(position)).items() {
            let is_method = matches!(item.kind, ItemKind::Function(function)
                if function.parameters.first().is_some_and(|first| first.name.text == "this"));
            let list = if is_method { &mut methods } else { &mut names };
            list.insert(item.name().expect("the prelude imports nothing").text);
        }
        assert_eq!(names, file.names.iter().copied().collect(), "the names of {}", file.path);
        assert_eq!(methods, file.methods.iter().copied().collect(), "the methods of {}", file.path);
    }
}

#[test]
fn every_file_is_listed() {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/prelude")).unwrap();
    let names = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let found: BTreeSet<String> = names.filter(|name| name.ends_with(".bps")).collect();
    assert_eq!(found, files::FILES.iter().map(|file| file.path.to_owned()).collect());
}

/// A constant expression that reached any other statement would be refused.
#[test]
fn pure_files_have_only_statements_that_constants_can_run() {
    let (arena, files, mut report) = (Arena::default(), Files::default(), Report::default());
    let checked = whole::check_with(&arena, &files, Selection::ALL, &api(), &mut report);
    for (&definition, body) in &checked.bodies {
        let head = checked.model.head(definition);
        let position = head.span().and_then(|span| span.file.in_prelude());
        if position.is_some_and(|position| files::FILES[position].is_pure) {
            assert!(is_plain(body.block), "`{}` cannot be constant", head.name);
        }
    }
}

#[test]
fn a_program_holds_only_what_it_uses() {
    let prelude_functions = |text| {
        let functions = program(text).functions;
        functions.iter().filter(|function| function.is_prelude()).count()
    };
    assert_eq!(prelude_functions("fn main() { } // Quat Set map"), 0);
    assert_eq!(prelude_functions("fn main() { print([1].first()); }"), 1);
}

#[test]
fn a_host_hides_the_names_that_it_declares() {
    struct Text;
    impl Loader for Text {
        fn load(&mut self, _: Option<&str>, path: &str) -> Result<Loaded, String> {
            let text = "fn main() {
                let own: Object = new Quat();
                let text: string = radians(true);
                print([own, text, Transform().rotation.inverse().w, degrees(PI)]);
            }";
            Ok(Loaded { key: path.into(), path: path.into(), text: text.into() })
        }
    }
    let mut api = api();
    api.classes.push(Arc::new(ClassDef::new(Symbol::native("Quat"), Some(Symbol::object()))));
    api.functions.push(Arc::new(Function::native("radians", None, &[("flag", Type::Bool)], Some(Type::String))));
    assert_eq!(rendered(&compile(&["main.bps"], &mut Text, &api)), "");
}

fn is_plain(block: Block<'_>) -> bool {
    block.iter().all(|statement| match statement.kind {
        StmtKind::Let(..) | StmtKind::Return(Some(_)) => true,
        StmtKind::If { branches, otherwise } => {
            branches.iter().map(|branch| branch.body).chain(otherwise).all(is_plain)
        }
        StmtKind::Expr(call) => matches!(call.kind, ExprKind::Library(Builtin::Error, _)),
        _ => false,
    })
}
