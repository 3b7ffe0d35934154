//! Borrowed column-major matrices in host memory.
//!
//! A view holds a pointer, not a slice: the gaps between its columns belong to other tiles, which
//! other threads may be writing.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};
use std::ptr::NonNull;
use std::slice;

/// How many elements lie between the first and the last of a column-major matrix, both included.
/// `None` if the columns would overlap or the count overflows.
pub fn extent(rows: usize, cols: usize, stride: usize) -> Option<usize> {
    if rows == 0 || cols == 0 {
        return Some(0);
    }
    if cols > 1 && stride < rows {
        return None;
    }
    stride.checked_mul(cols - 1)?.checked_add(rows)
}

/// A matrix that may be read: element `(i, j)` is `i + j * stride` elements after the first.
#[derive(Debug)]
pub struct MatrixView<'a, T> {
    first: NonNull<T>,
    rows: usize,
    cols: usize,
    stride: usize,
    borrow: PhantomData<&'a T>,
}

/// A matrix that may be written, laid out like a [`MatrixView`].
#[derive(Debug)]
pub struct MatrixViewMut<'a, T> {
    view: MatrixView<'a, T>,
    borrow: PhantomData<&'a mut T>,
}

// SAFETY: a view is a shared borrow of its elements.
unsafe impl<T: Sync> Send for MatrixView<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for MatrixView<'_, T> {}
// SAFETY: a mutable view is an exclusive borrow of its elements.
unsafe impl<T: Send> Send for MatrixViewMut<'_, T> {}

impl<T> Clone for MatrixView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<T> Copy for MatrixView<'_, T> {}

impl<'a, T> MatrixView<'a, T> {
    /// Views `values` as a matrix, or gives `None` if they are too few or columns would overlap.
    pub fn new(values: &'a [T], rows: usize, cols: usize, stride: usize) -> Option<Self> {
        // SAFETY: the slice covers the whole extent.
        (extent(rows, cols, stride)? <= values.len())
            .then(|| unsafe { Self::from_raw(NonNull::from(values).cast(), rows, cols, stride) })
    }

    /// Views memory as a matrix.
    ///
    /// # Safety
    /// `first` is aligned, and for `'a` the matrix's elements lie in one allocation, are
    /// initialised and are not written.
    pub unsafe fn from_raw(first: NonNull<T>, rows: usize, cols: usize, stride: usize) -> Self {
        MatrixView { first, rows, cols, stride, borrow: PhantomData }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The distance between neighbouring columns in elements: BLAS's leading dimension.
    pub fn stride(&self) -> usize {
        self.stride
    }

    /// The address of element `(0, 0)`.
    pub fn as_ptr(&self) -> *const T {
        self.first.as_ptr()
    }

    /// One column. Panics if there is no such column.
    pub fn column(&self, col: usize) -> &'a [T] {
        let column = self.block(0..self.rows, col..col + 1);
        // SAFETY: a column's elements are adjacent, and borrowed for `'a`.
        unsafe { slice::from_raw_parts(column.as_ptr(), self.rows) }
    }

    /// A rectangle of this matrix. Panics if it reaches outside.
    pub fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(
            rows.start <= rows.end
                && rows.end <= self.rows
                && cols.start <= cols.end
                && cols.end <= self.cols,
            "rows {rows:?} and columns {cols:?} are not inside a {} x {} matrix",
            self.rows,
            self.cols
        );
        let is_empty = rows.is_empty() || cols.is_empty();
        let offset = if is_empty { 0 } else { rows.start + cols.start * self.stride };
        // SAFETY: the offset is zero or that of an element, and the block is part of this view.
        unsafe { Self::from_raw(self.first.add(offset), rows.len(), cols.len(), self.stride) }
    }

    /// The elements, column after column.
    pub fn to_vec(&self) -> Vec<T>
    where
        T: Copy,
    {
        let mut values = Vec::with_capacity(self.rows * self.cols);
        if self.rows > 0 {
            (0..self.cols).for_each(|col| values.extend_from_slice(self.column(col)));
        }
        values
    }
}

