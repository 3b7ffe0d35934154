//! Systems that the iterative solvers must solve.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::path::PathBuf;

use quadriga::sparse::{Jacobi, Operator, Outcome, operator};
use quadriga::{C32, s};

use super::*;
use crate::task_counts;

/// Poisson's matrix, with a skew part that is imaginary if `is_hermitian` and real otherwise.
fn skewed<T: Inexact>(runtime: &Runtime, sides: &[usize], is_hermitian: bool) -> SparseMatrix<T> {
    let skew = T::from_c64(if is_hermitian { C64::new(0.0, 0.1) } else { C64::new(0.3, 0.1) });
    changed(&poisson(runtime, sides), &|row, col, value| match row.cmp(&col) {
        std::cmp::Ordering::Less => value + skew,
        std::cmp::Ordering::Equal => value + T::from_f64(0.1 + (row % 7) as f64),
        std::cmp::Ordering::Greater => value - skew,
    })
}

fn solves_are_right_and_the_same<T: Inexact>(
    runtimes: &[Runtime],
    sides: &[usize],
    tolerance: f64,
) {
    let mut first = Vec::new();
    for runtime in runtimes {
        for (index, method) in methods::<T>().into_iter().enumerate() {
            let a = skewed::<T>(runtime, sides, index == 0);
            let b = vector(&a, random(a.rows(), 1));
            let solution = method.tolerance(tolerance).solve(&a, &b).unwrap();
            let x = solution.converged().unwrap();
            let residual = true_residual(&a, &x, &b);
            assert!(
                (residual - solution.residual).abs() < 4.0 * T::EPSILON
                    && solution.residual <= tolerance
            );
            assert!(solution.iterations < 50 && solution.history[0] == 1.0, "{solution:?}");
            let found = (x.to_vec().unwrap(), solution.history);
            first.extend((first.len() == index).then(|| found.clone()));
            assert_eq!(found.1, first[index].1, "method {index} on {runtime:?}");
            assert!(found.0 == first[index].0, "method {index} on {runtime:?}");
        }
    }
}

#[test]
fn a_solve_has_the_same_bits_for_every_cut() {
    solves_are_right_and_the_same::<f64>(&every_cut(3 << 20), &[37, 29, 23], 1e-6);
}

#[test]
fn complex_systems_are_solved_alike_on_the_cores_and_a_device() {
    solves_are_right_and_the_same::<C32>(&both(), &[37, 29], 1e-5);
    solves_are_right_and_the_same::<C64>(&both()[..1], &[37, 29], 1e-12);
    solves_are_right_and_the_same::<f32>(&both()[..1], &[37, 29], 1e-5);
}

#[test]
fn sums_of_more_than_a_block_of_blocks_are_folded_alike() {
    let histories = both().map(|runtime| {
        let a = poisson::<f64>(&runtime, &[512 * 512 + 700]);
        Krylov::cg().max_iterations(3).solve(&a, &vector(&a, random(a.rows(), 1))).unwrap().history
    });
    assert!(histories[0] == histories[1] && histories[0].len() == 4);
}

#[test]
fn iterations_that_share_a_launch_have_the_bits_of_the_cores() {
    // One group; one for each block; and more blocks than a GPU has room for at a time.
    for (sides, most) in [([40, 40], 999), ([128, 128], 40), ([512, 512], 3)] {
        let [on_cores, on_device] = both().map(|runtime| {
            let a = poisson::<f64>(&runtime, &sides);
            let (b, mut cg) = (vector(&a, random(a.rows(), 1)), Krylov::cg().max_iterations(most));
            let solution = cg.solve(&a, &b).unwrap();
            (solution.best().to_vec().unwrap(), solution.history)
        });
        assert!(on_cores.1.len() > most.min(100) && on_cores == on_device, "{sides:?}");
    }
}

#[test]
fn jacobi_joins_the_passes_of_cg_without_changing_a_bit() {
    let mut histories = Vec::new();
    for runtime in both() {
        let a = skewed::<f64>(&runtime, &[37, 29], true);
        let a = a.matmul_sparse(&a.t().unwrap()).unwrap();
        let (b, fused, apart) =
            (vector(&a, random(a.rows(), 1)), Jacobi::new(&a).unwrap(), inverse_diagonal(&a));
        for inverse in [&fused as &dyn Operator<f64>, &apart] {
            histories.push(Krylov::cg().preconditioner(inverse).solve(&a, &b).unwrap().history);
        }
    }
    assert!(histories[0].len() > 17 && histories.iter().all(|history| *history == histories[0]));
}

