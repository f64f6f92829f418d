//! The profile's tables of functions and of lines.
//!
//! A function's row is found by its symbol, which is the same in every version of a program. A line's row is found by its text and
//! its distance from the start of its function, so it survives an edit elsewhere in the file.

use std::time::Duration;

use bpvm_bytecode::builtin::Shape;
use bpvm_bytecode::{Builtin, Function, LIBRARY_PREFIX, Span, Symbol};
use bpvm_object::{FunctionId, Schema};
use hashbrown::HashMap;

/// Edits can make new lines without end. Past this many, those are left out of the table of lines.
const MOST_LINES: usize = 1 << 16;
const MOST_LINE_CHARACTERS: usize = 200;

/// The position of a function's row.
pub type RowId = usize;

/// The time and the memory that went to one function, or to one of the VM's own jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FunctionTime {
    /// As traces show it, such as `Enemy.tick`. Those of the VM's own jobs are in brackets, such as `(collector)`.
    pub name: String,
    /// Whose code it is.
    pub kind: FunctionKind,
    /// The path and the line of a script's function.
    pub place: Option<(String, u32)>,
    /// The time in its own code.
    pub own: Duration,
    /// The time in it and in all that it called. A recursive call counts once.
    pub total: Duration,
    /// What its own code allocated on the VM's heap.
    pub bytes: u64,
}

/// Whose code a row of a profile stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FunctionKind {
    /// A script's function, method or closure, whether or not it was inlined.
    Script,
    /// A function of the language's library.
    Library,
    /// A function or method of the host.
    Native,
    /// One of the VM's own jobs.
    Vm(Activity),
}

/// A job of the VM that has its own row in a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Activity {
    /// Collecting garbage.
    Collector,
    /// Reading, checking and compiling source, for a load or a reload.
    Compiler,
    /// Installing a compiled program, and migrating objects and tasks to it.
    Loader,
    /// Making a function's executable code, at its first call.
    Linker,
    /// The part of a frame between scripts: finding the actors to tick and the tasks to resume.
    Scheduler,
}

/// The time and the memory that went to one line of a script, with the natives and library functions that it called.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineTime {
    /// The path of its file.
    pub path: String,
    /// Its number, from 1, when it was last sampled.
    pub line: u32,
    /// Its text, without the indentation. A very long line is cut short.
    pub text: String,
    /// The name of the function that it is in. If a closure shares the line, it is the one that took the most time.
    pub function: String,
    /// Its time, without that of the script functions that it called.
    pub time: Duration,
    /// What it allocated on the VM's heap, likewise.
    pub bytes: u64,
}

#[derive(Default)]
pub struct Rows {
    pub functions: Vec<FunctionTime>,
    pub lines: Vec<LineTime>,
    /// With each row, how many commits the schema had had when its place was noted.
    by_symbol: HashMap<Symbol, (RowId, u64)>,
    by_builtin: HashMap<Builtin, RowId>,
    by_activity: HashMap<Activity, RowId>,
    by_text: HashMap<(RowId, u32, String), usize>,
    /// Saves reading a line's text at each sample. It holds for the schema with this many commits.
    by_number: (u64, HashMap<(RowId, u32), usize>),
}

impl Rows {
    pub fn of_function(&mut self, schema: &Schema, id: FunctionId) -> RowId {
        let function = schema.function(id);
        let row = match self.by_symbol.get(&function.symbol) {
            Some(&(row, commits)) if commits == schema.commits() => return row,
            Some(&(row, _)) => row,
            None => self.add(function_name(function), kind_of(function)),
        };
        if let Some(start) = start_of(function).filter(|_| self.functions[row].kind == FunctionKind::Script) {
            let file = &schema.program().sources[start.file];
            self.functions[row].place = Some((file.path().into(), file.line_of(start.start)));
        }
        self.by_symbol.insert(function.symbol.clone(), (row, schema.commits()));
        row
    }

