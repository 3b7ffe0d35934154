//! Convolution and correlation, against direct sums.

use quadriga::array::Inexact;
use quadriga::fft::{self, Mode};
use quadriga::{Array, C32, C64, Scalar};

use super::conventions::assert_refused;
use super::{assert_alike, assert_close, noise, values};
use crate::arrays::cores;

/// Of matrices, by the definition, with SciPy's parts.
fn direct<T: Inexact + Scalar>(a: &Array<T>, b: &Array<T>, mode: Mode) -> Vec<C64> {
    let kept = |axis: usize| {
        let (n, m) = (a.shape()[axis], b.shape()[axis]);
        let len = match mode {
            Mode::Full => n + m - 1,
            Mode::Same => n,
            _ => n.abs_diff(m) + 1,
        };
        let start = (n + m - 1 - len) / 2;
        start..start + len
    };
    let (rows, cols, widths) = (kept(0), kept(1), [a, b].map(|x| x.shape()[1]));
    let (mut sums, taps) = (vec![C64::ZERO; rows.len() * cols.len()], values(b));
    for (i, x) in values(a).into_iter().enumerate() {
        for (j, tap) in taps.iter().enumerate() {
            let (row, col) = (i / widths[0] + j / widths[1], i % widths[0] + j % widths[1]);
            if rows.contains(&row) && cols.contains(&col) {
                sums[(row - rows.start) * cols.len() + col - cols.start] += x * tap;
            }
        }
    }
    sums
}

fn check<T: Inexact + Scalar>(first: [usize; 2], second: [usize; 2]) {
    let runtime = &cores();
    let (a, b) = (&noise::<T>(runtime, &first, 1), &noise::<T>(runtime, &second, 2));
    let mirrored = b.slice(quadriga::s![..;-1, ..;-1]).conj();
    for mode in [Mode::Full, Mode::Same, Mode::Valid] {
        assert_close(&fft::convolve(a, b, mode), &direct(a, b, mode));
        assert_close(&fft::correlate(a, b, mode), &direct(a, &mirrored, mode));
    }
}

#[test]
fn every_mode_matches_the_direct_sum() {
    for (first, second) in [
        ([1, 20], [1, 5]),
        ([1, 6], [1, 31]),
        ([1, 9], [1, 9]),
        ([13, 17], [4, 6]),
        ([3, 4], [8, 11]),
        ([12, 1], [5, 7]),
        ([1, 1], [3, 2]),
    ] {
        check::<f64>(first, second);
        check::<C32>(first, second);
    }
}

#[test]
fn large_convolutions_match_the_direct_sum() {
    check::<f64>([300, 310], [2, 3]);
}

#[test]
fn a_long_signal_is_filtered_window_by_window() {
    check::<f64>([1, 17_000], [1, 258]);
    check::<C32>([1, 5], [1, 9001]);
    check::<f64>([9000, 3], [4, 1]);

    let runtime = &cores();
    let (signal, taps) = (noise::<f32>(runtime, &[20_000], 1), noise::<f32>(runtime, &[9], 2));
    signal.set(0, f32::NAN).unwrap();
    let filtered = fft::convolve(signal, taps, Mode::Same);
    assert!(filtered.slice(quadriga::s![1024..]).is_finite().all().item().unwrap());
}

#[test]
fn along_chosen_axes_the_others_broadcast() {
    let runtime = &cores();
    let (signals, taps) = (noise::<f32>(runtime, &[3, 40], 1), noise::<f32>(runtime, &[3, 7], 2));
    let each = fft::convolve_axis(&signals, &taps, Mode::Same, -1);
    let shared = fft::correlate_axis(signals.t(), taps.row(0).insert_axis(1), Mode::Valid, 0);
    for at in 0..3 {
        assert_alike(&each.row(at), &fft::convolve(signals.row(at), taps.row(at), Mode::Same));
        assert_alike(
            &shared.column(at),
            &fft::correlate(signals.row(at), taps.row(0), Mode::Valid),
        );
    }
}

#[test]
fn shapes_that_do_not_convolve_are_refused() {
    let runtime = &cores();
    let ones = |shape: &[usize]| Array::<f64>::ones(runtime, shape);
    assert_refused(
        fft::convolve(ones(&[4]), ones(&[2, 2]), Mode::Full),
        "cannot convolve arrays of shapes [4] and [2, 2]: they must have equally many axes",
    );
    assert_refused(
        fft::correlate(ones(&[4, 2]), ones(&[3, 3]), Mode::Valid),
        "cannot correlate arrays of shapes [4, 2] and [3, 3]: for the valid part",
    );
    assert_refused(
        fft::convolve_axis(ones(&[4, 2]), ones(&[3, 3]), Mode::Full, 1),
        "cannot convolve arrays of shapes [4, 2] and [3, 3]: axis 0 does not broadcast",
    );
    assert_refused(
        fft::convolve(ones(&[4]), ones(&[0]), Mode::Same),
        "cannot convolve arrays of shapes [4] and [0]: axis 0 is empty",
    );
}
