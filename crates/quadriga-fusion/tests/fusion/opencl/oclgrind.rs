//! Every skeleton under Oclgrind, which sees races, divergent barriers, accesses out of bounds and
//! uninitialised values. It is a driver, so each test runs again in a process that loads it.

use std::process::Command;

use quadriga_fusion::opencl::{Tiling, Tuning};
use quadriga_fusion::testing::Case;
use quadriga_fusion::{Ending, Type};

use super::Bench;
use super::families::{self, Sketch};

const IS_CHILD: &str = "QUADRIGA_TEST_UNDER_OCLGRIND";

/// Runs `body` in the child, or returns what Oclgrind said there.
fn findings(test: &str, body: fn()) -> Option<String> {
    if std::env::var_os(IS_CHILD).is_some() {
        body();
        return None;
    }
    let folders = std::env::var_os("PATH").unwrap();
    let driver = std::env::split_paths(&folders)
        .map(|folder| folder.join("../lib/oclgrind/liboclgrind-rt-icd.so"))
        .find(|driver| driver.exists())
        .expect("this test needs Oclgrind; run scripts/test, which installs it");
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &format!("opencl::oclgrind::{test}")])
        .envs([(IS_CHILD, "1"), ("OCLGRIND_DATA_RACES", "1"), ("OCLGRIND_UNINITIALIZED", "1")])
        .env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable")
        .env("QUADRIGA_TEST_DEVICE", "oclgrind")
        .envs([("OCL_ICD_VENDORS", &driver), ("OCL_ICD_FILENAMES", &driver)])
        .output()
        .unwrap();
    let [report, said] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(report.contains("ok. 1 passed"), "{report}{said}");
    Some(said)
}

const FAMILIES: [fn([usize; 2]) -> Case; 9] = [
    families::dense,
    families::broadcast,
    families::strided,
    |shape| families::transposed(1, shape),
    families::rows,
    families::columns,
    families::block,
    families::scanned_rows,
    families::scanned_columns,
];

fn everywhere(tiling: Tiling) -> Tuning {
    let (store, transpose, reduce, scan) = (tiling, tiling, tiling, tiling);
    Tuning { store, transpose, reduce, scan, abreast: 4, always_wide: false }
}

#[test]
fn nothing_is_found_in_any_skeleton() {
    let said = findings("nothing_is_found_in_any_skeleton", || {
        // Tiles so small that short lines take several levels of partial results.
        let tiny = Tiling { group: 4, run_bytes: 8, batch_bytes: 32, turns: 2 };
        let mut small = Bench::tuned(Tuning { always_wide: true, ..everywhere(tiny) });
        let usual = Tiling { group: 32, run_bytes: 16, batch_bytes: 64, turns: 1 };
        let mut usual = Bench::tuned(everywhere(usual));
        for family in FAMILIES {
            for (margin, shape) in [(0, [2, 0]), (0, [2, 64]), (1, [3, 67]), (0, [19, 3])] {
                small.margin = margin;
                small.check(&family(shape));
            }
            usual.check(&family([3, 132]));
        }
    });
    assert_eq!(said.unwrap_or_default(), "");
}

#[test]
fn a_race_would_be_found() {
    let said = findings("a_race_would_be_found", || {
        let mut sketch = Sketch::new(&[2, 2], Ending::Store);
        let x = sketch.load(Type::F32, &[2, 1]);
        // Two points have the same output element.
        sketch.output(x, &[1, 1]);
        Bench::new().run(&sketch.finish()).unwrap();
    });
    assert!(said.as_ref().is_none_or(|said| said.contains("data race")), "{said:?}");
}
