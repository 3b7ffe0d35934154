//! What the library's own algorithms need of the ranks. Not a promised interface.

use std::ops::Range;

use quadriga_core::Element;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::handle::{Matrix, Vector};
use super::runtime::Runtime;
use crate::error::Result;
use crate::ranks::step;

/// The rows and the columns of a distributed matrix's blocks.
pub fn block_shape<T>(matrix: &Matrix<T>) -> Option<(usize, usize)> {
    matrix.part.data.spread.as_ref().map(|spread| spread.blocks.shape)
}

/// The blocks that this rank owns, as plain handles; or a plain matrix itself. No other rank hears
/// of a change to them, so they must only be written before any task has read the matrix.
pub fn own_blocks<T: Element>(matrix: &Matrix<T>) -> Vec<Matrix<T>> {
    match matrix.part.data.spread {
        Some(_) => matrix.part.own_parts().into_iter().map(Matrix::over).collect(),
        None => vec![matrix.clone()],
    }
}

/// The rows of a vector that this rank owns, block by block.
pub fn own_rows<T: Element>(vector: &Vector<T>) -> Vec<Range<usize>> {
    let own = own_blocks(&Matrix::<T>::over(vector.part.clone())).into_iter();
    own.map(|block| block.position().0..block.position().0 + block.rows()).collect()
}

/// Waits for every rank's value. `subject` says what they are, should the programs differ here.
#[track_caller]
pub fn exchange<T: Serialize + DeserializeOwned>(
    runtime: &Runtime,
    subject: &'static str,
    own: T,
) -> Result<Vec<T>> {
    let Some(ranks) = &runtime.engine().ranks else { return Ok(vec![own]) };
    ranks.check()?;
    Ok(ranks.job.exchange(step("exchanges", subject), &own)?)
}

/// Merges every rank's `values`, entry by entry, and leaves the same bits on all.
#[track_caller]
pub fn combine<T: Element>(
    runtime: &Runtime,
    subject: &'static str,
    values: &mut [T],
    merge: impl Fn(T, T) -> T,
) -> Result<()> {
    const LARGEST_MESSAGE: usize = 64 << 20;
    let Some(ranks) = &runtime.engine().ranks else { return Ok(()) };
    ranks.check()?;
    let merge = |totals: &mut Vec<u8>, parts: Vec<u8>| {
        for (total, part) in totals.chunks_mut(size_of::<T>()).zip(parts.chunks(size_of::<T>())) {
            let [a, b] = [&*total, part].map(bytemuck::pod_read_unaligned);
            total.copy_from_slice(bytemuck::bytes_of(&merge(a, b)));
        }
    };
    for values in values.chunks_mut(LARGEST_MESSAGE / size_of::<T>()) {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(values);
        let mut step = step("combines", subject);
        step.detail(bytes.len());
        let merged = ranks.job.combine(step, bytes.to_vec(), &merge)?;
        bytes.copy_from_slice(&merged);
    }
    Ok(())
}
