//! Transforms of a few points within one item's registers.

use crate::Direction;
use crate::lengths::prime_factors;
use crate::opencl::code::{Code, Complex};
use crate::opencl::tables::root;

/// The transform of `x`.
pub(super) fn butterfly<'c>(
    code: &'c Code,
    x: &[Complex<'c>],
    direction: Direction,
) -> Vec<Complex<'c>> {
    let mut y = forward(code, x);
    if direction == Direction::Inverse {
        y[1..].reverse();
    }
    y
}

fn forward<'c>(code: &'c Code, x: &[Complex<'c>]) -> Vec<Complex<'c>> {
    let (len, primes) = (x.len(), prime_factors(x.len()));
    match primes[..] {
        [] => x.to_vec(),
        [2] => vec![x[0] + x[1], x[0] - x[1]],
        [_] => odd_prime(code, x),
        [least, ..] => match primes.iter().filter(|&&prime| prime == least).product() {
            power if power < len => coprime(code, x, power),
            _ => with_twiddles(code, x, if least == 2 && len > 4 { 4 } else { least }),
        },
    }
}

/// Points at opposite indices share their cosines, and their sines but for the sign.
fn odd_prime<'c>(code: &'c Code, x: &[Complex<'c>]) -> Vec<Complex<'c>> {
    let len = x.len();
    let pairs: Vec<_> = (1..=len / 2).map(|j| (j, x[j] + x[len - j], x[j] - x[len - j])).collect();
    let mut y = vec![pairs.iter().fold(x[0], |sum, pair| sum + pair.1); len];
    for k in 1..=len / 2 {
        let (mut even, mut odd) = (x[0], Complex::from(code.real(0.0)));
        for &(j, sum, difference) in &pairs {
            let root = code.complex(root(j * k, len));
            (even, odd) = (even + sum.scale(root.re), odd + difference.scale(root.im));
        }
        (y[k], y[len - k]) = (even + odd.times_i(), even - odd.times_i());
    }
    y
}

/// Good and Thomas's split into two coprime factors, which needs no twiddles.
fn coprime<'c>(code: &'c Code, x: &[Complex<'c>], a: usize) -> Vec<Complex<'c>> {
    let (len, b) = (x.len(), x.len() / a);
    let column = |j| forward(code, &Vec::from_iter((0..a).map(|i| x[(i * b + j * a) % len])));
    let columns: Vec<_> = (0..b).map(column).collect();
    let row = |k: usize| forward(code, &Vec::from_iter(columns.iter().map(|column| column[k])));
    let rows: Vec<_> = (0..a).map(row).collect();
    (0..len).map(|k| rows[k % a][k % b]).collect()
}

/// Cooley and Tukey's split.
fn with_twiddles<'c>(code: &'c Code, x: &[Complex<'c>], a: usize) -> Vec<Complex<'c>> {
    let (len, b) = (x.len(), x.len() / a);
    let column = |j| forward(code, &Vec::from_iter((0..a).map(|i| x[i * b + j])));
    let columns: Vec<_> = (0..b).map(column).collect();
    let row = |k: usize| {
        let turned = (0..b).map(|j| columns[j][k] * code.complex(root(j * k, len)));
        forward(code, &Vec::from_iter(turned))
    };
    let rows: Vec<_> = (0..a).map(row).collect();
    (0..len).map(|k| rows[k % a][k / a]).collect()
}
