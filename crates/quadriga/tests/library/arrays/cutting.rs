//! Work that is cut for the cores, for a memory cap or among devices gives the same bits.

use quadriga::{Array, Error, Runtime, WorkerClass, s};
use quadriga_opencl::simulated::Simulator;
use quadriga_opencl::test_device;
use quadriga_runtime::choose_among;

use super::{ROOMY, cores, mixed, tasks_of, tree_sum};
use crate::{runtime, scheduled, task_counts};

const CAP: u64 = 256 << 10;

fn two_devices() -> Runtime {
    let builder =
        Runtime::builder().scheduler("eager").devices("opencl:0,opencl:1").device_memory(CAP);
    choose_among(builder, vec![test_device(), test_device()]).build().unwrap()
}

fn small_buffers() -> Runtime {
    let device = test_device().with_max_buffer(CAP / 2);
    choose_among(Runtime::builder().devices("opencl:0"), vec![device]).build().unwrap()
}

fn every_mix() -> [Runtime; 6] {
    [
        runtime("cpu:1", ROOMY),
        runtime("cpu:7", ROOMY),
        runtime("opencl:0", ROOMY),
        runtime("opencl:0", CAP),
        two_devices(),
        small_buffers(),
    ]
}

#[track_caller]
fn assert_bits(found: &Array<f32>, expected: impl IntoIterator<Item = f32>) {
    let expected: Vec<u32> = expected.into_iter().map(f32::to_bits).collect();
    let found: Vec<u32> = found.to_vec().unwrap().into_iter().map(f32::to_bits).collect();
    assert_eq!(found.len(), expected.len());
    assert_eq!(found.iter().zip(expected).position(|(found, expected)| *found != expected), None);
}

#[test]
fn sums_have_the_same_bits_for_any_workers_cap_and_layout() {
    let (rows, cols) = (517, 731);
    let (x, y) = (mixed(rows * cols, 1), mixed(rows * cols, 2));
    let products: Vec<f32> = x.iter().zip(&y).map(|(x, y)| x * y).collect();
    let column = |col: usize| x[col..].iter().step_by(cols).copied().collect::<Vec<_>>();
    let transposed: Vec<f32> = (0..cols).flat_map(column).collect();
    let inner: Vec<f32> = x.chunks(cols).skip(1).flat_map(|row| &row[2..]).copied().collect();
    for runtime in &every_mix() {
        let [a, b] =
            [&x, &y].map(|values| Array::from_shape_vec(runtime, [rows, cols], values.clone()));
        assert_bits(&a.sum(), [tree_sum(&x)]);
        assert_bits(&a.flatten().dot(&b.flatten()), [tree_sum(&products)]);
        assert_bits(&a.sum_axis(1), x.chunks(cols).map(tree_sum));
        assert_bits(&a.sum_axis(0), transposed.chunks(rows).map(tree_sum));
        assert_bits(&a.t().sum(), [tree_sum(&transposed)]);
        assert_bits(&a.slice(s![1.., 2..]).sum(), [tree_sum(&inner)]);
    }
}

#[test]
fn a_sum_that_the_cores_and_a_device_share_has_the_same_bits() {
    let (runtime, x) = (scheduled("eager", "cpu:2,opencl:0", ROOMY), mixed(1_300_021, 7));
    assert_bits(&Array::from_vec(&runtime, x.clone()).sum(), [tree_sum(&x)]);
    assert!(task_counts(&runtime).iter().all(|&tasks| tasks > 0));
}

#[test]
fn an_array_beyond_one_buffer_is_cut_although_the_memory_is_ample() {
    let (runtime, x) = (small_buffers(), mixed(200_000, 8));
    let a = Array::from_vec(&runtime, x.clone());
    assert_bits(&(&a * &a), x.iter().map(|x| x * x));
    assert!(task_counts(&runtime)[1] >= 7 && runtime.statistics().workers[0].evictions == 0);
}

#[test]
fn arrays_beyond_the_cap_stream_with_broadcast_and_transposed_operands() {
    let order = 389;
    let (x, y) = (mixed(order * order, 3), mixed(order, 4));
    let expected = |at: usize| x[at] * y[at % order] + x[at % order * order + at / order];
    for runtime in &[runtime("opencl:0", CAP), two_devices()] {
        let a = Array::from_shape_vec(runtime, [order, order], x.clone());
        a.assign(&a * Array::from_vec(runtime, y.clone()) + a.t()).unwrap();
        assert_bits(&a, (0..order * order).map(expected));
        let workers = runtime.statistics().workers;
        assert!(workers.iter().all(|worker| worker.tasks > 0) && workers[0].evictions > 0);

        let lookup = a.flatten().take(&Array::from_vec(runtime, vec![0, 7]), 0);
        assert!(matches!(lookup.to_vec(), Err(Error::DoesNotFit { .. })));
    }
}

