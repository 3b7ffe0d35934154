//! The body of a coordinate file: a row, a column and a value on each line, in any order.

use quadriga_core::Scalar;

use super::fields::Fields;
use super::{Header, Lines, for_each_entry};
use crate::error::Position;
use crate::sparse::{self, Entry};
use crate::{Error, Format, HostMatrix, Symmetry, memory};

pub(super) fn read<T: Scalar>(header: &Header, lines: &mut Lines) -> Result<HostMatrix, Error> {
    let &Header { rows, cols, symmetry, entries: count, .. } = header;
    let what = format!("a sparse matrix of {count} entries");
    let mut entries = memory::require(count, sparse::peak_bytes_per_entry::<T>(symmetry), what)
        .and_then(|()| memory::with_capacity(count as usize))
        .map_err(|error| error.on_line(header.size_line))?;

    let mut numbering = Numbering::default();
    for_each_entry(header, lines, |text, line| {
        let mut fields = Fields::new(text, header);
        let row = fields.index("row", rows)?;
        let col = if header.is_vector { 0 } else { fields.index("column", cols)? };
        let value: T = fields.value(Position(row, col))?;
        numbering.note(entries.len(), line);
        entries.push(Entry { row, col, value });
        Ok(())
    })?;

    if symmetry != Symmetry::General
        && let Some([first, second]) = find_mirrored_pair(&entries)?
    {
        let Entry { row, col, .. } = entries[second];
        return Err(Error::malformed(format!(
            "the banner says {symmetry}, but both triangles are stored: {} here, and {} on line \
             {}; they could be copies or terms of a sum, so keep one triangle, or change the \
             banner to general",
            Position(row, col),
            Position(col, row),
            numbering.line_of(first)
        ))
        .on_line(numbering.line_of(second)));
    }

    let (pattern, values) = sparse::assemble(entries, cols, symmetry)?;
    Ok(HostMatrix {
        pattern: Some(pattern),
        format: Some(Format::MatrixMarketCoordinate),
        ..HostMatrix::new(rows, cols, values.into())
    })
}

/// The line of each entry, kept as the first entry and line of each unbroken run.
#[derive(Default)]
struct Numbering {
    runs: Vec<(usize, u64)>,
    next_line: u64,
}

impl Numbering {
    #[inline]
    fn note(&mut self, entry: usize, line: u64) {
        if line != self.next_line {
            self.runs.push((entry, line));
        }
        self.next_line = line + 1;
    }

    fn line_of(&self, entry: usize) -> u64 {
        let (first, line) = self.runs[self.runs.partition_point(|run| run.0 <= entry) - 1];
        line + (entry - first) as u64
    }
}

/// The places, in order, of two entries that face each other across the diagonal.
fn find_mirrored_pair<T>(entries: &[Entry<T>]) -> Result<Option<[usize; 2]>, Error> {
    let is_upper = |entry: &Entry<T>| entry.row < entry.col;
    let upper_count = entries.iter().filter(|entry| is_upper(entry)).count();
    if upper_count == 0 {
        return Ok(None);
    }
    let mut lower =
        entries.iter().enumerate().filter(|(_, entry)| entry.row > entry.col).peekable();
    if lower.peek().is_none() {
        return Ok(None);
    }
    let mut mirrors = memory::with_capacity(upper_count)?;
    let upper = entries.iter().enumerate().filter(|(_, entry)| is_upper(entry));
    mirrors.extend(upper.map(|(place, entry)| ((entry.col, entry.row), place)));
    mirrors.sort_unstable();
    Ok(lower.find_map(|(place, entry)| {
        let found = mirrors.binary_search_by_key(&(entry.row, entry.col), |mirror| mirror.0);
        let other = mirrors[found.ok()?].1;
        Some([place.min(other), place.max(other)])
    }))
}
