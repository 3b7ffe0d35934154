//! Formulas: typed graphs of primitive operations, and the builder that lowers everything to them.

mod builder;
mod complex;
mod lower;
mod op;
mod random;
mod sums;
mod term;

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

pub use builder::Builder;
pub use lower::{Binary, Unary};
pub use op::{Function, Op};

use crate::Type;

/// A node of a builder or of a formula. [`Builder::finish`] renumbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(u32);

impl Value {
    /// The node's place in [`Formula::nodes`].
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// One primitive operation on earlier nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// What it does.
    pub op: Op,
    /// The type of its result.
    pub ty: Type,
    /// Those past the operation's arity are `Value(0)`.
    operands: [Value; 3],
}

impl Node {
    /// What it reads, in order.
    pub fn operands(&self) -> &[Value] {
        &self.operands[..self.op.arity()]
    }
}

/// What to compute at each point. Cheap to clone and to hash, and equal by structure and type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formula(Arc<Graph>);

#[derive(Debug, PartialEq, Eq)]
struct Graph {
    hash: u64,
    nodes: Vec<Node>,
    results: Vec<Value>,
}

impl Formula {
    fn new(nodes: Vec<Node>, results: Vec<Value>) -> Formula {
        let hash = FxBuildHasher.hash_one((&nodes, &results));
        Formula(Arc::new(Graph { hash, nodes, results }))
    }

    /// The nodes, each after its operands. All are distinct, and some result needs each.
    pub fn nodes(&self) -> &[Node] {
        &self.0.nodes
    }

    /// The values that a pass stores, reduces or scans. One value may stand here twice.
    pub fn results(&self) -> &[Value] {
        &self.0.results
    }

    /// The type of one of this formula's values.
    pub fn ty(&self, value: Value) -> Type {
        self.0.nodes[value.index()].ty
    }

    /// Whether a device needs double precision to run this.
    pub fn needs_f64(&self) -> bool {
        self.nodes().iter().any(|node| node.ty.part() == Type::F64)
    }
}

impl Hash for Formula {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}
