//! The one policy that cuts an algorithm's rectangles for the workers in use.
//!
//! Cores want many tasks of a few tiles each. A GPU wants few and large ones, since one tile fills
//! only a part of it: it gets whole trailing blocks if the matrix fits, and otherwise the largest
//! blocks of which a few fit at once. A distributed matrix is cut along its owners' edges.

use std::ops::Range;

use quadriga_runtime::{Capacity, DeviceCapacity, capacity};

use super::owners::Spacing;
use crate::{Element, Matrix, Runtime};

/// Rows and columns.
type Shape = (usize, usize);

/// The work is cut for the devices if they are this many times faster than all the cores.
pub(crate) const DOMINANCE: f64 = 3.0;
/// Kernels want tiles to start on multiples of this.
const SMALLEST_TILE: usize = 16;
/// The most rows and columns that a core updates in one task.
const TALLEST_BLOCK: usize = 2048;
const WIDEST_BLOCK: usize = 1024;

/// What an algorithm's largest operands look like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operands {
    Blocks,
    /// Columns at their full height, which row exchanges and reflections need.
    Columns(Method),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    Cholesky,
    Lu,
    Qr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cut {
    /// The side of a tile.
    pub tile: usize,
    /// The width of a tile of right-hand sides: less than `tile` where a device lacks the room.
    pub sides_tile: usize,
    /// The most tiles down and across one operand.
    rows: usize,
    cols: usize,
    /// The most tiles across one operand of right-hand sides.
    sides: usize,
    /// Blocks shrink until a step has about this many, so that no worker runs dry.
    blocks_wanted: usize,
    /// Whether the cores, and not a device, are to do most of the work.
    pub is_for_cores: bool,
    /// Whether the matrix is distributed. Its groups then keep their sizes to the end.
    pub is_for_ranks: bool,
    /// The columns that a factorisation finishes together, and whether the next of them are
    /// brought along meanwhile. `schedule.rs` explains both.
    pub slabs: Groups,
    pub is_paced: bool,
    /// The panels that one product may apply.
    pub depths: Groups,
    /// The share of a device that an update leaves to the panel beside it.
    pub spare: Share,
}

/// So many 128ths of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Share(usize);

impl Share {
    pub fn of(self, compute_units: u32) -> usize {
        self.0 * compute_units as usize / 128
    }
}

const ALL: Groups = Groups(usize::MAX);

impl Cut {
    pub fn new<T: Element>(runtime: &Runtime, order: usize, operands: Operands) -> Cut {
        let capacity = capacity(runtime, T::NEEDS_F64);
        Cut::for_capacity(&capacity, (order, order), size_of::<T>(), operands)
    }

    pub fn for_factoring<T: Element>(runtime: &Runtime, shape: Shape, method: Method) -> Cut {
        let capacity = capacity(runtime, T::NEEDS_F64);
        let cut = |operands| Cut::for_capacity(&capacity, shape, size_of::<T>(), operands);
        let (columns, blocks) = (cut(Operands::Columns(method)), cut(Operands::Blocks));
        // Cholesky can do without whole columns, where a small device would make them too narrow.
        let is_cramped = columns.is_for_cores || columns.tile < blocks.tile.min(256);
        if method == Method::Cholesky && is_cramped { blocks } else { columns }
    }

    /// The cut for the blocks of `matrix` if it is distributed, and otherwise this one.
    pub fn unless_distributed<T: Element>(self, matrix: &Matrix<T>) -> Cut {
        let Some((down, across)) = Spacing::of(matrix) else { return self };
        let tile = down.and(across).tile();
        Cut {
            tile,
            sides_tile: tile,
            rows: down.groups(tile, TALLEST_BLOCK).0,
            cols: across.groups(tile, WIDEST_BLOCK).0,
            sides: 1,
            is_for_cores: self.is_for_cores,
            is_for_ranks: true,
            ..Cut::for_cores(0, 1, Operands::Blocks)
        }
    }

