//! The tasks that a device has been issued and has not finished: which lane each joins, how far
//! ahead the host may run, and what their ends say about the device's speed.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Device;
use super::spans::Spans;
use super::timeline::{COMPUTE_LANES, Clock, Lane, Timeline};
use crate::model::{self, Variant};
use crate::task::{Place, TaskRef};
use crate::tracer::Tracer;

/// Enough queued work to ride out the host's pauses, and little enough that an urgent task does
/// not wait long behind it.
const RUN_AHEAD: Duration = Duration::from_millis(20);
const FEWEST_IN_FLIGHT: usize = 8;
const MOST_IN_FLIGHT: usize = 4096;
/// Another lane must be ahead by more than a wait across lanes and its own flush cost.
const LANE_SWITCH: Duration = Duration::from_micros(100);

pub(super) struct Flight {
    pub task: TaskRef,
    /// Of its last command on its lane.
    pub number: u64,
    /// It waited for no build and no other lane, so its time is its own.
    pub is_undisturbed: bool,
    pub variant: Variant,
    /// What it waits for.
    pub start: Clock,
    /// When its first command could have been issued, or later what it waits for was seen to end.
    pub not_before: Instant,
}

pub(super) fn predicted(task: &TaskRef) -> Duration {
    Duration::from_nanos(task.predicted.load(Relaxed))
}

pub(super) struct Flights {
    lanes: [VecDeque<Flight>; COMPUTE_LANES],
    backlogs: [Duration; COMPUTE_LANES],
    /// The start of the busy time that has not been counted yet.
    since: Instant,
    /// Several lanes have been busy in that time.
    was_shared: bool,
    /// When a task of each lane was last seen to end, for the trace.
    last_end: [Instant; COMPUTE_LANES],
}

impl Flights {
    pub fn new() -> Flights {
        Flights {
            lanes: Default::default(),
            backlogs: Default::default(),
            since: Instant::now(),
            was_shared: false,
            last_end: [Instant::now(); COMPUTE_LANES],
        }
    }

    fn count(&self) -> usize {
        self.lanes.iter().map(VecDeque::len).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.count() == 0
    }

    pub fn has_room(&self) -> bool {
        let (count, ahead) = (self.count(), self.backlogs.iter().sum::<Duration>());
        count < FEWEST_IN_FLIGHT || (count < MOST_IN_FLIGHT && ahead < RUN_AHEAD)
    }

    /// A task that must wait for the end of a lane joins it, and needs no event. Any other takes
    /// the emptiest lane.
    pub fn choose_lane(&self, timeline: &Timeline, start: &Clock) -> Lane {
        let awaited = (0..COMPUTE_LANES).filter(|&lane| timeline.is_at_tail(lane, start));
        let delay = |&lane: &Lane| self.backlogs[lane] + LANE_SWITCH * lane as u32;
        (awaited.max_by_key(|&lane| self.backlogs[lane]))
            .or_else(|| (0..COMPUTE_LANES).min_by_key(delay))
            .expect("there are lanes")
    }

    pub fn push(&mut self, lane: Lane, flight: Flight, device: &Device) {
        if self.is_empty() {
            self.since = flight.not_before;
            device.oldest.set(Some(&flight.task));
        }

        self.was_shared |= self.count() > self.lanes[lane].len();
        self.backlogs[lane] += predicted(&flight.task);
        self.lanes[lane].push_back(flight);
    }

    /// Takes the tasks that the last poll saw end, and accounts for their time.
    pub fn take_ended(
        &mut self,
        timeline: &mut Timeline,
        device: &Device,
        tracer: &Tracer,
    ) -> Vec<TaskRef> {
        let (mut ended, now) = (Vec::new(), Instant::now());
        let mut spans = Spans::default();
        for (lane, flights) in self.lanes.iter_mut().enumerate() {
            // The lanes are polled one by one, so what a task waited for may not be seen to end yet.
            let completed = timeline.stream(lane).completed();
            let is_over =
                |next: &mut Flight| next.number <= completed && timeline.is_over(&next.start);
            let first = ended.len();
            ended.extend(std::iter::from_fn(|| flights.pop_front_if(is_over)));
            let of_lane = &ended[first..];
            self.backlogs[lane] -= of_lane.iter().map(|flight| predicted(&flight.task)).sum();
            if tracer.recorder().is_some() && !of_lane.is_empty() {
                spans.share_out(
                    lane,
                    of_lane,
                    std::mem::replace(&mut self.last_end[lane], now)..now,
                );
            }
        }
        if !spans.is_empty() {
            let waited = self.lanes.iter_mut().flatten().filter(|next| spans.hold_up(&next.start));
            waited.for_each(|next| next.not_before = now);
            spans.record(device, tracer);
        }
        if !ended.is_empty() {
            self.account(&ended, now, device);
        }
        ended.into_iter().map(|flight| flight.task).collect()
    }

    fn account(&mut self, ended: &[Flight], now: Instant, device: &Device) {
        let took = now - std::mem::replace(&mut self.since, now);
        device.tally.add_busy(took);
        ended.iter().for_each(|flight| device.tally.add_task(&flight.task));
        if !self.was_shared && ended.iter().all(|flight| flight.is_undisturbed) {
            for (Flight { task, variant, .. }, share) in shares(ended, took) {
                model::learn(task, Place::Device(device.index()), *variant, &device.speed, share);
            }
        }
        let firsts = self.lanes.iter().filter_map(|flights| Some(&flights.front()?.task));
        self.was_shared = firsts.clone().count() > 1;
        device.oldest.set(firsts.min_by_key(|task| task.sequence).map(|task| &**task));
    }

    /// Takes every task, in submission order.
    pub fn take_all(&mut self) -> Vec<TaskRef> {
        let flights = self.lanes.iter_mut().flat_map(|flights| flights.drain(..));
        let mut tasks: Vec<TaskRef> = flights.map(|flight| flight.task).collect();
        tasks.sort_by_key(|task| task.sequence);
        tasks
    }
}

/// Only the end of a batch is seen, so its tasks share its time as predicted.
pub(super) fn shares(
    batch: &[Flight],
    took: Duration,
) -> impl Iterator<Item = (&Flight, Duration)> {
    let weight = |flight: &Flight| predicted(&flight.task).as_secs_f64() + 1e-9;
    let total: f64 = batch.iter().map(weight).sum();
    batch.iter().map(move |flight| (flight, took.mul_f64(weight(flight) / total)))
}
