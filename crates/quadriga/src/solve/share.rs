//! A rank's share of the passes over the original matrix.
//!
//! Each rank reads only its own band of A's rows, which may be all that it has. A dense solve has its
//! vectors whole on every rank, and a sparse one has only their own rows. Alone, nothing is sent.

use std::ops::Range;

use quadriga_core::{Element, Scalar};
use quadriga_io::Band;
use quadriga_runtime::collective::{combine, exchange, own_blocks};
use quadriga_runtime::{Distribution, Result, Runtime, Vector};

use crate::linalg::magnitude::larger;

#[derive(Clone, Copy)]
pub(super) struct Share<'a> {
    pub runtime: &'a Runtime,
    /// Those of A.
    pub rows: usize,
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

    /// The largest of the ranks' sizes.
    #[track_caller]
    pub fn most(self, own: f64) -> Result<f64> {
        let mut size = [own];
        self.merge(&mut size, larger).map(|()| size[0])
    }

    /// A vector of which each rank gives, and keeps, its own rows.
    #[track_caller]
    pub fn distribute<T: Element>(self, own: Vec<T>) -> Result<Vector<T>> {
        if self.is_whole() {
            return Ok(self.runtime.register(own));
        }
        let bands = Distribution::block_cyclic(self.band(0).len(), 1);
        let whole = self.runtime.distributed_matrix(self.rows, 1, &bands)?;
        for block in own_blocks(&whole) {
            block.column(0)?.view_mut(|block| block.copy_from_slice(&own))?;
        }
        whole.column(0)
    }

    /// Gives each rank the rows of `vector` that it asks for.
    #[track_caller]
    pub fn fetch<T: Element>(self, vector: &Vector<T>, rows: Range<usize>) -> Result<Vec<T>> {
        let mut own = None;
        for (rank, rows) in
            exchange(self.runtime, "the rows it needs", rows)?.into_iter().enumerate()
        {
            own = own.or(vector.slice(rows)?.gather(rank)?);
        }
        Ok(own.expect("this rank is among them"))
    }

    /// Joins the ranks' own rows of `count` columns: on every rank, or else only on the first.
    #[track_caller]
    pub fn join<T: Element>(self, own: Vec<T>, count: usize, is_for_all: bool) -> Result<Vec<T>> {
        if self.is_whole() {
            return Ok(own);
        }
        let (height, keeps) = (self.own().len(), is_for_all || self.runtime.rank() == 0);
        let mut all = Vec::with_capacity(if keeps { self.rows * count } else { 0 });
        for col in 0..count {
            let column = self.distribute(own[col * height..][..height].to_vec())?;
            // A band at a time, so that there is never a second whole column.
            for band in column.chunks(self.band(0).len())? {
                let values = if is_for_all { Some(band.to_vec()?) } else { band.gather(0)? };
                all.extend(values.unwrap_or_default());
            }
        }
        Ok(all)
    }

    /// The place in A that the lowest rank has found, if any has.
    #[track_caller]
    pub fn first(self, place: Option<(usize, usize)>) -> Result<Option<(usize, usize)>> {
        Ok(exchange(self.runtime, "a place in A", place)?.into_iter().flatten().next())
    }
}
