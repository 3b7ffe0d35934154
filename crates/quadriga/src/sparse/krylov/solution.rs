use std::fmt;

use super::driver::Report;
use crate::Array;
use crate::array::Inexact;
use crate::sparse::Error;

/// How an iterative solver ended. It is shown with advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The true residual is within the tolerance.
    Converged,
    /// It made as many iterations as it may.
    IterationLimit,
    /// The true residual has stopped falling.
    Stagnated,
    /// The recurrence met a zero divisor or diverged, and starting again did not help.
    Breakdown,
    /// CG found that the matrix or the preconditioner is not definite.
    Indefinite,
    /// CG failed on a sparse matrix that is not symmetric, or not Hermitian if it is complex.
    NotHermitian,
    /// A number is infinite or NaN.
    NotFinite,
    /// A callback asked it to stop.
    Stopped,
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Outcome::Converged => "the solver converged",
            Outcome::IterationLimit => {
                "the solver reached its limit of iterations; raise that, or use a stronger \
                 preconditioner"
            }
            Outcome::Stagnated => {
                "the solver stagnated: the matrix may be singular, or not symmetric under CG, or the \
                 tolerance below what this precision can reach; try a stronger preconditioner, a \
                 larger tolerance, or GMRES with a longer restart"
            }
            Outcome::Breakdown => {
                "the solver broke down: the matrix may be singular; if it is not, try GMRES with a \
                 stronger preconditioner, or a direct method"
            }
            Outcome::Indefinite => {
                "the matrix or its preconditioner is indefinite or singular, and CG needs both to be \
                 positive definite; use GMRES, BiCGStab or a direct method"
            }
            Outcome::NotHermitian => {
                "the matrix is not symmetric or Hermitian, as CG needs it to be; use GMRES or BiCGStab"
            }
            Outcome::NotFinite => {
                "the solver met a number that is infinite or NaN; look for one in the matrix, the \
                 vectors and the preconditioner, or scale the system to prevent an overflow"
            }
            Outcome::Stopped => "a callback stopped the solver",
        })
    }
}

/// What an iterative solver found.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "the solver may not have converged"]
pub struct Solution<T: Inexact> {
    /// How it ended.
    pub outcome: Outcome,
    /// How many iterations it made, over all restarts.
    pub iterations: usize,
    /// The true ‖b − A x‖ / ‖b‖; 0 if b is zero.
    pub residual: f64,
    /// The relative residual at the start and after each iteration, as the recurrence has it. With
    /// row weights, it is in a norm that bounds both the plain and the weighted one.
    pub history: Vec<f64>,
    x: Array<T>,
}

impl<T: Inexact> Solution<T> {
    pub(super) fn new(x: Array<T>, Report { outcome, residual, history }: Report) -> Self {
        Solution { outcome, iterations: history.len() - 1, residual, history, x }
    }

    /// The answer, if the solver converged.
    pub fn converged(&self) -> Result<Array<T>, Error> {
        let &Solution { outcome, iterations, residual, .. } = self;
        match outcome {
            Outcome::Converged => Ok(self.x.alias()),
            _ => Err(Error::NotConverged { outcome, iterations, residual }),
        }
    }

    /// The iterate of least residual, whatever the outcome; or the last, if
    /// [that was asked for](super::Krylov::last_iterate).
    pub fn best(&self) -> &Array<T> {
        &self.x
    }
}
