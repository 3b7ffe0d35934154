use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use quadriga_core::host;

use super::crew::Crew;
use crate::Region;

/// The most threads that share a copy.
const MAX_THREADS: usize = 14;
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
    crew: OnceLock<Crew>,
}

impl Copier {
    /// # Safety
    /// The source may be read and the target written, and they do not overlap.
    pub(super) unsafe fn run(&self, copy: &HostCopy, direction: Direction) {
        let run = |claim: usize| {
            let start = claim * BYTES_PER_CLAIM;
            // SAFETY: the caller's promise; each part is claimed once.
            unsafe { copy.run_part(start..copy.bytes.min(start + BYTES_PER_CLAIM), direction) };
        };
        let claims = copy.bytes.div_ceil(BYTES_PER_CLAIM);
        match copy.bytes / BYTES_PER_THREAD {
            ..=1 => (0..claims).for_each(run),
            threads => {
                let start = || Crew::start(host::cores().min(MAX_THREADS) - 1);
                self.crew.get_or_init(start).share(claims, threads - 1, &run);
            }
        }
    }
}
