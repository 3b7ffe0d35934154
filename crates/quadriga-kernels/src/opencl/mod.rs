//! The operations on an OpenCL device.
//!
//! Each only enqueues: none reads, waits or flushes. The exception is the first use of a
//! tensor-core kernel, which checks it on a queue of its own. Shapes that do not fit are refused.

mod cholesky;
mod lu;
mod plan;
mod product;
mod self_check;
mod tensor;
mod triangular;
mod tuning;

use quadriga_opencl::{Context, DeviceMatrix, DeviceVector, Error, Queue, Result};

use self::plan::Plan;
pub use self::tuning::{TensorTile, Tuning};
use crate::shape::{self, Shape};
use crate::{Dense, Order, Product, Triangular};

/// The most rows or columns. Kernels count them in 32 bits; offsets and strides have 64.
const MAX_SIDE: usize = 1 << 30;

/// C ← α op(A) op(B) + β C. A and B may be the same view; C may overlap neither.
pub fn gemm<T: Dense>(
    queue: &mut Queue,
    product: Product<T>,
    a: DeviceMatrix<'_, T>,
    b: DeviceMatrix<'_, T>,
    c: DeviceMatrix<'_, T>,
) -> Result<()> {
    shape::product(&product, shape_of(a)?, shape_of(b)?, shape_of(c)?).map_err(Error::refused)?;
    Plan::of(queue.context())?.gemm(queue, product, a, b, c)
}

/// B ← op(A)⁻¹ B or B op(A)⁻¹, by substitution.
pub fn solve_triangular<T: Dense>(
    queue: &mut Queue,
    form: Triangular,
    a: DeviceMatrix<'_, T>,
    b: DeviceMatrix<'_, T>,
) -> Result<()> {
    shape::triangular(form.side, shape_of(a)?, shape_of(b)?).map_err(Error::refused)?;
    Plan::of(queue.context())?.solve(queue, form, a, b)
}

/// As [`cpu::cholesky`](crate::cpu::cholesky).
pub fn cholesky<T: Dense>(
    queue: &mut Queue,
    a: DeviceMatrix<'_, T>,
    first: usize,
    status: DeviceVector<'_, u32>,
) -> Result<()> {
    shape::cholesky(shape_of(a)?, first, status.len()).map_err(Error::refused)?;
    Plan::of(queue.context())?.cholesky(queue, a, first, status)
}

/// As [`cpu::lu_panel`](crate::cpu::lu_panel).
pub fn lu_panel<T: Dense>(
    queue: &mut Queue,
    a: DeviceMatrix<'_, T>,
    pivots: DeviceVector<'_, u32>,
    first: usize,
    status: DeviceVector<'_, u32>,
) -> Result<()> {
    shape::lu_panel(shape_of(a)?, pivots.len(), first, status.len()).map_err(Error::refused)?;
    let panel = lu::Panel { a, pivots, first, status };
    Plan::of(queue.context())?.lu(queue, &panel, 0..a.cols())
}

/// Exchanges each row `j` with row `pivots[j]`, if there is such a row.
pub fn swap_rows<T: Dense>(
    queue: &mut Queue,
    a: DeviceMatrix<'_, T>,
    pivots: DeviceVector<'_, u32>,
    order: Order,
) -> Result<()> {
    shape::swap_rows(shape_of(a)?, pivots.len()).map_err(Error::refused)?;
    Plan::of(queue.context())?.swap_rows(queue, a, pivots, 0, order)
}

/// Replaces the tuning of the operations on `T` in this context. For tests and measurements:
/// the values are trusted to meet the constraints that [`Tuning`] states.
pub fn retune<T: Dense>(context: &Context, tuning: Tuning) -> Result<()> {
    Plan::<T>::install(context, tuning)
}

/// How many tensor-core kernels have passed their self-check and are in use in this context.
pub fn tensor_kernels_in_use(context: &Context) -> usize {
    Plan::<f64>::current(context).map_or(0, |plan| plan.tensor.in_use())
}

fn shape_of<T: Dense>(matrix: DeviceMatrix<'_, T>) -> Result<Shape> {
    let (rows, cols) = (matrix.rows(), matrix.cols());
    if rows.max(cols) > MAX_SIDE {
        return Err(Error::refused(format!(
            "a {rows} x {cols} matrix has more than {MAX_SIDE} rows or columns; work on it in blocks"
        )));
    }
    Ok((rows, cols))
}
