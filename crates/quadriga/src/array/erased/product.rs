//! Products of vectors and matrices.
//!
//! Matrices of floats go to the tiled product. Everything else is a sum of elementwise products,
//! which fuses with its operands and has the same bits on every worker.

use quadriga_fusion::Binary;

use super::elementwise::check_types;
use super::{AnyArray, Argument, Attempt, check_shape};
use crate::array::graph::{Expression, Fold, Kind, Origin};
use crate::array::view::{common_shape, count};

/// In a batch, products of fewer multiplications than this are not worth a task each.
const SMALL_PRODUCT: usize = 1 << 14;

/// The axes of a product. A vector has no rows on the left, and no columns on the right.
struct Axes<'a> {
    batch: &'a [usize],
    rows: &'a [usize],
    cols: &'a [usize],
    inner: &'a [usize],
}

impl AnyArray {
    fn check_factor(&self, other: &AnyArray) -> Attempt<()> {
        self.admit(other, "multiply")?;
        let both = [Argument::Array(self), Argument::Array(other)];
        check_types("multiply", &both, |ty| Binary::Mul.accepts(ty))
    }

    /// NumPy's `matmul`.
    #[track_caller]
    pub fn matmul(&self, other: &AnyArray) -> AnyArray {
        self.derive(self.ty(), |origin| {
            self.check_factor(other)?;
            let (left, right) = (self.shape(), other.shape());
            let refusal = |why: &str| {
                format!("cannot take the matrix product of shapes {left:?} and {right:?}: {why}")
            };
            if left.is_empty() || right.is_empty() {
                return Err(refusal("both need an axis").into());
            }
            let [(left_batch, a), (right_batch, b)] =
                [left, right].map(|s| s.split_at(s.len().saturating_sub(2)));
            let ((rows, inner), (depth, cols)) = (a.split_at(a.len() - 1), b.split_at(1));
            if inner != depth {
                return Err(
                    refusal(&format!("the inner sizes are {} and {}", inner[0], depth[0])).into()
                );
            }
            let batch = &common_shape(left_batch, right_batch)
                .ok_or_else(|| refusal("the leading axes do not broadcast"))?;
            let points = [batch, rows, cols, inner].concat();
            check_shape(&points, self.ty())?;

            let is_tiled = self.ty().part().is_float()
                && rows.len() + cols.len() == 2
                && (count(batch) == 1 || count(&points[batch.len()..]) >= SMALL_PRODUCT);
            let axes = Axes { batch, rows, cols, inner };
            if is_tiled {
                self.tiled_product(other, axes, origin)
            } else {
                self.summed_product(other, axes, origin)
            }
        })
    }

    fn tiled_product(&self, other: &AnyArray, axes: Axes<'_>, origin: Origin) -> Attempt {
        let Axes { batch, rows, cols, inner } = axes;
        let inputs =
            [(self, [batch, rows, inner]), (other, [batch, inner, cols])].map(|(array, shape)| {
                Argument::Array(array).input(&shape.concat()).expect("the batches broadcast")
            });
        let (shape, product) =
            ([batch, rows, cols].concat(), Expression::new(Kind::Product, inputs));
        AnyArray::pending(self.context(), self.ty(), shape.into(), product, origin)
    }

    /// Sums over the last of the axes batch, rows, columns and inner.
    fn summed_product(&self, other: &AnyArray, axes: Axes<'_>, origin: Origin) -> Attempt {
        let (a, b, Axes { rows, cols, .. }) = (self.0.view(), other.0.view(), axes);
        let b = if cols.is_empty() { b.into_owned() } else { b.transposed_matrices() };
        let a = self.with(a.with_new_axes(a.shape.len() - 1, cols.len()));
        let b = other.with(b.with_new_axes(b.shape.len() - 1 - cols.len(), rows.len()));
        a.arithmetic(Binary::Mul, Argument::Array(&b), origin)?.sum_at(Some(&[-1]), origin)
    }

    /// The sum of the products of two arrays of one shape, in twice the precision if asked.
    #[track_caller]
    pub fn inner(&self, other: &AnyArray, is_compensated: bool) -> AnyArray {
        self.derive(self.ty(), |origin| {
            self.check_factor(other)?;
            let (left, right) = (self.shape(), other.shape());
            if left != right {
                return Err(format!(
                    "cannot take the dot product of shapes {left:?} and {right:?}"
                )
                .into());
            }
            match is_compensated {
                true => self.reduce_with(Some(other), Fold::Compensated, None, origin),
                false => self
                    .arithmetic(Binary::Mul, Argument::Array(other), origin)?
                    .sum_at(None, origin),
            }
        })
    }
}
