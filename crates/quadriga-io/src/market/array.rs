//! The body of an array file: values column after column, from the diagonal down if symmetric.

use quadriga_core::Scalar;

use super::body::{self, Target};
use super::fields::Fields;
use super::{Header, Lines};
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
