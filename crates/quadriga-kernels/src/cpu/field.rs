//! The arithmetic of pivots, and the bridge from our views to faer's.

use faer::traits::ComplexField;
use faer::{MatMut, MatRef};
use quadriga_core::{C32, C64, MatrixView, MatrixViewMut, Scalar};

use super::microkernel::Lanes;

/// A scalar that faer can multiply.
pub(crate) trait Field: Scalar + ComplexField {
    /// The type of the real and imaginary parts.
    type Part: Lanes;
    const PARTS: usize = if Self::IS_COMPLEX { 2 } else { 1 };
    const ZERO: Self;
    const ONE: Self;

    /// |re| + |im|, by which pivots are chosen.
    fn magnitude(self) -> f64;
    /// The quotient. It overflows or vanishes only where the true one nearly does.
    fn divide(self, divisor: Self) -> Self;
    /// The reciprocal, if multiplying by it is as good as dividing.
    fn safe_reciprocal(self) -> Option<Self>;
}

macro_rules! field {
    ($real:ty, $complex:ty) => {
        impl Field for $real {
            type Part = $real;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;

            #[inline(always)]
            fn magnitude(self) -> f64 {
                self.abs().into()
            }
            #[inline(always)]
            fn divide(self, divisor: Self) -> Self {
                self / divisor
            }
            #[inline(always)]
            fn safe_reciprocal(self) -> Option<Self> {
                Some(1.0 / self).filter(|reciprocal| reciprocal.is_normal())
            }
        }

        impl Field for $complex {
            type Part = $real;
            const ZERO: Self = Self::new(0.0, 0.0);
            const ONE: Self = Self::new(1.0, 0.0);

            #[inline(always)]
            fn magnitude(self) -> f64 {
                self.re.magnitude() + self.im.magnitude()
            }
            #[inline(always)]
            fn divide(self, divisor: Self) -> Self {
                let scale = divisor.re.abs().max(divisor.im.abs());
                let divisor = divisor / scale;
                self / scale * divisor.conj() / divisor.norm_sqr()
            }
            #[inline(always)]
            fn safe_reciprocal(self) -> Option<Self> {
                Some(Self::ONE.divide(self)).filter(|reciprocal| reciprocal.l1_norm().is_normal())
            }
        }
    };
}

field!(f32, C32);
field!(f64, C64);

pub(super) fn to_faer<T>(view: MatrixView<'_, T>) -> MatRef<'_, T> {
    let stride = column_stride(view);
    // SAFETY: the same elements, under the same shared borrow.
    unsafe { MatRef::from_raw_parts(view.as_ptr(), view.rows(), view.cols(), 1, stride) }
}

pub(super) fn to_faer_mut<T>(mut view: MatrixViewMut<'_, T>) -> MatMut<'_, T> {
    let stride = column_stride(view.as_view());
    // SAFETY: the same elements, under the same exclusive borrow; columns do not overlap.
    unsafe { MatMut::from_raw_parts_mut(view.as_mut_ptr(), view.rows(), view.cols(), 1, stride) }
}

/// A lone column may carry any stride, but faer infers the layout from it.
fn column_stride<T>(view: MatrixView<T>) -> isize {
    if view.cols() > 1 { view.stride() as isize } else { view.rows() as isize }
}
