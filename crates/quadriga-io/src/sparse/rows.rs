//! A matrix as compressed rows, which is how the sparse solvers take it.

use std::ops::Range;

use quadriga_core::{Scalar, host};

use crate::threads::{self, front};
use crate::values::{first_not_finite, with_values};
use crate::{Error, ErrorKind, HostMatrix, memory};

/// Fewer entries than this do not repay a thread.
const FEWEST_ENTRIES: usize = 1 << 16;

/// Compressed sparse rows, with no duplicates.
#[derive(Clone, Debug)]
pub struct Rows<T> {
    /// Where each row starts, then where the last ends.
    pub offsets: Vec<usize>,
    /// Each value's column, ascending within a row.
    pub columns: Vec<u32>,
    /// The values, row after row.
    pub values: Vec<T>,
}

/// Copies a sparse matrix's entries, or a dense one's nonzeros, on all cores.
///
/// Fails if a value overflows `T`, if the matrix is complex and `T` is not, if it has 2³² columns
/// or more, or if the copy does not fit in memory.
pub fn compress_rows<T: Scalar>(matrix: &HostMatrix) -> Result<Rows<T>, Error> {
    compress_band(matrix, 0..matrix.rows)
}

/// Like [`compress_rows`], for some of the rows.
#[doc(hidden)]
pub fn compress_band<T: Scalar>(matrix: &HostMatrix, rows: Range<usize>) -> Result<Rows<T>, Error> {
    matrix.check_field::<T>()?;
    let (offsets, bands) = count_rows(matrix, &rows).map_err(|error| matrix.blame(error))?;
    let count = offsets[rows.len()];
    let allocate = || {
        let what = format_args!("a sparse matrix of {count} entries");
        memory::require(count as u128, size_of::<u32>() + size_of::<T>(), what)?;
        Ok((memory::zeros(count)?, memory::zeros(count)?))
    };
    let (mut columns, mut values) = allocate().map_err(|error| matrix.blame(error))?;

    let mut rest: (&mut [u32], &mut [T]) = (&mut columns, &mut values);
    let shares = bands.into_iter().map(|band| {
        let count = offsets[band.end] - offsets[band.start];
        (band, front(&mut rest.0, count), front(&mut rest.1, count))
    });
    let faults = threads::map(shares, |(band, columns, values)| {
        let first = offsets[band.start];
        let mut cursors: Vec<usize> = offsets[band.clone()].iter().map(|at| at - first).collect();
        for_each_in_band(matrix, rows.start, &band, |row, col, place| {
            let cursor = &mut cursors[row];
            let value = with_values!(&matrix.values, held => held[place].to_c64());
            (columns[*cursor], values[*cursor]) = (col as u32, T::from_c64(value));
            *cursor += 1;
        });
        first_not_finite(values).map(|at| first + at)
    });
    match faults.into_iter().flatten().next() {
        None => Ok(Rows { offsets, columns, values }),
        Some(at) => {
            let row = rows.start + offsets.partition_point(|&start| start <= at) - 1;
            Err(matrix.not_held(row, columns[at] as usize))
        }
    }
}

/// The rows' offsets, and a band of them for each thread, counted from the first.
fn count_rows(
    matrix: &HostMatrix,
    rows: &Range<usize>,
) -> Result<(Vec<usize>, Vec<Range<usize>>), Error> {
    let (first, rows, cols) = (rows.start, rows.len(), matrix.cols);
    if u32::try_from(cols).is_err() {
        let cause = format!("{cols} columns are too many to work with; the limit is {}", u32::MAX);
        return Err(Error::new(ErrorKind::TooLarge, cause));
    }
    let what = format_args!("a sparse matrix of {rows} rows");
    memory::require(rows as u128 + 1, 2 * size_of::<usize>(), what)?;
    let mut offsets: Vec<usize> = memory::zeros(rows + 1)?;

    // Each band looks at every column, so there are no more bands than cores.
    let held = with_values!(&matrix.values, held => held.len());
    let height = rows.div_ceil((held / FEWEST_ENTRIES).clamp(1, host::cores())).max(1);
    let bands: Vec<_> = (0..rows).step_by(height).map(|top| top..rows.min(top + height)).collect();
    threads::map(bands.iter().zip(offsets[1..].chunks_mut(height)), |(band, counts)| {
        for_each_in_band(matrix, first, band, |row, _, _| counts[row] += 1);
    });
    (0..rows).for_each(|row| offsets[row + 1] += offsets[row]);
    Ok((offsets, bands))
}

/// Calls `visit(row, col, place)` for the entries of some rows, column after column. The band counts
/// from row `first`, and `row` from the band's start.
#[inline]
fn for_each_in_band(
    matrix: &HostMatrix,
    first: usize,
    band: &Range<usize>,
    mut visit: impl FnMut(usize, usize, usize),
) {
    let band = &(first + band.start..first + band.end);
    let mut visit = |row, col, place| visit(row - band.start, col, place);
    if let Some(pattern) = &matrix.pattern {
        for (col, places) in pattern.columns() {
            pattern.within(places, band).for_each(|place| visit(pattern.row(place), col, place));
        }
        return;
    }
    for (col, row) in (0..matrix.cols).flat_map(|col| band.clone().map(move |row| (col, row))) {
        let place = row + col * matrix.rows;
        if with_values!(&matrix.values, held => held[place].to_c64()) != 0.0.into() {
            visit(row, col, place);
        }
    }
}
