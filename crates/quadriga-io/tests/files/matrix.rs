use quadriga_core::{C64, MatrixViewMut};
use quadriga_io::{HostMatrix, compress_rows};

use crate::samples::*;

#[test]
fn the_norm_neither_overflows_nor_underflows() {
    for scale in [0.0, f64::from_bits(1), 2f64.powi(-600), 1.0, 2f64.powi(1021)] {
        let vector = HostMatrix::from_vector(vec![C64::new(3.0 * scale, -4.0 * scale)]);
        assert_eq!(vector.frobenius(), 5.0 * scale);
    }
}

#[test]
fn filling_overwrites_the_block_and_nothing_else() {
    let sparse = read_bytes(market("coordinate real general\n2 3 2\n1 1 9\n2 3 5")).unwrap();
    let dense = HostMatrix::from_dense(2, 3, vec![9.0, 0.0, 0.0, 0.0, 0.0, 5.0]).unwrap();
    for matrix in [sparse, dense] {
        let mut block = [-7f32; 6];
        matrix.fill_columns(1, MatrixViewMut::new(&mut block, 2, 2, 3).unwrap()).unwrap();
        assert_eq!(block, [0.0, 0.0, -7.0, 0.0, 5.0, -7.0]);
        assert_eq!(matrix.as_dense::<f64>().is_some(), !matrix.is_sparse());
    }
}

#[test]
fn filling_refuses_a_type_that_cannot_hold_the_values() {
    let fill = |rest| {
        let matrix = read_bytes(market(rest)).unwrap();
        matrix.fill_columns(0, MatrixViewMut::new(&mut [0f32; 2], 2, 1, 2).unwrap())
    };
    assert_refused(fill("array real general\n2 1\n1\n1e39"), "row 2, column 1 is 1e39");
    assert_refused(fill("array complex general\n2 1\n1 1\n1 1"), "A.mtx: the matrix is complex");
}

#[test]
fn compressed_rows_hold_the_same_entries() {
    let sparse = read_bytes(market("coordinate real general\n3 3 3\n3 3 5\n1 2 9\n3 1 4")).unwrap();
    let dense = HostMatrix::from_dense(3, 3, vec![0f32, 0., 4., 9., 0., 0., 0., 0., 5.]).unwrap();
    for matrix in [sparse, dense] {
        let rows = compress_rows::<f32>(&matrix).unwrap();
        assert_eq!((rows.offsets, rows.columns), (vec![0, 1, 1, 3], vec![1, 0, 2]));
        assert_eq!(rows.values, [9.0, 4.0, 5.0]);
    }
    let large = HostMatrix::from_dense(500, 400, (1..=200_000).map(f64::from).collect()).unwrap();
    let expected = (1..=500).flat_map(|i| (0..400).map(move |j| f64::from(i + 500 * j)));
    assert!(compress_rows::<f64>(&large).unwrap().values.into_iter().eq(expected));
    let beyond = HostMatrix::from_vector(vec![0.0, 1e39]);
    assert_refused(compress_rows::<f32>(&beyond), "row 2, column 1 is 1e39");
}

#[test]
fn values_must_match_the_shape() {
    assert_refused(HostMatrix::from_dense(2, 2, vec![1.0; 3]), "3 values");
}
