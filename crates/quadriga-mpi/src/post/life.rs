//! Starts the post's thread, and ends it when the process exits.

use std::cell::Cell;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::Mutex;

use super::wire::Wire;
use super::{GRACE, Post};
use crate::job::{Job, Order};
use crate::step::Step;

/// The exit status of a job whose programs differ, or that has failed unnoticed.
pub(super) const FAILED: i32 = 2;
/// As for a worker: this thread also carries tasks on, and drops what they captured.
const STACK_BYTES: usize = 8 << 20;

static RUNNING: Mutex<Option<Running>> = Mutex::new(None);

struct Running {
    /// A forked child is no rank.
    process: u32,
    job: &'static Job,
    thread: JoinHandle<()>,
    is_inside_task: fn() -> bool,
}

thread_local! {
    static IS_POST: Cell<bool> = const { Cell::new(false) };
    static IS_STARTER: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn start(is_inside_task: fn() -> bool) -> Result<&'static Job, String> {
    IS_STARTER.set(true);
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
    *RUNNING.lock() = Some(Running { process: process::id(), job, thread, is_inside_task });
    // SAFETY: it is a plain function. Being registered after MPI's own handlers, it runs before them.
    unsafe { libc::atexit(end) };
    Ok(job)
}

extern "C" fn end() {
    // MPI itself exits on the post's thread after a fatal error.
    let running = RUNNING.lock().take_if(|it| it.process == process::id() && !IS_POST.get());
    let Some(Running { job, thread, is_inside_task, .. }) = running else { return };
    // The ranks may be waiting for what this thread was doing, and would never come to their ends.
    // That is certain of a task, and possible of a thread such as a driver's.
    let patience = match is_inside_task() {
        true => Some(Duration::ZERO),
        false => (!IS_STARTER.get() && !is_main_thread()).then_some(GRACE),
    };
    job.ledger.lock().enter(Step::new("ends its program", "".into(), None));
    job.order(Order::End(patience));
    _ = thread.join();
    if job.check().is_err() || job.has_failed.load(Relaxed) {
        // SAFETY: it takes no pointers. Only this can change the status once `exit` has been called.
        unsafe { libc::_exit(FAILED) }
    }
}

#[cfg(target_os = "linux")]
fn is_main_thread() -> bool {
    // SAFETY: it takes no pointers.
    unsafe { libc::gettid() as u32 == process::id() }
}

#[cfg(not(target_os = "linux"))]
fn is_main_thread() -> bool {
    true
}

/// Says why the job is about to be ended by force.
pub(super) fn announce_abort(job: &Job) {
    let cause = job.check().err().map(|divergence| divergence.0).unwrap_or_else(|| {
        let rank = job.rank;
        format!("a task or a side thread of rank {rank} called exit, which ends the whole job")
    });
    tell(&cause);
}

/// Makes sure that a divergence is heard of, even if it comes after the program's last call.
pub(super) fn announce(job: &Job) {
    if let Err(divergence) = job.check() {
        tell(&divergence.0);
    }
}

fn tell(error: &str) {
    // With standard error closed there is nobody to tell.
    _ = io::stderr().write_all(format!("quadriga: error: {error}\n").as_bytes());
}
