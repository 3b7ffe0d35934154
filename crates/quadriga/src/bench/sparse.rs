//! Sparse products and CG, over the public interface. Each is checked by the host's plain product.

use std::time::Duration;

use quadriga_sparse::{HostCsr, Threads, problems};

use super::dense::relative_error;
use super::random::Random;
use super::{Error, Trial};
use crate::sparse::site::threads;
use crate::sparse::{Krylov, Operator, Solution, SparseMatrix};
use crate::{Array, Runtime};

/// The products in one run, since one is over too soon to be timed well.
const PRODUCTS: u32 = 10;
const MEAN_ROW: usize = 16;
/// A prime above any order, so that multiplying by it permutes the rows.
const SHUFFLE: u64 = (1 << 32) + 15;
pub(super) const TIMED_ITERATIONS: usize = 30;
const TOLERANCE: f64 = 1e-8;

type Prepared = Result<Box<dyn Trial>, Error>;
type Generated = Result<HostCsr<f64>, quadriga_sparse::Error>;

fn generate(
    runtime: &Runtime,
    make: impl FnOnce(&Threads) -> Generated,
) -> crate::Result<SparseMatrix<f64>> {
    let host = make(&threads(runtime)).map_err(|error| crate::Error::Invalid(error.to_string()))?;
    Ok(SparseMatrix::over(runtime, host))
}

fn poisson(runtime: &Runtime, unknowns: usize) -> crate::Result<SparseMatrix<f64>> {
    let side = (unknowns as f64).cbrt().round() as usize;
    generate(runtime, |threads| problems::poisson(&[side; 3], threads))
}

/// The k-th longest row has a length in proportion to k^−¾. The long rows are scattered, and a row's
/// entries lie at random, one in each of as many equal stretches.
fn power_law(entries: usize, threads: &Threads) -> Generated {
    let order = entries.div_ceil(MEAN_ROW);
    let before =
        move |rank: usize| (entries as f64 * (rank as f64 / order as f64).sqrt().sqrt()) as usize;
    let fill = move |row: usize, list: &mut Vec<(u32, f64)>| {
        let rank = ((row as u64 + 1) * (SHUFFLE % order as u64) % order as u64) as usize;
        let len = order.min(before(rank + 1) - before(rank));
        list.extend((0..len).map(|stretch| {
            let [start, end] = [stretch, stretch + 1].map(|edge| edge * order / len);
            let within = (Random::general(1).entry(row, stretch) + 0.5) * (end - start) as f64;
            ((start + within as usize) as u32, Random::general(2).entry(row, stretch))
        }));
    };
    HostCsr::from_rows((order, order), &fill, threads)
}

fn plain_product(a: &SparseMatrix<f64>, x: &[f64]) -> Vec<f64> {
    let mut y = vec![0.0; a.rows()];
    a.host().apply(x, &mut y, &a.threads());
    y
}

struct Product {
    a: SparseMatrix<f64>,
    x: Array<f64>,
    y: Array<f64>,
    expected: Vec<f64>,
}

pub(super) fn poisson_product(runtime: &Runtime, unknowns: usize) -> Prepared {
    Ok(Product::boxed(poisson(runtime, unknowns)?))
}

pub(super) fn power_law_product(runtime: &Runtime, entries: usize) -> Prepared {
    Ok(Product::boxed(generate(runtime, |threads| power_law(entries, threads))?))
}

impl Product {
    fn boxed(a: SparseMatrix<f64>) -> Box<dyn Trial> {
        let x = Vec::from_iter((0..a.cols()).map(|row| Random::general(3).entry(row, 0)));
        let (expected, y) = (plain_product(&a, &x), Array::zeros(a.runtime(), a.rows()));
        Box::new(Product { x: Array::from_vec(a.runtime(), x), y, expected, a })
    }
}

impl Trial for Product {
    fn flops(&self) -> f64 {
        2.0 * self.a.entries() as f64
    }

    fn figure(&self, took: Duration) -> f64 {
        (took / PRODUCTS).as_secs_f64()
    }

    fn reset(&mut self) -> Result<(), Error> {
        Ok(self.y.assign(f64::NAN)?)
    }

    fn run(&mut self) -> Result<(), Error> {
        Ok((0..PRODUCTS).try_for_each(|_| self.a.apply(&self.x, &self.y))?)
    }

    fn check(&mut self) -> Result<f64, Error> {
        Ok(self.y.view(|y| relative_error(y, &self.expected))?)
    }
}

struct Cg {
    a: SparseMatrix<f64>,
    b: Array<f64>,
    is_whole: bool,
    solution: Option<Solution<f64>>,
}

/// The whole solve, or its first iterations.
pub(super) fn cg(runtime: &Runtime, unknowns: usize, is_whole: bool) -> Prepared {
    let a = poisson(runtime, unknowns)?;
    Ok(Box::new(Cg { b: Array::ones(runtime, a.rows()), a, is_whole, solution: None }))
}

impl Cg {
    fn iterations(&self) -> usize {
        self.solution.as_ref().map_or(0, |solution| solution.iterations)
    }
}

impl Trial for Cg {
    fn flops(&self) -> f64 {
        let iterations = if self.is_whole { self.iterations() } else { 1 };
        (iterations * (2 * self.a.entries() + 10 * self.a.rows())) as f64
    }

    fn tolerance(&self) -> f64 {
        TOLERANCE
    }

    fn figure(&self, took: Duration) -> f64 {
        took.as_secs_f64() / if self.is_whole { 1.0 } else { self.iterations() as f64 }
    }

    fn reset(&mut self) -> Result<(), Error> {
        let Some(last) = self.solution.take() else { return Ok(()) };
        Ok(last.best().assign(f64::NAN)?)
    }

    fn run(&mut self) -> Result<(), Error> {
        let mut cg = Krylov::cg().tolerance(TOLERANCE);
        if !self.is_whole {
            cg = cg.max_iterations(TIMED_ITERATIONS).last_iterate(true);
        }
        self.solution = Some(cg.solve(&self.a, &self.b)?);
        Ok(())
    }

    /// The true residual; or short of the whole solve, how far the recurrence's is from that.
    fn check(&mut self) -> Result<f64, Error> {
        let solution = self.solution.as_ref().expect("checked after a run");
        let image = solution.best().view(|x| plain_product(&self.a, x))?;
        let residual = relative_error(&image, &vec![1.0; image.len()]);
        let claimed = if self.is_whole { 0.0 } else { solution.history[solution.iterations] };
        Ok((residual - claimed).abs())
    }
}
