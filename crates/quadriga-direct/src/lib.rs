//! Internal to Quadriga: faer's sparse Cholesky and LU, compiled once.
//!
//! They take long to compile, so they stand in a crate of their own, behind an interface that is
//! not generic, and only for double precision. Each runs on the calling thread.

mod cholesky;
mod lu;

use faer::dyn_stack::{MemBuffer, StackReq};
use faer::sparse::{FaerError, SymbolicSparseColMatRef};
use faer::traits::ComplexField;
use quadriga_core::{C64, Scalar};

/// Where a square matrix in compressed columns has entries. Rows ascend within a column.
#[derive(Debug, PartialEq)]
pub struct Pattern {
    /// Where each column starts, then where the last ends.
    pub starts: Vec<usize>,
    /// Each entry's row.
    pub rows: Vec<usize>,
}

impl Pattern {
    fn order(&self) -> usize {
        self.starts.len() - 1
    }

    fn view(&self) -> SymbolicSparseColMatRef<'_, usize> {
        let order = self.order();
        SymbolicSparseColMatRef::new_checked(order, order, &self.starts, None, &self.rows)
    }
}

/// Why there are no factors. Indices are those of the original matrix.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    /// Cholesky's pivot in this row is not positive.
    NotPositive(usize),
    /// The pattern leaves no pivot for this column.
    NoPivot(usize),
    /// The system refused memory.
    Memory,
}

impl From<FaerError> for Failure {
    fn from(_: FaerError) -> Failure {
        Failure::Memory
    }
}

/// What the factors of a pattern will take.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// Stored values, working copies included.
    pub values: f64,
    /// Stored indices.
    pub indices: f64,
    /// Additions and multiplications.
    pub operations: f64,
}

/// An order of elimination that keeps the factors sparse.
pub struct Plan {
    pattern: Pattern,
    cost: Cost,
    method: Method,
}

enum Method {
    Cholesky(cholesky::Symbolic),
    Lu(lu::Symbolic),
}

impl Plan {
    /// Orders by approximate minimum degree. The pattern has both triangles.
    pub fn cholesky(pattern: Pattern) -> Result<Plan, Failure> {
        let (symbolic, cost) = cholesky::analyse(&pattern)?;
        Ok(Plan { pattern, cost, method: Method::Cholesky(symbolic) })
    }

    /// Orders the columns by approximate minimum degree. Rows are exchanged later, for stability.
    pub fn lu(pattern: Pattern, transpose: Pattern) -> Result<Plan, Failure> {
        let (symbolic, cost) = lu::analyse(&pattern, transpose)?;
        Ok(Plan { pattern, cost, method: Method::Lu(symbolic) })
    }

    /// The pattern that was planned for.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// Exact for Cholesky. For LU it allows for any exchanges among rows that are not dense.
    pub fn cost(&self) -> Cost {
        self.cost
    }
}

/// The factors of a matrix A.
pub trait Factors<T>: Send + Sync {
    /// Replaces each of some columns x, which lie one after another, by A⁻¹ x or A⁻ᴴ x.
    fn solve(&self, adjoint: bool, columns: &mut [T]);
}

/// A type that matrices are factored in.
pub trait Double: Scalar {
    /// Factors the matrix that has these values in the plan's pattern. LU goes on past a zero
    /// pivot, and its solutions are then not finite.
    fn factor(plan: &Plan, values: Vec<Self>) -> Result<Box<dyn Factors<Self>>, Failure>;
}

impl Double for f64 {
    #[inline(never)]
    fn factor(plan: &Plan, values: Vec<f64>) -> Result<Box<dyn Factors<f64>>, Failure> {
        factor(plan, values)
    }
}

impl Double for C64 {
    #[inline(never)]
    fn factor(plan: &Plan, values: Vec<C64>) -> Result<Box<dyn Factors<C64>>, Failure> {
        factor(plan, values)
    }
}

fn factor<T: Scalar + ComplexField>(
    plan: &Plan,
    values: Vec<T>,
) -> Result<Box<dyn Factors<T>>, Failure> {
    Ok(match &plan.method {
        Method::Cholesky(symbolic) => Box::new(cholesky::factor(symbolic, &plan.pattern, &values)?),
        Method::Lu(symbolic) => Box::new(lu::factor(symbolic, &plan.pattern, values)?),
    })
}

fn scratch(request: StackReq) -> Result<MemBuffer, Failure> {
    MemBuffer::try_new(request).map_err(|_| Failure::Memory)
}
