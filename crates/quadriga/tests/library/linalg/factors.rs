//! The factorisations on handles, on each mix of workers.

use fastrand::Rng;
use quadriga::array::Inexact;
use quadriga::linalg::{Cholesky, Error, Lu, Op, Qr};
use quadriga::{C32, C64, Matrix, Runtime, WorkerKind};

use super::Plain;
use crate::{runtime, scheduled, task_counts};

/// The default scheduler leaves a slow device alone in a short run; `eager` does not.
const MIXES: [(&str, &str); 4] = [
    ("auto", "cpu:3"),
    ("auto", "opencl:0"),
    ("auto", "cpu:2,opencl:0"),
    ("eager", "cpu:2,opencl:0"),
];

/// The backward error must be a small multiple of the rounding unit, for a sample of the columns.
fn assert_solves<T: Inexact>(a: &Plain, x: &Matrix<T>, b: &Plain) {
    let x = Plain::of(x).sample();
    assert_small::<T>(&b.sample().minus(&a.times(&x)), a.norm() * x.norm());
}

#[track_caller]
fn assert_small<T: Inexact>(error: &Plain, scale: f64) {
    let (size, bound) = (error.norm(), 30.0 * T::EPSILON * scale);
    assert!(size <= bound, "{} with {} rows: {size:e} > {bound:e}", T::NAME, error.rows);
}

/// Least squares is judged by Aᴴr, and the shortest solution must lie in the span of A's columns.
fn solve_by_qr<T: Inexact>(runtime: &Runtime, (rows, cols): (usize, usize), sides: usize) {
    let rng = &mut Rng::with_seed(rows as u64);
    let (a, b) = (Plain::random::<T>(rng, rows, cols), Plain::random::<T>(rng, rows, sides));
    let (qr, adjoint) = (Qr::factor(runtime, a.register::<T>(runtime)).unwrap(), a.op(Op::Adjoint));
    let x = Plain::of(&qr.solve_in_place(&b.register(runtime)).unwrap()).sample();
    let slopes = adjoint.times(&b.sample().minus(&a.times(&x)));
    assert_small::<T>(&slopes, a.norm() * (a.norm() * x.norm() + b.sample().norm()));

    let shortest = b.register::<T>(runtime);
    qr.solve_adjoint_in_place(&shortest).unwrap();
    assert_solves(&adjoint, &shortest, &Plain::new::<T>(cols, sides, |i, j| b.at(i, j)));
    let (q, r) = (Plain::of(&qr.q().unwrap()), Plain::of(&qr.r().unwrap()));
    assert_small::<T>(&a.sample().minus(&q.times(&r.sample())), a.sample().norm());
    let x = Plain::of(&shortest).sample();
    assert_small::<T>(&x.minus(&q.times(&q.op(Op::Adjoint).times(&x))), x.norm());
}

fn solve_both_ways<T: Inexact>(runtime: &Runtime, order: usize, sides: usize) {
    let rng = &mut Rng::with_seed(order as u64);
    let b = Plain::random::<T>(rng, order, sides);

    let a = Plain::positive_definite::<T>(rng, order);
    let unused = C64::new(f64::NAN, 0.0);
    let lower = Plain::new::<T>(order, order, |i, j| if i < j { unused } else { a.at(i, j) });
    let x = b.register::<T>(runtime);
    Cholesky::factor(runtime, lower.register(runtime)).unwrap().solve_in_place(&x).unwrap();
    assert_solves(&a, &x, &b);

    let a = Plain::random::<T>(rng, order, order);
    let lu = Lu::factor(runtime, a.register::<T>(runtime)).unwrap();
    let [x, y] = [(); 2].map(|()| b.register::<T>(runtime));
    lu.solve_in_place(&x).unwrap();
    lu.solve_adjoint_in_place(&y).unwrap();
    assert_solves(&a, &x, &b);
    assert_solves(&a.op(Op::Adjoint), &y, &b);
}

fn solve_on_every_mix<T: Inexact>() {
    for (scheduler, list) in MIXES {
        let runtime = scheduled(scheduler, list, u64::MAX);
        for (order, sides) in [(0, 1), (1, 1), (5, 0), (128, 2), (257, 1)] {
            solve_both_ways::<T>(&runtime, order, sides);
        }
        for (shape, sides) in
            [((0, 0), 1), ((3, 0), 2), ((1, 1), 1), ((257, 256), 0), ((520, 259), 70)]
        {
            solve_by_qr::<T>(&runtime, shape, sides);
        }
        let before = task_counts(&runtime);
        solve_both_ways::<T>(&runtime, 530, 300);
        let after = task_counts(&runtime);
        let have_both_worked = after[0] > before[0] && after[1] > before[1];
        assert!(have_both_worked || scheduler != "eager", "{before:?}, then {after:?}");
    }
    let order = 420;
    let capped = runtime("opencl:0", (order * order * size_of::<T>() / 4) as u64);
    solve_both_ways::<T>(&capped, order, 150);
    solve_by_qr::<T>(&capped, (order, 200), 50);
    let device = &capped.statistics().workers[0];
    assert!(device.kind != WorkerKind::Core && device.evictions > 0, "{device:?}");
}

#[test]
fn f32_systems_are_solved() {
    solve_on_every_mix::<f32>();
}

#[test]
fn f64_systems_are_solved() {
    solve_on_every_mix::<f64>();
}

#[test]
fn c32_systems_are_solved() {
    solve_on_every_mix::<C32>();
}

#[test]
fn c64_systems_are_solved() {
    solve_on_every_mix::<C64>();
}

