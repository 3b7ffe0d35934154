//! What becomes a part of a transform's task, and transforms that overwrite their input.

use quadriga::fft::{self, Options};
use quadriga::{Array, C32, C64, Runtime, s};

use super::{assert_alike, assert_close, noise, values};
use crate::arrays::{cores, tasks_of};

/// The same values, with nothing left to fuse.
fn stored<T: quadriga::array::Entry>(array: Array<T>) -> Array<T> {
    array.wait().unwrap();
    array
}

#[track_caller]
fn in_tasks<T: quadriga::array::Entry>(count: u64, runtime: &Runtime, array: Array<T>) -> Array<T> {
    assert_eq!(tasks_of(runtime, || array.wait().unwrap()), count);
    array
}

#[test]
fn formulas_before_between_and_after_are_one_task() {
    let runtime = &cores();
    let (x, h) = (&noise::<f64>(runtime, &[6, 40], 1), &noise::<C64>(runtime, &[21], 2));
    let window = || Array::<f64>::linspace(runtime, 0.0, 3.0, 40).sin();
    let spectrum = &stored(fft::rfft(stored(x * window())));

    let power = {
        let spectrum = fft::rfft(x * window());
        spectrum.re().powi(2) + spectrum.im().powi(2)
    };
    assert_alike(&in_tasks(1, runtime, power), &spectrum.abs().powi(2));
    let filtered = in_tasks(1, runtime, fft::irfft(fft::rfft(x * window()) * h) - x);
    assert_alike(&filtered, &(stored(fft::irfft(stored(spectrum * h))) - x));
    let lowest = fft::rfft(x * window()).slice(s![.., ..5]).abs();
    assert_alike(&in_tasks(1, runtime, lowest), &spectrum.slice(s![.., ..5]).abs());
    let picked = x.take(&Array::from_vec(runtime, vec![4, 0]), 0) * window();
    assert_alike(&in_tasks(1, runtime, fft::rfft(picked)), &spectrum.slice(s![..5;-4]));
    let full = fft::convolve_axis(x, x.slice(s![..1, ..7]), fft::Mode::Full, 1);
    assert_eq!(in_tasks(2, runtime, full).shape(), [6, 46]);
}

#[test]
fn a_transform_that_is_needed_again_is_stored() {
    let runtime = &cores();
    let x = &noise::<C32>(runtime, &[4, 4], 1);
    let expected = &stored(fft::fft(x));

    let spectrum = fft::fft(x);
    let (size, angle) = (spectrum.abs(), spectrum.arg());
    assert_alike(&in_tasks(2, runtime, size), &expected.abs());
    assert_alike(&in_tasks(1, runtime, angle), &expected.arg());

    let spectrum = fft::fft(x);
    for (tasks, scale) in [(1, 2.0), (2, 3.0), (1, 4.0), (1, 5.0)] {
        assert_alike(&in_tasks(tasks, runtime, &spectrum * scale), &(expected * scale));
    }
    let mixed = [fft::fft(x)].map(|spectrum| &spectrum + spectrum.t());
    assert_alike(&in_tasks(2, runtime, mixed[0].alias()), &(expected + expected.t()));
    let relative = [fft::fft(x)].map(|spectrum| &spectrum / spectrum.sum());
    assert_alike(&in_tasks(3, runtime, relative[0].alias()), &(expected / expected.sum()));
}

#[test]
fn a_transform_that_is_read_in_parts_runs_once() {
    let runtime = &cores();
    let x = &noise::<C32>(runtime, &[6, 8], 1);
    let flops = || runtime.statistics().submitted_flops;
    let expected = fft::fftshift(stored(fft::fft2(x)));
    let once = flops();
    let spectrum = fft::fftshift(fft::fft2(x));
    assert_eq!(flops(), 2.0 * once);
    let pending = fft::fft2(x).abs();
    let size = fft::fftshift(pending);
    assert!(flops() < 3.5 * once);
    assert_alike(&spectrum, &expected);
    assert_alike(&size, &expected.abs());
}

