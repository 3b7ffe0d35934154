//! Mistakes that other libraries have shipped, at a small size and at one beyond a work-group.

use std::f64::consts::TAU;

use quadriga::fft::erased::Kind;
use quadriga::fft::{self, Norm, Options};
use quadriga::{Array, C64, Runtime};

use super::oracle::Dense;
use super::{assert_alike, assert_close, distance, noise, values};
use crate::arrays::{cores, device};

fn workers() -> [Runtime; 2] {
    [cores(), device()]
}

fn complex<const N: usize>(parts: [(f64, f64); N]) -> [C64; N] {
    parts.map(|(re, im)| C64::new(re, im))
}

#[test]
fn a_prime_length_is_transformed() {
    for runtime in &workers() {
        for len in [2, 17, 149, 257, 1031] {
            let impulse = Array::from_vec(
                runtime,
                (0..len).map(|at| C64::from(f64::from(at == 1))).collect(),
            );
            let roots = (0..len).map(|k| C64::cis(-TAU * f64::from(k) / f64::from(len)));
            assert_close(&fft::fft(impulse), &Vec::from_iter(roots));
        }
    }
}

#[test]
fn an_odd_real_length_goes_there_and_back() {
    for runtime in &workers() {
        let x = Array::from_vec(runtime, vec![1.0, 2.0, 3.0, 4.0, 5.0]);
        let spectrum = fft::rfft(&x);
        let expected = complex([(15.0, 0.0), (-2.5, 3.440954801), (-2.5, 0.812299241)]);
        assert!(distance(&values(&spectrum), &expected) < 1e-10);
        assert_alike(&Options::new().lengths(5).irfft(&spectrum), &x);

        let x = noise::<f32>(runtime, &[1125], 1);
        let spectrum = fft::rfft(&x);
        assert_close(
            &spectrum,
            &Dense::of(&x).transformed(Kind::Rfft, &[(0, 1125)], Norm::Backward).values,
        );
        assert_alike(&Options::new().lengths(1125).irfft(&spectrum), &x);
    }
}

#[test]
fn a_real_inverse_leaves_its_input_alone() {
    for runtime in &workers() {
        let given =
            complex([(36.0, 0.0), (-4.0, 4.0), (-4.0, 0.0), (-16.0, 0.0), (0.0, 0.0), (0.0, 0.0)]);
        let spectrum = Array::from_shape_vec(runtime, [2, 3], given.to_vec());
        let expected = Array::from_rows(runtime, &[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]);
        assert_alike(&fft::irfft2(&spectrum), &expected);
        assert_eq!(spectrum.to_vec().unwrap(), given);

        let spectrum = noise::<C64>(runtime, &[2, 1025], 2);
        let before = Dense::of(&spectrum);
        let expected =
            before.clone().transformed(Kind::Irfft, &[(0, 2), (1, 2048)], Norm::Backward);
        assert_close(&fft::irfft2(&spectrum), &expected.values);
        // A sum is computed where the transform ran, and so sees that copy.
        assert_eq!(values(&(&spectrum + 0.0)), before.values);
    }
}

#[test]
fn a_real_transform_runs_down_columns() {
    let down = Options::new().axes(0);
    for runtime in &workers() {
        let x = Array::from_rows(runtime, &[[1.0, 5.0], [2.0, 0.0], [3.0, -1.0], [4.0, 2.0]]);
        let expected = [(10.0, 0.0), (6.0, 0.0), (-2.0, 2.0), (6.0, 2.0), (-2.0, 0.0), (2.0, 0.0)];
        assert_close(&down.rfft(x), &complex(expected));

        let x = noise::<f32>(runtime, &[2048, 3], 3);
        let expected = Dense::of(&x).transformed(Kind::Rfft, &[(0, 2048)], Norm::Backward);
        assert_close(&down.rfft(x), &expected.values);
    }
}
