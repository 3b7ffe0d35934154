//! What the runtime itself costs.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::{Error, Trial};
use crate::opencl::{Kernel, Program};
use crate::{Runtime, Single, WorkerKind};

/// Task Bench's stencil: a column for each core, and two rows of cells that are written in turn.
struct Stencil {
    runtime: Runtime,
    rows: [Vec<Single<u64>>; 2],
    steps: usize,
    spin: Duration,
}

pub(super) fn empty(runtime: &Runtime, steps: usize) -> Result<Box<dyn Trial>, Error> {
    stencil(runtime, steps, Duration::ZERO)
}

pub(super) fn spinning(runtime: &Runtime, nanoseconds: usize) -> Result<Box<dyn Trial>, Error> {
    // About 50 ms a run.
    let steps = (50_000_000 / nanoseconds.max(1)).clamp(10, 20_000);
    stencil(runtime, steps, Duration::from_nanos(nanoseconds as u64))
}

fn stencil(runtime: &Runtime, steps: usize, spin: Duration) -> Result<Box<dyn Trial>, Error> {
    let workers = runtime.statistics().workers;
    let columns = workers.iter().filter(|worker| worker.kind == WorkerKind::Core).count().max(1);
    let rows = [(); 2].map(|()| (0..columns).map(|_| runtime.single(0)).collect());
    Ok(Box::new(Stencil { runtime: runtime.clone(), rows, steps, spin }))
}

fn next_cell([left, own, right]: [u64; 3], step: usize) -> u64 {
    let terms = [left, own.wrapping_mul(3), right.wrapping_mul(5)];
    terms.into_iter().fold(step as u64, u64::wrapping_add)
}

/// A column and those beside it, around a ring.
fn around<T>(row: &[T], column: usize) -> [&T; 3] {
    let left = column.checked_sub(1).unwrap_or(row.len() - 1);
    [&row[left], &row[column], row.get(column + 1).unwrap_or(&row[0])]
}

impl Trial for Stencil {
    fn figure(&self, took: Duration) -> f64 {
        took.as_secs_f64() / (self.steps as f64 * self.rows[0].len() as f64)
    }

    fn reset(&mut self) -> Result<(), Error> {
        let mut cells = self.rows[0].iter().zip(1..);
        Ok(cells.try_for_each(|(cell, value)| cell.view_mut(|cell| *cell = value))?)
    }

    fn run(&mut self) -> Result<(), Error> {
        let spin = self.spin;
        for step in 0..self.steps {
            for (column, cell) in self.rows[(step + 1) % 2].iter().enumerate() {
                let [left, own, right] = around(&self.rows[step % 2], column);
                self.runtime
                    .task("stencil", (left.read(), own.read(), right.read(), cell.write()))
                    .cpu(move |(left, own, right, cell)| {
                        *cell = next_cell([*left, *own, *right], step);
                        if !spin.is_zero() {
                            let started = Instant::now();
                            while started.elapsed() < spin {}
                        }
                    })
                    .submit()?;
            }
        }
        Ok(())
    }

    fn check(&mut self) -> Result<f64, Error> {
        let mut row: Vec<u64> = (1..).take(self.rows[0].len()).collect();
        for step in 0..self.steps {
            row = (0..row.len())
                .map(|c| next_cell(around(&row, c).map(|cell| *cell), step))
                .collect();
        }
        let found: crate::Result<Vec<_>> =
            self.rows[self.steps % 2].iter().map(Single::get).collect();
        Ok(f64::from(found? != row))
    }
}

static ADVANCE: LazyLock<Kernel> = LazyLock::new(|| {
    let source = "kernel void advance(global ulong *x) { x[0] = x[0] * 3 + 1; }";
    let program = Program::from_source("advance.cl", source).load();
    // SAFETY: it is launched with one work-item on one value.
    unsafe { program.expect("it includes no file").kernel("advance") }
});

struct Chain {
    runtime: Runtime,
    x: Single<u64>,
    links: usize,
}

pub(super) fn chain(runtime: &Runtime, links: usize) -> Result<Box<dyn Trial>, Error> {
    Ok(Box::new(Chain { runtime: runtime.clone(), x: runtime.single(0), links }))
}

impl Trial for Chain {
    fn figure(&self, took: Duration) -> f64 {
        took.as_secs_f64() / self.links.max(1) as f64
    }

    fn reset(&mut self) -> Result<(), Error> {
        self.x.view_mut(|x| *x = 1)?;
        Ok(self.x.prefetch(crate::WorkerClass::Devices)?)
    }

    fn run(&mut self) -> Result<(), Error> {
        for _ in 0..self.links {
            let link = self.runtime.task("advance", self.x.read_write());
            link.opencl(|queue, x| queue.launch(&ADVANCE, 1, x)).submit()?;
        }
        Ok(())
    }

    fn check(&mut self) -> Result<f64, Error> {
        let expected = (0..self.links).fold(1u64, |x, _| x.wrapping_mul(3).wrapping_add(1));
        Ok(f64::from(self.x.get()? != expected))
    }
}

/// A pause after a task on each class of worker, so that every thread has been at work.
struct Idle {
    before: Vec<Box<dyn Trial>>,
    pause: Duration,
    used: Duration,
}

pub(super) fn idle(runtime: &Runtime, milliseconds: usize) -> Result<Box<dyn Trial>, Error> {
    let kinds: Vec<_> =
        runtime.statistics().workers.into_iter().map(|worker| worker.kind).collect();
    let on_cores = kinds.contains(&WorkerKind::Core).then(|| empty(runtime, 100));
    let on_device = kinds.iter().any(|kind| *kind != WorkerKind::Core).then(|| chain(runtime, 100));
    let before = on_cores.into_iter().chain(on_device).collect::<Result<_, _>>()?;
    let pause = Duration::from_millis(milliseconds as u64);
    Ok(Box::new(Idle { before, pause, used: Duration::ZERO }))
}

/// Of all the process's threads, the drivers' included.
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid to write.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Trial for Idle {
    fn figure(&self, took: Duration) -> f64 {
        self.used.div_duration_f64(took)
    }

    fn reset(&mut self) -> Result<(), Error> {
        self.before.iter_mut().try_for_each(|work| work.reset().and_then(|()| work.run()))
    }

    fn run(&mut self) -> Result<(), Error> {
        let before = processor_time();
        std::thread::sleep(self.pause);
        self.used = processor_time() - before;
        Ok(())
    }

    fn check(&mut self) -> Result<f64, Error> {
        self.before.iter_mut().map(|work| work.check()).sum()
    }
}
