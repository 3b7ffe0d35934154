//! A rank's share of the passes over the original matrix.
//!
//! Each rank reads only its own band of A's rows, which may be all that it has. Vectors are whole on
//! every rank, so each pass ends by joining what the ranks have found. Alone, none of this does anything.

use std::ops::Range;

use quadriga_core::{Element, Scalar};
use quadriga_io::Band;
use quadriga_runtime::collective::{combine, exchange};
use quadriga_runtime::{Result, Runtime};

#[derive(Clone, Copy)]
pub(super) struct Share<'a> {
    pub runtime: &'a Runtime,
    /// Those of A.
    rows: usize,
}

impl<'a> Share<'a> {
    pub fn new(runtime: &'a Runtime, rows: usize) -> Self {
        Share { runtime, rows }
    }

    pub fn is_whole(self) -> bool {
        self.runtime.ranks() == 1
    }

    /// The rows of `rank`.
    pub fn band(self, rank: usize) -> Range<usize> {
        Band { rank, ranks: self.runtime.ranks() }.of(self.rows)
    }

    pub fn own(self) -> Range<usize> {
        self.band(self.runtime.rank())
    }

    /// Gives `values`, one for each row, those of each row's own rank.
    #[track_caller]
    pub fn complete<W: Scalar>(self, values: &mut [W]) -> Result<()> {
        let own = self.own();
        values[..own.start].fill(W::zero());
        values[own.end..].fill(W::zero());
        self.merge(values, |a, b| a + b)
    }

    #[track_caller]
    pub fn merge<T: Element>(self, values: &mut [T], merge: fn(T, T) -> T) -> Result<()> {
        combine(self.runtime, "what it found in its rows", values, merge)
    }

    /// The place in A that the lowest rank has found, if any has.
    #[track_caller]
    pub fn first(self, place: Option<(usize, usize)>) -> Result<Option<(usize, usize)>> {
        Ok(exchange(self.runtime, "a place in A", place)?.into_iter().flatten().next())
    }
}
