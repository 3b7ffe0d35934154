//! Residuals of the scaled system, computed on the host from the original A in double precision.

use parking_lot::Mutex;
use quadriga_core::{MatrixView, MatrixViewMut};
use quadriga_kernels::{Dense, Op, Part, Product, cpu};

use super::Source;
use super::magnitude::{is_finite, larger, largest, size, times};
use super::scaling::{Scaling, powers};
use super::threads::{pieces, spread};

/// The side of the squares in which A is read and multiplied. One stays in a core's cache.
const TILE: usize = 256;

/// What the pass over R A C found.
#[derive(Default)]
pub(super) struct Measures {
    /// For each column, ‖b − Ay‖ / (‖A‖ ‖y‖ + ‖b‖) in the ∞-norm. Infinite if it overflows.
    pub backward_errors: Vec<f64>,
    /// The largest 2-norm of a row, which bounds the matrix's 2-norm from below.
    pub longest_row: f64,
}

/// B ← B − (R A C) Y. Both hold whole columns, one after another.
pub(super) fn subtract_product<W: Dense>(
    a: Source<'_>,
    scaling: &Scaling,
    y: &[W],
    b: &mut [W],
    threads: usize,
) -> Measures {
    let order = a.rows();
    let sides = y.len() / order;
    let before: Vec<f64> = b.chunks(order).map(largest).collect();
    let (row_factors, col_factors) = (powers(&scaling.rows), powers(&scaling.cols));
    let (alpha, beta) = (-W::one(), W::one());
    let subtract = Product { alpha, op_a: Op::None, op_b: Op::None, beta, part: Part::Full };
    let unknowns = MatrixView::new(y, order, sides, order).expect("Y has whole columns");

    let mut rest = MatrixViewMut::new(b, order, sides, order).expect("B is as large as Y");
    let mut bands = Vec::new();
    for rows in pieces(order, TILE) {
        let (band, below) = rest.split_at_row(rows.len());
        bands.push((rows, band));
        rest = below;
    }
    let norms = Mutex::new((0.0, 0.0));
    spread(threads, bands.into_iter(), |(rows, mut band)| {
        let (height, row_factors) = (rows.len(), &row_factors[rows.clone()]);
        let mut tile = vec![W::zero(); height * TILE.min(order)];
        let (mut sums, mut squares) = (vec![0.0; height], vec![0.0; height]);
        for cols in pieces(order, TILE).filter(|cols| !a.is_blank(&rows, cols.clone())) {
            for (col, column) in cols.clone().zip(tile.chunks_mut(height)) {
                a.read_column(rows.start, col, column);
                let (col_factor, totals) = (col_factors[col], sums.iter_mut().zip(&mut squares));
                for ((value, &factor), (sum, square)) in
                    column.iter_mut().zip(row_factors).zip(totals)
                {
                    *value = times(times::<W, W>(*value, factor), col_factor);
                    *sum += size(*value);
                    *square += value.to_c64().norm_sqr();
                }
            }
            let tile = MatrixView::new(&tile, height, cols.len(), height).expect("it was sized so");
            cpu::gemm(subtract, tile, unknowns.block(cols, 0..sides), band.reborrow());
        }
        let mut norms = norms.lock();
        *norms = (larger(norms.0, largest(&sums)), larger(norms.1, largest(&squares)));
    });

    let (norm, longest_squared) = norms.into_inner();
    let backward_error = |((residual, y), b): ((&[W], &[W]), f64)| match largest(residual) {
        _ if !residual.iter().all(|value| is_finite(*value)) => f64::INFINITY,
        0.0 => 0.0,
        residual => residual / (norm * largest(y) + b),
    };
    let columns = b.chunks(order).zip(y.chunks(order)).zip(before);
    Measures {
        backward_errors: columns.map(backward_error).collect(),
        longest_row: longest_squared.sqrt(),
    }
}
