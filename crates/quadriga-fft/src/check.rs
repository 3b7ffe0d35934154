//! Checks that a transform is well formed and stays inside its buffers, for every back end.

use quadriga_fusion::{Access, BufferInfo, Ending, Layout, Op, Pass, Type};

use crate::{Form, Transform};

/// A transform that contradicts itself or its buffers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid Fourier transform: {0}")]
pub struct InvalidTransform(String);

fn require(holds: bool, fault: impl FnOnce() -> String) -> Result<(), InvalidTransform> {
    if holds { Ok(()) } else { Err(InvalidTransform(fault())) }
}

impl Transform {
    /// Checks axes, shapes and types, and that every access lies inside its buffer.
    pub fn check(&self, buffers: &[BufferInfo]) -> Result<(), InvalidTransform> {
        self.check_axes()?;
        let (spectrum, output) = (self.precision.complex(), self.output_type());
        self.check_shape("load", &self.load, &self.shape, |_, _| true)?;
        check_pass("load", &self.load, (None, Some(self.input_type())), buffers)?;
        if let Some(middle) = &self.middle {
            require(self.form != Form::ComplexToReal, || "a real result has no middle".into())?;
            self.check_shape("middle", middle, &self.spectrum_shape(), |len, full| len == full)?;
            check_pass("middle", middle, (Some(spectrum), Some(spectrum)), buffers)?;
        }
        self.check_shape("store", &self.store, &self.output_shape(), |len, full| len <= full)?;
        check_pass("store", &self.store, (Some(output), None), buffers)
    }

    fn check_axes(&self) -> Result<(), InvalidTransform> {
        let Transform { axes, shape, .. } = self;
        let is_usable = |(index, axis): (usize, &usize)| {
            shape.get(*axis).is_some_and(|&len| len > 0) && !axes[..index].contains(axis)
        };
        require(!axes.is_empty() && axes.iter().enumerate().all(is_usable), || {
            format!("{axes:?} are not distinct axes with points of the shape {shape:?}")
        })?;
        // Plans pad a length up to fourfold, and count the bytes.
        let points = shape.iter().try_fold(64i64, |all, &n| all.checked_mul(n.try_into().ok()?));
        require(points.is_some(), || format!("the shape {shape:?} has more than 2^57 points"))
    }

    /// `fits` judges a length along a transformed axis. The others must be as in `full`.
    fn check_shape(
        &self,
        name: &str,
        pass: &Pass,
        full: &[usize],
        fits: fn(usize, usize) -> bool,
    ) -> Result<(), InvalidTransform> {
        let agrees = |(axis, (&len, &full)): (usize, (&usize, &usize))| {
            if self.axes.contains(&axis) { fits(len, full) } else { len == full }
        };
        let shape = &pass.shape;
        require(shape.len() == full.len() && shape.iter().zip(full).enumerate().all(agrees), || {
            format!("its {name} has the shape {shape:?}, which does not suit {full:?}")
        })
    }
}

/// Checks a pass that `takes` a value from the transform, or `gives` it one, as if those values lay
/// in buffers of their own.
fn check_pass(
    name: &str,
    pass: &Pass,
    (takes, gives): (Option<Type>, Option<Type>),
    buffers: &[BufferInfo],
) -> Result<(), InvalidTransform> {
    let is_given = |node: &quadriga_fusion::Node| match node.op {
        Op::Load(0) if takes.is_some() => true,
        Op::Load(slot) => pass.loads.get(slot).is_some_and(|load| load.buffer < buffers.len()),
        Op::Gather(slot) => pass.gathers.get(slot).is_some_and(|&buffer| buffer < buffers.len()),
        _ => true,
    };
    require(pass.formula.nodes().iter().all(is_given), || {
        format!("its {name} reads a buffer that is not among the {} given", buffers.len())
    })?;
    let outputs = usize::from(gives.is_none());
    let is_stored = pass.ending == Ending::Store
        && pass.outputs.len() == outputs
        && pass.outputs.iter().all(|output| output.buffer < buffers.len());
    require(is_stored, || format!("its {name} must store to {outputs} of the buffers"))?;

    let (mut pass, mut buffers) = (pass.clone(), buffers.to_vec());
    let layout = Layout::row_major(&pass.shape);
    let mut imagine = |ty| {
        buffers.push(BufferInfo { ty, len: usize::MAX, writable: true });
        Access { buffer: buffers.len() - 1, layout: layout.clone() }
    };
    if let Some(ty) = takes {
        pass.loads.splice(..pass.loads.len().min(1), [imagine(ty)]);
    }
    pass.outputs.extend(gives.map(imagine));
    pass.check(&buffers).map_err(|error| InvalidTransform(format!("in its {name}, {error}")))
}
