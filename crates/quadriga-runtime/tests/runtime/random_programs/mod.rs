//! Seeded programs that use every mode, against the same steps on plain arrays. Each step gives the
//! sequential result or the right error, and none hangs.

mod author;
mod bodies;
mod oracle;
mod performance;
mod script;

use quadriga_opencl::simulated::Failure;
use quadriga_runtime::Runtime;

use self::author::{Style, compose};
use self::performance::{Stage, perform};
use crate::workers::{
    On, SCHEDULERS, cores, crash_after, device_statistics, on_each_device, simulated, simulator,
};

/// Holds four operands of 6 x 6.
const TINY_MEMORY: u64 = 4 * 36 * 4;
const MEMORIES: [u64; 3] = [TINY_MEMORY, 5 * TINY_MEMORY, u64::MAX];
const ANYWHERE: &[On] = &[On::Cpu, On::Device, On::Either];

/// `QUADRIGA_TEST_SEEDS`, such as `0..50000`, chooses the programs of a long run.
fn seeds(count: u64) -> impl Iterator<Item = u64> {
    let chosen = std::env::var("QUADRIGA_TEST_SEEDS").map(|text| {
        let (first, end) = text.split_once("..").unwrap();
        first.parse().unwrap()..end.parse().unwrap()
    });
    // The output of a test that fails or is stopped ends with its seed.
    chosen.unwrap_or(0..count).inspect(|seed| println!("seed {seed}"))
}

/// Runs the program of each seed. Together they must leave enough unpoisoned to prove something.
fn for_seeds(count: u64, mut run: impl FnMut(u64) -> usize) {
    let compared: Vec<usize> = seeds(count).map(&mut run).collect();
    let total: usize = compared.iter().sum();
    assert!(compared.len() < 20 || total > 50 * compared.len(), "{total} values were compared");
}

/// The first of `workers` must not fail. Returns how many values were compared.
fn run(
    seed: u64,
    runtime: &Runtime,
    (workers, memory): (&[On], u64),
    fault: Option<&'static str>,
) -> usize {
    // The period is prime, so that it meets every choice of devices, memory and scheduler.
    let style = if seed % 11 == 10 { Style::FineGrained } else { Style::Short };
    let script = compose(seed, style, workers, memory);
    perform(&script, Stage { runtime, reliable: workers[0], fault })
}

#[test]
fn on_the_cores() {
    for runtime in [cores(1), cores(4)] {
        for_seeds(110, |seed| run(seed, &runtime, (&[On::Cpu], u64::MAX), None));
    }
}

#[test]
fn on_the_test_device() {
    for (list, workers) in [("opencl:0", &[On::Device][..]), ("cpu:2,opencl:0", ANYWHERE)] {
        for memory in [TINY_MEMORY, u64::MAX] {
            let [real, _] = on_each_device(list);
            let runtime = real.device_memory(memory).build().unwrap();
            for_seeds(20, |seed| run(seed, &runtime, (workers, memory), None));
            assert_eq!(device_statistics(&runtime).evictions > 0, memory == TINY_MEMORY);
        }
    }
}

#[test]
fn on_simulated_devices_that_run_late_and_out_of_order() {
    for_seeds(300, |seed| {
        let devices = [simulator(seed), simulator(!seed)];
        let (list, workers) = match seed % 4 {
            0 => ("opencl:0", &[On::Device][..]),
            1 => ("gpu", &[On::Device][..]),
            2 => ("cpu:2,opencl:0", ANYWHERE),
            _ => ("cpu:2,gpu", ANYWHERE),
        };
        let memory = MEMORIES[seed as usize % 3];
        let builder = simulated(list, &devices.each_ref())
            .device_memory(memory)
            .scheduler(SCHEDULERS[seed as usize % 5]);
        let compared = run(seed, &builder.build().unwrap(), (workers, memory), None);
        for device in devices {
            assert_eq!(device.violations(), [""; 0]);
            // Beside the cap there is only the byte that empty operands point at.
            let counts = device.counts();
            assert!(counts.peak_bytes.saturating_sub(1) <= memory, "{counts:?}");
        }
        compared
    });
}

#[test]
fn a_failing_device_gives_errors_and_never_a_wrong_value() {
    for_seeds(300, |seed| {
        let devices = [simulator(seed), simulator(!seed)];
        let successes = seed / 8 % 41;
        // The first allocation is part of opening the device.
        let no_memory = if successes == 0 { "is out of memory" } else { "could not allocate" };
        let (failure, word) = [
            (Some(Failure::Allocation), no_memory),
            (Some(Failure::Launch), "clEnqueueNDRangeKernel"),
            (Some(Failure::Transfer), "Simulated GPU failed"),
            (None, "Simulated GPU failed"),
        ][seed as usize / 2 % 4];
        match failure {
            Some(failure) => devices[0].fail_next(failure, successes),
            None => crash_after(&devices[0], successes),
        }
        // Every task has some worker left.
        let (list, workers) = match seed % 2 {
            0 => ("cpu:2,gpu", ANYWHERE),
            _ => ("cpu:2,opencl:0", &[On::Cpu, On::Either, On::Either][..]),
        };
        let memory = MEMORIES[seed as usize % 3];
        let builder = simulated(list, &devices.each_ref())
            .device_memory(memory)
            .scheduler(SCHEDULERS[seed as usize % 5]);
        let compared = run(seed, &builder.build().unwrap(), (workers, memory), Some(word));
        assert!(devices.iter().all(|device| device.violations().is_empty()));
        compared
    });
}
