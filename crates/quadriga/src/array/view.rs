//! Shapes and strides: how an array's points map to the elements of what it views.

use quadriga_fusion::{Layout, PerAxis};

/// The length of each axis.
pub(super) type Lengths = PerAxis<usize>;

/// The points of `shape`, each mapped to an index into some row-major elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct View {
    pub shape: Lengths,
    pub layout: Layout,
}

/// The number of points in a shape that was checked when it was made.
pub(super) fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}

/// The shape that both broadcast to, by NumPy's rule.
pub(super) fn common_shape(a: &[usize], b: &[usize]) -> Option<Lengths> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Lengths::from_slice(long);
    for (len, &other) in shape[long.len() - short.len()..].iter_mut().zip(short) {
        match (*len, other) {
            (1, _) => *len = other,
            (len, other) if other == 1 || other == len => {}
            _ => return None,
        }
    }
    Some(shape)
}

impl View {
    /// All the elements of `shape`, in order.
    pub fn whole(shape: &[usize]) -> View {
        View::new(shape.into(), Layout::row_major(shape))
    }

    /// Strides that are never used become zero, so that equal views compare equal.
    pub fn new(shape: Lengths, mut layout: Layout) -> View {
        let is_empty = shape.contains(&0);
        for (stride, &len) in layout.strides.iter_mut().zip(&shape) {
            *stride = if len == 1 || is_empty { 0 } else { *stride };
        }
        layout.offset = if is_empty { 0 } else { layout.offset };
        View { shape, layout }
    }

    /// The view with these lengths and strides.
    pub fn of_axes(offset: i64, axes: impl IntoIterator<Item = (usize, i64)>) -> View {
        let (shape, strides) = axes.into_iter().unzip();
        View::new(shape, Layout { offset, strides })
    }

    /// Each axis's length and stride.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, i64)> + Clone {
        self.shape.iter().copied().zip(self.layout.strides.iter().copied())
    }

    pub fn len(&self) -> usize {
        count(&self.shape)
    }

    /// Whether its points are consecutive elements, in order.
    pub fn is_contiguous(&self) -> bool {
        self.len() == 0 || matches!(self.merged_axes()[..], [] | [(_, 1)])
    }

    /// Whether several points are one element.
    pub fn repeats(&self) -> bool {
        self.len() > 0 && self.axes().any(|(len, stride)| len > 1 && stride == 0)
    }

    /// The fewest axes that visit the same elements in the same order.
    fn merged_axes(&self) -> PerAxis<(usize, i64)> {
        let mut merged = PerAxis::<(usize, i64)>::new();
        for (len, stride) in self.axes().filter(|&(len, _)| len != 1) {
            match merged.last_mut() {
                Some(outer) if Some(outer.1) == stride.checked_mul(len as i64) => {
                    *outer = (outer.0 * len, stride);
                }
                _ => merged.push((len, stride)),
            }
        }
        merged
    }

    pub fn broadcast(&self, shape: &[usize]) -> Option<View> {
        let added = shape.len().checked_sub(self.shape.len())?;
        let mut strides = PerAxis::from_elem(0, added);
        for ((len, stride), &wanted) in self.axes().zip(&shape[added..]) {
            strides.push((len == wanted || len == 1).then_some(stride)?);
        }
        Some(View::new(shape.into(), Layout { offset: self.layout.offset, strides }))
    }

    /// Axis `i` of the result is axis `order[i]`.
    pub fn permuted(&self, order: impl IntoIterator<Item = usize>) -> View {
        let axis = |axis: usize| (self.shape[axis], self.layout.strides[axis]);
        View::of_axes(self.layout.offset, order.into_iter().map(axis))
    }

    /// With `count` axes of length 1 before axis `at`.
    pub fn with_new_axes(&self, at: usize, count: usize) -> View {
        let axes = self.axes().take(at).chain(std::iter::repeat_n((1, 0), count));
        View::of_axes(self.layout.offset, axes.chain(self.axes().skip(at)))
    }

    /// With the last two axes exchanged.
    pub fn transposed_matrices(&self) -> View {
        let rank = self.shape.len();
        self.permuted((0..rank - 2).chain([rank - 1, rank - 2]))
    }

    /// The same elements in the same order, if strides can express that.
    pub fn reshaped(&self, shape: &[usize]) -> Option<View> {
        Some(View::new(shape.into(), self.seen_through(shape, &View::whole(shape).layout)?))
    }

    /// Composes two views: `outer` maps the points of `shape` to this view's points, counted in
    /// row-major order. `None` if the result is not a matter of strides.
    pub fn seen_through(&self, shape: &[usize], outer: &Layout) -> Option<Layout> {
        let mut strides = PerAxis::from_elem(0, shape.len());
        if shape.contains(&0) {
            return Some(Layout { offset: 0, strides });
        }
        let mut offset = self.layout.offset;
        // Each of this view's coordinates must itself be a strided function of the outer point.
        let mut below = 1;
        for (len, stride) in self.merged_axes().into_iter().rev() {
            let coordinate = coordinate(shape, outer, below, len)?;
            offset += coordinate.offset * stride;
            strides
                .iter_mut()
                .zip(coordinate.strides)
                .for_each(|(all, step)| *all += step * stride);
            below *= len;
        }
        Some(Layout { offset, strides })
    }
}

