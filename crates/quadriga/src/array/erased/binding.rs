//! What only the bindings for other languages need.

use std::panic::Location;
use std::sync::Arc;

use quadriga_fusion::Binary;
use quadriga_runtime::erased::{Area, Handle};

use super::{AnyArray, Argument, OwnedArgument};
use crate::Result;
use crate::array::entry::with_storage;
use crate::array::graph::{self, Expression, Input, Kind, Node};
use crate::array::{Array, Entry};

/// While it lives, one of the user's holds on a node does not count.
struct Unheld<'a>(&'a Node);

impl<'a> Unheld<'a> {
    fn new(node: &'a Node) -> Self {
        node.release();
        Unheld(node)
    }
}

impl Drop for Unheld<'_> {
    fn drop(&mut self) {
        self.0.hold();
    }
}

impl AnyArray {
    /// An alias with its type, if that is `T`.
    pub fn typed<T: Entry>(&self) -> Option<Array<T>> {
        (self.ty() == T::TYPE).then(|| Array::over(self.clone()))
    }

    /// `array` without its type.
    pub fn of_typed<T>(array: Array<T>) -> AnyArray {
        array.erased
    }

    /// Whether both are views of the same elements, or of others that lie with them.
    pub fn shares_base(&self, other: &AnyArray) -> bool {
        std::sync::Arc::ptr_eq(&self.0.node, &other.0.node)
    }

    /// Whether its elements are adjacent and in row-major order.
    pub fn is_contiguous(&self) -> bool {
        self.0.view().is_contiguous()
    }

    /// Waits for the elements, and shows their bytes to `body` in row-major order.
    #[track_caller]
    pub fn read_bytes(&self, body: &mut dyn FnMut(&[u8])) -> Result<()> {
        with_storage!(self.ty(), S => self.read::<S, _>(|all| body(bytemuck::cast_slice(all))))
    }

    /// The area without gaps that its elements are, for a task. They must be adjacent.
    #[track_caller]
    pub fn as_operand(&self) -> Result<(Handle, Area)> {
        self.export_adjacent(false)
    }

    /// Like [`assign`](Self::assign), for a language that holds every temporary to the end of its
    /// statement. A formula is computed straight into place, and then stands for a copy of that.
    #[track_caller]
    pub fn assign_held(&self, source: &AnyArray) -> Result<()> {
        // As in Python's `x[1:] += 1`, which updates the view and then assigns it to itself.
        if self.0.is(&source.0) {
            return self.check();
        }
        let (node, origin, _turn) = (&source.0.node, Location::caller(), self.context().turn());
        let input = self.assignable(Argument::Array(source)).map_err(|fault| fault.at(origin))?;
        let is_all_kept = source.0.view.is_none() && source.shape() == self.shape();
        if !is_all_kept || self.size() == 0 || Arc::ptr_eq(node, &self.0.node) {
            return graph::assign(&self.0, &input, origin);
        }
        let _unheld = Unheld::new(node);
        graph::assign(&self.0, &input, origin)?;
        if node.is_pending() {
            node.define(Expression::new(Kind::Copy, [Input::Array(self.0.clone())]));
        }
        Ok(())
    }

    /// `self ← self op operand`, where `operand` is held but unlikely to be used again. A matrix
    /// product is then added in place, and would be computed again if it were used.
    #[track_caller]
    pub fn update_by_temporary(&self, op: Binary, operand: &AnyArray) -> Result<()> {
        let _turn = self.context().turn();
        let result = AnyArray::binary(op, Argument::Array(self), Argument::Array(operand));
        let inputs = Expression::new(Kind::Copy, [Input::Array(operand.0.clone())]);
        let is_target = |edge: &graph::Edge| Arc::ptr_eq(&edge.node, &self.0.node);
        let is_independent = !graph::Survey::of(&inputs).edges.iter().any(is_target);
        let _unheld = is_independent.then(|| Unheld::new(&operand.0.node));
        self.assign(OwnedArgument::Array(result))
    }
}
