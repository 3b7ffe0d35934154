//! Operations on each element, with broadcasting.

use quadriga_fusion::{Binary, Literal, Type, Unary};

use super::{AnyArray, Argument, Attempt, check_shape};
use crate::array::entry::name_of;
use crate::array::graph::{Expression, Input, Kind, Origin};
use crate::array::view::{Lengths, common_shape};

fn verb_of(op: Binary) -> &'static str {
    use Binary::*;
    match op {
        Add => "add",
        Sub => "subtract",
        Mul => "multiply",
        Div | FloorDiv => "divide",
        Rem | FloorRem => "take the remainder of",
        Pow => "take powers of",
        Min => "take the minimum of",
        Max => "take the maximum of",
        And => "take `&` of",
        Or => "take `|` of",
        Xor => "take `^` of",
        Shl | Shr => "shift",
        Eq | Ne | Lt | Le | Gt | Ge => "compare",
        CopySign => "take `copysign` of",
        Hypot => "take `hypot` of",
        Atan2 => "take `atan2` of",
        Complex => "make complex numbers of",
    }
}

/// Checks that `values` have one type, which `is_accepted`.
pub(crate) fn check_types(
    verb: &str,
    values: &[Argument<'_>],
    is_accepted: impl Fn(Type) -> bool,
) -> Attempt<()> {
    let ty = values[0].ty();
    match values.iter().find(|value| value.ty() != ty) {
        Some(other) => {
            let (ty, other) = (name_of(ty), name_of(other.ty()));
            Err(format!("cannot {verb} {ty} and {other}; cast one first").into())
        }
        None if !is_accepted(ty) => Err(format!("cannot {verb} arrays of {}", name_of(ty)).into()),
        None => Ok(()),
    }
}

impl AnyArray {
    /// A new node of `arguments`, one of which is `self`, broadcast together.
    pub(super) fn combine(
        &self,
        verb: &str,
        kind: Kind,
        ty: Type,
        arguments: &[Argument<'_>],
        origin: Origin,
    ) -> Attempt {
        let mut shape = Lengths::from_slice(self.shape());
        for argument in arguments {
            let Argument::Array(array) = argument else { continue };
            self.admit(array, verb)?;
            if array.shape() != &shape[..] {
                shape = common_shape(&shape, array.shape()).ok_or_else(|| {
                    let shapes: Vec<_> =
                        arguments.iter().map(|a| format!("{:?}", a.shape())).collect();
                    format!("cannot {verb} arrays of shapes {}", shapes.join(" and "))
                })?;
                check_shape(&shape, ty)?;
            }
        }
        let inputs = arguments.iter().map(|argument| argument.input(&shape).expect("it is common"));
        let expression = Expression::new(kind, inputs);
        AnyArray::pending(self.context(), ty, shape, expression, origin)
    }

    /// `self op other`, where both have one type, which the result has too.
    pub(super) fn arithmetic(&self, op: Binary, other: Argument<'_>, origin: Origin) -> Attempt {
        self.combine(
            verb_of(op),
            Kind::Binary(op),
            self.ty(),
            &[Argument::Array(self), other],
            origin,
        )
    }

    #[track_caller]
    fn map(&self, kind: Kind, ty: Type) -> AnyArray {
        self.derive(ty, |origin| self.combine("use", kind, ty, &[Argument::Array(self)], origin))
    }

    /// An array of its own with the same values.
    #[track_caller]
    pub fn copy(&self) -> AnyArray {
        self.map(Kind::Copy, self.ty())
    }

    pub(super) fn copy_at(&self, origin: Origin) -> Attempt {
        self.combine("copy", Kind::Copy, self.ty(), &[Argument::Array(self)], origin)
    }

    /// A copy with elements of type `ty`.
    #[track_caller]
    pub fn cast(&self, ty: Type) -> AnyArray {
        match ty == self.ty() {
            true => self.copy(),
            false => self.map(Kind::Recipe(|builder, ty, x| builder.cast(ty, x[0]), 1), ty),
        }
    }

    /// `op` of each element.
    #[track_caller]
    pub fn unary(&self, op: Unary) -> AnyArray {
        let ty = match op {
            Unary::IsNan | Unary::IsInfinite | Unary::IsFinite | Unary::SignBit => Type::Bool,
            Unary::Abs | Unary::Real | Unary::Imag | Unary::Angle => self.ty().part(),
            _ => self.ty(),
        };
        match op {
            Unary::Conj if !ty.is_complex() => self.copy(),
            _ if op.accepts(self.ty()) => self.map(Kind::Unary(op), ty),
            _ => self.derive(ty, |_| {
                Err(format!("{op:?} is not defined on {}", name_of(self.ty())).into())
            }),
        }
    }

    /// `op` of each pair of elements. Panics if neither argument is an array.
    #[track_caller]
    pub fn binary(op: Binary, a: Argument<'_>, b: Argument<'_>) -> AnyArray {
        let ((Argument::Array(array), _) | (_, Argument::Array(array))) = (a, b) else {
            panic!("an operation on arrays was given two scalars");
        };
        let ty = match op {
            Binary::Eq | Binary::Ne | Binary::Lt | Binary::Le | Binary::Gt | Binary::Ge => {
                Type::Bool
            }
            Binary::Complex if a.ty() == Type::F32 => Type::C32,
            Binary::Complex => Type::C64,
            _ => a.ty(),
        };
        array.derive(ty, |origin| {
            check_types(verb_of(op), &[a, b], |ty| op.accepts(ty))?;
            array.combine(verb_of(op), Kind::Binary(op), ty, &[a, b], origin)
        })
    }

    /// Each element to a whole power, by repeated squaring.
    #[track_caller]
    pub fn powi(&self, exponent: i32) -> AnyArray {
        let (ty, this) = (self.ty(), Argument::Array(self));
        self.derive(ty, |origin| {
            check_types("take whole powers of", &[this], |ty| ty.part().is_float())?;
            let (one, bits) = (Literal::number(ty, 1.0), exponent.unsigned_abs());
            let Some(highest) = bits.checked_ilog2() else {
                let ones = Expression::new(Kind::Copy, [Input::Constant(one)]);
                return AnyArray::pending(self.context(), ty, self.shape().into(), ones, origin);
            };
            let mut power = self.copy_at(origin)?;
            for bit in (0..highest).rev() {
                power = power.arithmetic(Binary::Mul, Argument::Array(&power), origin)?;
                if bits >> bit & 1 == 1 {
                    power = power.arithmetic(Binary::Mul, this, origin)?;
                }
            }
            Ok(match exponent < 0 {
                true => {
                    AnyArray::binary(Binary::Div, Argument::Scalar(one), Argument::Array(&power))
                }
                false => power,
            })
        })
    }

    /// `self * a + b` of floats, rounded once.
    #[track_caller]
    pub fn mul_add(&self, a: Argument<'_>, b: Argument<'_>) -> AnyArray {
        self.derive(self.ty(), |origin| {
            let (verb, all) = ("multiply and add", [Argument::Array(self), a, b]);
            check_types(verb, &all, Type::is_float)?;
            let kind = Kind::Recipe(|builder, _, x| builder.fma(x[0], x[1], x[2]), 1);
            self.combine(verb, kind, self.ty(), &all, origin)
        })
    }

    /// `a` where this array of `Bool`s holds, and `b` elsewhere.
    #[track_caller]
    pub fn select(&self, a: Argument<'_>, b: Argument<'_>) -> AnyArray {
        self.derive(a.ty(), |origin| {
            check_types("select by", &[Argument::Array(self)], |ty| ty == Type::Bool)?;
            check_types("select between", &[a, b], |_| true)?;
            let kind = Kind::Recipe(|builder, _, x| builder.select(x[0], x[1], x[2]), 1);
            self.combine("select with", kind, a.ty(), &[Argument::Array(self), a, b], origin)
        })
    }
}
