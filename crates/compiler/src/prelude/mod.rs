//! The part of the library that is written in the language.
//!
//! A file of the prelude is parsed and declared only if the program's text has one of its names in it, and a declaration is
//! compiled only if something uses it. So a program pays for no more than that.
//!
//! A top-level function whose first parameter is called `this` is a method of that parameter's type. Functions may share a
//! name, and are then told apart by their first parameter. The prelude sees the built-in functions and itself, and nothing of
//! the program or the host.

mod files;

use std::sync::{Arc, LazyLock, OnceLock};

use bpvm_bytecode::{FileId, HostApi, LIBRARY_PREFIX, SourceFile, Sources};
use files::FILES;
use hashbrown::HashMap;

use crate::ParsedFile;

/// The name of a first parameter that makes its function a method.
pub(crate) const RECEIVER: &str = "this";

/// The functions that wait for a promise of the host's, without a result and with one.
pub(crate) const UNTIL: &str = "until";
pub(crate) const UNTIL_PROMISED: &str = "until_promised";

/// A file of the prelude. Its names are listed so that nothing need be parsed to know whether it is wanted.
struct File {
    path: &'static str,
    text: &'static str,
    /// Its types and top-level functions.
    names: &'static [&'static str],
    /// The methods that it gives to built-in types.
    methods: &'static [&'static str],
    /// Whether a constant expression can call its functions. See `check::pure_calls` for what those may then contain.
    is_pure: bool,
}

/// Some files of the prelude.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection(u32);

struct Declarers {
    by_name: HashMap<&'static [u8], Selection>,
    /// For each first letter, a bit for the length of each name. It rules out most words without hashing them.
    lengths: [u64; 256],
}

static DECLARERS: LazyLock<Declarers> = LazyLock::new(|| {
    let mut declarers = Declarers { by_name: HashMap::new(), lengths: [0; 256] };
    for (position, file) in FILES.iter().enumerate() {
        for name in file.names.iter().chain(file.methods).map(|name| name.as_bytes()) {
            declarers.by_name.entry(name).or_default().0 |= 1 << position;
            declarers.lengths[usize::from(name[0])] |= 1 << name.len();
        }
    }
    declarers
});

impl Selection {
    pub const ALL: Self = Self((1 << FILES.len()) - 1);

    /// The files whose names a text has in it. A word counts wherever it is, even in a comment, since a file that is loaded
    /// in vain only costs a little time.
    pub fn named_in(text: &str) -> Self {
        let Declarers { by_name, lengths } = &*DECLARERS;
        let words = text.as_bytes().split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
        let may_be_name =
            |word: &&[u8]| (1..64).contains(&word.len()) && lengths[usize::from(word[0])] >> word.len() & 1 == 1;
        words
            .filter(may_be_name)
            .filter_map(|word| by_name.get(word))
            .fold(Self::default(), |all, &files| all.union(files))
    }

    /// The files that a host's declarations need.
    pub(crate) fn of_api(api: &HostApi) -> Self {
        let has_promises = api.async_functions().next().is_some();
        let names = api.library_structs.iter().map(|symbol| &*symbol.name).chain(has_promises.then_some(UNTIL));
        names.map(Self::named_in).fold(Self::default(), Self::union)
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn contains(self, other: Self) -> bool {
        self.union(other) == self
    }

    /// These and all that they use.
    pub(crate) fn complete(self) -> Self {
        let more = self.files().fold(self, |all, file| all.union(parsed(file).prelude()));
        if more == self { self } else { more.complete() }
    }

    pub(crate) fn files(self) -> impl Iterator<Item = FileId> {
        (0..FILES.len()).filter(move |position| self.0 & (1 << position) != 0).map(FileId::of_prelude)
    }

    pub(crate) fn add_to(self, sources: &mut Sources) {
        for file in self.files() {
            sources.add_prelude(position(file), parsed(file).source().clone());
        }
    }
}

/// A file of the prelude, which is parsed once in a process.
pub(crate) fn parsed(file: FileId) -> &'static Arc<ParsedFile> {
    static PARSED: [OnceLock<Arc<ParsedFile>>; FILES.len()] = [const { OnceLock::new() }; FILES.len()];
    let File { path, text, .. } = FILES[position(file)];
    let parse = || ParsedFile::of_file(Arc::new(SourceFile::new(format!("{LIBRARY_PREFIX}/{path}"), text.into())));
    PARSED[position(file)].get_or_init(|| Arc::new(parse()))
}

pub(crate) fn is_pure(file: FileId) -> bool {
    file.in_prelude().is_some_and(|position| FILES[position].is_pure)
}

/// Every type and top-level function, whether or not its file is loaded.
pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().flat_map(|file| file.names).copied()
}

/// Every method that it gives to any built-in type, likewise.
pub(crate) fn methods() -> impl Iterator<Item = &'static str> {
    FILES.iter().flat_map(|file| file.methods).copied()
}

fn position(file: FileId) -> usize {
    file.in_prelude().expect("it is a file of the prelude")
}
