//! Array benchmarks, over the public interface. Each run makes a new array from resident ones.

use std::time::Duration;

use quadriga_core::{Bytes, host};

use super::{Error, Trial};
use crate::array::{Float, Number};
use crate::{Array, Result, Runtime, s};

/// How many elements of a large result are compared with plain Rust.
const SAMPLES: usize = 4096;
/// How often the small formula is evaluated and read in one run.
const SMALL_REPEATS: usize = 2000;

type Prepared = std::result::Result<Box<dyn Trial>, Error>;

/// Work with a result that is computed anew in each run.
struct Evaluation<T> {
    work: Box<dyn Fn() -> Array<T>>,
    result: Option<Array<T>>,
    /// Every `stride`th element of the result, counted back from its last, and what it should be.
    stride: usize,
    expected: Vec<f64>,
    tolerance: f64,
}

impl<T: Float + Into<f64>> Evaluation<T> {
    /// `element` gives the right value at an index of the result. About `samples` are checked.
    fn boxed(
        work: impl Fn() -> Array<T> + 'static,
        (samples, tolerance): (usize, f64),
        element: impl FnMut(usize) -> Result<f64>,
    ) -> Prepared {
        let len = work().check()?.len();
        let stride = (len / samples) | 1;
        let expected = (0..len).rev().step_by(stride).map(element).collect::<Result<_>>()?;
        Ok(Box::new(Evaluation { work: Box::new(work), result: None, stride, expected, tolerance }))
    }
}

impl<T: Float + Into<f64>> Trial for Evaluation<T> {
    fn tolerance(&self) -> f64 {
        self.tolerance
    }

    /// The next result may well get the same memory.
    fn reset(&mut self) -> std::result::Result<(), Error> {
        let Some(last) = self.result.take() else { return Ok(()) };
        Ok(last.assign(Array::scalar(last.runtime(), f32::NAN).cast::<T>())?)
    }

    fn run(&mut self) -> std::result::Result<(), Error> {
        self.result.insert((self.work)()).eval()?;
        Ok(())
    }

    fn check(&mut self) -> std::result::Result<f64, Error> {
        let result = self.result.as_ref().expect("checked after a run");
        if !result.is_finite().all().item()? {
            return Ok(f64::INFINITY);
        }
        let found = result.flatten().slice(s![..;-(self.stride as isize)]).to_vec()?;
        Ok(largest_error(found.into_iter().map(T::into), &self.expected))
    }
}

/// Relative for numbers beyond 1, and infinite for NaN.
fn largest_error(found: impl Iterator<Item = f64>, expected: &[f64]) -> f64 {
    let errors =
        found.zip(expected).map(|(found, right)| (found - right).abs() / right.abs().max(1.0));
    errors.map(|error| if error.is_nan() { f64::INFINITY } else { error }).fold(0.0, f64::max)
}

/// Refuses what the host could not hold, since any array may have to go there.
pub(super) fn admit<T>(arrays: u64, shape: &[usize]) -> Result<()> {
    let needed = shape
        .iter()
        .fold(arrays * size_of::<T>() as u64, |all, &len| all.saturating_mul(len as u64));
    let free = host::available_memory();
    if needed > free {
        let (needed, free) = (Bytes(needed), Bytes(free));
        return Err(crate::Error::Invalid(format!(
            "the shape {shape:?} needs {needed}, and {free} is free"
        )));
    }
    Ok(())
}

pub(super) fn stored<T: Number>(array: Array<T>) -> Result<Array<T>> {
    array.wait().map(|()| array)
}

/// Reads an input as a whole, so that no kernel has a part in what is expected.
fn element<T: Number + Into<f64>>(array: &Array<T>, at: usize) -> Result<f64> {
    array.view(|all| all[at].into())
}

/// Stored random floats of both signs, whose magnitudes differ by up to 2^24.
fn mixed(runtime: &Runtime, shape: &[usize], seed: u64) -> Result<Array<f32>> {
    let scale = 1 << Array::random_integers(runtime, shape, 0..24u32, seed + 100);
    stored((Array::<f32>::random(runtime, shape, seed) - 0.5) * scale.cast())
}

/// The pairwise tree that sums are defined by, over `term` of `first..first + len`.
fn tree_sum(first: usize, len: usize, term: &impl Fn(usize) -> f32) -> f32 {
    match len.next_power_of_two() / 2 {
        0 => term(first),
        1 => term(first) + term(first + 1),
        half => tree_sum(first, half, term) + tree_sum(first + half, len - half, term),
    }
}

/// The exact bits are expected of sums and copies.
const EXACT: f64 = 0.0;

pub(super) fn exp(runtime: &Runtime, len: usize) -> Prepared {
    admit::<f32>(2, &[len])?;
    let x = stored(Array::<f32>::random(runtime, len, 1))?;
    let input = x.alias();
    Evaluation::boxed(
        move || x.exp() * &x,
        (SAMPLES, 1e-6),
        |at| element(&input, at).map(|x| x.exp() * x),
    )
}

