//! Thick-restart Lanczos, with every new vector orthogonalised against all the others.
//!
//! A search fills the basis, keeps the better half of its Ritz vectors, and fills it again until
//! those wanted have converged. One start vector sees only one copy of a repeated eigenvalue. So the
//! pairs found are locked in the basis's first rows, and further searches start from random vectors
//! at right angles to them. Whatever these find that is more extreme displaces the least extreme
//! locked pairs, until a search finds nothing.

use super::basis::Basis;
use super::projected::{Projected, Ritz};
use super::{Eigenpairs, Error, Settings};
use crate::array::Inexact;
use crate::sparse::Operator;
use crate::{Array, Runtime};

/// The residual that rounding errors may leave, and their effect on an eigenvalue, in ε ‖A‖.
const ROUNDING_OF_RESIDUAL: f64 = 500.0;
const ROUNDING_OF_VALUE: f64 = 20.0;
/// A Ritz pair whose residual is this many times less than its distance from the locked values has
/// next to nothing of a more extreme eigenvector in it, though the search favours such a one.
const CLEAR_MARGIN: f64 = 1000.0;

/// Which end of the spectrum is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Which {
    /// The most positive eigenvalues.
    Largest,
    /// The most negative, or least positive.
    Smallest,
    /// Those farthest from zero.
    LargestMagnitude,
}

/// Finds a few extreme eigenpairs of a symmetric or Hermitian operator, repeated ones included.
///
/// The [module](super) has an example.
#[derive(Clone, Debug)]
#[must_use]
pub struct Lanczos<'a, T: Inexact> {
    count: usize,
    which: Which,
    basis: usize,
    settings: Settings<'a, T>,
}

/// A pair that has converged, and its row of the basis.
struct Locked {
    value: f64,
    row: usize,
}

impl Which {
    /// Higher is more extreme.
    fn merit(self, value: f64) -> f64 {
        match self {
            Which::Largest => value,
            Which::Smallest => -value,
            Which::LargestMagnitude => value.abs(),
        }
    }
}

impl<'a, T: Inexact> Lanczos<'a, T> {
    /// For `count` pairs, with a seeded random start.
    pub fn new(count: usize, which: Which) -> Self {
        let basis = count.saturating_mul(2).saturating_add(20);
        Lanczos { count, which, basis, settings: Settings::new() }
    }

    /// The residual to reach, as a share of |λ|: by default 1e-10, or 1e-4 in single precision.
    /// Where rounding errors do not allow that, it is at most 500 ε ‖A‖.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// The products with the operator after which no restart is made. The default is 100,000.
    pub fn max_products(mut self, count: usize) -> Self {
        self.settings.max_products = count;
        self
    }

    /// The vectors held between restarts, besides the pairs found: by default 20 more than twice
    /// the pairs. More take fewer products.
    pub fn basis(self, vectors: usize) -> Self {
        Lanczos { basis: vectors, ..self }
    }

    /// The first vector.
    pub fn start(mut self, start: &'a Array<T>) -> Self {
        self.settings.start = Some(start);
        self
    }

    /// Waits for the pairs. An operator that is seen not to be Hermitian is an error.
    pub fn solve(&self, runtime: &Runtime, a: &dyn Operator<T>) -> Result<Eigenpairs<T>, Error<T>> {
        let (count, order) = (self.count, a.order());
        let start = self.settings.begin(runtime, a, count)?;
        if self.basis <= count && self.basis < order {
            let fault = format!(
                "a basis of {} vectors cannot restart with {count} pairs; make it larger",
                self.basis
            );
            return Err(crate::Error::Invalid(fault).into());
        }
        let mut basis = Basis::new(a, order.min(self.basis.saturating_add(count)), &start)?;
        drop(start);

        let mut locked = Vec::new();
        let is_converged = loop {
            let span = self.basis.min(order - locked.len());
            let (found, is_converged) = self.search(&mut basis, &locked, span)?;
            if !is_converged && !locked.is_empty() {
                break false;
            }
            // A start that is not random may hide any eigenvalue.
            let could_miss_any = locked.is_empty() && self.settings.start.is_some();
            self.lock(&mut basis, &mut locked, &found)?;
            let could_miss =
                could_miss_any || self.beats(&basis, locked[0].value, &locked[count - 1]);
            if !is_converged || found.is_empty() || count == order || !could_miss {
                break is_converged;
            }
            basis.draw(count)?;
        };

        let residuals = locked.iter().map(|pair| basis.residual(pair.row, pair.value));
        let pairs = Eigenpairs {
            residuals: residuals.collect::<crate::Result<_>>()?,
            values: locked.iter().map(|pair| pair.value).collect(),
            vectors: basis.columns(locked.iter().map(|pair| pair.row))?,
            norm: basis.norm,
            products: basis.products,
        };
        let advice = "raise max_products or the basis, or loosen the tolerance";
        let is_accurate = (pairs.values.iter().zip(&pairs.residuals)).all(|(&value, &residual)| {
            residual <= self.allowance(&basis, value, ROUNDING_OF_RESIDUAL)
        });
        match is_converged {
            true if is_accurate => Ok(pairs),
            true => Err(Error::Stagnated { best: pairs.into() }),
            false => Err(Error::ProductLimit { method: "Lanczos", advice, best: pairs.into() }),
        }
    }