#[test]
fn only_the_opposite_transform_at_the_same_lengths_comes_back_in_one_task() {
    let runtime = &cores();
    let (x, new) = (&noise::<C64>(runtime, &[6, 6], 1), Options::new);
    let spectrum = &stored(fft::fft(x));
    assert_alike(&in_tasks(1, runtime, fft::ifft(fft::fft(x))), x);
    for back in [new().axes(0), new().lengths(8), new().lengths(4), new().axes([0, 1])] {
        assert_alike(&in_tasks(2, runtime, back.ifft(fft::fft(x))), &back.ifft(spectrum));
    }
    assert_alike(&in_tasks(2, runtime, fft::fft(fft::fft(x))), &fft::fft(spectrum));
    let narrow = fft::ifft(fft::fft(x).cast::<C32>());
    assert_alike(&in_tasks(2, runtime, narrow), &x.cast());
    let odd = new().lengths(5).rfft(x.re());
    assert_alike(&in_tasks(2, runtime, fft::irfft(&odd)), &fft::irfft(&odd));
}

#[test]
fn a_transform_may_overwrite_what_it_reads() {
    let runtime = &cores();
    for shape in [&[12, 12][..], &[300, 300], &[44, 44, 44], &[1 << 17]] {
        let fresh = || noise::<C64>(runtime, shape, 1);
        let (original, spectrum) = (fresh(), stored(fft::fftn(fresh())));
        let check = |statement: &dyn Fn(&Array<C64>) -> Array<C64>, expected: Array<C64>| {
            let x = fresh();
            let earlier = fft::ifft(&x);
            x.assign(statement(&x)).unwrap();
            assert_alike(&x, &expected);
            assert_alike(&earlier, &fft::ifft(&original));
        };
        check(&|x| fft::fftn(x), spectrum.alias());
        check(&|x| fft::fftn(x) + x, &spectrum + &original);
        check(&|x| fft::fftn(x.t()), spectrum.t());
        check(&|x| fft::ifftn(fft::fftn(x) * x), fft::ifftn(stored(&spectrum * &original)));
    }

    let x = noise::<C32>(runtime, &[3, 8], 1);
    let expected = [values(&fft::fft(x.row(1))), values(&fft::fft(x.slice(s![1..])))].concat();
    x.row(0).assign(fft::fft(x.row(1))).unwrap();
    let rest = x.slice(s![1..]);
    assert_eq!(tasks_of(runtime, || rest.assign(fft::fft(&rest)).unwrap()), 1);
    assert_close(&x, &expected);
}

#[test]
fn a_result_in_columns_of_its_own_is_still_a_vector_and_an_operand() {
    let runtime = &cores();
    let x = noise::<C64>(runtime, &[270 * 273], 1);
    let mut spectrum = stored(fft::fft(&x));
    spectrum *= 2.0;
    let expected = values(&spectrum);
    assert_eq!(spectrum.as_vector().unwrap().to_vec().unwrap(), expected);
    // Now it is one column, which the stages cannot share.
    spectrum.assign(fft::ifft(&spectrum) / 2.0).unwrap();
    assert_alike(&spectrum, &x);
}

#[test]
fn a_long_loop_of_steps_that_are_never_read_stays_small() {
    let runtime = &cores();
    let x = noise::<C64>(runtime, &[16], 1);
    let delay = fft::fft(Array::<f64>::eye(runtime, 16).row(1));
    let shifted = || (0..1601).fold(x.clone(), |u, _| fft::ifft(fft::fft(u) * &delay));
    let tasks = tasks_of(runtime, || {
        let error = shifted().slice(s![1..]) - x.slice(s![..-1]);
        assert!(error.norm_max().item().unwrap() < 1e-11);
    });
    assert!(tasks < 2000, "{tasks}");
}
