use super::Outcome;

/// Why a sparse matrix could not be read, or solved with.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An iterative solver ended with another outcome than convergence.
    #[error("the relative residual is {residual:.1e} after {iterations} iterations: {outcome}")]
    #[non_exhaustive]
    NotConverged {
        /// Why it ended.
        outcome: Outcome,
        /// How many iterations it made.
        iterations: usize,
        /// The true relative residual of its best iterate.
        residual: f64,
    },

    /// A preconditioner or a factorisation cannot be made of this matrix.
    #[error(transparent)]
    Setup(#[from] super::SetupError),

    /// A file cannot be read, or its matrix cannot be held in the type that was asked for.
    #[error(transparent)]
    File(#[from] crate::io::Error),

    /// The shapes or indices are wrong, or a task could not be run.
    #[error(transparent)]
    Runtime(#[from] crate::Error),
}

/// For what the host's algorithms refuse: arrays that do not fit together, or are too large.
pub(super) fn refusal(error: quadriga_sparse::Error) -> crate::Error {
    crate::Error::Invalid(error.to_string())
}
