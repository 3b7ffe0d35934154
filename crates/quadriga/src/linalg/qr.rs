use std::ops::Range;

use quadriga_kernels::{Diagonal, Op, Triangle, Triangular as Form};

use super::condition;
use super::cut::{Cut, Method};
use super::factored::Factored;
use super::schedule::{self, Elimination};
use super::steps::{Action, Steps, Urgency};
use super::triangular::Triangles;
use super::{identity, mismatch, within_limit};
use crate::array::Inexact;
use crate::{Matrix, Result, Runtime, Tiles};

/// A = Q R by Householder's reflections, for a matrix with at least as many rows as columns.
///
/// Q is square and unitary, and is kept as its reflectors. R is upper triangular.
///
/// ```
/// use quadriga::linalg::Qr;
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// // The line nearest to (0, 1), (1, 2) and (2, 6).
/// let a = Array::from_rows(&runtime, &[[1.0, 0.0], [1.0, 1.0], [1.0, 2.0f64]]);
/// let line = Qr::new(&a)?.solve(&Array::from_vec(&runtime, vec![1.0, 2.0, 6.0]))?.to_vec()?;
/// assert!((line[0] - 0.5).abs() < 1e-12 && (line[1] - 2.5).abs() < 1e-12);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Qr<T> {
    /// Each panel's reflectors V, from its diagonal tile down. R lies above them.
    v: Tiles<T>,
    /// Each panel's Q is I − V T Vᴴ.
    t: Vec<Matrix<T>>,
    r: Triangles<T>,
    rows: usize,
}

impl<T: Inexact> Qr<T> {
    /// Submits the tasks that overwrite `a` with the factors. Any such matrix has them, whatever
    /// its rank.
    pub fn factor(runtime: &Runtime, a: Matrix<T>) -> Result<Self> {
        let (rows, cols) = within_limit(&a)?;
        if rows < cols {
            return Err(crate::Error::Invalid(format!(
                "QR needs at least as many rows as columns, not {rows} x {cols}; factor the adjoint"
            )));
        }
        let cut = Cut::for_factoring::<T>(runtime, (rows, cols), Method::Qr).unless_distributed(&a);
        let mut r = Triangles::new(runtime, cut, &a.block(..cols, ..)?)?;
        let apart = |tile: &Matrix<T>| runtime.zeros_matrix(tile.rows(), tile.cols());
        r.diagonal = r.diagonal.iter().map(apart).collect();
        let t = r.diagonal.iter().map(apart).collect();
        let qr = Qr { v: a.tiles(cut.tile, cut.tile)?, t, r, rows };
        schedule::submit(runtime, cut, qr.t.len(), None, &Program(&qr)).map(|()| qr)
    }

    /// Submits the tasks that find, for each column of `b`, the x that minimises ‖b − A x‖.
    ///
    /// Gives the rows of `b` that then hold X, one for each column of A. The other rows have the
    /// norms of the residuals. X means nothing if the [`condition`](Self::condition) number nears
    /// 1/ε, as it does when the columns of A depend on each other.
    pub fn solve_in_place(&self, b: &Matrix<T>) -> Result<Matrix<T>> {
        self.apply(Action::Solve, Op::None, b)?;
        b.block(..self.r.order(), ..)
    }

    /// Submits the tasks that find the shortest x for which Aᴴ x = c.
    ///
    /// `b` has as many rows as A. C is in the first of them, and X replaces them all.
    pub fn solve_adjoint_in_place(&self, b: &Matrix<T>) -> Result<()> {
        self.apply(Action::Solve, Op::Adjoint, b)
    }

    /// Submits B ← Q B.
    pub fn multiply_by_q(&self, b: &Matrix<T>) -> Result<()> {
        self.reflect(Op::None, b, false)
    }

    /// Submits B ← Qᴴ B.
    pub fn multiply_by_q_adjoint(&self, b: &Matrix<T>) -> Result<()> {
        self.reflect(Op::Adjoint, b, false)
    }

    /// Submits the tasks that make the first columns of Q, one for each of A's.
    pub fn q(&self) -> Result<Matrix<T>> {
        let q = identity(&self.r, self.rows, self.r.order())?;
        self.reflect(Op::None, &q, true).map(|()| q)
    }

