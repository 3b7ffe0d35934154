//! NumPy's functions, on arrays.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use quadriga::linalg::{self, Cholesky, Error, Lu, Qr, Triangle, Triangular};
use quadriga::{Array, C64, Runtime, s};
use tracing::{Event, Level, Metadata, Subscriber, span};

use super::runtime;

fn cores() -> Runtime {
    runtime("cpu:2", u64::MAX)
}

#[track_caller]
fn assert_near(found: &Array<f64>, expected: &Array<f64>) {
    assert_eq!(found.check().unwrap().shape(), expected.shape());
    let error = (found - expected).abs().sum().item().unwrap();
    assert!(error <= 1e-11 * (1.0 + expected.abs().sum().item().unwrap()), "{found}\n{expected}");
}

#[test]
fn small_systems_have_their_known_answers_and_leave_their_inputs_alone() {
    for runtime in [cores(), runtime("opencl:0", u64::MAX)] {
        let a = Array::from_rows(&runtime, &[[0.0, 2.0], [3.0, 1.0]]);
        let b = Array::from_vec(&runtime, vec![4.0, 5.0]);
        assert_eq!(linalg::solve(&a, &b).unwrap().to_vec().unwrap(), [1.0, 2.0]);
        assert_eq!(linalg::det(&a).unwrap().item().unwrap(), -6.0);
        assert_near(
            &linalg::inv(&a).unwrap(),
            &(Array::from_rows(&runtime, &[[-1.0, 2.0], [3.0, 0.0]]) / 6.0),
        );
        assert_eq!(
            (a.to_vec().unwrap(), b.to_vec().unwrap()),
            (vec![0.0, 2.0, 3.0, 1.0], vec![4.0, 5.0])
        );

        let lower = Array::from_rows(&runtime, &[[4.0, f64::NAN], [2.0, 10.0]]);
        assert_eq!(linalg::cholesky(&lower).unwrap().to_vec().unwrap(), [2.0, 0.0, 1.0, 3.0]);
        let x = linalg::solve_triangular(&lower, &b, Triangle::Lower).unwrap();
        assert_near(&x, &Array::from_vec(&runtime, vec![1.0, 0.3]));
    }
}

#[test]
fn factors_multiply_back_to_the_matrix() {
    let runtime = cores();
    for (rows, cols) in [(0, 0), (3, 0), (0, 3), (1, 1), (200, 70), (70, 200), (150, 150)] {
        let (a, rank) = (Array::<f64>::random_normal(&runtime, [rows, cols], 1), rows.min(cols));
        let (q, r) = linalg::qr(&a).unwrap();
        assert_near(&q.matmul(&r), &a);
        assert_near(&q.t().matmul(&q), &Array::eye(&runtime, rank));
        let r = r.to_vec().unwrap();
        assert!((0..rank).all(|i| r[i * cols..][..i].iter().all(|&entry| entry == 0.0)));
    }
    let a = Array::<f64>::random_normal(&runtime, [150, 150], 2);
    a.column(7).assign(0.0).unwrap();
    let (p, l, u) = linalg::lu(&a).unwrap();
    assert_near(&l.take(&p, 0).matmul(&u), &a);
    assert_eq!(
        (l.abs().max().item().unwrap(), l.get((0, 1)).unwrap(), u.get((1, 0)).unwrap()),
        (1.0, 0.0, 0.0)
    );
}

#[test]
fn factors_serve_many_right_hand_sides_across_the_bands_of_a_copy() {
    let (runtime, order) = (cores(), 1030);
    let random = Array::<f64>::random_normal(&runtime, [order, order], 3);
    let a = &random + random.t() + Array::eye(&runtime, order) * 200.0;
    let (cholesky, lu) = (Cholesky::new(&a).unwrap(), Lu::new(&a).unwrap());
    for x in [random.row(0), random.slice(s![.., ..3])] {
        let b = a.matmul(&x);
        for found in [cholesky.solve(&b), lu.solve(&b), lu.solve_adjoint(&b)] {
            assert_near(&found.unwrap(), &x);
        }
    }
    let [one, other] = [cholesky.determinant(), lu.determinant()].map(Result::unwrap);
    assert!((one.log_abs() / other.log_abs() - 1.0).abs() < 1e-12);
    assert_eq!((one.value(), one.sign(), other.sign()), (f64::INFINITY, 1.0, 1.0));
}

