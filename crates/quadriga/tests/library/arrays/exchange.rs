//! Arrays beside tasks, handles, threads and other crates' arrays.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use quadriga::{Array, s};

use super::{cores, device};

#[test]
fn every_kind_of_write_comes_after_the_expressions_written_before_it() {
    let runtime = &cores();
    let handle = runtime.register(vec![1, 2, 3]);
    let (x, mut seen) = (Array::from(&handle), Vec::new());
    let mut note = || seen.push((Array::from(&handle) * 10 + 1).sum());
    let double = |x: &mut [i32]| x.iter_mut().for_each(|x| *x *= 2);

    let operand = x.read_write().unwrap();
    note();
    runtime.task("double", operand).cpu(double).submit().unwrap();
    note();
    handle.slice(1..).unwrap().view_mut(double).unwrap();
    note();
    x.view_mut(double).unwrap();
    note();
    x.set(0, 0).unwrap();
    note();
    handle.discard().unwrap();
    let sums: Vec<_> = seen.iter().rev().map(|sum| sum.item().unwrap()).collect();
    assert_eq!(sums, [403, 443, 223, 123, 63]);
}

#[test]
fn an_expression_outlives_the_scope_that_lent_its_values() {
    let mut values = [1, 2, 3];
    let doubled = cores().scope(|scope| {
        let x = Array::from(&scope.borrow_mut(&mut values));
        x.assign(x.slice(s![..;-1]))?;
        Ok(&x * 2)
    });
    assert_eq!((doubled.unwrap().to_vec().unwrap(), values), (vec![6, 4, 2], [3, 2, 1]));
}

#[test]
fn handles_share_an_arrays_values_whatever_its_columns_were() {
    let runtime = &cores();
    let a = Array::from_rows(runtime, &[[1, 2, 3], [4, 5, 6]]);
    let sum = runtime.single(0);
    let task = runtime.task("sum", (a.read().unwrap(), a.t().read().unwrap(), sum.write()));
    task.cpu(|(a, t, sum)| *sum = a[1] * 10 + t[1]).submit().unwrap();
    assert_eq!(sum.get().unwrap(), 24);
    assert!(a.t().write().is_err() && a.as_matrix().is_err() && a.t().view_mut(|_| ()).is_err());
    a.t().as_matrix().unwrap().view_mut(|mut t| t[(2, 0)] = 30).unwrap();
    a.row(1).as_vector().unwrap().view_mut(|row| row[0] = 40).unwrap();
    assert_eq!(a.to_vec().unwrap(), [1, 2, 30, 40, 5, 6]);

    let b = a.column_major();
    assert_eq!(b.as_matrix().unwrap().to_vec().unwrap(), [1, 40, 2, 5, 30, 6]);
    let c = &a + 1;
    c.eval().unwrap();
    c.as_vector().unwrap().view_mut(|all| all[5] = 0).unwrap();
    assert_eq!(c.to_vec().unwrap(), [2, 3, 31, 41, 6, 0]);
}

#[test]
fn a_block_of_a_strided_matrix_is_an_array() {
    for runtime in &[cores(), device()] {
        let (rows, cols, stride) = (33, 5, 40);
        let values: Vec<f32> = (0..stride * cols).map(|at| at as f32).collect();
        let matrix = runtime.register_strided(rows, cols, stride, values).unwrap();
        let a = Array::from(&matrix.block(1.., 1..4).unwrap());
        a.assign(&a * &a).unwrap();
        let expected = |row: usize, col: usize| {
            ((row + col * stride) as f32).powi(if row > 0 && (1..4).contains(&col) { 2 } else { 1 })
        };
        let columns: Vec<_> = (0..rows * cols).map(|at| expected(at % rows, at / rows)).collect();
        assert_eq!(matrix.to_vec().unwrap(), columns);
        assert_eq!(Array::from(&matrix).t().flatten().to_vec().unwrap(), columns);
    }
}

