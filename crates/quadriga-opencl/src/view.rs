use std::marker::PhantomData;
use std::ops::Range;

use quadriga_core::Element;

use crate::launch::{Strided, WithOffset};
use crate::{Arguments, Buffer, Region};

/// A rectangle of elements that lies within its buffer, or is empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window<'a> {
    pub buffer: &'a Buffer,
    pub offset: usize,
    pub rows: usize,
    pub cols: usize,
    pub stride: usize,
    pub writable: bool,
}

impl Window<'_> {
    pub fn is_empty(&self) -> bool {
        self.rows == 0 || self.cols == 0
    }

    /// Whether the buffer's own pointer shows the elements packed from index 0.
    pub fn is_packed_at_start(&self) -> bool {
        self.offset == 0 && (self.cols == 1 || self.stride == self.rows)
    }

    /// The bytes of a window that is not empty.
    pub fn region(&self, element_bytes: usize) -> Region {
        let stride = if self.cols == 1 { self.rows } else { self.stride };
        Region {
            offset: self.offset * element_bytes,
            column_bytes: self.rows * element_bytes,
            columns: self.cols,
            stride: stride * element_bytes,
        }
    }
}

/// Consecutive elements in device memory, read-only or writable.
///
/// Passed to a kernel by itself, it is one pointer whose element 0 is the view's first. If the
/// view does not start its buffer, the launch works on a temporary copy on the device, which is
/// copied back if the kernel may write to it. [`with_offset`](Self::with_offset) copies nothing.
#[derive(Clone, Copy, Debug)]
pub struct DeviceVector<'a, T> {
    pub(crate) window: Window<'a>,
    element: PhantomData<T>,
}

impl<'a, T: Element> DeviceVector<'a, T> {
    pub(crate) fn new(window: Window<'a>) -> Self {
        DeviceVector { window, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.window.rows
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.window.is_empty()
    }

    /// How many elements of the buffer precede the first.
    pub fn offset(&self) -> usize {
        self.window.offset
    }

    /// The elements in `range`.
    ///
    /// # Panics
    /// If the range reaches outside the view.
    #[track_caller]
    pub fn slice(self, range: Range<usize>) -> Self {
        let len = self.len();
        assert!(is_within(&range, len), "{range:?} is outside a vector of {len} elements");
        let offset = self.offset() + range.start;
        Self::new(Window { offset, rows: range.len(), stride: range.len(), ..self.window })
    }

    /// The two kernel arguments `global T*, ulong offset`. The offset counts elements.
    pub fn with_offset(self) -> impl Arguments + Copy {
        WithOffset(self)
    }

    /// The first `rows * cols` elements, as a packed column-major matrix.
    ///
    /// # Panics
    /// If the view has fewer elements.
    #[track_caller]
    pub fn as_matrix(self, rows: usize, cols: usize) -> DeviceMatrix<'a, T> {
        let len = self.len();
        let fits = rows.checked_mul(cols).is_some_and(|needed| needed <= len);
        assert!(fits, "a {rows}×{cols} matrix does not fit in a vector of {len} elements");
        DeviceMatrix::new(Window { rows, cols, stride: rows, ..self.window })
    }
}

/// A column-major matrix in device memory, read-only or writable.
///
/// Passed to a kernel by itself, it is one pointer to packed columns: element `(i, j)` is at
/// `i + j * rows`. If the view has an offset or gaps, the launch works on a temporary copy on the
/// device, which is copied back if the kernel may write to it. [`strided`](Self::strided) copies
/// nothing.
#[derive(Clone, Copy, Debug)]
pub struct DeviceMatrix<'a, T> {
    pub(crate) window: Window<'a>,
    element: PhantomData<T>,
}

impl<'a, T: Element> DeviceMatrix<'a, T> {
    pub(crate) fn new(window: Window<'a>) -> Self {
        DeviceMatrix { window, element: PhantomData }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.window.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.window.cols
    }

    /// The elements from the start of one column to the start of the next.
    pub fn stride(&self) -> usize {
        self.window.stride
    }

    /// How many elements of the buffer precede the first.
    pub fn offset(&self) -> usize {
        self.window.offset
    }

    /// The rectangle of the given rows and columns.
    ///
    /// # Panics
    /// If a range reaches outside the view.
    #[track_caller]
    pub fn block(self, rows: Range<usize>, cols: Range<usize>) -> Self {
        let Window { offset, rows: height, cols: width, stride, .. } = self.window;
        assert!(
            is_within(&rows, height) && is_within(&cols, width),
            "rows {rows:?} and columns {cols:?} are outside a {height}×{width} matrix"
        );
        // Only an empty block can wrap, and nothing is read at its offset.
        let offset = offset.wrapping_add(rows.start).wrapping_add(cols.start.wrapping_mul(stride));
        Self::new(Window { offset, rows: rows.len(), cols: cols.len(), ..self.window })
    }

    /// The three kernel arguments `global T*, ulong offset, ulong stride`, which count elements:
    /// element `(i, j)` is at `offset + i + j * stride`.
    pub fn strided(self) -> impl Arguments + Copy {
        Strided(self)
    }
}

fn is_within(range: &Range<usize>, len: usize) -> bool {
    range.start <= range.end && range.end <= len
}
