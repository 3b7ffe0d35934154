//! The innermost loop of the packed product: a tile of C in SIMD registers.
//!
//! A tile is [`VECTORS`] vectors down and [`width`] columns across. Complex numbers are pairs of
//! real lanes: a b = a re(b) + (i a) im(b), with a and i a both packed.

use bytemuck::Pod;
use pulp::Simd;
use quadriga_core::Real;

/// The vectors down a tile.
const VECTORS: usize = 3;
/// The most columns in a tile.
pub(super) const MAX_WIDTH: usize = 8;
pub(super) const CACHE_LINE: usize = 64;

/// How many bytes ahead of their use the packed factors are brought from L2.
const AHEAD: usize = 1536;

/// A real type's SIMD operations.
pub(crate) trait Lanes: Real {
    type Vector<S: Simd>: Pod;

    fn splat<S: Simd>(self, simd: S) -> Self::Vector<S>;
    fn add<S: Simd>(simd: S, x: Self::Vector<S>, y: Self::Vector<S>) -> Self::Vector<S>;
    /// x y + z, fused where that is fast.
    fn mul_add<S: Simd>(
        simd: S,
        x: Self::Vector<S>,
        y: Self::Vector<S>,
        z: Self::Vector<S>,
    ) -> Self::Vector<S>;
}

macro_rules! lanes {
    ($real:ty, $vector:ident, $splat:ident, $add:ident, $mul_add:ident) => {
        impl Lanes for $real {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn splat<S: Simd>(self, simd: S) -> S::$vector {
                simd.$splat(self)
            }
            #[inline(always)]
            fn add<S: Simd>(simd: S, x: S::$vector, y: S::$vector) -> S::$vector {
                simd.$add(x, y)
            }
            #[inline(always)]
            fn mul_add<S: Simd>(
                simd: S,
                x: S::$vector,
                y: S::$vector,
                z: S::$vector,
            ) -> S::$vector {
                simd.$mul_add(x, y, z)
            }
        }
    };
}

lanes!(f32, f32s, splat_f32s, add_f32s, mul_add_e_f32s);
lanes!(f64, f64s, splat_f64s, add_f64s, mul_add_e_f64s);

/// One column of a tile, or one step of a packed strip of A.
pub(super) type Column<R, S> = [<R as Lanes>::Vector<S>; VECTORS];

/// The columns of a tile: as many as leave registers for one step of A and one value of B.
#[inline(always)]
pub(super) const fn width<S: Simd>() -> usize {
    if S::REGISTER_COUNT >= 32 { MAX_WIDTH } else { MAX_WIDTH / 2 }
}

/// Repeats a statement for each column. A loop that the compiler chose not to unroll would move
/// the sums from registers to memory, at a quarter of the speed.
macro_rules! each_column {
    ($simd:ty, $col:ident => $body:block) => {
        each_column!($simd, $col => $body, 0 1 2 3 4 5 6 7)
    };
    ($simd:ty, $col:ident => $body:block, $($index:literal)*) => {$(
        if $index < $crate::cpu::microkernel::width::<$simd>() {
            let $col: usize = $index;
            $body
        }
    )*};
}
pub(super) use each_column;

/// Adds the product of a strip of A and a strip of B to `sums`. Each step has `parts` columns in
/// `a`, and `parts` reals for each column of the tile in `b`.
#[inline(always)]
pub(super) fn accumulate<R: Lanes, S: Simd>(
    simd: S,
    sums: &mut [Column<R, S>; MAX_WIDTH],
    parts: usize,
    a: &[Column<R, S>],
    b: &[R],
) {
    for (a, b) in a.chunks_exact(parts).zip(b.chunks_exact(parts * width::<S>())) {
        prefetch(a.as_ptr().wrapping_byte_add(AHEAD), size_of_val(a));
        prefetch(b.as_ptr().wrapping_byte_add(AHEAD), size_of_val(b));
        for (part, &[upper, middle, lower]) in a.iter().enumerate() {
            each_column!(S, col => {
                let (weight, sum) = (b[col * parts + part].splat(simd), &mut sums[col]);
                sum[0] = R::mul_add(simd, upper, weight, sum[0]);
                sum[1] = R::mul_add(simd, middle, weight, sum[1]);
                sum[2] = R::mul_add(simd, lower, weight, sum[2]);
            });
        }
    }
}

/// Asks for a cache line at each multiple of its size below `bytes`. Any address will do.
#[inline(always)]
pub(super) fn prefetch<T>(start: *const T, bytes: usize) {
    for line in 0..bytes.div_ceil(CACHE_LINE) {
        let _address = start.cast::<i8>().wrapping_add(line * CACHE_LINE);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE is part of x86-64, and a prefetch never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address);
        }
    }
}
