use quadriga_sparse::setup::{self, IlutOptions, Incomplete};
use quadriga_sparse::sweep::Sweep;

use super::operator_of_steps;
use crate::sparse::sweeps::{Sweeps, layout_for};
use crate::sparse::{Error, Field, SparseMatrix};

/// IC(0): Cholesky's factors with only the matrix's own pattern. It suits CG.
pub struct IncompleteCholesky<T> {
    applied: Sweeps<T>,
    shift: f64,
}

impl<T: Field> IncompleteCholesky<T> {
    /// For a Hermitian positive definite matrix, with both triangles stored. Even then a pivot may
    /// fail to be positive. The factorisation starts again on A + α diag(A), where α is 0.001 and
    /// doubles until none does.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self, Error> {
        let factors = setup::ic0(a.host(), &a.threads())?;
        Ok(IncompleteCholesky { applied: sweeps(a, &factors)?, shift: factors.shift })
    }

    /// The α that it took, or 0.
    pub fn shift(&self) -> f64 {
        self.shift
    }
}

/// LU factors without their small or new entries. They suit GMRES and BiCGStab.
pub struct IncompleteLu<T> {
    applied: Sweeps<T>,
    entries: usize,
    replaced_pivots: usize,
}

impl<T: Field> IncompleteLu<T> {
    /// ILU(0), which keeps the matrix's pattern and the diagonal. Fails, naming the row, at a zero
    /// pivot. [`Ilut`] makes stronger factors, and pivots.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self, Error> {
        Self::of(a, setup::ilu0(a.host(), &a.threads())?)
    }

    fn of(a: &SparseMatrix<T>, factors: Incomplete<T>) -> Result<Self, Error> {
        let entries = factors.lower.entries() + factors.upper.entries() + a.rows();
        let replaced_pivots = factors.replaced_pivots;
        Ok(IncompleteLu { applied: sweeps(a, &factors)?, entries, replaced_pivots })
    }

    /// The number of entries in the factors.
    pub fn entries(&self) -> usize {
        self.entries
    }

    /// How many pivots [`Ilut`] found to be zero and replaced by small ones. Any at all mean that
    /// the matrix is singular, or that too much was dropped.
    pub fn replaced_pivots(&self) -> usize {
        self.replaced_pivots
    }
}

operator_of_steps!(IncompleteCholesky);
operator_of_steps!(IncompleteLu);

fn sweeps<T: Field>(a: &SparseMatrix<T>, factors: &Incomplete<T>) -> Result<Sweeps<T>, Error> {
    Ok(Sweeps::new(a, Sweep::pair(factors, layout_for(a), &a.threads())?.into()))
}

/// Builds an [`IncompleteLu`] that keeps the largest entries, and exchanges columns to find pivots.
/// The matrix is equilibrated and reordered first, so sizes do not depend on its units.
#[derive(Clone, Copy, Debug, Default)]
#[must_use = "it does nothing until it is built"]
pub struct Ilut(IlutOptions);

impl Ilut {
    /// The defaults.
    pub fn new() -> Self {
        Ilut::default()
    }

    /// Drops entries below this share of their row's largest. The default is 10⁻⁴.
    pub fn drop_tolerance(self, drop_tolerance: f64) -> Self {
        Ilut(IlutOptions { drop_tolerance, ..self.0 })
    }

    /// Limits the factors to about this many times the matrix's entries. The default is 10.
    pub fn fill(self, fill: f64) -> Self {
        Ilut(IlutOptions { fill, ..self.0 })
    }

    /// Exchanges a pivot below this share of the largest that could replace it. The default is 0.1,
    /// and 0 never exchanges.
    pub fn pivot_threshold(self, pivot_threshold: f64) -> Self {
        Ilut(IlutOptions { pivot_threshold, ..self.0 })
    }

    /// Factors a square matrix.
    pub fn build<T: Field>(&self, a: &SparseMatrix<T>) -> Result<IncompleteLu<T>, Error> {
        IncompleteLu::of(a, setup::ilut(a.host(), self.0, &a.threads())?)
    }
}
