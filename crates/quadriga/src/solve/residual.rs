//! Products with the scaled system's matrix, from the original A and in double precision.
//!
//! They run on the host, apart from the kernels that they judge. Only for many columns, where that
//! would take far longer than the solve did, do they go to a fast device.

use std::ops::Range;

use parking_lot::Mutex;
use quadriga_core::{MatrixView, MatrixViewMut};
use quadriga_kernels::{Op, Product, cpu};
use quadriga_runtime::{Matrix, Result, Runtime};

use super::Source;
use super::scaling::{Scaling, powers};
use super::share::Share;
use super::threads::{pieces, spread};
use crate::array::Inexact;
use crate::linalg::cut::{Cut, Operands};
use crate::linalg::magnitude::{larger, size, times};
use crate::linalg::product::multiply;

/// The side of the squares in which A is read and multiplied. One stays in a core's cache.
const TILE: usize = 256;
/// From this many columns, a device repays sending it A once more.
const MANY_SIDES: usize = 256;

/// What a pass found of the rows of op(R A C).
#[derive(Clone, Copy)]
pub(super) struct Norms {
    /// The largest sum of sizes: the matrix's ∞-norm.
    pub infinity: f64,
    /// The largest 2-norm, which bounds the matrix's from below.
    pub longest_row: f64,
}

/// For each of some rows, the sums of its entries' sizes and of their squares.
type Sizes = Vec<[f64; 2]>;

/// R A C.
pub(super) struct Scaled<'a> {
    runtime: &'a Runtime,
    a: Source<'a>,
    row_factors: Vec<f64>,
    col_factors: Vec<f64>,
    threads: usize,
}

impl<'a> Scaled<'a> {
    pub fn new(runtime: &'a Runtime, a: Source<'a>, scaling: &Scaling, threads: usize) -> Self {
        let (row_factors, col_factors) = (powers(&scaling.rows), powers(&scaling.cols));
        Scaled { runtime, a, row_factors, col_factors, threads }
    }

    /// B ← B − op(R A C) Y. Both hold whole columns, one after another.
    pub fn subtract<W: Inexact>(&self, op: Op, y: &[W], b: &mut [W]) -> Result<Norms> {
        let (rows, inner) = op.stored(self.a.rows(), self.a.cols());
        let sides = y.len() / inner;
        let is_for_device = sides >= MANY_SIDES
            && !Cut::new::<W>(self.runtime, inner, Operands::Blocks).is_for_cores;
        let sent = is_for_device.then(|| self.runtime.register_matrix(inner, sides, y.to_vec()));
        let (sent, y) = (sent.transpose()?, MatrixView::new(y, inner, sides, inner).expect(SIZED));

        // Each rank takes off what its own rows of A come to, and B must be counted once.
        if self.runtime.rank() > 0 {
            b.fill(W::zero());
        }
        let mut sizes = vec![[0.0; 2]; rows];
        let mut rest = MatrixViewMut::new(&mut *b, rows, sides, rows).expect(SIZED);
        let mut bands = Vec::new();
        for lines in pieces(rows, TILE) {
            let (band, below) = rest.split_at_row(lines.len());
            bands.push((lines, band));
            rest = below;
        }
        let outcome = Mutex::new(Ok(()));
        spread(
            self.threads,
            bands.into_iter().zip(sizes.chunks_mut(TILE)),
            |((lines, band), sizes)| {
                let found = match &sent {
                    Some(y) => self.on_device(op, lines, y, band),
                    None => Ok(self.on_host(op, lines, y, band)),
                };
                match found {
                    Ok(found) => sizes.copy_from_slice(&found),
                    Err(error) => *outcome.lock() = Err(error),
                }
            },
        );
        outcome.into_inner()?;
        self.share().merge(b, |a, b| a + b)?;
        self.share().merge(&mut sizes, |a, b| [a[0] + b[0], a[1] + b[1]])?;
        let most = |which: usize| sizes.iter().map(|line| line[which]).fold(0.0, larger);
        Ok(Norms { infinity: most(0), longest_row: most(1).sqrt() })
    }

    fn share(&self) -> Share<'_> {
        Share::new(self.runtime, self.a.rows())
    }

    fn on_host<W: Inexact>(
        &self,
        op: Op,
        lines: Range<usize>,
        y: MatrixView<W>,
        mut band: MatrixViewMut<W>,
    ) -> Sizes {
        self.each_tile(op, lines, |inner, tile| {
            let y = y.block(inner, 0..y.cols());
            cpu::gemm(Product::subtracting(Op::None, Op::None), tile, y, band.reborrow());
        })
    }

    fn on_device<W: Inexact>(
        &self,
        op: Op,
        lines: Range<usize>,
        y: &Matrix<W>,
        mut band: MatrixViewMut<W>,
    ) -> Result<Sizes> {
        let height = lines.len();
        let mut strip = vec![W::zero(); height * y.rows()];
        let sizes = self.each_tile(op, lines, |inner, tile| {
            strip[inner.start * height..inner.end * height].copy_from_slice(&tile.to_vec());
        });
        let strip = self.runtime.register_matrix(height, y.rows(), strip)?;
        let b = self.runtime.register_matrix(height, y.cols(), band.as_view().to_vec())?;
        multiply(self.runtime, Product::subtracting(Op::None, Op::None), &strip, y, &b)?;
        b.view(|b| {
            (0..b.cols()).for_each(|col| band.column_mut(col).copy_from_slice(b.column(col)))
        })?;
        Ok(sizes)
    }

    /// Shows `visit` the tiles of some rows of op(R A C), except those that are known to be zero
    /// or are another rank's.
    fn each_tile<W: Inexact>(
        &self,
        op: Op,
        lines: Range<usize>,
        mut visit: impl FnMut(Range<usize>, MatrixView<W>),
    ) -> Sizes {
        let (height, (_, depth)) = (lines.len(), op.stored(self.a.rows(), self.a.cols()));
        let (mut tile, mut column) =
            (vec![W::zero(); height * TILE.min(depth)], vec![W::zero(); TILE]);
        let (mut sums, mut squares) = (vec![0.0; height], vec![0.0; height]);
        for inner in pieces(depth, TILE) {
            let (rows, cols) = op.stored(lines.clone(), inner.clone());
            if !self.share().own().contains(&rows.start) || self.a.is_blank(&rows, cols.clone()) {
                continue;
            }
            for (offset, col) in cols.enumerate() {
                let column = &mut column[..rows.len()];
                self.a.read_column(rows.start, col, column);
                let factors = self.row_factors[rows.clone()].iter();
                let scaled = (column.iter().zip(factors)).map(|(&value, &factor)| {
                    times::<W, W>(times::<W, W>(value, factor), self.col_factors[col])
                });
                if op == Op::None {
                    tile[offset * height..].iter_mut().zip(scaled).for_each(|(to, x)| *to = x);
                } else {
                    let row = tile[offset..].iter_mut().step_by(height);
                    row.zip(scaled).for_each(|(to, x)| *to = x.conjugate());
                }
            }
            for column in tile.chunks(height).take(inner.len()) {
                for (value, (sum, square)) in column.iter().zip(sums.iter_mut().zip(&mut squares)) {
                    *sum += size(*value);
                    *square += value.to_c64().norm_sqr();
                }
            }
            visit(inner.clone(), MatrixView::new(&tile, height, inner.len(), height).expect(SIZED));
        }
        sums.into_iter().zip(squares).map(<[f64; 2]>::from).collect()
    }
}

const SIZED: &str = "it holds whole columns";
