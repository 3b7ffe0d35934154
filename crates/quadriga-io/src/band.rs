//! The rows of a matrix that one of several ranks holds.

use std::ops::Range;

/// Bands start on multiples of this, which is the block of a dot product.
const GRAIN: usize = 512;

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
}