    fn for_capacity(capacity: &Capacity, shape: Shape, element: usize, operands: Operands) -> Cut {
        let is_dominant = |flops: f64| flops >= DOMINANCE * capacity.core_flops;
        let devices: Vec<_> = capacity.devices.iter().filter(|d| is_dominant(d.flops)).collect();
        let memory = devices.iter().map(|device| device.memory as usize / element).min();
        let buffer = devices.iter().map(|device| device.max_buffer as usize / element).min();
        let for_devices = memory.zip(buffer).map(|(memory, buffer)| {
            Cut::for_devices((shape.0.max(1), shape.1), devices.len(), memory, buffer, operands)
        });
        let for_cores = Cut::for_cores(shape.1, capacity.cores.max(1), operands);
        // Tiles that a tiny cap forces would be slower anywhere than the cores' own.
        for_devices.filter(|cut| capacity.cores == 0 || cut.tile >= 64).unwrap_or(for_cores)
    }

    pub(super) fn for_cores(order: usize, cores: usize, operands: Operands) -> Cut {
        // A panel of whole columns is one task on one core, so it is kept narrower. So are QR's
        // updates, of which there is only one for each column of tiles.
        let (narrowest, widest) = match operands {
            Operands::Blocks => (128, 512),
            Operands::Columns(Method::Qr) => (64, 192),
            Operands::Columns(_) => (128, 256),
        };
        let tile = (order / (8 * cores.isqrt())).next_multiple_of(64).clamp(narrowest, widest);
        let (rows, cols) = (TALLEST_BLOCK / tile, WIDEST_BLOCK / tile);
        Cut {
            tile,
            sides_tile: tile,
            rows,
            cols,
            sides: cols,
            blocks_wanted: 4 * cores,
            is_for_cores: true,
            is_for_ranks: false,
            slabs: ALL,
            is_paced: false,
            depths: Groups(1),
            spare: Share(0),
        }
    }

    /// `memory` and `buffer` are in elements.
    fn for_devices(
        (height, width): Shape,
        devices: usize,
        memory: usize,
        buffer: usize,
        operands: Operands,
    ) -> Cut {
        // The tile, the most tiles in a slab of a matrix that fits, and the room for a panel. They
        // were measured on an H100. Cholesky's panels are a smaller share of a larger matrix.
        let tile = |count: usize, most| (width / count).next_power_of_two().clamp(256, most);
        let (widest, slab, spare) = match operands {
            Operands::Blocks => (tile(8, 1024), 1, 4),
            Operands::Columns(Method::Cholesky) => {
                (tile(4, 1024), 1, ((1 << 18) / height).clamp(4, 16))
            }
            Operands::Columns(Method::Lu | Method::Qr) => (tile(4, 512), 8, 32),
        };
        // An update has three operands, and the next one's should arrive meanwhile.
        let budget = buffer.min(memory / 4);
        let is_resident = (height + 4).saturating_mul(width) <= buffer.min(memory / 4 * 3);
        let fitting = |side: usize| 1 << side.clamp(SMALLEST_TILE, widest).ilog2();
        let (tile, rows, cols) = match operands {
            _ if is_resident => (widest, usize::MAX, usize::MAX),
            Operands::Blocks => {
                let tile = fitting(budget.isqrt());
                (tile, budget.isqrt() / tile, budget.isqrt() / tile)
            }
            // The wider the slab that stays, the fewer times the panels pass.
            Operands::Columns(_) => {
                let tile = fitting(budget / height);
                (tile, usize::MAX, buffer.min(memory / 2) / (height + 4) / tile)
            }
        };
        let (rows, cols) = (rows.max(1), cols.max(1));
        let columns_in_budget = (budget / height.min(rows.saturating_mul(tile))).max(1);
        let sides_tile = tile.min(columns_in_budget);
        let is_paced = is_resident && devices == 1;
        Cut {
            tile,
            sides_tile,
            rows,
            cols,
            sides: cols.min(columns_in_budget / sides_tile),
            blocks_wanted: if devices == 1 { 1 } else { 8 * devices },
            is_for_cores: false,
            is_for_ranks: false,
            slabs: match operands {
                _ if is_paced => Groups(slab.min(width.div_ceil(4 * tile)).max(1)),
                Operands::Columns(_) if devices == 1 => Groups(cols),
                _ => ALL,
            },
            is_paced,
            depths: if is_resident { ALL } else { Groups(1) },
            spare: Share(if devices == 1 { spare } else { 0 }),
        }
    }

