//! Cuts a pass into groups, and enqueues its skeleton once or a few times.

use quadriga_opencl::{DeviceVector, ErasedVector, Launch, Queue, Result};
use smallvec::SmallVec;

use super::parameters::{self, Arguments};
use super::programs::Fused;
use super::space::{Operand, Skeleton, Space, Step};
use super::tuning::Geometry;

const CACHE_LINE_BYTES: u64 = 128;

pub(super) struct Launcher<'a> {
    pub space: &'a Space<'a>,
    pub fused: &'a Fused,
    pub buffers: &'a [ErasedVector<'a>],
}

/// How lines of one length are cut into tiles. `lines.cl` has the picture.
#[derive(Clone, Copy)]
struct Level {
    length: u64,
    abreast_bits: u32,
    place_bits: u32,
    chunks: u64,
    /// Where its points lie among the partials, unless they are the formula's values.
    from: Option<u64>,
    /// Where its chunks' results lie among the partials.
    to: u64,
}

impl<'a> Launcher<'a> {
    pub fn run(&self, queue: &mut Queue) -> Result<()> {
        match self.space.skeleton {
            Skeleton::Store => self.store(queue),
            Skeleton::Transpose => self.transpose(queue),
            Skeleton::Reduce | Skeleton::Scan => self.along_lines(queue),
        }
    }

    fn store(&self, queue: &mut Queue) -> Result<()> {
        let (points, geometry) = (self.space.count(0), self.fused.geometry);
        let early = self.misalignment();
        let mut arguments = self.arguments();
        arguments.count(points);
        arguments.uint(early);
        arguments.uint(self.is_aligned(early));
        let group_points = (geometry.cells() * geometry.lanes) as u64;
        self.launch(queue, (points + u64::from(early)).div_ceil(group_points), &arguments)
    }

    /// How many elements of its cache line precede the first output, if that is one dense vector.
    fn misalignment(&self) -> u32 {
        let is_vector =
            |output: &&Operand<'_>| self.space.axes.len() == 1 && output.step == Step::One;
        self.space.outputs().next().filter(is_vector).map_or(0, |output| {
            let line = CACHE_LINE_BYTES / output.ty.size() as u64;
            (parameters::start(self.space, output, self.buffers) % line) as u32
        })
    }

    fn transpose(&self, queue: &mut Queue) -> Result<()> {
        let [planes, height, width] = [0, 1, 2].map(|range| self.space.count(range));
        let area_bits = self.fused.geometry.cells().ilog2();
        let tallest = (area_bits / 2).max(area_bits.saturating_sub(bits_for(width)));
        let height_bits = bits_for(height).min(tallest);
        let down = height.div_ceil(1 << height_bits);
        let across = width.div_ceil(1 << (area_bits - height_bits));
        let mut arguments = self.arguments();
        arguments.count(height);
        arguments.count(width);
        arguments.uint(height_bits);
        arguments.divisor(down);
        arguments.divisor(across);
        self.launch(queue, planes * down * across, &arguments)
    }

    fn along_lines(&self, queue: &mut Queue) -> Result<()> {
        let (levels, is_scan) = (self.levels(), self.space.skeleton == Skeleton::Scan);
        let (last, earlier) = levels.split_last().expect("there is a first level");
        let words = (last.to as usize * self.fused.geometry.cell_bytes).div_ceil(size_of::<u64>());
        queue.with_temporary(words.max(1), |queue, scratch| {
            if !is_scan {
                return levels.iter().try_for_each(|level| self.sweep(queue, level, scratch, None));
            }
            earlier.iter().try_for_each(|level| self.sweep(queue, level, scratch, Some(true)))?;
            levels.iter().rev().try_for_each(|level| self.sweep(queue, level, scratch, Some(false)))
        })
    }

    /// The formula's level, then those of the partial results, until a line is one chunk.
    fn levels(&self) -> SmallVec<[Level; 4]> {
        let (space, lines) = (self.space, self.space.count(0));
        let mut levels = SmallVec::new();
        let mut level = self.level(space.count(1), space.lines_abreast(), None, 0);
        while level.chunks > 1 {
            levels.push(level);
            // Nothing follows a scan's last chunk, so it needs no total.
            let length = level.chunks - u64::from(space.skeleton == Skeleton::Scan);
            level = self.level(length, lines, Some(level.to), level.to + length * lines);
        }
        levels.push(level);
        levels
    }

    fn level(&self, length: u64, abreast: u64, from: Option<u64>, to: u64) -> Level {
        let geometry @ Geometry { lanes, .. } = self.fused.geometry;
        let (slot_bits, runs) = (geometry.cells().ilog2(), length.div_ceil(lanes as u64).max(1));
        let abreast_bits = bits_for(abreast).min(geometry.abreast.ilog2()).min(slot_bits);
        let place_bits = bits_for(runs).min(slot_bits - abreast_bits);
        Level { length, abreast_bits, place_bits, chunks: runs.div_ceil(1 << place_bits), from, to }
    }

    /// One launch over a level. Only a scan says whether it `is_totalling`.
    fn sweep(
        &self,
        queue: &mut Queue,
        level: &Level,
        scratch: DeviceVector<'_, u64>,
        is_totalling: Option<bool>,
    ) -> Result<()> {
        let lines = self.space.count(0);
        let tiles_abreast = lines.div_ceil(self.fused.geometry.cells() as u64 >> level.place_bits);
        let mut arguments = self.arguments();
        arguments.count(lines);
        arguments.count(level.length);
        arguments.uint(level.abreast_bits);
        arguments.uint(level.place_bits);
        arguments.divisor(tiles_abreast);
        arguments.uint(self.is_aligned(0));
        arguments.list.push_base(scratch.into());
        arguments.count(level.from.unwrap_or(0));
        arguments.count(level.to);
        arguments.uint(level.from.is_some());
        is_totalling.into_iter().for_each(|flag| arguments.uint(flag));
        let chunks = level.chunks - u64::from(is_totalling == Some(true));
        self.launch(queue, chunks * tiles_abreast, &arguments)
    }

    fn is_aligned(&self, early: u32) -> bool {
        let geometry = self.fused.geometry;
        let start = |operand: &Operand<'_>| {
            parameters::start(self.space, operand, self.buffers).wrapping_sub(early.into())
        };
        self.space.is_aligned(geometry.lanes, start, |ty| geometry.vector_len(ty))
    }

    fn arguments<'b>(&self) -> Arguments<'b>
    where
        'a: 'b,
    {
        parameters::arguments(self.space, self.buffers)
    }

    fn launch(&self, queue: &mut Queue, groups: u64, arguments: &Arguments<'_>) -> Result<()> {
        let size = Launch::groups(groups as usize, self.fused.geometry.group);
        queue.launch(&self.fused.kernel, size, &arguments.list)
    }
}

/// The fewest bits that can number `count` things.
fn bits_for(count: u64) -> u32 {
    count.next_power_of_two().ilog2()
}
