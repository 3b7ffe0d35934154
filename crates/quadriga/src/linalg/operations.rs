//! Products, rank updates and triangles on handles, as in BLAS.

use std::ops::Range;

use quadriga_kernels::{self as kernels, Diagonal, Op, Part, Side, Triangle};

use super::cut::{Cut, Operands};
use super::product::multiply_by;
use super::square;
use super::steps::{Action, Steps, Urgency};
use super::triangular::Triangles;
use crate::array::Inexact;
use crate::{Error, Matrix, Result, Runtime};

/// The rows and columns of op(A).
fn shape<T: Inexact>(a: &Matrix<T>, op: Op) -> (usize, usize) {
    op.stored(a.rows(), a.cols())
}

/// C ← α op(A) op(B) + β C. By default, C ← A B.
///
/// Matrix-vector products and rank-1 updates are shapes of this.
///
/// ```
/// use quadriga::linalg::{Op, Product};
///
/// let runtime = quadriga::Runtime::new()?;
/// let a = runtime.register_matrix(2, 2, vec![1.0, 2.0, 3.0, 4.0])?;
/// let c = runtime.register_matrix(2, 2, vec![1.0; 4])?;
/// Product::new(&a, &a).ops(Op::Transpose, Op::None).beta(1.0).submit(&runtime, &c)?;
/// assert_eq!(c.to_vec()?, [6.0, 12.0, 12.0, 26.0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a product does nothing until it is submitted"]
pub struct Product<'a, T> {
    a: &'a Matrix<T>,
    b: &'a Matrix<T>,
    form: kernels::Product<T>,
    allows_tf32: bool,
}

impl<'a, T: Inexact> Product<'a, T> {
    /// A and B may be the same matrix.
    pub fn new(a: &'a Matrix<T>, b: &'a Matrix<T>) -> Self {
        Product { a, b, form: kernels::Product::plain(Op::None, Op::None), allows_tf32: false }
    }

    /// How A and B enter.
    pub fn ops(self, op_a: Op, op_b: Op) -> Self {
        Product { form: kernels::Product { op_a, op_b, ..self.form }, ..self }
    }

    /// α.
    pub fn alpha(self, alpha: T) -> Self {
        Product { form: kernels::Product { alpha, ..self.form }, ..self }
    }

    /// β. If it is zero, C is not read.
    pub fn beta(self, beta: T) -> Self {
        Product { form: kernels::Product { beta, ..self.form }, ..self }
    }

    /// Lets tensor cores round the factors of an `f32` product to 11 bits, for speed. Other types,
    /// `C32` among them, are not affected.
    pub fn allow_tf32(self) -> Self {
        Product { allows_tf32: true, ..self }
    }

    /// Submits the tasks that update `c`, which may overlap neither A nor B.
    pub fn submit(self, runtime: &Runtime, c: &Matrix<T>) -> Result<()> {
        let Product { a, b, form, allows_tf32 } = self;
        let (left, right) = (shape(a, form.op_a), shape(b, form.op_b));
        if left.1 != right.0 || (left.0, right.1) != (c.rows(), c.cols()) {
            return Err(Error::Invalid(format!(
                "cannot multiply {} x {} by {} x {} into {} x {}",
                left.0,
                left.1,
                right.0,
                right.1,
                c.rows(),
                c.cols()
            )));
        }
        apart("a product", c, &[a, b])?;
        multiply_by(Steps::new(runtime, Urgency::Bulk).with_tf32(allows_tf32), form, a, b, c)
    }
}

/// Tasks refuse overlaps one by one, which would leave a part of the work done.
fn apart<T: Inexact>(what: &str, target: &Matrix<T>, sources: &[&Matrix<T>]) -> Result<()> {
    if sources.iter().any(|source| quadriga_runtime::overlap(source, target)) {
        return Err(Error::Invalid(format!("{what} cannot overwrite a matrix that it reads")));
    }
    Ok(())
}

/// C ← α op(A) op(A)ᴴ + β C, in one triangle of a Hermitian C. By default, C ← A Aᴴ.
///
/// ```
/// use quadriga::linalg::{RankUpdate, Triangle};
///
/// let runtime = quadriga::Runtime::new()?;
/// let a = runtime.register_matrix(2, 1, vec![1.0, 2.0])?;
/// let c = runtime.zeros_matrix::<f64>(2, 2);
/// RankUpdate::new(&a, Triangle::Lower).submit(&runtime, &c)?;
/// assert_eq!(c.to_vec()?, [1.0, 2.0, 0.0, 4.0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "an update does nothing until it is submitted"]
pub struct RankUpdate<'a, T: Inexact> {
    a: &'a Matrix<T>,
    form: kernels::RankUpdate<T>,
}

impl<'a, T: Inexact> RankUpdate<'a, T> {
    /// The other triangle of C is neither read nor written.
    pub fn new(a: &'a Matrix<T>, triangle: Triangle) -> Self {
        let part = if triangle == Triangle::Lower { Part::Lower } else { Part::Upper };
        let [alpha, beta] = [1.0, 0.0].map(crate::Scalar::from_f64);
        RankUpdate { a, form: kernels::RankUpdate { alpha, op: Op::None, beta, part } }
    }

