//! A kernel's parameters. One list gives their declarations and their values.

use quadriga_fusion::opencl::{Arguments, type_name};
use quadriga_fusion::{Literal, Op, Type};

use super::binding::Binding;
use super::launches::Views;
use super::recipe::{Counter, Operand, Recipe, Role, Source};

#[derive(Clone, Copy)]
pub(super) enum Parameter {
    Pointer(usize),
    Lines,
    /// A batch counter's length, as a divisor.
    Length(usize),
    Scale,
    Bound(Role),
    Offset(Role, Operand),
    /// Along a batch counter, or else along the sweep's axis.
    Stride(Role, Operand, Option<usize>),
    /// Where a gather's view starts in its allocation, and the view's last index.
    Gather {
        role: Role,
        slot: usize,
        pointer: usize,
    },
    Scalar(Role, usize, Type),
}

/// Those that the formulas see, in order. The tables follow them.
pub(super) fn list(recipe: &Recipe) -> Vec<Parameter> {
    let mut all: Vec<_> = (0..recipe.pointers.len()).map(Parameter::Pointer).collect();
    all.push(Parameter::Lines);
    // The slowest counter takes what is left of a line's number.
    let divided =
        recipe.batch_rank() - usize::from(recipe.counters.last() == Some(&Counter::Batch));
    all.extend((0..divided).map(Parameter::Length));
    all.extend(recipe.is_scaled.then_some(Parameter::Scale));
    for port in &recipe.ports {
        let role = port.role;
        all.extend(port.is_bounded.then_some(Parameter::Bound(role)));
        for &operand in &port.operands {
            all.push(Parameter::Offset(role, operand));
            let along =
                (0..recipe.batch_rank()).map(Some).chain((!operand.is_dense).then_some(None));
            all.extend(along.map(|batch| Parameter::Stride(role, operand, batch)));
        }
        all.extend(port.gathers.iter().map(|&(slot, pointer)| Parameter::Gather {
            role,
            slot,
            pointer,
        }));
        for node in port.formula.nodes() {
            if let Op::Scalar(slot) = node.op {
                all.push(Parameter::Scalar(role, slot, node.ty));
            }
        }
    }
    all
}

impl Parameter {
    pub fn name(self) -> String {
        let of = |role: Role, operand: Operand| match operand.source {
            Source::Load(slot) => format!("{}_x{slot}", role.name()),
            Source::Position(slot) => format!("{}_position{slot}", role.name()),
            Source::Output => "output".into(),
        };
        match self {
            Parameter::Pointer(index) => format!("buffer{index}"),
            Parameter::Lines => "lines".into(),
            Parameter::Length(batch) => format!("length{batch}"),
            Parameter::Scale => "scale".into(),
            Parameter::Bound(role) => format!("{}_bound", role.name()),
            Parameter::Offset(role, operand) => of(role, operand) + "_offset",
            Parameter::Stride(role, operand, None) => of(role, operand) + "_stride",
            Parameter::Stride(role, it, Some(batch)) => format!("{}_stride{batch}", of(role, it)),
            Parameter::Gather { role, slot, .. } => format!("{}_gather{slot}", role.name()),
            Parameter::Scalar(role, slot, _) => format!("{}_scalar{slot}", role.name()),
        }
    }

    /// Its type in OpenCL C, and its size.
    pub fn ty(self, recipe: &Recipe) -> (String, usize) {
        let plain = |ty: Type| (type_name(ty).to_owned(), ty.size());
        let index = if recipe.is_wide { Type::I64 } else { Type::I32 };
        match self {
            Parameter::Pointer(pointer) => {
                let pointer = recipe.pointers[pointer];
                let constant = if pointer.is_written { "" } else { "const " };
                (format!("__global {constant}{} *restrict", type_name(pointer.ty)), 8)
            }
            Parameter::Offset(..) | Parameter::Stride(_, Operand { pointer: None, .. }, _) => {
                plain(Type::U64)
            }
            Parameter::Lines | Parameter::Bound(_) | Parameter::Stride(..) => plain(index),
            Parameter::Length(_) => ("Divisor".into(), 2 * index.size()),
            Parameter::Scale => plain(recipe.precision.real()),
            Parameter::Gather { .. } => ("long2".into(), 16),
            Parameter::Scalar(_, _, ty) => plain(ty),
        }
    }

    pub fn value(self, binding: &Binding<'_>, views: Views<'_>) -> Value {
        let view = |pointer: usize| views.get(binding.buffers[pointer]);
        let index = |value: i64| match binding.recipe.is_wide {
            true => Literal::I64(value),
            false => Literal::I32(value as i32),
        };
        Value::Literal(match self {
            Parameter::Pointer(pointer) => return Value::Buffer(binding.buffers[pointer]),
            Parameter::Length(batch) => return Value::Divisor(binding.batches[batch].len as u64),
            Parameter::Gather { pointer, .. } => {
                return Value::Bounds([
                    view(pointer).offset() as i64,
                    view(pointer).len() as i64 - 1,
                ]);
            }
            Parameter::Lines => index(binding.lines() as i64),
            Parameter::Bound(role) => index(binding.bound(role) as i64),
            Parameter::Scale => Literal::number(binding.recipe.precision.real(), binding.scale),
            Parameter::Offset(role, operand) => {
                let start = operand.pointer.map_or(0, |pointer| view(pointer).offset()) as u64;
                Literal::U64(start.wrapping_add_signed(binding.layout(role, operand.source).offset))
            }
            Parameter::Stride(role, operand, batch) => {
                let axis = batch.map_or(binding.leg.axis, |batch| binding.batches[batch].axis);
                let stride = binding.layout(role, operand.source).strides[axis];
                if operand.pointer.is_some() { index(stride) } else { Literal::U64(stride as u64) }
            }
            Parameter::Scalar(role, slot, _) => binding.passes[role as usize].scalars[slot],
        })
    }
}

/// A parameter's value, which holds on to no memory.
#[derive(Clone, Copy)]
pub(super) enum Value {
    /// By its number.
    Buffer(usize),
    Divisor(u64),
    Bounds([i64; 2]),
    Literal(Literal),
}

impl Value {
    pub fn append<'a>(self, views: Views<'a>, arguments: &mut Arguments<'a>) {
        match self {
            Value::Buffer(buffer) => arguments.list.push_base(views.get(buffer)),
            Value::Divisor(divisor) => arguments.divisor(divisor),
            Value::Bounds(bounds) => arguments.list.push_value(bounds),
            Value::Literal(value) => arguments.literal(value),
        }
    }
}
