//! What a solve tells its caller, while it runs and at its end.

use std::fmt::Display;
use std::time::Duration;

use quadriga_core::Scalar;
use quadriga_io::HostMatrix;

use super::system::Fit;
use super::{Error, Method, Preconditioner, Source};
use crate::linalg::magnitude::larger;

/// A step of a solve. Steps come again when one method gives way to another.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Stage<'a> {
    /// Examining, scaling and storing A.
    Prepare,
    /// Factoring A as a dense matrix.
    #[non_exhaustive]
    Factor {
        /// The factorisation.
        method: Method,
        /// The real operations that it takes, to set against the runtime's statistics.
        flops: f64,
    },
    /// Ordering a sparse A, and counting what its factors would take.
    Order,
    /// Factoring A as a sparse matrix.
    FactorSparse,
    /// Setting up a preconditioner.
    #[non_exhaustive]
    Precondition {
        /// Which one.
        preconditioner: Preconditioner,
    },
    /// One iteration is done.
    #[non_exhaustive]
    Iterate {
        /// The iterative method.
        method: Method,
        /// The column of B, counted from 0.
        side: usize,
        /// How many iterations this method has spent on that column.
        iteration: usize,
        /// The method's own estimate of the relative residual.
        residual: f64,
    },
    /// An attempt gave no answer, and the next choice follows.
    #[non_exhaustive]
    GiveWay {
        /// That attempt.
        attempt: &'a Attempt,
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
    /// Its preconditioner, if it iterates. Never [`Preconditioner::Auto`].
    pub preconditioner: Option<Preconditioner>,
    /// If it iterates, the iterations of all the attempts together, each of which goes on from the
    /// best answer before it.
    pub iterations: Option<usize>,
    /// What was tried, in order. The last is the method above.
    pub attempts: Vec<Attempt>,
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
    /// An estimate from below of the scaled A's condition number: in the 2-norm from dense factors,
    /// and in the 1-norm from sparse ones.
    pub condition: Option<f64>,
    /// The largest |x − 1|, if B was not given and A is not wide.
    pub error: Option<f64>,
    /// The time that factoring or setting up preconditioners took. That of a dense factorisation
    /// includes its transfers and the building of its kernels.
    pub factor_time: Option<Duration>,
    /// Reasons to doubt an answer that was accepted.
    pub warnings: Vec<String>,
}

/// One method's turn at a system.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attempt {
    /// The method.
    pub method: Method,
    /// Its preconditioner, if it iterates.
    pub preconditioner: Option<Preconditioner>,
    /// The relative residual at the start and after each iteration, as the method estimated it, for
    /// the column that failed or took longest. Empty if nothing iterated.
    pub history: Vec<f64>,
    /// Why it gave no answer, if it gave none.
    pub failure: Option<String>,
}

impl Attempt {
    /// The iterations that its history covers.
    pub fn iterations(&self) -> usize {
        self.history.len().saturating_sub(1)
    }
}

impl Solution {
    /// `x` holds a column for each of B's, or on a rank that does not get X, nothing.
    pub(super) fn new<T: Scalar>(
        x: Vec<T>,
        mut report: Report,
        a: Source<'_>,
        b: Option<&HostMatrix>,
    ) -> Self {
        if b.is_none() && a.rows() >= a.cols() {
            report.error = Some(x.iter().map(|&x| (x - T::one()).modulus()).fold(0.0, larger));
        }
        let sides = report.right_hand_sides;
        let x = match b.is_none_or(HostMatrix::is_vector) && sides == 1 {
            true => HostMatrix::from_vector(x),
            false => {
                let rows = if x.is_empty() && sides > 0 { 0 } else { a.cols() };
                HostMatrix::from_dense(rows, sides, x).expect("X has whole columns")
            }
        };
        Solution { x, report }
    }
}

/// The largest backward error that is accepted. LAPACK's tests accept 30 n ε, which for a large n
/// in single precision accepts anything.
pub(super) fn accuracy_limit<T: Scalar>(order: usize) -> f64 {
    (30.0 * order as f64 * T::EPSILON).min(1e-3)
}

