use std::fs;

use quadriga_core::{C32, C64, Scalar};
use quadriga_io::{HostMatrix, Output, read, write};

use crate::samples::*;

fn round_trip(name: &str, matrix: &HostMatrix) -> HostMatrix {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    write(&path, matrix).unwrap();
    let copy = read(path).unwrap();
    assert_eq!((copy.rows(), copy.cols()), (matrix.rows(), matrix.cols()));
    assert_eq!((copy.is_complex(), copy.is_sparse()), (matrix.is_complex(), matrix.is_sparse()));
    assert_eq!(entries(&copy), entries(matrix), "{name}");
    copy
}

fn check_round_trips<T: Scalar>(largest_exponent: i32) {
    let mut random = fastrand::Rng::with_seed(3);
    let mut part =
        || (random.f64() - 0.5) * 10f64.powi(random.i32(-largest_exponent..=largest_exponent));
    let values: Vec<T> = (0..600).map(|_| T::from_c64(C64::new(part(), part()))).collect();
    let matrix = HostMatrix::from_dense(20, 30, values.clone()).unwrap();
    let vector = HostMatrix::from_vector(values);
    round_trip("x.csv", &matrix);
    assert!(round_trip("x.csv", &vector).is_vector());
    for name in ["x.mtx", "x.MTX.gz", "x.npy"] {
        round_trip(name, &matrix);
        round_trip(name, &HostMatrix::from_dense::<T>(0, 3, vec![]).unwrap());
        assert_eq!(round_trip(name, &vector).is_vector(), name == "x.npy");
    }
}

#[test]
fn every_scalar_type_comes_back_exactly() {
    check_round_trips::<f32>(38);
    check_round_trips::<C32>(38);
    check_round_trips::<f64>(308);
    check_round_trips::<C64>(308);
}

#[test]
fn a_sparse_matrix_is_written_as_coordinates() {
    let matrix = read_bytes(market("coordinate real skew-symmetric\n4 4 1\n4 2 0.1")).unwrap();
    round_trip("A.mtx", &matrix);
    let folder = tempfile::tempdir().unwrap();
    assert_refused(write(folder.path().join("A.npy"), &matrix), "only dense");
}

#[test]
fn a_path_is_checked_first_and_leaves_no_trace() {
    let folder = tempfile::tempdir().unwrap();
    let create = |name: &str| Output::create(folder.path().join(name));
    assert_refused(create("x.txt"), "must end in");
    assert_refused(create("absent/x.mtx"), "cannot create a file in the folder");
    assert_refused(create("x.mtx/"), "folder");
    assert_refused(create(&format!("{}.mtx", "x".repeat(300))), "cannot write");
    let _pending = create("x.mtx").unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    use super::*;

    #[test]
    fn links_are_followed_and_permissions_kept() {
        let folder = tempfile::tempdir().unwrap();
        let [link, file, plain] = ["link.mtx", "x.mtx", "plain"].map(|n| folder.path().join(n));
        let permissions = |path| fs::metadata(path).unwrap().permissions();
        symlink("x.mtx", &link).unwrap();
        fs::write(&plain, "").unwrap();

        write(&link, &HostMatrix::from_vector(vec![1.0])).unwrap();
        assert_eq!(permissions(&file), permissions(&plain));

        fs::set_permissions(&file, fs::Permissions::from_mode(0o604)).unwrap();
        write(&link, &HostMatrix::from_vector(vec![2.0])).unwrap();
        assert!(link.is_symlink());
        assert_eq!(permissions(&file).mode() & 0o777, 0o604);
        assert_eq!(reals(&read(&file).unwrap()), [2.0]);
    }

    #[test]
    fn a_pipe_is_written_and_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("pipe");
        fifo(&path);
        let output = Output::create(&path).unwrap();
        let writer = std::thread::spawn(|| output.write(&HostMatrix::from_vector(vec![7.0])));
        assert_eq!(reals(&read(&path).unwrap()), [7.0]);
        writer.join().unwrap().unwrap();
        assert!(fs::metadata(&path).unwrap().file_type().is_fifo());
    }
}
