//! The CPU's transcendental functions against correctly rounded ones, over the whole range.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;
use quadriga_fusion::testing::edge_values;
use quadriga_fusion::{Binary, Function, Literal, Type, Typed, Unary};

use crate::elementwise::map;

/// Arguments drawn in each way, for each function and precision.
const DRAWS: usize = 4000;

trait Precision: Typed + Into<f64> + std::fmt::Debug {
    fn of(value: f64) -> Self {
        Self::from_literal(Literal::number(Self::TYPE, value)).unwrap()
    }

    /// Its place among all the floats of its sign.
    fn rank(self) -> u128 {
        <Self as Into<Literal>>::into(self).to_bits()
    }

    fn ranked(rank: u128) -> Self {
        Self::from_literal(Literal::from_bits(Self::TYPE, rank)).unwrap()
    }

    fn wide(self) -> f64 {
        self.into()
    }
}

impl Precision for f32 {}
impl Precision for f64 {}

/// The bound that docs/reference/accuracy.md states, and the reference.
fn reference(function: Function) -> (u128, fn(f64) -> f64) {
    match function {
        Function::Cbrt => (1, pxfm::f_cbrt),
        Function::Exp => (1, pxfm::f_exp),
        Function::Exp2 => (1, pxfm::f_exp2),
        Function::Expm1 => (1, pxfm::f_expm1),
        Function::Log => (1, pxfm::f_log),
        Function::Log2 => (1, pxfm::f_log2),
        Function::Log10 => (1, pxfm::f_log10),
        Function::Log1p => (1, pxfm::f_log1p),
        Function::Sin => (1, pxfm::f_sin),
        Function::Cos => (1, pxfm::f_cos),
        Function::Tan => (2, pxfm::f_tan),
        Function::Asin => (2, pxfm::f_asin),
        Function::Acos => (2, pxfm::f_acos),
        Function::Atan => (2, pxfm::f_atan),
        Function::Sinh => (2, pxfm::f_sinh),
        Function::Cosh => (2, pxfm::f_cosh),
        Function::Tanh => (2, pxfm::f_tanh),
        Function::Asinh => (2, pxfm::f_asinh),
        Function::Acosh => (2, pxfm::f_acosh),
        Function::Atanh => (2, pxfm::f_atanh),
        Function::Erf => (1, pxfm::f_erf),
        Function::Erfc => (4, pxfm::f_erfc),
    }
}

fn edges<T: Precision>() -> Vec<T> {
    edge_values(T::TYPE).into_iter().filter_map(T::from_literal).collect()
}

/// Any bits, modest numbers, and the neighbours of where a function or its method changes.
fn arguments<T: Precision>(rng: &mut Rng) -> Vec<T> {
    let ends =
        if T::TYPE == Type::F32 { [87.3, 88.7, 89.4, 103.9] } else { [708.4, 709.8, 710.5, 745.1] };
    let mut all = Vec::new();
    for _ in 0..DRAWS {
        let (sign, scale) = (if rng.bool() { 1.0 } else { -1.0 }, (rng.f64() * 64.0 - 32.0).exp2());
        let quarters = (rng.f64() * 31.0).exp2().floor();
        all.extend([
            T::ranked(rng.u128(..)),
            T::of(sign * scale),
            T::of(sign * rng.f64() * 3.0),
            T::of(sign * rng.f64() * ends[3]),
            T::of(sign * (1.0 + (rng.f64() - 0.5) * (rng.f64() * -50.0).exp2())),
            T::of(sign * (ends[rng.usize(..4)] + rng.f64() - 0.5)),
            T::ranked(T::of(sign * quarters * FRAC_PI_2).rank() + rng.u128(..3) - 1),
        ]);
    }
    all
}

#[track_caller]
fn assert_within<T: Precision>(
    bound: u128,
    name: &str,
    got: &[T],
    exact: impl Fn(usize) -> (f64, [T; 2]),
) {
    let mut worst = (0, 0);
    for (index, &got) in got.iter().enumerate() {
        let wanted = T::of(exact(index).0);
        let distance = match (wanted.wide().is_nan(), got.wide().is_nan()) {
            (true, true) => 0,
            (false, false) if wanted.wide().is_finite() == got.wide().is_finite() => {
                wanted.rank().abs_diff(got.rank())
            }
            _ => u128::MAX,
        };
        worst = worst.max((distance, index));
    }
    let ((distance, index), (wanted, arguments)) = (worst, exact(worst.1));
    assert!(
        distance <= bound,
        "{name} of {arguments:?} in {:?} is {:?}, {distance} ULP from {wanted:?}",
        T::TYPE,
        got[index]
    );
}

