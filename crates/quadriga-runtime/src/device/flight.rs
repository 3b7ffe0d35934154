//! The tasks that a device has been issued and has not finished: which lane each joins, how far
//! ahead the host may run, and what their ends say about the device's speed.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::Device;
use super::timeline::{COMPUTE_LANES, Clock, Lane, Timeline};
use crate::model;
use crate::task::{Place, TaskRef};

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
}

impl Flights {
    pub fn new() -> Flights {
        Flights {
            lanes: Default::default(),
            backlogs: Default::default(),
            since: Instant::now(),
            was_shared: false,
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

    /// `started` is when the task's first command could have been issued.
    pub fn push(&mut self, lane: Lane, flight: Flight, started: Instant) {
        if self.is_empty() {
            self.since = started;
        }
        self.was_shared |= self.count() > self.lanes[lane].len();
        self.backlogs[lane] += predicted(&flight.task);
        self.lanes[lane].push_back(flight);
    }

    /// Takes the tasks that the last poll saw end, and accounts for their time.
    pub fn take_ended(&mut self, timeline: &mut Timeline, device: &Device) -> Vec<TaskRef> {
        let (mut ended, mut expected) = (Vec::new(), Duration::ZERO);
        let mut is_sample = !self.was_shared;
        for (lane, flights) in self.lanes.iter_mut().enumerate() {
            let completed = timeline.stream(lane).completed();
            while let Some(flight) = flights.pop_front_if(|flight| flight.number <= completed) {
                self.backlogs[lane] -= predicted(&flight.task);
                expected += predicted(&flight.task);
                is_sample &= flight.is_undisturbed;
                ended.push(flight.task);
            }
        }
        if ended.is_empty() {
            return ended;
        }
        let took = self.since.elapsed();
        self.since += took;
        self.was_shared = self.lanes.iter().filter(|flights| !flights.is_empty()).count() > 1;
        device.tally.add_busy(took);
        ended.iter().for_each(|task| device.tally.add_task(task));
        if is_sample && !expected.is_zero() {
            // Only the end of the batch is seen, so its tasks share the time as predicted.
            for task in &ended {
                let share = took.mul_f64(predicted(task).div_duration_f64(expected));
                model::learn(task, Place::Device(device.mailbox.index), &device.speed, share);
            }
        }
        ended
    }

    /// Takes every task, in submission order.
    pub fn take_all(&mut self) -> Vec<TaskRef> {
        let flights = self.lanes.iter_mut().flat_map(|flights| flights.drain(..));
        let mut tasks: Vec<TaskRef> = flights.map(|flight| flight.task).collect();
        tasks.sort_by_key(|task| task.sequence);
        tasks
    }
}
