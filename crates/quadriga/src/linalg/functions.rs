//! NumPy's functions. An array of more than two axes is a stack of matrices, taken one by one.

use quadriga_kernels::Triangle;

use super::arrays::{matrix_shape, triangle_of};
use super::condition::{first_dependent, glance, glance_at_norm, of_least_squares};
use super::factored::Factored;
use super::stack::Stack;
use super::{Cholesky, Determinant, Error, Lu, Qr, Triangular};
use crate::array::Inexact;
use crate::{Array, s};

type Result<T> = std::result::Result<T, Error>;

/// The condition number, in units of 1/ε, that leaves two digits.
const DOUBTFUL: f64 = 0.01;

/// The LU factors of `a`, with a warning if it is nearly singular.
fn checked_lu<T: Inexact>(a: &Array<T>) -> Result<Lu<T>> {
    let lu = Lu::new(a)?;
    warn_if_doubtful::<T>("matrix", glance(&lu)?);
    Ok(lu)
}

fn warn_if_doubtful<T: Inexact>(subject: &str, condition: f64) {
    if condition * T::EPSILON > DOUBTFUL {
        quadriga_opencl::warn(format_args!(
            "the {subject} is ill-conditioned: its condition number is {condition:.1e} or more, so \
             in {} the result may have no correct digit",
            T::NAME
        ));
    }
}

/// The X for which A X = B, by LU. B is one vector, or matrices.
///
/// It warns if A is so ill-conditioned that X cannot be trusted. [`Lu`] leaves that check to you.
pub fn solve<T: Inexact>(a: &Array<T>, b: &Array<T>) -> Result<Array<T>> {
    let (mut stack, _) = Stack::of_squares(a)?;
    let shared = (a.ndim() == 2).then(|| checked_lu(a)).transpose()?;
    let shape = stack.join(b)?;
    let [x] = stack.map([&shape], |index| {
        let lu = shared.clone().map_or_else(|| checked_lu(&stack.member(a, index)), Ok)?;
        Ok([lu.solve(&stack.member(b, index))?])
    })?;
    Ok(x)
}

/// The X for which A X = B, where only one triangle of A is used. [`Triangular`] has more forms.
pub fn solve_triangular<T: Inexact>(
    a: &Array<T>,
    b: &Array<T>,
    triangle: Triangle,
) -> Result<Array<T>> {
    let (mut stack, _) = Stack::of_squares(a)?;
    let shape = stack.join(b)?;
    let [x] = stack.map([&shape], |index| {
        Ok([Triangular::new(&stack.member(a, index), triangle)?.solve(&stack.member(b, index))?])
    })?;
    Ok(x)
}

/// The X that minimises ‖B − A X‖, by QR. If A is wide, it is the solution of least norm.
///
/// A is one matrix, and must have full rank: otherwise the error names a column, or a row, that
/// depends on the others. It warns as [`solve`] does, and allows for the residual, which can square
/// the condition number.
///
/// ```
/// use quadriga::{Array, Runtime, linalg};
///
/// let runtime = Runtime::new()?;
/// let sum_of_two = Array::from_rows(&runtime, &[[1.0, 1.0f64]]);
/// let shortest = linalg::lstsq(&sum_of_two, &Array::from_vec(&runtime, vec![6.0]))?;
/// assert!((shortest - 3.0).norm().item()? < 1e-12);
/// # Ok::<(), quadriga::Error>(())
/// ```
pub fn lstsq<T: Inexact>(a: &Array<T>, b: &Array<T>) -> Result<Array<T>> {
    let (rows, cols) = matrix_shape(a)?;
    let is_wide = rows < cols;
    let tall = if is_wide { a.t().conj() } else { a.alias() };
    // Columns in odd units must not pass for dependent ones.
    let largest = tall.abs().max_axis(0).cast::<T>();
    let scales = match rows.min(cols) {
        0 => Array::ones(a.runtime(), 0),
        _ => largest.eq(T::zero()).select(T::one(), &largest),
    };
    let qr = Qr::new(&(&tall / scales.eval()?))?;
    let condition = glance(&qr)?;
    if condition * T::EPSILON * (rows.max(cols) as f64).sqrt() > 0.25 {
        let line = first_dependent::<T>(&qr.pivot_sizes()?);
        return Err(Error::RankDeficient { line, is_wide });
    }
    let scales = if b.ndim() == 2 { scales.insert_axis(1) } else { scales };
    if is_wide {
        let x = match b.shape().first() == Some(&rows) {
            true => qr.solve_adjoint(&(b / scales))?,
            false => qr.solve_adjoint(b)?,
        };
        warn_if_doubtful::<T>("matrix", condition);
        return Ok(x);
    }
    let y = qr.solve(b)?;
    let x = &y / scales;
    // Only then could a residual matter.
    if rows > cols && condition * (1.0 + condition) * T::EPSILON > DOUBTFUL {
        let columns = |m: &Array<T>| if m.ndim() == 2 { m.t().to_vec() } else { m.to_vec() };
        let (residuals, y) = (columns(&(b - a.matmul(&x)))?, columns(&y)?);
        let of_fit =
            of_least_squares(condition, glance_at_norm(&qr)?, (rows, cols), &residuals, &y);
        warn_if_doubtful::<T>("least-squares problem", of_fit);
    } else {
        warn_if_doubtful::<T>("matrix", condition);
    }
    Ok(x)
}

