//! Turns a Fourier transform over whole arrays into tasks.
//!
//! A device takes whole transforms, so only the other axes are cut for it. For the cores, what does
//! not fit their caches is first taken apart into stages: by axes (`stages`), and one long axis into
//! two (`long`), if need be at another length (`chirp`).

mod chirp;
mod line;
mod long;
mod stages;
mod task;

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use quadriga_fft::cpu::Twiddles;
use quadriga_fft::{Direction, Form, Precision};
use quadriga_fusion::{Ending, PerAxis, Type};

use self::task::Bound;
pub use self::task::FourierTask;
use super::cut::MOST_PIECES;
use super::job::{Job, Placed};
use super::site::Site;
use crate::array::context::Context;
use crate::array::store::{Store, column_length, overlap};
use crate::array::view::{Lengths, count};
use crate::{Result, WorkerClass};

/// Like a [`Transform`](quadriga_fft::Transform), and never empty. Its `load` is no longer than its
/// input, and its `axes` ascend, but for a halved one.
#[derive(Clone)]
pub struct FourierJob {
    pub precision: Precision,
    pub form: Form,
    pub direction: Direction,
    pub shape: Lengths,
    pub axes: PerAxis<usize>,
    pub load: Job,
    pub middle: Option<Job>,
    pub scale: f64,
    pub store: Job,
    /// Only the cores can apply them.
    pub twiddles: Option<Twiddles>,
}

impl FourierJob {
    /// Submits it into `target`. If there is none, or it is read at other indices, the result goes
    /// to a new store instead, which is returned.
    pub fn submit_or_divert(
        mut self,
        context: &Context,
        target: Option<Placed>,
    ) -> Result<Option<Arc<Store>>> {
        let is_safe = |target: &Placed| self.parts().all(|part| part.reads_only_in_place(target));
        let Some(target) = target.filter(is_safe) else {
            let store = Store::for_shape(context, self.store.result_type(), &self.store.shape);
            return self.fill(context, store).map(Some);
        };
        self.store.outputs = vec![target];
        let site = self.submit_whole_or_site(context)?;
        site.map_or(Ok(()), |site| self.run_at(context, site)).map(|()| None)
    }

    /// Submits it into a new store: this one, unless other columns suit the workers better.
    pub fn fill(mut self, context: &Context, mut store: Arc<Store>) -> Result<Arc<Store>> {
        self.store.outputs = vec![Placed::whole(store.clone(), &self.store.shape)];
        let Some(site) = self.submit_whole_or_site(context)? else { return Ok(store) };
        if site.class != Some(WorkerClass::Devices)
            && let Some(rows) = self.rows_for_cores(&site, &self.store.shape)
        {
            store = Store::fresh(context, store.ty, self.store.points(), rows);
            self.store.outputs[0].store = store.clone();
        }
        self.run_at(context, site).map(|()| store)
    }

    /// Submits it to the cores, if there are any, into the store that `lend` makes for the length of
    /// columns that suits the workers.
    pub fn fill_on_host(
        mut self,
        context: &Context,
        lend: impl FnOnce(usize) -> Result<Arc<Store>>,
    ) -> Result<()> {
        let (cores, shape) = (Site::cores(context), &self.store.shape);
        let rows = match context.cores {
            // A device may leave gaps between the columns of such a store.
            0 => count(shape),
            _ => self.rows_for_cores(&cores, shape).unwrap_or_else(|| column_length(shape)),
        };
        self.store.outputs = vec![Placed::whole(lend(rows)?, shape)];
        let site =
            if context.cores > 0 { Some(cores) } else { self.submit_whole_or_site(context)? };
        site.map_or(Ok(()), |site| self.run_at(context, site))
    }

