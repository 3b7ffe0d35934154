//! The generated parameters of a kernel. One list gives their declarations and their values.

use quadriga_opencl::{DeviceInfo, DynamicArguments, ErasedVector};

use super::expression::type_name;
use super::space::{Operand, Role, Space};
use crate::{Literal, Op, Type};

/// An upper bound on the bytes in a skeleton's own parameters, with their padding.
const SKELETON_BYTES: usize = 96;

#[derive(Clone, Copy)]
pub(super) enum Parameter<'a> {
    Pointer(usize),
    /// An axis's length, as a divisor.
    Axis(usize),
    Offset(&'a Operand<'a>),
    Stride(&'a Operand<'a>, usize),
    /// Where a gather's view starts in its allocation, and the view's last index.
    Bounds {
        slot: usize,
        pointer: usize,
    },
    Scalar(usize),
}

/// Visits the parameters in order.
pub(super) fn each<'a>(space: &'a Space<'a>, mut visit: impl FnMut(Parameter<'a>)) {
    (0..space.pointers.len()).map(Parameter::Pointer).for_each(&mut visit);
    for range in &space.ranges {
        range.clone().skip(1).map(Parameter::Axis).for_each(&mut visit);
    }
    for operand in &space.operands {
        visit(Parameter::Offset(operand));
        space.strided_axes(operand).for_each(|axis| visit(Parameter::Stride(operand, axis)));
    }
    for &(slot, pointer) in &space.gathers {
        visit(Parameter::Bounds { slot, pointer });
    }
    for node in space.pass.formula.nodes() {
        if let Op::Scalar(slot) = node.op {
            visit(Parameter::Scalar(slot));
        }
    }
}

/// Whether the parameters are within the device's limit.
pub(super) fn fit(space: &Space<'_>, device: &DeviceInfo) -> bool {
    let mut bytes = 0usize;
    each(space, |parameter| {
        let size = parameter.bytes(space);
        bytes = bytes.next_multiple_of(size) + size;
    });
    bytes + SKELETON_BYTES <= device.max_parameter_bytes
}

/// How many operands always fit in a pass of `rank` axes, counting each load, position, gather,
/// scalar, output and carry.
pub fn operand_limit(device: &DeviceInfo, rank: usize) -> usize {
    // A skeleton may add an axis of length one.
    let axes = rank + 1;
    let room = device.max_parameter_bytes.saturating_sub(SKELETON_BYTES + 16 * axes + 32);
    room / (16 + 8 * axes).max(32)
}

