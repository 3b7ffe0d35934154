//! A rank's share of the passes over the original matrix.
//!
//! Each rank reads only its own band of A's rows, which may be all that it has. A dense solve has its
//! vectors whole on every rank, and a sparse one has only their own rows. Alone, nothing is sent.

use std::ops::Range;

use quadriga_core::{C64, Element, Scalar};
use quadriga_io::Band;
use quadriga_runtime::collective::{combine, exchange, own_blocks};
use quadriga_runtime::{Distribution, Matrix, Result, Runtime, Vector};

use super::{Error, Source};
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
        self.spread(&own, 1)?.column(0)
    }

    /// A matrix of which each rank gives, and keeps, its own rows of `count` columns.
    #[track_caller]
    fn spread<T: Element>(self, own: &[T], count: usize) -> Result<Matrix<T>> {
        let bands = Distribution::block_cyclic(self.band(0).len(), usize::MAX);
        let whole = self.runtime.distributed_matrix(self.rows, count, &bands)?;
        for block in own_blocks(&whole) {
            block.view_mut(|mut block| {
                for (col, column) in own.chunks(block.rows()).enumerate() {
                    block.column_mut(col).copy_from_slice(column);
                }
            })?;
        }
        Ok(whole)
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
        let whole = self.spread(&own, count)?;
        drop(own);
        let keeps = is_for_all || self.runtime.rank() == 0;
        let mut all = bytemuck::zeroed_vec(if keeps { self.rows * count } else { 0 });
        // A band at a time, so that there is never a second whole copy.
        for rows in (0..self.runtime.ranks()).map(|rank| self.band(rank)) {
            if rows.is_empty() {
                continue;
            }
            let band = whole.block(rows.clone(), ..)?;
            let values = if is_for_all { Some(band.to_vec()?) } else { band.gather(0)? };
            let values = values.unwrap_or_default();
            for (column, part) in all.chunks_mut(self.rows).zip(values.chunks(rows.len())) {
                column[rows.clone()].copy_from_slice(part);
            }
            band.drop_copies()?;
        }
        Ok(all)
    }

    /// The entries of all of A that are not zero.
    #[track_caller]
    pub fn nonzeros(self, a: Source<'_>) -> Result<u128> {
        let (Source::Stored(matrix), false) = (a, self.is_whole()) else { return Ok(a.nonzeros()) };
        // It may hold more than its own rows.
        let (own, top, mut count) = (self.own(), matrix.place_in_file().0, 0);
        for col in 0..matrix.cols() {
            matrix.for_each_in_column(col, |row, value| {
                count += u128::from(own.contains(&(top + row)) && value != C64::ZERO);
            });
        }
        Ok(exchange(self.runtime, "its entries", count)?.iter().sum())
    }

    /// This rank's outcome, unless any has failed. Then all get the first failure.
    #[track_caller]
    pub fn agree<T>(self, own: std::result::Result<T, String>) -> std::result::Result<T, Error> {
        let causes = exchange(self.runtime, "its refusal", own.as_ref().err().cloned())?;
        causes.into_iter().flatten().next().map_or(own, Err).map_err(Error::Invalid)
    }

    /// The place in A that the lowest rank has found, if any has.
    #[track_caller]
    pub fn first(self, place: Option<(usize, usize)>) -> Result<Option<(usize, usize)>> {
        Ok(exchange(self.runtime, "a place in A", place)?.into_iter().flatten().next())
    }
}
