//! How work is cut into groups, for a device and then for one class of passes on it.

use quadriga_opencl::{DeviceInfo, DeviceKind};

use super::space::{Skeleton, Space, Step};
use crate::{Op, Type};

/// The widest vector that is loaded or stored at once.
const VECTOR_BYTES: usize = 16;

/// The most operations in a kernel's unrolled copies of its formula, which bounds the build time.
const UNROLLED_OPERATIONS: usize = 768;

/// The most points in a run, and runs in a batch.
const LONGEST_UNROLLING: usize = 16;

/// The most runs in a tile of lines: `scan.cl` looks through four levels of eight.
const MOST_SLOTS: usize = 4096;

/// The local memory of a group on a typical GPU.
const USUAL_LOCAL_BYTES: usize = 48 << 10;

/// What one skeleton aims for. Each is a power of two, and shrinks where a pass needs that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    /// The items in a group.
    pub group: usize,
    /// The bytes of the widest operand in a run of consecutive points.
    pub run_bytes: usize,
    /// The bytes that an item loads before it uses any.
    pub batch_bytes: usize,
    /// The batches that an item works through.
    pub turns: usize,
}

/// How a device runs passes. Nothing here changes the result of a store or a reduction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// For stores.
    pub store: Tiling,
    /// For stores with transposed inputs, which have no runs.
    pub transpose: Tiling,
    /// For reductions.
    pub reduce: Tiling,
    /// For scans.
    pub scan: Tiling,
    /// The most columns that a group reduces or scans side by side: a power of two.
    pub abreast: usize,
    /// Whether to count in 64 bits even where 32 would do.
    pub always_wide: bool,
}

impl Tuning {
    /// For any GPU.
    pub const PARALLEL: Tuning = Tuning {
        store: Tiling { group: 256, run_bytes: 16, batch_bytes: 16, turns: 1 },
        transpose: Tiling { group: 256, run_bytes: 1, batch_bytes: 32, turns: 2 },
        reduce: Tiling { group: 256, run_bytes: 16, batch_bytes: 128, turns: 1 },
        scan: Tiling { group: 256, run_bytes: 16, batch_bytes: 64, turns: 1 },
        abreast: 32,
        always_wide: false,
    };

    /// For NVIDIA's GPUs, whose compiler fits any kernel to a large group. Measured on an H100.
    pub const NVIDIA: Tuning = Tuning {
        store: Tiling { group: 512, ..Tuning::PARALLEL.store },
        transpose: Tiling { group: 512, ..Tuning::PARALLEL.transpose },
        scan: Tiling { group: 512, batch_bytes: 128, ..Tuning::PARALLEL.scan },
        ..Tuning::PARALLEL
    };

    /// For a CPU's driver: a group is one item, which loops over a block and needs no barrier.
    pub const SERIAL: Tuning = Tuning {
        store: Tiling { group: 1, run_bytes: 32, batch_bytes: 32, turns: 512 },
        transpose: Tiling { group: 1, run_bytes: 1, batch_bytes: 16, turns: 256 },
        reduce: Tiling { group: 1, run_bytes: 32, batch_bytes: 32, turns: 1024 },
        scan: Tiling { group: 1, run_bytes: 32, batch_bytes: 32, turns: 512 },
        abreast: 64,
        always_wide: false,
    };

    /// The one that a device starts with.
    pub fn for_device(device: &DeviceInfo) -> Tuning {
        match device.kind {
            // On a CPU, rusticl makes vectors of a group's items, and cuts long loops off.
            DeviceKind::Cpu if device.platform != "rusticl" => Tuning::SERIAL,
            _ if device.nvidia_capability.is_some() => Tuning::NVIDIA,
            _ => Tuning::PARALLEL,
        }
    }
}

/// A program's tunables, named as in its skeleton. Each is a power of two.
#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub group: usize,
    pub lanes: usize,
    pub batch: usize,
    pub turns: usize,
    /// The most lines side by side.
    pub abreast: usize,
    /// The size of a cell of local memory, or of a partial result, with any padding.
    pub cell_bytes: usize,
}

