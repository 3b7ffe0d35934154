//! The figures that a trace implies. Times are nanoseconds.

use std::cmp::Reverse;
use std::ops::Range;

use serde::Serialize;

use crate::trace::{Task, Track};
use crate::{LaneKind, Trace};

/// The runs of all tasks with one name.
#[derive(Serialize)]
pub(crate) struct NameTotal {
    name: usize,
    count: usize,
    total: u64,
    median: u64,
    longest: u64,
}

impl Trace {
    /// From the start of the first span to the end of the last.
    pub(crate) fn extent(&self) -> Range<u64> {
        let spans = || self.tracks.iter().flat_map(|track| &track.spans);
        let start = spans().map(|span| span.start).min();
        let end = spans().map(|span| span.end()).max();
        start.unwrap_or(0)..end.unwrap_or(0)
    }

    /// The chain of dependent tasks whose durations have the greatest sum, first task first, as
    /// indices into [`Trace::tasks`]. A task that did not run passes a chain on at no cost.
    pub(crate) fn critical_path(&self) -> Vec<usize> {
        let heaviest_predecessor = |task: &Task, chains: &[u64]| {
            task.predecessors.iter().copied().max_by_key(|&index| chains[index])
        };
        let mut chains: Vec<u64> = Vec::with_capacity(self.tasks.len());
        for task in &self.tasks {
            let before = heaviest_predecessor(task, &chains).map_or(0, |index| chains[index]);
            chains.push(before.saturating_add(task.run.map_or(0, |run| self.span(run).duration)));
        }
        let ran = (0..chains.len()).filter(|&index| self.tasks[index].run.is_some());
        let last = ran.max_by_key(|&index| chains[index]);
        let previous = |&index: &usize| heaviest_predecessor(&self.tasks[index], &chains);
        let mut path = Vec::from_iter(std::iter::successors(last, previous));
        path.reverse();
        path
    }

    /// The greatest total first.
    pub(crate) fn time_by_name(&self) -> Vec<NameTotal> {
        let mut durations = vec![Vec::new(); self.names.len()];
        let workers = self.tracks.iter().filter(|track| track.kind == LaneKind::Worker);
        for span in workers.flat_map(|track| &track.spans) {
            durations[span.name].push(span.duration);
        }
        let totals = durations.into_iter().enumerate().filter_map(|(name, mut runs)| {
            runs.sort_unstable();
            let (count, longest) = (runs.len(), *runs.last()?);
            let median = runs[(count - 1) / 2].midpoint(runs[count / 2]);
            let total = runs.into_iter().fold(0, u64::saturating_add);
            Some(NameTotal { name, count, total, median, longest })
        });
        let mut totals = Vec::from_iter(totals);
        totals.sort_by_key(|row| Reverse(row.total));
        totals
    }
}

impl Track {
    /// How long some span was under way. A device's clock may make neighbours overlap a little;
    /// that time counts once.
    pub(crate) fn busy(&self) -> u64 {
        let (mut busy, mut reached) = (0, 0);
        for span in &self.spans {
            busy += span.end().saturating_sub(span.start.max(reached));
            reached = reached.max(span.end());
        }
        busy
    }
}
