//! C += α A B with both factors packed, after Goto and van de Geijn.
//!
//! A block of B, then blocks of A that fit L2, are copied into strips that the microkernel reads
//! from end to end. So the speed does not depend on the strides or on transposition.

use std::cell::RefCell;
use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use faer::{Conj, MatMut};
use pulp::{Arch, Simd, WithSimd};
use quadriga_core::C64;

use super::field::Field;
use super::microkernel::{
    CACHE_LINE, Column, Lanes, MAX_WIDTH, accumulate, each_column, prefetch, width,
};
use super::product::Factor;
use crate::Part;

/// The real steps along k in a block. A strip of B then takes at most 16 KiB of L1.
const BLOCK_DEPTH: usize = 256;
/// The strips in a block of A: 480 KiB of L2 with AVX-512, half that with AVX2.
const BLOCK_STRIPS: usize = 10;
/// The columns of a block of B.
const BLOCK_COLS: usize = 1024;
/// How many columns ahead of the one being packed are fetched.
const COLUMNS_AHEAD: usize = 2;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; CACHE_LINE]);

thread_local! {
    /// The packed blocks of A and B: a few MiB at most.
    static BLOCKS: RefCell<[Vec<Line>; 2]> = RefCell::default();
}

/// Whether the CPU has vectors. Without them a tile cannot hold complex numbers.
pub(super) fn is_available() -> bool {
    !matches!(Arch::new(), Arch::Scalar)
}

/// Needs [`is_available`], and that the entries within each column of `c` are adjacent.
pub(super) fn add_product<T: Field>(
    c: MatMut<T>,
    part: Part,
    alpha: T,
    a: Factor<T>,
    b: Factor<T>,
) {
    assert!(is_available() && c.row_stride() == 1);
    BLOCKS.with_borrow_mut(|blocks| Arch::new().dispatch(Job { c, part, alpha, a, b, blocks }));
}

struct Job<'a, T> {
    c: MatMut<'a, T>,
    part: Part,
    alpha: T,
    a: Factor<'a, T>,
    b: Factor<'a, T>,
    blocks: &'a mut [Vec<Line>; 2],
}

