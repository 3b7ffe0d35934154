use quadriga_core::C64;
use quadriga_io::ErrorKind;

use crate::samples::*;

#[test]
fn a_skew_symmetric_array_has_no_diagonal() {
    let matrix = read_bytes(market("array real skew-symmetric\n3 3\n2\n3\n5\n")).unwrap();
    assert_eq!(reals(&matrix), [0.0, -2.0, -3.0, 2.0, 0.0, -5.0, 3.0, 5.0, 0.0]);
}

#[test]
fn a_hermitian_matrix_is_conjugated_from_either_triangle() {
    let expected = [(1.0, 0.0), (2.0, -3.0), (2.0, 3.0), (0.0, 0.0)].map(|(x, y)| C64::new(x, y));
    for rest in [
        "array complex hermitian\n2 2\n1 0\n2 3\n0 0",
        "coordinate complex hermitian\n2 2 2\n1 1 1 1e-17\n2 1 2 3",
        "coordinate complex hermitian\n2 2 2\n1 2 2 -3\n1 1 1 0",
    ] {
        assert_eq!(entries(&read_bytes(market(rest)).unwrap()), expected, "{rest}");
    }
}

#[test]
fn a_large_symmetric_array_is_mirrored() {
    // The text is several blocks long.
    let n = 800;
    for (symmetry, gap, sign) in [("symmetric", 0, 1), ("skew-symmetric", 1, -1)] {
        let lower = (0..n).flat_map(|j| (j + gap..n).map(move |i| format!("{}\n", n * i + j)));
        let text = format!("array integer {symmetry}\n{n} {n}\n{}", lower.collect::<String>());
        let entry = |i, j| {
            if i >= j + gap {
                n * i + j
            } else if i == j {
                0
            } else {
                sign * (n * j + i)
            }
        };
        let expected = (0..n).flat_map(|i| (0..n).map(move |j| f64::from(entry(i, j))));
        assert!(reals(&read_bytes(market(&text)).unwrap()).into_iter().eq(expected));
    }
}

#[test]
fn other_spellings_give_the_same_matrix() {
    let plain = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 1500\n2 1 -0.5\n";
    let utf16 = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files: [Vec<u8>; _] = [
        plain.replace('\n', "\r\n").into(),
        plain.replace('\n', "\r").into(),
        plain.replace('\n', " \n\n % note\n").replace("2 ", "2\t").into(),
        plain.to_uppercase().trim_end().into(),
        plain[1..].into(),
        format!("\u{feff}{plain}").into(),
        utf16,
        [plain.as_bytes(), b"% caf\xe9\n"].concat(),
        plain.replace("1 2 1500", "+1 2.0e+00 +1.5D+03").replace("-0.5", "-.5d0").into(),
        plain.replace("1500", "0.15+004").into(),
    ];
    for file in files {
        assert_eq!(reals(&read_bytes(file).unwrap()), [0.0, 1500.0, -0.5, 0.0]);
    }
}

#[test]
fn vector_files_are_columns() {
    for rest in ["array real general\n2\n0\n7", "coordinate real general\n2 1\n2 7"] {
        let vector = read_bytes(format!("%%MatrixMarket vector {rest}")).unwrap();
        assert_eq!((vector.is_vector(), vector.cols(), reals(&vector)), (true, 1, vec![0.0, 7.0]));
    }
}

#[test]
fn shuffled_duplicates_are_summed() {
    let mut random = fastrand::Rng::with_seed(1);
    // The last is longer than the reader's buffer.
    for (order, count) in [(300, 20), (30, 900), (100, 150_000)] {
        let mut expected = vec![0.0; order * order];
        let mut text = format!("coordinate real general\r\n{order} {order} {count}\r\n");
        for _ in 0..count {
            let (i, j, value) = (random.usize(..order), random.usize(..order), random.i8(..));
            expected[i * order + j] += f64::from(value);
            text += &format!("{} {} {value}\r\n", i + 1, j + 1);
        }
        let matrix = read_bytes(market(&text)).unwrap();
        assert_eq!(matrix.nonzeros(), expected.iter().filter(|&&value| value != 0.0).count());
        assert_eq!(reals(&matrix), expected);
        let error = assert_refused(read_bytes(market(&(text + "1 1 1"))), "too many");
        assert_eq!(error.line(), Some(count + 3));
    }
}

#[test]
fn the_first_fault_of_a_long_file_is_reported_with_its_line() {
    let count = 400_000;
    for ending in ["\n", "\r\n", "\r"] {
        let mut lines = vec![format!("coordinate real symmetric{ending}{count} {count} {count}")];
        lines.extend((1..=count).map(|row| format!("{row} 1 1")));
        lines.insert(200_000, "% a note".into());
        let read = |lines: &[String]| read_bytes(market(&lines.join(ending)));
        assert_eq!(read(&lines).unwrap().nonzeros(), 2 * count - 1);
        lines[390_000] = "1 300000 1".into();
        assert_eq!(assert_refused(read(&lines), "on line 300003").line(), Some(390_002));
        (lines[250_000], lines[395_000]) = ("1 1 x".into(), "1 1 y".into());
        assert_eq!(assert_refused(read(&lines), "\"x\"").line(), Some(250_002));
    }
}

