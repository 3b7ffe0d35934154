//! One level of the pairwise tree, for each reducer.

use pulp::Arch;

use super::lanes::vectorised;
use super::number::{Ordered, Ring, with_type};
use crate::{Combine, Reducer, Type};

/// The addresses of a reducer's one or two parts. A reducer with one part ignores the second.
pub(super) type Parts = [*mut u8; 2];

/// `count` pairs to combine, into `output`, which overlaps none of them.
pub(super) struct Pairs {
    pub arch: Arch,
    pub count: usize,
    pub output: Parts,
    pub left: Parts,
    /// `None` if the pairs are neighbours in `left`.
    pub right: Option<Parts>,
}

/// Combines pairs whose first part is a `ty`.
///
/// # Safety
/// The reducer takes that type, and the addresses hold as many elements as `pairs` says.
pub(super) unsafe fn combine(reducer: Reducer, ty: Type, pairs: &Pairs) {
    // SAFETY: each function names the types of the reducer's parts.
    unsafe {
        match reducer {
            Reducer::Combine(Combine::Sum) => with_type!(ty, T in rings => pairs.of_one(T::plus)),
            Reducer::Combine(Combine::Product) => {
                with_type!(ty, T in rings => pairs.of_one(T::times))
            }
            Reducer::Combine(Combine::Min) => with_type!(ty, T in reals => pairs.of_one(T::lesser)),
            Reducer::Combine(Combine::Max) => {
                with_type!(ty, T in reals => pairs.of_one(T::greater))
            }
            Reducer::ArgMin => with_type!(ty, T in reals => pairs.of_two(extreme::<T, true>)),
            Reducer::ArgMax => with_type!(ty, T in reals => pairs.of_two(extreme::<T, false>)),
            Reducer::CompensatedSum => with_type!(ty, T in floats => {
                pairs.of_two(|(a, a_low): (T, T), (b, b_low)| {
                    let sum = a + b;
                    let from_b = sum - a;
                    (sum, (a_low + b_low) + ((a - (sum - from_b)) + (b - from_b)))
                })
            }),
        }
    }
}

#[inline(always)]
#[allow(clippy::eq_op)]
fn extreme<T: Ordered, const LOWEST: bool>((a, i): (T, i64), (b, j): (T, i64)) -> (T, i64) {
    let beats = |a: T, b: T| (if LOWEST { a < b } else { a > b }) | ((a != a) & (b == b));
    let right = beats(b, a) | (!beats(a, b) & (j < i));
    (if right { b } else { a }, if right { j } else { i })
}

impl Pairs {
    unsafe fn of_one<T: Copy>(&self, f: impl Fn(T, T) -> T) {
        // SAFETY: the caller's promise; the second part has no size.
        unsafe { self.of_two(move |(a, ()), (b, ())| (f(a, b), ())) }
    }

    #[inline(never)]
    unsafe fn of_two<A: Copy, B: Copy>(&self, f: impl Fn((A, B), (A, B)) -> (A, B)) {
        vectorised(
            self.arch,
            #[inline(always)]
            // SAFETY: the indices stay below the counts that the caller promised.
            move || unsafe {
                let Pairs { count, output, left, right, .. } = *self;
                let read =
                    |[a, b]: Parts, i| (a.cast::<A>().add(i).read(), b.cast::<B>().add(i).read());
                let write = |i, (a, b)| {
                    output[0].cast::<A>().add(i).write(a);
                    output[1].cast::<B>().add(i).write(b);
                };
                if let Some(right) = right {
                    for i in 0..count {
                        write(i, f(read(left, i), read(right, i)));
                    }
                } else {
                    for i in 0..count {
                        write(i, f(read(left, 2 * i), read(left, 2 * i + 1)));
                    }
                }
            },
        );
    }
}
