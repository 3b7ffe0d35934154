//! Passes over the original matrix. They borrow it and must run on the host whatever the workers,
//! so they use threads of their own while the runtime's are idle.

use std::ops::Range;
use std::thread;

use parking_lot::Mutex;
use quadriga_core::host;
use quadriga_runtime::{Runtime, capacity};

/// As many as the runtime has cores, or all the cores if it has only devices.
pub(super) fn count(runtime: &Runtime) -> usize {
    match capacity(runtime, false).cores {
        0 => host::cores(),
        cores => cores.min(host::cores()),
    }
}

/// Consecutive ranges of `size` that cover `0..len`.
pub(super) fn pieces(len: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> {
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}

/// Runs `work` on each item, using at most `threads` threads with the caller's.
pub(super) fn spread<I>(threads: usize, items: I, work: impl Fn(I::Item) + Sync)
where
    I: ExactSizeIterator + Send,
{
    let helpers = threads.min(items.len()).saturating_sub(1);
    let items = Mutex::new(items);
    let next = || items.lock().next();
    let drain = || std::iter::from_fn(next).for_each(&work);
    thread::scope(|scope| {
        for _ in 0..helpers {
            // The others do the share of a thread that the system refuses.
            let _ = thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
}
