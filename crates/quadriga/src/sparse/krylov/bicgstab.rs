//! BiCGStab, preconditioned on the right. An iteration is two products and three other passes.

use quadriga_sparse::steps::state::{BEGIN, BI_ALPHA, BI_BETA, BI_OMEGA, CHECK};

use super::cg::Descent;
use super::cycle::{Recurrence, Start};
use super::system::System;
use crate::Result;
use crate::sparse::columns::Columns;
use crate::sparse::passes::{Advance, Along, Dots, Ending, Turn};

pub struct BiCgStab {
    descent: Descent,
    /// As a rule, the first residual.
    shadow: Columns,
}

impl BiCgStab {
    /// A retry follows a residual r with ⟨r, A M r⟩ = 0. Its shadow r + A M r is orthogonal to neither.
    pub fn begin(system: &mut System<'_>, start: &Start<'_>, is_retry: bool) -> Result<BiCgStab> {
        let method = BiCgStab { descent: Descent::new(system, start), shadow: system.vector() };
        let factor = method.descent.factor;
        system.batch.combine(start.residual, &method.shadow, Ending::times(factor))?;
        if is_retry {
            let (z, image) = (system.precondition(&method.shadow, None)?, system.vector());
            system.multiply(&z, &image, None)?;
            system.batch.combine(&image, &method.shadow, Ending { gamma: 1.0, ..Ending::PLAIN })?;
        }
        method.renew_residual(system, start.residual, Along::Factor(factor), None)?;
        system.batch.turn(method.descent.turn(&method.descent.r))?;
        Ok(method)
    }

    fn renew_residual(
        &self,
        system: &mut System<'_>,
        from: &Columns,
        along: Along<'_>,
        log: Option<&Columns>,
    ) -> Result<()> {
        let (to, sums) = (&self.descent.r, system.batch.sums(system.order, 2));
        let (left, weights) = (Some(&self.shadow), system.weights.as_ref());
        system.batch.advance(Advance {
            to,
            from,
            along,
            left,
            scale: None,
            weights,
            sums: Some(&sums),
        })?;
        let judge = if log.is_some() { CHECK } else { BEGIN };
        system.batch.decide(self.descent.decision(judge | BI_BETA), &sums, log)
    }
}

impl Recurrence for BiCgStab {
    fn unit(&self) -> f64 {
        1.0 / self.descent.factor
    }

    fn iterate(&mut self, system: &mut System<'_>, _: usize, log: &Columns) -> Result<()> {
        let Descent { r, p, .. } = &self.descent;
        let [v, s, t] = [(); 3].map(|()| system.vector());
        let sums = &system.batch.sums(system.order, 2);

        let first = system.precondition(p, None)?;
        system.multiply(&first, &v, Some(Dots { left: &self.shadow, squares: false, sums }))?;
        system.batch.decide(self.descent.decision(BI_ALPHA), sums, None)?;
        let (along, left, scale, weights) = (Along::Alpha(&v), None, None, None);
        system.batch.advance(Advance {
            to: &s,
            from: r,
            along,
            left,
            scale,
            weights,
            sums: None,
        })?;

        let second = system.precondition(&s, None)?;
        system.multiply(&second, &t, Some(Dots { left: &s, squares: true, sums }))?;
        system.batch.decide(self.descent.decision(BI_OMEGA), sums, None)?;
        self.renew_residual(system, &s, Along::Omega(&t), Some(log))?;
        let (first, second_and_v) = (Some(&first), Some([&second, &v]));
        system.batch.turn(Turn { first, second_and_v, ..self.descent.turn(r) })
    }

    fn correction(
        &self,
        system: &mut System<'_>,
        _: usize,
        is_last: bool,
    ) -> Result<(f64, Columns)> {
        Ok(self.descent.correction(system, is_last))
    }
}
