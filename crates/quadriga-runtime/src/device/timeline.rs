//! A device's queues, and points in time across all of them.

use quadriga_opencl::{Context, Result, Stream};

/// The index of one in-order queue.
pub(super) type Lane = usize;

pub(crate) const COMPUTE_LANES: usize = 3;
pub(super) const UPLOAD: Lane = COMPUTE_LANES;
pub(super) const DOWNLOAD: Lane = COMPUTE_LANES + 1;
pub(crate) const LANES: usize = COMPUTE_LANES + 2;

/// For each lane, the number of the last command that must be over.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Clock([u64; LANES]);

impl Clock {
    pub fn of(&self, lane: Lane) -> u64 {
        self.0[lane]
    }

    pub fn merge(&mut self, other: &Clock) {
        self.0.iter_mut().zip(other.0).for_each(|(mine, other)| *mine = other.max(*mine));
    }
}

pub(super) struct Timeline(Vec<Stream>);

impl Timeline {
    pub fn new(context: &Context) -> Result<Timeline> {
        (0..LANES).map(|_| context.stream()).collect::<Result<_>>().map(Timeline)
    }

    pub fn stream(&mut self, lane: Lane) -> &mut Stream {
        &mut self.0[lane]
    }

    /// The end of the lane's latest command.
    pub fn now(&self, lane: Lane) -> Clock {
        let mut clock = Clock::default();
        clock.0[lane] = self.0[lane].issued();
        clock
    }

    /// The lane's stream, on which new commands start after `clock`. The host does not wait.
    pub fn after(&mut self, lane: Lane, clock: &Clock) -> Result<&mut Stream> {
        for other in (0..LANES).filter(|&other| other != lane) {
            if clock.0[other] > self.0[other].completed() {
                let [waiting, awaited] =
                    self.0.get_disjoint_mut([lane, other]).expect("two different lanes");
                waiting.wait_for(awaited, clock.0[other])?;
            }
        }
        Ok(&mut self.0[lane])
    }

    /// Whether `clock` waits for everything in the lane, so that joining it costs nothing.
    pub fn is_at_tail(&self, lane: Lane, clock: &Clock) -> bool {
        let stream = &self.0[lane];
        clock.0[lane] == stream.issued() && stream.issued() > stream.completed()
    }

    /// Whether a lane's commands can start without waiting for another lane.
    pub fn waits_only_for(&self, lane: Lane, clock: &Clock) -> bool {
        let mut others = *clock;
        others.0[lane] = 0;
        self.is_over(&others)
    }

    pub fn is_over(&self, clock: &Clock) -> bool {
        self.0.iter().zip(clock.0).all(|(stream, number)| number <= stream.completed())
    }

    pub fn is_idle(&self) -> bool {
        self.0.iter().all(|stream| stream.completed() == stream.issued())
    }

    pub fn flush(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(Stream::flush)
    }

    pub fn poll(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(|stream| stream.poll().map(drop))
    }

    /// Blocks the host until `clock`.
    pub fn wait(&mut self, clock: &Clock) -> Result<()> {
        let lanes = self.0.iter_mut().zip(clock.0);
        lanes
            .filter(|(stream, number)| *number > stream.completed())
            .try_for_each(|(stream, number)| stream.wait(number))
    }

    /// Blocks the host until every command is over.
    pub fn drain(&mut self) -> Result<()> {
        self.wait(&Clock(std::array::from_fn(|lane| self.0[lane].issued())))
    }
}
