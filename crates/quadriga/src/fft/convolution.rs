//! Convolution and correlation, as products of spectra.

use std::borrow::Borrow;
use std::ops::Range;
use std::panic::Location;

use quadriga_fft::{Direction, Form};
use quadriga_fusion::PerAxis;

use super::erased::checked_axes;
use super::next_fast_len;
use crate::Array;
use crate::array::erased::{AnyArray, Argument, Attempt, Binary, Literal, Unary, check_types};
use crate::array::{Indices, Inexact, Slice};

/// Transforms of this length are one pass on every device, at full speed.
const SHORTEST_WINDOW: usize = 1024;
/// With fewer, one transform of it all costs no more.
const FEWEST_WINDOWS: usize = 8;

type Origin = &'static Location<'static>;

/// Which part of a convolution or a correlation of `n` points with `m` is kept, along each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// All `n + m - 1` points.
    #[default]
    Full,
    /// The `n` in the middle, as many as the first array has along that axis.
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
        let b =
            if correlates { mirrored(b, spans.iter().map(|span| span.axis)) } else { b.clone() };
        let periods: PerAxis<_> =
            spans.iter().filter_map(|span| Some((span, span.period?))).collect();
        let mut spans = Vec::from_iter(&spans);
        let result = match periods[..] {
            [] => AnyArray::binary(Binary::Mul, Argument::Array(a), Argument::Array(&b)),
            [(span, _)] if let Some(window) = span.window([a, &b]) => {
                spans.retain(|other| other.axis != span.axis);
                by_windows([a, &b], span, window, origin)?
            }
            _ => circular(
                [a, &b],
                periods.iter().map(|(span, period)| (span.axis, *period)),
                origin,
            )?,
        };
        let kept = |all: AnyArray, span: &Span| {
            all.slice_axis(span.axis as isize, span.kept.clone().into())
        };
        Ok(spans.into_iter().fold(result, kept).copy())
    })
}

/// Reversed along `axes`, and conjugated.
fn mirrored(x: &AnyArray, axes: impl Iterator<Item = usize>) -> AnyArray {
    let backwards = Slice::from(..).step_by(-1);
    axes.fold(x.clone(), |x, axis| x.slice_axis(axis as isize, backwards)).unary(Unary::Conj)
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

impl Span {
    /// The length of the windows to take the longer array in, if it has room for many.
    fn window(&self, arrays: [&AnyArray; 2]) -> Option<usize> {
        let [n, m] = arrays.map(|array| array.shape()[self.axis]);
        let window = (4 * n.min(m)).next_power_of_two().max(SHORTEST_WINDOW);
        (self.kept.len() / window >= FEWEST_WINDOWS).then_some(window)
    }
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

/// The forms of a transform of `x` and of its inverse.
fn forms(x: &AnyArray) -> (Form, Form) {
    match x.ty().is_complex() {
        true => (Form::Complex, Form::Complex),
        false => (Form::RealToComplex, Form::ComplexToReal),
    }
}

/// The inverse of the product of the spectra, with the second conjugated if asked.
fn through_spectra(
    [a, b]: [&AnyArray; 2],
    axes: &[(usize, usize)],
    correlates: bool,
    origin: Origin,
) -> Attempt {
    let (there, back) = forms(a);
    let spectrum = |x: &AnyArray| x.fourier((there, Direction::Forward), axes, 1.0, origin);
    let (a, b) = (spectrum(a)?, spectrum(b)?);
    let b = if correlates { b.unary(Unary::Conj) } else { b };
    let product = AnyArray::binary(Binary::Mul, Argument::Array(&a), Argument::Array(&b));
    product.check()?;
    let points: f64 = axes.iter().map(|&(_, len)| len as f64).product();
    product.fourier((back, Direction::Inverse), axes, points.recip(), origin)
}

/// The convolution with at least these periods along these axes.
fn circular(
    arrays: [&AnyArray; 2],
    periods: impl Iterator<Item = (usize, usize)>,
    origin: Origin,
) -> Attempt {
    let mut axes: PerAxis<_> = periods.collect();
    if let Some((_, halved)) = axes.last_mut().filter(|_| arrays[0].ty().is_float()) {
        // An even length takes half the work.
        *halved = 2 * next_fast_len(halved.div_ceil(2));
    }
    axes.iter_mut().for_each(|(_, len)| *len = next_fast_len(*len));
    through_spectra(arrays, &axes, false, origin)
}

/// The kept part along one axis, as a batch of short transforms of overlapping windows. In a
/// circular correlation it is the first points of each that do not wrap.
fn by_windows(mut arrays: [&AnyArray; 2], span: &Span, window: usize, origin: Origin) -> Attempt {
    let (axis, at) = (span.axis, span.axis as isize);
    arrays.sort_by_key(|array| array.shape()[axis]);
    let ([taps, signal], [m, n]) = (arrays, arrays.map(|array| array.shape()[axis]));
    let step = window - (m - 1);
    let (covered, before) = (span.kept.len().next_multiple_of(step), m - 1 - span.kept.start);
    let [front, rear] = [before, covered + m - 1 - before - n].map(|len| {
        let mut shape = signal.shape().to_vec();
        shape[axis] = len;
        AnyArray::full(signal.runtime(), &shape, Literal::number(signal.ty(), 0.0))
    });
    let padded = front.concatenate(&[signal, &rear], at);
    let taps = mirrored(taps, [axis].into_iter()).with_axis(at);
    padded.check().and(taps.check())?;
    let arrays = [&padded.windows(axis, window, step), &taps];
    let pieces = through_spectra(arrays, &[(axis + 1, window)], true, origin)?;
    let mut shape: Vec<_> = pieces.shape().iter().map(|&len| len as isize).collect();
    shape.splice(axis..axis + 2, [covered as isize]);
    let joined = pieces.slice_axis(at + 1, (..step).into()).copy().reshape(&shape);
    Ok(joined.slice_axis(at, (..span.kept.len()).into()))
}
