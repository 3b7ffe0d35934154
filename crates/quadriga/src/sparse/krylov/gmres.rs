//! GMRES, preconditioned on the right.
//!
//! Each vector is orthogonalised twice by classical Gram-Schmidt, which is as accurate as the modified
//! form and takes three passes over the basis and two reductions, however long that is. The workers
//! keep the rotated triangle, and the host solves it once at the end of a cycle.

use quadriga_sparse::steps::state::column_at;

use super::cycle::{Recurrence, Start};
use super::system::System;
use crate::Result;
use crate::sparse::columns::Columns;
use crate::sparse::passes::{Ending, Projection};

/// The kernels index the triangle in 32 bits.
pub const MOST_VECTORS: usize = 1 << 15;

pub struct Gmres {
    /// The weighted norm of the first residual.
    norm: f64,
    target: f64,
    basis: Columns,
    triangle: Columns,
}

impl Gmres {
    pub fn begin(system: &mut System<'_>, start: &Start<'_>, most: usize) -> Result<Gmres> {
        let basis = system.batch.site().fresh(system.batch.kind(), system.order, most + 1);
        let (first, norm) = (basis.column(0), start.norms[1]);
        // In two steps, since the type may not hold the norm's inverse.
        let factor = system.normaliser(norm);
        system.batch.combine(start.residual, &first, Ending::times(factor))?;
        system.batch.combine(&first, &first, Ending::times(1.0 / (norm * factor)))?;
        let triangle = system.batch.temporary(column_at(most));
        Ok(Gmres { norm, target: (start.aim / norm).powi(2), basis, triangle })
    }
}

impl Recurrence for Gmres {
    fn unit(&self) -> f64 {
        self.norm
    }

    fn iterate(&mut self, system: &mut System<'_>, index: usize, log: &Columns) -> Result<()> {
        let (basis, w) = (self.basis.columns(0..index + 1), self.basis.column(index + 1));
        let z = system.precondition(&basis.column(index), None)?;
        system.multiply(&z, &w, None)?;
        let System { batch, order, weights, .. } = system;
        let mut project = |less: Option<&Columns>| {
            let sums = &batch.sums(*order, index + 2);
            batch.orthogonalise(
                &basis,
                &w,
                Projection::Measure { less, weights: weights.as_ref(), sums },
            )?;
            batch.fold(sums, 1)
        };
        let first = project(None)?;
        let second = project(Some(&first))?;
        batch.rotate([&first, &second], &self.triangle, self.target, log)?;
        let is_last = index + 2 == self.basis.count();
        if is_last {
            Ok(())
        } else {
            batch.orthogonalise(&basis, &w, Projection::Normalise(&second))
        }
    }

    /// The last is the best.
    fn correction(&self, system: &mut System<'_>, done: usize, _: bool) -> Result<(f64, Columns)> {
        let triangle = self.triangle.read()?;
        let mut y = Vec::from_iter((0..done).map(|row| triangle[column_at(row) + 2]));
        for col in (0..done).rev() {
            let column = &triangle[column_at(col) + 3..];
            let solved = y[col] / column[col].re;
            y[col] = solved;
            y[..col].iter_mut().zip(column).for_each(|(y, entry)| *y -= solved * entry);
        }
        let y = Columns::of_values(system.batch.site().runtime(), system.batch.kind(), &y);
        let negated = system.vector();
        system.batch.orthogonalise(
            &self.basis.columns(0..done),
            &negated,
            Projection::Negated(&y),
        )?;
        Ok((-self.norm * system.gain, system.precondition(&negated, None)?))
    }
}
