//! The rows of a matrix that one of several ranks holds.

use std::ops::Range;

/// Bands start on multiples of this, which is the block of a dot product.
const GRAIN: usize = 512;

/// The entries that a rank keeps of a sparse matrix: those in its rows and, so that it can tell
/// whether a square one is symmetric, those in the same columns.
pub(crate) struct Cross {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Cross {
    pub fn new(band: Band, (rows, cols): (usize, usize)) -> Cross {
        Cross { rows: band.kept(rows), cols: if rows == cols { band.kept(rows) } else { 0..0 } }
    }

    #[inline]
    pub fn contains(&self, row: usize, col: usize) -> bool {
        self.rows.contains(&row) || self.cols.contains(&col)
    }
}

/// One of as many equal bands of rows as there are ranks. The last may be shorter, or empty.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    /// Whose it is.
    pub rank: usize,
    /// How many there are.
    pub ranks: usize,
}

impl Band {
    /// The height of a full band of a matrix of `rows`.
    pub fn height(self, rows: usize) -> usize {
        rows.div_ceil(self.ranks).max(1).div_ceil(GRAIN).saturating_mul(GRAIN)
    }

    /// Its rows, of so many.
    pub fn of(self, rows: usize) -> Range<usize> {
        let edge = |rank: usize| self.height(rows).saturating_mul(rank).min(rows);
        edge(self.rank)..edge(self.rank + 1)
    }

    /// The rows that its rank keeps of a file's. A single row may stand for a column, so all keep it.
    pub(crate) fn kept(self, rows: usize) -> Range<usize> {
        if rows == 1 { 0..1 } else { self.of(rows) }
    }
}
