//! Convolution and correlation, as products of spectra.

use std::borrow::Borrow;
use std::ops::Range;
use std::panic::Location;

use quadriga_fft::{Direction, Form};
use quadriga_fusion::PerAxis;

use super::erased::checked_axes;
use super::next_fast_len;
use crate::Array;
use crate::array::erased::{AnyArray, Argument, Attempt, Binary, Unary, check_types};
use crate::array::{Indices, Inexact, Slice};

/// Which part of a convolution or a correlation of `n` points with `m` is kept, along each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// All `n + m - 1` points.
    #[default]
    Full,
    /// The `n` in the middle, as many as the first array has.
    Same,
    /// The `|n - m| + 1` that no padding takes part in. One array must be at least as long as the
    /// other along every axis.
    Valid,
}

/// `c[k] = Σ a[j] b[k - j]` along every axis, as SciPy's `fftconvolve`. The arrays have equally many
/// axes.
///
/// ```
/// use quadriga::{Array, Runtime, fft::{Mode, convolve}};
///
/// let runtime = Runtime::new()?;
/// let [a, b] = [vec![1.0f64, 2.0, 3.0], vec![1.0, 1.0]].map(|x| Array::from_vec(&runtime, x));
/// assert_eq!(convolve(a, b, Mode::Full).round().to_vec()?, [1.0, 3.0, 5.0, 3.0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[track_caller]
pub fn convolve<T: Inexact>(
    a: impl Borrow<Array<T>>,
    b: impl Borrow<Array<T>>,
    mode: Mode,
) -> Array<T> {
    Array::over(convolution([&a.borrow().erased, &b.borrow().erased], mode, None, false))
}

/// [`convolve`] along one axis or several. The others broadcast.
#[track_caller]
pub fn convolve_axis<T: Inexact>(
    a: impl Borrow<Array<T>>,
    b: impl Borrow<Array<T>>,
    mode: Mode,
    axes: impl Indices,
) -> Array<T> {
    let arrays = [&a.borrow().erased, &b.borrow().erased];
    Array::over(convolution(arrays, mode, Some(&axes.list()), false))
}

/// [`convolve`] with `b` reversed and conjugated, as SciPy's `correlate`. In a full result, index
/// `m - 1` is lag 0.
#[track_caller]
pub fn correlate<T: Inexact>(
    a: impl Borrow<Array<T>>,
    b: impl Borrow<Array<T>>,
    mode: Mode,
) -> Array<T> {
    Array::over(convolution([&a.borrow().erased, &b.borrow().erased], mode, None, true))
}

/// [`correlate`] along one axis or several. The others broadcast.
#[track_caller]
pub fn correlate_axis<T: Inexact>(
    a: impl Borrow<Array<T>>,
    b: impl Borrow<Array<T>>,
    mode: Mode,
    axes: impl Indices,
) -> Array<T> {
    let arrays = [&a.borrow().erased, &b.borrow().erased];
    Array::over(convolution(arrays, mode, Some(&axes.list()), true))
}

/// [`convolve`] or [`correlate`], along `axes` or else along all.
#[track_caller]
pub fn convolution(
    [a, b]: [&AnyArray; 2],
    mode: Mode,
    axes: Option<&[isize]>,
    correlates: bool,
) -> AnyArray {
    a.derive(a.ty(), |origin| {
        let verb = if correlates { "correlate" } else { "convolve" };
        a.admit(b, verb)?;
        check_types(verb, &[Argument::Array(a), Argument::Array(b)], |ty| ty.part().is_float())?;
        let spans = spans(a, b, mode, axes).map_err(|why| {
            format!("cannot {verb} arrays of shapes {:?} and {:?}: {why}", a.shape(), b.shape())
        })?;
        let mut b = b.clone();
        if correlates {
            let backwards = Slice::from(..).step_by(-1);
            b = spans.iter().fold(b, |b, span| b.slice_axis(span.axis as isize, backwards));
            b = b.unary(Unary::Conj);
        }
        let wrapped = circular(a, &b, &spans, origin)?;
        let kept = |all: AnyArray, span: &Span| {
            all.slice_axis(span.axis as isize, span.kept.clone().into())
        };
        Ok(spans.iter().fold(wrapped, kept).copy())
    })
}

/// One axis of a convolution.
struct Span {
    axis: usize,
    /// Of the full result.
    kept: Range<usize>,
    /// The shortest period that wraps nothing onto those. `None` if either array has one point,
    /// so that a product does it all.
    period: Option<usize>,
}

fn spans(
    a: &AnyArray,
    b: &AnyArray,
    mode: Mode,
    axes: Option<&[isize]>,
) -> Result<Vec<Span>, String> {
    let (first, second) = (a.shape(), b.shape());
    if first.len() != second.len() {
        return Err("they must have equally many axes".into());
    }
    let mut axes = axes.map_or(Ok((0..first.len()).collect()), |axes| checked_axes(a, axes))?;
    axes.sort_unstable();
    for (axis, (&n, &m)) in first.iter().zip(second).enumerate() {
        match axes.contains(&axis) {
            true if n == 0 || m == 0 => return Err(format!("axis {axis} is empty")),
            false if n != m && n != 1 && m != 1 => {
                return Err(format!("axis {axis} does not broadcast"));
            }
            _ => {}
        }
    }
    let covers = |long: &[usize], short: &[usize]| {
        axes.iter().all(|&axis| long[axis] >= short[axis] || long[axis] == 1)
    };
    if mode == Mode::Valid && !covers(first, second) && !covers(second, first) {
        return Err(
            "for the valid part, one must be at least as long as the other on every axis".into()
        );
    }
    let span = |axis: usize| {
        let (n, m) = (first[axis], second[axis]);
        let kept = match mode {
            Mode::Full => 0..n + m - 1,
            Mode::Same => (m - 1) / 2..(m - 1) / 2 + n,
            Mode::Valid => n.min(m) - 1..n.max(m),
        };
        let period = (n.min(m) > 1).then_some(kept.end.max(n + m - 1 - kept.start));
        Span { axis, kept, period }
    };
    Ok(axes.into_iter().map(span).collect())
}

/// The convolution with at least each span's period.
fn circular(
    a: &AnyArray,
    b: &AnyArray,
    spans: &[Span],
    origin: &'static Location<'static>,
) -> Attempt {
    let product = |a, b| AnyArray::binary(Binary::Mul, Argument::Array(a), Argument::Array(b));
    let mut axes: PerAxis<_> =
        spans.iter().filter_map(|span| Some((span.axis, span.period?))).collect();
    let (there, back) = match (axes.last_mut(), a.ty().is_complex()) {
        (None, _) => return Ok(product(a, b)),
        (_, true) => (Form::Complex, Form::Complex),
        (Some((_, halved)), false) => {
            // An even length takes half the work.
            *halved = 2 * next_fast_len(halved.div_ceil(2));
            (Form::RealToComplex, Form::ComplexToReal)
        }
    };
    axes.iter_mut().for_each(|(_, len)| *len = next_fast_len(*len));
    let points: f64 = axes.iter().map(|&(_, len)| len as f64).product();
    let spectrum = |x: &AnyArray| x.fourier((there, Direction::Forward), &axes, 1.0, origin);
    let (a, b) = (spectrum(a)?, spectrum(b)?);
    let both = product(&a, &b);
    both.check()?;
    both.fourier((back, Direction::Inverse), &axes, points.recip(), origin)
}
