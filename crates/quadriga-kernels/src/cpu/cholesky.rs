//! Cholesky's factorisation, halved recursively.

use quadriga_core::MatrixViewMut;

use super::field::{Field, to_faer_mut};
use super::product::{Factor, subtract};
use super::triangular;
use crate::shape::halve;
use crate::{Op, Part, Triangular};

/// The largest matrix that is factored column by column.
const BLOCK: usize = 16;

/// Stops at the first column whose pivot is not positive, and gives it.
pub(crate) fn factor<T: Field>(a: MatrixViewMut<T>) -> Result<(), usize> {
    let len = a.cols();
    if len <= BLOCK {
        return factor_columns(a);
    }
    let cut = halve(len, BLOCK);
    let (left, right) = a.split_at_col(cut);
    let (mut corner, mut panel) = left.split_at_row(cut);
    let (_, mut trailing) = right.split_at_row(cut);

    factor(corner.reborrow())?;
    triangular::solve(Triangular::CHOLESKY_PANEL, corner.as_view(), panel.reborrow());
    subtract(
        to_faer_mut(trailing.reborrow()),
        Part::Lower,
        Factor::new(panel.as_view(), Op::None),
        Factor::new(panel.as_view(), Op::Adjoint),
    );
    factor(trailing).map_err(|column| cut + column)
}

fn factor_columns<T: Field>(mut a: MatrixViewMut<T>) -> Result<(), usize> {
    for col in 0..a.cols() {
        let (done, mut rest) = a.reborrow().split_at_col(col);
        let column = &mut rest.column_mut(0)[col..];
        for earlier in 0..col {
            let earlier = &done.as_view().column(earlier)[col..];
            let weight = earlier[0].conjugate();
            column.iter_mut().zip(earlier).for_each(|(value, &known)| *value -= known * weight);
        }
        let pivot = column[0].to_c64().re;
        if pivot.is_nan() || pivot <= 0.0 {
            return Err(col);
        }
        let root = pivot.sqrt();
        let reciprocal = T::from_f64(1.0 / root);
        column[0] = T::from_f64(root);
        column[1..].iter_mut().for_each(|value| *value *= reciprocal);
    }
    Ok(())
}
