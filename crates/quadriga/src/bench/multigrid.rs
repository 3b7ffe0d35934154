//! CG with multigrid on the 7-point Laplacian, for b = ones.

use quadriga_sparse::problems;

use super::{Error, Trial};
use crate::sparse::site::threads;
use crate::sparse::{Amg, Krylov, SparseMatrix};
use crate::{Array, Runtime};

const TOLERANCE: f64 = 1e-8;
/// A run that needs more, at any size, fails its check.
const MOST_ITERATIONS: usize = 25;

struct Solve {
    a: SparseMatrix<f64>,
    b: Array<f64>,
    /// `None` if each run sets it up.
    prepared: Option<Amg<f64>>,
    /// Kept until the next reset, so that freeing it is not timed.
    last: Option<(Array<f64>, Option<Amg<f64>>)>,
}

/// The matrix is laid out for the workers beforehand, as it is for plain CG.
pub(super) fn poisson<const WITH_SET_UP: bool>(
    runtime: &Runtime,
    unknowns: usize,
) -> Result<Box<dyn Trial>, Error> {
    let side = (unknowns as f64).cbrt().round() as usize;
    let host = problems::poisson(&[side; 3], &threads(runtime)).map_err(failed)?;
    let a = SparseMatrix::over(runtime, host);
    let prepared = if WITH_SET_UP { None } else { Some(Amg::new(&a).map_err(failed)?) };
    Ok(Box::new(Solve { b: Array::ones(runtime, a.rows()), a, prepared, last: None }))
}

fn failed(error: impl ToString) -> crate::Error {
    crate::Error::Invalid(error.to_string())
}

impl Trial for Solve {
    fn tolerance(&self) -> f64 {
        TOLERANCE
    }

    fn reset(&mut self) -> Result<(), Error> {
        self.last = None;
        Ok(())
    }

    fn run(&mut self) -> Result<(), Error> {
        let mut own = None;
        let multigrid = match &self.prepared {
            Some(prepared) => prepared,
            None => own.insert(Amg::new(&self.a).map_err(failed)?),
        };
        let solution = Krylov::cg()
            .tolerance(TOLERANCE)
            .max_iterations(MOST_ITERATIONS)
            .preconditioner(multigrid)
            .solve(&self.a, &self.b)?;
        self.last = Some((solution.best().alias(), own));
        Ok(())
    }

    fn check(&mut self) -> Result<f64, Error> {
        let Some((x, _)) = &self.last else { return Ok(f64::INFINITY) };
        let mut image = vec![0.0; self.a.rows()];
        self.a.host().apply(&x.to_vec()?, &mut image, &self.a.threads());
        let squares: f64 = image.iter().map(|value| (value - 1.0).powi(2)).sum();
        Ok((squares / image.len().max(1) as f64).sqrt())
    }
}
