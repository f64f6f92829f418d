//! A save that has been read and is yet to be restored. In between, a host can give its program what the save needs.

use std::collections::BTreeSet;
use std::io::Read;

use bpvm_bytecode::{Name, Origin};

use super::document::Document;
use super::json::Json;
use super::{FORMAT, Result, SaveError, VERSION, checksum, damaged, former_names, spelling};
use crate::plan::{Relatives, Synonyms, prelude_name};

/// In place of a checksum, this allows a save to be edited by hand.
const UNCHECKED: &str = "unchecked";

pub struct Save {
    pub(super) document: Document,
    pub(super) version: i64,
}

impl Save {
    /// It frees the text before the new world is built, which lowers the peak of memory.
    pub fn read(input: &mut dyn Read) -> Result<Self> {
        let mut bytes = Vec::new();
        input.read_to_end(&mut bytes)?;
        let document = Document::parse(&bytes)?;
        Ok(Self { version: version(document.root())?, document })
    }

    /// The names of the script's types that it describes, and of the functions that its values, closures and waiting calls
    /// need. Among them are instances of generics and parts of the prelude, which a program has only if it is asked to.
    /// Damage is passed over here, and is left for the restore to report.
    pub fn instances(&self) -> Vec<Name> {
        let (root, mut names) = (self.document.root(), BTreeSet::new());
        let section = |key| root.get_or_default(key, Json::list).unwrap_or_default();
        for record in section("types").chain(section("classes")) {
            let Some((symbol, _)) = name_of(record).map(|key| spelling::symbol(key, false)) else { continue };
            // The running program may have given this name to a type of its own.
            names.extend(record.find("library").map(|_| prelude_name(&symbol.name)));
            names.extend((symbol.origin == Origin::Script).then(|| symbol.name.clone()));
        }
        let calls = section("tasks").flat_map(|task| task.get_or_default("calls", Json::list).unwrap_or_default());
        let functions = section("async_functions").chain(section("origins")).chain(calls);
        names.extend(functions.filter(|it| it.find("owner").is_none()).filter_map(name_of).map(Name::from));
        root.for_each_mention(&mut |key, text| {
            if key == "$function" && !names.contains(text) {
                names.insert(text.into());
            }
        });
        // If a rename has been undone since, only the old name has a meaning.
        let records = section("types").chain(section("classes")).chain(section("renamed_functions"));
        let needed = records.filter(|&record| name_of(record).is_some_and(|name| names.contains(name)));
        let old_names = Vec::from_iter(needed.filter_map(|record| record.get("was", super::json::names).ok()));
        names.extend(old_names.into_iter().flatten());
        // An instance that the saved program had lost has no `@was`, and may be under names that its parts no longer have.
        let classes = section("classes").map(|record| (record, record.find(spelling::IN_MODULE).is_some()));
        let types = section("types").chain(section("interfaces")).map(|record| (record, true)).chain(classes);
        let marks = |(record, is_in_module): (Json<'_>, bool)| {
            let (symbol, is_current) = spelling::symbol(name_of(record)?, is_in_module);
            is_current.then_some((symbol, record.get("was", super::json::names).ok()?))
        };
        let marks = Vec::from_iter(types.filter_map(marks));
        let former = former_names::read(root).unwrap_or_default();
        let synonyms = Synonyms::new(&former, marks.iter().map(|(name, was)| (name, &was[..])));
        names.extend(Vec::from_iter(names.iter().flat_map(|name| synonyms.spellings(name))));
        names.into_iter().collect()
    }

    /// The hierarchy of the saved program. Damage is passed over here too.
    pub fn relatives(&self) -> Relatives {
        let mut relatives = Relatives::default();
        for record in self.document.root().get_or_default("classes", Json::list).unwrap_or_default() {
            if let (Some(class), Ok(parent)) = (name_of(record), record.get("parent", Json::str)) {
                let [(class, _), (parent, _)] = [class, parent].map(|key| spelling::symbol(key, false));
                relatives.add(&class.name, &parent.name);
            }
        }
        relatives
    }
}

fn name_of(record: Json<'_>) -> Option<&str> {
    record.find("name")?.str().ok()
}

fn version(document: Json<'_>) -> Result<i64> {
    if !matches!(document.find("format"), Some(Json::Text(FORMAT))) {
        return Err(damaged(format_args!("it is not a save, which has \"format\": \"{FORMAT}\"")));
    }
    match document.get("version", Json::int)? {
        version @ 1..=VERSION => Ok(version),
        version if version > VERSION => Err(SaveError::Newer(version)),
        version => Err(damaged(format_args!("there is no format version {version}"))),
    }
}

pub(super) fn check_sum(document: &Document) -> Result<()> {
    let claimed = document.root().get(checksum::KEY, Json::str)?;
    if claimed == UNCHECKED || claimed == document.checksum() {
        return Ok(());
    }
    Err(damaged(format_args!("its checksum does not match; if it was edited on purpose, set that to \"{UNCHECKED}\"")))
}
