//! What the library's own algorithms need of the ranks. Not a promised interface.

use quadriga_core::{Element, host};
use quadriga_mpi::Job;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::builder::RuntimeBuilder;
use super::handle::Matrix;
pub use super::launcher::restore_driver_list;
use super::runtime::Runtime;
use super::statistics::{Statistics, WorkerKind, WorkerStatistics};
use crate::error::Result;
use crate::ranks::step;

/// The ranks of a job, for a program that has no runtime yet, or has failed to start one.
#[derive(Clone, Copy)]
pub struct Peers(&'static Job);

impl Peers {
    /// Waits for those that `builder` would join. If that fails, building will say why.
    pub fn join(builder: &RuntimeBuilder) -> Option<Peers> {
        builder.job().ok()?.map(Peers)
    }

    /// This process's rank, and the number of ranks.
    pub fn place(self) -> (usize, usize) {
        (self.0.rank, self.0.size)
    }

    /// As [`exchange`].
    #[track_caller]
    pub fn exchange<T: Serialize + DeserializeOwned>(
        self,
        subject: &'static str,
        own: &T,
    ) -> Result<Vec<T>> {
        self.0.check()?;
        Ok(self.0.exchange(step("exchanges", subject), own)?)
    }
}

/// The rows and the columns of a distributed matrix's blocks.
pub fn block_shape<T>(matrix: &Matrix<T>) -> Option<(usize, usize)> {
    matrix.part.data.spread.as_ref().map(|spread| spread.blocks.shape)
}

/// The blocks that this rank owns, as plain handles; or a plain matrix itself. No other rank hears
/// of a change to them, so they must only be written before any task has read the matrix.
pub fn own_blocks<T: Element>(matrix: &Matrix<T>) -> Vec<Matrix<T>> {
    match matrix.part.data.spread {
        Some(_) => matrix.part.own_parts().into_iter().map(Matrix::over).collect(),
        None => vec![matrix.clone()],
    }
}

/// Waits to learn how many more bytes the rank that has the fewest can fill.
#[track_caller]
pub fn free_memory(runtime: &Runtime) -> Result<u64> {
    let tenants = runtime.engine().ranks.as_ref().map_or(1, |ranks| ranks.job.share.tenants);
    let all = exchange(runtime, "its free memory", host::available_memory() / tenants as u64)?;
    Ok(all.into_iter().min().unwrap_or(0))
}

/// Waits for every rank's statistics, and joins them. The workers' names say whose they are.
#[track_caller]
pub fn statistics(runtime: &Runtime) -> Result<Statistics> {
    let mut all = runtime.statistics();
    if runtime.ranks() == 1 {
        return Ok(all);
    }
    let pack = |worker: WorkerStatistics| {
        let WorkerStatistics { name, kind, tasks, flops, busy, evictions } = worker;
        (name, kind.to_string(), tasks, flops, busy, evictions)
    };
    let workers = Vec::from_iter(all.workers.drain(..).map(pack));
    let counts = [all.bytes_moved, all.messages_received, all.bytes_received];
    let ranks = exchange(runtime, "its statistics", (workers, counts, all.submitted_flops))?;
    let total = |index: usize| ranks.iter().map(|rank| rank.1[index]).sum();
    [all.bytes_moved, all.messages_received, all.bytes_received] = [0, 1, 2].map(total);
    all.submitted_flops = ranks.iter().map(|rank| rank.2).sum();
    for (rank, (workers, ..)) in ranks.into_iter().enumerate() {
        all.workers.extend(workers.into_iter().map(
            |(name, kind, tasks, flops, busy, evictions)| {
                let (name, kind) = (format!("rank {rank}: {name}"), WorkerKind::named(&kind));
                WorkerStatistics { name, kind, tasks, flops, busy, evictions }
            },
        ));
    }
    Ok(all)
}

/// Waits for every rank's value. `subject` says what they are, should the programs differ here.
#[track_caller]
pub fn exchange<T: Serialize + DeserializeOwned>(
    runtime: &Runtime,
    subject: &'static str,
    own: T,
) -> Result<Vec<T>> {
    let Some(ranks) = &runtime.engine().ranks else { return Ok(vec![own]) };
    ranks.check()?;
    Peers(ranks.job).exchange(subject, &own)
}

/// Merges every rank's `values`, entry by entry, and leaves the same bits on all.
#[track_caller]
pub fn combine<T: Element>(
    runtime: &Runtime,
    subject: &'static str,
    values: &mut [T],
    merge: impl Fn(T, T) -> T,
) -> Result<()> {
    const LARGEST_MESSAGE: usize = 64 << 20;
    let Some(ranks) = &runtime.engine().ranks else { return Ok(()) };
    ranks.check()?;
    let merge = |totals: &mut Vec<u8>, parts: Vec<u8>| {
        for (total, part) in totals.chunks_mut(size_of::<T>()).zip(parts.chunks(size_of::<T>())) {
            let [a, b] = [&*total, part].map(bytemuck::pod_read_unaligned);
            total.copy_from_slice(bytemuck::bytes_of(&merge(a, b)));
        }
    };
    for values in values.chunks_mut(LARGEST_MESSAGE / size_of::<T>()) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
        let mut step = step("combines", subject);
        step.detail(bytes.len());
        let merged = ranks.job.combine(step, bytes.to_vec(), &merge)?;
        bytes.copy_from_slice(&merged);
    }
    Ok(())
}
