//! The benchmarks of `quadriga bench`. Not a promised interface.

mod dense;
mod random;

use std::time::{Duration, Instant};

use crate::{Runtime, linalg};

/// Repeats go on until they have taken this long, within the counts below.
const TIMED_FOR: Duration = Duration::from_millis(1000);
const FEWEST_REPEATS: usize = 3;
const MOST_REPEATS: usize = 15;
/// Far above rounding for these well-conditioned problems, and far below any wrong tile.
const LARGEST_ERROR: f64 = 1e-11;

/// One timed piece of work.
#[derive(Debug)]
#[non_exhaustive]
pub struct Benchmark {
    /// What `quadriga bench` calls it.
    pub name: &'static str,
    /// What is timed.
    pub summary: &'static str,
    /// The order of its matrices.
    pub default_size: usize,
    prepare: fn(&Runtime, usize) -> Result<Box<dyn Trial>, Error>,
}

/// What a benchmark gave.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// The median time.
    pub seconds: f64,
    /// How many runs were timed, after one to warm up.
    pub repeats: usize,
    /// The speed at the median.
    pub gflops: f64,
    /// The largest relative error of any run.
    pub error: f64,
}

/// Why a benchmark gave no figure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A result failed its check.
    #[error("the result is wrong: its relative error is {0:.1e}")]
    WrongResult(f64),
    /// The work could not be done.
    #[error(transparent)]
    Failed(#[from] linalg::Error),
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Error::Failed(error.into())
    }
}

impl Error {
    /// Whether the work ran and its answer was wrong.
    pub fn is_wrong_result(&self) -> bool {
        !matches!(self, Error::Failed(linalg::Error::Runtime(_)))
    }
}

/// A benchmark with its data.
trait Trial {
    fn flops(&self) -> f64;
    /// Submits what puts the inputs in place and wipes out the last result.
    fn reset(&mut self) -> Result<(), Error>;
    /// Submits the work that is timed.
    fn run(&mut self) -> Result<(), Error>;
    /// The relative error of the last run.
    fn check(&mut self) -> Result<f64, Error>;
}

/// Every benchmark.
pub fn all() -> &'static [Benchmark] {
    &[
        Benchmark {
            name: "gemm",
            summary: "f64 product A·Bᵀ of resident matrices",
            default_size: 8192,
            prepare: dense::product,
        },
        Benchmark {
            name: "cholesky",
            summary: "f64 Cholesky factorisation of a resident matrix",
            default_size: 16384,
            prepare: dense::cholesky,
        },
    ]
}

impl Benchmark {
    /// Times the work from its first submission until no task is left, and checks every run.
    pub fn run(&self, runtime: &Runtime, size: usize) -> Result<Measurement, Error> {
        let mut trial = (self.prepare)(runtime, size)?;
        let (mut times, mut error) = (Vec::<Duration>::new(), 0.0f64);
        let mut run_once = || {
            trial.reset()?;
            runtime.wait_all()?;
            let started = Instant::now();
            trial.run()?;
            runtime.wait_all()?;
            let took = started.elapsed();
            match trial.check()? {
                found @ ..=LARGEST_ERROR => error = error.max(found),
                found => return Err(Error::WrongResult(found)),
            }
            Ok(took)
        };
        run_once()?;
        while times.len() < FEWEST_REPEATS
            || (times.len() < MOST_REPEATS && times.iter().sum::<Duration>() < TIMED_FOR)
        {
            times.push(run_once()?);
        }
        times.sort();
        let seconds = times[times.len() / 2].as_secs_f64();
        Ok(Measurement {
            seconds,
            repeats: times.len(),
            gflops: trial.flops() / seconds / 1e9,
            error,
        })
    }
}