#[test]
fn a_vec_is_taken_without_a_copy_even_when_it_is_reshaped() {
    let (runtime, values) = (&cores(), vec![1.0f64; 600]);
    let address = values.as_ptr();
    let a = Array::from_vec(runtime, values).reshape([20, -1]);
    assert_eq!(a.t().as_matrix().unwrap().view(|matrix| matrix.as_ptr()).unwrap(), address);
}

#[test]
fn threads_share_arrays_and_each_expression_keeps_its_value() {
    let runtime = &cores();
    let x = Array::<i64>::zeros(runtime, 100);
    let (sender, receiver) = std::sync::mpsc::sync_channel::<(i64, Array<i64>)>(2);
    let (x, total) = (&x, Array::<i64>::zeros(runtime, 100));
    std::thread::scope(|threads| {
        threads.spawn(move || {
            for step in 0..3000 {
                sender.send((step, (x + 1) * 2 + x)).unwrap();
                x.assign(x + 1).unwrap();
            }
        });
        for (step, expression) in receiver {
            total.assign(expression - 2).unwrap();
            assert_eq!(total.get(99).unwrap(), 3 * step);
        }
    });
}

#[test]
fn a_task_can_use_arrays_while_the_program_waits_for_it_to_catch_up() {
    let runtime = &cores();
    let (x, y) = (Array::<i64>::zeros(runtime, 1), Array::<i64>::zeros(runtime, 1));
    let (steps, alias) = (Arc::new(AtomicI64::new(0)), y.alias());
    let seen = steps.clone();
    let late = runtime.task("late", x.read_write().unwrap()).try_cpu(move |_| {
        // Every step follows this task, so the program stops once it is far enough ahead.
        let mut before = 0;
        while before == 0 || before != seen.load(Relaxed) {
            before = seen.load(Relaxed);
            std::thread::sleep(Duration::from_millis(200));
        }
        alias.assign(7)
    });
    late.submit().unwrap();
    for step in 0..70_000 {
        x.assign(&x + 1).unwrap();
        steps.store(step, Relaxed);
    }
    assert_eq!((x + y).item().unwrap(), 70_007);
}

#[test]
fn arrays_print_as_nested_lists_with_long_axes_abridged() {
    let runtime = &cores();
    let a = Array::arange(runtime, 0.0f64, 8.0, 1.0).reshape([2, 2, 2]);
    assert_eq!(format!("{a:.1}"), "[[[0.0, 1.0],\n  [2.0, 3.0]],\n\n [[4.0, 5.0],\n  [6.0, 7.0]]]");
    assert_eq!(format!("{a:?} {}", a.sum()), "Array<f64>[2, 2, 2] 28");
    let long = Array::arange(runtime, 0i64, 1 << 40, 1).reshape([2, -1]) % 10;
    assert_eq!(long.row(0).to_string(), "[0, 1, 2, ..., 5, 6, 7]");
    assert_eq!(Array::<bool>::zeros(runtime, [2, 0]).to_string(), "[]");
}

#[cfg(feature = "ndarray")]
#[test]
fn ndarrays_come_and_go_in_any_layout() {
    let runtime = &cores();
    let original = ndarray::Array::from_shape_fn((3, 4), |(i, j)| (10 * i + j) as i32);
    let lower = original.clone().slice_move(ndarray::s![1..2, ..]);
    assert_eq!(Array::from_ndarray(runtime, lower).to_vec().unwrap(), [10, 11, 12, 13]);
    let a = Array::from_ndarray(runtime, original.t());
    assert_eq!(a.t().to_ndarray().unwrap(), original.into_dyn());
}

#[cfg(feature = "faer")]
#[test]
fn faers_matrices_come_and_go() {
    let original = faer::Mat::from_fn(2, 3, |i, j| (10 * i + j) as f64);
    let a = Array::from_faer(&cores(), original.as_ref());
    assert_eq!(a.to_vec().unwrap(), [0.0, 1.0, 2.0, 10.0, 11.0, 12.0]);
    assert_eq!((a.to_faer().unwrap(), a.t().to_faer().unwrap()[(2, 1)]), (original, 12.0));
    assert!(a.flatten().to_faer().is_err());
}
