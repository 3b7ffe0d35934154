//! Estimates the condition number by Hager's search for the largest column of the inverse, with
//! Higham's extra vector, and decides whether the matrix is singular.
//!
//! Rounding seldom leaves a singular matrix an exact zero pivot, and the estimate then only tells
//! the size of that rounding. So the longest solution found is also refined once. If the matrix
//! is singular, the correction is as long as the solution.

use quadriga_core::Scalar;
use quadriga_direct::Factors;

use super::scaled::residual;
use crate::number::Number;
use crate::{Error, HostCsr, Result};

const MOST_ROUNDS: usize = 5;
/// The relative error from which a solution means nothing.
const HOPELESS: f64 = 0.25;

/// The condition number in the 1-norm, given that norm of the matrix. Its entries were rounded by
/// `epsilon`, which may be all that keeps it from being singular.
pub(super) fn judge<W: Scalar>(
    matrix: &HostCsr<W>,
    norm: f64,
    epsilon: f64,
    factors: &dyn Factors<W>,
) -> Result<f64> {
    if matrix.rows() == 0 {
        return Ok(1.0);
    }
    let Some(Trial { b, x, gain }) = longest_solution(matrix.rows(), factors) else {
        let evidence = "elimination met a zero pivot".into();
        return Err(Error::Singular { evidence, condition: f64::INFINITY });
    };
    let mut correction = residual(matrix, false, &x, &b);
    factors.solve(false, &mut correction);
    let condition = (norm * gain).max(1.0);
    let is_determined = length(&correction) < HOPELESS * length(&x);
    if is_determined && condition * epsilon < 1.0 {
        return Ok(condition);
    }
    let may_suit_double = is_determined && condition * f64::EPSILON < 1.0;
    let hope = if may_suit_double { ", which double precision may cope with" } else { "" };
    let evidence = format!(
        "its condition number is about {condition:.1e} after scaling{hope}, and unknown {}, \
         counting from 0, is the least determined",
        place_of_largest(&x)
    );
    Err(Error::Singular { evidence, condition })
}

struct Trial<W> {
    b: Vec<W>,
    x: Vec<W>,
    /// ‖x‖ / ‖b‖.
    gain: f64,
}

/// `None` if a solve is not finite.
fn longest_solution<W: Scalar>(order: usize, factors: &dyn Factors<W>) -> Option<Trial<W>> {
    let attempt = |entry: &dyn Fn(usize) -> f64| {
        let b: Vec<W> = (0..order).map(|row| W::from_f64(entry(row))).collect();
        let mut x = b.clone();
        factors.solve(false, &mut x);
        let gain = length(&x) / length(&b);
        gain.is_finite().then_some(Trial { b, x, gain })
    };
    let mut best = attempt(&|_| 1.0)?;
    for _ in 0..MOST_ROUNDS {
        let mut slopes: Vec<W> = best.x.iter().map(|x| x.sign()).collect();
        factors.solve(true, &mut slopes);
        let steepest = place_of_largest(&slopes);
        let next = attempt(&|row| f64::from(row == steepest))?;
        if next.gain <= best.gain {
            break;
        }
        best = next;
    }
    let zigzag = attempt(&|row| [1.0, -1.0][row % 2] * (1.0 + row as f64 / order as f64))?;
    Some(if zigzag.gain > best.gain { zigzag } else { best })
}

fn length<W: Scalar>(x: &[W]) -> f64 {
    x.iter().map(|x| x.modulus()).sum()
}

fn place_of_largest<W: Scalar>(x: &[W]) -> usize {
    (0..x.len()).max_by(|&i, &j| x[i].modulus().total_cmp(&x[j].modulus())).unwrap_or(0)
}
