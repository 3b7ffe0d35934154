//! Triangular solves and products.

use quadriga_kernels::{Dense, Diagonal, Op, Side, Triangle, Triangular, cpu, opencl};

use super::sample::Sample;
use super::{Family, Trial, Verdict, variants};

pub(super) const FAMILY: Family = Family {
    name: "triangular",
    summary: "solves and products with a triangular matrix",
    variants: variants!(test),
};

fn test<T: Dense>(trial: &Trial<'_>) -> Verdict {
    let (order, many) = trial.size((150, 70), (6, 5));
    let form = |side, triangle, op, diagonal| Triangular { side, triangle, op, diagonal };
    let forms = [
        (form(Side::Left, Triangle::Lower, Op::None, Diagonal::Unit), (order, many)),
        (form(Side::Right, Triangle::Lower, Op::Adjoint, Diagonal::Stored), (many, order)),
        (form(Side::Left, Triangle::Upper, Op::None, Diagonal::Stored), (order, 1)),
    ];
    trial.dense::<T>(|stream| {
        let a = Sample::<T>::dominant(stream, order)?;
        for (form, shape) in forms {
            let mut b = Sample::random(stream, shape, 2)?;
            opencl::solve_triangular(stream.queue(), form, a.on_device()?, b.on_device()?)?;
            cpu::solve_triangular(form, a.view(), b.view_mut());
            b.compare(stream, ("solve", form))?;
        }
        let (form, mut b) = (forms[0].0, Sample::random(stream, forms[0].1, 3)?);
        opencl::multiply_triangular(stream.queue(), form, a.on_device()?, b.on_device()?)?;
        cpu::multiply_triangular(form, a.view(), b.view_mut());
        b.compare(stream, ("product", form))
    })
}
