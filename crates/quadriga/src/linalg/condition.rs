//! Finds the directions in which a factored matrix is weakest and strongest.
//!
//! Let Ã be the matrix that the factors multiply to, and Ã⁺ its inverse or pseudo-inverse. From a
//! random g, inverse iteration takes three solves to a first estimate σ of the smallest singular
//! value, and power iteration does the same for the largest:
//!
//! ```text
//! v = Ã⁺ g,    w = Ã⁺ᴴ v,    u = Ã⁺ w,    each scaled to length 1,    so that Ã u = σ w
//! ```

use quadriga_core::{C64, Scalar};
use quadriga_kernels::Op;

use super::factored::Factored;
use super::magnitude::norm;
use super::steps::Action;
use crate::Result;
use crate::array::Inexact;
use crate::uniform::uniform;

/// An estimate is final once a round changes it by less than this, or after so many rounds.
const SETTLED: f64 = 0.01;
const MOST_ROUNDS: usize = 16;
/// The relative error in σ, expected or measured, from which an answer means nothing.
const HOPELESS: f64 = 0.25;

/// The vector g. Its column number keeps it apart from any generated matrix.
pub(crate) fn random_start<W: Scalar>(len: usize) -> impl Iterator<Item = W> {
    (0..len).map(|row| W::from_f64(uniform(row, u32::MAX as usize)))
}

/// The condition number in the 2-norm, from below. It is infinite if a solve overflows.
pub(super) fn estimate<T: Inexact>(factors: &dyn Factored<T>) -> Result<f64> {
    iterate(factors, MOST_ROUNDS)
}

/// The same in two products and two solves, which gives its order of magnitude.
pub(super) fn glance<T: Inexact>(factors: &dyn Factored<T>) -> Result<f64> {
    iterate(factors, 1)
}

/// The 2-norm, from below, in two products.
pub(super) fn glance_at_norm<T: Inexact>(factors: &dyn Factored<T>) -> Result<f64> {
    let start = unit(&random_start::<C64>(factors.shape().1).collect::<Vec<_>>());
    greatest_gain(1, start, |op, x| factors.pass(Action::Multiply, op, x))
}

/// The condition number of a least-squares problem, κ + κ² ‖r‖ / (‖A‖ ‖x‖), for its worst column.
/// `residuals` and `x` lie column after column, and A is not empty.
///
/// An x shorter than ‖r‖ / ‖A‖ is judged against that length, since zero has no digits to lose.
pub(crate) fn of_least_squares<W: Scalar>(
    condition: f64,
    norm_of_a: f64,
    (rows, cols): (usize, usize),
    residuals: &[W],
    x: &[W],
) -> f64 {
    let length = |column: &[W]| norm(column.iter().copied());
    let shares = residuals.chunks(rows).zip(x.chunks(cols)).map(|(r, x)| match length(r) {
        0.0 => 0.0,
        r => (r / norm_of_a / length(x)).min(1.0),
    });
    condition * (1.0 + condition * shares.fold(0.0, f64::max))
}

fn iterate<T: Inexact>(factors: &dyn Factored<T>, rounds: usize) -> Result<f64> {
    let (rows, cols) = factors.shape();
    if rows.min(cols) == 0 {
        return Ok(1.0);
    }
    let start = |len| unit(&random_start::<C64>(len).collect::<Vec<_>>());
    let largest =
        greatest_gain(rounds, start(cols), |op, x| factors.pass(Action::Multiply, op, x))?;
    // With its operand as large as the matrix, a solve stays in range whatever the matrix's scale.
    let scaled = |x: &[C64]| x.iter().map(|x| x * largest.sqrt()).collect::<Vec<_>>();
    let inverse =
        greatest_gain(rounds, start(rows), |op, x| factors.pass(Action::Solve, op, &scaled(x)))?;
    Ok(if inverse * largest.sqrt() >= 1.0 { inverse * largest.sqrt() } else { 1.0 })
}

/// The most that a map was seen to lengthen a vector, going to and fro with its adjoint.
fn greatest_gain<T: Scalar>(
    rounds: usize,
    mut x: Option<(Vec<C64>, f64)>,
    map: impl Fn(Op, &[C64]) -> Result<Vec<T>>,
) -> Result<f64> {
    let mut gain = 0.0;
    for _ in 0..rounds {
        for op in [Op::None, Op::Adjoint] {
            let Some((direction, _)) = x else { return Ok(f64::INFINITY) };
            x = unit(&map(op, &direction)?);
        }
        let before = std::mem::replace(&mut gain, x.as_ref().map_or(f64::INFINITY, |x| x.1));
        if gain <= before * (1.0 + SETTLED) {
            break;
        }
    }
    Ok(gain)
}

/// The first of QR's pivots that is lost in rounding beside the largest, or else the smallest.
pub(crate) fn first_dependent<T: Scalar>(pivot_sizes: &[f64]) -> usize {
    let sizes = || pivot_sizes.iter().copied();
    let noise = 100.0 * T::EPSILON * sizes().fold(0.0, f64::max);
    let bound = noise.max(sizes().fold(f64::INFINITY, f64::min));
    sizes().position(|size| size <= bound).unwrap_or(0)
}

/// Ã u = σ w.
pub(crate) struct Weakest<W> {
    pub u: Vec<W>,
    w: Vec<W>,
    sigma: f64,
}

impl<W: Scalar> Weakest<W> {
    /// Goes on from `v`, which is Ã⁺ g. Gives `None` if a solve overflows.
    pub fn find<T: Inexact>(factors: &dyn Factored<T>, v: &[T]) -> Result<Option<Self>> {
        let Some((v, _)) = unit::<T, W>(v) else { return Ok(None) };
        let Some((w, _)) = unit(&factors.pass(Action::Solve, Op::Adjoint, &v)?) else {
            return Ok(None);
        };
        let u = unit(&factors.pass(Action::Solve, Op::None, &w)?);
        Ok(u.map(|(u, length)| Weakest { u, w, sigma: length.recip() }))
    }

    /// σ w.
    pub fn image(&self) -> impl Iterator<Item = W> {
        self.w.iter().map(|&value| value * W::from_f64(self.sigma))
    }

    /// The condition number, given the norm of A.
    pub fn condition(&self, norm: f64) -> f64 {
        (norm / self.sigma).max(1.0)
    }

    /// Whether A is singular to working precision. `residual` is σ w − A u, from the original A,
    /// and `epsilon` is that of the factors' type.
    ///
    /// Rounding usually leaves a singular matrix with a tiny pivot in place of a zero one, and then
    /// any answer has a small scaled residual. So A is called singular in two cases.
    ///
    /// - σ is no larger than the rounding errors in A's entries.
    /// - wᴴ A u is far from σ. For a singular A it is 0, and σ is nothing but the factorisation's
    ///   rounding error. That error varies by orders of magnitude with the size and the structure
    ///   of A, so it is measured in this way: a bound would refuse good matrices too.
    pub fn shows_singular(&self, residual: &[W], norm: f64, epsilon: f64) -> bool {
        let products = self.w.iter().zip(residual).map(|(w, &r)| (w.conjugate() * r).to_c64());
        let measured = products.sum::<C64>().norm();
        measured.max(epsilon * norm) >= HOPELESS * self.sigma
    }
}

/// The vector's direction and its length, if that is finite and not zero.
fn unit<T: Scalar, W: Scalar>(vector: &[T]) -> Option<(Vec<W>, f64)> {
    let length = norm(vector.iter().copied());
    let direction = vector.iter().map(|value| W::from_c64(value.to_c64() / length));
    length.is_normal().then(|| (direction.collect(), length))
}
