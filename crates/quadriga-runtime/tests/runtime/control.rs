//! Explicit order, waiting, callbacks, scopes, throttling and the watchdog.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc;
use std::time::Duration;

use quadriga_core::MatrixViewMut;
use quadriga_runtime::{Error, Runtime};

use crate::workers::{On, affine, cores, hold, kernel, on_each_device, simulated, simulator};

#[test]
fn a_task_told_to_follow_another_waits_for_its_end_and_shares_its_fate() {
    let simulator = simulator(1);
    let runtime = simulated("cpu:1,gpu", &[&simulator]).build().unwrap();
    let (x, affine) = (runtime.zeros::<u64>(1), kernel("affine"));
    simulator.pause();
    let first = runtime.task("first", x.write());
    let first =
        first.opencl(move |queue, x| queue.launch(&affine, 1, (x.with_offset(), 0u64, 1u64)));
    let first = first.submit().unwrap();
    let second = runtime.task("second", ()).after(&first).opencl(|_, ()| Ok(())).submit().unwrap();
    std::thread::sleep(Duration::from_millis(20));
    assert!(!first.is_done() && !second.is_done());
    simulator.resume();
    runtime.wait(&second).unwrap();
    assert!(first.is_done());

    let broken = runtime.task("broken", ()).try_cpu(|()| Err("no")).submit().unwrap();
    let follower = runtime.task("follower", ()).after(&broken).cpu(|()| std::process::abort());
    let error = runtime.wait(&follower.submit().unwrap()).unwrap_err();
    assert!(error.to_string().contains("\"broken\""));
    assert!(cores(1).wait(&first).is_err());
}

#[test]
fn waiting_for_one_handle_ignores_other_work_and_moves_nothing() {
    let simulator = simulator(2);
    let runtime = simulated("cpu:1,gpu", &[&simulator]).build().unwrap();
    let (x, _gate) = (runtime.zeros(4), hold(&runtime, &runtime.zeros(1)));
    affine(&runtime, On::Device, &x, 1, 1);
    x.wait().unwrap();
    assert_eq!(runtime.statistics().workers[1].tasks, 1);
    assert_eq!(simulator.counts().downloads, 0);
}

#[test]
fn callbacks_hear_of_success_failure_and_skipping_before_a_wait_returns() {
    let runtime = cores(2);
    let (x, (tell, told)) = (runtime.zeros::<u8>(1), mpsc::channel());
    for outcome in [Ok(()), Err("no"), Ok(())] {
        let tell = tell.clone();
        let task = runtime.task("step", x.read_write()).try_cpu(move |_| outcome);
        task.on_done(move |result| tell.send(result.is_ok()).unwrap()).submit().unwrap();
    }
    assert!(x.wait().is_err());
    assert_eq!(told.try_iter().collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn a_scope_returns_borrowed_memory_with_what_devices_wrote() {
    for builder in on_each_device("cpu:1,opencl:0") {
        let runtime = builder.build().unwrap();
        let (mut values, mut grid, steps) = (vec![1u64; 5000], [1u64; 6], [10, 20]);
        let escaped = runtime.scope(|scope| {
            let (x, steps) = (scope.borrow_mut(&mut values), scope.borrow(&steps));
            let corner = scope.borrow_matrix_mut(MatrixViewMut::new(&mut grid, 2, 2, 3).unwrap());
            let add = scope.task("add", (steps.read(), x.read_write()));
            add.cpu(|(steps, x)| x[0] += steps[1]).submit()?;
            affine(&runtime, On::Device, &x, 2, 0);
            affine(&runtime, On::Device, &corner.column(1)?, 1, 4);
            let refusal = scope.task("write", steps.write()).cpu(|_| ()).submit().unwrap_err();
            assert!(refusal.to_string().contains("only for reading"));
            assert!(steps.view_mut(|_| ()).is_err());
            Ok(x)
        });
        assert_eq!((values[0], values[4999], grid), (42, 2, [1, 1, 1, 5, 5, 1]));
        let escaped = escaped.unwrap();
        assert!(escaped.to_vec().unwrap_err().to_string().contains("scope that has ended"));
        assert!(runtime.task("late", escaped.read()).cpu(|_| ()).submit().is_err());
    }
}

#[test]
fn a_scope_waits_for_its_tasks_even_when_it_panics_and_reports_their_failure() {
    let (runtime, ran) = (cores(1), AtomicU64::new(0));
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        runtime.scope::<()>(|scope| {
            let slow = |()| {
                std::thread::sleep(Duration::from_millis(30));
                ran.store(1, SeqCst);
            };
            scope.task("slow", ()).cpu(slow).submit()?;
            panic!("early");
        })
    }));
    assert!(panicked.is_err() && ran.load(SeqCst) == 1);
    let failed = runtime.scope(|scope| scope.task("bad", ()).try_cpu(|()| Err("no")).submit());
    assert!(matches!(failed, Err(Error::TaskFailed { .. })));
}

