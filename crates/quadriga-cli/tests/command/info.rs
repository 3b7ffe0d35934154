//! `quadriga info`.

use crate::matrices::by_rows;
use crate::sandbox::{Sandbox, collected, number};

#[test]
fn counts_come_after_expansion_and_summing() {
    let text =
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n1 1 3\n1 1 4\n2 1 4\n3 3 0\n";
    let sandbox = Sandbox::new();
    let object = sandbox.put_text("a.mtx", text).run("info a.mtx --json").expect(0, &[]).json();
    assert_eq!([&object["rows"], &object["cols"], &object["nonzeros"]], [3, 3, 3]);
    assert_eq!(object["frobenius"], 9.0);
    let text = sandbox.run("info a.mtx").stdout;
    assert!(text.contains("3 x 3") && text.contains("symmetric"), "{text}");
}

#[test]
fn scipy_archives_and_spreadsheets_are_described() {
    let sandbox = Sandbox::new();
    let archive = include_bytes!("../../../quadriga-io/tests/files/scipy/csr.npz");
    std::fs::write(sandbox.path("a.npz"), archive).unwrap();
    let object = sandbox.run("info a.npz --json").expect(0, &[]).json();
    assert!(object["format"] == "npz" && object["nonzeros"] == 7);
    for (text, cols, warnings) in [
        ("1,5\n2,5\n3,5\n", 2, 1),
        ("sep=;\n1,5\n2,5\n3,5\n", 1, 0),
        ("1,5\n2,5\n3,1E-05\n", 2, 1),
        ("1\n\n3\n", 1, 1),
        ("about 3\n1\n", 1, 1),
        ("0,1\n1.5,2\n3,4\n", 2, 1),
    ] {
        let object = sandbox.put_text("b.csv", text).run("info b.csv --json").expect(0, &[]).json();
        assert!(object["format"] == "csv" && object["cols"] == cols);
        assert_eq!(object["warnings"].as_array().unwrap().len(), warnings, "{object}");
    }
}

#[test]
fn a_generated_matrix_is_described_without_being_stored() {
    let object = Sandbox::new().run("info poisson3d:1000 --json").expect(0, &[]).json();
    assert_eq!([&object["rows"], &object["nonzeros"]], [1_000_000_000, 6_994_000_000u64]);
    assert!((number(&object["frobenius"]).powi(2) - 41.994e9).abs() < 1e-3);
}

#[test]
fn a_norm_beyond_f64_is_null_with_a_warning() {
    let sandbox = Sandbox::new();
    let ran = sandbox.put("a.mtx", &by_rows(&[[1.7e308; 2]])).run("info a.mtx --json");
    assert!(ran.expect(0, &["beyond"]).json()["frobenius"].is_null());
}

#[test]
fn collected_files_give_the_figures_in_their_index() {
    for file in collected("matrices").into_iter().chain(collected("mtx-forms")) {
        let (name, ran) = (file.text("file"), file.sandbox().run("info a --json"));
        if name.starts_with("offspec-") && ran.status != 0 {
            ran.expect(2, &["diagonal"]);
            continue;
        }
        let object = ran.expect(0, &[]).json();
        for key in ["rows", "cols", "nonzeros", "frobenius"] {
            let ratio = number(&object[key]) / file.number(key);
            assert!((ratio - 1.0).abs() < 1e-12, "{key} of {name}: {object}");
        }
    }
}
