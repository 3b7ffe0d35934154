//! A handle's memory on the host.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::OnceLock;

use memmap2::MmapMut;
use parking_lot::Mutex;
use quadriga_core::{Element, host};

use crate::error::{Error, Result};

/// From this size memory comes from the system as untouched pages, so unused parts cost nothing.
const MAPPED_FROM: usize = 1 << 20;
/// Asking how much memory is free reads several files, which only a large handle is worth.
const CHECKED_FROM: usize = 64 << 20;
const CACHE_LINE: usize = 64;

pub(crate) struct Storage {
    block: OnceLock<Block>,
    /// The size and alignment of zeros that are allocated when the host first needs them. The lock
    /// lets one thread do that.
    zeros: Option<Mutex<(usize, usize)>>,
}

struct Block {
    start: NonNull<u8>,
    _owner: Box<dyn Send + Sync>,
}

// SAFETY: a block is plain data, and the order of tasks keeps threads from racing on it.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Storage {
    pub fn of<T: Element>(mut values: Vec<T>) -> Storage {
        let start = NonNull::new(values.as_mut_ptr()).expect("a Vec's pointer is not null").cast();
        Storage { block: Block { start, _owner: Box::new(values) }.into(), zeros: None }
    }

    pub fn zeros<T: Element>(bytes: usize) -> Storage {
        const { assert!(align_of::<T>() <= 4096, "an element cannot be aligned beyond a page") };
        Storage { block: OnceLock::new(), zeros: Some(Mutex::new((bytes, align_of::<T>()))) }
    }

    pub fn starts_as_zeros(&self) -> bool {
        self.zeros.is_some()
    }

    #[inline]
    pub fn start(&self) -> Result<NonNull<u8>> {
        match self.block.get() {
            Some(block) => Ok(block.start),
            None => self.allocate(),
        }
    }

    #[cold]
    fn allocate(&self) -> Result<NonNull<u8>> {
        let request = self.zeros.as_ref().expect("registered values have a block").lock();
        if let Some(block) = self.block.get() {
            return Ok(block.start);
        }
        let (bytes, align) = *request;
        let block = match bytes {
            ..MAPPED_FROM => from_heap(bytes, align),
            CHECKED_FROM.. if bytes as u64 > host::available_memory() => None,
            _ => from_pages(bytes),
        };
        let block = block.ok_or_else(|| Error::OutOfMemory {
            needed: bytes as u64,
            available: host::available_memory(),
        })?;
        Ok(self.block.get_or_init(|| block).start)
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
    // SAFETY: it has no methods.
    unsafe impl Sync for Allocation {}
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
