//! The process's runtime, which starts on first use and is never dropped; and what a fork does.

use std::collections::BTreeMap;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use quadriga::Runtime;
use quadriga::array::erased::{AnyArray, Literal};
use quadriga_runtime::erased::interrupt_waits_by;

use crate::errors::exception;
use crate::waiting::{must_stop, wait};
use crate::warnings;

static RUNTIME: Mutex<Option<&'static Runtime>> = Mutex::new(None);
/// By their lists of devices. It is locked only without the GIL, and while one starts.
static STARTED: Mutex<BTreeMap<Option<String>, &'static Runtime>> = Mutex::new(BTreeMap::new());
static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// Whether this is the child of a process that had started threads or drivers.
#[pyfunction]
pub fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

fn refuse_after_fork() -> PyResult<()> {
    match is_forked() {
        false => Ok(()),
        true => Err(PyRuntimeError::new_err(
            "Quadriga cannot be used in a process that was forked after its first use, since \
             threads and OpenCL drivers do not survive a fork; start processes with the method \
             'spawn', as in multiprocessing.get_context('spawn')",
        )),
    }
}

/// Call before anything starts a thread or loads a driver.
fn prepare() -> PyResult<()> {
    static PREPARED: Once = Once::new();
    extern "C" fn note_fork() {
        IS_FORKED.store(true, Relaxed);
    }
    refuse_after_fork()?;
    PREPARED.call_once(|| {
        // SAFETY: the handler only stores to an atomic, and Python never unloads a module.
        unsafe { libc::pthread_atfork(None, None, Some(note_fork)) };
        warnings::collect();
        interrupt_waits_by(must_stop);
    });
    Ok(())
}

/// Something of the library's. A forked child may neither use nor drop it: its locks may be held by
/// threads that the child lacks.
pub struct ForkSafe<T>(Option<T>);

impl<T> ForkSafe<T> {
    pub fn new(value: T) -> Self {
        ForkSafe(Some(value))
    }

    /// What a forked child has in place of one that it cannot make. `None` in any other process.
    pub fn stranded() -> Option<Self> {
        is_forked().then(|| ForkSafe(None))
    }

    pub fn get(&self) -> PyResult<&T> {
        refuse_after_fork().map(|()| self.0.as_ref().expect("only a forked child lacks it"))
    }
}

impl<T> Drop for ForkSafe<T> {
    fn drop(&mut self) {
        if is_forked() {
            std::mem::forget(self.0.take());
        }
    }
}

/// The runtime that new arrays belong to.
pub fn runtime(py: Python<'_>) -> PyResult<&'static Runtime> {
    refuse_after_fork()?;
    if RUNTIME.lock().is_none() {
        start(py, None)?;
    }
    Ok(RUNTIME.lock().expect("it has started"))
}

/// Starts the runtime on `devices`, or as the environment says. Says whether there was none yet.
#[pyfunction]
pub fn start(py: Python<'_>, devices: Option<String>) -> PyResult<bool> {
    choose(py, devices, false)
}

/// For the tests: new arrays belong to a runtime on `devices`, which is started the first time.
#[pyfunction]
pub fn switch(py: Python<'_>, devices: String) -> PyResult<()> {
    choose(py, Some(devices), true).map(drop)
}

fn choose(py: Python<'_>, devices: Option<String>, may_replace: bool) -> PyResult<bool> {
    prepare()?;
    let chosen = wait(py, || {
        let mut started = STARTED.lock();
        if !started.is_empty() && !may_replace {
            return Ok(false);
        }
        if !started.contains_key(&devices) {
            let builder = devices.iter().fold(Runtime::builder(), |all, list| all.devices(list));
            let runtime = &*Box::leak(Box::new(builder.build()?));
            // Freed memory is kept for the next result only while some array lives.
            std::mem::forget(AnyArray::full(runtime, &[], Literal::Bool(false)));
            started.insert(devices.clone(), runtime);
        }
        *RUNTIME.lock() = Some(started[&devices]);
        Ok(true)
    });
    chosen?.map_err(exception)
}

/// Waits for all that has been submitted.
#[pyfunction]
pub fn wait_all(py: Python<'_>) -> PyResult<()> {
    let runtime = runtime(py)?;
    wait(py, || runtime.wait_all())?.map_err(exception)
}

/// The name and kind of each core and device in use, and how many tasks it has run.
#[pyfunction]
pub fn workers(py: Python<'_>) -> PyResult<Vec<(String, String, u64)>> {
    let workers = runtime(py)?.statistics().workers.into_iter();
    Ok(workers.map(|worker| (worker.name, worker.kind.to_string(), worker.tasks)).collect())
}

/// A line for the cores, for each installed OpenCL device, and for each problem with a driver.
#[pyfunction]
pub fn hardware(py: Python<'_>) -> PyResult<Vec<String>> {
    prepare()?;
    let found = wait(py, quadriga::hardware)?;
    let devices = found.devices.iter().enumerate().map(|(index, device)| {
        let kind = quadriga::WorkerKind::Device(device.kind);
        format!("opencl:{index}: {} ({kind}, {})", device.name, device.platform)
    });
    let cores = format!("cpu: {} cores", found.cores);
    Ok([cores].into_iter().chain(devices).chain(found.problems).collect())
}

/// The library's version.
#[pyfunction]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}
