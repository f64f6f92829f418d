//! The names that a saved program's types once had. What is parked may name an instance of a generic by them.

use bpvm_vm::FormerNames;

use super::Result;
use super::json::{Json, name};
use super::writer::Writer;

pub fn write(out: &mut Writer<'_>, former: &FormerNames) -> Result<()> {
    out.optional_key("former_names")?;
    out.list(former, |out, (old, present)| {
        out.begin_record()?;
        out.entry("name", old)?;
        out.entry("now", present)?;
        out.end()
    })
}

pub fn read(document: Json<'_>) -> Result<FormerNames> {
    let entry = |record: Json<'_>| Ok((record.get("name", name)?, record.get("now", name)?));
    document.get_or_default("former_names", |list| list.list()?.map(entry).collect())
}
