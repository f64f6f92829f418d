//! The part of a save that says where its closures stand in their program, by which another program finds them.

use std::cell::OnceCell;
use std::sync::Arc;

use bpvm_bytecode::{CaptureOutline, ClosureOrigin, ClosureOutline, MakerOutline, Symbol};
use bpvm_object::{FunctionValue, Heap};
use hashbrown::{DefaultHashBuilder, HashMap};
use indexmap::IndexSet;

use super::collections::Table;
use super::json::{Json, name};
use super::outlines::{self, position, unless_empty};
use super::writer::Writer;
use super::{Result, damaged};
use crate::convert::Origins;
use crate::plan::closures::Makers;

/// More closures inside one another than the parser allows.
const MAX_NESTING: usize = 256;

/// The closures that a save has met, and where they stand.
pub(super) struct ClosureTables<'h> {
    pub closures: Table<FunctionValue<'h>>,
    installed: OnceCell<Makers>,
    known: Origins,
    origins: IndexSet<Arc<ClosureOrigin>, DefaultHashBuilder>,
    /// Positions in `origins`, by address, which saves hashing a whole origin for each closure. Each holds its address.
    origin_numbers: HashMap<*const ClosureOrigin, (usize, Arc<ClosureOrigin>)>,
    makers: IndexSet<Arc<MakerOutline>, DefaultHashBuilder>,
}

impl ClosureTables<'_> {
    pub fn new() -> Self {
        let (installed, known, origins, origin_numbers, makers) = Default::default();
        Self { closures: Table::new(identity), installed, known, origins, origin_numbers, makers }
    }

    pub fn origin_of(&mut self, heap: &Heap, closure: FunctionValue<'_>) -> Arc<ClosureOrigin> {
        let makers = self.installed.get_or_init(|| Makers::of(heap.schema().program()));
        self.known.add(makers, closure).expect("a closure that is not `none` is parked or has a function")
    }

    pub fn origin_number(&mut self, origin: &Arc<ClosureOrigin>) -> usize {
        let number = || (self.origins.insert_full(origin.clone()).0, origin.clone());
        self.origin_numbers.entry(Arc::as_ptr(origin)).or_insert_with(number).0
    }

    /// Writes the list of origins and that of their makers.
    pub fn write_origins(&mut self, out: &mut Writer<'_>) -> Result<()> {
        out.optional_key("origins")?;
        out.list(&self.origins, |out, origin| {
            out.begin_record()?;
            outlines::write_owner(out, origin.function.owner.as_ref())?;
            out.entry("name", &origin.function.identifier)?;
            out.optional_entry("removed", origin.was_removed)?;
            out.key("path")?;
            out.list(&origin.path, |out, (maker, closure)| {
                out.begin_record()?;
                out.entry("maker", self.makers.insert_full(maker.clone()).0)?;
                out.entry("closure", *closure)?;
                out.end()
            })?;
            out.end()
        })?;
        out.optional_key("makers")?;
        out.list(&self.makers, |out, maker| {
            out.begin_record()?;
            out.key("function")?;
            outlines::write(out, &maker.body)?;
            out.key("closures")?;
            out.list(&maker.closures, write_closure)?;
            out.end()
        })
    }
}

/// The copies of a constant closure are one closure. Its number is odd, and so is no cell's address.
fn identity(closure: &FunctionValue<'_>) -> u64 {
    if closure.is_constant_closure() { u64::from(closure.selector().0) << 1 | 1 } else { closure.word() }
}

pub(super) fn read_origins(document: Json<'_>) -> Result<Vec<Arc<ClosureOrigin>>> {
    let makers: Vec<_> = document.get_or_default("makers", |list| list.list()?.map(read_maker).collect())?;
    let step = |json: Json<'_>| {
        let maker = makers[json.get("maker", |number| position(number, makers.len()))?].clone();
        let closure = json.get("closure", |number| position(number, maker.closures.len()))?;
        Ok((maker, closure))
    };
    let origin = |json: Json<'_>| {
        let path: Vec<_> = json.get("path", |list| list.list()?.map(step).collect())?;
        if !(1..=MAX_NESTING).contains(&path.len()) {
            return Err(damaged(format_args!("the path to a closure must have from 1 to {MAX_NESTING} steps")));
        }
        let function = Symbol::function(outlines::owner(json)?.as_ref(), json.get("name", name)?);
        Ok(Arc::new(ClosureOrigin { function, path, was_removed: json.get_or_default("removed", Json::bool)? }))
    };
    document.get_or_default("origins", |list| list.list()?.map(origin).collect())
}

fn write_closure(out: &mut Writer<'_>, closure: &ClosureOutline) -> Result<()> {
    out.begin_record()?;
    out.entry("statement", closure.statement)?;
    out.optional_entry("key", unless_empty(&closure.key))?;
    out.optional_entry("row", unless_empty(&closure.row))?;
    out.entry("text", &*closure.text)?;
    out.entry("type", &*closure.signature)?;
    out.optional_entry("uses_self", closure.uses_self)?;
    out.optional_key("captures")?;
    out.list(&closure.captures, |out, capture| {
        out.begin_record()?;
        out.entry("name", &capture.name)?;
        out.optional_entry("cell", capture.is_cell)?;
        out.optional_entry("statement", capture.statement)?;
        out.end()
    })?;
    out.end()
}

fn read_maker(json: Json<'_>) -> Result<Arc<MakerOutline>> {
    let body = json.get("function", outlines::read)?;
    let statement = |number: Json<'_>| position(number, body.statements.len());
    let capture = |json: Json<'_>| {
        Ok(CaptureOutline {
            name: json.get("name", name)?,
            is_cell: json.get_or_default("cell", Json::bool)?,
            statement: json.get_or_default("statement", |number| statement(number).map(Some))?,
        })
    };
    let closure = |json: Json<'_>| {
        Ok(ClosureOutline {
            statement: json.get("statement", statement)?,
            key: json.get_or_default("key", name)?,
            row: json.get_or_default("row", name)?,
            text: json.get("text", Json::str)?.into(),
            signature: json.get("type", Json::str)?.into(),
            uses_self: json.get_or_default("uses_self", Json::bool)?,
            captures: json.get_or_default("captures", |list| list.list()?.map(capture).collect())?,
        })
    };
    let closures = json.get("closures", |list| list.list()?.map(closure).collect())?;
    Ok(Arc::new(MakerOutline { body, closures }))
}
