//! Refuses, before any work, a system that this runtime or this host cannot solve.

use quadriga_core::Scalar;
use quadriga_opencl::DeviceKind;
use quadriga_runtime::collective::{exchange, free_memory};
use quadriga_runtime::{Runtime, WorkerKind, capacity};

use super::{Error, Method, Preconditioner, Source};

/// Checks a dense solve in `T` with an A of this shape and `sides` columns, which is judged in `W`.
pub(super) fn admit<T: Scalar, W: Scalar>(
    runtime: &Runtime,
    (rows, cols): (usize, usize),
    sides: usize,
) -> Result<(), Error> {
    require_precision::<T>(runtime)?;
    let workers = runtime.statistics().workers;
    let mut devices = workers.into_iter().filter(|worker| worker.kind != WorkerKind::Core);
    let working = capacity(runtime, false).devices;

    let bytes = |lines: usize, each: usize| {
        (rows.max(cols) as u64).saturating_mul(lines as u64).saturating_mul(each as u64)
    };
    // A rank has its share of the factors, and half as much again of copies of others'.
    let ranks = runtime.ranks();
    let own = if ranks == 1 {
        rows.min(cols)
    } else {
        rows.min(cols).div_ceil(ranks).saturating_mul(3) / 2
    };
    let handles = bytes(own.saturating_add(sides), size_of::<T>());
    // B, then X as delivered, and X again as it is checked. The survey, the scales and the condition
    // estimate take a dozen more columns, which matter when A is thin.
    let vectors =
        bytes(sides, size_of::<T>() + 2 * size_of::<W>()).saturating_add(bytes(12, size_of::<W>()));
    // Each column's scale, norm and backward error, which matter when the order is small.
    let figures = (sides as u64).saturating_mul(3 * size_of::<f64>() as u64);
    // A driver for the host's own cores keeps its copies in the same memory.
    let on_host = Some(WorkerKind::Device(DeviceKind::Cpu));
    let copies = (working.iter())
        .filter(|_| devices.next().map(|device| device.kind) == on_host)
        .map(|device| device.memory.min(handles));
    let needed = copies.chain([vectors, figures]).fold(handles, u64::saturating_add);
    require_memory::<T>(runtime, (rows, cols), false, needed)
}

/// Checks what every sparse way needs. Each checks for itself what it needs beyond that.
pub(super) fn admit_sparse<T: Scalar, W: Scalar>(
    runtime: &Runtime,
    method: Method,
    a: Source<'_>,
    sides: usize,
) -> Result<(), Error> {
    /// Those of an iteration, and of measuring its answer.
    const WORK_VECTORS: f64 = 8.0;
    require_precision::<T>(runtime)?;
    if method == Method::SparseDirect && capacity(runtime, false).cores == 0 {
        return Err(Error::Invalid(
            "sparse-direct runs on the cores, and none is among the workers; add cpu to \
             QUADRIGA_DEVICES, or use another method"
                .into(),
        ));
    }
    let [narrow, wide] = [size_of::<T>(), size_of::<W>()].map(|size| size as f64);
    // A as it is judged, and again as the workers multiply it.
    let sharers = if matches!(a, Source::Generated(_)) { runtime.ranks() } else { 1 };
    let entries = a.nonzeros() as f64 / sharers as f64 * (8.0 + narrow + wide);
    // Everything is split among ranks, until X is joined.
    let (ranks, x) = (runtime.ranks() as f64, sides as f64 * narrow);
    let own = 16.0 + x + (2.0 * sides as f64 + WORK_VECTORS) * wide;
    let each_row = own / ranks + if ranks > 1.0 { x } else { 0.0 };
    let needed = entries + a.rows().max(a.cols()) as f64 * each_row;
    require_memory::<T>(runtime, (a.rows(), a.cols()), true, needed as u64)
}

/// Refuses what needs all of A on one host, if there are several ranks.
pub(super) fn require_distributable(
    runtime: &Runtime,
    method: Method,
    preconditioner: Preconditioner,
) -> Result<(), Error> {
    let (name, instead) = match (method, preconditioner) {
        _ if runtime.ranks() == 1 => return Ok(()),
        (Method::SparseDirect, _) => (method.to_string(), "another method"),
        (Method::Cholesky | Method::Lu | Method::Qr, _)
        | (_, Preconditioner::Auto | Preconditioner::None | Preconditioner::Jacobi) => {
            return Ok(());
        }
        _ => (preconditioner.to_string(), "the preconditioner jacobi or none"),
    };
    Err(Error::Invalid(format!("{name} does not work across ranks; use {instead}, or one process")))
}

fn require_precision<T: Scalar>(runtime: &Runtime) -> Result<(), Error> {
    let able = capacity(runtime, T::NEEDS_F64);
    if able.cores == 0 && able.devices.is_empty() && !capacity(runtime, false).devices.is_empty() {
        let devices = runtime.statistics().workers.into_iter().map(|worker| worker.name).collect();
        return Err(Error::NoDoublePrecision { devices });
    }
    Ok(())
}

fn require_memory<T: Scalar>(
    runtime: &Runtime,
    (rows, cols): (usize, usize),
    is_sparse: bool,
    needed: u64,
) -> Result<(), Error> {
    let needed = exchange(runtime, "the memory it needs", needed)?.into_iter().fold(0, u64::max);
    let available = free_memory(runtime)?;
    if needed > available {
        return Err(Error::TooLarge { rows, cols, is_sparse, scalar: T::NAME, needed, available });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use quadriga_opencl::simulated::Simulator;
    use quadriga_runtime::choose_among;

    use super::*;

    #[test]
    fn a_lone_device_without_f64_is_told_to_use_f32() {
        let runtime = |devices: &str| {
            let device = Simulator::new(1).without_f64().device();
            choose_among(Runtime::builder().devices(devices), vec![device]).build().unwrap()
        };
        let message = admit::<f64, f64>(&runtime("gpu"), (10, 10), 1).unwrap_err().to_string();
        assert!(message.contains("Simulated GPU") && message.contains("--precision f32"));
        admit::<f32, f64>(&runtime("gpu"), (10, 10), 1).unwrap();
        admit::<f64, f64>(&runtime("cpu,gpu"), (10, 10), 1).unwrap();
    }
}
