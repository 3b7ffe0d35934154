//! The body of an array file: values column after column, from the diagonal down if symmetric.

use std::ops::Range;

use quadriga_core::Scalar;

use super::body::{self, Target};
use super::fields::Fields;
use super::{Header, Lines, sieve};
use crate::error::Position;
use crate::{Error, Format, HostMatrix, Symmetry, memory, threads};

pub(super) fn read<T: Scalar>(header: &Header, lines: Lines) -> Result<HostMatrix, Error> {
    let &Header { rows, cols, symmetry, size_line, .. } = header;
    let mut values = memory::dense::<T>(rows, cols).map_err(|error| error.on_line(size_line))?;
    let first = first_row(symmetry, 0);
    let below = values.get_mut(first..).unwrap_or_default();
    body::read(header, lines, Stretch { values: below, rows, symmetry, row: first, col: 0 })?;
    if symmetry != Symmetry::General {
        mirror_lower_triangle(&mut values, rows, symmetry);
    }
    let format = Some(Format::MatrixMarketArray);
    Ok(HostMatrix { format, ..HostMatrix::new(rows, cols, values.into()) })
}

/// Keeps only the rows of `band`.
pub(super) fn read_band<T: Scalar>(
    header: &Header,
    lines: Lines,
    band: Range<usize>,
) -> Result<HostMatrix, Error> {
    let &Header { rows, cols, symmetry, size_line, .. } = header;
    let mut values =
        memory::dense::<T>(band.len(), cols).map_err(|error| error.on_line(size_line))?;
    let is_mirrored = symmetry != Symmetry::General;
    // The number of each column's first entry, where they differ in length.
    let lengths =
        (0..if is_mirrored { cols } else { 0 }).map(|col| rows - first_row(symmetry, col));
    let firsts =
        Vec::from_iter(lengths.scan(0, |next, len| Some(std::mem::replace(next, *next + len))));
    let sift = |entry: usize, text: &[u8]| {
        let (row, col) = match firsts.partition_point(|&first| first <= entry).checked_sub(1) {
            Some(col) => (first_row(symmetry, col) + entry - firsts[col], col),
            None => (entry % rows, entry / rows),
        };
        let value: T = Fields::new(text, header).value(Position(row, col))?;
        Ok((band.contains(&row) || (is_mirrored && band.contains(&col)))
            .then_some((row, col, value)))
    };
    sieve::read(header, lines, &sift, &mut |_, kept| {
        for (row, col, value) in kept {
            let image = (is_mirrored && row != col).then(|| (col, row, symmetry.mirror(value)));
            for (row, col, value) in image.into_iter().chain([(row, col, value)]) {
                if band.contains(&row) {
                    values[row - band.start + col * band.len()] = value;
                }
            }
        }
    })?;
    let (format, matrix) =
        (Some(Format::MatrixMarketArray), HostMatrix::new(band.len(), cols, values.into()));
    Ok(HostMatrix { format, band: Some((band.start, rows)), ..matrix })
}

/// Where a column's listed values start.
fn first_row(symmetry: Symmetry, col: usize) -> usize {
    match symmetry {
        Symmetry::General => 0,
        Symmetry::Symmetric | Symmetry::Hermitian => col,
        Symmetry::SkewSymmetric => col + 1,
    }
}

/// Part of the matrix, which starts at the next value to be read.
struct Stretch<'a, T> {
    values: &'a mut [T],
    rows: usize,
    symmetry: Symmetry,
    row: usize,
    col: usize,
}

impl<T: Scalar> Target for Stretch<'_, T> {
    #[inline]
    fn front(&mut self, count: usize) -> Self {
        let (row, col) = (self.row, self.col);
        let mut left = count;
        while left > 0 && left >= self.rows - self.row {
            left -= self.rows - self.row;
            (self.row, self.col) = (first_row(self.symmetry, self.col + 1), self.col + 1);
        }
        self.row += left;
        let passed = ((self.col - col) * self.rows + self.row - row).min(self.values.len());
        Stretch { values: threads::front(&mut self.values, passed), row, col, ..*self }
    }

    #[inline]
    fn parse(&mut self, header: &Header, text: &[u8]) -> Result<(), Error> {
        let Stretch { values, row, col, .. } = self.front(1);
        values[0] = Fields::new(text, header).value(Position(row, col))?;
        Ok(())
    }
}

/// Works on a few columns at a time, so that the writes along rows fill whole cache lines.
fn mirror_lower_triangle<T: Scalar>(values: &mut [T], order: usize, symmetry: Symmetry) {
    const WIDTH: usize = 16;
    for first_col in (0..order).step_by(WIDTH) {
        for row in first_col..order {
            for col in first_col..row.min(first_col + WIDTH) {
                values[col + row * order] = symmetry.mirror(values[row + col * order]);
            }
        }
    }
}
