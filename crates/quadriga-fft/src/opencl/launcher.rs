//! Turns the legs of a plan into launches.

use parking_lot::Mutex;
use quadriga_fusion::{Access, Pass};
use quadriga_opencl::{Queue, Result};

use super::binding::{Binding, Ends};
use super::cache::Cache;
use super::launches::{Launches, Ready, Views};
use super::plan::Plan;
use super::tuning::Tuning;
use crate::Transform;

pub(super) struct Launcher<'a> {
    pub transform: &'a Transform,
    pub plan: &'a Plan,
    pub views: Views<'a>,
    pub tuning: Tuning,
}

/// What came of trying to launch a plan.
pub(super) enum Outcome {
    Enqueued,
    /// Nothing was enqueued, since a kernel allows only groups of this size.
    GroupsLimitedTo(usize),
}

impl Launcher<'_> {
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
                Binding::new(leg, &ends, self.tuning, |buffer| self.views.get(buffer).offset());
            let prepared = cache.lock().prepared(&binding.recipe, context.info())?;
            let limit = queue.max_group_size(&prepared.kernel)?;
            // NVIDIA reports 256 whatever the kernel, and there its registers are capped to fit.
            if limit < prepared.geometry.group() && context.info().nvidia_capability.is_none() {
                return Ok(Outcome::GroupsLimitedTo(limit));
            }
            let values = prepared.parameters.iter().map(|it| it.value(&binding, self.views));
            ready.push(Ready {
                is_wide: binding.recipe.is_wide,
                values: values.collect(),
                groups: binding.lines().div_ceil(prepared.geometry.lines),
                prepared,
            });
        }
        let launches = Launches::new(transform, self.views, ready);
        launches.enqueue(queue, self.views)?;
        cache.lock().latest.keep(launches);
        Ok(Outcome::Enqueued)
    }
}
