//! NumPy's defaults, edge cases, frequencies and shifts, and what is refused.

use quadriga::array::Entry;
use quadriga::fft::{self, Norm, Options};
use quadriga::{Array, C32, C64, s};

use super::{assert_alike, assert_close, noise};
use crate::arrays::cores;

#[test]
fn each_name_has_numpys_default_axes() {
    let runtime = &cores();
    let (x, z) = (&noise::<f64>(runtime, &[3, 4, 5], 1), &noise::<C64>(runtime, &[3, 4, 5], 2));
    let along = |axes: &[i32]| Options::new().axes(axes);
    let (last, two, all) = (along(&[2]), along(&[1, 2]), along(&[0, 1, 2]));
    for (found, expected) in [
        (fft::fft(z), last.fft(z)),
        (fft::fft2(z), two.fft(z)),
        (fft::fftn(x), all.fft(x.cast::<C64>())),
        (fft::ifft(z), last.ifft(z)),
        (fft::ifft2(z), two.ifft(z)),
        (fft::ifftn(z), all.ifft(z)),
        (fft::ifftn(z), along(&[0]).all_axes().ifft(z)),
        (fft::rfft(x), fft::fft(x).slice(s![.., .., ..3])),
        (fft::rfft2(x), two.rfft(x)),
        (fft::rfftn(x), all.rfft(x)),
        (fft::ihfft(x), fft::ifft(x).slice(s![.., .., ..3])),
        (Options::new().lengths([6, 2]).fft(z), two.clone().lengths([6, 2]).fft(z)),
    ] {
        assert_alike(&found, &expected);
    }
    assert_alike(&fft::irfft(z), &last.clone().lengths(8).irfft(z));
    assert_alike(&fft::irfft2(z), &two.lengths([4, 8]).irfft(z));
    assert_alike(&fft::irfftn(z), &all.lengths([3, 4, 8]).irfft(z));
    assert_alike(&fft::hfft(z), &(fft::irfft(z.conj()) * 8.0));
}

#[test]
fn the_normalisations_scale_as_numpys() {
    let ones = &Array::<f32>::ones(&cores(), 4);
    for (norm, there, back) in
        [(Norm::Backward, 4.0, 1.0), (Norm::Ortho, 2.0, 2.0), (Norm::Forward, 1.0, 4.0)]
    {
        let options = Options::new().norm(norm);
        assert_close(&options.fft(ones), &[there, 0.0, 0.0, 0.0].map(C64::from));
        assert_close(&options.ifft(ones), &[back, 0.0, 0.0, 0.0].map(C64::from));
    }
}

#[test]
fn empty_arrays_and_no_axes_give_numpys_results() {
    let runtime = &cores();
    let no_lines = fft::rfft(Array::<f32>::zeros(runtime, [0, 6]));
    assert_eq!((no_lines.shape(), no_lines.to_vec().unwrap()), (&[0, 4][..], vec![]));
    let all_padding = Options::new().lengths(3).fft(Array::<C32>::zeros(runtime, [2, 0]));
    assert_eq!(all_padding.to_vec().unwrap(), [C32::ZERO; 6]);
    assert_eq!(fft::fftn(Array::scalar(runtime, 2.0)).item().unwrap(), C64::from(2.0));
    let one = Array::from_vec(runtime, vec![C64::new(3.0, 4.0)]);
    assert_eq!(Options::new().lengths(1).irfft(&one).to_vec().unwrap(), [3.0]);
    assert_eq!(fft::fftshift(&no_lines).check().unwrap().shape(), [0, 4]);
}

#[test]
fn a_real_inverse_ignores_the_imaginary_parts_at_the_ends_at_any_length() {
    let runtime = &cores();
    // One block, two factors with an even and an odd second, an odd length, and a chirp.
    for len in [16, 300 * 320, 270 * 273, 273 * 275, 2 * 32_771] {
        let mut spectrum = vec![C64::ZERO; len / 2 + 1];
        let last = if len % 2 == 0 { C64::new(1.0, f64::INFINITY) } else { C64::ZERO };
        (spectrum[0], spectrum[len / 2]) = (C64::new(3.0, f64::NAN), last);
        let options = Options::new().lengths(len).norm(Norm::Forward);
        let expected = (0..len).map(|at| C64::from(3.0 + [last.re, -last.re][at % 2]));
        assert_close(&options.irfft(Array::from_vec(runtime, spectrum)), &Vec::from_iter(expected));
    }
}

