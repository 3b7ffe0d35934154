//! Orthonormal vectors on the workers, and the Lanczos step that adds one.

use std::ops::Range;

use super::projected::Ritz;
use super::{length, random};
use crate::array::Inexact;
use crate::linalg::magnitude::norm;
use crate::sparse::Operator;
use crate::{Array, Error, Result, s};

/// Orthogonalising twice is enough, unless nothing but rounding errors is left.
const MOST_PASSES: usize = 3;

pub(super) struct Basis<'a, T: Inexact> {
    a: &'a dyn Operator<T>,
    /// A vector in each row.
    rows: Array<T>,
    /// The vector that the next step adds. It is at right angles to the rows before that.
    next: Array<T>,
    image: Array<T>,
    /// The most that A has been seen to lengthen a vector.
    pub norm: f64,
    pub products: usize,
    draws: usize,
}

impl<'a, T: Inexact> Basis<'a, T> {
    pub fn new(a: &'a dyn Operator<T>, capacity: usize, start: &Array<T>) -> Result<Self> {
        let (runtime, order) = (start.runtime(), a.order());
        let (rows, image) =
            (Array::zeros(runtime, [capacity, order]), Array::zeros(runtime, order));
        let next = start / T::from_f64(length(start)?);
        rows.eval()?;
        Ok(Basis { a, rows, next, image, norm: 0.0, products: 0, draws: 0 })
    }

    /// Makes the next vector row `at`, and finds the one after it. Gives the projection's diagonal
    /// entry, and the coupling to that new vector.
    ///
    /// `coupling` is what the step before gave, if no restart has come between them.
    pub fn step(&mut self, at: usize, coupling: Option<f64>) -> Result<(f64, f64)> {
        self.rows.row(at).assign(&self.next)?;
        self.multiply()?;
        // This is the three-term recurrence. What it leaves along the other rows is small.
        let near = self.remove(at - usize::from(coupling.is_some())..at + 1)?;
        let left = self.orthogonalise(at + 1)?;
        let near = near.to_vec()?;
        self.norm = self.norm.max(norm(near.iter().copied()).hypot(left));

        // Orthogonalising hides asymmetry from every other test but the final residuals.
        let diagonal = near[near.len() - 1].to_c64();
        let asymmetry = coupling.map_or(0.0, |coupling| (near[0].to_c64() - coupling).norm());
        if asymmetry.hypot(diagonal.im) > T::EPSILON.cbrt() * self.norm && coupling.is_some() {
            return Err(Error::Invalid(
                "Lanczos needs a symmetric or Hermitian operator, and this one is not; power \
                 iteration takes any"
                    .into(),
            ));
        }

        if left > T::EPSILON * self.norm && at + 1 < self.a.order() {
            self.next.assign(&self.image / T::from_f64(left))?;
            return Ok((diagonal.re, left));
        }
        // A maps the rows into their own span.
        self.draw(at + 1)?;
        Ok((diagonal.re, 0.0))
    }

    /// Makes the next vector a random one at right angles to the first `count` rows, if there is one.
    pub fn draw(&mut self, count: usize) -> Result<()> {
        while count < self.a.order() {
            self.draws += 1;
            self.image.assign(random::<T>(self.rows.runtime(), self.a.order(), self.draws)?)?;
            let left = self.orthogonalise(count)?;
            if left > 0.0 {
                return self.next.assign(&self.image / T::from_f64(left));
            }
        }
        Ok(())
    }

    /// Overwrites the rows from `first` on with the vectors of `pairs`, whose weights start there.
    pub fn combine(&mut self, first: usize, pairs: &[Ritz]) -> Result<()> {
        let (count, span) = (pairs.len(), pairs[0].weights.len());
        let weights =
            pairs.iter().flat_map(|pair| &pair.weights).map(|&weight| T::from_f64(weight));
        let weights = Array::from_shape_vec(self.rows.runtime(), [count, span], weights.collect());
        self.block(first..first + count).assign(weights.matmul(&self.block(first..first + span)))
    }

    pub fn copy_row(&mut self, from: usize, to: usize) -> Result<()> {
        self.rows.row(to).assign(self.rows.row(from))
    }

    /// ‖A x − value x‖ for one row. It overwrites the next vector.
    pub fn residual(&mut self, row: usize, value: f64) -> Result<f64> {
        self.next.assign(self.rows.row(row))?;
        self.multiply()?;
        length(&(&self.image - &self.next * T::from_f64(value)))
    }

    /// Copies of some rows, as columns.
    pub fn columns(&self, rows: impl ExactSizeIterator<Item = usize>) -> Result<Array<T>> {
        let copies = Array::zeros(self.rows.runtime(), [rows.len(), self.a.order()]);
        rows.enumerate().try_for_each(|(at, row)| copies.row(at).assign(self.rows.row(row)))?;
        Ok(copies.t())
    }

    fn multiply(&mut self) -> Result<()> {
        self.products += 1;
        self.a.apply(&self.next, &self.image)
    }

    fn block(&self, rows: Range<usize>) -> Array<T> {
        self.rows.slice(s![rows, ..])
    }

    /// Takes from the image what lies along some rows, and gives how much that was.
    fn remove(&self, rows: Range<usize>) -> Result<Array<T>> {
        let block = self.block(rows);
        let shares = block.conj().dot(&self.image);
        self.image.assign(&self.image - shares.eval()?.dot(&block))?;
        Ok(shares)
    }

    /// Turns the image at right angles to the first `count` rows. Gives its length then, which is
    /// zero if it lay in their span.
    fn orthogonalise(&self, count: usize) -> Result<f64> {
        for _ in 0..MOST_PASSES {
            let removed = self.remove(0..count)?;
            let left = length(&self.image)?;
            if left >= norm(removed.to_vec()?.into_iter()) {
                return Ok(left);
            }
        }
        Ok(0.0)
    }
}
