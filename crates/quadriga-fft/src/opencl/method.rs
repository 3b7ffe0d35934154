//! How a group transforms a line of some length.

use crate::lengths::{is_smooth, prime_factors};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// Stockham's stages, for a length with small factors.
    Direct,
    /// A prime, as a cyclic convolution that is one shorter.
    Rader,
    /// Any length, as a convolution that is at least twice as long.
    Bluestein,
}

impl Method {
    pub fn of(len: usize) -> Method {
        if is_smooth(len) {
            Method::Direct
        } else if is_smooth(len - 1) && prime_factors(len).len() == 1 {
            Method::Rader
        } else {
            Method::Bluestein
        }
    }

    /// The length that Stockham's stages work on, for a line of `len` points.
    pub fn core_len(len: usize) -> usize {
        match Method::of(len) {
            Method::Direct => len,
            Method::Rader => len - 1,
            Method::Bluestein => chirp_len(len),
        }
    }
}

/// The length of Bluestein's convolution. The chirp is even, so its two ends may share a point.
pub(super) fn chirp_len(len: usize) -> usize {
    let padded = |odd: usize| odd * (2 * len - 2).div_ceil(odd).next_power_of_two();
    [3, 5, 7, 9].into_iter().map(padded).fold(padded(1), usize::min)
}
