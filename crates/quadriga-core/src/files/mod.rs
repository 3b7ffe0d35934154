//! Files that appear whole or not at all, and leave no temporary behind.
//!
//! A user's file goes through a [`Replacement`], and one that can be made again through
//! [`store_disposable`].

mod draft;
mod nameless;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use draft::Draft;
pub use draft::{TEMPORARY_PREFIX, abandon_outputs};

/// A regular file to make or replace, checked before the work that fills it.
///
/// It holds no file open, and leaves nothing on disk until it is written. After a failed write,
/// such as to a full disk, an old file is as it was. A new one takes over its permissions.
#[derive(Debug)]
pub struct Replacement {
    target: PathBuf,
}

impl Replacement {
    /// Checks that `path` can be written. The error gives the cause, and does not repeat `path`.
    pub fn check(path: &Path) -> io::Result<Replacement> {
        let not_a_file = || io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file");
        match fs::metadata(path) {
            Ok(old) if old.is_file() => drop(File::options().append(true).open(path)?),
            Ok(_) => return Err(not_a_file()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Err(_) if path.to_string_lossy().ends_with(path::is_separator) => {
                return Err(not_a_file());
            }
            Err(_) => {}
        }
        let target = follow_links(path)?;
        Draft::begin(&target).map_err(|error| {
            let folder = folder_of(&target).display();
            let cause = format!("cannot create a file in the folder {folder}: {error}");
            io::Error::new(error.kind(), cause)
        })?;
        Ok(Replacement { target })
    }

    /// The file's absolute path, with final links followed.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Puts `content` in place.
    pub fn write(&self, content: &[u8]) -> io::Result<()> {
        self.write_with(|file| file.write_all(content))
    }

    /// Puts in place what `fill` writes, unless it fails.
    pub fn write_with(&self, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let mut draft = Draft::begin(&self.target)?;
        fill(draft.file())?;
        draft.commit()
    }

    /// Replaces no file until all are on the disk, so that a full disk keeps the old set.
    pub fn write_together(files: &[(Replacement, &[u8])]) -> io::Result<()> {
        let mut drafts = Vec::new();
        for (replacement, content) in files {
            let mut draft = Draft::begin(&replacement.target)?;
            draft.file().write_all(content)?;
            draft.file().sync_all()?;
            drafts.push(draft);
        }
        drafts.into_iter().try_for_each(Draft::commit)
    }
}

/// Stores a cache's file, which only its owner may read, and makes its folder if need be.
///
/// Any number of processes may do so at once. A reader finds one whole version or, for a moment,
/// no file. It does not wait for the disk, so after a power cut the file may be damaged.
pub fn store_disposable(path: &Path, content: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder_of(path))?;
    let mut draft = Draft::private(path)?;
    draft.file().write_all(content)?;
    draft.commit_disposable()
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// Where a chain of symbolic links ends, whether or not a file is there yet.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    const MOST_LINKS: usize = 40;
    let mut path = path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        let target = fs::read_link(&path)?;
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many levels of symbolic links"))
}
