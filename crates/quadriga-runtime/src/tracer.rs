//! Feeds the trace, if one is wanted. Its lanes are the cores, then each device's queues.

use std::path::Path;
use std::time::Instant;

use quadriga_trace::{Lane, LaneKind, Recorder};

use crate::device::{COMPUTE_LANES, Device, LANES};
use crate::task::Task;

#[derive(Default)]
pub(crate) struct Tracer {
    recorder: Option<Recorder>,
    cores: usize,
}

impl Tracer {
    pub fn create(path: &Path, cores: usize, devices: &[Device]) -> std::io::Result<Tracer> {
        let worker = |name| Lane { name, kind: LaneKind::Worker };
        let mut lanes: Vec<Lane> = (0..cores).map(|core| worker(format!("cpu {core}"))).collect();
        for name in devices.iter().map(Device::label) {
            lanes.extend((0..COMPUTE_LANES).map(|queue| worker(format!("{name}, queue {queue}"))));
            let transfers =
                |way| Lane { name: format!("{name}, {way}"), kind: LaneKind::Transfers };
            lanes.extend(["uploads", "downloads"].map(transfers));
        }
        Ok(Tracer { recorder: Some(Recorder::create(path, lanes)?), cores })
    }

    pub fn recorder(&self) -> Option<&Recorder> {
        self.recorder.as_ref()
    }

    /// The trace's lane for one of a device's.
    pub fn lane(&self, device: usize, lane: usize) -> usize {
        self.cores + device * LANES + lane
    }

    pub fn task(&self, lane: usize, task: &Task, start: Instant, end: Instant) {
        if let Some(recorder) = &self.recorder {
            let failed = task.links.is_poisoned();
            recorder.task(lane, task.sequence, &task.spec.name, start, end, failed);
        }
    }

    pub fn flush(&self) {
        self.recorder.iter().for_each(Recorder::flush);
    }
}
