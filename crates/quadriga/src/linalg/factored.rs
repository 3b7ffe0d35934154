//! What the three factorisations have in common.

use quadriga_core::Scalar;
use quadriga_kernels::Op;

use super::steps::Action;
use crate::array::Inexact;
use crate::{Matrix, Result, Runtime};

/// A matrix Ã that is known by its factors.
pub(crate) trait Factored<T: Inexact> {
    fn runtime(&self) -> &Runtime;
    fn shape(&self) -> (usize, usize);
    /// Submits B ← op(Ã)⁺ B or B ← op(Ã) B, where `op` is `None` or `Adjoint`. `b` has room for
    /// the longer of an operand and a result, and each starts at its first row.
    fn apply(&self, action: Action, op: Op, b: &Matrix<T>) -> Result<()>;
    /// The sizes of what the solves divide by, in order.
    fn pivot_sizes(&self) -> Result<Vec<f64>>;
}

impl<T: Inexact> dyn Factored<T> + '_ {
    /// Passes the columns that lie one after another in `b` through the factors, and waits. Ã is
    /// not empty.
    pub fn pass<W: Scalar>(&self, action: Action, op: Op, b: &[W]) -> Result<Vec<T>> {
        let (rows, cols) = self.shape();
        let (from, to) = if action.starts_at_left(op) { (rows, cols) } else { (cols, rows) };
        let handle = self.runtime().zeros_matrix::<T>(rows.max(cols), b.len() / from);
        handle.view_mut(|mut target| {
            for (col, column) in b.chunks(from).enumerate() {
                let pairs = target.column_mut(col).iter_mut().zip(column);
                pairs.for_each(|(to, from)| *to = T::from_c64(from.to_c64()));
            }
        })?;
        self.apply(action, op, &handle)?;
        handle.block(..to, ..)?.to_vec()
    }
}

/// The adjoint of a factored matrix: a wide one is known by the QR of its adjoint.
pub(crate) struct Adjoint<F>(pub F);

impl<T: Inexact, F: Factored<T>> Factored<T> for Adjoint<F> {
    fn runtime(&self) -> &Runtime {
        self.0.runtime()
    }

    fn shape(&self) -> (usize, usize) {
        let (rows, cols) = self.0.shape();
        (cols, rows)
    }

    fn apply(&self, action: Action, op: Op, b: &Matrix<T>) -> Result<()> {
        self.0.apply(action, op.adjoint(), b)
    }

    fn pivot_sizes(&self) -> Result<Vec<f64>> {
        self.0.pivot_sizes()
    }
}
