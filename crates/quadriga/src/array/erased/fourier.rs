//! Makes the node of a Fourier transform. [`crate::fft`] has NumPy's conventions.

use quadriga_fft::{Direction, Form};
use quadriga_fusion::{Literal, Type};

use super::{AnyArray, Attempt, check_shape};
use crate::array::graph::{Expression, Fourier, Input, Kind, Origin};
use crate::array::view::{Lengths, View};

impl AnyArray {
    /// The complex type of its precision.
    pub(crate) fn complex_type(&self) -> Type {
        if self.ty().part() == Type::F32 { Type::C32 } else { Type::C64 }
    }

    /// The transform along `axes`, each with the length that it is padded or cut to. There is at
    /// least one, they differ and no length is 0. Of a real form the last is halved, and has the
    /// length of its real side. The array has the type that `form` takes.
    pub(crate) fn fourier(
        &self,
        (form, direction): (Form, Direction),
        axes: &[(usize, usize)],
        scale: f64,
        origin: Origin,
    ) -> Attempt {
        let complex = self.complex_type();
        let last = if form == Form::Complex { axes.iter().max() } else { axes.last() };
        let last = *last.expect("there is an axis");
        let mut signal = Lengths::from_slice(self.shape());
        axes.iter().for_each(|&(axis, len)| signal[axis] = len);
        check_shape(&signal, complex)?;
        let mut spectrum = signal.clone();
        if form != Form::Complex {
            spectrum[last.0] = last.1 / 2 + 1;
        }
        let (taken, ty, shape) = match form {
            Form::ComplexToReal => (spectrum, complex.part(), signal),
            Form::Complex | Form::RealToComplex => (signal, complex, spectrum),
        };
        if self.size() == 0 {
            return AnyArray::constant(self.context(), &shape, Literal::number(ty, 0.0), origin);
        }
        let view = self.0.view();
        let cut = view.axes().zip(taken).map(|((len, stride), most)| (len.min(most), stride));
        let input = Input::Array(self.0.with(View::of_axes(view.layout.offset, cut)));
        let axes = axes.iter().fold(0, |bits, (axis, _)| bits | 1 << axis);
        let kind = Kind::Fourier(Fourier { form, direction, axes, last, scale });
        AnyArray::pending(self.context(), ty, shape, Expression::new(kind, [input]), origin)
    }

    /// A view with two axes in place of `axis`: the windows of `len` points that start `step` apart
    /// and lie within it, and their points.
    pub(crate) fn windows(&self, axis: usize, len: usize, step: usize) -> AnyArray {
        let view = self.0.view();
        let mut axes: Vec<_> = view.axes().collect();
        let (all, stride) = axes[axis];
        axes.splice(axis..=axis, [((all - len) / step + 1, step as i64 * stride), (len, stride)]);
        self.with(View::of_axes(view.layout.offset, axes))
    }
}
