//! A sweep on an OpenCL device: a launch for each wide level, and one for each run of narrow ones.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::OnceLock;

use quadriga_core::Scalar;
use quadriga_opencl::{DeviceVector, Error, Kernel, Launch, Program, Queue, Result};

use super::{Equations, Sweep};

/// The work-items of a group, unless the device allows fewer.
const GROUP: usize = 256;
/// A level is narrow if one group covers it in so many turns, which is as long as a launch takes.
const NARROW_TURNS: usize = 2;
/// How many turns of all its loops one launch should take. Mesa stops them at 65,535.
const LONGEST_RUN: usize = 1 << 13;
/// About how many work-items a large device runs at once.
const RESIDENT: usize = 1 << 16;

/// Equations on a device.
pub type DeviceRows<'a, T> = Equations<
    DeviceVector<'a, u64>,
    DeviceVector<'a, u32>,
    DeviceVector<'a, T>,
    DeviceVector<'a, [u32; 2]>,
>;

/// How many work-items should share each equation of a level.
pub(super) fn lanes_for(rows: usize, terms: usize, longest: usize) -> u32 {
    // In loads that wait for each other. A step of the lanes' sum is far quicker than one.
    let time = |lanes: &usize| {
        let latency = |len: usize| 4 * len.div_ceil(*lanes) + lanes.ilog2() as usize / 2;
        let turns = (rows * lanes).div_ceil(GROUP);
        let waves = if turns <= NARROW_TURNS { turns } else { 2 + rows * lanes / RESIDENT };
        (waves - 1) * (8 + latency(terms.div_ceil(rows))) + latency(longest)
    };
    (0..=GROUP.ilog2()).map(|power| 1 << power).min_by_key(time).unwrap_or(1) as u32
}

/// The launches of a sweep.
#[derive(Clone, Debug)]
pub struct Schedule {
    order: usize,
    /// Each launch's levels and work-items.
    launches: Vec<(Range<u32>, usize)>,
}

impl Schedule {
    /// `None` for the sequential layout.
    pub fn of<T>(sweep: &Sweep<T>) -> Option<Schedule> {
        let order = sweep.levels.last()?[0] as usize;
        Some(Schedule { order, launches: plan(&sweep.levels, &sweep.equations.offsets) })
    }

    /// How many there are.
    pub fn launches(&self) -> usize {
        self.launches.len()
    }
}

fn plan(levels: &[[u32; 2]], offsets: &[u64]) -> Vec<(Range<u32>, usize)> {
    let mut launches: Vec<(Range<u32>, usize)> = Vec::new();
    let mut room = 0;
    for (pair, level) in levels.windows(2).zip(0..) {
        let [first, lanes, end] = [pair[0][0], pair[0][1], pair[1][0]].map(|word| word as usize);
        let items = (end - first) * lanes;
        if items > NARROW_TURNS * GROUP {
            launches.push((level..level + 1, items));
            room = 0;
            continue;
        }
        let lengths = offsets[first..=end].windows(2).map(|ends| (ends[1] - ends[0]) as usize);
        let turns = 2 + lengths.max().unwrap_or(0) / lanes + lanes.ilog2() as usize;
        let turns = turns * items.div_ceil(GROUP);
        match launches.last_mut() {
            Some((run, _)) if turns <= room => run.end += 1,
            _ => {
                launches.push((level..level + 1, 1));
                room = LONGEST_RUN;
            }
        }
        room = room.saturating_sub(turns);
    }
    launches
}

/// Enqueues the solve for b, which overwrites x. They must not overlap.
///
/// # Safety
/// `levels` and `rows` hold the arrays of the sweep that the schedule was made for.
pub unsafe fn solve<T: Scalar>(
    queue: &mut Queue,
    schedule: &Schedule,
    (levels, rows): (DeviceVector<[u32; 2]>, DeviceRows<T>),
    b: DeviceVector<T>,
    x: DeviceVector<T>,
) -> Result<()> {
    let (order, lengths) = (schedule.order, [b.len(), x.len()]);
    if lengths != [order; 2] {
        return Err(Error::refused(format!("vectors of {lengths:?} do not fit {order} equations")));
    }
    let group = 1 << GROUP.min(queue.context().info().max_work_group).ilog2();
    let built = queue.context().state::<Built<T>>();
    let kernel = match built.kernel.get() {
        Some(kernel) => kernel,
        None => {
            let kernel = declare::<T>(group)?;
            built.kernel.get_or_init(|| kernel)
        }
    };
    let arrays =
        (levels, rows.offsets, rows.columns, rows.values, rows.inverse_pivots, rows.places);
    for (run, items) in &schedule.launches {
        let arguments = (run.start, run.end, arrays, b.with_offset(), x.with_offset());
        queue.launch(kernel, Launch::groups(items.div_ceil(group), group), arguments)?;
    }
    Ok(())
}

/// A context's kernel for one type.
struct Built<T> {
    kernel: OnceLock<Kernel>,
    element: PhantomData<T>,
}

impl<T> Default for Built<T> {
    fn default() -> Self {
        Built { kernel: OnceLock::new(), element: PhantomData }
    }
}

fn declare<T: Scalar>(group: usize) -> Result<Kernel> {
    let program = Program::from_source(&format!("sweep_{}", T::NAME), include_str!("sweep.cl"))
        .define("SCALAR", T::OPENCL_NAME)
        .define("IS_COMPLEX", u8::from(T::IS_COMPLEX))
        .define("NEEDS_F64", u8::from(T::NEEDS_F64))
        .define("GROUP", group)
        .load()?;
    // SAFETY: a sweep's indices lie within its arrays and its order, which b and x have.
    Ok(unsafe { program.kernel("sweep") })
}