impl Geometry {
    /// Depends on the space's class alone.
    pub fn new(space: &Space<'_>, tuning: &Tuning, device: Option<&DeviceInfo>) -> Geometry {
        let turned = || space.loads().filter(|load| load.step == Step::Turned);
        let results = || struct_bytes(space.outputs().map(|output| output.ty.size()));
        let (tiling, fewest_lanes, cell_bytes) = match space.skeleton {
            Skeleton::Store => (tuning.store, 1, 0),
            Skeleton::Transpose => {
                (tuning.transpose, 1, struct_bytes(turned().map(|it| it.ty.size())))
            }
            // A run of two makes every launch shorten the lines.
            Skeleton::Reduce => (tuning.reduce, 2, results()),
            Skeleton::Scan => (tuning.scan, 2, results()),
        };
        let moving = || space.in_memory().filter(|operand| operand.step != Step::Zero);
        let widest = moving().map(|operand| operand.ty.size()).max().unwrap_or(4);
        let loaded = space.loads().filter(|load| load.step != Step::Zero);
        let point_bytes = loaded.map(|load| load.ty.size()).sum::<usize>().max(widest);

        let copies = (UNROLLED_OPERATIONS / operations(space)).max(1);
        let fit = |wanted: usize| power_of_two(wanted.clamp(1, LONGEST_UNROLLING));
        // Longer runs spread the cost of passing several results through local memory.
        let has_several = space.skeleton == Skeleton::Reduce && space.pass.outputs.len() > 1;
        let run_bytes = if has_several { 2 * tiling.run_bytes } else { tiling.run_bytes };
        let lanes = match space.skeleton {
            Skeleton::Transpose => 1,
            _ => fit((run_bytes / widest).min(copies)).max(fewest_lanes),
        };
        let batch = fit((tiling.batch_bytes / point_bytes).min(copies) / lanes);
        let limit = |device: &DeviceInfo| device.max_work_group.min(device.max_work_items[0]);
        let group = device.map_or(usize::MAX, limit).min(tiling.group);
        let (group, turns, abreast) = (power_of_two(group), tiling.turns, tuning.abreast);
        let mut geometry = Geometry { group, lanes, batch, turns, abreast, cell_bytes };

        // The last quarter is left for padding, and for the driver.
        let local_bytes = device.map_or(USUAL_LOCAL_BYTES, |device| device.local_memory as usize);
        let room = (local_bytes / 4 * 3).checked_div(cell_bytes);
        let most = if fewest_lanes > 1 { MOST_SLOTS } else { usize::MAX };
        while geometry.cells() > room.map_or(most, |room| room.clamp(1, most)) {
            let Geometry { turns, batch, group, .. } = &mut geometry;
            let first_to_shrink = [turns, batch].into_iter().find(|size| **size > 1);
            *first_to_shrink.unwrap_or(group) /= 2;
        }
        geometry
    }

    /// The runs that a group takes.
    pub fn cells(&self) -> usize {
        self.group * self.batch * self.turns
    }

    /// How many elements of a run make one vector.
    pub fn vector_len(&self, ty: Type) -> usize {
        self.lanes.min(VECTOR_BYTES / ty.size())
    }
}

/// A rough count of instructions in one copy of the formula and its merge.
fn operations(space: &Space<'_>) -> usize {
    let weight = |op| match op {
        Op::Function(_) | Op::Pow | Op::Rem | Op::Hypot | Op::Atan2 | Op::RandomBits => 16,
        Op::Div | Op::Sqrt => 4,
        _ => 1,
    };
    let formula = &space.pass.formula;
    formula.nodes().iter().map(|node| weight(node.op)).sum::<usize>() + 4 * space.operands.len()
}

/// The size of a C struct with fields of these sizes, largest first.
pub(super) fn struct_bytes(fields: impl Iterator<Item = usize>) -> usize {
    let (sum, widest) = fields.fold((0, 1), |(sum, widest), size| (sum + size, size.max(widest)));
    sum.next_multiple_of(widest)
}

fn power_of_two(at_most: usize) -> usize {
    1 << at_most.max(1).ilog2()
}
