//! What can be learned from a matrix in a pass or two.

use std::sync::atomic::{AtomicU64, Ordering};

use quadriga_core::Scalar;

use super::HostCsr;
use crate::Threads;
use crate::number::Number;

/// Assembling an entry and its mirror image in different orders leaves a few roundings.
pub const ROUNDINGS: f64 = 16.0;

pub(crate) fn diagonal<T: Scalar>(a: &HostCsr<T>, threads: &Threads) -> Vec<T> {
    let mut diagonal = bytemuck::zeroed_vec(a.rows().min(a.cols));
    threads.update(&mut diagonal, |row, value| *value = a.get(row, row));
    diagonal
}

pub(crate) fn first_not_finite<T: Scalar>(
    a: &HostCsr<T>,
    threads: &Threads,
) -> Option<(usize, usize)> {
    let entry = threads.find(a.entries(), |at| (!a.values[at].is_finite()).then_some(at))?;
    Some((a.offsets.partition_point(|&offset| offset <= entry) - 1, a.columns[entry] as usize))
}

pub(crate) fn asymmetry<T: Scalar>(
    a: &HostCsr<T>,
    conjugate: bool,
    threads: &Threads,
) -> Option<(usize, usize)> {
    if a.rows() != a.cols {
        return Some(a.shape());
    }
    let mirrors = |row, col, value: T| {
        let image = if conjugate { a.get(col, row).conjugate() } else { a.get(col, row) };
        value == image || {
            // Terms that cancel leave errors in proportion to the diagonal. The smaller of the two
            // is taken, or a penalty on one row would hide any asymmetry in it.
            let size = a.get(row, row).modulus().min(a.get(col, col).modulus());
            let size = size.max(value.modulus().min(image.modulus()));
            (value - image).modulus() <= ROUNDINGS * T::EPSILON * size
        }
    };
    threads.find(a.rows(), |row| {
        a.entries_of(row).find(|&(col, value)| !mirrors(row, col, value)).map(|at| (row, at.0))
    })
}

pub(crate) fn equilibrate<T: Scalar>(a: &HostCsr<T>, threads: &Threads) -> (Vec<f64>, Vec<f64>) {
    let mut rows = vec![0.0; a.rows()];
    // The bits of numbers that are not negative are in the numbers' order.
    let largest: Vec<_> = (0..a.cols).map(|_| AtomicU64::new(0)).collect();
    threads.update(&mut rows, |row, scale| {
        let sizes = a.entries_of(row).map(|(col, value)| (col, value.modulus()));
        *scale = power_of_two_to_unit(sizes.clone().fold(0.0, |most, entry| entry.1.max(most)));
        for (col, size) in sizes {
            let bits = (size * *scale).to_bits();
            if bits > largest[col].load(Ordering::Relaxed) {
                largest[col].fetch_max(bits, Ordering::Relaxed);
            }
        }
    });
    let to_scale = |bits: AtomicU64| power_of_two_to_unit(f64::from_bits(bits.into_inner()));
    (rows, largest.into_iter().map(to_scale).collect())
}

/// The factor that brings a size into [1, 2), as far as one can. For zero it is 1.
#[inline]
pub(crate) fn power_of_two_to_unit(size: f64) -> f64 {
    const BIAS: u64 = 1023;
    let exponent = if size > 0.0 { (size.to_bits() >> 52).clamp(1, 2 * BIAS - 1) } else { BIAS };
    f64::from_bits((2 * BIAS - exponent) << 52)
}
