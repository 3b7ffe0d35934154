use quadriga_sparse::steps::Kind;
use quadriga_sparse::sweep::Sweep;

use super::batch::Batch;
use super::columns::Columns;
use super::operator::Steps;
use super::preconditioners::operator_of_steps;
use super::sweeps::{Sweeps, layout_for};
use super::{Error, SparseMatrix, sides};
use crate::Array;
use crate::array::Inexact;
use crate::linalg::Triangle;

/// A sparse triangular matrix, prepared for solving. As an [`Operator`](super::Operator) it is the
/// matrix's inverse.
///
/// ```
/// use quadriga::linalg::Triangle;
/// use quadriga::sparse::{SparseMatrix, Triangular};
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let a = SparseMatrix::from_triplets(&runtime, (2, 2), [(0, 0, 2.0), (1, 0, 3.0), (1, 1, 4.0)])?;
/// let x = Triangular::new(&a, Triangle::Lower)?.solve(&Array::from_vec(&runtime, vec![2.0, 11.0]))?;
/// assert_eq!(x.to_vec()?, [1.0f64, 2.0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
pub struct Triangular<T> {
    applied: Sweeps<T>,
}

impl<T: Inexact> Triangular<T> {
    /// Uses one triangle of a square matrix with its diagonal, and ignores the other. Fails, naming
    /// the row, if the diagonal has a zero.
    pub fn new(a: &SparseMatrix<T>, triangle: Triangle) -> Result<Self, Error> {
        Self::prepare(a, triangle, false)
    }

    /// The same, taking the diagonal to be ones whatever is stored there.
    pub fn with_unit_diagonal(a: &SparseMatrix<T>, triangle: Triangle) -> Result<Self, Error> {
        Self::prepare(a, triangle, true)
    }

    fn prepare(a: &SparseMatrix<T>, triangle: Triangle, is_unit: bool) -> Result<Self, Error> {
        let triangle = match triangle {
            Triangle::Lower => quadriga_sparse::Triangle::Lower,
            Triangle::Upper => quadriga_sparse::Triangle::Upper,
        };
        let sweep = Sweep::new(a.host(), triangle, is_unit, layout_for(a), &a.threads())?;
        Ok(Triangular { applied: Sweeps::new(a, vec![sweep]) })
    }

    /// The solution for a vector, or for each column of a matrix. It submits a task for each, and
    /// does not wait for them.
    pub fn solve(&self, b: &Array<T>) -> crate::Result<Array<T>> {
        let (order, site) = (self.applied.order, self.applied.site());
        let count = sides::count("the right-hand side", b, order)?;
        if b.is_empty() {
            return Ok(b.clone());
        }
        let from = match b.ndim() {
            1 => Columns::of_array(b)?,
            _ => Columns::of_matrix(&b.column_major().as_matrix()?),
        };
        let (x, mut batch) = (site.fresh(Kind::of::<T>(), order, count), Batch::new::<T>(site));
        for col in 0..count {
            self.applied.apply(&mut batch, &from.column(col), &x.column(col))?;
        }
        Ok(if b.ndim() == 1 { x.array() } else { Array::from(&x.matrix()) })
    }
}

operator_of_steps!(Triangular);
