//! The files that `import "items.csv"` reads, as text. The checker's `tables` gives that text its types.
//!
//! | Step | Module |
//! |---|---|
//! | Text to rows of cells, each with its place in the file | `rows` |
//! | Which row is the header, and with that which separator the file has | `header` |
//! | A cell to a number | `numbers` |

pub(crate) mod header;
pub(crate) mod numbers;
pub(crate) mod rows;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use bpvm_bytecode::{Constant, FileId, SourceFile};
use hashbrown::HashMap;

use crate::Diagnostic;
use crate::model::FunctionId;
use crate::types::Ty;

/// Why a table cannot be imported if its bytes are not text, and what to do about it.
pub(crate) const NOT_UTF8: &str = "it is not UTF-8 text: in the spreadsheet, choose Save As and then \"CSV UTF-8\"";

/// Why the default loader does not read a table that is elsewhere.
pub const OUTSIDE_FOLDERS: &str =
    "a table must be under the folder of the file that imports it, or under the working directory";

/// The table that each path in each file leads to, or else why it cannot be read, in words.
pub(crate) type Imports = BTreeMap<(FileId, String), Result<TableFile, String>>;

#[derive(Clone, Debug)]
pub(crate) struct TableFile {
    pub id: FileId,
    pub source: Arc<SourceFile>,
}

/// A model's tables. An edit to any of them builds the model again.
#[derive(Debug, Default)]
pub(crate) struct Tables {
    pub imports: Imports,
    /// The tables that functions import. An edit to a body keeps the model, and so does not read their rows again.
    pub in_bodies: RefCell<HashMap<(FunctionId, FileId, Ty), ReadTable>>,
}

/// A table that had no mistakes.
#[derive(Clone, Debug)]
pub(crate) struct ReadTable {
    pub value: Constant,
    /// What it takes on the heap.
    pub bytes: usize,
    pub warnings: Vec<Diagnostic>,
}

/// The loader gives the very same source for as long as the text is the same.
impl PartialEq for TableFile {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && Arc::ptr_eq(&self.source, &other.source)
    }
}

/// Whether a path is that of a table, and not of a script.
pub fn is_table(path: &str) -> bool {
    has_extension(path, "csv") || has_extension(path, "tsv")
}

fn has_extension(path: &str, wanted: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case(wanted))
}

/// A name without what a header or a variant may spell in its own way: case, spaces, `_` and `-`.
pub(crate) fn folded(name: &str) -> String {
    name.chars().filter(|&it| !(rows::is_blank(it) || it == '_' || it == '-')).flat_map(char::to_lowercase).collect()
}
