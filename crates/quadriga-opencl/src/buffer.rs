use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use quadriga_core::{Element, extent};

use crate::driver::{ContextId, MemoryId, Owned};
use crate::view::Window;
use crate::{DeviceMatrix, DeviceVector, Error, Result};

/// Device memory. It may be dropped while commands use it: the driver frees it after them.
pub struct Buffer {
    memory: Owned<MemoryId>,
    pub(crate) context: Arc<Owned<ContextId>>,
    /// Never reused, unlike the driver's handle.
    pub(crate) serial: u64,
    bytes: usize,
}

impl Buffer {
    pub(crate) fn new(
        memory: Owned<MemoryId>,
        context: Arc<Owned<ContextId>>,
        bytes: usize,
    ) -> Buffer {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Buffer { memory, context, serial: SERIALS.fetch_add(1, Ordering::Relaxed), bytes }
    }

    pub(crate) fn id(&self) -> MemoryId {
        self.memory.id
    }

    /// Tells it from every other buffer.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The size that was asked for.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// A view of `len` elements from element `offset` on.
    pub fn vector<T: Element>(
        &self,
        offset: usize,
        len: usize,
        writable: bool,
    ) -> Result<DeviceVector<'_, T>> {
        self.window(size_of::<T>(), offset, len, 1, len, writable).map(DeviceVector::new)
    }

    /// A view of a column-major matrix. The offset and the stride count elements.
    pub fn matrix<T: Element>(
        &self,
        offset: usize,
        rows: usize,
        cols: usize,
        stride: usize,
        writable: bool,
    ) -> Result<DeviceMatrix<'_, T>> {
        self.window(size_of::<T>(), offset, rows, cols, stride, writable).map(DeviceMatrix::new)
    }

    fn window(
        &self,
        element_bytes: usize,
        offset: usize,
        rows: usize,
        cols: usize,
        stride: usize,
        writable: bool,
    ) -> Result<Window<'_>> {
        let end = |extent: usize| extent.checked_add(offset)?.checked_mul(element_bytes);
        let fits = |extent| extent == 0 || end(extent).is_some_and(|end| end <= self.bytes);
        if extent(rows, cols, stride).is_some_and(fits) {
            return Ok(Window { buffer: self, offset, rows, cols, stride, writable });
        }
        Err(Error::refused(format!(
            "a {rows}×{cols} view with stride {stride} at offset {offset} does not fit in a \
             buffer of {} elements",
            self.bytes / element_bytes.max(1)
        )))
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Buffer({} bytes)", self.bytes)
    }
}
