//! How a product is cut into pieces. `gemm_pieces.cl` has the picture.

use quadriga_opencl::{Arguments, Error, Result};
use quadriga_tuning::Parameter::{Band, Cols, Depth, Persistent, Rows};
use quadriga_tuning::{Number, Sizes, Variant};

use crate::Part;

/// Kernels count pieces in 32 bits.
const MAX_TILES: usize = 1 << 30;
/// The last tiles are split into at most this many pieces for each compute unit.
const MAX_SPLIT_WAVES: usize = 4;
const MIN_SLICE_DEPTH: usize = 64;

// What splitting costs, in the multiplications that one compute unit does meanwhile. The figures
// are an H100's. A core is slower by about as much as its driver is.
/// For each entry of a piece: filling the pipeline, and writing the sums.
const PIECE_COST: f64 = 32.0;
/// Launching `gemm_sum`.
const SUM_COST: f64 = 1e6;
/// For each slice that it waits for, and each byte that it reads.
const SLICE_COST: f64 = 12e3;
const BYTE_COST: f64 = 15.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Schedule {
    cells: usize,
    height: usize,
    band: usize,
    /// The cells of all members.
    tiles: usize,
    /// The last of those, which are cut into slices.
    pub split: usize,
    pub slices: usize,
    slice_depth: usize,
    /// The most groups to launch.
    pub max_groups: usize,
}

impl Schedule {
    /// A group for each tile of `count` products.
    pub fn whole(variant: &Variant, sizes: Sizes, part: Part, count: usize) -> Result<Schedule> {
        let (down, across) = ((sizes.rows, variant.get(Rows)), (sizes.cols, variant.get(Cols)));
        let (cells, height) = match part {
            Part::Full => (tiles_along(down) * tiles_along(across), tiles_along(down)),
            Part::Lower => folded(down, across),
            Part::Upper => folded(across, down),
        };
        let tiles = cells.saturating_mul(count);
        if tiles > MAX_TILES {
            let Sizes { rows, cols, .. } = sizes;
            return Err(Error::refused(format!(
                "{count} products of {rows} x {cols} are too many for one launch; split the batch"
            )));
        }
        let band = variant.get(Band).max(1);
        let (split, slices, slice_depth, max_groups) = (0, 1, 0, usize::MAX);
        Ok(Schedule { cells, height, band, tiles, split, slices, slice_depth, max_groups })
    }

    /// Keeps all but `spare` of the compute units busy to the end.
    pub fn fit(
        mut self,
        (variant, number): (&Variant, Number),
        depth: usize,
        units: usize,
        spare: usize,
    ) -> Schedule {
        let units = units.saturating_sub(spare).max(1);
        if spare > 0 || variant.get(Persistent) == 1 {
            self.max_groups = units * variant.groups_per_unit(number);
        }
        let (last, area) = (self.tiles % units, variant.area() as f64);
        if last == 0 || depth < 2 * MIN_SLICE_DEPTH {
            return self;
        }
        let cost = |slices: usize| {
            let pieces = last * slices;
            let steps = (depth.div_ceil(slices) * number.parts().pow(2)) as f64;
            let bytes = (pieces * number.bytes()) as f64 * area / units as f64;
            let summing = SUM_COST + SLICE_COST * slices as f64 + BYTE_COST * bytes;
            pieces.div_ceil(units) as f64 * area * (steps + PIECE_COST)
                + if slices > 1 { summing } else { 0.0 }
        };
        let filling = (0..=MAX_SPLIT_WAVES).map(|waves| waves * units / last);
        let filling = filling.chain([2, 4].map(|share| units / last / share));
        let counts = filling.map(|slices| slices.clamp(1, depth / MIN_SLICE_DEPTH));
        match counts.min_by(|&a, &b| cost(a).total_cmp(&cost(b))) {
            Some(slices @ 2..) => self.with_slices(variant, depth, last, slices),
            _ => self,
        }
    }

    /// Cuts the last `split` tiles into at most `slices`, each of whole slabs.
    pub fn with_slices(self, variant: &Variant, depth: usize, split: usize, slices: usize) -> Self {
        let slice_depth = depth.div_ceil(slices).next_multiple_of(variant.get(Depth));
        Schedule { split, slices: depth.div_ceil(slice_depth), slice_depth, ..self }
    }

    pub fn groups(&self) -> usize {
        self.pieces().min(self.max_groups)
    }

    fn pieces(&self) -> usize {
        self.tiles + self.split * (self.slices - 1)
    }

    /// The last parameters of the kernels.
    pub fn arguments(&self) -> impl Arguments {
        let Schedule { cells, height, band, tiles, split, slices, slice_depth, .. } = *self;
        let order = (cells as i32, height as i32, band as i32);
        let pieces =
            ((tiles - split) as i32, slices as i32, slice_depth as i32, self.pieces() as i32);
        (order, pieces).bundled()
    }
}

/// A side's length, and that of a tile along it.
type Side = (usize, usize);

fn tiles_along((len, tile): Side) -> usize {
    len.div_ceil(tile)
}

/// The cells of a lower triangle, and the height of the rectangle that it is folded into.
fn folded(down: Side, across: Side) -> (usize, usize) {
    let (rows, cols) = (tiles_along(down), tiles_along(across));
    let column = |col: usize| rows - col * across.1 / down.1;
    let odd = cols % 2;
    let pairs = (0..cols / 2).map(|pair| column(odd + pair) + column(cols - 1 - pair));
    let height = pairs.max().unwrap_or(0);
    (odd * rows + cols / 2 * height, height)
}
