//! Tells whether the scaled matrix A is singular to working precision, in three solves.
//!
//! Rounding usually leaves a singular matrix with a tiny pivot in place of a zero one, and then
//! any answer has a small scaled residual. Let Ã be the matrix that the factors multiply to. From
//! a random g, inverse iteration finds the directions in which Ã is weakest:
//!
//! ```text
//! v = Ã⁻¹ g,    w = Ã⁻ᴴ v,    u = Ã⁻¹ w,    each scaled to length 1,    so that Ã u = σ w
//! ```
//!
//! σ estimates the smallest singular value. A is called singular in two cases.
//!
//! - σ is no larger than the rounding errors in A's entries.
//! - wᴴ A u, from the original A, is far from σ. For a singular A it is 0, and σ is nothing but the
//!   factorisation's rounding error. That error varies by orders of magnitude with the size and
//!   the structure of A, so it is measured in this way: a bound would refuse good matrices too.

use quadriga_core::{C64, Scalar};
use quadriga_runtime::{Result, Runtime};

use super::factors::{Factors, Inverse};
use super::generated::uniform;
use super::magnitude::norm;
use crate::linalg::Dense;

/// The relative error in σ, expected or measured, from which an answer means nothing.
const HOPELESS: f64 = 0.25;

/// The vector g. Its column number keeps it apart from any generated matrix.
pub(super) fn random_start<W: Scalar>(order: usize) -> impl Iterator<Item = W> {
    (0..order).map(|row| W::from_f64(uniform(row, u32::MAX as usize)))
}

/// Ã u = σ w.
pub(super) struct Weakest<W> {
    pub u: Vec<W>,
    w: Vec<W>,
    sigma: f64,
}

impl<W: Scalar> Weakest<W> {
    /// Goes on from `v`, which is Ã⁻¹ g. Gives `None` if a solve overflows.
    pub fn find<T: Dense>(
        runtime: &Runtime,
        factors: &Factors<T>,
        v: &[T],
    ) -> Result<Option<Self>> {
        let Some((v, _)) = unit::<T, W>(v) else { return Ok(None) };
        let Some((w, _)) = unit(&factors.solve(runtime, Inverse::OfAdjoint, &v)?) else {
            return Ok(None);
        };
        let u = unit(&factors.solve(runtime, Inverse::OfMatrix, &w)?);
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

    /// `residual` is σ w − A u, and `epsilon` is that of the factors' type.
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