fn functions_are_accurate<T: Precision>() {
    let mut x = arguments::<T>(&mut Rng::with_seed(1));
    x.extend(edges::<T>());
    for &function in Function::ALL {
        let (bound, exact) = reference(function);
        let got: Vec<T> = map(&[&x], |b, x| b.unary(Unary::Function(function), x[0]));
        assert_within(bound, function.name(), &got, |i| (exact(x[i].wide()), [x[i]; 2]));
    }
}

fn functions_of_two_are_accurate<T: Precision>() {
    let mut rng = Rng::with_seed(2);
    let (mut x, mut y) = (arguments::<T>(&mut rng), arguments::<T>(&mut rng));
    // Powers all over the range of results, and whole powers of negative numbers.
    let range = if T::TYPE == Type::F32 { 105.0 } else { 750.0 };
    for base in x.clone() {
        let exponent = (rng.f64() * 2.0 - 1.0) * range / base.wide().abs().ln();
        x.push(base);
        y.push(T::of(if base.wide() < 0.0 { exponent.round() } else { exponent }));
    }
    for a in edges::<T>() {
        y.extend(edges::<T>());
        x.resize(y.len(), a);
    }
    let pow = pxfm::f_pow as fn(f64, f64) -> f64;
    for (op, bound, exact) in [
        (Binary::Pow, 1, pow),
        (Binary::Hypot, 1, pxfm::f_hypot),
        (Binary::Atan2, 2, pxfm::f_atan2),
    ] {
        let got: Vec<T> = map(&[&x, &y], |b, x| b.binary(op, x[0], x[1]));
        assert_within(bound, &format!("{op:?}"), &got, |i| {
            (exact(x[i].wide(), y[i].wide()), [x[i], y[i]])
        });
    }
}

#[test]
fn single_precision_functions_keep_their_bounds() {
    functions_are_accurate::<f32>();
    functions_of_two_are_accurate::<f32>();
}

#[test]
fn double_precision_functions_keep_their_bounds() {
    functions_are_accurate::<f64>();
    functions_of_two_are_accurate::<f64>();
}

#[test]
fn whole_powers_and_logarithms_are_exact() {
    let powers = (2..200u64)
        .flat_map(|base| (0..53).map_while(move |n| Some((base, n, base.checked_pow(n)?))));
    let powers: Vec<_> = powers.filter(|&(_, _, power)| power < 1 << 53).collect();
    let (bases, exponents): (Vec<_>, Vec<_>) =
        powers.iter().map(|&(base, n, _)| (base as f64, f64::from(n))).unzip();
    let got: Vec<f64> = map(&[&bases, &exponents], |b, x| b.binary(Binary::Pow, x[0], x[1]));
    assert_eq!(got, Vec::from_iter(powers.iter().map(|&(_, _, power)| power as f64)));

    let apply =
        |function, x: &[f64]| map::<_, f64>(&[x], |b, x| b.unary(Unary::Function(function), x[0]));
    let exponents = Vec::from_iter((-1074..1024).map(f64::from));
    assert_eq!(apply(Function::Log2, &apply(Function::Exp2, &exponents)), exponents);
    let tens = Vec::from_iter((-300..300).map(|n| format!("1e{n}").parse::<f64>().unwrap()));
    assert_eq!(apply(Function::Log10, &tens), Vec::from_iter((-300..300).map(f64::from)));
}

#[test]
fn a_result_does_not_depend_on_its_place_or_its_neighbours() {
    let mut x = arguments::<f64>(&mut Rng::with_seed(3));
    x.truncate(700);
    for &function in Function::ALL {
        let bits = |x: &[f64]| {
            let got: Vec<f64> = map(&[x], |b, x| b.unary(Unary::Function(function), x[0]));
            Vec::from_iter(got.iter().map(|y| (!y.is_nan()).then_some(y.to_bits())))
        };
        assert_eq!(bits(&x), Vec::from_iter(x.chunks(7).flat_map(bits)), "{function:?}");
    }
}