    pub fn of_builtin(&mut self, builtin: Builtin) -> RowId {
        if let Some(&row) = self.by_builtin.get(&builtin) {
            return row;
        }
        let row = self.add(builtin_name(builtin), FunctionKind::Library);
        self.by_builtin.insert(builtin, row);
        row
    }

    pub fn of_activity(&mut self, activity: Activity) -> RowId {
        if let Some(&row) = self.by_activity.get(&activity) {
            return row;
        }
        let name = match activity {
            Activity::Collector => "(collector)",
            Activity::Compiler => "(compiler)",
            Activity::Loader => "(loader)",
            Activity::Linker => "(linker)",
            Activity::Scheduler => "(scheduler)",
        };
        let row = self.add(name.into(), FunctionKind::Vm(activity));
        self.by_activity.insert(activity, row);
        row
    }

    /// The row of the line at which a span of a script's function starts, unless the table is full.
    pub fn of_line(&mut self, schema: &Schema, row: RowId, span: Span) -> Option<&mut LineTime> {
        if self.by_number.0 != schema.commits() {
            self.by_number = (schema.commits(), HashMap::new());
        }
        let file = &schema.program().sources[span.file];
        let line = file.line_of(span.start);
        if let Some(&position) = self.by_number.1.get(&(row, line)) {
            return Some(&mut self.lines[position]);
        }

        let function = &self.functions[row];
        let first_line = function.place.as_ref().map_or(0, |&(_, line)| line);
        let text: String = file.text()[file.line_range(line)].trim().chars().take(MOST_LINE_CHARACTERS).collect();
        let key = (row, line.wrapping_sub(first_line), text.clone());
        if self.lines.len() >= MOST_LINES && !self.by_text.contains_key(&key) {
            return None;
        }
        let position = *self.by_text.entry(key).or_insert_with(|| {
            let function = function.name.clone();
            self.lines.push(LineTime { path: String::new(), line, text, function, time: Duration::ZERO, bytes: 0 });
            self.lines.len() - 1
        });
        self.by_number.1.insert((row, line), position);
        let found = &mut self.lines[position];
        (found.path, found.line) = (file.path().into(), line);
        Some(found)
    }

    fn add(&mut self, name: String, kind: FunctionKind) -> RowId {
        let (own, total, bytes) = Default::default();
        self.functions.push(FunctionTime { name, kind, place: None, own, total, bytes });
        self.functions.len() - 1
    }
}

fn kind_of(function: &Function) -> FunctionKind {
    if function.is_prelude() || Builtin::declaring(function).is_some() {
        FunctionKind::Library
    } else if function.code.is_none() {
        FunctionKind::Native
    } else {
        FunctionKind::Script
    }
}

/// Where a function's name is, or for one without a name of its own, its first code.
fn start_of(function: &Function) -> Option<Span> {
    let first_code = || Some(function.span(function.code.as_ref()?.sites.first()?.span));
    function.annotations.span.or_else(first_code)
}

/// The prelude's functions have names such as `<library>.sum(this: [int])`, which tell overloads apart. That becomes `sum`.
fn function_name(function: &Function) -> String {
    let name = function.qualified_name();
    let Some(rest) = name.strip_prefix(LIBRARY_PREFIX).and_then(|rest| rest.strip_prefix('.')) else { return name };
    let Some((own, after)) = rest.split_once('(') else { return rest.into() };
    // The parameter's type may have brackets of its own. Type arguments and the names of closures come after it.
    let mut depth = 1;
    let end = after.find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    });
    format!("{own}{}", end.map_or("", |end| &after[end + 1..]))
}

/// Strings, arrays and maps have methods of the same names, so a method's name says whose it is.
fn builtin_name(builtin: Builtin) -> String {
    let info = builtin.info();
    let owner = match info.receiver {
        Some(Shape::String) => "string.",
        Some(Shape::Array | Shape::OrderedArray) => "array.",
        Some(Shape::Map) => "map.",
        Some(Shape::Class) => "class.",
        Some(Shape::Object | Shape::ObjectMember) => "Object.",
        _ => "",
    };
    format!("{owner}{}", info.name)
}
