//! Complex numbers, which are two floats except on their way to and from memory.

use std::ops::{Add, Mul, Sub};

use quadriga_core::C64;

use super::{Code, Flag, Id, Op, Real, Term, Value};
use crate::Direction;

#[derive(Clone, Copy)]
pub(in crate::opencl) struct Complex<'c> {
    pub re: Real<'c>,
    pub im: Real<'c>,
}

impl Code {
    pub fn complex(&self, value: C64) -> Complex<'_> {
        Complex { re: self.real(value.re), im: self.real(value.im) }
    }
}

impl<'c> Complex<'c> {
    pub fn conj(self) -> Complex<'c> {
        Complex { im: -self.im, ..self }
    }

    /// A factor of the forward transform, made fit for `direction`.
    pub fn towards(self, direction: Direction) -> Complex<'c> {
        if direction == Direction::Forward { self } else { self.conj() }
    }

    pub fn times_i(self) -> Complex<'c> {
        Complex { re: -self.im, im: self.re }
    }

    pub fn scale(self, by: Real<'c>) -> Complex<'c> {
        Complex { re: self.re * by, im: self.im * by }
    }

    /// This where `flag` holds, and `other` elsewhere.
    pub fn or(self, flag: Flag<'c>, other: Complex<'c>) -> Complex<'c> {
        Complex { re: flag.select(self.re, other.re), im: flag.select(self.im, other.im) }
    }

    /// The conjugate where `flag` holds.
    pub fn conj_if(self, flag: Flag<'c>) -> Complex<'c> {
        self.conj().or(flag, self)
    }

    /// Without its imaginary part where `flag` holds.
    pub fn real_if(self, flag: Flag<'c>) -> Complex<'c> {
        Complex::from(self.re).or(flag, self)
    }
}

impl<'c> From<Real<'c>> for Complex<'c> {
    fn from(re: Real<'c>) -> Self {
        Complex { re, im: re.code.real(0.0) }
    }
}

impl<'c> Value<'c> for Complex<'c> {
    const IS_PAIR: bool = true;

    fn term(self) -> Term {
        let (code, operands) = (self.re.code, vec![self.re.term(), self.im.term()]);
        let (op, kind, epoch) = (Op::Join, super::Kind::Pair, code.epoch());
        Term::Node(code.intern(super::Node { op, kind, operands, guard: None, epoch }))
    }

    fn of_node(code: &'c Code, id: Id) -> Self {
        let [re, im] =
            ['x', 'y'].map(|part| code.value(Op::Part(part), vec![Term::Node(id)], None));
        Complex { re, im }
    }
}

impl Add for Complex<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Complex { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Complex<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Complex { re: self.re - other.re, im: self.im - other.im }
    }
}

impl Mul for Complex<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        // An odd eighth of a turn ends in a product, which the next addition absorbs.
        if let (Some(re), Some(im)) = (other.re.constant(), other.im.constant())
            && re.abs() == im.abs()
        {
            let turned = if re == im { self + self.times_i() } else { self - self.times_i() };
            return turned.scale(other.re);
        }
        self.scale(other.re) + self.times_i().scale(other.im)
    }
}