    /// Groups for the inner side of a product.
    pub fn inner(&self) -> Groups {
        Groups(self.cols)
    }

    pub fn is_for_one_device(&self) -> bool {
        self.blocks_wanted == 1
    }

    /// Groups for the rows and for the columns of a rectangle of this many tiles.
    pub fn groups(&self, rows: usize, cols: usize) -> (Groups, Groups) {
        let (mut down, mut across) = (self.rows, self.cols);
        while !self.is_for_ranks && rows.div_ceil(down) * cols.div_ceil(across) < self.blocks_wanted
        {
            match (down.min(rows), across.min(cols)) {
                (..=1, ..=1) => break,
                (tall, wide) if tall > wide => down = tall.div_ceil(2),
                (_, wide) => across = wide.div_ceil(2),
            }
        }
        (Groups(down), Groups(across))
    }

    /// Groups for the `tiles` of a triangle that one tile of `sides` columns of right-hand sides
    /// meets. They lie down a column of it, or else across a row.
    pub fn couplings(&self, tiles: usize, sides: usize, lie_across: bool) -> Groups {
        let (down, across) = self.groups(tiles, sides);
        if self.is_for_ranks && lie_across { across } else { down }
    }

    /// Groups for the columns of right-hand sides with this many columns of tiles.
    pub fn sides(&self, cols: usize) -> Groups {
        Groups(self.sides.min((2 * cols).div_ceil(self.blocks_wanted)).max(1))
    }
}

/// How C ← A B is cut.
pub(crate) struct ProductCut {
    pub tile: usize,
    pub rows: Groups,
    pub cols: Groups,
    pub inner: Groups,
    /// How many blocks of C, down and across, are summed together.
    pub panel: (usize, usize),
    /// The matrices pass through a device that cannot hold them.
    pub is_streamed: bool,
}

impl ProductCut {
    /// The three matrices have `elements` together, and C has this shape.
    pub fn new<T: Element>(runtime: &Runtime, elements: usize, shape: (usize, usize)) -> Self {
        // As for one square matrix as large as the three.
        let cut = Cut::new::<T>(runtime, elements.isqrt(), Operands::Blocks);
        let (tile, capacity) = (cut.tile, capacity(runtime, T::NEEDS_F64));
        // A and B pass once for each panel of C, so its eight blocks get two thirds of the memory.
        let block_bytes = |device: &DeviceCapacity| (device.memory / 12).min(device.max_buffer);
        let side = capacity.devices.iter().map(block_bytes).min();
        match side.map(|bytes| (bytes as usize / size_of::<T>()).isqrt()) {
            Some(side @ SMALLEST_TILE..) if cut.rows != usize::MAX && cut.blocks_wanted == 1 => {
                ProductCut::streamed(side, tile, shape)
            }
            _ => {
                let (rows, cols) = cut.groups(shape.0.div_ceil(tile), shape.1.div_ceil(tile));
                let inner = Groups(cut.rows);
                ProductCut { tile, rows, cols, inner, panel: (2, 1), is_streamed: false }
            }
        }
    }

    /// From the owners' edges along C's rows and columns and the inner side. All of C is one panel, so
    /// each slice of A and of B goes to a rank once.
    pub(super) fn for_ranks([rows, cols, inner]: [Spacing; 3]) -> Self {
        let tile = rows.and(cols).and(inner).tile();
        ProductCut {
            tile,
            rows: rows.groups(tile, TALLEST_BLOCK),
            cols: cols.groups(tile, WIDEST_BLOCK),
            inner: inner.groups(tile, WIDEST_BLOCK),
            panel: (usize::MAX, usize::MAX),
            is_streamed: false,
        }
    }

