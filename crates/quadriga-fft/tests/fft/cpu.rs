//! Transforms on one core. Formulas, padding and stages are tested through arrays.

use quadriga_core::{C32, C64, Scalar};
use quadriga_fft::cpu::{self, Stage};
use quadriga_fft::reference::{self, Exact, error_bound, exact, relative_error};
use quadriga_fft::{Direction, Form, Precision, Transform};
use quadriga_fusion::cpu::Buffer;
use quadriga_fusion::{Layout, Typed};

/// Numbers that both precisions hold exactly.
fn noise(len: usize, seed: u64) -> Vec<C64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut part = || f64::from(rng.f32() - 0.5);
    (0..len).map(|_| C64::new(part(), part())).collect()
}

fn run_as<I: Scalar + Typed, O: Scalar + Typed>(transform: &Transform, input: &[C64]) -> Vec<C64> {
    let input: Vec<I> = input.iter().map(|&z| I::from_c64(z)).collect();
    let mut output = vec![O::from_f64(f64::NAN); transform.output_shape().iter().product()];
    cpu::run(transform, &mut [Buffer::read(&input), Buffer::write(&mut output)]).unwrap();
    output.into_iter().map(O::to_c64).collect()
}

fn run(transform: &Transform, input: &[C64]) -> Vec<C64> {
    let run = match (transform.precision, transform.form) {
        (Precision::Single, Form::Complex) => run_as::<C32, C32>,
        (Precision::Single, Form::RealToComplex) => run_as::<f32, C32>,
        (Precision::Single, Form::ComplexToReal) => run_as::<C32, f32>,
        (Precision::Double, Form::Complex) => run_as::<C64, C64>,
        (Precision::Double, Form::RealToComplex) => run_as::<f64, C64>,
        (Precision::Double, Form::ComplexToReal) => run_as::<C64, f64>,
    };
    run(transform, input)
}

/// The complex signal that `input` stands for.
fn signal(form: Form, input: &[C64], len: usize) -> Vec<Exact> {
    let point = |at: usize| match form {
        Form::Complex => input[at],
        Form::ComplexToReal if 2 * at > len => input[len - at].conj(),
        Form::ComplexToReal if !(2 * at).is_multiple_of(len) => input[at],
        Form::RealToComplex | Form::ComplexToReal => input[at].re.into(),
    };
    (0..len).map(point).map(exact).collect()
}

#[test]
fn every_length_to_512_is_within_the_bound() {
    for len in 1..=512 {
        let input = noise(len, len as u64);
        for form in [Form::Complex, Form::RealToComplex, Form::ComplexToReal] {
            let mut expected = signal(form, &input, len);
            reference::transform(&mut expected, &[len], &[0], Direction::Forward);
            for direction in [Direction::Forward, Direction::Inverse] {
                for precision in [Precision::Single, Precision::Double] {
                    let transform = Transform::new(precision, form, direction, &[len], &[0]);
                    let found = run(&transform, &input);
                    let error = relative_error(&found, &expected[..found.len()]);
                    // rustfft needs no allowance for Bluestein's method.
                    let bound = error_bound(precision, len as f64);
                    assert!(error <= bound, "{len} {form:?} {direction:?}: {error:e} > {bound:e}");
                }
                // The inverse has the same points in the opposite order.
                expected[1..].reverse();
            }
        }
    }
}

#[test]
fn writing_past_the_cache_gives_the_same_bits_and_spares_the_gaps() {
    let (shape, pitch) = ([37, 301], 307);
    let input: Vec<C32> = noise(37 * 301, 1).into_iter().map(C32::from_c64).collect();
    for axes in [&[0][..], &[1], &[0, 1]] {
        let mut transform =
            Transform::new(Precision::Single, Form::Complex, Direction::Forward, &shape, axes);
        let dense = run(&transform, &Vec::from_iter(input.iter().map(|z| z.to_c64())));
        transform.store.outputs[0].layout = Layout::new(3, &[pitch as i64, 1]);
        let mut output = vec![C32::I; 37 * pitch];
        let stage = Stage { bypasses_cache: true, ..Stage::default() };
        cpu::run_stage(&transform, stage, &mut [Buffer::read(&input), Buffer::write(&mut output)])
            .unwrap();
        for (row, expected) in output.chunks(pitch).zip(dense.chunks(301)) {
            assert!(row[3..304].iter().map(|z| z.to_c64()).eq(expected.iter().copied()));
            assert_eq!([&row[..3], &row[304..]], [[C32::I; 3]; 2]);
        }
    }
}

#[test]
fn a_transform_that_leaves_its_buffers_is_refused() {
    let transform =
        Transform::new(Precision::Single, Form::Complex, Direction::Forward, &[8], &[0]);
    let (input, mut output) = ([C32::ONE; 8], [C32::ZERO; 7]);
    let error = cpu::run(&transform, &mut [Buffer::read(&input), Buffer::write(&mut output)]);
    assert!(error.unwrap_err().to_string().contains("which has 7"));
    assert_eq!(output, [C32::ZERO; 7]);
}
