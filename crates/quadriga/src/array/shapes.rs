//! Views of an array, and arrays put together from others.

use super::{Array, Entry, Indices, Integer, Shape, Slice, Whole};
use crate::{Error, Result};

/// # Views
/// These copy nothing, and writing to one writes to its base. Negative axes count from the last.
impl<T: Entry> Array<T> {
    /// Another name for all of the same elements.
    pub fn alias(&self) -> Self {
        Array::over(self.erased.clone())
    }

    /// A part, as listed by [`s!`](crate::s). An index or a range's end outside its axis is an error.
    #[track_caller]
    pub fn slice(&self, slices: impl AsRef<[Slice]>) -> Self {
        Array::over(self.erased.slice(slices.as_ref()))
    }

    /// An index or a range along one axis.
    #[track_caller]
    pub fn slice_axis(&self, axis: impl Whole, slice: impl Into<Slice>) -> Self {
        Array::over(self.erased.slice_axis(axis.signed(), slice.into()))
    }

    /// One index along the first axis.
    #[track_caller]
    pub fn row(&self, index: impl Whole) -> Self {
        self.slice([index.into()])
    }

    /// One index along the second axis.
    #[track_caller]
    pub fn column(&self, index: impl Whole) -> Self {
        self.slice([(..).into(), index.into()])
    }

    /// The transpose: the axes in reverse order.
    #[track_caller]
    pub fn t(&self) -> Self {
        Array::over(self.erased.transposed())
    }

    /// Axis `i` of the result is axis `order[i]`.
    #[track_caller]
    pub fn permuted_axes(&self, order: impl Indices) -> Self {
        Array::over(self.erased.permuted(&order.list()))
    }

    /// With two axes exchanged.
    #[track_caller]
    pub fn swapped_axes(&self, a: impl Whole, b: impl Whole) -> Self {
        Array::over(self.erased.swapped(a.signed(), b.signed()))
    }

    /// With a new axis of length 1, which becomes number `axis`.
    #[track_caller]
    pub fn insert_axis(&self, axis: impl Whole) -> Self {
        Array::over(self.erased.with_axis(axis.signed()))
    }

    /// Repeated to fill `shape`. The result cannot be assigned to.
    #[track_caller]
    pub fn broadcast(&self, shape: impl Shape) -> Self {
        Array::over(self.erased.broadcast(&shape.lengths()))
    }

    /// The diagonal of the last two axes that lies `offset` above the main one, as the last axis.
    #[track_caller]
    pub fn diagonal(&self, offset: impl Whole) -> Self {
        Array::over(self.erased.diagonal(offset.signed()))
    }

    /// The same elements in row-major order, in another shape. One length may be -1, for whatever is
    /// left. As in NumPy it is a copy where strides cannot express it, as for a flattened transpose.
    #[track_caller]
    pub fn reshape(&self, shape: impl Indices) -> Self {
        Array::over(self.erased.reshape(&shape.list()))
    }

    /// [`reshape`](Self::reshape) to one axis.
    #[track_caller]
    pub fn flatten(&self) -> Self {
        self.reshape(-1)
    }
}

/// # Copies
impl<T: Entry> Array<T> {
    /// A copy in which the first axis is contiguous, as in Fortran.
    #[track_caller]
    pub fn column_major(&self) -> Self {
        self.t().clone().t()
    }

    /// A copy of another type, as by `as`: floats saturate to integers, with NaN as 0. What is not
    /// zero is `true`, and a complex number's real part stands for it.
    #[track_caller]
    pub fn cast<U: Entry>(&self) -> Array<U> {
        Array::over(self.erased.cast(U::TYPE))
    }

    /// `parts` one after another, along an axis that they have. The tasks are submitted at once.
    #[track_caller]
    pub fn concatenate<'a>(
        parts: impl IntoIterator<Item = &'a Self>,
        axis: impl Whole,
    ) -> Result<Self> {
        let parts: Vec<_> = parts.into_iter().map(|part| &part.erased).collect();
        let (first, rest) =
            parts.split_first().ok_or_else(|| Error::Invalid("cannot join no arrays".into()))?;
        let joined = first.concatenate(rest, axis.signed());
        joined.check().map(|()| Array::over(joined))
    }

    /// `parts`, which have one shape, along a new axis.
    #[track_caller]
    pub fn stack<'a>(parts: impl IntoIterator<Item = &'a Self>, axis: impl Whole) -> Result<Self> {
        let mut widened = Vec::new();
        for part in parts {
            widened.push(part.insert_axis(axis));
        }
        Array::concatenate(&widened, axis)
    }

    /// The elements at `indices` along `axis`, with the axes of `indices` in its place. Negative
    /// indices count from the end.
    ///
    /// It waits for the lowest and the highest index, so one outside the axis is an error at once.
    #[doc(alias = "gather")]
    #[track_caller]
    pub fn take<I: Integer>(&self, indices: &Array<I>, axis: impl Whole) -> Self {
        Array::over(self.erased.take(&indices.erased, axis.signed()))
    }
}
