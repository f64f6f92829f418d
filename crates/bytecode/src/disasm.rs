//! Prints bytecode beside its source. Members appear by name, so a listing does not change when a layout does.

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use crate::{
    Awaited, BinaryOp, Callee, ClassOperand, Comparison, Constant, Enclosed, FieldPath, FormatSpec, Function, Instr,
    Label, Name, NamedArgument, Piece, Place, PlaceBase, Program, Quoted, Reg, Sources, Symbol, Type, UnaryOp,
    VectorOp,
};

/// The characters of a source line or a constant that a listing shows.
pub const SHOWN_CHARACTERS: usize = 100;

/// Lists every function of a program but the prelude's, in source order.
pub fn program(program: &Program) -> String {
    let own = program.compiled_functions().into_iter().filter(|each| !each.is_prelude());
    let listings: Vec<String> = own.map(|each| function(each, &program.sources)).collect();
    listings.join("\n")
}

/// Lists one function.
pub fn function(function: &Function, sources: &Sources) -> String {
    fmt::from_fn(|f| {
        write!(f, "{}fn {}(", if function.is_async { "async " } else { "" }, function.qualified_name())?;
        separated(f, &function.params, |f, param| write!(f, "{}: {}", param.name, param.ty))?;
        f.write_char(')')?;
        if let Some(result) = &function.result {
            write!(f, " -> {result}")?;
        }
        writeln!(f)?;
        body(f, function, sources)
    })
    .to_string()
}

/// Prints a value, cut short if it is long. It stops early, since a constant can be huge.
pub fn abridged(value: impl fmt::Display) -> String {
    struct Limited(String, usize);
    impl Write for Limited {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            for character in text.chars() {
                self.1 = self.1.checked_sub(1).ok_or(fmt::Error)?;
                self.0.push(character);
            }
            Ok(())
        }
    }
    let mut out = Limited(String::new(), SHOWN_CHARACTERS);
    if write!(out, "{value}").is_err() {
        out.0.push('…');
    }
    out.0
}

fn body(f: &mut fmt::Formatter<'_>, function: &Function, sources: &Sources) -> fmt::Result {
    let Some(code) = &function.code else { return Ok(()) };
    for (index, register) in code.registers.iter().enumerate() {
        if let Some(name) = &register.name {
            writeln!(f, "    r{index} = {name}: {}", register.ty)?;
        }
    }
    let targets: BTreeSet<u32> = code.instrs.iter().flat_map(Instr::targets).map(|label| label.0).collect();
    let mut shown = None;
    for (index, (instr, site)) in (0..).zip(code.instrs.iter().zip(&code.sites)) {
        let span = function.span(site.span);
        let file = &sources[span.file];
        let line = file.line_of(span.start);
        if shown.replace(line) != Some(line) {
            writeln!(f, "{line:>5} | {}", abridged(file.text()[file.line_range(line)].trim()))?;
        }
        let label = if targets.contains(&index) { format!("@{index}") } else { String::new() };
        writeln!(f, "{label:>11} {instr}")?;
    }
    Ok(())
}

pub(crate) fn separated<T>(
    f: &mut fmt::Formatter<'_>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut fmt::Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        f.write_str(if index == 0 { "" } else { ", " })?;
        write(f, item)
    })
}

/// An instruction's line, as it is put together.
pub(crate) struct Line {
    pub mnemonic: &'static str,
    pub operands: Vec<String>,
}

pub(crate) trait Operand {
    fn add_to(&self, line: &mut Line);

    /// For an operator, which gives its instruction its mnemonic: all that it can give.
    fn mnemonics() -> Option<Vec<&'static str>> {
        None
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{:<12} {}", self.mnemonic, self.operands.join(", ")).trim_end())
    }
}

macro_rules! operands {
    (mnemonic: $($op:ty),*; text: $($plain:ty),*) => {
        $(impl Operand for $op {
            fn add_to(&self, line: &mut Line) {
                line.mnemonic = self.mnemonic();
            }

            fn mnemonics() -> Option<Vec<&'static str>> {
                Some(Self::ALL.iter().map(|op| op.mnemonic()).collect())
            }
        })*
        $(impl Operand for $plain {
            fn add_to(&self, line: &mut Line) {
                line.operands.push(abridged(self));
            }
        })*
    };
}

operands! {
    mnemonic: UnaryOp, BinaryOp, VectorOp, Comparison;
    text: Reg, Label, u32, Constant, Place, Type, Name, FieldPath, Symbol, Callee, ClassOperand, NamedArgument, Piece
}

impl<T: Operand> Operand for Vec<T> {
    fn add_to(&self, line: &mut Line) {
        for operand in self {
            operand.add_to(line);
        }
    }
}

impl<T: Operand> Operand for Option<T> {
    fn add_to(&self, line: &mut Line) {
        if let Some(operand) = self {
            operand.add_to(line);
        }
    }
}

/// The one flag in the instruction set says whether a range includes its end.
impl Operand for bool {
    fn add_to(&self, line: &mut Line) {
        line.operands.extend(self.then(|| "inclusive".into()));
    }
}

impl Operand for Enclosed {
    fn add_to(&self, line: &mut Line) {
        self.function.add_to(line);
        self.captures.add_to(line);
    }
}

impl Operand for Awaited {
    fn add_to(&self, line: &mut Line) {
        match self {
            Self::Delay(seconds) => line.operands.push(format!("delay {seconds}")),
            Self::Every(seconds) => line.operands.push(format!("every {seconds}")),
            Self::Race(arms) => {
                line.operands.push("race".into());
                arms.iter().for_each(|arm| arm.add_to(line));
            }
            Self::Task(task) => line.operands.push(format!("task {task}")),
            Self::Event { object, name } => line.operands.push(format!("event {object}->{name}")),
            Self::Call { callee, arguments } => {
                callee.add_to(line);
                arguments.add_to(line);
            }
        }
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{}", self.0)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.base {
            PlaceBase::Register(register) => register.fmt(f),
            PlaceBase::Global(symbol) => write!(f, "global {symbol}"),
            PlaceBase::Constant(symbol) => write!(f, "const {symbol}"),
            PlaceBase::Property { object, name } => write!(f, "{object}->{name}"),
            PlaceBase::Default { class, name } => write!(f, "default {class}->{name}"),
            PlaceBase::Cell(cell) => write!(f, "cell {cell}"),
            PlaceBase::Element { array, index } => write!(f, "{array}[{index}]"),
            PlaceBase::Entry { map, key } => write!(f, "{map}[key {key}]"),
        }?;
        self.fields.iter().try_for_each(|field| write!(f, ".{field}"))
    }
}

impl fmt::Display for Callee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(symbol) => symbol.fmt(f),
            Self::Method(name) => write!(f, "method {name}"),
            Self::Super { class, name } => write!(f, "super {class}.{name}"),
            Self::Struct(name) => write!(f, "struct {name}"),
            Self::Value(register) => write!(f, "value {register}"),
            Self::Builtin(builtin) => write!(f, "builtin {builtin:?}"),
        }
    }
}

impl fmt::Display for ClassOperand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(symbol) => symbol.fmt(f),
            Self::Value(register) => write!(f, "value {register}"),
        }
    }
}

impl fmt::Display for NamedArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.value)
    }
}

impl fmt::Display for Piece {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => Quoted(text).fmt(f),
            Self::Value(register, spec) if *spec == FormatSpec::default() => register.fmt(f),
            Self::Value(register, spec) => write!(f, "{register}:{spec}"),
        }
    }
}