/// The layout of `index / below % len`, where `layout` gives each point of `shape` its `index`.
/// `None` if it would leave `0..len`. It is exact where the digits below it have such layouts too.
pub(super) fn coordinate(
    shape: &[usize],
    layout: &Layout,
    below: usize,
    len: usize,
) -> Option<Layout> {
    let digit = |index: i64| index / below as i64 % len as i64;
    let offset = digit(layout.offset);
    let step = |(&count, &stride): (&usize, &i64)| match count {
        ..=1 => 0,
        _ => digit(layout.offset + stride) - offset,
    };
    let digits = Layout { offset, strides: shape.iter().zip(&layout.strides).map(step).collect() };
    let (lowest, highest) = reach(shape, &digits);
    (lowest >= 0 && highest < len as i64).then_some(digits)
}

/// The lowest and the highest index of any point of `shape`, which is not empty. Saturates.
pub(super) fn reach(shape: &[usize], layout: &Layout) -> (i64, i64) {
    let spans = shape.iter().zip(&layout.strides).map(|(&n, &s)| s.saturating_mul(n as i64 - 1));
    spans.fold((layout.offset, layout.offset), |(lowest, highest), span| {
        (lowest.saturating_add(span.min(0)), highest.saturating_add(span.max(0)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn indices(view: &View) -> Vec<i64> {
        view.axes().fold(vec![view.layout.offset], |starts, (len, stride)| {
            starts
                .iter()
                .flat_map(|start| (0..len as i64).map(move |i| start + i * stride))
                .collect()
        })
    }

    fn random_view(rng: &mut fastrand::Rng, elements: usize) -> View {
        loop {
            let axes: Vec<_> =
                (0..rng.usize(..4)).map(|_| (rng.usize(1..5), rng.i64(-6..9))).collect();
            let view = View::of_axes(rng.i64(0..elements as i64), axes);
            let (lowest, highest) = reach(&view.shape, &view.layout);
            if lowest >= 0 && highest < elements as i64 {
                return view;
            }
        }
    }

    #[test]
    fn a_composed_view_visits_the_elements_that_the_two_would() {
        let (mut rng, mut composed) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let inner = random_view(&mut rng, 60);
            let outer = random_view(&mut rng, inner.len());
            if let Some(layout) = inner.seen_through(&outer.shape, &outer.layout) {
                let inner = indices(&inner);
                let expected: Vec<_> = indices(&outer).iter().map(|&i| inner[i as usize]).collect();
                assert_eq!(indices(&View::new(outer.shape, layout)), expected);
                composed += 1;
            }
        }
        assert!((10_000..20_000).contains(&composed), "{composed}");
    }
}
