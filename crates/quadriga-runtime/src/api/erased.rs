//! Handles and operands without their element types, for the array layer. Not a promised interface.

use std::any::Any;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use quadriga_core::{Element, extent};
use quadriga_opencl::{Buffer, DeviceVector};
use smallvec::SmallVec;

use super::access::{Access, Declared, Read, ReadWrite, Write, sealed};
use super::handle::{Matrix, Vector};
pub use super::pacing::{Unpaced, keep_pace};
use super::part::Part;
use super::runtime::Runtime;
use crate::data::{Layout, Storage};
pub use crate::data::{Spares, Watcher};
use crate::grid::Rect;
pub use crate::interrupt::interrupt_waits_by;
use crate::task::{DeviceViews, HostViews, Mode, Operand};

/// The rows and the columns of a rectangle.
pub type Area = (Range<usize>, Range<usize>);

/// All of a handle's data, as a column-major matrix.
#[derive(Clone)]
pub struct Handle(Part);

/// What a task does with an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// As [`Matrix::read`].
    Read,
    /// As [`Matrix::write`].
    Write,
    /// As [`Matrix::read_write`].
    ReadWrite,
}

impl Handle {
    /// A packed handle that owns `values`, in columns of `rows`, which divides their number.
    pub fn of_values<T: Element>(runtime: &Runtime, values: Vec<T>, rows: usize) -> Handle {
        let layout = Layout::of::<T>(rows, values.len() / rows.max(1), rows);
        Handle::packed(runtime.part::<T>(layout, Storage::of(values)))
    }

    /// A packed handle to zeros, or with `spares` to unspecified values in memory taken from those.
    pub fn fresh<T: Element>(
        runtime: &Runtime,
        (rows, cols): (usize, usize),
        spares: Option<&Arc<Spares>>,
    ) -> Handle {
        let layout = Layout::of::<T>(rows, cols, rows);
        let storage = Storage::zeros::<T>(layout.bytes()).recycling(spares);
        Handle::packed(runtime.part::<T>(layout, storage))
    }

    fn packed(part: Part) -> Handle {
        part.data.attachments.pack();
        Handle(part)
    }

    /// The data that `vector` is a part of, and which part.
    pub fn behind_vector<T>(vector: &Vector<T>) -> (Handle, Area) {
        Handle::behind(&vector.part)
    }

    /// The data that `matrix` is a part of, and which part.
    pub fn behind_matrix<T>(matrix: &Matrix<T>) -> (Handle, Area) {
        Handle::behind(&matrix.part)
    }

    fn behind(part: &Part) -> (Handle, Area) {
        let Rect { top, bottom, left, right } = part.rect;
        (Handle(Part { rect: part.data.layout.whole, ..part.clone() }), (top..bottom, left..right))
    }

    /// Its rows and columns.
    pub fn size(&self) -> (usize, usize) {
        (self.0.rect.rows(), self.0.rect.cols())
    }

    /// The bytes in one element.
    pub fn element_bytes(&self) -> usize {
        self.0.data.layout.element_bytes
    }

    /// Whether whole columns follow each other without gaps, on the host and on every device.
    pub fn is_packed(&self) -> bool {
        self.0.rect.cols() <= 1 || self.0.data.attachments.is_packed()
    }

    /// Whether both are the same data.
    pub fn is(&self, other: &Handle) -> bool {
        Arc::ptr_eq(&self.0.data, &other.0.data)
    }

    /// Whether its blocks are on several ranks.
    pub fn is_distributed(&self) -> bool {
        self.0.data.spread.is_some()
    }

    /// Whether some of the values are on a device and not on the host, as things stand.
    pub fn is_away(&self) -> bool {
        let data = &self.0.data;
        !data.is_host_only() && data.residency().coherence.travel(self.0.rect, None).to_host > 0
    }

    /// Its runtime, in a form that waits for nothing when it is dropped.
    pub fn runtime(&self) -> Runtime {
        Runtime::guest_of(&self.0.session)
    }

    /// Who is told before each write. If there is nobody, it is `make`'s result for as long as that
    /// lives.
    pub fn watcher(&self, make: impl FnOnce() -> Arc<dyn Watcher>) -> Arc<dyn Watcher> {
        self.0.data.attachments.watcher(make)
    }

    fn block(&self, (rows, cols): Area) -> Part {
        let (height, width) = self.size();
        let is_inside = |range: &Range<usize>, len| range.start <= range.end && range.end <= len;
        assert!(is_inside(&rows, height) && is_inside(&cols, width), "an area outside its handle");
        self.0.block(rows, cols)
    }

    /// Like [`block`](Self::block), for elements that must be adjacent.
    fn run(&self, area: Area) -> Part {
        let part = self.block(area);
        let has_whole_columns = self.is_packed() && part.rect.rows() == self.0.rect.rows();
        assert!(part.rect.cols() <= 1 || has_whole_columns, "an area with gaps");
        part
    }
}

