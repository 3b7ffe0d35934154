//! Dense benchmarks. Each is checked through its effect on a random vector.

use quadriga_core::Bytes;
use quadriga_kernels::{Op, Part, Product};
use quadriga_runtime::collective::free_memory;

use super::random::{Random, apply_rows};
use super::{Error, LARGEST_ERROR, Trial};
use crate::array::Inexact;
use crate::linalg::cut::Method;
use crate::linalg::owners::zeros_for;
use crate::linalg::product::multiply;
use crate::{Matrix, Runtime};

pub(super) const NN: (Op, Op) = (Op::None, Op::None);
pub(super) const NT: (Op, Op) = (Op::None, Op::Transpose);
pub(super) const TN: (Op, Op) = (Op::Transpose, Op::None);
pub(super) const TT: (Op, Op) = (Op::Transpose, Op::Transpose);

/// A product in tf32 would miss this.
const LARGEST_F32_ERROR: f64 = 2e-5;

struct ProductTrial<T: Inexact> {
    runtime: Runtime,
    product: Product<T>,
    a: Matrix<T>,
    b: Matrix<T>,
    c: Matrix<T>,
    x: Matrix<T>,
    /// C before each run.
    start: Random,
    /// (op(A) op(B) + β C) x.
    expected: Vec<f64>,
}

/// C ← op(A) op(B) + β C, from a random C. The sizes are C's rows and columns, and the inner one.
pub(super) fn product<T: Inexact>(
    runtime: &Runtime,
    ops: (Op, Op),
    sizes: [usize; 3],
    beta: f64,
) -> Result<Box<dyn Trial>, Error> {
    Ok(Box::new(ProductTrial::<T>::new(runtime, ops, sizes, beta)?))
}

impl<T: Inexact> ProductTrial<T> {
    fn new(
        runtime: &Runtime,
        ops: (Op, Op),
        [m, n, k]: [usize; 3],
        beta: f64,
    ) -> Result<Self, Error> {
        let [a, b, c] = matrices(runtime, [ops.0.stored(m, k), ops.1.stored(k, n), (m, n)], None)?;
        let (left, right, x) = (Random::general(1), Random::general(2), probe(n));
        left.fill(runtime, &a)?;
        right.fill(runtime, &b)?;
        let entries = |matrix: Random, op: Op| {
            move |row, col| {
                let (row, col) = op.stored(row, col);
                matrix.entry(row, col)
            }
        };
        let inner = apply_rows(k, entries(right, ops.1), &x);
        let mut expected = apply_rows(m, entries(left, ops.0), &inner);
        let start = Random::general(4);
        if beta != 0.0 {
            let kept = apply_rows(m, entries(start, Op::None), &x);
            expected.iter_mut().zip(kept).for_each(|(sum, kept)| *sum += beta * kept);
        }
        let x = runtime.register_matrix(n, 1, x.into_iter().map(T::from_f64).collect())?;
        let product = Product { beta: T::from_f64(beta), ..plain(ops) };
        Ok(ProductTrial { runtime: runtime.clone(), product, a, b, c, x, start, expected })
    }
}

impl<T: Inexact> Trial for ProductTrial<T> {
    fn flops(&self) -> f64 {
        2.0 * (self.a.rows() * self.a.cols()) as f64 * self.c.cols() as f64
    }

    fn tolerance(&self) -> f64 {
        if T::NEEDS_F64 { LARGEST_ERROR } else { LARGEST_F32_ERROR }
    }

    fn reset(&mut self) -> Result<(), Error> {
        Ok(self.start.fill(&self.runtime, &self.c)?)
    }

    fn run(&mut self) -> Result<(), Error> {
        Ok(multiply(&self.runtime, self.product, &self.a, &self.b, &self.c)?)
    }

    fn check(&mut self) -> Result<f64, Error> {
        let y = self.runtime.zeros_matrix(self.c.rows(), 1);
        multiply(&self.runtime, plain(NN), &self.c, &self.x, &y)?;
        let y: Vec<f64> = y.to_vec()?.into_iter().map(|value| value.to_c64().re).collect();
        Ok(relative_error(&y, &self.expected))
    }
}

/// C ← op(A) op(B).
fn plain<T: Inexact>((op_a, op_b): (Op, Op)) -> Product<T> {
    Product { alpha: T::one(), op_a, op_b, beta: T::zero(), part: Part::Full }
}

/// A product whose matrices start and end on the host.
struct FromHost(ProductTrial<f64>);

pub(super) fn product_from_host(runtime: &Runtime, order: usize) -> Result<Box<dyn Trial>, Error> {
    Ok(Box::new(FromHost(ProductTrial::new(runtime, NT, [order; 3], 0.0)?)))
}

impl Trial for FromHost {
    fn flops(&self) -> f64 {
        self.0.flops()
    }

    fn reset(&mut self) -> Result<(), Error> {
        self.0.reset()?;
        // A view that may write leaves the only copy on the host.
        Ok([&self.0.a, &self.0.b, &self.0.c].into_iter().try_for_each(|m| m.view_mut(|_| ()))?)
    }

    fn run(&mut self) -> Result<(), Error> {
        self.0.run()?;
        Ok(self.0.c.view(|_| ())?)
    }

    fn check(&mut self) -> Result<f64, Error> {
        self.0.check()
    }
}

/// Zeros for `method` or a product. Refuses sizes that the host could not hold, since any block may
/// have to go there.
pub(super) fn matrices<T: Inexact, const N: usize>(
    runtime: &Runtime,
    shapes: [(usize, usize); N],
    method: Option<Method>,
) -> crate::Result<[Matrix<T>; N]> {
    let bytes = shapes.map(|(rows, cols)| rows as f64 * cols as f64 * size_of::<T>() as f64);
    let (needed, free) = (
        bytes.iter().sum::<f64>() as u64,
        free_memory(runtime)?.saturating_mul(runtime.ranks() as u64),
    );
    if bytes.contains(&0.0) || needed > free {
        let (needed, free) = (Bytes(needed), Bytes(free));
        return Err(crate::Error::Invalid(format!(
            "the size must be at least 1 and fit in memory: it needs {needed}, and {free} is free"
        )));
    }
    let made = shapes.iter().map(|&shape| zeros_for(runtime, shape, method));
    Ok(made.collect::<crate::Result<Vec<_>>>()?.try_into().expect("there is one for each shape"))
}

pub(super) fn probe(len: usize) -> Vec<f64> {
    (0..len).map(|row| Random::general(3).entry(row, 0)).collect()
}

pub(super) fn relative_error(found: &[f64], expected: &[f64]) -> f64 {
    let error: f64 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (error / expected.iter().map(|value| value * value).sum::<f64>()).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_that_overwrites_c_fails_its_check() {
        let runtime = Runtime::builder().devices("cpu:1").build().unwrap();
        let mut trial = ProductTrial::<f64>::new(&runtime, NT, [20, 30, 8], 1.0).unwrap();
        for (beta, is_right) in [(1.0, true), (0.0, false)] {
            trial.product.beta = beta;
            trial.reset().unwrap();
            trial.run().unwrap();
            assert_eq!(trial.check().unwrap() <= trial.tolerance(), is_right);
        }
    }
}
