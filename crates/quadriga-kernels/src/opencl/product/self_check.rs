//! Proves a program on the device before it is trusted.
//!
//! The values are small integers, so any precision and order of summation give the exact answer.

use quadriga_core::{C64, MatrixView, MatrixViewMut, Scalar};
use quadriga_opencl::{Context, Error, Result};
use quadriga_tuning::Family;
use quadriga_tuning::Parameter::{Cols, Depth, Rows, Stages};

use super::candidate::{Kernels, Layout};
use super::schedule::Schedule;
use super::{Candidate, Job};
use crate::{Op, Part, Product, cpu};

/// Multiplies whole and ragged tiles, over more steps than local memory holds: with two groups for
/// all the tiles, and as a triangle split along k.
pub(super) fn run<T: Scalar>(
    context: &Context,
    candidate: &Candidate<T>,
    kernels: &Kernels,
    layout: Layout,
) -> Result<()> {
    let variant = &candidate.variant;
    let (rows, cols) = (variant.get(Rows) + 35, variant.get(Cols) + 5);
    let depth = (variant.get(Stages) + 2) * variant.get(Depth) + 3;
    // One square holds A, B and the first C, so that a read past an edge meets other numbers.
    let offset = usize::from(!layout.is_aligned);
    let side = rows.max(cols).max(depth).next_multiple_of(4) + offset;
    let digit = |index: usize| (index * 7919 % 251 % 19) as f64 - 9.0;
    let number = |index| T::from_c64(C64::new(digit(index), digit(index / 3)));
    let values: Vec<T> = (0..offset + side * side).map(number).collect();
    let exact: Vec<C64> = values.iter().map(|value| value.to_c64()).collect();

    let mut stream = context.stream()?;
    let factors = stream.upload(&values)?;
    for (part, beta) in [(Part::Full, 0.0), (Part::Full, 1.0), (Part::Lower, 3.0)] {
        // A portable program serves every orientation.
        let is_turned = part == Part::Lower && variant.family() != Family::Tensor;
        let [op_a, op_b] = layout.transposes.map(|transposes| {
            let op = if transposes == is_turned { Op::None } else { Op::Transpose };
            if part == Part::Lower { op.adjoint().transpose() } else { op }
        });
        let shapes = [op_a.stored(rows, depth), op_b.stored(depth, cols)];

        let [a, b] = shapes.map(|(rows, cols)| factors.matrix(offset, rows, cols, side, false));
        let result = stream.upload(&values)?;
        let c = result.matrix(offset, rows, cols, side, true)?;
        let product =
            Product { alpha: T::from_f64(-2.0), op_a, op_b, beta: T::from_f64(beta), part };
        let job = Job::single(product, [a?, b?, c]);
        let mut schedule = Schedule::whole(variant, job.sizes, part, 1)?;
        if part == Part::Full {
            schedule.max_groups = 2;
        } else {
            schedule = schedule.with_slices(variant, depth, 2, 2);
        }
        candidate.launch_as(stream.queue(), kernels, schedule, &job)?;

        let mut expected = exact.clone();
        let fits = "the square holds each matrix";
        let [a, b] = shapes.map(|(rows, cols)| MatrixView::new(&exact[offset..], rows, cols, side));
        let c = MatrixViewMut::new(&mut expected[offset..], rows, cols, side).expect(fits);
        let product = Product { alpha: C64::from(-2.0), op_a, op_b, beta: beta.into(), part };
        cpu::gemm(product, a.expect(fits), b.expect(fits), c);

        let found = stream.download::<T>(&result, values.len())?;
        let mut pairs = found.into_iter().zip(expected).skip(offset).enumerate();
        if let Some((index, (found, expected))) = pairs.find(|(_, (a, b))| a.to_c64() != *b) {
            let (row, col, expected) = (index % side, index / side, T::from_c64(expected));
            return Err(Error::refused(format!("entry ({row}, {col}) is {found}, not {expected}")));
        }
    }
    Ok(())
}
