//! Compressed columns, and their assembly from entries in any order.

use std::ops::Range;

use bytemuck::Zeroable;
use quadriga_core::Scalar;

use crate::error::Position;
use crate::values::is_finite;
use crate::{Error, Symmetry, memory};

#[derive(Clone, Copy, Zeroable)]
pub(crate) struct Entry<T> {
    pub row: usize,
    pub col: usize,
    pub value: T,
}

/// Where a sparse matrix's values lie. Empty columns are left out, so memory follows the number
/// of entries whatever the dimensions.
#[derive(Clone)]
pub(crate) struct Pattern {
    /// The columns that have entries, ascending.
    occupied: Vec<usize>,
    /// Where each occupied column starts in `rows`, then where the last ends.
    starts: Vec<usize>,
    /// Each value's row, ascending within a column.
    pub rows: Vec<usize>,
}

impl Pattern {
    /// The places of a column's entries among the rows and values.
    pub fn column(&self, col: usize) -> Range<usize> {
        let slot = match self.occupied.get(col) {
            Some(&found) if found == col => Ok(col),
            _ => self.occupied.binary_search(&col),
        };
        slot.map_or(0..0, |slot| self.starts[slot]..self.starts[slot + 1])
    }

    /// Each occupied column, with the places of its entries.
    pub fn columns(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.occupied.iter().zip(self.starts.windows(2)).map(|(&col, ends)| (col, ends[0]..ends[1]))
    }
}

/// The most memory that [`assemble`] holds for each entry given to it, that entry included.
pub(crate) fn peak_bytes_per_entry<T>(symmetry: Symmetry) -> usize {
    let copies = if symmetry == Symmetry::General { 1 } else { 2 };
    copies * (2 * size_of::<Entry<T>>() + size_of::<usize>())
}

/// Mirrors entries as `symmetry` says, and sums duplicates in the order given.
pub(crate) fn assemble<T: Scalar>(
    entries: Vec<Entry<T>>,
    cols: usize,
    symmetry: Symmetry,
) -> Result<(Pattern, Vec<T>), Error> {
    let place = |entry: &Entry<T>| (entry.col, entry.row);
    let entries = if symmetry == Symmetry::General && entries.is_sorted_by_key(place) {
        entries
    } else {
        expand_and_sort(entries, cols, symmetry)?
    };

    let most_columns = cols.min(entries.len());
    let mut values = memory::with_capacity(entries.len())?;
    let mut pattern = Pattern {
        occupied: memory::with_capacity(most_columns)?,
        starts: memory::with_capacity(most_columns + 1)?,
        rows: memory::with_capacity(entries.len())?,
    };
    for duplicates in entries.chunk_by(|a, b| place(a) == place(b)) {
        let Entry { row, col, value } = duplicates[0];
        let sum = duplicates[1..].iter().fold(value, |sum, entry| sum + entry.value);
        if !is_finite(sum) {
            return Err(Error::not_finite(format!(
                "the sum of the {} entries for {} overflows f64; scale the matrix down",
                duplicates.len(),
                Position(row, col)
            )));
        }
        if pattern.occupied.last() != Some(&col) {
            pattern.occupied.push(col);
            pattern.starts.push(values.len());
        }
        pattern.rows.push(row);
        values.push(sum);
    }
    pattern.starts.push(values.len());
    Ok((pattern, values))
}

/// A counting sort into buckets of columns, then a stable sort within each. A bucket is a single
/// column unless there are more columns than entries.
fn expand_and_sort<T: Scalar>(
    entries: Vec<Entry<T>>,
    cols: usize,
    symmetry: Symmetry,
) -> Result<Vec<Entry<T>>, Error> {
    let shift = (cols / (entries.len() + 1) + 1).checked_next_power_of_two();
    let shift = shift.map_or(usize::BITS - 1, usize::ilog2);
    let is_mirrored = |entry: &Entry<T>| symmetry != Symmetry::General && entry.row != entry.col;

    let mut cursors: Vec<usize> = memory::zeros((cols >> shift) + 1)?;
    for entry in &entries {
        cursors[entry.col >> shift] += 1;
        if is_mirrored(entry) {
            cursors[entry.row >> shift] += 1;
        }
    }
    let mut total = 0;
    for cursor in &mut cursors {
        (*cursor, total) = (total, total + *cursor);
    }

    let mut sorted: Vec<Entry<T>> = memory::zeros(total)?;
    let mut put = |entry: Entry<T>| {
        let cursor = &mut cursors[entry.col >> shift];
        sorted[*cursor] = entry;
        *cursor += 1;
    };
    for entry in entries {
        put(entry);
        if is_mirrored(&entry) {
            put(Entry { row: entry.col, col: entry.row, value: symmetry.mirror(entry.value) });
        }
    }

    let mut start = 0;
    for end in cursors {
        sorted[start..end].sort_by_key(|entry| (entry.col, entry.row));
        start = end;
    }
    Ok(sorted)
}
