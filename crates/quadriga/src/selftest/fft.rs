//! Fourier transforms by each method: Stockham's stages, Rader's and Bluestein's convolutions, real
//! lines, several sweeps, two axes in one, and a formula between a transform and its inverse.

use quadriga_fft::opencl::{self, Tuning};
use quadriga_fft::{Direction, Form, Precision, Transform};
use quadriga_fusion::cpu::Buffer;
use quadriga_fusion::{Pass, Typed};
use quadriga_opencl::{Context, Stream};

use super::sample::Sample;
use super::{Family, Trial, Variant, Verdict};
use crate::{C32, C64, Scalar};

pub(super) const FAMILY: Family = Family {
    name: "fft",
    summary: "Fourier transforms of short, prime, real and long lines",
    variants: &[
        Variant { name: f32::NAME, needs_f64: false, run: single },
        Variant { name: f64::NAME, needs_f64: true, run: double },
    ],
};

fn single(trial: &Trial<'_>) -> Verdict {
    let (stream, tuning) = &mut open(trial)?;
    let rows =
        |form, shape| Transform::new(Precision::Single, form, Direction::Forward, shape, &[1]);
    // Both ways use the same twiddles, which tempts a compiler to keep them across barriers.
    let mut there_and_back = rows(Form::Complex, &[3, 512]);
    there_and_back.middle = Some(there_and_back.load.clone());
    compare::<C32, C32>(stream, there_and_back)?;
    // 88 has small factors, so 89 goes by Rader's method. 47 pairs need Bluestein's.
    compare::<C32, C32>(stream, rows(Form::Complex, &[3, 89]))?;
    compare::<f32, C32>(stream, rows(Form::RealToComplex, &[3, 94]))?;
    // Here products with one negated factor stand on both sides of a barrier.
    compare::<f32, C32>(stream, rows(Form::RealToComplex, &[3, 182]))?;
    let long = [1, 2 * tuning.group_bytes / size_of::<C32>()];
    compare::<C32, C32>(stream, rows(Form::Complex, &long))
}

fn double(trial: &Trial<'_>) -> Verdict {
    let (stream, _) = &mut open(trial)?;
    let plane =
        |form, shape| Transform::new(Precision::Double, form, Direction::Inverse, shape, &[0, 1]);
    compare::<C64, C64>(stream, plane(Form::Complex, &[9, 20]))?;
    compare::<C64, f64>(stream, plane(Form::ComplexToReal, &[13, 70]))
}

/// Under Oclgrind, groups are so small that a short line takes several sweeps.
fn open(trial: &Trial<'_>) -> quadriga_opencl::Result<(Stream, Tuning)> {
    let context = Context::new(trial.device, None)?;
    let mut tuning = Tuning::for_device(context.info());
    tuning.group_bytes = trial.size(tuning.group_bytes, 4096);
    opencl::retune(&context, tuning);
    Ok((context.stream()?, tuning))
}

/// Runs a transform between dense arrays, on the device and on the CPU.
fn compare<X, Y>(stream: &mut Stream, mut transform: Transform) -> Verdict
where
    X: Scalar + Typed,
    Y: Scalar + Typed,
{
    let len = |pass: &Pass| pass.shape.iter().product();
    let x = Sample::<X>::random(stream, (len(&transform.load), 1), 1)?;
    let mut y = Sample::<Y>::random(stream, (len(&transform.store), 1), 2)?;
    transform.load.loads[0].layout.offset = x.offset as i64;
    transform.store.outputs[0].layout.offset = y.offset as i64;

    let views = [x.all_on_device()?.into(), y.all_on_device()?.into()];
    opencl::run(stream.queue(), &transform, &views, None)?;
    quadriga_fft::cpu::run(
        &transform,
        &mut [Buffer::read(&x.values), Buffer::write(&mut y.values)],
    )?;
    y.compare(stream, (transform.form, &transform.shape))
}
