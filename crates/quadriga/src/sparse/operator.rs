//! What the solvers know of a matrix or a preconditioner.

use super::batch::Batch;
use super::columns::Columns;
use super::passes::Ending;
use super::site::Site;
use super::stored::Stored;
use crate::array::Inexact;
use crate::{Array, Error, Result};

/// A square linear map: a matrix, a function that stands for one, or a preconditioner, which is a
/// map near the inverse of another.
///
/// [`SparseMatrix`](super::SparseMatrix) and a dense [`Array`] are operators, and [`operator()`] makes
/// one of a closure.
///
/// ```
/// use quadriga::sparse::{Krylov, Operator};
/// use quadriga::{Array, Result, Runtime};
///
/// struct Diagonal(Array<f64>);
///
/// impl Operator<f64> for Diagonal {
///     fn order(&self) -> usize {
///         self.0.len()
///     }
///
///     fn apply(&self, x: &Array<f64>, y: &Array<f64>) -> Result<()> {
///         y.assign(&self.0 * x)
///     }
/// }
///
/// let runtime = Runtime::new()?;
/// let a = Diagonal(Array::from_vec(&runtime, vec![1.0, 2.0, 4.0]));
/// let x = Krylov::cg().solve(&a, &Array::ones(&runtime, 3))?.converged()?;
/// assert!((x.get(2)? - 0.25).abs() < 1e-8);
/// # Ok::<(), quadriga::Error>(())
/// ```
pub trait Operator<T: Inexact> {
    /// The length of the vectors that it maps.
    fn order(&self) -> usize;

    /// Overwrites all of `y` with the image of `x`, by an assignment or by tasks of its own, and
    /// should not wait for either. The two do not overlap.
    ///
    /// A solver submits a few iterations ahead of what it knows. So it may call this after it has
    /// converged, with unspecified values in `x`, and ignore the result. An error ends the solve.
    fn apply(&self, x: &Array<T>, y: &Array<T>) -> Result<()>;

    /// The form in which a solver can fuse it with its own steps.
    #[doc(hidden)]
    fn built_in(&self) -> Option<BuiltIn<'_>> {
        None
    }

    /// Asked only once CG has failed.
    #[doc(hidden)]
    fn may_be_hermitian(&self) -> bool {
        true
    }

    /// Fails if the operator can never be applied.
    #[doc(hidden)]
    fn prepare(&self) -> Result<()> {
        Ok(())
    }
}

/// An operator that a closure [applies](Operator::apply).
///
/// ```
/// use quadriga::sparse::{Krylov, operator};
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// // The identity plus a matrix of ones.
/// let a = operator(1000, |x: &Array<f64>, y| y.assign(x + x.sum()));
/// let solution = Krylov::cg().solve(&a, &Array::random(&runtime, 1000, 1))?;
/// assert_eq!(solution.iterations, 2);
/// # Ok::<(), quadriga::Error>(())
/// ```
pub fn operator<T: Inexact>(
    order: usize,
    apply: impl Fn(&Array<T>, &Array<T>) -> Result<()>,
) -> impl Operator<T> {
    Function(order, apply)
}

struct Function<F>(usize, F);

impl<T: Inexact, F: Fn(&Array<T>, &Array<T>) -> Result<()>> Operator<T> for Function<F> {
    fn order(&self) -> usize {
        self.0
    }

    fn apply(&self, x: &Array<T>, y: &Array<T>) -> Result<()> {
        self.1(x, y)
    }
}

impl<T: Inexact> Operator<T> for Array<T> {
    fn order(&self) -> usize {
        self.shape().first().copied().unwrap_or(0)
    }

    fn apply(&self, x: &Array<T>, y: &Array<T>) -> Result<()> {
        y.assign(self.matmul(x))
    }

    fn prepare(&self) -> Result<()> {
        require_square(self.eval()?.shape())
    }
}

pub(super) fn require_square(shape: &[usize]) -> Result<()> {
    match shape {
        [rows, cols] if rows == cols => Ok(()),
        _ => Err(Error::Invalid(format!(
            "an operator must be a square matrix, not one of shape {shape:?}"
        ))),
    }
}

/// Fails unless `vector` has one axis of `len` elements.
pub(crate) fn require_vector<T: Inexact>(name: &str, vector: &Array<T>, len: usize) -> Result<()> {
    require_shape(name, vector.check()?.shape(), len)
}

fn require_shape(name: &str, shape: &[usize], len: usize) -> Result<()> {
    match shape == [len] {
        true => Ok(()),
        false => Err(Error::Invalid(format!(
            "{name} has shape {shape:?}; it must be a vector of {len} elements"
        ))),
    }
}

/// One of the library's own operators.
#[derive(Clone, Copy)]
pub enum BuiltIn<'a> {
    Matrix(&'a Stored),
    /// It multiplies by this vector.
    Diagonal(&'a Site, &'a Columns),
    Steps(&'a dyn Steps),
}

/// An operator that is a sequence of steps.
pub trait Steps {
    fn site(&self) -> &Site;
    /// Overwrites `y`, which is not `x`.
    fn apply(&self, batch: &mut Batch, x: &Columns, y: &Columns) -> Result<()>;
}

impl<'a> BuiltIn<'a> {
    pub(super) fn site(self) -> &'a Site {
        match self {
            BuiltIn::Matrix(matrix) => &matrix.site,
            BuiltIn::Diagonal(site, _) => site,
            BuiltIn::Steps(steps) => steps.site(),
        }
    }

    pub(super) fn apply(self, batch: &mut Batch, x: &Columns, y: &Columns) -> Result<()> {
        match self {
            BuiltIn::Matrix(matrix) => batch.product(matrix, x, y, Ending::PLAIN),
            BuiltIn::Diagonal(_, scale) => {
                batch.combine(x, y, Ending { scale: Some(scale), ..Ending::PLAIN })
            }
            BuiltIn::Steps(steps) => steps.apply(batch, x, y),
        }
    }

    /// [`Operator::apply`], for an operator of this order. Here `y` may overlap `x`, and have steps.
    pub(crate) fn apply_to<T: Inexact>(
        self,
        order: usize,
        x: &Array<T>,
        y: &Array<T>,
    ) -> Result<()> {
        require_vector("the operator's argument", x, order)?;
        require_vector("the operator's result", y, order)?;
        if order == 0 {
            return Ok(());
        }
        let (mut batch, x) = (Batch::new::<T>(self.site()), Columns::of_array(x)?);
        let direct = y.as_vector().ok().map(|y| Columns::of(&y)).filter(|y| !y.overlaps(&x));
        let result = direct.clone().unwrap_or_else(|| batch.temporary(order));
        self.apply(&mut batch, &x, &result)?;
        batch.flush()?;
        if direct.is_some() { Ok(()) } else { y.assign(result.array()) }
    }
}
