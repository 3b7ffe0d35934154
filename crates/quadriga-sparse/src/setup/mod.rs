//! Prepares preconditioners on the host, in double precision whatever the matrix's type.

pub(crate) mod incomplete;
pub(crate) mod multigrid;
pub(crate) mod threshold;

use std::any::Any;

use quadriga_core::Scalar;

pub use self::incomplete::Incomplete;
pub use self::multigrid::{Hierarchy, Level, MultigridOptions, Transfer};
pub use self::threshold::IlutOptions;
use crate::compiled::routines;
use crate::number::Number;
use crate::{Error, HostCsr, Result, Threads};

/// Jacobi's preconditioner.
pub fn inverse_diagonal<T: Scalar>(a: &HostCsr<T>, threads: &Threads) -> Result<Vec<T>> {
    (routines().inverse_diagonal)(a, "Jacobi", threads)
}

/// L D Lᴴ with the pattern of a Hermitian A. If a pivot is not positive, it starts again on
/// A + α diag(A), where α is 0.001 and doubles each time.
pub fn ic0<T: Scalar>(a: &HostCsr<T>, threads: &Threads) -> Result<Incomplete<T>> {
    (routines().incomplete)(a, incomplete::Method::Cholesky, threads)
}

/// L U with the pattern of A and its diagonal.
pub fn ilu0<T: Scalar>(a: &HostCsr<T>, threads: &Threads) -> Result<Incomplete<T>> {
    (routines().incomplete)(a, incomplete::Method::Lu, threads)
}

/// L U with the largest entries, and with exchanges of columns.
pub fn ilut<T: Scalar>(
    a: &HostCsr<T>,
    options: IlutOptions,
    threads: &Threads,
) -> Result<Incomplete<T>> {
    (routines().incomplete)(a, incomplete::Method::Threshold(options), threads)
}

/// Smoothed aggregation. `modes` are the vectors that A nearly annihilates, one after another. If
/// there are none, each unknown of a block gets a constant one.
pub fn multigrid<T: Scalar>(
    a: &HostCsr<T>,
    modes: &[T],
    options: MultigridOptions,
    threads: &Threads,
) -> Result<Hierarchy<T>> {
    (routines().multigrid)(a, modes, options, threads)
}

pub(crate) fn invert_diagonal<T: Scalar>(
    a: &HostCsr<T>,
    method: &'static str,
    threads: &Threads,
) -> Result<Vec<T>> {
    a.admit(method, threads)?;
    invert_pivots(a.diagonal(threads), method, threads)
}

fn invert_pivots<T: Scalar>(
    mut pivots: Vec<T>,
    method: &'static str,
    threads: &Threads,
) -> Result<Vec<T>> {
    threads.update(&mut pivots, |_, pivot| *pivot = pivot.inverse().unwrap_or(T::zero()));
    let zero = threads.find(pivots.len(), |row| pivots[row].is_zero().then_some(row));
    zero.map_or(Ok(pivots), |row| Err(Error::ZeroPivot { method, row }))
}

/// What `method` computed, in the matrix's own type. Fails unless it is all finite.
fn deliver<W: Scalar, T: Scalar>(
    values: Vec<W>,
    method: &str,
    threads: &Threads,
) -> Result<Vec<T>> {
    let values: Vec<T> = match (Box::new(values) as Box<dyn Any>).downcast() {
        Ok(same) => *same,
        Err(wide) => {
            let wide: &Vec<W> = wide.downcast_ref().expect("it was just boxed");
            wide.iter().map(|value| value.convert()).collect()
        }
    };
    match threads.find(values.len(), |at| (!values[at].is_finite()).then_some(at)) {
        None => Ok(values),
        Some(_) => Err(Error::Invalid(format!(
            "{method} overflows {} on this matrix; scale it, or use another preconditioner",
            T::NAME
        ))),
    }
}

fn deliver_matrix<W: Scalar, T: Scalar>(
    HostCsr { cols, offsets, columns, values }: HostCsr<W>,
    method: &str,
    threads: &Threads,
) -> Result<HostCsr<T>> {
    Ok(HostCsr { cols, offsets, columns, values: deliver(values, method, threads)? })
}

fn require_option(holds: bool, what: &str, value: f64, allowed: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(format!("{what} is {value}, not {allowed}"))) }
}
