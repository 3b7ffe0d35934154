//! Products, rank updates and triangles on handles.

use fastrand::Rng;
use quadriga::linalg::{Op, Product, RankUpdate, Triangle, Triangular};
use quadriga::{C64, Matrix, Runtime};

use super::{Plain, runtime};

const OPS: [Op; 4] = [Op::None, Op::Transpose, Op::Conjugate, Op::Adjoint];
const TRIANGLES: [Triangle; 2] = [Triangle::Lower, Triangle::Upper];

/// Several tiles on the cores, and blocks that pass through a small device.
fn workers() -> [(Runtime, usize); 2] {
    [(runtime("cpu:2", u64::MAX), 140), (runtime("opencl:0", 70 << 10), 70)]
}

fn within(triangle: Triangle, row: usize, col: usize) -> bool {
    if triangle == Triangle::Lower { row >= col } else { row <= col }
}

#[track_caller]
fn assert_near(found: &Matrix<C64>, expected: &Plain, what: impl std::fmt::Debug) {
    assert!(Plain::of(found).minus(expected).norm() <= 1e-13 * expected.norm(), "{what:?}");
}

#[test]
fn products_take_every_op_and_both_scalars() {
    let (rng, alpha, beta) = (&mut Rng::with_seed(1), C64::new(0.5, 2.0), C64::new(-1.0, 0.25));
    for (runtime, len) in workers() {
        for (turn, depth) in [0, 1, len, len + 3].into_iter().enumerate() {
            let (op_a, op_b) = (OPS[turn], OPS[(turn + 1) % 4]);
            let [a, b, c] =
                [(len, depth), (depth, 9), (len, 9)].map(|(m, n)| Plain::random::<C64>(rng, m, n));
            let [left, right, target] =
                [&a.op(op_a), &b.op(op_b), &c].map(|m| m.register(&runtime));
            let product = Product::new(&left, &right).ops(op_a, op_b).alpha(alpha).beta(beta);
            product.submit(&runtime, &target).unwrap();
            let plain = a.times(&b);
            let expected =
                Plain::new::<C64>(len, 9, |i, j| alpha * plain.at(i, j) + beta * c.at(i, j));
            assert_near(&target, &expected, (op_a, op_b));
        }
    }
}

#[test]
fn a_rank_update_writes_one_triangle_with_a_real_diagonal() {
    let rng = &mut Rng::with_seed(2);
    for (runtime, len) in workers() {
        for (turn, depth) in [len, 5, 0, len + 1].into_iter().enumerate() {
            let (op, triangle) = (OPS[turn], TRIANGLES[turn % 2]);
            let (a, c) =
                (Plain::random::<C64>(rng, len, depth), Plain::random::<C64>(rng, len, len));
            let (stored, target) = (a.op(op).register::<C64>(&runtime), c.register(&runtime));
            let update = RankUpdate::new(&stored, triangle).op(op).alpha(-2.0).beta(0.5);
            update.submit(&runtime, &target).unwrap();
            let gram = a.times(&a.op(Op::Adjoint));
            let expected =
                Plain::new::<C64>(len, len, |i, j| match 0.5 * c.at(i, j) - 2.0 * gram.at(i, j) {
                    _ if !within(triangle, i, j) => c.at(i, j),
                    sum if i == j => sum.re.into(),
                    sum => sum,
                });
            assert_near(&target, &expected, (op, triangle));
        }
    }
}

#[test]
fn a_triangular_solve_undoes_the_product_in_every_form() {
    let rng = &mut Rng::with_seed(3);
    for (runtime, len) in workers() {
        for form in 0..16 {
            let (op, triangle, is_right) = (OPS[form % 4], TRIANGLES[form / 4 % 2], form >= 8);
            let (is_unit, random) = (form % 3 == 0, Plain::random::<C64>(rng, len, len));
            let entry = |i, j, outside: f64, unit: f64| match i == j {
                true if is_unit => unit.into(),
                true => random.at(i, j) + 2.0,
                false if within(triangle, i, j) => random.at(i, j) / 20.0,
                false => outside.into(),
            };
            let [stored, dense] = [(f64::NAN, f64::NAN), (0.0, 1.0)].map(|(outside, unit)| {
                Plain::new::<C64>(len, len, |i, j| entry(i, j, outside, unit))
            });
            let a = Triangular::over(&runtime, stored.register(&runtime), triangle).unwrap().op(op);
            let a = if is_unit { a.unit_diagonal() } else { a };
            let b = Plain::random::<C64>(rng, len, 35);
            let (a, b, product) = match is_right {
                true => {
                    (a.on_right(), b.op(Op::Transpose), b.op(Op::Transpose).times(&dense.op(op)))
                }
                false => (a, b.op(Op::None), dense.op(op).times(&b)),
            };
            let x = b.register(&runtime);
            a.multiply_in_place(&x).unwrap();
            assert_near(&x, &product, form);
            a.solve_in_place(&x).unwrap();
            assert_near(&x, &b, form);
        }
    }
}

#[test]
fn wrong_shapes_and_overlaps_are_refused_before_any_work() {
    let runtime = runtime("cpu:1", u64::MAX);
    let [a, c] = [(2, 3), (2, 2)].map(|(rows, cols)| runtime.zeros_matrix::<f64>(rows, cols));
    let triangle = Triangular::over(&runtime, c.clone(), Triangle::Lower).unwrap();
    for (outcome, phrase) in [
        (Product::new(&a, &a).submit(&runtime, &c), "2 x 3 by 2 x 3"),
        (Product::new(&c, &c).submit(&runtime, &c), "cannot overwrite"),
        (RankUpdate::new(&a, Triangle::Lower).op(Op::Transpose).submit(&runtime, &c), "3 x 2"),
        (triangle.solve_in_place(&c), "cannot overwrite"),
        (triangle.on_right().solve_in_place(&a), "2 x 3"),
    ] {
        assert!(outcome.unwrap_err().to_string().contains(phrase), "{phrase}");
    }
    assert_eq!(runtime.statistics().workers[0].tasks, 0);
}
