//! Programs on real ranks. Each test starts itself again under `mpirun`.

mod failures;
mod launcher;
mod messages;
mod random_programs;

use quadriga_runtime::{Distribution, Runtime, Vector};

/// Zeros that belong to `rank`.
#[track_caller]
fn owned_by(runtime: &Runtime, rank: usize, len: usize) -> Vector<u64> {
    runtime.distributed_vector(len, &Distribution::custom(usize::MAX, 1, move |_, _| rank)).unwrap()
}
