//! What goes into and comes out of the sums behind norms and compensated dot products.

use super::term::{Term, two_to};
use super::{Builder, Value};
use crate::Type;

/// Blue's three ranges of magnitude. Within each, scaled squares neither underflow nor, when 2^47
/// of them are added, overflow.
struct Ranges {
    small_below: f64,
    small_scale: f64,
    large_above: f64,
    large_scale: f64,
}

impl Ranges {
    fn of(ty: Type) -> Ranges {
        assert!(ty.is_float(), "a norm is not defined on {ty:?}");
        let exponents = if ty == Type::F32 { [-50, 90, 40, -88] } else { [-480, 600, 480, -544] };
        let [small_below, small_scale, large_above, large_scale] = exponents.map(two_to);
        Ranges { small_below, small_scale, large_above, large_scale }
    }
}

impl Builder {
    /// Three floats to be summed separately for the 2-norm of a float or complex `x`.
    pub fn scaled_squares(&mut self, x: Value) -> [Value; 3] {
        self.with_terms([x], |[x]| {
            if x.ty().is_complex() {
                let (real, imag) = x.parts();
                let (real, imag) = (squares_by_range(real), squares_by_range(imag));
                [0, 1, 2].map(|range| (real[range] + imag[range]).value)
            } else {
                squares_by_range(x).map(|square| square.value)
            }
        })
    }

    /// The 2-norm, from the sums of [`Builder::scaled_squares`].
    pub fn norm_from_sums(&mut self, sums: [Value; 3]) -> Value {
        self.with_terms(sums, |[small, medium, large]| {
            let Ranges { small_scale, large_scale, .. } = Ranges::of(small.ty());
            let (up, down) = (1.0 / large_scale, 1.0 / small_scale);
            let with_large = (large + medium * large_scale * large_scale).sqrt() * up;
            let with_medium = (medium + small * down * down).sqrt();
            let only_small = small.sqrt() * down;
            only_small.unless(medium.ne(0.0), with_medium).unless(large.ne(0.0), with_large).value
        })
    }

    /// The rounded product of two floats and its error, for a compensated sum.
    pub fn exact_product(&mut self, a: Value, b: Value) -> [Value; 2] {
        let [high, negated] = self.with_terms([a, b], |[a, b]| [(a * b).value, (-(a * b)).value]);
        [high, self.fma(a, b, negated)]
    }

    /// The value of a compensated sum's outputs. Where the plain sum is infinite, so is this.
    pub fn compensated_total(&mut self, high: Value, low: Value) -> Value {
        self.with_terms([high, low], |[high, low]| {
            high.unless(low.is_finite() & low.ne(0.0), high + low).value
        })
    }
}

/// The scaled square in its own range's place, and zero in the others. NaN counts as medium.
fn squares_by_range<'a, 'b>(x: Term<'a, 'b>) -> [Term<'a, 'b>; 3] {
    let ranges = Ranges::of(x.ty());
    let (small, large) = (x.abs().lt(ranges.small_below), x.abs().gt(ranges.large_above));
    // Choosing before scaling keeps clear of subnormal products, which some cores take long over.
    let scaled = [
        small.select(x, 0.0) * ranges.small_scale,
        x.unless(small | large, 0.0),
        large.select(x, 0.0) * ranges.large_scale,
    ];
    scaled.map(|x| x * x)
}
