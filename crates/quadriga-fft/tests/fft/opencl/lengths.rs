//! Every radix and method, with the tunings of real devices.

use quadriga_fft::Form::{self, *};
use quadriga_fft::Precision::{self, *};
use quadriga_fft::opencl::Tuning;

use super::{Bench, Case, range_from};

/// Each form in each precision.
fn all_kinds() -> impl Iterator<Item = (Precision, Form)> {
    let forms = |precision| [Complex, RealToComplex, ComplexToReal].map(|form| (precision, form));
    [Single, Double].into_iter().flat_map(forms)
}

/// `QUADRIGA_TEST_LENGTHS`, such as `1..513`, replaces the choice with all kinds of those lengths.
#[test]
fn lines_of_each_radix_and_method_match_the_reference() {
    let chosen = vec![
        (1, (Single, Complex)),
        (2, (Double, RealToComplex)),
        (1000, (Double, Complex)),
        (7 * 11 * 13, (Single, RealToComplex)),
        (9 * 6 * 2, (Double, ComplexToReal)),
        (1009, (Single, Complex)),
        (149, (Double, Complex)),
    ];
    let every = |len| all_kinds().map(move |kind| (len, kind));
    let cases =
        range_from("QUADRIGA_TEST_LENGTHS").map_or(chosen, |all| all.flat_map(every).collect());
    let mut bench = Bench::new();
    for (len, (precision, form)) in cases {
        bench.check(&Case::dense(precision, form, &[67, len], &[1]));
    }
}

/// `QUADRIGA_TEST_SHAPES`, such as `1048576,4096x4096`, replaces the choice with all kinds of those.
#[test]
fn whole_arrays_match_the_reference() {
    let parse = |shape: &str| Vec::from_iter(shape.split('x').map(|len| len.parse().unwrap()));
    let every = |shape| all_kinds().map(move |kind| (parse(shape), kind));
    let given = std::env::var("QUADRIGA_TEST_SHAPES");
    let chosen =
        vec![(vec![1 << 15], (Single, Complex)), (vec![6, 8, 10], (Double, ComplexToReal))];
    let cases = given.as_ref().map_or(chosen, |all| all.split(',').flat_map(every).collect());
    // The reference takes half a minute for 2^24 points.
    std::thread::scope(|scope| {
        for (shape, (precision, form)) in cases {
            let (axes, mut bench) = (Vec::from_iter(0..shape.len()), Bench::new());
            scope.spawn(move || bench.check(&Case::dense(precision, form, &shape, &axes)));
        }
    });
}

#[test]
fn the_largest_groups_of_an_nvidia_chip_match_the_reference() {
    let mut bench = Bench::tuned(Tuning::NVIDIA);
    assert_eq!(bench.launches(&Case::dense(Single, Complex, &[128, 128], &[0, 1])), 1);
    assert_eq!(bench.launches(&Case::dense(Single, Complex, &[4096, 5], &[0])), 1);
    assert_eq!(bench.launches(&Case::dense(Single, RealToComplex, &[7, 1000], &[1])), 1);
}
