use std::fmt;
use std::marker::PhantomData;

use quadriga_sparse::setup;

use crate::Array;
use crate::array::Inexact;
use crate::sparse::columns::Columns;
use crate::sparse::operator::BuiltIn;
use crate::sparse::site::Site;
use crate::sparse::{Error, Operator, SparseMatrix};

/// Divides by the diagonal. It undoes a bad scaling, and costs almost nothing.
pub struct Jacobi<T> {
    site: Site,
    inverse_diagonal: Columns,
    element: PhantomData<T>,
}

impl<T: Inexact> Jacobi<T> {
    /// Fails, naming the row, if the diagonal has a zero.
    pub fn new(a: &SparseMatrix<T>) -> Result<Self, Error> {
        let inverse = a.runtime().register(setup::inverse_diagonal(a.host(), &a.threads())?);
        let (site, inverse_diagonal) = (a.site().clone(), Columns::of(&inverse));
        Ok(Jacobi { site, inverse_diagonal, element: PhantomData })
    }
}

impl<T: Inexact> Operator<T> for Jacobi<T> {
    fn order(&self) -> usize {
        self.inverse_diagonal.len()
    }

    fn apply(&self, x: &Array<T>, y: &Array<T>) -> crate::Result<()> {
        BuiltIn::Diagonal(&self.site, &self.inverse_diagonal).apply_to(self.order(), x, y)
    }

    fn built_in(&self) -> Option<BuiltIn<'_>> {
        Some(BuiltIn::Diagonal(&self.site, &self.inverse_diagonal))
    }
}

impl<T: Inexact> fmt::Debug for Jacobi<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Jacobi({0} x {0} of {1})", self.order(), T::NAME)
    }
}
