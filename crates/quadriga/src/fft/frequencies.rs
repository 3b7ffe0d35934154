//! What each point of a spectrum stands for, and where it lies.

use std::borrow::Borrow;

use super::erased::checked_axes;
use crate::array::erased::{AnyArray, Argument, Binary, Literal, Type};
use crate::array::{Entry, Float, Indices};
use crate::{Array, Runtime};

/// No array is this long, so nothing longer is worth padding.
const LONGEST: usize = 1 << 60;

/// The frequency of each point of an [`fft`](super::fft()) of `len` samples, `spacing` apart, in
/// cycles for each unit of that: `[0, 1, …, -2, -1] / (len * spacing)`.
#[track_caller]
pub fn fftfreq<T: Float>(runtime: &Runtime, len: usize, spacing: f64) -> Array<T> {
    Array::over(frequencies(runtime, T::TYPE, len, spacing, false))
}

/// Like [`fftfreq`], for [`rfft`](super::rfft): `[0, 1, …, len / 2] / (len * spacing)`.
#[track_caller]
pub fn rfftfreq<T: Float>(runtime: &Runtime, len: usize, spacing: f64) -> Array<T> {
    Array::over(frequencies(runtime, T::TYPE, len, spacing, true))
}

/// [`fftfreq`] or, for a halved axis, [`rfftfreq`], as floats of type `ty`.
#[track_caller]
pub fn frequencies(
    runtime: &Runtime,
    ty: Type,
    len: usize,
    spacing: f64,
    is_halved: bool,
) -> AnyArray {
    let (count, extent) = (if is_halved { len / 2 + 1 } else { len }, len as f64 * spacing);
    let indices = AnyArray::arange(runtime, [0, count as u64, 1].map(Literal::U64)).cast(Type::I64);
    indices.derive(ty, |_| {
        if extent == 0.0 || !extent.is_finite() {
            return Err(
                format!("{len} samples that are {spacing} apart have no frequencies").into()
            );
        }
        let with = |op, array: &AnyArray, scalar| {
            AnyArray::binary(op, Argument::Array(array), Argument::Scalar(scalar))
        };
        let whole = |number: usize| Literal::I64(number as i64);
        let cycles = match is_halved {
            true => indices.clone(),
            false => with(Binary::Lt, &indices, whole(len.div_ceil(2))).select(
                Argument::Array(&indices),
                Argument::Array(&with(Binary::Sub, &indices, whole(len))),
            ),
        };
        Ok(with(Binary::Div, &cycles.cast(ty), Literal::number(ty, extent)))
    })
}

/// A copy with frequency 0 moved to the middle of every axis, at index `len / 2`. The tasks are
/// submitted at once.
#[track_caller]
pub fn fftshift<T: Entry>(x: impl Borrow<Array<T>>) -> Array<T> {
    Array::over(shifted(&x.borrow().erased, None, false))
}

/// [`fftshift`] along one axis or several.
#[track_caller]
pub fn fftshift_axis<T: Entry>(x: impl Borrow<Array<T>>, axes: impl Indices) -> Array<T> {
    Array::over(shifted(&x.borrow().erased, Some(&axes.list()), false))
}

/// The inverse of [`fftshift`]. They differ for odd lengths.
#[track_caller]
pub fn ifftshift<T: Entry>(x: impl Borrow<Array<T>>) -> Array<T> {
    Array::over(shifted(&x.borrow().erased, None, true))
}

/// The inverse of [`fftshift_axis`].
#[track_caller]
pub fn ifftshift_axis<T: Entry>(x: impl Borrow<Array<T>>, axes: impl Indices) -> Array<T> {
    Array::over(shifted(&x.borrow().erased, Some(&axes.list()), true))
}

/// [`fftshift`] or its inverse, along `axes` or else along all.
#[track_caller]
pub fn shifted(x: &AnyArray, axes: Option<&[isize]>, is_inverse: bool) -> AnyArray {
    x.derive(x.ty(), |origin| {
        let shape = x.shape();
        let axes = axes.map_or(Ok((0..shape.len()).collect()), |axes| checked_axes(x, axes));
        let axes =
            axes.map_err(|why| format!("cannot shift an array of shape {shape:?}: {why}"))?;
        let distance = |len: usize| if is_inverse { len.div_ceil(2) } else { len / 2 };
        let moving = axes.into_iter().filter(|&axis| shape[axis] > 1);
        x.rolled(&Vec::from_iter(moving.map(|axis| (axis, distance(shape[axis])))), origin)
    })
}

/// The shortest length of at least `len` that is quick to transform on every device: one with no
/// prime factor above 7.
pub fn next_fast_len(len: usize) -> usize {
    if (1..=LONGEST).contains(&len) { quadriga_fft::lengths::next_fast(len) } else { len }
}
