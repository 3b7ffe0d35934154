//! The command as a process: signals, pipes, terminals and memory.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::FromRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use crate::matrices::{assert_close, from_fn, random};
use crate::sandbox::{Ran, Sandbox, each_worker};

pub fn expect_prompt_end(mut child: Child, signal: i32) {
    let start = Instant::now();
    // SAFETY: the child has not been waited for, so the number is still its own.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
    assert_eq!(child.wait().unwrap().signal(), Some(signal));
    assert!(start.elapsed() < Duration::from_secs(2), "{:?}", start.elapsed());
}

/// Polls the child's folder in `/proc` until `is_reached` says yes.
pub fn wait_until(child: &mut Child, is_reached: impl Fn(&str) -> bool) {
    while !is_reached(&format!("/proc/{}", child.id())) {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before it could be stopped");
        thread::sleep(Duration::from_millis(1));
    }
}

fn resident_bytes(process: &str) -> usize {
    let status = fs::read_to_string(format!("{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
    line.map_or(0, |line| 1024 * line.trim_end_matches("kB").trim().parse::<usize>().unwrap())
}

#[test]
fn a_signal_ends_a_solve_at_once_and_leaves_nothing() {
    for devices in each_worker() {
        for signal in [libc::SIGINT, libc::SIGTERM] {
            let sandbox = Sandbox::new();
            let line = format!("solve random:9000 -o x.npy --devices {devices}");
            let mut child = sandbox.command(&line).spawn().unwrap();
            wait_until(&mut child, |process| resident_bytes(process) > 8 * 9000 * 9000);
            thread::sleep(Duration::from_millis(30));
            expect_prompt_end(child, signal);
            assert_eq!(sandbox.files(), [""; 0]);
        }
    }
}

#[test]
fn a_signal_ends_an_iteration_at_once_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    let line = "solve poisson2d:1000 --method cg --precond none -o x.npy --plot p.svg";
    let mut child = sandbox.command(line).spawn().unwrap();
    wait_until(&mut child, |process| resident_bytes(process) > 120_000_000);
    expect_prompt_end(child, libc::SIGINT);
    assert_eq!(sandbox.files(), [""; 0]);
}

#[test]
fn a_signal_during_the_write_keeps_the_old_file() {
    let sandbox = Sandbox::new();
    sandbox.put("b.npy", &random::<f64>(20, 100_000, 1)).put_text("x.mtx.gz", "old");
    let folder = fs::canonicalize(sandbox.path(".")).unwrap();
    let mut child = sandbox.command("solve spd:20 b.npy -o x.mtx.gz").spawn().unwrap();
    wait_until(&mut child, |process| {
        fs::read_dir(format!("{process}/fd")).into_iter().flatten().flatten().any(|open| {
            let file = fs::read_link(open.path()).unwrap_or_default();
            let has_content = fs::metadata(open.path()).is_ok_and(|facts| facts.len() > 0);
            file.starts_with(&folder) && !file.ends_with("b.npy") && has_content
        })
    });
    expect_prompt_end(child, libc::SIGTERM);
    assert_eq!(sandbox.files(), ["b.npy", "x.mtx.gz"]);
    assert_eq!(fs::read(sandbox.path("x.mtx.gz")).unwrap(), b"old");
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let sandbox = Sandbox::new();
    for (line, status) in [
        ("solve spd:4", 0),
        ("solve spd:4 --json --max-iter 1", 0),
        ("solve spd:4 -o /dev/stdout", 0),
        ("devices", 0),
        ("--help", 0),
        ("solve absent.mtx --json", 2),
        ("nonsense --json", 2),
    ] {
        let (_, pipe) = io::pipe().unwrap();
        Ran::of(sandbox.command(line).stdout(pipe.try_clone().unwrap()).stderr(pipe))
            .expect(status, &[]);
    }
}

#[test]
fn output_that_is_lost_is_a_failure() {
    let sandbox = Sandbox::new();
    let full = File::options().write(true).open("/dev/full").unwrap();
    Ran::of(sandbox.command("solve spd:4").stdout(full)).expect(2, &["standard output"]);
    sandbox.run("solve spd:4 -o /dev/full").expect(2, &["/dev/full"]);
}

#[test]
fn x_on_standard_output_stands_alone() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("solve spd:3 -o /dev/stdout").expect(0, &["cholesky"]);
    assert_close(&sandbox.put_text("x.mtx", &ran.stdout).get("x.mtx"), &[1.0; 3], 1e-14);
    sandbox.run("solve spd:3 -o /dev/stdout --json").expect(2, &["standard output"]).json();
}

#[test]
fn a_terminal_shows_the_stage_and_a_bar() {
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the first two pointers are valid and the rest may be null. The descriptors are new.
    let (mut screen, terminal) = unsafe {
        let no_name = ptr::null_mut();
        assert_eq!(libc::openpty(&mut screen, &mut terminal, no_name, ptr::null(), ptr::null()), 0);
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("solve random:6000 --devices cpu:1");
    let child = command.env("TERM", "xterm").env_remove("NO_COLOR").stderr(terminal).spawn();
    drop(command);
    let mut shown = String::new();
    while !(shown.contains("Factoring by lu") && shown.contains('%')) {
        let mut bytes = [0; 4096];
        let count = screen.read(&mut bytes).unwrap_or_else(|_| panic!("no bar in {shown:?}"));
        shown += &String::from_utf8_lossy(&bytes[..count]);
    }
    expect_prompt_end(child.unwrap(), libc::SIGINT);
}

/// The most memory that a solve holds.
#[expect(clippy::zombie_processes, reason = "wait4 reaps the child")]
fn peak_bytes(sandbox: &Sandbox, a: &str) -> f64 {
    let line = format!("solve {a} --devices cpu:2");
    let child = sandbox.command(&line).stdout(Stdio::null()).spawn().unwrap();
    // SAFETY: zeros are a valid `rusage`, and both pointers are valid for the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        assert!(libc::wait4(child.id() as i32, &mut status, 0, &mut usage) > 0);
        (status, usage)
    };
    assert_eq!(status, 0);
    usage.ru_maxrss as f64 * 1024.0
}

#[test]
fn a_generated_matrix_is_held_once_and_a_file_twice() {
    const N: usize = 4000;
    let (sandbox, bytes, overhead) = (Sandbox::new(), (8 * N * N) as f64, 64e6);
    for family in ["spd", "random"] {
        assert!(peak_bytes(&sandbox, &format!("{family}:{N}")) < bytes + overhead);
    }
    // It is indefinite in its last rows, so Cholesky's copy must go before LU's comes.
    let is_coupled = |row: usize, col: usize| row + col == 2 * N - 3 && row.abs_diff(col) == 1;
    let entry = |row, col| if is_coupled(row, col) { 2.0 } else { f64::from(row == col) };
    sandbox.put("a.npy", &from_fn(N, N, entry));
    assert!(peak_bytes(&sandbox, "a.npy") < 2.0 * bytes + overhead);
}
