//! Why a system was not solved.

use quadriga_core::Bytes;
use quadriga_io::HostMatrix;

use super::{Method, Preconditioner, Report};
use crate::sparse::Outcome;

/// Why a solve gave no answer.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The work was done, and the answer is no.
    #[error("{failure}")]
    #[non_exhaustive]
    Unsolved {
        /// What stood in the way.
        failure: Failure,
        /// What was tried and measured.
        report: Box<Report>,
        /// The best X of an iteration that did not converge.
        best: Option<Box<HostMatrix>>,
    },

    /// The shapes, a generator's name or the settings make no system that can be solved.
    #[error("{0}")]
    Invalid(String),

    /// The system does not fit in the host's memory. Nothing was allocated.
    #[error(
        "a {} solve of {rows} x {cols} in {scalar} needs {} of memory, and {} is available; {}",
        if *is_sparse { "sparse" } else { "dense" }, amount(*needed), Bytes(*available),
        way_to_fit(scalar, *is_sparse, *needed, *available)
    )]
    #[non_exhaustive]
    TooLarge {
        /// The number of rows of A.
        rows: usize,
        /// The number of its columns.
        cols: usize,
        /// Whether A was to be held as a sparse matrix.
        #[doc(hidden)]
        is_sparse: bool,
        /// The name of the type to solve in.
        #[doc(hidden)]
        scalar: &'static str,
        /// The bytes needed, or `u64::MAX` if they are more.
        needed: u64,
        /// The bytes that the process could still use.
        available: u64,
    },

    /// None of the workers has double precision.
    #[error(
        "f64 is not supported by {}; solve in single precision (--precision f32), or add cpu to \
         QUADRIGA_DEVICES",
        devices.join(" or ")
    )]
    #[non_exhaustive]
    NoDoublePrecision {
        /// The workers' names.
        devices: Vec<String>,
    },

    /// A task or a device failed.
    #[error(transparent)]
    Runtime(#[from] quadriga_runtime::Error),
}

/// What is wrong with a system or its answer. Pivots count from 0, and print counted from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// Cholesky was asked for, and met a pivot that is not positive.
    #[error(
        "the matrix is not positive definite: pivot {} is not positive, so it is indefinite or \
         singular; use the method lu or auto",
        pivot + 1
    )]
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The first such pivot.
        pivot: usize,
    },

    /// A pivot is exactly zero.
    #[error(
        "the matrix is singular: pivot {0} is exactly zero, so column {0} is zero or depends on \
         the columns before it; {1}",
        pivot + 1, way_out_of_singularity(*is_single)
    )]
    #[non_exhaustive]
    Singular {
        /// The first such pivot.
        pivot: usize,
        /// Whether this was found in single precision.
        #[doc(hidden)]
        is_single: bool,
    },

    /// Rounding errors alone can make A singular, so an answer would have no correct digit.
    #[error(
        "the matrix is numerically singular: with rows and columns scaled, its condition number \
         is {}, and pivot {} is the smallest, at {size:.1e}; {}",
        estimate(*condition), pivot + 1, way_out_of_singularity(*is_single)
    )]
    #[non_exhaustive]
    NumericallySingular {
        /// The smallest pivot.
        pivot: usize,
        /// Its size, where the scaled matrix's largest entries are about 1.
        size: f64,
        /// As [`Report::condition`], but perhaps infinite.
        condition: f64,
        /// Whether this was found in single precision.
        #[doc(hidden)]
        is_single: bool,
    },

    /// A is not square, and its columns depend on each other to working precision; or its rows,
    /// if it is wide.
    #[error(
        "the matrix is rank deficient: {0} {1} is zero or depends on the {0}s before it, and with \
         {0}s scaled the condition number is {2}; {3}",
        if *is_wide { "row" } else { "column" }, line + 1, estimate(*condition),
        if *is_single { IN_SINGLE } else { "remove it, or add a regularising term" }
    )]
    #[non_exhaustive]
    RankDeficient {
        /// The first such column, or row.
        line: usize,
        /// Whether that is a row.
        is_wide: bool,
        /// As [`Report::condition`], but perhaps infinite.
        condition: f64,
        /// Whether this was found in single precision.
        #[doc(hidden)]
        is_single: bool,
    },

    /// A sparse matrix is singular to working precision.
    #[error("the matrix is numerically singular: {evidence}; {}", way_out_of_singularity(false))]
    #[non_exhaustive]
    SparseSingular {
        /// What shows it, in words.
        evidence: String,
    },

    /// A is sparse and not square, and its normal equations are singular to working precision.
    #[error(
        "the matrix is rank deficient, or its condition number is about 1e8 or more, which is too \
         much for the normal equations; add a regularising term, or use the method qr if there is \
         memory for a dense solve"
    )]
    #[non_exhaustive]
    NormalEquations,

    /// A preconditioner that does not pivot cannot be built.
    #[error(
        "{method} met a zero pivot in row {}; use the preconditioner ilut, which pivots, or a \
         direct method",
        row + 1
    )]
    #[non_exhaustive]
    ZeroPivot {
        /// The preconditioner's name.
        #[doc(hidden)]
        method: &'static str,
        /// The first such row.
        row: usize,
    },

    /// A preconditioner for definite matrices cannot be built.
    #[error(
        "{method} needs a definite matrix, and the pivot in row {} is zero or of the wrong sign; \
         use gmres with the preconditioner ilut, or a direct method",
        row + 1
    )]
    #[non_exhaustive]
    NegativePivot {
        /// The preconditioner's name.
        #[doc(hidden)]
        method: &'static str,
        /// The first such row.
        row: usize,
    },

    /// An iteration ended short of the tolerance.
    #[error(
        "{method} (preconditioner: {preconditioner}) did not converge: after {iterations} \
         iterations in all, the residual is {residual:.1e}, or {equilibrated:.1e} with the rows \
         equilibrated, and both must reach {tolerance:e}; {}",
        way_to_converge(*outcome)
    )]
    #[non_exhaustive]
    NotConverged {
        /// The method.
        method: Method,
        /// Its preconditioner.
        preconditioner: Preconditioner,
        /// How it ended.
        outcome: Outcome,
        /// As [`Report::iterations`].
        iterations: usize,
        /// The true relative residual of the column that failed.
        residual: f64,
        /// The same, with each row of the system divided by its largest entry.
        equilibrated: f64,
        /// The residual that was wanted.
        tolerance: f64,
    },

    /// X does not solve any system near the one given.
    #[error(
        "the answer is not accurate: its scaled residual is {backward_error:.1e}, and a sound \
         solve stays under {limit:.1e}; either the factors grew too large, which another order of \
         the columns may avoid, or X is too small for its type{}",
        if *is_single { TRY_DOUBLE } else { "" }
    )]
    #[non_exhaustive]
    Inaccurate {
        /// As [`Report::backward_error`].
        backward_error: f64,
        /// The most that is accepted.
        limit: f64,
        /// Whether this was found in single precision.
        #[doc(hidden)]
        is_single: bool,
    },

    /// X holds an infinity or a NaN.
    #[error(
        "the answer is not finite: the factors or X overflow {scalar} at row {}; scale B down, \
         or try another order of the columns{}",
        row + 1, if scalar.ends_with("32") { TRY_DOUBLE } else { "" }
    )]
    #[non_exhaustive]
    NotFinite {
        /// The row of the first such value.
        row: usize,
        /// The name of the type that was solved in.
        #[doc(hidden)]
        scalar: &'static str,
    },
}

