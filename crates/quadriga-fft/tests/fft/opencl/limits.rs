//! Transforms that are refused, and devices that allow little.

use quadriga_fft::Form::*;
use quadriga_fft::Precision::*;
use quadriga_fft::opencl::{self, scratch_len};
use quadriga_fusion::{Binary, Builder, Literal, Type};
use quadriga_opencl::simulated::Simulator;
use quadriga_opencl::test_device;

use super::paths::{in_place, rows};
use super::{Bench, CRAMPED, Case};

#[test]
fn a_faulty_transform_is_refused_with_its_cause() {
    let mut bench = Bench::new();
    let mut refusal = |spoil: fn(&mut Case)| {
        let mut case = rows(Single, Complex, 8);
        spoil(&mut case);
        bench.run(&case).unwrap_err().to_string()
    };
    assert!(refusal(|case| case.transform.axes.push(1)).contains("[1, 1] are not distinct axes"));
    assert!(
        refusal(|case| case.transform.store.shape[1] = 9).contains("store has the shape [2, 9]")
    );
    assert!(
        refusal(|case| case.transform.load.loads[0].layout.offset = 1)
            .contains("1 to 16 of buffer 0")
    );
    assert!(
        refusal(|case| case.transform.load.loads[0].buffer = 2).contains("not among the 2 given")
    );
    assert!(refusal(|case| case.transform.form = RealToComplex).contains("in its load"));
    let crowded = |case: &mut Case| {
        let (mut builder, count) = (Builder::new(), test_device().info().max_parameter_bytes / 8);
        let terms = Vec::from_iter((0..count).map(|slot| builder.scalar(slot, Type::C32)));
        let sum = terms.into_iter().reduce(|sum, term| builder.binary(Binary::Add, sum, term));
        case.transform.load.formula = builder.finish(&[sum.unwrap()]);
        case.transform.load.scalars = vec![Literal::number(Type::C32, 1.0); count];
    };
    assert!(refusal(crowded).contains("evaluate some of them first"));
}

#[test]
fn a_device_without_f64_refuses_it() {
    let mut bench = Bench::on(&Simulator::new(0).without_f64().device());
    let refusal = bench.run(&rows(Double, Complex, 8)).unwrap_err().to_string();
    assert!(refusal.contains("needs f64, which Simulated GPU"), "{refusal}");
}

#[test]
fn an_empty_batch_launches_nothing() {
    let mut bench = Bench::new();
    bench.check(&Case::dense(Single, Complex, &[0, 8], &[1]));
    assert_eq!(bench.stream.issued(), 0);
}

#[test]
fn a_batch_is_cut_so_that_its_scratch_fits_a_buffer() {
    let case = in_place(Case::dense(Single, Complex, &[67, 9], &[0]));
    let mut bench = Bench::on(&test_device().with_max_buffer(67 * 9 * 8));
    opencl::retune(&bench.context, CRAMPED);
    bench.check(&case);
}

#[test]
fn only_long_lines_in_place_and_real_results_need_scratch() {
    let plain = |form, shape: &[usize], axes: &[usize]| {
        quadriga_fft::Transform::new(Single, form, quadriga_fft::Direction::Forward, shape, axes)
    };
    assert_eq!(scratch_len(&plain(Complex, &[64, 1 << 20], &[1])), 0);
    assert_eq!(scratch_len(&plain(RealToComplex, &[256; 3], &[0, 1, 2])), 0);
    assert_eq!(scratch_len(&plain(ComplexToReal, &[64, 64], &[0, 1])), 64 * 33);
    let mut long = plain(Complex, &[1000, 1 << 20], &[1]);
    long.store.outputs[0].buffer = 0;
    assert!((1 << 20..=32 << 20).contains(&scratch_len(&long)));
}
