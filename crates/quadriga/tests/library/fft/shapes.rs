//! Any kind of transform, along any axes, from any view to any other, in one task or in stages.

use std::ops::Range;

use fastrand::Rng;
use quadriga::array::{Float, Inexact, Slice};
use quadriga::fft::erased::Kind;
use quadriga::fft::{Norm, Options};
use quadriga::{Array, Runtime, Scalar};

use super::oracle::Dense;
use super::{distance, noise, values};
use crate::arrays::{cores, device, tasks_of};
use crate::{runtime, seeds};

const KINDS: [Kind; 6] = [Kind::Fft, Kind::Ifft, Kind::Rfft, Kind::Irfft, Kind::Hfft, Kind::Ihfft];

#[derive(Clone, Debug)]
struct Case {
    kind: Kind,
    shape: Vec<usize>,
    axes: Vec<(usize, usize)>,
    norm: Norm,
    /// Whether the input and the output are strided views, and not whole arrays.
    is_strided: bool,
    /// Whether formulas come before and after.
    has_formulas: bool,
    /// Whether a formula and the inverse follow.
    comes_back: bool,
    seed: u64,
}

/// An array of `shape` as a view with its axes in any order, with any steps and with margins.
fn strided<T: Inexact + Scalar>(runtime: &Runtime, shape: &[usize], rng: &mut Rng) -> Array<T> {
    let mut order: Vec<usize> = (0..shape.len()).collect();
    rng.shuffle(&mut order);
    let steps: Vec<isize> = shape.iter().map(|_| [1, 1, 1, -1, 2][rng.usize(..5)]).collect();
    let lens = order.iter().map(|&axis| shape[axis] * steps[axis].unsigned_abs() + 1);
    let base = noise::<T>(runtime, &Vec::from_iter(lens), rng.u64(..));
    let back: Vec<_> =
        (0..shape.len()).map(|axis| order.iter().position(|&a| a == axis).unwrap()).collect();
    base.permuted_axes(back)
        .slice(Vec::from_iter(steps.iter().map(|&step| Slice::from(1..).step_by(step))))
}

impl Case {
    fn new(kind: Kind, shape: &[usize], axes: &[(usize, usize)]) -> Case {
        let (shape, axes, norm) = (shape.to_vec(), axes.to_vec(), Norm::Backward);
        let (is_strided, has_formulas, comes_back) = (false, false, false);
        Case { kind, shape, axes, norm, is_strided, has_formulas, comes_back, seed: 1 }
    }

    fn random(seed: u64) -> Case {
        let rng = &mut Rng::with_seed(seed);
        let rank = rng.usize(1..=4);
        let longest = [700, 70, 17, 8][rank - 1];
        let shape: Vec<_> =
            (0..rank).map(|_| if rng.u8(..6) == 0 { 1 } else { rng.usize(1..longest) }).collect();
        let mut axes: Vec<usize> = (0..rank).collect();
        rng.shuffle(&mut axes);
        axes.truncate(rng.usize(1..=rank));
        let len =
            |axis: usize| (axis, if rng.bool() { shape[axis] } else { rng.usize(1..longest) });
        let axes: Vec<_> = axes.into_iter().map(len).collect();
        Case::new(KINDS[rng.usize(..6)], &shape, &axes).varied(rng)
    }

    fn varied(self, rng: &mut Rng) -> Case {
        let norm = [Norm::Backward, Norm::Ortho, Norm::Forward][rng.usize(..3)];
        let (is_strided, has_formulas, comes_back) = (rng.bool(), rng.bool(), rng.u8(..3) == 0);
        Case { norm, is_strided, has_formulas, comes_back, seed: rng.u64(..), ..self }
    }

