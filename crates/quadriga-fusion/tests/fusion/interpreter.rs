//! The interpreter against the plain evaluator, on every instruction set that this core has.

use quadriga_fusion::testing::{Case, random_case, run_on_each_instruction_set};

pub fn check(case: &Case) {
    let expected = case.expected();
    for (_, actual) in run_on_each_instruction_set(&case.pass, &case.buffers) {
        case.assert_same(&expected, &actual);
    }
}

#[test]
fn random_passes_match_the_evaluator() {
    (0..1500).for_each(|seed| check(&random_case(seed)));
}
