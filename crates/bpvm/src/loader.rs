//! Where source text comes from. An import's path is worked out from its text alone, so a loader only ever sees whole
//! paths, and need know nothing of folders.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use bpvm_bytecode::limits::SOURCE_BYTES;
use bpvm_compiler::{OUTSIDE_FOLDERS, check_link, explain_unreadable, is_table};

/// Reads source files. Replace it to load from packed assets, or to keep mods in their folder.
///
/// A closure from a path to its text is a loader.
///
/// ```
/// # use std::io;
/// let mut vm = bpvm::Vm::builder()
///     .loader(|path: &str| match path {
///         "mods/main.bps" => Ok(r#"import "../core.bps"; let level = FIRST;"#.to_owned()),
///         "core.bps" => Ok("const FIRST = 1;".to_owned()),
///         _ => Err(io::ErrorKind::NotFound.into()),
///     })
///     .build()?;
/// vm.load_file("mods/main.bps")?;
/// assert_eq!(vm.global::<i64>("level")?, 1);
/// # Ok::<(), bpvm::Error>(())
/// ```
pub trait Loader: Send + 'static {
    /// The text of a file. `path` is either as the host gave it, or an import joined to the folder of the file that
    /// imports it, with `.` and `..` worked out and `/` between its parts. It keeps a scheme, as in `embedded://game/lib.bps`.
    fn read(&mut self, path: &str) -> io::Result<String>;

    /// A name that is the same for every path to one file, so that the file is loaded once.
    fn identify(&mut self, path: &str) -> String {
        resolve("", path)
    }

    /// Refuses a path that an `import` must not read. It is called before [`read`](Self::read), and the compiler has
    /// already refused any path that does not end in `.bps`, or for a table in `.csv` or `.tsv`.
    fn check_import(&mut self, _path: &str) -> io::Result<()> {
        Ok(())
    }

    /// Refuses a table that the file at the path `importer` must not read. Unless it is overridden, the rule is that of
    /// [`check_import`](Self::check_import).
    fn check_table(&mut self, _importer: &str, path: &str) -> io::Result<()> {
        self.check_import(path)
    }
}

/// Reads UTF-8 files from the disk. It is the default [`Loader`].
#[derive(Clone, Debug, Default)]
pub struct FileLoader {
    folder: Option<PathBuf>,
}

impl<F: FnMut(&str) -> io::Result<String> + Send + 'static> Loader for F {
    fn read(&mut self, path: &str) -> io::Result<String> {
        self(path)
    }
}

impl FileLoader {
    /// Reads any file, with relative paths starting at the working folder. A table must be under that folder, or under the
    /// folder of the file that imports it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads only files inside `folder`, where relative paths start. Neither `..`, an absolute path nor a symbolic
    /// link leads out of it.
    pub fn confined_to(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()) }
    }

    fn locate(&self, path: &str) -> io::Result<PathBuf> {
        let Some(folder) = &self.folder else { return Ok(path.into()) };
        let outside =
            || io::Error::new(io::ErrorKind::PermissionDenied, "it is outside the folder that scripts may load");
        // The text is judged first, so that the error does not tell which files exist outside.
        let relative = PathBuf::from(normalize(Path::new(path)));
        if !relative.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(outside());
        }
        let folder = fs::canonicalize(folder)?;
        let file = fs::canonicalize(folder.join(relative))?;
        match file.starts_with(folder) {
            true if file.is_file() => Ok(file),
            true => Err(io::Error::other("it is not a file")),
            false => Err(outside()),
        }
    }
}

