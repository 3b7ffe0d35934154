//! What holds across the modules, and must go on holding in every release.

use quadriga::io::{self, ErrorKind, HostMatrix};
use quadriga::sparse::{self, Krylov, SparseMatrix, eigen};
use quadriga::{Array, C64, Error, Result, Runtime, linalg, opencl, solve, trace};

fn cores() -> Runtime {
    Runtime::builder().devices("cpu:2").build().unwrap()
}

fn converted<T, E: Into<Error>>(result: Result<T, E>) -> Error {
    result.err().expect("it must fail").into()
}

/// A private field can take these traits away without a word.
const _: fn() = || {
    use quadriga::*;
    fn shared<T: Send + Sync + std::fmt::Debug>() {}

    shared::<(Runtime, RuntimeBuilder, Ticket, Statistics, Distribution, Hardware)>();
    shared::<(Vector<f64>, Matrix<f64>, Single<f64>, Tiles<f64>, Block<f64, 3>, Csr<f64>)>();
    shared::<(Object<String>, Reduction<f64>, Scratch<f64>, Array<f64>, fft::Options)>();
    shared::<(linalg::Cholesky<f64>, linalg::Lu<f64>, linalg::Qr<f64>, linalg::Triangular<f64>)>();
    shared::<(SparseMatrix<f64>, sparse::DistributedSparseMatrix<f64>, sparse::Solution<f64>)>();
    shared::<(sparse::Jacobi<f64>, sparse::Ic0<f64>, sparse::Ilu0<f64>, sparse::Ilut<f64>)>();
    shared::<(sparse::Amg<f64>, sparse::Analysis<f64>, sparse::Factors<f64>)>();
    shared::<(sparse::Triangular<f64>, eigen::Lanczos<f64>, eigen::Eigenpairs<f64>)>();
    shared::<(HostMatrix, io::Output, solve::Solver, solve::Solution, trace::Trace)>();
    shared::<(opencl::Program, opencl::Kernel, verify::Verification)>();
    shared::<(Error, linalg::Error, sparse::Error, eigen::Error<f64>, solve::Error)>();
    shared::<(io::Error, opencl::Error, trace::Error)>();
};

#[test]
fn every_modules_error_converts_and_keeps_its_message_and_evidence() {
    #[track_caller]
    fn survives<T, E: std::error::Error + Into<Error> + 'static>(result: Result<T, E>) {
        let original = result.err().expect("it must fail");
        let (message, evidence) = (original.to_string(), format!("{original:?}"));
        let error: Error = original.into();
        assert_eq!(error.to_string(), message);
        assert_eq!(format!("{:?}", error.clone().downcast_ref::<E>().unwrap()), evidence);
    }

    let runtime = cores();
    let a =
        SparseMatrix::from_triplets(&runtime, (3, 3), (0..3).map(|i| (i, i, i as f64))).unwrap();
    survives(linalg::Lu::new(&Array::<f64>::zeros(&runtime, [2, 2])));
    survives(sparse::Jacobi::new(&a));
    survives(eigen::PowerIteration::new().max_products(2).solve(&runtime, &a));
    survives("spd:many".parse::<solve::Generated>());
    survives(io::read("absent.mtx"));
    survives(trace::Trace::read("absent.json"));
    survives(opencl::Program::from_file("absent.cl").load());
    survives(std::fs::read("absent"));
}

#[test]
fn a_runtime_error_is_itself_again_after_passing_through_a_module() {
    let error = converted(linalg::Lu::new(&Array::<f64>::zeros(&cores(), [2, 3])));
    assert!(matches!(error, Error::Invalid(_)), "{error:?}");
}

#[test]
fn an_operators_own_error_ends_the_solve() {
    let refusing = sparse::operator(2, |_: &Array<f64>, _| Err(Error::other("no mesh")));
    let error = converted(Krylov::cg().solve(&refusing, &Array::ones(&cores(), 2)));
    assert_eq!(error.to_string(), "no mesh");
}

#[test]
fn an_operator_too_large_for_a_first_vector_is_refused() {
    let huge = sparse::operator(1 << 50, |x: &Array<f64>, y| y.assign(x));
    let error = converted(eigen::PowerIteration::new().solve(&cores(), &huge));
    assert!(matches!(error, Error::OutOfMemory { .. }), "{error:?}");
}

#[test]
fn arrays_keep_their_shapes_and_values_through_files() {
    let (runtime, folder) = (cores(), tempfile::tempdir().unwrap());
    let path = folder.path().join("a.npy");
    for shape in [&[6][..], &[2, 3], &[6, 1], &[1, 6], &[0], &[0, 3], &[3, 0]] {
        let values = Vec::from_iter((0..shape.iter().product()).map(|i: usize| i as f64));
        let a = Array::from_shape_vec(&runtime, shape, values.clone());
        io::write(&path, &a.to_host().unwrap()).unwrap();
        let back = Array::<f64>::from_file(&runtime, &path).unwrap();
        assert_eq!((back.shape(), back.to_vec().unwrap()), (shape, values));
    }
    let host = Array::from_rows(&runtime, &[[1.0, 2.0], [3.0, 4.0]]).to_host().unwrap();
    assert_eq!(host.get(0, 1).re, 2.0);
}

#[test]
fn what_no_array_or_file_can_hold_is_refused() {
    let (runtime, folder) = (cores(), tempfile::tempdir().unwrap());
    let complex = HostMatrix::from_vector(vec![C64::I]);
    let error = converted(Array::<f64>::from_host(&runtime, &complex));
    assert_eq!(error.downcast_ref().map(io::Error::kind), Some(ErrorKind::Unsupported));

    let path = folder.path().join("huge.mtx");
    for side in [10_000_000u64, 4_000_000_000] {
        let text =
            format!("%%MatrixMarket matrix coordinate real general\n{side} {side} 1\n1 1 1\n");
        std::fs::write(&path, text).unwrap();
        let error = converted(Array::<f64>::from_file(&runtime, &path));
        assert!(matches!(error, Error::OutOfMemory { .. }), "{error:?}");
    }

    let error = converted(Array::<f64>::zeros(&runtime, [2, 2, 2]).to_host());
    assert!(error.to_string().contains("[2, 2, 2]"), "{error}");
}
