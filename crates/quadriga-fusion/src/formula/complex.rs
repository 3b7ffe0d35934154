//! Complex operations in terms of real ones, with the branch cuts of C and NumPy.

use super::term::Term;
use super::{Binary, Unary};

pub(super) fn unary<'a, 'b>(op: Unary, z: Term<'a, 'b>) -> Term<'a, 'b> {
    let (x, y) = z.parts();
    match op {
        Unary::Neg | Unary::RoundEven | Unary::RoundAway => x.unary(op).with_imag(y.unary(op)),
        Unary::Abs => x.hypot(y),
        Unary::Conj => x.with_imag(-y),
        Unary::Angle => y.atan2(x),
        Unary::IsNan => x.is_nan() | y.is_nan(),
        Unary::IsInfinite => x.is_infinite() | y.is_infinite(),
        Unary::IsFinite => x.is_finite() & y.is_finite(),
        _ => panic!("{op:?} is not defined on complex numbers"),
    }
}

pub(super) fn binary<'a, 'b>(op: Binary, z: Term<'a, 'b>, w: Term<'a, 'b>) -> Term<'a, 'b> {
    let ((a, b), (c, d)) = (z.parts(), w.parts());
    match op {
        Binary::Add | Binary::Sub => a.binary(op, c).with_imag(b.binary(op, d)),
        Binary::Mul => (a * c - b * d).with_imag(a * d + b * c),
        Binary::Eq => a.eq(c) & b.eq(d),
        Binary::Ne => a.ne(c) | b.ne(d),
        _ => panic!("{op:?} is not defined on complex numbers"),
    }
}