/// # Safety
/// For each of these, the handle was made with elements of type `T`.
#[expect(clippy::missing_safety_doc)]
impl Handle {
    /// A rectangle.
    pub unsafe fn matrix<T: Element>(&self, area: Area) -> Matrix<T> {
        Matrix::over(self.block(area))
    }

    /// Some rows of one column.
    pub unsafe fn vector<T: Element>(&self, rows: Range<usize>, col: usize) -> Vector<T> {
        Vector::over(self.block((rows, col..col + 1)))
    }

    /// An area without gaps, as a vector to be read.
    pub unsafe fn read<T: Element>(&self, area: Area) -> Read<Vector<T>> {
        Read::of(self.run(area).operand(Mode::Read))
    }

    /// An area without gaps, as a vector to be overwritten.
    pub unsafe fn write<T: Element>(&self, area: Area) -> Write<Vector<T>> {
        Write::of(self.run(area).operand(Mode::Write))
    }

    /// An area without gaps, as a vector to be updated.
    pub unsafe fn read_write<T: Element>(&self, area: Area) -> ReadWrite<Vector<T>> {
        ReadWrite::of(self.run(area).operand(Mode::ReadWrite))
    }
}

/// A task's operands: rectangles of any element types.
#[derive(Default)]
pub struct Areas(SmallVec<[Operand; 4]>);

impl Areas {
    /// Adds one.
    pub fn push(&mut self, handle: &Handle, (rows, cols): Area, how: Use) {
        let rect = Rect::new(rows, cols);
        assert!(!rect.is_empty() && handle.0.rect.contains(&rect), "an area outside its handle");
        let mode = match how {
            Use::Read => Mode::Read,
            Use::Write => Mode::Write,
            Use::ReadWrite => Mode::ReadWrite,
        };
        self.0.push(Operand { data: handle.0.data.clone(), rect, mode });
    }
}

/// Where an operand lies, from its first element to its last. Gaps between its columns belong to
/// other tasks.
#[derive(Clone, Copy)]
pub struct Span<Start> {
    start: Start,
    /// In elements, gaps included.
    pub len: usize,
    /// The elements from one column to the next.
    pub stride: usize,
    /// Whether the task may write it.
    pub is_writable: bool,
}

/// An operand on the host.
pub type HostSpan = Span<NonNull<u8>>;
/// An operand on a device.
pub type DeviceSpan<'a> = Span<(&'a Buffer, usize)>;

impl<Start> Span<Start> {
    fn new(start: Start, operand: &Operand, stride: usize) -> Self {
        let len = extent(operand.rect.rows(), operand.rect.cols(), stride).expect("it exists");
        Span { start, len, stride, is_writable: operand.mode.writes() }
    }
}

impl HostSpan {
    /// Its first element.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }
}

impl<'a> DeviceSpan<'a> {
    /// Its memory, as the type that the handle was made with.
    pub fn vector<T: Element>(&self) -> quadriga_opencl::Result<DeviceVector<'a, T>> {
        self.start.0.vector(self.start.1, self.len, self.is_writable)
    }
}

impl sealed::Sealed for Areas {}

#[doc(hidden)]
impl Access for Areas {
    type Cpu<'a> = SmallVec<[HostSpan; 4]>;
    type Device<'a> = SmallVec<[DeviceSpan<'a>; 4]>;
    type Shape = usize;

    fn flatten(self, declared: &mut Declared) -> usize {
        let count = self.0.len();
        declared.operands.0.extend(self.0);
        count
    }

    unsafe fn cpu<'a>(&count: &usize, views: &mut HostViews<'a>) -> Self::Cpu<'a> {
        let span = |operand: &Operand| {
            let (start, layout) = (operand.data.host(), &operand.data.layout);
            let bytes = layout.offset(operand.rect) * layout.element_bytes;
            // SAFETY: the offset is that of an element of the allocation.
            let first = unsafe { start.expect("allocated for the views").add(bytes) };
            Span::new(first, operand, layout.stride)
        };
        views.0.by_ref().take(count).map(span).collect()
    }

    fn device<'a>(&count: &usize, views: &mut DeviceViews<'a>) -> Self::Device<'a> {
        let span = |(operand, buffer, layout): (&Operand, _, &Layout)| {
            Span::new((buffer, layout.offset(operand.rect)), operand, layout.stride)
        };
        (0..count).map(|_| span(views.next())).collect()
    }
}

/// Where a runtime remembers its [`companion`].
#[derive(Default)]
pub(crate) struct Companion(Mutex<Option<Weak<dyn Any + Send + Sync>>>);

/// The one `T` that goes with `runtime`, for as long as anything holds it. `make` gets the runtime
/// in a form that waits for nothing when it is dropped.
pub fn companion<T: Any + Send + Sync>(
    runtime: &Runtime,
    make: impl FnOnce(Runtime) -> T,
) -> Arc<T> {
    let mut slot = runtime.session().companion.0.lock();
    slot.as_ref().and_then(|held| held.upgrade()?.downcast().ok()).unwrap_or_else(|| {
        let made = Arc::new(make(Runtime::guest_of(runtime.session())));
        *slot = Some(Arc::<T>::downgrade(&made));
        made
    })
}