#[test]
fn least_squares_fits_a_line_and_a_wide_system_gets_its_shortest_solution() {
    let runtime = cores();
    let vector = |values: &[f64]| Array::from_vec(&runtime, values.to_vec());
    // The second column is in odd units.
    let a = Array::from_rows(&runtime, &[[1.0, 0.0], [1.0, 1e-30], [1.0, 2e-30]]);
    let x = linalg::lstsq(&a, &vector(&[6.0, 0.0, 0.0])).unwrap();
    assert_near(&(x * vector(&[1.0, 1e-30])), &vector(&[5.0, -3.0]));
    assert_near(&linalg::lstsq(&a.t(), &vector(&[6.0, 0.0])).unwrap(), &vector(&[5.0, 2.0, -1.0]));
    assert_near(&linalg::lstsq(&a.slice(s![..0]), &vector(&[])).unwrap(), &vector(&[0.0, 0.0]));

    let i = C64::new(0.0, 1.0);
    let wide = Array::from_rows(&runtime, &[[i, C64::from(1.0)]]);
    let x = linalg::lstsq(&wide, &Array::from_rows(&runtime, &[[C64::from(2.0)]])).unwrap();
    assert!((x.get((0, 0)).unwrap() + i).norm() + (x.get((1, 0)).unwrap() - 1.0).norm() < 1e-14);
}

#[derive(Default)]
struct WarningCount(AtomicUsize);

impl Subscriber for WarningCount {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() == Level::WARN
    }
    fn event(&self, _: &Event<'_>) {
        self.0.fetch_add(1, Relaxed);
    }
    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }
    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}
    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}
    fn enter(&self, _: &span::Id) {}
    fn exit(&self, _: &span::Id) {}
}

#[test]
fn least_squares_warns_when_its_residual_costs_the_digits() {
    let (runtime, close) = (cores(), 2f64.powi(-30));
    for (d, b, warnings) in [
        (close, [4.0, 1.0 + close, 1.0 - close], 1),
        (close, [2.0, 2.0 + close, 2.0 - close], 0),
        (close, [0.0; 3], 0),
        // The answer is zero.
        (1.0, [2.0, -1.0, -1.0], 0),
    ] {
        let a = Array::from_rows(&runtime, &[[1.0, 1.0], [1.0, 1.0 + d], [1.0, 1.0 - d]]);
        let (sides, count) =
            (Array::from_vec(&runtime, b.to_vec()), Arc::<WarningCount>::default());
        let x = tracing::subscriber::with_default(count.clone(), || linalg::lstsq(&a, &sides));
        assert_eq!(x.unwrap().shape(), [2]);
        assert_eq!(count.0.load(Relaxed), warnings, "{b:?}");
    }
}

#[test]
fn a_dependent_column_or_row_is_named() {
    let runtime = cores();
    let a = Array::<f64>::random_normal(&runtime, [300, 100], 4);
    a.column(70).assign(a.column(3) * 0.1 - a.column(50)).unwrap();
    let error = linalg::lstsq(&a, &a.column(0)).unwrap_err();
    assert!(matches!(error, Error::RankDeficient { line: 70, is_wide: false, .. }), "{error}");
    a.column(20).assign(0.0).unwrap();
    let error = linalg::lstsq(&a.t(), &a.row(0)).unwrap_err();
    assert!(error.to_string().contains("row 21"), "{error}");
}

#[test]
fn determinants_keep_their_range_and_their_phase() {
    let runtime = cores();
    let diagonal =
        |values: Vec<f64>| Array::eye(&runtime, values.len()) * Array::from_vec(&runtime, values);
    let det = |values: &[f64]| linalg::det(&diagonal(values.to_vec())).unwrap().item().unwrap();
    let big = 2f64.powi(900);
    assert_eq!(
        [det(&[]), det(&[1.0, 0.0]), det(&[big, big, -1.0 / big, 3.0 / big])],
        [1.0, 0.0, -3.0]
    );
    for (values, expected) in [
        (vec![1.0], (1.0, 0.0)),
        (vec![0.0], (0.0, f64::NEG_INFINITY)),
        (vec![-1.0 / big; 3], (-1.0, -2700.0 * 2f64.ln())),
    ] {
        let (sign, log_abs) = linalg::slogdet(&diagonal(values)).unwrap();
        let (sign, log_abs) = (sign.item().unwrap(), log_abs.item().unwrap());
        assert!(
            sign == expected.0 && (log_abs == expected.1 || (log_abs - expected.1).abs() < 1e-12)
        );
    }
    let (zero, i) = (C64::from(0.0), C64::new(0.0, 1.0));
    let a = Array::from_rows(&runtime, &[[zero, 2.0 * i], [C64::from(3.0), i]]);
    assert_eq!(linalg::det(&a).unwrap().item().unwrap(), -6.0 * i);
    assert_eq!(linalg::slogdet(&a).unwrap().0.item().unwrap(), -i);
}

