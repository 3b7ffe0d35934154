use quadriga_core::C64;
use quadriga_io::Precision;

use crate::samples::*;

#[test]
fn the_order_in_the_header_is_obeyed() {
    let payload = doubles((1..=6).map(f64::from));
    let read = |fortran| reals(&read_bytes(npy("'<f8'", fortran, "(2, 3)", &payload)).unwrap());
    assert_eq!(read(true), [1.0, 3.0, 5.0, 2.0, 4.0, 6.0]);
    assert_eq!(read(false), [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
}

#[test]
fn payloads_of_several_pieces_land_in_place() {
    for (rows, cols) in [(1100, 1024), (2, 600_000), (400_000, 3)] {
        let payload: Vec<u8> = (0..(rows * cols) as u32).flat_map(u32::to_le_bytes).collect();
        for (fortran, (down, across)) in [(false, (cols, 1)), (true, (1, rows))] {
            let file = npy("'<u4'", fortran, &format!("({rows}, {cols})"), &payload);
            let matrix = read_bytes(file).unwrap();
            for j in 0..cols {
                matrix
                    .for_each_in_column(j, |i, x| assert_eq!(x.re, (i * down + j * across) as f64));
            }
        }
    }
}

#[test]
fn every_numeric_type_is_read_in_both_byte_orders() {
    let minus_two = |size: usize| (-2i64).to_le_bytes()[..size].to_vec();
    let cases = [
        ("b1", vec![vec![1]], C64::from(1.0)),
        ("i1", vec![minus_two(1)], C64::from(-2.0)),
        ("i2", vec![minus_two(2)], C64::from(-2.0)),
        ("i4", vec![minus_two(4)], C64::from(-2.0)),
        ("i8", vec![minus_two(8)], C64::from(-2.0)),
        ("u1", vec![minus_two(1)], C64::from(254.0)),
        ("u2", vec![minus_two(2)], C64::from(65534.0)),
        ("u4", vec![minus_two(4)], C64::from(4294967294.0)),
        ("u8", vec![minus_two(8)], C64::from(2f64.powi(64))),
        ("f2", vec![vec![0x00, 0x3e]], C64::from(1.5)),
        ("f4", vec![1.5f32.to_le_bytes().into()], C64::from(1.5)),
        ("f8", vec![doubles([0.1])], C64::from(0.1)),
        ("c8", [1.5f32, -2.0].map(|part| part.to_le_bytes().into()).into(), C64::new(1.5, -2.0)),
        ("c16", vec![doubles([0.1]), doubles([0.2])], C64::new(0.1, 0.2)),
    ];
    for (name, parts, value) in cases {
        let big = parts.iter().flat_map(|part| part.iter().rev().copied()).collect();
        for (order, payload) in [('<', parts.concat()), ('>', big)] {
            let matrix =
                read_bytes(npy(&format!("'{order}{name}'"), false, "()", &payload)).unwrap();
            assert_eq!(entries(&matrix), [value], "{order}{name}");
            assert_eq!(matrix.precision() == Precision::Single, ["f2", "f4", "c8"].contains(&name));
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn long_doubles_are_rounded() {
    let minus_a_tenth = 0xbffb_cccc_cccc_cccc_cccd_u128.to_le_bytes();
    assert_eq!(reals(&read_bytes(npy("'<f16'", false, "(1L,)", &minus_a_tenth)).unwrap()), [-0.1]);
}

#[test]
fn a_bad_array_gets_its_cause() {
    let with_nan = doubles([1.0, 2.0, f64::NAN, 4.0]);
    let nested = format!("{}1{}", "(".repeat(2000), ")".repeat(2000));
    for (descr, shape, payload, cause) in [
        ("'<f8'", "(2, 3)", &[0; 47][..], "48 bytes after the header, but the file holds 47"),
        ("'<f8'", "(2, 3)", &[0; 49], "the file holds 49"),
        ("'<f8'", "(8589934592, 8589934592)", &[], "truncated"),
        ("'<f8'", "(2, 2)", &with_nan, "row 2, column 1 (a[1, 0] in NumPy) is NaN"),
        ("'<f8'", "(1, 1, 1)", &[0; 8], "3 dimensions"),
        ("'<f8'", "(-1,)", &[], "'shape'"),
        ("'<f8'", &nested, &[], "damaged"),
        ("'|O'", "()", &[], "pickled"),
        ("'<U3'", "()", &[], "text"),
        ("[('x', '<f8')]", "()", &[], "records"),
    ] {
        assert_refused(read_bytes(npy(descr, false, shape, payload)), cause);
    }
    assert_refused(read_bytes(gzip(&npy("'<f8'", false, "(2,)", &[0; 15]))), "ends sooner");
    assert_refused(read_bytes(gzip(&npy("'<f8'", false, "(2,)", &[0; 17]))), "more follow");
    assert_refused(read_bytes(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), "the limit is");
}
