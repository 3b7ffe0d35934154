//! Takes a transform apart by its axes, into stages whose blocks fit a core's cache.
//!
//! Each stage crosses memory once, on all the cores. Between stages the values lie in the output if
//! they can, and zeros that pad an axis are not transformed along the others.

use quadriga_fft::Form;
use quadriga_fft::cpu::BLOCK_BYTES;

use super::FourierJob;
use crate::Result;
use crate::array::context::Context;
use crate::array::launch::job::{Job, Placed};
use crate::array::launch::site::Site;
use crate::array::store::{Store, column_length};
use crate::array::view::{Lengths, count};

/// Lines that lie side by side in memory go to one core in multiples of this, so that cores share no
/// cache line.
const NARROWEST_STRIP: usize = 16;
/// An output of this size has mostly left the caches by the time that it is read.
const UNCACHED_BYTES: usize = 32 << 20;

impl FourierJob {
    /// `site` is for the cores, or leaves the choice to the scheduler.
    pub(super) fn run_in_stages(self, context: &Context, site: Site) -> Result<()> {
        let (outer, inner) = self.axes.split_at(self.outer_axes(&self.axes));
        let is_shared = |&axis: &usize| self.factors(axis).is_some() || self.is_worth_a_chirp(axis);
        match self.axes.iter().any(is_shared) {
            false if outer.is_empty() => self.run_as_one_stage(context, site),
            true if self.middle.is_some() => self.run_there_then_back(context),
            true if outer.is_empty() => match self.factors(self.axis()) {
                Some(factors) => self.run_long(context, factors),
                None => self.run_as_convolution(context),
            },
            _ if self.form == Form::ComplexToReal => self.run_by_axes(context, outer, inner),
            _ => self.run_by_axes(context, inner, outer),
        }
    }

    pub(super) fn run_on_cores(self, context: &Context) -> Result<()> {
        self.run_in_stages(context, Site::cores(context))
    }

    /// How many of `axes` do not fit in a block with the last ones.
    fn outer_axes(&self, axes: &[usize]) -> usize {
        let fits = |group: &[usize]| {
            let after = group.iter().max().map_or(0, |innermost| innermost + 1);
            let beside = count(&self.shape[after..]).min(NARROWEST_STRIP);
            let points: usize = group.iter().map(|&axis| self.shape[axis]).product();
            points * beside * self.precision.complex().size() <= BLOCK_BYTES
        };
        (0..axes.len()).find(|&first| fits(&axes[first..])).unwrap_or(axes.len() - 1)
    }

    /// The length of columns in which every stage can cut an output of `shape` into rectangles.
    /// `None` if the usual one will do.
    pub(super) fn rows_for_cores(&self, site: &Site, shape: &[usize]) -> Option<usize> {
        let first = *self.axes.iter().min().expect("it has an axis");
        if count(&self.shape[first..]) <= site.share_of(self.points())
            && self.factors(first).is_none()
        {
            return None;
        }
        let (mut outer, mut group) = (&self.axes[..], &[][..]);
        while !group.contains(&first) {
            (outer, group) = outer.split_at(self.outer_axes(outer));
        }
        let rows = self.rows_for_long_axis(shape).or_else(|| self.rows_beside(group, shape))?;
        (rows != column_length(shape)).then_some(rows)
    }

    /// With such columns, the outermost axis within `axes` that is not one of them can be cut.
    fn rows_beside(&self, axes: &[usize], shape: &[usize]) -> Option<usize> {
        let first = *axes.iter().min()?;
        let beside = (first..shape.len()).find(|axis| !axes.contains(axis) && shape[*axis] > 1)?;
        Some(count(&shape[beside..]))
    }

    /// Cuts it along the other axes. If the output's columns allow too few pieces, they write a new
    /// store, which is copied.
    pub(super) fn run_as_one_stage(self, context: &Context, site: Site) -> Result<()> {
        let share = site.share_of(self.points());
        if self.points() <= share {
            return self.bind().submit(context, &site, 0, self.bypasses_cache());
        }
        let cut = |job: &FourierJob| job.bisect(NARROWEST_STRIP, |piece| piece.points() <= share);
        let (mut pieces, mut copy) = (cut(&self), None);
        let Job { shape, origin, .. } = &self.store;
        if 2 * pieces.len() <= context.cores
            && let Some(rows) = self.rows_beside(&self.axes, shape)
        {
            let store = Store::fresh(context, self.output().store.ty, count(shape), rows);
            let mut diverted = self.clone();
            diverted.store.outputs = vec![Placed::whole(store.clone(), shape)];
            let more = cut(&diverted);
            if more.len() >= 2 * pieces.len() {
                (pieces, copy) = (more, Some(Job::copy(store, shape, origin)));
            }
        }
        let bypasses_cache = self.bypasses_cache();
        pieces
            .into_iter()
            .try_for_each(|piece| piece.bind().submit(context, &site, 0, bypasses_cache))?;
        copy.map_or(Ok(()), |copy| copy.storing(self.output().clone()).run_on_cores(context))
    }

