//! Dense factorisations, as programs of tasks over tiles.
//!
//! ```
//! use quadriga::{Runtime, linalg::Lu};
//!
//! let runtime = Runtime::new()?;
//! let a = runtime.register_matrix(vec![0.0, 3.0, 2.0, 1.0], 2, 2)?; // column after column
//! let b = runtime.register_matrix(vec![4.0, 5.0], 2, 1)?;
//! Lu::factor(&runtime, a)?.solve_in_place(&b)?;
//! assert_eq!(b.to_vec()?, [1.0, 2.0]);
//! # Ok::<(), quadriga::linalg::Error>(())
//! ```

mod cholesky;
pub(crate) mod cut;
mod lu;
pub(crate) mod product;
mod steps;
mod triangular;

pub use cholesky::Cholesky;
pub use lu::Lu;
pub use quadriga_kernels::Dense;

use crate::{Element, Matrix};

/// Why a matrix could not be factored.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Cholesky met a pivot that is not positive.
    #[error("the matrix is not positive definite: pivot {} is not positive; try LU", pivot + 1)]
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The first such column, counted from 0.
        pivot: usize,
    },

    /// LU met a pivot that is exactly zero.
    #[error("the matrix is singular: pivot {} is zero", pivot + 1)]
    #[non_exhaustive]
    Singular {
        /// The first such column, counted from 0.
        pivot: usize,
    },

    /// The shapes are wrong, or a task could not be run.
    #[error(transparent)]
    Runtime(#[from] crate::Error),
}

/// The order of a matrix that is to be factored.
fn order<T: Element>(a: &Matrix<T>) -> crate::Result<usize> {
    let (rows, cols) = (a.rows(), a.cols());
    if rows != cols {
        let message = format!("cannot factor a {rows} x {cols} matrix: it is not square");
        return Err(crate::Error::Invalid(message));
    }
    // Pivots are kept in 32 bits, and the tiles of a matrix that cannot exist are not worth listing.
    if rows > 1 << 24 {
        let message = format!("cannot factor a dense matrix of order {rows}: the most is 2^24");
        return Err(crate::Error::Invalid(message));
    }
    Ok(rows)
}

fn check_right_hand_sides<T: Element>(a: &Matrix<T>, b: &Matrix<T>) -> crate::Result<()> {
    if b.rows() != a.rows() {
        return Err(crate::Error::Invalid(format!(
            "cannot solve a system of order {} for a {} x {} right-hand side",
            a.rows(),
            b.rows(),
            b.cols()
        )));
    }
    Ok(())
}
