//! The kernels under Oclgrind, which sees races, divergent barriers, accesses out of bounds and
//! uninitialised values, and builds faster than a real driver. It is a driver itself, so each test
//! runs again in a process that loads it.

use std::process::Command;

use quadriga_fft::Form::*;
use quadriga_fft::Precision::*;

use super::paths::{filtered, in_place, masked_magnitudes, rows};
use super::{Bench, CRAMPED, Case, random, range_from};

/// Runs `body` in a child that has only Oclgrind, which must stay silent.
fn under_oclgrind(test: &str, limits: &[(&str, &str)], body: impl FnOnce()) {
    if std::env::var("QUADRIGA_TEST_DEVICE").is_ok_and(|device| device == "oclgrind") {
        return body();
    }
    let path = std::env::var_os("PATH").unwrap();
    let mut drivers =
        std::env::split_paths(&path).map(|bin| bin.join("../lib/oclgrind/liboclgrind-rt-icd.so"));
    let driver = drivers.find(|it| it.exists()).expect("run scripts/test, which installs Oclgrind");
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", &format!("opencl::oclgrind::{test}")]);
    child.env("OCL_ICD_VENDORS", &driver).env("OCL_ICD_FILENAMES", &driver);
    child.env("OCLGRIND_DATA_RACES", "1").env("OCLGRIND_UNINITIALIZED", "1");
    child.env("OCLGRIND_BUILD_OPTIONS", "-cl-opt-disable").env("QUADRIGA_TEST_DEVICE", "oclgrind");
    let output = child.envs(limits.iter().copied()).output().unwrap();
    let (report, findings) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(report.contains("ok. 1 passed") && findings.is_empty(), "{report}{findings}");
}

#[test]
fn nothing_is_found_in_any_path() {
    under_oclgrind("nothing_is_found_in_any_path", &[], || {
        let mut bench = Bench::tuned(CRAMPED);
        // One stage, several, slices, Rader, Bluestein, two digits, and a prime beyond a group.
        for len in [3, 20, 128, 17, 34, 47, 165, 264, 83] {
            bench.check(&in_place(rows(Single, Complex, len)));
            bench.check(&in_place(filtered(rows(Single, RealToComplex, len))));
        }
        bench.check(&filtered(Case::dense(Single, Complex, &[1, 4, 6, 32], &[1, 2, 3])));
        bench.check(&masked_magnitudes());
        bench.check(&Case::dense(Double, ComplexToReal, &[5, 6, 4], &[2, 0, 1]));
        Bench::new().check(&in_place(Case::dense(Double, Complex, &[32, 4], &[0, 1])));
    });
}

#[test]
fn nothing_is_found_in_random_transforms() {
    let seeds = range_from("QUADRIGA_TEST_SEEDS").unwrap_or(100..124);
    under_oclgrind("nothing_is_found_in_random_transforms", &[], || {
        random::check_seeds(seeds, 400)
    });
}

#[test]
fn a_device_with_small_groups_and_little_local_memory_is_obeyed() {
    let limits = [("OCLGRIND_MAX_WGSIZE", "6"), ("OCLGRIND_LOCAL_MEM_SIZE", "256")];
    under_oclgrind("a_device_with_small_groups_and_little_local_memory_is_obeyed", &limits, || {
        let mut bench = Bench::new();
        assert_eq!(
            (bench.context.info().max_work_group, bench.context.info().local_memory),
            (6, 256)
        );
        bench.check(&rows(Single, Complex, 96));
        bench.check(&rows(Double, RealToComplex, 47));
        bench.check(&Case::dense(Double, Complex, &[52, 3], &[0]));
    });
}
