//! Runs one cycle of a recurrence, and reads its log some iterations behind.
//!
//! What is submitted depends on the logged residuals, and never on timing.

use std::collections::VecDeque;

use quadriga_sparse::steps::state::{BREAKDOWN, INDEFINITE, LOGGED, NOT_FINITE, REACHED};

use super::system::System;
use crate::Result;
use crate::sparse::columns::Columns;

/// An iteration over more bytes takes long enough to hide the host's turn.
const LARGE_BYTES: u64 = 256 << 20;
/// The iterations whose rate of convergence predicts the rest.
const TREND: usize = 8;
/// The bounds of a window in which the residual should fall, unless the system is large.
const WINDOW: (usize, usize) = (200, 1000);

/// The true residual that a cycle starts from.
pub struct Start<'a> {
    pub residual: &'a Columns,
    /// Its plain norm, and that under the system's weights.
    pub norms: [f64; 2],
    /// The weighted norm that is enough.
    pub aim: f64,
}

/// One cycle of a method. It solves for a correction, with a residual that is scaled to about 1.
pub trait Recurrence {
    /// What the root of a logged residual is multiplied by to give its norm.
    fn unit(&self) -> f64;
    /// Adds the steps of an iteration, which is counted from the cycle's start.
    fn iterate(&mut self, system: &mut System<'_>, index: usize, log: &Columns) -> Result<()>;
    /// Adds an iteration for each entry of `log`.
    fn iterate_all(&mut self, system: &mut System<'_>, first: usize, log: &Columns) -> Result<()> {
        entries(log).zip(first..).try_for_each(|(entry, index)| self.iterate(system, index, &entry))
    }
    /// The last correction or the best after so many iterations, and a factor for it.
    fn correction(
        &self,
        system: &mut System<'_>,
        done: usize,
        is_last: bool,
    ) -> Result<(f64, Columns)>;
}

/// The part of a log that each of its iterations writes.
pub fn entries(log: &Columns) -> impl Iterator<Item = Columns> {
    (0..log.len()).step_by(LOGGED).map(|first| log.rows(first..first + LOGGED))
}

/// Why a cycle ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Reached,
    Exhausted,
    Stagnated,
    Breakdown,
    Diverged,
    Indefinite,
    NotFinite,
    Stopped,
}

/// How far the host runs ahead.
#[derive(Clone, Copy)]
pub struct Pace {
    /// The iterations of one log.
    chunk: usize,
    /// The logs that are not read yet.
    ahead: usize,
}

impl Pace {
    pub const IN_STEP: Pace = Pace { chunk: 1, ahead: 1 };

    pub fn of(system: &System<'_>) -> Pace {
        // Other operators may not see that the solver has stopped, so their iterations are not free.
        match system.matrix().filter(|_| system.is_lightly_preconditioned()) {
            Some(matrix) if matrix.is_small() && system.batch.site().is_on_devices() => {
                Pace { chunk: 16, ahead: 3 }
            }
            Some(matrix) if matrix.bytes() < LARGE_BYTES => Pace { chunk: 8, ahead: 2 },
            Some(_) => Pace { chunk: 2, ahead: 2 },
            None => Pace { chunk: 1, ahead: 3 },
        }
    }
}

/// What the host knows of a cycle.
pub struct Progress {
    /// The norm at the start, and after each iteration.
    norms: Vec<f64>,
    /// The iteration of the least.
    best: usize,
}

impl Progress {
    pub fn done(&self) -> usize {
        self.norms.len() - 1
    }

    pub fn latest(&self) -> f64 {
        self.norms[self.done()]
    }

    pub fn is_at_best(&self) -> bool {
        self.best == self.done()
    }

    /// The iterations that should reach `aim`, if the latest go on as they were.
    fn foreseen(&self, aim: f64) -> usize {
        let span = self.done().min(TREND);
        let rate = libm::log(self.latest() / self.norms[self.done() - span]) / span as f64;
        let remaining = libm::log(aim / self.latest()) / rate;
        if rate < 0.0 {
            self.done().saturating_add((remaining.ceil() as usize).max(1))
        } else {
            usize::MAX
        }
    }

    fn trouble(&self, system: &System<'_>) -> Option<End> {
        // Rounding errors as large as the least residual are then in the iterate for good.
        if self.latest() * system.batch.kind().epsilon() > self.norms[self.best] {
            return Some(End::Diverged);
        }
        // CG may leap up and take half as many iterations as it has unknowns to come back. So the
        // residual is judged by its trend since the best, and not by whether it has beaten that.
        let (order, since) = (system.order, self.done() - self.best);
        let window = (2 * order).clamp(WINDOW.0, WINDOW.1).max(20 * order.isqrt()).max(self.best);
        if since < 2 * window || !since.is_multiple_of(window) {
            return None;
        }
        let mut least =
            self.norms.rchunks(window).map(|norms| norms.iter().copied().fold(f64::MAX, f64::min));
        (least.next() >= least.next()).then_some(End::Stagnated)
    }
}

/// Is told of each iteration, and whether it has asked to stop already. Says whether to stop.
pub type Observer<'a> =
    &'a mut dyn FnMut(&mut System<'_>, &dyn Recurrence, &Progress, bool) -> Result<bool>;

/// Makes at most `most` iterations.
pub fn run(
    system: &mut System<'_>,
    (recurrence, start): (&mut dyn Recurrence, &Start<'_>),
    (pace, most): (Pace, usize),
    observe: Observer<'_>,
) -> Result<(End, Progress)> {
    let mut progress = Progress { norms: vec![start.norms[1]], best: 0 };
    // Once the host has a reason to end, it only learns what the workers have done since.
    let (mut logs, mut submitted, mut reason) = (VecDeque::new(), 0, None);
    loop {
        let wanted = most.min(progress.foreseen(start.aim));
        while reason.is_none() && logs.len() < pace.ahead && submitted < wanted {
            let count = pace.chunk.min(wanted - submitted);
            let log = system.batch.temporary(LOGGED * pace.chunk).rows(0..LOGGED * count);
            recurrence.iterate_all(system, submitted, &log)?;
            system.batch.flush()?;
            if system.batch.site().is_on_devices() {
                log.prefetch()?;
            }
            submitted += count;
            logs.push_back(log);
        }
        let Some(log) = logs.pop_front() else {
            return Ok((reason.unwrap_or(End::Exhausted), progress));
        };
        for &[status, square, is_best] in log.read()?.as_chunks::<LOGGED>().0 {
            let end = match status.re as u8 {
                BREAKDOWN => Some(End::Breakdown),
                INDEFINITE => Some(End::Indefinite),
                NOT_FINITE => Some(End::NotFinite),
                REACHED => Some(End::Reached),
                _ => None,
            };
            if matches!(end, None | Some(End::Reached)) {
                progress.norms.push(square.re.sqrt() * recurrence.unit());
                progress.best = if is_best.re == 0.0 { progress.best } else { progress.done() };
                let has_stopped = reason == Some(End::Stopped);
                if observe(system, recurrence, &progress, has_stopped)? {
                    reason = Some(End::Stopped);
                }
                reason = reason.or(progress.trouble(system));
            }
            if let Some(end) = end {
                return Ok((
                    reason.filter(|&reason| reason == End::Stopped).unwrap_or(end),
                    progress,
                ));
            }
        }
    }
}
