//! Matrix products.

use quadriga_core::C64;
use quadriga_kernels::{Dense, Op, Part, Product, RankUpdate, cpu, opencl};
use quadriga_opencl::Stream;

use super::sample::Sample;
use super::{Family, Trial, Verdict, variants};

pub(super) const FAMILY: Family = Family {
    name: "gemm",
    summary: "products of matrices and vectors, and rank updates",
    variants: variants!(test),
};

fn test<T: Dense>(trial: &Trial<'_>) -> Verdict {
    // Whole and ragged tiles, and several steps along the inner side.
    let (m, n, k) = trial.size((389, 270, 301), (9, 7, 5));
    let (alpha, beta) = (T::from_c64(C64::new(1.5, -0.5)), T::from_c64(C64::new(-0.5, 0.25)));
    let plain = Product { alpha, op_a: Op::None, op_b: Op::None, beta, part: Part::Full };
    let turned = Product { op_a: Op::Adjoint, op_b: Op::Transpose, beta: T::zero(), ..plain };
    trial.dense::<T>(|stream| {
        for shape in [(m, n, k), (m, 1, k), (1, n, k), (m.max(65), n, 1)] {
            multiply(stream, plain, shape)?;
            multiply(stream, turned, shape)?;
        }
        // Deep enough to be split along the inner side.
        multiply(stream, turned, (3, 1, 1030))?;
        let upper = Product { op_b: Op::Conjugate, part: Part::Upper, ..plain };
        multiply(stream, upper, trial.size((33, 40, 4100), (5, 7, 3)))?;
        update::<T>(stream, (m, k))
    })
}

fn multiply<T: Dense>(
    stream: &mut Stream,
    product: Product<T>,
    (m, n, k): (usize, usize, usize),
) -> Verdict {
    let a = Sample::random(stream, product.op_a.stored(m, k), 1)?;
    let b = Sample::random(stream, product.op_b.stored(k, n), 2)?;
    let mut c = Sample::random(stream, (m, n), 3)?;
    opencl::gemm(stream.queue(), product, a.on_device()?, b.on_device()?, c.on_device()?)?;
    cpu::gemm(product, a.view(), b.view(), c.view_mut());
    c.compare(stream, product)
}

fn update<T: Dense>(stream: &mut Stream, (n, k): (usize, usize)) -> Verdict {
    let [alpha, beta] = [-1.0, 1.0].map(crate::Scalar::from_f64);
    let update = RankUpdate::<T> { alpha, op: Op::None, beta, part: Part::Lower };
    let (a, mut c) = (Sample::random(stream, (n, k), 1)?, Sample::random(stream, (n, n), 2)?);
    opencl::rank_update(
        stream.queue(),
        Default::default(),
        update,
        a.on_device()?,
        c.on_device()?,
    )?;
    cpu::rank_update(update, a.view(), c.view_mut());
    c.compare(stream, update)
}