    /// Submits the tasks that make the square R, with zeros below its diagonal.
    pub fn r(&self) -> Result<Matrix<T>> {
        let Triangles { runtime, cut, tiles: a, diagonal } = &self.r;
        let r = runtime.zeros_matrix(self.r.order(), self.r.order());
        let (tiles, steps) = (r.tiles(cut.tile, cut.tile)?, Steps::new(runtime, Urgency::Bulk));
        for (k, corner) in diagonal.iter().enumerate() {
            steps.copy(&a.block(..k, k..=k)?, &tiles.block(..k, k..=k)?)?;
            steps.copy(corner, &tiles[(k, k)])?;
        }
        Ok(r)
    }

    /// Estimates the [condition number](super#condition) of A. Waits for the factors.
    pub fn condition(&self) -> Result<f64> {
        condition::estimate(self)
    }

    /// B ← op(Q) B. If B `is_upper`, each panel passes over the columns that are still zero under it.
    fn reflect(&self, op: Op, b: &Matrix<T>, is_upper: bool) -> Result<()> {
        self.check(b)?;
        let (cut, panels) = (self.r.cut, self.t.len());
        let b = b.tiles(cut.tile, cut.sides_tile)?;
        let steps = Steps::new(&self.r.runtime, Urgency::Bulk);
        for cols in cut.sides(b.cols()).of(0..b.cols()) {
            for k in (0..panels).map(|step| if op == Op::None { panels - 1 - step } else { step }) {
                let first = if is_upper { k * cut.tile / cut.sides_tile } else { 0 };
                if first < cols.end {
                    let target = b.block(k.., first.max(cols.start)..cols.end)?;
                    steps.reflect(op, &self.v.block(k.., k..=k)?, &self.t[k], &target)?;
                }
            }
        }
        Ok(())
    }

    fn check(&self, b: &Matrix<T>) -> Result<()> {
        if b.rows() == self.rows { self.r.require_alike(b) } else { Err(mismatch(self.shape(), b)) }
    }
}

impl<T: Inexact> Factored<T> for Qr<T> {
    fn runtime(&self) -> &Runtime {
        &self.r.runtime
    }

    fn shape(&self) -> (usize, usize) {
        (self.rows, self.r.order())
    }

    fn apply(&self, action: Action, op: Op, b: &Matrix<T>) -> Result<()> {
        self.check(b)?;
        let (cut, cols) = (self.r.cut, self.r.order());
        let by_r = Form::left(Triangle::Upper, op, Diagonal::Stored);
        if action.starts_at_left(op) {
            self.reflect(Op::Adjoint, b, false)?;
            return self.r.apply(action, by_r, &b.block(..cols, ..)?);
        }
        self.r.apply(action, by_r, &b.block(..cols, ..)?)?;
        let rest = b.block(cols.., ..)?.tiles(self.rows.max(1), cut.sides_tile)?;
        for cols in cut.sides(rest.cols()).of(0..rest.cols()) {
            Steps::new(&self.r.runtime, Urgency::Bulk).clear(&rest.block(.., cols)?)?;
        }
        self.reflect(Op::None, b, false)
    }

    fn pivot_sizes(&self) -> Result<Vec<f64>> {
        Ok(self.r.diagonal_entries()?.into_iter().map(T::modulus).collect())
    }
}

struct Program<'a, T>(&'a Qr<T>);

impl<T: Inexact> Elimination<T> for Program<'_, T> {
    fn factor(&self, steps: Steps, k: usize) -> Result<()> {
        let Qr { v, t, r, .. } = self.0;
        steps.qr_panel(&v.block(k.., k..=k)?, &r.diagonal[k], &t[k])
    }

    fn update(&self, steps: Steps, panels: Range<usize>, cols: Range<usize>) -> Result<()> {
        let Qr { v, t, r, .. } = self.0;
        for k in panels {
            let panel = v.block(k.., k..=k)?;
            for cols in r.cut.groups(1, v.cols() - k - 1).1.of(cols.clone()) {
                steps.reflect(Op::Adjoint, &panel, &t[k], &v.block(k.., cols)?)?;
            }
        }
        Ok(())
    }

    fn column(&self, col: usize) -> Result<Matrix<T>> {
        self.0.v.block(.., col..=col)
    }
}
