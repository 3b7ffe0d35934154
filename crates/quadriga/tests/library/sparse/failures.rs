//! Systems that the iterative solvers must give up on, and say why.

use quadriga::Error;
use quadriga::sparse::{Outcome, Solution, operator};

use super::*;

/// Checks that the solution tells the truth of its iterate, which is no worse than zero.
fn outcome(mut method: Krylov<'_, f64>, a: &SparseMatrix<f64>, b: &Array<f64>) -> Solution<f64> {
    let solution = method.solve(a, b).unwrap();
    let residual = true_residual(a, solution.best(), b);
    assert!(
        (residual - solution.residual).abs() <= 1e-3 * residual + 1e-15 && solution.residual <= 1.0
    );
    let message = solution.converged().unwrap_err().to_string();
    assert!(message.ends_with(&solution.outcome.to_string()), "{message}");
    solution
}

#[test]
fn cg_names_an_indefinite_matrix_or_preconditioner() {
    for (runtime, copies) in both().iter().flat_map(|runtime| [(runtime, 1), (runtime, 700)]) {
        let b = Array::from_vec(runtime, vec![1.0; 2 * copies]);
        let definite = repeated(runtime, [[4.0, 1.0], [1.0, 3.0]], copies);
        for last in [-1.0, -0.3] {
            let indefinite = repeated(runtime, [[1.0, 0.0], [0.0, last]], copies);
            assert_eq!(outcome(Krylov::cg(), &indefinite, &b).outcome, Outcome::Indefinite);
            let preconditioned = Krylov::cg().preconditioner(&indefinite);
            assert_eq!(outcome(preconditioned, &definite, &b).outcome, Outcome::Indefinite);
        }
    }
}

#[test]
fn cg_gives_up_on_an_unsymmetric_matrix_long_before_its_cap() {
    let drift = |row: usize, col: usize, value| {
        value + 0.1 * (f64::from(col == row + 1) - f64::from(row == col + 1))
    };
    let a = changed(&poisson(&runtime("cpu:1", ROOMY), &[100, 100]), &drift);
    let solution = outcome(Krylov::cg(), &a, &vector(&a, random(10_000, 1)));
    assert!(
        solution.outcome == Outcome::NotHermitian && solution.iterations < 25_000,
        "{}",
        solution.iterations
    );
}

#[test]
fn breakdown_and_stagnation_are_named() {
    for runtime in both() {
        let rotation = repeated(&runtime, [[0.0, 1.0], [-1.0, 0.0]], 700);
        let b = vector(&rotation, [1.0, 0.0].repeat(700));
        assert_eq!(outcome(Krylov::bicgstab(), &rotation, &b).outcome, Outcome::Breakdown);
        assert_eq!(outcome(Krylov::gmres(1), &rotation, &b).outcome, Outcome::Stagnated);
        let zero = repeated(&runtime, [[0.0; 2]; 2], 700);
        assert_eq!(outcome(Krylov::gmres(30), &zero, &b).outcome, Outcome::Breakdown);
    }
}

#[test]
fn a_structure_without_support_is_called_singular() {
    for (runtime, side) in both().iter().flat_map(|runtime| [(runtime, 4), (runtime, 24)]) {
        let neighbours =
            |at: usize| [at % side, at / side].map(|i| if i % (side - 1) == 0 { 1.0 } else { 2.0 });
        let free = |row, col, value| if row == col { neighbours(row).iter().sum() } else { value };
        let a = changed(&poisson(runtime, &[side, side]), &free);
        let b = vector(&a, random::<f64>(side * side, 1).iter().map(|value| value + 0.1).collect());
        for method in methods() {
            let solution = method.max_iterations(10_000).solve(&a, &b).unwrap();
            assert!(solution.outcome.to_string().contains("singular"), "{:?}", solution.outcome);
            assert!((0.05..1.0).contains(&solution.residual), "{}", solution.residual);
        }
    }
}

#[test]
fn a_tolerance_beyond_the_precision_is_not_claimed() {
    for runtime in both() {
        let a = poisson::<f64>(&runtime, &[30, 20]);
        let b = vector(&a, random(600, 1));
        for (method, tolerance) in [1e-18, 0.0].into_iter().flat_map(|t| methods().map(|m| (m, t)))
        {
            let solution = outcome(method.tolerance(tolerance), &a, &b);
            assert!(solution.outcome == Outcome::Stagnated && solution.residual < 1e-14);
        }
    }
}

