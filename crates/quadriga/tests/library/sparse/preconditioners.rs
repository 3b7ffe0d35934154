use quadriga::array::Inexact;
use quadriga::sparse::{
    Amg, Error, Ic0, Ilu0, Ilut, Jacobi, Krylov, Operator, SetupError, SparseMatrix,
};
use quadriga::{Array, C32, C64};
use quadriga_sparse::{Threads, problems};

use super::{ROOMY, adopt, both, changed, distance, every_cut, poisson, random, repeated};
use super::{true_residual, vector};
use crate::{runtime, task_counts};

/// For b = A · ones, checked against the true residual.
#[track_caller]
fn iterations<T: Inexact>(method: Krylov<'_, T>, a: &SparseMatrix<T>, tolerance: f64) -> usize {
    let b = a.dot(&Array::ones(a.runtime(), a.rows())).unwrap();
    let solution = method.tolerance(tolerance).solve(a, &b).unwrap();
    let residual = true_residual(a, solution.best(), &b);
    assert!(residual <= 1.1 * tolerance, "{:?} at {residual}", solution.outcome);
    solution.iterations
}

#[test]
fn ic0_halves_the_iterations_of_cg_on_the_laplacian() {
    for runtime in both() {
        let a = poisson::<f64>(&runtime, &[100, 100]);
        let ic0 = Ic0::new(&a).unwrap();
        assert_eq!(
            (iterations(Krylov::cg().preconditioner(&ic0), &a, 1e-8), ic0.shift()),
            (78, 0.0)
        );
        assert!(iterations(Krylov::cg(), &a, 1e-8) >= 2 * 78);
    }
}

#[test]
fn multigrid_takes_the_same_few_iterations_however_the_work_is_cut() {
    let counts = every_cut(4 << 20).map(|runtime| {
        let a = poisson::<f64>(&runtime, &[32; 3]);
        let multigrid = Amg::new(&a).unwrap();
        assert!(multigrid.levels().len() == 3 && multigrid.complexity() < 1.6);
        iterations(Krylov::cg().preconditioner(&multigrid), &a, 1e-8)
    });
    assert!(counts[0] <= 12 && counts == [counts[0]; 5], "{counts:?}");
}

#[test]
fn multigrid_solves_elasticity_given_its_rigid_modes() {
    let (stiffness, modes) = problems::elasticity::<f64>(80, 40, &Threads::new(1)).unwrap();
    for runtime in both() {
        let a = adopt(&runtime, stiffness.clone());
        let modes = Array::from_shape_vec(&runtime, [3, a.rows()], modes.clone()).t();
        for (sweeps, most) in [(1, 25), (2, 15), (3, 12)] {
            let builder = Amg::builder().block_size(2).near_null_space(&modes);
            let multigrid = builder.sweeps(sweeps).build(&a).unwrap();
            let count = iterations(Krylov::cg().preconditioner(&multigrid), &a, 1e-8);
            assert!(count <= most, "{count} with {sweeps} sweeps");
        }
        let refusal = Amg::builder().near_null_space(&modes.t()).build(&a).unwrap_err();
        assert!(refusal.to_string().contains("shape [3, 6560]"), "{refusal}");
    }
}

fn general<T: Inexact>(a: &SparseMatrix<T>) -> [Box<dyn Operator<T>>; 4] {
    [
        Box::new(Jacobi::new(a).unwrap()),
        Box::new(Ilu0::new(a).unwrap()),
        Box::new(Ilut::new(a).unwrap()),
        Box::new(Amg::new(a).unwrap()),
    ]
}

