use quadriga_core::{C64, MatrixViewMut};
use quadriga_io::HostMatrix;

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
fn values_must_match_the_shape() {
    assert_refused(HostMatrix::from_dense(2, 2, vec![1.0; 3]), "3 values");
}
