//! The factors of the scaled matrix, by either method.

use quadriga_core::Scalar;
use quadriga_runtime::{Matrix, Result, Runtime};

use super::threads::pieces;
use crate::linalg::{Cholesky, Dense, Lu};

pub(super) enum Factors<T: Dense> {
    Cholesky(Cholesky<T>),
    Lu(Lu<T>),
}

/// Which matrix a solve inverts.
#[derive(Clone, Copy)]
pub(super) enum Inverse {
    OfMatrix,
    OfAdjoint,
}

impl<T: Dense> Factors<T> {
    /// Solves for the columns that lie one after another in `b`, and waits.
    pub fn solve<W: Scalar>(&self, runtime: &Runtime, of: Inverse, b: &[W]) -> Result<Vec<T>> {
        let order = self.stored().rows();
        let handle = runtime.zeros_matrix::<T>(order, b.len() / order);
        handle.view_mut(|mut target| {
            for (col, column) in b.chunks(order).enumerate() {
                let pairs = target.column_mut(col).iter_mut().zip(column);
                pairs.for_each(|(to, from)| *to = T::from_c64(from.to_c64()));
            }
        })?;
        match (self, of) {
            (Factors::Cholesky(cholesky), _) => cholesky.solve_in_place(&handle)?,
            (Factors::Lu(lu), Inverse::OfMatrix) => lu.solve_in_place(&handle)?,
            (Factors::Lu(lu), Inverse::OfAdjoint) => lu.solve_adjoint_in_place(&handle)?,
        }
        handle.to_vec()
    }

    /// The size of each pivot. Only the diagonal blocks are fetched from a device.
    pub fn pivot_sizes(&self) -> Result<Vec<f64>> {
        let power = if matches!(self, Factors::Cholesky(_)) { 2 } else { 1 };
        let mut sizes = Vec::new();
        for range in pieces(self.stored().rows(), 512) {
            self.stored().block(range.clone(), range)?.view(|block| {
                sizes.extend((0..block.rows()).map(|at| block[(at, at)].modulus().powi(power)));
            })?;
        }
        Ok(sizes)
    }

    fn stored(&self) -> &Matrix<T> {
        match self {
            Factors::Cholesky(cholesky) => cholesky.factors(),
            Factors::Lu(lu) => lu.factors(),
        }
    }
}
