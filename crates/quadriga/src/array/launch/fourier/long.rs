//! Shares one long axis among the cores, as two short ones (the four-step method).
//!
//! With n = a·b, index i·b + j of the signal is point (i, j), and index l·a + k of the spectrum is
//! point (l, k). The first stage transforms i to k and multiplies by the twiddles of j·k, and the
//! second transforms j to l. A real signal needs only k ≤ a/2. Half of those points lie beyond the
//! half spectrum, where they are the conjugates of the ones that it lacks.

use quadriga_fft::Form;
use quadriga_fft::cpu::{BLOCK_BYTES, Twiddles};
use quadriga_fusion::{Builder, Layout, Unary};

use super::FourierJob;
use crate::Result;
use crate::array::context::Context;
use crate::array::launch::job::{Job, Placed};
use crate::array::launch::site::Site;
use crate::array::view::count;

/// A smaller factor would leave the second stage too few lines to share.
const SMALLEST_FACTOR: usize = 32;
/// A larger one would not fit a block either.
const LARGEST_FACTOR: usize = BLOCK_BYTES / 16;

impl FourierJob {
    pub(super) fn exceeds_block(&self, axis: usize) -> bool {
        self.shape[axis] * self.precision.complex().size() > BLOCK_BYTES
    }

    /// a and b, if `axis` is too long for a block and has such factors.
    pub(super) fn factors(&self, axis: usize) -> Option<[usize; 2]> {
        let len = Some(self.shape[axis]).filter(|_| self.exceeds_block(axis))?;
        let a = (SMALLEST_FACTOR..=len.isqrt().min(LARGEST_FACTOR))
            .rfind(|&a| len.is_multiple_of(a))?;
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
        let long = Long { job: self, context, axis: self.axis(), a, b };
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
        let Long { job, context, a, b, .. } = *self;
        let load = self.signal()?;
        let work = match job.can_work_in_output() && !load.reads(&job.output().store) {
            true => job.output().clone(),
            false => job.room(context, job.precision.complex(), a * b, a),
        };
        let first =
            self.stage(Form::Complex, a, load, self.writing(&work, Grid::column_major([a, b])));
        self.run(self.twiddled(first))?;
        let grid = Grid::row_major([b, a]);
        self.finish(Form::Complex, self.reading(&work, grid), grid, || work.clone())
    }

    fn real_to_complex(&self) -> Result<()> {
        let Long { job, context, a, b, .. } = *self;
        let (ty, half) = (job.precision.complex(), a / 2 + 1);
        let (work, grid) = (job.room(context, ty, b * half, half), Grid::row_major([b, half]));
        let load = self.signal()?;
        let store = self.writing(&work, Grid::column_major([half, b]));
        self.run(self.twiddled(self.stage(Form::RealToComplex, a, load, store)))?;
        let second =
            self.stage(Form::Complex, b, self.reading(&work, grid), self.writing(&work, grid));
        self.run(FourierJob { scale: job.scale, ..second })?;

        job.store_after(context, (ty, a * b / 2 + 1), |spectrum| {
            self.halves().into_iter().try_for_each(|(in_work, in_spectrum, change)| {
                self.copy((&work, in_work), (spectrum, in_spectrum), change)
            })
        })
    }

    fn complex_to_real(&self) -> Result<()> {
        let Long { job, context, a, b, .. } = *self;
        let (spectrum, half) = (job.stored_input(context, a * b / 2 + 1)?, a / 2 + 1);
        let (work, grid) =
            (job.room(context, spectrum.store.ty, b * half, half), Grid::row_major([b, half]));
        for (in_work, in_spectrum, change) in self.halves() {
            self.copy((&spectrum, in_spectrum), (&work, in_work), change)?;
        }
        // The imaginary parts at the ends are to be ignored, even if they are not finite.
        let point = |start: usize| Grid { start, ..Grid::row_major([1, 1]) };
        for end in [0, a * b / 2].into_iter().filter(|end| (2 * end).is_multiple_of(a * b)) {
            let in_work = point(end / a * half + end % a);
            self.copy((&spectrum, point(end)), (&work, in_work), Some(Unary::Real))?;
        }
        let first =
            self.stage(Form::Complex, b, self.reading(&work, grid), self.writing(&work, grid));
        self.run(self.twiddled(first))?;
        let load = self.reading(&work, Grid::column_major([half, b]));
        let room = || job.room(context, job.precision.real(), a * b, b);
        self.finish(Form::ComplexToReal, load, Grid::row_major([a, b]), room)
    }

    /// The points (l, k ≤ a/2) within the half spectrum, and then those beyond it: where they lie
    /// among the others, where in the half spectrum, and how they differ there.
    fn halves(&self) -> [(Grid, Grid, Option<Unary>); 2] {
        let Long { a, b, .. } = *self;
        let (half, within) = (a / 2 + 1, b.div_ceil(2));
        let [lower, upper] = [within, b - within].map(|rows| Grid::row_major([rows, half]));
        let mirrored = Grid { start: (b - within) * a, steps: [-(a as i64), -1], ..upper };
        [
            (lower, Grid { steps: [a as i64, 1], ..lower }, None),
            (Grid { start: within * half, ..upper }, mirrored, Some(Unary::Conj)),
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
        all.map_or(Ok(()), |all| job.store_from(self.context, all))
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

    /// The load, with any zeros that pad it, over the points (i, j).
    fn signal(&self) -> Result<Job> {
        let Long { job, axis, a, b, .. } = *self;
        let grid = Grid::row_major([a, b]);
        Ok(match job.load.shape[axis] == a * b {
            true => self.on_grid(job.load.clone(), grid),
            false => self.reading(&job.stored_input(self.context, a * b)?, grid),
        })
    }

    fn copy(
        &self,
        from: (&Placed, Grid),
        to: (&Placed, Grid),
        change: Option<Unary>,
    ) -> Result<()> {
        let mut builder = Builder::new();
        let value = builder.load(0, from.0.store.ty);
        let value = change.map_or(value, |change| builder.unary(change, value));
        let value = builder.cast(to.0.store.ty, value);
        let (formula, outputs) = (builder.finish(&[value]), self.writing(to.0, to.1).outputs);
        Job { formula, outputs, ..self.reading(from.0, from.1) }.run_on_cores(self.context)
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
