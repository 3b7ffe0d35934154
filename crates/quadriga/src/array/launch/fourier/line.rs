//! Whole arrays between the steps of a transform that has one axis.

use quadriga_fusion::{Builder, Ending, Literal, Op, Type};

use super::FourierJob;
use crate::Result;
use crate::array::context::Context;
use crate::array::launch::job::{Job, Placed};
use crate::array::store::Store;
use crate::array::view::{Lengths, count};

impl FourierJob {
    pub(super) fn axis(&self) -> usize {
        self.axes[0]
    }

    /// Its shape with another length along the axis.
    pub(super) fn shape_with(&self, len: usize) -> Lengths {
        let mut shape = self.shape.clone();
        shape[self.axis()] = len;
        shape
    }

    /// A new array with `len` points along the axis, of which `rows` share a column.
    pub(super) fn room(&self, context: &Context, ty: Type, len: usize, rows: usize) -> Placed {
        let shape = self.shape_with(len);
        let rows = rows * count(&shape[self.axis() + 1..]);
        Placed::whole(Store::fresh(context, ty, count(&shape), rows), &shape)
    }

    /// An array with what `load` gives, and zeros after that up to `len`.
    pub(super) fn stored_input(&self, context: &Context, len: usize) -> Result<Placed> {
        let (load, given) = (&self.load, self.load.shape[self.axis()]);
        if let Some(source) = load.plain_source().filter(|_| given == len) {
            return Ok(source.clone());
        }
        let all = self.room(context, load.result_type(), len, len);
        if given < len {
            let mut builder = Builder::new();
            let zero = builder.constant(Literal::number(all.store.ty, 0.0));
            let zeros = Job::new(
                builder.finish(&[zero]),
                &self.shape_with(len),
                Ending::Store,
                load.origin,
            );
            zeros.storing(all.clone()).part(self.axis(), given..len).run_on_cores(context)?;
        }
        load.clone().storing(all.clone()).run_on_cores(context).map(|()| all)
    }

    /// Has `write` give the first `len` points of the result, of type `ty`, and stores them.
    pub(super) fn store_after(
        &self,
        context: &Context,
        (ty, len): (Type, usize),
        write: impl FnOnce(&Placed) -> Result<()>,
    ) -> Result<()> {
        if self.store.plain_source().is_some() && self.store.shape[self.axis()] == len {
            return write(self.output());
        }
        let values = self.room(context, ty, len, len);
        write(&values)?;
        self.store_from(context, values)
    }

    /// Runs `store` as a pass of its own.
    pub(super) fn store_from(&self, context: &Context, values: Placed) -> Result<()> {
        let mut store = self.store.clone();
        store.loads[0] = values;
        store.run_on_cores(context)
    }
}

impl Job {
    /// What it loads, if that is all that it computes.
    fn plain_source(&self) -> Option<&Placed> {
        match self.formula.nodes() {
            [node] if node.op == Op::Load(0) => self.loads.first(),
            _ => None,
        }
    }
}
