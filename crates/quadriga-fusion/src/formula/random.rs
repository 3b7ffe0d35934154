//! Random floats from exactly rounded operations, so that every device draws the same stream.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, PI};

use super::term::{Term, two_to};
use super::{Builder, Value};
use crate::{Literal, Type};

impl Builder {
    /// An `F32` or `F64` drawn uniformly from [0, 1), for a `U64` key and counter.
    pub fn uniform(&mut self, ty: Type, key: Value, counter: Value) -> Value {
        let bits = self.random_bits(key, counter);
        self.with_terms([bits], |[bits]| fraction(ty, bits).value)
    }

    /// An `F32` or `F64` drawn from the standard normal distribution, by Box and Muller's method.
    /// It reaches 6.6 or 8.5 standard deviations. An `F64` also uses the bits of `!counter`.
    pub fn normal(&mut self, ty: Type, key: Value, counter: Value) -> Value {
        self.with_terms([counter], |[counter]| {
            let draw = |builder: &mut Builder, counter| builder.random_bits(key, counter);
            let bits = counter.then(draw);
            let above_zero = if ty == Type::F32 {
                (bits.cast(Type::U32).cast(ty) + 1.0) * two_to(-32)
            } else {
                fraction(ty, (!counter).then(draw)) + two_to(-53)
            };
            let radius = (logarithm(above_zero) * -2.0).sqrt();
            (radius * sine((fraction(ty, bits) - 0.5) * PI)).value
        })
    }
}

fn significant_bits(ty: Type) -> i32 {
    assert!(ty.is_float(), "random numbers of {ty:?} have no such distribution");
    if ty == Type::F32 { 24 } else { 53 }
}

/// The highest bits of a `U64`, as many as `ty` holds, as a fraction of one.
fn fraction<'a, 'b>(ty: Type, bits: Term<'a, 'b>) -> Term<'a, 'b> {
    let digits = significant_bits(ty);
    let whole = bits >> f64::from(64 - digits);
    let whole = if ty == Type::F32 { whole.cast(Type::I32) } else { whole };
    whole.cast(ty) * two_to(-digits)
}

/// Of a positive normal float `2^k m`, as `k ln 2 + 2 atanh((m - 1) / (m + 1))`.
fn logarithm<'a, 'b>(x: Term<'a, 'b>) -> Term<'a, 'b> {
    let ty = x.ty();
    let (signed, terms) = if ty == Type::F32 { (Type::I32, 5) } else { (Type::I64, 10) };
    let shift = f64::from(significant_bits(ty) - 1);
    let bits = x.then(Builder::reinterpret);
    let lowest = Literal::from_bits(bits.ty(), Literal::number(ty, FRAC_1_SQRT_2).to_bits());
    let k = (bits - bits.constant(lowest)).cast(signed) >> shift;
    let m = (bits - (k.cast(bits.ty()) << shift)).then(Builder::reinterpret);
    let s = (m - 1.0) / (m + 1.0);
    k.cast(Type::I32).cast(ty) * LN_2 + odd_series(s, terms, |power| 2.0 / f64::from(power))
}

/// For an angle of at most π/2.
fn sine<'a, 'b>(x: Term<'a, 'b>) -> Term<'a, 'b> {
    odd_series(x, if x.ty() == Type::F32 { 7 } else { 11 }, |power| {
        let factorial: f64 = (1..=power).map(f64::from).product();
        if power % 4 == 1 { 1.0 / factorial } else { -1.0 / factorial }
    })
}

fn odd_series<'a, 'b>(x: Term<'a, 'b>, terms: i32, coefficient: fn(i32) -> f64) -> Term<'a, 'b> {
    let (square, highest) = (x * x, x.number(coefficient(2 * terms - 1)));
    x * (0..terms - 1).rev().fold(highest, |sum, term| sum * square + coefficient(2 * term + 1))
}
