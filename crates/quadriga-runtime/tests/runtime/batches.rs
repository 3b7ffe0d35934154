//! What the runtime asks of a driver that starts nothing until it is flushed.

use std::time::{Duration, Instant};

use quadriga_opencl::simulated::Simulator;

use crate::workers::{On, affine, hold, kernel, simulated, simulator};

fn wait_for_launches(simulator: &Simulator, count: u64) {
    let started = Instant::now();
    while simulator.counts().launches < count {
        assert!(started.elapsed() < Duration::from_secs(20), "{:?}", simulator.counts());
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_chain_is_issued_without_a_trip_to_the_host_and_flushed_once() {
    let simulator = simulator(1);
    let runtime = simulated("cpu:1,gpu", &[&simulator]).build().unwrap();
    let x = runtime.register(vec![0u64; 4]);
    let gate = hold(&runtime, &x);
    (0..100).for_each(|_| affine(&runtime, On::Device, &x, 1, 1));

    // Nothing can finish, so each task can only have followed an issued one.
    simulator.pause();
    drop(gate);
    wait_for_launches(&simulator, 100);
    simulator.resume();
    runtime.wait_all().unwrap();

    // One flush for the upload, and one flush and one marker for the hundred kernels.
    let counts = simulator.counts();
    assert_eq!((counts.flushes, counts.markers, counts.uploads), (2, 1, 1));
    assert_eq!(x.to_vec().unwrap(), [100; 4]);
    let counts = simulator.counts();
    assert_eq!((counts.flushes, counts.downloads), (3, 1));
    assert_eq!(simulator.violations(), [""; 0]);
}

#[test]
fn independent_long_tasks_use_several_queues() {
    let simulator = simulator(2);
    let runtime = simulated("gpu", &[&simulator]).build().unwrap();
    let parts = runtime.zeros::<u64>(3).chunks(1).unwrap();
    simulator.pause();
    for part in &parts {
        let affine = kernel("affine");
        runtime
            .task("long", part.read_write())
            .opencl(move |queue, x| queue.launch(&affine, 1, (x.with_offset(), 1u64, 5u64)))
            .flops(1e12)
            .submit()
            .unwrap();
    }
    wait_for_launches(&simulator, 3);
    simulator.resume();
    assert!(parts.iter().all(|part| part.to_vec().unwrap() == [5]));
    assert_eq!(simulator.counts().queues_used, 3);
}

#[test]
fn partitioning_resident_data_moves_nothing() {
    let simulator = simulator(3);
    let runtime = simulated("gpu", &[&simulator]).build().unwrap();
    let whole = runtime.register(vec![1u64; 1000]);
    affine(&runtime, On::Device, &whole, 2, 0);
    whole.chunks(300).unwrap().iter().for_each(|part| affine(&runtime, On::Device, part, 1, 1));
    affine(&runtime, On::Device, &whole, 2, 0);
    assert_eq!(whole.to_vec().unwrap(), [6; 1000]);
    let counts = simulator.counts();
    assert_eq!((counts.uploads, counts.copies, counts.downloads), (1, 0, 1));
    assert_eq!(runtime.statistics().bytes_moved, 16_000);
}

#[test]
fn zeros_are_not_uploaded_and_dropped_handles_leave_their_buffers() {
    let simulator = simulator(4);
    let runtime = simulated("gpu", &[&simulator]).build().unwrap();
    for _ in 0..50 {
        let x = runtime.zeros(1000);
        affine(&runtime, On::Device, &x, 3, 1);
        assert_eq!(x.to_vec().unwrap(), [1; 1000]);
    }
    let counts = simulator.counts();
    assert_eq!(counts.uploads, 0);
    assert!(counts.buffers_created < 10, "{counts:?}");
}

#[test]
fn a_task_runs_where_it_would_finish_first() {
    let simulator = simulator(5);
    let runtime = simulated("cpu:1,gpu", &[&simulator]).build().unwrap();
    let x = runtime.register(vec![0u64; 4]);
    let submit = |name: &'static str, flops| {
        let task = runtime.task(name, x.read_write()).flops(flops);
        task.cpu(|_| ()).opencl(|_, _| Ok(())).submit().unwrap();
        runtime.wait_all().unwrap();
        runtime.statistics().workers.iter().map(|worker| worker.tasks).collect::<Vec<_>>()
    };
    assert_eq!(submit("small", 10.0), [1, 0]);
    assert_eq!(submit("large", 1e11), [1, 1]);
    assert_eq!(submit("small, but its data is on the device now", 10.0), [1, 2]);
}
