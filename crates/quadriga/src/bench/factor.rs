//! The factorisations' benchmarks. Each is checked by solving a system with a known answer.

use quadriga_kernels::Op;

use super::dense::{matrices, probe, relative_error};
use super::random::{Random, apply};
use super::{Error, Trial};
use crate::linalg::cut::Method;
use crate::linalg::factored::Factored;
use crate::linalg::steps::Action;
use crate::linalg::{Cholesky, Lu, Qr};
use crate::{Matrix, Runtime};

struct Factoring {
    runtime: Runtime,
    method: Method,
    matrix: Random,
    a: Matrix<f64>,
    factors: Option<Box<dyn Factored<f64>>>,
    /// A times a random vector.
    b: Vec<f64>,
}

pub(super) fn resident(
    runtime: &Runtime,
    order: usize,
    method: Method,
) -> Result<Box<dyn Trial>, Error> {
    Ok(Box::new(Factoring::new(runtime, order, method)?))
}

impl Factoring {
    fn new(runtime: &Runtime, order: usize, method: Method) -> Result<Self, Error> {
        let [a] = matrices(runtime, [(order, order)], Some(method))?;
        let is_cholesky = method == Method::Cholesky;
        let matrix =
            if is_cholesky { Random::positive_definite(order) } else { Random::general(1) };
        let b = apply(|i, j| matrix.entry(i, j), &probe(order));
        Ok(Factoring { runtime: runtime.clone(), method, matrix, a, factors: None, b })
    }

    fn solve(&mut self) -> Result<Vec<f64>, Error> {
        let factors = self.factors.take().expect("it follows a run");
        Ok(factors.pass(Action::Solve, Op::None, &self.b)?)
    }

    /// The residual, since a random matrix's condition number would swell the error in x itself.
    fn error(&self, x: &[f64]) -> f64 {
        let matrix = self.matrix;
        relative_error(&apply(|i, j| matrix.entry(i, j), x), &self.b)
    }
}

impl Trial for Factoring {
    fn flops(&self) -> f64 {
        let thirds = match self.method {
            Method::Cholesky => 1.0,
            Method::Lu => 2.0,
            Method::Qr => 4.0,
        };
        thirds * (self.a.rows() as f64).powi(3) / 3.0
    }

    fn reset(&mut self) -> Result<(), Error> {
        Ok(self.matrix.fill(&self.runtime, &self.a)?)
    }

    fn run(&mut self) -> Result<(), Error> {
        let (runtime, a) = (&self.runtime, self.a.clone());
        self.factors = Some(match self.method {
            Method::Cholesky => Box::new(Cholesky::factor(runtime, a)?),
            Method::Lu => Box::new(Lu::factor(runtime, a)?),
            Method::Qr => Box::new(Qr::factor(runtime, a)?),
        });
        Ok(())
    }

    fn check(&mut self) -> Result<f64, Error> {
        self.solve().map(|x| self.error(&x))
    }
}

/// A solve whose matrix starts on the host, and whose answer ends there.
struct FromHost {
    factoring: Factoring,
    x: Vec<f64>,
}

pub(super) fn from_host(
    runtime: &Runtime,
    order: usize,
    method: Method,
) -> Result<Box<dyn Trial>, Error> {
    Ok(Box::new(FromHost { factoring: Factoring::new(runtime, order, method)?, x: Vec::new() }))
}

impl Trial for FromHost {
    fn flops(&self) -> f64 {
        self.factoring.flops()
    }

    fn reset(&mut self) -> Result<(), Error> {
        self.factoring.reset()?;
        // A view that may write leaves the only copy on the host.
        Ok(self.factoring.a.view_mut(|_| ())?)
    }

    fn run(&mut self) -> Result<(), Error> {
        self.factoring.run()?;
        self.factoring.solve().map(|x| self.x = x)
    }

    fn check(&mut self) -> Result<f64, Error> {
        Ok(self.factoring.error(&self.x))
    }
}
