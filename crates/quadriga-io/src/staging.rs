//! Replaces a file in one step: the new content is written beside it, synced, then renamed.
//!
//! On Linux the new file has no name until it is complete, so however the process ends, nothing
//! is left. File systems without such files (NFS, and other systems') get a hidden name, which is
//! removed on failure and by [`abandon_outputs`].

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::{Builder, NamedTempFile, TempPath};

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
pub(crate) struct Staged<'a> {
    file: File,
    target: &'a Path,
    hidden_name: Option<PathBuf>,
}

impl<'a> Staged<'a> {
    /// `target` is absolute, and not a link.
    pub fn begin(target: &'a Path) -> io::Result<Self> {
        let staged = match nameless::create(folder_of(target)) {
            Some(file) => Staged { file, target, hidden_name: None },
            None => Self::hidden(target)?,
        };
        match fs::metadata(target) {
            Ok(old) if old.is_file() => inherit_access(&staged.file, &old)?,
            Ok(_) => return Err(io::Error::other("it is no longer a regular file")),
            Err(_) => {}
        }
        Ok(staged)
    }

    fn hidden(target: &'a Path) -> io::Result<Self> {
        let mut hidden = HIDDEN.lock();
        let names = hidden.as_mut().ok_or_else(abandoned)?;
        let (file, name) = under_hidden_name(target, |name| File::create_new(name))?.into_parts();
        let hidden_name = Some(name.to_path_buf());
        names.push(name);
        Ok(Staged { file, target, hidden_name })
    }

    pub fn file(&mut self) -> &mut File {
        &mut self.file
    }

    pub fn commit(self) -> io::Result<()> {
        // A full disk or quota may show only now.
        self.file.sync_all()?;
        let mut hidden = HIDDEN.lock();
        let names = hidden.as_mut().ok_or_else(abandoned)?;
        let name = match self.take_name(names) {
            Some(name) => name,
            None => under_hidden_name(self.target, |name| nameless::link(&self.file, name))?
                .into_temp_path(),
        };
        Ok(name.persist(self.target)?)
    }

    fn take_name(&self, names: &mut Vec<TempPath>) -> Option<TempPath> {
        let own = self.hidden_name.as_deref()?;
        names.extract_if(.., |name| **name == *own).next()
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        if let Some(names) = HIDDEN.lock().as_mut() {
            drop(self.take_name(names));
        }
    }
}

fn abandoned() -> io::Error {
    io::Error::new(io::ErrorKind::Interrupted, "the program is stopping")
}

fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

fn under_hidden_name<T>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    Builder::new().prefix(".quadriga-").suffix(".tmp").make_in(folder_of(target), make)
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

#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// A file that [`link`] can name later, if the file system and `/proc` allow it.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from(0o666)).ok()?);
        in_proc(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, in_proc(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn in_proc(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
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
            let staged = if is_hidden { Staged::hidden(&target) } else { Staged::begin(&target) };
            let mut staged = staged.unwrap();
            staged.file().write_all(b"new").unwrap();
            staged
        };

        for is_hidden in [false, true] {
            fs::write(&target, "old").unwrap();
            drop(start(is_hidden));
            assert_eq!(state(), (1, "old".into()));
            start(is_hidden).commit().unwrap();
            assert_eq!(state(), (1, "new".into()));
        }

        fs::write(&target, "old").unwrap();
        let unfinished = [start(false), start(true)];
        assert!(files() > 1);
        abandon_outputs();
        assert_eq!(state(), (1, "old".into()));
        assert!(unfinished.into_iter().all(|staged| staged.commit().is_err()));
        assert_eq!(state(), (1, "old".into()));
    }
}
