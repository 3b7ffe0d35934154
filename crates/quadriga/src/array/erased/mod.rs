//! Arrays whose element type is a value. [`Array`](super::Array) is a thin shell around these, so
//! that little is compiled for each type; bindings for other languages use them as they are.
//!
//! Not a promised interface.

mod binding;
mod create;
mod elementwise;
mod exchange;
mod fourier;
mod join;
mod loan;
mod product;
mod reduce;
mod views;

use std::panic::Location;
use std::sync::Arc;

pub use quadriga_fusion::{Binary, Combine, Function, Literal, Type, Unary};

pub use super::graph::Fold;
pub(crate) use elementwise::check_types;
pub use loan::Loan;

use super::context::Context;
use super::entry::name_of;
use super::graph::{self, Edge, Expression, Input, Node, Origin};
use super::view::{Lengths, View, count};
use crate::{Error, Result, Runtime};

const MOST_AXES: usize = 32;
const MOST_BYTES: usize = 1 << 60;

/// An array of any type. Its clones are aliases.
pub struct AnyArray(Edge);

/// An operand of an array operation.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    /// An array.
    Array(&'a AnyArray),
    /// One value for every element.
    Scalar(Literal),
}

/// An [`Argument`] that is given away.
pub enum OwnedArgument {
    /// An array.
    Array(AnyArray),
    /// One value for every element.
    Scalar(Literal),
}

impl From<Argument<'_>> for OwnedArgument {
    fn from(argument: Argument<'_>) -> Self {
        match argument {
            Argument::Array(array) => OwnedArgument::Array(array.clone()),
            Argument::Scalar(value) => OwnedArgument::Scalar(value),
        }
    }
}

impl OwnedArgument {
    fn borrowed(&self) -> Argument<'_> {
        match self {
            OwnedArgument::Array(array) => Argument::Array(array),
            OwnedArgument::Scalar(value) => Argument::Scalar(*value),
        }
    }
}

/// Why an operation gave no array.
pub(crate) enum Fault {
    /// What is wrong with this operation.
    Here(String),
    Earlier(Box<Error>),
}

pub(crate) type Attempt<T = AnyArray> = std::result::Result<T, Fault>;

impl From<String> for Fault {
    fn from(problem: String) -> Self {
        Fault::Here(problem)
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Fault::Earlier(Box::new(error))
    }
}

impl Fault {
    fn at(self, origin: Origin) -> Error {
        match self {
            Fault::Here(problem) => Error::Invalid(format!("{problem} (at {origin})")),
            Fault::Earlier(error) => *error,
        }
    }
}

/// Refuses shapes whose indices could overflow.
fn check_shape(shape: &[usize], ty: Type) -> Attempt<()> {
    let bytes = shape.iter().try_fold(ty.size(), |all, &len| all.checked_mul(len.max(1)));
    if bytes.is_none_or(|bytes| bytes > MOST_BYTES) {
        return Err(
            format!("the shape {shape:?} is too large for an array of {}", name_of(ty)).into()
        );
    }
    if shape.len() > MOST_AXES {
        return Err(format!("an array can have {MOST_AXES} axes, not {}", shape.len()).into());
    }
    Ok(())
}

/// The array that `make` gives, or one of type `ty` that holds its error.
#[track_caller]
fn attempt(context: &Arc<Context>, ty: Type, make: impl FnOnce(Origin) -> Attempt) -> AnyArray {
    let origin = Location::caller();
    make(origin)
        .unwrap_or_else(|fault| AnyArray::of(Node::failed(context, ty, origin, fault.at(origin))))
}

impl Clone for AnyArray {
    fn clone(&self) -> Self {
        AnyArray::holding(self.0.clone())
    }
}

impl Drop for AnyArray {
    fn drop(&mut self) {
        self.0.node.release();
    }
}

impl AnyArray {
    fn holding(edge: Edge) -> AnyArray {
        edge.node.hold();
        AnyArray(edge)
    }

    fn of(node: Arc<Node>) -> AnyArray {
        AnyArray::holding(Edge::whole(node))
    }

    /// The caller holds the inputs until this returns, so a write on another thread finds either.
    fn pending(
        context: &Arc<Context>,
        ty: Type,
        shape: Lengths,
        expression: Expression,
        origin: Origin,
    ) -> Attempt {
        check_shape(&shape, ty)?;
        let array = AnyArray::of(Node::blank(context, ty, shape, origin));
        array.0.node.define(expression);
        Ok(array)
    }

