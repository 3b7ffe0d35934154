//! The file on disk, which is a whole JSON document between appends.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::encode::CLOSING;

pub(crate) struct TraceFile {
    path: PathBuf,
    file: File,
    /// Where [`CLOSING`] begins, and so where the next events go.
    events_end: u64,
}

impl TraceFile {
    /// Replaces the file at `path` by `document`, which ends with [`CLOSING`].
    pub(crate) fn create(path: &Path, document: &[u8]) -> io::Result<Self> {
        // Asked before opening, because opening a pipe waits for a reader.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        let mut file = File::create(path)?;
        file.write_all(document)?;
        let events_end = (document.len() - CLOSING.len()) as u64;
        Ok(Self { path: path.to_owned(), file, events_end })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Writes `events`, which end with [`CLOSING`], over the old closing in one call. On failure
    /// the document is put back as it was, which needs no new space.
    pub(crate) fn append(&mut self, events: &[u8]) -> io::Result<()> {
        if let Err(error) = self.write_at_end(events) {
            self.file.set_len(self.events_end + CLOSING.len() as u64)?;
            self.write_at_end(CLOSING)?;
            return Err(error);
        }
        self.events_end += (events.len() - CLOSING.len()) as u64;
        Ok(())
    }

    fn write_at_end(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(self.events_end))?;
        self.file.write_all(bytes)
    }
}
