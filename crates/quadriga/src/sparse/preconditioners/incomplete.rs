use std::marker::PhantomData;

use quadriga_sparse::setup::{self, IlutOptions, Incomplete};
use quadriga_sparse::sweep::Sweep;

use super::operator_of_steps;
use crate::array::Inexact;
use crate::sparse::sweeps::{Sweeps, layout_for};
use crate::sparse::{Error, SparseMatrix};

/// IC(0): incomplete Cholesky factors, with only the matrix's own pattern. It suits CG.
pub struct Ic0<T> {
    applied: Sweeps<T>,
    shift: f64,
}

impl<T: Inexact> Ic0<T> {
    /// For a Hermitian positive definite matrix, with both triangles stored. Even then a pivot may
    /// fail to be positive. The factorisation starts again on A + α diag(A), where α is 0.001 and
    /// doubles until none does.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self, Error> {
        let factors = setup::ic0(a.host(), &a.threads())?;
        Ok(Ic0 { applied: sweeps(a, &factors)?, shift: factors.shift })
    }

    /// The α that it took, or 0.
    pub fn shift(&self) -> f64 {
        self.shift
    }
}

/// ILU(0): incomplete LU factors, with only the matrix's own pattern and the diagonal. It suits
/// GMRES and BiCGStab.
pub struct Ilu0<T> {
    applied: Sweeps<T>,
}

impl<T: Inexact> Ilu0<T> {
    /// Fails, naming the row, at a zero pivot. [`Ilut`] pivots.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self, Error> {
        Ok(Ilu0 { applied: sweeps(a, &setup::ilu0(a.host(), &a.threads())?)? })
    }
}

/// LU factors that keep their largest entries, with columns exchanged to find pivots. The matrix is
/// equilibrated and reordered first, so sizes do not depend on its units.
///
/// ```
/// use quadriga::sparse::{Ilut, Krylov, SparseMatrix};
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let diagonal = (0..100).map(|i| (i, i, 4.0));
/// let beside = (1..100).flat_map(|i| [(i, i - 1, -2.0), (i - 1, i, -1.0)]);
/// let a = SparseMatrix::from_triplets(&runtime, (100, 100), diagonal.chain(beside))?;
/// let b = Array::<f64>::ones(&runtime, 100);
///
/// let ilut = Ilut::builder().drop_tolerance(1e-6).build(&a)?;
/// assert!(Krylov::gmres(30).preconditioner(&ilut).solve(&a, &b)?.iterations <= 2);
/// # Ok::<(), quadriga::Error>(())
/// ```
pub struct Ilut<T> {
    applied: Sweeps<T>,
    entries: usize,
    replaced_pivots: usize,
}

impl<T: Inexact> Ilut<T> {
    /// With the defaults.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self, Error> {
        Self::builder().build(a)
    }

    /// Starts from the defaults.
    pub fn builder() -> IlutBuilder<T> {
        IlutBuilder { options: IlutOptions::default(), element: PhantomData }
    }

    /// The number of entries in the factors.
    pub fn entries(&self) -> usize {
        self.entries
    }

    /// How many pivots were zero, and were replaced by small ones. Any at all mean that the matrix
    /// is singular, or that too much was dropped.
    pub fn replaced_pivots(&self) -> usize {
        self.replaced_pivots
    }
}

operator_of_steps!(Ic0);
operator_of_steps!(Ilu0);
operator_of_steps!(Ilut);

fn sweeps<T: Inexact>(a: &SparseMatrix<T>, factors: &Incomplete<T>) -> Result<Sweeps<T>, Error> {
    Ok(Sweeps::new(a, Sweep::pair(factors, layout_for(a), &a.threads())?.into()))
}

/// The options of an [`Ilut`].
#[derive(Clone, Debug)]
#[must_use = "it does nothing until it is built"]
pub struct IlutBuilder<T> {
    options: IlutOptions,
    element: PhantomData<T>,
}

impl<T: Inexact> IlutBuilder<T> {
    /// Drops entries below this share of their row's largest. The default is 10⁻⁴.
    pub fn drop_tolerance(mut self, drop_tolerance: f64) -> Self {
        self.options.drop_tolerance = drop_tolerance;
        self
    }

    /// Limits the factors to about this many times the matrix's entries. The default is 10.
    pub fn fill(mut self, fill: f64) -> Self {
        self.options.fill = fill;
        self
    }

    /// Exchanges a pivot below this share of the largest that could replace it. The default is 0.1,
    /// and 0 never exchanges.
    pub fn pivot_threshold(mut self, pivot_threshold: f64) -> Self {
        self.options.pivot_threshold = pivot_threshold;
        self
    }

    /// Factors a square matrix.
    pub fn build(&self, a: &SparseMatrix<T>) -> Result<Ilut<T>, Error> {
        let factors = setup::ilut(a.host(), self.options, &a.threads())?;
        let entries = factors.lower.entries() + factors.upper.entries() + a.rows();
        Ok(Ilut {
            applied: sweeps(a, &factors)?,
            entries,
            replaced_pivots: factors.replaced_pivots,
        })
    }
}
