//! Transforms on OpenCL: how many kernels run, how many bytes move, and batches that are split.

use quadriga::fft::{self, Norm, Options};
use quadriga::{Array, C32, Runtime, s};
use quadriga_opencl::test_device;
use quadriga_runtime::choose_among;

use super::{assert_close, noise, values};
use crate::arrays::{cores, device, programs, tasks_of};
use crate::{runtime, task_counts};

const CAP: u64 = 256 << 10;

/// Filters `lines` signals of 64 points.
fn filtered(runtime: &Runtime, lines: usize) -> Array<C32> {
    let (x, h) = (noise::<C32>(runtime, &[lines, 64], 1), noise::<C32>(runtime, &[64], 2));
    fft::ifft(fft::fft(x) * h)
}

#[test]
fn a_filter_is_one_kernel_that_moves_only_its_operands() {
    let (runtime, cores) = (&device(), &cores());
    for lines in [10, 33] {
        let moved = runtime.statistics().bytes_moved;
        let expected = values(&filtered(cores, lines));
        assert_eq!(tasks_of(runtime, || assert_close(&filtered(runtime, lines), &expected)), 1);
        assert_eq!(runtime.statistics().bytes_moved - moved, 8 * 64 * (2 * lines as u64 + 1));
    }
    assert_eq!(programs(runtime), 1);
}

#[test]
fn formulas_views_and_padding_are_part_of_the_kernel() {
    let accumulate = |runtime: &Runtime| {
        let (x, total) = (noise::<f32>(runtime, &[20, 7], 1), noise::<f32>(runtime, &[7, 13], 2));
        let window = Array::<f32>::linspace(runtime, 0.0, 1.0, 20);
        let power = Options::new().lengths(24).rfft(x.t().slice(s![..;-1]) * window).abs() + &total;
        assert_eq!(tasks_of(runtime, || total.assign(power).unwrap()), 1);
        total
    };
    let runtime = &device();
    assert_close(&accumulate(runtime), &values(&accumulate(&cores())));
    assert_eq!(programs(runtime), 1);
}

#[test]
fn a_repeated_transform_follows_its_data_its_views_and_its_numbers() {
    let (runtime, cores) = (&device(), &cores());
    for (seed, first, gain) in [(1, 0, 2.0), (2, 0, 2.0), (2, 0, 3.0), (2, 1, 3.0), (1, 0, 2.0)] {
        let spectrum = |runtime| {
            let x = noise::<C32>(runtime, &[4, 16], seed);
            fft::fft(x.slice(s![first..first + 3]) * gain)
        };
        assert_close(&spectrum(runtime), &values(&spectrum(cores)));
    }
}

fn evaluated(x: Array<C32>) -> Array<C32> {
    x.eval().unwrap();
    x
}

/// Each differs from the one before in one thing, and the second round finds them remembered.
#[test]
fn a_repeated_transform_of_a_resident_array_follows_its_store_its_view_and_its_options() {
    let spectra = |runtime: &Runtime, seed: u64| {
        let resident = |shape: &[usize]| evaluated(noise::<C32>(runtime, shape, seed) * 2.0);
        let (x, flat) = (resident(&[4, 34]), resident(&[136]));
        [
            fft::fft(x.slice(s![0..3])),
            fft::fft(x.slice(s![1..4])),
            fft::fft(flat.reshape([4, 34]).slice(s![1..4])),
            fft::fft(&x),
            fft::ifft(&x),
            Options::new().norm(Norm::Ortho).ifft(&x),
        ]
        .map(evaluated)
    };
    let (runtime, cores) = (&device(), &cores());
    for seed in [1, 2] {
        for (found, expected) in spectra(runtime, seed).iter().zip(&spectra(cores, seed)) {
            assert_close(found, &values(expected));
        }
    }
}

#[test]
fn a_batch_streams_through_a_cap_and_splits_across_devices() {
    let lines = 2000;
    let expected = values(&filtered(&cores(), lines));
    let capped = &runtime("opencl:0", CAP);
    assert!(tasks_of(capped, || assert_close(&filtered(capped, lines), &expected)) >= 8);
    // Each signal crosses once each way.
    assert!(capped.statistics().bytes_moved < 8 * 64 * 2 * (lines as u64 + 100));

    let builder = Runtime::builder().scheduler("eager").devices("opencl:0,opencl:1");
    let two = &choose_among(builder, vec![test_device(), test_device()]).build().unwrap();
    assert_close(&filtered(two, lines), &expected);
    assert!(two.statistics().workers.iter().all(|device| device.tasks == 1));
}

#[test]
fn columns_stream_through_a_cap_in_place() {
    let transformed = |runtime: &Runtime| {
        let x = noise::<C32>(runtime, &[16, 5000], 1);
        x.assign(Options::new().axes(0).fft(&x)).unwrap();
        x
    };
    assert_close(&transformed(&runtime("opencl:0", CAP)), &values(&transformed(&cores())));
}

#[test]
fn a_transform_beyond_the_cap_goes_to_the_cores_or_is_refused() {
    let transformed = |runtime: &Runtime| fft::fft2(noise::<C32>(runtime, &[2, 512, 1024], 1));
    let message = transformed(&runtime("opencl:0", CAP)).wait().unwrap_err().to_string();
    let expected = "a Fourier transform of lengths [512, 1024] needs 8.0 MiB on a device that is \
                    capped at 256.0 KiB; raise QUADRIGA_DEVICE_MEMORY";
    assert!(message.starts_with(expected), "{message}");

    let both = &runtime("cpu:2,opencl:0", CAP);
    assert_close(&transformed(both), &values(&transformed(&cores())));
    assert_eq!(task_counts(both)[1], 0);
}

#[test]
fn verify_mode_compares_transforms() {
    let folder = tempfile::tempdir().unwrap();
    let builder = Runtime::builder().devices("opencl:0").verify(folder.path());
    let runtime = &choose_among(builder, vec![test_device()]).build().unwrap();
    filtered(runtime, 10).wait().unwrap();
    fft::irfft2(noise::<quadriga::C64>(runtime, &[2, 3], 1)).wait().unwrap();
    let verification = runtime.verification().unwrap();
    assert!(
        verification.difference.is_none() && verification.uncompared.is_empty(),
        "{verification:?}"
    );
    assert_eq!(verification.compared, 2);
}
