//! Sweeps that transform several axes at once.
//!
//! Axes that follow one another in every array are one long axis, whose digits are theirs. A group
//! can then take the rows of a block together with a digit of the next axis. So a small block takes
//! one sweep, and 256³ points take two: 64 × 256, and then 256 × 4.

use std::ops::Range;

use quadriga_fusion::{Layout, PerAxis};

use super::axis::{Capacity, Digits, Numbering, Step, Sweep};
use crate::lengths::{is_smooth, prime_factors};
use crate::{Direction, Form, Transform};

/// A first sweep takes a digit of an axis only if the rows inside it are this long.
const SHORTEST_ROW: usize = 32;

/// Transformed axes that count as one.
pub(super) struct Block {
    /// From the innermost.
    pub axes: PerAxis<usize>,
    lens: PerAxis<usize>,
}

/// A block's digits, from the first to be transformed.
pub(super) struct Cut {
    sizes: Digits,
    /// For each digit, its axis's place in the block.
    axes: Digits,
    /// The digits of each sweep.
    sweeps: Vec<Range<usize>>,
}

impl Block {
    /// The block of all the axes of a complex transform that neither pads nor cuts.
    pub fn of(transform: &Transform) -> Option<Block> {
        let Transform { shape, load, store, .. } = transform;
        if transform.form != Form::Complex || load.shape != *shape || store.shape != *shape {
            return None;
        }
        let mut axes: PerAxis<_> =
            transform.axes.iter().copied().filter(|&it| shape[it] > 1).collect();
        axes.sort_by_key(|&axis| store.outputs[0].layout.strides[axis].unsigned_abs());
        let is_continuous = |Layout { strides, .. }: &Layout| {
            let follows =
                |it: &[usize]| strides[it[0]].wrapping_mul(shape[it[0]] as i64) == strides[it[1]];
            // A slot that goes unused may have any rank.
            strides.len() != shape.len() || axes.windows(2).all(follows)
        };
        let mut layouts = transform.passes().flat_map(|pass| {
            let loads = pass.loads.iter().skip(usize::from(!std::ptr::eq(pass, load)));
            loads.chain(&pass.outputs).map(|access| &access.layout).chain(&pass.positions)
        });
        let lens: PerAxis<_> = axes.iter().map(|&axis| shape[axis]).collect();
        let is_block =
            lens.len() > 1 && lens.iter().all(|&len| is_smooth(len)) && layouts.all(is_continuous);
        drop(layouts);
        is_block.then_some(Block { axes, lens })
    }

    pub fn len(&self) -> usize {
        self.lens.iter().product()
    }

    /// Fills each sweep in turn, if the first can take the whole innermost axis.
    pub fn cut(&self, room: Capacity) -> Option<Cut> {
        let mut cut = Cut { sizes: Digits::new(), axes: Digits::new(), sweeps: Vec::new() };
        let (mut start, mut len) = (0, 1);
        for (axis, mut rest) in self.lens.iter().copied().enumerate() {
            while rest > 1 {
                let left = if start == 0 { room.whole } else { room.digit } / len;
                let grow = |size: usize, prime: &usize| {
                    if size * prime <= left { size * prime } else { size }
                };
                let size = prime_factors(rest).iter().rev().fold(1, grow);
                let is_taken = size == rest || size > 1 && (start > 0 || len >= SHORTEST_ROW);
                if is_taken {
                    cut.sizes.push(size);
                    cut.axes.push(axis);
                    (rest, len) = (rest / size, len * size);
                }
                if len == 1 {
                    return None;
                } else if rest > 1 {
                    cut.sweeps.push(start..cut.sizes.len());
                    (start, len) = (cut.sizes.len(), 1);
                }
            }
        }
        cut.sweeps.push(start..cut.sizes.len());
        Some(cut)
    }
}

impl Cut {
    /// The length of each sweep's lines.
    pub fn lens(&self) -> impl Iterator<Item = usize> {
        self.sweeps.iter().map(|own| self.sizes[own.clone()].iter().product())
    }

    pub fn sweeps(&self, direction: Direction) -> Vec<Sweep> {
        let sweep = |own: &Range<usize>| {
            // The digits of its innermost axis that earlier sweeps have transformed.
            let done = self.siblings(own.start).start..own.start;
            let rate =
                |digit| if done.contains(&digit) { self.product(done.start..digit) } else { 0 };
            let (weights, order) =
                ((0..self.sizes.len()).map(rate).collect(), self.product(done.start..done.end + 1));
            let twiddle = (!done.is_empty()).then_some(Step::Twiddle { weights, order, direction });
            Sweep {
                digits: self.sizes.clone(),
                own: own.clone(),
                from: self.numbering(own.start),
                steps: twiddle
                    .into_iter()
                    .chain([Step::Transform(Form::Complex, direction)])
                    .collect(),
                to: self.numbering(own.end),
            }
        };
        self.sweeps.iter().map(sweep).collect()
    }

    /// Where the points lie when so many digits are done. As along a single axis, an axis's digits
    /// descend until its first is transformed, and ascend from then on.
    fn numbering(&self, done: usize) -> Numbering {
        let weight = |digit: usize| match self.siblings(digit) {
            Range { start, .. } if start < done => self.product(0..digit),
            Range { start, end } => self.product(0..start) * self.product(digit + 1..end),
        };
        let all = 0..self.sizes.len();
        Numbering {
            weights: all.clone().map(weight).collect(),
            len: self.product(all),
            mirror: None,
        }
    }

    /// The digits of a digit's axis.
    fn siblings(&self, digit: usize) -> Range<usize> {
        let axis = self.axes[digit];
        self.axes.partition_point(|&it| it < axis)..self.axes.partition_point(|&it| it <= axis)
    }

    fn product(&self, digits: Range<usize>) -> usize {
        self.sizes[digits].iter().product()
    }
}
