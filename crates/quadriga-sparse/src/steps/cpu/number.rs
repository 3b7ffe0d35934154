//! Arithmetic on the four types, operation for operation as in `prelude.cl`.

use num_complex::Complex;
use num_traits::{Float, Zero};
use quadriga_core::Scalar;

use crate::steps::BLOCK;

pub trait Number: Scalar {
    type Part: Float + Scalar;
    /// Adding it changes no number, not even −0.
    const NOTHING: Self;

    fn re(self) -> Self::Part;
    fn im(self) -> Self::Part;
    fn real(part: Self::Part) -> Self;
    fn scaled(self, factor: Self::Part) -> Self;
    fn divided(self, by: Self::Part) -> Self;
    fn over(self, other: Self) -> Self;
    fn square(self) -> Self::Part;

    fn is_finite(self) -> bool {
        Float::is_finite(self.re()) && Float::is_finite(self.im())
    }
}

macro_rules! numbers {
    ($($real:ty),*) => {$(
        impl Number for $real {
            type Part = $real;
            const NOTHING: Self = -0.0;

            fn re(self) -> $real {
                self
            }
            fn im(self) -> $real {
                0.0
            }
            fn real(part: $real) -> Self {
                part
            }
            fn scaled(self, factor: $real) -> Self {
                self * factor
            }
            fn divided(self, by: $real) -> Self {
                self / by
            }
            fn over(self, other: Self) -> Self {
                self / other
            }
            fn square(self) -> $real {
                self * self
            }
        }

        impl Number for Complex<$real> {
            type Part = $real;
            const NOTHING: Self = Complex::new(-0.0, -0.0);

            fn re(self) -> $real {
                self.re
            }
            fn im(self) -> $real {
                self.im
            }
            fn real(part: $real) -> Self {
                Complex::new(part, 0.0)
            }
            fn scaled(self, factor: $real) -> Self {
                self * factor
            }
            fn divided(self, by: $real) -> Self {
                self / by
            }
            fn over(self, other: Self) -> Self {
                let size = other.re.abs().max(other.im.abs());
                let unit = other / size;
                self / size * unit.conj() / unit.square()
            }
            fn square(self) -> $real {
                self.norm_sqr()
            }
        }
    )*};
}
numbers!(f32, f64);

/// The pairwise sum of at most a [`BLOCK`] of terms.
#[inline(always)]
pub fn block_sum<T: Number>(terms: impl Iterator<Item = T>) -> T {
    let mut block = [T::NOTHING; BLOCK];
    block.iter_mut().zip(terms).for_each(|(place, term)| *place = term);
    pairwise(&block)
}

#[inline(never)]
fn pairwise<T: Number>(block: &[T; BLOCK]) -> T {
    let eight = |t: &[T; 8]| ((t[0] + t[1]) + (t[2] + t[3])) + ((t[4] + t[5]) + (t[6] + t[7]));
    let second: [T; 64] = std::array::from_fn(|at| eight(&block.as_chunks().0[at]));
    eight(&std::array::from_fn(|at| eight(&second.as_chunks().0[at])))
}

/// ⟨a, b⟩ of one block.
pub fn dot<T: Number>(a: &[T], b: &[T]) -> T {
    block_sum(a.iter().zip(b).map(|(a, &b)| a.conjugate() * b))
}

/// ‖weights a‖² of one block.
pub fn square<T: Number>(a: &[T], weights: Option<&[T]>) -> T {
    match weights {
        None => block_sum(a.iter().map(|a| T::real(a.square()))),
        Some(weights) => {
            block_sum(a.iter().zip(weights).map(|(a, u)| T::real(a.scaled(u.re()).square())))
        }
    }
}

/// Whether a state, if there is one, has stopped.
pub fn has_stopped<T: Number>(state: Option<&[T]>) -> bool {
    state.is_some_and(|state| !state[crate::steps::state::STATUS].re().is_zero())
}
