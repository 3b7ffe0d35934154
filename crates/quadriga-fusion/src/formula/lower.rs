//! The operations that callers write, and how those on real types become primitives.

use super::term::Term;
use super::{Builder, Function, Op, Value, complex};
use crate::{Literal, Type};

/// An operation on one value. Those named as an [`Op`] mean the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Unary {
    Neg,
    /// Real for a complex number, and found without overflow.
    Abs,
    /// -1, 0, 1 or NaN; `z / |z|` for a complex number.
    Sign,
    Not,
    Floor,
    Ceil,
    Trunc,
    /// NumPy's `round`.
    RoundEven,
    /// Rust's `round`.
    RoundAway,
    Sqrt,
    Function(Function),
    IsNan,
    IsInfinite,
    IsFinite,
    /// Whether a float's sign bit is set.
    SignBit,
    Real,
    Imag,
    Conj,
    /// The argument of a float or a complex number, in [-π, π].
    Angle,
}

impl Unary {
    /// Every operation but `Function`.
    pub const ALGEBRAIC: [Unary; 18] = {
        use Unary::*;
        [
            Neg, Abs, Sign, Not, Floor, Ceil, Trunc, RoundEven, RoundAway, Sqrt, IsNan, IsInfinite,
            IsFinite, SignBit, Real, Imag, Conj, Angle,
        ]
    };

    /// Whether the builder takes this operation on `ty`.
    pub fn accepts(self, ty: Type) -> bool {
        use Unary::*;
        match self {
            IsNan | IsInfinite | IsFinite | Real | Imag | Conj | Abs => true,
            Neg | Sign | RoundEven | RoundAway => ty != Type::Bool,
            Not => ty == Type::Bool || ty.is_integer(),
            Floor | Ceil | Trunc => ty.is_integer() || ty.is_float(),
            SignBit
            | Function(self::Function::Cbrt | self::Function::Erf | self::Function::Erfc) => {
                ty.is_float()
            }
            Sqrt | Function(_) | Angle => ty.part().is_float(),
        }
    }
}

/// An operation on two values of one type. Those named as an [`Op`] mean the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    /// Python's `//`.
    FloorDiv,
    /// Python's `%`, which has the divisor's sign.
    FloorRem,
    Pow,
    Min,
    Max,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    CopySign,
    Hypot,
    Atan2,
    Complex,
}

impl Binary {
    /// Every operation.
    pub const ALL: [Binary; 25] = {
        use Binary::*;
        [
            Add, Sub, Mul, Div, Rem, FloorDiv, FloorRem, Pow, Min, Max, And, Or, Xor, Shl, Shr, Eq,
            Ne, Lt, Le, Gt, Ge, CopySign, Hypot, Atan2, Complex,
        ]
    };

    /// Whether the builder takes this operation on `ty`.
    pub fn accepts(self, ty: Type) -> bool {
        use Binary::*;
        match self {
            Eq | Ne => true,
            Add | Sub | Mul | Div | Pow => ty != Type::Bool,
            Rem | FloorDiv | FloorRem => ty.is_integer() || ty.is_float(),
            Min | Max | Lt | Le | Gt | Ge => !ty.is_complex(),
            And | Or | Xor => ty == Type::Bool || ty.is_integer(),
            Shl | Shr => ty.is_integer(),
            CopySign | Hypot | Atan2 | Complex => ty.is_float(),
        }
    }
}

