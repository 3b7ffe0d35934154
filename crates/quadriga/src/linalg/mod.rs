//! Dense linear algebra, as programs of tasks over tiles.
//!
//! The functions take and give [arrays](crate::Array), with NumPy's names.
//!
//! ```
//! use quadriga::{Array, Runtime, linalg};
//!
//! let runtime = Runtime::new()?;
//! let a = Array::from_rows(&runtime, &[[0.0, 2.0], [3.0, 1.0]]);
//! let b = Array::from_vec(&runtime, vec![4.0, 5.0]);
//! assert_eq!(linalg::solve(&a, &b)?.to_vec()?, [1.0, 2.0]);
//!
//! let lu = linalg::Lu::new(&a)?; // for many right-hand sides
//! assert_eq!(lu.solve(&(&b * 2.0))?.to_vec()?, [2.0, 4.0]);
//! assert_eq!(lu.determinant()?.value(), -6.0);
//! # Ok::<(), quadriga::Error>(())
//! ```
//!
//! [`Cholesky`], [`Lu`], [`Qr`] and [`Triangular`] also work on [handles](Matrix) in place, which
//! copies nothing. So do [`Product`] and [`RankUpdate`]. `docs/solvers.md` is the guide.
//!
//! # Condition
//!
//! A condition number is the largest singular value over the smallest. Both are found by iterating
//! with the factors, so the estimate is from below, and usually within a few percent. It is infinite
//! for a matrix that is exactly singular. An answer has about −log₁₀(ε × condition) correct digits.

mod arrays;
mod cholesky;
pub(crate) mod condition;
pub(crate) mod cut;
mod determinant;
pub(crate) mod factored;
mod functions;
mod lu;
pub(crate) mod magnitude;
mod operations;
pub(crate) mod owners;
pub(crate) mod product;
mod qr;
mod schedule;
mod stack;
mod status;
pub(crate) mod steps;
mod triangular;

pub use cholesky::Cholesky;
pub use determinant::Determinant;
pub use functions::{cholesky, cond, det, inv, lstsq, lu, qr, slogdet, solve, solve_triangular};
pub use lu::Lu;
pub use operations::{Product, RankUpdate, Triangular};
pub use qr::Qr;
pub use quadriga_kernels::{Op, Triangle};

use self::triangular::Triangles;
use crate::array::Inexact;
use crate::{Distribution, Element, Matrix};

/// Why a matrix could not be factored, or solved with.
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

    /// A pivot of LU, or an entry on a triangle's diagonal, is exactly zero.
    #[error("the matrix is singular: pivot {} is zero", pivot + 1)]
    #[non_exhaustive]
    Singular {
        /// The first such column, counted from 0.
        pivot: usize,
    },

    /// The columns of a least-squares problem depend on each other to working precision; or its
    /// rows, if it is wide.
    #[error(
        "the matrix is rank deficient: {0} {1} is zero or depends on the {0}s before it",
        if *is_wide { "row" } else { "column" }, line + 1
    )]
    #[non_exhaustive]
    RankDeficient {
        /// The first such column, or row, counted from 0.
        line: usize,
        /// Whether that is a row.
        is_wide: bool,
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

/// Ones on the diagonal. Only the tiles that hold them take the host's memory, or are sent. It is
/// distributed if `factors` are.
fn identity<T: Inexact>(
    factors: &Triangles<T>,
    rows: usize,
    cols: usize,
) -> crate::Result<Matrix<T>> {
    let Triangles { runtime, cut, .. } = factors;
    let columns = Distribution::block_cyclic(usize::MAX, cut.tile);
    let matrix = match factors.is_distributed() {
        true => runtime.distributed_matrix(rows, cols, &columns)?,
        false => runtime.zeros_matrix(rows, cols),
    };
    let tiles = matrix.tiles(cut.tile, cut.tile)?;
    for k in 0..tiles.cols() {
        tiles[(k, k)]
            .view_mut(|mut tile| (0..tile.cols()).for_each(|at| tile[(at, at)] = T::one()))?;
    }
    Ok(matrix)
}
