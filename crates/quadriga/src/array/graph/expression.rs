//! What a pending node is made of.

use std::borrow::Cow;
use std::sync::Arc;

use quadriga_fusion::{Binary, Builder, Combine, Literal, Type, Unary, Value};
use smallvec::SmallVec;

use super::{Fourier, Node};
use crate::array::view::{View, count};

/// A view of a node.
#[derive(Clone)]
pub struct Edge {
    pub node: Arc<Node>,
    /// `None` for all of the node, in its own shape.
    pub view: Option<Arc<View>>,
}

impl Edge {
    pub fn whole(node: Arc<Node>) -> Edge {
        Edge { node, view: None }
    }

    /// Another view of the same node.
    pub fn with(&self, view: View) -> Edge {
        let is_whole = view.shape == self.node.shape && view.is_contiguous();
        Edge { node: self.node.clone(), view: (!is_whole).then(|| Arc::new(view)) }
    }

    pub fn shape(&self) -> &[usize] {
        self.view.as_ref().map_or(&self.node.shape, |view| &view.shape)
    }

    pub fn view(&self) -> Cow<'_, View> {
        self.view
            .as_deref()
            .map_or_else(|| Cow::Owned(View::whole(&self.node.shape)), Cow::Borrowed)
    }

    /// Whether it shows all of the node's elements in their order.
    pub fn covers_node(&self) -> bool {
        let covers = |view: &View| view.len() == count(&self.node.shape) && view.is_contiguous();
        self.view.as_deref().is_none_or(covers)
    }

    pub fn is(&self, other: &Edge) -> bool {
        Arc::ptr_eq(&self.node, &other.node) && self.view == other.view
    }
}

#[derive(Clone)]
pub enum Input {
    /// An argument of the kernel, so that changing it compiles nothing.
    Scalar(Literal),
    /// Part of the kernel.
    Constant(Literal),
    Array(Edge),
}

/// Computes a value of the given type from others.
pub type Recipe = fn(&mut Builder, Type, &[Value]) -> Value;

/// What a node does with its inputs. Unless it says otherwise, they have the node's shape.
#[derive(Clone, Copy)]
pub enum Kind {
    Copy,
    Unary(Unary),
    Binary(Binary),
    /// With its weight.
    Recipe(Recipe, u32),
    /// Each element's own index, as an `I64`.
    Position,
    /// The elements of the first input's node, of any shape, at the indices in the second.
    Gather,
    /// Of inputs of one shape, along the axes whose bits are set.
    Reduce(Fold, u64),
    /// Matrix products of `[.., m, k]` and `[.., k, n]`, with the same leading axes.
    Product,
    /// Of one input, which is padded with zeros along the transformed axes.
    Fourier(Fourier),
}

/// How a reduction combines elements.
#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    /// A sum, product, minimum or maximum.
    Combine(Combine),
    /// The index of the minimum.
    ArgMin,
    /// The index of the maximum.
    ArgMax,
    /// The sum of one input, or of the products of two, in twice the precision.
    Compensated,
    /// The Euclidean norm.
    Norm,
}

#[derive(Clone)]
pub struct Expression {
    pub kind: Kind,
    pub inputs: SmallVec<[Input; 2]>,
}

impl Expression {
    pub fn new(kind: Kind, inputs: impl IntoIterator<Item = Input>) -> Expression {
        Expression { kind, inputs: inputs.into_iter().collect() }
    }

    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Array(edge) => Some(edge),
            Input::Scalar(_) | Input::Constant(_) => None,
        })
    }

    /// Whether it can be computed inside another node's pass.
    pub fn fuses(&self) -> bool {
        !matches!(self.kind, Kind::Reduce(..) | Kind::Product | Kind::Fourier(_))
    }
}
