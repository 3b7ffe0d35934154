//! Reading and writing elements from the calling thread.

use super::{Array, Entry, Indices, Number, Slice};
use crate::Result;

/// # Reading
/// These evaluate the array and wait for it. They fail with the error that it holds, or that of a
/// task that it depends on.
impl<T: Entry> Array<T> {
    /// A copy of the elements, in row-major order.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.erased.read(|values| values.iter().copied().map(T::from_storage).collect())
    }

    /// The value of an array of one element, such as a sum.
    #[track_caller]
    pub fn item(&self) -> Result<T> {
        Ok(T::from_literal(self.erased.item()?).expect("the array has this type"))
    }

    /// One element.
    #[track_caller]
    pub fn get(&self, index: impl Indices) -> Result<T> {
        self.at(index).item()
    }

    /// Overwrites one element. It does not wait.
    #[track_caller]
    pub fn set(&self, index: impl Indices, value: T) -> Result<()> {
        self.at(index).assign(value)
    }

    #[track_caller]
    fn at(&self, index: impl Indices) -> Self {
        let slices: Vec<Slice> = index.list().into_iter().map(Slice::from).collect();
        Array::over(self.erased.element(&slices))
    }
}

impl<T: Number> Array<T> {
    /// Shows the elements to `body` in row-major order, without a copy if they lie so. Reading
    /// another array inside `body` is an error, as it is inside a task.
    #[track_caller]
    pub fn view<R>(&self, body: impl FnOnce(&[T]) -> R) -> Result<R> {
        self.erased.read(body)
    }

    /// Lets `body` change the elements, which must be adjacent and in row-major order.
    #[track_caller]
    pub fn view_mut<R>(&self, body: impl FnOnce(&mut [T]) -> R) -> Result<R> {
        self.erased.modify(body)
    }
}
