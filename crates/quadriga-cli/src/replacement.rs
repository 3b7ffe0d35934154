//! A file that is checked before the work, and written whole or not at all after it.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use tempfile::NamedTempFile;

use crate::interrupt;

pub struct Replacement {
    target: PathBuf,
}

impl Replacement {
    pub fn check(path: &Path) -> io::Result<Replacement> {
        let target = match fs::metadata(path) {
            Ok(old) if !old.is_file() => return Err(io::Error::other("it is not a regular file")),
            Ok(_) => {
                fs::File::options().append(true).open(path).and_then(|_| fs::canonicalize(path))?
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => path::absolute(path)?,
            Err(error) => return Err(error),
        };
        let replacement = Replacement { target };
        interrupt::deferred(|| replacement.draft().map(drop))?;
        Ok(replacement)
    }

    /// Absolute, and with links followed if the file exists.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// The new file takes over the old one's permissions.
    pub fn write(self, content: &[u8]) -> io::Result<()> {
        interrupt::deferred(|| {
            let draft = self.draft()?;
            let mut file = draft.as_file();
            if let Ok(old) = fs::metadata(&self.target)
                && old.permissions() != file.metadata()?.permissions()
            {
                file.set_permissions(old.permissions())?;
            }
            file.write_all(content)?;
            file.sync_all()?;
            draft.persist(&self.target)?;
            Ok(())
        })
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.target.parent().unwrap_or(&self.target);
        tempfile::Builder::new()
            .prefix(".quadriga-")
            .make_in(folder, |name| fs::File::create_new(name))
    }
}
