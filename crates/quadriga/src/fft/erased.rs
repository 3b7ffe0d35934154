//! The transforms on arrays whose element type is a value, for bindings to other languages.
//!
//! Not a promised interface.

use quadriga_fft::{Direction, Form};
use quadriga_fusion::PerAxis;

pub use super::convolution::convolution;
pub use super::frequencies::{frequencies, shifted};
use super::{Norm, Options};
use crate::array::erased::{AnyArray, Argument, Attempt, Fault, Type, check_types};

/// A transform, by NumPy's name for it along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
    Hfft,
    Ihfft,
}

/// The axes to transform if the options give neither axes nor lengths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum DefaultAxes {
    Last,
    LastTwo,
    All,
}

impl Kind {
    fn parts(self) -> (Form, Direction) {
        match self {
            Kind::Fft => (Form::Complex, Direction::Forward),
            Kind::Ifft => (Form::Complex, Direction::Inverse),
            Kind::Rfft => (Form::RealToComplex, Direction::Forward),
            Kind::Irfft => (Form::ComplexToReal, Direction::Inverse),
            Kind::Hfft => (Form::ComplexToReal, Direction::Forward),
            Kind::Ihfft => (Form::RealToComplex, Direction::Inverse),
        }
    }
}

/// A transform of floats or complex numbers.
#[track_caller]
pub fn transform(x: &AnyArray, kind: Kind, default: DefaultAxes, options: &Options) -> AnyArray {
    let ((form, direction), complex) = (kind.parts(), x.complex_type());
    let ty = if form == Form::ComplexToReal { complex.part() } else { complex };
    x.derive(ty, |origin| {
        let verb = || {
            let suffix = ["", "2", "n"][default as usize];
            format!("take the {kind:?}{suffix} of").to_lowercase()
        };
        let is_accepted =
            |ty: Type| ty.is_float() || (ty.is_complex() && form != Form::RealToComplex);
        if !is_accepted(x.ty()) {
            check_types(&verb(), &[Argument::Array(x)], is_accepted)?;
        }
        let axes = resolve(x, form, default, options).map_err(|fault| match fault {
            Fault::Here(problem) => Fault::Here(format!("cannot {} {problem}", verb())),
            earlier => earlier,
        })?;
        let takes_complex = form != Form::RealToComplex && x.ty() != complex;
        if axes.is_empty() {
            return Ok(x.cast(complex));
        }
        let points: f64 = axes.iter().map(|&(_, len)| len as f64).product();
        let scale = match (options.norm, direction) {
            (Norm::Ortho, _) => points.sqrt().recip(),
            (Norm::Backward, Direction::Inverse) | (Norm::Forward, Direction::Forward) => {
                points.recip()
            }
            _ => 1.0,
        };
        let input = if takes_complex { x.cast(complex) } else { x.clone() };
        input.fourier((form, direction), &axes, scale, origin)
    })
}

/// Each axis with its length. A fault completes "cannot take the transform of".
fn resolve(
    x: &AnyArray,
    form: Form,
    default: DefaultAxes,
    options: &Options,
) -> Attempt<PerAxis<(usize, usize)>> {
    let shape = x.shape();
    let refuse = |why: String| Fault::from(format!("an array of shape {shape:?}: {why}"));
    let count = match (&options.lengths, default) {
        _ if options.has_all_axes => shape.len(),
        (Some(lengths), _) => lengths.len(),
        (None, DefaultAxes::Last) => 1,
        (None, DefaultAxes::LastTwo) => 2,
        (None, DefaultAxes::All) => shape.len(),
    };
    let given = options.axes.clone().unwrap_or_else(|| (-(count as isize)..0).collect());
    let axes = checked_axes(x, &given).map_err(refuse)?;
    if axes.is_empty() && form != Form::Complex {
        return Err(refuse("a real transform needs an axis to halve".into()));
    }
    let lengths = match &options.lengths {
        Some(lengths) if lengths.len() == axes.len() => lengths.clone(),
        Some(lengths) => {
            return Err(refuse(format!("the lengths {lengths:?} do not match the axes {given:?}")));
        }
        None => {
            let mut lengths: PerAxis<usize> = axes.iter().map(|&axis| shape[axis]).collect();
            if let (Some(halved), Form::ComplexToReal) = (lengths.last_mut(), form) {
                *halved = 2 * halved.saturating_sub(1);
            }
            lengths
        }
    };
    match lengths.iter().position(|&len| len == 0) {
        Some(at) => Err(refuse(format!(
            "it would have no points along axis {}; give a length of at least 1",
            axes[at]
        ))),
        None => Ok(axes.into_iter().zip(lengths).collect()),
    }
}

/// `axes` counted from the first, or why they do not suit `x`.
pub(super) fn checked_axes(x: &AnyArray, axes: &[isize]) -> Result<PerAxis<usize>, String> {
    let rank = x.shape().len() as isize;
    match axes.iter().find(|axis| !(-rank..rank).contains(axis)) {
        Some(axis) => Err(format!("it has no axis {axis}")),
        None => x.axes(axes).map_err(|_| format!("{axes:?} names an axis twice")),
    }
}
