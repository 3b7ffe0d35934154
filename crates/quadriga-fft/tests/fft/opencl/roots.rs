//! The roots of unity that fill the tables.

use quadriga_core::C64;
use quadriga_fft::Direction;
use quadriga_fft::opencl::root;
use quadriga_fft::reference::{exact, transform};

#[test]
fn each_part_of_a_root_is_right_to_an_ulp() {
    for order in [1, 2, 3, 8, 24, 1000, 1009, 4096] {
        let mut roots = vec![exact(C64::ZERO); order];
        roots[1 % order] = exact(C64::ONE);
        transform(&mut roots, &[order], &[0], Direction::Forward);
        for (index, expected) in roots.into_iter().enumerate() {
            let (got, miss) = (root(index, order), exact(root(index, order)) - expected);
            for (part, miss) in [(got.re, miss.re.0), (got.im, miss.im.0)] {
                let ulp = part.abs().next_up() - part.abs();
                assert!(miss.abs() <= ulp + 1e-28, "root {index} of {order} is {got}");
            }
        }
    }
}
