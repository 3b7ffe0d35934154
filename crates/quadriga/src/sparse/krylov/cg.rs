//! Conjugate gradients. An iteration is three passes: the product, the residual, and the *turn*, which
//! renews the correction and the direction. A small system's iterations share a launch.

use quadriga_sparse::steps::state::{BEGIN, CG_ALPHA, CG_BETA, CHECK, Decision};

use super::cycle::{Recurrence, Start, entries};
use super::system::System;
use crate::Result;
use crate::sparse::columns::Columns;
use crate::sparse::passes::{Advance, Along, Dots, Turn};

/// What CG and BiCGStab both carry from one iteration to the next.
pub struct Descent {
    /// What the true residual was multiplied by.
    pub factor: f64,
    target: f64,
    pub r: Columns,
    pub p: Columns,
    /// The correction, and the one of least residual if that is another.
    d: Columns,
    best: Columns,
}

impl Descent {
    pub fn new(system: &mut System<'_>, start: &Start<'_>) -> Descent {
        // Halfway between the two norms, so that the squares of neither overflow.
        let factor = system.normaliser(start.norms[0].sqrt() * start.norms[1].sqrt());
        let [r, p, d, best] = [(); 4].map(|()| system.vector());
        Descent { factor, target: (start.aim * factor).powi(2), r, p, d, best }
    }

    pub fn decision(&self, rules: u32) -> Decision {
        Decision { rules, target: self.target }
    }

    /// The first turn, towards `z`.
    pub fn turn<'a>(&'a self, z: &'a Columns) -> Turn<'a> {
        Turn {
            p: &self.p,
            z,
            scale: None,
            d: &self.d,
            best: &self.best,
            first: None,
            second_and_v: None,
        }
    }

    pub fn correction(&self, system: &System<'_>, is_last: bool) -> (f64, Columns) {
        (system.gain / self.factor, if is_last { &self.d } else { &self.best }.clone())
    }
}

pub struct Cg {
    descent: Descent,
}

impl Cg {
    pub fn begin(system: &mut System<'_>, start: &Start<'_>) -> Result<Cg> {
        let cg = Cg { descent: Descent::new(system, start) };
        let z =
            cg.renew_residual(system, start.residual, Along::Factor(cg.descent.factor), None)?;
        system.batch.turn(Turn { scale: system.diagonal(), ..cg.descent.turn(&z) })?;
        Ok(cg)
    }

    /// Gives z, but for a diagonal preconditioner's factor. Only the start has no log.
    fn renew_residual(
        &self,
        system: &mut System<'_>,
        from: &Columns,
        along: Along<'_>,
        log: Option<&Columns>,
    ) -> Result<Columns> {
        let (r, sums) = (&self.descent.r, &system.batch.sums(system.order, 2));
        let (scale, weights) = (system.diagonal(), system.weights.as_ref());
        system.batch.advance(Advance {
            to: r,
            from,
            along,
            left: None,
            scale,
            weights,
            sums: Some(sums),
        })?;
        let judge = if log.is_some() { CHECK } else { BEGIN };
        if system.is_lightly_preconditioned() {
            system.batch.decide(self.descent.decision(judge | CG_BETA), sums, log)?;
            return Ok(r.clone());
        }
        // Judging first spares the last iteration its preconditioner.
        system.batch.decide(self.descent.decision(judge), sums, log)?;
        let sums = &system.batch.sums(system.order, 2);
        let z = system.precondition(r, Some(Dots { left: r, squares: false, sums }))?;
        system.batch.decide(self.descent.decision(CG_BETA), sums, None)?;
        Ok(z)
    }
}

impl Recurrence for Cg {
    fn unit(&self) -> f64 {
        1.0 / self.descent.factor
    }

    fn iterate(&mut self, system: &mut System<'_>, _: usize, log: &Columns) -> Result<()> {
        let (q, sums) = (system.vector(), &system.batch.sums(system.order, 2));
        let Descent { p, r, .. } = &self.descent;
        system.multiply(p, &q, Some(Dots { left: p, squares: false, sums }))?;
        system.batch.decide(self.descent.decision(CG_ALPHA), sums, None)?;
        let z = self.renew_residual(system, r, Along::Alpha(&q), Some(log))?;
        system.batch.turn(Turn {
            scale: system.diagonal(),
            first: Some(p),
            ..self.descent.turn(&z)
        })
    }

    fn iterate_all(&mut self, system: &mut System<'_>, first: usize, log: &Columns) -> Result<()> {
        let is_light = system.is_lightly_preconditioned();
        let Some(a) = system.matrix().filter(|a| is_light && system.batch.can_iterate(a)) else {
            return entries(log).try_for_each(|entry| self.iterate(system, first, &entry));
        };
        let turn = Turn { scale: system.diagonal(), ..self.descent.turn(&self.descent.r) };
        system.batch.iterate(a, (turn, system.weights.as_ref()), self.descent.target, log)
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