impl Loader for FileLoader {
    fn read(&mut self, path: &str) -> io::Result<String> {
        let (file, most) = (File::open(self.locate(path)?)?, SOURCE_BYTES as u64 + 1);
        // `take` hides the file's size, without which it would be read in many small pieces.
        let mut bytes = Vec::with_capacity(file.metadata()?.len().min(most) as usize);
        file.take(most).read_to_end(&mut bytes)?;
        if bytes.len() > SOURCE_BYTES {
            let message = format!("it is larger than the limit of {} MiB", SOURCE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        String::from_utf8(bytes).map_err(|_| io::Error::new(io::ErrorKind::InvalidData, "it is not UTF-8 text"))
    }

    fn identify(&mut self, path: &str) -> String {
        self.locate(path).and_then(fs::canonicalize).map_or_else(|_| resolve("", path), |file| normalize(&file))
    }

    /// A pipe or a device could block for ever, and a link could pass any file off as a script.
    fn check_import(&mut self, path: &str) -> io::Result<()> {
        let file = self.locate(path)?;
        if !fs::metadata(&file)?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        check_link(path, &fs::canonicalize(file)?.to_string_lossy()).map_err(io::Error::other)
    }

    /// A table becomes data that the script can read, so a mod must not import the spreadsheets of whoever runs it.
    fn check_table(&mut self, importer: &str, path: &str) -> io::Result<()> {
        if self.folder.is_none() {
            check_table_folder(
                Path::new(path),
                &[Path::new(importer).parent().unwrap_or(Path::new("")), Path::new("")],
            )?;
        }
        self.check_import(path)
    }
}

/// Refuses a table that is under none of some folders, by its path or through a link.
pub fn check_table_folder(table: &Path, folders: &[&Path]) -> io::Result<()> {
    let is_inside = |resolve: fn(&Path) -> io::Result<PathBuf>| {
        let table = resolve(table)?;
        Ok::<_, io::Error>(
            folders.iter().any(|folder| resolve(&folder.join(".")).is_ok_and(|it| table.starts_with(it))),
        )
    };
    // The text is judged first, so that the error does not tell which files exist outside.
    if is_inside(|path| Ok(normalize(&std::path::absolute(path)?).into()))? && is_inside(|path| fs::canonicalize(path))?
    {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, OUTSIDE_FOLDERS))
}

/// Reads a file of a program. The host may load any file, but one that has an `importer` must pass the loader's check.
pub(crate) fn read_source(loader: &mut dyn Loader, path: &str, importer: Option<&str>) -> io::Result<String> {
    match importer {
        Some(importer) if is_table(path) => loader.check_table(importer, path)?,
        Some(_) => loader.check_import(path)?,
        None => {}
    }
    loader.read(path).map_err(|error| explain_unreadable(path, error))
}

/// The paths of the scripts and then the tables that a file imports, as a [`Loader`] would be asked for them. It parses the
/// text and checks nothing, so an engine that loads in the background can fetch a whole program before compiling it.
///
/// ```
/// let text = r#"import "../lib.bps"; const ITEMS: [Item] = import "items.csv";"#;
/// assert_eq!(bpvm::imports("embedded://game/shop/main.bps", text), ["embedded://game/lib.bps", "embedded://game/shop/items.csv"]);
/// ```
pub fn imports(path: &str, text: &str) -> Vec<String> {
    bpvm_compiler::imports(path, text).iter().map(|import| resolve(path, import)).collect()
}

/// The path of a file that `importer` imports. It has the importer's scheme, unless it has its own.
pub fn resolve(importer: &str, import: &str) -> String {
    let (scheme, folder, path) = match (split_scheme(importer), split_scheme(import)) {
        ((scheme, importer), ("", path)) => (scheme, Path::new(importer).parent().unwrap_or(Path::new("")), path),
        (_, (scheme, path)) => (scheme, Path::new(""), path),
    };
    format!("{scheme}{}", normalize(&folder.join(path)))
}

/// Gives `embedded://` and the rest of the path. The first is empty if there is no scheme.
fn split_scheme(path: &str) -> (&str, &str) {
    let length =
        path.split_once("://").filter(|(name, _)| !name.contains('/')).map(|(name, _)| name.len() + "://".len());
    path.split_at(length.unwrap_or(0))
}

fn normalize(path: &Path) -> String {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match (part, normal.components().next_back()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
