//! The arithmetic of lengths.

/// The largest prime that has a butterfly of its own.
pub(crate) const LARGEST_RADIX: usize = 13;

/// The prime factors, ascending and with repeats.
pub fn prime_factors(mut number: usize) -> Vec<usize> {
    let (mut factors, mut trial) = (Vec::new(), 2);
    while trial * trial <= number {
        while number.is_multiple_of(trial) {
            factors.push(trial);
            number /= trial;
        }
        trial += 1;
    }
    factors.extend((number > 1).then_some(number));
    factors
}

/// Whether no prime factor is above 13.
pub fn is_smooth(len: usize) -> bool {
    let without = |mut rest: usize, factor| {
        while rest > 1 && rest.is_multiple_of(factor) {
            rest /= factor;
        }
        rest
    };
    (2..=LARGEST_RADIX).fold(len, without) <= 1
}

/// The shortest length of at least `len` with no prime factor above 7. Such lengths are the
/// quickest to transform.
pub fn next_fast(len: usize) -> usize {
    let limit = len.max(1).next_power_of_two();
    let powers = |start: usize, base: usize| {
        std::iter::successors(Some(start), move |power| power.checked_mul(base))
            .take_while(move |&power| power <= limit)
    };
    let odd = powers(1, 7).flat_map(|it| powers(it, 5)).flat_map(|it| powers(it, 3));
    odd.map(|odd| odd * len.div_ceil(odd).next_power_of_two()).fold(limit, usize::min)
}
