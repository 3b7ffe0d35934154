use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// Rows or elements that are worth waking a thread for. Sums are taken over pieces of this size,
/// so they do not depend on the number of threads.
pub(crate) const PIECE: usize = 1 << 13;

/// The caller's thread, and helpers that start at the first job of several parts and end on drop.
#[derive(Debug)]
pub struct Threads {
    count: usize,
    helpers: OnceLock<Option<ThreadPool>>,
}

impl Threads {
    /// At most `count` threads, the caller's among them.
    pub fn new(count: usize) -> Threads {
        Threads { count: count.max(1), helpers: OnceLock::new() }
    }

    /// How many threads may run at once.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Calls `work` with each index below `parts`, in no fixed order.
    pub fn for_each(&self, parts: usize, work: &(dyn Fn(usize) + Sync)) {
        let wanted = self.count.min(parts).saturating_sub(1);
        // If the system refuses the helpers, the caller does their share.
        let start = || ThreadPoolBuilder::new().num_threads(self.count - 1).build().ok();
        let helpers = if wanted > 0 { self.helpers.get_or_init(start).as_ref() } else { None };
        let Some(helpers) = helpers else { return (0..parts).for_each(work) };
        let next = AtomicUsize::new(0);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&part| part < parts);
        let drain = || std::iter::from_fn(take).for_each(work);
        helpers.in_place_scope(|scope| {
            (0..wanted).for_each(|_| scope.spawn(|_| drain()));
            drain();
        });
    }

    /// Hands each item to `work`, in no fixed order.
    pub fn for_each_item<I: Send>(&self, items: Vec<I>, work: impl Fn(I) + Sync) {
        let count = items.len();
        let items = Mutex::new(items.into_iter());
        self.for_each(count, &|_| {
            let item = items.lock().next();
            work(item.expect("there is an item for each part"));
        });
    }

    /// What `work` gives for each index below `parts`, in order.
    pub fn map<R: Send>(&self, parts: usize, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
        gather(self, parts, &work)
    }

    /// What `work` gives for each [`PIECE`] of `0..len`, in order.
    pub(crate) fn map_pieces<R: Send>(
        &self,
        len: usize,
        work: &(dyn Fn(Range<usize>) -> R + Sync),
    ) -> Vec<R> {
        gather(self, len.div_ceil(PIECE), &|part| work(part * PIECE..len.min((part + 1) * PIECE)))
    }

    /// The first index below `len` for which `test` gives something.
    pub(crate) fn find<R: Send>(
        &self,
        len: usize,
        test: impl Fn(usize) -> Option<R> + Sync,
    ) -> Option<R> {
        self.map_pieces(len, &|mut piece| piece.find_map(&test)).into_iter().flatten().next()
    }

    /// Calls `work` with each element of `target` and its index.
    pub(crate) fn update<E: Send>(&self, target: &mut [E], work: impl Fn(usize, &mut E) + Sync) {
        self.for_each_chunk(target, PIECE, &|first, chunk| {
            chunk.iter_mut().zip(first..).for_each(|(element, index)| work(index, element));
        });
    }

    /// Calls `work` with each chunk of `target` and the index of its first element.
    pub(crate) fn for_each_chunk<E: Send>(
        &self,
        target: &mut [E],
        size: usize,
        work: &(dyn Fn(usize, &mut [E]) + Sync),
    ) {
        let chunks = target.chunks_mut(size).enumerate().collect();
        self.for_each_item(chunks, |(index, chunk)| work(index * size, chunk));
    }
}

fn gather<R: Send>(threads: &Threads, parts: usize, work: &(dyn Fn(usize) -> R + Sync)) -> Vec<R> {
    let results: Vec<_> = (0..parts).map(|_| Mutex::new(None)).collect();
    threads.for_each(parts, &|part| *results[part].lock() = Some(work(part)));
    results.into_iter().filter_map(Mutex::into_inner).collect()
}
