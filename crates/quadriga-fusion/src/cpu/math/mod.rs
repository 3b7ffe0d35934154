//! The transcendental functions.
//!
//! Each is written for one float, without branches or tables, from operations that round the same
//! everywhere. A function answers NaN for the rare arguments that it does not cover, such as a
//! subnormal logarithm or the sine of a huge angle, and `libm` then mends those elements alone.

mod circular;
mod exponential;
mod float;
mod logarithm;

use std::slice;

use float::Float;

use super::lanes::{Lanes, vectorised};
use crate::{Function, Op};

/// # Safety
/// `lanes` holds blocks of `T` for `op`. A function of one float has it as both operands.
#[allow(clippy::redundant_closure)]
pub(super) unsafe fn apply<T: Float>(op: Op, lanes: &Lanes) {
    // A closure, unlike a function item, can be forced inline into each instruction set's loop.
    macro_rules! covering {
        ($method:ident($($x:ident),*) $function:path) => {
            // SAFETY: the caller's promise.
            unsafe { lanes.$method(#[inline(always)] |$($x: T),*| $function($($x),*)) }
        };
        ($function:path) => {
            covering!(map(x) $function)
        };
    }
    match op {
        Op::Pow => covering!(zip(x, y) logarithm::pow),
        Op::Hypot => covering!(zip(x, y) circular::hypot),
        Op::Atan2 => covering!(zip(y, x) circular::atan2),
        Op::Function(Function::Cbrt) => covering!(logarithm::cbrt),
        Op::Function(Function::Exp) => covering!(exponential::exp),
        Op::Function(Function::Exp2) => covering!(exponential::exp2),
        Op::Function(Function::Expm1) => covering!(exponential::expm1),
        Op::Function(Function::Sinh) => covering!(exponential::sinh),
        Op::Function(Function::Cosh) => covering!(exponential::cosh),
        Op::Function(Function::Tanh) => covering!(exponential::tanh),
        Op::Function(Function::Log) => covering!(logarithm::log),
        Op::Function(Function::Log2) => covering!(logarithm::log2),
        Op::Function(Function::Log10) => covering!(logarithm::log10),
        Op::Function(Function::Log1p) => covering!(logarithm::log1p),
        Op::Function(Function::Asinh) => covering!(logarithm::asinh),
        Op::Function(Function::Acosh) => covering!(logarithm::acosh),
        Op::Function(Function::Atanh) => covering!(logarithm::atanh),
        Op::Function(Function::Sin) => covering!(circular::sin),
        Op::Function(Function::Cos) => covering!(circular::cos),
        Op::Function(Function::Tan) => covering!(circular::tan),
        Op::Function(Function::Asin) => covering!(circular::asin),
        Op::Function(Function::Acos) => covering!(circular::acos),
        Op::Function(Function::Atan) => covering!(circular::atan),
        // SAFETY: the caller's promise.
        _ => unsafe { lanes.one_by_one(|a: T, b: T| T::of(by_libm(op, a.into(), b.into()))) },
    }
    if !matches!(op, Op::Function(Function::Exp | Function::Exp2 | Function::Tanh)) {
        // SAFETY: the caller's promise, and the whole output has just been written.
        unsafe { mend::<T>(op, lanes) };
    }
}

/// Asks `libm` for each answer that is NaN.
unsafe fn mend<T: Float>(op: Op, lanes: &Lanes) {
    // SAFETY: the promises of `apply`.
    let (output, a, b) = unsafe {
        let output = slice::from_raw_parts_mut(lanes.output.cast::<T>(), lanes.len);
        (output, lanes.operand::<T>(0), lanes.operand::<T>(1))
    };
    let gaps = vectorised(
        lanes.arch,
        #[inline(always)]
        || {
            let mut gaps = T::zero().bits();
            for answer in &*output {
                gaps = gaps | if answer.is_nan() { !T::zero().bits() } else { T::zero().bits() };
            }
            gaps
        },
    );
    if gaps != T::zero().bits() {
        for ((output, &a), &b) in output.iter_mut().zip(a).zip(b) {
            if output.is_nan() {
                *output = T::of(by_libm(op, a.into(), b.into()));
            }
        }
    }
}

/// A transcendental operation over its whole domain. A function of one float ignores `b`.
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
            // `libm` gives some large negative numbers an answer.
            Acosh if a < 1.0 => f64::NAN,
            Acosh => libm::acosh(a),
            Atanh => libm::atanh(a),
            Erf => libm::erf(a),
            Erfc => libm::erfc(a),
        },
        _ => unreachable!("{op:?} is not a transcendental function"),
    }
}
