//! Making matrices, and multiplying by them.

use quadriga::array::Inexact;
use quadriga::sparse::{Operator, SparseMatrix};
use quadriga::{Array, C32, C64, Runtime, s};
use quadriga_sparse::{Threads, problems};

use super::*;
use crate::task_counts;

/// Rows of the same length, with columns anywhere within `reach` of the diagonal.
fn scattered<T: Inexact>(
    runtime: &Runtime,
    (rows, cols): (usize, usize),
    reach: usize,
) -> SparseMatrix<T> {
    let mut rng = fastrand::Rng::with_seed(1);
    let entry = |(at, value): (usize, T)| (at / 5, (at / 5 + rng.usize(..reach)) % cols, value);
    let entries = random(5 * rows, 2).into_iter().enumerate().map(entry);
    SparseMatrix::from_triplets(runtime, (rows, cols), entries).unwrap()
}

/// Between them they have every form of slice, bundles, pieces, joins, and halos that are gathered.
fn every_layout<T: Inexact>(runtime: &Runtime) -> [SparseMatrix<T>; 5] {
    let order = 30_011;
    let ring =
        (0..order).flat_map(|row| [1, order - 1].map(|step| (row, (row + step) % order, T::one())));
    [
        changed(&poisson(runtime, &[37, 29, 23]), &|row, col, _| {
            T::from_f64(1.0 / (row + col + 1) as f64)
        }),
        scattered(runtime, (order, order), 300),
        scattered(runtime, (20_000, 150_000), 150_000),
        adopt(runtime, problems::power_law(order, 150_000, 3, &Threads::new(1)).unwrap()),
        SparseMatrix::from_triplets(runtime, (order, order), ring).unwrap(),
    ]
}

fn products_are_right_and_the_same<T: Inexact>(runtimes: &[Runtime]) {
    let mut first = Vec::new();
    for runtime in runtimes {
        for (index, a) in every_layout::<T>(runtime).iter().enumerate() {
            let x = random::<T>(a.cols(), 4);
            let y = a.dot(&vector(a, x.clone())).unwrap().to_vec().unwrap();
            if first.len() == index {
                assert!(distance(&plain_product(a, &x), &y) < 20.0 * T::EPSILON, "{a:?}");
                first.push(y);
            } else {
                assert!(y == first[index], "{a:?} on {runtime:?}");
            }
        }
    }
}

#[test]
fn a_product_has_the_same_bits_in_every_layout_and_cut() {
    let runtimes = every_cut(3 << 20);
    products_are_right_and_the_same::<f64>(&runtimes);
    let [.., two, streaming] = runtimes.map(|runtime| runtime.statistics().workers);
    assert!(two.iter().all(|device| device.tasks > 0) && streaming[0].evictions > 0);
}

#[test]
fn complex_products_have_the_same_bits_on_the_cores_and_a_device() {
    products_are_right_and_the_same::<C32>(&both());
}

#[test]
fn panels_of_a_vector_beyond_the_cache_change_no_bit() {
    let results = both().map(|runtime| {
        let (cols, mut rng) = (5_000_000, fastrand::Rng::with_seed(6));
        let rows = (0..1500)
            .flat_map(|row| vec![row; [3000, 200].get(row % 700).copied().unwrap_or(row % 17)]);
        let entries = rows.map(|row| (row, rng.usize(..cols), rng.f64() - 0.5));
        let a = SparseMatrix::from_triplets(&runtime, (1500, cols), entries).unwrap();
        a.dot(&Array::linspace(&runtime, -1.0, 2.0, cols)).unwrap().to_vec().unwrap()
    });
    assert!(results[0] == results[1] && results[0][0] != 0.0);
}

#[test]
fn a_dense_factor_gives_the_products_of_its_columns() {
    for runtime in &every_cut(3 << 20)[1..] {
        let [stencil, _, _, power_law, _] = every_layout::<f64>(runtime);
        for (a, sides) in [(stencil, 17), (power_law, 3)] {
            let x = Array::from_shape_vec(runtime, [a.cols(), sides], random(a.cols() * sides, 5));
            let y = a.dot(&x).unwrap();
            assert_eq!(y.shape(), [a.rows(), sides]);
            for col in [0, sides - 1] {
                let alone = a.dot(&x.column(col as isize)).unwrap();
                assert!(y.column(col as isize).to_vec().unwrap() == alone.to_vec().unwrap());
            }
        }
    }
}

#[test]
fn empty_rows_give_zero_whatever_the_result_held() {
    for (runtime, copies) in both().iter().flat_map(|runtime| [(runtime, 1), (runtime, 300)]) {
        let offsets = (0..copies).flat_map(|copy| [0, 0, 2, 2, 3].map(|at| 3 * copy + at));
        let offsets = Vec::from_iter(offsets.chain([3 * copies]));
        let with_cols = |cols| {
            let (columns, values) = ([0, 2, 1].repeat(copies), [2.0, 3.0, 4.0].repeat(copies));
            SparseMatrix::from_csr(runtime, (5 * copies, cols), offsets.clone(), columns, values)
                .unwrap()
        };
        let wanted = [0.0, 302.0, 0.0, 40.0, 0.0].repeat(copies);
        let mut x = vec![1.0, 10.0, 100.0];
        assert_eq!(
            with_cols(3).dot(&Array::from_vec(runtime, x.clone())).unwrap().to_vec().unwrap(),
            wanted
        );

        // Nor does padding meet the entries of x that no row uses.
        x.resize(5 * copies, f64::NAN);
        let y = Array::from_vec(runtime, vec![f64::NAN; 5 * copies]);
        with_cols(5 * copies).apply(&Array::from_vec(runtime, x), &y).unwrap();
        assert_eq!(y.to_vec().unwrap(), wanted);
    }
}

