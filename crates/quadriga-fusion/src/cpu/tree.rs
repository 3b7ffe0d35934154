//! The pairwise tree, fed with blocks of any length.
//!
//! The tree counts its items in binary: where bit `k` of the count is set, level `k` holds the
//! total of a finished subtree of `2^k` items, which waits for its right neighbour. A block climbs
//! one level at a time. Its first item joins the one that waits there, the rest pair up, and an odd
//! last one stays to wait. So the order of operations does not depend on how blocks were cut.

use pulp::Arch;

use super::combine::{Pairs, Parts, combine};
use super::scratch::{CACHE_LINE, Scratch};
use super::sweep::Fold;
use crate::{Reducer, Type};

/// One tree for each of a block's kept points. All have seen equally many items.
pub(super) struct Trees {
    arch: Arch,
    reducer: Reducer,
    ty: Type,
    /// The sizes of the reducer's parts; the second may be zero.
    sizes: [usize; 2],
    seen: usize,
    /// The elements from one level's waiting totals to the next's.
    level_pitch: usize,
    waiting: Parts,
    /// Successive levels of a block take turns in these.
    climbing: [Parts; 2],
    _memory: Scratch,
}

impl Trees {
    /// Trees for at most `items` each, fed with blocks no larger than `largest`.
    pub fn new(arch: Arch, reducer: Reducer, types: &[Type], largest: Fold, items: usize) -> Trees {
        let sizes = [types[0].size(), types.get(1).map_or(0, |ty| ty.size())];
        let level_pitch = largest.rows * largest.width;
        let half =
            (level_pitch * largest.items.div_ceil(2)).next_multiple_of(CACHE_LINE) + CACHE_LINE;
        let levels = items.ilog2() as usize + 1;
        let len = (2 * half + levels * level_pitch).next_multiple_of(CACHE_LINE);
        let mut memory = Scratch::new(len * (sizes[0] + sizes[1]));
        let mut at = |i: usize| [memory.at(i * sizes[0]), memory.at(len * sizes[0] + i * sizes[1])];
        let (climbing, waiting) = ([at(0), at(half)], at(2 * half));
        let ty = types[0];
        Trees { arch, reducer, ty, sizes, seen: 0, level_pitch, waiting, climbing, _memory: memory }
    }

    /// Adds a block's items.
    ///
    /// # Safety
    /// `block` holds the reducer's parts in the shape `fold`, within the limits given to `new`.
    /// Its rows and width are those of every block since the last `finish`.
    pub unsafe fn feed(&mut self, mut block: Parts, fold: Fold) {
        let Fold { rows, mut items, width } = fold;
        let mut level = 0;
        while items > 0 {
            let (waiting, above) = (self.waiting_at(level), self.climbing[level % 2]);
            let joining = self.seen >> level & 1;
            let (pairs, stays) = ((items - joining) / 2, (items - joining) % 2 == 1);
            // SAFETY: a row of `items` yields `joining + pairs`, at most half of them rounded up.
            unsafe {
                if joining == 0 && !stays {
                    self.pair_up(above, block, rows * pairs, width);
                } else if items == 1 && stays {
                    self.copy(waiting, block, rows * width);
                } else if items == 1 {
                    self.merge(above, waiting, Some(block), rows * width);
                } else {
                    for row in 0..rows {
                        let from = |item| self.skip(block, (row * items + item) * width);
                        let to = |item| self.skip(above, (row * (joining + pairs) + item) * width);
                        let waiting = self.skip(waiting, row * width);
                        if joining == 1 {
                            self.merge(to(0), waiting, Some(from(0)), width);
                        }
                        self.pair_up(to(joining), from(joining), pairs, width);
                        if stays {
                            self.copy(waiting, from(items - 1), width);
                        }
                    }
                }
            }
            (block, items, level) = (above, joining + pairs, level + 1);
        }
        self.seen += fold.items;
    }

    /// The totals of the trees that `fold` describes, valid until the next `feed`, which starts anew.
    ///
    /// # Safety
    /// They have been fed with blocks of those rows and that width.
    pub unsafe fn finish(&mut self, fold: Fold) -> Parts {
        let seen = std::mem::take(&mut self.seen);
        let lowest = seen.trailing_zeros() as usize;
        let higher = (lowest + 1..=seen.ilog2() as usize).filter(|level| seen >> level & 1 == 1);
        higher.enumerate().fold(self.waiting_at(lowest), |total, (turn, level)| {
            let output = self.climbing[turn % 2];
            // SAFETY: each set bit of the count marks a level whose totals were written.
            unsafe {
                self.merge(output, self.waiting_at(level), Some(total), fold.rows * fold.width)
            };
            output
        })
    }

    unsafe fn pair_up(&self, output: Parts, items: Parts, pairs: usize, width: usize) {
        // SAFETY: the caller gives `2 * pairs` items of that width, and room for `pairs`.
        unsafe {
            if width == 1 {
                return self.merge(output, items, None, pairs);
            }
            for pair in 0..pairs {
                let left = self.skip(items, 2 * pair * width);
                self.merge(
                    self.skip(output, pair * width),
                    left,
                    Some(self.skip(left, width)),
                    width,
                );
            }
        }
    }

    unsafe fn merge(&self, output: Parts, left: Parts, right: Option<Parts>, count: usize) {
        let pairs = Pairs { arch: self.arch, count, output, left, right };
        // SAFETY: the caller gives that many pairs of this reducer's parts.
        unsafe { combine(self.reducer, self.ty, &pairs) };
    }

    unsafe fn copy(&self, to: Parts, from: Parts, count: usize) {
        for part in 0..self.reducer.width() {
            // SAFETY: the caller gives that many elements, and room for them.
            unsafe { to[part].copy_from(from[part], count * self.sizes[part]) };
        }
    }

    fn waiting_at(&self, level: usize) -> Parts {
        self.skip(self.waiting, level * self.level_pitch)
    }

    fn skip(&self, parts: Parts, elements: usize) -> Parts {
        [0, 1].map(|part| parts[part].wrapping_add(elements * self.sizes[part]))
    }
}
