//! Calls into the library that let other Python threads run, and end on Ctrl-C.
//!
//! The runtime asks [`must_stop`] before and during each of its waits. That runs Python's signal
//! handlers. If one raises, this and all later waits of the call fail, and the call raises.

use std::cell::{Cell, RefCell};
use std::panic::resume_unwind;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use quadriga::Runtime;
use quadriga_runtime::erased::{Unpaced, keep_pace};

use crate::warnings;

/// Taking the GIL from a busy thread costs 5 ms, so this keeps that to a tenth of a call.
const LOOKS_EVERY: Duration = Duration::from_millis(50);
/// What a main thread has.
const STACK_BYTES: usize = 8 << 20;

thread_local! {
    /// Inside [`wait`]: when signals were last looked at.
    static LOOKED_AT: Cell<Option<Instant>> = const { Cell::new(None) };
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

/// A call of [`wait`], with what it puts back for the one that it is inside of.
struct Call(Option<Instant>, Option<PyErr>);

impl Drop for Call {
    fn drop(&mut self) {
        LOOKED_AT.set(self.0);
        drop(RAISED.replace(self.1.take()));
    }
}

pub fn must_stop() -> bool {
    let Some(looked_at) = LOOKED_AT.get() else { return false };
    if RAISED.with_borrow(Option::is_some) {
        return true;
    }
    if looked_at.elapsed() < LOOKS_EVERY {
        return false;
    }
    let looked = Python::try_attach(|py| py.check_signals().and_then(|()| warnings::give(py)));
    LOOKED_AT.set(Some(Instant::now()));
    RAISED.set(looked.and_then(Result::err));
    RAISED.with_borrow(Option::is_some)
}

/// Runs `work` on this thread without the GIL. A signal's exception takes the place of its result.
pub fn wait<R: Send>(py: Python<'_>, work: impl FnOnce() -> R + Send) -> PyResult<R> {
    let _call = Call(LOOKED_AT.replace(Some(Instant::now())), RAISED.take());
    let result = py.detach(work);
    match RAISED.take() {
        Some(raised) => Err(raised),
        None => warnings::give(py).map(|()| result),
    }
}

/// Like [`wait`], for long work that never waits for the runtime. It runs on a thread of its own,
/// which Ctrl-C leaves behind.
pub fn wait_elsewhere<R: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce() -> R + Send + 'static,
) -> PyResult<R> {
    let (alive, end) = mpsc::channel::<()>();
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _alive = alive;
        work()
    })?;
    wait(py, move || {
        while end.recv_timeout(LOOKS_EVERY) == Err(RecvTimeoutError::Timeout) && !must_stop() {}
    })?;
    Ok(thread.join().unwrap_or_else(|panic| resume_unwind(panic)))
}

/// Runs `work`, which only makes and submits expressions, with the GIL. If that is too far ahead of
/// the workers, it then waits for them.
pub fn submit<R>(py: Python<'_>, runtime: &Runtime, work: impl FnOnce() -> R) -> PyResult<R> {
    let unpaced = Unpaced::new(runtime);
    let result = work();
    match unpaced.leave() {
        true => wait(py, || keep_pace(runtime)),
        false => warnings::give(py),
    }?;
    Ok(result)
}
