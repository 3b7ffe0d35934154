//! Fits an algorithm's tiles to the blocks of distributed matrices, and chooses such blocks.
//!
//! Every rank must cut alike, whatever its own workers. So the cut follows from the blocks alone.

use quadriga_runtime::capacity;
use quadriga_runtime::collective::{block_shape, exchange};

use super::cut::{Cut, Groups, Method, Operands};
use super::steps::{Steps, Urgency};
use crate::array::Inexact;
use crate::{Distribution, Element, Matrix, Result, Runtime};

/// For blocks that leave a free choice, or whose sides have no useful divisor.
const USUAL_TILE: usize = 256;
const SMALLEST_TILE: usize = 16;
const LARGEST_TILE: usize = 1024;

/// Along one side of some matrices, the spacing of the edges between owners. It is 0 if there is none.
#[derive(Clone, Copy, Default)]
pub(super) struct Spacing(usize);

impl Spacing {
    /// Down and across a matrix, if it is distributed.
    pub fn of<T: Element>(matrix: &Matrix<T>) -> Option<(Spacing, Spacing)> {
        let (height, width) = block_shape(matrix)?;
        let along = |block: usize, len: usize| Spacing(if block < len { block } else { 0 });
        Some((along(height, matrix.rows()), along(width, matrix.cols())))
    }

    /// That which has the edges of both.
    pub fn and(self, other: Spacing) -> Spacing {
        if other.0 == 0 { self } else { other.and(Spacing(self.0 % other.0)) }
    }

    /// The largest tile that no edge crosses.
    pub fn tile(self) -> usize {
        let mut fitting =
            (SMALLEST_TILE..=LARGEST_TILE).filter(|tile| self.0.is_multiple_of(*tile));
        fitting.next_back().filter(|_| self.0 > 0).unwrap_or(USUAL_TILE)
    }

    /// The most tiles, up to `entries` in all, that go together without crossing an edge.
    pub fn groups(self, tile: usize, entries: usize) -> Groups {
        Groups((1..=entries / tile).rfind(|count| self.0.is_multiple_of(count * tile)).unwrap_or(1))
    }
}

/// Zeros for `method` to factor, or without one for a product. With several ranks they are distributed,
/// and every rank must call this.
pub(crate) fn zeros_for<T: Element>(
    runtime: &Runtime,
    (rows, cols): (usize, usize),
    method: Option<Method>,
) -> Result<Matrix<T>> {
    let ranks = runtime.ranks();
    if ranks == 1 {
        return Ok(runtime.zeros_matrix(rows, cols));
    }
    let operands = match method {
        Some(method @ (Method::Lu | Method::Qr)) => Operands::Columns(method),
        _ => Operands::Blocks,
    };
    let own = Cut::new::<T>(runtime, cols, operands);
    let workers = exchange(
        runtime,
        "its workers",
        (capacity(runtime, T::NEEDS_F64).cores, own.is_for_cores, own.tile),
    )?;
    let for_cores =
        Cut::for_cores(cols, workers.iter().map(|rank| rank.0.max(1)).sum(), operands).tile;
    let for_devices =
        workers.iter().map(|&(_, is_for_cores, tile)| (!is_for_cores).then_some(tile)).min();
    let tile = for_devices.flatten().unwrap_or(for_cores);

    let (height, down) = match operands {
        Operands::Columns(_) => (usize::MAX, 1),
        Operands::Blocks => {
            let down = (1..=ranks.isqrt()).rfind(|&down| ranks.is_multiple_of(down)).unwrap_or(1);
            // Taller blocks multiply faster, where there are enough to go round.
            (if rows >= 8 * down * tile { 2 * tile } else { tile }, down)
        }
    };
    let across = ranks / down;
    let owner = move |i, j| to_and_fro(i, down) * across + to_and_fro(j, across);
    runtime.distributed_matrix(rows, cols, &Distribution::custom(height, tile, owner))
}

/// 0, 1, 2, 2, 1, 0 and so on. Later blocks take more work, which plain cycles would always give to
/// the same rank.
fn to_and_fro(index: usize, count: usize) -> usize {
    let place = index % (2 * count);
    place.min(2 * count - 1 - place)
}

/// If the columns of `a` are split among ranks, a copy in which they are whole and `tile` go together.
pub(super) fn with_whole_columns<T: Inexact>(
    runtime: &Runtime,
    a: &Matrix<T>,
    tile: usize,
) -> Result<Option<Matrix<T>>> {
    if Spacing::of(a).is_none_or(|(down, _)| down.0 == 0) {
        return Ok(None);
    }
    let distribution = Distribution::block_cyclic(usize::MAX, tile);
    let columns = runtime.distributed_matrix(a.rows(), a.cols(), &distribution)?;
    copy_tiles(runtime, (a, &columns), tile).map(|()| Some(columns))
}

pub(super) fn copy_tiles<T: Inexact>(
    runtime: &Runtime,
    (from, to): (&Matrix<T>, &Matrix<T>),
    tile: usize,
) -> Result<()> {
    let (from, to) = (from.tiles(tile, tile)?, to.tiles(tile, tile)?);
    for col in 0..from.cols() {
        for row in 0..from.rows() {
            Steps::new(runtime, Urgency::Bulk).copy(&from[(row, col)], &to[(row, col)])?;
        }
        from.block(.., col..=col)?.drop_copies()?;
    }
    Ok(())
}