#[test]
fn the_cap_gives_the_iterate_of_least_residual_unless_the_last_is_wanted() {
    for runtime in both() {
        let a = changed(&poisson(&runtime, &[600]), &|row, col, value| {
            value * ((1 + row % 5) * (1 + col % 5)) as f64
        });
        let b = vector(&a, random(600, 3));
        let mut were_other = 0;
        for (index, cap) in (0..3).flat_map(|index| [0, 7, 20, 41].map(|cap| (index, cap))) {
            let method = || methods().into_iter().nth(index).unwrap().max_iterations(cap);
            let best = outcome(method(), &a, &b);
            assert_eq!((best.outcome, best.iterations), (Outcome::IterationLimit, cap));
            let least = best.history.iter().copied().fold(1.0, f64::min);
            let last = method().last_iterate(true).solve(&a, &b).unwrap();
            assert!((best.residual / least - 1.0).abs() < 1e-9);
            assert!((last.residual / best.history[cap] - 1.0).abs() < 1e-9);
            were_other += usize::from(least < best.history[cap] && least < 1.0);
        }
        assert!(were_other >= 2);
    }
}

#[test]
fn numbers_that_are_not_finite_end_the_solve_at_once() {
    for (runtime, bad) in
        both().iter().flat_map(|runtime| [(runtime, f64::NAN), (runtime, f64::INFINITY)])
    {
        let good = poisson::<f64>(runtime, &[30, 20]);
        let spoilt =
            changed(&good, &|row, col, value| if (row, col) == (555, 555) { bad } else { value });
        let (ones, mut values) = (vector(&good, vec![1.0; 600]), vec![1.0; 600]);
        values[555] = bad;
        let wrong = vector(&good, values);
        for index in 0..3 {
            let method = || methods().into_iter().nth(index).unwrap();
            for solution in [
                method().solve(&spoilt, &ones),
                method().solve(&good, &wrong),
                method().guess(&wrong).solve(&good, &ones),
                method().preconditioner(&spoilt).solve(&good, &ones),
                method().row_weights(&wrong).solve(&good, &ones),
            ] {
                assert_eq!(
                    solution.map(|it| (it.outcome, it.iterations)).unwrap(),
                    (Outcome::NotFinite, 0)
                );
            }
        }
    }
}

#[test]
fn wrong_arguments_and_failing_operators_are_errors() {
    let runtime = runtime("cpu:1", ROOMY);
    let (a, other) = (poisson::<f64>(&runtime, &[4]), poisson::<f64>(&runtime, &[5]));
    let (b, short) = (vector(&a, vec![1.0; 4]), vector(&a, vec![1.0; 3]));
    let wide = SparseMatrix::from_triplets(&runtime, (4, 5), []).unwrap();
    let refusing = operator(4, |_, _| Err(Error::Invalid("no mesh".into())));
    let failing = operator(4, |_, y: &Array<f64>| {
        runtime.task("assemble", y.write()?).try_cpu(|_| Err("no material")).submit().map(drop)
    });
    for (result, words) in [
        (Krylov::cg().solve(&wide, &b), "square matrix, not one of shape [4, 5]"),
        (Krylov::cg().solve(&b, &b), "square matrix, not one of shape [4]"),
        (Krylov::cg().solve(&a, &short), "right-hand side has shape [3]"),
        (Krylov::cg().guess(&short).solve(&a, &b), "guess has shape [3]"),
        (Krylov::cg().preconditioner(&other).solve(&a, &b), "order 5, but the operator has 4"),
        (Krylov::cg().tolerance(f64::NAN).solve(&a, &b), "tolerance is NaN"),
        (Krylov::cg().absolute_tolerance(-1.0).solve(&a, &b), "absolute tolerance is -1"),
        (Krylov::cg().row_weights(&(&b * 0.0)).solve(&a, &b), "row weights are zero"),
        (Krylov::gmres(0).solve(&a, &b), "not 0"),
        (
            Krylov::cg().solve(&a, &Array::ones(&crate::runtime("cpu:1", ROOMY), 4)),
            "another runtime",
        ),
        (Krylov::cg().solve(&refusing, &b), "no mesh"),
        (Krylov::cg().solve(&failing, &b), "no material"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    let empty = SparseMatrix::<f64>::from_triplets(&runtime, (0, 0), []).unwrap();
    assert!(
        Krylov::cg().solve(&empty, &vector(&a, vec![])).unwrap().converged().unwrap().is_empty()
    );
}
