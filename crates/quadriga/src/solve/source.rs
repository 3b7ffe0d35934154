//! The matrix A, read in pieces without being copied as a whole.

use std::ops::Range;

use quadriga_core::{C32, C64, Scalar};
use quadriga_io::{HostMatrix, Symmetry};

use super::Generated;

/// Where the entries of A come from.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Source<'a> {
    /// A matrix in memory, such as a file's.
    Stored(&'a HostMatrix),
    /// A formula.
    Generated(Generated),
}

impl<'a> From<&'a HostMatrix> for Source<'a> {
    fn from(matrix: &'a HostMatrix) -> Self {
        Source::Stored(matrix)
    }
}

impl From<Generated> for Source<'_> {
    fn from(matrix: Generated) -> Self {
        Source::Generated(matrix)
    }
}

impl Source<'_> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        match self {
            Source::Stored(matrix) => matrix.place_in_file().1,
            Source::Generated(matrix) => matrix.order(),
        }
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        match self {
            Source::Stored(matrix) => matrix.cols(),
            Source::Generated(matrix) => matrix.order(),
        }
    }

    pub(super) fn is_complex(&self) -> bool {
        matches!(self, Source::Stored(matrix) if matrix.is_complex())
    }

    pub(super) fn is_sparse(&self) -> bool {
        match self {
            Source::Stored(matrix) => matrix.is_sparse(),
            Source::Generated(matrix) => matrix.is_sparse(),
        }
    }

    pub(super) fn nonzeros(&self) -> u128 {
        match self {
            Source::Stored(matrix) => matrix.nonzeros() as u128,
            Source::Generated(matrix) => matrix.nonzeros(),
        }
    }

    /// Whether one triangle was made from the other, so that comparing them is needless.
    pub(super) fn is_hermitian_by_construction(&self) -> bool {
        match self {
            Source::Stored(matrix) => match matrix.symmetry() {
                Symmetry::Hermitian => true,
                symmetry => symmetry == Symmetry::Symmetric && !matrix.is_complex(),
            },
            Source::Generated(matrix) => matrix.is_symmetric(),
        }
    }

    /// Whether a rectangle is known to be zero without reading it.
    pub(super) fn is_blank(&self, rows: &Range<usize>, mut cols: Range<usize>) -> bool {
        cols.all(|col| {
            let mut is_blank = true;
            let mut meet = |row: usize| is_blank &= !rows.contains(&row);
            match self {
                Source::Stored(a) if a.is_sparse() => a.for_each_in_column(col, |row, _| meet(row)),
                Source::Generated(a) if a.is_sparse() => {
                    a.for_each_fixed_entry(col, |row, _| meet(row));
                }
                _ => return false,
            }
            is_blank
        })
    }

    /// Overwrites `values` with a column's entries from row `top` on. `W` is `f64` or `C64`, and
    /// is complex if the matrix is.
    pub(super) fn read_column<W: Scalar>(&self, top: usize, col: usize, values: &mut [W]) {
        let matrix = match self {
            Source::Stored(matrix) => matrix,
            Source::Generated(matrix) => return matrix.read_column(top, col, values),
        };
        let top = top - matrix.place_in_file().0;
        let is_dense = widen::<f64, W>(matrix, top, col, values)
            || widen::<f32, W>(matrix, top, col, values)
            || widen::<C64, W>(matrix, top, col, values)
            || widen::<C32, W>(matrix, top, col, values);
        if !is_dense {
            values.fill(W::zero());
            matrix.for_each_in_column(col, |row, entry| {
                if let Some(value) = row.checked_sub(top).and_then(|at| values.get_mut(at)) {
                    *value = W::from_c64(entry);
                }
            });
        }
    }
}

/// Copies part of a column if `matrix` is dense and holds values of type `H`.
fn widen<H: Scalar, W: Scalar>(matrix: &HostMatrix, top: usize, col: usize, to: &mut [W]) -> bool {
    let Some(held) = matrix.as_dense::<H>() else { return false };
    let pairs = to.iter_mut().zip(&held.column(col)[top..]);
    pairs.for_each(|(to, from)| *to = W::from_c64(from.to_c64()));
    true
}
