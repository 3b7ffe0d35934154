//! Verify mode finds nothing wrong with Quadriga's own tasks.

use crate::matrices::{from_fn, random};
use crate::sandbox::{DEVICE, Sandbox};

#[test]
fn a_solve_is_verified_without_a_false_alarm_even_past_a_bad_pivot() {
    let sandbox = Sandbox::new();
    let full = random::<f64>(300, 300, 1);
    // Symmetric with a positive diagonal, so that Cholesky is tried before LU.
    let entry =
        |row, col| if row == col { 4.0 } else { full.get(row, col).re + full.get(col, row).re };
    sandbox.put("indefinite.npy", &from_fn(300, 300, entry));
    for (a, listed) in [("spd:300", "verify mode compared"), ("indefinite.npy", "met a bad pivot")]
    {
        let line = format!("solve {a} --devices cpu:2,{} --verify found", DEVICE.selector);
        sandbox.run(&line).expect(0, &["found no difference", listed]);
        assert_eq!(sandbox.path("found").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_tolerance_that_is_no_share_is_refused_by_its_flag() {
    let line = "solve spd:8 --verify found --verify-tolerance inf";
    Sandbox::new().run(line).expect(2, &["--verify-tolerance: inf is not a number from 0 up"]);
}
