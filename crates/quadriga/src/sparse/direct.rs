//! Sparse Cholesky and LU, on the host whatever the workers are.

use std::fmt;

use quadriga_sparse::direct;

use super::operator::require_vector;
use super::site::threads;
use super::{Error, Operator, SparseMatrix, sides};
use crate::array::Inexact;
use crate::{Array, Runtime};

/// An order of elimination that keeps a matrix's factors sparse, and what they will cost.
///
/// ```
/// use quadriga::sparse::{Analysis, SparseMatrix};
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let a = SparseMatrix::from_triplets(&runtime, (2, 2), [(0, 1, 2.0), (1, 0, 3.0), (1, 1, 1.0)])?;
/// let analysis = Analysis::lu(&a)?;
/// assert!(analysis.bytes() < 1 << 20);
///
/// let x = analysis.factor(&a)?.solve(&Array::from_vec(&runtime, vec![4.0f64, 5.0]))?;
/// assert!((x.get(1)? - 2.0).abs() < 1e-15);
/// # Ok::<(), quadriga::Error>(())
/// ```
pub struct Analysis<T>(direct::Analysis<T>);

impl<T: Inexact> Analysis<T> {
    /// For a Hermitian positive definite matrix, with both triangles stored.
    pub fn cholesky(a: &SparseMatrix<T>) -> Result<Self, Error> {
        Ok(Analysis(direct::Analysis::cholesky(a.host(), &a.threads())?))
    }

    /// For any square matrix.
    pub fn lu(a: &SparseMatrix<T>) -> Result<Self, Error> {
        Ok(Analysis(direct::Analysis::lu(a.host(), &a.threads())?))
    }

    /// About how much of the host's memory [`factor`](Self::factor) takes. For LU this allows for
    /// the worst exchanges of rows, so it often takes less.
    pub fn bytes(&self) -> u64 {
        self.0.bytes()
    }

    /// About how many operations it takes, likewise.
    pub fn flops(&self) -> f64 {
        self.0.flops()
    }

    /// Factors the matrix that was analysed, or another with entries in the same places. This uses
    /// one core, and double precision.
    ///
    /// Fails if the factors do not fit, if the matrix is singular to working precision, or if
    /// Cholesky finds that it is not positive definite.
    pub fn factor(&self, a: &SparseMatrix<T>) -> Result<Factors<T>, Error> {
        let factors = self.0.factor(a.host(), &a.threads())?;
        Ok(Factors { factors, runtime: a.runtime().clone() })
    }
}

/// A factored sparse matrix A. As an [`Operator`] it is A⁻¹, and waits for its argument.
pub struct Factors<T> {
    factors: direct::Factors<T>,
    runtime: Runtime,
}

impl<T: Inexact> Factors<T> {
    /// The x for which A x = b, where b is a vector or a matrix. It waits for b, and shares its
    /// columns among the cores.
    pub fn solve(&self, b: &Array<T>) -> crate::Result<Array<T>> {
        self.replace(b, |columns| self.factors.solve(columns, &threads(&self.runtime)))
    }

    /// The same for Aᴴ.
    pub fn solve_adjoint(&self, b: &Array<T>) -> crate::Result<Array<T>> {
        self.replace(b, |columns| self.factors.solve_adjoint(columns, &threads(&self.runtime)))
    }

    /// The condition number in the 1-norm, once the rows and columns are scaled. It is estimated
    /// from below, usually within a factor of 3.
    pub fn condition(&self) -> f64 {
        self.factors.condition()
    }

    fn replace(&self, b: &Array<T>, solve: impl FnOnce(&mut [T])) -> crate::Result<Array<T>> {
        let mut columns = sides::read("the right-hand side", b, self.order())?;
        solve(&mut columns);
        Ok(match *b.shape() {
            [rows, cols] => Array::from_shape_vec(&self.runtime, [cols, rows], columns).t(),
            _ => Array::from_vec(&self.runtime, columns),
        })
    }
}

impl<T: Inexact> Operator<T> for Factors<T> {
    fn order(&self) -> usize {
        self.factors.order()
    }

    fn apply(&self, x: &Array<T>, y: &Array<T>) -> crate::Result<()> {
        require_vector("the operator's result", y, self.order())?;
        y.assign(self.solve(x)?)
    }
}

impl<T: Inexact> fmt::Debug for Analysis<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Analysis({} bytes, {:.1e} flops)", self.bytes(), self.flops())
    }
}

impl<T: Inexact> fmt::Debug for Factors<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Factors({0} x {0} of {1})", self.order(), T::NAME)
    }
}
