//! Cholesky's factorisation of a diagonal block.

use quadriga_core::Scalar;
use quadriga_opencl::{DeviceMatrix, DeviceVector, Launch, Queue, Result};

use super::plan::Plan;
use crate::{Op, Part, Triangular};

/// Up to this size launches cost more than flops, and steps of one base block take the fewest.
const LATENCY_BOUND: usize = 1024;
/// The step through a larger matrix: deep enough for the update to run at full speed.
const WIDE_STEP: usize = 512;

impl<T: Scalar> Plan<T> {
    pub fn cholesky(
        &self,
        queue: &mut Queue,
        a: DeviceMatrix<'_, T>,
        first: usize,
        status: DeviceVector<'_, u32>,
    ) -> Result<()> {
        let (len, block) = (a.cols(), self.tuning.cholesky_block);
        if (1..=block).contains(&len) {
            let arguments = (a.strided(), len as i32, first as u32, status.with_offset());
            return queue.launch(&self.cholesky, Launch::groups(1, self.tuning.group()), arguments);
        }
        let step = if len <= LATENCY_BOUND { block } else { WIDE_STEP };
        for start in (0..len).step_by(step) {
            let end = len.min(start + step);
            let (corner, panel) = (a.block(start..end, start..end), a.block(end..len, start..end));
            let trailing = a.block(end..len, end..len);
            self.cholesky(queue, corner, first + start, status)?;
            self.solve(queue, Triangular::CHOLESKY_PANEL, corner, panel)?;
            self.subtract(queue, (panel, Op::None), (panel, Op::Adjoint), (trailing, Part::Lower))?;
        }
        Ok(())
    }
}