#[test]
fn scans_carry_from_piece_to_piece() {
    let (rows, cols) = (3, 100_003);
    let values: Vec<i32> = (0..rows * cols).map(|at| at as i32 % 7 - 2).collect();
    let running = |line: &[i32]| -> Vec<i32> {
        line.iter().scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value))).collect()
    };
    let expected: Vec<i32> = values.chunks(cols).flat_map(running).collect();
    let columns: Vec<i32> =
        (0..rows * cols).map(|at| values[at % rows * cols + at / rows]).collect();
    for runtime in &[cores(), runtime("opencl:0", CAP)] {
        let a = Array::from_shape_vec(runtime, [rows, cols], values.clone());
        assert!(a.cumsum_exclusive(1).to_vec().unwrap() == expected);
    }
    let tall = Array::from_shape_vec(&cores(), [cols, rows], columns);
    assert!((tall.cumsum(0) - &tall).t().to_vec().unwrap() == expected);
}

#[test]
fn a_compensated_sum_is_as_good_as_twice_the_precision_however_it_is_cut() {
    let (mut x, y) = (mixed(150_000, 5), mixed(150_000, 6).repeat(2));
    x.extend(x.clone().into_iter().map(|x| -x * (1.0 + f32::EPSILON)));
    let exact: f64 = x.iter().zip(&y).map(|(&x, &y)| f64::from(x) * f64::from(y)).sum();
    let found = [runtime("cpu:1", ROOMY), cores(), runtime("opencl:0", CAP)].map(|runtime| {
        let [x, y] = [&x, &y].map(|values| Array::from_vec(&runtime, values.clone()));
        x.compensated_dot(&y).item().unwrap()
    });
    assert!((f64::from(found[0]) / exact - 1.0).abs() < 1e-5, "{found:?} {exact}");
    assert_eq!(found, [found[0]; 3]);
}

#[test]
fn large_work_is_cut_for_all_the_cores_and_whole_for_a_device() {
    for (runtime, expected) in [(cores(), 12..=24), (runtime("opencl:0", ROOMY), 1..=1)] {
        let x = Array::from_vec(&runtime, vec![1f32; 1 << 20]);
        assert!(expected.contains(&tasks_of(&runtime, || (&x * &x).wait().unwrap())));
    }
}

#[test]
fn small_arrays_stay_on_the_cores_unless_they_live_on_a_device() {
    let runtime = scheduled("eager", "cpu:2,opencl:0", ROOMY);
    let x = Array::from_vec(&runtime, vec![3f32; 1000]);
    assert_eq!((&x * &x).to_vec().unwrap(), [9.0; 1000]);
    assert_eq!((task_counts(&runtime), runtime.statistics().bytes_moved), ([1, 0], 0));
    x.prefetch(WorkerClass::Devices).unwrap();
    let y = &x * &x;
    y.eval().unwrap();
    assert_eq!((&y * &y).to_vec().unwrap(), [81.0; 1000]);
    runtime.wait_all().unwrap();
    assert_eq!((task_counts(&runtime), runtime.statistics().bytes_moved), ([1, 3], 8000));
}

#[test]
fn a_device_without_f64_is_no_candidate_even_for_a_step_between_floats() {
    let start = |list: &str| {
        let device = Simulator::new(1).without_f64().device();
        choose_among(Runtime::builder().devices(list), vec![device]).build().unwrap()
    };
    let widened = |runtime: &Runtime| {
        (Array::<f32>::ones(runtime, 1 << 21).cast::<f64>() * 0.5).cast::<f32>().sum()
    };
    let runtime = start("cpu:2,opencl:0");
    assert_eq!(widened(&runtime).item().unwrap(), (1 << 20) as f32);
    assert_eq!(task_counts(&runtime)[1], 0);
    let error = widened(&start("opencl:0")).item().unwrap_err();
    assert!(
        matches!(error, Error::NoWorker { .. }) && error.to_string().contains("f64"),
        "{error}"
    );
}

#[test]
fn loops_over_elements_rows_and_shrinking_blocks_give_their_values() {
    let runtime = cores();
    let x = Array::<i64>::zeros(&runtime, 30_000);
    (0..30_000).rev().for_each(|at| x.set(at, at + 1).unwrap());
    let squares = &x * &x;
    assert!((0..30_000i64).all(|at| squares.get(at).unwrap() == (at + 1).pow(2)));

    let order = 400;
    let a = Array::<i64>::zeros(&runtime, [order, order]);
    for k in 0..order {
        let mut trailing = a.slice(s![k.., k..]);
        trailing += 1;
        a.column(k).assign(a.column(k) * 2).unwrap();
    }
    let expected = (0..order * order).map(|at| 2 * ((at / order).min(at % order) as i64 + 1));
    assert!(a.to_vec().unwrap().into_iter().eq(expected));
}
