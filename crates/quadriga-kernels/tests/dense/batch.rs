//! Strided batches, and rank-k updates.

use fastrand::Rng;
use quadriga_core::C64;
use quadriga_kernels::opencl::{self, Policy};
use quadriga_kernels::{Batch, Dense, Op, Part, Product, RankUpdate, cpu};
use quadriga_opencl::{Context, test_device};

use crate::backend::{Backend, read_back, view};
use crate::matrix::{Matrix, OPS, adds_up, random_value};
use crate::product::{PARTS, every_op_pair, is_computed};

crate::on_every_backend!(each_member_gets_its_own_product, rank_updates_have_a_real_diagonal);

fn multiply<T: Dense>(
    backend: &mut Backend,
    (product, count): (Product<T>, usize),
    [a, b]: [Batch<&Matrix<T>>; 2],
    c: Batch<&mut Matrix<T>>,
) {
    match backend {
        Backend::Cpu => {
            let [a, b] = [a, b].map(|batch| batch.within(batch.matrix.view()));
            let c = Batch { matrix: c.matrix.view_mut(), shape: c.shape, step: c.step };
            cpu::gemm_batched(product, count, a, b, c);
        }
        Backend::OpenCl(stream) => {
            let all = [a, b, c.within(&*c.matrix)];
            let buffers = all.map(|batch| stream.upload(&batch.matrix.storage).unwrap());
            let views = [0, 1, 2].map(|i| all[i].within(view(&buffers[i], all[i].matrix, i == 2)));
            opencl::gemm_batched(stream.queue(), Policy::default(), product, count, views).unwrap();
            read_back(stream, &buffers[2], &mut c.matrix.storage);
        }
    }
}

fn each_member_gets_its_own_product<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(6);
    for (turn, (op_a, op_b)) in every_op_pair().enumerate() {
        let (count, part) = ([3, 7, 1, 0, 2][turn % 5], PARTS[turn % 3]);
        let [m, n, k] = [(); 3].map(|()| [1, 8, 33, 70][rng.usize(..4)]);
        // Side by side, stacked with a gap, along the diagonal, or one for all.
        let mut batch = |shape: (usize, usize), kinds: usize| {
            let step = [(0, shape.1), (shape.0 + 1, 0), shape, (0, 0)][rng.usize(..kinds)];
            let matrix = Matrix::<T>::random(rng, shape.0 + 6 * step.0, shape.1 + 6 * step.1);
            Batch { matrix, shape, step }
        };
        let (a, b) = (batch(op_a.stored(m, k), 4), batch(op_b.stored(k, n), 4));
        let before = batch((m, n), 3);
        let [alpha, beta] = [(); 2].map(|()| T::from_c64(random_value(rng)));

        let (mut c, product) = (before.matrix.clone(), Product { alpha, op_a, op_b, beta, part });
        let factors = [&a, &b].map(|batch| batch.within(&batch.matrix));
        multiply(backend, (product, count), factors, before.within(&mut c));

        c.assert_guards_intact();
        let mut untouched = c.clone();
        for (member, i, j) in (0..count * m * n).map(|x| (x / (m * n), x % m, x / m % n)) {
            let entry = |batch: &Batch<Matrix<T>>, op: Op, row, col| {
                let (down, across) = op.stored(member * batch.step.0, member * batch.step.1);
                batch.matrix.wide(op, down + row, across + col)
            };
            let (row, col) = (member * before.step.0 + i, member * before.step.1 + j);
            let old = before.matrix.at(row, col);
            let terms =
                (0..k).map(|p| alpha.to_c64() * entry(&a, op_a, i, p) * entry(&b, op_b, p, j));
            let terms = terms.chain([beta.to_c64() * old.to_c64()]);
            if is_computed(part, i, j) {
                assert!(adds_up::<T>(terms, c.at(row, col).to_c64()), "{} turn {turn}", T::NAME);
                untouched.view_mut()[(row, col)] = old;
            }
        }
        assert_eq!(untouched.view().to_vec(), before.matrix.view().to_vec(), "turn {turn}");
    }
}

fn rank_updates_have_a_real_diagonal<T: Dense>(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(7);
    for (op, part) in OPS.into_iter().zip(PARTS.into_iter().cycle()) {
        let (rows, cols) = op.stored(67, 19);
        let a = Matrix::<T>::random(rng, rows, cols);
        let before = Matrix::<T>::random(rng, 67, 67)
            .map(|row, col, value| if row == col { T::from_f64(value.to_c64().re) } else { value });
        let [alpha, beta] = [-0.75, 1.5].map(quadriga_core::Scalar::from_f64);
        let (update, mut c) = (RankUpdate::<T> { alpha, op, beta, part }, before.clone());
        match backend {
            Backend::Cpu => cpu::rank_update(update, a.view(), c.view_mut()),
            Backend::OpenCl(stream) => {
                let buffers = [&a, &c].map(|matrix| stream.upload(&matrix.storage).unwrap());
                let (x, y) = (view(&buffers[0], &a, false), view(&buffers[1], &c, true));
                opencl::rank_update(stream.queue(), Policy::default(), update, x, y).unwrap();
                read_back(stream, &buffers[1], &mut c.storage);
            }
        }
        c.assert_guards_intact();
        for (row, col) in c.positions() {
            let (found, old) = (c.at(row, col).to_c64(), before.at(row, col).to_c64());
            let terms = (0..19).map(|p| -0.75 * a.wide(op, row, p) * a.wide(op, col, p).conj());
            let is_right = match is_computed(part, row, col) {
                true => adds_up::<T>(terms.chain([1.5 * old]), found),
                false => found == old,
            };
            assert!(is_right && (row != col || found.im == 0.0), "{} {op:?}: {found}", T::NAME);
        }
    }
}

#[test]
fn batches_that_overlap_or_overrun_are_refused() {
    let context = Context::new(&test_device(), None).unwrap();
    let (mut stream, buffer) = (context.stream().unwrap(), context.buffer(1024).unwrap());
    let matrix = buffer.matrix::<C64>(0, 8, 8, 8, true).unwrap();
    let (alpha, beta) = (C64::ONE, C64::ZERO);
    let product = Product { alpha, op_a: Op::None, op_b: Op::None, beta, part: Part::Full };
    for (count, step, cause) in [
        (2, (1, 1), "members of C overlap"),
        (5, (0, 2), "outside the 8 x 8 matrix A"),
        (3, (usize::MAX / 2 + 1, 0), "outside the 8 x 8 matrix A"),
    ] {
        let batches = [Batch { matrix, shape: (2, 2), step }; 3];
        let refused =
            opencl::gemm_batched(stream.queue(), Policy::default(), product, count, batches);
        let message = refused.unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
