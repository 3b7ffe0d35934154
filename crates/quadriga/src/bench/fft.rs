//! Fourier transforms. Each run makes a new array from a resident one, over the public interface.
//! Only plans are timed beneath it, since each needs a context of its own.
//!
//! A result is checked through its product with a random vector w along each axis. The matrix of a
//! transform is symmetric, so that is the product of the input with the transform of w.

use std::time::{Duration, Instant};

use quadriga_fft::{Direction, Form, Precision, Transform, cpu, opencl};
use quadriga_fusion::cpu::Buffer;
use quadriga_opencl::{Context, Device};
use tempfile::TempDir;

use super::arrays::{admit, stored};
use super::{Error, Trial};
use crate::array::{Float, Inexact};
use crate::fft::{self, Options};
use crate::{Array, C32, C64, Result, Runtime, Scalar};

type Prepared = std::result::Result<Box<dyn Trial>, Error>;

pub(super) const POINTS: usize = 1 << 26;
/// In units of the precision's epsilon. One wrong point among 2^24 is beyond it.
const TOLERANCE: f64 = 50.0;

fn noise(len: usize, seed: u64) -> Vec<C64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| C64::new(rng.f64() - 0.5, rng.f64() - 0.5)).collect()
}

/// Of `line` with zeros up to `len`, in f64 on this thread.
fn on_host(mut line: Vec<C64>, len: usize, direction: Direction) -> Vec<C64> {
    line.resize(len, C64::ZERO);
    let mut result = line.clone();
    let transform = Transform::new(Precision::Double, Form::Complex, direction, &[len], &[0]);
    cpu::run(&transform, &mut [Buffer::read(&line), Buffer::write(&mut result)])
        .expect("the lengths are its own");
    result
}

/// Transforms of `rank` equal sides with about so many points in all. If those are too few for one,
/// its sides shrink.
fn shape_of<T>(points: usize, side: usize, rank: usize) -> Result<Vec<usize>> {
    admit::<T>(4, &[points])?;
    let side = (1..=side).rfind(|side| side.pow(rank as u32) <= points).unwrap_or(1);
    Ok([vec![points / side.pow(rank as u32)], vec![side; rank]].concat())
}

struct Batch<C> {
    work: Box<dyn Fn() -> Array<C>>,
    result: Option<Array<C>>,
    flops: f64,
    probe: Vec<C64>,
    /// For each transform, and the size of their terms.
    expected: (Array<C>, f64),
}

/// The products of `x` with `vector` along every axis but the first.
fn weighted<C: Inexact + Scalar>(x: &Array<C>, vector: &[C64]) -> Array<C> {
    let vector = Array::from_vec(x.runtime(), vector.iter().map(|&z| C::from_c64(z)).collect());
    let along_each = std::iter::successors(Some(vector), |vector| Some(vector.insert_axis(-1)));
    along_each.take(x.ndim() - 1).fold(x.alias(), |terms, vector| terms * vector)
}

fn totals<C: Inexact>(terms: Array<C>) -> Array<C> {
    terms.sum_axis(Vec::from_iter(1..terms.ndim()))
}

impl<C: Inexact<Part: Into<f64>> + Scalar> Batch<C> {
    /// The products of `work`'s result with `probe` must be those of `input` with `pulled_back`.
    fn boxed(
        input: &Array<C>,
        [probe, pulled_back]: [Vec<C64>; 2],
        flops_for_each_bit: f64,
        work: impl Fn() -> Array<C> + 'static,
    ) -> Prepared {
        let terms = || weighted(input, &pulled_back);
        let expected = (stored(totals(terms()))?, terms().norm().item()?.into());
        let bits = ((input.len() / input.shape()[0]) as f64).log2();
        let flops = flops_for_each_bit * bits * input.len() as f64;
        Ok(Box::new(Batch { work: Box::new(work), result: None, flops, probe, expected }))
    }
}

impl<C: Inexact<Part: Into<f64>> + Scalar> Trial for Batch<C> {
    fn flops(&self) -> f64 {
        self.flops
    }

    fn tolerance(&self) -> f64 {
        TOLERANCE * C::EPSILON
    }

    /// The next result may well get the same memory.
    fn reset(&mut self) -> std::result::Result<(), Error> {
        Ok(self.result.take().map_or(Ok(()), |last| last.assign(C::from_f64(f64::NAN)))?)
    }

    fn run(&mut self) -> std::result::Result<(), Error> {
        self.result.insert((self.work)()).eval()?;
        Ok(())
    }

    fn check(&mut self) -> std::result::Result<f64, Error> {
        let found =
            totals(weighted(self.result.as_ref().expect("checked after a run"), &self.probe));
        Ok((found - &self.expected.0).norm().item()?.into() / self.expected.1)
    }
}

fn random<T: Float>(runtime: &Runtime, shape: &[usize]) -> Result<Array<T::Complex>> {
    let [re, im] = [1, 2].map(|seed| Array::<T>::random_normal(runtime, shape, seed));
    stored(re.with_im(im))
}

