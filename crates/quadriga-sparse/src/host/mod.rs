//! A sparse matrix in the host's memory, and what can be made from it.

mod accumulator;
pub(crate) mod algebra;
pub(crate) mod assembly;
mod bandwidth;
pub(crate) mod grouping;
pub(crate) mod reorder;
pub(crate) mod rows;
pub(crate) mod survey;

use std::any::Any;
use std::borrow::Cow;
use std::ops::Range;

pub use assembly::{narrow_indices, widen_offsets};
use quadriga_core::Scalar;

use crate::compiled::routines;
use crate::number::Number;
use crate::{Error, Result, Threads, memory};

/// The most rows or columns. Indices take 32 bits, and entries are limited only by memory.
pub const MAX_DIMENSION: usize = u32::MAX as usize;
/// No row or column has this index.
pub(crate) const NONE: u32 = u32::MAX;

/// One side of the diagonal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// Below it.
    Lower,
    /// Above it.
    Upper,
}

/// A matrix in compressed rows. Columns strictly ascend in each row, and stored zeros are kept.
#[derive(Clone, Debug, PartialEq)]
pub struct HostCsr<T> {
    pub(crate) cols: usize,
    pub(crate) offsets: Vec<usize>,
    pub(crate) columns: Vec<u32>,
    pub(crate) values: Vec<T>,
}

/// Where a matrix has entries.
#[derive(Clone, Copy)]
pub(crate) struct Pattern<'a> {
    pub offsets: &'a [usize],
    pub columns: &'a [u32],
}

impl<'a> Pattern<'a> {
    #[inline]
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn row(&self, row: usize) -> &'a [u32] {
        &self.columns[self.offsets[row]..self.offsets[row + 1]]
    }
}

impl<T: Copy> HostCsr<T> {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows(), self.cols)
    }

    /// The number of stored values.
    pub fn entries(&self) -> usize {
        self.columns.len()
    }

    /// Where each row starts among the columns and values, then where the last ends.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// Each entry's column.
    pub fn columns(&self) -> &[u32] {
        &self.columns
    }

    /// Each entry's value.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Each entry's value, to be changed.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// One row's columns and values.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[T]) {
        let places = self.offsets[row]..self.offsets[row + 1];
        (&self.columns[places.clone()], &self.values[places])
    }

    /// A copy of some rows. Panics if there are no such rows.
    pub fn row_range(&self, rows: Range<usize>) -> Self {
        let (first, end) = (self.offsets[rows.start], self.offsets[rows.end]);
        HostCsr {
            cols: self.cols,
            offsets: self.offsets[rows.start..=rows.end].iter().map(|at| at - first).collect(),
            columns: self.columns[first..end].to_vec(),
            values: self.values[first..end].to_vec(),
        }
    }

    /// The offsets, columns and values.
    pub fn into_parts(self) -> (Vec<usize>, Vec<u32>, Vec<T>) {
        (self.offsets, self.columns, self.values)
    }

    /// The greatest distance of an entry from the diagonal.
    pub fn bandwidth(&self) -> usize {
        bandwidth::measure(self.pattern())
    }

    /// An order of the rows and columns that brings the entries of A + Aᵀ near the diagonal: the
    /// old index of each new one.
    pub fn reverse_cuthill_mckee(&self, threads: &Threads) -> Result<Vec<u32>> {
        self.require_square("reverse Cuthill-McKee")?;
        bandwidth::reverse_cuthill_mckee(self.pattern(), threads)
    }

    /// One row's entries.
    #[inline]
    pub(crate) fn entries_of(&self, row: usize) -> impl Iterator<Item = (usize, T)> + Clone {
        let (columns, values) = self.row(row);
        columns.iter().zip(values).map(|(&col, &value)| (col as usize, value))
    }

    #[inline]
    pub(crate) fn pattern(&self) -> Pattern<'_> {
        Pattern { offsets: &self.offsets, columns: &self.columns }
    }

    pub(crate) fn require_square(&self, method: &str) -> Result<()> {
        match self.shape() {
            (rows, cols) if rows == cols => Ok(()),
            (rows, cols) => Err(Error::Invalid(format!(
                "{method} needs a square matrix, and this one is {rows} x {cols}"
            ))),
        }
    }
}

impl<T: Scalar> HostCsr<T> {
    /// Takes over the arrays. Columns may be out of order or repeated, which costs a copy; repeated
    /// ones are summed in the order given.
    pub fn from_csr(
        shape: (usize, usize),
        offsets: Vec<usize>,
        columns: Vec<u32>,
        values: Vec<T>,
        threads: &Threads,
    ) -> Result<Self> {
        (routines().from_csr)(shape, offsets, columns, values, threads)
    }

    /// Entries in any order. Those for one place are summed in the order given.
    pub fn from_triplets(
        shape: (usize, usize),
        rows: &[u32],
        cols: &[u32],
        values: &[T],
        threads: &Threads,
    ) -> Result<Self> {
        (routines().from_triplets)(shape, rows, cols, values, threads)
    }

    /// `source` pushes one row's columns and values, in any order, onto an empty list.
    pub fn from_rows(
        shape: (usize, usize),
        source: &assembly::RowSource<T>,
        threads: &Threads,
    ) -> Result<Self> {
        (routines().from_rows)(shape, source, threads)
    }

