//! Cuts a handle into blocks, and gives each an owner.

use std::fmt;
use std::sync::Arc;

use crate::error::{Error, Result};
use crate::grid::Rect;

/// Every rank keeps the owner of every block.
const MOST_BLOCKS: usize = 1 << 26;

/// How a handle is cut into blocks, and which rank owns each. A vector is a matrix of one column.
///
/// A task is fastest if each of its operands lies within one block.
#[derive(Clone)]
pub struct Distribution(Rule);

#[derive(Clone)]
enum Rule {
    Block,
    Cyclic(Shape),
    Custom(Shape, Arc<dyn Fn(usize, usize) -> usize + Send + Sync>),
}

/// Rows and columns.
pub(crate) type Shape = (usize, usize);

impl Distribution {
    /// One block of whole rows for each rank in turn. Of `n` rows, each block has
    /// `n.div_ceil(ranks)` until they run out.
    pub fn block() -> Distribution {
        Distribution(Rule::Block)
    }

    /// Blocks of `rows` by `cols`, dealt out over a grid of `p` by `q` ranks: block `(i, j)` belongs
    /// to rank `(i % p) * q + j % q`. The grid is the squarest with `p ≤ q`, unless the blocks form
    /// a single row or column, which is dealt out to all the ranks.
    pub fn block_cyclic(rows: usize, cols: usize) -> Distribution {
        Distribution(Rule::Cyclic((rows, cols)))
    }

    /// Blocks of `rows` by `cols`, of which block `(i, j)` belongs to rank `owner(i, j)`. The
    /// function must give the same on every rank.
    pub fn custom(
        rows: usize,
        cols: usize,
        owner: impl Fn(usize, usize) -> usize + Send + Sync + 'static,
    ) -> Distribution {
        Distribution(Rule::Custom((rows, cols), Arc::new(owner)))
    }

    /// The blocks of a handle of this shape, and their owners column after column.
    pub(crate) fn apply(&self, (rows, cols): Shape, ranks: usize) -> Result<(Blocks, Vec<u32>)> {
        let (height, width) = match self.0 {
            Rule::Block => (rows.div_ceil(ranks).max(1), cols.max(1)),
            Rule::Cyclic(shape) | Rule::Custom(shape, _) => shape,
        };
        if height == 0 || width == 0 {
            return Err(Error::Invalid(format!("cannot distribute blocks of {height} x {width}")));
        }
        let (down, across) = (rows.div_ceil(height).max(1), cols.div_ceil(width).max(1));
        if down.saturating_mul(across) > MOST_BLOCKS {
            return Err(Error::Invalid(format!(
                "{rows} x {cols} in blocks of {height} x {width} has more than {MOST_BLOCKS} \
                 blocks; use larger ones"
            )));
        }
        let p = match (down, across) {
            (_, 1) => ranks,
            (1, _) => 1,
            _ => (1..=ranks.isqrt()).rfind(|&p| ranks.is_multiple_of(p)).unwrap_or(1),
        };
        let q = ranks / p;
        let owner = |block: usize| {
            let (i, j) = (block % down, block / down);
            match if let Rule::Custom(_, owner) = &self.0 { owner(i, j) } else { i % p * q + j % q }
            {
                rank if rank < ranks => Ok(rank as u32),
                rank => Err(Error::Invalid(format!(
                    "the distribution gives block ({i}, {j}) to rank {rank}, and the ranks are \
                     0..{ranks}"
                ))),
            }
        };
        let shape = (height.min(rows.max(1)), width.min(cols.max(1)));
        let owners = (0..down * across).map(owner).collect::<Result<_>>()?;
        Ok((Blocks { whole: (rows, cols), shape, down }, owners))
    }
}

impl fmt::Debug for Distribution {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Rule::Block => write!(formatter, "Distribution::block()"),
            Rule::Cyclic(shape) => write!(formatter, "Distribution::block_cyclic{shape:?}"),
            Rule::Custom(shape, _) => write!(formatter, "Distribution::custom{shape:?}"),
        }
    }
}

/// A handle's blocks, numbered column after column. Those at the far edges may be smaller.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Blocks {
    whole: Shape,
    pub shape: Shape,
    down: usize,
}

impl Blocks {
    pub fn rect(&self, block: usize) -> Rect {
        let (top, left) = (block % self.down * self.shape.0, block / self.down * self.shape.1);
        let end = |start: usize, len: usize, most: usize| start.saturating_add(len).min(most);
        Rect::new(
            top..end(top, self.shape.0, self.whole.0),
            left..end(left, self.shape.1, self.whole.1),
        )
    }

    /// The block that holds all of `rect`, unless that is empty.
    #[inline(always)]
    pub fn around(&self, rect: Rect) -> Option<usize> {
        let along = |start: usize, end: usize, len: usize| {
            (start < end && end - start <= len - start % len).then(|| start / len)
        };
        let i = along(rect.top, rect.bottom, self.shape.0)?;
        Some(i + along(rect.left, rect.right, self.shape.1)? * self.down)
    }

    /// The block where `rect` starts, or the nearest if it is empty.
    pub fn at(&self, rect: Rect) -> usize {
        let along =
            |start: usize, len: usize, whole: usize| start.min(whole.saturating_sub(1)) / len;
        let j = along(rect.left, self.shape.1, self.whole.1);
        along(rect.top, self.shape.0, self.whole.0) + j * self.down
    }

    /// The blocks that `rect` meets, each with its part of `rect`.
    pub fn parts(self, rect: Rect) -> impl Iterator<Item = (usize, Rect)> {
        let rows = rect.top / self.shape.0..rect.bottom.div_ceil(self.shape.0);
        let cols = rect.left / self.shape.1..rect.right.div_ceil(self.shape.1);
        let cols = if rect.is_empty() { 0..0 } else { cols };
        cols.flat_map(move |j| rows.clone().map(move |i| i + j * self.down)).map(move |block| {
            let Rect { top, bottom, left, right } = self.rect(block);
            let rows = top.max(rect.top)..bottom.min(rect.bottom);
            (block, Rect::new(rows, left.max(rect.left)..right.min(rect.right)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(distribution: Distribution, shape: Shape, ranks: usize) -> Vec<u32> {
        distribution.apply(shape, ranks).unwrap().1
    }

    #[test]
    fn blocks_are_dealt_out_as_documented() {
        assert_eq!(owners(Distribution::block(), (10, 3), 4), [0, 1, 2, 3]);
        assert_eq!(owners(Distribution::block(), (0, 0), 4), [0]);
        assert_eq!(owners(Distribution::block_cyclic(2, 1), (9, 1), 4), [0, 1, 2, 3, 0]);
        assert_eq!(owners(Distribution::block_cyclic(usize::MAX, 2), (9, 9), 4), [0, 1, 2, 3, 0]);
        let grid = owners(Distribution::block_cyclic(1, 1), (3, 4), 6);
        assert_eq!(grid, [0, 3, 0, 1, 4, 1, 2, 5, 2, 0, 3, 0]);
    }

    #[test]
    fn a_distribution_that_cannot_be_met_says_why() {
        let refusal = |distribution: Distribution, side| {
            distribution.apply((side, side), 2).unwrap_err().to_string()
        };
        assert!(refusal(Distribution::block_cyclic(0, 4), 8).contains("0 x 4"));
        assert!(refusal(Distribution::block_cyclic(1, 1), usize::MAX).contains("larger"));
        assert!(refusal(Distribution::custom(4, 4, |i, j| i + j), 8).contains("(1, 1) to rank 2"));
    }
}
