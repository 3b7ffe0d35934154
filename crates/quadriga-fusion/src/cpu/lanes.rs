//! Loops over a block, compiled once for each instruction set.
//!
//! Each loop applies a branch-free function of single elements, which the compiler vectorises.
//! Every lane of every instruction set therefore computes the same thing.

use std::mem::MaybeUninit;
use std::slice;

use pulp::{Arch, Simd, WithSimd};

/// Runs `body`, which must be `#[inline(always)]`, with the instructions of `arch`.
#[inline(always)]
pub(super) fn vectorised<R>(arch: Arch, body: impl FnOnce() -> R) -> R {
    struct Body<F>(F);

    impl<R, F: FnOnce() -> R> WithSimd for Body<F> {
        type Output = R;

        #[inline(always)]
        fn with_simd<S: Simd>(self, _: S) -> R {
            self.0()
        }
    }

    arch.dispatch(Body(body))
}

/// Which operand of an arithmetic operation is one element that stands for the whole block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Single {
    Neither,
    Left,
    Right,
}

/// The operands and the output of one operation on one block.
///
/// Every method is unsafe for one reason: the output and the operands that it uses must be `len`
/// elements of the types that its function names, and the output must overlap no operand.
pub(super) struct Lanes {
    pub arch: Arch,
    pub len: usize,
    pub output: *mut u8,
    pub operands: [*const u8; 3],
    pub single: Single,
}

impl Lanes {
    #[inline(always)]
    pub unsafe fn operand<'a, T>(&self, index: usize) -> &'a [T] {
        // SAFETY: the type's contract.
        unsafe { slice::from_raw_parts(self.operands[index].cast(), self.len) }
    }

    #[inline(always)]
    unsafe fn output<'a, T>(&self) -> &'a mut [MaybeUninit<T>] {
        // SAFETY: the type's contract.
        unsafe { slice::from_raw_parts_mut(self.output.cast(), self.len) }
    }

    #[inline(never)]
    pub unsafe fn map<A: Copy, R>(&self, f: impl Fn(A) -> R) {
        vectorised(
            self.arch,
            #[inline(always)]
            move || {
                // SAFETY: the type's contract.
                let (output, a) = unsafe { (self.output(), self.operand(0)) };
                for (output, &a) in output.iter_mut().zip(a) {
                    output.write(f(a));
                }
            },
        );
    }

    #[inline(never)]
    pub unsafe fn zip<A: Copy, R>(&self, f: impl Fn(A, A) -> R) {
        vectorised(
            self.arch,
            #[inline(always)]
            move || {
                // SAFETY: the type's contract.
                let (output, a, b) = unsafe { (self.output(), self.operand(0), self.operand(1)) };
                for ((output, &a), &b) in output.iter_mut().zip(a).zip(b) {
                    output.write(f(a, b));
                }
            },
        );
    }

    #[inline(never)]
    pub unsafe fn zip3<A: Copy, B: Copy>(&self, f: impl Fn(A, B, B) -> B) {
        vectorised(
            self.arch,
            #[inline(always)]
            move || {
                // SAFETY: the type's contract.
                let (output, a, b, c) =
                    unsafe { (self.output(), self.operand(0), self.operand(1), self.operand(2)) };
                for (((output, &a), &b), &c) in output.iter_mut().zip(a).zip(b).zip(c) {
                    output.write(f(a, b, c));
                }
            },
        );
    }

    /// As `zip`, where the operand that `single` names is one element.
    pub unsafe fn arithmetic<A: Copy>(&self, f: impl Fn(A, A) -> A) {
        let [left, right, _] = self.operands;
        // SAFETY: the type's contract.
        unsafe {
            match self.single {
                Single::Neither => self.zip(f),
                Single::Left => {
                    let a = left.cast::<A>().read();
                    Lanes { operands: [right; 3], ..*self }.map(move |b| f(a, b));
                }
                Single::Right => {
                    let b = right.cast::<A>().read();
                    self.map(move |a| f(a, b));
                }
            }
        }
    }

    /// As `zip`, for a function that has no vector form, and so is compiled only once.
    #[inline(never)]
    pub unsafe fn one_by_one<A: Copy>(&self, f: impl Fn(A, A) -> A) {
        // SAFETY: the type's contract.
        let (output, a, b) = unsafe { (self.output(), self.operand(0), self.operand(1)) };
        for ((output, &a), &b) in output.iter_mut().zip(a).zip(b) {
            output.write(f(a, b));
        }
    }
}
