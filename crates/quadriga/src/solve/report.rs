//! What a solve tells its caller, while it runs and at its end.

use std::fmt;
use std::time::Duration;

use quadriga_io::HostMatrix;

/// A way to solve a system. It is shown as `auto`, `cholesky`, `lu` or `qr`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Cholesky if A is Hermitian to rounding and has a positive diagonal. Otherwise, or if A
    /// then turns out not to be positive definite, LU. QR if A is not square.
    #[default]
    Auto,
    /// Dense Cholesky factorisation, for a Hermitian positive definite A.
    Cholesky,
    /// Dense LU factorisation with partial pivoting.
    Lu,
    /// Dense Householder QR factorisation, for an A of any shape and of full rank.
    Qr,
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Method::Auto => "auto",
            Method::Cholesky => "cholesky",
            Method::Lu => "lu",
            Method::Qr => "qr",
        })
    }
}

/// A step of a solve. Steps come again when one method gives way to another.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Stage {
    /// Examining, scaling and storing A.
    Prepare,
    /// Factoring A.
    #[non_exhaustive]
    Factor {
        /// The factorisation.
        method: Method,
        /// The real operations that it takes, to set against the runtime's statistics.
        flops: f64,
    },
    /// Solving with the factors.
    Substitute,
    /// Measuring the answer against the original A.
    Check,
}

/// An answer that passed its checks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Solution {
    /// X, dense and in the solver's precision. It is a vector if B was one, or was not given.
    pub x: HostMatrix,
    /// How it was found, and how good it is.
    pub report: Report,
}

/// How a system was solved, or how far the attempt came. A figure that was not reached is `None`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The method that ran last. Never [`Method::Auto`].
    pub method: Method,
    /// Why that method, in words.
    pub reason: String,
    /// The number of columns of X.
    pub right_hand_sides: usize,
    /// ‖B − AX‖ / ‖B‖ in the Frobenius norm, from the original A. Absolute if B is zero.
    pub residual: Option<f64>,
    /// The largest ‖b − Ax‖ / (‖A‖ ‖x‖ + ‖b‖) of any column, in the ∞-norm, after A's rows and
    /// columns are scaled to like sizes. A sound answer has a small multiple of ε here.
    ///
    /// A tall system leaves a residual r = b − Ax however well it is solved, so there
    /// ‖Aᴴr‖ / ‖Aᴴ‖ takes the place of ‖r‖.
    pub backward_error: Option<f64>,
    /// An estimate from below of the scaled A's condition number, in the 2-norm.
    pub condition: Option<f64>,
    /// The largest |x − 1|, if B was not given and A is not wide.
    pub error: Option<f64>,
    /// The time that the factorisation took, with its transfers and the building of its kernels.
    pub factor_time: Option<Duration>,
    /// Reasons to doubt an answer that was accepted.
    pub warnings: Vec<String>,
}

impl Report {
    pub(super) fn new(method: Method, reason: String, right_hand_sides: usize) -> Report {
        Report {
            method,
            reason,
            right_hand_sides,
            residual: None,
            backward_error: None,
            condition: None,
            error: None,
            factor_time: None,
            warnings: Vec::new(),
        }
    }
}
