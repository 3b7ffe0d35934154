use quadriga_core::{C32, C64, Scalar};
use quadriga_sparse::setup::{self, IlutOptions, Incomplete};
use quadriga_sparse::sweep::{self, Layout, Sweep};
use quadriga_sparse::{HostCsr, Threads};

use crate::samples::*;
use crate::textbook::{cg, gmres};

fn inverse<T: Scalar>(factors: &Incomplete<T>) -> impl Fn(&[T]) -> Vec<T> + use<T> {
    let sweeps = Sweep::pair(factors, Layout::Sequential, &threads()).unwrap();
    move |b| {
        sweeps.iter().fold(b.to_vec(), |b, triangle| {
            let mut x = b.clone();
            sweep::solve(triangle.rows(), &b, &mut x);
            x
        })
    }
}

#[track_caller]
fn assert_inverts<T: Scalar>(a: &HostCsr<T>, factors: &Incomplete<T>, tolerance: f64) {
    let b = random_vector(a.rows(), 9);
    let error = distance(&product(a, &inverse(factors)(&b)), &b);
    assert!(error < tolerance, "{error}");
}

#[test]
fn factors_without_fill_equal_the_matrix_on_its_pattern() {
    let threads = &threads();
    let hermitian = hermitian_grid::<C64>(&[7, 6, 5]);
    let general = hermitian.combine(C64::ONE, &random_matrix((210, 210), 900, 1), C64::I, threads);
    let general = general.unwrap();
    for (a, factors) in
        [(&hermitian, setup::ic0(&hermitian, threads)), (&general, setup::ilu0(&general, threads))]
    {
        let Incomplete { lower, upper, inverse_pivots, .. } = factors.unwrap();
        let l = |i, k| if i == k { C64::ONE } else { lower.get(i, k) };
        let u = |k: usize, j| if k == j { inverse_pivots[k].inv() } else { upper.get(k, j) };
        for row in 0..a.rows() {
            for col in a.row(row).0.iter().map(|&col| col as usize) {
                let entry: C64 = (0..=row).map(|k| l(row, k) * u(k, col)).sum();
                assert!((entry - a.get(row, col)).norm() < 1e-14);
            }
        }
    }
}

#[test]
fn ic0_more_than_halves_the_iterations_on_the_laplacian() {
    let a = grid(&[100, 100]);
    let factors = setup::ic0(&a, &threads()).unwrap();
    assert_eq!(factors.shift, 0.0);
    assert!(2 * cg(&a, &inverse(&factors)) <= cg(&a, &|r| r.to_vec()));
}

#[test]
fn ic0_shifts_kershaws_matrix_and_refuses_an_indefinite_one() {
    let a = from_dense(&[
        &[3.0, -2.0, 0.0, 2.0],
        &[-2.0, 3.0, -2.0, 0.0],
        &[0.0, -2.0, 3.0, -2.0],
        &[2.0, 0.0, -2.0, 3.0],
    ]);
    let factors = setup::ic0(&a, &threads()).unwrap();
    assert_eq!(factors.shift, 0.256);
    assert!(cg(&a, &inverse(&factors)) <= 4);
    let ic0 = |rows: &[&[f64]]| setup::ic0(&from_dense(rows), &threads());
    assert_refused(ic0(&[&[1.0, 1e99], &[1e99, 1.0]]), "the pivot of row 1");
    assert_refused(ic0(&[&[1.0, 0.0], &[0.0, -2.0]]), "row 1, counting from 0, is -2e0");
    assert_refused(ic0(&[&[1.0, 0.5], &[0.0, 1.0]]), "(0, 1) and (1, 0)");
    assert_refused(ic0(&[&[f64::NAN]]), "is NaN");
}

#[test]
fn methods_that_do_not_pivot_name_the_row_and_ilut_pivots() {
    let (a, threads) = (from_dense(&[&[0.0, 2.0], &[3.0, 1.0]]), &threads());
    assert_refused(setup::inverse_diagonal(&a, threads), "Jacobi met a zero pivot in row 0");
    assert_refused(setup::ilu0(&a, threads), "ILU(0) met a zero pivot in row 0");
    let cancelling = from_dense(&[&[1.0, 1.0, 0.0], &[1.0, 1.0, 1.0], &[0.0, 1.0, 1.0]]);
    assert_refused(setup::ilu0(&cancelling, threads), "zero pivot in row 1");
    let factors = setup::ilut(&a, IlutOptions::default(), threads).unwrap();
    assert!(distance(&inverse(&factors)(&[4.0, 5.0]), &[1.0, 2.0]) < 1e-15);
}

