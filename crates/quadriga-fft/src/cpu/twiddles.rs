//! The factors between the two stages of a long transform.

use std::f64::consts::TAU;
use std::sync::Arc;

use bytemuck::Pod;
use pulp::Arch;
use quadriga_core::C64;
use quadriga_fusion::Type;
use rustfft::FftNum;
use rustfft::num_complex::Complex;

use super::block::Block;
use super::cache::{self, Key};
use crate::Direction;

/// A line's factors are those of its first so many points, times one for each such stretch.
const STRETCH: usize = 32;

/// Multiplies point `k` of each line by `exp(∓2πi jk / order)`, with the transform's sign.
#[derive(Clone, Copy, Debug)]
pub struct Twiddles {
    /// The length of the whole transform, which is above every `jk`.
    pub order: usize,
    /// The axis that `j` counts along.
    pub axis: usize,
    /// The value of `j` at index 0 of that axis.
    pub first: usize,
}

/// Each root of unity is the product of one entry of each table.
struct Roots {
    fine: Vec<C64>,
    coarse: Vec<C64>,
}

impl Roots {
    fn new(order: usize) -> Roots {
        let root = |index: usize| {
            let nearer = index as f64 - if 2 * index > order { order as f64 } else { 0.0 };
            C64::cis(TAU * (nearer / order as f64))
        };
        let step = order.isqrt().next_power_of_two();
        Roots {
            fine: (0..step).map(root).collect(),
            coarse: (0..order).step_by(step).map(root).collect(),
        }
    }
}

/// Twiddles with their tables.
pub(super) struct Factors {
    twiddles: Twiddles,
    direction: Direction,
    roots: Arc<Roots>,
}

impl Factors {
    pub fn new(twiddles: Twiddles, direction: Direction) -> Factors {
        let roots = cache::get(Key::Roots(twiddles.order), || Roots::new(twiddles.order));
        Factors { twiddles, direction, roots }
    }

    /// Multiplies a block whose first point is at `start`.
    pub fn apply(&self, block: &mut Block, start: &[usize]) {
        match block.ty {
            Type::C32 => self.multiply(block, start, |part| part as f32),
            _ => self.multiply(block, start, |part| part),
        }
    }

    fn multiply<T: FftNum + Pod>(&self, block: &mut Block, start: &[usize], to: impl Fn(f64) -> T) {
        let (Twiddles { axis, first, .. }, Roots { fine, coarse }) = (self.twiddles, &*self.roots);
        let (shift, sign) =
            (fine.len().ilog2(), if self.direction == Direction::Forward { -1.0 } else { 1.0 });
        let root = |index: usize| {
            let root = coarse[index >> shift] * fine[index & (fine.len() - 1)];
            Complex::new(to(root.re), to(sign * root.im))
        };
        let (extent, below) =
            (block.shape[axis], block.layout().strides[axis] as usize / block.pitch);
        for (at, line) in block.lines::<Complex<T>>().enumerate() {
            let j = first + start[axis] + at / below % extent;
            let near: [_; STRETCH] = std::array::from_fn(|k| root(j * k.min(line.len() - 1)));
            Arch::new().dispatch(
                #[inline(always)]
                || {
                    for (k, stretch) in (0..).step_by(STRETCH).zip(line.chunks_mut(STRETCH)) {
                        let far = root(j * k);
                        stretch.iter_mut().zip(&near).for_each(|(z, near)| *z = *z * (far * near));
                    }
                },
            );
        }
    }
}
