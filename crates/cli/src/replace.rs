//! Writes a file beside its place and then renames it, so that a crash or a full disk never damages the last one.

use std::error::Error;
use std::fs::{self, File, Metadata};
use std::io::{self, Seek};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

/// As many links in a row as Linux follows.
const MAX_LINKS: usize = 40;

/// The place that a path leads to, which may be written.
struct Target {
    folder: PathBuf,
    file: PathBuf,
    previous: Option<Metadata>,
}

/// Fails if [`replace`] would be refused now. It changes nothing.
pub fn check(path: &Path) -> io::Result<()> {
    Target::find(path)?.draft().map(drop)
}

/// Whether writing to one path would replace the other's file, by whatever link or spelling, even if there is none yet.
pub fn is_same_place(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| {
        let file = path::absolute(follow_links(path).ok()?).ok()?;
        Some(file.parent()?.canonicalize().ok()?.join(file.file_name()?))
    };
    // The comparison of files opens both, which would block on a pipe.
    let is_same_file = one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false);
    is_same_file || place(one).is_some_and(|one| Some(one) == place(other))
}

/// Creates or replaces a file, unless it is read-only. A link stays a link, and the owner and permissions stay too.
pub fn replace<E: Error + 'static>(
    path: &Path,
    write: impl FnOnce(&mut File) -> Result<(), E>,
) -> Result<(), Box<dyn Error>> {
    let target = Target::find(path)?;
    let mut draft = target.draft()?;
    let mut has_right_owner = true;
    if let Some(previous) = &target.previous {
        // The owner comes first, since a change of owner clears some permission bits.
        has_right_owner = copy_owner(previous, draft.as_file()).is_ok();
        draft.as_file().set_permissions(previous.permissions())?;
    }
    write(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    if has_right_owner {
        draft.persist(&target.file)?;
        Ok(sync_folder(&target.folder)?)
    } else {
        Ok(copy_into(&target.file, draft)?)
    }
}

impl Target {
    fn find(path: &Path) -> io::Result<Self> {
        let not_a_file = || io::Error::other("it is not a file");
        let previous = match fs::metadata(path) {
            Ok(previous) => Some(previous),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        if let Some(previous) = &previous {
            if !previous.is_file() {
                return Err(not_a_file());
            }
            // A rename would replace a file that the user may not write, so the file is opened to find out. Root can
            // open any file, so the permission bits are checked too.
            if previous.permissions().readonly() {
                return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
            }
            File::options().write(true).open(path)?;
        }
        let file = follow_links(path)?;
        let (folder, name) = file.parent().zip(file.file_name()).ok_or_else(not_a_file)?;
        // A path such as `saves/` has a file name, but can only be a folder.
        if !file.as_os_str().as_encoded_bytes().ends_with(name.as_encoded_bytes()) {
            return Err(not_a_file());
        }
        Ok(Self { folder: path::absolute(Path::new(".").join(folder))?, file, previous })
    }

    /// An empty file beside the target, which is removed if it is dropped.
    fn draft(&self) -> io::Result<NamedTempFile> {
        // Made like any other file, since a temporary one would be private to its owner.
        tempfile::Builder::new().make_in(&self.folder, |path| File::create_new(path)).map_err(|cause| {
            let folder = self.folder.display();
            let message = match cause.kind() {
                io::ErrorKind::NotFound => format!("the folder `{folder}` does not exist"),
                _ => format!("cannot make a file in `{folder}`: {cause}"),
            };
            io::Error::new(cause.kind(), message)
        })
    }
}

/// Where a chain of links ends. Unlike with `fs::canonicalize`, no file has to be there.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = path.with_file_name(fs::read_link(&path)?);
    }
    Err(io::Error::other("it leads through too many links"))
}

/// Only root can give a file away, so this is how anyone else keeps its owner. It is not atomic, so the draft is
/// removed only once the copy is whole.
fn copy_into(path: &Path, mut draft: NamedTempFile) -> io::Result<()> {
    let mut file = File::options().write(true).truncate(true).open(path)?;
    let copied = draft.rewind().and_then(|()| io::copy(draft.as_file_mut(), &mut file)).and_then(|_| file.sync_all());
    copied.map_err(|cause| {
        draft.disable_cleanup(true);
        io::Error::new(cause.kind(), format!("{cause}; a whole copy is in `{}`", draft.path().display()))
    })
}

#[cfg(unix)]
fn copy_owner(from: &Metadata, to: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    let now = to.metadata()?;
    if (now.uid(), now.gid()) == (from.uid(), from.gid()) {
        return Ok(());
    }
    fchown(to, Some(from.uid()), Some(from.gid()))
}

/// Elsewhere a new file takes its access rights from its folder.
#[cfg(not(unix))]
fn copy_owner(_: &Metadata, _: &File) -> io::Result<()> {
    Ok(())
}

/// Makes a rename last through a loss of power.
fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Some systems cannot open or sync a folder. The file is in its place all the same.
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(()),
        result => result,
    }
}
