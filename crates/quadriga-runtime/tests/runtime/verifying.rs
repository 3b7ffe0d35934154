//! Verify mode, on kernels that are wrong on purpose.

use std::path::Path;

use quadriga_check::{Binding, Case};
use quadriga_opencl::{Kernel, Local, Program, test_device};
use quadriga_runtime::{Matrix, Runtime, RuntimeBuilder, Scratch, Vector, choose_among};

use crate::workers::{On, affine, simulated, simulator};

const SOURCE: &str = "
kernel void scale(float by, global const float *x, global float *y, local int *unused) {
    y[get_global_id(0)] = x[get_global_id(0)] * by;
}
kernel void total(uint len, global const float *x, global float *sum) {
    float backwards = 0;
    while (len--) backwards += x[len];
    *sum = backwards;
}
// Forgets the stride.
kernel void fill(global uint *a, ulong offset, ulong stride) {
    a[offset + get_global_id(0) + get_global_id(1) * get_global_size(0)] = 7;
}";

fn kernel(name: &str) -> Kernel {
    // SAFETY: each is launched over the size of its operands, and `fill` stays inside their parent.
    unsafe { Program::from_source("wrong.cl", SOURCE).load().unwrap().kernel(name) }
}

fn verifying(folder: &Path) -> RuntimeBuilder {
    choose_among(Runtime::builder().devices("cpu:1,opencl:0"), vec![test_device()]).verify(folder)
}

/// y ← 2 x, which the device does in one launch for each of `factors`.
fn double(runtime: &Runtime, name: &'static str, [x, y]: [&Vector<f32>; 2], factors: &[f32]) {
    let (scale, factors) = (kernel("scale"), factors.to_vec());
    runtime
        .task(name, (x.read(), y.write()))
        .cpu(|(x, y)| y.iter_mut().zip(x).for_each(|(y, x)| *y = 2.0 * x))
        .opencl(move |queue, (x, y)| {
            factors.iter().enumerate().try_for_each(|(step, &by)| {
                let from = if step == 0 { x } else { y };
                queue.launch(&scale, y.len(), (by, from, y, Local::of::<i32>(3)))
            })
        })
        .submit()
        .unwrap();
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(bytes)
}

#[test]
fn the_first_task_that_differs_is_named_and_saved_with_the_inputs_that_it_had() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = verifying(folder.path()).build().unwrap();
    let (x, all) = (runtime.register(vec![1.0, 2.0, 3.0]), runtime.zeros::<f32>(900));
    let [y, z, w] = [100, 200, 300].map(|at| all.slice(at..at + 3).unwrap());
    double(&runtime, "right", [&x, &y], &[2.0]);
    double(&runtime, "../wrong one", [&y, &z], &[3.0]);
    double(&runtime, "wrong too", [&z, &w], &[4.0]);
    z.wait().unwrap();
    assert_eq!(z.to_vec().unwrap(), [6.0, 12.0, 18.0]);
    runtime.wait_all().unwrap();

    let report = runtime.verification().unwrap();
    let found = report.difference.unwrap();
    assert_eq!((report.compared, &*found.task), (2, "../wrong one"));
    let values = "3 of 3 values of operand 1 are off, and [0] is 6.0 where the CPU has 4.0";
    assert_eq!(found.details, values);
    assert_eq!(found.cases, [folder.path().join("___wrong_one/case.toml")]);
    let case = Case::load(&found.cases[0]).unwrap();
    let [(_, "x", x), (_, "y", y)] = Vec::from_iter(case.buffers())[..] else { panic!("{case:?}") };
    assert_eq!((floats(&x.bytes), x.is_compared()), (vec![2.0, 4.0, 6.0], false));
    assert_eq!(floats(y.expect.as_ref().unwrap()), [4.0, 8.0, 12.0]);
    assert_eq!(case.arguments[3].binding, Binding::Local { bytes: 12 });
}

#[test]
fn each_of_several_launches_is_a_case_and_earlier_runs_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["twice", "twice-2"] {
        let runtime = verifying(folder.path()).build().unwrap();
        let (x, y) = (runtime.register(vec![1.0, 2.0]), runtime.zeros(2));
        double(&runtime, "twice", [&x, &y], &[5.0, 0.5]);
        runtime.wait_all().unwrap();
        let cases = runtime.verification().unwrap().difference.unwrap().cases;
        let file = |launch| folder.path().join(name).join(launch).join("case.toml");
        assert_eq!(cases, [file("001-scale"), file("002-scale")]);
        let second = Case::load(&cases[1]).unwrap();
        let (.., x) = second.buffers().next().unwrap();
        assert_eq!(
            (floats(&x.bytes), x.output, second.has_expect()),
            (vec![5.0, 10.0], true, false)
        );
        assert_eq!(second.arguments[2].binding, Binding::Same { buffer: "x".into(), offset: 0 });
    }
}

#[test]
fn a_fault_that_needs_a_stride_is_saved_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = verifying(folder.path()).build().unwrap();
    let block: Matrix<u32> = runtime.zeros_matrix(4, 3).block(1..3, 1..3).unwrap();
    let fill = kernel("fill");
    let task = runtime.task("fill", block.read_write());
    task.cpu(|mut a| (0..2).for_each(|col| a.column_mut(col).fill(7)))
        .opencl(move |queue, a| queue.launch(&fill, [2, 2], a.strided()))
        .submit()
        .unwrap();
    runtime.wait_all().unwrap();
    let found = runtime.verification().unwrap().difference.unwrap();
    assert!(found.details.ends_with("[0, 1] is 0 where the CPU has 7"), "{found}");
    let expected = Case::load(&found.cases[0]).unwrap().expected().remove(0).unwrap();
    assert_eq!(
        bytemuck::pod_collect_to_vec::<_, u32>(&expected),
        [0, 0, 0, 0, 0, 7, 7, 0, 0, 7, 7, 0]
    );
}

