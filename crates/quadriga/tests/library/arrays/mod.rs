//! Arrays through the public interface. Each new formula costs a build on OpenCL, so tests of what
//! does not depend on the worker run on the cores alone.

mod cases;
mod cutting;
mod errors;
mod exchange;
mod functions;
mod fusion;
mod programs;
mod stacks;

use std::sync::mpsc;

use quadriga::Runtime;

use crate::{runtime, task_counts};

const ROOMY: u64 = 1 << 30;

pub fn cores() -> Runtime {
    runtime("cpu:3", ROOMY)
}

pub fn device() -> Runtime {
    runtime("opencl:0", ROOMY)
}

/// The tasks that `work` has run, once all are done.
pub fn tasks_of(runtime: &Runtime, work: impl FnOnce()) -> u64 {
    let so_far = || {
        runtime.wait_all().unwrap();
        task_counts(runtime).iter().sum::<u64>()
    };
    let before = so_far();
    work();
    so_far() - before
}

/// The programs that the device has built or loaded.
pub fn programs(runtime: &Runtime) -> u64 {
    let (sender, receiver) = mpsc::channel();
    runtime.wait_all().unwrap();
    let task = runtime.task("count", ()).opencl(move |queue, ()| {
        sender.send(queue.context().builds()).unwrap();
        Ok(())
    });
    task.submit().unwrap();
    receiver.recv().unwrap()
}

/// The pairwise tree that sums are defined by.
fn tree_sum(terms: &[f32]) -> f32 {
    match terms {
        [term] => *term,
        _ => {
            let (left, right) = terms.split_at(terms.len().next_power_of_two() / 2);
            tree_sum(left) + tree_sum(right)
        }
    }
}

/// Floats of mixed sign and magnitude.
fn mixed(len: usize, seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| (rng.f32() - 0.5) * 2f32.powi(rng.i32(-12..12))).collect()
}
