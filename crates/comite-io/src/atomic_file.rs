//! Atomic file replacement.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::{Error, Result};

/// A buffered writer to a temporary file that [`commit`](Self::commit) renames to the destination.
/// Dropping it without a commit deletes the temporary file.
#[derive(Debug)]
pub struct AtomicFile {
    writer: BufWriter<File>,
    /// `None` for a device or a pipe, which must be written in place.
    temporary_path: Option<TempPath>,
    path: PathBuf,
    /// Whether a rename would change the destination's owner or detach its hard links, so that the
    /// finished contents are copied into it instead.
    needs_copy: bool,
}

/// Linux's limit on a chain of symbolic links.
const MAX_LINK_COUNT: usize = 40;

impl AtomicFile {
    /// Creates the temporary file. Fails if `path` is not writable, so call it before a long
    /// computation.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::open(path).map_err(|cause| Error::from(cause).in_file(path.display()))
    }

    fn open(path: &Path) -> io::Result<Self> {
        let path = follow_links(path)?;
        let existing = fs::metadata(&path).ok();
        if is_descriptor(&path) || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            let writer = BufWriter::new(open_stream(&path)?);
            return Ok(Self { writer, temporary_path: None, path, needs_copy: false });
        }
        if existing.as_ref().is_some_and(|existing| existing.permissions().readonly()) {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        // `File::create_new` applies the default permissions, not a temporary file's private ones.
        let mut builder = tempfile::Builder::new();
        let temporary_file = builder
            .prefix(".comite-")
            .make_in(get_parent_directory(&path), |candidate| File::create_new(candidate))?;
        let (file, temporary_path) = temporary_file.into_parts();
        let needs_copy = existing.as_ref().is_some_and(|existing| !adopt_identity(&file, existing));
        if let Some(existing) = existing {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self {
            writer: BufWriter::with_capacity(1 << 16, file),
            temporary_path: Some(temporary_path),
            path,
            needs_copy,
        })
    }

    /// Syncs the contents to disk and replaces any existing file.
    pub fn commit(self) -> Result<()> {
        self.sync_and_rename(true)
    }

    /// Like [`commit`](Self::commit), but fails if the destination exists.
    pub fn commit_new(self) -> Result<()> {
        self.sync_and_rename(false)
    }

    fn sync_and_rename(self, overwrite: bool) -> Result<()> {
        let Self { mut writer, temporary_path, path, needs_copy } = self;
        let persist = || -> io::Result<()> {
            writer.flush()?;
            let Some(temporary_path) = temporary_path else { return Ok(()) };
            if needs_copy && overwrite {
                let (contents, mut destination) = (writer.get_mut(), File::create(&path)?);
                contents.rewind()?;
                io::copy(contents, &mut destination)?;
                return destination.sync_all();
            }
            writer.get_ref().sync_all()?;
            drop(writer);
            if overwrite {
                temporary_path.persist(&path)
            } else {
                temporary_path.persist_noclobber(&path)
            }?;
            // Syncing the directory makes the rename durable. Not all platforms support it.
            let _ =
                File::open(get_parent_directory(&path)).and_then(|directory| directory.sync_all());
            Ok(())
        };
        persist().map_err(|cause| Error::from(cause).in_file(path.display()))
    }
}

/// Resolves symbolic links as an ordinary write does, even to a file that does not exist yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINK_COUNT {
        if !path.is_symlink() || is_descriptor(&path) {
            return Ok(path);
        }
        path = get_parent_directory(&path).join(path.read_link()?);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

/// Whether `path` names an open file descriptor, as `/dev/fd/1` does.
fn is_descriptor(path: &Path) -> bool {
    get_parent_directory(path).canonicalize().is_ok_and(|directory| {
        directory.ends_with("fd")
            && (directory.starts_with("/proc") || directory.starts_with("/dev"))
    })
}

/// Opens a device, a pipe or a file descriptor without truncating it.
fn open_stream(path: &Path) -> io::Result<File> {
    // A duplicate shares its offset with the shell's descriptor, which a reopened file would not.
    #[cfg(unix)]
    if is_descriptor(path) {
        use std::os::fd::AsFd;
        match path.file_name().and_then(|name| name.to_str()) {
            Some("1") => return Ok(io::stdout().as_fd().try_clone_to_owned()?.into()),
            Some("2") => return Ok(io::stderr().as_fd().try_clone_to_owned()?.into()),
            _ => {}
        }
    }
    File::options().append(true).open(path)
}

/// Gives `file` the owner and the group of `existing`. Returns false if it cannot replace it.
#[cfg(unix)]
fn adopt_identity(file: &File, existing: &fs::Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};
    let get_owner = |metadata: &fs::Metadata| (metadata.uid(), metadata.gid());
    existing.nlink() <= 1
        && (file.metadata().is_ok_and(|metadata| get_owner(&metadata) == get_owner(existing))
            || fchown(file, Some(existing.uid()), Some(existing.gid())).is_ok())
}

#[cfg(not(unix))]
fn adopt_identity(_: &File, _: &fs::Metadata) -> bool {
    true
}

fn get_parent_directory(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Atomically replaces the contents of `path`.
pub(crate) fn write_atomic(path: impl AsRef<Path>, contents: &[u8]) -> Result<()> {
    let mut file = AtomicFile::create(&path)?;
    file.write_all(contents)
        .map_err(|cause| Error::from(cause).in_file(path.as_ref().display()))?;
    file.commit()
}
