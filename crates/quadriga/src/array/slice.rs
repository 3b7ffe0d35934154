//! What `s![..]` makes.

use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

use super::arguments::Whole;
use super::view::View;

/// Lists what to take from each axis, for [`Array::slice`](crate::Array::slice).
///
/// | Item | Takes |
/// |---|---|
/// | `2`, `-1` | One index, and the axis goes. Negative indices count from the end |
/// | `..`, `1..`, `..-1`, `2..=5` | A range |
/// | `1..;2` | Every second index of the range, from its first |
/// | `..;-1` | The range backwards, from its last index |
/// | [`NewAxis`](crate::array::NewAxis) | Nothing, and adds an axis of length 1 |
///
/// Axes that are left out at the end are taken whole.
///
/// ```
/// use quadriga::{Array, Runtime, s};
///
/// let runtime = Runtime::new()?;
/// let a = Array::<f64>::arange(&runtime, 0.0, 12.0, 1.0).reshape([3, 4]);
/// assert_eq!(a.slice(s![-1, ..;2]).to_vec()?, [8.0, 10.0]);
/// assert_eq!(a.slice(s![..;-1, 0]).to_vec()?, [8.0, 4.0, 0.0]);
/// # Ok::<(), quadriga::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($item:expr $(; $step:expr)?),* $(,)?) => {{
        #[allow(clippy::reversed_empty_ranges)]
        let items = [$($crate::array::Slice::from($item)$(.step_by($step))?),*];
        items
    }};
}

/// In [`s!`](crate::s), adds an axis of length 1.
#[derive(Clone, Copy, Debug)]
pub struct NewAxis;

/// What to take from one axis. [`s!`](crate::s) makes these from indices and ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slice {
    item: Item,
    step: isize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Item {
    Index(isize),
    /// With no end, it runs to the end of the axis.
    Range(isize, Option<isize>),
    NewAxis,
}

impl Slice {
    /// Takes every `step`th index of a range. A negative step starts from the range's last index.
    #[must_use]
    pub fn step_by(self, step: impl Whole) -> Slice {
        Slice { step: step.signed(), ..self }
    }
}

impl From<[Slice; 1]> for Slice {
    fn from([slice]: [Slice; 1]) -> Slice {
        slice
    }
}

/// The end of a range that includes `last`.
fn after(last: impl Whole) -> Option<isize> {
    Some(last.signed().saturating_add(1)).filter(|&end| end != 0)
}

macro_rules! slices {
    ($($(<$I:ident>)? $value:ident: $type:ty => $item:expr;)*) => {$(
        impl$(<$I: Whole>)? From<$type> for Slice {
            fn from($value: $type) -> Slice {
                Slice { item: $item, step: 1 }
            }
        }
    )*};
}

slices! {
    <I> index: I => Item::Index(index.signed());
    <I> range: Range<I> => Item::Range(range.start.signed(), Some(range.end.signed()));
    <I> range: RangeInclusive<I> => Item::Range(range.start().signed(), after(*range.end()));
    <I> range: RangeFrom<I> => Item::Range(range.start.signed(), None);
    <I> range: RangeTo<I> => Item::Range(0, Some(range.end.signed()));
    <I> range: RangeToInclusive<I> => Item::Range(0, after(range.end));
    _all: RangeFull => Item::Range(0, None);
    _new: NewAxis => Item::NewAxis;
}

/// `index` counted from the start, if it is below `limit`.
pub(super) fn resolve(index: isize, len: usize, limit: usize) -> Option<usize> {
    let from_start = if index < 0 { len.checked_add_signed(index)? } else { index as usize };
    (from_start < limit).then_some(from_start)
}

impl View {
    /// The part that `slices` name, or what is wrong with them.
    pub fn sliced(&self, slices: &[Slice]) -> Result<View, String> {
        let (mut offset, mut kept) = (self.layout.offset, quadriga_fusion::PerAxis::new());
        let mut axes = self.axes().enumerate();
        for &Slice { item, step } in slices {
            if step == 0 || (step != 1 && !matches!(item, Item::Range(..))) {
                return Err(format!("{step} is not a step here; a range takes any step but 0"));
            }
            if item == Item::NewAxis {
                kept.push((1, 0));
                continue;
            }
            let (axis, (len, stride)) = axes.next().ok_or("it has fewer axes than that")?;
            let place = |index: isize, limit: usize| {
                resolve(index, len, limit)
                    .ok_or_else(|| format!("index {index} is outside axis {axis}, of length {len}"))
            };
            let first = match item {
                Item::Range(start, end) => {
                    let start = place(start, len + 1)?;
                    let end = end.map_or(Ok(len), |end| place(end, len + 1))?.max(start);
                    let count = (end - start).div_ceil(step.unsigned_abs());
                    kept.push((count, if count > 1 { stride * step as i64 } else { 0 }));
                    if step < 0 && count > 0 { end - 1 } else { start }
                }
                Item::Index(index) => place(index, len)?,
                Item::NewAxis => unreachable!("it takes no axis"),
            };
            offset += first as i64 * stride;
        }
        Ok(View::of_axes(offset, kept.into_iter().chain(axes.map(|(_, axis)| axis))))
    }
}
