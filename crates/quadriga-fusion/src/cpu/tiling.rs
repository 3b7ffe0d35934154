//! Chooses the shape of the blocks.

use std::ops::Range;

use smallvec::smallvec;

use super::sweep::{Space, Traffic};
use crate::PerAxis;

/// The part of the first-level cache that registers may take.
const REGISTER_BYTES: usize = 24 << 10;
/// Fewer points would not repay the cost of starting each operation.
const FEWEST_POINTS: usize = 512;
/// A tree's upper levels cost as much in a small block as in a large one.
const FEWEST_FOLDED_POINTS: usize = 2048;
const MOST_POINTS: usize = 4096;
/// A transposed operand is read in runs of this many elements.
const TRANSPOSED_RUN: usize = 64;
/// A run this long fills a cache line and a vector.
const SHORTEST_RUN: usize = 16;
/// Shorter rows are reduced faster by turning them into columns.
const SHORTEST_ROW: usize = 32;
/// The most that registers may take when a block must span whole rows of a transposed operand.
const PANEL_BYTES: usize = 8 << 20;

pub(super) struct Tiling {
    /// The extents of a whole block.
    pub tile: PerAxis<usize>,
    /// Whether the kept axes are innermost in a register, so that a fold combines whole vectors.
    pub across: bool,
}

impl Tiling {
    pub fn new(space: &Space, bytes_per_point: usize) -> Tiling {
        let rank = space.shape.len();
        let points =
            1 << (REGISTER_BYTES / bytes_per_point).clamp(FEWEST_POINTS, MOST_POINTS).ilog2();
        let mut tiling = Tiling { tile: smallvec![1; rank], across: false };
        if space.kept == rank {
            tiling.cut_freely(space, points);
        } else {
            tiling.cut_for_fold(
                space,
                points.max(FEWEST_FOLDED_POINTS),
                PANEL_BYTES / bytes_per_point,
            );
        }
        tiling
    }

    fn cut_freely(&mut self, space: &Space, points: usize) {
        let rank = space.shape.len();
        let Some(near) =
            (0..rank.saturating_sub(1)).rfind(|&axis| is_nearer(space, axis, rank - 1))
        else {
            self.fill(space, 0..rank, points);
            return;
        };
        let run = space.shape[near].min(TRANSPOSED_RUN);
        let inner = self.fill(space, near + 1..rank, MOST_POINTS / run);
        self.fill(space, 0..near + 1, MOST_POINTS / inner);
    }

    fn cut_for_fold(&mut self, space: &Space, mut points: usize, panel_points: usize) {
        let (kept, folded) = (0..space.kept, space.kept..space.shape.len());
        let last = folded.end - 1;
        let row: usize = space.shape[folded.clone()].iter().product();
        let columns = kept.clone().next_back().filter(|&axis| is_nearer(space, axis, last));
        if let Some(axis) = columns {
            self.across = space.shape[axis] >= SHORTEST_RUN && !is_nearer(space, last, axis);
            let most = if self.across { points } else { space.shape[axis].min(SHORTEST_RUN) };
            let side_by_side = self.fill(space, kept.clone(), most);
            let points = if self.across { points } else { MOST_POINTS };
            let items = self.fill(space, folded, 1 << (points / side_by_side).ilog2());
            self.fill(space, kept, points / items);
            return;
        }
        if folded.len() > 1 && is_nearer(space, last - 1, last) {
            // The order of a fold is fixed, so only whole rows can share a block.
            points = points.max(space.shape[last].saturating_mul(SHORTEST_RUN).min(panel_points));
        }
        let items = self.fill(space, folded, points);
        let rows = self.fill(space, kept, points / items);
        self.across = row < SHORTEST_ROW && !row.is_power_of_two() && rows >= SHORTEST_RUN / 2;
    }

    /// Gives `axes` at most `points`, innermost first, so that the block is a range of their
    /// row-major order. Returns how many they took.
    fn fill(&mut self, space: &Space, axes: Range<usize>, points: usize) -> usize {
        let mut taken = 1;
        for axis in axes.rev() {
            self.tile[axis] = space.shape[axis].min(points / taken);
            taken *= self.tile[axis];
        }
        taken
    }
}

/// Whether a step along `axis` is shorter than one along `other` in some stream that moves on both.
fn is_nearer(space: &Space, axis: usize, other: usize) -> bool {
    space.streams.iter().filter(|stream| stream.traffic != Traffic::Slight).any(|stream| {
        let strides = &stream.layout.strides;
        strides[axis] != 0 && strides[axis].unsigned_abs() < strides[other].unsigned_abs()
    })
}
