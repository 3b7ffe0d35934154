//! A transform as a list of sweeps, and where the data lie between them.

mod axis;
mod pieces;
mod storage;

use quadriga_fusion::{Access, PerAxis};

use self::axis::Capacity;
pub(super) use self::axis::{Numbering, Step, Sweep};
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

impl Plan {
    /// The transform must have been checked.
    pub fn new(transform: &Transform, tuning: &Tuning) -> Plan {
        let sweeps = all_sweeps(transform, tuning);
        let (given, wanted) = (&transform.load.shape, &transform.store.shape);
        let mut shape: PerAxis<usize> = given
            .iter()
            .zip(transform.input_shape())
            .map(|(&given, full)| full.min(given))
            .collect();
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