impl<T: Field> WithSimd for Job<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Job { mut c, part, alpha, a, b, blocks: [a_block, b_block] } = self;
        let (height, width) = (height::<T, S>(), width::<S>());
        let (rows, depth) = a.values.shape();

        for cols in cut(0..c.ncols(), BLOCK_COLS, width) {
            for steps in cut(0..depth, BLOCK_DEPTH / T::PARTS, 1) {
                let b = b.block(steps.clone(), cols.clone());
                let b_strips = pack(b_block, b.transpose(), width, 1);
                if alpha != T::ONE {
                    for value in b_strips.iter_mut() {
                        *value *= alpha;
                    }
                }
                for rows in cut(part.rows_in(0..rows, cols.clone()), BLOCK_STRIPS * height, height)
                {
                    let a = a.block(rows.clone(), steps.clone());
                    let a_strips = &*pack(a_block, a, height, T::PARTS);
                    let (a_len, b_len) = (steps.len() * T::PARTS * height, steps.len() * width);

                    for (left, b) in cols.clone().step_by(width).zip(b_strips.chunks(b_len)) {
                        for (top, a) in rows.clone().step_by(height).zip(a_strips.chunks(a_len)) {
                            if !part.rows_in(top..top + height, left..left + width).is_empty() {
                                add_tile(simd, &mut c, part, (top, left), a, b);
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The rows of a tile.
#[inline(always)]
const fn height<T: Field, S: Simd>() -> usize {
    size_of::<Column<T::Part, S>>() / size_of::<T>()
}

/// Nearly equal pieces of at most `most`, all but the last a multiple of `unit`.
fn cut(range: Range<usize>, most: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let pieces = range.len().div_ceil(most).max(1);
    let len = range.len().div_ceil(pieces).max(1).next_multiple_of(unit);
    range.clone().step_by(len).map(move |start| start..range.end.min(start + len))
}

/// Copies `factor` into strips of `height` rows, padded with zeros. Each step of a strip is its
/// values and then, if `parts` is 2, those times i.
#[inline(always)]
fn pack<'a, T: Field>(
    block: &'a mut Vec<Line>,
    factor: Factor<T>,
    height: usize,
    parts: usize,
) -> &'a mut [T] {
    let (values, (rows, steps)) = (factor.values, factor.values.shape());
    let (step_len, strip_len) = (parts * height, steps * parts * height);
    let len = rows.div_ceil(height) * strip_len;
    block.resize(block.len().max((len * size_of::<T>()).div_ceil(CACHE_LINE)), Line::zeroed());
    let strips = &mut cast_slice_mut::<_, T>(block)[..len];
    if rows % height != 0 {
        strips[len - strip_len..].fill(T::ZERO);
    }

    if let Some(values) = values.try_as_col_major() {
        for step in 0..steps {
            let column = values.col(step).as_slice();
            let ahead = COLUMNS_AHEAD as isize * values.col_stride();
            let (mut pieces, mut at) = (column.chunks_exact(height), step * step_len);
            for piece in &mut pieces {
                prefetch(piece.as_ptr().wrapping_offset(ahead), size_of_val(piece));
                strips[at..][..height].copy_from_slice(piece);
                at += strip_len;
            }
            for (row, &value) in pieces.remainder().iter().enumerate() {
                strips[at + row] = value;
            }
        }
    } else {
        let values = values.transpose().try_as_col_major().expect("a view has one unit stride");
        for row in 0..rows {
            let line = values.col(row).as_slice();
            let ahead = COLUMNS_AHEAD as isize * values.col_stride();
            prefetch(line.as_ptr().wrapping_offset(ahead), size_of_val(line).min(8 * CACHE_LINE));
            let strip = &mut strips[row / height * strip_len..][..strip_len];
            for (step, &value) in strip.chunks_exact_mut(step_len).zip(line) {
                step[row % height] = value;
            }
        }
    }

    if T::IS_COMPLEX {
        let i = T::from_c64(C64::I);
        for step in strips.chunks_exact_mut(step_len) {
            let (plain, turned) = step.split_at_mut(height);
            if factor.conj == Conj::Yes {
                plain.iter_mut().for_each(|value| *value = value.conjugate());
            }
            turned.iter_mut().zip(plain).for_each(|(turned, plain)| *turned = *plain * i);
        }
    }
    strips
}

/// Adds the product of two strips to the tile of `c` at `(top, left)`, as far as `part` has it.
#[inline(always)]
fn add_tile<T: Field, S: Simd>(
    simd: S,
    c: &mut MatMut<T>,
    part: Part,
    (top, left): (usize, usize),
    a: &[T],
    b: &[T],
) {
    let (height, width) = (height::<T, S>(), width::<S>());
    let (rows, cols) = (height.min(c.nrows() - top), width.min(c.ncols() - left));
    let (corner, stride) = (c.as_mut().ptr_at_mut(top, left), c.col_stride());
    let column = |col: usize| corner.wrapping_offset(col as isize * stride);

    let mut sums = [<Column<T::Part, S>>::zeroed(); MAX_WIDTH];
    // C's columns are fetched one at a time during the sum. All at once, they would hold up A's
    // loads and, at a stride of a power of two, evict each other.
    let steps = (b.len() / width).div_ceil(width);
    let pieces = a.chunks(steps * T::PARTS * height).zip(b.chunks(steps * width));
    for (col, (a, b)) in pieces.enumerate() {
        prefetch(column(col), height * size_of::<T>() + CACHE_LINE);
        accumulate::<T::Part, S>(simd, &mut sums, T::PARTS, cast_slice(a), cast_slice(b));
    }

    let wanted = |col: usize| part.rows_in(top..top + rows, left + col..left + col + 1);
    if cols == width && wanted(0).len() == height && wanted(width - 1).len() == height {
        each_column!(S, col => {
            let target = column(col).cast::<Column<T::Part, S>>();
            // SAFETY: the tile lies inside `c`, which is borrowed exclusively, and a `Column`
            // covers exactly its `height` adjacent entries.
            unsafe {
                let (old, sum) = (target.read_unaligned(), sums[col]);
                target.write_unaligned([
                    <T::Part as Lanes>::add(simd, old[0], sum[0]),
                    <T::Part as Lanes>::add(simd, old[1], sum[1]),
                    <T::Part as Lanes>::add(simd, old[2], sum[2]),
                ]);
            }
        });
        return;
    }
    let mut spilled = [<Column<T::Part, S>>::zeroed(); MAX_WIDTH];
    each_column!(S, col => { spilled[col] = sums[col] });
    for (col, sums) in spilled[..cols].iter().enumerate() {
        for row in wanted(col).map(|row| row - top) {
            // SAFETY: `row < rows` and `col < cols`, so the entry lies inside `c`.
            unsafe { *column(col).add(row) += cast_slice::<_, T>(sums)[row] };
        }
    }
}
