//! Reductions, scans and products.

use quadriga_fusion::Combine;

use super::erased::Fold;
use super::{Array, Float, Indices, Inexact, Number, Ordered, Whole};

macro_rules! reductions {
    ($($(#[$doc:meta])* $all:ident, $along:ident -> $result:ty = $fold:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $all(&self) -> Array<$result> {
            Array::over(self.erased.reduce($fold, None))
        }

        #[doc = concat!("[`", stringify!($all), "`](Self::", stringify!($all), ") along one axis or several.")]
        #[track_caller]
        pub fn $along(&self, axes: impl Indices) -> Array<$result> {
            Array::over(self.erased.reduce($fold, Some(&axes.list())))
        }
    )*};
}

macro_rules! scans {
    ($($(#[$doc:meta])* $name:ident = $combine:ident, $inclusive:literal;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(&self, axis: impl Whole) -> Self {
            Array::over(self.erased.scan(Combine::$combine, $inclusive, axis.signed()))
        }
    )*};
}

/// # Reductions, scans and products
/// A reduction of everything is an array of no axes, which stays where it was computed until
/// [`item`](Self::item) reads it. Reductions of the same data that are written before any is read
/// share one pass.
impl<T: Number> Array<T> {
    reductions! {
        /// The sum, added pairwise in an order that depends on the number of terms alone. It has
        /// the same bits on every worker. Integers keep their type, and wrap.
        sum, sum_axis -> T = Fold::Combine(Combine::Sum);
        /// The product, in the order of [`sum`](Self::sum).
        product, product_axis -> T = Fold::Combine(Combine::Product);
    }

    scans! {
        /// The running sum along `axis`.
        cumsum = Sum, true;
        /// The sum of the elements before each along `axis`, which starts with 0.
        cumsum_exclusive = Sum, false;
        /// The running product along `axis`.
        cumprod = Product, true;
        /// The product of the elements before each along `axis`, which starts with 1.
        cumprod_exclusive = Product, false;
    }

    /// The matrix product, as NumPy's `@`. A vector counts as a row on the left and as a column on
    /// the right. Axes before the last two are batches, and broadcast.
    ///
    /// Scalars and transposes of the factors, and an added multiple of another matrix, are part of
    /// the same product. As in BLAS, a matrix whose factor is 0 is then not read. A factor's scalar
    /// beyond 2^±16 is applied first, since it may be what keeps the product in range.
    #[track_caller]
    pub fn matmul(&self, other: &Self) -> Self {
        Array::over(self.erased.matmul(&other.erased))
    }

    /// Another name for [`matmul`](Self::matmul). For two vectors it is the [`sum`](Self::sum) of
    /// their rounded products, and nothing is conjugated.
    #[track_caller]
    pub fn dot(&self, other: &Self) -> Self {
        self.matmul(other)
    }

    /// The sum of `self.conj() * other`, which have one shape.
    #[track_caller]
    pub fn vdot(&self, other: &Self) -> Self {
        Array::over(self.conj().erased.inner(&other.erased, false))
    }
}

impl<T: Ordered> Array<T> {
    reductions! {
        /// The least element; NaN if any is. An empty array is an error.
        min, min_axis -> T = Fold::Combine(Combine::Min);
        /// The greatest element; NaN if any is. An empty array is an error.
        max, max_axis -> T = Fold::Combine(Combine::Max);
        /// The row-major index of the first NaN, or else of the first least element.
        argmin, argmin_axis -> i64 = Fold::ArgMin;
        /// The row-major index of the first NaN, or else of the first greatest element.
        argmax, argmax_axis -> i64 = Fold::ArgMax;
    }

    scans! {
        /// The running minimum along `axis`.
        cummin = Min, true;
        /// The running maximum along `axis`.
        cummax = Max, true;
    }
}

impl Array<bool> {
    reductions! {
        /// Whether any element is true.
        any, any_axis -> bool = Fold::Combine(Combine::Max);
        /// Whether every element is true.
        all, all_axis -> bool = Fold::Combine(Combine::Min);
    }

    /// How many elements are true.
    #[track_caller]
    pub fn count(&self) -> Array<i64> {
        self.cast().sum()
    }

    /// [`count`](Self::count) along one axis or several.
    #[track_caller]
    pub fn count_axis(&self, axes: impl Indices) -> Array<i64> {
        self.cast().sum_axis(axes)
    }
}

impl<T: Inexact> Array<T> {
    reductions! {
        /// The Euclidean norm of all the elements, found without overflow or underflow.
        norm, norm_axis -> T::Part = Fold::Norm;
    }

    /// The mean; NaN for no elements.
    #[track_caller]
    pub fn mean(&self) -> Self {
        Array::over(self.erased.mean(None))
    }

    /// [`mean`](Self::mean) along one axis or several.
    #[track_caller]
    pub fn mean_axis(&self, axes: impl Indices) -> Self {
        Array::over(self.erased.mean(Some(&axes.list())))
    }

    /// The sum of the elements' absolute values.
    #[track_caller]
    pub fn norm_l1(&self) -> Array<T::Part> {
        self.abs().sum()
    }

    /// [`norm_l1`](Self::norm_l1) along one axis or several.
    #[track_caller]
    pub fn norm_l1_axis(&self, axes: impl Indices) -> Array<T::Part> {
        self.abs().sum_axis(axes)
    }

    /// [`norm_max`](Self::norm_max) along one axis or several.
    #[track_caller]
    pub fn norm_max_axis(&self, axes: impl Indices) -> Array<T::Part> {
        if self.is_empty() { self.norm_l1_axis(axes) } else { self.abs().max_axis(axes) }
    }

    /// The greatest absolute value; 0 for no elements.
    #[track_caller]
    pub fn norm_max(&self) -> Array<T::Part> {
        if self.is_empty() { self.norm_l1() } else { self.abs().max() }
    }
}

impl<T: Float> Array<T> {
    reductions! {
        /// The sum, as accurate as if it were found in twice the precision and then rounded. It has
        /// the same bits on every worker.
        compensated_sum, compensated_sum_axis -> T = Fold::Compensated;
    }

    /// The sum of `self * other`, which have one shape, as accurate as if it were found in twice
    /// the precision and then rounded.
    #[track_caller]
    pub fn compensated_dot(&self, other: &Self) -> Self {
        Array::over(self.erased.inner(&other.erased, true))
    }
}
