//! Enqueues the legs of a plan.

use parking_lot::Mutex;
use quadriga_core::{C32, C64};
use quadriga_fusion::opencl::Arguments;
use quadriga_fusion::{Access, Pass};
use quadriga_opencl::{Buffer, ErasedVector, Launch, Queue, Result};

use super::binding::{Binding, Ends};
use super::cache::{Cache, Prepared};
use super::plan::{Plan, SCRATCH};
use super::tables::Table;
use super::tuning::Tuning;
use crate::{Precision, Transform};

pub(super) struct Launcher<'a> {
    pub transform: &'a Transform,
    pub plan: &'a Plan,
    pub buffers: &'a [ErasedVector<'a>],
    pub scratch: Option<ErasedVector<'a>>,
    pub tuning: Tuning,
}

/// What came of trying to launch a plan.
pub(super) enum Outcome {
    Enqueued,
    /// Nothing was enqueued, since a kernel allows only groups of this size.
    GroupsLimitedTo(usize),
}

impl<'a> Launcher<'a> {
    pub fn run(&self, queue: &mut Queue) -> Result<Outcome> {
        let (transform, plan) = (self.transform, self.plan);
        let (precision, complex) = (transform.precision, transform.precision.complex());
        let through = |stop: &Access| Transform::plain_store(complex, &[], stop.clone());
        let stops: Vec<Pass> = plan.stops.iter().map(through).collect();
        let (context, mut ready) = (queue.context().clone(), Vec::new());
        let cache = context.state::<Mutex<Cache>>();
        for (index, leg) in plan.legs.iter().enumerate() {
            let (from, to) = (index.checked_sub(1).map(|index| &stops[index]), stops.get(index));
            let ends = Ends {
                precision,
                load: from.map_or((&transform.load, transform.input_type()), |it| (it, complex)),
                middle: transform.middle.as_ref(),
                scale: if to.is_some() { 1.0 } else { transform.scale },
                store: to.map_or((&transform.store, transform.output_type()), |it| (it, complex)),
            };
            // The input is empty along a later axis, whose own leg will pad it with zeros.
            if leg.after.contains(&0) {
                continue;
            }
            let binding =
                Binding::new(leg, &ends, self.tuning, |buffer| self.view(buffer).offset());
            let prepared = cache.lock().prepared(&binding.recipe, context.info())?;
            let limit = queue.max_group_size(&prepared.kernel)?;
            // NVIDIA reports 256 whatever the kernel, and there its registers are capped to fit.
            if limit < prepared.geometry.group() && context.info().nvidia_capability.is_none() {
                return Ok(Outcome::GroupsLimitedTo(limit));
            }
            let tables = cache.lock().tables(&context, &prepared.tables, precision)?;
            ready.push((binding, prepared, tables));
        }
        cache.lock().trim(context.info());
        for (binding, prepared, tables) in &ready {
            let Prepared { kernel, geometry, parameters, .. } = &**prepared;
            let mut arguments = Arguments::new(binding.recipe.is_wide);
            for parameter in parameters {
                parameter.append(binding, |buffer| self.view(buffer), &mut arguments);
            }
            for (&table, buffer) in prepared.tables.iter().zip(tables) {
                arguments.list.push_base(table_view(table, precision, buffer)?);
            }
            let size = Launch::groups(binding.lines().div_ceil(geometry.lines), geometry.group());
            queue.launch(kernel, size, &arguments.list)?;
        }
        Ok(Outcome::Enqueued)
    }

    fn view(&self, buffer: usize) -> ErasedVector<'a> {
        match self.scratch {
            Some(scratch) if buffer == SCRATCH => scratch,
            _ => self.buffers[buffer],
        }
    }
}

fn table_view(table: Table, precision: Precision, buffer: &Buffer) -> Result<ErasedVector<'_>> {
    let complex_len = buffer.bytes() / precision.complex().size();
    Ok(match precision {
        _ if table.holds_integers() => buffer.vector::<u32>(0, buffer.bytes() / 4, false)?.into(),
        Precision::Single => buffer.vector::<C32>(0, complex_len, false)?.into(),
        Precision::Double => buffer.vector::<C64>(0, complex_len, false)?.into(),
    })
}
