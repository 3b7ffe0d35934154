//! The OpenCL layer, on a real driver and on the simulated one.

mod allocations;
mod cache;
mod courier;
mod discovery;
mod includes;
mod launches;
mod programs;
mod simulator;
mod streams;
mod transfers;

use std::process::{Child, Command, Stdio};

use quadriga_opencl::simulated::Simulator;
use quadriga_opencl::{Context, Kernel, Program, ProgramBuilder, Result, Stream, test_device};

fn real() -> (Context, Stream) {
    let context = Context::new(&test_device(), None).unwrap();
    let stream = context.stream().unwrap();
    (context, stream)
}

/// A simulator that knows the kernel of [`add`].
fn simulated(seed: u64) -> (Simulator, Context, Stream) {
    let simulator = Simulator::new(seed);
    simulator.define("add", |call| {
        for i in 0..call.global()[0] {
            call.store(1, i, call.load::<u32>(1, i).wrapping_add(call.value(0)));
        }
        Ok(())
    });
    let context = Context::new(&simulator.device(), None).unwrap();
    let stream = context.stream().unwrap();
    (simulator, context, stream)
}

const ADD: &str = "kernel void add(uint amount, global uint* x) { x[get_global_id(0)] += amount; }";

fn add() -> Kernel {
    kernel(&Program::from_source("add.cl", ADD).load().unwrap(), "add")
}

fn kernel(program: &Program, name: &str) -> Kernel {
    // SAFETY: these tests launch their kernels only on views that are large enough.
    unsafe { program.kernel(name) }
}

/// What a kernel that takes one `global int*` writes there.
fn output(stream: &mut Stream, kernel: &Kernel) -> Result<i32> {
    let out = stream.upload(&[0i32])?;
    stream.queue().launch(kernel, 1, out.vector::<i32>(0, 1, true)?)?;
    Ok(stream.download(&out, 1)?[0])
}

/// A kernel that writes the macro `ANSWER`.
const ANSWER: &str = "kernel void answer(global int* out) { *out = ANSWER; }\n";

fn answer(stream: &mut Stream, program: ProgramBuilder) -> Result<i32> {
    output(stream, &kernel(&program.load()?, "answer"))
}

#[track_caller]
fn assert_mentions<T: std::fmt::Debug>(result: Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}

/// Runs one test of this binary in a process of its own, where [`child_input`] gives `input`.
fn spawn_test(name: &str, input: &str, variables: &[(&str, &str)]) -> Child {
    Command::new(std::env::current_exe().unwrap())
        .args(["--exact", name])
        .env("QUADRIGA_TEST_CHILD", input)
        .envs(variables.iter().copied())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn child_input() -> Option<String> {
    std::env::var("QUADRIGA_TEST_CHILD").ok()
}

#[track_caller]
fn assert_passes(child: Child) {
    let report = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}
