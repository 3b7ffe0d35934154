//! Makes one task of a transform.

use std::borrow::Cow;
use std::sync::Arc;

use quadriga_fft::cpu::{self, Stage};
use quadriga_fft::{Form, Transform, opencl};
use quadriga_fusion::{Access, Ending, Layout, Pass, Type};
use quadriga_runtime::erased::{Area, Areas, Span, Use};
use smallvec::SmallVec;

use super::FourierJob;
use crate::array::context::Context;
use crate::array::graph::Origin;
use crate::array::launch::binding::{Buffer, Buffers, Operands, access};
use crate::array::launch::job::{Job, Placed};
use crate::array::launch::site::{Site, favours_devices};
use crate::array::store::{Store, elements_in, enclosing};
use crate::{Result, WorkerClass};

/// A job's transform, over buffers whose first is the output.
pub(super) struct Bound<'a> {
    job: &'a FourierJob,
    buffers: Buffers<'a>,
    transform: Transform,
}

impl FourierJob {
    pub(super) fn bind(&self) -> Bound<'_> {
        let output = self.output();
        let area = self.store.area_of(output);
        let is_filled = elements_in(&area) == self.store.points();
        let how = if is_filled { Use::Write } else { Use::ReadWrite };
        let mut buffers = Buffers::from_iter([Buffer { store: &output.store, area, how }]);

        // The first load of `middle` and of `store` is the transform's value, and has no buffer.
        let load = slots(&self.load, 0, output, &mut buffers);
        let middle = self.middle.as_ref().map(|job| (job, slots(job, 1, output, &mut buffers)));
        let store = slots(&self.store, 1, output, &mut buffers);
        let pass = |job: &Job, Slots { loads, gathers }| {
            let unused = || Access { buffer: 0, layout: Layout::new(0, &vec![0; job.shape.len()]) };
            let load = |(placed, slot): (&Placed, Option<usize>)| {
                slot.map_or_else(unused, |buffer| access(&buffers, placed, buffer))
            };
            Pass {
                loads: job.loads.iter().zip(loads).map(load).collect(),
                positions: job.positions.clone(),
                gathers,
                scalars: job.scalars.clone(),
                outputs: job.outputs.iter().map(|output| access(&buffers, output, 0)).collect(),
                ..Pass::new(job.formula.clone(), &job.shape, Ending::Store)
            }
        };
        let transform = Transform {
            precision: self.precision,
            form: self.form,
            direction: self.direction,
            shape: self.shape.clone(),
            axes: self.axes.clone(),
            load: pass(&self.load, load),
            middle: middle.map(|(job, slots)| pass(job, slots)),
            scale: self.scale,
            store: pass(&self.store, store),
        };
        Bound { job: self, buffers, transform }
    }

    /// By the usual count, 5 n log2 n for a complex transform.
    fn flops(&self) -> f64 {
        let len: f64 = self.axes.iter().map(|&axis| self.shape[axis] as f64).product();
        let each = if self.form == Form::Complex { 5.0 } else { 2.5 } * len.log2();
        let transforms = if self.middle.is_some() { 2.0 } else { 1.0 };
        let formulas =
            self.parts().map(|part| part.points() as f64 * part.formula.nodes().len() as f64);
        transforms * each * self.points() as f64 + formulas.sum::<f64>()
    }
}

impl<'a> Bound<'a> {
    /// The complex numbers that a device needs to work in.
    pub fn scratch_len(&self) -> usize {
        opencl::scratch_len(&self.transform)
    }

    /// The bytes of each operand.
    pub fn sizes(&self, scratch_len: usize) -> impl Iterator<Item = u64> + Clone {
        let scratch = scratch_len * self.job.precision.complex().size();
        self.buffers.iter().map(Buffer::bytes).chain([scratch as u64])
    }

    /// The length of its scratch, if a device has room for that and its operands.
    pub fn fit(&self, site: &Site) -> Option<usize> {
        Some(self.scratch_len()).filter(|&len| site.has_room_for(self.sizes(len)))
    }

    pub fn stores(&self) -> SmallVec<[&'a Arc<Store>; 4]> {
        self.buffers.iter().map(|buffer| buffer.store).collect()
    }

    /// Submits it as one task.
    pub fn submit(
        self,
        context: &Context,
        site: &Site,
        scratch_len: usize,
        bypasses_cache: bool,
    ) -> Result<()> {
        let (stores, origin) = (self.stores(), self.job.store.origin);
        self.into_task(context, site, scratch_len, bypasses_cache).submit(context, &stores, origin)
    }

