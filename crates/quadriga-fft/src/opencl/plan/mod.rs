//! A transform as a list of sweeps, and where the data lie between them.

mod axis;
mod block;
mod pieces;
mod storage;

use quadriga_fusion::{Access, PerAxis};

use self::axis::Capacity;
pub(super) use self::axis::{Numbering, Step, Sweep};
use self::block::Block;
pub(super) use self::pieces::Pieces;
use super::tuning::Tuning;
use crate::{Form, Transform};

/// A sweep of one axis, for each index of the others.
pub(super) struct Leg {
    pub axis: usize,
    pub sweep: Sweep,
    /// The part of the array that is read. The rest is zero.
    pub before: PerAxis<usize>,
    /// The part that is written. It differs from `before` along `axis` only.
    pub after: PerAxis<usize>,
}

pub(super) struct Plan {
    pub legs: Vec<Leg>,
    /// The complex arrays between the legs.
    pub stops: Vec<Access>,
    /// The complex elements of [`SCRATCH`] that they use.
    pub scratch_len: usize,
}

/// The scratch's number among the buffers.
pub(super) const SCRATCH: usize = usize::MAX;

/// Lines that go across memory are quickest if a group holds this many bytes of neighbouring ones.
const WIDE_BYTES: usize = 128;

impl Plan {
    /// The transform must have been checked.
    pub fn new(transform: &Transform, tuning: &Tuning) -> Plan {
        let apart = Plan::axis_by_axis(transform, tuning);
        let together =
            Block::of(transform).and_then(|it| Plan::of_block(transform, &it, &apart, tuning));
        together.unwrap_or(apart)
    }

    /// Whether it has one axis, whose lines a group holds whole. That is quicker told than planned.
    pub fn is_one_sweep(transform: &Transform, tuning: &Tuning) -> bool {
        let &[axis] = &transform.axes[..] else { return false };
        let room = capacity(transform, axis, tuning);
        axis::is_held_whole(transform.shape[axis], transform.form != Form::Complex, room)
    }

    fn axis_by_axis(transform: &Transform, tuning: &Tuning) -> Plan {
        let given = transform.load.shape.iter().zip(transform.input_shape());
        let given = given.map(|(&given, full)| full.min(given)).collect();
        Plan::of_sweeps(transform, &all_sweeps(transform, tuning), given, &transform.store.shape)
    }

    /// The plan for a block, if it has fewer sweeps than that for its axes `apart`, or wider ones.
    fn of_block(
        transform: &Transform,
        block: &Block,
        apart: &Plan,
        tuning: &Tuning,
    ) -> Option<Plan> {
        let (axis, wide) = (block.axes[0], tuning.group_bytes / WIDE_BYTES);
        let room = capacity(transform, axis, tuning);
        let is_along = room.whole > room.digit;
        let legs = apart.legs.iter().filter(|leg| !is_along || leg.axis != axis);
        let longest = legs.map(|leg| leg.sweep.len()).fold(wide, usize::max);
        // A middle doubles all but one of the sweeps.
        let count = if transform.middle.is_some() {
            apart.legs.len().div_ceil(2)
        } else {
            apart.legs.len()
        };
        let rank = |cut: &block::Cut| {
            (cut.lens().count(), cut.lens().skip(is_along.into()).fold(wide, usize::max))
        };
        // Of equal cuts, the first has the smallest groups.
        let cuts = [4, 2, 1]
            .into_iter()
            .filter_map(|by| block.cut(Capacity { whole: room.whole / by, ..room }));
        let cut = cuts.min_by_key(rank).filter(|cut| rank(cut) < (count, longest))?;

        let mut sweeps = cut.sweeps(transform.direction);
        if transform.middle.is_some() {
            sweeps = axis::there_and_back(sweeps, Step::Middle);
        }
        let mut shape = transform.shape.clone();
        block.axes.iter().for_each(|&axis| shape[axis] = 1);
        shape[axis] = block.len();
        let sweeps = Vec::from_iter(sweeps.into_iter().map(|sweep| (axis, sweep)));
        let plan = Plan::of_sweeps(transform, &sweeps, shape.clone(), &shape);
        // Saving a sweep is not worth a second copy of a huge array.
        let is_small = block.len() * transform.precision.complex().size() <= tuning.scratch_bytes;
        (is_small || plan.scratch_len <= apart.scratch_len).then_some(plan)
    }

    /// `shape` is the part of the input that is read, and `wanted` that of the output.
    fn of_sweeps(
        transform: &Transform,
        sweeps: &[(usize, Sweep)],
        mut shape: PerAxis<usize>,
        wanted: &[usize],
    ) -> Plan {
        // Lines that are only padding, or that are cut off in the end, are left out.
        let leg = |(index, (axis, sweep)): (usize, &(usize, Sweep))| {
            let (axis, before) = (*axis, shape.clone());
            let is_finished = sweeps[index + 1..].iter().all(|later| later.0 != axis);
            shape[axis] = if is_finished { wanted[axis] } else { sweep.to.kept() };
            Leg { axis, sweep: sweep.clone(), before, after: shape.clone() }
        };
        let legs: Vec<_> = sweeps.iter().enumerate().map(leg).collect();
        let (stops, scratch_len) = storage::assign(transform, &legs);
        Plan { legs, stops, scratch_len }
    }
}

/// Each sweep with its axis, in order.
fn all_sweeps(transform: &Transform, tuning: &Tuning) -> Vec<(usize, Sweep)> {
    let is_undoing = transform.form == Form::ComplexToReal;
    let direction = if is_undoing { transform.direction.opposite() } else { transform.direction };
    let of_axis = |(index, &axis): (usize, &usize)| {
        let is_real = index == 0 && transform.form != Form::Complex;
        let room = capacity(transform, axis, tuning);
        (axis, axis::sweeps(transform.shape[axis], is_real, direction, room))
    };
    let mut there: Vec<_> = transform.axes.iter().rev().enumerate().map(of_axis).collect();
    if transform.form == Form::Complex {
        // A sweep that is not in place needs no scratch if it reads the input.
        there.sort_by_key(|(_, sweeps)| sweeps.len() == 1);
    }
    let back = |there: &[(usize, Vec<Sweep>)]| {
        Vec::from_iter(there.iter().rev().map(|(axis, sweeps)| (*axis, axis::reversed(sweeps))))
    };
    if is_undoing {
        there = back(&there);
    } else if let Some((axis, sweeps)) = there.pop_if(|_| transform.middle.is_some()) {
        let back = back(&there);
        there.push((axis, axis::there_and_back(sweeps, Step::Middle)));
        there.extend(back);
    }
    there.into_iter().flat_map(|(axis, all)| all.into_iter().map(move |it| (axis, it))).collect()
}

fn capacity(transform: &Transform, axis: usize, tuning: &Tuning) -> Capacity {
    let points = tuning.group_points(transform.precision);
    let digit = points / (tuning.sector_bytes / transform.precision.complex().size()).max(1);
    let strides = &transform.store.outputs[0].layout.strides;
    let is_closer = |other: usize| {
        transform.shape[other] > 1 && strides[other].unsigned_abs() < strides[axis].unsigned_abs()
    };
    Capacity { whole: if (0..strides.len()).any(is_closer) { digit } else { points }, digit }
}