    /// How A enters on the left.
    pub fn op(self, op: Op) -> Self {
        RankUpdate { form: kernels::RankUpdate { op, ..self.form }, ..self }
    }

    /// α.
    pub fn alpha(self, alpha: T::Real) -> Self {
        RankUpdate { form: kernels::RankUpdate { alpha, ..self.form }, ..self }
    }

    /// β. If it is zero, C is not read.
    pub fn beta(self, beta: T::Real) -> Self {
        RankUpdate { form: kernels::RankUpdate { beta, ..self.form }, ..self }
    }

    /// Submits the tasks that update `c`, which may not overlap A. Its diagonal comes out real.
    pub fn submit(self, runtime: &Runtime, c: &Matrix<T>) -> Result<()> {
        let RankUpdate { a, form } = self;
        let (order, depth) = shape(a, form.op);
        if (c.rows(), c.cols()) != (order, order) {
            return Err(Error::Invalid(format!(
                "cannot add {order} x {depth} times its adjoint to {} x {}",
                c.rows(),
                c.cols()
            )));
        }
        apart("a rank update", c, &[a])?;
        let elements = order.saturating_mul(order.saturating_add(depth));
        let cut = Cut::new::<T>(runtime, elements.isqrt(), Operands::Blocks);
        let cut = cut.unless_distributed(a).unless_distributed(c);
        let (tiles, steps) = (order.div_ceil(cut.tile), Steps::new(runtime, Urgency::Bulk));
        let of_a = |lines: Range<usize>, inner: Range<usize>| {
            let (rows, cols) = form.op.stored(lines, inner);
            a.block(rows, cols)
        };
        let entries =
            |tiles: Range<usize>, len: usize| tiles.start * cut.tile..len.min(tiles.end * cut.tile);
        let groups = cut.groups(tiles, tiles).1;
        for own in groups.of(0..tiles).map(|tiles| entries(tiles, order)) {
            let (corner, mut form) = (c.block(own.clone(), own.clone())?, form);
            let beside = if form.part == Part::Lower { own.end..order } else { 0..own.start };
            let (left, right) = (of_a(beside.clone(), 0..depth)?, of_a(own.clone(), 0..depth)?);
            let product = kernels::Product { part: Part::Full, ..form.product() };
            multiply_by(steps, product, &left, &right, &c.block(beside, own.clone())?)?;
            for inner in cut.inner().of(0..depth.div_ceil(cut.tile).max(1)) {
                steps.rank_update(form, &of_a(own.clone(), entries(inner, depth))?, &corner)?;
                form.beta = crate::Scalar::from_f64(1.0);
            }
        }
        Ok(())
    }
}

/// One triangle of a square matrix, to solve with or multiply by. The rest of it is not used.
///
/// ```
/// use quadriga::linalg::{Op, Triangle, Triangular};
/// use quadriga::{Array, Runtime};
///
/// let runtime = Runtime::new()?;
/// let l = Array::from_rows(&runtime, &[[2.0, 0.0], [1.0, 4.0]]);
/// let transposed = Triangular::new(&l, Triangle::Lower)?.op(Op::Transpose);
/// assert_eq!(transposed.solve(&Array::from_vec(&runtime, vec![4.0, 8.0]))?.to_vec()?, [1.0, 2.0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Triangular<T> {
    matrix: Matrix<T>,
    pub(super) tiles: Triangles<T>,
    pub(super) form: kernels::Triangular,
}

impl<T: Inexact> Triangular<T> {
    /// A triangle of `a`, which is not copied.
    pub fn over(runtime: &Runtime, a: Matrix<T>, triangle: Triangle) -> Result<Self> {
        let cut = Cut::new::<T>(runtime, square(&a)?.0, Operands::Blocks).unless_distributed(&a);
        let form = kernels::Triangular::left(triangle, Op::None, Diagonal::Stored);
        Ok(Triangular { tiles: Triangles::new(runtime, cut, &a)?, form, matrix: a })
    }

    /// How A enters.
    pub fn op(self, op: Op) -> Self {
        Triangular { form: kernels::Triangular { op, ..self.form }, ..self }
    }

    /// Takes the diagonal to be ones, whatever is stored there.
    pub fn unit_diagonal(self) -> Self {
        Triangular { form: kernels::Triangular { diagonal: Diagonal::Unit, ..self.form }, ..self }
    }

    /// Puts A to the right of B.
    pub fn on_right(self) -> Self {
        Triangular { form: kernels::Triangular { side: Side::Right, ..self.form }, ..self }
    }

    /// Submits B ← op(A)⁻¹ B, or B ← B op(A)⁻¹. A zero on the diagonal gives values that are not
    /// finite.
    pub fn solve_in_place(&self, b: &Matrix<T>) -> Result<()> {
        apart("a triangular solve", b, &[&self.matrix])?;
        self.tiles.apply(Action::Solve, self.form, b)
    }

    /// Submits B ← op(A) B, or B ← B op(A).
    pub fn multiply_in_place(&self, b: &Matrix<T>) -> Result<()> {
        apart("a triangular product", b, &[&self.matrix])?;
        self.tiles.apply(Action::Multiply, self.form, b)
    }
}
