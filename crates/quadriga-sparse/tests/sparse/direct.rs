use quadriga_core::{C32, C64, Scalar};
use quadriga_sparse::direct::{Analysis, Factors};
use quadriga_sparse::{Error, HostCsr};

use crate::samples::*;

fn cholesky<T: Scalar>(a: &HostCsr<T>) -> Result<Factors<T>, Error> {
    Analysis::cholesky(a, &threads())?.factor(a, &threads())
}

fn lu<T: Scalar>(a: &HostCsr<T>) -> Result<Factors<T>, Error> {
    Analysis::lu(a, &threads())?.factor(a, &threads())
}

#[track_caller]
fn assert_solves<T: Scalar>(a: &HostCsr<T>, factors: &Factors<T>, columns: usize) {
    let expected = random_vector::<T>(a.rows() * columns, 2);
    let images =
        |a| expected.chunks(factors.order()).flat_map(|x| product(a, x)).collect::<Vec<_>>();
    let adjoint = a.adjoint(&threads()).unwrap();
    let (mut x, mut y) = (images(a), images(&adjoint));
    factors.solve(&mut x, &threads());
    factors.solve_adjoint(&mut y, &threads());
    let error = distance(&x, &expected).max(distance(&y, &expected));
    assert!(error < 10.0 * T::EPSILON * factors.condition(), "{error}");
}

fn solves_in<T: Scalar>() {
    // faer takes the first column by column, and the second in supernodes.
    for sides in [&[30, 4][..], &[11, 11, 11]] {
        let a = hermitian_grid::<T>(sides);
        assert_solves(&a, &cholesky(&a).unwrap(), 11);
        let noise = random_matrix(a.shape(), 40, 3);
        let a = a.combine(T::from_c64(C64::new(1.0, 2.0)), &noise, T::one(), &threads()).unwrap();
        assert_solves(&a, &lu(&a).unwrap(), 11);
    }
}

#[test]
fn many_columns_are_solved_in_every_type() {
    solves_in::<f32>();
    solves_in::<f64>();
    solves_in::<C32>();
    solves_in::<C64>();
}

#[test]
fn the_condition_number_is_that_of_the_scaled_matrix() {
    let a = grid(&[99]);
    let scales: Vec<f64> = (0..99).map(|row| 4_f64.powi(row - 50)).collect();
    let scaled = a.scale_lines(Some(&scales), Some(&scales), &threads()).unwrap();
    for factors in [cholesky(&a), lu(&a), cholesky(&scaled)] {
        assert!((factors.unwrap().condition() - 5000.0).abs() < 1e-6);
    }
}

#[test]
fn a_matrix_without_support_is_singular_though_no_pivot_is_zero() {
    for sides in [&[7, 5][..], &[60, 60], &[12, 12, 12]] {
        let a = floating_grid(sides);
        assert!(matches!(lu(&a), Err(Error::Singular { condition: 1e14.., .. })));
        assert!(matches!(
            cholesky(&a),
            Err(Error::Singular { .. } | Error::NotPositiveDefinite { .. })
        ));
    }
}

#[test]
fn singular_patterns_are_reported() {
    assert_refused(
        lu(&from_dense(&[&[1.0, 0.0], &[1.0, 0.0]])),
        "column 1, counting from 0, is all",
    );
    assert_refused(lu(&from_dense(&[&[1.0, 1.0], &[1.0, 1.0]])), "zero pivot");
    let crowded = from_dense(&[&[1.0, 2.0, 3.0], &[1.0, 0.0, 0.0], &[2.0, 0.0, 0.0]]);
    assert_refused(lu(&crowded), "no pivot is left");
    // Three rows that share two columns, in a matrix that is factored in supernodes.
    for seed in 0..20 {
        let full = random_matrix::<f64>((150, 150), 3000, seed);
        let source = |row: usize, entries: &mut Vec<_>| match row % 50 {
            7 => entries.extend([(seed as u32, 1.0), (99, row as f64)]),
            _ => {
                entries.extend(full.row(row).0.iter().copied().zip(full.row(row).1.iter().copied()))
            }
        };
        assert_refused(
            lu(&HostCsr::from_rows((150, 150), &source, &threads()).unwrap()),
            "singular",
        );
    }
}

#[test]
fn cholesky_names_the_row_that_makes_a_matrix_indefinite() {
    for sides in [&[30, 4][..], &[11, 11, 11]] {
        for weak in [0, 17, 65] {
            // The row comes last of its neighbours or not, but only it or they can fail.
            let a = changed(
                &grid(sides),
                |row, col, x| if row == col && row == weak { 0.01 } else { x },
            );
            let Err(Error::NotPositiveDefinite { row, .. }) = cholesky(&a) else {
                panic!("accepted")
            };
            assert!(a.get(weak, row) != 0.0, "row {row} for {weak}");
        }
    }
}

#[test]
fn a_dense_row_and_column_keep_the_factors_small() {
    let a = arrow(50_000);
    for analysis in [Analysis::cholesky(&a, &threads()), Analysis::lu(&a, &threads())] {
        let analysis = analysis.unwrap();
        assert!(analysis.bytes() < 20 << 20 && analysis.flops() < 1e7);
        assert_solves(&a, &analysis.factor(&a, &threads()).unwrap(), 1);
    }
}

#[test]
fn an_analysis_serves_new_values_but_not_a_new_pattern() {
    let analysis = Analysis::lu(&grid(&[6, 4]), &threads()).unwrap();
    let a = convection(&[6, 4], 2.0);
    assert_solves(&a, &analysis.factor(&a, &threads()).unwrap(), 1);
    assert_refused(analysis.factor(&grid(&[4, 6]), &threads()), "analysed for a matrix with other");
}

#[test]
fn matrices_of_no_rows_and_of_one_are_factored() {
    for a in [grid(&[0]), grid(&[1])] {
        for factors in [cholesky(&a).unwrap(), lu(&a).unwrap()] {
            let mut x = vec![8.0; a.rows()];
            factors.solve(&mut x, &threads());
            assert!(x.iter().all(|x| (x - 4.0).abs() < 1e-15));
        }
    }
}

#[test]
fn rounding_to_single_precision_does_not_hide_that_a_matrix_is_singular() {
    for side in [10, 40] {
        let links = grid(&[side, side]);
        let weight = |i: usize, j: usize| 1.0 + 0.5 * ((i + j) as f64).sin();
        let total = |row| {
            links
                .row(row)
                .0
                .iter()
                .map(|&col| col as usize)
                .filter(|&col| col != row)
                .map(|col| weight(row, col))
                .sum::<f64>()
        };
        let a = changed(&links, |row, col, _| {
            (if row == col { total(row) } else { -weight(row, col) }) as f32
        });
        assert_refused(lu(&a), "which double precision may cope with");
        assert_refused(lu(&a.cast::<C32>(&threads()).unwrap()), "singular to working precision");
        assert!(matches!(
            cholesky(&a),
            Err(Error::Singular { .. } | Error::NotPositiveDefinite { .. })
        ));
    }
}
