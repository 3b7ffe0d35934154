//! Values with operators, so that lowerings and recipes read as mathematics.

use std::cell::RefCell;
use std::ops;

use super::{Binary, Builder, Function, Unary, Value};
use crate::{Literal, Type};

/// A value together with its builder.
#[derive(Clone, Copy)]
pub(super) struct Term<'a, 'b> {
    builder: &'a RefCell<&'b mut Builder>,
    pub value: Value,
}

impl Builder {
    /// Runs `write` on `values` as terms.
    pub(super) fn with_terms<const N: usize, R>(
        &mut self,
        values: [Value; N],
        write: impl FnOnce([Term; N]) -> R,
    ) -> R {
        let builder = &RefCell::new(self);
        write(values.map(|value| Term { builder, value }))
    }
}

/// A term, or a number that takes the type of the term it meets.
pub(super) trait Operand: Copy {
    fn beside(self, other: Term) -> Value;
}

impl Operand for Term<'_, '_> {
    fn beside(self, _: Term) -> Value {
        self.value
    }
}

impl Operand for f64 {
    fn beside(self, other: Term) -> Value {
        other.constant(Literal::number(other.ty(), self)).value
    }
}

macro_rules! methods {
    ($($unary:ident: $of_one:expr,)* ; $($binary:ident: $of_two:expr,)*) => {
        $(pub fn $unary(self) -> Self {
            self.unary($of_one)
        })*
        $(pub fn $binary(self, other: impl Operand) -> Self {
            self.binary($of_two, other)
        })*
    };
}

impl Term<'_, '_> {
    pub fn then(self, step: impl FnOnce(&mut Builder, Value) -> Value) -> Self {
        Term { value: step(&mut self.builder.borrow_mut(), self.value), ..self }
    }

    pub fn ty(self) -> Type {
        self.builder.borrow().ty(self.value)
    }

    pub fn constant(self, literal: impl Into<Literal>) -> Self {
        self.then(|builder, _| builder.constant(literal))
    }

    /// A constant of this term's type.
    pub fn number(self, value: f64) -> Self {
        Term { value: value.beside(self), ..self }
    }

    pub fn cast(self, ty: Type) -> Self {
        self.then(|builder, a| builder.cast(ty, a))
    }

    pub fn unary(self, op: Unary) -> Self {
        self.then(|builder, a| builder.unary(op, a))
    }

    pub fn apply(self, function: Function) -> Self {
        self.unary(Unary::Function(function))
    }

    pub fn binary(self, op: Binary, other: impl Operand) -> Self {
        let b = other.beside(self);
        self.then(|builder, a| builder.binary(op, a, b))
    }

    /// `yes` where this holds, and `no` elsewhere.
    pub fn select(self, yes: Self, no: impl Operand) -> Self {
        let no = no.beside(yes);
        self.then(|builder, condition| builder.select(condition, yes.value, no))
    }

    /// `other` where `condition` holds, and this elsewhere.
    pub fn unless(self, condition: Self, other: impl Operand) -> Self {
        condition.select(Term { value: other.beside(self), ..self }, self)
    }

    pub fn parts(self) -> (Self, Self) {
        (self.unary(Unary::Real), self.unary(Unary::Imag))
    }

    methods! {
        abs: Unary::Abs,
        floor: Unary::Floor,
        sqrt: Unary::Sqrt,
        is_nan: Unary::IsNan,
        is_infinite: Unary::IsInfinite,
        is_finite: Unary::IsFinite,
        ;
        eq: Binary::Eq,
        ne: Binary::Ne,
        lt: Binary::Lt,
        gt: Binary::Gt,
        min: Binary::Min,
        max: Binary::Max,
        copysign: Binary::CopySign,
        hypot: Binary::Hypot,
        atan2: Binary::Atan2,
        with_imag: Binary::Complex,
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl<T: Operand> ops::$trait<T> for Term<'_, '_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Div div Div,
    Rem rem Rem,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr Shr,
}

impl ops::Neg for Term<'_, '_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl ops::Not for Term<'_, '_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}

/// A power of two in the normal range of `f64`, exactly.
pub(super) const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