/// The inverse, by LU. It warns as [`solve`] does.
pub fn inv<T: Inexact>(a: &Array<T>) -> Result<Array<T>> {
    let (stack, order) = Stack::of_squares(a)?;
    let [inverse] = stack.map([&[order; 2]], |index| {
        Ok([Array::from(&checked_lu(&stack.member(a, index))?.inverse()?)])
    })?;
    Ok(inverse)
}

/// The lower triangular L for which A = L Lᴴ. Only the lower triangle of A is used.
pub fn cholesky<T: Inexact>(a: &Array<T>) -> Result<Array<T>> {
    let (stack, order) = Stack::of_squares(a)?;
    let [l] = stack.map([&[order; 2]], |index| {
        Ok([Array::from(Cholesky::new(&stack.member(a, index))?.factors())])
    })?;
    Ok(l)
}

/// `(p, l, u)` for one square matrix, singular or not: row `i` of A is row `p[i]` of L U.
pub fn lu<T: Inexact>(a: &Array<T>) -> Result<(Array<i64>, Array<T>, Array<T>)> {
    let lu = Lu::of_any(a)?;
    let (both, pivots) = (Array::from(lu.factors()), lu.pivots()?);
    let mut places: Vec<i64> = (0..pivots.len() as i64).collect();
    pivots.iter().enumerate().rev().for_each(|(row, &pivot)| places.swap(row, pivot));
    let l = triangle_of(&both, Triangle::Lower, -1) + Array::eye(a.runtime(), pivots.len());
    Ok((Array::from_vec(a.runtime(), places), l, triangle_of(&both, Triangle::Upper, 0)))
}

/// `(q, r)` with A = Q R. For m rows and n columns, Q has min(m, n) orthonormal columns, and R is
/// upper triangular.
pub fn qr<T: Inexact>(a: &Array<T>) -> Result<(Array<T>, Array<T>)> {
    let (stack, [rows, cols]) = Stack::of(a)?;
    let rank = rows.min(cols);
    let [q, r] = stack.map([&[rows, rank], &[rank, cols]], |index| {
        let a = stack.member(a, index);
        let qr = Qr::new(&a.slice(s![.., ..rank]))?;
        let (q, r) = (Array::from(&qr.q()?), Array::from(&qr.r()?));
        if rank == cols {
            return Ok([q, r]);
        }
        let rest = q.t().conj().matmul(&a.slice(s![.., rank..]));
        Ok([q, Array::concatenate([&r, &rest], 1)?])
    })?;
    Ok((q, r))
}

fn determinant<T: Inexact>(a: &Array<T>) -> Result<Determinant<T>> {
    match Lu::new(a) {
        Err(Error::Singular { .. }) => Ok(Determinant::of([T::zero()])),
        factored => Ok(factored?.determinant()?),
    }
}

/// The determinant, by LU. Where that would overflow or underflow, use [`slogdet`].
pub fn det<T: Inexact>(a: &Array<T>) -> Result<Array<T>> {
    let (stack, _) = Stack::of_squares(a)?;
    let [value] = stack.map([&[]], |index| {
        Ok([Array::scalar(a.runtime(), determinant(&stack.member(a, index))?.value())])
    })?;
    Ok(value)
}

/// The determinant's sign, and the natural logarithm of its absolute value.
pub fn slogdet<T: Inexact>(a: &Array<T>) -> Result<(Array<T>, Array<T::Part>)> {
    let (stack, _) = Stack::of_squares(a)?;
    let [sign, log_abs] = stack.map([&[], &[]], |index| {
        let found = determinant(&stack.member(a, index))?;
        Ok([found.sign(), T::from_f64(found.log_abs())].map(|x| Array::scalar(a.runtime(), x)))
    })?;
    Ok((sign, log_abs.re()))
}

/// Estimates the [condition number](super#condition) of matrices of any shape.
pub fn cond<T: Inexact>(a: &Array<T>) -> Result<Array<T::Part>> {
    let (stack, [rows, cols]) = Stack::of(a)?;
    let [condition] = stack.map([&[]], |index| {
        let a = stack.member(a, index);
        let condition = match rows.cmp(&cols) {
            std::cmp::Ordering::Greater => Qr::new(&a)?.condition()?,
            std::cmp::Ordering::Less => Qr::new(&a.t())?.condition()?,
            std::cmp::Ordering::Equal => match Lu::new(&a) {
                Err(Error::Singular { .. }) => f64::INFINITY,
                factored => factored?.condition()?,
            },
        };
        Ok([Array::scalar(a.runtime(), condition)])
    })?;
    Ok(condition.cast())
}
