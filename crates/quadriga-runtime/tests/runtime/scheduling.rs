//! Schedulers, and what is learned of speeds.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use quadriga_runtime::{Offer, Runtime, RuntimeBuilder, Scheduler, TaskInfo, WorkerClass};

use crate::workers::{On, affine, device_statistics, hold, simulated, simulator};

fn start_order(builder: RuntimeBuilder) -> Vec<i32> {
    let runtime = builder.devices("cpu:1").build().unwrap();
    let order = Arc::new(Mutex::new(Vec::new()));
    let gate = hold(&runtime, &runtime.zeros(1));
    for priority in [1, 3, 2] {
        let order = order.clone();
        let task = runtime.task("note", ()).priority(priority);
        task.cpu(move |()| order.lock().unwrap().push(priority)).submit().unwrap();
    }
    drop(gate);
    drop(runtime);
    Arc::into_inner(order).unwrap().into_inner().unwrap()
}

#[test]
fn the_built_in_schedulers_heed_or_ignore_priorities() {
    for name in ["auto", "priority", "model"] {
        assert_eq!(start_order(Runtime::builder().scheduler(name)), [3, 2, 1]);
    }
    for name in ["eager", "steal"] {
        assert_eq!(start_order(Runtime::builder().scheduler(name)), [1, 3, 2]);
    }
}

/// Reverses priorities, and places by the task's name.
struct Contrary;

impl Scheduler for Contrary {
    fn place(&self, task: &TaskInfo<'_>, offers: &[Offer]) -> usize {
        match task.name {
            "affine" => offers.iter().position(|o| o.class == WorkerClass::Device(0)).unwrap(),
            "out of range" => 7,
            _ => panic!("no idea"),
        }
    }

    fn priority(&self, task: &TaskInfo<'_>) -> i32 {
        -task.priority
    }
}

#[test]
fn a_scheduler_of_ones_own_decides_and_its_mistakes_are_errors() {
    assert_eq!(start_order(Runtime::builder().custom_scheduler(Contrary)), [1, 2, 3]);
    let runtime =
        simulated("cpu:1,gpu", &[&simulator(1)]).custom_scheduler(Contrary).build().unwrap();
    affine(&runtime, On::Either, &runtime.zeros(1), 1, 1);
    runtime.wait_all().unwrap();
    assert_eq!(device_statistics(&runtime).tasks, 1);
    for (name, cause) in [("out of range", "offer 7 of 2"), ("other", "no idea")] {
        runtime.task(name, ()).cpu(|()| ()).opencl(|_, ()| Ok(())).submit().unwrap();
        assert!(runtime.wait_all().unwrap_err().to_string().contains(cause));
    }
}

/// Runs twenty tasks whose middle implementation is the fast one, and counts the slow runs.
fn slow_runs(builder: RuntimeBuilder, class: WorkerClass) -> u32 {
    let (runtime, count) = (builder.build().unwrap(), AtomicU32::new(0));
    let slow = || {
        count.fetch_add(1, SeqCst);
        std::thread::sleep(Duration::from_millis(100));
        Ok(())
    };
    let x = runtime.zeros::<u8>(1);
    let outcome = runtime.scope(|scope| {
        (0..20).try_for_each(|_| {
            let task = scope.task("choice", x.read_write()).on(class);
            let task = task.try_cpu(|_| slow()).cpu(|_| ()).try_cpu(|_| slow());
            task.opencl(|_, _| slow())
                .opencl(|_, _| Ok(()))
                .opencl(|_, _| slow())
                .submit()
                .map(drop)
        })
    });
    outcome.unwrap();
    count.into_inner()
}

#[test]
fn the_fastest_implementation_is_found_and_remembered_by_the_next_run() {
    for class in [WorkerClass::Cores, WorkerClass::Devices] {
        let cache = tempfile::tempdir().unwrap();
        let builder = simulated("cpu:1,gpu", &[&simulator(2)]).cache_dir(cache.path());
        // Each slow one runs once to warm up and once to be timed.
        assert_eq!(slow_runs(builder.clone(), class), 4);
        assert_eq!(slow_runs(builder.clone(), class), 0);
        let file = cache.path().join("models.json");
        let text = std::fs::read(&file).unwrap();
        std::fs::write(&file, &text[..text.len() / 2]).unwrap();
        assert_eq!(slow_runs(builder, class), 4);
    }
}

#[test]
fn measurement_overrules_the_prior() {
    let runtime = simulated("cpu:1,gpu", &[&simulator(3)]).build().unwrap();
    for _ in 0..10 {
        let task = runtime.task("slow on the device", ()).flops(1e7).cpu(|()| ());
        let slow = |_: &mut _, ()| {
            std::thread::sleep(Duration::from_millis(20));
            Ok(())
        };
        runtime.wait(&task.opencl(slow).submit().unwrap()).unwrap();
    }
    assert_eq!(device_statistics(&runtime).tasks, 2);
}

/// Records how long it is predicted to take for a task's inputs to reach the device.
struct Spy(Arc<Mutex<Duration>>);

impl Scheduler for Spy {
    fn place(&self, _: &TaskInfo<'_>, offers: &[Offer]) -> usize {
        *self.0.lock().unwrap() = offers[1].inputs_in;
        1
    }
}

#[test]
fn the_transfer_rate_is_learned_and_saved() {
    let cache = tempfile::tempdir().unwrap();
    let predicted = || {
        let seen = Arc::default();
        let builder = simulated("cpu:1,gpu", &[&simulator(4)]).cache_dir(cache.path());
        let runtime = builder.custom_scheduler(Spy(Arc::clone(&seen))).build().unwrap();
        let x = runtime.register(vec![1u8; 15_000_000]);
        runtime.task("read", x.read()).cpu(|_| ()).opencl(|_, _| Ok(())).submit().unwrap();
        *seen.lock().unwrap()
    };
    let prior = predicted();
    assert!(prior.abs_diff(Duration::from_micros(1020)) < Duration::from_micros(1));
    assert_ne!(predicted(), prior);
}

#[test]
fn a_slow_device_is_not_started_for_a_short_run() {
    // The simulated device is faster than one core and slower than all of these.
    let runtime = simulated("cpu:32,gpu", &[&simulator(5)]).build().unwrap();
    let task = runtime.task("short", ()).flops(1e9).cpu(|()| ()).opencl(|_, ()| Ok(()));
    runtime.wait(&task.submit().unwrap()).unwrap();
    assert_eq!(device_statistics(&runtime).tasks, 0);
}

#[test]
fn an_implementation_that_fails_its_trial_makes_way_for_another() {
    let runtime = simulated("cpu:1", &[]).build().unwrap();
    let succeeded = (0..6).map(|_| {
        let task = runtime.task("choice", ()).try_cpu(|()| Err("no")).cpu(|()| ());
        runtime.wait(&task.submit().unwrap()).is_ok()
    });
    assert_eq!(succeeded.collect::<Vec<_>>(), [false, true, true, true, true, true]);
}
