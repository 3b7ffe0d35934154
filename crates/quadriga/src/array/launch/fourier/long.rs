//! Shares one long axis among the cores, as two short ones (the four-step method).
//!
//! With n = a·b, index i·b + j of the signal is point (i, j), and index l·a + k of the spectrum is
//! point (l, k). The first stage transforms i to k and multiplies by the twiddles of j·k, and the
//! second transforms j to l. A real signal needs only k ≤ a/2. Half of those points lie beyond the
//! half spectrum, where they are the conjugates of the ones that it lacks.

use quadriga_fft::Form;
use quadriga_fft::cpu::{BLOCK_BYTES, Twiddles};
use quadriga_fusion::{Builder, Ending, Layout, Literal, Op, Type, Unary};

use super::FourierJob;
use crate::Result;
use crate::array::context::Context;
use crate::array::launch::job::{Job, Placed};
use crate::array::launch::site::Site;
use crate::array::store::Store;
use crate::array::view::{Lengths, count};

/// A smaller factor would leave the second stage too few lines to share.
const SMALLEST_FACTOR: usize = 32;

impl FourierJob {
    /// a and b, if `axis` is too long for a block and has such factors.
    pub(super) fn factors(&self, axis: usize) -> Option<[usize; 2]> {
        let len = self.shape[axis];
        if len * self.precision.complex().size() <= BLOCK_BYTES {
            return None;
        }
        let a = (SMALLEST_FACTOR..=len.isqrt()).rfind(|&a| len.is_multiple_of(a))?;
        Some([a, len / a])
    }

    /// The columns that suit the last stage, if that writes all of an output of `shape`.
    pub(super) fn rows_for_long_axis(&self, shape: &[usize]) -> Option<usize> {
        let &[axis] = &self.axes[..] else { return None };
        let [a, b] = self.factors(axis).filter(|_| shape[axis] == self.shape[axis])?;
        Some(if self.form == Form::Complex { a } else { b } * count(&shape[axis + 1..]))
    }

    /// It has one axis, and no middle.
    pub(super) fn run_long(&self, context: &Context, [a, b]: [usize; 2]) -> Result<()> {
        let long = Long { job: self, context, axis: self.axes[0], a, b };
        match self.form {
            Form::Complex => long.complex(),
            Form::RealToComplex => long.real_to_complex(),
            Form::ComplexToReal => long.complex_to_real(),
        }
    }
}

struct Long<'a> {
    job: &'a FourierJob,
    context: &'a Context,
    axis: usize,
    a: usize,
    b: usize,
}

/// Two axes in place of the long one: their lengths, and where they lie along it.
#[derive(Clone, Copy)]
struct Grid {
    lens: [usize; 2],
    start: usize,
    steps: [i64; 2],
}

impl Grid {
    fn row_major(lens: [usize; 2]) -> Grid {
        Grid { lens, start: 0, steps: [lens[1] as i64, 1] }
    }

    fn column_major(lens: [usize; 2]) -> Grid {
        Grid { lens, start: 0, steps: [1, lens[0] as i64] }
    }
}

