//! Faults that users have met in other runtimes.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use quadriga_runtime::{Error, Runtime};

use crate::workers::{On, SCHEDULERS, affine, cores, device_statistics, kernel, on_each_device};

const MIB: usize = 1 << 20;

#[test]
fn tasks_that_become_ready_late_are_not_lost() {
    let mixes =
        ["cpu:1", "cpu:2", "opencl:0", "cpu:2,opencl:0"].into_iter().flat_map(on_each_device);
    for builder in mixes.flat_map(|mix| SCHEDULERS.map(|name| mix.clone().scheduler(name))) {
        let runtime = builder.build().unwrap();
        for len in [1, 5000] {
            let x = runtime.zeros(len);
            (0..40).for_each(|_| affine(&runtime, On::Either, &x, 2, 1));
            assert_eq!(x.to_vec().unwrap(), vec![1_099_511_627_775; len]);
        }
    }
}

#[test]
fn operands_do_not_evict_each_other_for_ever() {
    let len = MIB / 4;
    for builder in on_each_device("opencl:0") {
        let runtime = builder.device_memory(3 * MIB as u64).build().unwrap();
        let mut expected: Vec<u32> = (0..8).collect();
        let whole = runtime.register(expected.iter().flat_map(|&t| vec![t; len]).collect());
        let tiles = whole.chunks(len).unwrap();
        for t in (0..50).flat_map(|_| 0..8) {
            expected[t] = expected[t].wrapping_add(expected[(t + 1) % 8]);
            let add = kernel("add");
            runtime
                .task("add", (tiles[(t + 1) % 8].read(), tiles[t].read_write()))
                .opencl(move |queue, (x, y)| queue.launch(&add, len, (x, y)))
                .submit()
                .unwrap();
        }
        for (tile, expected) in tiles.iter().zip(expected) {
            assert!(tile.view(|tile| tile.iter().all(|&value| value == expected)).unwrap());
        }
        let device = device_statistics(&runtime);
        assert_eq!(device.tasks, 400);
        assert!(device.evictions >= 200, "{device:?}");
    }
}

#[test]
fn an_impossible_allocation_is_refused_with_both_sizes() {
    for builder in on_each_device("opencl:0") {
        let runtime = builder.device_memory(3 * MIB as u64).build().unwrap();
        let large = runtime.zeros::<u32>(MIB);
        let error =
            runtime.task("update", large.write()).opencl(|_, _| Ok(())).submit().unwrap_err();
        assert!(matches!(error, Error::DoesNotFit { .. }));
        let message = error.to_string();
        assert!(message.contains("\"update\" needs 4.0 MiB"), "{message}");
        assert!(message.contains("capped at 3.0 MiB"), "{message}");

        let small = runtime.zeros(2);
        affine(&runtime, On::Device, &small, 1, 7);
        assert_eq!(small.to_vec().unwrap(), [7, 7]);
    }
}

#[test]
fn a_parent_and_its_parts_stay_coherent() {
    for builder in on_each_device("cpu:2,opencl:0") {
        let runtime = builder.build().unwrap();
        for repeat in [1, 1001] {
            let repeated = |values: &[u64]| values.iter().flat_map(|&v| vec![v; repeat]).collect();
            let whole = runtime.register(repeated(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]));
            let parts = whole.partition(&[4 * repeat, 3 * repeat, 3 * repeat]).unwrap();
            affine(&runtime, On::Cpu, &parts[0], 1, 100);
            affine(&runtime, On::Device, &parts[1], 1, 200);
            affine(&runtime, On::Cpu, &parts[2], 1, 300);
            affine(&runtime, On::Device, &whole, 2, 0);
            parts.iter().for_each(|part| affine(&runtime, On::Cpu, part, 1, 1));
            let expected: Vec<u64> = repeated(&[201, 203, 205, 207, 409, 411, 413, 615, 617, 619]);
            assert_eq!(whole.to_vec().unwrap(), expected);
        }
    }
}

/// Runs itself again as a child, whose `main` returns with the runtime alive and, in every other
/// run, with kernels still being compiled and run.
#[test]
fn a_runtime_in_a_static_does_not_crash_at_exit() {
    const ROLE: &str = "QUADRIGA_TEST_EXIT_RUN";
    if let Ok(run) = std::env::var(ROLE) {
        static RUNTIME: OnceLock<Runtime> = OnceLock::new();
        let [real, _] = on_each_device("cpu:1,opencl:0");
        let runtime = RUNTIME.get_or_init(|| real.build().unwrap());
        let x = runtime.zeros(1000);
        affine(runtime, On::Device, &x, 1, 1);
        assert_eq!(x.to_vec().unwrap(), [1; 1000]);
        if run.parse::<u32>().unwrap() % 2 == 1 {
            (0..200).for_each(|_| affine(runtime, On::Device, &x.slice(..999).unwrap(), 1, 1));
        }
        return;
    }
    // Not while another test starts the loader, which cuts the list of drivers for that time.
    quadriga_opencl::test_device();
    for run in 0..20 {
        let child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "cases::a_runtime_in_a_static_does_not_crash_at_exit"])
            .env(ROLE, run.to_string())
            .env("POCL_KERNEL_CACHE", if run % 10 == 1 { "0" } else { "1" })
            .output()
            .unwrap();
        assert!(child.status.success(), "{child:?}");
        assert!(String::from_utf8_lossy(&child.stdout).contains("1 passed"));
    }
}

#[test]
fn dropping_the_runtime_runs_what_is_queued() {
    let runtime = cores(2);
    let (x, ran) = (runtime.zeros::<u32>(1), Arc::new(AtomicU32::new(0)));
    for _ in 0..100 {
        let ran = ran.clone();
        let increment = move |x: &mut [u32]| {
            std::thread::sleep(Duration::from_micros(200));
            x[0] += 1;
            ran.fetch_add(1, Ordering::Relaxed);
        };
        runtime.task("increment", x.read_write()).cpu(increment).submit().unwrap();
    }
    drop(runtime);
    assert_eq!(ran.load(Ordering::Relaxed), 100);
    assert_eq!(x.to_vec().unwrap(), [100]);

    for builder in on_each_device("opencl:0") {
        let runtime = builder.build().unwrap();
        let x = runtime.zeros(5000);
        (0..100).for_each(|_| affine(&runtime, On::Device, &x, 1, 1));
        drop(runtime);
        assert_eq!(x.to_vec().unwrap(), [100; 5000]);
    }
}
