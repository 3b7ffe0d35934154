//! Host memory with its element type erased.

use std::marker::PhantomData;

use crate::{BufferInfo, Typed};

/// Elements that a pass reads or writes.
#[derive(Debug)]
pub struct Buffer<'a> {
    pub(super) start: *mut u8,
    info: BufferInfo,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> Buffer<'a> {
    /// Elements that are only read.
    pub fn read<T: Typed>(elements: &'a [T]) -> Self {
        let info = BufferInfo { ty: T::TYPE, len: elements.len(), writable: false };
        Buffer { start: elements.as_ptr().cast_mut().cast(), info, borrow: PhantomData }
    }

    /// Elements that may be read and written.
    pub fn write<T: Typed>(elements: &'a mut [T]) -> Self {
        let info = BufferInfo { ty: T::TYPE, len: elements.len(), writable: true };
        Buffer { start: elements.as_mut_ptr().cast(), info, borrow: PhantomData }
    }

    /// The elements from `start` on. A pass touches only those that it names, so passes on
    /// interleaved pieces of one range may run at once.
    ///
    /// # Safety
    /// `start` is aligned for the type, and the elements lie in one allocation. During `'a`, those
    /// that a pass reads are initialised (a `Bool` to 0 or 1) and nothing else writes them, and
    /// nothing else uses those that it writes, not even another of its buffers.
    pub unsafe fn from_raw_parts(start: *mut u8, info: BufferInfo) -> Self {
        Buffer { start, info, borrow: PhantomData }
    }

    /// Its first element, which may be used as a pass would use it.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }

    /// Its type, its length and whether it may be written.
    pub fn info(&self) -> BufferInfo {
        self.info
    }
}
