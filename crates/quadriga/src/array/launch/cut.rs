//! Cuts a job into tasks: enough for every worker, and small enough for a device's memory.

use super::binding::{Buffer, Fit};
use super::job::Job;
use super::runs::Runs;
use super::site::Site;
use crate::Result;
use crate::array::context::Context;
use crate::array::store::split;

/// Work that needs more is left whole, for the runtime to say what it would need.
pub const MOST_PIECES: usize = 1 << 20;

/// Pieces to be submitted in order, then jobs that are cut afresh, then more pieces.
#[derive(Default)]
pub struct Pieces {
    pub first: Vec<Job>,
    pub between: Vec<Job>,
    pub last: Vec<Job>,
}

impl Job {
    /// Submits all its tasks.
    pub fn run(self, context: &Context) -> Result<()> {
        let site = Site::of(context, &self);
        self.run_at(context, site)
    }

    /// Like [`run`](Self::run), for a step of other work that is on the cores.
    pub fn run_on_cores(self, context: &Context) -> Result<()> {
        self.run_at(context, Site::cores(context))
    }

    fn run_at(self, context: &Context, site: Site) -> Result<()> {
        let (share, is_held) = (site.share_of(self.points()), site.holds(&self, Fit::Coarse));
        if is_held && self.points() <= share {
            return self.submit(context, &site, Fit::Coarse);
        }
        let limits = if is_held { site } else { site.streaming(&self.gathers) };
        let Some(Pieces { first, between, last }) = self.pieces(context, &limits, share) else {
            return match context.cores > 0 && site.is_limited() {
                true => self.run_at(context, Site::cores(context)),
                false => self.submit(context, &site, Fit::Exact),
            };
        };
        let outer = (self.free_axes() == self.shape.len()).then(|| self.area_of(&self.outputs[0]));
        let fit = if site.is_limited() { Fit::Exact } else { Fit::Piece(outer.as_ref()) };
        first.into_iter().try_for_each(|piece| piece.submit(context, &site, fit))?;
        between.into_iter().try_for_each(|job| job.run(context))?;
        last.into_iter().try_for_each(|piece| piece.submit(context, &site, fit))
    }

    /// `None` if no cut makes it fit.
    fn pieces(&self, context: &Context, site: &Site, share: usize) -> Option<Pieces> {
        let one_point = (0..self.shape.len()).fold(self.clone(), |job, axis| job.part(axis, 0..1));
        if !site.holds(&one_point, Fit::Exact) {
            return None;
        }
        if self.free_axes() < self.shape.len() {
            return Runs::cut(context, self, site, share);
        }
        let is_small = |job: &Job| job.points() <= share && site.holds(job, Fit::Exact);
        Some(Pieces { first: self.bisect(site, is_small)?, ..Pieces::default() })
    }

    /// Halves it along its free axes until every piece `is_small`.
    pub fn bisect(&self, site: &Site, is_small: impl Fn(&Job) -> bool) -> Option<Vec<Job>> {
        let (mut pieces, mut rest) = (Vec::new(), vec![self.clone()]);
        while let Some(job) = rest.pop() {
            if is_small(&job) {
                pieces.push(job);
                continue;
            }
            let axis = job.axis_to_cut(site).filter(|_| pieces.len() < MOST_PIECES)?;
            let (middle, len) = (job.middle(axis), job.shape[axis]);
            rest.extend([job.clone().part(axis, middle..len), job.part(axis, 0..middle)]);
        }
        Some(pieces)
    }

    /// The one that saves the most memory where that matters, and otherwise the outermost in memory.
    fn axis_to_cut(&self, site: &Site) -> Option<usize> {
        let leading = self.leading_operand();
        (0..self.free_axes()).filter(|&axis| self.shape[axis] > 1).min_by_key(|&axis| {
            let half = || self.clone().part(axis, 0..self.shape[axis] / 2);
            let bytes =
                |job: Job| job.binding(Fit::Exact).buffers.iter().map(Buffer::bytes).sum::<u64>();
            // In eighths of a doubling, so that an odd length does not decide.
            let size =
                site.is_limited().then(|| (8.0 * (bytes(half()) as f64).log2()).round() as u32);
            (size, leading.map(|placed| -placed.layout.strides[axis].abs()))
        })
    }

    /// Where to cut `axis`: near the middle, at the roundest row or column of the leading operand.
    /// Passes over shifted views then cut a store at the same places, and keep its cells few.
    fn middle(&self, axis: usize) -> usize {
        let len = self.shape[axis];
        let start = self.leading_operand().and_then(|placed| {
            let coordinates = split(&self.shape, &placed.layout, placed.store.rows())?;
            coordinates
                .iter()
                .find(|layout| layout.strides[axis] == 1)
                .map(|layout| layout.offset as usize)
        });
        let start = start.unwrap_or(0);
        let (below, highest) = (start + len.div_ceil(3) - 1, start + (2 * len / 3).max(1));
        let kept_bits = (below ^ highest).ilog2();
        (highest >> kept_bits << kept_bits) - start
    }
}
