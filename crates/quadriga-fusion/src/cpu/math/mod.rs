//! The transcendental functions.

use super::lanes::Lanes;
use crate::{Function, Op};

/// # Safety
/// `lanes` holds blocks of `T` for `op`.
pub(super) unsafe fn apply<T: num_traits::AsPrimitive<f64>>(op: Op, lanes: &Lanes)
where
    f64: num_traits::AsPrimitive<T>,
{
    use num_traits::AsPrimitive;
    // SAFETY: the caller's promise.
    unsafe { lanes.one_by_one(|a: T, b: T| by_libm(op, a.as_(), b.as_()).as_()) }
}

pub(crate) fn by_libm(op: Op, a: f64, b: f64) -> f64 {
    use Function::*;
    match op {
        Op::Pow => libm::pow(a, b),
        Op::Hypot => libm::hypot(a, b),
        Op::Atan2 => libm::atan2(a, b),
        Op::Function(function) => match function {
            Cbrt => libm::cbrt(a),
            Exp => libm::exp(a),
            Exp2 => libm::exp2(a),
            Expm1 => libm::expm1(a),
            Log => libm::log(a),
            Log2 => libm::log2(a),
            Log10 => libm::log10(a),
            Log1p => libm::log1p(a),
            Sin => libm::sin(a),
            Cos => libm::cos(a),
            Tan => libm::tan(a),
            Asin => libm::asin(a),
            Acos => libm::acos(a),
            Atan => libm::atan(a),
            Sinh => libm::sinh(a),
            Cosh => libm::cosh(a),
            Tanh => libm::tanh(a),
            Asinh => libm::asinh(a),
            Acosh => libm::acosh(a),
            Atanh => libm::atanh(a),
            Erf => libm::erf(a),
            Erfc => libm::erfc(a),
        },
        _ => unreachable!("{op:?} is not a transcendental function"),
    }
}
