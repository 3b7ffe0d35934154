//! A matrix's values, in whichever scalar type they came.

use bytemuck::{cast_slice, cast_vec};
use quadriga_core::{C32, C64, Scalar};

#[derive(Clone)]
pub(crate) enum Values {
    F32(Vec<f32>),
    F64(Vec<f64>),
    C32(Vec<C32>),
    C64(Vec<C64>),
}

/// Evaluates `$body` with `$name` bound to the typed vector inside `$values`.
macro_rules! with_values {
    ($values:expr, $name:ident => $body:expr) => {
        match $values {
            $crate::values::Values::F32($name) => $body,
            $crate::values::Values::F64($name) => $body,
            $crate::values::Values::C32($name) => $body,
            $crate::values::Values::C64($name) => $body,
        }
    };
}
pub(crate) use with_values;

impl<T: Scalar> From<Vec<T>> for Values {
    fn from(values: Vec<T>) -> Self {
        match (T::IS_COMPLEX, T::NEEDS_F64) {
            (false, false) => Values::F32(cast_vec(values)),
            (false, true) => Values::F64(cast_vec(values)),
            (true, false) => Values::C32(cast_vec(values)),
            (true, true) => Values::C64(cast_vec(values)),
        }
    }
}

#[inline]
pub(crate) fn is_finite<T: Scalar>(value: T) -> bool {
    let value = value.to_c64();
    value.re.is_finite() & value.im.is_finite()
}

/// Where the first NaN or infinity is.
pub(crate) fn first_not_finite<T: Scalar>(values: &[T]) -> Option<usize> {
    // A pass with no early exit vectorises; the search runs only on bad input.
    if values.iter().fold(true, |all, &value| all & is_finite(value)) {
        return None;
    }
    values.iter().position(|&value| !is_finite(value))
}

pub(crate) fn count_nonzero<T: Scalar>(values: &[T]) -> usize {
    values.iter().filter(|value| !value.is_zero()).count()
}

/// The 2-norm. Values are scaled by a power of two, so no square overflows or underflows, and
/// summed in blocks, so rounding errors stay small over billions of them.
pub(crate) fn norm<T: Scalar>(values: &[T]) -> f64 {
    const EXPONENT_BITS: u64 = 0x7ff << 52;
    let parts: &[T::Real] = cast_slice(values);
    let exponent = parts.iter().map(|part| part.modulus().to_bits() & EXPONENT_BITS).max();
    let scale =
        f64::from_bits(exponent.unwrap_or(0)).clamp(f64::MIN_POSITIVE, 1.0 / f64::MIN_POSITIVE);
    let inverse = scale.recip();
    let squares = |block: &[T::Real]| -> f64 {
        block.iter().map(|part| part.modulus() * inverse).map(|part| part * part).sum()
    };
    scale * parts.chunks(4096).map(squares).fold(0.0, |total, sum| total + sum).sqrt()
}
