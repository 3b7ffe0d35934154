//! A file's future content, which is written beside it and then put in its place in one step.
//!
//! A draft is nameless where it can be. Elsewhere, as on NFS, it has a hidden name, which is
//! removed on failure and by [`abandon_outputs`].

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::{Builder, NamedTempFile, TempPath};

use super::{folder_of, nameless};

/// How the name of a temporary file begins. One stays only if its process was killed.
pub const TEMPORARY_PREFIX: &str = ".quadriga-";
/// Permissions, before the umask.
const ORDINARY: u32 = 0o666;
const PRIVATE: u32 = 0o600;

/// The hidden files being written, or `None` once outputs are abandoned. Names are made, renamed
/// and removed only under this lock.
static HIDDEN: Mutex<Option<Vec<TempPath>>> = Mutex::new(Some(Vec::new()));

/// Removes the temporary file of every output being written, and makes all later writes fail.
///
/// Call it just before exiting on Ctrl-C or SIGTERM. It takes a lock, so call it from a thread
/// that waits for signals, and not from inside a signal handler.
pub fn abandon_outputs() {
    *HIDDEN.lock() = None;
}

/// The future content of `target`. Dropping it leaves the folder as it was.
pub(super) struct Draft<'a> {
    file: File,
    target: &'a Path,
    hidden_name: Option<PathBuf>,
}

impl<'a> Draft<'a> {
    /// `target` is absolute, and not a link.
    pub fn begin(target: &'a Path) -> io::Result<Self> {
        let draft = Self::with_mode(target, ORDINARY)?;
        match fs::metadata(target) {
            Ok(old) if old.is_file() => inherit_access(&draft.file, &old)?,
            Ok(_) => return Err(io::Error::other("it is no longer a regular file")),
            Err(_) => {}
        }
        Ok(draft)
    }

    pub fn private(target: &'a Path) -> io::Result<Self> {
        Self::with_mode(target, PRIVATE)
    }

    fn with_mode(target: &'a Path, mode: u32) -> io::Result<Self> {
        match nameless::create(folder_of(target), mode) {
            Some(file) => Ok(Draft { file, target, hidden_name: None }),
            None => Self::hidden(target, mode),
        }
    }

    fn hidden(target: &'a Path, mode: u32) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
        let mut hidden = HIDDEN.lock();
        let names = hidden.as_mut().ok_or_else(abandoned)?;
        let (file, name) = under_hidden_name(target, |name| options.open(name))?.into_parts();
        let hidden_name = Some(name.to_path_buf());
        names.push(name);
        Ok(Draft { file, target, hidden_name })
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    /// The target is never absent, and its new content is on the disk.
    pub fn commit(self) -> io::Result<()> {
        // A full disk or quota may show only now.
        self.file.sync_all()?;
        // A link replaces nothing, so for an instant the file needs a name to be renamed from.
        self.put_in_place(|| {
            let name = under_hidden_name(self.target, |name| nameless::link(&self.file, name))?;
            Ok(name.into_temp_path().persist(self.target)?)
        })
    }

    /// The target may be absent for an instant. In return, a nameless draft never has another name,
    /// so even a signal that nobody handles leaves nothing.
    pub fn commit_disposable(self) -> io::Result<()> {
        self.put_in_place(|| {
            match fs::remove_file(self.target) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                removed => removed?,
            }
            match nameless::link(&self.file, self.target) {
                // Another process has just stored its version.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
                linked => linked,
            }
        })
    }

    /// Calls `displace` if the draft is nameless and the target exists.
    fn put_in_place(&self, displace: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
        let mut hidden = HIDDEN.lock();
        let names = hidden.as_mut().ok_or_else(abandoned)?;
        if let Some(name) = self.take_name(names) {
            return Ok(name.persist(self.target)?);
        }
        match nameless::link(&self.file, self.target) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => displace(),
            linked => linked,
        }
    }

    fn take_name(&self, names: &mut Vec<TempPath>) -> Option<TempPath> {
        let own = self.hidden_name.as_deref()?;
        names.extract_if(.., |name| **name == *own).next()
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if let Some(names) = HIDDEN.lock().as_mut() {
            drop(self.take_name(names));
        }
    }
}

fn abandoned() -> io::Error {
    io::Error::new(ErrorKind::Interrupted, "the program is stopping")
}

fn under_hidden_name<T>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    Builder::new().prefix(TEMPORARY_PREFIX).suffix(".tmp").make_in(folder_of(target), make)
}

fn inherit_access(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, and only a member may choose its group.
        let _ = fchown(file, None, Some(old.gid()));
        let _ = fchown(file, Some(old.uid()), None);
    }
    // File systems with one mode for all files refuse even to set that one.
    if file.metadata()?.permissions() == old.permissions() {
        return Ok(());
    }
    file.set_permissions(old.permissions())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    // One test, because abandoning outputs lasts for the whole process.
    #[test]
    fn only_a_commit_changes_the_folder() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("x.mtx");
        let files = || fs::read_dir(folder.path()).unwrap().count();
        let state = || (files(), fs::read_to_string(&target).unwrap());
        let start = |is_hidden: bool| {
            let draft =
                if is_hidden { Draft::hidden(&target, ORDINARY) } else { Draft::begin(&target) };
            let mut draft = draft.unwrap();
            draft.file().write_all(b"new").unwrap();
            draft
        };

        for is_hidden in [false, true] {
            for commit in [Draft::commit, Draft::commit_disposable] {
                commit(start(is_hidden)).unwrap();
                assert_eq!(state(), (1, "new".into()));
                fs::write(&target, "old").unwrap();
                drop(start(is_hidden));
                assert_eq!(state(), (1, "old".into()));
                commit(start(is_hidden)).unwrap();
                assert_eq!(state(), (1, "new".into()));
                fs::remove_file(&target).unwrap();
            }
        }

        fs::write(&target, "old").unwrap();
        let unfinished = [start(false), start(true)];
        assert!(files() > 1);
        abandon_outputs();
        assert_eq!(state(), (1, "old".into()));
        assert!(unfinished.into_iter().all(|draft| draft.commit().is_err()));
        assert_eq!(state(), (1, "old".into()));
    }
}
