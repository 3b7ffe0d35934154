//! Each kind of plan, on lengths that a cramped tuning makes long, with its number of kernels.

use quadriga_fft::Form::{self, *};
use quadriga_fft::Precision::{self, *};
use quadriga_fft::Transform;
use quadriga_fusion::{Access, Binary, Builder, Ending, Layout, Pass, Type, Unary};

use super::case::noise;
use super::{Bench, CRAMPED, Case};

/// Two rows.
pub fn rows(precision: Precision, form: Form, len: usize) -> Case {
    Case::dense(precision, form, &[2, len], &[1])
}

/// The same transform, written over its input.
pub fn in_place(mut case: Case) -> Case {
    case.transform.store.outputs[0].buffer = 0;
    case
}

/// The transform, a product with a filter that the first axis shares, and the way back.
pub fn filtered(mut case: Case) -> Case {
    let transform = &mut case.transform;
    let (ty, shape, mut builder) =
        (transform.precision.complex(), transform.spectrum_shape(), Builder::new());
    let (spectrum, filter) = (builder.load(0, ty), builder.load(1, ty));
    let product = builder.binary(Binary::Mul, spectrum, filter);
    let mut layout = Layout::row_major(&shape);
    case.buffers.push(noise(ty, std::mem::take(&mut layout.strides[0]) as usize));
    let loads = vec![Access { buffer: 2, layout }; 2];
    transform.middle =
        Some(Pass { loads, ..Pass::new(builder.finish(&[product]), &shape, Ending::Store) });
    let (ty, shape) = (transform.output_type(), &transform.shape);
    transform.store = Transform::plain_store(ty, shape, Access::row_major(1, shape));
    case.buffers[1] = case.buffers[0].clone();
    case
}

#[test]
fn a_long_line_takes_a_sweep_for_each_digit() {
    let mut bench = Bench::tuned(CRAMPED);
    assert_eq!(bench.launches(&in_place(Case::dense(Double, Complex, &[17 * 16 * 15], &[0]))), 3);
}

#[test]
fn long_real_lines_take_no_extra_sweep() {
    let mut bench = Bench::tuned(CRAMPED);
    assert_eq!(bench.launches(&rows(Single, RealToComplex, 15 * 15)), 2);
    assert_eq!(bench.launches(&rows(Single, ComplexToReal, 18 * 18)), 2);
}

#[test]
fn a_prime_beyond_a_group_is_a_convolution_of_three_sweeps() {
    assert_eq!(Bench::tuned(CRAMPED).launches(&Case::dense(Single, RealToComplex, &[83], &[0])), 3);
}

#[test]
fn axes_that_follow_one_another_share_sweeps() {
    assert_eq!(Bench::new().launches(&Case::dense(Double, Complex, &[3, 4, 6, 10], &[1, 3, 2])), 1);
    assert_eq!(
        Bench::tuned(CRAMPED).launches(&Case::dense(Single, Complex, &[6, 12, 32], &[0, 1, 2])),
        2
    );
}

#[test]
fn filtering_is_one_kernel() {
    let mut bench = Bench::new();
    assert_eq!(bench.launches(&in_place(filtered(rows(Single, Complex, 1024)))), 1);
    assert_eq!(bench.launches(&filtered(rows(Double, RealToComplex, 120))), 1);
}

/// The magnitudes of a long line where a mask holds.
pub fn masked_magnitudes() -> Case {
    let (mut case, mut builder) = (rows(Single, Complex, 160), Builder::new());
    let (value, mask) = (builder.load(0, Type::C32), builder.load(1, Type::Bool));
    let (magnitude, zero) = (builder.unary(Unary::Abs, value), builder.constant(0f32));
    let result = builder.select(mask, magnitude, zero);
    case.transform.store.formula = builder.finish(&[result]);
    case.transform.store.loads.push(Access::row_major(2, &[2, 160]));
    case.buffers[1] = noise(Type::F32, 320);
    case.buffers.push(noise(Type::Bool, 320));
    case
}

#[test]
fn a_row_of_nans_spoils_no_other() {
    let mut case = rows(Single, RealToComplex, 15);
    case.buffers[0].set(0, f32::NAN.into());
    let found = Bench::new().run(&case).unwrap()[1].to_vec::<quadriga_core::C32>();
    assert!(found[..8].iter().all(|it| it.is_nan()) && found[8..].iter().all(|it| it.is_finite()));
}

/// A negative zero there would turn an angle of π into -π.
#[test]
fn the_ends_of_a_half_spectrum_have_a_positive_zero_as_imaginary_part() {
    let mut bench = Bench::new();
    for len in [2, 6, 256] {
        let found = bench.run(&rows(Single, RealToComplex, len)).unwrap();
        for row in found[1].to_vec::<quadriga_core::C32>().chunks(len / 2 + 1) {
            assert_eq!([row[0], row[len / 2]].map(|end| end.im.to_bits()), [0, 0], "{len}");
        }
    }
}

#[test]
fn other_batches_and_scales_share_a_program() {
    let mut bench = Bench::new();
    for (batch, scale) in [(2, 0.5), (300, 0.25)] {
        let mut case = Case::dense(Single, Complex, &[batch, 12], &[1]);
        case.transform.scale = scale;
        bench.check(&case);
    }
    assert_eq!(bench.context.builds(), 1);
}