impl Builder {
    /// `op` of `a`. Panics unless [`Unary::accepts`] its type.
    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        let ty = self.ty(a);
        assert!(op.accepts(ty), "{op:?} is not defined on {ty:?}");
        let primitive = match op {
            Unary::Real if ty.is_complex() => return self.part(Op::Real, a),
            Unary::Imag if ty.is_complex() => return self.part(Op::Imag, a),
            _ if ty.is_complex() => return self.with_terms([a], |[z]| complex::unary(op, z).value),
            Unary::Neg => Op::Neg,
            Unary::Not => Op::Not,
            Unary::Abs if ty.is_float() || ty.is_signed_integer() => Op::Abs,
            Unary::Floor if ty.is_float() => Op::Floor,
            Unary::Ceil if ty.is_float() => Op::Ceil,
            Unary::Trunc if ty.is_float() => Op::Trunc,
            Unary::RoundEven if ty.is_float() => Op::RoundEven,
            Unary::Sqrt => Op::Sqrt,
            Unary::Function(function) => Op::Function(function),
            _ => return self.with_terms([a], |[x]| derived_unary(op, x).value),
        };
        self.push(primitive, ty, &[a])
    }

    /// `op` of `a` and `b`. Panics unless they have one type, which [`Binary::accepts`].
    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let ty = self.shared_type(a, b);
        assert!(op.accepts(ty), "{op:?} is not defined on {ty:?}");
        if op == Binary::Pow && self.node(b).op == Op::Constant(Literal::number(ty, 2.0)) {
            return self.binary(Binary::Mul, a, a);
        }
        let (primitive, ty) = match op {
            _ if ty.is_complex() => {
                return self.with_terms([a, b], |[z, w]| complex::binary(op, z, w).value);
            }
            Binary::FloorDiv => return self.with_terms([a, b], |[a, b]| floor_div(a, b).value),
            Binary::FloorRem => return self.with_terms([a, b], |[a, b]| floor_rem(a, b).value),
            Binary::Gt => return self.binary(Binary::Lt, b, a),
            Binary::Ge => return self.binary(Binary::Le, b, a),
            Binary::Min if ty == Type::Bool => (Op::And, ty),
            Binary::Max if ty == Type::Bool => (Op::Or, ty),
            Binary::Add => (Op::Add, ty),
            Binary::Sub => (Op::Sub, ty),
            Binary::Mul => (Op::Mul, ty),
            Binary::Div => (Op::Div, ty),
            Binary::Rem => (Op::Rem, ty),
            Binary::Pow => (Op::Pow, ty),
            Binary::Min => (Op::Min, ty),
            Binary::Max => (Op::Max, ty),
            Binary::And => (Op::And, ty),
            Binary::Or => (Op::Or, ty),
            Binary::Xor => (Op::Xor, ty),
            Binary::Shl => (Op::Shl, ty),
            Binary::Shr => (Op::Shr, ty),
            Binary::CopySign => (Op::CopySign, ty),
            Binary::Hypot => (Op::Hypot, ty),
            Binary::Atan2 => (Op::Atan2, ty),
            Binary::Eq => (Op::Eq, Type::Bool),
            Binary::Ne => (Op::Ne, Type::Bool),
            Binary::Lt => (Op::Lt, Type::Bool),
            Binary::Le => (Op::Le, Type::Bool),
            Binary::Complex => (Op::Complex, if ty == Type::F32 { Type::C32 } else { Type::C64 }),
        };
        self.push(primitive, ty, &[a, b])
    }

    /// `a` as a `ty`, as by Rust's `as`. What is not zero is true, and a cast from a complex number
    /// to a real one keeps the real part.
    pub fn cast(&mut self, ty: Type, a: Value) -> Value {
        let from = self.ty(a);
        if from == ty {
            a
        } else if ty == Type::Bool {
            self.with_terms([a], |[x]| x.ne(0.0).value)
        } else if ty.is_complex() {
            self.with_terms([a], |[z]| {
                let (x, y) = z.parts();
                x.cast(ty.part()).with_imag(y.cast(ty.part())).value
            })
        } else if from.is_complex() {
            let real = self.part(Op::Real, a);
            self.cast(ty, real)
        } else {
            self.push(Op::Cast, ty, &[a])
        }
    }

    /// One part of `z`. A chain of complex operations never packs what lies between them.
    fn part(&mut self, which: Op, z: Value) -> Value {
        let node = *self.node(z);
        match (node.op, which == Op::Imag) {
            (Op::Complex, imag) => node.operands()[usize::from(imag)],
            (Op::Constant(Literal::C32(z)), imag) => self.constant(if imag { z.im } else { z.re }),
            (Op::Constant(Literal::C64(z)), imag) => self.constant(if imag { z.im } else { z.re }),
            _ => self.push(which, node.ty.part(), &[z]),
        }
    }
}

fn derived_unary<'a, 'b>(op: Unary, x: Term<'a, 'b>) -> Term<'a, 'b> {
    let ty = x.ty();
    match op {
        Unary::Sign if ty.is_float() => x.unless(x.gt(0.0), 1.0).unless(x.lt(0.0), -1.0) + 0.0,
        Unary::Sign => x.gt(0.0).cast(ty) - x.lt(0.0).cast(ty),
        Unary::RoundAway if ty.is_float() => {
            // Adding a whole half would round the float just below a half up to one.
            let almost_half =
                if ty == Type::F32 { 0.5f32.next_down().into() } else { 0.5f64.next_down() };
            (x + x.number(almost_half).copysign(x)).unary(Unary::Trunc)
        }
        Unary::IsNan if ty.is_float() => x.ne(x),
        Unary::IsInfinite if ty.is_float() => x.abs().eq(f64::INFINITY),
        Unary::IsFinite if ty.is_float() => x.abs().lt(f64::INFINITY),
        Unary::IsNan | Unary::IsInfinite => x.constant(false),
        Unary::IsFinite => x.constant(true),
        Unary::SignBit => x.number(1.0).copysign(x).lt(0.0),
        Unary::Imag => x.number(0.0),
        Unary::Angle => x.number(0.0).atan2(x),
        // The rest change nothing: an integer's floor, a real number's conjugate and so on.
        _ => x,
    }
}

/// Where the truncated quotient is one above the floor.
fn rounded_up<'a, 'b>(remainder: Term<'a, 'b>, divisor: Term<'a, 'b>) -> Term<'a, 'b> {
    remainder.ne(0.0) & (remainder.lt(0.0) ^ divisor.lt(0.0))
}

fn floor_div<'a, 'b>(a: Term<'a, 'b>, b: Term<'a, 'b>) -> Term<'a, 'b> {
    let ty = a.ty();
    if ty.is_float() {
        // `floor(a / b)` is one too high where the division rounds up to a whole number.
        let remainder = a % b;
        let near = (a - remainder) / b - rounded_up(remainder, b).cast(ty);
        let whole = near.floor() + (near - near.floor()).gt(0.5).cast(ty);
        whole.copysign(a / b).unless(b.eq(0.0), a / b)
    } else if ty.is_signed_integer() {
        a / b - rounded_up(a % b, b).cast(ty)
    } else {
        a / b
    }
}

fn floor_rem<'a, 'b>(a: Term<'a, 'b>, b: Term<'a, 'b>) -> Term<'a, 'b> {
    let (ty, remainder) = (a.ty(), a % b);
    if ty.is_float() {
        remainder.unless(rounded_up(remainder, b), remainder + b).copysign(b)
    } else if ty.is_signed_integer() {
        remainder.unless(rounded_up(remainder, b), remainder + b)
    } else {
        remainder
    }
}