#[test]
fn the_dots_are_those_of_arrays() {
    let a = poisson::<f64>(&runtime("cpu:3", ROOMY), &[190, 170]);
    let b = vector(&a, random(a.rows(), 1));
    let alpha = b.dot(&b).item().unwrap() / b.dot(&a.dot(&b).unwrap()).item().unwrap();
    let first = Krylov::cg().max_iterations(1).last_iterate(true).solve(&a, &b).unwrap();
    assert!(first.best().to_vec().unwrap() == (&b * alpha).to_vec().unwrap());
}

#[test]
fn a_zero_residual_converges_in_no_iterations() {
    for (runtime, copies) in both().iter().flat_map(|runtime| [(runtime, 1), (runtime, 700)]) {
        let a = repeated(runtime, [[4.0, 1.0], [1.0, 3.0]], copies);
        for (b, x) in [([0.0, 0.0], None), ([6.0, 7.0], Some([1.0, 2.0]))] {
            let (b, wanted) = (vector(&a, b.repeat(copies)), x.unwrap_or_default().repeat(copies));
            let guess = vector(&a, wanted.clone());
            for method in methods() {
                let solution =
                    if x.is_some() { method.guess(&guess) } else { method }.solve(&a, &b).unwrap();
                assert_eq!((solution.iterations, solution.residual), (0, 0.0));
                assert_eq!(solution.converged().unwrap().to_vec().unwrap(), wanted);
            }
        }
    }
}

#[test]
fn a_zero_on_the_diagonal_does_not_stop_gmres() {
    for (runtime, copies) in both().iter().flat_map(|runtime| [(runtime, 1), (runtime, 700)]) {
        let a = repeated(runtime, [[0.0, 2.0], [3.0, 1.0]], copies);
        let solution = Krylov::gmres(30).solve(&a, &vector(&a, [4.0, 5.0].repeat(copies))).unwrap();
        let wanted = [C64::from(1.0), C64::from(2.0)].repeat(copies);
        assert!(distance(&wanted, &solution.converged().unwrap().to_vec().unwrap()) < 1e-14);
        assert_eq!(solution.iterations, 2);
    }
}

#[test]
fn bicgstab_gets_past_a_breakdown_at_its_start() {
    for runtime in both() {
        // With boundary values in rows of the identity, the second residual is orthogonal to the first.
        let is_edge = |at: usize| [at % 30, at / 30].iter().any(|i| i % 29 == 0);
        let imposed =
            |row, col, value: f64| if is_edge(row) { f64::from(row == col) } else { 841.0 * value };
        let a = changed(&poisson(&runtime, &[30, 30]), &imposed);
        let b = vector(&a, (0..900).map(|at| f64::from(is_edge(at))).collect());
        let x = Krylov::bicgstab().solve(&a, &b).unwrap().converged().unwrap();
        assert!(distance(&[C64::ONE; 900], &x.to_vec().unwrap()) < 1e-7);

        // Here the first is orthogonal to its image.
        let a = repeated(&runtime, [[0.0, 2.0], [3.0, 1.0]], 700);
        let b = vector(&a, [1.0, 0.0].repeat(700));
        let x = Krylov::bicgstab().solve(&a, &b).unwrap().converged().unwrap();
        assert!(true_residual(&a, &x, &b) < 1e-8);
    }
}

#[test]
fn a_residual_that_leaps_up_and_falls_slowly_has_not_stagnated() {
    let a = poisson::<f64>(&runtime("cpu:1", ROOMY), &[7000]);
    let solution = Krylov::cg().solve(&a, &vector(&a, vec![1.0; 7000])).unwrap();
    assert!(solution.outcome == Outcome::Converged && solution.history[3400] > 1.0);
}

fn inverse_diagonal(a: &SparseMatrix<f64>) -> SparseMatrix<f64> {
    let entries = a
        .diagonal()
        .to_vec()
        .unwrap()
        .into_iter()
        .enumerate()
        .map(|(at, value)| (at, at, 1.0 / value));
    SparseMatrix::from_triplets(a.runtime(), (a.rows(), a.rows()), entries).unwrap()
}

