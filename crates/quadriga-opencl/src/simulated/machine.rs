//! The simulated device's queues, and the order in which their commands run.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Arc;

use cl3::error_codes::{CL_INVALID_OPERATION, CL_OUT_OF_RESOURCES};

use super::call::Memory;
use super::{Call, Counts};
use crate::{Error, Region, Result};

type Body = Arc<dyn Fn(&mut Call) -> std::result::Result<(), ()> + Send + Sync>;

/// The moment when a queue has run this many commands.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub queue: usize,
    pub commands: u64,
}

/// Host memory that a transfer borrows until it has run.
pub(super) struct Borrowed(pub *mut u8);

// SAFETY: the caller of the transfer lends the memory to the driver, on whichever thread.
unsafe impl Send for Borrowed {}

pub(super) enum Command {
    Marker,
    Barrier(Point),
    Write(Borrowed, Memory, Region),
    Read(Borrowed, Memory, Region),
    Copy { from: (Memory, Region), to: (Memory, Region) },
    Zero(Memory, Region),
    Launch(String, Call),
    Fault,
}

#[derive(Default)]
struct Line {
    waiting: VecDeque<Command>,
    flushed: u64,
    done: u64,
    has_launched: bool,
}

pub(super) struct Machine {
    lines: Vec<Line>,
    pub random: fastrand::Rng,
    pub bodies: HashMap<String, Body>,
    pub counts: Counts,
    pub violations: Vec<String>,
    pub paused_kernel: Option<String>,
    is_dead: bool,
}

impl Machine {
    pub fn new(seed: u64) -> Machine {
        let (lines, bodies, counts, violations) = Default::default();
        let random = fastrand::Rng::with_seed(seed);
        Machine { lines, random, bodies, counts, violations, paused_kernel: None, is_dead: false }
    }

    pub fn check_alive(&self, call: &'static str) -> Result<()> {
        if self.is_dead { Err(Error::Driver { call, code: CL_OUT_OF_RESOURCES }) } else { Ok(()) }
    }

    pub fn violation(&mut self, call: &'static str, what: &str) -> Error {
        self.violations.push(format!("{call}: {what}"));
        Error::Driver { call, code: CL_INVALID_OPERATION }
    }

    pub fn add_queue(&mut self) -> usize {
        self.lines.push(Line::default());
        self.lines.len() - 1
    }

    pub fn enqueue(&mut self, call: &'static str, queue: usize, command: Command) -> Result<Point> {
        self.check_alive(call)?;
        let line = &mut self.lines[queue];
        line.waiting.push_back(command);
        Ok(Point { queue, commands: line.done + line.waiting.len() as u64 })
    }

    /// Lets the queue's commands start, and returns the end of the last.
    pub fn flush(&mut self, queue: usize) -> Point {
        let line = &mut self.lines[queue];
        line.flushed = line.done + line.waiting.len() as u64;
        Point { queue, commands: line.flushed }
    }

    pub fn is_flushed(&self, point: Point) -> bool {
        self.lines[point.queue].flushed >= point.commands
    }

    pub fn is_reached(&self, point: Point) -> bool {
        self.lines[point.queue].done >= point.commands
    }

    /// Whether a transfer that may still run borrows some of `memory`.
    pub fn borrows(&self, memory: &[u8]) -> bool {
        let is_inside = |command: &Command| match command {
            Command::Write(host, ..) | Command::Read(host, ..) => {
                memory.as_ptr_range().contains(&host.0.cast_const())
            }
            _ => false,
        };
        !self.is_dead && self.lines.iter().flat_map(|line| &line.waiting).any(is_inside)
    }

    /// Runs a few commands, perhaps none, and now and then many.
    pub fn run_a_few(&mut self) {
        let most = if self.random.u8(..8) == 0 { 32 } else { 4 };
        for _ in 0..self.random.usize(..most) {
            self.run_any();
        }
    }

