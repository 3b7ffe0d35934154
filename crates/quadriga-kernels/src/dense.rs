use quadriga_core::{C32, C64, MatrixView, MatrixViewMut, Scalar};

use crate::cpu::{cholesky, lu, product, qr, triangular};
use crate::{Op, Product, Triangular};

/// A [`Scalar`] that the dense operations are compiled for: all four.
///
/// The hidden methods are not generic, so faer is instantiated here and not in every caller.
pub trait Dense: Scalar {
    #[doc(hidden)]
    fn cpu_gemm(
        product: Product<Self>,
        a: MatrixView<Self>,
        b: MatrixView<Self>,
        c: MatrixViewMut<Self>,
    );
    #[doc(hidden)]
    fn cpu_solve(form: Triangular, a: MatrixView<Self>, b: MatrixViewMut<Self>);
    /// Gives the first column whose pivot is not positive.
    #[doc(hidden)]
    fn cpu_cholesky(a: MatrixViewMut<Self>) -> Option<usize>;
    /// Gives the first column whose pivot is zero.
    #[doc(hidden)]
    fn cpu_lu(a: MatrixViewMut<Self>, pivots: &mut [u32]) -> Option<usize>;
    #[doc(hidden)]
    fn cpu_qr(a: MatrixViewMut<Self>, r: MatrixViewMut<Self>, t: MatrixViewMut<Self>);
    #[doc(hidden)]
    fn cpu_reflect(op: Op, v: MatrixView<Self>, t: MatrixView<Self>, c: MatrixViewMut<Self>);
}

macro_rules! dense {
    ($($type:ty),*) => {$(
        impl Dense for $type {
            #[inline(never)]
            fn cpu_gemm(
                form: Product<Self>,
                a: MatrixView<Self>,
                b: MatrixView<Self>,
                c: MatrixViewMut<Self>,
            ) {
                product::gemm(form, a, b, c)
            }
            #[inline(never)]
            fn cpu_solve(form: Triangular, a: MatrixView<Self>, b: MatrixViewMut<Self>) {
                triangular::solve(form, a, b)
            }
            #[inline(never)]
            fn cpu_cholesky(a: MatrixViewMut<Self>) -> Option<usize> {
                cholesky::factor(a).err()
            }
            #[inline(never)]
            fn cpu_lu(a: MatrixViewMut<Self>, pivots: &mut [u32]) -> Option<usize> {
                lu::factor(a, pivots)
            }
            #[inline(never)]
            fn cpu_qr(a: MatrixViewMut<Self>, r: MatrixViewMut<Self>, t: MatrixViewMut<Self>) {
                qr::factor(a, r, t)
            }
            #[inline(never)]
            fn cpu_reflect(
                op: Op,
                v: MatrixView<Self>,
                t: MatrixView<Self>,
                c: MatrixViewMut<Self>,
            ) {
                qr::reflect(op, v, t, c)
            }
        }
    )*};
}

dense!(f32, f64, C32, C64);
