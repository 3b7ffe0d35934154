//! The operations on an OpenCL device.
//!
//! Each only enqueues: none reads, waits or flushes. The exception is the first use of a
//! tuned product, which checks it on a queue of its own. Shapes that do not fit are refused.

mod cholesky;
mod lu;
mod panel_tuning;
mod plan;
mod product;
mod qr;
mod triangular;
mod triangular_product;
mod tuning;

use quadriga_core::Scalar;
use quadriga_opencl::{Context, DeviceMatrix, DeviceVector, Error, Queue, Result};

pub use self::panel_tuning::PanelTuning;
use self::plan::Plan;
pub use self::product::Candidate;
use self::product::Job;
pub use self::tuning::Tuning;
use crate::shape::{self, Shape};
use crate::{Batch, Dense, Op, Order, Product, RankUpdate, Triangular};

/// The most rows or columns. Kernels count them in 32 bits; offsets and strides have 64.
const MAX_SIDE: usize = 1 << 30;

/// How a product may use the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    /// Leaves this many compute units' worth of room for kernels on other queues, which starve
    /// beside a kernel with groups still to start. The product then has only as many groups as
    /// the other units hold, and each works through many tiles.
    pub spare_units: usize,
    /// Lets the tensor cores round the factors of an `f32` product to 11 bits.
    pub allows_tf32: bool,
}

/// C ← α op(A) op(B) + β C. A and B may be the same view; C may overlap neither.
///
/// Matrix-vector products and rank-1 updates are shapes of this, with kernels of their own.
pub fn gemm<T: Dense>(
    queue: &mut Queue,
    product: Product<T>,
    a: DeviceMatrix<'_, T>,
    b: DeviceMatrix<'_, T>,
    c: DeviceMatrix<'_, T>,
) -> Result<()> {
    gemm_with(queue, Policy::default(), product, a, b, c)
}

/// [`gemm`] under a policy.
pub fn gemm_with<T: Dense>(
    queue: &mut Queue,
    policy: Policy,
    product: Product<T>,
    a: DeviceMatrix<'_, T>,
    b: DeviceMatrix<'_, T>,
    c: DeviceMatrix<'_, T>,
) -> Result<()> {
    shape::product(&product, shape_of(a)?, shape_of(b)?, shape_of(c)?).map_err(Error::refused)?;
    Plan::of(queue.context())?.multiply(queue, policy, Job::single(product, [a, b, c]))
}

/// [`gemm`] for each of the first `count` members of A, B and C, in one launch.
pub fn gemm_batched<T: Dense>(
    queue: &mut Queue,
    policy: Policy,
    product: Product<T>,
    count: usize,
    batches: [Batch<DeviceMatrix<'_, T>>; 3],
) -> Result<()> {
    Plan::of(queue.context())?.multiply(queue, policy, Job::batched(product, count, batches)?)
}

/// C ← α op(A) op(A)ᴴ + β C.
pub fn rank_update<T: Dense>(
    queue: &mut Queue,
    policy: Policy,
    update: RankUpdate<T>,
    a: DeviceMatrix<'_, T>,
    c: DeviceMatrix<'_, T>,
) -> Result<()> {
    gemm_with(queue, policy, update.product(), a, a, c)?;
    if T::IS_COMPLEX {
        Plan::of(queue.context())?.make_diagonal_real(queue, c)?;
    }
    Ok(())
}

/// As [`cpu::multiply_triangular`](crate::cpu::multiply_triangular).
pub fn multiply_triangular<T: Dense>(
    queue: &mut Queue,
    form: Triangular,
    a: DeviceMatrix<'_, T>,
    b: DeviceMatrix<'_, T>,
) -> Result<()> {
    shape::triangular(form.side, shape_of(a)?, shape_of(b)?).map_err(Error::refused)?;
    Plan::of(queue.context())?.multiply_triangular(queue, form, a, b)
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
    Plan::of(queue.context())?.swap_rows(queue, a, pivots, order)
}

/// Copies a matrix to another of its shape, which it does not overlap.
pub fn copy<T: Dense>(
    queue: &mut Queue,
    from: DeviceMatrix<'_, T>,
    to: DeviceMatrix<'_, T>,
) -> Result<()> {
    shape::copy(shape_of(from)?, shape_of(to)?).map_err(Error::refused)?;
    Plan::of(queue.context())?.copy(queue, from, to)
}

/// As [`cpu::qr_panel`](crate::cpu::qr_panel).
pub fn qr_panel<T: Dense>(
    queue: &mut Queue,
    a: DeviceMatrix<'_, T>,
    r: DeviceMatrix<'_, T>,
    t: DeviceMatrix<'_, T>,
) -> Result<()> {
    shape::qr_panel(shape_of(a)?, shape_of(r)?, shape_of(t)?).map_err(Error::refused)?;
    Plan::of(queue.context())?.qr(queue, &qr::Panel { a, r, t }, 0..a.cols())
}

/// As [`cpu::reflect`](crate::cpu::reflect).
pub fn reflect<T: Dense>(
    queue: &mut Queue,
    policy: Policy,
    op: Op,
    v: DeviceMatrix<'_, T>,
    t: DeviceMatrix<'_, T>,
    c: DeviceMatrix<'_, T>,
) -> Result<()> {
    shape::reflect(op, shape_of(v)?, shape_of(t)?, shape_of(c)?).map_err(Error::refused)?;
    qr::reflect(queue, policy, op, v, t, c)
}

/// Replaces the tuning of the operations on `T` in this context. For tests and measurements:
/// the values are trusted to meet the constraints that [`Tuning`] states.
pub fn retune<T: Dense>(context: &Context, tuning: Tuning) -> Result<()> {
    Plan::<T>::install(context, tuning)
}

fn shape_of<T: Scalar>(matrix: DeviceMatrix<'_, T>) -> Result<Shape> {
    let (rows, cols) = (matrix.rows(), matrix.cols());
    if rows.max(cols) > MAX_SIDE {
        return Err(Error::refused(format!(
            "a {rows} x {cols} matrix has more than {MAX_SIDE} rows or columns; work on it in blocks"
        )));
    }
    Ok((rows, cols))
}
