//! The bytes of some rows of a payload, as if they were all of it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use super::Header;
use crate::input::Stream;

/// Those of the header's band, and then any that follow the payload. With the stream's `file`, the
/// other rows are not even read.
pub(super) fn payload(header: &Header, stream: Stream, file: Option<File>) -> io::Result<Stream> {
    let Header { rows, cols, band, .. } = header;
    if band.len() == *rows {
        return Ok(stream);
    }
    let (width, runs) = if header.is_row_major { (*cols, 1) } else { (1, *cols) };
    let row_bytes = width.saturating_mul(header.item_bytes()) as u64;
    let [above, within, below] =
        [band.start, band.len(), rows - band.end].map(|rows| row_bytes.saturating_mul(rows as u64));
    let source = match file {
        Some(mut file) => {
            file.seek(SeekFrom::Start(header.size as u64)).map(|_| Source::File(file))?
        }
        None => Source::Stream(stream),
    };
    // Rows that are all another rank's are not worth unpacking.
    Ok(match band.is_empty() {
        true => Box::new(io::empty()),
        false => Box::new(Runs { source, above, within, below, runs, gap: 0, left: 0 }),
    })
}

enum Source {
    File(File),
    Stream(Stream),
}

/// There is one run in C order, and otherwise one for each column.
struct Runs {
    source: Source,
    /// The bytes of a run, and those to pass over on either side.
    above: u64,
    within: u64,
    below: u64,
    /// Those not yet begun.
    runs: usize,
    /// The bytes still to read, and then to pass over.
    left: u64,
    gap: u64,
}

impl Read for Runs {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == 0 {
            let (above, within) =
                if self.runs > 0 { (self.above, self.within) } else { (0, u64::MAX) };
            let gap = self.gap.saturating_add(above);
            // If the data ends here, the rank whose rows are missing says so.
            match &mut self.source {
                Source::File(file) => file.seek(SeekFrom::Current(gap as i64)),
                Source::Stream(stream) => io::copy(&mut stream.take(gap), &mut io::sink()),
            }?;
            (self.left, self.gap, self.runs) = (within, self.below, self.runs.saturating_sub(1));
        }
        let count = match &mut self.source {
            Source::File(file) => file.take(self.left).read(buffer),
            Source::Stream(stream) => stream.take(self.left).read(buffer),
        }?;
        self.left -= count as u64;
        Ok(count)
    }
}