#[test]
fn a_submitter_far_ahead_of_the_workers_is_held_back() {
    let (runtime, submitted) = (cores(1), AtomicU64::new(0));
    let x = runtime.zeros(1);
    let gate = hold(&runtime, &x);
    std::thread::scope(|threads| {
        threads.spawn(|| {
            for _ in 0..200_000 {
                affine(&runtime, On::Cpu, &x, 1, 1);
                submitted.fetch_add(1, SeqCst);
            }
        });
        while submitted.load(SeqCst) < 65_000 {
            std::thread::yield_now();
        }
        std::thread::sleep(Duration::from_millis(100));
        assert!(submitted.load(SeqCst) < 70_000);
        drop(gate);
    });
    assert_eq!(x.to_vec().unwrap(), [200_000]);
}

/// Passes what is logged to a channel.
#[derive(Clone)]
struct Log(mpsc::Sender<String>);

impl std::io::Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        _ = self.0.send(String::from_utf8_lossy(bytes).into());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_watchdog_names_what_a_stalled_run_waits_for() {
    let simulator = simulator(3);
    let builder = simulated("cpu:1,gpu", &[&simulator]).watchdog(Duration::from_millis(20));
    let runtime: Runtime = builder.build().unwrap();
    let gate = hold(&runtime, &runtime.zeros(1));
    simulator.pause();
    affine(&runtime, On::Device, &runtime.zeros(1), 1, 1);
    let (log, logged) = mpsc::channel();
    std::thread::scope(|threads| {
        threads.spawn(|| {
            let subscriber = tracing_subscriber::fmt().with_writer(move || Log(log.clone()));
            tracing::subscriber::with_default(subscriber.finish(), || runtime.wait_all().unwrap());
        });
        let warning = std::iter::from_fn(|| logged.recv_timeout(Duration::from_secs(10)).ok())
            .find(|line| line.contains("has not ended"));
        simulator.resume();
        drop(gate);
        let warning = warning.unwrap();
        assert!(warning.contains("2 left: cpu 0 is running \"hold\" ("), "{warning}");
        assert!(warning.contains("Simulated GPU has not ended \"affine\" ("), "{warning}");
    });
}

#[test]
fn a_skipped_task_does_not_call_back_on_the_thread_that_submits_it() {
    for list in ["cpu:1", "gpu"] {
        let runtime = simulated(list, &[&simulator(4)]).build().unwrap();
        let task = || runtime.task("bad", ()).try_cpu(|()| Err("no")).opencl(|_, ()| panic!("no"));
        let failed = task().submit().unwrap();
        assert!(runtime.wait(&failed).is_err());
        let (tell, told) = mpsc::channel();
        let callback = move |_| tell.send(std::thread::current().id()).unwrap();
        task().after(&failed).on_done(callback).submit().unwrap();
        assert_ne!(told.recv().unwrap(), std::thread::current().id());
    }
}

#[test]
fn a_scope_that_fails_still_returns_the_good_values() {
    let runtime = simulated("cpu:1,gpu", &[&simulator(5)]).build().unwrap();
    let mut values = [1u64, 1];
    let outcome = runtime.scope(|scope| {
        let halves = scope.borrow_mut(&mut values).chunks(1)?;
        affine(&runtime, On::Device, &halves[1], 1, 1);
        scope.task("bad", halves[0].write()).try_cpu(|_| Err("no")).submit()
    });
    assert!(outcome.is_err() && values[1] == 2);
}
