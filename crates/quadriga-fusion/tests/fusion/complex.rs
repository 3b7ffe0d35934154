//! The lowering of complex operations: values, branch cuts and extreme magnitudes.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, PI};

use fastrand::Rng;
use quadriga_core::{C32, C64};
use quadriga_fusion::Function::*;
use quadriga_fusion::{Binary, Function, Unary};

use crate::elementwise::map;

const INF: f64 = f64::INFINITY;

/// The textbook's formula, which in double precision is a good judge of single.
fn textbook(function: Function, z: C64) -> Option<C64> {
    Some(match function {
        Exp => z.exp(),
        Exp2 => z.exp2(),
        Expm1 => z.exp() - 1.0,
        Log => z.ln(),
        Log2 => z.log2(),
        Log10 => z.log10(),
        Log1p => (z + 1.0).ln(),
        Sin => z.sin(),
        Cos => z.cos(),
        Tan => z.tan(),
        Asin => z.asin(),
        Acos => z.acos(),
        Atan => z.atan(),
        Sinh => z.sinh(),
        Cosh => z.cosh(),
        Tanh => z.tanh(),
        Asinh => z.asinh(),
        Acosh => z.acosh(),
        Atanh => z.atanh(),
        Cbrt | Erf | Erfc => return None,
    })
}

fn widen(z: C32) -> C64 {
    C64::new(z.re.into(), z.im.into())
}

#[test]
fn functions_match_the_textbook_in_every_quadrant() {
    let mut rng = Rng::with_seed(5);
    let mut part = || (rng.f32() - 0.5) * (rng.f32() * 10.0 - 6.0).exp2();
    let (z, w): (Vec<_>, Vec<_>) =
        (0..2000).map(|_| (C32::new(part(), part()), C32::new(part(), part()))).unzip();
    let [wide_z, wide_w] = [&z, &w].map(|all| Vec::from_iter(all.iter().copied().map(widen)));
    let compare = |name: &str,
                   units: f64,
                   single: Vec<C32>,
                   double: Vec<C64>,
                   exact: &dyn Fn(usize) -> C64| {
        for i in 0..z.len() {
            let errors =
                [widen(single[i]), double[i]].map(|got| (got - exact(i)).norm() / exact(i).norm());
            let close = errors[0] < units * f64::from(f32::EPSILON) && errors[1] < 1e-11;
            assert!(close, "{name} of {} and {} has the errors {errors:?}", z[i], w[i]);
        }
    };
    let unary = |op: Unary, units, exact: &dyn Fn(C64) -> C64| {
        let (single, double) =
            (map(&[&z], |b, x| b.unary(op, x[0])), map(&[&wide_z], |b, x| b.unary(op, x[0])));
        compare(&format!("{op:?}"), units, single, double, &|i| exact(wide_z[i]));
    };
    unary(Unary::Sqrt, 2.0, &C64::sqrt);
    unary(Unary::Sign, 2.0, &|z| z / z.norm());
    for &function in
        Function::ALL.iter().filter(|&&function| textbook(function, C64::ONE).is_some())
    {
        unary(Unary::Function(function), 5.0, &|z| textbook(function, z).unwrap());
    }
    // A power magnifies the rounding of its logarithm.
    for (op, units, exact) in
        [(Binary::Div, 3.0, (|z, w| z / w) as fn(C64, C64) -> C64), (Binary::Pow, 64.0, C64::powc)]
    {
        let single = map(&[&z, &w], |b, x| b.binary(op, x[0], x[1]));
        let double = map(&[&wide_z, &wide_w], |b, x| b.binary(op, x[0], x[1]));
        compare(&format!("{op:?}"), units, single, double, &|i| exact(wide_z[i], wide_w[i]));
    }
}

/// Each part has the wanted sign, and the wanted value to a few units in the last place.
#[track_caller]
fn assert_parts(got: C64, wanted: [f64; 2], of: impl std::fmt::Debug) {
    let close = |(got, wanted): (f64, f64)| got.to_bits().abs_diff(wanted.to_bits()) <= 4;
    assert!(
        [got.re, got.im].into_iter().zip(wanted).all(close),
        "{of:?} is {got:?}, not {wanted:?}"
    );
}