    /// A device that is given no scratch finds its own.
    pub fn into_task(
        self,
        context: &Context,
        site: &Site,
        scratch_len: usize,
        bypasses_cache: bool,
    ) -> FourierTask {
        let (bytes, Bound { job, buffers, transform }) = (self.sizes(0).sum(), self);
        // Verify mode would compare what is left in it.
        let is_verified = || context.runtime.verification().is_some();
        let scratch =
            (scratch_len > 0 && !is_verified()).then_some((job.precision.complex(), scratch_len));
        let operands = buffers.iter().map(|buffer| (buffer.store.ty, buffer.store.rows()));
        let operands = Operands::new(operands.chain(scratch));
        FourierTask {
            body: Arc::new(Body { transform, operands }),
            areas: buffers.into_iter().map(|buffer| (buffer.area, buffer.how)).collect(),
            scratch,
            stage: Stage { twiddles: job.twiddles, bypasses_cache },
            class: site.class,
            is_brief: site.is_brief(job.points()),
            needs_f64: job.parts().any(|part| part.formula.needs_f64()),
            flops: job.flops(),
            bytes,
        }
    }
}

/// A transform's task, apart from its stores.
pub struct FourierTask {
    body: Arc<Body>,
    areas: SmallVec<[(Area, Use); 4]>,
    /// Its type and length.
    scratch: Option<(Type, usize)>,
    stage: Stage,
    class: Option<WorkerClass>,
    is_brief: bool,
    needs_f64: bool,
    flops: f64,
    /// Those of its areas.
    bytes: u64,
}

impl FourierTask {
    /// Whether a task that was made for the devices belongs there now, as they may have failed.
    pub fn still_suits_devices(&self, context: &Context) -> bool {
        let ty = if self.needs_f64 { Type::F64 } else { Type::F32 };
        favours_devices(context, ty, self.bytes, true)
    }

    /// `stores` must have the types, sizes and gaps of those that it was bound to.
    pub fn submit(&self, context: &Context, stores: &[&Arc<Store>], origin: Origin) -> Result<()> {
        stores[0].expect_on_device(self.class == Some(WorkerClass::Devices));
        let mut areas = Areas::default();
        for (store, (area, how)) in stores.iter().zip(&self.areas) {
            areas.push(&store.handle, area.clone(), *how);
        }
        if let Some((ty, len)) = self.scratch {
            let store = Store::fresh(context, ty, len, len);
            areas.push(&store.handle, store.everything(), Use::Write);
        }
        let (on_cpu, on_device) = (self.body.clone(), self.body.clone());
        let (stage, has_scratch) = (self.stage, self.scratch.is_some());

        let name = if self.body.transform.middle.is_some() { "filter" } else { "fft" };
        let mut task = (context.runtime.task(name, areas))
            .try_cpu(move |spans| {
                // SAFETY: these are the task's operands, whose areas enclose all that it names.
                let mut buffers = unsafe { on_cpu.operands.on_host(&spans) };
                cpu::run_stage(&on_cpu.fitted(&spans), stage, &mut buffers)
            })
            .opencl(move |queue, spans| {
                let mut buffers = on_device.operands.on_device(&spans)?;
                let scratch = if has_scratch { buffers.pop() } else { None };
                opencl::run(queue, &on_device.fitted(&spans), &buffers, scratch)
            })
            .flops(self.flops)
            .brief(self.is_brief)
            .located(origin);
        if let Some(class) = self.class {
            task = task.on(class);
        }
        if self.needs_f64 { task.needs_f64() } else { task }.submit().map(drop)
    }
}

/// The buffer of each of a job's loads and gathers.
struct Slots {
    loads: SmallVec<[Option<usize>; 4]>,
    gathers: Vec<usize>,
}

/// Adds the buffers that `job` reads, but for its first `given` loads.
fn slots<'a>(job: &'a Job, given: usize, output: &Placed, buffers: &mut Buffers<'a>) -> Slots {
    let gathers = job.gathers.iter().map(|store| Buffer::read(buffers, store, store.everything()));
    let (gathers, mut loads) = (gathers.collect(), SmallVec::from_elem(None, given));
    for load in &job.loads[given..] {
        let area = job.area_of(load);
        if load.is(output) {
            buffers[0].area = enclosing(&buffers[0].area, &area);
            buffers[0].how = Use::ReadWrite;
            loads.push(Some(0));
        } else {
            loads.push(Some(Buffer::read(buffers, &load.store, area)));
        }
    }
    Slots { loads, gathers }
}

struct Body {
    transform: Transform,
    operands: Operands,
}

impl Body {
    /// The transform, for the distances that the operands' columns really have.
    fn fitted<Start>(&self, spans: &[Span<Start>]) -> Cow<'_, Transform> {
        if self.operands.are_as_assumed(spans) {
            return Cow::Borrowed(&self.transform);
        }
        let Transform { shape, axes, load, middle, store, .. } = &self.transform;
        let fitted = |pass| self.operands.fitted(pass, spans).into_owned();
        Cow::Owned(Transform {
            shape: shape.clone(),
            axes: axes.clone(),
            load: fitted(load),
            middle: middle.as_ref().map(fitted),
            store: fitted(store),
            ..self.transform
        })
    }
}
