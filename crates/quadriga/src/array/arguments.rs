//! The forms in which shapes, axes and operands may be written.

use quadriga_fusion::PerAxis;

use super::erased::{Argument, OwnedArgument};
use super::{Array, Entry};
use crate::{C32, C64};

mod sealed {
    pub trait Sealed {}
    pub trait SealedFor<T> {}
}

/// An index, axis or step: `i32`, `i64`, `isize` or `usize`.
pub trait Whole: sealed::Sealed + Copy {
    /// Saturates.
    #[doc(hidden)]
    fn signed(self) -> isize;
}

/// A shape: one `usize`, or an array, slice, `Vec` or tuple of them.
pub trait Shape: sealed::Sealed {
    #[doc(hidden)]
    fn lengths(self) -> PerAxis<usize>;
}

/// Axes or indices: one [`Whole`] number, or an array, slice, `Vec` or tuple of them. Negative ones
/// count from the end.
pub trait Indices: sealed::Sealed {
    #[doc(hidden)]
    fn list(self) -> PerAxis<isize>;
}

macro_rules! wholes {
    ($($type:ty),*) => {$(
        impl sealed::Sealed for $type {}

        impl Whole for $type {
            fn signed(self) -> isize {
                (self as i128).clamp(isize::MIN as i128, isize::MAX as i128) as isize
            }
        }
    )*};
}
wholes!(i32, i64, isize, usize);

impl Shape for usize {
    fn lengths(self) -> PerAxis<usize> {
        [self].lengths()
    }
}

impl<I: Whole> Indices for I {
    fn list(self) -> PerAxis<isize> {
        [self].list()
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $shape:ty, $indices:ty, |$list:ident| $items:expr;)*) => {$(
        impl<I, $($generics)*> sealed::Sealed for $indices {}

        impl<$($generics)*> Shape for $shape {
            fn lengths(self) -> PerAxis<usize> {
                let $list = self;
                PerAxis::from_slice(&$items[..])
            }
        }

        impl<I: Whole, $($generics)*> Indices for $indices {
            fn list(self) -> PerAxis<isize> {
                let $list = self;
                $items.iter().map(|item| item.signed()).collect()
            }
        }
    )*};
}

lists! {
    [const N: usize] [usize; N], [I; N], |list| list;
    [const N: usize] &[usize; N], &[I; N], |list| list;
    [] &[usize], &[I], |list| list;
    [] Vec<usize>, Vec<I>, |list| list;
    [] &Vec<usize>, &Vec<I>, |list| list;
    [] (usize, usize), (I, I), |list| <[_; 2]>::from(list);
    [] (usize, usize, usize), (I, I, I), |list| <[_; 3]>::from(list);
    [] (usize, usize, usize, usize), (I, I, I, I), |list| <[_; 4]>::from(list);
}

/// What can stand beside an `Array<T>`: another, owned or borrowed, or one `T`. A real number can
/// also stand beside a complex array.
pub trait Operand<T: Entry>: sealed::SealedFor<T> + Sized {
    #[doc(hidden)]
    fn argument(&self) -> Argument<'_>;

    #[doc(hidden)]
    fn into_argument(self) -> OwnedArgument {
        self.argument().into()
    }
}

macro_rules! operands {
    ($([$($generics:tt)*] $entry:ty: $type:ty, |$value:ident| $argument:expr;)*) => {$(
        impl<$($generics)*> sealed::SealedFor<$entry> for $type {}

        impl<$($generics)*> Operand<$entry> for $type {
            #[inline]
            fn argument(&self) -> Argument<'_> {
                let $value = self;
                $argument
            }
        }
    )*};
}

operands! {
    [T: Entry] T: T, |value| Argument::Scalar((*value).into());
    [T: Entry] T: Array<T>, |array| Argument::Array(&array.erased);
    [T: Entry] T: &Array<T>, |array| Argument::Array(&array.erased);
    [] C32: f32, |value| Argument::Scalar(C32::from(*value).into());
    [] C64: f64, |value| Argument::Scalar(C64::from(*value).into());
}