    /// One value, which is zero if it is not stored. Panics if there is no such row.
    #[inline]
    pub fn get(&self, row: usize, col: usize) -> T {
        let (columns, values) = self.row(row);
        let place = columns.binary_search_by_key(&col, |&col| col as usize);
        place.map_or(T::zero(), |place| values[place])
    }

    /// The main diagonal.
    pub fn diagonal(&self, threads: &Threads) -> Vec<T> {
        (routines().diagonal)(self, threads)
    }

    /// The row and column of the first infinity or NaN.
    pub fn first_not_finite(&self, threads: &Threads) -> Option<(usize, usize)> {
        (routines().first_not_finite)(self, threads)
    }

    /// The first entry that differs by more than rounding from its mirror image, conjugated if
    /// asked. A matrix that is not square gives its shape.
    pub fn asymmetry(&self, conjugate: bool, threads: &Threads) -> Option<(usize, usize)> {
        (routines().asymmetry)(self, conjugate, threads)
    }

    /// Whether the matrix equals its adjoint, to rounding.
    pub fn is_hermitian(&self, threads: &Threads) -> bool {
        self.asymmetry(true, threads).is_none()
    }

    /// Powers of two for the rows and for the columns that bring the largest entry of each near 1.
    pub fn equilibrate(&self, threads: &Threads) -> (Vec<f64>, Vec<f64>) {
        (routines().equilibrate)(self, threads)
    }

    /// Aᵀ.
    pub fn transpose(&self, threads: &Threads) -> Result<Self> {
        (routines().transpose)(self, false, threads)
    }

    /// Aᴴ.
    pub fn adjoint(&self, threads: &Threads) -> Result<Self> {
        (routines().transpose)(self, T::IS_COMPLEX, threads)
    }

    /// The matrix whose entry `(i, j)` is this one's `(rows[i], cols[j])`.
    pub fn permute(&self, rows: &[u32], cols: &[u32], threads: &Threads) -> Result<Self> {
        (routines().permute)(self, rows, cols, threads)
    }

    /// The diagonal and one side of it.
    pub fn triangle(&self, triangle: Triangle, threads: &Threads) -> Result<Self> {
        (routines().triangle)(self, triangle, true, threads)
    }

    /// A B. Entries that cancel stay, as zeros.
    pub fn multiply(&self, b: &Self, threads: &Threads) -> Result<Self> {
        (routines().multiply)(self, b, threads)
    }

    /// α A + β B, with an entry wherever either has one.
    pub fn combine(&self, alpha: T, b: &Self, beta: T, threads: &Threads) -> Result<Self> {
        (routines().combine)([(alpha, self), (beta, b)], threads)
    }

    /// A times a number.
    pub fn scale(&self, factor: T, threads: &Threads) -> Result<Self> {
        (routines().scale)(self, factor, [None, None], threads)
    }

    /// A with each row and each column multiplied by its factor.
    pub fn scale_lines(
        &self,
        rows: Option<&[f64]>,
        cols: Option<&[f64]>,
        threads: &Threads,
    ) -> Result<Self> {
        (routines().scale)(self, T::one(), [rows, cols], threads)
    }

    /// y ← A x, row by row. Panics unless the lengths fit.
    pub fn apply(&self, x: &[T], y: &mut [T], threads: &Threads) {
        (routines().apply)(self, x, y, threads)
    }

    /// The nearest values of another type. A real type takes the real parts.
    pub fn cast<U: Scalar>(&self, threads: &Threads) -> Result<HostCsr<U>> {
        let values = memory::tabulate(self.entries(), threads, |at| self.values[at].convert())?;
        let (offsets, columns) = reorder::copy_pattern(self.pattern(), threads)?;
        Ok(HostCsr { cols: self.cols, offsets, columns, values })
    }

    /// [`cast`](Self::cast), without a copy if the type is the same.
    pub(crate) fn as_type<U: Scalar>(&self, threads: &Threads) -> Result<Cow<'_, HostCsr<U>>> {
        match (self as &dyn Any).downcast_ref() {
            Some(same) => Ok(Cow::Borrowed(same)),
            None => self.cast(threads).map(Cow::Owned),
        }
    }

    /// What factorisations and preconditioners ask of a matrix: that it is square and finite.
    pub(crate) fn admit(&self, method: &str, threads: &Threads) -> Result<()> {
        self.require_square(method)?;
        self.first_not_finite(threads).map_or(Ok(()), |(row, col)| {
            let value = self.get(row, col);
            Err(Error::Invalid(format!(
                "{method} needs finite values, but the entry at ({row}, {col}), counting from 0, \
                 is {value}"
            )))
        })
    }

    /// What a positive definite matrix shows at a glance.
    pub(crate) fn require_hermitian_with_positive_diagonal(
        &self,
        method: &'static str,
        threads: &Threads,
    ) -> Result<()> {
        if let Some((row, col)) = self.asymmetry(true, threads) {
            return Err(Error::NotHermitian { method, row, col });
        }
        let diagonal = self.diagonal(threads);
        diagonal.iter().position(|entry| entry.real() <= 0.0).map_or(Ok(()), |row| {
            Err(Error::NotPositiveDefinite { method, row, pivot: Some(diagonal[row].real()) })
        })
    }
}
