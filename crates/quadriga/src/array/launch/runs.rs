//! Cuts reductions and scans, along the axes that they combine too.
//!
//! Elements are summed in the pairwise tree on their index, so each aligned run of 2^k of them is a
//! subtree. Pieces are such runs, and a last pass reduces their results: the bits are those of one
//! pass, for any cut. A run that is not a box of the reduced axes is first laid out in a line.

use std::ops::Range;

use quadriga_fusion::{Ending, Layout, PerAxis, Reducer};

use super::binding::Fit;
use super::cut::{MOST_PIECES, Pieces};
use super::job::{Job, Placed};
use super::site::Site;
use crate::array::context::Context;
use crate::array::store::Store;
use crate::array::view::{View, count};

/// Where runs cross the grain of memory, the partial results are at most this share of the input.
const SHORTEST_CROSSING_RUN: usize = 64;
/// The points of a line that is still in a core's cache when it is reduced.
const LONGEST_LINE: usize = 1 << 18;

/// One way to cut a job.
pub struct Runs<'a> {
    context: &'a Context,
    site: &'a Site,
    /// The free axes' count, and the points along the others.
    free: usize,
    len: usize,
    /// The length of a run: a power of two, or `len`.
    run: usize,
    /// The most points in one piece.
    share: usize,
}

impl<'a> Runs<'a> {
    /// Pieces of at most `share` points, and fewer if the site has no room for those.
    pub fn cut(
        context: &'a Context,
        job: &Job,
        site: &'a Site,
        mut share: usize,
    ) -> Option<Pieces> {
        let free = job.free_axes();
        let len = count(&job.shape[free..]);
        let innermost = job.leading_operand().and_then(|placed| {
            let walked = (0..job.shape.len()).filter(|&axis| placed.layout.strides[axis] != 0);
            walked.min_by_key(|&axis| placed.layout.strides[axis].abs())
        });
        let crosses_grain = innermost.is_some_and(|axis| axis < free);
        let is_scan = matches!(job.ending, Ending::Scan { .. });
        let has_boxes =
            job.in_one_line().is_some() || count(&job.shape[free + 1..]).is_power_of_two();
        while share >= 2 && job.points() / share < MOST_PIECES {
            let longest = match crosses_grain {
                // A scan that is cut along its axis reads everything twice.
                true if is_scan && share / len >= SHORTEST_CROSSING_RUN => len,
                true => (share / count(&job.shape[..free])).max(SHORTEST_CROSSING_RUN).min(share),
                false => share,
            };
            let run = match longest {
                _ if longest >= len => len,
                _ if has_boxes || site.is_limited() => 1 << longest.ilog2(),
                _ => 1 << longest.min(LONGEST_LINE).ilog2(),
            };
            if let found @ Some(_) = (Runs { context, site, free, len, run, share }).pieces(job) {
                return found;
            }
            share /= 2;
        }
        None
    }

    fn pieces(&self, job: &Job) -> Option<Pieces> {
        if self.run == self.len {
            return Some(Pieces { first: self.fitting(self.bands(job)?)?, ..Pieces::default() });
        }
        let Ending::Scan { combine, .. } = job.ending else {
            let (first, partials) = self.partials(job)?;
            let Ending::Reduce { reducers, .. } = job.ending.clone() else {
                unreachable!("it has runs")
            };
            let merge = self.over_runs(job, partials, Ending::Reduce { axes: 1, reducers });
            return Some(Pieces {
                first,
                between: vec![Job { outputs: job.outputs.clone(), ..merge }],
                last: vec![],
            });
        };
        // Each run is scanned from the total of those before it.
        let ending = Ending::Reduce { axes: 1, reducers: [Reducer::Combine(combine)][..].into() };
        let (first, totals) = self.partials(&Job { ending, ..job.clone() })?;
        let carries = self.room_for_runs(job).remove(0);
        let scan = self.over_runs(job, totals, Ending::Scan { combine, inclusive: false });
        let mut last = Vec::new();
        for band in self.bands(&Job { carry: Some(of_run(&carries, 0)), ..job.clone() })? {
            for (at, range) in self.ranges() {
                let mut piece = band.clone().part(self.free, range);
                piece.carry =
                    piece.carry.filter(|_| at > 0).map(|carry| next_run(carry, &carries, at));
                last.push(piece);
            }
        }
        Some(Pieces { first, between: vec![scan.storing(carries)], last: self.fitting(last)? })
    }

    fn fitting(&self, pieces: Vec<Job>) -> Option<Vec<Job>> {
        pieces.iter().all(|piece| self.site.holds(piece, Fit::Exact)).then_some(pieces)
    }

    /// Parts along the free axes, in each of which one run makes a piece.
    fn bands(&self, job: &Job) -> Option<Vec<Job>> {
        job.bisect(self.site, |band| count(&band.shape[..self.free]) * self.run <= self.share)
    }

    fn ranges(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        (0..self.len)
            .step_by(self.run)
            .map(|start| start..self.len.min(start + self.run))
            .enumerate()
    }

