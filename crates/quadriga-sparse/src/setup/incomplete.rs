//! Incomplete factors that keep the matrix's pattern.
//!
//! A row needs only the rows that its entries left of the diagonal name, so the rows of one level
//! are factored at once. On a Hermitian matrix U = D Lᴴ, so IC(0) is the same elimination.

use std::marker::PhantomData;
use std::ops::Range;

use quadriga_core::Scalar;

use super::{IlutOptions, deliver, deliver_matrix, invert_pivots, threshold};
use crate::host::{Pattern, reorder, rows};
use crate::number::Number;
use crate::sweep::levels;
use crate::{Error, HostCsr, Result, Threads, Triangle, memory};

const IC0: &str = "IC(0)";
const ILU0: &str = "ILU(0)";
const FIRST_SHIFT: f64 = 1e-3;
/// A Cholesky pivot below this share of its diagonal entry would make the factors useless.
const SMALLEST_PIVOT: f64 = 1e-10;
/// Rows of one level that are worth a thread.
const ROWS_AT_ONCE: usize = 512;

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Cholesky,
    Lu,
    Threshold(IlutOptions),
}

/// Factors such that `(I + lower) (D + upper)` is near A with its rows and columns in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Incomplete<T> {
    /// The entries below the diagonal.
    pub lower: HostCsr<T>,
    /// The entries above the diagonal.
    pub upper: HostCsr<T>,
    /// D⁻¹.
    pub inverse_pivots: Vec<T>,
    /// A's row for each row of the factors, and likewise for columns, unless they are the same.
    pub orders: Option<[Vec<u32>; 2]>,
    /// The share of the diagonal that IC(0) added to it.
    pub shift: f64,
    /// How many zero pivots ILUT replaced.
    pub replaced_pivots: usize,
}

pub(crate) fn factor<T: Scalar, W: Scalar>(
    a: &HostCsr<T>,
    method: Method,
    threads: &Threads,
) -> Result<Incomplete<T>> {
    let name = match method {
        Method::Cholesky => IC0,
        Method::Lu => ILU0,
        Method::Threshold(_) => threshold::ILUT,
    };
    a.admit(name, threads)?;
    if let Method::Cholesky = method {
        a.require_hermitian_with_positive_diagonal(IC0, threads)?;
    }
    let a = &*a.as_type::<W>(threads)?;
    let factors = match method {
        Method::Cholesky => cholesky(a, threads),
        Method::Lu => lu(a, threads),
        Method::Threshold(options) => threshold::factor(a, options, threads),
    }?;
    Ok(Incomplete {
        lower: deliver_matrix(factors.lower, name, threads)?,
        upper: deliver_matrix(factors.upper, name, threads)?,
        inverse_pivots: deliver(factors.inverse_pivots, name, threads)?,
        orders: factors.orders,
        shift: factors.shift,
        replaced_pivots: factors.replaced_pivots,
    })
}

#[inline(never)]
fn cholesky<W: Scalar>(a: &HostCsr<W>, threads: &Threads) -> Result<Incomplete<W>> {
    // The mean has a symmetric pattern even if a zero is stored on one side only.
    let half = W::from_f64(0.5);
    let a = a.combine(half, &a.adjoint(threads)?, half, threads)?;
    let (order, diagonal) = (Order::of(a.pattern(), threads)?, a.diagonal(threads));
    let mut shift = 0.0;
    loop {
        let mut factors = a.clone();
        for (&at, entry) in order.diagonals.iter().zip(&diagonal) {
            factors.values[at] = entry.times(1.0 + shift);
        }
        eliminate(&mut factors, &order, threads);
        let pivot = |row: usize| factors.values[order.diagonals[row]].real();
        let is_sound = |row: usize| pivot(row) > SMALLEST_PIVOT * diagonal[row].real();
        let Some(row) = threads.find(a.rows(), |row| (!is_sound(row)).then_some(row)) else {
            return Ok(Incomplete { shift, ..split(&factors, IC0, threads)? });
        };
        // By now a positive definite matrix would be diagonally dominant, once scaled.
        if a.offsets.windows(2).all(|ends| ((ends[1] - ends[0]) as f64) < shift) {
            return Err(Error::NotPositiveDefinite { method: IC0, row, pivot: None });
        }
        shift = FIRST_SHIFT.max(2.0 * shift);
    }
}

#[inline(never)]
fn lu<W: Scalar>(a: &HostCsr<W>, threads: &Threads) -> Result<Incomplete<W>> {
    let mut factors = rows::build(a.shape(), a.entries(), threads, &|index, row| {
        row.sums.add(index as u32, W::zero());
        row.sums.add_row(W::one(), a.row(index));
    })?;
    let order = Order::of(factors.pattern(), threads)?;
    eliminate(&mut factors, &order, threads);
    split(&factors, ILU0, threads)
}

