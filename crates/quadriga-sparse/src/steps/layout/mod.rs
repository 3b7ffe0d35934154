//! How some rows of a matrix lie in memory for the product.
//!
//! The order in which a row's products are added depends only on its length, never on the layout or
//! on the other rows. Up to [`LONGEST_SHORT_ROW`] they are added one by one. A longer row is cut into
//! pieces of [`PIECE`]; each piece is dealt out to [`LANES`] sums, which are then added in order; and
//! if there are several pieces, their sums are added as one more piece would be.

pub(super) mod balanced;
pub(super) mod sliced;

use std::ops::Range;

use quadriga_core::Scalar;

use self::balanced::Panels;
pub use self::balanced::Sections;
use crate::{Error, Result, Threads, memory};

/// The rows of a slice, and the work-items that share a piece.
pub const LANES: usize = 32;
/// The most entries that one work-item adds up by itself.
pub const LONGEST_SHORT_ROW: usize = 128;
/// The most entries in one piece of a longer row.
pub const PIECE: usize = 1024;
/// The rows that one thread lays out at a time.
const STRETCH: usize = 1 << 13;

/// Which layout it is, and the sizes of its sections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Outline {
    /// Sliced ELL, for rows of similar length.
    Sliced,
    /// Compressed rows, shared out by their entries.
    Balanced(Sections),
}

/// Consecutive rows of a matrix in compressed form, with ascending columns.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    /// One more than the rows. The first need not be 0.
    pub offsets: &'a [usize],
    /// Those of these rows only.
    pub columns: &'a [u32],
    /// The column that the first element of `x` stands for. None is lower.
    pub first_col: u32,
}

impl Pattern<'_> {
    fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    fn entries(&self, row: usize) -> Range<usize> {
        self.offsets[row] - self.offsets[0]..self.offsets[row + 1] - self.offsets[0]
    }

    fn row(&self, row: usize) -> impl ExactSizeIterator<Item = u32> + DoubleEndedIterator {
        self.columns[self.entries(row)].iter().map(|col| col - self.first_col)
    }

    fn stretch(&self, index: usize) -> Range<usize> {
        index * STRETCH..self.rows().min((index + 1) * STRETCH)
    }
}

/// The operands of a product. Neither is empty.
pub struct Layout<T> {
    /// What they hold.
    pub outline: Outline,
    /// The entries, and zeros between them.
    pub values: Vec<T>,
    /// Everything else.
    pub indices: Vec<u32>,
}

impl<T: Scalar> Layout<T> {
    /// Chooses a layout for at least one row, and for a cache that holds so many elements of `x`.
    pub fn new(
        pattern: Pattern<'_>,
        values: &[T],
        cached: usize,
        threads: &Threads,
    ) -> Result<Self> {
        let plan = Plan::new(pattern, size_of::<T>(), cached, threads)?;
        let mut laid = memory::zeros(plan.values().max(1))?;
        let bytes = (bytemuck::cast_slice(values), bytemuck::cast_slice_mut(&mut laid));
        let (outline, indices) = plan.fill(pattern, size_of::<T>(), bytes, threads)?;
        Ok(Layout { outline, values: laid, indices })
    }
}

enum Plan {
    Sliced(sliced::Plan),
    Balanced { entries: usize, panels: Panels },
}

impl Plan {
    #[inline(never)]
    fn new(
        pattern: Pattern<'_>,
        value_bytes: usize,
        cached: usize,
        threads: &Threads,
    ) -> Result<Plan> {
        let (rows, entries) = (pattern.rows(), pattern.columns.len());
        if entries >= 1 << 31 {
            return Err(Error::TooLarge(format!(
                "{rows} consecutive rows have {entries} entries; a product takes under 2^31 at a time"
            )));
        }
        // With a work-item for each row, a few long ones would leave most of a GPU idle.
        let is_wide_enough = rows >= 1 << 15 || entries <= 16 * rows;
        let panels = Panels::choose(pattern, cached);
        let may_slice = is_wide_enough && panels.count == 1;
        let plan = may_slice.then(|| sliced::Plan::new(pattern, value_bytes, threads));
        Ok(plan.flatten().map_or(Plan::Balanced { entries, panels }, Plan::Sliced))
    }

    fn values(&self) -> usize {
        match self {
            Plan::Sliced(plan) => plan.values(),
            Plan::Balanced { entries, .. } => *entries,
        }
    }

    #[inline(never)]
    fn fill(
        &self,
        pattern: Pattern<'_>,
        value_bytes: usize,
        values: (&[u8], &mut [u8]),
        threads: &Threads,
    ) -> Result<(Outline, Vec<u32>)> {
        match value_bytes {
            4 => self.fill_with::<4>(pattern, values, threads),
            8 => self.fill_with::<8>(pattern, values, threads),
            _ => self.fill_with::<16>(pattern, values, threads),
        }
    }

    fn fill_with<const BYTES: usize>(
        &self,
        pattern: Pattern<'_>,
        (from, to): (&[u8], &mut [u8]),
        threads: &Threads,
    ) -> Result<(Outline, Vec<u32>)> {
        let (from, to) = (from.as_chunks::<BYTES>().0, to.as_chunks_mut::<BYTES>().0);
        match self {
            Plan::Sliced(plan) => Ok((Outline::Sliced, plan.fill(pattern, from, to, threads)?)),
            Plan::Balanced { panels, .. } => balanced::fill((pattern, *panels), from, to, threads),
        }
    }
}

/// Takes the first `len` items off `rest`.
fn take<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    rest.split_off_mut(..len).expect("the plan counted them")
}
