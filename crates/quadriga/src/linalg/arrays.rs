//! The factorisations on arrays: each works on a copy, and gives new arrays.

use quadriga_kernels::{Diagonal, Side, Triangle};

use super::factored::Factored;
use super::{Cholesky, Error, Lu, Qr, Triangular};
use crate::array::Inexact;
use crate::{Array, Matrix, Result, s};

/// The columns that are copied at a time. A factorisation starts on the first of them, while the
/// later ones are still on their way to its device.
const BAND: usize = 1024;

pub(super) fn invalid(problem: String) -> crate::Error {
    crate::Error::Invalid(problem)
}

pub(super) fn matrix_shape<T: Inexact>(a: &Array<T>) -> Result<(usize, usize)> {
    match *a.check()?.shape() {
        [rows, cols] => Ok((rows, cols)),
        ref shape => Err(invalid(format!("an array of shape {shape:?} is not a matrix"))),
    }
}

/// The entries of a matrix from its diagonal `offset` outwards, with zeros in the rest.
pub(super) fn triangle_of<T: Inexact>(a: &Array<T>, triangle: Triangle, offset: i64) -> Array<T> {
    let count = |axis: usize| a.shape().get(axis).map_or(0, |&len| len as i64);
    let rows = Array::arange(a.runtime(), offset, count(0) + offset, 1).insert_axis(1);
    let cols = Array::arange(a.runtime(), 0, count(1), 1);
    if triangle == Triangle::Lower { rows.ge(&cols) } else { rows.le(&cols) }.select(a, T::zero())
}

/// A copy of the matrix `a`, with zeros below it as far as `height`.
fn copy<T: Inexact>(a: &Array<T>, height: usize) -> Result<Matrix<T>> {
    let (rows, cols) = matrix_shape(a)?;
    let matrix = a.runtime().zeros_matrix(height.max(rows), cols);
    let target = Array::from(&matrix);
    for left in (0..cols).step_by(BAND) {
        let band = s![..rows, left..cols.min(left + BAND)];
        target.slice(band).assign(a.slice(band))?;
    }
    Ok(matrix)
}

/// Solves for a vector or a matrix of `rows` rows, in a copy of `height` rows, and gives the first
/// `kept` of them.
pub(super) fn solve_copy<T: Inexact>(
    b: &Array<T>,
    [rows, height, kept]: [usize; 3],
    solve: impl FnOnce(&Matrix<T>) -> Result<()>,
) -> Result<Array<T>> {
    let (shape, is_vector) = (b.check()?.shape(), b.ndim() == 1);
    if shape.first() != Some(&rows) || shape.len() > 2 {
        return Err(invalid(format!(
            "the right-hand side has shape {shape:?}; it must be a vector or a matrix of {rows} rows"
        )));
    }
    let x = if is_vector { copy(&b.insert_axis(1), height) } else { copy(b, height) }?;
    solve(&x)?;
    let x = Array::from(&x.block(..kept, ..)?);
    Ok(if is_vector { x.column(0) } else { x })
}

impl<T: Inexact> Cholesky<T> {
    /// Factors a copy of the lower triangle of `a`. The copy has zeros above the diagonal.
    pub fn new(a: &Array<T>) -> std::result::Result<Self, Error> {
        let (rows, cols) = matrix_shape(a)?;
        let matrix = a.runtime().zeros_matrix(rows, cols);
        let (target, (order, _)) = (Array::from(&matrix), super::square(&matrix)?);
        for left in (0..order).step_by(BAND) {
            let band = s![left.., left..order.min(left + BAND)];
            target.slice(band).assign(triangle_of(&a.slice(band), Triangle::Lower, 0))?;
        }
        Cholesky::factor(a.runtime(), matrix)
    }

    /// The X for which A X = B, where B is a vector or a matrix.
    pub fn solve(&self, b: &Array<T>) -> Result<Array<T>> {
        solve_copy(b, [self.factors().rows(); 3], |x| self.solve_in_place(x))
    }
}

impl<T: Inexact> Lu<T> {
    /// Factors a copy of `a`.
    pub fn new(a: &Array<T>) -> std::result::Result<Self, Error> {
        Lu::factor(a.runtime(), copy(a, 0)?)
    }

    /// Like [`new`](Self::new), but goes on past a zero pivot.
    #[doc(hidden)]
    pub fn of_any(a: &Array<T>) -> Result<Self> {
        Lu::factor_any(a.runtime(), copy(a, 0)?)
    }

    /// The X for which A X = B, where B is a vector or a matrix.
    pub fn solve(&self, b: &Array<T>) -> Result<Array<T>> {
        solve_copy(b, [self.factors().rows(); 3], |x| self.solve_in_place(x))
    }

    /// Like [`solve`](Self::solve), for Aᴴ X = B.
    pub fn solve_adjoint(&self, b: &Array<T>) -> Result<Array<T>> {
        solve_copy(b, [self.factors().rows(); 3], |x| self.solve_adjoint_in_place(x))
    }
}

impl<T: Inexact> Qr<T> {
    /// Factors a copy of `a`.
    pub fn new(a: &Array<T>) -> Result<Self> {
        Qr::factor(a.runtime(), copy(a, 0)?)
    }

    /// The X that minimises ‖B − A X‖, where B is a vector or a matrix.
    pub fn solve(&self, b: &Array<T>) -> Result<Array<T>> {
        let (rows, cols) = self.shape();
        solve_copy(b, [rows, rows, cols], |x| self.solve_in_place(x).map(drop))
    }

    /// The X of least norm for which Aᴴ X = B.
    pub fn solve_adjoint(&self, b: &Array<T>) -> Result<Array<T>> {
        let (rows, cols) = self.shape();
        solve_copy(b, [cols, rows, rows], |x| self.solve_adjoint_in_place(x))
    }
}

impl<T: Inexact> Triangular<T> {
    /// A triangle of a copy of `a`.
    pub fn new(a: &Array<T>, triangle: Triangle) -> Result<Self> {
        Triangular::over(a.runtime(), copy(a, 0)?, triangle)
    }

    /// op(A)⁻¹ B or B op(A)⁻¹, where B is a vector or a matrix. Waits to learn whether A is singular.
    pub fn solve(&self, b: &Array<T>) -> std::result::Result<Array<T>, Error> {
        if self.form.diagonal == Diagonal::Stored
            && let Some(pivot) = self.tiles.diagonal_entries()?.iter().position(T::is_zero)
        {
            return Err(Error::Singular { pivot });
        }
        Ok(self.on_copy(b, Triangular::solve_in_place)?)
    }

    /// op(A) B or B op(A), where B is a vector or a matrix.
    pub fn multiply(&self, b: &Array<T>) -> Result<Array<T>> {
        self.on_copy(b, Triangular::multiply_in_place)
    }

    fn on_copy(
        &self,
        b: &Array<T>,
        apply: fn(&Self, &Matrix<T>) -> Result<()>,
    ) -> Result<Array<T>> {
        if self.form.side == Side::Left {
            return solve_copy(b, [self.tiles.order(); 3], |x| apply(self, x));
        }
        let x = if b.ndim() == 1 { copy(&b.insert_axis(0), 0) } else { copy(b, 0) }?;
        apply(self, &x)?;
        Ok(if b.ndim() == 1 { Array::from(&x).row(0) } else { Array::from(&x) })
    }
}
