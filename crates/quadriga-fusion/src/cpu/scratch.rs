//! Working memory that a thread keeps from one pass to the next, and hints to the cache.

use std::cell::Cell;

pub(super) const CACHE_LINE: usize = 64;
/// A thread keeps no more than this between passes.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u8; CACHE_LINE]);

thread_local! {
    static SPARE: Cell<Vec<Vec<Line>>> = const { Cell::new(Vec::new()) };
}

/// Initialised bytes of no particular value, aligned to a cache line.
pub(super) struct Scratch(Vec<Line>);

impl Scratch {
    pub fn new(bytes: usize) -> Scratch {
        let mut lines = with_spare(Vec::pop).flatten().unwrap_or_default();
        let needed = bytes.div_ceil(CACHE_LINE);
        if lines.len() < needed {
            lines = vec![Line([0; CACHE_LINE]); needed];
        }
        Scratch(lines)
    }

    /// The address of byte `offset`. Earlier addresses stay valid.
    pub fn at(&mut self, offset: usize) -> *mut u8 {
        self.0.as_mut_ptr().cast::<u8>().wrapping_add(offset)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        with_spare(|spare| {
            let lines = self.0.len() + spare.iter().map(Vec::len).sum::<usize>();
            if lines * CACHE_LINE <= KEPT_BYTES {
                spare.push(std::mem::take(&mut self.0));
            }
        });
    }
}

/// Asks for the cache lines of a range, which need not be valid memory.
#[inline(always)]
pub(super) fn prefetch(start: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..bytes).step_by(CACHE_LINE) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 core has SSE, and a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(start.wrapping_add(offset).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (start, bytes);
}

/// Gives `None` while the thread is exiting.
fn with_spare<R>(change: impl FnOnce(&mut Vec<Vec<Line>>) -> R) -> Option<R> {
    let visit = |cell: &Cell<_>| {
        let mut spare = cell.take();
        let result = change(&mut spare);
        cell.set(spare);
        result
    };
    SPARE.try_with(visit).ok()
}
