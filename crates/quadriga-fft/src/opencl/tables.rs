//! Roots of unity, and the tables that kernels read. All are for the forward direction.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_4};

use quadriga_core::{C32, C64};
use quadriga_opencl::{Buffer, Result, Stream};
use rustfft::FftPlanner;

use crate::Precision;
use crate::lengths::prime_factors;

/// What `FRAC_PI_4` lacks.
const FRAC_PI_4_LOW: f64 = 3.061616997868383e-17;

/// `exp(-2πi index / order)`, with each part right to an ulp, however small it is.
pub fn root(index: usize, order: usize) -> C64 {
    let (octant, rest) = (index % order * 8 / order, index % order * 8 % order);
    // The distance from the nearest axis, in octants and as a sum of two floats.
    let (part, whole) = ((if octant % 2 == 0 { rest } else { order - rest }) as f64, order as f64);
    let share = part / whole;
    let share_low = share.mul_add(-whole, part) / whole;
    let angle = share * FRAC_PI_4;
    let low = share.mul_add(FRAC_PI_4, -angle) + share * FRAC_PI_4_LOW + share_low * FRAC_PI_4;
    let (sin, cos) = angle.sin_cos();
    let (sin, cos) = if part == whole {
        (FRAC_1_SQRT_2, FRAC_1_SQRT_2)
    } else {
        (sin + low * cos, cos - low * sin)
    };
    let sin = if octant % 2 == 0 { -sin } else { sin };
    match octant.div_ceil(2) % 4 {
        0 => C64::new(cos, sin),
        1 => C64::new(sin, -cos),
        2 => C64::new(-cos, -sin),
        _ => C64::new(-sin, cos),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Table {
    /// At `(k - 1) * done + j`, the root `j * k` of the order `done * radix`.
    Stage { done: usize, radix: usize },
    /// The roots of an order, from 1 to -1.
    HalfTurn { order: usize },
    /// Every [`fine_len`]th root of an order.
    Coarse { order: usize },
    /// The first [`fine_len`] roots, less 1.
    Fine { order: usize },
    /// `exp(-πi j² / len)`.
    Chirp { len: usize },
    /// The spectrum of the conjugate chirp, wrapped to the length `padded` and divided by it.
    ChirpSpectrum { len: usize, padded: usize },
    /// The powers `g^j` of a generator modulo a prime, as integers.
    Powers { prime: usize },
    /// The spectrum of the roots `g^-j`, divided by its length.
    PowerSpectrum { prime: usize },
}

/// How many roots lie between those of [`Table::Coarse`].
pub(super) fn fine_len(order: usize) -> usize {
    order.isqrt().next_power_of_two()
}

impl Table {
    pub fn holds_integers(self) -> bool {
        matches!(self, Table::Powers { .. })
    }

    pub fn upload(self, precision: Precision, stream: &mut Stream) -> Result<Buffer> {
        let values = match self {
            Table::Powers { prime } => {
                return stream.upload(&Vec::from_iter(powers(prime).map(|power| power as u32)));
            }
            Table::Stage { done, radix } => {
                (done..done * radix).map(|at| root(at / done * (at % done), done * radix)).collect()
            }
            Table::HalfTurn { order } => (0..=order / 2).map(|index| root(index, order)).collect(),
            Table::Coarse { order } => {
                (0..order).step_by(fine_len(order)).map(|index| root(index, order)).collect()
            }
            Table::Fine { order } => {
                let cos_less_one = |index| -2.0 * root(index, 2 * order).im.powi(2);
                let entry = |index| C64::new(cos_less_one(index), root(index, order).im);
                (0..fine_len(order)).map(entry).collect()
            }
            Table::Chirp { len } => chirp(len).collect(),
            Table::ChirpSpectrum { len, padded } => {
                let mut wrapped = vec![C64::ZERO; padded];
                for (index, value) in chirp(len).enumerate() {
                    wrapped[index] = value.conj();
                    wrapped[(padded - index) % padded] = value.conj();
                }
                scaled_spectrum(wrapped)
            }
            Table::PowerSpectrum { prime } => {
                let mut roots: Vec<_> = powers(prime).map(|power| root(power, prime)).collect();
                roots[1..].reverse();
                scaled_spectrum(roots)
            }
        };
        match precision {
            Precision::Double => stream.upload::<C64>(&values),
            Precision::Single => {
                let narrow = |value: &C64| C32::new(value.re as f32, value.im as f32);
                stream.upload(&Vec::from_iter(values.iter().map(narrow)))
            }
        }
    }
}

fn chirp(len: usize) -> impl Iterator<Item = C64> {
    let square = move |index: usize| ((index as u128).pow(2) % (2 * len as u128)) as usize;
    (0..len).map(move |index| root(square(index), 2 * len))
}

fn scaled_spectrum(mut values: Vec<C64>) -> Vec<C64> {
    let len = values.len();
    FftPlanner::new().plan_fft_forward(len).process(&mut values);
    values.iter_mut().for_each(|value| *value /= len as f64);
    values
}

/// The powers of the least generator modulo a prime that fits a group.
fn powers(prime: usize) -> impl Iterator<Item = usize> {
    let of = move |base| std::iter::successors(Some(1), move |power| Some(power * base % prime));
    let factors = prime_factors(prime - 1);
    let generates =
        |&base: &usize| factors.iter().all(|it| of(base).nth((prime - 1) / it) != Some(1));
    of((2..prime).find(generates).expect("an odd prime has a generator")).take(prime - 1)
}
