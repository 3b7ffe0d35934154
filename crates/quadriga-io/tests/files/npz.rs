use std::io::{Cursor, Write};

use quadriga_io::{ErrorKind, Format, Precision};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::samples::*;

const A: [u8; 24] = [1, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 3, 4, 0, 0, 0, 5, 0, 6, 0, 7, 0, 0];

type Member = (&'static str, Vec<u8>);

pub fn longs(shape: &str, values: &[i64]) -> Vec<u8> {
    npy("'<i8'", false, shape, &values.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>())
}

pub fn list(values: &[i64]) -> Vec<u8> {
    longs(&format!("({},)", values.len()), values)
}

pub fn word(text: &str) -> Vec<u8> {
    npy("'|S3'", false, "()", text.as_bytes())
}

/// [[0, 7], [8, 9]] by rows, with `changes` in place of the members of their names.
pub fn archive(changes: Vec<Member>) -> Vec<u8> {
    let mut members = std::collections::BTreeMap::from([
        ("format", word("csr")),
        ("shape", list(&[2, 2])),
        ("indptr", list(&[0, 1, 3])),
        ("indices", list(&[1, 1, 0])),
        ("data", list(&[7, 9, 8])),
    ]);
    members.extend(changes);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(format!("{name}.npy"), SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn every_layout_that_scipy_saves_is_read() {
    for name in ["csr", "csc", "coo", "bsr", "dia", "zip64"] {
        let matrix = read_bytes(from_scipy(name)).unwrap();
        assert_eq!(entries(&matrix), A.map(|x| f64::from(x).into()), "{name}");
        assert_eq!((matrix.rows(), matrix.nonzeros(), matrix.format()), (4, 7, Some(Format::Npz)));
        assert_eq!(matrix.precision() == Precision::Single, ["csc", "bsr"].contains(&name));
        assert!(matrix.is_sparse() && !matrix.is_vector());
    }
    for name in ["coo-vector", "csr-vector"] {
        let vector = read_bytes(gzip(&from_scipy(name))).unwrap();
        assert_eq!((vector.is_vector(), vector.cols()), (true, 1));
        assert_eq!(reals(&vector), [3.0, 4.0, 0.0, 0.0, 0.0, 5.0]);
    }
}

#[test]
fn other_types_and_orders_give_the_same_matrix() {
    let utf32: Vec<u8> = "csr".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    let padded = doubles([8.0, f64::NAN, 0.0, 9.0, f64::NAN, 7.0]);
    for changes in [
        vec![],
        vec![("format", npy("'<U3'", false, "()", &utf32))],
        vec![("indices", npy("'>u2'", false, "(3,)", &[0, 1, 0, 1, 0, 0]))],
        vec![
            ("format", word("coo")),
            ("coords", npy("'|u1'", true, "(2, 4)", &[1, 1, 0, 1, 1, 0, 1, 1])),
            ("data", list(&[4, 7, 8, 5])),
        ],
        vec![
            ("format", word("bsr")),
            ("indptr", list(&[0, 1])),
            ("indices", list(&[0])),
            ("data", npy("'|i1'", true, "(1, 2, 2)", &[0, 8, 7, 9])),
        ],
        vec![
            ("format", word("dia")),
            ("offsets", list(&[-1, 0, 1])),
            ("data", npy("'<f8'", false, "(3, 2)", &padded)),
        ],
    ] {
        assert_eq!(reals(&read_bytes(archive(changes)).unwrap()), [0.0, 7.0, 8.0, 9.0]);
    }
    let twice_true =
        vec![("indices", list(&[1; 3])), ("data", npy("'|b1'", false, "(3,)", &[1; 3]))];
    assert_eq!(reals(&read_bytes(archive(twice_true)).unwrap()), [0.0, 1.0, 0.0, 1.0]);
    let wide = vec![("shape", list(&[2, 1 << 40])), ("indices", list(&[1 << 39, 1, 0]))];
    assert_eq!(read_bytes(archive(wide)).unwrap().get(0, 1 << 39).re, 7.0);
}

#[test]
fn arrays_that_make_no_matrix_get_their_cause() {
    let with_nan = npy("'<f8'", false, "(3,)", &doubles([1.0, 2.0, f64::NAN]));
    for (member, cause) in [
        (("format", word("lil")), "format is \"lil\""),
        (("format", word("coo")), "row is missing"),
        (("format", word("bsr")), "data has the shape [3]"),
        (("shape", list(&[2, 2, 2])), "3 dimensions"),
        (("shape", list(&[2, -2])), "negative"),
        (("shape", list(&[1 << 50, 2])), "indptr has the shape [3]"),
        (("indptr", list(&[0, 4, 3])), "indptr[2] is less than indptr[1]"),
        (("indptr", list(&[1, 2, 4])), "runs from 1 to 4"),
        (("indices", list(&[1, 2, 0])), "indices[1] is 2"),
        (("indices", list(&[1, -1, 0])), "indices[1] is -1"),
        (("indices", with_nan.clone()), "not integers"),
        (("data", with_nan), "row 2, column 1 is NaN"),
        (("data", longs("(3,)", &[1, 2])), "in data.npy, a 3 x 1 array of <i8 takes 24 bytes"),
        (("data", npy("'|O'", false, "(3,)", &[])), "pickled"),
        (("data", longs("(1000000000000000,)", &[])), "is available"),
    ] {
        assert_refused(read_bytes(archive(vec![member])), cause);
    }
    let dense =
        assert_refused(read_bytes(from_scipy("dense")), "holds \"stiffness\"; save a dense");
    assert_eq!(dense.kind(), ErrorKind::Unsupported);
}

#[test]
fn a_damaged_archive_is_refused_or_read_as_it_was() {
    let file = from_scipy("csr");
    for at in (0..file.len()).step_by(3) {
        assert_refused(read_named("A.npz", &file[..at.max(4)]), "damaged or truncated");
        let mut flipped = file.clone();
        flipped[at] ^= 0x41;
        if let Ok(matrix) = read_named("A.npz", flipped) {
            assert_eq!(reals(&matrix), A.map(f64::from), "byte {at}");
        }
    }
}
