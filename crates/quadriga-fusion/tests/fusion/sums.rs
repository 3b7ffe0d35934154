//! The order of summation, and the recipes built on sums.

use fastrand::Rng;
use quadriga_fusion::testing::Data;
use quadriga_fusion::{Builder, Combine, Ending, Reducer, Typed, Value};

use crate::elementwise::{case_of, map, outputs_of};

const SUM: Reducer = Reducer::Combine(Combine::Sum);

/// The outputs of a reduction of whole vectors.
fn reduce<T: Typed>(
    inputs: &[&[T]],
    reducers: &[Reducer],
    write: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
) -> Vec<T> {
    let inputs: Vec<_> = inputs.iter().map(|input| Data::from_slice(input)).collect();
    let case = case_of(&inputs, Ending::Reduce { axes: 1, reducers: reducers.into() }, write);
    outputs_of(&case).iter().flat_map(Data::to_vec).collect()
}

fn sum(x: &[f32]) -> f32 {
    reduce(&[x], &[SUM], |_, x| x.to_vec())[0]
}

fn mixed(len: usize) -> Vec<f32> {
    let mut rng = Rng::with_seed(len as u64);
    (0..len).map(|_| (rng.f32() - 0.5) * (rng.f32() * 20.0).exp2()).collect()
}

#[test]
fn a_sum_adds_neighbours_level_by_level_at_every_length() {
    let around_powers =
        (9..17).flat_map(|k| [(1 << k) - 1, 1 << k, (1 << k) + 1, (3 << k) / 2 + 5]);
    for len in (1..300).chain(around_powers) {
        let mut level = mixed(len);
        let got = sum(&level);
        while level.len() > 1 {
            level = level.chunks(2).map(|pair| pair.iter().sum()).collect();
        }
        assert_eq!(got.to_bits(), level[0].to_bits(), "{len} elements");
    }
    assert_eq!(sum(&[]).to_bits(), 0);
    assert_eq!(sum(&[-0.0; 5]).to_bits(), (-0.0f32).to_bits());
}

#[test]
fn the_sums_of_pieces_cut_at_any_power_of_two_add_up_to_the_same_bits() {
    let x = mixed(20_011);
    for piece in [64, 1024, 8192] {
        assert_eq!(sum(&Vec::from_iter(x.chunks(piece).map(sum))).to_bits(), sum(&x).to_bits());
    }
}

fn norm<T: Typed>(x: &[T]) -> T {
    let sums = reduce(&[x], &[SUM; 3], |b, x| b.scaled_squares(x[0]).to_vec());
    map(&Vec::from_iter(sums.chunks(1)), |b, sums| b.norm_from_sums([sums[0], sums[1], sums[2]]))[0]
}

#[test]
fn norms_neither_overflow_nor_underflow() {
    // Every scale, so that the two sides of the triangle straddle each boundary between ranges.
    let mut unit = f32::from_bits(1);
    while (unit * 13.0).is_finite() {
        assert_eq!(norm(&[unit * 5.0, unit * -12.0, 0.0]), unit * 13.0);
        unit *= 2.0;
    }
    let mut unit = f64::from_bits(1);
    while (unit * 13.0).is_finite() {
        assert_eq!(norm(&[unit * 5.0, unit * -12.0, 0.0]), unit * 13.0);
        unit *= 2.0;
    }
    assert_eq!(norm::<f64>(&[]), 0.0);
    assert_eq!(norm(&[1e-300, f64::NEG_INFINITY, 1.0]), f64::INFINITY);
    assert!(norm(&[1e300, f64::NAN]).is_nan() && norm(&[1e-300, f64::NAN]).is_nan());
}

#[test]
fn a_compensated_dot_has_twice_the_precision() {
    let dot = |x: &[f32], y: &[f32]| {
        let parts = reduce(&[x, y], &[Reducer::CompensatedSum], |b, x| {
            b.exact_product(x[0], x[1]).to_vec()
        });
        map::<_, f32>(&[&parts[..1], &parts[1..]], |b, x| b.compensated_total(x[0], x[1]))[0]
    };
    // (2^12 + 1)(2^12 + 1) needs 25 bits.
    assert_eq!(dot(&[4097.0, 0.25, -4096.0], &[4097.0, 1.0, 4098.0]), 1.25);
    let (x, y) = (mixed(5000), &mixed(5001)[1..]);
    let exact: f64 = x.iter().zip(y).map(|(&x, &y)| f64::from(x) * f64::from(y)).sum();
    assert_eq!(dot(&x, y), exact as f32);
    assert_eq!(dot(&[1.0, f32::INFINITY], &[1.0, 2.0]), f32::INFINITY);
}

#[test]
fn a_long_single_precision_scan_does_not_drift() {
    let (len, ending) = (100_000, Ending::Scan { combine: Combine::Sum, inclusive: true });
    let case = case_of(&[Data::from_slice(&vec![0.1f32; len])], ending, |_, x| x.to_vec());
    let exact = Vec::from_iter((1..=len).map(|n| (n as f64 * f64::from(0.1f32)) as f32));
    assert!(outputs_of(&case)[0].to_vec::<f32>() == exact);
}
