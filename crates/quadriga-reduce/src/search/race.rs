//! Tests several candidates at once, with the result of testing them in turn.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use parking_lot::Mutex;

struct Field<I, T> {
    candidates: I,
    started: usize,
    /// The index of the candidate that each thread has.
    running: Vec<usize>,
    leader: Option<(usize, T)>,
}

/// The first candidate, with its index, for which `test` gives something. Once one has, the tests
/// of later ones are told to stop, and what they give is ignored.
pub fn first_success<C, T: Send>(
    candidates: impl Iterator<Item = C> + Send,
    jobs: usize,
    test: impl Fn(C, &AtomicBool) -> Option<T> + Sync,
) -> Option<(usize, T)> {
    let field = Mutex::new(Field { candidates, started: 0, running: vec![0; jobs], leader: None });
    let cancels: Vec<_> = (0..jobs).map(|_| AtomicBool::new(false)).collect();
    let take = |job: usize| {
        let mut field = field.lock();
        let candidate =
            if field.leader.is_none() { field.candidates.next()? } else { return None };
        field.running[job] = field.started;
        field.started += 1;
        Some((field.running[job], candidate))
    };
    let work = |job: usize| {
        while let Some((index, candidate)) = take(job) {
            let Some(result) = test(candidate, &cancels[job]) else { continue };
            let mut field = field.lock();
            if field.leader.as_ref().is_none_or(|&(leader, _)| index < leader) {
                field.leader = Some((index, result));
                let later = cancels.iter().zip(&field.running).filter(|&(_, &other)| other > index);
                later.for_each(|(cancel, _)| cancel.store(true, Ordering::Relaxed));
            }
        }
    };
    thread::scope(|scope| {
        for job in 1..jobs {
            // Fewer threads only take longer.
            let _ = thread::Builder::new().spawn_scoped(scope, move || work(job));
        }
        work(0);
    });
    field.into_inner().leader
}
