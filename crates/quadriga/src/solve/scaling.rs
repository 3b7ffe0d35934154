//! Equilibration: what is factored is R A C, whose rows and columns have like sizes.
//!
//! R and C are diagonal and hold powers of two, so they add no rounding error. They keep odd units
//! from misleading the pivoting, making A look singular, or overflowing the working precision.
//! A tall system's rows and a wide one's columns are left alone, since their scales weigh the norm
//! that is minimised.

use quadriga_core::{MatrixViewMut, Scalar};
use quadriga_runtime::Result;

use super::Source;
use super::share::Share;
use super::survey::Row;
use super::threads::{pieces, spread};
use super::units;
use crate::linalg::magnitude::{exponent, largest, shifted, times};

/// The columns that a thread stores at a time: enough that it has whole huge pages to itself.
const PANEL: usize = 128;

/// The base-2 logarithms of the diagonals of R and C.
pub(super) struct Scaling {
    pub rows: Vec<i32>,
    pub cols: Vec<i32>,
}

impl Scaling {
    /// R = C, such that the diagonal lies in [1, 4).
    pub fn hermitian<W>(survey: &[Row<W>]) -> Scaling {
        let shift = |row: &Row<W>| -exponent(row.diagonal.abs()).unwrap_or(0).div_euclid(2);
        let rows: Vec<i32> = survey.iter().map(shift).collect();
        Scaling { cols: rows.clone(), rows }
    }

    /// C = I, and the largest entry of each row is about 1.
    pub fn wide<W>(survey: &[Row<W>], cols: usize) -> Scaling {
        let shift = |row: &Row<W>| normal(-exponent(row.largest).unwrap_or(0));
        Scaling { rows: survey.iter().map(shift).collect(), cols: vec![0; cols] }
    }

    /// R for an A that is not wide. If it is square, the largest entry of each row is about 1.
    pub fn general_rows<W: Scalar>(
        a: Source<'_>,
        survey: &[Row<W>],
        share: Share<'_>,
        threads: usize,
    ) -> Result<Vec<i32>> {
        let rows = match a.rows() == a.cols() {
            true => units::row_scales(a, survey, share, threads)?,
            false => vec![0.0; a.rows()],
        };
        Ok(rows.iter().map(|scale| normal(scale.ceil() as i32)).collect())
    }

    /// Stores the lower triangle of R A R.
    pub fn store_hermitian<T: Scalar, W: Scalar>(
        a: Source<'_>,
        survey: &[Row<W>],
        target: MatrixViewMut<'_, T>,
        threads: usize,
    ) -> Scaling {
        let Scaling { rows, cols } = Scaling::hermitian(survey);
        let factors = powers(&rows);
        spread(threads, panels(target), |(first, mut panel)| {
            let mut column = vec![W::zero(); rows.len()];
            for col in first..first + panel.cols() {
                a.read_column(col, col, &mut column[col..]);
                let stored = &mut panel.column_mut(col - first)[col..];
                for ((to, &from), &factor) in
                    stored.iter_mut().zip(&column[col..]).zip(&factors[col..])
                {
                    *to = times(times::<W, W>(from, factor), factors[col]);
                }
                stored[0] = T::from_f64(stored[0].to_c64().re);
            }
        });
        Scaling { rows, cols }
    }

    /// Stores R A C, for an A that is not wide. R is given, and the largest entry of each column is
    /// about 1.
    pub fn store_general<T: Scalar, W: Scalar>(
        a: Source<'_>,
        rows: Vec<i32>,
        target: MatrixViewMut<'_, T>,
        threads: usize,
    ) -> Scaling {
        let (factors, mut cols) = (powers(&rows), vec![0; a.cols()]);
        spread(
            threads,
            panels(target).zip(cols.chunks_mut(PANEL)),
            |((first, mut panel), cols)| {
                let mut column = vec![W::zero(); rows.len()];
                for (offset, shift) in cols.iter_mut().enumerate() {
                    a.read_column(0, first + offset, &mut column);
                    column.iter_mut().zip(&factors).for_each(|(x, &factor)| *x = times(*x, factor));
                    *shift = normal(-exponent(largest(&column)).unwrap_or(0));
                    let factor = shifted(1.0, *shift);
                    let pairs = panel.column_mut(offset).iter_mut().zip(&column);
                    pairs.for_each(|(to, &from)| *to = times(from, factor));
                }
            },
        );
        Scaling { rows, cols }
    }

    /// Stores (R A)ᴴ, for a wide A.
    pub fn store_adjoint<T: Scalar, W: Scalar>(
        a: Source<'_>,
        survey: &[Row<W>],
        target: MatrixViewMut<'_, T>,
        threads: usize,
    ) -> Scaling {
        let Scaling { rows, cols } = Scaling::wide(survey, a.cols());
        let factors = powers(&rows);
        spread(threads, panels(target), |(first, mut panel)| {
            let mut piece = vec![W::zero(); panel.cols()];
            for col in 0..a.cols() {
                a.read_column(first, col, &mut piece);
                for (offset, (from, &factor)) in piece.iter().zip(&factors[first..]).enumerate() {
                    panel[(col, offset)] = times(from.conjugate(), factor);
                }
            }
        });
        Scaling { rows, cols }
    }
}

/// 2 to each of `shifts`.
pub(super) fn powers(shifts: &[i32]) -> Vec<f64> {
    shifts.iter().map(|&shift| shifted(1.0, shift)).collect()
}

/// The nearest exponent whose power is a normal number.
pub(super) fn normal(shift: i32) -> i32 {
    shift.clamp(-1022, 1022)
}

/// Consecutive blocks of columns, each with the number of its first.
fn panels<T>(matrix: MatrixViewMut<'_, T>) -> std::vec::IntoIter<(usize, MatrixViewMut<'_, T>)> {
    let (mut panels, mut rest) = (Vec::new(), matrix);
    for cols in pieces(rest.cols(), PANEL) {
        let (panel, after) = rest.split_at_col(cols.len());
        panels.push((cols.start, panel));
        rest = after;
    }
    panels.into_iter()
}
