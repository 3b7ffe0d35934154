//! Devices that lack something, and passes that must be refused.

use quadriga_fusion::opencl::{self, operand_limit, rounds_as_the_cores};
use quadriga_fusion::testing::Case;
use quadriga_fusion::{Binary, Ending, Type};
use quadriga_opencl::simulated::Simulator;

use super::Bench;
use super::families::{self, Sketch};

/// Combines `count` strided operands of rank 2.
fn chain(op: Binary, ty: Type, count: usize) -> Case {
    let mut sketch = Sketch::new(&[3, 5], Ending::Store);
    let first = sketch.load(ty, &[11, 2]);
    let result = (1..count).fold(first, |result, _| {
        let next = sketch.load(ty, &[11, 2]);
        sketch.builder.binary(op, result, next)
    });
    sketch.output(result, &[11, 2]);
    sketch.finish()
}

#[track_caller]
fn assert_refused(simulator: Simulator, case: &Case, reason: &str) {
    let mut bench = Bench::on(&simulator.device());
    let message = bench.run(case).unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
    assert_eq!(bench.context.builds(), 0);
}

#[test]
fn f64_is_refused_where_there_is_none() {
    let case = chain(Binary::Add, Type::F64, 2);
    assert_refused(Simulator::new(0).without_f64(), &case, "needs f64, which Simulated GPU");
}

#[test]
fn an_access_outside_its_buffer_is_refused() {
    let mut case = chain(Binary::Add, Type::F32, 2);
    case.pass.loads[1].layout.offset = 2;
    assert_refused(Simulator::new(0), &case, "elements 2 to 32 of buffer 1, which has 32");
}

#[test]
fn operands_run_up_to_the_stated_limit_and_far_more_are_refused() {
    let limit = operand_limit(Simulator::new(0).device().info(), 2);
    Bench::new().check(&chain(Binary::Add, Type::F32, limit - 1));
    let advice = format!("at most {limit} operands");
    assert_refused(Simulator::new(0), &chain(Binary::Add, Type::F32, 100), &advice);
}

#[test]
fn groups_shrink_to_a_small_device() {
    let mut device = Simulator::new(0).device().info().clone();
    let setting = |source: &str, name: &str| -> usize {
        let mut lines = source.lines();
        lines.find_map(|line| line.strip_prefix(&format!("#define {name} "))?.parse().ok()).unwrap()
    };
    let pass = families::rows([3, 5]).pass;
    device.max_work_group = 96;
    assert_eq!(setting(&opencl::source(&pass, Some(&device)), "GROUP"), 64);
    device.local_memory = 1024;
    let source = opencl::source(&pass, Some(&device));
    let slots: usize =
        ["GROUP", "BATCH", "TURNS"].map(|name| setting(&source, name)).iter().product();
    assert_eq!(slots, 32, "a slot has 16 bytes, and 64 leave no room for padding");
}

#[test]
fn a_device_that_rounds_f32_its_own_way_is_reported() {
    let passes = [(Binary::Add, Type::F32), (Binary::Div, Type::F32), (Binary::Div, Type::F64)];
    let passes = passes.map(|(op, ty)| chain(op, ty, 2).pass);
    let mut device = Simulator::new(0).device().info().clone();
    let verdicts = |device: &_| passes.each_ref().map(|pass| rounds_as_the_cores(pass, device));
    assert_eq!(verdicts(&device), [true, true, true]);
    device.has_f32_rounded_division = false;
    assert_eq!(verdicts(&device), [true, false, true]);
    device.has_f32_subnormals = false;
    assert_eq!(verdicts(&device), [false, false, true]);
}
