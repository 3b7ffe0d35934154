//! Runs a transform on the calling core.
//!
//! The other axes are cut into blocks (`tiling`). A block is read into the core's own memory with
//! the lines of one axis contiguous, transformed there by rustfft (`lines`), turned for each further
//! axis (`block`), and written out. So memory is crossed once, however many axes and formulas there
//! are. That is quick while a block stays in the cache: the caller cuts larger work into stages.

mod block;
mod cache;
mod copy;
mod lines;
mod sweep;
mod tiling;
mod twiddles;

use quadriga_core::{Bytes, host};
use quadriga_fusion::cpu::Buffer;
use quadriga_fusion::{BufferInfo, InvalidPass};
use smallvec::SmallVec;

pub use twiddles::Twiddles;

use crate::{InvalidTransform, Transform};

/// The most bytes of complex numbers that are worth transforming as one block.
pub const BLOCK_BYTES: usize = 1 << 20;
/// Of a block: itself, the one that it is turned into, rustfft's scratch and its twiddles.
const WORKING_COPIES: usize = 4;
/// Asking how much memory is free reads several files, which only a large block is worth.
const CHECKED_FROM: u64 = 256 << 20;

/// Why a transform did not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It fails [`Transform::check`].
    #[error(transparent)]
    Transform(#[from] InvalidTransform),
    /// The interpreter refused one of its formulas.
    #[error(transparent)]
    Pass(#[from] InvalidPass),
    /// The host has too little memory to work in.
    #[error("the transform needs {needed} of host memory to work in, and {free} is free")]
    #[allow(missing_docs)]
    OutOfMemory { needed: Bytes, free: Bytes },
}

/// What a transform needs to know when it is a part of a larger one.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stage {
    /// Multiply the result, before `store` sees it. It is complex, and has one transformed axis.
    pub twiddles: Option<Twiddles>,
    /// The output will have left the caches before it is read, so it need not pass through them.
    pub bypasses_cache: bool,
}

/// Runs `transform` on `buffers`.
pub fn run(transform: &Transform, buffers: &mut [Buffer<'_>]) -> Result<(), Error> {
    run_stage(transform, Stage::default(), buffers)
}

/// Like [`run`], for a part of a larger transform.
pub fn run_stage(
    transform: &Transform,
    stage: Stage,
    buffers: &mut [Buffer<'_>],
) -> Result<(), Error> {
    let infos: SmallVec<[BufferInfo; 8]> = buffers.iter().map(Buffer::info).collect();
    transform.check(&infos)?;
    if transform.store.shape.contains(&0) {
        return Ok(());
    }
    let tile = tiling::tile(transform);
    admit(transform, &tile)?;
    // SAFETY: the transform fits its buffers, which are borrowed exclusively, and has an output.
    Ok(unsafe { sweep::run(transform, tile, stage, buffers) }?)
}

/// Padding can make a block far larger than any operand.
fn admit(transform: &Transform, tile: &[usize]) -> Result<(), Error> {
    let lengths = transform.axes.iter().map(|&axis| &transform.shape[axis]).chain(tile);
    let needed =
        (WORKING_COPIES * transform.precision.complex().size() * lengths.product::<usize>()) as u64;
    match (needed >= CHECKED_FROM).then(host::available_memory) {
        Some(free) if needed > free => {
            Err(Error::OutOfMemory { needed: Bytes(needed), free: Bytes(free) })
        }
        _ => Ok(()),
    }
}
