//! Dense benchmarks. Each is checked through its effect on a random vector.

use quadriga_core::{Bytes, host};
use quadriga_kernels::{Op, Part, Product};

use super::random::{Random, apply};
use super::{Error, Trial};
use crate::linalg::product::multiply;
use crate::{Matrix, Runtime};

struct ProductTrial {
    runtime: Runtime,
    a: Matrix<f64>,
    b: Matrix<f64>,
    c: Matrix<f64>,
    x: Matrix<f64>,
    /// A Bᵀ x.
    expected: Vec<f64>,
}

pub(super) fn product(runtime: &Runtime, order: usize) -> Result<Box<dyn Trial>, Error> {
    Ok(Box::new(ProductTrial::new(runtime, order)?))
}

impl ProductTrial {
    fn new(runtime: &Runtime, order: usize) -> Result<Self, Error> {
        let [a, b, c] = square_matrices(runtime, order)?;
        let (left, right, x) = (Random::general(1), Random::general(2), probe(order));
        left.fill(runtime, &a)?;
        right.fill(runtime, &b)?;
        let expected = apply(|i, j| left.entry(i, j), &apply(|i, j| right.entry(j, i), &x));
        let x = runtime.register_matrix(x, order, 1)?;
        Ok(ProductTrial { runtime: runtime.clone(), a, b, c, x, expected })
    }
}

impl Trial for ProductTrial {
    fn flops(&self) -> f64 {
        2.0 * (self.c.rows() as f64).powi(3)
    }

    fn reset(&mut self) -> Result<(), Error> {
        Ok(Random::ZERO.fill(&self.runtime, &self.c)?)
    }

    fn run(&mut self) -> Result<(), Error> {
        Ok(multiply(&self.runtime, plain(Op::Transpose), &self.a, &self.b, &self.c)?)
    }

    fn check(&mut self) -> Result<f64, Error> {
        let y = self.runtime.zeros_matrix(self.c.rows(), 1);
        multiply(&self.runtime, plain(Op::None), &self.c, &self.x, &y)?;
        Ok(relative_error(&y.to_vec()?, &self.expected))
    }
}

/// C ← A op(B).
fn plain(op_b: Op) -> Product<f64> {
    Product { alpha: 1.0, op_a: Op::None, op_b, beta: 0.0, part: Part::Full }
}

/// A product whose matrices start and end on the host.
struct FromHost(ProductTrial);

pub(super) fn product_from_host(runtime: &Runtime, order: usize) -> Result<Box<dyn Trial>, Error> {
    Ok(Box::new(FromHost(ProductTrial::new(runtime, order)?)))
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

/// Refuses sizes that the host could not hold, since any block may have to go there.
pub(super) fn square_matrices<const N: usize>(
    runtime: &Runtime,
    order: usize,
) -> crate::Result<[Matrix<f64>; N]> {
    let needed = (order as u64).saturating_pow(2).saturating_mul((N * size_of::<f64>()) as u64);
    let free = host::available_memory();
    if order == 0 || needed > free {
        let (needed, free) = (Bytes(needed), Bytes(free));
        return Err(crate::Error::Invalid(format!(
            "the size must be at least 1 and fit in memory: {order} needs {needed}, and {free} is free"
        )));
    }
    Ok(std::array::from_fn(|_| runtime.zeros_matrix(order, order)))
}

pub(super) fn probe(len: usize) -> Vec<f64> {
    (0..len).map(|row| Random::general(3).entry(row, 0)).collect()
}

pub(super) fn relative_error(found: &[f64], expected: &[f64]) -> f64 {
    let error: f64 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (error / expected.iter().map(|value| value * value).sum::<f64>()).sqrt()
}
