//! A handle's memory on the host.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use memmap2::MmapMut;
use parking_lot::Mutex;
use quadriga_core::{Element, host};

use super::spares::{self, Spares};
use crate::error::{Error, Result};

/// From this size memory comes from the system as untouched pages, so unused parts cost nothing.
const MAPPED_FROM: usize = 1 << 20;
/// Asking how much memory is free reads several files, which only a large handle is worth.
const CHECKED_FROM: usize = 64 << 20;
const PAGE: usize = 4096;
const CACHE_LINE: usize = 64;
pub(super) const REVOKED: &str = "borrows memory for a scope that has ended";

pub(crate) struct Storage {
    block: OnceLock<Block>,
    /// For memory that is allocated when the host first needs it. The lock lets one thread do that.
    request: Option<Mutex<Request>>,
    pub is_writable: bool,
    pub starts_as_zeros: bool,
    /// The memory was borrowed, and has been given back.
    is_revoked: AtomicBool,
}

struct Request {
    bytes: usize,
    align: usize,
    /// The bytes of every element; none for zeros.
    pattern: Box<[u8]>,
    /// Where the memory may come from with stale contents, and where it goes afterwards.
    spares: Option<Arc<Spares>>,
}

pub(super) struct Block {
    start: NonNull<u8>,
    _owner: Box<dyn Send>,
}

// SAFETY: the contents are `Send`, and the order of tasks keeps threads from racing on them.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Storage {
    fn new(block: Option<Block>, request: Option<Request>, is_writable: bool) -> Storage {
        Storage {
            starts_as_zeros: request.as_ref().is_some_and(|request| request.pattern.is_empty()),
            block: block.map_or_else(OnceLock::new, OnceLock::from),
            request: request.map(Mutex::new),
            is_writable,
            is_revoked: AtomicBool::new(false),
        }
    }

    pub fn of<T: Send + 'static>(mut values: Vec<T>) -> Storage {
        let start = NonNull::new(values.as_mut_ptr()).expect("a Vec's pointer is not null").cast();
        Storage::new(Some(Block { start, _owner: Box::new(values) }), None, true)
    }

    /// The lender must [`revoke`](Self::revoke) it before the loan ends.
    pub fn borrowed(start: NonNull<u8>, is_writable: bool) -> Storage {
        Storage::new(Some(Block { start, _owner: Box::new(()) }), None, is_writable)
    }

    pub fn zeros<T: Element>(bytes: usize) -> Storage {
        Storage::filled(bytes, T::zeroed())
    }

    pub fn zeros_for_any_element(bytes: usize) -> Storage {
        Storage::zeros_aligned(bytes, PAGE)
    }

    /// No element is aligned beyond a page.
    pub fn zeros_aligned(bytes: usize, align: usize) -> Storage {
        let request =
            Request { bytes, align: align.min(PAGE), pattern: Box::default(), spares: None };
        Storage::new(None, Some(request), true)
    }

    pub fn filled<T: Element>(bytes: usize, value: T) -> Storage {
        const { assert!(align_of::<T>() <= PAGE, "an element cannot be aligned beyond a page") };
        let value = bytemuck::bytes_of(&value);
        let pattern = if value.iter().all(|&byte| byte == 0) { &[] } else { value }.into();
        Storage::new(
            None,
            Some(Request { bytes, align: align_of::<T>(), pattern, spares: None }),
            true,
        )
    }

    /// For zeros that will be overwritten before they are read.
    pub fn recycling(mut self, spares: Option<&Arc<Spares>>) -> Storage {
        if let Some(request) = self.request.as_mut().map(Mutex::get_mut) {
            request.spares = spares.filter(|_| request.bytes >= spares::FEWEST_BYTES).cloned();
        }
        self
    }

    pub fn revoke(&self) {
        self.is_revoked.store(true, Ordering::Release);
    }

    pub fn is_revoked(&self) -> bool {
        self.is_revoked.load(Ordering::Acquire)
    }

    #[inline]
    pub fn start(&self) -> Result<NonNull<u8>> {
        match self.block.get() {
            _ if self.is_revoked() => Err(Error::Invalid(format!("a handle {REVOKED}"))),
            Some(block) => Ok(block.start),
            None => self.allocate(),
        }
    }

    #[inline]
    pub fn allocated_start(&self) -> Option<NonNull<u8>> {
        self.block.get().map(|block| block.start)
    }

    #[cold]
    fn allocate(&self) -> Result<NonNull<u8>> {
        let request = self.request.as_ref().expect("registered values have a block").lock();
        if let Some(block) = self.block.get() {
            return Ok(block.start);
        }
        let Request { bytes, align, ref pattern, ref spares } = *request;
        let fresh = || match bytes {
            ..MAPPED_FROM => from_heap(bytes, align),
            CHECKED_FROM.. if bytes as u64 > host::available_memory() => None,
            _ => from_pages(bytes),
        };
        let block = match spares {
            None => fresh(),
            Some(spares) => spares.take(bytes).or_else(fresh).or_else(|| {
                spares.clear();
                fresh()
            }),
        };
        let block = block.ok_or_else(|| Error::OutOfMemory {
            needed: bytes as u64,
            available: host::available_memory(),
        })?;
        if !pattern.is_empty() {
            // SAFETY: the block is new, initialised and this long.
            let all = unsafe { std::slice::from_raw_parts_mut(block.start.as_ptr(), bytes) };
            all.chunks_exact_mut(pattern.len())
                .for_each(|element| element.copy_from_slice(pattern));
        }
        Ok(self.block.get_or_init(|| block).start)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        if let Some(Request { bytes, spares: Some(spares), .. }) =
            self.request.as_mut().map(Mutex::get_mut)
            && let Some(block) = self.block.take()
        {
            spares.put(*bytes, block);
        }
    }
}

fn from_pages(bytes: usize) -> Option<Block> {
    let mut pages = MmapMut::map_anon(bytes).ok()?;
    // Each column of a tile is on another small page. A refusal of the hint only costs speed.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Some(Block { start: NonNull::new(pages.as_mut_ptr())?, _owner: Box::new(pages) })
}

fn from_heap(bytes: usize, align: usize) -> Option<Block> {
    struct Allocation(NonNull<u8>, Layout);
    // SAFETY: it is only ever freed.
    unsafe impl Send for Allocation {}

    impl Drop for Allocation {
        fn drop(&mut self) {
            // SAFETY: allocated below with this layout.
            unsafe { alloc::dealloc(self.0.as_ptr(), self.1) }
        }
    }

    // Whole cache lines, so that small handles written by different cores share none.
    let layout = Layout::from_size_align(bytes.max(1), align.max(CACHE_LINE)).ok()?.pad_to_align();
    // SAFETY: the size is not zero.
    let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
    Some(Block { start, _owner: Box::new(Allocation(start, layout)) })
}