#[test]
fn the_condition_estimate_is_close_below_the_true_number() {
    let runtime = cores();
    let basis = |rows: usize, seed| {
        linalg::qr(&Array::<f64>::random_normal(&runtime, [rows, 140], seed)).unwrap().0
    };
    let (u, v, tall) = (basis(140, 5), basis(140, 6), basis(200, 7));
    for scale in [1.0, 1e-200, 1e200] {
        let singular_values =
            (Array::<f64>::linspace(&runtime, 0.0, -9.0, 140) * 10f64.ln()).exp() * scale;
        let with =
            |left: &Array<f64>, right: &Array<f64>| (left * &singular_values).matmul(&right.t());
        let estimates = [with(&u, &v), with(&tall, &v), with(&v, &tall)]
            .map(|a| linalg::cond(&a).unwrap().item().unwrap());
        let definite = Cholesky::new(&with(&u, &u)).unwrap().condition().unwrap();
        for estimate in estimates.into_iter().chain([definite]) {
            assert!((0.7e9..1.001e9).contains(&estimate), "{estimate:e} at {scale:e}");
        }
    }
    let singular = Array::<f64>::zeros(&runtime, [2, 2]);
    assert_eq!(linalg::cond(&singular).unwrap().item().unwrap(), f64::INFINITY);
    assert_eq!(Qr::new(&singular).unwrap().condition().unwrap(), f64::INFINITY);
}

#[test]
fn stacks_of_matrices_are_taken_one_by_one_and_broadcast() {
    let runtime = cores();
    let a = Array::<f64>::random_normal(&runtime, [2, 3, 4, 4], 8);
    let x = Array::<f64>::random_normal(&runtime, [3, 4, 2], 9);
    assert_near(&linalg::solve(&a, &a.matmul(&x)).unwrap(), &x.broadcast([2, 3, 4, 2]));
    let (inverse, one) = (linalg::inv(&a).unwrap(), a.slice(s![1, 2]));
    assert_near(
        &linalg::solve(&a, &x.slice(s![0, .., 0])).unwrap(),
        &inverse.matmul(&x.slice(s![0, .., 0])),
    );
    assert_near(&linalg::solve(&one, &x).unwrap(), &inverse.slice(s![1, 2]).matmul(&x));
    assert_near(&linalg::det(&a).unwrap().slice(s![1, 2]), &linalg::det(&one).unwrap());
    assert_eq!(linalg::qr(&x.slice(s![..0])).unwrap().1.shape(), [0, 2, 2]);
}

#[test]
fn what_makes_no_system_is_named() {
    let runtime = cores();
    let ones = |shape: &[usize]| Array::<f64>::ones(&runtime, shape);
    let eye = Array::<f64>::eye(&runtime, 2);
    let right = Triangular::new(&eye, Triangle::Upper).unwrap().on_right();
    for (outcome, phrase) in [
        (linalg::solve(&ones(&[2, 3]), &ones(&[2])), "2 x 3"),
        (linalg::solve(&eye, &ones(&[3])), "[3]"),
        (linalg::solve(&eye, &ones(&[])), "[]"),
        (linalg::solve(&ones(&[2, 2]), &ones(&[2])), "singular: pivot 2"),
        (linalg::solve(&eye, &(ones(&[2]) + ones(&[3]))), "[3]"),
        (linalg::inv(&ones(&[4])), "not a matrix"),
        (linalg::lstsq(&ones(&[1, 3]), &ones(&[3])), "1 rows"),
        (linalg::cholesky(&-&eye), "not positive definite"),
        (linalg::solve_triangular(&(1.0 - &eye), &eye, Triangle::Upper), "singular: pivot 1"),
        (right.solve(&ones(&[3])), "1 x 3"),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(phrase), "{message}");
    }
}