    /// Its task for a device, if it is just one, and `stores` are its output and all that it reads.
    pub fn into_device_task(
        mut self,
        context: &Context,
        stores: [&Arc<Store>; 2],
    ) -> Option<FourierTask> {
        self.store.outputs = vec![Placed::whole(stores[0].clone(), &self.store.shape)];
        let (site, whole) = self.site_and_whole(context);
        let (bound, scratch_len) = whole?;
        let has_these = bound.stores().into_iter().map(Arc::as_ptr).eq(stores.map(Arc::as_ptr));
        has_these.then(|| bound.into_task(context, &site, scratch_len, false))
    }

    /// Submits it if it is one task for a device. Otherwise says where it belongs.
    fn submit_whole_or_site(&self, context: &Context) -> Result<Option<Site>> {
        let (site, whole) = self.site_and_whole(context);
        let Some((bound, scratch_len)) = whole else { return Ok(Some(site)) };
        bound.submit(context, &site, scratch_len, false).map(|()| None)
    }

    /// Where it belongs. If it is one task for a device, also the binding that showed so, and the
    /// length of its scratch.
    fn site_and_whole(&self, context: &Context) -> (Site, Option<(Bound<'_>, usize)>) {
        let (parts, bound): (PerAxis<&Job>, OnceCell<Bound<'_>>) =
            (self.parts().collect(), OnceCell::new());
        let bytes = || bound.get_or_init(|| self.bind()).sizes(0).sum();
        let (points, site) = (self.points(), Site::of_parts(context, &parts, self.points(), bytes));
        let is_whole = site.class == Some(WorkerClass::Devices) && points <= site.share_of(points);
        let bound = bound.into_inner().filter(|_| is_whole);
        (site, bound.and_then(|bound| bound.fit(&site).map(|scratch_len| (bound, scratch_len))))
    }

    fn run_at(self, context: &Context, site: Site) -> Result<()> {
        if self.parts().any(Job::is_distributed) {
            return Err(crate::Error::Invalid(
                "a Fourier transform cannot use a distributed array; give it a plain one, as from \
                 `Array::from_vec(&runtime, x.to_vec()?)`"
                    .into(),
            ));
        }
        match site.class {
            Some(WorkerClass::Devices) => self.run_on_devices(context, site),
            // The runtime says what the devices lack.
            _ if context.cores == 0 => self.bind().submit(context, &site, 0, false),
            _ => self.run_in_stages(context, site),
        }
    }

    fn run_on_devices(self, context: &Context, site: Site) -> Result<()> {
        let fits = |site: &Site, job: &FourierJob| job.bind().fit(site).is_some();
        let (share, is_held) = (site.share_of(self.points()), fits(&site, &self));
        let gathers = || self.parts().flat_map(|part| &part.gathers);
        let limits = if is_held { site } else { site.streaming(gathers()) };
        let is_small = |piece: &FourierJob| piece.points() <= share && fits(&limits, piece);
        // If one transform is too much, then so is every piece.
        let one = self.other_axes().fold(self.clone(), |job, axis| job.part(axis, 0..1));
        let pieces = if fits(&site, &one) { self.bisect(1, is_small) } else { vec![one] };
        match pieces.iter().find(|piece| !fits(&site, piece)) {
            Some(_) if context.cores > 0 => self.run_in_stages(context, Site::cores(context)),
            Some(piece) => Err(piece.too_large(&site)),
            None => pieces.iter().map(FourierJob::bind).try_for_each(|piece| {
                let scratch_len = piece.scratch_len();
                piece.submit(context, &site, scratch_len, false)
            }),
        }
    }

    fn too_large(&self, site: &Site) -> crate::Error {
        let lengths: Vec<_> = self.axes.iter().map(|&axis| self.shape[axis]).collect();
        let bound = self.bind();
        crate::Error::Invalid(format!(
            "a Fourier transform of lengths {lengths:?} {}; raise QUADRIGA_DEVICE_MEMORY, or add \
             cpu to QUADRIGA_DEVICES (at {})",
            site.shortfall(&Vec::from_iter(bound.sizes(bound.scratch_len()))),
            self.store.origin
        ))
    }

    fn parts(&self) -> impl Iterator<Item = &Job> {
        [&self.load, &self.store].into_iter().chain(&self.middle)
    }

    fn output(&self) -> &Placed {
        &self.store.outputs[0]
    }

    fn points(&self) -> usize {
        count(&self.shape)
    }

    fn other_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.len()).filter(|axis| !self.axes.contains(axis))
    }

