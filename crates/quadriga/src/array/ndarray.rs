//! To and from the arrays of the `ndarray` crate.

use ndarray::{ArrayBase, ArrayD, Data, Dimension};

use super::{Array, Entry};
use crate::{Result, Runtime};

/// # With the feature `ndarray`
impl<T: Entry> Array<T> {
    /// An array with the same shape and elements. An owned one in standard layout is not copied.
    #[track_caller]
    pub fn from_ndarray<S: Data<Elem = T>, D: Dimension>(
        runtime: &Runtime,
        array: ArrayBase<S, D>,
    ) -> Self {
        let (shape, len) = (array.shape().to_vec(), array.len());
        if !array.is_standard_layout() {
            return Array::from_shape_vec(runtime, shape, array.iter().copied().collect());
        }
        // What was sliced in place keeps its whole allocation.
        let (mut values, first) = array.into_owned().into_raw_vec_and_offset();
        values.drain(..first.unwrap_or(0));
        values.truncate(len);
        Array::from_shape_vec(runtime, shape, values)
    }

    /// Waits for the elements, and copies them.
    #[track_caller]
    pub fn to_ndarray(&self) -> Result<ArrayD<T>> {
        Ok(ArrayD::from_shape_vec(self.shape(), self.to_vec()?).expect("they have this shape"))
    }
}
