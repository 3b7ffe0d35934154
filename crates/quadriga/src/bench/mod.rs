//! The benchmarks of `quadriga bench`. Not a promised interface.

mod arrays;
mod dense;
mod factor;
mod fft;
mod multigrid;
pub(crate) mod random;
mod ranks;
mod reading;
mod sparse;
mod table;
mod tasks;

use std::time::{Duration, Instant};

use quadriga_runtime::collective::exchange;

pub use self::table::all;
use crate::{Runtime, WorkerKind, linalg};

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
    /// The order of its matrices, unless the summary says otherwise.
    pub default_size: usize,
    /// The only workers that can run it.
    needs: Option<Workers>,
    prepare: Prepare,
}

type Prepare = fn(&Runtime, usize) -> Result<Box<dyn Trial>, Error>;

#[derive(Clone, Copy, Debug)]
enum Workers {
    Cores,
    Device,
    Ranks,
}

/// What a benchmark gave.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// The median time of a run, unless the summary says otherwise.
    pub seconds: f64,
    /// How many runs were timed, after one to warm up.
    pub repeats: usize,
    /// The speed at the median; 0 if the work is not arithmetic.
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
    fn flops(&self) -> f64 {
        0.0
    }
    /// The largest error that passes.
    fn tolerance(&self) -> f64 {
        LARGEST_ERROR
    }
    /// What is reported of a run that has just taken this long, in seconds.
    fn figure(&self, took: Duration) -> f64 {
        took.as_secs_f64()
    }
    /// Submits what puts the inputs in place and wipes out the last result.
    fn reset(&mut self) -> Result<(), Error>;
    /// Submits the work that is timed.
    fn run(&mut self) -> Result<(), Error>;
    /// The relative error of the last run.
    fn check(&mut self) -> Result<f64, Error>;
}

impl Benchmark {
    /// The workers that it needs and `runtime` does not have.
    pub fn lacks(&self, runtime: &Runtime) -> Option<&'static str> {
        let (is_core, name) = match self.needs? {
            Workers::Cores => (true, "the cores"),
            Workers::Device => (false, "an OpenCL device"),
            Workers::Ranks => return (runtime.ranks() == 1).then_some("several ranks"),
        };
        let mut workers = runtime.statistics().workers.into_iter();
        workers.all(|worker| (worker.kind == WorkerKind::Core) != is_core).then_some(name)
    }

    /// Times the work from its first submission until no task is left, and checks every run.
    pub fn run(&self, runtime: &Runtime, size: usize) -> Result<Measurement, Error> {
        let mut trial = (self.prepare)(runtime, size)?;
        let (mut figures, mut spent, mut error) = (Vec::new(), Duration::ZERO, 0.0f64);
        let mut run_once = || {
            trial.reset()?;
            runtime.wait_all()?;
            let started = Instant::now();
            trial.run()?;
            runtime.wait_all()?;
            let took = started.elapsed();
            // The slowest rank's, so that all of them repeat as often.
            let times = exchange(runtime, "its time", (took, trial.figure(took)))?;
            let (took, figure) =
                times.into_iter().fold((took, 0.0), |a, b| (a.0.max(b.0), b.1.max(a.1)));
            match trial.check()? {
                found if found <= trial.tolerance() => error = error.max(found),
                found => return Err(Error::WrongResult(found)),
            }
            Ok((took, figure))
        };
        run_once()?;
        while figures.len() < FEWEST_REPEATS || (figures.len() < MOST_REPEATS && spent < TIMED_FOR)
        {
            let (took, figure) = run_once()?;
            spent += took;
            figures.push(figure);
        }
        figures.sort_by(f64::total_cmp);
        let seconds = figures[figures.len() / 2];
        Ok(Measurement {
            seconds,
            repeats: figures.len(),
            gflops: trial.flops() / seconds.max(1e-12) / 1e9,
            error,
        })
    }
}