#[test]
fn matrices_without_rows_columns_or_entries_multiply() {
    for runtime in both() {
        for (rows, cols) in [(0, 0), (0, 3), (3, 0), (700, 3)] {
            let a = SparseMatrix::<f64>::from_triplets(&runtime, (rows, cols), []).unwrap();
            let y = a.dot(&Array::from_vec(&runtime, vec![f64::NAN; cols])).unwrap();
            assert_eq!(y.to_vec().unwrap(), vec![0.0; rows]);
            assert_eq!(a.dot(&Array::zeros(&runtime, [cols, 0])).unwrap().shape(), [rows, 0]);
        }
    }
}

#[test]
fn a_product_may_overwrite_its_factor_or_a_view_with_steps() {
    let runtime = runtime("cpu:2", ROOMY);
    let a = repeated(&runtime, [[1.0, 2.0], [3.0, 4.0]], 1);
    let x = vector(&a, vec![5.0, 6.0]);
    let before = &x + 0.0;
    a.apply(&x, &x).unwrap();
    assert_eq!([x.to_vec().unwrap(), before.to_vec().unwrap()], [[17.0, 39.0], [5.0, 6.0]]);
    let all = vector(&a, vec![5.0, 0.0, 6.0, 0.0]);
    a.apply(&all.slice(s![..;2]), &all.slice(s![1..;2])).unwrap();
    assert_eq!(all.to_vec().unwrap(), [5.0, 17.0, 6.0, 39.0]);
}

#[test]
fn what_does_not_fit_together_is_refused() {
    let runtime = runtime("cpu:1", ROOMY);
    let csr = |offsets: &[usize], columns: &[u32]| {
        SparseMatrix::from_csr(&runtime, (4, 4), offsets.to_vec(), columns.to_vec(), vec![1.0; 2])
    };
    let one = |row, col| SparseMatrix::from_triplets(&runtime, (4, 4), [(row, col, 1.0)]);
    let a = one(0, 0).unwrap();
    for (refusal, words) in [
        (csr(&[0, 2], &[0, 1]).unwrap_err(), "2 offsets"),
        (csr(&[0, 2, 2, 2, 2], &[0, 9]).unwrap_err(), "9"),
        (one(7, 0).unwrap_err(), "7"),
        (one(0, 1 << 32).unwrap_err(), "4294967296"),
        (
            a.dot(&Array::ones(&runtime, 3)).unwrap_err(),
            "4 x 4 sparse matrix by an array of shape [3]",
        ),
        (a.permuted(&[0, 1, 1, 2]).unwrap_err(), "1"),
    ] {
        assert!(refusal.to_string().contains(words), "{refusal}");
    }
}

#[test]
fn a_cap_below_one_block_of_rows_is_an_error_with_both_sizes() {
    let a = poisson::<f64>(&runtime("opencl:0", 16 << 10), &[40, 40]);
    let refusal = a.dot(&vector(&a, vec![1.0; 1600])).unwrap_err().to_string();
    assert!(refusal.contains("needs") && refusal.contains("capped at 16"), "{refusal}");
}

#[test]
fn a_slow_device_beside_the_cores_is_left_alone() {
    let runtime = runtime("cpu:2,opencl:0", ROOMY);
    let a = poisson::<f64>(&runtime, &[20, 20]);
    a.dot(&vector(&a, vec![1.0; 400])).unwrap().wait().unwrap();
    assert_eq!(task_counts(&runtime)[1], 0);
}

#[test]
fn transposes_products_and_orderings_are_matrices_too() {
    let runtime = runtime("cpu:2", ROOMY);
    let (one, i) = (C64::ONE, C64::I);
    let entries = [(1, 2, i), (0, 0, one), (1, 2, one), (0, 1, 4.0 * i)];
    let a = SparseMatrix::from_triplets(&runtime, (2, 3), entries).unwrap();
    assert_eq!(triplets(&a.t().unwrap()), [(0, 0, one), (1, 0, 4.0 * i), (2, 1, one + i)]);
    assert_eq!(
        triplets(&a.matmul_sparse(&a.adjoint().unwrap()).unwrap()),
        [(0, 0, 17.0 * one), (1, 1, 2.0 * one)]
    );
    let y = a.adjoint().unwrap().dot(&vector(&a, vec![one, i])).unwrap();
    assert_eq!(y.to_vec().unwrap(), [one, -4.0 * i, one + i]);
    assert_eq!(a.diagonal().to_vec().unwrap(), [one, C64::ZERO]);
    assert_eq!(a.row_weights().get(0).unwrap(), 0.25 * one);

    let shuffled = poisson::<f64>(&runtime, &[101])
        .permuted(&Vec::from_iter((0..101).map(|i| i * 37 % 101)))
        .unwrap();
    let ordered = shuffled.permuted(&shuffled.reverse_cuthill_mckee().unwrap()).unwrap();
    assert!(triplets(&ordered).iter().all(|(row, col, _)| row.abs_diff(*col) <= 1));
}

#[cfg(feature = "sprs")]
#[test]
fn sprs_matrices_convert_in_either_order() {
    let runtime = runtime("cpu:1", ROOMY);
    let a = scattered::<f64>(&runtime, (7, 9), 9);
    let rows = a.to_sprs();
    for other in [rows.view(), rows.to_csc().view()] {
        assert_eq!(triplets(&SparseMatrix::from_sprs(&runtime, other).unwrap()), triplets(&a));
    }
    let lower = SparseMatrix::from_sprs(&runtime, rows.slice_outer(2..)).unwrap();
    assert_eq!(lower.as_csr().2, &a.as_csr().2[a.as_csr().0[2]..]);
}