impl<'a, T> MatrixViewMut<'a, T> {
    /// Views `values` as a matrix, or gives `None` if they are too few or columns would overlap.
    pub fn new(values: &'a mut [T], rows: usize, cols: usize, stride: usize) -> Option<Self> {
        // SAFETY: the slice covers the whole extent, and columns do not overlap.
        (extent(rows, cols, stride)? <= values.len())
            .then(|| unsafe { Self::from_raw(NonNull::from(values).cast(), rows, cols, stride) })
    }

    /// Views memory as a matrix.
    ///
    /// # Safety
    /// `first` is aligned, columns do not overlap, and for `'a` the matrix's elements lie in one
    /// allocation, are initialised and are reached through this view alone.
    pub unsafe fn from_raw(first: NonNull<T>, rows: usize, cols: usize, stride: usize) -> Self {
        // SAFETY: the inner view is only lent out while this one is borrowed.
        Self::exclusive(unsafe { MatrixView::from_raw(first, rows, cols, stride) })
    }

    fn exclusive(view: MatrixView<'a, T>) -> Self {
        MatrixViewMut { view, borrow: PhantomData }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.view.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.view.cols
    }

    /// The distance between neighbouring columns in elements: BLAS's leading dimension.
    pub fn stride(&self) -> usize {
        self.view.stride
    }

    /// The address of element `(0, 0)`.
    pub fn as_mut_ptr(&mut self) -> *mut T {
        self.view.first.as_ptr()
    }

    /// The same matrix, for reading.
    pub fn as_view(&self) -> MatrixView<'_, T> {
        self.view
    }

    /// The same matrix for a shorter time, so that this view can be used again afterwards.
    pub fn reborrow(&mut self) -> MatrixViewMut<'_, T> {
        MatrixViewMut::exclusive(self.view)
    }

    /// One column. Panics if there is no such column.
    pub fn column_mut(&mut self, col: usize) -> &mut [T] {
        let column = self.view.block(0..self.rows(), col..col + 1);
        // SAFETY: a column's elements are adjacent, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(column.first.as_ptr(), column.rows) }
    }

    /// A rectangle of this matrix. Panics if it reaches outside.
    pub fn into_block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        Self::exclusive(self.view.block(rows, cols))
    }

    /// The rows before `row`, and the rest.
    pub fn split_at_row(self, row: usize) -> (Self, Self) {
        let half = |rows| Self::exclusive(self.view.block(rows, 0..self.cols()));
        (half(0..row), half(row..self.rows()))
    }

    /// The columns before `col`, and the rest.
    pub fn split_at_col(self, col: usize) -> (Self, Self) {
        let half = |cols| Self::exclusive(self.view.block(0..self.rows(), cols));
        (half(0..col), half(col..self.cols()))
    }
}

impl<T> Index<(usize, usize)> for MatrixView<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, (row, col): (usize, usize)) -> &T {
        &self.column(col)[row]
    }
}

impl<T> Index<(usize, usize)> for MatrixViewMut<'_, T> {
    type Output = T;

    #[inline]
    fn index(&self, at: (usize, usize)) -> &T {
        &self.view[at]
    }
}

impl<T> IndexMut<(usize, usize)> for MatrixViewMut<'_, T> {
    #[inline]
    fn index_mut(&mut self, (row, col): (usize, usize)) -> &mut T {
        &mut self.column_mut(col)[row]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_follow_the_stride() {
        let mut values: Vec<u32> = (0..12).collect();
        let matrix = MatrixViewMut::new(&mut values, 3, 3, 4).unwrap();
        let (left, mut right) = matrix.split_at_col(1);
        right[(2, 1)] = 99;
        assert_eq!(left.as_view().to_vec(), [0, 1, 2]);
        assert_eq!(right.as_view().block(1..3, 0..2).to_vec(), [5, 6, 9, 99]);
    }

    #[test]
    fn shapes_that_overlap_wrap_or_overrun_are_refused() {
        let values = [0u8; 16];
        assert!(MatrixView::new(&values, 4, 4, 4).is_some());
        assert!(MatrixView::new(&values, 4, 2, 3).is_none());
        assert!(MatrixView::new(&values, 65536, 65536, 65536).is_none());
        assert!(MatrixView::new(&values, 2, 3, 1 << 63).is_none());
    }
}
