//! The body of an array file: values column after column, from the diagonal down if symmetric.

use quadriga_core::Scalar;

use super::fields::Fields;
use super::{Header, Lines, for_each_entry};
use crate::error::Position;
use crate::{Error, Format, HostMatrix, Symmetry, memory};

pub(super) fn read<T: Scalar>(header: &Header, lines: &mut Lines) -> Result<HostMatrix, Error> {
    let &Header { rows, cols, symmetry, size_line, .. } = header;
    let mut values = memory::dense::<T>(rows, cols).map_err(|error| error.on_line(size_line))?;
    let first_row = |col| match symmetry {
        Symmetry::General => 0,
        Symmetry::Symmetric | Symmetry::Hermitian => col,
        Symmetry::SkewSymmetric => col + 1,
    };
    let (mut row, mut col) = (first_row(0), 0);
    for_each_entry(header, lines, |text, _| {
        values[row + col * rows] = Fields::new(text, header).value(Position(row, col))?;
        (row, col) = if row + 1 < rows { (row + 1, col) } else { (first_row(col + 1), col + 1) };
        Ok(())
    })?;
    if symmetry != Symmetry::General {
        mirror_lower_triangle(&mut values, rows, symmetry);
    }
    let format = Some(Format::MatrixMarketArray);
    Ok(HostMatrix { format, ..HostMatrix::new(rows, cols, values.into()) })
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
