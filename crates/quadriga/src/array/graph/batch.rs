//! Multiplies a stack of small, evenly spaced matrices in a few tasks.

use std::ops::Range;

use quadriga_kernels::opencl::Policy;
use quadriga_kernels::{Batch, Dense, Product, cpu, opencl};
use quadriga_runtime::erased::Area;

use crate::array::context::Context;
use crate::array::launch::share_stack;
use crate::array::store::{Store, elements_in, enclosing};
use crate::linalg::steps::{Urgency, flops};
use crate::opencl::DeviceMatrix;
use crate::task::Access;
use crate::{Matrix, MatrixViewMut, Result, WorkerClass};

/// A larger matrix is worth tasks of its own.
const LONGEST_SIDE: usize = 256;

/// The shape of the members and the step between them, if they are small and evenly spaced.
fn spacing(areas: &[Area]) -> Option<Batch<()>> {
    let [first, second, ..] = areas else { return None };
    let shape = (first.0.len(), first.1.len());
    let step =
        (second.0.start.checked_sub(first.0.start)?, second.1.start.checked_sub(first.1.start)?);
    let moved = |range: &Range<usize>, by: usize| range.start + by..range.end + by;
    let next = |area: &Area| (moved(&area.0, step.0), moved(&area.1, step.1));
    let is_even = areas.windows(2).all(|pair| next(&pair[0]) == pair[1]);
    let is_small = [shape.0, shape.1].iter().all(|side| (1..=LONGEST_SIDE).contains(side));
    (is_even && is_small).then_some(Batch { matrix: (), shape, step })
}

/// The rectangle around evenly spaced members.
fn around(members: &[Area]) -> Area {
    enclosing(&members[0], &members[members.len() - 1])
}

/// Submits the product for each member of the stacks A, B and C, where the rectangle around C
/// overlaps neither of the others. Gives `false`, having done nothing, if they make no batch that
/// the workers can hold.
pub(super) fn submit<T: Dense>(
    context: &Context,
    product: Product<T>,
    stacks: [(&Store, &[Area]); 3],
) -> Result<bool> {
    // A stack is cut for this rank's own workers.
    if stacks.iter().any(|(store, _)| store.handle.is_distributed()) {
        return Ok(false);
    }
    let [Some(a), Some(b), Some(c)] = stacks.map(|(_, areas)| spacing(areas)) else {
        return Ok(false);
    };
    let is_apart = c.step.0 >= c.shape.0 || c.step.1 >= c.shape.1;
    let bytes = stacks.map(|(store, areas)| store.bytes_in(&around(areas)));
    let is_resident = stacks.iter().any(|(store, _)| store.lives_on_device());
    let site = share_stack(context, T::NEEDS_F64, bytes, is_resident);
    let Some((class, pieces)) = site.filter(|_| is_apart) else { return Ok(false) };

    let (target, members) = stacks[2];
    let share = members.len().div_ceil(pieces);
    for start in (0..members.len()).step_by(share) {
        let part = start..members.len().min(start + share);
        let piece = Piece { context, class, product, count: part.len(), spacings: [a, b, c] };
        let has_gaps =
            elements_in(&around(&members[part.clone()])) != part.len() * c.shape.0 * c.shape.1;
        let [a, b, c] = stacks.map(|(store, areas)| store.matrix(around(&areas[part.clone()])));
        match product.beta.is_zero() && !has_gaps {
            true => piece.submit(&a, &b, c.write())?,
            false => piece.submit(&a, &b, c.read_write())?,
        }
    }
    target.expect_on_device(class == WorkerClass::Devices);
    Ok(true)
}

/// The members that one task multiplies.
struct Piece<'a, T> {
    context: &'a Context,
    class: WorkerClass,
    product: Product<T>,
    count: usize,
    spacings: [Batch<()>; 3],
}

impl<T: Dense> Piece<'_, T> {
    fn submit<Target>(self, a: &Matrix<T>, b: &Matrix<T>, c: Target) -> Result<()>
    where
        Target: for<'a> Access<Cpu<'a> = MatrixViewMut<'a, T>, Device<'a> = DeviceMatrix<'a, T>>,
    {
        let Piece { context, class, product, count, spacings: [left, right, target] } = self;
        let inner = if product.op_a.transposes() { left.shape.0 } else { left.shape.1 };
        context
            .runtime
            .task("products", (a.read(), b.read(), c))
            .cpu(move |(a, b, c)| {
                cpu::gemm_batched(product, count, left.within(a), right.within(b), target.within(c))
            })
            .opencl(move |queue, (a, b, c)| {
                let batches = [left.within(a), right.within(b), target.within(c)];
                opencl::gemm_batched(queue, Policy::default(), product, count, batches)
            })
            .flops(flops::<T>(count as f64 * (target.shape.0 * target.shape.1 * inner) as f64))
            .priority(Urgency::Bulk as i32)
            .on(class)
            .submit()
            .map(drop)
    }
}
