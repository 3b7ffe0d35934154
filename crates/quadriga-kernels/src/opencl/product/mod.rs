//! Products on a device: which kernel takes one, and how it is launched.

mod candidate;
mod chooser;
mod job;
mod schedule;
mod self_check;
mod thin;

use quadriga_core::Scalar;
use quadriga_opencl::{DeviceMatrix, Queue, Result};

pub use self::candidate::Candidate;
pub(super) use self::chooser::Chooser;
pub(super) use self::job::Job;
pub(super) use self::thin::ThinKernels;
use super::Policy;
use super::plan::Plan;
use crate::{Op, Part, Product};

impl<T: Scalar> Plan<T> {
    pub fn gemm(
        &self,
        queue: &mut Queue,
        product: Product<T>,
        a: DeviceMatrix<'_, T>,
        b: DeviceMatrix<'_, T>,
        c: DeviceMatrix<'_, T>,
    ) -> Result<()> {
        self.multiply(queue, Policy::default(), Job::single(product, [a, b, c]))
    }

    /// C ← C − op(A) op(B).
    pub fn subtract(
        &self,
        queue: &mut Queue,
        (a, op_a): (DeviceMatrix<'_, T>, Op),
        (b, op_b): (DeviceMatrix<'_, T>, Op),
        (c, part): (DeviceMatrix<'_, T>, Part),
    ) -> Result<()> {
        self.gemm(queue, Product { alpha: -T::one(), op_a, op_b, beta: T::one(), part }, a, b, c)
    }

    pub fn multiply(&self, queue: &mut Queue, policy: Policy, job: Job<'_, T>) -> Result<()> {
        if job.is_empty() {
            return Ok(());
        }
        if let Some(thin) = self.thin.as_ref().filter(|_| policy.spare_units == 0)
            && let Some(launched) = thin.multiply(queue, &job)
        {
            return launched;
        }
        self.chooser.choose(queue.context(), policy, &job).launch(queue, policy, &job)
    }
}
