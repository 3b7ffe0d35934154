//! The file on disk, which is a whole JSON document between appends.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use crate::encode::{Batch, CLOSING, Process};

/// A trace's file. If an append fails, it warns once and takes no more.
pub struct Document(Mutex<Option<TraceFile>>);

impl Document {
    pub(crate) fn create(path: &Path, mut opening: Batch) -> io::Result<Document> {
        opening.drain(|text| TraceFile::create(path, text)).map(|file| Document(Some(file).into()))
    }

    /// Starts a file for the events of [`Recorder::of_rank`](crate::Recorder::of_rank), replacing
    /// any at `path`.
    pub fn for_ranks(path: &Path) -> io::Result<Document> {
        let mut opening = Batch::new(Process::ALONE);
        opening.opening("rank 0");
        Document::create(path, opening)
    }

    /// Adds events as a recorder has handed them over.
    pub fn append(&self, events: &[u8]) {
        let mut slot = self.0.lock();
        let Some(file) = slot.as_mut() else { return };
        if let Err(error) = file.append(events) {
            quadriga_core::warn(format_args!(
                "cannot add to the trace {}: {error}; the rest of this run is not recorded",
                file.path.display()
            ));
            *slot = None;
        }
    }
}

struct TraceFile {
    path: PathBuf,
    file: File,
    /// Where [`CLOSING`] begins, and so where the next events go.
    events_end: u64,
}

impl TraceFile {
    /// Replaces the file at `path` by `document`, which ends with [`CLOSING`].
    fn create(path: &Path, document: &[u8]) -> io::Result<Self> {
        // Asked before opening, because opening a pipe waits for a reader.
        if path.metadata().is_ok_and(|found| !found.is_file()) {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        let mut file = File::create(path)?;
        file.write_all(document)?;
        let events_end = (document.len() - CLOSING.len()) as u64;
        Ok(Self { path: path.to_owned(), file, events_end })
    }

    /// Writes `events`, which end with [`CLOSING`], over the old closing in one call. On failure
    /// the document is put back as it was, which needs no new space.
    fn append(&mut self, events: &[u8]) -> io::Result<()> {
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
