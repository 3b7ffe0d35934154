//! Each primitive operation on single values, written for clarity and apart from any back end.

use quadriga_core::{C32, C64};

use crate::{Literal, Op, Type};

/// `op` of `operands`, giving a `ty`. Transcendental functions are those of `libm`, in `f64`.
pub(super) fn apply(op: Op, ty: Type, operands: &[Literal]) -> Literal {
    use Literal::{Bool, F32, F64, U64};
    match (op, operands) {
        (Op::Select, &[Bool(condition), a, b]) => [b, a][usize::from(condition)],
        (Op::Reinterpret | Op::Real, &[a]) => Literal::from_bits(ty, a.to_bits()),
        (Op::Imag, &[z]) => Literal::from_bits(ty, z.to_bits() >> (8 * ty.size())),
        (Op::Complex, &[F32(x), F32(y)]) => C32::new(x, y).into(),
        (Op::Complex, &[F64(x), F64(y)]) => C64::new(x, y).into(),
        (Op::Fma, &[F32(a), F32(b), F32(c)]) => a.mul_add(b, c).into(),
        (Op::Fma, &[F64(a), F64(b), F64(c)]) => a.mul_add(b, c).into(),
        (Op::RandomBits, &[U64(key), U64(counter)]) => philox(key, counter).into(),
        (Op::Cast, &[a]) if a.ty().is_float() => Literal::number(ty, float(a)),
        (Op::Cast, &[a]) if ty == Type::F32 => F32(integer(a) as f32),
        (Op::Cast, &[a]) if ty == Type::F64 => F64(integer(a) as f64),
        (Op::Eq | Op::Ne | Op::Lt | Op::Le, &[a, b]) if a.ty().is_float() => {
            compare(op, float(a), float(b))
        }
        (Op::Eq | Op::Ne | Op::Lt | Op::Le, &[a, b]) => compare(op, integer(a), integer(b)),
        // `f64` has over twice the digits of `f32`, so rounding twice gives the same as once.
        (_, &[a] | &[a, _]) if ty.is_float() => {
            Literal::number(ty, on_floats(op, float(a), float(operands[operands.len() - 1])))
        }
        _ => {
            let (a, b) = (integer(operands[0]), integer(operands[operands.len() - 1]));
            Literal::from_bits(ty, on_integers(op, a, b, 8 * ty.size() as i128) as u128)
        }
    }
}

pub(super) fn float(value: Literal) -> f64 {
    match value {
        Literal::F32(x) => x.into(),
        Literal::F64(x) => x,
        other => panic!("{other:?} is not a float"),
    }
}

pub(super) fn integer(value: Literal) -> i128 {
    match value {
        Literal::I32(n) => n.into(),
        Literal::I64(n) => n.into(),
        unsigned => unsigned.to_bits() as i128,
    }
}

fn compare<T: PartialOrd>(op: Op, a: T, b: T) -> Literal {
    Literal::Bool(match op {
        Op::Eq => a == b,
        Op::Ne => a != b,
        Op::Lt => a < b,
        _ => a <= b,
    })
}

fn on_floats(op: Op, a: f64, b: f64) -> f64 {
    match op {
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Floor => a.floor(),
        Op::Ceil => a.ceil(),
        Op::Trunc => a.trunc(),
        Op::RoundEven => a.round_ties_even(),
        Op::Sqrt => a.sqrt(),
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a / b,
        Op::Rem => a % b,
        Op::Min | Op::Max if a.is_nan() || b.is_nan() => f64::NAN,
        Op::Min => std::cmp::min_by(a, b, f64::total_cmp),
        Op::Max => std::cmp::max_by(a, b, f64::total_cmp),
        Op::CopySign => a.copysign(b),
        _ => crate::cpu::by_libm(op, a, b),
    }
}

/// Right in the low `width` bits.
fn on_integers(op: Op, a: i128, b: i128, width: i128) -> i128 {
    let count = if (0..width).contains(&b) { b } else { width };
    match op {
        Op::Cast => a,
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Not => !a,
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a.wrapping_mul(b),
        Op::Div => a.checked_div(b).unwrap_or(0),
        Op::Rem => a.checked_rem(b).unwrap_or(0),
        Op::Pow if b < 0 && a.abs() != 1 => 0,
        Op::Pow => (0..64).rev().fold(1i128, |power, bit| {
            power.wrapping_mul(power).wrapping_mul(if b.abs() >> bit & 1 == 1 { a } else { 1 })
        }),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Shr => a >> count,
        _ => panic!("{op:?} is not defined on integers"),
    }
}

fn philox(key: u64, counter: u64) -> u64 {
    let halves = |x: u64| (x as u32, (x >> 32) as u32);
    let ((mut k0, mut k1), (c0, c1)) = (halves(key), halves(counter));
    let mut c = [c0, c1, 0, 0];
    for _ in 0..10 {
        let (low0, high0) = halves(u64::from(c[0]) * 0xd251_1f53);
        let (low1, high1) = halves(u64::from(c[2]) * 0xcd9e_8d57);
        c = [high1 ^ c[1] ^ k0, low1, high0 ^ c[3] ^ k1, low0];
        (k0, k1) = (k0.wrapping_add(0x9e37_79b9), k1.wrapping_add(0xbb67_ae85));
    }
    u64::from(c[0]) | u64::from(c[1]) << 32
}
