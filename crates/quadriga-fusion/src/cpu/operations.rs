//! Each primitive operation on one block.

use super::lanes::Lanes;
use super::math;
use super::number::{Integer, Ordered, with_type};
use crate::{Op, Type};

/// Whether `apply` takes a single element in place of one of this operation's operands.
pub(super) fn takes_single(op: Op, ty: Type) -> bool {
    ty.is_float() && matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div)
}

/// Applies `op`, whose result is a `ty` and whose first operand is a `from`.
///
/// # Safety
/// `lanes` holds blocks of the types of a node of a formula, which is no leaf and no gather.
pub(super) unsafe fn apply(op: Op, ty: Type, from: Type, lanes: &Lanes) {
    // SAFETY: each function names its node's types, or ones with the same layout.
    unsafe {
        match op {
            Op::Cast => cast(ty, from, lanes),
            Op::Reinterpret => lanes.output.copy_from(lanes.operands[0], lanes.len * ty.size()),
            Op::Real => with_type!(ty, T in floats => lanes.map(|z: [T; 2]| z[0])),
            Op::Imag => with_type!(ty, T in floats => lanes.map(|z: [T; 2]| z[1])),
            Op::Complex => with_type!(from, T in floats => lanes.zip(|x: T, y| [x, y])),
            Op::Min => with_type!(ty, T in reals => lanes.zip(T::lesser)),
            Op::Max => with_type!(ty, T in reals => lanes.zip(T::greater)),
            Op::Eq => with_type!(from, T in reals => lanes.zip(|a: T, b| a == b)),
            Op::Ne => with_type!(from, T in reals => lanes.zip(|a: T, b| a != b)),
            Op::Lt => with_type!(from, T in reals => lanes.zip(|a: T, b| a < b)),
            Op::Le => with_type!(from, T in reals => lanes.zip(|a: T, b| a <= b)),
            Op::Select => with_type!(ty, T in sizes => {
                lanes.zip3(|condition: u8, a: T, b| if condition != 0 { a } else { b })
            }),
            _ if ty.is_float() => on_floats(op, ty, lanes),
            _ => on_integers(op, ty, lanes),
        }
    }
}

#[allow(clippy::unnecessary_cast)]
unsafe fn cast(ty: Type, from: Type, lanes: &Lanes) {
    // SAFETY: as in `apply`.
    unsafe {
        if ty.is_float() || from.is_float() {
            with_type!(from, A in reals => with_type!(ty, R in reals => lanes.map(|a: A| a as R)))
        } else {
            with_type!(from, A in reals => with_type!(ty, R in bits => lanes.map(|a: A| a as R)))
        }
    }
}

unsafe fn on_floats(op: Op, ty: Type, lanes: &Lanes) {
    // SAFETY: as in `apply`.
    unsafe {
        with_type!(ty, T in floats => match op {
            Op::Neg => lanes.map(|a: T| -a),
            Op::Abs => lanes.map(T::abs),
            Op::Floor => lanes.map(T::floor),
            Op::Ceil => lanes.map(T::ceil),
            Op::Trunc => lanes.map(T::trunc),
            Op::RoundEven => lanes.map(T::round_ties_even),
            Op::Sqrt => lanes.map(T::sqrt),
            Op::Add => lanes.arithmetic(|a: T, b| a + b),
            Op::Sub => lanes.arithmetic(|a: T, b| a - b),
            Op::Mul => lanes.arithmetic(|a: T, b| a * b),
            Op::Div => lanes.arithmetic(|a: T, b| a / b),
            Op::Rem => lanes.one_by_one(|a: T, b| a % b),
            Op::CopySign => lanes.zip(T::copysign),
            Op::Fma => lanes.zip3(T::mul_add),
            _ => math::apply::<T>(op, lanes),
        })
    }
}

unsafe fn on_integers(op: Op, ty: Type, lanes: &Lanes) {
    // SAFETY: as in `apply`.
    unsafe {
        match op {
            Op::Not if ty == Type::Bool => lanes.map(|a: u8| a == 0),
            Op::Not => with_type!(ty, T in bits => lanes.map(|a: T| !a)),
            Op::Neg => with_type!(ty, T in bits => lanes.map(T::wrapping_neg)),
            Op::Abs => with_type!(ty, T in [I32: i32, I64: i64] => lanes.map(T::wrapping_abs)),
            Op::Add => with_type!(ty, T in bits => lanes.zip(T::wrapping_add)),
            Op::Sub => with_type!(ty, T in bits => lanes.zip(T::wrapping_sub)),
            Op::Mul => with_type!(ty, T in bits => lanes.zip(T::wrapping_mul)),
            Op::Div => with_type!(ty, T in integers => lanes.one_by_one(T::quotient)),
            Op::Rem => with_type!(ty, T in integers => lanes.one_by_one(T::remainder)),
            Op::Pow => with_type!(ty, T in integers => lanes.one_by_one(T::power)),
            Op::And => with_type!(ty, T in bits => lanes.zip(|a: T, b| a & b)),
            Op::Or => with_type!(ty, T in bits => lanes.zip(|a: T, b| a | b)),
            Op::Xor => with_type!(ty, T in bits => lanes.zip(|a: T, b| a ^ b)),
            Op::Shl => with_type!(ty, T in bits => lanes.zip(T::shifted_left)),
            Op::Shr => with_type!(ty, T in integers => lanes.zip(T::shifted_right)),
            #[allow(clippy::redundant_closure)]
            Op::RandomBits => lanes.zip(
                #[inline(always)]
                |key, counter| philox(key, counter),
            ),
            _ => unreachable!("the builder makes no {op:?} of {ty:?}"),
        }
    }
}

/// Reads the elements at the offsets in the first operand, clamped to the `count` from `source` on.
///
/// # Safety
/// `source` holds `count` elements of `ty`, at least one, and the output is a block of `ty`.
pub(super) unsafe fn gather(ty: Type, source: *const u8, count: usize, lanes: &Lanes) {
    let last = count as i64 - 1;
    // SAFETY: the offset is clamped into the source.
    unsafe {
        with_type!(ty, T in sizes => {
            lanes.map(move |at: i64| source.cast::<T>().add(at.min(last).max(0) as usize).read())
        })
    }
}

/// Philox4x32-10 (Salmon and others, 2011). Each word lies in the low half of a `u64`, where a
/// vector multiplication wants it, and the high half is ignored.
#[inline(always)]
fn philox(key: u64, counter: u64) -> u64 {
    const LOW: u64 = 0xffff_ffff;
    let mut key = [key, key >> 32];
    let mut words = [counter, counter >> 32, 0, 0];
    for _ in 0..10 {
        let (first, second) = ((words[0] & LOW) * 0xd251_1f53, (words[2] & LOW) * 0xcd9e_8d57);
        words = [second >> 32 ^ words[1] ^ key[0], second, first >> 32 ^ words[3] ^ key[1], first];
        key = [key[0].wrapping_add(0x9e37_79b9), key[1].wrapping_add(0xbb67_ae85)];
    }
    words[0] & LOW | words[1] << 32
}
