//! Products of stacks of matrices.

use quadriga::{Array, Runtime, s};

use super::{cores, device, tasks_of};
use crate::runtime;

const COUNT: usize = 24;
/// Large enough not to be a fused sum of products.
const M: usize = 24;
const K: usize = 32;
const N: usize = 28;

/// Small whole numbers, whose products are exact.
fn stack(runtime: &Runtime, shape: [usize; 3], seed: u64) -> Array<f64> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let values = (0..shape.iter().product::<usize>()).map(|_| f64::from(rng.i32(-4..5)));
    Array::from_shape_vec(runtime, shape, values.collect())
}

/// A stack of one repeats.
fn by_loops(a: &[f64], b: &[f64]) -> Vec<f64> {
    let entry = |at: usize| -> f64 {
        let (member, row, col) = (at / (M * N), at / N % M, at % N);
        let (a, b) = (&a[member * M * K % a.len()..], &b[member * K * N % b.len()..]);
        (0..K).map(|inner| a[row * K + inner] * b[inner * N + col]).sum()
    };
    (0..COUNT * M * N).map(entry).collect()
}

#[test]
fn an_even_stack_takes_a_few_tasks_unless_it_does_not_fit() {
    let capped = runtime("opencl:0", 256 << 10);
    for (runtime, tasks) in [(&cores(), 12), (&device(), 1), (&capped, COUNT as u64)] {
        for [left, right] in [[COUNT, COUNT], [COUNT, 1], [1, COUNT]] {
            let (a, b) = (stack(runtime, [left, M, K], 1), stack(runtime, [right, K, N], 2));
            let c = a.matmul(&b);
            assert_eq!(tasks_of(runtime, || c.wait().unwrap()), tasks);
            assert_eq!(c.to_vec().unwrap(), by_loops(&a.to_vec().unwrap(), &b.to_vec().unwrap()));
        }
    }
}

#[test]
fn a_stack_with_gaps_is_updated_and_its_gaps_are_kept() {
    for runtime in [&cores(), &device()] {
        let (a, b) = (stack(runtime, [COUNT, M, K], 1), stack(runtime, [COUNT, K, N], 2));
        let all = stack(runtime, [2 * COUNT, M, N], 3);
        let mut expected = all.to_vec().unwrap();
        let c = all.slice(s![..;2]);
        c.assign(a.matmul(&b)).unwrap();
        c.assign(a.matmul(&b) + 2.0 * &c).unwrap();
        let products = by_loops(&a.to_vec().unwrap(), &b.to_vec().unwrap());
        for (pair, product) in expected.chunks_mut(2 * M * N).zip(products.chunks(M * N)) {
            pair.iter_mut().zip(product).for_each(|(entry, product)| *entry = 3.0 * product);
        }
        assert_eq!(all.to_vec().unwrap(), expected);
    }
}
