use fastrand::Rng;
use quadriga_core::C64;
use quadriga_kernels::{Dense, Op, Part, Product, cpu, opencl};
use quadriga_opencl::{Context, test_device};

use crate::backend::Backend;
use crate::matrix::{Matrix, OPS, adds_up, guard, is_guard, random_value};

crate::on_every_backend!(products_match_the_reference, reported_faults_stay_mended);

pub const PARTS: [Part; 3] = [Part::Full, Part::Lower, Part::Upper];

/// A way to compute a product.
pub trait Multiply<T> {
    /// Passes one view twice when `a` and `b` are the same matrix.
    fn gemm(&mut self, product: Product<T>, a: &Matrix<T>, b: &Matrix<T>, c: &mut Matrix<T>);
}

impl<T: Dense> Multiply<T> for Backend {
    fn gemm(&mut self, product: Product<T>, a: &Matrix<T>, b: &Matrix<T>, c: &mut Matrix<T>) {
        Backend::gemm(self, product, a, b, c);
    }
}

pub fn every_op_pair() -> impl Iterator<Item = (Op, Op)> {
    OPS.into_iter().flat_map(|op_a| OPS.map(|op_b| (op_a, op_b)))
}

pub fn is_computed(part: Part, row: usize, col: usize) -> bool {
    part != if row < col { Part::Lower } else { Part::Upper } || row == col
}

/// Entries that must not be read are guards.
pub fn check<T: Dense>(
    backend: &mut dyn Multiply<T>,
    rng: &mut Rng,
    (m, n, k): (usize, usize, usize),
    (op_a, op_b): (Op, Op),
    part: Part,
) {
    let alpha = T::from_c64(random_value(rng));
    let beta = [T::zero(), T::one(), T::from_c64(random_value(rng))][rng.usize(..3)];
    let [a, b] = [op_a.stored(m, k), op_b.stored(k, n)]
        .map(|(rows, cols)| Matrix::<T>::random(rng, rows, cols));
    let is_computed = |row, col| is_computed(part, row, col);
    let before = Matrix::<T>::random(rng, m, n);
    let mut c = before
        .clone()
        .map(|row, col, old| if is_computed(row, col) && !beta.is_zero() { old } else { guard() });

    let product = Product { alpha, op_a, op_b, beta, part };
    backend.gemm(product, &a, &b, &mut c);

    for (row, col) in c.positions() {
        let terms = (0..k).map(|p| alpha.to_c64() * a.wide(op_a, row, p) * b.wide(op_b, p, col));
        let terms = terms.chain([beta.to_c64() * before.at(row, col).to_c64()]);
        let found = c.at(row, col);
        let is_right = if is_computed(row, col) {
            adds_up::<T>(terms, found.to_c64())
        } else {
            is_guard(found)
        };
        assert!(is_right, "{} {m} x {n} x {k} {product:?}: ({row}, {col}) is {found}", T::NAME);
    }
}

fn products_match_the_reference<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(1);
    let edges = [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129];
    for ops in every_op_pair() {
        for part in PARTS {
            for _ in 0..3 {
                let [m, n, k] = [(); 3].map(|()| edges[rng.usize(..edges.len())]);
                check::<T>(backend, rng, (m, n, k), ops, part);
            }
            let (m, n, k) = [(259, 70, 9), (70, 259, 9), (50, 27, 530)][rng.usize(..3)];
            check::<T>(backend, rng, (m, n, k), ops, part);
        }
        // Matrix times vector from either side, a deep one, and an update of rank 1 or 2.
        let thin = rng.usize(1..=2);
        for sizes in
            [(300, thin, 70), (thin, 300, 70), (9, thin, 2051), (thin, 9, 2051), (300, 21, thin)]
        {
            check::<T>(backend, rng, sizes, ops, Part::Full);
        }
    }
    for part in [Part::Lower, Part::Upper] {
        check::<T>(backend, rng, (540, 530, 5), (Op::None, Op::Adjoint), part);
    }
    // Deep enough to be split along k.
    check::<T>(backend, rng, (5, 6, 40_000), (Op::Adjoint, Op::None), Part::Full);
}

