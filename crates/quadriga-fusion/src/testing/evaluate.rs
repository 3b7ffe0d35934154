//! The meaning of a pass, one point at a time.

use super::Data;
use super::scalar::{apply, integer};
use crate::{Access, Combine, Ending, Layout, Literal, Op, Pass, Reducer, Type};

/// Runs a valid `pass` by its definition. Everything is read before anything is written.
///
/// A scan goes in the order of the index, and keeps a sum in double precision.
pub fn evaluate(pass: &Pass, buffers: &mut [Data]) {
    let points: usize = pass.shape.iter().product();
    let results: Vec<_> = (0..points).map(|point| results_at(pass, buffers, point)).collect();
    let outputs: Vec<Vec<Literal>> = match &pass.ending {
        Ending::Store => results,
        Ending::Reduce { reducers, .. } => {
            let rows: usize = pass.output_shape().iter().product();
            let row = |i: usize| &results[i * (points / rows)..][..points / rows];
            (0..rows).map(|i| reduce_row(pass, reducers, row(i))).collect()
        }
        &Ending::Scan { combine, inclusive } => {
            let (&len, kept) = pass.shape.split_last().expect("a scan has an axis");
            let rows = results.chunks(len.max(1)).enumerate().flat_map(|(i, row)| {
                let carry = pass.carry.as_ref().map(|carry| read(buffers, carry, kept, i));
                scan_row(combine, inclusive, carry, row)
            });
            rows.collect()
        }
    };
    for (point, values) in outputs.into_iter().enumerate() {
        for (output, value) in pass.outputs.iter().zip(values) {
            let at = locate(&output.layout, pass.output_shape(), point);
            buffers[output.buffer].set(at as usize, value);
        }
    }
}

/// Where the point with this row-major index lies.
fn locate(layout: &Layout, shape: &[usize], mut point: usize) -> i64 {
    let mut offset = layout.offset;
    for (&len, &stride) in shape.iter().zip(&layout.strides).rev() {
        offset = offset.wrapping_add(stride.wrapping_mul((point % len) as i64));
        point /= len;
    }
    offset
}

fn read(buffers: &[Data], access: &Access, shape: &[usize], point: usize) -> Literal {
    buffers[access.buffer].get(locate(&access.layout, shape, point) as usize)
}

fn results_at(pass: &Pass, buffers: &[Data], point: usize) -> Vec<Literal> {
    let mut values: Vec<Literal> = Vec::with_capacity(pass.formula.nodes().len());
    for node in pass.formula.nodes() {
        let operands: smallvec::SmallVec<[Literal; 3]> =
            node.operands().iter().map(|operand| values[operand.index()]).collect();
        values.push(match node.op {
            Op::Load(slot) => read(buffers, &pass.loads[slot], &pass.shape, point),
            Op::Scalar(slot) => pass.scalars[slot],
            Op::Constant(literal) => literal,
            Op::Position(slot) => locate(&pass.positions[slot], &pass.shape, point).into(),
            Op::Gather(slot) => {
                let source = &buffers[pass.gathers[slot]];
                source.get(integer(operands[0]).clamp(0, source.len() as i128 - 1) as usize)
            }
            op => apply(op, node.ty, &operands),
        });
    }
    pass.formula.results().iter().map(|result| values[result.index()]).collect()
}

fn reduce_row(pass: &Pass, reducers: &[Reducer], row: &[Vec<Literal>]) -> Vec<Literal> {
    let mut totals = Vec::new();
    for &reducer in reducers {
        let (first, width) = (totals.len(), reducer.width());
        let items: Vec<_> = row.iter().map(|all| [all[first], all[first + width - 1]]).collect();
        if items.is_empty() {
            let ty = |part: usize| pass.formula.ty(pass.formula.results()[first + part]);
            totals.extend((0..width).map(|part| reducer.of_nothing(part, ty(part))));
        } else {
            totals.extend(&tree(reducer, &items)[..width]);
        }
    }
    totals
}

/// The left subtree takes the largest power of two that leaves something for the right.
fn tree(reducer: Reducer, items: &[[Literal; 2]]) -> [Literal; 2] {
    if let [only] = items {
        return *only;
    }
    let (left, right) = items.split_at(items.len().next_power_of_two() / 2);
    let (left @ [a, i], right @ [b, j]) = (tree(reducer, left), tree(reducer, right));
    let holds = |op, a, b| apply(op, Type::Bool, &[a, b]) == Literal::Bool(true);
    let (add, sub) = (|a, b| binary(Op::Add, a, b), |a, b| binary(Op::Sub, a, b));
    match reducer {
        Reducer::Combine(combine) => [combined(combine, a, b); 2],
        Reducer::CompensatedSum => {
            let sum = add(a, b);
            let from_b = sub(sum, a);
            [sum, add(add(i, j), add(sub(a, sub(sum, from_b)), sub(b, from_b)))]
        }
        Reducer::ArgMin | Reducer::ArgMax => {
            let keep_left = match (holds(Op::Ne, a, a), holds(Op::Ne, b, b)) {
                (true, false) => true,
                (false, true) => false,
                (false, false) if holds(Op::Ne, a, b) => {
                    holds(Op::Lt, a, b) == (reducer == Reducer::ArgMin)
                }
                _ => holds(Op::Le, i, j),
            };
            if keep_left { left } else { right }
        }
    }
}

fn binary(op: Op, a: Literal, b: Literal) -> Literal {
    apply(op, a.ty(), &[a, b])
}

fn combined(combine: Combine, a: Literal, b: Literal) -> Literal {
    match (combine, a, b) {
        (Combine::Sum, Literal::C32(z), Literal::C32(w)) => (z + w).into(),
        (Combine::Sum, Literal::C64(z), Literal::C64(w)) => (z + w).into(),
        (Combine::Product, Literal::C32(z), Literal::C32(w)) => (z * w).into(),
        (Combine::Product, Literal::C64(z), Literal::C64(w)) => (z * w).into(),
        (Combine::Sum, ..) => binary(Op::Add, a, b),
        (Combine::Product, ..) => binary(Op::Mul, a, b),
        (Combine::Min, ..) => binary(Op::Min, a, b),
        (Combine::Max, ..) => binary(Op::Max, a, b),
    }
}

fn scan_row(
    combine: Combine,
    inclusive: bool,
    carry: Option<Literal>,
    row: &[Vec<Literal>],
) -> Vec<Vec<Literal>> {
    let ty = row[0][0].ty();
    let wide = match (combine, ty) {
        (Combine::Sum, Type::F32) => Type::F64,
        (Combine::Sum, Type::C32) => Type::C64,
        _ => ty,
    };
    let mut total = carry.map(|carry| convert(carry, wide));
    let output = |item: &Vec<Literal>| {
        let (before, item) = (total, convert(item[0], wide));
        total = Some(before.map_or(item, |before| combined(combine, before, item)));
        let shown = if inclusive { total } else { before };
        vec![shown.map_or(combine.of_nothing(ty), |shown| convert(shown, ty))]
    };
    row.iter().map(output).collect()
}

/// Changes the precision of a float or a complex number.
fn convert(value: Literal, ty: Type) -> Literal {
    if value.ty() == ty {
        value
    } else if ty.is_complex() {
        let part = |op| convert(apply(op, value.ty().part(), &[value]), ty.part());
        apply(Op::Complex, ty, &[part(Op::Real), part(Op::Imag)])
    } else {
        apply(Op::Cast, ty, &[value])
    }
}
