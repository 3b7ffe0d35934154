use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use quadriga_core::host;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::Region;

/// The most threads that share a copy.
const MAX_THREADS: usize = 12;
/// The least work that is worth waking a thread for.
const BYTES_PER_THREAD: usize = 512 << 10;
/// What a thread claims at a time, so that one that wakes late does not hold up the others.
const BYTES_PER_CLAIM: usize = 128 << 10;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    /// From the host's columns to staged memory.
    Pack,
    Unpack,
}

/// Pairs `bytes` of staged memory with those that follow the first `skip` of a host region.
pub(super) struct HostCopy {
    pub host: *mut u8,
    pub host_region: Region,
    pub skip: usize,
    pub staged: *mut u8,
    pub bytes: usize,
}

// SAFETY: these are only addresses. Whoever runs the copy vouches for the memory.
unsafe impl Send for HostCopy {}
// SAFETY: as above.
unsafe impl Sync for HostCopy {}

impl HostCopy {
    /// # Safety
    /// As for [`Copier::run`], and no other thread is copying this part.
    unsafe fn run_part(&self, part: Range<usize>, direction: Direction) {
        let column_bytes = self.host_region.column_bytes;
        let first = self.skip + part.start;
        let (mut column, mut within) = (first / column_bytes, first % column_bytes);
        let mut at = part.start;
        while at < part.end {
            let run = (column_bytes - within).min(part.end - at);
            // SAFETY: the run lies in one column of the host region, and in the staged bytes.
            unsafe {
                let host = self.host.add(self.host_region.column_start(column) + within);
                match direction {
                    Direction::Pack => ptr::copy_nonoverlapping(host, self.staged.add(at), run),
                    Direction::Unpack => ptr::copy_nonoverlapping(self.staged.add(at), host, run),
                }
            }
            (at, column, within) = (at + run, column + 1, 0);
        }
    }
}

/// Copies between ordinary and pinned memory. One core is several times slower than the bus, so
/// large copies are shared with helper threads, which start when first needed.
#[derive(Default)]
pub(crate) struct Copier {
    helpers: OnceLock<Option<ThreadPool>>,
}

impl Copier {
    /// # Safety
    /// The source may be read and the target written, and they do not overlap.
    pub(super) unsafe fn run(&self, copy: &HostCopy, direction: Direction) {
        let claimed = AtomicUsize::new(0);
        let work = || {
            while let start = claimed.fetch_add(BYTES_PER_CLAIM, Ordering::Relaxed)
                && start < copy.bytes
            {
                // SAFETY: the caller's promise; each part is claimed once.
                unsafe { copy.run_part(start..copy.bytes.min(start + BYTES_PER_CLAIM), direction) };
            }
        };
        let threads = copy.bytes / BYTES_PER_THREAD;
        if threads > 1
            && let Some(helpers) = self.helpers.get_or_init(start_helpers)
        {
            helpers.in_place_scope(|scope| {
                for _ in 0..helpers.current_num_threads().min(threads - 1) {
                    scope.spawn(|_| work());
                }
                work();
            });
        } else {
            work();
        }
    }
}

fn start_helpers() -> Option<ThreadPool> {
    let count = host::cores().min(MAX_THREADS) - 1;
    if count == 0 {
        return None;
    }
    ThreadPoolBuilder::new()
        .num_threads(count)
        .thread_name(|index| format!("quadriga-copy-{index}"))
        .build()
        .inspect_err(|error| tracing::warn!("transfers will be copied by one thread: {error}"))
        .ok()
}
