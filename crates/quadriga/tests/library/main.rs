//! The factorisations through the public interface, on each mix of workers.

mod arrays;

use fastrand::Rng;
use quadriga::linalg::{Cholesky, Dense, Error, Lu};
use quadriga::{C32, C64, Matrix, Runtime, WorkerKind};
use quadriga_opencl::test_device;
use quadriga_runtime::choose_among;

fn runtime(list: &str, cap: u64) -> Runtime {
    scheduled("auto", list, cap)
}

fn scheduled(scheduler: &str, list: &str, cap: u64) -> Runtime {
    let builder = Runtime::builder().scheduler(scheduler).devices(list).device_memory(cap);
    choose_among(builder, vec![test_device()]).build().unwrap()
}

/// The default scheduler leaves a slow device alone in a short run; `eager` does not.
const MIXES: [(&str, &str); 4] = [
    ("auto", "cpu:3"),
    ("auto", "opencl:0"),
    ("auto", "cpu:2,opencl:0"),
    ("eager", "cpu:2,opencl:0"),
];

/// The tasks that the cores have run, and those that the device has.
fn task_counts(runtime: &Runtime) -> [u64; 2] {
    let workers = runtime.statistics().workers;
    [true, false].map(|is_core| {
        workers.iter().filter(|w| (w.kind == WorkerKind::Core) == is_core).map(|w| w.tasks).sum()
    })
}

/// Column-major, with the values that `T` holds.
struct Plain {
    rows: usize,
    values: Vec<C64>,
}

impl Plain {
    fn new<T: Dense>(
        rows: usize,
        cols: usize,
        mut entry: impl FnMut(usize, usize) -> C64,
    ) -> Plain {
        let rounded = |at| T::from_c64(entry(at % rows, at / rows)).to_c64();
        Plain { rows, values: (0..rows * cols).map(rounded).collect() }
    }

    fn random<T: Dense>(rng: &mut Rng, rows: usize, cols: usize) -> Plain {
        Plain::new::<T>(rows, cols, |_, _| C64::new(rng.f64() - 0.5, rng.f64() - 0.5))
    }

    fn positive_definite<T: Dense>(rng: &mut Rng, order: usize) -> Plain {
        let random = Plain::random::<T>(rng, order, order);
        let shift = |i, j| if i == j { 3.0 * (order as f64).sqrt() } else { 0.0 };
        Plain::new::<T>(order, order, |i, j| random.at(i, j) + random.at(j, i).conj() + shift(i, j))
    }

    fn at(&self, row: usize, col: usize) -> C64 {
        self.values[row + col * self.rows]
    }

    fn register<T: Dense>(&self, runtime: &Runtime, cols: usize) -> Matrix<T> {
        let values = self.values.iter().map(|&value| T::from_c64(value)).collect();
        runtime.register_matrix(values, self.rows, cols).unwrap()
    }
}

fn norm(values: &[C64]) -> f64 {
    values.iter().map(C64::norm_sqr).sum::<f64>().sqrt()
}

/// The backward error must be a small multiple of the rounding unit, for a sample of the columns.
fn assert_solves<T: Dense>(a: &Plain, x: &Matrix<T>, b: &Plain) {
    let (order, cols) = (a.rows, x.cols());
    let x: Vec<C64> = x.to_vec().unwrap().into_iter().map(T::to_c64).collect();
    for col in (0..cols).rev().step_by(cols / 12 + 1) {
        let x = &x[col * order..][..order];
        let row = |i| (0..order).fold(b.at(i, col), |rest, j| rest - a.at(i, j) * x[j]);
        let residual = norm(&(0..order).map(row).collect::<Vec<_>>());
        let bound = 30.0 * T::EPSILON * norm(&a.values) * norm(x);
        assert!(residual <= bound, "{} n = {order}: {residual:e} > {bound:e}", T::NAME);
    }
}

fn solve_both_ways<T: Dense>(runtime: &Runtime, order: usize, sides: usize) {
    let rng = &mut Rng::with_seed(order as u64);
    let b = Plain::random::<T>(rng, order, sides);

    let a = Plain::positive_definite::<T>(rng, order);
    let unused = C64::new(f64::NAN, 0.0);
    let lower = Plain::new::<T>(order, order, |i, j| if i < j { unused } else { a.at(i, j) });
    let x = b.register::<T>(runtime, sides);
    Cholesky::factor(runtime, lower.register(runtime, order)).unwrap().solve_in_place(&x).unwrap();
    assert_solves(&a, &x, &b);

    let a = Plain::random::<T>(rng, order, order);
    let lu = Lu::factor(runtime, a.register::<T>(runtime, order)).unwrap();
    let [x, y] = [(); 2].map(|()| b.register::<T>(runtime, sides));
    lu.solve_in_place(&x).unwrap();
    lu.solve_adjoint_in_place(&y).unwrap();
    assert_solves(&a, &x, &b);
    assert_solves(&Plain::new::<T>(order, order, |i, j| a.at(j, i).conj()), &y, &b);
}

fn solve_on_every_mix<T: Dense>() {
    for (scheduler, list) in MIXES {
        let runtime = scheduled(scheduler, list, u64::MAX);
        for (order, sides) in [(0, 1), (1, 1), (5, 0), (128, 2), (257, 1)] {
            solve_both_ways::<T>(&runtime, order, sides);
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
    let lu = Lu::factor(&runtime, a.register::<f64>(&runtime, order)).unwrap();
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
            Plain::new::<f64>(order, order, entry).register::<f64>(&runtime, order)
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
    let [lower, whole] = [(); 2].map(|()| a.register::<f64>(&runtime, order));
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
    let lu = Lu::factor(&runtime, runtime.register_matrix(vec![2.0], 1, 1).unwrap()).unwrap();
    assert!(
        lu.solve_in_place(&runtime.zeros_matrix(4, 1)).unwrap_err().to_string().contains("4 x 1")
    );
}
