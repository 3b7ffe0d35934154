//! A driver that takes every liberty that OpenCL allows, for tests.
//!
//! Nothing starts until it is flushed. Flushed commands run late, only inside polls and waits, a
//! few at a time, in a seeded random interleaving of the queues that obeys only their order and
//! their event waits. Transfers touch host memory when they run, new buffers hold garbage, and a
//! freed buffer's handle goes to the next one. So a missing flush or wait, which the usual drivers
//! hide, gives an error or a wrong result.

mod call;
mod driver;
mod machine;
mod signatures;

use std::sync::Arc;

pub use call::Call;
use driver::Simulated;

use crate::driver::WithCourier;
use crate::{Device, DeviceInfo, DeviceKind};

/// One simulated GPU. It has no threads; clones share the device.
#[derive(Clone)]
pub struct Simulator {
    driver: Arc<Simulated>,
    info: DeviceInfo,
}

/// What the driver has been asked to do so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// Calls of `clFlush`.
    pub flushes: u64,
    /// Markers enqueued.
    pub markers: u64,
    /// Waits of one queue for another's marker.
    pub barriers: u64,
    /// Kernels enqueued.
    pub launches: u64,
    /// Calls of `clSetKernelArg`.
    pub arguments_set: u64,
    /// Writes enqueued.
    pub uploads: u64,
    /// Reads enqueued.
    pub downloads: u64,
    /// The bytes of the writes.
    pub uploaded_bytes: u64,
    /// The bytes of the reads.
    pub downloaded_bytes: u64,
    /// Copies enqueued within the device.
    pub copies: u64,
    /// Programs built from source.
    pub builds: u64,
    /// Programs loaded from a binary.
    pub loads: u64,
    /// Programs and kernel objects that are alive.
    pub live_code_objects: u64,
    /// Device buffers created. Pinned ones do not count.
    pub buffers_created: u64,
    /// The bytes of the device buffers that are alive.
    pub live_bytes: u64,
    /// The most that `live_bytes` has been.
    pub peak_bytes: u64,
    /// The bytes of the pinned buffers that are alive.
    pub pinned_bytes: u64,
    /// Waits by the host for something that was not complete.
    pub host_waits: u64,
    /// Queues that ran a kernel.
    pub queues_used: u64,
}

/// A way for the device to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    /// Creating a device buffer finds no memory.
    Allocation,
    /// A launch is refused when it is enqueued. The device lives on.
    Launch,
    /// A read or write is accepted, and is a device fault when it runs.
    Transfer,
}

impl Simulator {
    /// A device with f64 and 4 GiB of memory, of which a buffer may take a quarter.
    pub fn new(seed: u64) -> Simulator {
        let info = DeviceInfo {
            name: "Simulated GPU".into(),
            platform: "Quadriga simulator".into(),
            vendor: "Quadriga".into(),
            driver_version: env!("CARGO_PKG_VERSION").into(),
            version: "OpenCL 1.2".into(),
            kind: DeviceKind::Gpu,
            compute_units: 16,
            clock_mhz: 1000,
            global_memory: 4 << 30,
            max_buffer: 1 << 30,
            local_memory: 48 << 10,
            constant_memory: 64 << 10,
            max_work_group: signatures::MAX_GROUP,
            max_work_items: [signatures::MAX_GROUP, signatures::MAX_GROUP, 64],
            has_f64: true,
            has_f32_subnormals: true,
            has_f32_rounded_division: true,
            max_parameter_bytes: 1024,
            nvidia_capability: None,
        };
        Simulator { driver: Arc::new(Simulated::new(seed, info.global_memory)), info }
    }

    /// Takes double precision away.
    pub fn without_f64(mut self) -> Self {
        self.info.has_f64 = false;
        self
    }

    /// Sets the device's memory and its largest buffer, in bytes.
    pub fn with_memory(mut self, global: u64, max_buffer: u64) -> Self {
        (self.info.global_memory, self.info.max_buffer) = (global, max_buffer);
        self.driver.state.lock().capacity = global;
        self
    }

    /// The device, to open a context on.
    pub fn device(&self) -> Device {
        Device { driver: self.driver.clone(), info: Arc::new(self.info.clone()) }
    }

    /// The device as NVIDIA's are driven: long runs of launches go through a second thread.
    pub fn device_with_courier(&self) -> Device {
        Device { driver: Arc::new(WithCourier::new(self.driver.clone())), ..self.device() }
    }

    /// Says what the kernels called `name` do. Their signatures are read from their programs,
    /// whose declarations must be free of macros.
    ///
    /// The body runs once for each launch, and must not call the simulator. If it returns an
    /// error, the device faults: polls, waits and later commands fail.
    pub fn define(
        &self,
        name: &str,
        body: impl Fn(&mut Call) -> Result<(), ()> + Send + Sync + 'static,
    ) {
        self.driver.state.lock().machine.bodies.insert(name.into(), Arc::new(body));
    }

    /// What the driver has been asked to do so far.
    pub fn counts(&self) -> Counts {
        self.driver.state.lock().machine.counts
    }

    /// The rules that were broken, such as by watching an unflushed event or reaching outside a
    /// buffer. Where a real driver might hang, this one returns an error.
    pub fn violations(&self) -> Vec<String> {
        self.driver.state.lock().machine.violations.clone()
    }

    /// Stops the device: polls say "not yet", and waits sleep until [`resume`](Self::resume).
    pub fn pause(&self) {
        self.driver.state.lock().is_paused = true;
    }

    /// Keeps launches of the kernels called `name` from ending until [`resume`](Self::resume).
    /// Whatever does not wait for them goes on.
    pub fn pause_at(&self, name: &str) {
        self.driver.state.lock().machine.paused_kernel = Some(name.into());
    }

    /// Lets the device run again.
    pub fn resume(&self) {
        self.driver.state.lock().machine.paused_kernel = None;
        self.driver.state.lock().is_paused = false;
        self.driver.resumed.notify_all();
    }

    /// Lets `after` calls of a kind succeed, and makes the next fail, once.
    pub fn fail_next(&self, what: Failure, after: u64) {
        self.driver.state.lock().failures.insert(what, after);
    }
}