    /// Runs what a flushed point needs, and sometimes more, unless the device dies first. Returns
    /// false if the paused kernel is in the way.
    pub fn run_until(&mut self, point: Point) -> bool {
        while !self.is_dead && !self.is_reached(point) {
            if self.random.u8(..4) == 0 {
                self.run_any();
                continue;
            }
            let mut queue = point.queue;
            while let Some(blocker) = self.blocker(queue) {
                queue = blocker;
            }
            if self.is_paused(queue) {
                return false;
            }
            self.run_next(queue);
        }
        true
    }

    fn is_paused(&self, queue: usize) -> bool {
        let next = self.lines[queue].waiting.front();
        matches!(next, Some(Command::Launch(name, _)) if self.paused_kernel.as_ref() == Some(name))
    }

    /// The queue that this one is waiting for.
    fn blocker(&self, queue: usize) -> Option<usize> {
        match self.lines[queue].waiting.front() {
            Some(&Command::Barrier(point)) if !self.is_reached(point) => Some(point.queue),
            _ => None,
        }
    }

    fn run_any(&mut self) {
        let is_ready = |&queue: &usize| {
            self.lines[queue].done < self.lines[queue].flushed
                && self.blocker(queue).is_none()
                && !self.is_paused(queue)
        };
        let ready: Vec<_> = (0..self.lines.len()).filter(is_ready).collect();
        if let Some(queue) = self.random.choice(ready).filter(|_| !self.is_dead) {
            self.run_next(queue);
        }
    }

    fn run_next(&mut self, queue: usize) {
        let command = self.lines[queue].waiting.pop_front().expect("the queue has a command");
        match command {
            Command::Marker | Command::Barrier(_) => {}
            Command::Write(host, memory, region) => {
                for_each_column(&memory, region, |column, packed| {
                    // SAFETY: the caller of the transfer lends the region's bytes until now.
                    unsafe { ptr::copy(host.0.add(packed), column.as_mut_ptr(), column.len()) }
                });
            }
            Command::Read(host, memory, region) => {
                for_each_column(&memory, region, |column, packed| {
                    // SAFETY: the caller of the transfer lends the region's bytes until now.
                    unsafe { ptr::copy(column.as_ptr(), host.0.add(packed), column.len()) }
                });
            }
            Command::Copy { from, to } => {
                let mut bytes = Vec::with_capacity(from.1.bytes());
                for_each_column(&from.0, from.1, |column, _| bytes.extend_from_slice(column));
                for_each_column(&to.0, to.1, |column, packed| {
                    column.copy_from_slice(&bytes[packed..packed + column.len()]);
                });
            }
            Command::Zero(memory, region) => {
                for_each_column(&memory, region, |column, _| column.fill(0));
            }
            Command::Launch(name, call) => {
                let is_first = !std::mem::replace(&mut self.lines[queue].has_launched, true);
                self.counts.queues_used += u64::from(is_first);
                self.run_kernel(&name, call);
            }
            Command::Fault => self.is_dead = true,
        }
        self.lines[queue].done += u64::from(!self.is_dead);
    }

    fn run_kernel(&mut self, name: &str, mut call: Call) {
        let run = |body: &Body| catch_unwind(AssertUnwindSafe(|| body(&mut call)));
        let misuse = match self.bodies.get(name).map(run) {
            None => Some("it has no body; see Simulator::define".into()),
            Some(Err(_)) => Some("its body panicked".into()),
            Some(Ok(result)) => {
                self.is_dead |= result.is_err();
                call.misuse.take()
            }
        };
        if let Some(misuse) = misuse {
            self.violations.push(format!("kernel {name}: {misuse}"));
            self.is_dead = true;
        }
    }
}

/// Visits each column, with its offset in the packed region.
fn for_each_column(memory: &Memory, region: Region, mut visit: impl FnMut(&mut [u8], usize)) {
    let mut bytes = memory.lock();
    for column in 0..region.columns {
        let start = region.column_start(column);
        visit(&mut bytes[start..start + region.column_bytes], column * region.column_bytes);
    }
}