    /// For each of the job's results, a value at each free point and, along a last axis, each run.
    fn room_for_runs(&self, job: &Job) -> Vec<Placed> {
        let (free, runs) = (&job.shape[..self.free], self.len.div_ceil(self.run));
        let shape: PerAxis<usize> = [runs].iter().chain(free).copied().collect();
        let layout = View::whole(&shape).permuted((1..shape.len()).chain([0])).layout;
        let placed = |ty| Placed {
            store: Store::for_shape(self.context, ty, &shape),
            layout: layout.clone(),
        };
        job.result_types().map(placed).collect()
    }

    fn over_runs(&self, job: &Job, loads: Vec<Placed>, ending: Ending) -> Job {
        let runs = [self.len.div_ceil(self.run)];
        Job::loading(loads, &[&job.shape[..self.free], &runs].concat(), ending, job.origin)
    }

    /// The pieces that reduce each run, and where they leave their results.
    fn partials(&self, job: &Job) -> Option<(Vec<Job>, Vec<Placed>)> {
        let partials = self.room_for_runs(job);
        let outputs = partials.iter().map(|partial| of_run(partial, 0)).collect();
        let mut pieces = Vec::new();
        for band in self.bands(&Job { outputs, ..job.clone() })? {
            let line = band.in_one_line();
            for (at, range) in self.ranges() {
                let moved = |(output, all): (&Placed, &Placed)| next_run(output.clone(), all, at);
                let outputs: Vec<_> = band.outputs.iter().zip(&partials).map(moved).collect();
                let direct = line.as_ref().and_then(|line| {
                    self.fitting(vec![Job {
                        outputs: outputs.clone(),
                        ..line.clone().part(self.free, range.clone())
                    }])
                });
                pieces
                    .extend(direct.or_else(|| self.fitting(self.by_boxes(&band, range, outputs)))?);
            }
        }
        Some((pieces, partials))
    }

    /// The jobs that reduce one run of `band` into `outputs`.
    fn by_boxes(&self, band: &Job, range: Range<usize>, outputs: Vec<Placed>) -> Vec<Job> {
        let mut boxes = Vec::new();
        cover(band.clone(), self.free, range.clone(), &mut boxes);
        if boxes.len() == 1 {
            return vec![Job { outputs, ..boxes.remove(0) }];
        }
        let shape = [&band.shape[..self.free], &[range.len()]].concat();
        let line = |ty| Placed::whole(Store::for_shape(self.context, ty, &shape), &shape);
        let lines: Vec<_> = band.result_types().map(line).collect();
        let mut offset = 0;
        for part in &mut boxes {
            let within = View::whole(&part.shape[self.free..]);
            let output = |line: &Placed| {
                let strides = line.layout.strides[..self.free].iter().chain(&within.layout.strides);
                Placed {
                    store: line.store.clone(),
                    layout: Layout { offset, strides: strides.copied().collect() },
                }
            };
            (part.ending, part.outputs) = (Ending::Store, lines.iter().map(output).collect());
            offset += within.len() as i64;
        }
        let Ending::Reduce { reducers, .. } = band.ending.clone() else {
            unreachable!("it has runs")
        };
        let reduction =
            Job::loading(lines, &shape, Ending::Reduce { axes: 1, reducers }, band.origin);
        boxes.push(Job { outputs, ..reduction });
        boxes
    }
}

/// The values of one run, among those of all.
fn of_run(all: &Placed, at: usize) -> Placed {
    let mut one = next_run(all.clone(), all, at);
    one.layout.strides.pop();
    one
}

/// `placed`, which lies within one run's values among `all`, moved on by so many runs.
fn next_run(mut placed: Placed, all: &Placed, runs: usize) -> Placed {
    placed.layout.offset += all.layout.strides.last().expect("the runs are an axis") * runs as i64;
    placed
}

/// Adds the boxes that make up `range` of the points along the axes from `axis` on, in order.
fn cover(job: Job, axis: usize, range: Range<usize>, boxes: &mut Vec<Job>) {
    let inner = count(&job.shape[axis + 1..]);
    let mut start = range.start;
    while start < range.end {
        let (index, whole) = (start / inner, (range.end - start) / inner);
        if start.is_multiple_of(inner) && whole > 0 {
            boxes.push(job.clone().part(axis, index..index + whole));
            start += whole * inner;
        } else {
            let (base, end) = (index * inner, range.end.min((index + 1) * inner));
            cover(
                job.clone().part(axis, index..index + 1),
                axis + 1,
                start - base..end - base,
                boxes,
            );
            start = end;
        }
    }
}

impl Job {
    /// The same job with one axis in place of those that it combines, if strides can express that.
    fn in_one_line(&self) -> Option<Job> {
        let free = self.free_axes();
        let shape: PerAxis<usize> =
            self.shape[..free].iter().copied().chain([count(&self.shape[free..])]).collect();
        let mut job = Job { shape: shape.clone(), ..self.clone() };
        for layout in job.input_layouts() {
            *layout = View::new(self.shape.clone(), layout.clone()).reshaped(&shape)?.layout;
        }
        if let Ending::Reduce { axes, .. } = &mut job.ending {
            *axes = 1;
        }
        job.loads.iter().all(|load| load.store.can_address(&shape, &load.layout)).then_some(job)
    }
}
