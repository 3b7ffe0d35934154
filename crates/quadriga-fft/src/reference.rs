//! Transforms in double-double arithmetic, against which tests measure errors.

use qd::Quad;
use quadriga_core::C64;
use rustfft::num_complex::Complex;

use crate::{Direction, Precision};

/// A complex number with about 31 digits.
pub type Exact = Complex<Quad>;

const ZERO: Exact = Exact { re: Quad::ZERO, im: Quad::ZERO };

/// The same number.
pub fn exact(value: C64) -> Exact {
    Exact::new(value.re.into(), value.im.into())
}

/// The nearest pair of `f64`s.
pub fn rounded(value: Exact) -> C64 {
    C64::new(value.re.0, value.im.0)
}

/// Transforms a dense row-major array along `axes`, without scaling.
pub fn transform(values: &mut [Exact], shape: &[usize], axes: &[usize], direction: Direction) {
    let conjugate_if_inverse = |values: &mut [Exact]| {
        if direction == Direction::Inverse {
            values.iter_mut().for_each(|value| *value = value.conj());
        }
    };
    conjugate_if_inverse(values);
    for &axis in axes {
        let (len, stride) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
        let forward = forward(len);
        for line in 0..values.len() / len {
            let start = line / stride * stride * len + line % stride;
            let gathered = (0..len).map(|index| values[start + index * stride]).collect();
            for (index, value) in forward(gathered).into_iter().enumerate() {
                values[start + index * stride] = value;
            }
        }
    }
    conjugate_if_inverse(values);
}

/// `‖got − expected‖ / ‖expected‖`, or the plain distance from zeros. NaN if any value is.
///
/// # Panics
/// If the lengths differ.
pub fn relative_error(got: &[C64], expected: &[Exact]) -> f64 {
    assert_eq!(got.len(), expected.len(), "the lengths of a result and its reference");
    let misses = got.iter().zip(expected).map(|(&got, &expected)| exact(got) - expected);
    let miss: f64 = misses.map(|miss| rounded(miss).norm_sqr()).sum();
    let size: f64 = expected.iter().map(|&value| rounded(value).norm_sqr()).sum();
    (if size == 0.0 { miss } else { miss / size }).sqrt()
}

/// The relative error allowed to a transform of so many points, whatever their factors.
pub fn error_bound(precision: Precision, points: f64) -> f64 {
    let epsilon = if precision == Precision::Single { f32::EPSILON.into() } else { f64::EPSILON };
    2.0 * epsilon * points.log2().max(1.0)
}

/// The forward transform of one length: by halving for a power of two, or else as a convolution.
fn forward(len: usize) -> Box<dyn Fn(Vec<Exact>) -> Vec<Exact>> {
    if len.is_power_of_two() {
        let root = roots(len);
        let roots: Vec<_> = (0..len / 2).map(root).collect();
        return Box::new(move |values| by_halving(values, &roots));
    }
    let (padded, root) = ((2 * len).next_power_of_two(), roots(2 * len));
    let chirp: Vec<_> = (0..len).map(|index| root(index * index % (2 * len))).collect();
    let long = forward(padded);
    let wrapped = |index: usize| chirp.get(index.min(padded - index)).map_or(ZERO, Exact::conj);
    let filter = long((0..padded).map(wrapped).collect());
    Box::new(move |values| {
        let chirped = values.iter().zip(&chirp).map(|(value, chirp)| value * chirp);
        let spectrum = long(chirped.chain(std::iter::repeat(ZERO)).take(padded).collect());
        let back = long(spectrum.iter().zip(&filter).map(|(a, b)| (a * b).conj()).collect());
        let scale = Quad::from(1.0 / padded as f64);
        back.iter().zip(&chirp).map(|(value, chirp)| (value.conj() * chirp).scale(scale)).collect()
    })
}

fn by_halving(mut values: Vec<Exact>, roots: &[Exact]) -> Vec<Exact> {
    let (mut next, half) = (values.clone(), roots.len());
    for done in (0..values.len().ilog2()).map(|level| 1 << level) {
        for index in 0..half {
            let (low, even) = (index % done, values[index]);
            let odd = values[index + half] * roots[low * (half / done)];
            next[2 * index - low] = even + odd;
            next[2 * index - low + done] = even - odd;
        }
        std::mem::swap(&mut values, &mut next);
    }
    values
}

/// `exp(-2πi index / order)`, as the product of entries of two short tables.
fn roots(order: usize) -> impl Fn(usize) -> Exact {
    let step = order.isqrt() + 1;
    let table = |by: usize| Vec::from_iter((0..step).map(|at| by_series(at * by % order, order)));
    let (coarse, fine) = (table(step), table(1));
    move |index| coarse[index / step] * fine[index % step]
}

fn by_series(index: usize, order: usize) -> Exact {
    let index = if 2 * index > order { index as f64 - order as f64 } else { index as f64 };
    let angle = Quad::PI * Quad::from(-2.0 * index) / Quad::from(order as f64);
    (1..48).rev().fold(ZERO, |sum, power| {
        let factor = angle / Quad::from(f64::from(power));
        Exact::new(-sum.im * factor, (sum.re + Quad::ONE) * factor)
    }) + Quad::ONE
}
