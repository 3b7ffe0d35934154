//! Random entries that depend on nothing but their place.

/// The SplitMix64 output whose counter is the entry's place, as a number in (−1, 1) other than 0.
#[inline]
pub(crate) fn uniform(row: usize, col: usize) -> f64 {
    const SEED: u64 = u64::from_be_bytes(*b"quadriga");
    let counter = ((col as u64) << 32) ^ row as u64;
    let mut bits = counter.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(SEED);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^= bits >> 31;
    f64::from_bits(2f64.to_bits() | (bits >> 12) | 1) - 3.0
}
