//! Runs a transform on an OpenCL device.
//!
//! A `plan` is a list of sweeps through memory. A `binding` sorts each into a `recipe`, from which
//! its `kernel` is generated in a small IR (`code`), and the values of its `parameters`.

mod binding;
mod cache;
mod code;
mod geometry;
mod kernel;
mod launcher;
mod launches;
mod method;
mod parameters;
mod plan;
mod recipe;
mod tables;
mod tuning;

use parking_lot::Mutex;
use quadriga_core::{C32, C64};
use quadriga_fusion::opencl::{describe, type_name};
use quadriga_fusion::{BufferInfo, Type};
use quadriga_opencl::{Context, ErasedVector, Error, Queue, Result};

use self::cache::Cache;
use self::launcher::{Launcher, Outcome};
use self::launches::Views;
use self::plan::{Pieces, Plan};
#[cfg(feature = "testing")]
pub use self::tables::root;
pub use self::tuning::Tuning;
use crate::{Precision, Transform};

/// Enqueues a transform, and returns without waiting. A view of `u8` also holds `Bool`s.
///
/// `scratch` is working space apart from the buffers, of the transform's complex type and with any
/// contents. If it is missing or too short, a temporary of the queue takes its place.
///
/// # Errors
/// If the transform fails [`Transform::check`], needs f64 on a device without it, or has more
/// operands than a kernel can take; or if the driver fails.
pub fn run(
    queue: &mut Queue,
    transform: &Transform,
    buffers: &[ErasedVector<'_>],
    scratch: Option<ErasedVector<'_>>,
) -> Result<()> {
    let views = Views { buffers, scratch };
    let known = queue.context().state::<Mutex<Cache>>().lock().latest.find(transform, views);
    if let Some(launches) = known {
        return launches.enqueue(queue, views);
    }
    let checked = transform.check(&describe_all(transform, buffers)?);
    checked.map_err(|error| Error::refused(error.to_string()))?;
    let needs_f64 = transform.precision == Precision::Double
        || transform.passes().any(|pass| pass.formula.needs_f64());
    if needs_f64 && !queue.device().has_f64 {
        let name = &queue.device().name;
        return Err(Error::refused(format!("the transform needs f64, which {name} does not have")));
    }
    let complex = type_name(transform.precision.complex());
    if scratch.is_some_and(|it| it.element_name() != complex || !it.is_writable()) {
        return Err(Error::refused(format!("the scratch must be a writable view of {complex}")));
    }
    if transform.store.shape.contains(&0) {
        return Ok(());
    }
    let tuning = *queue.context().state::<Mutex<Cache>>().lock().tuning(queue.device());
    run_tuned(queue, tuning, transform, buffers, scratch)
}

/// How many complex elements of scratch a valid transform needs on the usual devices. Most need none.
pub fn scratch_len(transform: &Transform) -> usize {
    fn with(transform: &Transform, tuning: &Tuning) -> usize {
        if Plan::is_one_sweep(transform, tuning) {
            return 0;
        }
        let plan = Plan::new(transform, tuning);
        let first = Pieces::of(transform, &plan, tuning, u64::MAX).and_then(|it| it.each().next());
        first.map_or(plan.scratch_len, |first| with(&first, tuning))
    }
    with(transform, &Tuning::PORTABLE).max(with(transform, &Tuning::NVIDIA))
}

/// Replaces the context's tuning, for tests and measurements.
pub fn retune(context: &Context, tuning: Tuning) {
    context.state::<Mutex<Cache>>().lock().retune(tuning.within(context.info()));
}

fn run_tuned(
    queue: &mut Queue,
    tuning: Tuning,
    transform: &Transform,
    buffers: &[ErasedVector<'_>],
    scratch: Option<ErasedVector<'_>>,
) -> Result<()> {
    let plan = Plan::new(transform, &tuning);
    if let Some(pieces) = Pieces::of(transform, &plan, &tuning, queue.device().max_buffer) {
        return pieces
            .each()
            .try_for_each(|piece| run_tuned(queue, tuning, &piece, buffers, scratch));
    }
    let launch = |queue: &mut Queue, scratch: Option<ErasedVector<'_>>| {
        Launcher { transform, plan: &plan, views: Views { buffers, scratch }, tuning }.run(queue)
    };
    let len = plan.scratch_len;
    let outcome = match transform.precision {
        _ if len <= scratch.map_or(0, |scratch| scratch.len()) => launch(queue, scratch),
        Precision::Single => {
            queue.with_temporary::<C32, _>(len, |on, it| launch(on, Some(it.into())))
        }
        Precision::Double => {
            queue.with_temporary::<C64, _>(len, |on, it| launch(on, Some(it.into())))
        }
    };
    match outcome? {
        Outcome::Enqueued => Ok(()),
        Outcome::GroupsLimitedTo(limit) => {
            run_tuned(queue, tuning.with_groups_of(limit), transform, buffers, scratch)
        }
    }
}

fn describe_all(transform: &Transform, buffers: &[ErasedVector<'_>]) -> Result<Vec<BufferInfo>> {
    let mut infos = describe(&transform.load, buffers)?.into_vec();
    for pass in transform.passes().skip(1) {
        for (info, seen) in infos.iter_mut().zip(describe(pass, buffers)?) {
            info.ty = if seen.ty == Type::Bool { seen.ty } else { info.ty };
        }
    }
    Ok(infos)
}
