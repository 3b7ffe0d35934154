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
mod tasks;

use std::time::{Duration, Instant};

use quadriga_runtime::collective::exchange;

use crate::linalg::cut::Method;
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

/// Every benchmark.
pub fn all() -> &'static [Benchmark] {
    &[
        Benchmark {
            name: "gemm",
            summary: "f64 product A·Bᵀ of resident matrices",
            default_size: 8192,
            needs: None,
            prepare: |runtime, n| dense::product::<f64>(runtime, dense::NT, [n, n, n], 0.0),
        },
        Benchmark {
            name: "gemm-nn",
            summary: "f64 product A·B",
            default_size: 4096,
            needs: None,
            prepare: |runtime, n| dense::product::<f64>(runtime, dense::NN, [n, n, n], 0.0),
        },
        Benchmark {
            name: "gemm-tn",
            summary: "f64 product Aᵀ·B",
            default_size: 4096,
            needs: None,
            prepare: |runtime, n| dense::product::<f64>(runtime, dense::TN, [n, n, n], 0.0),
        },
        Benchmark {
            name: "gemm-tt",
            summary: "f64 product Aᵀ·Bᵀ",
            default_size: 4096,
            needs: None,
            prepare: |runtime, n| dense::product::<f64>(runtime, dense::TT, [n, n, n], 0.0),
        },
        Benchmark {
            name: "gemm-f32",
            summary: "f32 product A·Bᵀ",
            default_size: 4096,
            needs: None,
            prepare: |runtime, n| dense::product::<f32>(runtime, dense::NT, [n, n, n], 0.0),
        },
        Benchmark {
            name: "gemm-narrow",
            summary: "f64 product A·B, where B has 256 columns",
            default_size: 16384,
            needs: None,
            prepare: |runtime, n| dense::product::<f64>(runtime, dense::NN, [n, 256, n], 0.0),
        },
        Benchmark {
            name: "gemm-shallow",
            summary: "f64 product A·Bᵀ, where A and B have 256 columns",
            default_size: 8192,
            needs: None,
            prepare: |runtime, n| dense::product::<f64>(runtime, dense::NT, [n, n, 256], 0.0),
        },
        Benchmark {
            name: "gemm-update",
            summary: "f64 update C + A·Bᵀ, where A and B have 256 columns",
            default_size: 8192,
            needs: None,
            prepare: |runtime, n| dense::product::<f64>(runtime, dense::NT, [n, n, 256], 1.0),
        },
        Benchmark {
            name: "cholesky",
            summary: "f64 Cholesky factorisation of a resident matrix",
            default_size: 16384,
            needs: None,
            prepare: |runtime, order| factor::resident(runtime, order, Method::Cholesky),
        },
        Benchmark {
            name: "lu",
            summary: "f64 LU factorisation, with partial pivoting, of a resident random matrix",
            default_size: 16384,
            needs: None,
            prepare: |runtime, order| factor::resident(runtime, order, Method::Lu),
        },
        Benchmark {
            name: "qr",
            summary: "f64 QR factorisation of a resident random matrix",
            default_size: 16384,
            needs: None,
            prepare: |runtime, order| factor::resident(runtime, order, Method::Qr),
        },
        Benchmark {
            name: "cholesky-from-host",
            summary: "f64 positive definite solve, from host memory to the answer there",
            default_size: 16384,
            needs: None,
            prepare: |runtime, order| factor::from_host(runtime, order, Method::Cholesky),
        },
        Benchmark {
            name: "lu-from-host",
            summary: "f64 general solve, from host memory to the answer there",
            default_size: 16384,
            needs: None,
            prepare: |runtime, order| factor::from_host(runtime, order, Method::Lu),
        },
        Benchmark {
            name: "gemm-from-host",
            summary: "f64 product A·Bᵀ, from host memory and back, within any device cap",
            default_size: 8192,
            needs: None,
            prepare: dense::product_from_host,
        },
        Benchmark {
            name: "exp",
            summary: "f32 exp(x)·x; the size is the length",
            default_size: 1 << 28,
            needs: None,
            prepare: arrays::exp,
        },
        Benchmark {
            name: "formula",
            summary: "f32 F = sqrt(x² + y²)·exp(−x) + 2y − 1; the size is the length",
            default_size: 1 << 28,
            needs: None,
            prepare: arrays::formula::<f32>,
        },
        Benchmark {
            name: "formula-f64",
            summary: "the same in f64",
            default_size: 1 << 26,
            needs: None,
            prepare: arrays::formula::<f64>,
        },
        Benchmark {
            name: "small-formula",
            summary: "time to evaluate and read F in f64; the size is the length",
            default_size: 1000,
            needs: None,
            prepare: arrays::small_formula,
        },
        Benchmark {
            name: "dot",
            summary: "f32 dot product, checked to the bit; the size is the length",
            default_size: 1 << 28,
            needs: None,
            prepare: arrays::dot,
        },
        Benchmark {
            name: "sum",
            summary: "f32 sum, checked to the bit; the size is the length",
            default_size: 1 << 28,
            needs: None,
            prepare: arrays::sum,
        },
        Benchmark {
            name: "long-sum",
            summary: "sum of bytes as u64; the size is the length",
            default_size: (1 << 32) + (1 << 20) + 3,
            needs: None,
            prepare: arrays::long_sum,
        },
        Benchmark {
            name: "transpose",
            summary: "f32 transposed copy",
            default_size: 16384,
            needs: None,
            prepare: arrays::transpose,
        },
        Benchmark {
            name: "row-sums",
            summary: "f32 sums of rows, checked to the bit",
            default_size: 16384,
            needs: None,
            prepare: arrays::sums::<1>,
        },
        Benchmark {
            name: "column-sums",
            summary: "f32 sums of columns, checked to the bit",
            default_size: 16384,
            needs: None,
            prepare: arrays::sums::<0>,
        },
        Benchmark {
            name: "fft-1024",
            summary: "c32 Fourier transforms of length 1024; the size is the points in all",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f32>(runtime, points, 1024, 1),
        },
        Benchmark {
            name: "fft-1024-c64",
            summary: "the same in c64",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f64>(runtime, points, 1024, 1),
        },
        Benchmark {
            name: "fft-1024-real",
            summary: "the same of real f32",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::real(runtime, points, 1024),
        },
        Benchmark {
            name: "fft-4096",
            summary: "c32 transforms of length 4096, likewise",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f32>(runtime, points, 4096, 1),
        },
        Benchmark {
            name: "fft-4096-c64",
            summary: "the same in c64",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f64>(runtime, points, 4096, 1),
        },
        Benchmark {
            name: "fft-4096-real",
            summary: "the same of real f32",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::real(runtime, points, 4096),
        },
        Benchmark {
            name: "fft-1000",
            summary: "c32 transforms of length 1000, likewise",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f32>(runtime, points, 1000, 1),
        },
        Benchmark {
            name: "fft-1000-c64",
            summary: "the same in c64",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f64>(runtime, points, 1000, 1),
        },
        Benchmark {
            name: "fft-1000-real",
            summary: "the same of real f32",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::real(runtime, points, 1000),
        },
        Benchmark {
            name: "fft-1009",
            summary: "c32 transforms of the prime length 1009, likewise",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f32>(runtime, points, 1009, 1),
        },
        Benchmark {
            name: "fft-long",
            summary: "c32 transforms of length 2^20, likewise",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f32>(runtime, points, 1 << 20, 1),
        },
        Benchmark {
            name: "fft-2d",
            summary: "c32 transforms of 4096² points, likewise",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f32>(runtime, points, 4096, 2),
        },
        Benchmark {
            name: "fft-3d",
            summary: "c32 transforms of 256³ points, likewise",
            default_size: fft::POINTS,
            needs: None,
            prepare: |runtime, points| fft::complex::<f32>(runtime, points, 256, 3),
        },
        Benchmark {
            name: "fft-filter",
            summary: "c32 ifft(fft(x)·h) of length 1024, likewise",
            default_size: fft::POINTS,
            needs: None,
            prepare: fft::filter,
        },
        Benchmark {
            name: "fft-plan",
            summary: "first c32 transform on an open device, with only the driver's own cache; the size is its length",
            default_size: 1000,
            needs: Some(Workers::Device),
            prepare: |runtime, len| fft::plan(runtime, len, false),
        },
        Benchmark {
            name: "fft-plan-cached",
            summary: "the same with the kernels cached on disk",
            default_size: 1000,
            needs: Some(Workers::Device),
            prepare: |runtime, len| fft::plan(runtime, len, true),
        },
        Benchmark {
            name: "multigrid",
            summary: "f64 CG with multigrid on poisson3d, b = ones; the size is the unknowns",
            default_size: 1 << 21,
            needs: None,
            prepare: multigrid::poisson::<false>,
        },
        Benchmark {
            name: "multigrid-whole",
            summary: "the same with the multigrid's set-up",
            default_size: 1 << 21,
            needs: None,
            prepare: multigrid::poisson::<true>,
        },
        Benchmark {
            name: "read",
            summary: "reading a Matrix Market file of 14 entries a column, 1 GB by default",
            default_size: 2_000_000,
            needs: None,
            prepare: |_, order| reading::market(order, false),
        },
        Benchmark {
            name: "read-shuffled",
            summary: "the same, with the entries out of order",
            default_size: 2_000_000,
            needs: None,
            prepare: |_, order| reading::market(order, true),
        },
        Benchmark {
            name: "sparse-poisson",
            summary: "f64 product of the 7-point Laplacian and a vector; the size is the unknowns",
            default_size: 1 << 24,
            needs: None,
            prepare: sparse::poisson_product,
        },
        Benchmark {
            name: "sparse-power-law",
            summary: "the same for rows whose lengths follow a power law; the size is the entries",
            default_size: 100_000_000,
            needs: None,
            prepare: sparse::power_law_product,
        },
        Benchmark {
            name: "cg",
            summary: "f64 CG to 1e-8 on that Laplacian, for b = ones; the size is the unknowns",
            default_size: 1 << 21,
            needs: None,
            prepare: |runtime, size| sparse::cg(runtime, size, true),
        },
        Benchmark {
            name: "cg-iteration",
            summary: "time per iteration of its first 30, with their start and their check",
            default_size: 1 << 24,
            needs: None,
            prepare: |runtime, size| sparse::cg(runtime, size, false),
        },
        Benchmark {
            name: "empty-task",
            summary: "time per empty task of a four-operand stencil; the size is its steps",
            default_size: 20_000,
            needs: Some(Workers::Cores),
            prepare: tasks::empty,
        },
        Benchmark {
            name: "stencil",
            summary: "time per task of that stencil; the size is the nanoseconds that each spins",
            default_size: 8000,
            needs: Some(Workers::Cores),
            prepare: tasks::spinning,
        },
        Benchmark {
            name: "chain",
            summary: "time per link of a chain of tasks on a device; the size is its links",
            default_size: 10_000,
            needs: Some(Workers::Device),
            prepare: tasks::chain,
        },
        Benchmark {
            name: "skipped-task",
            summary: "time per tile update that a rank only skips; the size is the tiles on a side",
            default_size: 64,
            needs: Some(Workers::Ranks),
            prepare: ranks::updates,
        },
        Benchmark {
            name: "distributed-cg",
            summary: "time per iteration of 50 of plain f64 CG on poisson3d, on any number of ranks",
            default_size: 256,
            needs: None,
            prepare: ranks::iterations,
        },
        Benchmark {
            name: "idle",
            summary: "processor time per second of idleness; the size is the pause in milliseconds",
            default_size: 1000,
            needs: None,
            prepare: tasks::idle,
        },
    ]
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
