//! Other views of an array's elements.

use quadriga_fusion::PerAxis;

use super::{AnyArray, Attempt, check_shape};
use crate::array::slice::{Slice, resolve};
use crate::array::view::{Lengths, View};

impl AnyArray {
    #[track_caller]
    fn viewed(&self, make: impl FnOnce(&View) -> Attempt<View>) -> AnyArray {
        self.derive(self.ty(), |_| {
            let view = make(&self.0.view())?;
            check_shape(&view.shape, self.ty())?;
            Ok(self.with(view))
        })
    }

    /// `axis` counted from the first.
    pub(super) fn axis(&self, axis: isize) -> Attempt<usize> {
        let (shape, rank) = (self.shape(), self.shape().len());
        let absent = || format!("an array of shape {shape:?} has no axis {axis}").into();
        resolve(axis, rank, rank).ok_or_else(absent)
    }

    /// `axes`, which must differ, counted from the first.
    pub(crate) fn axes(&self, axes: &[isize]) -> Attempt<PerAxis<usize>> {
        let mut resolved = PerAxis::new();
        for &axis in axes {
            match self.axis(axis)? {
                axis if resolved.contains(&axis) => {
                    return Err(format!("{axes:?} names axis {axis} twice").into());
                }
                axis => resolved.push(axis),
            }
        }
        Ok(resolved)
    }

    /// A part.
    #[track_caller]
    pub fn slice(&self, slices: &[Slice]) -> AnyArray {
        self.viewed(|view| {
            let refusal =
                |problem| format!("cannot slice an array of shape {:?}: {problem}", view.shape);
            Ok(view.sliced(slices).map_err(refusal)?)
        })
    }

    /// The element that one index for each axis names.
    #[track_caller]
    pub fn element(&self, indices: &[Slice]) -> AnyArray {
        let (shape, given) = (self.shape(), indices.len());
        match given == shape.len() {
            true => self.slice(indices),
            false => self.derive(self.ty(), |_| {
                Err(format!(
                    "an element of an array of shape {shape:?} does not have {given} indices"
                )
                .into())
            }),
        }
    }

    /// What `slice` takes from `axis`, with the other axes whole.
    #[track_caller]
    pub fn slice_axis(&self, axis: isize, slice: Slice) -> AnyArray {
        match self.axis(axis) {
            Ok(axis) => self.slice(&[vec![Slice::from(..); axis], vec![slice]].concat()),
            Err(fault) => self.derive(self.ty(), |_| Err(fault)),
        }
    }

    /// With its axes in reverse order.
    #[track_caller]
    pub fn transposed(&self) -> AnyArray {
        self.viewed(|view| Ok(view.permuted((0..view.shape.len()).rev())))
    }

    /// Axis `i` of the result is axis `order[i]`.
    #[track_caller]
    pub fn permuted(&self, order: &[isize]) -> AnyArray {
        self.viewed(|view| match order.len() == view.shape.len() {
            true => Ok(view.permuted(self.axes(order)?)),
            false => {
                Err(format!("{order:?} is not an order of the axes of shape {:?}", view.shape)
                    .into())
            }
        })
    }

    /// With two axes exchanged.
    #[track_caller]
    pub fn swapped(&self, a: isize, b: isize) -> AnyArray {
        self.viewed(|view| {
            let mut order: PerAxis<usize> = (0..view.shape.len()).collect();
            order.swap(self.axis(a)?, self.axis(b)?);
            Ok(view.permuted(order))
        })
    }

    /// With an axis of length 1 that becomes number `axis`.
    #[track_caller]
    pub fn with_axis(&self, axis: isize) -> AnyArray {
        self.viewed(|view| {
            let (shape, rank) = (&view.shape, view.shape.len() + 1);
            let at = resolve(axis, rank, rank).ok_or_else(|| {
                format!("cannot add an axis {axis} to an array of shape {shape:?}")
            })?;
            Ok(view.with_new_axes(at, 1))
        })
    }

    /// Repeated to fill `shape`.
    #[track_caller]
    pub fn broadcast(&self, shape: &[usize]) -> AnyArray {
        self.viewed(|view| {
            let refusal =
                || format!("cannot broadcast an array of shape {:?} to {shape:?}", view.shape);
            Ok(view.broadcast(shape).ok_or_else(refusal)?)
        })
    }

    /// The diagonal of the last two axes that lies `offset` above the main one, as the last axis.
    #[track_caller]
    pub fn diagonal(&self, offset: isize) -> AnyArray {
        self.viewed(|view| {
            let mut axes: PerAxis<_> = view.axes().collect();
            let (Some((cols, across)), Some((rows, down))) = (axes.pop(), axes.pop()) else {
                return Err(format!("an array of shape {:?} has no diagonal", view.shape).into());
            };
            let [top, left] = [offset.min(0), offset.max(0)].map(isize::unsigned_abs);
            let len = rows.saturating_sub(top).min(cols.saturating_sub(left));
            let skipped = if len == 0 { 0 } else { top as i64 * down + left as i64 * across };
            axes.push((len, down + across));
            Ok(View::of_axes(view.layout.offset + skipped, axes))
        })
    }

    /// The same elements in the same order. One length may be -1, for whatever is left. It is a
    /// view where strides allow, and otherwise a copy.
    #[track_caller]
    pub fn reshape(&self, lengths: &[isize]) -> AnyArray {
        self.derive(self.ty(), |origin| {
            let shape = resolve_lengths(lengths, self.size()).ok_or_else(|| {
                format!("cannot reshape an array of shape {:?} to {lengths:?}", self.shape())
            })?;
            check_shape(&shape, self.ty())?;
            let store = self.0.node.store();
            let is_addressable =
                |view: &View| store.as_ref().is_none_or(|s| s.can_address(&shape, &view.layout));
            let reshaped = match self.0.view().reshaped(&shape).filter(is_addressable) {
                Some(view) => self.with(view),
                None => self.copy_at(origin)?.with(View::whole(&shape)),
            };
            if reshaped.0.covers_node() && shape.len() > 1 {
                reshaped.0.node.suit(&shape);
            }
            Ok(reshaped)
        })
    }
}

/// `lengths` with any -1 filled in, if they hold `size` elements.
fn resolve_lengths(lengths: &[isize], size: usize) -> Option<Lengths> {
    let given = || lengths.iter().filter(|&&len| len != -1);
    let known = given().try_fold(1usize, |all, &len| all.checked_mul(len.try_into().ok()?))?;
    let rest = match lengths.len() - given().count() {
        0 => 1,
        1 => size.checked_div(known)?,
        _ => return None,
    };
    (known * rest == size)
        .then(|| lengths.iter().map(|&len| len.try_into().unwrap_or(rest)).collect())
}
