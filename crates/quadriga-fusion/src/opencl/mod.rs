//! Runs a pass on an OpenCL device.
//!
//! A program is a generated formula inside one of four hand-written skeletons (`kernels/`). Its
//! text depends on the formula, the ending and the class of the layouts; sizes, offsets, strides
//! and scalars are arguments.

mod expression;
mod launch;
mod parameters;
mod programs;
mod space;
mod text;
mod tuning;

use quadriga_opencl::{Context, DeviceInfo, ErasedVector, Error, Queue, Result};
use smallvec::SmallVec;

pub use self::expression::{Emitter, literal, type_name};
use self::launch::Launcher;
pub use self::parameters::{Arguments, operand_limit};
use self::programs::Programs;
use self::space::Space;
use self::tuning::Geometry;
pub use self::tuning::{Tiling, Tuning};
use crate::{BufferInfo, Op, Pass, Type};

/// What every generated program begins with. It needs the macros `GROUP`, `Count` and `Divisor`.
pub const PRELUDE: &str = include_str!("kernels/prelude.cl");

/// Enqueues a pass, and returns without waiting. A view of `u8` also holds `Bool`s.
///
/// # Errors
/// If the pass fails [`Pass::check`], needs f64 on a device without it, or has more operands than
/// a kernel can take ([`operand_limit`]); or if the driver fails.
pub fn run(queue: &mut Queue, pass: &Pass, buffers: &[ErasedVector<'_>]) -> Result<()> {
    pass.check(&describe(pass, buffers)?).map_err(|error| Error::refused(error.to_string()))?;
    if pass.output_shape().contains(&0) {
        return Ok(());
    }
    let mut space = Space::new(pass);
    let fused = Programs::find(queue.context(), &mut space)?;
    Launcher { space: &space, fused: &fused, buffers }.run(queue)
}

/// The self-contained program that runs a pass, on a device or else on a typical GPU.
///
/// # Panics
/// May panic if no buffers would let the pass pass [`Pass::check`].
pub fn source(pass: &Pass, device: Option<&DeviceInfo>) -> String {
    let space = Space::new(pass);
    let tuning = device.map_or(Tuning::PARALLEL, Tuning::for_device);
    text::program(&space, Geometry::new(&space, &tuning, device))
}

/// Whether the device gives the CPU's bits for the exactly rounded operations of this pass. One
/// without f32 subnormals does not, nor one whose f32 division and square root are approximate.
pub fn rounds_as_the_cores(pass: &Pass, device: &DeviceInfo) -> bool {
    let mut nodes = pass.formula.nodes().iter();
    let divides = nodes.any(|node| node.ty == Type::F32 && matches!(node.op, Op::Div | Op::Sqrt));
    (device.has_f32_subnormals || !programs::has_f32(pass))
        && (device.has_f32_rounded_division || !divides)
}

/// Replaces the context's tuning, for tests and measurements.
pub fn retune(context: &Context, tuning: Tuning) {
    Programs::retune(context, tuning);
}

/// What [`Pass::check`] needs to know of views on a device.
pub fn describe(pass: &Pass, buffers: &[ErasedVector<'_>]) -> Result<SmallVec<[BufferInfo; 8]>> {
    let describe = |(index, view): (usize, &ErasedVector<'_>)| {
        let name = view.element_name();
        let ty = match Type::ALL.into_iter().rfind(|&ty| expression::type_name(ty) == name) {
            Some(Type::U8) if holds_bools(pass, index) => Type::Bool,
            Some(ty) => ty,
            None => return Err(Error::refused(format!("an array cannot hold {name}"))),
        };
        Ok(BufferInfo { ty, len: view.len(), writable: view.is_writable() })
    };
    buffers.iter().enumerate().map(describe).collect()
}

/// Whether a pass that may yet fail its check uses a buffer for `Bool`s.
fn holds_bools(pass: &Pass, buffer: usize) -> bool {
    let formula = &pass.formula;
    let read =
        formula.nodes().iter().filter(|node| node.ty == Type::Bool).map(|node| match node.op {
            Op::Load(slot) => pass.loads.get(slot).map(|load| load.buffer),
            Op::Gather(slot) => pass.gathers.get(slot).copied(),
            _ => None,
        });
    let outputs = pass.outputs.iter().chain(&pass.carry).zip(formula.results().iter().cycle());
    let written = outputs.filter(|&(_, &result)| formula.ty(result) == Type::Bool);
    read.flatten().chain(written.map(|(output, _)| output.buffer)).any(|used| used == buffer)
}