    fn check<T: Float<Complex: Scalar> + Scalar>(&self, runtime: &Runtime) {
        let (axes, lengths): (Vec<_>, Vec<_>) = self.axes.iter().copied().unzip();
        let o = &Options::new().axes(axes).lengths(lengths).norm(self.norm);
        match self.kind {
            Kind::Fft => {
                self.check_as::<T::Complex, _>(runtime, |x| o.fft(x), (Kind::Ifft, |x| o.ifft(x)))
            }
            Kind::Ifft => {
                self.check_as::<T::Complex, _>(runtime, |x| o.ifft(x), (Kind::Fft, |x| o.fft(x)))
            }
            Kind::Rfft => {
                self.check_as::<T, _>(runtime, |x| o.rfft(x), (Kind::Irfft, |x| o.irfft(x)))
            }
            Kind::Irfft => {
                self.check_as::<T::Complex, _>(runtime, |x| o.irfft(x), (Kind::Rfft, |x| o.rfft(x)))
            }
            Kind::Hfft => self.check_as::<T::Complex, _>(
                runtime,
                |x| o.hfft(x),
                (Kind::Ihfft, |x| o.ihfft(x)),
            ),
            Kind::Ihfft => {
                self.check_as::<T, _>(runtime, |x| o.ihfft(x), (Kind::Hfft, |x| o.hfft(x)))
            }
        }
    }

    fn check_as<A: Inexact + Scalar, B: Inexact + Scalar>(
        &self,
        runtime: &Runtime,
        there: impl Fn(Array<A>) -> Array<B>,
        (inverse, back): (Kind, impl Fn(Array<B>) -> Array<A>),
    ) {
        let rng = &mut Rng::with_seed(self.seed);
        let x = self.operand::<A>(runtime, &self.shape, rng);
        let (input, expected) = self.formula(x.alias(), Dense::of(&x), self.has_formulas, rng);
        let (result, expected) =
            (there(input), expected.transformed(self.kind, &self.axes, self.norm));
        if !self.comes_back {
            return self.finish(result, expected, rng);
        }
        let (middle, expected) = self.formula(result, expected, true, rng);
        self.finish(back(middle), expected.transformed(inverse, &self.axes, self.norm), rng);
    }

    fn operand<T: Inexact + Scalar>(
        &self,
        runtime: &Runtime,
        shape: &[usize],
        rng: &mut Rng,
    ) -> Array<T> {
        if self.is_strided {
            strided(runtime, shape, rng)
        } else {
            noise(runtime, shape, rng.u64(..))
        }
    }

    /// Multiplies by an array that is broadcast along some axes, if asked to.
    fn formula<T: Inexact + Scalar>(
        &self,
        x: Array<T>,
        mut dense: Dense,
        is_wanted: bool,
        rng: &mut Rng,
    ) -> (Array<T>, Dense) {
        if !is_wanted {
            return (x, dense);
        }
        let shape: Vec<_> =
            dense.shape.iter().map(|&len| if rng.u8(..3) == 0 { 1 } else { len }).collect();
        let factor = self.operand::<T>(x.runtime(), &shape, rng).broadcast(&dense.shape);
        dense.values.iter_mut().zip(values(&factor)).for_each(|(value, factor)| *value *= factor);
        (x * factor, dense)
    }

    /// Keeps all of the result or its first points, in a new array or in an old one.
    fn finish<T: Inexact + Scalar>(
        &self,
        mut result: Array<T>,
        mut expected: Dense,
        rng: &mut Rng,
    ) {
        assert_eq!(result.check().unwrap().shape(), expected.shape, "{self:?}");
        let runtime = &result.runtime().clone();
        if self.has_formulas && rng.bool() {
            let axis = self.axes[rng.usize(..self.axes.len())].0;
            let kept = expected.shape[axis] * 2 / 3 + 1;
            let all = Array::from_shape_vec(runtime, &expected.shape, expected.values);
            (result, expected) =
                (result.slice_axis(axis, ..kept), Dense::of(&all.slice_axis(axis, ..kept)));
        }
        (result, expected) = self.formula(result, expected, self.has_formulas, rng);
        if self.is_strided || rng.bool() {
            let target = self.operand(runtime, &expected.shape, rng);
            target.assign(std::mem::replace(&mut result, target.alias())).unwrap();
        }
        let error = distance(&values(&result), &expected.values);
        assert!(error <= 40.0 * T::EPSILON, "{self:?} has the relative error {error:e}");
    }
}

