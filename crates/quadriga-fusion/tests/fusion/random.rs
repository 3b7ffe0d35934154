//! The random streams.

use quadriga_fusion::{Builder, Type, Value};

use crate::elementwise::map;

const DRAWS: u64 = 30_000;

fn draw(ty: Type, recipe: fn(&mut Builder, Type, Value, Value) -> Value) -> Vec<f64> {
    map(&[&Vec::from_iter(0..DRAWS)], |b, counter| {
        let key = b.constant(2026u64);
        let x = recipe(b, ty, key, counter[0]);
        b.cast(Type::F64, x)
    })
}

/// Kolmogorov and Smirnov's test, which a true sample fails once in a thousand.
fn assert_follows(mut sample: Vec<f64>, distribution: fn(f64) -> f64) {
    sample.sort_by(f64::total_cmp);
    let n = sample.len() as f64;
    let gaps =
        sample.iter().enumerate().map(|(i, &x)| (distribution(x) - (i as f64 + 0.5) / n).abs());
    let widest = gaps.max_by(f64::total_cmp).unwrap();
    assert!(widest < 1.95 / n.sqrt(), "the distributions differ by {widest}");
}

#[test]
fn random_bits_give_the_published_answer_of_philox() {
    let bits: Vec<u64> = map(&[&[0u64]], |b, zero| b.random_bits(zero[0], zero[0]));
    assert_eq!(bits, [0xe169_c58d_6627_e8d5]);
}

#[test]
fn uniform_and_normal_numbers_follow_their_distributions() {
    for ty in [Type::F32, Type::F64] {
        let uniform = draw(ty, Builder::uniform);
        assert!(uniform.iter().all(|x| (0.0..1.0).contains(x)));
        assert_follows(uniform, |x| x);
        assert_follows(draw(ty, Builder::normal), |x| pxfm::f_erfc(-x / 2f64.sqrt()) / 2.0);
    }
}

#[test]
fn a_normal_number_is_box_and_mullers_to_rounding() {
    let radial: Vec<f64> =
        map(&[&Vec::from_iter((0..DRAWS).map(|counter| !counter))], |b, counter| {
            let key = b.constant(2026u64);
            b.uniform(Type::F64, key, counter[0])
        });
    let (angular, normal) = (draw(Type::F64, Builder::uniform), draw(Type::F64, Builder::normal));
    for ((u, v), got) in radial.into_iter().zip(angular).zip(normal) {
        let radius = (-2.0 * (u + f64::EPSILON / 2.0).ln()).sqrt();
        let wanted = radius * ((v - 0.5) * std::f64::consts::PI).sin();
        assert!((got - wanted).abs() <= 1e-15 * wanted.abs(), "{got} is not {wanted}");
    }
}
