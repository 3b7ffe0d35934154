//! Chooses a level's smoother, which needs only products with its matrix.
//!
//! If A is Hermitian and its diagonal has one sign, D⁻¹ A has real eigenvalues, and the weights are
//! the reciprocal roots of a Chebyshev polynomial that is small on the upper ones. Otherwise D
//! holds the rows' absolute sums (ℓ1-Jacobi), which keeps them all within the unit circle.

use std::f64::consts::PI;

use quadriga_core::Scalar;

use crate::host::algebra::row_times;
use crate::number::Number;
use crate::threads::PIECE;
use crate::{HostCsr, Result, Threads, memory};

const LANCZOS_STEPS: usize = 15;
/// Lanczos approaches the largest eigenvalue from below.
const MARGIN: f64 = 1.1;
/// Eigenvalues below this share of the largest are left to the coarse level.
const SMOOTHED_FROM: f64 = 0.15;

pub(super) struct Smoother<W> {
    pub inverse_diagonal: Vec<W>,
    /// Bounds below and above the eigenvalues of D⁻¹ A, if they are real.
    bounds: Option<(f64, f64)>,
}

impl<W: Scalar> Smoother<W> {
    pub fn new(
        a: &HostCsr<W>,
        diagonal: &[W],
        is_hermitian: bool,
        threads: &Threads,
    ) -> Result<Self> {
        let is_positive = |row: usize| diagonal[row].real() > 0.0;
        let turns = |row| (is_positive(row) != is_positive(0)).then_some(row);
        let is_definite = is_hermitian && threads.find(a.rows(), turns).is_none();
        let row_sum = |row| a.row(row).1.iter().map(|value| value.modulus()).sum::<f64>();
        let inverse_diagonal = memory::tabulate(a.rows(), threads, |row| {
            let entry = diagonal[row];
            let size =
                if is_definite { entry.modulus() } else { entry.modulus().max(row_sum(row)) };
            entry.sign().conjugate().times(1.0 / size)
        })?;
        if !is_definite {
            return Ok(Smoother { inverse_diagonal, bounds: None });
        }
        let disc = |row: usize| row_sum(row) * inverse_diagonal[row].modulus();
        let discs = threads.map_pieces(a.rows(), &|rows| rows.map(disc).fold(1.0, f64::max));
        let gershgorin = discs.into_iter().fold(1.0, f64::max);
        let bound = lanczos(a, diagonal, &inverse_diagonal, gershgorin, threads)?;
        Ok(Smoother { inverse_diagonal, bounds: Some((2.0 - gershgorin, bound)) })
    }

    pub fn weights(&self, sweeps: usize) -> Vec<f64> {
        let Some((low, high)) = self.bounds else { return vec![self.weight_for_basis(); sweeps] };
        let low = low.max(SMOOTHED_FROM * high);
        let root = |step: usize| (PI * (step as f64 + 0.5) / sweeps as f64).cos();
        (0..sweeps).map(|step| 2.0 / (high + low + (high - low) * root(step))).collect()
    }

    /// The weight of the one step that lowers a basis vector's energy most.
    pub fn weight_for_basis(&self) -> f64 {
        4.0 / 3.0 / self.bounds.map_or(1.0, |(_, high)| high)
    }
}

/// Improves on a bound for the largest eigenvalue of D⁻¹ A, in the inner product that |D| gives.
fn lanczos<W: Scalar>(
    a: &HostCsr<W>,
    diagonal: &[W],
    inverse_diagonal: &[W],
    bound: f64,
    threads: &Threads,
) -> Result<f64> {
    let weight = |row: usize| diagonal[row].real().abs();
    let (mut current, mut other) = (memory::zeros::<W>(a.rows())?, memory::zeros::<W>(a.rows())?);
    let squared_length = update_and_sum(&mut current, threads, |row, x| {
        let random = fastrand::Rng::with_seed(row as u64).f64() - 0.5;
        *x = W::from_f64(random / weight(row).sqrt());
        random * random
    });
    // The vectors are never normalised. `other` is the one before, until it becomes the next.
    let (mut length, mut length_before) = (squared_length.sqrt(), f64::INFINITY);
    let (mut tridiagonal, mut estimate) = (Vec::new(), 0.0);
    for step in 0..LANCZOS_STEPS {
        let beta = if step == 0 { 0.0 } else { length };
        let (scale, back) = (1.0 / length, beta / length_before);
        let alpha = scale
            * update_and_sum(&mut other, threads, |row, x| {
                *x = (inverse_diagonal[row] * row_times(a, row, &current)).times(scale)
                    - x.times(back);
                weight(row) * (current[row].conjugate() * *x).real()
            });
        tridiagonal.push((alpha, beta));
        estimate = MARGIN * largest_eigenvalue(&tridiagonal, bound);
        if estimate >= bound {
            break;
        }
        let squared_length = update_and_sum(&mut other, threads, |row, x| {
            *x -= current[row].times(alpha * scale);
            weight(row) * x.squared_modulus()
        });
        std::mem::swap(&mut current, &mut other);
        (length, length_before) = (squared_length.sqrt(), length);
        if length < 1e-8 {
            break;
        }
    }
    Ok(estimate.clamp(1.0, bound))
}

fn update_and_sum<W: Scalar>(
    x: &mut [W],
    threads: &Threads,
    update: impl Fn(usize, &mut W) -> f64 + Sync,
) -> f64 {
    let mut sums = vec![0.0; x.len().div_ceil(PIECE)];
    let pieces = x.chunks_mut(PIECE).zip(&mut sums).enumerate().collect();
    threads.for_each_item(pieces, |(index, (piece, sum))| {
        *sum = piece.iter_mut().zip(index * PIECE..).map(|(x, row)| update(row, x)).sum();
    });
    sums.into_iter().sum()
}

/// Bisects `0..bound`. Each row gives its diagonal entry and the one before it.
fn largest_eigenvalue(tridiagonal: &[(f64, f64)], bound: f64) -> f64 {
    let is_above_all = |shift: f64| {
        let next = |pivot: f64, &(alpha, beta): &(f64, f64)| {
            Some(shift - alpha - beta * beta / pivot).filter(|&pivot| pivot > 0.0)
        };
        tridiagonal.iter().try_fold(1.0, next).is_some()
    };
    let (mut low, mut high) = (0.0, bound);
    while high - low > 1e-3 * high.max(1.0) {
        let middle = 0.5 * (low + high);
        *(if is_above_all(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}
