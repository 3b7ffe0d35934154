//! Other people's files, against the figures in each folder's `index.tsv`.

use std::collections::HashMap;
use std::path::PathBuf;

use quadriga_core::C64;

use crate::samples::assert_refused;

fn check_folder(name: &str) {
    let Some(data) = std::env::var_os("QUADRIGA_TEST_DATA") else {
        return eprintln!("did not run: QUADRIGA_TEST_DATA is not set");
    };
    let folder = PathBuf::from(data).join(name);
    let index = std::fs::read_to_string(folder.join("index.tsv")).unwrap();
    let (titles, records) = index.split_once('\n').unwrap();
    assert!(records.lines().count() > 10);
    for record in records.lines() {
        let figures: HashMap<_, _> = titles.split('\t').zip(record.split('\t')).collect();
        let file = figures["file"];
        let result = quadriga_io::read(folder.join(file));
        if file.starts_with("offspec-") {
            assert_refused(result, "so the diagonal must be");
            continue;
        }
        let matrix = result.unwrap();
        let counts = [matrix.rows(), matrix.cols(), matrix.nonzeros()].map(|n| n.to_string());
        assert_eq!(counts, ["rows", "cols", "nonzeros"].map(|title| figures[title]), "{file}");
        assert_eq!(matrix.symmetry().to_string(), figures["banner_symmetry"], "{file}");
        assert_eq!(matrix.is_complex(), figures["field"] == "complex", "{file}");

        let norm: f64 = figures["frobenius"].parse().unwrap();
        assert!((matrix.frobenius() - norm).abs() <= 1e-13 * norm, "{file}");
        let mut sum = C64::ZERO;
        (0..matrix.cols()).for_each(|col| matrix.for_each_in_column(col, |_, value| sum += value));
        assert!((sum - figures["sum"].parse::<C64>().unwrap()).norm() <= 1e-11 * norm, "{file}");
    }
}

#[test]
fn every_form_of_matrix_market_gives_its_indexed_figures() {
    check_folder("mtx-forms");
}

#[test]
fn real_matrices_give_their_indexed_figures() {
    check_folder("matrices");
}
