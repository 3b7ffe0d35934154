use quadriga::linalg::Triangle;
use quadriga::sparse::{Analysis, Error, Krylov, SetupError, SparseMatrix, Triangular};
use quadriga::{Array, C32};

use super::{both, changed, poisson, random, triplets, true_residual, vector};

fn columns<T: quadriga::array::Inexact>(a: &SparseMatrix<T>, count: usize) -> Array<T> {
    Array::from_shape_vec(a.runtime(), [a.rows(), count], random(a.rows() * count, 1))
}

#[test]
fn factors_solve_a_vector_or_many_columns_and_precondition_a_nearby_matrix() {
    for runtime in both() {
        let a = poisson::<f64>(&runtime, &[20, 15]);
        let skewed = changed(&a, &|row, col, value| if row < col { 0.9 * value } else { value });
        let analysis = Analysis::lu(&a).unwrap();
        let (lu, b) = (analysis.factor(&skewed).unwrap(), columns(&a, 10));
        let (x, y) = (lu.solve(&b).unwrap(), lu.solve_adjoint(&b).unwrap());
        for col in [0, 9] {
            assert!(true_residual(&skewed, &x.column(col), &b.column(col)) < 1e-14);
            assert!(true_residual(&skewed.t().unwrap(), &y.column(col), &b.column(col)) < 1e-14);
        }
        let cholesky = Analysis::cholesky(&a).unwrap().factor(&a).unwrap();
        assert!((150.0..250.0).contains(&cholesky.condition()), "{}", cholesky.condition());
        let mut gmres = Krylov::gmres(30).preconditioner(&cholesky);
        let solution = gmres.solve(&skewed, &b.column(0)).unwrap();
        assert!(solution.iterations < 20 && solution.converged().is_ok());
        assert!(lu.solve(&b.t()).unwrap_err().to_string().contains("shape [10, 300]"));
    }
}

#[test]
fn a_stiffness_matrix_without_support_is_singular() {
    let [runtime, _] = both();
    let held = poisson::<f64>(&runtime, &[30, 30]);
    let neighbours = |row: usize| (held.as_csr().0[row + 1] - held.as_csr().0[row] - 1) as f64;
    let free = changed(&held, &|row, col, value| if row == col { neighbours(row) } else { value });
    let refusal = Analysis::lu(&free).unwrap().factor(&free).unwrap_err();
    assert!(matches!(refusal, Error::Setup(SetupError::Singular { .. })), "{refusal}");
}

#[test]
fn triangular_solves_use_one_triangle_with_or_without_its_diagonal() {
    for runtime in both() {
        let grid = poisson::<C32>(&runtime, &[30, 20]);
        let a = changed(&grid, &|row, _, value| value * C32::new(0.4, (row % 3) as f32 * 0.1));
        let b = columns(&a, 3);
        for (triangle, is_unit) in [(Triangle::Lower, false), (Triangle::Upper, true)] {
            let used = triplets(&a).into_iter().filter_map(|(row, col, value)| match row == col {
                true => Some((row, col, if is_unit { C32::ONE } else { value })),
                false => {
                    ((row > col) == (triangle == Triangle::Lower)).then_some((row, col, value))
                }
            });
            let used = SparseMatrix::from_triplets(&runtime, (600, 600), used).unwrap();
            let prepare = if is_unit { Triangular::with_unit_diagonal } else { Triangular::new };
            let solver = prepare(&a, triangle).unwrap();
            assert!(
                true_residual(&used, &solver.solve(&b).unwrap().column(2), &b.column(2)) < 1e-6
            );
            let one = vector(&a, random(600, 2));
            assert!(true_residual(&used, &solver.solve(&one).unwrap(), &one) < 1e-6);
        }
    }
}
