//! Lets the submitter of tiny tasks keep a lead over the cores.
//!
//! While the cores are at its heels, every task that it wires follows tasks in their caches. That
//! makes it several times slower, so the cores stay at its heels. With a lead of a few dozen tasks,
//! each side works in its own cache. So a core that has caught up pauses once, and goes on doing so
//! only if the submitter makes use of the pauses.

use std::hint;
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use crate::progress::Progress;

/// Tasks that take this long for each core leave the submitter time enough.
const TINY_TASK_PER_CORE: Duration = Duration::from_micros(2);
/// A pause has a spell for every two cores, since more cores use up a lead sooner.
const SPELL: Duration = Duration::from_micros(16);
const SPELLS: RangeInclusive<usize> = 2..=16;
/// A core has caught up if fewer tasks than this follow the one that it has taken.
const LEAD: u64 = 16;
const MOST_PASSES: u32 = 1024;

pub(super) struct Lead {
    cores: usize,
    /// The core's next task was ready as soon as it was submitted.
    pub is_at_stake: bool,
    pub last_took: Duration,
    /// The latest count of submitted tasks that this core has seen.
    submitted: u64,
    /// How many pauses to pass up, and how many after the next that is in vain.
    passes: (u32, u32),
}

impl Lead {
    pub fn new(cores: usize) -> Lead {
        Lead { cores, is_at_stake: false, last_took: Duration::MAX, submitted: 0, passes: (0, 0) }
    }

    /// Call before starting the task with this place in submission order.
    #[inline]
    pub fn allow(&mut self, sequence: u64, progress: &Progress) {
        if std::mem::take(&mut self.is_at_stake)
            && self.last_took < TINY_TASK_PER_CORE * self.cores as u32
        {
            self.pause_if_close(sequence, progress);
        }
    }

    fn pause_if_close(&mut self, sequence: u64, progress: &Progress) {
        if self.passes.0 > 0 {
            self.passes.0 -= 1;
            return;
        }
        if self.submitted < sequence + LEAD {
            self.submitted = progress.submitted();
        }
        if self.submitted < sequence + LEAD {
            let spells = (self.cores / 2).clamp(*SPELLS.start(), *SPELLS.end());
            let is_used = (0..spells).all(|_| self.wait_a_spell(progress));
            let passes = if is_used { 0 } else { (4 * self.passes.1 + 1).min(MOST_PASSES) };
            self.passes = (passes, passes);
        }
    }

    /// Says whether a stream of tasks was submitted meanwhile.
    fn wait_a_spell(&mut self, progress: &Progress) -> bool {
        let started = Instant::now();
        while started.elapsed() < SPELL {
            hint::spin_loop();
        }
        let before = std::mem::replace(&mut self.submitted, progress.submitted());
        self.submitted >= before + 4
    }
}
