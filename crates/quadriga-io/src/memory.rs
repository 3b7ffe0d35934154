//! Allocation that fails with a message, where a plain `Vec` would abort or get the process killed.

use std::fmt::Display;

use bytemuck::Zeroable;
use quadriga_core::{Bytes, host};

use crate::{Error, ErrorKind};

/// Refuses `count` items of `item_bytes` each, unless that much memory is available.
pub(crate) fn require(count: u128, item_bytes: usize, what: impl Display) -> Result<(), Error> {
    let available = host::available_memory();
    let needed = match u64::try_from(count.saturating_mul(item_bytes as u128)) {
        Ok(bytes) if bytes <= available => return Ok(()),
        Ok(bytes) => Bytes(bytes).to_string(),
        Err(_) => "over 16 EiB".into(),
    };
    let available = Bytes(available);
    Err(Error::new(
        ErrorKind::TooLarge,
        format!(
            "{what} needs {needed} of memory, and {available} is available; check the file's \
             header, or use a machine with more memory"
        ),
    ))
}

/// A dense matrix of zeros, whose pages cost nothing until they are written.
pub(crate) fn dense<T: Zeroable>(rows: usize, cols: usize) -> Result<Vec<T>, Error> {
    let what = format_args!("a dense {rows} x {cols} matrix");
    require(rows as u128 * cols as u128, size_of::<T>(), what)?;
    zeros(rows.saturating_mul(cols))
}

pub(crate) fn zeros<T: Zeroable>(count: usize) -> Result<Vec<T>, Error> {
    let items = bytemuck::try_zeroed_vec(count).map_err(|()| refused::<T>(count))?;
    host::prefer_huge_pages(&items);
    Ok(items)
}

pub(crate) fn with_capacity<T>(count: usize) -> Result<Vec<T>, Error> {
    let mut items = Vec::new();
    items.try_reserve_exact(count).map_err(|_| refused::<T>(count))?;
    host::prefer_huge_pages(&items);
    Ok(items)
}

/// Makes room for `more` items, where no header says how many will come.
pub(crate) fn grow<T>(items: &mut Vec<T>, more: usize) -> Result<(), Error> {
    /// Below this, asking the system how much is free takes longer than the reading.
    const TRIFLE: usize = 1 << 20;
    if items.capacity() - items.len() >= more {
        return Ok(());
    }
    let more = more.max(items.len() / 2);
    if more * size_of::<T>() > TRIFLE {
        require(more as u128, size_of::<T>(), "the next part of the file")?;
    }
    items.try_reserve_exact(more).map_err(|_| refused::<T>(items.len() + more))
}

fn refused<T>(count: usize) -> Error {
    let bytes = Bytes(count.saturating_mul(size_of::<T>()) as u64);
    let cause = format!("the system refused {bytes} of memory for the matrix; check `ulimit -v`");
    Error::new(ErrorKind::TooLarge, cause)
}