pub(super) fn complex<T: Float<Complex: Scalar> + Into<f64>>(
    runtime: &Runtime,
    points: usize,
    side: usize,
    rank: usize,
) -> Prepared {
    let shape = shape_of::<T::Complex>(points, side, rank)?;
    let (x, probe) = (random::<T>(runtime, &shape)?, noise(shape[1], 3));
    let pulled_back = on_host(probe.clone(), shape[1], Direction::Forward);
    let options = Options::new().axes(Vec::from_iter(1..=rank));
    Batch::boxed(&x.alias(), [probe, pulled_back], 5.0, move || options.fft(&x))
}

pub(super) fn real(runtime: &Runtime, points: usize, len: usize) -> Prepared {
    let shape = shape_of::<f32>(points, len, 1)?;
    let (x, probe) =
        (stored(Array::<f32>::random_normal(runtime, &shape, 1))?, noise(shape[1] / 2 + 1, 3));
    let pulled_back = on_host(probe.clone(), shape[1], Direction::Forward);
    Batch::boxed(&x.cast::<C32>(), [probe, pulled_back], 2.5, move || fft::rfft(&x))
}

pub(super) fn filter(runtime: &Runtime, points: usize) -> Prepared {
    let shape = shape_of::<C32>(points, 1024, 1)?;
    let (x, len) = (random::<f32>(runtime, &shape)?, shape[1]);
    let (h, probe) = (random::<f32>(runtime, &[len])?, noise(len, 3));
    let inverse = on_host(probe.clone(), len, Direction::Inverse).into_iter().zip(h.to_vec()?);
    let filtered = inverse.map(|(w, h)| w * h.to_c64() / len as f64).collect();
    let pulled_back = on_host(filtered, len, Direction::Forward);
    Batch::boxed(&x.alias(), [probe, pulled_back], 10.0, move || fft::ifft(fft::fft(&x) * &h))
}

/// The first transform of a length in a context that has just been opened.
struct FirstUse {
    device: Device,
    /// The kernel cache, if the runs share one.
    cache: Option<TempDir>,
    input: Vec<C64>,
    took: Duration,
    found: Vec<C32>,
}

fn empty_folder() -> Result<TempDir> {
    TempDir::new()
        .map_err(|error| crate::Error::Invalid(format!("cannot make a kernel cache: {error}")))
}

pub(super) fn plan(runtime: &Runtime, len: usize, is_cached: bool) -> Prepared {
    admit::<C64>(8, &[len])?;
    let workers = runtime.statistics().workers;
    let is_used = |device: &Device| workers.iter().any(|worker| worker.name == device.info().name);
    let device = quadriga_opencl::discover().devices.into_iter().find(is_used);
    let device = device.ok_or_else(|| crate::Error::Invalid("there is no OpenCL device".into()))?;
    let cache = is_cached.then(empty_folder).transpose()?;
    Ok(Box::new(FirstUse {
        device,
        cache,
        input: noise(len, 1),
        took: Duration::ZERO,
        found: vec![],
    }))
}

impl FirstUse {
    fn time(&mut self) -> Result<()> {
        let (len, empty) = (self.input.len(), empty_folder()?);
        let context =
            Context::new(&self.device, Some(self.cache.as_ref().unwrap_or(&empty).path()))?;
        let mut stream = context.stream()?;
        let values = Vec::from_iter(self.input.iter().map(|&z| C32::from_c64(z)));
        let (input, output) = (stream.upload(&values)?, stream.upload(&vec![C32::ZERO; len])?);
        let buffers = [
            input.vector::<C32>(0, len, false)?.into(),
            output.vector::<C32>(0, len, true)?.into(),
        ];
        let transform =
            Transform::new(Precision::Single, Form::Complex, Direction::Forward, &[len], &[0]);
        stream.wait(stream.issued())?;
        let started = Instant::now();
        opencl::run(stream.queue(), &transform, &buffers, None)?;
        stream.wait(stream.issued())?;
        self.took = started.elapsed();
        self.found = stream.download(&output, len)?;
        Ok(())
    }
}

impl Trial for FirstUse {
    fn tolerance(&self) -> f64 {
        TOLERANCE * C32::EPSILON
    }

    fn figure(&self, _: Duration) -> f64 {
        self.took.as_secs_f64()
    }

    fn reset(&mut self) -> std::result::Result<(), Error> {
        Ok(())
    }

    fn run(&mut self) -> std::result::Result<(), Error> {
        Ok(self.time()?)
    }

    fn check(&mut self) -> std::result::Result<f64, Error> {
        let expected = on_host(self.input.clone(), self.input.len(), Direction::Forward);
        let misses = self
            .found
            .iter()
            .zip(&expected)
            .map(|(found, right)| (found.to_c64() - right).norm_sqr());
        Ok((misses.sum::<f64>() / expected.iter().map(C64::norm_sqr).sum::<f64>()).sqrt())
    }
}