#[test]
fn huge_dimensions_cost_nothing() {
    let n = 1_000_000_000_000_000;
    let text = format!("coordinate real symmetric\n{n} {n} 3\n{n} 1 3\n1 5 4\n7 7 0");
    let matrix = read_bytes(market(&text)).unwrap();
    assert_eq!((matrix.nonzeros(), matrix.get(0, n - 1).re, matrix.get(4, 0).re), (4, 3.0, 4.0));
    assert_eq!(read_bytes(market(&format!("array real general\n0 {n}"))).unwrap().nonzeros(), 0);
}

#[test]
fn a_bad_entry_gets_file_line_and_cause() {
    for (entry, cause) in [
        ("0 1 1", "row index is 0"),
        ("1 3 1", "column index \"3\" is out of range"),
        ("18446744073709551617 1 1", "out of range"),
        ("-1 1 1", "not a positive whole number"),
        ("1 1.5 1", "not a positive whole number"),
        ("1 1", "a number is missing"),
        ("1 1 1 2", "extra text \"2\""),
        ("1 1 1,5", "decimal comma"),
        ("1 1 1-2", "not a number"),
        ("1 1 1e", "not a number"),
        ("2 1 nan", "row 2, column 1 is NaN"),
        ("1 2 -Inf", "row 1, column 2 is infinite"),
        ("1 1 1D999", "overflows"),
    ] {
        let file = market(&format!("coordinate real general\n% note\n2 2 1\n{entry}\n"));
        let error = assert_refused(read_bytes(file), cause);
        assert!(error.to_string().contains("A.mtx, line 4: "), "{error}");
    }
}

#[test]
fn a_file_that_contradicts_its_header_is_refused() {
    for (rest, line, cause) in [
        ("coordinate real\n", Some(1), "symmetry is missing"),
        ("sparse real general\n", Some(1), "one of coordinate, array"),
        ("array pattern general\n", Some(1), "a pattern has no values"),
        ("array real general\n", Some(1), "before its size line"),
        ("array real general\n2 2 4\n", Some(2), "\"rows columns\""),
        ("array real symmetric\n2 3\n", Some(2), "not square"),
        ("array real general\n2 1\n1\n", Some(3), "ends after 1"),
        ("array real general\n1 1\n1\n2\n", Some(4), "too many entries"),
        ("array real general\n900000 900000\n1\n", Some(2), "bytes can hold"),
        ("coordinate real general\n9 9 99999999999\n", Some(2), "bytes can hold"),
        ("array integer general\n1 1\n1.5\n", Some(3), "the banner says integer"),
        ("coordinate real skew-symmetric\n2 2 1\n1 1 1", Some(3), "must be zero"),
        ("coordinate complex hermitian\n2 2 1\n1 1 1 1", Some(3), "must be real"),
        ("coordinate real symmetric\n2 2 3\n1 1 1\n2 1 1\n\n1 2 1", Some(6), "1 on line 4"),
        ("coordinate real general\n2 2 2\n1 2 1e308\n1 2 1e308", None, "column 2 overflows"),
    ] {
        assert_eq!(assert_refused(read_bytes(market(rest)), cause).line(), line, "{rest}");
    }
}

#[test]
fn other_formats_are_named_with_a_way_to_convert_them() {
    let tar = gzip(&[&[b'a'; 257][..], b"ustar"].concat());
    for (name, bytes, phrase) in [
        ("A.xlsx", &b"PK\x03\x04"[..], "read_excel"),
        ("A.zip", b"PK\x03\x04", "unzip"),
        ("A.mat", b"MATLAB 5.0", "loadmat"),
        ("A.rua", b"title", "Harwell-Boeing"),
        ("A.h5", b"\x89HDF", "h5py"),
        ("A.tar.gz", &tar, "tar -xf"),
        ("A.mtx.bz2", b"BZh9", "bunzip2"),
        ("A.mtx", b"2 2 1\n1 1 1\n", "add the banner"),
    ] {
        assert_eq!(assert_refused(read_named(name, bytes), phrase).kind(), ErrorKind::Unsupported);
    }
    assert_refused(read_bytes(""), "empty");
    let folder = tempfile::tempdir().unwrap();
    assert_refused(quadriga_io::read(folder.path()), "folder");
    assert_refused(quadriga_io::read(folder.path().join("absent")), "absent: cannot open");
}
