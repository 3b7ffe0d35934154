//! Reductions and scans.

use quadriga_fusion::{Binary, Combine, Ending, Literal, Type};

use super::{AnyArray, Argument, Attempt};
use crate::array::entry::name_of;
use crate::array::graph::{self, Expression, Fold, Input, Kind, Node, Origin};
use crate::array::launch::Placed;
use crate::array::store::Store;
use crate::array::view::{Lengths, View};

impl Fold {
    fn noun(self) -> &'static str {
        match self {
            Fold::Combine(Combine::Sum) => "sum",
            Fold::Combine(Combine::Product) => "product",
            Fold::Combine(Combine::Min) => "min",
            Fold::Combine(Combine::Max) => "max",
            Fold::ArgMin => "argmin",
            Fold::ArgMax => "argmax",
            Fold::Compensated => "compensated sum",
            Fold::Norm => "norm",
        }
    }

    fn check(self, ty: Type) -> Attempt<()> {
        let accepts = match self {
            Fold::Combine(combine) => combine.accepts(ty),
            Fold::ArgMin | Fold::ArgMax => !ty.is_complex(),
            Fold::Compensated => ty.is_float(),
            Fold::Norm => ty.part().is_float(),
        };
        if accepts {
            Ok(())
        } else {
            Err(format!("an array of {} has no {}", name_of(ty), self.noun()).into())
        }
    }

    fn result(self, ty: Type) -> Type {
        match self {
            Fold::ArgMin | Fold::ArgMax => Type::I64,
            Fold::Norm => ty.part(),
            Fold::Combine(_) | Fold::Compensated => ty,
        }
    }

    /// What no elements give, if anything.
    fn of_nothing(self, ty: Type) -> Option<Literal> {
        match self {
            Fold::Combine(Combine::Min | Combine::Max) if ty != Type::Bool => None,
            Fold::ArgMin | Fold::ArgMax => None,
            Fold::Combine(combine) => Some(combine.of_nothing(ty)),
            Fold::Compensated | Fold::Norm => Some(Literal::number(ty.part(), 0.0)),
        }
    }
}

impl AnyArray {
    /// Reduces along `axes`, or along all.
    #[track_caller]
    pub fn reduce(&self, fold: Fold, axes: Option<&[isize]>) -> AnyArray {
        self.derive(fold.result(self.ty()), |origin| self.reduce_with(None, fold, axes, origin))
    }

    pub(super) fn sum_at(&self, axes: Option<&[isize]>, origin: Origin) -> Attempt {
        self.reduce_with(None, Fold::Combine(Combine::Sum), axes, origin)
    }

    /// `factor` has the same shape and type, and is for a compensated sum of products.
    pub(super) fn reduce_with(
        &self,
        factor: Option<&AnyArray>,
        fold: Fold,
        axes: Option<&[isize]>,
        origin: Origin,
    ) -> Attempt {
        fold.check(self.ty())?;
        let shape = self.shape();
        let axes = match axes {
            Some(axes) => self.axes(axes)?.iter().fold(0u64, |bits, axis| bits | 1 << axis),
            None => (1 << shape.len()) - 1,
        };
        let lengths = |bit| {
            (0..shape.len()).filter(move |axis| axes >> axis & 1 == bit).map(|axis| shape[axis])
        };
        let kept: Lengths = lengths(0).collect();
        if lengths(1).any(|len| len == 0) {
            let refusal = || {
                format!("cannot take the {} of no elements: the shape is {shape:?}", fold.noun())
            };
            return AnyArray::constant(
                self.context(),
                &kept,
                fold.of_nothing(self.ty()).ok_or_else(refusal)?,
                origin,
            );
        }
        let inputs =
            [Some(self), factor].into_iter().flatten().map(|array| Input::Array(array.0.clone()));
        let expression = Expression::new(Kind::Reduce(fold, axes), inputs);
        let array =
            AnyArray::pending(self.context(), fold.result(self.ty()), kept, expression, origin)?;
        array.0.node.offer_to_siblings();
        Ok(array)
    }

    /// The sum along `axes`, or along all, over the number of its terms.
    #[track_caller]
    pub fn mean(&self, axes: Option<&[isize]>) -> AnyArray {
        self.derive(self.ty(), |origin| {
            if !self.ty().part().is_float() {
                return Err(format!(
                    "an array of {} has no mean; cast it first",
                    name_of(self.ty())
                )
                .into());
            }
            let sum = self.sum_at(axes, origin)?;
            let terms = Literal::number(self.ty(), (self.size() / sum.size().max(1)) as f64);
            sum.arithmetic(Binary::Div, Argument::Scalar(terms), origin)
        })
    }

    /// Accumulates along `axis`. The tasks are submitted at once.
    #[track_caller]
    pub fn scan(&self, combine: Combine, inclusive: bool, axis: isize) -> AnyArray {
        self.derive(self.ty(), |origin| {
            Fold::Combine(combine).check(self.ty())?;
            let (axis, shape, context) = (self.axis(axis)?, self.shape(), self.context());
            let store = Store::for_shape(context, self.ty(), shape);
            if self.size() > 0 {
                let order = || (0..shape.len()).filter(move |&other| other != axis).chain([axis]);
                let source = Input::Array(self.0.with(self.0.view().permuted(order())));
                let View { shape, layout } = View::whole(shape).permuted(order());
                let _turn = context.turn();
                let mut job = graph::job_for(&self.0.node, &source, &shape, origin)?;
                job.ending = Ending::Scan { combine, inclusive };
                job.storing(Placed { store: store.clone(), layout }).run(context)?;
            }
            Ok(AnyArray::of(Node::stored(context, store, shape.into(), origin)))
        })
    }
}
