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
pub(crate) mod condition;
pub(crate) mod cut;
mod determinant;
pub(crate) mod factored;
mod lu;
pub(crate) mod magnitude;
pub(crate) mod product;
mod qr;
mod schedule;
mod status;
pub(crate) mod steps;
mod triangular;

pub use cholesky::Cholesky;
pub use determinant::Determinant;
pub use lu::Lu;
pub use qr::Qr;
pub use quadriga_kernels::Dense;

use self::cut::Cut;
use crate::{Element, Matrix, Runtime};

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

/// The shape of a matrix that is to be factored.
fn within_limit<T: Element>(a: &Matrix<T>) -> crate::Result<(usize, usize)> {
    let (rows, cols) = (a.rows(), a.cols());
    // Kernels count rows in 32 bits, and the tiles of a matrix that cannot exist are not worth listing.
    if rows > 1 << 30 || cols > 1 << 24 {
        return Err(crate::Error::Invalid(format!(
            "cannot factor a dense {rows} x {cols} matrix: the most is 2^30 rows and 2^24 columns"
        )));
    }
    Ok((rows, cols))
}

fn square<T: Element>(a: &Matrix<T>) -> crate::Result<(usize, usize)> {
    let (rows, cols) = (a.rows(), a.cols());
    if rows != cols {
        let message = format!("cannot factor a {rows} x {cols} matrix: it is not square");
        return Err(crate::Error::Invalid(message));
    }
    within_limit(a)
}

fn mismatch<T: Element>((rows, cols): (usize, usize), b: &Matrix<T>) -> crate::Error {
    crate::Error::Invalid(format!(
        "a {rows} x {cols} matrix does not go with a {} x {} right-hand side",
        b.rows(),
        b.cols()
    ))
}

/// Ones on the diagonal. Only the tiles that hold them take the host's memory, or are sent.
fn identity<T: Dense>(
    runtime: &Runtime,
    cut: Cut,
    rows: usize,
    cols: usize,
) -> crate::Result<Matrix<T>> {
    let matrix = runtime.zeros_matrix(rows, cols);
    let tiles = matrix.tiles(cut.tile, cut.tile)?;
    for k in 0..tiles.cols() {
        tiles[(k, k)]
            .view_mut(|mut tile| (0..tile.cols()).for_each(|at| tile[(at, at)] = T::one()))?;
    }
    Ok(matrix)
}
