//! The types that an array can hold, by what can be done with them.

use std::fmt::{Debug, Display};

use quadriga_fusion::Type;

use crate::{C32, C64, Element, Scalar};

pub(super) mod sealed {
    /// How values lie in a handle.
    pub trait Stored: quadriga_fusion::Typed {
        type Storage: crate::Element;
        fn into_storage(values: Vec<Self>) -> Vec<Self::Storage>;
        fn from_storage(value: Self::Storage) -> Self;
    }
}

/// What an array can hold: `bool`, `u8`, `i32`, `u32`, `i64`, `u64`, `f32`, `f64`, [`C32`] or
/// [`C64`].
pub trait Entry: sealed::Stored + Debug + Display + PartialEq {}

/// Any [`Entry`] but `bool`.
pub trait Number: Entry + Element + sealed::Stored<Storage = Self> {
    /// The type of a complex number's parts. For any other type, itself.
    type Part: Number<Part = Self::Part> + Ordered;
}

/// Any [`Entry`] but the complex ones.
pub trait Ordered: Entry + PartialOrd {}

/// `bool` or an integer.
pub trait Bits: Ordered {}

/// `u8`, `i32`, `u32`, `i64` or `u64`.
pub trait Integer: Number<Part = Self> + Bits {}

/// `f32`, `f64`, [`C32`] or [`C64`]: the one bound that generic code needs for
/// [`linalg`](crate::linalg), [`fft`](crate::fft) and [`sparse`](crate::sparse).
///
/// ```
/// use quadriga::array::Inexact;
/// use quadriga::{Array, Result, Runtime, fft, linalg};
///
/// fn spectrum_of_solution<T: Inexact>(a: &Array<T>, b: &Array<T>) -> Result<Array<T::Complex>> {
///     Ok(fft::fft(linalg::solve(a, b)?))
/// }
///
/// let runtime = Runtime::new()?;
/// let (a, b) = (Array::<f64>::eye(&runtime, 4) * 2.0, Array::ones(&runtime, 4));
/// assert_eq!(spectrum_of_solution(&a, &b)?.get(0)?.re, 2.0);
/// # Ok::<(), quadriga::Error>(())
/// ```
pub trait Inexact: Number + Scalar + quadriga_kernels::Dense {
    /// The complex numbers of this precision.
    type Complex: Inexact<Part = Self::Part, Complex = Self::Complex>;
}

/// `f32` or `f64`.
pub trait Float: Inexact<Part = Self> + Ordered {}

impl sealed::Stored for bool {
    type Storage = u8;

    fn into_storage(values: Vec<bool>) -> Vec<u8> {
        values.into_iter().map(u8::from).collect()
    }

    fn from_storage(value: u8) -> bool {
        value != 0
    }
}

macro_rules! numbers {
    ($($type:ty: $part:ty),*) => {$(
        impl sealed::Stored for $type {
            type Storage = $type;

            fn into_storage(values: Vec<$type>) -> Vec<$type> {
                values
            }

            #[inline]
            fn from_storage(value: $type) -> $type {
                value
            }
        }

        impl Number for $type {
            type Part = $part;
        }
    )*};
}

macro_rules! members {
    ($($class:ident: $($type:ty),*;)*) => {$($(impl $class for $type {})*)*};
}

numbers!(u8: u8, i32: i32, u32: u32, i64: i64, u64: u64, f32: f32, f64: f64, C32: f32, C64: f64);
members! {
    Entry: bool, u8, i32, u32, i64, u64, f32, f64, C32, C64;
    Ordered: bool, u8, i32, u32, i64, u64, f32, f64;
    Bits: bool, u8, i32, u32, i64, u64;
    Integer: u8, i32, u32, i64, u64;
    Float: f32, f64;
}

macro_rules! inexact {
    ($($type:ty: $complex:ty),*) => {$(
        impl Inexact for $type {
            type Complex = $complex;
        }
    )*};
}

inexact!(f32: C32, f64: C64, C32: C32, C64: C64);

/// What messages call a type.
pub(super) fn name_of(ty: Type) -> String {
    format!("{ty:?}").to_lowercase()
}

/// Evaluates `$body` with `$S` as the type in which values of `$ty` are stored.
macro_rules! with_storage {
    ($ty:expr, $S:ident => $body:expr) => {
        with_storage!(@arms $ty, $S, $body, Bool u8, U8 u8, I32 i32, U32 u32, I64 i64, U64 u64,
            F32 f32, F64 f64, C32 $crate::C32, C64 $crate::C64)
    };
    (@arms $ty:expr, $S:ident, $body:expr, $($name:ident $storage:ty),*) => {
        match $ty {
            $(quadriga_fusion::Type::$name => {
                type $S = $storage;
                $body
            })*
        }
    };
}
pub(super) use with_storage;
