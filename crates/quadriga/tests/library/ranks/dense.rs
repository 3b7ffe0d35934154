//! Dense algebra on distributed matrices.

use std::collections::HashSet;

use fastrand::Rng;
use quadriga::linalg::{self, Cholesky, Lu, Op, Product, Qr};
use quadriga::{Distribution, Matrix, Runtime};

use super::cores;
use super::launcher::{on_ranks, rank};

#[test]
fn products_and_factorisations_run_on_distributed_matrices() {
    on_ranks(&[4], || {
        // Unlike workers must not lead to unlike cuts.
        let runtime = cores(1 + rank() % 2 * 3);
        let distributions = [
            Distribution::block_cyclic(32, 32),
            Distribution::block_cyclic(64, 16),
            Distribution::block_cyclic(usize::MAX, 48),
            Distribution::block_cyclic(37, 23),
            Distribution::block(),
        ];
        for (index, distribution) in distributions.iter().enumerate() {
            let other = &distributions[(index + index % 2) % distributions.len()];
            multiply(&runtime, distribution, other, [Op::None, Op::Transpose][index / 2 % 2]);
            factor(&runtime, distribution);
        }
        bad_pivots_are_heard_everywhere(&runtime);
        inverses_are_distributed_as_their_factors_are(&runtime);
    });
}

/// Column after column, with `shift` on the diagonal.
fn random((rows, cols): (usize, usize), shift: f64) -> Vec<f64> {
    let mut rng = Rng::with_seed((rows * cols) as u64);
    let mut values = Vec::from_iter((0..rows * cols).map(|_| rng.f64() - 0.5));
    if shift != 0.0 {
        for (i, j) in (0..cols).flat_map(|j| (0..=j).map(move |i| (i, j))) {
            values[i + j * rows] = if i == j { shift } else { values[j + i * rows] };
        }
    }
    values
}

fn spread(runtime: &Runtime, values: &[f64], rows: usize, how: &Distribution) -> Matrix<f64> {
    let matrix = runtime.distributed_matrix(rows, values.len() / rows, how).unwrap();
    matrix
        .view_mut(|mut all| {
            values
                .chunks(rows)
                .enumerate()
                .for_each(|(j, column)| all.column_mut(j).copy_from_slice(column));
        })
        .unwrap();
    matrix
}

#[track_caller]
fn assert_near(found: &[f64], wanted: &[f64]) {
    assert_eq!(found.len(), wanted.len());
    assert!(found.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 1e-9));
}

fn multiply(runtime: &Runtime, of_c: &Distribution, of_factors: &Distribution, op_a: Op) {
    let (m, n, k) = (150, 110, 130);
    let [a, b, c] = [op_a.stored(m, k), (k, n), (m, n)].map(|shape| random(shape, 0.0));
    let left = |i, l| if op_a == Op::None { a[i + l * m] } else { a[l + i * k] };
    let entry =
        |at: usize| 2.0 * c[at] + (0..k).map(|l| left(at % m, l) * b[l + at / m * k]).sum::<f64>();
    let wanted = Vec::from_iter((0..m * n).map(entry));

    let (a, b) =
        (spread(runtime, &a, op_a.stored(m, k).0, of_factors), spread(runtime, &b, k, of_factors));
    let c = spread(runtime, &c, m, of_c);
    Product::new(&a, &b).ops(op_a, Op::None).beta(2.0).submit(runtime, &c).unwrap();
    assert_near(&c.to_vec().unwrap(), &wanted);
}

fn factor(runtime: &Runtime, how: &Distribution) {
    const ORDER: usize = 200;
    let x = random((ORDER, 3), 0.0);
    let check = |a: &[f64], solve: &dyn Fn(&Matrix<f64>)| {
        let row = |at: usize| {
            (0..ORDER).map(|j| a[at % ORDER + j * ORDER] * x[j + at / ORDER * ORDER]).sum()
        };
        let b = Vec::from_iter((0..x.len()).map(row));
        let plain = runtime.register_matrix(ORDER, 3, b.clone()).unwrap();
        for b in [plain, spread(runtime, &b, ORDER, &Distribution::block())] {
            solve(&b);
            assert_near(&b.to_vec().unwrap(), &x);
        }
    };
    let (definite, general) = (random((ORDER, ORDER), ORDER as f64), random((ORDER, ORDER), 0.0));
    let cholesky = Cholesky::factor(runtime, spread(runtime, &definite, ORDER, how)).unwrap();
    check(&definite, &|b| cholesky.solve_in_place(b).unwrap());
    let lu = Lu::factor(runtime, spread(runtime, &general, ORDER, how)).unwrap();
    check(&general, &|b| lu.solve_in_place(b).unwrap());
    let qr = Qr::factor(runtime, spread(runtime, &general, ORDER, how)).unwrap();
    check(&general, &|b| drop(qr.solve_in_place(b).unwrap()));
}