impl Failure {
    /// Whether A was found singular or rank deficient to working precision, by whatever method.
    pub fn is_singular(&self) -> bool {
        use Failure::{
            NormalEquations, NumericallySingular, RankDeficient, Singular, SparseSingular,
        };
        matches!(
            self,
            Singular { .. }
                | NumericallySingular { .. }
                | SparseSingular { .. }
                | RankDeficient { .. }
                | NormalEquations
        )
    }
}

const IN_SINGLE: &str = "this is in single precision, so try --precision f64";
const TRY_DOUBLE: &str = "; double precision (--precision f64) has a far wider range";

fn amount(bytes: u64) -> String {
    if bytes == u64::MAX { "over 16 EiB".into() } else { Bytes(bytes).to_string() }
}

fn estimate(condition: f64) -> String {
    if condition.is_finite() { format!("{condition:.1e} or more") } else { "past measuring".into() }
}

fn way_to_fit(scalar: &str, is_sparse: bool, needed: u64, available: u64) -> &'static str {
    if !is_sparse && scalar.ends_with("64") && needed / 2 < available {
        "single precision (--precision f32) takes about half"
    } else {
        "use a smaller system, or a machine with more memory"
    }
}

fn way_to_converge(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::IterationLimit => {
            "it reached the iteration limit, so raise --max-iter, or try another --precond or \
             --method sparse-direct"
        }
        Outcome::Stagnated => {
            "it stagnated, so loosen --tol, or try f64, another --precond or --method sparse-direct"
        }
        Outcome::Indefinite => {
            "the matrix or the preconditioner is indefinite or singular, so use --method gmres or \
             sparse-direct"
        }
        Outcome::NotHermitian => "the matrix is not symmetric or Hermitian, so use --method gmres",
        Outcome::Breakdown => {
            "it had a breakdown, so try --method gmres with --precond ilut, or sparse-direct"
        }
        _ => "its values overflowed, so try another --precond or --method sparse-direct",
    }
}

fn way_out_of_singularity(is_single: bool) -> &'static str {
    if is_single {
        IN_SINGLE
    } else {
        "look for a repeated equation, or a missing constraint or boundary condition"
    }
}