fn split<W: Scalar>(
    factors: &HostCsr<W>,
    method: &'static str,
    threads: &Threads,
) -> Result<Incomplete<W>> {
    Ok(Incomplete {
        inverse_pivots: invert_pivots(factors.diagonal(threads), method, threads)?,
        lower: reorder::triangle(factors, Triangle::Lower, false, threads)?,
        upper: reorder::triangle(factors, Triangle::Upper, false, threads)?,
        orders: None,
        shift: 0.0,
        replaced_pivots: 0,
    })
}

/// How to go through a pattern that has its whole diagonal.
struct Order {
    levels: HostCsr<()>,
    /// Each diagonal entry's place among the values.
    diagonals: Vec<usize>,
}

impl Order {
    fn of(pattern: Pattern, threads: &Threads) -> Result<Order> {
        let diagonals = memory::tabulate(pattern.rows(), threads, |row| {
            pattern.offsets[row] + pattern.row(row).partition_point(|&col| (col as usize) < row)
        })?;
        Ok(Order { levels: levels::of(pattern, Triangle::Lower, threads)?, diagonals })
    }
}

/// Overwrites the matrix with L and U. It goes on past a bad pivot, which spoils only later rows.
fn eliminate<W: Scalar>(matrix: &mut HostCsr<W>, order: &Order, threads: &Threads) {
    let HostCsr { offsets, columns, values, .. } = matrix;
    let values = Shared::new(values);
    let factor_row = |row: usize| {
        let (places, middle) =
            (offsets[row]..offsets[row + 1], order.diagonals[row] - offsets[row]);
        // SAFETY: a row is in one level, once, and only later levels read it.
        let (own, own_columns) = (unsafe { values.part_mut(places.clone()) }, &columns[places]);
        let entry = own[middle].modulus();
        for (at, &earlier) in own_columns[..middle].iter().enumerate() {
            let places = order.diagonals[earlier as usize]..offsets[earlier as usize + 1];
            // SAFETY: that row is in an earlier level, so it is finished.
            let (upper, upper_columns) = (unsafe { values.part(places.clone()) }, &columns[places]);
            let multiplier = own[at] * upper[0].inverse().unwrap_or(W::zero());
            own[at] = multiplier;
            for_each_match(&own_columns[at + 1..], &upper_columns[1..], |mine, theirs| {
                own[at + 1 + mine] -= multiplier * upper[1 + theirs];
            });
        }
        if own[middle].modulus() <= f64::EPSILON * entry {
            own[middle] = W::zero();
        }
    };
    for level in 0..order.levels.rows() {
        let rows = order.levels.pattern().row(level);
        threads.for_each(rows.len().div_ceil(ROWS_AT_ONCE), &|part| {
            let rows = rows[part * ROWS_AT_ONCE..].iter().take(ROWS_AT_ONCE);
            rows.for_each(|&row| factor_row(row as usize));
        });
    }
}

/// Visits the places of the indices that two ascending lists share. The time follows the shorter
/// list, so one dense row does not make the factorisation quadratic.
#[inline]
fn for_each_match(a: &[u32], b: &[u32], mut visit: impl FnMut(usize, usize)) {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    for (here, index) in short.iter().enumerate() {
        match long.binary_search(index) {
            Ok(there) if a.len() <= b.len() => visit(here, there),
            Ok(there) => visit(there, here),
            Err(_) => {}
        }
    }
}

/// A slice whose users keep their writes apart themselves.
struct Shared<'a, W> {
    start: *mut W,
    len: usize,
    borrow: PhantomData<&'a mut [W]>,
}

// SAFETY: the elements may be sent and shared, and the methods' callers rule out races.
unsafe impl<W: Send + Sync> Sync for Shared<'_, W> {}

impl<'a, W> Shared<'a, W> {
    fn new(all: &'a mut [W]) -> Self {
        Shared { start: all.as_mut_ptr(), len: all.len(), borrow: PhantomData }
    }

    /// # Safety
    /// Nothing writes these elements while the result lives.
    unsafe fn part(&self, places: Range<usize>) -> &'a [W] {
        assert!(places.start <= places.end && places.end <= self.len);
        // SAFETY: the range lies in the borrowed slice, and the caller promises the rest.
        unsafe { std::slice::from_raw_parts(self.start.add(places.start), places.len()) }
    }

    /// # Safety
    /// Nothing else uses these elements while the result lives.
    unsafe fn part_mut(&self, places: Range<usize>) -> &'a mut [W] {
        assert!(places.start <= places.end && places.end <= self.len);
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(places.start), places.len()) }
    }
}
