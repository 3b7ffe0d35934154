//! Inverts the coarsest matrix by Gauss-Jordan elimination with complete pivoting.
//!
//! If it is singular, as a problem without boundary values makes it, the last pivots are only
//! rounding errors. Each is replaced by an ordinary one, which ties that unknown down. The result
//! solves every consistent system, and is definite if the matrix is semi-definite.

use quadriga_core::Scalar;

use crate::HostCsr;
use crate::number::Number;

pub(super) fn invert<W: Scalar>(a: &HostCsr<W>, magnitudes: &[f64], noise: f64) -> HostCsr<W> {
    let order = a.rows();
    let scale =
        |line: usize| if magnitudes[line] > 0.0 { magnitudes[line].sqrt().recip() } else { 1.0 };
    let mut dense = vec![W::zero(); order * order];
    for row in 0..order {
        for (col, value) in a.entries_of(row) {
            dense[row * order + col] = value.times(scale(row)).times(scale(col));
        }
    }
    let trace: f64 = (0..order).map(|line| dense[line * (order + 1)].real()).sum();
    let (mut rows, mut cols): (Vec<_>, Vec<_>) = (0..order).map(|line| (line, line)).unzip();
    for step in 0..order {
        let mut best = (noise * noise, None);
        for (i, row) in rows.iter().enumerate().skip(step) {
            for (j, col) in cols.iter().enumerate().skip(step) {
                let size = dense[row * order + col].squared_modulus();
                if size > best.0 {
                    best = (size, Some((i, j)));
                }
            }
        }
        if let Some((i, j)) = best.1 {
            rows.swap(step, i);
            cols.swap(step, j);
        } else {
            rows[step..].sort_unstable();
            cols[step..].sort_unstable();
            dense[rows[step] * order + cols[step]] = W::from_f64(trace.signum());
        }
        exchange(&mut dense, order, rows[step], cols[step]);
    }
    let mut values = vec![W::zero(); order * order];
    for (&from_row, &to_row) in rows.iter().zip(&cols) {
        for (&to_col, &from_col) in rows.iter().zip(&cols) {
            let value = dense[from_row * order + from_col];
            values[to_row * order + to_col] = value.times(scale(to_row)).times(scale(to_col));
        }
    }
    let offsets = (0..=order).map(|row| row * order).collect();
    let columns = (0..order).flat_map(|_| 0..order as u32).collect();
    HostCsr { cols: order, offsets, columns, values }
}

/// Solves one equation for one unknown, and puts that into the others.
fn exchange<W: Scalar>(dense: &mut [W], order: usize, row: usize, col: usize) {
    let pivot = std::mem::replace(&mut dense[row * order + col], W::one());
    let solved: Vec<W> = dense[row * order..][..order].iter().map(|&value| value / pivot).collect();
    for other in dense.chunks_mut(order) {
        let multiple = std::mem::replace(&mut other[col], W::zero());
        if !multiple.is_zero() {
            other.iter_mut().zip(&solved).for_each(|(value, &solved)| *value -= multiple * solved);
        }
    }
    dense[row * order..][..order].copy_from_slice(&solved);
}
