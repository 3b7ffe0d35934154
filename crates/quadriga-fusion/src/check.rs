//! Checks that a pass is well formed and stays inside its buffers, for every back end.

use crate::{Access, Ending, Op, Pass, Reducer, Type};

/// What a check needs to know of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferInfo {
    /// Its elements' type.
    pub ty: Type,
    /// How many elements it has.
    pub len: usize,
    /// Whether it may be written.
    pub writable: bool,
}

/// A pass that contradicts itself or its buffers.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid array pass: {0}")]
pub struct InvalidPass(String);

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err(InvalidPass(format!($($message)*)));
        }
    };
}

impl Pass {
    /// Checks types, slots and ranks, and that every access that is used lies inside its buffer.
    pub fn check(&self, buffers: &[BufferInfo]) -> Result<(), InvalidPass> {
        let shape = &self.shape[..];
        let points =
            shape.iter().try_fold(1i64, |all, &n| all.checked_mul(n.max(1).try_into().ok()?));
        require!(points.is_some(), "the shape {shape:?} has more than 2^63 points");
        self.check_ending()?;
        self.check_leaves(buffers)?;
        for (output, &result) in self.outputs.iter().zip(self.formula.results()) {
            let (index, shape) = (output.buffer, self.output_shape());
            check_access(output, shape, self.formula.ty(result), buffers)?;
            require!(buffers[index].writable, "buffer {index} is an output, but is read-only");
            let repeats = shape.iter().zip(&output.layout.strides).any(|(&n, &s)| n > 1 && s == 0);
            require!(!repeats || shape.contains(&0), "the output in buffer {index} is broadcast");
        }
        if let Some(carry) = &self.carry {
            require!(matches!(self.ending, Ending::Scan { .. }), "only a scan takes a carry");
            let ty = self.formula.ty(self.formula.results()[0]);
            check_access(carry, &shape[..shape.len() - 1], ty, buffers)?;
        }
        Ok(())
    }

    fn check_ending(&self) -> Result<(), InvalidPass> {
        let (results, outputs, rank) =
            (self.formula.results(), self.outputs.len(), self.shape.len());
        let count = results.len();
        require!(count > 0 && count == outputs, "it has {count} results and {outputs} outputs");
        let ty = |result: usize| self.formula.ty(results[result]);
        match &self.ending {
            Ending::Store => {}
            Ending::Reduce { axes, reducers } => {
                require!(*axes <= rank, "it reduces {axes} of {rank} axes");
                let taken: usize = reducers.iter().map(|reducer| reducer.width()).sum();
                require!(taken == count, "its reducers take {taken} of {count} results");
                let mut at = 0;
                for reducer in reducers {
                    let fits = match reducer {
                        Reducer::Combine(combine) => combine.accepts(ty(at)),
                        Reducer::ArgMin | Reducer::ArgMax => {
                            !ty(at).is_complex() && ty(at + 1) == Type::I64
                        }
                        Reducer::CompensatedSum => ty(at).is_float() && ty(at + 1) == ty(at),
                    };
                    require!(fits, "{reducer:?} does not take the types from result {at} on");
                    at += reducer.width();
                }
            }
            Ending::Scan { combine, .. } => {
                require!(rank > 0 && count == 1, "a scan needs an axis and exactly one result");
                require!(combine.accepts(ty(0)), "{combine:?} is not defined on {:?}", ty(0));
            }
        }
        Ok(())
    }

    fn check_leaves(&self, buffers: &[BufferInfo]) -> Result<(), InvalidPass> {
        let rank = self.shape.len();
        for node in self.formula.nodes() {
            let (op, ty) = (node.op, node.ty);
            let missing = || InvalidPass(format!("nothing is given for {op:?}"));
            match op {
                Op::Load(slot) => {
                    check_access(
                        self.loads.get(slot).ok_or_else(missing)?,
                        &self.shape,
                        ty,
                        buffers,
                    )?;
                }
                Op::Scalar(slot) => {
                    let given = self.scalars.get(slot).ok_or_else(missing)?.ty();
                    require!(given == ty, "scalar {slot} is {given:?}, but is used as {ty:?}");
                }
                Op::Position(slot) => {
                    let strides = self.positions.get(slot).ok_or_else(missing)?.strides.len();
                    require!(strides == rank, "{op:?} has {strides} strides for {rank} axes");
                }
                Op::Gather(slot) => {
                    let index = *self.gathers.get(slot).ok_or_else(missing)?;
                    let len = length_of(index, ty, buffers)?;
                    require!(len > 0 || self.shape.contains(&0), "{op:?} reads an empty buffer");
                    let written = self.outputs.iter().any(|output| output.buffer == index);
                    require!(!written, "buffer {index} is both gathered and written");
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn length_of(index: usize, ty: Type, buffers: &[BufferInfo]) -> Result<usize, InvalidPass> {
    require!(index < buffers.len(), "it uses buffer {index}, but has {}", buffers.len());
    let held = buffers[index].ty;
    require!(held == ty, "buffer {index} holds {held:?}, but is used as {ty:?}");
    Ok(buffers[index].len)
}

fn check_access(
    access: &Access,
    shape: &[usize],
    ty: Type,
    buffers: &[BufferInfo],
) -> Result<(), InvalidPass> {
    let (index, strides) = (access.buffer, &access.layout.strides);
    let len = length_of(index, ty, buffers)?;
    require!(
        strides.len() == shape.len(),
        "buffer {index} has the strides {strides:?} for the shape {shape:?}"
    );
    if shape.contains(&0) {
        return Ok(());
    }
    let reaches = || shape.iter().zip(strides).map(|(&n, &s)| (n as i128 - 1) * i128::from(s));
    let offset = i128::from(access.layout.offset);
    let lowest = offset + reaches().map(|reach| reach.min(0)).sum::<i128>();
    let highest = offset + reaches().map(|reach| reach.max(0)).sum::<i128>();
    require!(
        lowest >= 0 && highest < len as i128,
        "it reaches elements {lowest} to {highest} of buffer {index}, which has {len}"
    );
    Ok(())
}
