//! The public interface, on each mix of workers.

mod arrays;
mod eigen;
mod fft;
mod interface;
mod linalg;
#[cfg(feature = "mpi")]
mod ranks;
mod sparse;

use std::ops::Range;

use quadriga::{Runtime, WorkerKind};
use quadriga_opencl::test_device;
use quadriga_runtime::choose_among;

fn runtime(list: &str, cap: u64) -> Runtime {
    scheduled("auto", list, cap)
}

fn scheduled(scheduler: &str, list: &str, cap: u64) -> Runtime {
    let builder = Runtime::builder().scheduler(scheduler).devices(list).device_memory(cap);
    choose_among(builder, vec![test_device()]).build().unwrap()
}

/// The tasks that the cores have run, and those that the device has.
fn task_counts(runtime: &Runtime) -> [u64; 2] {
    let workers = runtime.statistics().workers;
    [true, false].map(|is_core| {
        workers.iter().filter(|w| (w.kind == WorkerKind::Core) == is_core).map(|w| w.tasks).sum()
    })
}

/// The seeds of the random cases to run: these, unless the environment has others.
fn seeds(default: Range<u64>) -> Range<u64> {
    std::env::var("QUADRIGA_TEST_SEEDS").map_or(default, |text| {
        let (start, end) =
            text.split_once("..").expect("QUADRIGA_TEST_SEEDS is a range, such as 0..100");
        start.parse().unwrap()..end.parse().unwrap()
    })
}
