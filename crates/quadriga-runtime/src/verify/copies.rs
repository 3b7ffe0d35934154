//! A task's operands as packed bytes on the host, and running its bodies on those.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::slice;

use quadriga_core::{Bytes, host};
use quadriga_opencl::recording::Recording;
use quadriga_opencl::{Buffer, Error, Region, Stream};

use super::Subject;
use crate::data::{Data, Layout, Storage};
use crate::task::{Body, DeviceViews, HostViews, Operand, Operands, Work, guarded};

/// The inputs, both results, and what the CPU implementation works on.
const COPIES_AT_ONCE: u64 = 5;

/// One for each operand, column after column.
pub(super) struct Copies(pub Vec<Vec<u8>>);

thread_local! {
    static EXCUSE: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// Called by a CPU implementation that leaves its results unspecified, so that verify mode lists the
/// task with this reason and does not compare it. Not a promised interface.
pub fn leave_unverified(reason: &'static str) {
    EXCUSE.set(Some(reason));
}

/// Where each operand lies in a replay: the first operand in the same buffer, and its layout.
pub(super) type Arrangement = Vec<(usize, Layout)>;

pub(super) fn uncopied(error: Error) -> String {
    format!("its operands could not be copied: {error}")
}

pub(super) fn packed(operand: &Operand) -> Layout {
    Layout { whole: operand.rect, stride: operand.rect.rows(), ..operand.data.layout }
}

/// Where the columns of an operand are in memory of this layout.
fn columns(operand: &Operand, layout: Layout) -> impl Iterator<Item = Range> + use<> {
    let Region { offset, column_bytes, columns, stride } = layout.region(operand.rect);
    let columns = if operand.rect.is_empty() { 0 } else { columns };
    (0..columns).map(move |col| offset + col * stride..offset + col * stride + column_bytes)
}

type Range = std::ops::Range<usize>;

impl Copies {
    pub fn take(
        stream: &mut Stream,
        work: &Work<dyn Body>,
        slabs: &[(&Buffer, Layout)],
    ) -> Result<Copies, String> {
        let needed = work.operands.bytes().saturating_mul(COPIES_AT_ONCE);
        if needed > 64 << 20 && needed > host::available_memory() {
            return Err(format!("its copies need {} of host memory", Bytes(needed)));
        }
        let take = |(operand, (buffer, layout)): (&Operand, &(&Buffer, Layout))| match operand
            .rect
            .is_empty()
        {
            true => Ok(Vec::new()),
            false => stream.download_region(buffer, layout.region(operand.rect)),
        };
        let copies = work.operands.0.iter().zip(slabs).map(take);
        copies.collect::<Result<_, _>>().map(Copies).map_err(uncopied)
    }

    /// What the CPU implementation makes of these.
    pub fn after_cpu_body(&self, work: &Work<dyn Body>) -> Result<Copies, String> {
        let stand_in = |(operand, values): (&Operand, &Vec<u8>)| {
            let storage = Storage::zeros_for_any_element(values.len());
            let data = Data::of_kind(None, packed(operand), storage, operand.data.kind);
            let start = data.host().map_err(|error| error.to_string())?;
            // SAFETY: the memory is new, and as long as `values`.
            unsafe { start.as_ptr().copy_from_nonoverlapping(values.as_ptr(), values.len()) };
            Ok(Operand { data, ..*operand })
        };
        let stand_ins = work.operands.0.iter().zip(&self.0).map(stand_in);
        let stand_ins: Vec<Operand> = stand_ins.collect::<Result<_, String>>()?;
        let views = HostViews::new(&stand_ins).map_err(|error| error.to_string())?;
        // SAFETY: the stand-ins have the operands' shapes and elements, and nothing else has them.
        let outcome = guarded(|| unsafe { work.body.run_on_cpu(0, views) });
        if let Some(reason) = EXCUSE.take() {
            return Err(reason.into());
        }
        (outcome.unwrap_or_else(|panic| Err(panic.describe())))
            .map_err(|cause| format!("its CPU implementation failed: {cause}"))?;
        let values = |operand: &Operand| {
            let start = operand.data.allocated_host().expect("allocated above");
            // SAFETY: the memory is initialised and this long, and the body has returned.
            unsafe { slice::from_raw_parts(start.as_ptr(), operand.bytes() as usize) }.to_vec()
        };
        Ok(Copies(stand_ins.iter().map(values).collect()))
    }

    /// The buffer that operand `first` is the first in: its operands' values, and zeros around them.
    pub fn laid_out(
        &self,
        operands: &Operands,
        arrangement: &Arrangement,
        first: usize,
    ) -> Vec<u8> {
        let layout = arrangement[first].1;
        let mut memory = vec![0; layout.bytes()];
        for index in (first..arrangement.len()).filter(|&index| arrangement[index].0 == first) {
            let mut rest = &self.0[index][..];
            for column in columns(&operands.0[index], layout) {
                let values = rest.split_off(..column.len()).expect("the copy has every column");
                memory[column].copy_from_slice(values);
            }
        }
        memory
    }

    /// Runs the OpenCL implementation again, on these values in new buffers.
    pub fn replay(
        &self,
        Subject { work, variant, .. }: &Subject<'_>,
        stream: &mut Stream,
        arrangement: Arrangement,
        recording: Recording,
    ) -> Result<Replay, String> {
        let (operands, mut buffers) = (work.operands.0.iter(), BTreeMap::new());
        for first in (0..arrangement.len()).filter(|&index| arrangement[index].0 == index) {
            let memory = self.laid_out(&work.operands, &arrangement, first);
            buffers.insert(first, stream.upload(&memory).map_err(uncopied)?);
        }
        let slabs =
            Vec::from_iter(arrangement.iter().map(|(first, layout)| (&buffers[first], *layout)));
        let views = DeviceViews { operands, slabs: slabs.iter() };
        let issue = |queue: &mut _| guarded(|| work.body.issue(*variant, queue, views));
        let (outcome, recording) = stream.queue().record(recording, issue);
        outcome.map_err(|panic| panic.describe())?.map_err(|error| error.to_string())?;
        let results = Copies::take(stream, work, &slabs)?;
        let serials = slabs.iter().map(|(buffer, _)| buffer.serial()).collect();
        Ok(Replay { recording, arrangement, serials, results })
    }
}

pub(super) struct Replay {
    pub recording: Recording,
    pub arrangement: Arrangement,
    /// Of each operand's buffer.
    pub serials: Vec<u64>,
    pub results: Copies,
}
