//! Runs a pass on the calling core.
//!
//! The points are cut into blocks that fit the cache (`sweep`). For each block, the formula's
//! operations run one after another as SIMD loops (`program`, `operations`), and the results are
//! stored, fed to the pairwise tree, or scanned (`endings`).

mod buffer;
mod combine;
mod endings;
mod lanes;
mod machine;
mod math;
mod number;
mod operations;
mod program;
mod scan;
mod scratch;
mod sweep;
mod tiling;
mod transfer;
mod tree;

use pulp::Arch;
use smallvec::SmallVec;

pub use buffer::Buffer;
#[cfg(feature = "testing")]
pub(crate) use math::by_libm;

use crate::{BufferInfo, Ending, InvalidPass, Pass};

/// Runs `pass` on `buffers`, with the widest instructions that this core has.
pub fn run(pass: &Pass, buffers: &mut [Buffer<'_>]) -> Result<(), InvalidPass> {
    run_with(Arch::new(), pass, buffers)
}

pub(crate) fn run_with(arch: Arch, pass: &Pass, buffers: &mut [Buffer]) -> Result<(), InvalidPass> {
    let infos: SmallVec<[BufferInfo; 8]> = buffers.iter().map(Buffer::info).collect();
    pass.check(&infos)?;
    if pass.output_shape().contains(&0) {
        return Ok(());
    }
    // SAFETY: the pass fits its buffers, which are borrowed exclusively, and has outputs to write.
    unsafe {
        match &pass.ending {
            Ending::Store => endings::store(arch, pass, buffers),
            Ending::Reduce { reducers, .. } if pass.shape.contains(&0) => {
                endings::reduce_nothing(arch, pass, buffers, reducers);
            }
            Ending::Reduce { reducers, .. } => endings::reduce(arch, pass, buffers, reducers),
            &Ending::Scan { combine, inclusive } => {
                endings::scan(arch, pass, buffers, combine, inclusive);
            }
        }
    }
    Ok(())
}
