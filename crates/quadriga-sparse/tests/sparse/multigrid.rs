use quadriga_core::{C64, Scalar};
use quadriga_sparse::setup::{self, Hierarchy, MultigridOptions};
use quadriga_sparse::{HostCsr, Threads, problems};

use crate::samples::*;
use crate::textbook::{cg, cg_for, gmres, plus};

fn cycle<T: Scalar>(a: &HostCsr<T>, hierarchy: &Hierarchy<T>, depth: usize, b: &[T]) -> Vec<T> {
    let Some(level) = hierarchy.levels.get(depth) else {
        return product(hierarchy.inverse.as_ref().unwrap(), b);
    };
    let residual = |x: &[T]| plus(b, -T::one(), &product(a, x));
    let smooth = |x: Vec<T>, &weight: &f64| {
        let step = residual(&x).into_iter().zip(&level.inverse_diagonal).map(|(r, &d)| r * d);
        plus(&x, T::from_f64(weight), &step.collect::<Vec<_>>())
    };
    let mut x = level.weights.iter().fold(vec![T::zero(); b.len()], smooth);
    if let Some(transfer) = &level.transfer {
        let coarse_b = product(&transfer.restriction, &residual(&x));
        let coarse_x = cycle(&transfer.coarse, hierarchy, depth + 1, &coarse_b);
        x = plus(&x, T::one(), &product(&transfer.prolongation, &coarse_x));
    }
    level.weights.iter().fold(x, smooth)
}

fn inverse<T: Scalar>(a: &HostCsr<T>) -> impl Fn(&[T]) -> Vec<T> {
    let hierarchy = setup::multigrid(a, &[], MultigridOptions::default(), &threads()).unwrap();
    move |b| cycle(a, &hierarchy, 0, b)
}

#[track_caller]
fn assert_at_most(iterations: usize, most: usize) {
    assert!(iterations <= most, "{iterations} iterations");
}

#[test]
fn the_laplacian_takes_few_iterations_with_either_sign_and_in_any_dimension() {
    for sides in [&[32, 32, 32][..], &[150, 150], &[5000]] {
        let a = grid(sides);
        assert_at_most(cg_for(&a, random_vector(a.rows(), 1), &inverse(&a)), 16);
    }
    let negative = grid(&[60, 60]).scale(-1.0, &threads()).unwrap();
    assert_at_most(cg(&negative, &inverse(&negative)), 16);
}

#[test]
fn elasticity_needs_its_rigid_modes() {
    let (a, modes) = problems::elasticity::<f64>(100, 40, &threads()).unwrap();
    let options = MultigridOptions { block_size: 2, ..MultigridOptions::default() };
    let iterations = |modes: &[f64]| {
        let hierarchy = setup::multigrid(&a, modes, options, &threads()).unwrap();
        cg(&a, &|b| cycle(&a, &hierarchy, 0, b))
    };
    let with_modes = iterations(&modes);
    assert_at_most(with_modes, 20);
    assert!(iterations(&[]) > with_modes + 5);
    assert_eq!(iterations(&[&modes[..], &modes[..a.rows()]].concat()), with_modes);
}

#[test]
fn anisotropy_and_penalties_do_not_spoil_it() {
    let laplacian = grid(&[120, 120]);
    let anisotropic = changed(&laplacian, |row, col, value| match row.abs_diff(col) {
        0 => 2.002,
        1 => value,
        _ => 0.001 * value,
    });
    assert_at_most(cg(&anisotropic, &inverse(&anisotropic)), 20);
    let is_fixed = |row| laplacian.row(row).0.len() < 5;
    let penalised =
        changed(&laplacian, |row, col, x| if row == col && is_fixed(row) { 1e20 } else { x });
    assert_at_most(cg_for(&penalised, vec![1.0; 14_400], &inverse(&penalised)), 20);
}

#[test]
fn a_semi_definite_matrix_is_solved_when_the_system_is_consistent() {
    for sides in [&[90, 90][..], &[9, 9], &[2]] {
        let a = floating_grid(sides);
        assert_at_most(cg_for(&a, product(&a, &random_vector(a.rows(), 1)), &inverse(&a)), 16);
    }
    let pair = |row: usize, entries: &mut Vec<_>| {
        entries.extend([(row as u32, 0.3), (row as u32 ^ 1, -0.3)])
    };
    let pairs = HostCsr::from_rows((2000, 2000), &pair, &threads()).unwrap();
    assert_at_most(cg_for(&pairs, product(&pairs, &random_vector(2000, 1)), &inverse(&pairs)), 3);
}

