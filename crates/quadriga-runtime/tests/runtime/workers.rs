//! Runtimes on each kind of worker, and small tasks that can be pinned to one.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, mpsc};

use quadriga_opencl::simulated::Simulator;
use quadriga_opencl::{Kernel, Program, test_device};
use quadriga_runtime::{
    Runtime, RuntimeBuilder, Vector, WorkerKind, WorkerStatistics, choose_among,
};

static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    Program::from_source("kernels.cl", include_str!("kernels.cl")).load().unwrap()
});

pub fn kernel(name: &str) -> Kernel {
    // SAFETY: each is launched over the size of its operands.
    unsafe { PROGRAM.kernel(name) }
}

pub fn simulator(seed: u64) -> Simulator {
    let simulator = Simulator::new(seed);
    simulator.define("affine", |call| {
        let [offset, scale, shift] = [1, 2, 3].map(|index| call.value::<u64>(index));
        for i in (offset as usize..).take(call.global()[0]) {
            call.store(0, i, call.load::<u64>(0, i).wrapping_mul(scale).wrapping_add(shift));
        }
        Ok(())
    });
    simulator.define("add", |call| {
        for i in 0..call.global()[0] {
            call.store(1, i, call.load::<u32>(1, i).wrapping_add(call.load(0, i)));
        }
        Ok(())
    });
    crash_after(&simulator, u64::MAX);
    // Of u32 only, and always a sum.
    simulator.define("merge_into", |call| {
        let [part, part_stride, total, stride] =
            [1, 2, 4, 5].map(|i| call.value::<u64>(i) as usize);
        for j in 0..call.global()[1] {
            for i in 0..call.global()[0] {
                let (at, part) = (total + i + j * stride, call.load(0, part + i + j * part_stride));
                call.store(3, at, call.load::<u32>(3, at).wrapping_add(part));
            }
        }
        Ok(())
    });
    simulator.define("crash", |_| Err(()));
    simulator
}

/// Has `mix_in` fault while it runs, after so many good launches.
pub fn crash_after(simulator: &Simulator, launches: u64) {
    let count = AtomicU64::new(0);
    simulator.define("mix_in", move |call| {
        let [source_offset, source_stride, rows, cols, offset, stride] =
            [1, 2, 3, 4, 6, 7].map(|index| call.value::<u64>(index) as usize);
        let [keep, salt] = [8, 9].map(|index| call.value::<u32>(index));
        for j in 0..call.global()[1] {
            for i in 0..call.global()[0] {
                let at = offset + i + j * stride;
                let source = call.load(0, source_offset + i % rows + j % cols * source_stride);
                call.store(5, at, mixed(call.load(5, at), keep, salt, source));
            }
        }
        if count.fetch_add(1, Ordering::Relaxed) == launches { Err(()) } else { Ok(()) }
    });
}

pub fn mixed(target: u32, keep: u32, salt: u32, source: u32) -> u32 {
    target.wrapping_mul(keep).wrapping_add(salt).wrapping_add(source)
}

pub fn cores(count: usize) -> Runtime {
    Runtime::builder().devices(format!("cpu:{count}")).build().unwrap()
}

/// `list` chooses among two cores and these devices.
pub fn simulated(list: &str, simulators: &[&Simulator]) -> RuntimeBuilder {
    let devices = simulators.iter().map(|simulator| simulator.device()).collect();
    choose_among(Runtime::builder().devices(list), devices)
}

pub const SCHEDULERS: [&str; 5] = ["auto", "eager", "steal", "priority", "model"];

/// The test device and then a simulated one, each as `opencl:0`.
pub fn on_each_device(list: &str) -> [RuntimeBuilder; 2] {
    let real = choose_among(Runtime::builder().devices(list), vec![test_device()]);
    [real, simulated(list, &[&simulator(1)])]
}

pub fn device_statistics(runtime: &Runtime) -> WorkerStatistics {
    let mut workers = runtime.statistics().workers.into_iter();
    workers.find(|worker| worker.kind != WorkerKind::Core).unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum On {
    Cpu,
    Device,
    Either,
}

/// Submits a task with the bodies that `$on` allows.
macro_rules! submit_on {
    ($on:expr, $task:expr, $cpu:expr, $opencl:expr) => {
        match $on {
            $crate::workers::On::Cpu => $task.cpu($cpu).submit(),
            $crate::workers::On::Device => $task.opencl($opencl).submit(),
            $crate::workers::On::Either => $task.cpu($cpu).opencl($opencl).submit(),
        }
    };
}
pub(crate) use submit_on;

/// x ← scale · x + shift.
pub fn affine(runtime: &Runtime, on: On, x: &Vector<u64>, scale: u64, shift: u64) {
    let affine = kernel("affine");
    submit_on!(
        on,
        runtime.task("affine", x.read_write()),
        move |x| x.iter_mut().for_each(|x| *x = x.wrapping_mul(scale).wrapping_add(shift)),
        move |queue, x| queue.launch(&affine, x.len(), (x.with_offset(), scale, shift))
    )
    .unwrap();
}

/// Keeps a core, and later users of `x`, waiting until the result is dropped.
pub fn hold(runtime: &Runtime, x: &Vector<u64>) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    let (start, started) = mpsc::channel();
    let body = move |_: &mut [u64]| {
        start.send(()).unwrap();
        released.recv().unwrap_err();
    };
    runtime.task("hold", x.read_write()).cpu(body).submit().unwrap();
    started.recv().unwrap();
    release
}
