//! Extreme eigenpairs, against spectra that are known.

use std::f64::consts::PI;

use quadriga::array::Inexact;
use quadriga::sparse::eigen::{Eigenpairs, Error, Lanczos, PowerIteration, Which};
use quadriga::sparse::{SparseMatrix, operator};
use quadriga::{Array, C64, Runtime};

use crate::{runtime, task_counts};

/// The Laplacian on a cube less `shift`, and its eigenvalues in ascending order. Each link is turned
/// by `phase`, which leaves them as they are.
fn poisson<T: Inexact>(
    runtime: &Runtime,
    side: usize,
    shift: f64,
    phase: C64,
) -> (SparseMatrix<T>, Vec<f64>) {
    let (order, steps) = (side.pow(3), [1, side, side * side]);
    let mut entries = Vec::new();
    for point in 0..order {
        entries.push((point, point, T::from_f64(6.0 - shift)));
        for step in steps.into_iter().filter(|step| point / step % side > 0) {
            entries.push((point, point - step, T::from_c64(-phase)));
            entries.push((point - step, point, T::from_c64(-phase.conj())));
        }
    }
    let wave = |mode: usize| 2.0 - 2.0 * (PI * (mode + 1) as f64 / (side + 1) as f64).cos();
    let value =
        |point: usize| steps.iter().map(|step| wave(point / step % side)).sum::<f64>() - shift;
    let mut spectrum: Vec<f64> = (0..order).map(value).collect();
    spectrum.sort_by(f64::total_cmp);
    (SparseMatrix::from_triplets(runtime, (order, order), entries).unwrap(), spectrum)
}

fn diagonal(runtime: &Runtime, values: &[f64]) -> SparseMatrix<f64> {
    let entries = values.iter().enumerate().map(|(at, &value)| (at, at, value));
    SparseMatrix::from_triplets(runtime, (values.len(), values.len()), entries).unwrap()
}

#[track_caller]
fn check<T: Inexact>(a: &SparseMatrix<T>, pairs: &Eigenpairs<T>, expected: &[f64], tolerance: f64) {
    assert_eq!(pairs.vectors.shape(), [a.rows(), expected.len()], "{pairs:?}");
    let wide =
        |array: &Array<T>| array.to_vec().unwrap().into_iter().map(T::to_c64).collect::<Vec<_>>();
    let (vectors, count) = (wide(&pairs.vectors), expected.len());
    let column = |at: usize| vectors[at..].iter().step_by(count);
    for (at, expected) in expected.iter().enumerate() {
        let value = pairs.values[at];
        assert!((value - expected).abs() <= tolerance, "{pairs:?} has no {expected} at {at}");
        let x = Array::from_vec(a.runtime(), column(at).map(|&x| T::from_c64(x)).collect());
        let image = wide(&a.dot(&x).unwrap());
        let squares: f64 =
            image.iter().zip(column(at)).map(|(y, x)| (y - value * x).norm_sqr()).sum();
        assert!(squares.sqrt() <= tolerance);
        assert!((squares.sqrt() - pairs.residuals[at]).abs() <= 100.0 * T::EPSILON);
        for other in 0..=at {
            let product: C64 = column(at).zip(column(other)).map(|(x, y)| x.conj() * y).sum();
            assert!((product - f64::from(other == at)).norm() <= 1000.0 * T::EPSILON);
        }
    }
}

#[test]
fn lanczos_finds_each_copy_of_poissons_repeated_eigenvalues() {
    let runtime = runtime("cpu", 1 << 30);
    let (a, mut spectrum) = poisson::<f64>(&runtime, 10, 6.1, C64::ONE);
    // They come 1, 3, 3, 3, 1 and 6 times.
    let solve = |count, which| Lanczos::new(count, which).solve(&runtime, &a).unwrap();
    check(&a, &solve(17, Which::Smallest), &spectrum[..17], 1e-9);
    spectrum.reverse();
    check(&a, &solve(5, Which::Largest), &spectrum[..5], 1e-9);
    spectrum.sort_by(|a, b| b.abs().total_cmp(&a.abs()));
    assert!(spectrum[0] < 0.0 && spectrum[1] > 0.0);
    check(&a, &solve(6, Which::LargestMagnitude), &spectrum[..6], 1e-9);
}

#[test]
fn lanczos_takes_hermitian_operators_and_single_precision() {
    let runtime = runtime("cpu", 1 << 30);
    let (a, spectrum) = poisson::<C64>(&runtime, 6, 0.0, C64::from_polar(1.0, 0.7));
    check(&a, &Lanczos::new(4, Which::Smallest).solve(&runtime, &a).unwrap(), &spectrum[..4], 2e-9);
    let (a, spectrum) = poisson::<f32>(&runtime, 8, 0.0, C64::ONE);
    check(&a, &Lanczos::new(4, Which::Smallest).solve(&runtime, &a).unwrap(), &spectrum[..4], 2e-3);
}

