//! Dense solves and factors. Python has checked the shapes, and given all arrays one inexact type.

use pyo3::prelude::*;
use quadriga::array::Inexact;
use quadriga::array::erased::AnyArray;
use quadriga::linalg::{self, Lu, Op, Qr, Triangle, Triangular};

use crate::array::Array;
use crate::inexact::{compute, with_inexact};

/// Binds each array as a typed one, and evaluates `$results` without the GIL. Gives a list.
macro_rules! dense {
    ($py:ident, $first:ident $(, $rest:ident)* => $(let $pattern:pat = $value:expr;)* [$($result:ident),*]) => {
        with_inexact!($first.get()?.ty(), T => {
            let $first = &$first.typed::<T>()?;
            $(let $rest = &$rest.typed::<T>()?;)*
            compute($py, &|| {
                $(let $pattern = $value;)*
                Ok(vec![$(AnyArray::of_typed($result)),*])
            })?
        })
        .into_iter()
        .map(Array::new)
        .collect()
    };
}

type Arrays = PyResult<Vec<Array>>;

#[pyfunction]
pub fn solve(py: Python<'_>, a: &Array, b: &Array) -> Arrays {
    dense!(py, a, b => let x = linalg::solve(a, b)?; [x])
}

#[pyfunction]
pub fn solve_triangular(py: Python<'_>, a: &Array, b: &Array, is_lower: bool) -> Arrays {
    let triangle = if is_lower { Triangle::Lower } else { Triangle::Upper };
    dense!(py, a, b => let x = linalg::solve_triangular(a, b, triangle)?; [x])
}

#[pyfunction]
pub fn lstsq(py: Python<'_>, a: &Array, b: &Array) -> Arrays {
    dense!(py, a, b => let x = linalg::lstsq(a, b)?; [x])
}

#[pyfunction]
pub fn inv(py: Python<'_>, a: &Array) -> Arrays {
    dense!(py, a => let inverse = linalg::inv(a)?; [inverse])
}

#[pyfunction]
pub fn det(py: Python<'_>, a: &Array) -> Arrays {
    dense!(py, a => let value = linalg::det(a)?; [value])
}

#[pyfunction]
pub fn slogdet(py: Python<'_>, a: &Array) -> Arrays {
    dense!(py, a => let (sign, log_abs) = linalg::slogdet(a)?; [sign, log_abs])
}

#[pyfunction]
pub fn cholesky(py: Python<'_>, a: &Array) -> Arrays {
    dense!(py, a => let l = linalg::cholesky(a)?; [l])
}

#[pyfunction]
pub fn qr(py: Python<'_>, a: &Array) -> Arrays {
    dense!(py, a => let (q, r) = linalg::qr(a)?; [q, r])
}

/// The square R of one tall matrix, without the cost of Q.
#[pyfunction]
pub fn qr_triangle(py: Python<'_>, a: &Array) -> Arrays {
    dense!(py, a => let r = quadriga::Array::from(&Qr::new(a)?.r()?); [r])
}

/// The square Q and the square R of one tall matrix.
#[pyfunction]
pub fn qr_complete(py: Python<'_>, a: &Array) -> Arrays {
    dense!(py, a => let [q, r] = complete_qr(a)?; [q, r])
}

fn complete_qr<T: Inexact>(a: &quadriga::Array<T>) -> quadriga::Result<[quadriga::Array<T>; 2]> {
    let qr = Qr::new(a)?;
    let q = quadriga::Array::eye(a.runtime(), a.shape()[0]).t().as_matrix()?;
    qr.multiply_by_q(&q)?;
    Ok([&q, &qr.r()?].map(quadriga::Array::from))
}

/// LAPACK's factors and pivots of one square matrix, singular or not.
#[pyfunction]
pub fn lu_factor(py: Python<'_>, a: &Array) -> Arrays {
    dense!(py, a =>
        let lu = Lu::of_any(a)?;
        let factors = quadriga::Array::from(lu.factors());
        let pivots = Vec::from_iter(lu.pivots()?.into_iter().map(|row| row as i32));
        let pivots = quadriga::Array::from_vec(a.runtime(), pivots);
        [factors, pivots]
    )
}

/// Solves with L U, or with its transpose (1) or adjoint (2), for the columns of `b`.
#[pyfunction]
pub fn lu_substitute(py: Python<'_>, lu: &Array, b: &Array, trans: usize) -> Arrays {
    let op = [Op::None, Op::Transpose, Op::Adjoint][trans];
    dense!(py, lu, b => let x = substitute(lu, op, b)?; [x])
}

fn substitute<T: Inexact>(
    lu: &quadriga::Array<T>,
    op: Op,
    b: &quadriga::Array<T>,
) -> quadriga::Result<quadriga::Array<T>> {
    // The factors that `lu_factor` gave are column-major, and are used where they lie.
    let factors = lu.as_matrix().or_else(|_| lu.column_major().as_matrix())?;
    let triangle = |which| Triangular::over(lu.runtime(), factors.clone(), which);
    let (l, u) = (triangle(Triangle::Lower)?.unit_diagonal(), triangle(Triangle::Upper)?);
    let x = b.column_major().as_matrix()?;
    for factor in if op == Op::None { [l, u] } else { [u, l] } {
        factor.op(op).solve_in_place(&x)?;
    }
    Ok(quadriga::Array::from(&x))
}