#[test]
fn complex_and_unsymmetric_matrices_converge() {
    let hermitian = hermitian_grid::<C64>(&[60, 60]);
    assert_at_most(cg(&hermitian, &inverse(&hermitian)), 16);
    let damped =
        changed(&grid(&[60, 60]), |row, col, x| C64::new(x, if row == col { 0.05 } else { 0.0 }));
    assert_at_most(gmres(&damped, &inverse(&damped)), 20);
    for speed in [0.1, 10.0] {
        let a = convection(&[100, 100], speed);
        assert_at_most(gmres(&a, &inverse(&a)), 40);
    }
}

#[test]
fn a_dominant_diagonal_is_only_smoothed_and_a_small_matrix_only_inverted() {
    let heavy = changed(&grid(&[30, 30]), |row, col, value| if row == col { 100.0 } else { value });
    let hierarchy = setup::multigrid(&heavy, &[], MultigridOptions::default(), &threads()).unwrap();
    assert!(hierarchy.levels[0].transfer.is_none() && hierarchy.inverse.is_none());
    assert_at_most(cg(&heavy, &inverse(&heavy)), 5);
    let small = from_dense(&[&[0.0, 2.0], &[3.0, 1.0]]);
    assert!(distance(&inverse(&small)(&[4.0, 5.0]), &[1.0, 2.0]) < 1e-15);
}

#[test]
fn a_hub_does_not_fill_the_coarse_matrices() {
    let order = 40_000;
    let hub = arrow(order).combine(1e-3, &grid(&[200, 200]), 1.0, &threads()).unwrap();
    let hierarchy = setup::multigrid(&hub, &[], MultigridOptions::default(), &threads()).unwrap();
    assert!(hierarchy.levels[0].transfer.as_ref().unwrap().coarse.entries() < hub.entries());
    assert_at_most(cg(&hub, &|b| cycle(&hub, &hierarchy, 0, b)), 25);
}

#[test]
fn the_hierarchy_does_not_depend_on_the_threads() {
    let a = problems::poisson::<f32>(&[40; 3], &threads()).unwrap();
    let build =
        |count| setup::multigrid(&a, &[], MultigridOptions::default(), &Threads::new(count));
    assert!(build(1).unwrap() == build(5).unwrap());
}

#[test]
fn options_and_modes_that_do_not_fit_are_refused() {
    let (a, defaults) = (grid(&[21, 21]), MultigridOptions::default());
    let build = |modes: &[f64], options| setup::multigrid(&a, modes, options, &threads());
    assert_refused(
        build(&[], MultigridOptions { block_size: 2, ..defaults }),
        "441 rows do not divide into blocks of 2",
    );
    assert_refused(build(&[], MultigridOptions { sweeps: 0, ..defaults }), "sweeps is 0");
    assert_refused(build(&[1.0; 440], defaults), "440 values do not make modes of 441 rows");
    assert_refused(build(&[0.0; 441], defaults), "mode 0 is all zeros");
    assert_refused(build(&[f64::NAN; 441], defaults), "mode 0 is NaN in row 0");
    let hollow = changed(&a, |row, col, value| if (row, col) == (7, 7) { 0.0 } else { value });
    assert_refused(setup::multigrid(&hollow, &[], defaults, &threads()), "zero pivot in row 7");
}

#[test]
fn a_penalty_on_one_unknown_of_a_node_stays_on_the_finest_level() {
    let (plate, modes) = problems::elasticity::<f64>(60, 30, &threads()).unwrap();
    let is_on_roller = |row: usize| row < 120 && row % 2 == 1;
    let a = changed(&plate, |row, col, x| if row == col && is_on_roller(row) { 1e20 } else { x });
    let options = MultigridOptions { block_size: 2, ..MultigridOptions::default() };
    let hierarchy = setup::multigrid(&a, &modes, options, &threads()).unwrap();
    let coarse = &hierarchy.levels[0].transfer.as_ref().unwrap().coarse;
    assert!(coarse.values().iter().all(|value| value.abs() < 10.0));
    assert_at_most(cg_for(&a, vec![1.0; a.rows()], &|b| cycle(&a, &hierarchy, 0, b)), 20);
}