    fn spectrum_shape(&self) -> Lengths {
        let (mut shape, last) = (self.shape.clone(), self.axes[self.axes.len() - 1]);
        if self.form != Form::Complex {
            shape[last] = shape[last] / 2 + 1;
        }
        shape
    }

    /// A `load` that reads an array of `shape`.
    fn reading(&self, placed: &Placed, shape: &[usize]) -> Job {
        Job::loading(vec![placed.clone()], shape, Ending::Store, self.store.origin)
    }

    /// A `store` that writes an array of `shape`.
    fn writing(&self, placed: &Placed, shape: &[usize]) -> Job {
        self.reading(placed, shape).storing(placed.clone())
    }

    /// The part along `range` of an axis that is not transformed.
    fn part(mut self, axis: usize, range: Range<usize>) -> FourierJob {
        self.shape[axis] = range.len();
        if let Some(twiddles) = self.twiddles.as_mut().filter(|twiddles| twiddles.axis == axis) {
            twiddles.first += range.start;
        }
        FourierJob {
            load: self.load.part(axis, range.clone()),
            middle: self.middle.map(|middle| middle.part(axis, range.clone())),
            store: self.store.part(axis, range),
            ..self
        }
    }

    /// Halves it until each piece `is_small`, or can be halved no more. Lines that lie side by side
    /// in memory are parted only at multiples of `strip`.
    fn bisect(&self, strip: usize, is_small: impl Fn(&FourierJob) -> bool) -> Vec<FourierJob> {
        let (mut pieces, mut rest) = (Vec::new(), vec![self.clone()]);
        while let Some(job) = rest.pop() {
            let is_done = is_small(&job) || pieces.len() >= MOST_PIECES;
            match if is_done { None } else { job.halves(strip) } {
                Some([first, second]) => rest.extend([second, first]),
                None => pieces.push(job),
            }
        }
        pieces
    }

    /// Along the outermost axis that leaves their outputs in separate rectangles.
    fn halves(&self, strip: usize) -> Option<[FourierJob; 2]> {
        let stride = |axis: usize| self.output().layout.strides[axis].unsigned_abs();
        let mut axes: PerAxis<usize> = self.other_axes().collect();
        axes.sort_by_key(|&axis| std::cmp::Reverse(stride(axis)));
        axes.into_iter().find_map(|axis| {
            let (len, grain) = (self.shape[axis], if stride(axis) == 1 { strip } else { 1 });
            let middle = Some(len.div_ceil(grain) / 2 * grain).filter(|&middle| middle > 0)?;
            let halves = [0..middle, middle..len].map(|range| self.clone().part(axis, range));
            let [first, second] = halves.each_ref().map(|half| half.store.area_of(half.output()));
            (!overlap(&first, &second)).then_some(halves)
        })
    }
}

impl Job {
    fn result_type(&self) -> Type {
        self.formula.ty(self.formula.results()[0])
    }

    fn reads(&self, store: &Arc<Store>) -> bool {
        let loaded = self.loads.iter().map(|load| &load.store);
        loaded.chain(&self.gathers).any(|other| Arc::ptr_eq(other, store))
    }

    /// Whether it reads nothing of `target`'s store but `target`.
    fn reads_only_in_place(&self, target: &Placed) -> bool {
        let is_other = |store: &Arc<Store>| !Arc::ptr_eq(store, &target.store);
        self.gathers.iter().all(is_other)
            && self.loads.iter().all(|load| is_other(&load.store) || load.is(target))
    }
}
