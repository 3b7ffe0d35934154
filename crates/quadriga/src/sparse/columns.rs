//! Vectors without their element type, so that the solvers are compiled once.

use std::ops::Range;
use std::sync::Arc;

use quadriga_runtime::erased::{Area, Handle};
use quadriga_sparse::steps::Kind;
use quadriga_sparse::with_kind;

use crate::array::Inexact;
use crate::{Array, C64, Matrix, Result, Runtime, Scalar, Vector, WorkerClass};

/// A rectangle of a handle: a vector, or several side by side.
#[derive(Clone)]
pub struct Columns {
    /// Shared by the parts and the clones, so that a batch can tell when its temporary is free.
    handle: Arc<Handle>,
    /// `None` for indices.
    kind: Option<Kind>,
    rows: Range<usize>,
    cols: Range<usize>,
}

impl Columns {
    /// # Safety
    /// The handle holds `kind`, or `u32` if there is none.
    pub(super) unsafe fn whole(handle: Handle, kind: Option<Kind>) -> Columns {
        let (rows, cols) = handle.size();
        Columns { handle: Arc::new(handle), kind, rows: 0..rows, cols: 0..cols }
    }

    fn behind<T: Scalar>((handle, (rows, cols)): (Handle, Area)) -> Columns {
        Columns { handle: Arc::new(handle), kind: Some(Kind::of::<T>()), rows, cols }
    }

    pub(crate) fn of<T: Scalar>(vector: &Vector<T>) -> Columns {
        Columns::behind::<T>(Handle::behind_vector(vector))
    }

    pub(crate) fn of_matrix<T: Scalar>(matrix: &Matrix<T>) -> Columns {
        Columns::behind::<T>(Handle::behind_matrix(matrix))
    }

    pub(crate) fn of_indices(runtime: &Runtime, indices: Vec<u32>) -> Columns {
        Columns::of_index_vector(&runtime.register(indices))
    }

    /// All of the handle that `indices` is a part of.
    pub(super) fn of_index_vector(indices: &Vector<u32>) -> Columns {
        let (handle, _) = Handle::behind_vector(indices);
        // SAFETY: it holds `u32`.
        unsafe { Columns::whole(handle, None) }
    }

    /// The elements of an array, to be read. They are copied unless they are adjacent.
    pub(crate) fn of_array<T: Inexact>(array: &Array<T>) -> Result<Columns> {
        Ok(Columns::of(&array.as_vector().or_else(|_| array.clone().as_vector())?))
    }

    /// A vector of the nearest values of `kind`.
    pub(super) fn of_values(runtime: &Runtime, kind: Kind, values: &[C64]) -> Columns {
        with_kind!(kind, T => {
            Columns::of(&runtime.register(values.iter().copied().map(T::from_c64).collect()))
        })
    }

    /// The number of rows.
    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// The number of columns.
    pub(super) fn count(&self) -> usize {
        self.cols.len()
    }

    pub(super) fn bytes(&self) -> u64 {
        (self.len() * self.count() * self.handle.element_bytes()) as u64
    }

    pub(super) fn kind(&self) -> Option<Kind> {
        self.kind
    }

    pub(super) fn handle(&self) -> &Handle {
        &self.handle
    }

    pub(super) fn area(&self) -> Area {
        (self.rows.clone(), self.cols.clone())
    }

    pub(super) fn is(&self, other: &Columns) -> bool {
        self.handle.is(&other.handle) && self.area() == other.area()
    }

    pub(super) fn overlaps(&self, other: &Columns) -> bool {
        let meet = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) < a.end.min(b.end);
        self.handle.is(&other.handle)
            && meet(&self.rows, &other.rows)
            && meet(&self.cols, &other.cols)
    }

    /// Whether no clone or part of it is left.
    pub(super) fn is_alone(&self) -> bool {
        Arc::strong_count(&self.handle) == 1
    }

    pub(crate) fn rows(&self, rows: Range<usize>) -> Columns {
        Columns { rows: within(&self.rows, rows), ..self.clone() }
    }

    pub(crate) fn columns(&self, cols: Range<usize>) -> Columns {
        Columns { cols: within(&self.cols, cols), ..self.clone() }
    }

    pub(crate) fn column(&self, col: usize) -> Columns {
        self.columns(col..col + 1)
    }

    /// Panics unless it holds `T`.
    pub(crate) fn matrix<T: Scalar>(&self) -> Matrix<T> {
        assert_eq!(self.kind, Some(Kind::of::<T>()));
        // SAFETY: the handle was made with that type.
        unsafe { self.handle.matrix(self.area()) }
    }

    /// The first column. Panics unless it holds `T`.
    pub(crate) fn vector<T: Scalar>(&self) -> Vector<T> {
        assert_eq!(self.kind, Some(Kind::of::<T>()));
        // SAFETY: the handle was made with that type.
        unsafe { self.handle.vector(self.rows.clone(), self.cols.start) }
    }

    /// An array that aliases the first column.
    pub(crate) fn array<T: Inexact>(&self) -> Array<T> {
        Array::from(&self.vector())
    }

    /// Starts them on their way to the host as soon as they exist.
    pub(super) fn prefetch(&self) -> Result<()> {
        with_kind!(self.kind.expect("indices are not read back"), T => {
            self.vector::<T>().prefetch(WorkerClass::Cores)
        })
    }

    /// Waits for the values of the first column.
    pub(super) fn read(&self) -> Result<Vec<C64>> {
        with_kind!(self.kind.expect("indices are not read back"), T => {
            self.vector::<T>().view(|values| values.iter().map(|value| value.to_c64()).collect())
        })
    }
}

fn within(outer: &Range<usize>, inner: Range<usize>) -> Range<usize> {
    assert!(inner.start <= inner.end && inner.end <= outer.len(), "{inner:?} is not in {outer:?}");
    outer.start + inner.start..outer.start + inner.end
}
