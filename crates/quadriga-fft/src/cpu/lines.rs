//! Transforms the lines of a block. This is the only place where rustfft is instantiated.

use std::sync::Arc;

use bytemuck::Pod;
use realfft::{ComplexToReal, FftError, RealFftPlanner, RealToComplex};
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use super::block::{Block, Workspace};
use super::cache::{self, Key};
use crate::{Direction, Form, Precision};

/// A plan for lines of one length.
pub(super) trait Lines: Send + Sync {
    /// Replaces each line of the workspace's block, which has the plan's input, by its transform.
    fn transform(&self, workspace: &mut Workspace);
}

/// `len` is that of the real side.
pub(super) fn plan(
    precision: Precision,
    form: Form,
    direction: Direction,
    len: usize,
) -> Arc<dyn Lines> {
    let key = Key::Lines(precision, form, direction, len);
    match precision {
        Precision::Single => cache::get(key, || Plan::<f32>::new(precision, form, direction, len)),
        Precision::Double => cache::get(key, || Plan::<f64>::new(precision, form, direction, len)),
    }
}

struct Plan<T> {
    precision: Precision,
    direction: Direction,
    method: Method<T>,
}

enum Method<T> {
    Complex(Arc<dyn Fft<T>>),
    /// Forward. The inverse is its conjugate.
    FromReal(Arc<dyn RealToComplex<T>>),
    /// Inverse. The forward transform is that of the conjugate.
    ToReal(Arc<dyn ComplexToReal<T>>),
}

impl<T: FftNum> Plan<T> {
    /// A planner that is kept would keep every plan, and let earlier ones change later ones' bits.
    fn new(precision: Precision, form: Form, direction: Direction, len: usize) -> Self {
        let sign = match direction {
            Direction::Forward => FftDirection::Forward,
            Direction::Inverse => FftDirection::Inverse,
        };
        let method = match form {
            Form::Complex => Method::Complex(FftPlanner::new().plan_fft(len, sign)),
            Form::RealToComplex => Method::FromReal(RealFftPlanner::new().plan_fft_forward(len)),
            Form::ComplexToReal => Method::ToReal(RealFftPlanner::new().plan_fft_inverse(len)),
        };
        Plan { precision, direction, method }
    }
}

impl<T: FftNum + Pod> Lines for Plan<T> {
    fn transform(&self, workspace: &mut Workspace) {
        let Workspace { block, next, scratch } = workspace;
        let mut shape = block.shape.clone();
        match &self.method {
            Method::Complex(fft) => {
                let scratch = scratch.first(fft.get_inplace_scratch_len());
                match block.pitch == fft.len() {
                    true => fft.process_with_scratch(block.all(), scratch),
                    false => block.lines().for_each(|line| fft.process_with_scratch(line, scratch)),
                }
            }
            Method::FromReal(fft) => {
                shape[block.axis] = fft.complex_len();
                next.arrange(self.precision.complex(), &shape, block.axis);
                let scratch = scratch.first(fft.get_scratch_len());
                for (from, to) in block.lines().zip(next.lines()) {
                    fft.process_with_scratch(from, to, scratch)
                        .expect("the lengths are the plan's");
                }
                if self.direction == Direction::Inverse {
                    conjugate::<T>(next);
                }
                workspace.advance();
            }
            Method::ToReal(fft) => {
                if self.direction == Direction::Forward {
                    conjugate::<T>(block);
                }
                shape[block.axis] = fft.len();
                next.arrange(self.precision.real(), &shape, block.axis);
                let scratch = scratch.first(fft.get_scratch_len());
                for (from, to) in block.lines().zip(next.lines()) {
                    // It takes the imaginary parts at the ends as zeros, and says if they were not.
                    let outcome = fft.process_with_scratch(from, to, scratch);
                    assert!(matches!(outcome, Ok(()) | Err(FftError::InputValues(..))));
                }
                workspace.advance();
            }
        }
    }
}

fn conjugate<T: FftNum + Pod>(block: &mut Block) {
    block.all::<Complex<T>>().iter_mut().for_each(|z| *z = z.conj());
}
