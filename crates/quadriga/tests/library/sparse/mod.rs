//! Sparse matrices and their solvers, against plain loops.

mod direct;
mod failures;
mod matrices;
mod preconditioners;
mod solvers;

use quadriga::array::Inexact;
use quadriga::sparse::{Krylov, SparseMatrix};
use quadriga::{Array, C64, Runtime};
use quadriga_opencl::test_device;
use quadriga_runtime::choose_among;
use quadriga_sparse::{HostCsr, Threads, problems};

use crate::runtime;

const ROOMY: u64 = 1 << 30;

/// The cores, and a device.
fn both() -> [Runtime; 2] {
    [runtime("cpu:2", ROOMY), runtime("opencl:0", ROOMY)]
}

/// Each way to cut work of about so many bytes: one core, several, a device, two devices that each
/// hold half, and a device that it streams through.
fn every_cut(bytes: u64) -> [Runtime; 5] {
    let two = Runtime::builder().devices("opencl:0,opencl:1").device_memory(bytes);
    let two = choose_among(two, vec![test_device(); 2]).build().unwrap();
    let streaming = runtime("opencl:0", bytes / 2);
    [runtime("cpu:1", ROOMY), runtime("cpu:3", ROOMY), runtime("opencl:0", ROOMY), two, streaming]
}

fn methods<'a, T: Inexact>() -> [Krylov<'a, T>; 3] {
    [Krylov::cg(), Krylov::bicgstab(), Krylov::gmres(30)]
}

fn adopt<T: Inexact>(runtime: &Runtime, host: HostCsr<T>) -> SparseMatrix<T> {
    let (shape, (offsets, columns, values)) = (host.shape(), host.into_parts());
    SparseMatrix::from_csr(runtime, shape, offsets, columns, values).unwrap()
}

fn poisson<T: Inexact>(runtime: &Runtime, sides: &[usize]) -> SparseMatrix<T> {
    adopt(runtime, problems::poisson(sides, &Threads::new(1)).unwrap())
}

fn triplets<T: Inexact>(a: &SparseMatrix<T>) -> Vec<(usize, usize, T)> {
    let (offsets, columns, values) = a.as_csr();
    let row = |row: usize| {
        (offsets[row]..offsets[row + 1]).map(move |at| (row, columns[at] as usize, values[at]))
    };
    (0..a.rows()).flat_map(row).collect()
}

/// A matrix with the same pattern.
fn changed<T: Inexact>(
    a: &SparseMatrix<T>,
    value: &dyn Fn(usize, usize, T) -> T,
) -> SparseMatrix<T> {
    let entries = triplets(a).into_iter().map(|(row, col, old)| (row, col, value(row, col, old)));
    SparseMatrix::from_triplets(a.runtime(), (a.rows(), a.cols()), entries).unwrap()
}

/// So many copies of a small matrix along the diagonal.
fn repeated(runtime: &Runtime, block: [[f64; 2]; 2], copies: usize) -> SparseMatrix<f64> {
    let entry = |at: usize| (at / 2, at / 4 * 2 + at % 2, block[at / 2 % 2][at % 2]);
    SparseMatrix::from_triplets(runtime, (2 * copies, 2 * copies), (0..4 * copies).map(entry))
        .unwrap()
}

fn random<T: Inexact>(len: usize, seed: u64) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| T::from_c64(C64::new(rng.f64() - 0.5, rng.f64() - 0.5))).collect()
}

fn vector<T: Inexact>(a: &SparseMatrix<T>, values: Vec<T>) -> Array<T> {
    Array::from_vec(a.runtime(), values)
}

fn plain_product<T: Inexact>(a: &SparseMatrix<T>, x: &[T]) -> Vec<C64> {
    let mut y = vec![C64::ZERO; a.rows()];
    triplets(a)
        .into_iter()
        .for_each(|(row, col, value)| y[row] += value.to_c64() * x[col].to_c64());
    y
}

/// ‖found − wanted‖ / ‖wanted‖.
fn distance<T: Inexact>(found: &[C64], wanted: &[T]) -> f64 {
    assert_eq!(found.len(), wanted.len());
    let pairs = found.iter().zip(wanted.iter().map(|value| value.to_c64()));
    let norms = pairs
        .fold([0.0f64; 2], |[off, size], (a, b)| [off.hypot((a - b).norm()), size.hypot(b.norm())]);
    norms[0] / norms[1]
}

fn true_residual<T: Inexact>(a: &SparseMatrix<T>, x: &Array<T>, b: &Array<T>) -> f64 {
    distance(&plain_product(a, &x.to_vec().unwrap()), &b.to_vec().unwrap())
}