pub fn reported_faults_stay_mended<T: Dense>(backend: &mut dyn Multiply<T>) {
    let product = |alpha: f64, op_a, op_b, beta: f64| {
        let (alpha, beta) = (T::from_f64(alpha), T::from_f64(beta));
        Product { alpha, op_a, op_b, beta, part: Part::Full }
    };
    let rng = &mut Rng::with_seed(2);
    let a = Matrix::from_rows(&[[1, 2], [3, 4]]);

    // One view as both factors.
    for (op_a, op_b) in every_op_pair() {
        let mut c = Matrix::from_rows(&[[1, 1], [1, 1]]);
        backend.gemm(product(2.0, op_a, op_b, 3.0), &a, &a, &mut c);
        c.assert_rows(&match (!op_a.transposes(), !op_b.transposes()) {
            (true, true) => [[17, 23], [33, 47]],
            (false, true) => [[23, 31], [31, 43]],
            (true, false) => [[13, 25], [25, 53]],
            (false, false) => [[17, 33], [23, 47]],
        });
    }

    // β = 0 does not read C, at this size and beyond a tile.
    let mut c = Matrix::guarded(rng, 2, 2);
    let b = Matrix::from_rows(&[[5, 6], [7, 8]]);
    backend.gemm(product(2.0, Op::None, Op::None, 0.0), &a, &b, &mut c);
    c.assert_rows(&[[38, 44], [86, 100]]);
    let (ones, mut c) = (Matrix::from_rows(&[[1; 65]; 65]), Matrix::guarded(rng, 65, 65));
    backend.gemm(product(2.0, Op::None, Op::None, 0.0), &ones, &ones, &mut c);
    c.assert_rows(&[[130; 65]; 65]);

    // Sizes off the tile.
    for (op_a, op_b) in every_op_pair() {
        let mut factor = |op: Op, rows, cols, entry: fn(f64, f64) -> f64| {
            let (rows, cols) = op.stored(rows, cols);
            Matrix::guarded(rng, rows, cols).map(|row, col, _| {
                let (row, col) = op.stored(row, col);
                T::from_f64(entry(row as f64, col as f64))
            })
        };
        let (a, b) = (factor(op_a, 3, 5, |i, p| i + p), factor(op_b, 5, 7, |p, j| p - j));
        let mut c = Matrix::guarded(rng, 3, 7);
        backend.gemm(product(1.0, op_a, op_b, 0.0), &a, &b, &mut c);
        c.assert_rows(&[
            [30, 20, 10, 0, -10, -20, -30],
            [40, 25, 10, -5, -20, -35, -50],
            [50, 30, 10, -10, -30, -50, -70],
        ]);
    }

    // Offsets. A row-major A B is the column-major B A.
    let storage: Vec<T> = (0..12).map(|value| T::from_f64(value.into())).collect();
    let at = |offset, storage| Matrix { storage, offset, rows: 2, cols: 2, stride: 3 };
    let (left, right, mut c) = (at(5, storage.clone()), at(1, storage), at(2, vec![guard(); 8]));
    backend.gemm(product(1.0, Op::None, Op::None, 0.0), &left, &right, &mut c);
    c.assert_rows(&[[21, 60], [24, 69]]);

    // An empty inner size, or α = 0, only scales C.
    for (alpha, k) in [(1.0, 0), (0.0, 3)] {
        let (left, right, mut c) =
            (Matrix::guarded(rng, 2, k), Matrix::guarded(rng, k, 2), a.clone());
        backend.gemm(product(alpha, Op::None, Op::None, 3.0), &left, &right, &mut c);
        c.assert_rows(&[[3, 6], [9, 12]]);
    }
}

const PLAIN: Product<C64> = Product {
    alpha: C64::new(1.0, 0.0),
    op_a: Op::None,
    op_b: Op::None,
    beta: C64::new(0.0, 0.0),
    part: Part::Full,
};

#[test]
#[should_panic(expected = "cannot multiply 1 x 2 by 1 x 2 into 1 x 2")]
fn mismatched_shapes_panic_on_the_cpu() {
    let a = Matrix::from_rows(&[[1, 2]]);
    cpu::gemm(PLAIN, a.view(), a.view(), a.clone().view_mut());
}

#[test]
fn mismatched_shapes_are_refused_on_a_device() {
    let context = Context::new(&test_device(), None).unwrap();
    let (mut stream, buffer) = (context.stream().unwrap(), context.buffer(256).unwrap());
    let (queue, wide) = (stream.queue(), buffer.matrix::<C64>(0, 1, 2, 1, true).unwrap());
    let words = buffer.vector::<u32>(32, 2, true).unwrap();
    let form = crate::triangular::every_form().next().unwrap();
    let refusals = [
        (opencl::gemm(queue, PLAIN, wide, wide, wide), "1 x 2 by 1 x 2 into 1 x 2"),
        (opencl::solve_triangular(queue, form, wide, wide), "needs a 1 x 1 triangle"),
        (opencl::cholesky(queue, wide, 0, words.slice(0..1)), "square matrix, not 1 x 2"),
        (opencl::cholesky(queue, wide.block(0..1, 0..1), 0, words), "1 word, not 2"),
        (opencl::lu_panel(queue, wide, words, 0, words.slice(0..1)), "2 pivots for 1 x 2"),
        (opencl::swap_rows(queue, wide, words, quadriga_kernels::Order::Forward), "2 pivots"),
    ];
    for (result, cause) in refusals {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(stream.issued(), 0);
}