    /// Blocks of C are square, so that slices of A and of B can take each other's buffers.
    fn streamed(side: usize, widest: usize, (rows, cols): (usize, usize)) -> Self {
        let tile = 1 << (side / 4).clamp(SMALLEST_TILE, widest).ilog2();
        let side = side / tile;
        let even = |len: usize| {
            let tiles = len.div_ceil(tile).max(1);
            Groups(tiles.div_ceil(tiles.div_ceil(side)))
        };
        let inner = Groups((side / 4).max(1));
        ProductCut {
            tile,
            rows: even(rows),
            cols: even(cols),
            inner,
            panel: (4, 2),
            is_streamed: true,
        }
    }
}

/// How many tiles go together along one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Groups(pub(super) usize);

impl Groups {
    /// Splits `tiles` at multiples of the size, so that a later step's blocks lie inside an earlier
    /// step's and find their memory on a device.
    pub fn of(self, tiles: Range<usize>) -> impl Iterator<Item = Range<usize>> + Clone {
        let from = move |start: usize| {
            let end = (start - start % self.0).saturating_add(self.0).min(tiles.end);
            (start < end).then_some(start..end)
        };
        std::iter::successors(from(tiles.start), move |group| from(group.end))
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    fn cut(cores: usize, flops: f64, memory: u64, order: usize, operands: Operands) -> Cut {
        let devices = vec![DeviceCapacity { flops, memory, max_buffer: memory }];
        let capacity = Capacity { cores, core_flops: cores as f64 * 2e10, devices };
        Cut::for_capacity(&capacity, (order, order), 8, operands)
    }

    #[test]
    fn a_fast_device_gets_whole_blocks_and_a_slow_one_changes_nothing() {
        let (rows, _) = cut(16, 2e13, 1 << 36, 16384, Operands::Blocks).groups(31, 31);
        assert!(rows.of(1..32).eq(std::iter::once(1..32)));
        let beside_slow = cut(16, 1e10, 1 << 20, 16384, Operands::Blocks);
        assert_eq!(beside_slow, Cut::for_cores(16384, 16, Operands::Blocks));
    }

    #[test]
    fn three_operands_fit_under_any_cap_that_holds_the_narrowest_columns() {
        for order in [300, 1030, 3081, 17758, 100_000] {
            let cap = order * order * 8 / 4;
            let blocks = cut(0, 1e10, cap as u64, order, Operands::Blocks);
            assert!(3 * blocks.rows * blocks.cols * blocks.tile.pow(2) * 8 <= cap);
            let columns = cut(0, 1e10, cap as u64, order, Operands::Columns(Method::Lu));
            assert!(order * (columns.cols + 2) * columns.tile * 8 <= cap);
        }
    }

    #[test]
    fn right_hand_sides_fit_beside_the_factors_under_every_larger_cap() {
        for order in [1, 17, 100, 280, 1030, 5000] {
            let caps = std::iter::successors(Some(48 * order), |cap| Some(cap + cap / 50 + 1));
            for cap in caps.take_while(|&cap| cap < 1 << 28) {
                for operands in [Operands::Blocks, Operands::Columns(Method::Qr)] {
                    let cut = cut(0, 1e10, 8 * cap as u64, order, operands);
                    // A block of B with the solved tiles above it, and the factor's share.
                    let height = order.min(cut.rows.saturating_add(1).saturating_mul(cut.tile));
                    let width = cut.sides * cut.sides_tile + cut.tile.min(order);
                    assert!(height * width <= cap, "order {order}, cap {cap}: {cut:?}");
                }
            }
        }
    }

    #[test]
    fn groups_stay_aligned_as_the_range_shrinks() {
        assert_eq!(Groups(4).of(3..10).collect::<Vec<_>>(), [3..4, 4..8, 8..10]);
        assert_eq!(Groups(4).of(5..5).count(), 0);
    }
}