impl Report {
    pub(super) fn new(method: Method, reason: String, right_hand_sides: usize) -> Report {
        Report {
            method,
            preconditioner: None,
            iterations: None,
            attempts: Vec::new(),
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

    pub(super) fn begin(&mut self, method: Method, preconditioner: Option<Preconditioner>) {
        (self.method, self.preconditioner) = (method, preconditioner);
        self.attempts.push(Attempt { method, preconditioner, history: Vec::new(), failure: None });
        self.record_history(Vec::new());
    }

    /// Forgets the last attempt, which did not take place after all.
    pub(super) fn withdraw(&mut self) {
        self.attempts.pop();
        if let Some(last) = self.attempts.last() {
            (self.method, self.preconditioner) = (last.method, last.preconditioner);
            self.count_iterations();
        }
    }

    pub(super) fn fail(&mut self, cause: &dyn Display) {
        self.attempts.last_mut().expect("an attempt has begun").failure = Some(cause.to_string());
    }

    pub(super) fn record_history(&mut self, history: Vec<f64>) {
        self.attempts.last_mut().expect("an attempt has begun").history = history;
        self.count_iterations();
    }

    fn count_iterations(&mut self) {
        let iterations = self.attempts.iter().map(Attempt::iterations).sum();
        self.iterations = self.method.is_iterative().then_some(iterations);
    }

    pub(super) fn record(&mut self, residual: f64, fits: &[Fit]) {
        let backward_error = fits.iter().map(|fit| fit.backward_error).fold(0.0, larger);
        self.residual = residual.is_finite().then_some(residual);
        self.backward_error = backward_error.is_finite().then_some(backward_error);
    }

    pub(super) fn add_factor_time(&mut self, time: Duration) {
        *self.factor_time.get_or_insert_default() += time;
    }

    /// Puts this report's attempts before those of a later solve.
    pub(super) fn precede(self, mut later: Result<Solution, Error>) -> Result<Solution, Error> {
        match &mut later {
            Ok(Solution { report, .. }) => drop(report.attempts.splice(..0, self.attempts)),
            Err(Error::Unsolved { report, .. }) => drop(report.attempts.splice(..0, self.attempts)),
            Err(_) => {}
        }
        later
    }

    /// The factors are of type `T`. `of_fit` is the condition number of the least-squares problem,
    /// if A is tall.
    pub(super) fn warn_of_condition<T: Scalar>(&mut self, of_fit: Option<f64>) {
        let few_digits = if T::NEEDS_F64 { 4.0 } else { 2.0 };
        let Report { condition, warnings, .. } = self;
        let sure_digits = |condition: f64| -(condition * T::EPSILON).log10();
        match condition.map(|condition| (condition, sure_digits(of_fit.unwrap_or(condition)))) {
            Some((condition, digits)) if digits < few_digits => warnings.push(format!(
                "the matrix is ill-conditioned: with rows and columns scaled, its condition \
                 number is {condition:.1e} or more{}, so in {} even digit {:.0} of X may be wrong",
                match of_fit.filter(|&of_fit| of_fit > 2.0 * condition) {
                    Some(of_fit) => format!(", which the fit's residual raises to {of_fit:.1e}"),
                    None => String::new(),
                },
                T::NAME,
                digits.ceil().max(1.0)
            )),
            Some(_) => {}
            None => warnings.push(
                "the factors grew too large to estimate the condition number; X fits this B, but \
                 may be far from the true solution"
                    .into(),
            ),
        }
    }

    /// X, of type `T`, is a direct method's.
    pub(super) fn warn_of_residual<T: Scalar>(&mut self, wanted: f64) {
        let residual = self.residual.unwrap_or(f64::INFINITY);
        if residual > wanted {
            self.warnings.push(format!(
                "the residual is {residual:.1e}, above the tolerance of {wanted:e}, though X is \
                 as good as rounding errors in {} allow",
                T::NAME
            ));
        }
    }
}
