//! Makes files for the tests, and reads them.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use quadriga_core::C64;
use quadriga_io::{Error, HostMatrix, read};

pub fn read_named(name: &str, bytes: impl AsRef<[u8]>) -> Result<HostMatrix, Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    read(path)
}

pub fn read_bytes(bytes: impl AsRef<[u8]>) -> Result<HostMatrix, Error> {
    read_named("A.mtx", bytes)
}

/// A Matrix Market file, from what follows the word `matrix` in its banner.
pub fn market(rest: &str) -> Vec<u8> {
    format!("%%MatrixMarket matrix {rest}").into()
}

pub fn npy(descr: &str, fortran_order: bool, shape: &str, payload: &[u8]) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = u16::try_from(header.len()).unwrap().to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), payload].concat()
}

pub fn doubles(values: impl IntoIterator<Item = f64>) -> Vec<u8> {
    values.into_iter().flat_map(f64::to_le_bytes).collect()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Every entry, row after row.
pub fn entries(matrix: &HostMatrix) -> Vec<C64> {
    (0..matrix.rows()).flat_map(|i| (0..matrix.cols()).map(move |j| matrix.get(i, j))).collect()
}

pub fn reals(matrix: &HostMatrix) -> Vec<f64> {
    assert!(!matrix.is_complex());
    entries(matrix).iter().map(|value| value.re).collect()
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, phrase: &str) -> Error {
    let error = result.expect_err(phrase);
    assert!(error.to_string().contains(phrase), "{phrase:?} is not in: {error}");
    error
}

#[cfg(unix)]
pub fn fifo(path: &std::path::Path) {
    assert!(std::process::Command::new("mkfifo").arg(path).status().unwrap().success());
}

/// A file that `scipy/make.py` wrote.
pub fn from_scipy(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/files/scipy/{name}.npz", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