#[test]
fn the_sign_of_zero_chooses_the_side_of_a_cut_and_extremes_do_not_overflow() {
    let (f, acosh_2, max) = (Unary::Function, 1.3169578969248166, f64::MAX);
    let rows = [
        (Unary::Sqrt, [-4.0, 0.0], [0.0, 2.0]),
        (Unary::Sqrt, [-0.0, 0.0], [0.0, 0.0]),
        (Unary::Sqrt, [-INF, 1.0], [0.0, INF]),
        (Unary::Sqrt, [f64::NAN, INF], [INF, INF]),
        (Unary::Sqrt, [max, max], [1.4730945569055652e154, 6.1017574412827024e153]),
        (Unary::Sqrt, [0.0, 1e-323], [2.2227587494850775e-162, 2.2227587494850775e-162]),
        (f(Log), [-1.0, 0.0], [0.0, PI]),
        (f(Log), [-0.0, 0.0], [-INF, PI]),
        (f(Log), [max, max], [max.ln() + LN_2 / 2.0, FRAC_PI_4]),
        (f(Log), [1.0, 1e-10], [5e-21, 1e-10]),
        (f(Log1p), [1e-20, 1e-20], [1e-20, 1e-20]),
        (f(Expm1), [1e-20, 1e-20], [1e-20, 1e-20]),
        (f(Exp), [INF, 0.0], [INF, 0.0]),
        (f(Exp), [-INF, 1.0], [0.0, 0.0]),
        (f(Exp), [710.0, FRAC_PI_4], [1.5796728482882015e308, 1.5796728482882013e308]),
        (f(Sinh), [1000.0, 0.0], [INF, 0.0]),
        (f(Cosh), [-710.6, 1.0], [1.0996783268346717e308, -1.712647520847896e308]),
        (f(Tanh), [1000.0, 1.0], [1.0, 0.0]),
        (f(Tan), [1.0, 1000.0], [0.0, 1.0]),
        (f(Asin), [2.0, 0.0], [FRAC_PI_2, acosh_2]),
        (f(Asin), [max, max], [FRAC_PI_4, max.ln() + 1.5 * LN_2]),
        (f(Acos), [-2.0, 0.0], [PI, -acosh_2]),
        (f(Acosh), [-2.0, 0.0], [acosh_2, PI]),
        (f(Acosh), [0.0, 0.0], [0.0, FRAC_PI_2]),
        (f(Asinh), [-0.0, 2.0], [-acosh_2, FRAC_PI_2]),
        (f(Atan), [-0.0, 2.0], [-FRAC_PI_2, 3f64.ln() / 2.0]),
        (f(Atanh), [2.0, 0.0], [3f64.ln() / 2.0, FRAC_PI_2]),
        (f(Atanh), [1.0, 0.0], [INF, 0.0]),
        (f(Atanh), [1e300, 1.0], [1e-300, FRAC_PI_2]),
    ];
    for (op, [x, y], [u, v]) in rows {
        let got: Vec<C64> = map(&[&[C64::new(x, y), C64::new(x, -y)]], |b, z| b.unary(op, z[0]));
        assert_parts(got[0], [u, v], (op, x, y));
        assert_parts(got[1], [u, -v], (op, x, -y));
    }
}

#[test]
fn division_survives_extremes_and_whole_powers_are_exact() {
    let (max, tiny) = (f64::MAX, 5e-324);
    let rows = [
        (Binary::Div, [max, max], [max, max], [1.0, 0.0]),
        (Binary::Div, [max, max], [2.0, 2.0], [max / 2.0, 0.0]),
        (Binary::Div, [3.0 * tiny, tiny], [tiny, 2.0 * tiny], [1.0, -1.0]),
        (Binary::Div, [1.0, -1.0], [0.0, 0.0], [INF, -INF]),
        (Binary::Div, [1.0, 1.0], [INF, 1.0], [0.0, 0.0]),
        (Binary::Pow, [1.0, 1.0], [2.0, 0.0], [0.0, 2.0]),
        (Binary::Pow, [2.0, 1.0], [7.0, 0.0], [-278.0, -29.0]),
        (Binary::Pow, [1.0, 1.0], [-3.0, 0.0], [-0.25, -0.25]),
        (Binary::Pow, [0.0, 0.0], [0.0, 0.0], [1.0, 0.0]),
        (Binary::Pow, [0.0, 0.0], [0.5, 1.0], [0.0, 0.0]),
    ];
    for (op, z, w, wanted) in rows {
        let [left, right] = [z, w].map(|[x, y]| [C64::new(x, y)]);
        let got: Vec<C64> = map(&[&left, &right], |b, x| b.binary(op, x[0], x[1]));
        assert_parts(got[0], wanted, (op, z, w));
    }
}
