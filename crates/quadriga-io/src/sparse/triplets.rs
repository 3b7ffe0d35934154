//! Entries in any order, as three arrays.

use quadriga_core::Scalar;

use super::Index;
use crate::threads::front;
use crate::{Error, memory};

pub(crate) struct Triplets<I, T> {
    pub rows: Vec<I>,
    pub cols: Vec<I>,
    pub values: Vec<T>,
}

impl<I: Index, T: Scalar> Triplets<I, T> {
    pub fn zeros(count: usize) -> Result<Self, Error> {
        let (rows, cols) = (memory::zeros(count)?, memory::zeros(count)?);
        Ok(Triplets { rows, cols, values: memory::zeros(count)? })
    }

    pub fn as_part(&mut self) -> Part<'_, I, T> {
        Part { rows: &mut self.rows, cols: &mut self.cols, values: &mut self.values, filled: 0 }
    }
}

/// Consecutive entries, for one thread to fill from the start.
pub(crate) struct Part<'a, I, T> {
    pub rows: &'a mut [I],
    pub cols: &'a mut [I],
    pub values: &'a mut [T],
    pub filled: usize,
}

impl<I, T> Part<'_, I, T> {
    /// Takes the first `count` entries off.
    pub fn front(&mut self, count: usize) -> Self {
        let (rows, cols) = (front(&mut self.rows, count), front(&mut self.cols, count));
        Part { rows, cols, values: front(&mut self.values, count), filled: 0 }
    }

    #[inline]
    pub fn push(&mut self, row: I, col: I, value: T) {
        let at = self.filled;
        (self.rows[at], self.cols[at], self.values[at]) = (row, col, value);
        self.filled += 1;
    }
}