    fn with(&self, view: View) -> AnyArray {
        AnyArray::holding(self.0.with(view))
    }

    fn context(&self) -> &Arc<Context> {
        &self.0.node.context
    }

    /// Like [`attempt`], for an operation on this array.
    #[track_caller]
    pub(crate) fn derive(&self, ty: Type, make: impl FnOnce(Origin) -> Attempt) -> AnyArray {
        attempt(self.context(), ty, |origin| {
            self.check().map_err(Fault::from).and_then(|()| make(origin))
        })
    }

    /// Checks that `other` holds no error, and can be used with this array to `verb`.
    pub(crate) fn admit(&self, other: &AnyArray, verb: &str) -> Attempt<()> {
        other.check()?;
        match Arc::ptr_eq(self.context(), other.context()) {
            true => Ok(()),
            false => Err(format!("cannot {verb} arrays of different runtimes").into()),
        }
    }

    /// The type of its elements.
    pub fn ty(&self) -> Type {
        self.0.node.ty
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        count(self.shape())
    }

    /// The runtime that it belongs to.
    pub fn runtime(&self) -> &Runtime {
        &self.context().runtime
    }

    /// The error that it holds.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.0.node.check()
    }

    /// Submits the tasks that compute it.
    pub fn eval(&self) -> Result<()> {
        self.0.node.evaluate().map(drop)
    }

    /// The program for the last pass that evaluating it would run.
    pub fn opencl_source(&self) -> Result<Option<String>> {
        Ok(graph::source(&self.0)?.map(|pass| quadriga_fusion::opencl::source(&pass, None)))
    }

    /// Overwrites it with `source`, broadcast to its shape.
    #[track_caller]
    pub fn assign(&self, source: OwnedArgument) -> Result<()> {
        self.assign_at(source, Location::caller())
    }

    fn assign_at(&self, source: OwnedArgument, origin: Origin) -> Result<()> {
        let _turn = self.context().turn();
        let input = self.assignable(source.borrowed()).map_err(|fault| fault.at(origin))?;
        // Unless the user has another hold on it, it is now only a part of this statement.
        drop(source);
        graph::assign(&self.0, &input, origin)
    }

    fn assignable(&self, source: Argument<'_>) -> Attempt<Input> {
        let (shape, given) = (self.shape(), source.shape());
        if !self.0.covers_node() || self.0.node.store().is_none() {
            self.check()?;
        }
        if let Argument::Array(array) = source {
            self.admit(array, "assign between")?;
        }
        if self.0.view.as_deref().is_some_and(View::repeats) {
            return Err(format!("cannot assign to a broadcast view of shape {shape:?}").into());
        }
        if source.ty() != self.ty() {
            let (given, ty) = (name_of(source.ty()), name_of(self.ty()));
            return Err(format!("cannot assign {given} to an array of {ty}; cast it first").into());
        }
        let mismatch =
            || format!("cannot assign an array of shape {given:?} to one of shape {shape:?}");
        Ok(source.input(shape).ok_or_else(mismatch)?)
    }

    /// `self ← self op operand`. An error stays in the array until all of it is overwritten.
    #[track_caller]
    pub fn update(&self, op: Binary, operand: OwnedArgument) {
        let result = AnyArray::binary(op, Argument::Array(self), operand.borrowed());
        drop(operand);
        if let Err(error) = self.assign(OwnedArgument::Array(result)) {
            let _turn = self.context().turn();
            self.0.node.submit_readers();
            self.0.node.spoil(error);
        }
    }
}

impl<'a> Argument<'a> {
    fn ty(self) -> Type {
        match self {
            Argument::Array(array) => array.ty(),
            Argument::Scalar(value) => value.ty(),
        }
    }

    fn shape(self) -> &'a [usize] {
        match self {
            Argument::Array(array) => array.shape(),
            Argument::Scalar(_) => &[],
        }
    }

    /// Itself broadcast to `shape`, if it can be.
    fn input(self, shape: &[usize]) -> Option<Input> {
        Some(match self {
            Argument::Scalar(value) => Input::Scalar(value),
            Argument::Array(array) if array.shape() == shape => Input::Array(array.0.clone()),
            Argument::Array(AnyArray(edge)) => {
                Input::Array(edge.with(edge.view().broadcast(shape)?))
            }
        })
    }
}
