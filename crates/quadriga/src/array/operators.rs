//! Rust's operators, between arrays and with scalars on either side.

use std::ops;

use quadriga_fusion::{Binary, Unary};

use super::erased::{AnyArray, Argument};
use super::{Array, Bits, Entry, Integer, Number, Operand, Ordered};
use crate::{C32, C64};

impl<T: Entry> Array<T> {
    #[track_caller]
    #[inline]
    pub(super) fn binary<U: Entry>(&self, op: Binary, other: impl Operand<T>) -> Array<U> {
        Array::over(AnyArray::binary(op, Argument::Array(&self.erased), other.argument()))
    }
}

macro_rules! operators {
    ($($op:ident: $Operator:ident $method:ident, $Assign:ident $assign:ident, [$($class:tt)+], $scalars:tt;)*) => {$(
        operators!(@left $op, $Operator, $method, [$($class)+], &Array<T>);
        operators!(@left $op, $Operator, $method, [$($class)+], Array<T>);
        operators!(@scalars $op, $Operator, $method, $scalars);

        /// In place. An error stays in the array, and in all that alias it, until it is overwritten.
        impl<T: $($class)+, R: Operand<T>> ops::$Assign<R> for Array<T> {
            #[track_caller]
            fn $assign(&mut self, other: R) {
                self.erased.update(Binary::$op, other.into_argument());
            }
        }
    )*};
    (@left $op:ident, $Operator:ident, $method:ident, [$($class:tt)+], $array:ty) => {
        impl<T: $($class)+, R: Operand<T>> ops::$Operator<R> for $array {
            type Output = Array<T>;

            #[track_caller]
            fn $method(self, other: R) -> Array<T> {
                self.binary(Binary::$op, other)
            }
        }
    };
    (@scalars $op:ident, $Operator:ident, $method:ident, [$($scalar:ty: $entry:ty),*]) => {$(
        operators!(@right $op, $Operator, $method, $scalar, $entry, &Array<$entry>);
        operators!(@right $op, $Operator, $method, $scalar, $entry, Array<$entry>);
    )*};
    (@right $op:ident, $Operator:ident, $method:ident, $scalar:ty, $entry:ty, $array:ty) => {
        impl ops::$Operator<$array> for $scalar {
            type Output = Array<$entry>;

            #[track_caller]
            #[inline]
            fn $method(self, array: $array) -> Array<$entry> {
                let scalar = Operand::<$entry>::argument(&self);
                Array::over(AnyArray::binary(Binary::$op, scalar, Argument::Array(&array.erased)))
            }
        }
    };
}

macro_rules! with_scalars {
    ([$($integer:ty),*], [$($float:ty),*], [$($complex:ty: $part:ty),*]) => {
        with_scalars!(@all [$($integer: $integer),*], [bool: bool $(, $integer: $integer)*],
            [$($integer: $integer,)* $($float: $float),*],
            [$($integer: $integer,)* $($float: $float,)* $($complex: $complex, $part: $complex),*]);
    };
    (@all $integers:tt, $bits:tt, $reals:tt, $numbers:tt) => {
        operators! {
            Add: Add add, AddAssign add_assign, [Number], $numbers;
            Sub: Sub sub, SubAssign sub_assign, [Number], $numbers;
            Mul: Mul mul, MulAssign mul_assign, [Number], $numbers;
            Div: Div div, DivAssign div_assign, [Number], $numbers;
            Rem: Rem rem, RemAssign rem_assign, [Number + Ordered], $reals;
            And: BitAnd bitand, BitAndAssign bitand_assign, [Bits], $bits;
            Or: BitOr bitor, BitOrAssign bitor_assign, [Bits], $bits;
            Xor: BitXor bitxor, BitXorAssign bitxor_assign, [Bits], $bits;
            Shl: Shl shl, ShlAssign shl_assign, [Integer], $integers;
            Shr: Shr shr, ShrAssign shr_assign, [Integer], $integers;
        }
    };
}

with_scalars!([u8, i32, u32, i64, u64], [f32, f64], [C32: f32, C64: f64]);

macro_rules! prefixes {
    ($($Operator:ident $method:ident, $class:ident, $array:ty;)*) => {$(
        impl<T: $class> ops::$Operator for $array {
            type Output = Array<T>;

            #[track_caller]
            fn $method(self) -> Array<T> {
                Array::over(self.erased.unary(Unary::$Operator))
            }
        }
    )*};
}

prefixes! {
    Neg neg, Number, Array<T>;
    Neg neg, Number, &Array<T>;
    Not not, Bits, Array<T>;
    Not not, Bits, &Array<T>;
}
