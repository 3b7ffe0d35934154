//! Work on every core, with threads that end when it does.

use std::thread;

use parking_lot::Mutex;
use quadriga_core::host;

/// Runs `work` on up to `wanted` threads at once, the caller's among them. They must take their
/// shares from a queue, since there are fewer if the system has fewer cores or refuses a thread.
pub(crate) fn together(wanted: usize, work: &(dyn Fn() + Sync)) {
    if wanted <= 1 {
        return work();
    }
    thread::scope(|scope| {
        for _ in 1..wanted.min(host::cores()) {
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
}

/// What `work` gives for each item, in order.
pub(crate) fn map<I: Send, R: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> R + Sync,
) -> Vec<R> {
    let items: Vec<I> = items.into_iter().collect();
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let count = items.len();
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    together(count, &|| {
        std::iter::from_fn(|| queue.lock().next()).for_each(|(item, to)| *to = Some(work(item)));
    });
    drop(queue);
    results.into_iter().flatten().collect()
}

/// Takes the first `count` items off `rest`, for one thread to fill.
pub(crate) fn front<'a, T>(rest: &mut &'a mut [T], count: usize) -> &'a mut [T] {
    rest.split_off_mut(..count).expect("the shares add up to the whole")
}