    /// Contiguous lines that are transformed in place are in the cache already.
    fn bypasses_cache(&self) -> bool {
        let output = self.output();
        let is_contiguous = self.axes.iter().any(|&axis| output.layout.strides[axis] == 1);
        self.store.points() * output.store.ty.size() >= UNCACHED_BYTES
            && !(is_contiguous && self.load.reads(&output.store))
    }

    /// Whether the output can hold the spectrum until `store` runs.
    pub(super) fn can_work_in_output(&self) -> bool {
        let store = &self.output().store;
        let after_values = |job: &Job| Job { loads: job.loads[1..].to_vec(), ..job.clone() };
        store.ty == self.precision.complex()
            && self.store.shape == self.spectrum_shape()
            && !self.parts().skip(1).any(|part| after_values(part).reads(store))
    }

    fn room_for_spectrum(&self, context: &Context) -> Placed {
        let shape = self.spectrum_shape();
        let rows = self.rows_for_cores(&Site::cores(context), &shape);
        let rows = rows.unwrap_or_else(|| column_length(&shape));
        Placed::whole(Store::fresh(context, self.precision.complex(), count(&shape), rows), &shape)
    }

    /// A transform of `form` along some of the axes, as yet unscaled.
    fn stage(&self, form: Form, axes: &[usize], load: Job, store: Job) -> FourierJob {
        let shape = mixed(&load.shape, axes, &self.shape);
        let (axes, scale, middle) = (axes.into(), 1.0, None);
        FourierJob { form, shape, axes, load, middle, scale, store, ..*self }
    }

    /// Transforms along `early`, and then along `late`. With a middle, it comes back along `early`.
    fn run_by_axes(&self, context: &Context, early: &[usize], late: &[usize]) -> Result<()> {
        let spectrum = self.spectrum_shape();
        let work = match self.can_work_in_output() {
            true => self.output().clone(),
            false => self.room_for_spectrum(context),
        };
        let (early_form, late_form) = match self.form {
            Form::ComplexToReal => (Form::Complex, self.form),
            form => (form, Form::Complex),
        };
        let kept = if self.middle.is_some() { &spectrum } else { &self.store.shape };
        let between = mixed(&self.load.shape, early, kept);
        let first = self.stage(early_form, early, self.load.clone(), self.writing(&work, &between));
        first.run_on_cores(context)?;

        let load = self.reading(&work, &between);
        if self.middle.is_none() {
            let last = self.stage(late_form, late, load, self.store.clone());
            return FourierJob { scale: self.scale, ..last }.run_on_cores(context);
        }
        let after = mixed(&spectrum, late, &self.store.shape);
        let inner = self.stage(late_form, late, load, self.writing(&work, &after));
        FourierJob { middle: self.middle.clone(), ..inner }.run_on_cores(context)?;
        self.way_back(early, self.reading(&work, &after)).run_on_cores(context)
    }

    /// Stores the spectrum, and makes the middle the load of a transform of its own.
    fn run_there_then_back(self, context: &Context) -> Result<()> {
        let mut middle = self.middle.clone().expect("it goes there and back");
        middle.loads[0] = self.clone().into_spectrum(context)?;
        self.way_back(&self.axes, middle).run_on_cores(context)
    }

    /// Submits only the load and the first transform, unscaled, into a new array.
    pub(super) fn into_spectrum(self, context: &Context) -> Result<Placed> {
        let spectrum = self.room_for_spectrum(context);
        let store = self.writing(&spectrum, &self.spectrum_shape());
        FourierJob { middle: None, scale: 1.0, store, ..self }.run_on_cores(context)?;
        Ok(spectrum)
    }

    /// The last stage of a transform with a middle.
    fn way_back(&self, axes: &[usize], load: Job) -> FourierJob {
        let form = if self.form == Form::Complex { Form::Complex } else { Form::ComplexToReal };
        let stage = self.stage(form, axes, load, self.store.clone());
        FourierJob { direction: self.direction.opposite(), scale: self.scale, ..stage }
    }
}

/// `shape`, with the lengths of `other` along `axes`.
fn mixed(shape: &[usize], axes: &[usize], other: &[usize]) -> Lengths {
    let mut shape = Lengths::from_slice(shape);
    axes.iter().for_each(|&axis| shape[axis] = other[axis]);
    shape
}
