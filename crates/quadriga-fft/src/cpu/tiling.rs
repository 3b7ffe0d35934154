//! Chooses how many lines a block has along each axis that is not transformed.

use quadriga_fusion::{Access, PerAxis};

use super::BLOCK_BYTES;
use super::copy::CACHE_LINE;
use crate::Transform;

/// Enough to repay the start of the interpreter. On 16 Xeon cores, blocks that stay in the first level
/// of the cache are no faster, and nor is fetching the next block during the arithmetic.
const USUAL_BYTES: usize = 128 << 10;
/// Lines that cross the grain of memory are gathered in runs this long, if they fit in a block.
const RUN_BYTES: usize = 1024;

/// The extents of a whole block. They are 1 along the transformed axes, which it spans.
pub(super) fn tile(transform: &Transform) -> PerAxis<usize> {
    let Transform { shape, axes, load, store, precision, .. } = transform;
    let size = precision.complex().size();
    let slab = axes.iter().fold(size, |bytes, &axis| bytes * shape[axis]);
    let operands = || store.outputs.iter().chain(&load.loads);
    let distance = |operand: &Access, axis: usize| operand.layout.strides[axis].unsigned_abs();
    let mut tile = PerAxis::from_elem(1, shape.len());
    let mut widen = |axis: usize, len: usize, slabs: usize| {
        let others = tile.iter().product::<usize>() / tile[axis];
        tile[axis] = shape[axis].min(len).min(slabs / others).max(tile[axis]);
    };

    // A power of two, so that runs are whole cache lines. Of those, even a vast block uses all.
    let fitting = 1 << (BLOCK_BYTES / slab).max(CACHE_LINE / size).ilog2();
    for operand in operands() {
        let walked =
            (0..shape.len()).filter(|&axis| shape[axis] > 1 && distance(operand, axis) > 0);
        let nearest = walked.min_by_key(|&axis| distance(operand, axis));
        if let Some(axis) = nearest.filter(|axis| !axes.contains(axis)) {
            widen(axis, RUN_BYTES / size, fitting);
        }
    }

    let slabs = (USUAL_BYTES / slab).max(1);
    let mut others: PerAxis<usize> = (0..shape.len()).filter(|axis| !axes.contains(axis)).collect();
    others.sort_by_key(|&axis| operands().map(|operand| distance(operand, axis)).max());
    others.into_iter().for_each(|axis| widen(axis, usize::MAX, 1 << slabs.ilog2()));
    tile
}