#[test]
fn another_order_of_summation_is_no_difference_unless_the_tolerance_is_zero() {
    let mut random = fastrand::Rng::with_seed(1);
    let half = Vec::from_iter((0..5000).map(|_| random.f32() / 3.0 - 1.0 / 6.0));
    let mut cancelling = Vec::from_iter(half.iter().flat_map(|&x| [x, -x]));
    random.shuffle(&mut cancelling);
    for tolerance in [None, Some(0.0)] {
        let folder = tempfile::tempdir().unwrap();
        let builder =
            tolerance.into_iter().fold(verifying(folder.path()), RuntimeBuilder::verify_tolerance);
        let (runtime, total) = (builder.build().unwrap(), kernel("total"));
        let (x, sum) = (runtime.register(cancelling.clone()), runtime.single(0.0));
        runtime
            .task("total", (x.read(), sum.write(), Scratch::<u8>::new(9)))
            .cpu(|(x, sum, scratch)| (*sum, scratch[0]) = (x.iter().sum(), 1))
            .opencl(move |queue, (x, sum, _)| queue.launch(&total, 1, (x.len() as u32, x, sum)))
            .submit()
            .unwrap();
        runtime.wait_all().unwrap();
        let report = runtime.verification().unwrap();
        assert_eq!((report.compared, report.difference.is_some()), (1, tolerance.is_some()));
        assert_eq!(folder.path().read_dir().unwrap().count(), usize::from(tolerance.is_some()));
    }
}

#[test]
fn neither_large_inputs_nor_a_huge_marker_excuse_a_wrong_result() {
    let small = |x: f32| x * 1e-9;
    let marked = Vec::from_iter((0..50).map(|i| if i == 7 { f32::MAX } else { i as f32 }));
    let same = |x: f32| if x == f32::MAX { 0.5 * x } else { x };
    for (inputs, on_cpu, by) in
        [(vec![1000.0; 50], small as fn(f32) -> f32, 0.0f32), (marked, same, 0.5)]
    {
        let folder = tempfile::tempdir().unwrap();
        let (runtime, scale) = (verifying(folder.path()).build().unwrap(), kernel("scale"));
        let (x, y) = (runtime.register(inputs), runtime.zeros::<f32>(50));
        runtime
            .task("scale", (x.read(), y.write()))
            .cpu(move |(x, y)| y.iter_mut().zip(x).for_each(|(y, x)| *y = on_cpu(*x)))
            .opencl(move |queue, (x, y)| queue.launch(&scale, 50, (by, x, y, Local::of::<i32>(1))))
            .submit()
            .unwrap();
        runtime.wait_all().unwrap();
        assert!(runtime.verification().unwrap().difference.is_some(), "scaling by {by}");
    }
}

#[test]
fn every_opencl_implementation_has_its_turn() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = simulated("gpu", &[&simulator(2)]).verify(folder.path()).build().unwrap();
    let x = runtime.register(vec![0u64]);
    for _ in 0..2 {
        let [right, wrong] = [(); 2].map(|()| crate::workers::kernel("affine"));
        runtime
            .task("step", x.read_write())
            .cpu(|x| x[0] += 1)
            .opencl(move |queue, x| queue.launch(&right, 1, (x.with_offset(), 1u64, 1u64)))
            .opencl(move |queue, x| queue.launch(&wrong, 1, (x.with_offset(), 1u64, 2u64)))
            .submit()
            .unwrap();
    }
    runtime.wait_all().unwrap();
    let found = runtime.verification().unwrap().difference.unwrap();
    assert!(found.details.ends_with("has 2; this is its OpenCL implementation 2"), "{found}");
}

#[test]
fn tasks_that_cannot_be_compared_are_listed_and_still_run() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = simulated("cpu:1,gpu", &[&simulator(2)]).verify(folder.path()).build().unwrap();
    let x = runtime.register(vec![1u64]);
    (0..3).for_each(|_| affine(&runtime, On::Device, &x, 2, 0));
    affine(&runtime, On::Either, &x, 1, 1);
    affine(&runtime, On::Cpu, &x, 1, 1);
    let task = runtime.task("idle", x.read_write());
    task.try_cpu(|_| Err("not here")).opencl(|_, _| Ok(())).submit().unwrap();
    assert_eq!(x.to_vec().unwrap(), [10]);
    let report = runtime.verification().unwrap();
    let listed = report.uncompared.iter().map(|one| (&*one.task, one.count, &*one.reason));
    let expected = [
        ("affine", 3, "it has no CPU implementation"),
        ("affine", 1, "it has no OpenCL implementation"),
        ("idle", 1, "its CPU implementation failed: not here"),
    ];
    assert_eq!((Vec::from_iter(listed), report.compared), (expected.to_vec(), 1));
}

#[test]
fn a_folder_or_a_tolerance_that_cannot_serve_is_refused_at_the_start() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let refusal =
        |builder: RuntimeBuilder| builder.devices("cpu:1").build().unwrap_err().to_string();
    assert!(refusal(Runtime::builder().verify(file.path())).contains("cannot save cases"));
    let folder = tempfile::tempdir().unwrap();
    let with_nan = Runtime::builder().verify(folder.path()).verify_tolerance(f64::NAN);
    assert!(refusal(with_nan).contains("NaN is not a number from 0 up"));
}
