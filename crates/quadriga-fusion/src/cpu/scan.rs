//! Running totals over a block, in the order of the index.

use std::convert::identity;
use std::slice;

use super::number::{Ordered, Ring, with_type};
use super::sweep::Fold;
use crate::{Combine, Type};

/// The room for one running total of any type.
pub(super) const TOTAL_BYTES: usize = Type::C64.size();

/// What precedes a block, with one element for each of its kept points.
#[derive(Clone, Copy)]
pub(super) enum Before {
    Nothing,
    Carry(*const u8),
    /// The totals that the previous block left.
    Totals,
}

pub(super) struct Scan {
    pub inclusive: bool,
    pub fold: Fold,
    pub before: Before,
    pub input: *const u8,
    pub output: *mut u8,
    pub totals: *mut u8,
}

impl Scan {
    /// # Safety
    /// The input, the output and the carry hold a `ty` that `combine` accepts, and the totals have
    /// `TOTAL_BYTES` for each kept point. None of them overlap.
    pub unsafe fn run(&self, combine: Combine, ty: Type) {
        // SAFETY: the caller's promise; each function names `ty` or a type with its layout.
        unsafe {
            if !self.inclusive {
                combine.of_nothing(ty).write_to(self.output);
            }
            match combine {
                Combine::Sum => {
                    with_type!(ty, T in rings => self.with(T::widen, Ring::plus, T::narrow))
                }
                Combine::Product => {
                    with_type!(ty, T in rings => self.with(identity, T::times, identity))
                }
                Combine::Min => {
                    with_type!(ty, T in reals => self.with(identity, T::lesser, identity))
                }
                Combine::Max => {
                    with_type!(ty, T in reals => self.with(identity, T::greater, identity))
                }
            }
        }
    }

    /// An exclusive scan finds the total of nothing in its output's first element.
    #[inline(never)]
    unsafe fn with<T: Copy, W: Copy>(
        &self,
        widen: impl Fn(T) -> W,
        add: impl Fn(W, W) -> W,
        narrow: impl Fn(W) -> T,
    ) {
        let Scan { inclusive, fold: Fold { rows, items, width }, before, .. } = *self;
        // SAFETY: the promise of `run`'s caller.
        let (input, output, totals) = unsafe {
            (
                slice::from_raw_parts(self.input.cast::<T>(), rows * items * width),
                slice::from_raw_parts_mut(self.output.cast::<T>(), rows * items * width),
                slice::from_raw_parts_mut(self.totals.cast::<W>(), rows * width),
            )
        };
        let nothing = output[0];
        if let Before::Carry(carry) = before {
            for (i, total) in totals.iter_mut().enumerate() {
                // SAFETY: there is a carry for each total.
                *total = widen(unsafe { carry.cast::<T>().add(i).read() });
            }
        }
        let step = |total: &mut W, element: T| {
            let previous = std::mem::replace(total, add(*total, widen(element)));
            narrow(if inclusive { *total } else { previous })
        };
        // No value is neutral in a complex product, so a row's first item is taken as it is.
        let first = if let Before::Nothing = before { width } else { 0 };
        let runs = input.chunks(items * width).zip(output.chunks_mut(items * width));
        for ((input, output), totals) in runs.zip(totals.chunks_mut(width)) {
            for i in 0..first {
                totals[i] = widen(input[i]);
                output[i] = if inclusive { input[i] } else { nothing };
            }
            let (input, output) = (&input[first..], &mut output[first..]);
            if let [kept] = totals {
                let mut total = *kept;
                output.iter_mut().zip(input).for_each(|(to, &from)| *to = step(&mut total, from));
                *kept = total;
            } else {
                for (output, input) in output.chunks_mut(width).zip(input.chunks(width)) {
                    for ((to, &from), total) in output.iter_mut().zip(input).zip(&mut *totals) {
                        *to = step(total, from);
                    }
                }
            }
        }
    }
}
