use super::{Eigenpairs, Error, Settings, length};
use crate::array::Inexact;
use crate::sparse::Operator;
use crate::{Array, Runtime};

/// Finds the eigenvalue of largest magnitude by applying the operator over and over.
///
/// It holds only a few vectors, and the operator need not be Hermitian. The residual falls by
/// |λ₂ / λ₁| with each product, so it needs one real eigenvalue to stand out.
///
/// ```
/// use quadriga::sparse::eigen::PowerIteration;
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let a = Array::from_rows(&runtime, &[[2.0, 1.0], [1.0, 2.0f64]]);
/// let pair = PowerIteration::new().solve(&runtime, &a)?;
/// assert!((pair.values[0] - 3.0).abs() < 1e-9);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct PowerIteration<'a, T: Inexact> {
    settings: Settings<'a, T>,
}

impl<'a, T: Inexact> PowerIteration<'a, T> {
    /// With a seeded random start.
    pub fn new() -> Self {
        PowerIteration { settings: Settings::new() }
    }

    /// The residual to reach, as a share of |λ|: by default 1e-10, or 1e-4 in single precision.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// The most products with the operator. The default is 100,000.
    pub fn max_products(mut self, count: usize) -> Self {
        self.settings.max_products = count;
        self
    }

    /// The first vector.
    pub fn start(mut self, start: &'a Array<T>) -> Self {
        self.settings.start = Some(start);
        self
    }

    /// Waits for the one pair.
    pub fn solve(&self, runtime: &Runtime, a: &dyn Operator<T>) -> Result<Eigenpairs<T>, Error<T>> {
        let start = self.settings.begin(runtime, a, 1)?;
        let (x, image) = (&start / T::from_f64(length(&start)?), Array::zeros(runtime, a.order()));
        let mut products = 0;
        let (value, residual, is_converged) = loop {
            a.apply(&x, &image)?;
            products += 1;
            let value = x.vdot(&image).item()?.to_c64().re;
            let residual = length(&(&image - &x * T::from_f64(value)))?;
            let is_converged = residual <= self.settings.tolerance * value.abs();
            if is_converged || products >= self.settings.max_products {
                break (value, residual, is_converged);
            }
            x.assign(&image / image.norm().cast::<T>())?;
        };
        let pair = Eigenpairs {
            values: vec![value],
            vectors: x.insert_axis(1),
            residuals: vec![residual],
            norm: value.abs(),
            products,
        };
        let advice = "the two largest eigenvalues may be alike in magnitude, so raise max_products, \
                      or use Lanczos if the operator is Hermitian";
        match is_converged {
            true => Ok(pair),
            false => {
                Err(Error::ProductLimit { method: "power iteration", advice, best: pair.into() })
            }
        }
    }
}

impl<T: Inexact> Default for PowerIteration<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}
