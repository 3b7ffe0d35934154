//! Sparse Cholesky and LU, in two steps: an [`Analysis`] tells what the [`Factors`] will cost.
//!
//! The matrix is scaled by powers of two and factored in double precision, on one thread.

mod condition;
mod scaled;

use std::marker::PhantomData;

use quadriga_core::Scalar;
use quadriga_direct::{Failure, Plan};

pub(crate) use self::scaled::{Solver, factor};
use crate::compiled::routines;
use crate::host::{Pattern, reorder};
use crate::{Error, HostCsr, Result, Threads};

const CHOLESKY: &str = "sparse Cholesky";
const LU: &str = "sparse LU";

/// An order of elimination, which serves every matrix with the same pattern.
pub struct Analysis<T> {
    plan: Plan,
    method: &'static str,
    element: PhantomData<T>,
}

impl<T: Scalar> Analysis<T> {
    /// For a Hermitian positive definite matrix, with both triangles stored.
    pub fn cholesky(a: &HostCsr<T>, threads: &Threads) -> Result<Self> {
        a.admit(CHOLESKY, threads)?;
        a.require_hermitian_with_positive_diagonal(CHOLESKY, threads)?;
        let plan = plan(a.pattern(), CHOLESKY, threads)?;
        Ok(Analysis { plan, method: CHOLESKY, element: PhantomData })
    }

    /// For any square matrix.
    pub fn lu(a: &HostCsr<T>, threads: &Threads) -> Result<Self> {
        a.admit(LU, threads)?;
        Ok(Analysis { plan: plan(a.pattern(), LU, threads)?, method: LU, element: PhantomData })
    }

    /// About how much memory [`factor`](Self::factor) takes. LU often needs half of it or less,
    /// since this allows for the worst exchanges of rows.
    pub fn bytes(&self) -> u64 {
        let (cost, pattern) = (self.plan.cost(), self.plan.pattern());
        let value = if T::IS_COMPLEX { 16.0 } else { 8.0 };
        let copies = 2.0 * (value + 4.0) * pattern.rows.len() as f64;
        let vectors = 12.0 * value * pattern.starts.len() as f64;
        (value * cost.values + 8.0 * cost.indices + copies + vectors) as u64
    }

    /// About how many real operations it takes.
    pub fn flops(&self) -> f64 {
        self.plan.cost().operations * if T::IS_COMPLEX { 4.0 } else { 1.0 }
    }

    /// Factors a matrix with the pattern that was analysed. Fails if it is singular to working
    /// precision, or if Cholesky finds that it is not positive definite.
    pub fn factor(&self, a: &HostCsr<T>, threads: &Threads) -> Result<Factors<T>> {
        a.admit(self.method, threads)?;
        if self.method == CHOLESKY {
            a.require_hermitian_with_positive_diagonal(CHOLESKY, threads)?;
        }
        crate::memory::require(self.bytes() as f64, self.method)?;
        let solver = (routines().factor)(&self.plan, self.method, a, threads)?;
        Ok(Factors { order: a.rows(), solver })
    }
}

fn plan(rows: Pattern, method: &'static str, threads: &Threads) -> Result<Plan> {
    /// The orderings' working copies of the pattern, in bytes for each entry and each row.
    const ORDERING: (f64, f64) = (64.0, 160.0);
    let bytes = ORDERING.0 * rows.columns.len() as f64 + ORDERING.1 * rows.rows() as f64;
    crate::memory::require(bytes, &format!("the ordering for {method}"))?;
    let widen = |pattern: Pattern| quadriga_direct::Pattern {
        starts: pattern.offsets.to_vec(),
        rows: pattern.columns.iter().map(|&index| index as usize).collect(),
    };
    let columns = widen(reorder::transpose_pattern(rows, threads)?.pattern());
    let plan = if method == LU { Plan::lu(columns, widen(rows)) } else { Plan::cholesky(columns) };
    plan.map_err(|failure| explain(failure, method))
}

fn explain(failure: Failure, method: &'static str) -> Error {
    match failure {
        Failure::NotPositive(row) => Error::NotPositiveDefinite { method, row, pivot: None },
        Failure::NoPivot(col) => Error::Singular {
            evidence: format!("no pivot is left for column {col}, counting from 0"),
            condition: f64::INFINITY,
        },
        Failure::Memory => Error::TooLarge(format!(
            "the system refused the memory for {method}; use an iterative method"
        )),
    }
}

/// A factored matrix A.
pub struct Factors<T> {
    order: usize,
    solver: Box<dyn Solver<T>>,
}

impl<T: Scalar> Factors<T> {
    /// The number of rows.
    pub fn order(&self) -> usize {
        self.order
    }

    /// The condition number of the scaled matrix in the 1-norm, estimated from below.
    pub fn condition(&self) -> f64 {
        self.solver.condition()
    }

    /// Replaces each column b by A⁻¹ b. They lie one after another; a part of one is a panic.
    pub fn solve(&self, columns: &mut [T], threads: &Threads) {
        self.solve_with(false, columns, threads);
    }

    /// The same for Aᴴ.
    pub fn solve_adjoint(&self, columns: &mut [T], threads: &Threads) {
        self.solve_with(true, columns, threads);
    }

    fn solve_with(&self, adjoint: bool, columns: &mut [T], threads: &Threads) {
        /// Columns that share a pass over the factors. It is fixed, as it affects the rounding.
        const BLOCK: usize = 8;
        assert!(columns.len().is_multiple_of(self.order), "the columns must be whole");
        let solve = |_, block: &mut [T]| self.solver.solve(adjoint, block);
        threads.for_each_chunk(columns, BLOCK * self.order.max(1), &solve);
    }
}
