//! The reference itself, against known values.

use std::f64::consts::TAU;

use quadriga_core::C64;
use quadriga_fft::Direction;
use quadriga_fft::reference::{exact, relative_error, rounded, transform};

#[test]
fn an_impulse_gives_the_roots_of_unity() {
    for len in [2, 12, 17, 64] {
        let mut values = vec![exact(C64::ZERO); len];
        values[1] = exact(C64::ONE);
        transform(&mut values, &[len], &[0], Direction::Forward);
        let roots = (0..len).map(|index| C64::cis(-TAU * index as f64 / len as f64));
        assert!(relative_error(&Vec::from_iter(roots), &values) < 1e-15);
    }
}

#[test]
fn a_round_trip_keeps_28_digits() {
    let (mut random, shape) = (fastrand::Rng::with_seed(1), [16, 3, 29]);
    let start = Vec::from_iter((0..16 * 3 * 29).map(|_| exact(C64::new(random.f64(), 1.0))));
    let mut values = start.clone();
    transform(&mut values, &shape, &[0, 2], Direction::Forward);
    transform(&mut values, &shape, &[2, 0], Direction::Inverse);
    let points = exact(C64::from(16.0 * 29.0));
    for (value, start) in values.iter().zip(&start) {
        assert!(rounded(value / points - start).norm() < 1e-28);
    }
}
