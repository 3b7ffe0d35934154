//! A task's code with its types erased, and the views that it is given.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::slice;
use std::sync::Arc;

use quadriga_core::{Element, MatrixView, MatrixViewMut};
use quadriga_opencl::{Buffer, DeviceMatrix, DeviceVector, Queue};

use super::{Dependence, Exclusions, Operand, Operands, TaskRef};
use crate::data::Layout;
use crate::error::{Poison, Result};
use crate::grid::Rect;

pub(crate) struct Work<B: ?Sized> {
    pub operands: Operands,
    pub extras: Option<Box<Extras>>,
    pub body: B,
}

/// What few tasks have.
#[derive(Default)]
pub(crate) struct Extras {
    /// Emptied when the task is wired.
    pub after: Vec<(TaskRef, Dependence)>,
    pub exclusions: Exclusions,
    pub callbacks: Vec<Callback<'static>>,
}

/// Gets the task's poison, if any.
pub(crate) type Callback<'a> = Box<dyn FnOnce(Option<&Arc<Poison>>) + Send + 'a>;

pub(crate) trait Body: Send {
    /// # Safety
    /// `views` is over this task's operands, and the task has its turn with them on the host.
    unsafe fn run_on_cpu(
        &self,
        variant: usize,
        views: HostViews<'_>,
    ) -> std::result::Result<(), String>;

    fn issue(
        &self,
        variant: usize,
        queue: &mut Queue,
        views: DeviceViews<'_>,
    ) -> quadriga_opencl::Result<()>;

    /// Drops what the closures captured.
    fn release(&mut self);
}

/// The body of a task that no worker runs.
pub(crate) struct NoBody;

impl Body for NoBody {
    unsafe fn run_on_cpu(&self, _: usize, _: HostViews<'_>) -> std::result::Result<(), String> {
        unreachable!("no core is a candidate")
    }

    fn issue(&self, _: usize, _: &mut Queue, _: DeviceViews<'_>) -> quadriga_opencl::Result<()> {
        unreachable!("no device is a candidate")
    }

    fn release(&mut self) {}
}

/// Hands out the operands' places in host memory, in order.
pub struct HostViews<'a>(pub(crate) slice::Iter<'a, Operand>);

impl<'a> HostViews<'a> {
    /// Fails if the host has no memory for an operand.
    pub(crate) fn new(operands: &'a [Operand]) -> Result<Self> {
        operands.iter().try_for_each(|operand| operand.data.host().map(drop))?;
        Ok(HostViews(operands.iter()))
    }

    /// The next operand's first element, its rectangle and its stride.
    #[inline]
    fn next<T>(&mut self) -> (NonNull<T>, Rect, usize) {
        let Operand { data, rect, .. } = self.0.next().expect("one view for each operand");
        let start = data.allocated_host().expect("allocated in `new`").cast::<T>();
        let offset = if rect.is_empty() { 0 } else { data.layout.offset(*rect) };
        // SAFETY: the offset is zero or that of an element of the allocation.
        (unsafe { start.add(offset) }, *rect, data.layout.stride)
    }
}

/// # Safety
/// For each of these, the next operand holds `T`s, and may be borrowed in that way for `'a`.
impl<'a> HostViews<'a> {
    pub(crate) unsafe fn one<T>(&mut self) -> &'a T {
        // SAFETY: the caller's promise.
        unsafe { self.next().0.as_ref() }
    }

    pub(crate) unsafe fn one_mut<T>(&mut self) -> &'a mut T {
        // SAFETY: the caller's promise.
        unsafe { self.next().0.as_mut() }
    }

    pub(crate) unsafe fn slice<T>(&mut self) -> &'a [T] {
        let (first, rect, _) = self.next();
        // SAFETY: the caller's promise; a vector has no gaps.
        unsafe { slice::from_raw_parts(first.as_ptr(), rect.area()) }
    }

    pub(crate) unsafe fn slice_mut<T>(&mut self) -> &'a mut [T] {
        let (first, rect, _) = self.next();
        // SAFETY: the caller's promise; a vector has no gaps.
        unsafe { slice::from_raw_parts_mut(first.as_ptr(), rect.area()) }
    }

    pub(crate) unsafe fn matrix<T>(&mut self) -> MatrixView<'a, T> {
        let (first, rect, stride) = self.next();
        // SAFETY: the caller's promise.
        unsafe { MatrixView::from_raw(first, rect.rows(), rect.cols(), stride) }
    }

    pub(crate) unsafe fn matrix_mut<T>(&mut self) -> MatrixViewMut<'a, T> {
        let (first, rect, stride) = self.next();
        // SAFETY: the caller's promise; registration checked that columns do not overlap.
        unsafe { MatrixViewMut::from_raw(first, rect.rows(), rect.cols(), stride) }
    }
}

/// Hands out the operands' places on a device, in order.
pub struct DeviceViews<'a> {
    pub(crate) operands: slice::Iter<'a, Operand>,
    pub(crate) slabs: slice::Iter<'a, (&'a Buffer, Layout)>,
}

impl<'a> DeviceViews<'a> {
    pub(crate) fn next(&mut self) -> (&'a Operand, &'a Buffer, &'a Layout) {
        let (operand, (buffer, layout)) =
            self.operands.next().zip(self.slabs.next()).expect("one view for each operand");
        (operand, buffer, layout)
    }

    pub(crate) fn next_vector<T: Element>(&mut self) -> DeviceVector<'a, T> {
        let (Operand { rect, mode, .. }, buffer, layout) = self.next();
        buffer.vector(layout.offset(*rect), rect.area(), mode.writes()).expect("inside its slab")
    }

    pub(crate) fn next_matrix<T: Element>(&mut self) -> DeviceMatrix<'a, T> {
        let (Operand { rect, mode, .. }, buffer, layout) = self.next();
        buffer
            .matrix(layout.offset(*rect), rect.rows(), rect.cols(), layout.stride, mode.writes())
            .expect("inside its slab")
    }
}

thread_local! {
    static INSIDE_TASK: Cell<bool> = const { Cell::new(false) };
}

/// Whether other tasks may be waiting for this thread, so that it must not wait for them.
pub(crate) fn is_inside_task() -> bool {
    INSIDE_TASK.get()
}

pub(crate) fn mark_as_worker() {
    INSIDE_TASK.set(true);
}

/// What a panic carried.
pub(crate) struct Panic(pub Box<dyn Any + Send>);

impl Panic {
    pub fn describe(&self) -> String {
        let owned = self.0.downcast_ref::<String>().map(String::as_str);
        match owned.or_else(|| self.0.downcast_ref::<&str>().copied()) {
            Some(message) => format!("panicked: {message}"),
            None => "panicked".into(),
        }
    }
}

/// Runs the user's code while a task is open: it may not wait, and its panic is caught.
pub(crate) fn guarded<R>(code: impl FnOnce() -> R) -> std::result::Result<R, Panic> {
    let was_inside = INSIDE_TASK.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(code));
    INSIDE_TASK.set(was_inside);
    outcome.map_err(Panic)
}