fn inverses_are_distributed_as_their_factors_are(runtime: &Runtime) {
    let (a, how) = (random((70, 70), 70.0), Distribution::block_cyclic(16, 16));
    let plain = Lu::factor(runtime, runtime.register_matrix(70, 70, a.clone()).unwrap()).unwrap();
    let wanted = plain.inverse().unwrap().to_vec().unwrap();
    let distributed = || spread(runtime, &a, 70, &how);
    let by_lu = Lu::factor(runtime, distributed()).unwrap().inverse();
    for inverse in [by_lu, Cholesky::factor(runtime, distributed()).unwrap().inverse()] {
        let inverse = inverse.unwrap();
        assert!(quadriga_runtime::collective::block_shape(&inverse).is_some());
        assert_near(&inverse.to_vec().unwrap(), &wanted);
    }
    let refusal = plain.solve_in_place(&distributed()).unwrap_err().to_string();
    assert!(refusal.contains("needs a distributed matrix"), "{refusal}");
}

fn bad_pivots_are_heard_everywhere(runtime: &Runtime) {
    let (mut a, how) = (random((100, 100), 100.0), Distribution::block_cyclic(16, 16));
    a[70 * 100..][..100].fill(0.0);
    let cholesky = Cholesky::factor(runtime, spread(runtime, &a, 100, &how));
    assert!(matches!(cholesky, Err(linalg::Error::NotPositiveDefinite { pivot: 70, .. })));
    let lu = Lu::factor(runtime, spread(runtime, &a, 100, &how));
    assert!(matches!(lu, Err(linalg::Error::Singular { pivot: 70, .. })));
}

/// Each rank must get every tile that it reads and does not own, so a count that is no higher leaves
/// no room for a second copy. This is also the cost model of docs/ranks.md.
#[test]
fn cholesky_sends_no_tile_twice_to_one_rank() {
    on_ranks(&[4], count_the_tiles_of_cholesky);
}

fn count_the_tiles_of_cholesky() {
    const TILES: usize = 12;
    const SIDE: usize = 32;
    let runtime = cores(2);
    let (order, owner) = (TILES * SIDE, |i: usize, j: usize| i % 2 * 2 + j % 2);
    let a = spread(
        &runtime,
        &random((order, order), order as f64),
        order,
        &Distribution::block_cyclic(SIDE, SIDE),
    );
    runtime.wait_all().unwrap();
    let before = runtime.statistics();
    Cholesky::factor(&runtime, a).unwrap();
    runtime.wait_all().unwrap();

    let mut reads = HashSet::new();
    for (i, j) in (0..TILES).flat_map(|j| (j..TILES).map(move |i| (i, j))) {
        let read = (0..j).flat_map(|k| [(i, k), (j, k)]).chain([(j, j)]);
        reads.extend(
            read.filter(|&(row, col)| owner(row, col) != owner(i, j))
                .map(|tile| (owner(i, j), tile)),
        );
    }
    let tiles = reads.iter().filter(|(rank, _)| *rank == runtime.rank()).count();
    let status_words = (0..TILES).filter(|&k| owner(k, k) != runtime.rank()).count();
    let after = runtime.statistics();
    assert_eq!(after.messages_received - before.messages_received, (tiles + status_words) as u64);
    assert_eq!(
        after.bytes_received - before.bytes_received,
        (tiles * SIDE * SIDE * 8 + status_words * 4) as u64
    );
    // (p + q - 2) T (T + 1) / 2, less those near the last rows that no rank is left to read.
    assert_eq!(reads.len(), 132);
}