/// The generated arguments of a launch.
pub(super) fn arguments<'a>(space: &Space<'_>, buffers: &[ErasedVector<'a>]) -> Arguments<'a> {
    let mut arguments = Arguments::new(space.is_wide);
    let view = |pointer: usize| buffers[space.pointers[pointer].buffer];
    each(space, |parameter| match parameter {
        Parameter::Pointer(pointer) => arguments.list.push_base(view(pointer)),
        Parameter::Axis(axis) => arguments.divisor(space.axes[axis].len),
        Parameter::Offset(operand) => arguments.list.push_value(start(space, operand, buffers)),
        Parameter::Stride(operand, axis) => match operand.stride(space.axes[axis]) {
            stride if operand.pointer.is_none() => arguments.list.push_value(stride as u64),
            stride if space.is_wide => arguments.list.push_value(stride),
            // It fits, or else its axis has one point.
            stride => arguments.list.push_value(stride as i32),
        },
        Parameter::Bounds { pointer, .. } => {
            let (first, len) = (view(pointer).offset() as i64, view(pointer).len() as i64);
            arguments.list.push_value([first, len - 1]);
        }
        Parameter::Scalar(slot) => arguments.literal(space.pass.scalars[slot]),
    });
    arguments
}

/// Where an operand's first point lies in its whole allocation.
pub(super) fn start(space: &Space<'_>, operand: &Operand<'_>, buffers: &[ErasedVector<'_>]) -> u64 {
    let view = operand.pointer.map_or(0, |it| buffers[space.pointers[it].buffer].offset());
    (view as u64).wrapping_add_signed(operand.layout.offset)
}

impl Operand<'_> {
    pub fn name(&self) -> String {
        match self.role {
            Role::Load(slot) => format!("x{slot}"),
            Role::Position(slot) => format!("position{slot}"),
            Role::Output(index) => format!("y{index}"),
            Role::Carry => "carry".into(),
        }
    }
}

impl Parameter<'_> {
    /// Its type, up to where the name begins, and its name.
    pub fn declaration(self, space: &Space<'_>) -> (String, String) {
        let plain = |ty: &str, name| (format!("{ty} "), name);
        match self {
            Parameter::Pointer(index) => {
                let pointer = &space.pointers[index];
                let constant = if pointer.is_written { "" } else { "const " };
                let ty = format!("__global {constant}{} *", type_name(pointer.ty));
                (ty, format!("buffer{index}"))
            }
            Parameter::Axis(axis) => plain("Divisor", format!("axis{axis}")),
            Parameter::Offset(operand) => plain("ulong", operand.name() + "_offset"),
            Parameter::Stride(operand, axis) => {
                let ty = if operand.pointer.is_some() { "Index" } else { "ulong" };
                plain(ty, format!("{}_stride{axis}", operand.name()))
            }
            Parameter::Bounds { slot, .. } => plain("long2", format!("gather{slot}")),
            Parameter::Scalar(slot) => {
                plain(type_name(space.pass.scalars[slot].ty()), format!("scalar{slot}"))
            }
        }
    }

    fn bytes(self, space: &Space<'_>) -> usize {
        let index = if space.is_wide { Type::I64 } else { Type::I32 }.size();
        match self {
            Parameter::Stride(operand, _) if operand.pointer.is_some() => index,
            Parameter::Pointer(_) | Parameter::Offset(_) | Parameter::Stride(..) => 8,
            Parameter::Axis(_) => 2 * index,
            Parameter::Bounds { .. } => 16,
            Parameter::Scalar(slot) => space.pass.scalars[slot].ty().size(),
        }
    }
}

/// A launch's arguments, in the types that the skeletons name.
pub struct Arguments<'a> {
    /// Those so far.
    pub list: DynamicArguments<'a>,
    is_wide: bool,
}

impl Arguments<'_> {
    /// None yet, for a kernel that counts in 64 bits or in 32.
    pub fn new(is_wide: bool) -> Self {
        Arguments { list: DynamicArguments::default(), is_wide }
    }

    /// Appends a `Count`.
    pub fn count(&mut self, count: u64) {
        if self.is_wide { self.list.push_value(count) } else { self.list.push_value(count as u32) }
    }

    /// Appends a `Divisor`. See `quotient` in `prelude.cl`.
    pub fn divisor(&mut self, divisor: u64) {
        let divisor = divisor.max(1);
        let excess = divisor.next_power_of_two() - divisor;
        if self.is_wide {
            let multiplier = (u128::from(excess) << 64) / u128::from(divisor) + 1;
            self.list.push_value([divisor, multiplier as u64]);
        } else {
            self.list.push_value([divisor as u32, ((excess << 32) / divisor + 1) as u32]);
        }
    }

    /// Appends a `uint`.
    pub fn uint(&mut self, value: impl Into<u32>) {
        self.list.push_value(value.into());
    }

    /// Appends a value of its own type.
    pub fn literal(&mut self, literal: Literal) {
        match literal {
            Literal::Bool(x) => self.list.push_value(u8::from(x)),
            Literal::U8(x) => self.list.push_value(x),
            Literal::I32(x) => self.list.push_value(x),
            Literal::U32(x) => self.list.push_value(x),
            Literal::I64(x) => self.list.push_value(x),
            Literal::U64(x) => self.list.push_value(x),
            Literal::F32(x) => self.list.push_value(x),
            Literal::F64(x) => self.list.push_value(x),
            Literal::C32(z) => self.list.push_value(z),
            Literal::C64(z) => self.list.push_value(z),
        }
    }
}
