//! Starts the post's thread, and ends it when the process exits.

use std::cell::Cell;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use super::Post;
use super::wire::Wire;
use crate::job::{Job, Order};
use crate::machine::undo_default_binding;
use crate::step::Step;

/// The exit status of a job whose programs differ, or that has failed unnoticed.
pub(super) const FAILED: i32 = 2;
/// As for a worker: this thread also carries tasks on, and drops what they captured.
const STACK_BYTES: usize = 8 << 20;

/// With the process that started it, since a forked child is no rank.
static RUNNING: Mutex<Option<(u32, &'static Job, JoinHandle<()>)>> = Mutex::new(None);

thread_local! {
    static IS_POST: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn start() -> Result<&'static Job, String> {
    undo_default_binding();
    let (opened, opening) = mpsc::channel();
    let live = move || match Wire::open() {
        Ok((wire, job)) => {
            let job: &'static Job = Box::leak(Box::new(job));
            _ = opened.send(Ok(job));
            Post::new(job, wire).serve();
        }
        Err(problem) => _ = opened.send(Err(problem)),
    };
    let builder = thread::Builder::new().name("quadriga-mpi".into()).stack_size(STACK_BYTES);
    let thread = builder.spawn(move || {
        IS_POST.set(true);
        // The kernel would otherwise add 50 µs to each pause.
        #[cfg(target_os = "linux")]
        // SAFETY: it sets a number of this thread's.
        unsafe {
            libc::prctl(libc::PR_SET_TIMERSLACK, 2000 as libc::c_ulong)
        };
        // The panic has been printed, and every rank would wait for this thread for ever.
        catch_unwind(AssertUnwindSafe(live)).unwrap_or_else(|_| process::abort());
    });
    let thread = thread.map_err(|error| format!("cannot start a thread for MPI: {error}"))?;
    let job = opening.recv().expect("the thread answers or ends the process")?;
    *RUNNING.lock() = Some((process::id(), job, thread));
    // SAFETY: it is a plain function. Being registered after MPI's own handlers, it runs before them.
    unsafe { libc::atexit(end) };
    Ok(job)
}

extern "C" fn end() {
    // MPI itself exits on the post's thread after a fatal error.
    let running = RUNNING.lock().take_if(|(owner, ..)| *owner == process::id() && !IS_POST.get());
    let Some((_, job, thread)) = running else { return };
    job.ledger.lock().enter(Step::new("ends its program", "".into(), None));
    job.order(Order::End);
    _ = thread.join();
    if job.check().is_err() || job.has_failed.load(Relaxed) {
        // SAFETY: it takes no pointers. Only this can change the status once `exit` has been called.
        unsafe { libc::_exit(FAILED) }
    }
}

/// Makes sure that a divergence is heard of, even if it comes after the program's last call.
pub(super) fn announce(job: &Job) {
    if let Err(divergence) = job.check() {
        // With standard error closed there is nobody to tell.
        _ = io::stderr().write_all(format!("quadriga: error: {divergence}\n").as_bytes());
    }
}
