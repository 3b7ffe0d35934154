//! The handle in which an array's values lie, and which rectangle of it a view touches.
//!
//! Elements are in row-major order, so an array's last axis runs down the handle's columns. That
//! makes any block of a matrix a rectangle, which the runtime can order and move by itself.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use quadriga_fusion::{Layout, Type};
use quadriga_runtime::erased::{Area, Handle};

use super::context::Context;
use super::entry::with_storage;
use super::view::{coordinate, count, reach};
use crate::{Element, Matrix};

/// The runtime keeps books for each cell between the edges of all rectangles ever used. Rounding
/// rectangles out to a coarse grid bounds that, whatever a loop over slices does.
const SMALLEST_CELL: usize = 4096;
const MOST_CELLS_ALONG: usize = 256;
const MOST_CELLS_DOWN_A_MATRIX: usize = 8;

pub(super) struct Store {
    pub handle: Handle,
    pub ty: Type,
    /// The user may have the handle, so it cannot be exchanged for another.
    is_shared: AtomicBool,
    /// Its last writer was sent to a device, and may not have got there yet.
    is_bound_for_device: AtomicBool,
}

/// The length of a handle's columns for an array of this shape.
pub(super) fn column_length(shape: &[usize]) -> usize {
    shape.iter().copied().rfind(|&len| len > 1).unwrap_or(1)
}

impl Store {
    pub fn over(handle: Handle, ty: Type) -> Arc<Store> {
        Arc::new(Store { handle, ty, is_shared: false.into(), is_bound_for_device: false.into() })
    }

    /// Room for an array of this shape, with unspecified values.
    pub fn for_shape(context: &Context, ty: Type, shape: &[usize]) -> Arc<Store> {
        Store::fresh(context, ty, count(shape), column_length(shape))
    }

    /// Room for `len` unspecified values, in columns of `rows`.
    pub fn fresh(context: &Context, ty: Type, len: usize, rows: usize) -> Arc<Store> {
        let (size, spares) = ((rows, len / rows), Some(&context.spares));
        Store::over(with_storage!(ty, S => Handle::fresh::<S>(&context.runtime, size, spares)), ty)
    }

    /// Zeros, which take memory only where they are used.
    pub fn zeros(context: &Context, ty: Type, len: usize, rows: usize) -> Arc<Store> {
        let size = (rows, len / rows);
        Store::over(with_storage!(ty, S => Handle::fresh::<S>(&context.runtime, size, None)), ty)
    }

    pub fn share(&self) {
        self.is_shared.store(true, Relaxed);
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Relaxed)
    }

    pub fn expect_on_device(&self, is_so: bool) {
        self.is_bound_for_device.store(is_so, Relaxed);
    }

    pub fn lives_on_device(&self) -> bool {
        self.is_bound_for_device.load(Relaxed) || self.handle.is_away()
    }

    /// A handle to `area`. Panics unless the elements are stored as `S`.
    pub fn matrix<S: Element>(&self, area: Area) -> Matrix<S> {
        assert_eq!(with_storage!(self.ty, Stored => TypeId::of::<Stored>()), TypeId::of::<S>());
        // SAFETY: the handle was made with that type.
        unsafe { self.handle.matrix(area) }
    }

    pub fn rows(&self) -> usize {
        self.handle.size().0
    }

    pub fn everything(&self) -> Area {
        let (rows, cols) = self.handle.size();
        (0..rows, 0..cols)
    }

    pub fn bytes_in(&self, area: &Area) -> u64 {
        (elements_in(area) * self.ty.size()) as u64
    }

    /// Whether a task can follow `layout`. With gaps between the columns, each axis must keep to a
    /// fixed step down and across.
    pub fn can_address(&self, shape: &[usize], layout: &Layout) -> bool {
        self.handle.is_packed() || shape.contains(&0) || split(shape, layout, self.rows()).is_some()
    }

    /// The smallest rectangle around the elements of a view that is not empty.
    pub fn area(&self, shape: &[usize], layout: &Layout) -> Area {
        let span = |layout: &Layout| {
            let (lowest, highest) = reach(shape, layout);
            lowest as usize..highest as usize + 1
        };
        let (rows, cols) = self.handle.size();
        if cols == 1 {
            return (span(layout), 0..1);
        }
        if count(shape) == rows * cols && is_row_major(shape, layout) {
            return (0..rows, 0..cols);
        }
        match split(shape, layout, rows) {
            Some([down, across]) => (span(&down), span(&across)),
            None => (0..rows, span(layout).start / rows..span(layout).end.div_ceil(rows)),
        }
    }

    /// The rectangle that a matrix is, if its first axis runs down the columns and its second across.
    pub fn rectangle(&self, shape: [usize; 2], layout: &Layout) -> Option<Area> {
        let [down, across] = split(&shape, layout, self.rows())?;
        let steps = |axis: usize| (down.strides[axis], across.strides[axis]);
        let fits = (shape[0] == 1 || steps(0) == (1, 0)) && (shape[1] == 1 || steps(1) == (0, 1));
        fits.then(|| self.area(&shape, layout))
    }

    /// `area` rounded out to the store's grid.
    pub fn coarse(&self, area: &Area) -> Area {
        let (rows, cols) = self.handle.size();
        if rows * cols <= SMALLEST_CELL {
            return (0..rows, 0..cols);
        }
        let down = (MOST_CELLS_ALONG / cols).max(MOST_CELLS_DOWN_A_MATRIX);
        let height = (rows / down).max(SMALLEST_CELL).next_power_of_two();
        let width = (cols / MOST_CELLS_ALONG).max(SMALLEST_CELL / rows).next_power_of_two();
        let round = |range: &Range<usize>, cell: usize, len: usize| {
            range.start / cell * cell..range.end.next_multiple_of(cell).min(len)
        };
        (round(&area.0, height, rows), round(&area.1, width, cols))
    }
}

fn is_row_major(shape: &[usize], layout: &Layout) -> bool {
    let mut axes = shape.iter().zip(&layout.strides).rev();
    let follows =
        |inner, (&len, &stride)| (len == 1 || stride == inner).then(|| inner * len as i64);
    layout.offset == 0 && axes.try_fold(1, follows).is_some()
}

/// The layouts of each point's row and column, in columns of `rows`, if strides can express them.
pub(super) fn split(shape: &[usize], layout: &Layout, rows: usize) -> Option<[Layout; 2]> {
    let down = coordinate(shape, layout, 1, rows)?;
    Some([down, coordinate(shape, layout, rows, i64::MAX as usize)?])
}

pub(super) fn elements_in((rows, cols): &Area) -> usize {
    rows.len() * cols.len()
}

pub(super) fn overlap(a: &Area, b: &Area) -> bool {
    let meet = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start) < a.end.min(b.end);
    meet(&a.0, &b.0) && meet(&a.1, &b.1)
}

pub(super) fn enclosing(a: &Area, b: &Area) -> Area {
    let both = |a: &Range<usize>, b: &Range<usize>| a.start.min(b.start)..a.end.max(b.end);
    (both(&a.0, &b.0), both(&a.1, &b.1))
}
