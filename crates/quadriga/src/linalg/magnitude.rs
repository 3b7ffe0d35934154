//! Sizes of numbers and vectors, and exact scaling, over the whole range of `f64`.

use quadriga_core::{C64, Scalar};

/// The larger of the two parts: within √2 of the modulus, far cheaper, and never overflowing.
#[inline]
pub(crate) fn size<W: Scalar>(value: W) -> f64 {
    let C64 { re, im } = value.to_c64();
    if W::IS_COMPLEX { larger(re.abs(), im.abs()) } else { re.abs() }
}

/// Unlike `f64::max`, this is one instruction. A NaN in `other` is passed over.
#[inline]
pub(crate) fn larger(one: f64, other: f64) -> f64 {
    if other > one { other } else { one }
}

/// The largest [`size`] among finite `values`.
pub(crate) fn largest<W: Scalar>(values: &[W]) -> f64 {
    let (groups, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for group in groups {
        lanes = std::array::from_fn(|lane| larger(lanes[lane], size(group[lane])));
    }
    rest.iter().map(|value| size(*value)).chain(lanes).fold(0.0, larger)
}

#[inline]
pub(crate) fn is_finite<W: Scalar>(value: W) -> bool {
    value.to_c64().is_finite()
}

/// ⌊log₂ `size`⌋, unless it is zero.
#[inline]
pub(crate) fn exponent(size: f64) -> Option<i32> {
    (size > 0.0).then(|| libm::ilogb(size).min(f64::MAX_EXP))
}

/// `value` · 2^`shift` as a `T`. The power itself may be beyond the range of `f64`.
#[inline]
pub(crate) fn shifted<W: Scalar, T: Scalar>(value: W, shift: i32) -> T {
    if shift.unsigned_abs() < 1023 {
        return times(value, f64::from_bits(((shift + 1023) as u64) << 52));
    }
    let C64 { re, im } = value.to_c64();
    let im = if W::IS_COMPLEX { libm::scalbn(im, shift) } else { 0.0 };
    T::from_c64(C64::new(libm::scalbn(re, shift), im))
}

/// `value` · `factor`, without the work of a complex product.
#[inline]
pub(crate) fn times<W: Scalar, T: Scalar>(value: W, factor: f64) -> T {
    T::from_c64(value.to_c64() * factor)
}

/// The 2-norm. No square overflows or underflows. It is not finite if a value is not.
pub(crate) fn norm<W: Scalar>(values: impl Iterator<Item = W> + Clone) -> f64 {
    let scale = values.clone().map(size).fold(f64::MIN_POSITIVE, larger);
    let squares = values.map(|value| (value.to_c64() / scale).norm_sqr());
    scale * squares.fold(0.0, |total, square| total + square).sqrt()
}