impl Long<'_> {
    fn complex(&self) -> Result<()> {
        let Long { job, a, b, .. } = *self;
        let load = self.padded(job.load.clone(), a * b)?;
        let work = match job.can_work_in_output() && !load.reads(&job.output().store) {
            true => job.output().clone(),
            false => self.room(job.precision.complex(), a * b, a),
        };
        let load = self.on_grid(load, Grid::row_major([a, b]));
        let first =
            self.stage(Form::Complex, a, load, self.writing(&work, Grid::column_major([a, b])));
        self.run(self.twiddled(first))?;
        let grid = Grid::row_major([b, a]);
        self.finish(Form::Complex, self.reading(&work, grid), grid, || work.clone())
    }

    fn real_to_complex(&self) -> Result<()> {
        let Long { job, a, b, .. } = *self;
        let (ty, half) = (job.precision.complex(), a / 2 + 1);
        let (work, grid) = (self.room(ty, b * half, half), Grid::row_major([b, half]));
        let load = self.on_grid(self.padded(job.load.clone(), a * b)?, Grid::row_major([a, b]));
        let store = self.writing(&work, Grid::column_major([half, b]));
        self.run(self.twiddled(self.stage(Form::RealToComplex, a, load, store)))?;
        let second =
            self.stage(Form::Complex, b, self.reading(&work, grid), self.writing(&work, grid));
        self.run(FourierJob { scale: job.scale, ..second })?;

        let len = a * b / 2 + 1;
        let is_direct = plain_source(&job.store).is_some() && job.store.shape[self.axis] == len;
        let spectrum = if is_direct { job.output().clone() } else { self.room(ty, len, len) };
        for (in_work, in_spectrum, conjugates) in self.halves() {
            self.copy((&work, in_work), (&spectrum, in_spectrum), conjugates)?;
        }
        if is_direct { Ok(()) } else { self.store_from(spectrum) }
    }

    fn complex_to_real(&self) -> Result<()> {
        let Long { job, a, b, .. } = *self;
        let (len, half) = (a * b / 2 + 1, a / 2 + 1);
        let spectrum = match plain_source(&job.load) {
            Some(source) if job.load.shape[self.axis] == len => source.clone(),
            _ => self.stored(job.load.clone(), len)?,
        };
        let (work, grid) =
            (self.room(spectrum.store.ty, b * half, half), Grid::row_major([b, half]));
        for (in_work, in_spectrum, conjugates) in self.halves() {
            self.copy((&spectrum, in_spectrum), (&work, in_work), conjugates)?;
        }
        let first =
            self.stage(Form::Complex, b, self.reading(&work, grid), self.writing(&work, grid));
        self.run(self.twiddled(first))?;
        let load = self.reading(&work, Grid::column_major([half, b]));
        let room = || self.room(job.precision.real(), a * b, b);
        self.finish(Form::ComplexToReal, load, Grid::row_major([a, b]), room)
    }

    /// The points (l, k ≤ a/2) within the half spectrum, and then those beyond it: where they lie
    /// among the others, where in the half spectrum, and whether they are conjugated there.
    fn halves(&self) -> [(Grid, Grid, bool); 2] {
        let Long { a, b, .. } = *self;
        let (half, within) = (a / 2 + 1, b.div_ceil(2));
        let [lower, upper] = [within, b - within].map(|rows| Grid::row_major([rows, half]));
        let mirrored = Grid { start: (b - within) * a, steps: [-(a as i64), -1], ..upper };
        [
            (lower, Grid { steps: [a as i64, 1], ..lower }, false),
            (Grid { start: within * half, ..upper }, mirrored, true),
        ]
    }

    /// Runs the last stage, whose result lies on `grid`. If only its first points are kept, those
    /// make no grid, and all go to `room` first.
    fn finish(&self, form: Form, load: Job, grid: Grid, room: impl Fn() -> Placed) -> Result<()> {
        let Long { job, axis, .. } = *self;
        let all = (job.store.shape[axis] < job.shape[axis]).then(room);
        let store = match &all {
            Some(all) => self.writing(all, grid),
            None => self.on_grid(job.store.clone(), grid),
        };
        self.run(FourierJob { scale: job.scale, ..self.stage(form, grid.lens[0], load, store) })?;
        all.map_or(Ok(()), |all| self.store_from(all))
    }

    fn store_from(&self, values: Placed) -> Result<()> {
        let mut store = self.job.store.clone();
        store.loads[0] = values;
        store.run(self.context)
    }

    fn run(&self, stage: FourierJob) -> Result<()> {
        stage.run_as_one_stage(self.context, Site::cores(self.context))
    }

    /// An unscaled transform of length `len` along the first of the two axes.
    fn stage(&self, form: Form, len: usize, load: Job, store: Job) -> FourierJob {
        let (mut shape, axes) = (load.shape.clone(), self.job.axes.clone());
        shape[self.axis] = len;
        FourierJob { form, shape, axes, load, middle: None, scale: 1.0, store, ..*self.job }
    }

    fn twiddled(&self, stage: FourierJob) -> FourierJob {
        let twiddles = Twiddles { order: self.a * self.b, axis: self.axis + 1, first: 0 };
        FourierJob { twiddles: Some(twiddles), ..stage }
    }

    /// The job's shape with another length along the long axis.
    fn shape(&self, len: usize) -> Lengths {
        let mut shape = self.job.shape.clone();
        shape[self.axis] = len;
        shape
    }

    /// A new array with `len` points along the long axis, of which `rows` share a column.
    fn room(&self, ty: Type, len: usize, rows: usize) -> Placed {
        let shape = self.shape(len);
        let rows = rows * count(&shape[self.axis + 1..]);
        Placed::whole(Store::fresh(self.context, ty, count(&shape), rows), &shape)
    }

    /// `load`, or if it has fewer than `len` points, a load of them with zeros after.
    fn padded(&self, load: Job, len: usize) -> Result<Job> {
        if load.shape[self.axis] == len {
            return Ok(load);
        }
        Ok(self.job.reading(&self.stored(load, len)?, &self.shape(len)))
    }

    /// What `load` gives, and zeros after it up to `len`.
    fn stored(&self, load: Job, len: usize) -> Result<Placed> {
        let (ty, given) = (load.result_types().next().expect("it has one"), load.shape[self.axis]);
        let all = self.room(ty, len, len);
        if given < len {
            let mut builder = Builder::new();
            let zero = builder.constant(Literal::number(ty, 0.0));
            let zeros =
                Job::new(builder.finish(&[zero]), &self.shape(len), Ending::Store, load.origin);
            zeros.storing(all.clone()).part(self.axis, given..len).run(self.context)?;
        }
        load.storing(all.clone()).run(self.context).map(|()| all)
    }

    fn copy(&self, from: (&Placed, Grid), to: (&Placed, Grid), conjugates: bool) -> Result<()> {
        let mut builder = Builder::new();
        let value = builder.load(0, from.0.store.ty);
        let value = if conjugates { builder.unary(Unary::Conj, value) } else { value };
        let (formula, outputs) = (builder.finish(&[value]), self.writing(to.0, to.1).outputs);
        Job { formula, outputs, ..self.reading(from.0, from.1) }.run(self.context)
    }

    fn reading(&self, placed: &Placed, grid: Grid) -> Job {
        self.on_grid(self.job.reading(placed, &self.job.shape), grid)
    }

    fn writing(&self, placed: &Placed, grid: Grid) -> Job {
        self.on_grid(self.job.writing(placed, &self.job.shape), grid)
    }

    /// `job`, over the points of `grid` in place of the long axis.
    fn on_grid(&self, mut job: Job, grid: Grid) -> Job {
        let axis = self.axis;
        job.shape.remove(axis);
        job.shape.insert_from_slice(axis, &grid.lens);
        let divide = |layout: &mut Layout| {
            let stride = layout.strides.remove(axis);
            layout.offset += grid.start as i64 * stride;
            layout.strides.insert_from_slice(axis, &grid.steps.map(|step| step * stride));
        };
        job.input_layouts().for_each(divide);
        job.outputs.iter_mut().for_each(|output| divide(&mut output.layout));
        job
    }
}

/// What `job` loads, if that is all that it computes.
fn plain_source(job: &Job) -> Option<&Placed> {
    match job.formula.nodes() {
        [node] if node.op == Op::Load(0) => job.loads.first(),
        _ => None,
    }
}
