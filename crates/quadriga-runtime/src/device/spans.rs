//! Estimates, for the trace, when the tasks that one poll saw end have run.

use std::cmp::Reverse;
use std::ops::Range;
use std::time::Instant;

use super::Device;
use super::flight::{Flight, shares};
use super::timeline::{COMPUTE_LANES, Clock, Lane};
use crate::task::TaskRef;
use crate::tracer::Tracer;

/// For each lane, in its order.
#[derive(Default)]
pub(super) struct Spans([Vec<Span>; COMPUTE_LANES]);

struct Span {
    task: TaskRef,
    number: u64,
    waited_for: Clock,
    time: Range<Instant>,
}

impl Spans {
    /// Lays a lane's tasks end to end over the time in which they ran.
    pub fn share_out(&mut self, lane: Lane, flights: &[Flight], time: Range<Instant>) {
        let mut start =
            flights.first().map_or(time.start, |first| first.not_before.max(time.start));
        for (flight, share) in shares(flights, time.end - start) {
            let Flight { number, start: waited_for, not_before, .. } = *flight;
            start = start.max(not_before);
            let time = start..time.end.min(start + share);
            start = time.end;
            self.0[lane].push(Span { task: flight.task.clone(), number, waited_for, time });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    /// Whether a task that waits for `clock` waits for one of these.
    pub fn hold_up(&self, clock: &Clock) -> bool {
        let mut firsts = self.0.iter().map(|spans| spans.first()).enumerate();
        firsts.any(|(lane, first)| first.is_some_and(|first| first.number <= clock.of(lane)))
    }

    /// Records them, each over before the start of any that waited for it on another lane.
    pub fn record(mut self, device: &Device, tracer: &Tracer) {
        let places = |lane: Lane| (0..self.0[lane].len()).map(move |index| (lane, index));
        let mut latest_first: Vec<_> = (0..COMPUTE_LANES).flat_map(places).collect();
        latest_first.sort_by_key(|&(lane, index)| Reverse(self.0[lane][index].task.sequence));
        for (lane, index) in latest_first {
            let (start, waited_for) =
                (self.0[lane][index].time.start, self.0[lane][index].waited_for);
            for (other, spans) in self.0.iter_mut().enumerate().filter(|(other, _)| *other != lane)
            {
                let awaited = spans.partition_point(|span| span.number <= waited_for.of(other));
                for span in spans[..awaited].iter_mut().rev().take_while(|s| s.time.end > start) {
                    span.time = span.time.start.min(start)..start;
                }
            }
        }
        for (lane, spans) in self.0.iter().enumerate() {
            for Span { task, time, .. } in spans {
                tracer.task(tracer.lane(device.index(), lane), task, time.start, time.end);
            }
        }
    }
}
