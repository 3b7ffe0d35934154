//! NumPy's transforms by their definitions, one axis at a time, on the host.

use quadriga::array::Inexact;
use quadriga::fft::Norm;
use quadriga::fft::erased::Kind;
use quadriga::{Array, C64, Scalar};
use quadriga_fft::{Direction, Form, Precision, Transform, cpu, reference};
use quadriga_fusion::cpu::Buffer;

/// A longer line would take seconds in higher precision. It goes whole through rustfft in f64.
const MOST_EXACT_POINTS: usize = 5000;

#[derive(Clone)]
pub struct Dense {
    pub shape: Vec<usize>,
    pub values: Vec<C64>,
}

impl Dense {
    pub fn of<T: Inexact + Scalar>(array: &Array<T>) -> Dense {
        Dense { shape: array.shape().to_vec(), values: super::values(array) }
    }

    /// `axes` lists each with its length.
    pub fn transformed(mut self, kind: Kind, axes: &[(usize, usize)], norm: Norm) -> Dense {
        let is_forward = matches!(kind, Kind::Fft | Kind::Rfft | Kind::Hfft);
        let direction = if is_forward { Direction::Forward } else { Direction::Inverse };
        for (at, &(axis, len)) in axes.iter().enumerate() {
            let is_halved = at == axes.len() - 1 && !matches!(kind, Kind::Fft | Kind::Ifft);
            let ends_real = is_halved && matches!(kind, Kind::Irfft | Kind::Hfft);
            self = self.resized(axis, len, |line, at| match ends_real && 2 * at > len {
                true => line(len - at).conj(),
                false => line(at),
            });
            self.transform(axis, direction);
            let divisor = match (norm, is_forward) {
                (Norm::Ortho, _) => (len as f64).sqrt(),
                (Norm::Forward, true) | (Norm::Backward, false) => len as f64,
                _ => 1.0,
            };
            let kept = if is_halved && !ends_real { len / 2 + 1 } else { len };
            self = self.resized(axis, kept, |line, at| match ends_real {
                true => C64::from(line(at).re / divisor),
                false => line(at) / divisor,
            });
        }
        self
    }

    /// With `len` points along `axis`, each made from its line, which is zero beyond its end.
    fn resized(
        &self,
        axis: usize,
        len: usize,
        point: impl Fn(&dyn Fn(usize) -> C64, usize) -> C64,
    ) -> Dense {
        let (old, inner) = (self.shape[axis], self.shape[axis + 1..].iter().product::<usize>());
        let mut shape = self.shape.clone();
        shape[axis] = len;
        let value = |index: usize| {
            let start = index / inner / len * old * inner + index % inner;
            let line =
                |at: usize| if at < old { self.values[start + at * inner] } else { C64::ZERO };
            point(&line, index / inner % len)
        };
        Dense { values: (0..shape.iter().product()).map(value).collect(), shape }
    }

    fn transform(&mut self, axis: usize, direction: Direction) {
        if self.values.len() <= MOST_EXACT_POINTS {
            let mut exact: Vec<_> = self.values.iter().copied().map(reference::exact).collect();
            reference::transform(&mut exact, &self.shape, &[axis], direction);
            self.values = exact.into_iter().map(reference::rounded).collect();
            return;
        }
        let plain =
            Transform::new(Precision::Double, Form::Complex, direction, &self.shape, &[axis]);
        let input = self.values.clone();
        cpu::run(&plain, &mut [Buffer::read(&input), Buffer::write(&mut self.values)]).unwrap();
    }
}
