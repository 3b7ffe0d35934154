//! The operators of one solve, as steps of its batch.

use crate::Result;
use crate::sparse::batch::Batch;
use crate::sparse::columns::Columns;
use crate::sparse::operator::BuiltIn;
use crate::sparse::passes::{Dots, Ending};
use crate::sparse::stored::Stored;

type Function<'a> = &'a dyn Fn(&Columns, &Columns) -> Result<()>;

/// An operator without its type.
#[derive(Clone, Copy)]
pub enum Applied<'a> {
    BuiltIn(BuiltIn<'a>),
    Foreign(Function<'a>),
}

impl<'a> Applied<'a> {
    pub fn of(built_in: Option<BuiltIn<'a>>, function: Function<'a>) -> Self {
        built_in.map_or(Applied::Foreign(function), Applied::BuiltIn)
    }

    /// `ending` does not read `y`.
    fn apply(self, batch: &mut Batch, x: &Columns, y: &Columns, ending: Ending<'_>) -> Result<()> {
        match self {
            Applied::BuiltIn(BuiltIn::Matrix(matrix)) => {
                return batch.product(matrix, x, y, ending);
            }
            Applied::BuiltIn(other) => other.apply(batch, x, y)?,
            Applied::Foreign(function) => batch.flush().and_then(|()| function(x, y))?,
        }
        match ending.dots {
            _ if ending.changes_result() => batch.combine(y, y, ending),
            Some(dots) => batch.dots(y, dots),
            None => Ok(()),
        }
    }
}

pub struct System<'a> {
    pub batch: Batch,
    pub order: usize,
    a: Applied<'a>,
    preconditioner: Option<Applied<'a>>,
    /// Those of the norm that the residual is measured in.
    pub weights: Option<Columns>,
    /// The recurrences multiply by this power of two as well as by A.
    pub gain: f64,
}

impl<'a> System<'a> {
    pub fn new(
        batch: Batch,
        order: usize,
        a: Applied<'a>,
        preconditioner: Option<Applied<'a>>,
    ) -> Self {
        let mut system = System { batch, order, a, preconditioner, weights: None, gain: 1.0 };
        if let Some(matrix) = system.matrix() {
            system.batch.adopt(&matrix.cut);
        }
        system
    }

    pub fn matrix(&self) -> Option<&'a Stored> {
        match self.a {
            Applied::BuiltIn(BuiltIn::Matrix(matrix)) => Some(matrix),
            _ => None,
        }
    }

    /// The preconditioner, if it multiplies by a vector.
    pub fn diagonal(&self) -> Option<&'a Columns> {
        match self.preconditioner {
            Some(Applied::BuiltIn(BuiltIn::Diagonal(_, scale))) => Some(scale),
            _ => None,
        }
    }

    /// Whether there is no preconditioner, or one that a pass can apply on its way.
    pub fn is_lightly_preconditioned(&self) -> bool {
        self.preconditioner.is_none() || self.diagonal().is_some()
    }

    pub fn vector(&mut self) -> Columns {
        self.batch.temporary(self.order)
    }

    /// y = gain A x.
    pub fn multiply(&mut self, x: &Columns, y: &Columns, dots: Option<Dots<'_>>) -> Result<()> {
        self.a.apply(&mut self.batch, x, y, Ending { dots, ..Ending::times(self.gain) })
    }

    /// b − A x.
    pub fn residual(&mut self, b: &Columns, x: &Columns) -> Result<Columns> {
        let residual = self.vector();
        self.a.apply(
            &mut self.batch,
            x,
            &residual,
            Ending { minus: Some(b), ..Ending::times(-1.0) },
        )?;
        Ok(residual)
    }

    /// M x, which is `x` itself if there is no preconditioner; then there are no dots either.
    pub fn precondition(&mut self, x: &Columns, dots: Option<Dots<'_>>) -> Result<Columns> {
        let Some(preconditioner) = self.preconditioner else { return Ok(x.clone()) };
        let y = self.vector();
        preconditioner.apply(&mut self.batch, x, &y, Ending { dots, ..Ending::PLAIN })?;
        Ok(y)
    }

    /// The power of two that brings `size` near 1, as far as the type has one.
    pub fn normaliser(&self, size: f64) -> f64 {
        let most = if self.batch.kind().is_double() { 1020 } else { 124 };
        libm::scalbn(1.0, -libm::ilogb(size).clamp(-most, most))
    }

    /// Sets the gain so that products are about as long as their factors, and their squares neither
    /// overflow nor underflow. A preconditioner does that by itself.
    pub fn calibrate(&mut self, sample: &Columns, norm: f64) -> Result<()> {
        if self.preconditioner.is_none() {
            let (x, y, factor) = (self.vector(), self.vector(), self.normaliser(norm));
            self.batch.combine(sample, &x, Ending::times(factor))?;
            self.multiply(&x, &y, None)?;
            let stretch = self.batch.norms(&y, None)?[0] / (norm * factor);
            self.gain =
                if stretch > 0.0 && stretch.is_finite() { self.normaliser(stretch) } else { 1.0 };
        }
        Ok(())
    }
}