#[test]
fn random_transforms_match_their_definitions_on_the_cores() {
    check_random(&cores(), 0..300);
}

#[test]
fn random_transforms_match_their_definitions_on_a_device() {
    check_random(&device(), 0..1);
}

fn check_random(runtime: &Runtime, default: Range<u64>) {
    for seed in seeds(default) {
        Case::random(2 * seed).check::<f32>(runtime);
        Case::random(2 * seed + 1).check::<f64>(runtime);
    }
}

/// Checks each case plainly, where it must be shared among the cores, and in a few variations.
fn check_shared(cases: &[Case]) {
    let (runtime, rng) = (&runtime("cpu:4", 1 << 30), &mut Rng::with_seed(7));
    for case in cases {
        assert!(tasks_of(runtime, || case.check::<f64>(runtime)) >= 4, "{case:?}");
        for _ in 0..3 {
            case.clone().varied(rng).check::<f64>(runtime);
        }
    }
}

#[test]
fn axes_that_do_not_fit_a_cache_together_are_taken_in_stages() {
    check_shared(&[
        Case::new(Kind::Fft, &[300, 400], &[(1, 400)]),
        Case::new(Kind::Ifft, &[400, 300], &[(0, 400)]),
        Case::new(Kind::Fft, &[300, 400], &[(0, 300), (1, 400)]),
        Case::new(Kind::Rfft, &[200, 500], &[(1, 400), (0, 301)]),
        Case::new(Kind::Irfft, &[250, 180], &[(0, 300), (1, 401)]),
        Case::new(Kind::Ihfft, &[40, 50, 60], &[(0, 44), (1, 50), (2, 64)]),
        Case::new(Kind::Ifft, &[6, 5, 4500], &[(0, 6), (1, 5), (2, 4500)]),
        Case::new(Kind::Fft, &[290, 2, 250], &[(0, 290), (2, 250)]),
        Case::new(Kind::Hfft, &[2, 270, 130], &[(0, 3), (1, 270), (2, 256)]),
    ]);
}

#[test]
fn one_long_transform_is_shared_among_the_cores() {
    // The factors are even or odd in every combination.
    check_shared(&[
        Case::new(Kind::Fft, &[1 << 17], &[(0, 1 << 17)]),
        Case::new(Kind::Ifft, &[50_000, 2], &[(0, 270 * 273)]),
        Case::new(Kind::Rfft, &[300 * 320], &[(0, 300 * 320)]),
        Case::new(Kind::Rfft, &[2, 70_000], &[(1, 273 * 275)]),
        Case::new(Kind::Ihfft, &[270 * 273], &[(0, 270 * 273)]),
        Case::new(Kind::Rfft, &[275 * 280, 2], &[(1, 2), (0, 275 * 280)]),
        Case::new(Kind::Irfft, &[48_001], &[(0, 300 * 320)]),
        Case::new(Kind::Irfft, &[30_000, 2], &[(0, 273 * 275)]),
        Case::new(Kind::Hfft, &[40_000], &[(0, 270 * 273)]),
        Case::new(Kind::Irfft, &[2, 38_501], &[(0, 2), (1, 275 * 280)]),
    ]);
}

#[test]
fn so_is_one_whose_length_has_no_useful_factors() {
    let prime = 65_539;
    check_shared(&[
        Case::new(Kind::Ifft, &[prime], &[(0, prime)]),
        Case::new(Kind::Rfft, &[50_000, 2], &[(0, prime)]),
        Case::new(Kind::Irfft, &[32_772], &[(0, 2 * 32_771)]),
    ]);
}