#[test]
fn lanczos_runs_on_a_device_alone() {
    let runtime = runtime("opencl:0", 1 << 30);
    let (a, spectrum) = poisson::<f64>(&runtime, 7, 0.0, C64::ONE);
    check(&a, &Lanczos::new(4, Which::Smallest).solve(&runtime, &a).unwrap(), &spectrum[..4], 2e-9);
    assert!(matches!(task_counts(&runtime), [0, on_device] if on_device > 0));
}

#[test]
fn a_space_that_runs_out_is_no_breakdown() {
    let runtime = runtime("cpu", 1 << 30);
    let two_values: Vec<f64> = (0..90).map(|at| if at < 50 { 2.0 } else { 1.0 }).collect();
    for (values, count) in [
        (&[7.0][..], 1),
        (&[3.0, 2.0, 1.0], 2),
        (&[3.0, 3.0, 1.0], 3),
        (&[0.0; 40], 2),
        (&two_values, 5),
        (&two_values, 52),
    ] {
        let a = diagonal(&runtime, values);
        let pairs = Lanczos::new(count, Which::Largest).solve(&runtime, &a).unwrap();
        check(&a, &pairs, &values[..count], 1e-12);
    }
}

#[test]
fn outliers_take_few_products_and_a_start_hides_nothing() {
    let runtime = runtime("cpu", 1 << 30);
    let bulk = (0..5000).map(|at| 2.0 - 2.0 * (PI * f64::from(at) / 5000.0).cos());
    let a = diagonal(&runtime, &Vec::from_iter([100.0, 50.0].into_iter().chain(bulk)));
    let pairs = Lanczos::new(2, Which::Largest).solve(&runtime, &a).unwrap();
    check(&a, &pairs, &[100.0, 50.0], 1e-8);
    assert!(pairs.products < 200, "{pairs:?}");

    // Symmetry keeps the highest mode of an even grid at right angles to a constant.
    let (a, spectrum) = poisson::<f64>(&runtime, 10, 0.0, C64::ONE);
    let ones = Array::ones(&runtime, 1000);
    let pairs = Lanczos::new(1, Which::Largest).start(&ones).solve(&runtime, &a).unwrap();
    check(&a, &pairs, &spectrum[999..], 2e-9);
}

#[test]
fn power_iteration_finds_the_dominant_pair_of_any_operator() {
    let runtime = runtime("cpu", 1 << 30);
    let entries = [(0, 0, -3.0), (0, 1, 5.0), (1, 1, 2.0), (2, 1, 1.0), (2, 2, 1.0)];
    let a = SparseMatrix::from_triplets(&runtime, (3, 3), entries).unwrap();
    check(&a, &PowerIteration::new().solve(&runtime, &a).unwrap(), &[-3.0], 1e-9);
    let start = Array::from_vec(&runtime, vec![0.0, 0.0, 4.0]);
    let pair = PowerIteration::new().start(&start).solve(&runtime, &a).unwrap();
    assert_eq!((pair.values, pair.products, start.get(2).unwrap()), (vec![1.0], 1, 4.0));
}

#[test]
fn what_cannot_converge_or_be_asked_is_named() {
    let runtime = runtime("cpu", 1 << 30);
    let (a, _) = poisson::<f64>(&runtime, 8, 0.0, C64::ONE);
    let lanczos = || Lanczos::new(2, Which::Smallest);
    let error = lanczos().max_products(10).solve(&runtime, &a).unwrap_err();
    assert!(matches!(&error, Error::ProductLimit { best, .. } if best.residuals[1] > 1e-6));
    let rough = operator(512, |x: &Array<f64>, y| y.assign(a.dot(x)?.cast::<f32>().cast::<f64>()));
    let error = lanczos().solve(&runtime, &rough).unwrap_err();
    assert!(matches!(&error, Error::Stagnated { best, .. } if best.residuals[1] < 1e-5));

    let tie = diagonal(&runtime, &[1.0, -1.0]);
    let lopsided =
        SparseMatrix::from_triplets(&runtime, (3, 3), [(0, 1, 1.0), (2, 2, 1.0)]).unwrap();
    for (result, phrase) in [
        (PowerIteration::new().max_products(50).solve(&runtime, &tie), "alike in magnitude"),
        (lanczos().solve(&runtime, &lopsided), "this one is not"),
        (
            lanczos().solve(&runtime, &diagonal(&runtime, &[1.0])),
            "2 eigenpairs of an operator of order 1",
        ),
        (lanczos().solve(&runtime, &diagonal(&runtime, &[1.0, f64::NAN])), "NaN"),
        (lanczos().basis(2).solve(&runtime, &a), "cannot restart"),
        (lanczos().start(&Array::zeros(&runtime, 512)).solve(&runtime, &a), "is zero"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(phrase), "{message}");
    }
}
