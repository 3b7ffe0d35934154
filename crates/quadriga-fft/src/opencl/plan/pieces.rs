//! Cuts a batch into pieces, which take turns with a bounded scratch.

use super::Plan;
use crate::Transform;
use crate::opencl::tuning::Tuning;

/// Pieces of equal length along an axis that is not transformed.
pub(in crate::opencl) struct Pieces<'a> {
    whole: &'a Transform,
    axis: usize,
    len: usize,
}

impl<'a> Pieces<'a> {
    /// None if the plan's scratch is small enough, or if there is no batch to cut. Neighbouring
    /// lines stay together unless the scratch would be beyond `max_bytes`.
    pub fn of(whole: &'a Transform, plan: &Plan, tuning: &Tuning, max_bytes: u64) -> Option<Self> {
        let bytes = plan.scratch_len * whole.precision.complex().size();
        if bytes <= tuning.scratch_bytes {
            return None;
        }
        let distance = |axis: &usize| whole.store.outputs[0].layout.strides[*axis].unsigned_abs();
        let is_batch = |axis: &usize| whole.shape[*axis] > 1 && !whole.axes.contains(axis);
        let axis = (0..whole.shape.len()).filter(is_batch).max_by_key(distance)?;
        let is_outside = whole.axes.iter().any(|other| distance(other) < distance(&axis));
        let limit = if is_outside { tuning.scratch_bytes as u64 } else { max_bytes };
        let count = (bytes as u64).div_ceil(limit) as usize;
        (count > 1).then(|| Pieces { whole, axis, len: (whole.shape[axis] / count).max(1) })
    }

    /// The transform of each piece. None is larger than the first.
    pub fn each(&self) -> impl Iterator<Item = Transform> {
        let (axis, end) = (self.axis, self.whole.shape[self.axis]);
        (0..end).step_by(self.len).map(move |start| {
            let (mut piece, len) = (self.whole.clone(), self.len.min(end - start));
            piece.shape[axis] = len;
            for pass in [&mut piece.load, &mut piece.store].into_iter().chain(&mut piece.middle) {
                pass.shape[axis] = len;
                let accesses = pass.loads.iter_mut().chain(&mut pass.outputs);
                for layout in accesses.map(|it| &mut it.layout).chain(&mut pass.positions) {
                    // A slot that goes unused may have any rank.
                    let stride = layout.strides.get(axis).copied().unwrap_or(0);
                    layout.offset = layout.offset.wrapping_add(stride.wrapping_mul(start as i64));
                }
            }
            piece
        })
    }
}
