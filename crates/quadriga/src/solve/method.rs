//! The choices that a caller can make.

use std::fmt;

/// A way to solve a system. It is shown as the command line names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Chooses from A's size, shape and symmetry, and from the memory and the workers. If one choice
    /// fails, it tries the next.
    #[default]
    Auto,
    /// Dense Cholesky factorisation, for a Hermitian positive definite A.
    Cholesky,
    /// Dense LU factorisation with partial pivoting.
    Lu,
    /// Dense Householder QR factorisation, for an A of any shape and of full rank.
    Qr,
    /// Sparse Cholesky or LU factorisation, on the cores and in double precision. An A that is not
    /// square goes through its normal equations.
    SparseDirect,
    /// Conjugate gradients, for a Hermitian definite A.
    Cg,
    /// Stabilised biconjugate gradients, for any square A.
    Bicgstab,
    /// GMRES that restarts every 30 iterations, for any square A.
    Gmres,
}

/// What speeds up an iterative method. It is shown as the command line names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preconditioner {
    /// Chooses from A and the workers. If one choice fails, it tries the next.
    #[default]
    Auto,
    /// The plain iteration.
    None,
    /// The diagonal.
    Jacobi,
    /// Incomplete Cholesky without fill, for a Hermitian definite A.
    Ic0,
    /// Incomplete LU without fill.
    Ilu0,
    /// Incomplete LU with a threshold and pivoting.
    Ilut,
    /// Smoothed-aggregation multigrid.
    Amg,
}

impl Method {
    pub(super) fn is_iterative(self) -> bool {
        matches!(self, Method::Cg | Method::Bicgstab | Method::Gmres)
    }
}

impl Preconditioner {
    /// Whether asking for this one is asking for an iteration.
    pub(super) fn is_named(self) -> bool {
        !matches!(self, Preconditioner::Auto | Preconditioner::None)
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Method::Auto => "auto",
            Method::Cholesky => "cholesky",
            Method::Lu => "lu",
            Method::Qr => "qr",
            Method::SparseDirect => "sparse-direct",
            Method::Cg => "cg",
            Method::Bicgstab => "bicgstab",
            Method::Gmres => "gmres",
        })
    }
}

impl fmt::Display for Preconditioner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Preconditioner::Auto => "auto",
            Preconditioner::None => "none",
            Preconditioner::Jacobi => "jacobi",
            Preconditioner::Ic0 => "ic0",
            Preconditioner::Ilu0 => "ilu0",
            Preconditioner::Ilut => "ilut",
            Preconditioner::Amg => "amg",
        })
    }
}