#[test]
fn penalty_rows_do_not_hide_a_wrong_answer_from_row_weights() {
    for runtime in both() {
        // A linear function is harmonic on the grid, so it is the direct solution.
        let (is_edge, exact) = (
            |at: usize| [at % 100, at / 100].iter().any(|i| i % 99 == 0),
            |at: usize| 1.0 + (at % 100 + at / 100) as f64 / 99.0,
        );
        let a = changed(&poisson(&runtime, &[100, 100]), &|row, col, value| {
            value + if row == col && is_edge(row) { 1e20 } else { 0.0 }
        });
        let b = vector(
            &a,
            (0..10_000).map(|at| if is_edge(at) { 1e20 * exact(at) } else { 0.0 }).collect(),
        );
        let (wanted, jacobi) = (Vec::from_iter((0..10_000).map(exact)), inverse_diagonal(&a));
        let error = |x: Array<f64>| {
            distance(&Vec::from_iter(x.to_vec().unwrap().iter().map(C64::from)), &wanted)
        };

        let fooled = Krylov::cg().preconditioner(&jacobi).solve(&a, &b).unwrap();
        assert!(fooled.iterations == 1 && error(fooled.converged().unwrap()) > 0.9);
        // What GMRES leaves of a residual is smooth, and stands for a larger error.
        for (method, tolerance) in methods().into_iter().zip([1e-8, 1e-9, 1e-9]) {
            let method = method.tolerance(tolerance);
            let solution =
                method.preconditioner(&jacobi).row_weights(&a.row_weights()).solve(&a, &b).unwrap();
            assert!(error(solution.converged().unwrap()) < 1e-6 && solution.residual <= 1e-8);
        }
    }
}

#[test]
fn the_scales_of_the_matrix_and_the_right_hand_side_do_not_matter() {
    for runtime in both() {
        let unit = poisson::<f64>(&runtime, &[30, 20]);
        let solve = |of_a: f64, of_b: f64| {
            let b = vector(&unit, random::<f64>(600, 1).iter().map(|value| value * of_b).collect());
            let a = changed(&unit, &|_, _, value| value * of_a);
            methods().map(|mut method| {
                let solution = method.solve(&a, &b).unwrap();
                assert!(true_residual(&a, &solution.converged().unwrap(), &b) < 1.01e-8);
                solution.iterations
            })
        };
        let (huge, tiny, iterations) = (2f64.powi(900), 2f64.powi(-900), solve(1.0, 1.0));
        for (of_a, of_b) in
            [(huge, huge), (tiny, tiny), (1.0, huge), (1.0, tiny), (huge, 1.0), (-tiny, 1.0)]
        {
            assert_eq!(solve(of_a, of_b), iterations, "{of_a:e} A x = {of_b:e} b");
        }
    }
}

#[test]
fn operators_and_preconditioners_may_be_formulas_tasks_or_dense_arrays() {
    let runtime = runtime("cpu:2", ROOMY);
    let (order, calls) = (600, Cell::new(0));
    let a = changed(&poisson::<f64>(&runtime, &[order]), &|_, _, value| {
        if value > 0.0 { 2.5 } else { value }
    });
    let formula = operator(order, |x: &Array<f64>, y| {
        y.assign(x * 2.5)?;
        y.slice(s![1..]).assign(y.slice(s![1..]) - x.slice(s![..-1]))?;
        y.slice(s![..-1]).assign(y.slice(s![..-1]) - x.slice(s![1..]))
    });
    let task = operator(order, |x: &Array<f64>, y| {
        calls.set(calls.get() + 1);
        let task = runtime.task("halve", (x.read()?, y.write()?));
        task.cpu(|(x, y)| y.iter_mut().zip(x).for_each(|(y, x)| *y = x / 2.0)).submit().map(drop)
    });
    let (dense, b) = (a.dot(&Array::eye(&runtime, order)).unwrap(), vector(&a, random(order, 1)));
    for (mut method, preconditioned) in methods().into_iter().zip(methods()) {
        let (wanted, mut preconditioned) =
            (method.solve(&a, &b).unwrap(), preconditioned.preconditioner(&task));
        for other in [&formula as &dyn Operator<f64>, &dense] {
            calls.set(0);
            let solution = preconditioned.solve(other, &b).unwrap();
            assert!(true_residual(&a, &solution.converged().unwrap(), &b) < 1e-8);
            assert_eq!(solution.iterations, wanted.iterations);
            assert!((wanted.iterations..2 * wanted.iterations + 7).contains(&calls.get()));
        }
    }
}

