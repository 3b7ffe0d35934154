//! Arrays put together from the elements of others.

use quadriga_fusion::{Binary, Builder, Combine, Literal, PerAxis, Type, Value};

use super::create::whole;
use super::{AnyArray, Argument, Attempt, OwnedArgument, check_shape};
use crate::array::entry::name_of;
use crate::array::graph::{Expression, Fold, Input, Kind, Node, Origin};
use crate::array::slice::Slice;
use crate::array::store::Store;
use crate::array::view::{Lengths, View};

impl AnyArray {
    /// This array and then `others`, along `axis`. The tasks are submitted at once.
    #[track_caller]
    pub fn concatenate(&self, others: &[&AnyArray], axis: isize) -> AnyArray {
        self.derive(self.ty(), |origin| {
            let (at, mut shape) = (self.axis(axis)?, Lengths::from_slice(self.shape()));
            for other in others {
                self.admit(other, "join")?;
                let (first, its) = (self.shape(), other.shape());
                let is_alike = its.len() == first.len()
                    && its[..at] == first[..at]
                    && its[at + 1..] == first[at + 1..];
                if !is_alike {
                    return Err(format!(
                        "cannot join arrays of shapes {first:?} and {its:?} along axis {axis}"
                    )
                    .into());
                }
                shape[at] = shape[at].saturating_add(its[at]);
            }
            check_shape(&shape, self.ty())?;
            let store = Store::for_shape(self.context(), self.ty(), &shape);
            let joined = AnyArray::of(Node::stored(self.context(), store, shape, origin));
            let mut start = 0;
            for &part in [self].iter().chain(others) {
                let end = start + part.shape()[at];
                let target = joined.slice_axis(axis, Slice::from(start..end));
                target.assign_at(OwnedArgument::Array(part.clone()), origin)?;
                start = end;
            }
            Ok(joined)
        })
    }

    /// A copy whose elements have moved up each axis by its distance, with the last ones coming
    /// round to the front. The tasks are submitted at once.
    pub(crate) fn rolled(&self, moves: &[(usize, usize)], origin: Origin) -> Attempt {
        // Each axis doubles the number of parts.
        const AXES_AT_ONCE: usize = 3;
        let (now, later) = moves.split_at(moves.len().min(AXES_AT_ONCE));
        let store = Store::for_shape(self.context(), self.ty(), self.shape());
        let rolled = AnyArray::of(Node::stored(self.context(), store, self.shape().into(), origin));
        for corner in 0..1 << now.len() {
            let (mut from, mut to) = (self.clone(), rolled.clone());
            for (bit, &(axis, by)) in now.iter().enumerate() {
                let len = self.shape()[axis];
                let (source, target) = match corner >> bit & 1 {
                    0 => (0..len - by, by..len),
                    _ => (len - by..len, 0..by),
                };
                from = from.slice_axis(axis as isize, source.into());
                to = to.slice_axis(axis as isize, target.into());
            }
            to.assign_at(OwnedArgument::Array(from), origin)?;
        }
        if later.is_empty() { Ok(rolled) } else { rolled.rolled(later, origin) }
    }

    /// Waits for the lowest and the highest of `indices`, and checks that they lie along `axis`.
    fn check_indices(&self, indices: &AnyArray, axis: usize) -> Attempt<()> {
        if !indices.ty().is_integer() {
            return Err(format!("indices must be integers, not {}", name_of(indices.ty())).into());
        }
        if indices.size() == 0 {
            return Ok(());
        }
        let len = self.shape()[axis] as i128;
        for extreme in
            [Combine::Min, Combine::Max].map(|end| indices.reduce(Fold::Combine(end), None))
        {
            let index = whole(extreme.item()?).expect("it is an integer");
            if !(-len..len).contains(&index) {
                let shape = self.shape();
                return Err(format!(
                    "index {index} is outside axis {axis} of an array of shape {shape:?}"
                )
                .into());
            }
        }
        Ok(())
    }

    /// NumPy's `take`: the axes of `indices` stand in place of `axis`.
    #[track_caller]
    pub fn take(&self, indices: &AnyArray, axis: isize) -> AnyArray {
        self.derive(self.ty(), |origin| {
            self.admit(indices, "index with")?;
            let axis = self.axis(axis)?;
            self.check_indices(indices, axis)?;
            // Offsets are computed by the kernel, which knows nothing of gaps between columns.
            let has_gaps = self.0.node.store().is_some_and(|store| !store.handle.is_packed());
            let source = if has_gaps { self.copy_at(origin)? } else { self.clone() };

            let view = source.0.view();
            let (mut axes, added): (PerAxis<_>, _) = (view.axes().collect(), indices.shape());
            let (len, stride) = axes.remove(axis);
            axes.insert_many(axis, added.iter().map(|&len| (len, 0)));
            let firsts = View::of_axes(view.layout.offset, axes);
            let shape = firsts.shape.clone();
            check_shape(&shape, self.ty())?;
            let firsts =
                AnyArray::positions(self.context(), &source.0.node.shape, origin)?.with(firsts);
            let after = shape.len() - axis - added.len();
            let indices = indices.with(indices.0.view().with_new_axes(added.len(), after));

            let [len, stride] = [len as i64, stride].map(|n| Argument::Scalar(Literal::I64(n)));
            let arguments = [Argument::Array(&firsts), Argument::Array(&indices), len, stride];
            let offsets =
                firsts.combine("index", Kind::Recipe(offset, 5), Type::I64, &arguments, origin)?;
            let inputs = [&source, &offsets].map(|array| Input::Array(array.0.clone()));
            AnyArray::pending(
                self.context(),
                self.ty(),
                shape,
                Expression::new(Kind::Gather, inputs),
                origin,
            )
        })
    }
}

/// Where an element lies, given where index 0 does, its index, and its axis's length and stride.
fn offset(builder: &mut Builder, _: Type, given: &[Value]) -> Value {
    let (index, zero) = (builder.cast(Type::I64, given[1]), builder.constant(0i64));
    let is_negative = builder.binary(Binary::Lt, index, zero);
    let from_end = builder.binary(Binary::Add, index, given[2]);
    let index = builder.select(is_negative, from_end, index);
    let distance = builder.binary(Binary::Mul, index, given[3]);
    builder.binary(Binary::Add, given[0], distance)
}
