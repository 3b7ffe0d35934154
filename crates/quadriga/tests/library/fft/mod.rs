//! Fourier transforms through the public interface. Each new plan costs a build on OpenCL, so tests
//! of what does not depend on the worker run on the cores alone.

mod cases;
mod conventions;
mod convolution;
mod devices;
mod fusion;
mod oracle;
mod shapes;

use quadriga::array::Inexact;
use quadriga::{Array, C64, Runtime, Scalar};

/// Stored numbers in ±1/2, which both precisions hold exactly.
fn noise<T: Inexact + Scalar>(runtime: &Runtime, shape: &[usize], seed: u64) -> Array<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut part = || f64::from(rng.f32() - 0.5);
    let values = (0..shape.iter().product()).map(|_| T::from_c64(C64::new(part(), part())));
    Array::from_shape_vec(runtime, shape, values.collect())
}

#[track_caller]
fn values<T: Inexact + Scalar>(array: &Array<T>) -> Vec<C64> {
    array.to_vec().unwrap().into_iter().map(T::to_c64).collect()
}

/// Relative, in the Euclidean norm.
#[track_caller]
fn distance(found: &[C64], expected: &[C64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let miss: f64 = found.iter().zip(expected).map(|(a, b)| (a - b).norm_sqr()).sum();
    (miss / expected.iter().map(C64::norm_sqr).sum::<f64>().max(f64::MIN_POSITIVE)).sqrt()
}

/// Within the rounding of a few transforms.
#[track_caller]
fn assert_close<T: Inexact + Scalar>(found: &Array<T>, expected: &[C64]) {
    let error = distance(&values(found), expected);
    assert!(error <= 40.0 * T::EPSILON, "the relative error is {error:e}");
}

#[track_caller]
fn assert_alike<T: Inexact + Scalar>(found: &Array<T>, expected: &Array<T>) {
    assert_eq!(found.check().unwrap().shape(), expected.shape());
    assert_close(found, &values(expected));
}