#[test]
fn whole_iterations_share_a_task_and_little_comes_back_from_a_device() {
    let runtime = runtime("opencl:0", ROOMY);
    let a = poisson::<f64>(&runtime, &[60, 60]);
    let b = vector(&a, random(a.rows(), 1));
    a.dot(&b).unwrap().wait().unwrap();
    let moved = runtime.statistics().bytes_moved;
    let solution = Krylov::cg().solve(&a, &b).unwrap();
    runtime.wait_all().unwrap();
    assert!(solution.iterations > 150 && task_counts(&runtime)[1] < solution.iterations as u64 / 4);
    assert!(runtime.statistics().bytes_moved - moved < 8 * a.rows() as u64);
}

#[test]
fn a_guess_and_an_absolute_tolerance_each_save_iterations() {
    let a = poisson::<f64>(&runtime("cpu:1", ROOMY), &[20, 20]);
    let b = vector(&a, random(400, 1));
    for (mut method, (rough, resumed)) in
        methods().into_iter().zip(methods().into_iter().zip(methods()))
    {
        let (whole, rough) =
            (method.solve(&a, &b).unwrap(), rough.absolute_tolerance(1e-4).solve(&a, &b).unwrap());
        let size = b.norm().item().unwrap();
        assert!((1e-5..1e-4).contains(&(rough.residual * size)));
        let (guess, before) = (rough.converged().unwrap(), rough.best().to_vec().unwrap());
        let resumed = resumed.guess(&guess).solve(&a, &b).unwrap();
        assert!(resumed.outcome == Outcome::Converged && resumed.iterations < whole.iterations);
        assert_eq!((resumed.history[0], guess.to_vec().unwrap()), (rough.residual, before));
    }
}

#[test]
fn callbacks_see_every_iteration_and_may_stop_the_solver() {
    for runtime in both() {
        let a = poisson::<f64>(&runtime, &[30, 30]);
        let b = vector(&a, random(900, 1));
        let until = |is_enough: bool| {
            if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        for index in 0..3 {
            let (mut seen, mut iterates) = (Vec::new(), Vec::new());
            let monitor = |iteration, residual| {
                seen.push(residual);
                until(iteration == 5)
            };
            let stopped = methods()
                .into_iter()
                .nth(index)
                .unwrap()
                .on_residual(monitor)
                .solve(&a, &b)
                .unwrap();
            assert!(stopped.outcome == Outcome::Stopped && (5..=48).contains(&stopped.iterations));
            assert_eq!(seen, stopped.history[1..=5]);

            let keep = |x| {
                iterates.push(x);
                until(iterates.len() == 35)
            };
            let stopped =
                methods().into_iter().nth(index).unwrap().on_iterate(keep).solve(&a, &b).unwrap();
            assert_eq!((stopped.outcome, stopped.iterations), (Outcome::Stopped, 35));
            for (x, residual) in iterates.iter().zip(&stopped.history[1..]) {
                assert!((true_residual(&a, x, &b) / residual - 1.0).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn cg_with_jacobi_takes_as_many_iterations_as_scipys_on_collected_matrices() {
    let Some(data) = std::env::var_os("QUADRIGA_TEST_DATA") else {
        return eprintln!("QUADRIGA_TEST_DATA is not set, so no collected matrix was solved");
    };
    let folder = PathBuf::from(data).join("matrices");
    let index = std::fs::read_to_string(folder.join("index.tsv")).unwrap();
    let rows = Vec::from_iter(index.lines().map(|line| Vec::from_iter(line.split('\t'))));
    let (column, mut solved) = (rows[0].iter().position(|&name| name == "cg_jacobi").unwrap(), 0);
    let runtime = runtime("cpu:1", ROOMY);
    for row in &rows[1..] {
        let Ok(scipys) = row[column].split(' ').next().unwrap().parse::<f64>() else { continue };
        let a = SparseMatrix::<f64>::from_file(&runtime, folder.join(row[0])).unwrap();
        let b = a.dot(&Array::ones(&runtime, a.rows())).unwrap();
        let solution =
            Krylov::cg().preconditioner(&Jacobi::new(&a).unwrap()).solve(&a, &b).unwrap();
        assert!(true_residual(&a, &solution.converged().unwrap(), &b) < 1.01e-8);
        assert!(
            (solution.iterations as f64 / scipys - 1.0).abs() <= 0.15,
            "{}: {}",
            row[0],
            solution.iterations
        );
        solved += 1;
    }
    assert!(solved >= 5);
}
