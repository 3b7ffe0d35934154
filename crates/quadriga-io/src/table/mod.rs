//! CSV as spreadsheets save it: a dense matrix, with a line for each row.

mod cell;
mod grid;
mod write;

use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;

use csv::{ByteRecord, ReaderBuilder};
use quadriga_core::Bytes;

use crate::input::{Stream, peek};
use crate::{Error, HostMatrix};
use grid::Grid;

pub(crate) use write::write;

const LONGEST_ROW: u64 = 64 << 20;
/// The separator is told from this many bytes.
const SAMPLE: u64 = 1 << 16;

/// Whether text that has no banner, in a file with this extension, is to be read as CSV.
pub(crate) fn is_table(extension: &str, start: &[u8]) -> bool {
    let first = start.trim_ascii().split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    match extension {
        _ if start.contains(&0) => false,
        "csv" | "tsv" => true,
        "mtx" | "npy" | "npz" => false,
        _ if first.starts_with(b"%") => false,
        _ => first.contains(&b',') || first.contains(&b';') || cell::number(first).is_some(),
    }
}

/// Keeps the rows of `band`, or all.
pub(crate) fn read(
    path: &Path,
    text: Stream,
    band: Option<Range<usize>>,
) -> Result<HostMatrix, Error> {
    parse(text, band)?.finish(path)
}

pub(crate) fn count_rows(text: Stream) -> Result<usize, Error> {
    parse(text, Some(0..0)).map(|grid| grid.rows)
}

fn parse(text: Stream, band: Option<Range<usize>>) -> Result<Grid, Error> {
    // The reader counts lines by their line feeds.
    let text = LineFeeds { text, after_cr: false }.chain(&b"\n"[..]);
    let (sample, text) = peek(text, SAMPLE)?;
    let declared = declared_separator(&sample);
    let separator = declared.unwrap_or_else(|| usual_separator(&sample));
    let mut reader = (ReaderBuilder::new().has_headers(false).flexible(true))
        .delimiter(separator)
        .from_reader(text.take(LONGEST_ROW));

    let (mut grid, mut record) =
        (Grid::new(separator, declared.is_some(), band), ByteRecord::new());
    let mut is_declaration = declared.is_some();
    while reader.read_byte_record(&mut record).map_err(reading)? {
        if reader.get_ref().limit() == 0 {
            let cause = format!("the row is longer than {}; save it as .npy", Bytes(LONGEST_ROW));
            return Err(Error::malformed(cause).on_line(reader.position().line()));
        }
        reader.get_mut().set_limit(LONGEST_ROW);
        let line = reader.position().line() - 1;
        if !std::mem::take(&mut is_declaration) {
            grid.add(&record, line)?;
        }
    }
    Ok(grid)
}

fn reading(error: csv::Error) -> Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => Error::reading(error),
        _ => unreachable!("rows of bytes may have any length and content"),
    }
}

/// The separator that Excel's first line `sep=;` names.
fn declared_separator(sample: &[u8]) -> Option<u8> {
    let (name, rest) = sample.strip_prefix(b"\"").unwrap_or(sample).split_at_checked(4)?;
    let separator = rest.first().filter(|&&byte| byte.is_ascii() && byte != b'\n');
    separator.copied().filter(|_| name.eq_ignore_ascii_case(b"sep="))
}

/// Semicolons or tabs if half the lines have them, since commas may then be decimal commas.
fn usual_separator(sample: &[u8]) -> u8 {
    let lines = sample.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let lines: Vec<_> = lines.filter(|line| line.first().is_some_and(|&c| c != b'#')).collect();
    let is_usual = |mark: &u8| {
        2 * lines.iter().filter(|line| line.contains(mark)).count() >= lines.len().max(1)
    };
    [b';', b'\t'].into_iter().find(is_usual).unwrap_or(b',')
}

/// Text whose CRLF and CR have become LF.
struct LineFeeds {
    text: Stream,
    after_cr: bool,
}

impl Read for LineFeeds {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (count, mut kept) = (self.text.read(buffer)?, 0);
            for at in 0..count {
                let byte = buffer[at];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_cr && byte == b'\n'));
                self.after_cr = byte == b'\r';
            }
            if kept > 0 || count == 0 {
                return Ok(kept);
            }
        }
    }
}
