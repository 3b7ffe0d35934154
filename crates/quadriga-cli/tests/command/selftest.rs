//! `quadriga selftest`. `scripts/test` runs all of it; these are about the command.

use crate::check::POCL;
use crate::sandbox::Sandbox;

#[test]
fn one_family_runs_on_the_driver_and_under_oclgrind() {
    let object = Sandbox::new().run(&format!("selftest merge --json {POCL}")).expect(0, &[]).json();
    assert_eq!([&object["passed"], &object["failed"], &object["skipped"]], [4, 0, 0]);
    assert_eq!([&object["drivers"][0]["judge"], &object["drivers"][1]["judge"]], [true, false]);
}

#[test]
fn a_test_that_runs_out_of_time_fails() {
    let ran = Sandbox::new().run(&format!("selftest merge --timeout 0.0001 {POCL}"));
    assert!(ran.expect(1, &["4 tests failed"]).stdout.contains("ran out of time"));
}

#[test]
fn an_unknown_family_is_refused_with_the_choices() {
    let sandbox = Sandbox::new();
    sandbox.run("selftest gem").expect(2, &["\"gem\"", "gemm, "]);
    assert!(sandbox.run("selftest --list").expect(0, &[]).stdout.contains("cholesky"));
}
