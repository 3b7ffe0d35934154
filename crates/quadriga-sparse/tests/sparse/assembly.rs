use quadriga_core::C64;
use quadriga_sparse::{HostCsr, MAX_DIMENSION, Threads, narrow_indices, problems, widen_offsets};

use crate::samples::{assert_refused, from_dense, norm, product, threads};

fn csr(
    rows: usize,
    offsets: &[usize],
    columns: &[u32],
) -> Result<HostCsr<f64>, quadriga_sparse::Error> {
    let values = (1..=columns.len()).map(|value| value as f64).collect();
    HostCsr::from_csr((rows, 3), offsets.into(), columns.into(), values, &threads())
}

#[test]
fn unsorted_and_repeated_columns_are_sorted_and_summed() {
    let a = csr(3, &[0, 4, 4, 5], &[2, 0, 2, 1, 1]).unwrap();
    assert_eq!(a, from_dense(&[&[2.0, 4.0, 4.0], &[0.0; 3], &[0.0, 5.0, 0.0]]));
}

#[test]
fn malformed_arrays_are_refused_with_the_entry_named() {
    assert_refused(csr(4, &[0, 2], &[0, 1]), "2 offsets, and needs 5");
    assert_refused(csr(1, &[1, 2], &[0, 1]), "first offset is 1");
    assert_refused(csr(2, &[0, 3, 2], &[0, 1]), "row 1 runs from 3 back to 2");
    assert_refused(csr(1, &[0, 3], &[0, 1]), "last offset is 3, but it has 2 column");
    assert_refused(csr(3, &[0, 1, 1, 2], &[0, 3]), "entry 1, in row 2, is in column 3");
    assert_refused(narrow_indices("row", &[0, -1]), "entry 1 is in row -1");
    assert_refused(narrow_indices("column", &[u32::MAX]), "entry 0 is in column 4294967295");
    assert_refused(widen_offsets(&[0, -3]), "offset 1 is -3");
    let triplets =
        |rows: &[u32]| HostCsr::from_triplets((2, 2), rows, &[0, 1], &[1.0; 2], &threads());
    assert_refused(triplets(&[0, 2]), "triplet 1 is at (2, 1)");
    assert_refused(triplets(&[0]), "1 rows, 2 columns and 2 values");
    let diagonal = |row, entries: &mut Vec<_>| entries.push((row as u32, 1.0));
    assert_refused(HostCsr::from_rows((9000, 7), &diagonal, &threads()), "at (7, 7)");
}

#[test]
fn the_widest_matrix_costs_only_its_entries_and_a_wider_one_is_refused() {
    let last = (MAX_DIMENSION - 1) as u32;
    let of_width =
        |cols| HostCsr::from_triplets((1, cols), &[0; 2], &[last, 5], &[1.0; 2], &threads());
    assert_eq!(of_width(MAX_DIMENSION).unwrap().columns(), [5, last]);
    assert_refused(of_width(MAX_DIMENSION + 1), "beyond the limit of 4294967295");
    assert_refused(problems::poisson::<f64>(&[1 << 30; 3], &threads()), "beyond the limit");
    assert_refused(problems::power_law::<f64>(1 << 30, 1 << 50, 0, &threads()), "of memory");
}

#[test]
fn triplets_are_summed_in_the_order_given_on_any_number_of_threads() {
    let (order, count) = (40, 50_000);
    let mut random = fastrand::Rng::with_seed(1);
    let mut indices = || (0..count).map(|_| random.u32(..order)).collect::<Vec<_>>();
    let (rows, cols) = (indices(), indices());
    let values: Vec<f32> = (0..count).map(|_| random.f32()).collect();
    let mut expected = vec![0.0; 1600];
    (0..count).for_each(|at| expected[(rows[at] * order + cols[at]) as usize] += values[at]);
    for count in [1, 2, 7] {
        let a = HostCsr::from_triplets((40, 40), &rows, &cols, &values, &Threads::new(count));
        assert_eq!(a.unwrap().values(), expected);
    }
}

#[test]
fn matrices_without_rows_or_columns_work() {
    for shape in [(0, 0), (0, 3), (3, 0)] {
        let a = HostCsr::<C64>::from_triplets(shape, &[], &[], &[], &threads()).unwrap();
        let square = a.multiply(&a.adjoint(&threads()).unwrap(), &threads()).unwrap();
        assert_eq!((square.shape(), square.entries()), ((shape.0, shape.0), 0));
        assert_eq!(square.reverse_cuthill_mckee(&threads()).unwrap().len(), shape.0);
    }
}

#[test]
fn the_laplacian_does_not_wrap_round_the_grid() {
    let a = problems::poisson::<f64>(&[3, 2], &threads()).unwrap();
    assert_eq!(a.row(2), (&[1, 2, 5][..], &[-1.0, 4.0, -1.0][..]));
    assert_eq!(problems::poisson::<f32>(&[30; 3], &threads()).unwrap().entries(), 183_600);
}

#[test]
fn a_power_law_matrix_has_a_few_very_long_rows() {
    let a = problems::power_law::<f64>(20_000, 200_000, 7, &threads()).unwrap();
    let longest = (0..a.rows()).map(|row| a.row(row).0.len()).max().unwrap();
    assert_eq!((a.entries(), longest), (200_000, 16_817));
    assert_eq!(a, problems::power_law(20_000, 200_000, 7, &Threads::new(1)).unwrap());
}

#[test]
fn rigid_modes_strain_only_the_cells_at_the_clamp() {
    let (a, modes) = problems::elasticity::<f64>(5, 4, &threads()).unwrap();
    assert!(a.is_hermitian(&threads()));
    assert!((a.get(12, 12) - 4.0 * 0.45 / 0.91).abs() < 1e-15);
    for mode in modes.chunks(a.rows()) {
        let forces = product(&a, mode);
        let free: Vec<f64> = forces.chunks(10).flat_map(|line| &line[2..]).copied().collect();
        assert!(norm(&free) < 1e-13 && norm(&forces) > 0.1);
    }
}
