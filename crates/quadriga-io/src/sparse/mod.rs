//! Compressed columns: how they are held, assembled from entries, and turned into rows.

mod assemble;
mod rows;
mod triplets;

use std::ops::Range;

use bytemuck::Pod;

pub(crate) use assemble::{assemble, require_memory};
pub use rows::{Rows, compress_band, compress_rows};
pub(crate) use triplets::{Part, Triplets};

/// A row or a column, in 32 bits if the matrix's dimensions allow.
pub(crate) trait Index: Pod + Ord + Send + Sync {
    fn new(index: usize) -> Self;
    fn get(self) -> usize;
    fn wrap(indices: Vec<Self>) -> Indices;
}

macro_rules! index {
    ($type:ty, $variant:ident) => {
        impl Index for $type {
            #[inline]
            fn new(index: usize) -> Self {
                index as $type
            }
            #[inline]
            fn get(self) -> usize {
                self as usize
            }
            fn wrap(indices: Vec<Self>) -> Indices {
                Indices::$variant(indices)
            }
        }
    };
}
index!(u32, Narrow);
index!(u64, Wide);

/// Whether `u32` can index a matrix of this shape.
pub(crate) fn is_narrow(rows: usize, cols: usize) -> bool {
    u32::try_from(rows.max(cols)).is_ok()
}

#[derive(Clone)]
pub(crate) enum Indices {
    Narrow(Vec<u32>),
    Wide(Vec<u64>),
}

/// Where a sparse matrix's values lie. Empty columns are left out, so memory follows the number
/// of entries whatever the dimensions.
#[derive(Clone)]
pub(crate) struct Pattern {
    /// The columns that have entries, ascending.
    occupied: Vec<usize>,
    /// Where each occupied column starts in `rows`, then where the last ends.
    starts: Vec<usize>,
    /// Each value's row, ascending within a column.
    rows: Indices,
}

impl Pattern {
    /// The places of a column's entries among the rows and values.
    pub fn column(&self, col: usize) -> Range<usize> {
        let slot = match self.occupied.get(col) {
            Some(&found) if found == col => Ok(col),
            _ => self.occupied.binary_search(&col),
        };
        slot.map_or(0..0, |slot| self.starts[slot]..self.starts[slot + 1])
    }

    /// Each occupied column, with the places of its entries.
    pub fn columns(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.occupied.iter().zip(self.starts.windows(2)).map(|(&col, ends)| (col, ends[0]..ends[1]))
    }

    #[inline]
    pub fn row(&self, place: usize) -> usize {
        match &self.rows {
            Indices::Narrow(rows) => rows[place].get(),
            Indices::Wide(rows) => rows[place].get(),
        }
    }

    /// Those of an occupied column's places that lie in `band`.
    #[inline]
    pub fn within(&self, places: Range<usize>, band: &Range<usize>) -> Range<usize> {
        let (top, bottom) = (self.row(places.start), self.row(places.end - 1));
        let first_from = |edge: usize| match &self.rows {
            _ if edge <= top => 0,
            _ if edge > bottom => places.len(),
            Indices::Narrow(rows) => rows[places.clone()].partition_point(|row| row.get() < edge),
            Indices::Wide(rows) => rows[places.clone()].partition_point(|row| row.get() < edge),
        };
        places.start + first_from(band.start)..places.start + first_from(band.end)
    }
}