fn formula_of<T: Float + From<f32>>(x: &Array<T>, y: &Array<T>) -> Array<T> {
    (x * x + y * y).sqrt() * (-x).exp() + y * T::from(2.0) - T::from(1.0)
}

fn formula_at(x: f64, y: f64) -> f64 {
    (x * x + y * y).sqrt() * (-x).exp() + 2.0 * y - 1.0
}

pub(super) fn formula<T: Float + From<f32> + Into<f64>>(runtime: &Runtime, len: usize) -> Prepared {
    admit::<T>(3, &[len])?;
    let (x, y) =
        (stored(Array::<T>::random(runtime, len, 1))?, stored(Array::random(runtime, len, 2))?);
    let inputs = (x.alias(), y.alias());
    let tolerance = if size_of::<T>() == 4 { 1e-6 } else { 1e-14 };
    Evaluation::boxed(
        move || formula_of(&x, &y),
        (SAMPLES, tolerance),
        |at| Ok(formula_at(element(&inputs.0, at)?, element(&inputs.1, at)?)),
    )
}

pub(super) fn dot(runtime: &Runtime, len: usize) -> Prepared {
    admit::<f32>(3, &[len])?;
    let (x, y) = (mixed(runtime, &[len], 1)?, mixed(runtime, &[len], 2)?);
    let left = x.to_vec()?;
    let right = y.view(|y| tree_sum(0, len, &|at| left[at] * y[at]))?;
    Evaluation::boxed(move || x.dot(&y), (1, EXACT), |_| Ok(right.into()))
}

pub(super) fn sum(runtime: &Runtime, len: usize) -> Prepared {
    admit::<f32>(1, &[len])?;
    let x = mixed(runtime, &[len], 1)?;
    let right = x.view(|x| tree_sum(0, len, &|at| x[at]))?;
    Evaluation::boxed(move || x.sum(), (1, EXACT), |_| Ok(right.into()))
}

pub(super) fn transpose(runtime: &Runtime, order: usize) -> Prepared {
    admit::<f32>(2, &[order; 2])?;
    let a = mixed(runtime, &[order; 2], 1)?;
    let input = a.alias();
    Evaluation::boxed(
        move || a.t().clone(),
        (SAMPLES, EXACT),
        |at| element(&input, at % order * order + at / order),
    )
}

/// The sums along `AXIS` of a square matrix.
pub(super) fn sums<const AXIS: usize>(runtime: &Runtime, order: usize) -> Prepared {
    admit::<f32>(1, &[order; 2])?;
    let a = mixed(runtime, &[order; 2], 1)?;
    let input = a.alias();
    Evaluation::boxed(
        move || a.sum_axis(AXIS),
        (SAMPLES / 16, EXACT),
        |line| {
            let (first, step) = if AXIS == 0 { (line, order) } else { (line * order, 1) };
            input.view(|all| tree_sum(0, order, &|at| all[first + at * step]).into())
        },
    )
}

/// Bytes that count to a prime again and again, so that an index that wraps changes their sum.
pub(super) fn long_sum(runtime: &Runtime, len: usize) -> Prepared {
    const PERIOD: u64 = 251;
    admit::<u8>(1, &[len])?;
    let len = len as u64;
    let x = stored((Array::arange(runtime, 0, len, 1) % PERIOD).cast::<u8>())?;
    let below = |count: u64| count * count.saturating_sub(1) / 2;
    let right = len / PERIOD * below(PERIOD) + below(len % PERIOD);
    Evaluation::boxed(move || x.cast::<u64>().sum().cast::<f64>(), (1, EXACT), |_| Ok(right as f64))
}

struct SmallFormula {
    x: Array<f64>,
    y: Array<f64>,
    found: Vec<f64>,
    expected: Vec<f64>,
}

pub(super) fn small_formula(runtime: &Runtime, len: usize) -> Prepared {
    admit::<f64>(7, &[len])?;
    let [x, y] = [1, 2].map(|seed| Array::random(runtime, len, seed));
    let expected =
        x.to_vec()?.into_iter().zip(y.to_vec()?).map(|(x, y)| formula_at(x, y)).collect();
    Ok(Box::new(SmallFormula { x, y, found: vec![], expected }))
}

impl Trial for SmallFormula {
    fn figure(&self, took: Duration) -> f64 {
        took.as_secs_f64() / SMALL_REPEATS as f64
    }

    fn reset(&mut self) -> std::result::Result<(), Error> {
        self.found = vec![f64::NAN; self.expected.len()];
        Ok(())
    }

    fn run(&mut self) -> std::result::Result<(), Error> {
        for _ in 0..SMALL_REPEATS {
            self.found = formula_of(&self.x, &self.y).to_vec()?;
        }
        Ok(())
    }

    fn check(&mut self) -> std::result::Result<f64, Error> {
        Ok(largest_error(self.found.iter().copied(), &self.expected))
    }
}
