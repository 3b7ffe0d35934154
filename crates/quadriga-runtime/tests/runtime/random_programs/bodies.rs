//! What a script's task does on a core and on a device.

use std::panic::resume_unwind;

use quadriga_core::{MatrixView, MatrixViewMut};
use quadriga_opencl::{DeviceMatrix, Launch, Queue};
use quadriga_runtime::{Access, Commute, Matrix, Read, ReadWrite, Reduce, Scratch, Ticket, Write};

use super::script::Mode;
use crate::workers::{kernel, mixed};

/// One type for every mixture of modes.
pub type Operands = (
    Vec<Read<Matrix<u32>>>,
    Vec<Scratch<u32>>,
    Vec<Write<Matrix<u32>>>,
    Vec<ReadWrite<Matrix<u32>>>,
    Vec<Commute<Matrix<u32>>>,
    Vec<Reduce<Matrix<u32>>>,
);

/// Followed by the doom's number and a full stop.
pub const ON_PURPOSE: &str = "on purpose, as doom ";

#[derive(Clone)]
pub struct Body {
    pub salt: u32,
    pub doom: Option<u32>,
    pub after: Vec<Ticket>,
}

/// Each target, with what it is multiplied by.
fn with_keeps<View>(targets: [Vec<View>; 4]) -> impl Iterator<Item = (View, u32)> {
    let modes = [Mode::Write, Mode::ReadWrite, Mode::Commute, Mode::Reduce];
    let of_mode = |(views, mode): (Vec<_>, Mode)| views.into_iter().map(move |v| (v, mode.keep()));
    targets.into_iter().zip(modes).flat_map(of_mode)
}

impl Body {
    pub fn on_core(&self, views: <Operands as Access>::Cpu<'_>) -> Result<(), String> {
        let (mut sources, scratch, written, updated, commuted, reduced) = views;
        self.check_order();
        for scratch in scratch {
            let len = scratch.len();
            self.mix_in(&mut MatrixViewMut::new(scratch, len, 1, len).unwrap(), &sources[0], 1);
            sources.push(MatrixView::new(scratch, len, 1, len).unwrap());
        }
        for (mut target, keep) in with_keeps([written, updated, commuted, reduced]) {
            self.mix_in(&mut target, &sources[0], keep);
            sources[1..].iter().for_each(|source| self.mix_in(&mut target, source, 1));
        }
        self.end()
    }

    fn mix_in(&self, target: &mut MatrixViewMut<u32>, source: &MatrixView<u32>, keep: u32) {
        for j in 0..target.cols() {
            for i in 0..target.rows() {
                let value = source[(i % source.rows(), j % source.cols())];
                target[(i, j)] = mixed(target[(i, j)], keep, self.salt, value);
            }
        }
    }

    pub fn on_device(
        &self,
        queue: &mut Queue,
        views: <Operands as Access>::Device<'_>,
    ) -> quadriga_opencl::Result<()> {
        let (mut sources, scratch, written, updated, commuted, reduced) = views;
        self.check_order();
        let mix_in = kernel("mix_in");
        let mut mix_in = |target: DeviceMatrix<u32>, source: DeviceMatrix<u32>, keep: u32| {
            // With one size of group, PoCL builds the kernel once.
            let size = Launch::new([target.rows(), target.cols()]).group([1, 1]);
            let from = (source.strided(), source.rows() as u64, source.cols() as u64);
            queue.launch(&mix_in, size, (from, target.strided(), keep, self.salt))
        };
        for scratch in scratch.into_iter().map(|scratch| scratch.as_matrix(scratch.len(), 1)) {
            mix_in(scratch, sources[0], 1)?;
            sources.push(scratch);
        }
        for (target, keep) in with_keeps([written, updated, commuted, reduced]) {
            mix_in(target, sources[0], keep)?;
            sources[1..].iter().try_for_each(|&source| mix_in(target, source, 1))?;
        }
        self.end().map_err(quadriga_opencl::Error::refused)
    }

    fn check_order(&self) {
        assert!(self.after.iter().all(Ticket::is_done), "it started before a task that it follows");
    }

    /// Odd dooms panic, without the noise of the panic hook.
    fn end(&self) -> Result<(), String> {
        let Some(doom) = self.doom else { return Ok(()) };
        let cause = format!("{ON_PURPOSE}{doom}.");
        if doom % 2 == 1 { resume_unwind(Box::new(cause)) } else { Err(cause) }
    }
}