#[test]
fn each_is_applied_on_the_device_as_on_the_cores_and_helps_a_complex_flow() {
    let results = both().map(|runtime| {
        let a =
            changed(&poisson::<C32>(&runtime, &[40, 30]), &|row, col, value| match row.cmp(&col) {
                std::cmp::Ordering::Equal => C32::new(5.0, 0.1),
                std::cmp::Ordering::Greater => 1.5 * value,
                std::cmp::Ordering::Less => value,
            });
        let (x, y) = (vector(&a, random(1200, 1)), vector(&a, random(1200, 2)));
        let images = general(&a).into_iter().zip([150, 40, 4, 12]).map(|(near_inverse, most)| {
            let count = iterations(Krylov::gmres(50).preconditioner(&*near_inverse), &a, 1e-4);
            assert!(count <= most, "{count} is more than {most}");
            near_inverse.apply(&x, &y).unwrap();
            y.to_vec().unwrap().into_iter().map(|y| C64::new(y.re.into(), y.im.into())).collect()
        });
        (images.collect::<Vec<Vec<C64>>>(), task_counts(&runtime))
    });
    let [(on_cores, _), (on_device, [core_tasks, _])] = results;
    assert!(core_tasks == 0 && on_cores.iter().zip(&on_device).all(|(a, b)| distance(a, b) < 1e-5));
}

#[test]
fn a_zero_pivot_is_named_by_those_that_cannot_avoid_it() {
    for (runtime, copies) in both().iter().flat_map(|runtime| [(runtime, 1), (runtime, 700)]) {
        let a = repeated(runtime, [[0.0, 2.0], [3.0, 1.0]], copies);
        for refusal in [Jacobi::new(&a).unwrap_err(), Ilu0::new(&a).unwrap_err()] {
            assert!(matches!(refusal, Error::Setup(SetupError::ZeroPivot { row: 0, .. })));
            assert!(refusal.to_string().contains("zero pivot in row 0"));
        }
        let (ilut, b) = (Ilut::new(&a).unwrap(), vector(&a, [4.0, 5.0].repeat(copies)));
        let unpivoted = Ilut::builder().pivot_threshold(0.0).build(&repeated(
            runtime,
            [[0.0, 2.0], [3.0, 0.0]],
            copies,
        ));
        assert_eq!([ilut.replaced_pivots(), unpivoted.unwrap().replaced_pivots()], [0, copies]);
        let solution = Krylov::gmres(30).preconditioner(&ilut).solve(&a, &b).unwrap();
        let wanted = [C64::from(1.0), C64::from(2.0)].repeat(copies);
        assert!(
            solution.iterations == 1
                && distance(&wanted, &solution.best().to_vec().unwrap()) < 1e-14
        );
    }
}

#[test]
fn matrices_that_are_diagonal_or_empty_need_no_special_care() {
    for (runtime, order) in both().iter().flat_map(|runtime| [(runtime, 0), (runtime, 400)]) {
        let a =
            SparseMatrix::from_triplets(runtime, (order, order), (0..order).map(|i| (i, i, 4.0)));
        let a = a.unwrap();
        for inverse in general(&a) {
            let x = vector(&a, vec![2.0f64; order]);
            inverse.apply(&x, &x).unwrap();
            assert!(x.to_vec().unwrap().iter().all(|x| (x - 0.5).abs() < 1e-12));
        }
    }
}

#[test]
fn gmres_with_ilut_solves_the_unsymmetric_matrices_within_50_iterations() {
    let Ok(folder) = std::env::var("QUADRIGA_TEST_DATA") else {
        return eprintln!("did not run: QUADRIGA_TEST_DATA is not set");
    };
    for list in ["cpu:2", "opencl:0"] {
        let runtime = runtime(list, ROOMY);
        for name in ["orsirr_1.mtx", "memplus.mtx.gz", "west0479.mtx"] {
            let a = SparseMatrix::<f64>::from_file(&runtime, format!("{folder}/matrices/{name}"))
                .unwrap();
            let ilut = Ilut::new(&a).unwrap();
            let count = iterations(Krylov::gmres(30).preconditioner(&ilut), &a, 1e-8);
            assert!(count <= 50, "{name} takes {count}");
        }
    }
}
