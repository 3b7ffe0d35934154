//! Allocation that is refused with a message when the host has no room.

use bytemuck::Zeroable;
use quadriga_core::{Bytes, host};

use crate::{Error, Result, Threads};

/// Asking how much memory is free reads several files.
const CHECKED_FROM: f64 = (64 << 20) as f64;

/// Fails unless so many more bytes can be filled.
pub(crate) fn require(bytes: f64, what: &str) -> Result<()> {
    if bytes >= CHECKED_FROM && bytes > host::available_memory() as f64 {
        return Err(shortage(bytes, what));
    }
    Ok(())
}

pub(crate) fn shortage(bytes: f64, what: &str) -> Error {
    let (needed, available) = (Bytes(bytes as u64), Bytes(host::available_memory()));
    Error::TooLarge(format!("{what} needs {needed} of memory, and {available} is available"))
}

/// Zeros whose pages are first touched by the threads that fill them.
pub(crate) fn zeros<E: Zeroable>(len: usize) -> Result<Vec<E>> {
    const WHAT: &str = "an array of the sparse matrix";
    let bytes = len as f64 * size_of::<E>() as f64;
    require(bytes, WHAT)?;
    let elements = bytemuck::try_zeroed_vec(len).map_err(|()| shortage(bytes, WHAT))?;
    host::prefer_huge_pages(&elements);
    Ok(elements)
}

/// What `element` gives for each index below `len`.
pub(crate) fn tabulate<E: Zeroable + Send>(
    len: usize,
    threads: &Threads,
    element: impl Fn(usize) -> E + Sync,
) -> Result<Vec<E>> {
    let mut elements = zeros(len)?;
    threads.update(&mut elements, |index, place| *place = element(index));
    Ok(elements)
}

/// Makes room for `needed` more elements, and if it must grow, for `expected` in all if it can.
pub(crate) fn grow<E>(elements: &mut Vec<E>, needed: usize, expected: usize) -> Result<()> {
    let len = elements.len();
    if elements.capacity() - len >= needed {
        return Ok(());
    }
    let ample = expected.saturating_sub(len).max(needed + len / 2);
    if elements.try_reserve_exact(ample).is_err() && elements.try_reserve(needed).is_err() {
        return Err(shortage((len + needed) as f64 * size_of::<E>() as f64, "the sparse matrix"));
    }
    host::prefer_huge_pages(elements);
    Ok(())
}
