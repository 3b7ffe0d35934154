//! What a runtime does to its process, while it is idle and when the process exits. Each test runs
//! itself again as a child, away from other tests' threads.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use quadriga_runtime::Runtime;

use crate::workers::{On, SCHEDULERS, affine, hold, simulated, simulator};

const INPUT: &str = "QUADRIGA_TEST_CHILD_INPUT";

/// `None` in the parent.
fn child_input() -> Option<OsString> {
    env::var_os(INPUT)
}

fn run_child(test: &str, input: impl AsRef<OsStr>) {
    let mut command = Command::new(env::current_exe().unwrap());
    let child = command.args(["--exact", &format!("process::{test}")]).env(INPUT, input);
    let output = child.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}\n{output:?}");
}

#[test]
fn a_runtime_in_a_static_saves_its_models_and_its_trace_at_exit() {
    if let Some(folder) = child_input().map(PathBuf::from) {
        static RUNTIMES: OnceLock<[Runtime; 3]> = OnceLock::new();
        let start = |list| {
            let builder = simulated(list, &[&simulator(1)]).cache_dir(&folder);
            let runtime = builder.trace(folder.join(list)).build().unwrap();
            for _ in 0..10 {
                let task = runtime.task(format!("on {list}"), ()).cpu(|()| ()).cpu(|()| ());
                // Unlike `wait_all`, this does not flush the trace.
                runtime.wait(&task.submit().unwrap()).unwrap();
            }
            runtime
        };
        // The cores alone, beside a device that is never opened, and beside one that is.
        let [.., mixed] = RUNTIMES.get_or_init(|| ["cpu", "cpu,gpu", "gpu,cpu"].map(start));
        let x = mixed.zeros(1);
        affine(mixed, On::Device, &x, 1, 1);
        return x.wait().unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    run_child("a_runtime_in_a_static_saves_its_models_and_its_trace_at_exit", folder.path());
    let models = fs::read_to_string(folder.path().join("models.json")).unwrap();
    for list in ["cpu", "cpu,gpu", "gpu,cpu"] {
        assert!(models.contains(&format!("\"on {list}\"")), "{models}");
        let trace = fs::read(folder.path().join(list)).unwrap();
        let trace: serde_json::Value = serde_json::from_slice(&trace).unwrap();
        let events = trace["traceEvents"].as_array().unwrap().iter();
        let runs = events.filter(|one| one["ph"] == "X" && one["name"] == format!("on {list}"));
        assert_eq!(runs.count(), 10, "{list}");
    }
}

/// Each other thread's name, state and counts of context switches.
#[cfg(target_os = "linux")]
fn other_threads() -> BTreeMap<OsString, String> {
    let own = fs::read_link("/proc/thread-self").unwrap();
    let ids = fs::read_dir("/proc/self/task").unwrap().map(|entry| entry.unwrap());
    let describe = |thread: fs::DirEntry| {
        let status = fs::read_to_string(thread.path().join("status")).ok()?;
        let keys = ["Name:", "State:", "voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"];
        let lines = status.lines().filter(|line| keys.iter().any(|key| line.starts_with(key)));
        Some((thread.file_name(), lines.collect::<Vec<_>>().join(" ")))
    };
    ids.filter(|thread| !own.ends_with(thread.file_name())).filter_map(describe).collect()
}

/// Waits for a quarter of a second in which no other thread runs at all.
#[cfg(target_os = "linux")]
fn wait_for_stillness() -> BTreeMap<OsString, String> {
    let started = Instant::now();
    loop {
        let before = other_threads();
        thread::sleep(Duration::from_millis(250));
        if other_threads() == before && before.values().all(|one| one.contains("(sleeping)")) {
            return before;
        }
        if started.elapsed() > Duration::from_secs(20) {
            // Unwinding would wait for the runtimes.
            println!("threads keep running: {before:#?} and then {:#?}", other_threads());
            std::process::abort();
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn idle_cores_devices_and_waiters_neither_spin_nor_poll() {
    if child_input().is_none() {
        return run_child("idle_cores_devices_and_waiters_neither_spin_nor_poll", "");
    }
    let devices = [simulator(1), simulator(2)];
    let builder = simulated("cpu:3,gpu", &devices.each_ref()).device_memory(4 << 20);
    let runtimes = SCHEDULERS.map(|name| builder.clone().scheduler(name).build().unwrap());
    let at_start = wait_for_stillness();

    // Large enough for several threads to copy.
    let vectors = runtimes.each_ref().map(|runtime| runtime.register(vec![1u64; 300_000]));
    for (runtime, x) in runtimes.iter().zip(&vectors) {
        x.prefetch(quadriga_runtime::WorkerClass::Device(0)).unwrap();
        affine(runtime, On::Device, &x.slice(..10).unwrap(), 1, 1);
        affine(runtime, On::Cpu, x, 2, 0);
        assert_eq!(x.view(|x| x[0]).unwrap(), 4);
    }
    let (runtime, x) = (&runtimes[0], &vectors[0]);
    let gate = hold(runtime, x);
    thread::scope(|threads| {
        threads.spawn(|| runtime.wait_all().unwrap());
        threads.spawn(|| x.wait().unwrap());
        let after_work = wait_for_stillness();
        drop(gate);
        let has_run = |name| {
            let mut named = at_start.iter().filter(|(_, status)| status.contains(name));
            named.any(|(id, status)| after_work[id] != *status)
        };
        assert!(has_run("quadriga-cpu") && has_run("quadriga-dev"), "the counts do not move");
    });
}
