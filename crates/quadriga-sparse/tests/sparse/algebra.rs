use quadriga_core::{C32, C64, Scalar};
use quadriga_sparse::{HostCsr, Threads, Triangle, problems};

use crate::samples::{
    assert_refused, distance, from_dense, product, random_matrix, random_vector, threads,
};

#[track_caller]
fn assert_entries<T: Scalar>(a: &HostCsr<T>, expected: impl Fn(usize, usize) -> T) {
    for row in 0..a.rows() {
        assert!(a.row(row).0.is_sorted_by(|a, b| a < b));
        for col in 0..a.cols() {
            let error = (a.get(row, col) - expected(row, col)).modulus();
            assert!(error <= 20.0 * T::EPSILON, "({row}, {col}) is off by {error}");
        }
    }
}

fn matches_dense_arithmetic<T: Scalar>() {
    let threads = &threads();
    let (a, b) = (random_matrix::<T>((23, 17), 90, 1), random_matrix::<T>((23, 17), 70, 2));
    let (alpha, beta) = (T::from_c64(C64::new(2.0, -1.0)), T::from_f64(-0.5));
    assert_entries(&a.transpose(threads).unwrap(), |i, j| a.get(j, i));
    assert_entries(&a.scale(alpha, threads).unwrap(), |i, j| alpha * a.get(i, j));
    let sum = a.combine(alpha, &b, beta, threads).unwrap();
    assert_entries(&sum, |i, j| alpha * a.get(i, j) + beta * b.get(i, j));
    let product = a.multiply(&b.adjoint(threads).unwrap(), threads).unwrap();
    assert_entries(&product, |i, j| {
        (0..17).fold(T::zero(), |sum, k| sum + a.get(i, k) * b.get(j, k).conjugate())
    });
    let upper = a.triangle(Triangle::Upper, threads).unwrap();
    assert_entries(&upper, |i, j| if i <= j { a.get(i, j) } else { T::zero() });
    let order = |len: u32| (0..len).map(|index| (5 * index + 3) % len).collect::<Vec<_>>();
    let permuted = a.permute(&order(23), &order(17), threads).unwrap();
    assert_entries(&permuted, |i, j| a.get((5 * i + 3) % 23, (5 * j + 3) % 17));
}

#[test]
fn operations_match_dense_arithmetic_in_every_type() {
    matches_dense_arithmetic::<f32>();
    matches_dense_arithmetic::<f64>();
    matches_dense_arithmetic::<C32>();
    matches_dense_arithmetic::<C64>();
}

#[test]
fn large_skewed_products_do_not_depend_on_the_threads() {
    let a = problems::power_law::<f64>(30_000, 150_000, 3, &threads()).unwrap();
    let square_and_transpose = |count| {
        let threads = &Threads::new(count);
        (a.multiply(&a, threads).unwrap(), a.transpose(threads).unwrap())
    };
    let (square, transpose) = square_and_transpose(5);
    assert!((square.clone(), transpose.clone()) == square_and_transpose(1));
    assert!(transpose.transpose(&threads()).unwrap() == a);
    let x = random_vector(a.cols(), 4);
    assert!(distance(&product(&square, &x), &product(&a, &product(&a, &x))) < 1e-13);
}

#[test]
fn a_product_beyond_memory_is_refused_before_it_starts() {
    let order = 1 << 19;
    let one = |_, entries: &mut Vec<_>| entries.push((0, 1.0));
    let column = HostCsr::from_rows((order, 1), &one, &threads()).unwrap();
    let row = column.transpose(&threads()).unwrap();
    assert_refused(column.multiply(&row, &threads()), "needs 3.0 TiB of memory");
}

#[test]
fn shapes_and_orders_that_do_not_fit_are_refused() {
    let (a, threads) = (random_matrix::<f64>((2, 3), 4, 1), &threads());
    assert_refused(a.multiply(&a, threads), "cannot multiply sparse matrices of 2 x 3 and 2 x 3");
    assert_refused(a.permute(&[1, 1], &[0, 1, 2], threads), "1 stands at 0 and at 1");
    assert_refused(a.permute(&[0, 1], &[1, 2, 3], threads), "3 stands at 2");
    assert_refused(a.reverse_cuthill_mckee(threads), "needs a square matrix");
}

#[test]
fn symmetry_allows_rounding_but_not_what_a_penalty_would_hide() {
    let threads = &threads();
    assert!(from_dense(&[&[2.0, 1e-16], &[0.0, 3.0]]).is_hermitian(threads));
    assert_eq!(from_dense(&[&[1e20, 1.0], &[0.0, 3.0]]).asymmetry(true, threads), Some((0, 1)));
    let symmetric = from_dense(&[&[C64::ONE, C64::I], &[C64::I, C64::ONE]]);
    assert!(symmetric.asymmetry(false, threads).is_none() && !symmetric.is_hermitian(threads));
    assert!(!from_dense(&[&[C64::I]]).is_hermitian(threads));
}

#[test]
fn equilibration_brings_every_line_near_one() {
    let a = from_dense(&[&[1e-200, 3e-190, 0.0], &[7e100, 1e120, 0.0], &[0.0; 3]]);
    let (rows, cols) = a.equilibrate(&threads());
    let scaled = a.scale_lines(Some(&rows), Some(&cols), &threads()).unwrap();
    assert!([(0, 0), (0, 1), (1, 1)].iter().all(|&(i, j)| (1.0..2.0).contains(&scaled.get(i, j))));
    assert_eq!((rows[2], cols[2]), (1.0, 1.0));
}

#[test]
fn reverse_cuthill_mckee_finds_the_band_of_a_shuffled_grid() {
    let threads = &threads();
    let grid = problems::poisson::<f64>(&[50, 12], threads).unwrap();
    let mut shuffle: Vec<u32> = (0..600).collect();
    fastrand::Rng::with_seed(5).shuffle(&mut shuffle);
    for a in [grid.triangle(Triangle::Lower, threads).unwrap(), grid] {
        let a = a.permute(&shuffle, &shuffle, threads).unwrap();
        let order = a.reverse_cuthill_mckee(threads).unwrap();
        let band = a.permute(&order, &order, threads).unwrap().bandwidth();
        assert!(a.bandwidth() > 500 && band <= 13, "{band}");
    }
}