#[test]
fn ilut_that_drops_nothing_is_exact_whatever_the_diagonal_and_the_scales() {
    let threads = &threads();
    let options = IlutOptions { drop_tolerance: 0.0, fill: f64::INFINITY, pivot_threshold: 1.0 };
    let shift: Vec<u32> = (0..120).map(|index| (index + 50) % 120).collect();
    let scales: Vec<f64> = (0..120).map(|index| 3_f64.powi(index % 7 - 3)).collect();
    let a =
        hermitian_grid::<C64>(&[12, 10]).permute(&shift, &(0..120).collect::<Vec<_>>(), threads);
    let a = a.unwrap().scale_lines(None, Some(&scales), threads).unwrap();
    assert_inverts(&a, &setup::ilut(&a, options, threads).unwrap(), 1e-12);
    let single = a.cast::<C32>(threads).unwrap();
    assert_inverts(&single, &setup::ilut(&single, options, threads).unwrap(), 1e-4);
}

#[test]
fn ilut_keeps_to_its_fill_and_stands_in_for_a_zero_pivot() {
    let (a, threads) = (convection(&[12, 12, 12], 3.0), &threads());
    let options = IlutOptions { fill: 2.0, ..IlutOptions::default() };
    let factors = setup::ilut(&a, options, threads).unwrap();
    assert!(factors.lower.entries() + factors.upper.entries() <= 2 * a.entries() + a.rows());
    assert!(gmres(&a, &inverse(&factors)) <= 10);
    assert_refused(
        setup::ilut(&a, IlutOptions { fill: f64::NAN, ..options }, threads),
        "fill is NaN",
    );
    let ilut = |rows: &[&[f64]]| setup::ilut(&from_dense(rows), options, threads);
    assert_eq!(ilut(&[&[1.0, 1.0], &[1.0, 1.0]]).unwrap().replaced_pivots, 1);
    assert_refused(ilut(&[&[1.0, 1.0], &[0.0, 0.0]]), "row 1, counting from 0, is all zeros");
}

#[test]
fn large_factors_do_not_depend_on_the_threads() {
    let (cube, sheet) = (convection(&[32; 3], 1.0), convection(&[400, 90], 1.0));
    let options = IlutOptions { pivot_threshold: 1.0, ..IlutOptions::default() };
    let factor = |count| {
        let threads = &Threads::new(count);
        [setup::ilu0(&cube, threads).unwrap(), setup::ilut(&sheet, options, threads).unwrap()]
    };
    let factors = factor(4);
    assert!(factors == factor(1));
    assert!(gmres(&sheet, &inverse(&factors[1])) <= 12);
}

#[test]
fn a_dense_row_and_column_cost_no_more_than_their_entries() {
    let (a, threads) = (arrow(100_000), &threads());
    assert!(cg(&a, &inverse(&setup::ic0(&a, threads).unwrap())) <= 5);
    assert_inverts(
        &a,
        &setup::ilut(&a, IlutOptions { drop_tolerance: 0.0, ..IlutOptions::default() }, threads)
            .unwrap(),
        1e-10,
    );
}

#[test]
fn factors_beyond_single_precision_are_refused() {
    let a = from_dense(&[&[1e-30_f32, 0.0], &[1e30, 1.0]]);
    assert_refused(setup::ilu0(&a, &threads()), "ILU(0) overflows f32");
}

#[test]
fn ilut_pivots_across_its_cuts_and_into_dense_columns() {
    let (order, threads) = (16_386, &threads());
    let exchange = |row: usize, entries: &mut Vec<_>| entries.push((row as u32 ^ 1, 2.0));
    let pairs = HostCsr::from_rows((order, order), &exchange, threads).unwrap();
    let hollow = changed(&arrow(500), |row, col, x| if (row, col) == (7, 7) { 0.0 } else { x });
    for a in [pairs, hollow] {
        let options = IlutOptions { drop_tolerance: 0.0, fill: 1e3, ..IlutOptions::default() };
        let factors = setup::ilut(&a, options, threads).unwrap();
        assert_eq!(factors.replaced_pivots, 0);
        assert_inverts(&a, &factors, 1e-10);
    }
}
