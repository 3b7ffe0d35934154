//! Walks over the points of a pass in blocks.
//!
//! An axis is *folded* if it is reduced or scanned, and *kept* otherwise. A block is a box with an
//! extent on each axis, packed densely in a register. The blocks that share a range of kept points
//! come one after another, and cover the folded points in row-major order.

use smallvec::smallvec;

use super::tiling::Tiling;
use crate::{Layout, PerAxis};

/// Whether and how a stream's layout matters to the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Traffic {
    /// A position, or something that has one element for each kept point.
    Slight,
    Read,
    Written,
}

/// A layout that the sweep follows: that of a load, a position, an output or a carry.
pub(super) struct Stream {
    pub layout: Layout,
    pub traffic: Traffic,
}

/// The axes of a pass, as few as can be, with the kept ones first and in the order of memory.
pub(super) struct Space {
    pub shape: PerAxis<usize>,
    pub kept: usize,
    pub streams: Vec<Stream>,
}

impl Space {
    /// Strides that a stream lacks, at the end, are zero.
    pub fn new(shape: &[usize], kept: usize, mut streams: Vec<Stream>) -> Space {
        let stride = |stream: &Stream, axis: usize| *stream.layout.strides.get(axis).unwrap_or(&0);
        let mut axes: PerAxis<usize> = (0..shape.len()).filter(|&axis| shape[axis] > 1).collect();
        let kept_axes = axes.partition_point(|&axis| axis < kept);
        axes[..kept_axes].sort_by_key(|&axis| {
            let distance =
                |s: &Stream| u128::from(stride(s, axis).unsigned_abs()) * s.traffic as u128;
            std::cmp::Reverse(streams.iter().map(distance).sum::<u128>())
        });

        let (mut lens, mut innermost) = (PerAxis::new(), PerAxis::new());
        for axis in axes {
            let continues = |outer: usize| {
                let span = |stream| stride(stream, axis).wrapping_mul(shape[axis] as i64);
                (outer < kept) == (axis < kept)
                    && streams.iter().all(|s| stride(s, outer) == span(s))
            };
            let outer_len = match innermost.last() {
                Some(&outer) if continues(outer) => innermost.pop().and(lens.pop()),
                _ => None,
            };
            lens.push(outer_len.unwrap_or(1) * shape[axis]);
            innermost.push(axis);
        }
        for stream in &mut streams {
            stream.layout.strides = innermost.iter().map(|&axis| stride(stream, axis)).collect();
        }
        Space { shape: lens, kept: innermost.partition_point(|&axis| axis < kept), streams }
    }
}

/// A block seen by a reduction or a scan: `rows` runs of `items`, each `width` elements wide.
#[derive(Clone, Copy)]
pub(super) struct Fold {
    pub rows: usize,
    pub items: usize,
    pub width: usize,
}

/// The current block.
pub(super) struct Sweep {
    pub space: Space,
    tiling: Tiling,
    start: PerAxis<usize>,
    pub extent: PerAxis<usize>,
    /// The strides of the block in a register.
    pub packed: PerAxis<i64>,
    pub len: usize,
    /// Whether the extents differ from the previous block's.
    pub reshaped: bool,
}

impl Sweep {
    /// Starts at the first block.
    pub fn new(space: Space, tiling: Tiling) -> Sweep {
        let rank = space.shape.len();
        let (start, packed, extent) = (smallvec![0; rank], smallvec![0; rank], tiling.tile.clone());
        let mut sweep = Sweep { space, tiling, start, extent, packed, len: 0, reshaped: true };
        sweep.pack();
        sweep
    }

    /// Moves to the next block, if there is one.
    pub fn advance(&mut self) -> bool {
        self.reshaped = false;
        for axis in (0..self.start.len()).rev() {
            let (len, tile) = (self.space.shape[axis], self.tiling.tile[axis]);
            let start = if len - self.start[axis] > tile { self.start[axis] + tile } else { 0 };
            let extent = tile.min(len - start);
            self.reshaped |= extent != self.extent[axis];
            (self.start[axis], self.extent[axis]) = (start, extent);
            if start > 0 {
                if self.reshaped {
                    self.pack();
                }
                return true;
            }
        }
        false
    }

    fn pack(&mut self) {
        let rank = self.extent.len();
        let split = if self.tiling.across { self.space.kept } else { 0 };
        self.len = 1;
        for axis in (0..split).rev().chain((split..rank).rev()) {
            self.packed[axis] = self.len as i64;
            self.len *= self.extent[axis];
        }
    }

    pub fn strides(&self, stream: usize) -> &[i64] {
        &self.space.streams[stream].layout.strides
    }

    /// Where the block starts in a stream.
    pub fn offset(&self, stream: usize) -> i64 {
        let layout = &self.space.streams[stream].layout;
        let steps = self.start.iter().zip(&layout.strides);
        steps.fold(layout.offset, |sum, (&at, &s)| sum.wrapping_add(s.wrapping_mul(at as i64)))
    }

    /// Whether the block lies in a stream just as it would in a register.
    pub fn is_packed(&self, stream: usize) -> bool {
        let mut axes = self.extent.iter().zip(&self.packed).zip(self.strides(stream));
        axes.all(|((&extent, packed), stride)| extent == 1 || packed == stride)
    }

    /// The extents of the kept axes.
    pub fn kept_extent(&self) -> &[usize] {
        &self.extent[..self.space.kept]
    }

    pub fn fold(&self) -> Fold {
        let kept: usize = self.kept_extent().iter().product();
        let (rows, width) = if self.tiling.across { (1, kept) } else { (kept, 1) };
        Fold { rows, items: self.extent[self.space.kept..].iter().product(), width }
    }

    /// Whether this block is the first for its kept points.
    pub fn opens_fold(&self) -> bool {
        self.start[self.space.kept..].iter().all(|&start| start == 0)
    }

    /// Whether this block is the last for its kept points.
    pub fn closes_fold(&self) -> bool {
        let mut folded = self.space.kept..self.start.len();
        folded.all(|axis| self.start[axis] + self.extent[axis] == self.space.shape[axis])
    }
}