#[test]
fn blocks_of_several_tiles_cover_the_triangle_once() {
    solve_both_ways::<f64>(&runtime("cpu:1", u64::MAX), 2300, 3);
    solve_both_ways::<f64>(&runtime("opencl:0", 9 << 20), 1500, 3);
}

#[test]
fn later_slabs_catch_up_on_a_device_that_holds_everything() {
    let runtime = runtime("opencl:0", u64::MAX);
    solve_both_ways::<f32>(&runtime, 1290, 1);
}

#[test]
fn only_the_tiles_of_the_lower_triangle_are_sent() {
    let (runtime, order) = (runtime("opencl:0", u64::MAX), 1024);
    let a = Plain::positive_definite::<f32>(&mut Rng::with_seed(3), order);
    Cholesky::factor(&runtime, a.register::<f32>(&runtime)).unwrap();
    let share = runtime.statistics().bytes_moved as f64 / (4 * order * order) as f64;
    assert!((0.5..0.63).contains(&share), "{share}");
}

#[test]
fn inverses_are_made_from_the_factors() {
    for runtime in [runtime("cpu:2", u64::MAX), runtime("opencl:0", 200 << 10)] {
        let a = Plain::positive_definite::<f64>(&mut Rng::with_seed(4), 200);
        let identity = Plain::new::<f64>(200, 200, |i, j| f64::from(i == j).into());
        let cholesky = Cholesky::factor(&runtime, a.register::<f64>(&runtime)).unwrap();
        let lu = Lu::factor(&runtime, a.register::<f64>(&runtime)).unwrap();
        for inverse in [cholesky.inverse(), lu.inverse()] {
            assert_solves(&a, &inverse.unwrap(), &identity);
        }
    }
}

#[test]
fn wide_right_hand_sides_fit_under_every_larger_cap() {
    for kib in [50, 100, 110, 150, 200, 270, 400] {
        solve_both_ways::<f64>(&runtime("opencl:0", kib << 10), 100, 255);
    }
    for kib in [800, 850, 1000] {
        solve_both_ways::<f64>(&runtime("opencl:0", kib << 10), 280, 300);
    }
}

#[test]
fn the_pivots_turn_the_matrix_into_the_product_of_its_factors() {
    let (runtime, order) = (runtime("cpu:2", u64::MAX), 300);
    let a = Plain::random::<f64>(&mut Rng::with_seed(1), order, order);
    let lu = Lu::factor(&runtime, a.register::<f64>(&runtime)).unwrap();
    let mut rows: Vec<usize> = (0..order).collect();
    lu.pivots().unwrap().into_iter().enumerate().for_each(|(row, pivot)| rows.swap(row, pivot));
    let check = lu.factors().view(|f| {
        for (i, j) in (0..order).flat_map(|i| (0..order).map(move |j| (i, j))) {
            let l = |k| if k == i { 1.0 } else { f[(i, k)] };
            let product: f64 = (0..=i.min(j)).map(|k| l(k) * f[(k, j)]).sum();
            assert!((product - a.at(rows[i], j).re).abs() < 1e-12);
            assert!(j >= i || f[(i, j)].abs() <= 1.0);
        }
    });
    check.unwrap();
}

#[test]
fn a_bad_pivot_in_a_later_tile_is_named() {
    let order = 600;
    for (scheduler, list) in MIXES {
        let runtime = scheduled(scheduler, list, u64::MAX);
        let with_pivots = |bad: f64| {
            let diagonal = |i| if i == 300 || i == 555 { bad } else { 2.0 };
            let entry = |i, j| C64::from(if i == j { diagonal(i) } else { 0.0 });
            Plain::new::<f64>(order, order, entry).register::<f64>(&runtime)
        };
        let error = Cholesky::factor(&runtime, with_pivots(-1.0)).unwrap_err();
        assert!(matches!(error, Error::NotPositiveDefinite { pivot: 300, .. }), "{error}");
        let error = Lu::factor(&runtime, with_pivots(0.0)).unwrap_err();
        assert!(matches!(error, Error::Singular { pivot: 300, .. }), "{error}");
    }
}

#[test]
fn the_cores_stop_at_a_bad_pivot() {
    let (runtime, order) = (runtime("cpu:2", u64::MAX), 600);
    let mut a = Plain::positive_definite::<f64>(&mut Rng::with_seed(2), order);
    a.values[order..2 * order].fill(C64::from(0.0));
    let [lower, whole] = [(); 2].map(|()| a.register::<f64>(&runtime));
    let error = Cholesky::factor(&runtime, lower.clone()).unwrap_err();
    assert!(matches!(error, Error::NotPositiveDefinite { pivot: 1, .. }), "{error}");
    let error = Lu::factor(&runtime, whole.clone()).unwrap_err();
    assert!(matches!(error, Error::Singular { pivot: 1, .. }), "{error}");
    for matrix in [lower, whole] {
        let mut pairs = matrix.to_vec().unwrap().into_iter().zip(&a.values).skip(order * order / 2);
        assert!(pairs.all(|(now, before)| now == before.re), "later columns were worked on");
    }
}

#[test]
fn shapes_that_do_not_match_are_named() {
    let runtime = runtime("cpu:1", u64::MAX);
    let error = Lu::factor(&runtime, runtime.zeros_matrix::<f64>(2, 3)).unwrap_err();
    assert!(error.to_string().contains("2 x 3"));
    let lu = Lu::factor(&runtime, runtime.register_matrix(1, 1, vec![2.0]).unwrap()).unwrap();
    assert!(
        lu.solve_in_place(&runtime.zeros_matrix(4, 1)).unwrap_err().to_string().contains("4 x 1")
    );
}