#[test]
fn frequencies_and_shifts_are_numpys() {
    let runtime = &cores();
    let listed = |array: Array<f64>| array.to_vec().unwrap();
    assert_eq!(listed(fft::fftfreq(runtime, 4, 0.25)), [0.0, 1.0, -2.0, -1.0]);
    assert_eq!(listed(fft::fftfreq(runtime, 5, 0.1)), [0.0, 2.0, 4.0, -4.0, -2.0]);
    assert_eq!(listed(fft::rfftfreq(runtime, 4, 0.25)), [0.0, 1.0, 2.0]);
    assert_eq!(listed(fft::rfftfreq(runtime, 5, 0.1)), [0.0, 2.0, 4.0]);
    assert_eq!(listed(fft::fftshift(fft::fftfreq(runtime, 5, 0.2))), [-2.0, -1.0, 0.0, 1.0, 2.0]);

    let a = Array::arange(runtime, 0, 6, 1).reshape([2, 3]);
    assert_eq!(fft::fftshift(&a).to_vec().unwrap(), [5, 3, 4, 2, 0, 1]);
    assert_eq!(fft::fftshift_axis(&a, -1).to_vec().unwrap(), [2, 0, 1, 5, 3, 4]);
    assert_eq!(fft::ifftshift_axis(&a, 1).to_vec().unwrap(), [1, 2, 0, 4, 5, 3]);
    let many = Array::arange(runtime, 0, 180, 1).reshape([3, 1, 2, 5, 2, 3]);
    assert_eq!(fft::fftshift(&many).get([1, 0, 1, 2, 1, 1]).unwrap(), 0);
    assert_eq!(fft::ifftshift(fft::fftshift(&many)).to_vec().unwrap(), many.to_vec().unwrap());

    let lengths = [0, 1, 11, 1009, usize::MAX];
    assert_eq!(lengths.map(fft::next_fast_len), [0, 1, 12, 1024, usize::MAX]);
}

#[track_caller]
pub fn assert_refused<T: Entry>(array: Array<T>, expected: &str) {
    let message = array.to_vec().unwrap_err().to_string();
    let here = std::panic::Location::caller();
    assert!(message.starts_with(expected), "{message}");
    assert!(message.contains(&format!("(at {}:", here.file())), "{message}");
}

#[test]
fn a_refusal_names_the_operation_the_shape_and_the_line() {
    let runtime = &cores();
    let (x, new) = (&Array::<f32>::ones(runtime, [3, 1]), Options::new);
    let of_x = |name: &str, why: &str| {
        format!("cannot take the {name} of an array of shape [3, 1]: {why}")
    };
    assert_refused(new().axes(2).fft(x), &of_x("fft", "it has no axis 2"));
    assert_refused(new().axes([0, -2]).ifft(x), &of_x("ifft", "[0, -2] names an axis twice"));
    assert_refused(
        new().axes(0).lengths([2, 2]).rfft(x),
        &of_x("rfft", "the lengths [2, 2] do not match"),
    );
    assert_refused(new().lengths(0).fft(x), &of_x("fft", "it would have no points along axis 1"));
    assert_refused(fft::irfft2(x), &of_x("irfft2", "it would have no points along axis 1"));
    assert_refused(
        new().axes([0usize; 0]).rfft(x),
        &of_x("rfft", "a real transform needs an axis"),
    );
    assert_refused(
        fft::fft2(x.flatten()),
        "cannot take the fft2 of an array of shape [3]: it has no axis -2",
    );
    assert_refused(
        new().lengths(usize::MAX).fft(x),
        "the shape [3, 18446744073709551615] is too large",
    );
    assert_refused(
        fft::fftshift_axis(x, 5),
        "cannot shift an array of shape [3, 1]: it has no axis 5",
    );
    assert_refused(fft::fftfreq::<f32>(runtime, 4, 0.0), "4 samples that are 0 apart have no");
    assert_refused(fft::fft(x + x.t().slice(s![.., ..2]).t()), "cannot add arrays of shapes");

    // The second length is prime, and only its first points are asked for.
    let vast = |len: usize| new().lengths(len).fft(x);
    let first_points = vast((1 << 45) - 55).slice(s![.., ..2]).clone();
    for vast in [vast(1 << 45), first_points] {
        let message = vast.to_vec().unwrap_err().to_string();
        assert!(message.contains("of host memory"), "{message}");
    }
}