    /// The pairs beside the locked ones that belong among the wanted, and whether they converged.
    /// Their weights refer to the `span` rows after the locked ones.
    fn search(
        &self,
        basis: &mut Basis<'_, T>,
        locked: &[Locked],
        span: usize,
    ) -> crate::Result<(Vec<Ritz>, bool)> {
        let (mut projected, mut kept) = (Projected::zeros(span), 0);
        loop {
            let mut coupling = None;
            for at in kept..span {
                let (diagonal, next) = basis.step(locked.len() + at, coupling)?;
                projected.set(at, at, diagonal);
                if at + 1 < span {
                    projected.set(at, at + 1, next);
                }
                coupling = Some(next);
            }
            let mut pairs = projected.pairs();
            pairs.sort_by(|a, b| self.which.merit(b.value).total_cmp(&self.which.merit(a.value)));
            basis.norm = pairs.iter().fold(basis.norm, |norm, pair| norm.max(pair.value.abs()));

            let displaces = |(pair, rival): &(&Ritz, &Locked)| self.beats(basis, pair.value, rival);
            let wanted = match locked {
                [] => self.count,
                _ => pairs.iter().zip(locked.iter().rev()).take_while(displaces).count(),
            };
            let residual = |pair: &Ritz| coupling.unwrap_or(0.0) * pair.weights[span - 1];
            // A locked pair's error adds to the residual of each pair found after it, so all aim
            // well below what the smallest value allows.
            let sizes = pairs[..wanted.max(1)].iter().map(|pair| pair.value.abs());
            let smallest = sizes.fold(f64::INFINITY, f64::min) / (1.0 + (self.count as f64).sqrt());
            let mut aim = self.allowance(basis, smallest, 1.0);
            if let (0, Some(last)) = (wanted, locked.last()) {
                let distance = self.which.merit(last.value) - self.which.merit(pairs[0].value);
                aim = aim.max(distance / CLEAR_MARGIN);
            }
            let is_converged =
                pairs[..wanted.max(1)].iter().all(|pair| residual(pair).abs() <= aim);
            if is_converged || basis.products >= self.settings.max_products {
                pairs.truncate(wanted);
                return Ok((pairs, is_converged));
            }

            kept = (wanted + span) / 2;
            basis.combine(locked.len(), &pairs[..kept])?;
            projected = Projected::zeros(span);
            for (at, pair) in pairs[..kept].iter().enumerate() {
                projected.set(at, at, pair.value);
                projected.set(at, kept, residual(pair));
            }
        }
    }

    /// Puts what was found in the place of the least extreme pairs, and keeps them in order.
    fn lock(
        &self,
        basis: &mut Basis<'_, T>,
        locked: &mut Vec<Locked>,
        found: &[Ritz],
    ) -> crate::Result<()> {
        let first = locked.len();
        if !found.is_empty() {
            basis.combine(first, found)?;
        }
        for (at, pair) in found.iter().enumerate() {
            if first == 0 {
                locked.push(Locked { value: pair.value, row: at });
            } else {
                let displaced = &mut locked[first - 1 - at];
                displaced.value = pair.value;
                basis.copy_row(first + at, displaced.row)?;
            }
        }
        locked.sort_by(|a, b| self.which.merit(b.value).total_cmp(&self.which.merit(a.value)));
        Ok(())
    }

    fn beats(&self, basis: &Basis<'_, T>, value: f64, rival: &Locked) -> bool {
        let margin = self.allowance(basis, rival.value, ROUNDING_OF_VALUE);
        self.which.merit(value) > self.which.merit(rival.value) + margin
    }

    /// The tolerance's share of `value`, or so many rounding errors if that is more.
    fn allowance(&self, basis: &Basis<'_, T>, value: f64, roundings: f64) -> f64 {
        (self.settings.tolerance * value.abs()).max(roundings * T::EPSILON * basis.norm)
    }
}
