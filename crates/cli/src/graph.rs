//! `bps graph`: a program's classes as a Mermaid class diagram.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::io::{self, Write};

use bpvm::internal::{self, HostApi, Program, Symbol, written_name};

use crate::api::Api;
use crate::report::{self, Outcome};

#[derive(clap::Args)]
pub struct Graph {
    /// The program's first file
    file: String,
    #[command(flatten)]
    api: Api,
}

/// Mermaid looks for this keyword anywhere in a line, and even takes the start of the next line for its argument. Its other
/// keywords start in lower case, and mean nothing inside a label.
const DIRECTION: &str = "direction";

#[derive(Default)]
struct Diagram {
    nodes: String,
    edges: String,
    ids: BTreeMap<Symbol, String>,
}

impl Graph {
    pub fn execute(self) -> Outcome {
        let api = self.api.read()?;
        let (program, warnings) = internal::compile_file(&self.file, &api)?;
        report::warn(&warnings);
        let Diagram { nodes, edges, .. } = Diagram::of(&program, &api);
        Ok(write!(io::stdout(), "classDiagram\n{nodes}{edges}")?)
    }
}

impl Diagram {
    /// Every class and interface that a program declares, and the native classes that they extend or place.
    fn of(program: &Program, api: &HostApi) -> Diagram {
        // A placed component has a generated class, which is drawn as an arrow to the class that the source names.
        let placed: BTreeSet<&Symbol> =
            program.classes.iter().flat_map(|class| &class.components).map(|(_, placed)| placed).collect();
        // A class of the library is drawn only if the program builds on it.
        let mut own = BTreeSet::new();
        for class in program.classes.iter().rev() {
            if !class.annotations.is_prelude() || own.contains(&class.symbol) {
                own.extend(class.parent.iter().chain([&class.symbol]));
            }
        }
        let classes = Vec::from_iter(program.classes.iter().filter(|class| own.contains(&class.symbol)));
        let (generated, declared): (Vec<_>, Vec<_>) =
            classes.iter().copied().partition(|class| placed.contains(&class.symbol));
        let mut named: BTreeMap<&Symbol, &Symbol> = BTreeMap::new();
        for (class, parent) in generated.iter().filter_map(|class| Some((class, class.parent.as_ref()?))) {
            named.insert(&class.symbol, named.get(parent).copied().unwrap_or(parent));
        }

        let mut needed: BTreeSet<&Symbol> = classes.iter().flat_map(|class| &class.parent).collect();
        // Mermaid refuses a diagram with nothing in it.
        if needed.is_empty() && program.interfaces.is_empty() {
            needed.extend(api.classes.first().map(|object| &object.symbol));
        }
        for class in api.classes.iter().rev() {
            if needed.contains(&class.symbol) {
                needed.extend(&class.parent);
            }
        }
        let natives: Vec<_> = api.classes.iter().filter(|class| needed.contains(&class.symbol)).collect();

        let mut diagram = Diagram::default();
        for interface in &program.interfaces {
            diagram.node(&interface.symbol, Some("interface"));
        }
        for class in declared.iter() {
            diagram.node(&class.symbol, class.is_abstract.then_some("abstract"));
        }
        for class in natives.iter() {
            diagram.node(&class.symbol, Some("native"));
        }
        for class in natives.into_iter().chain(declared) {
            if let Some(parent) = &class.parent {
                diagram.edge(parent, "<|--", &class.symbol, None);
            }
            for interface in &class.interfaces {
                diagram.edge(interface, "<|..", &class.symbol, None);
            }
            for (name, placed) in &class.components {
                diagram.edge(&class.symbol, "*--", named[placed], Some(written_name(name)));
            }
        }
        diagram
    }

    /// A name that Mermaid might read as its own syntax, or that is taken, is only a label.
    fn node(&mut self, symbol: &Symbol, note: Option<&str>) {
        let name = &symbol.name;
        let is_plain = name.starts_with(|first: char| first.is_ascii_uppercase())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric())
            && !name.ends_with(DIRECTION)
            && !self.ids.contains_key(&Symbol::script(name.clone()));
        let id = if is_plain { name.to_string() } else { format!("n{}", self.ids.len()) };
        let label = if is_plain { String::new() } else { format!("[\"{}\"]", escaped(name)) };
        let body = note.map(|note| format!(" {{ <<{note}>> }}")).unwrap_or_default();
        _ = writeln!(self.nodes, "    class {id}{label}{body}");
        self.ids.insert(symbol.clone(), id);
    }

    fn edge(&mut self, from: &Symbol, arrow: &str, to: &Symbol, label: Option<&str>) {
        let label = label.map(|label| format!(" : {}", escaped(label))).unwrap_or_default();
        _ = writeln!(self.edges, "    {} {arrow} {}{label}", self.ids[from], self.ids[to]);
    }
}

/// A name as the text of a label, with a character code wherever Mermaid would read something else.
fn escaped(name: &str) -> String {
    // Labels are Markdown, in which an underscore makes emphasis unless it is inside a word.
    let is_one_word = name.split('_').all(|part| !part.is_empty() && part.chars().all(char::is_alphanumeric));
    let text = if is_one_word { name.into() } else { name.replace('_', "#95;") };
    // The name of an instance has brackets and the like, which Mermaid would read as HTML or as its own syntax.
    let code = |sign: char| if "<>[]():".contains(sign) { format!("#{};", sign as u32) } else { sign.into() };
    let text: String = text.chars().map(code).collect();
    match text.strip_suffix(DIRECTION) {
        Some(start) => format!("{start}directio#110;"),
        None => text,
    }
}
