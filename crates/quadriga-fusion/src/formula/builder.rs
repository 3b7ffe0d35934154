//! Makes formulas, merging equal nodes and dropping dead ones.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Formula, Node, Op, Value};
use crate::{Literal, Type};

/// Makes a [`Formula`].
///
/// Nothing is promoted: operands of one operation have one type. Callers know their types
/// statically, so a mismatch is a bug and panics.
#[derive(Debug)]
pub struct Builder {
    nodes: Vec<Node>,
    known: FxHashMap<Node, Value>,
}

impl Default for Builder {
    fn default() -> Self {
        Builder::new()
    }
}

impl Builder {
    /// An empty builder.
    pub fn new() -> Builder {
        const USUAL_NODES: usize = 24;
        Builder {
            nodes: Vec::with_capacity(USUAL_NODES),
            known: FxHashMap::with_capacity_and_hasher(USUAL_NODES, FxBuildHasher),
        }
    }

    /// How many primitive nodes it holds, dead ones included.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The type of one of this builder's values.
    pub fn ty(&self, value: Value) -> Type {
        self.nodes[value.index()].ty
    }

    /// The element of `Pass::loads[slot]` at each point.
    pub fn load(&mut self, slot: usize, ty: Type) -> Value {
        self.push(Op::Load(slot), ty, &[])
    }

    /// `Pass::scalars[slot]`, which can change without changing the formula.
    pub fn scalar(&mut self, slot: usize, ty: Type) -> Value {
        self.push(Op::Scalar(slot), ty, &[])
    }

    /// A value that is part of the formula.
    pub fn constant(&mut self, literal: impl Into<Literal>) -> Value {
        let literal = literal.into();
        self.push(Op::Constant(literal), literal.ty(), &[])
    }

    /// The `I64` that `Pass::positions[slot]` gives each point.
    pub fn position(&mut self, slot: usize) -> Value {
        self.push(Op::Position(slot), Type::I64, &[])
    }

    /// The element of buffer `Pass::gathers[slot]` at an `I64` offset, clamped into the buffer.
    pub fn gather(&mut self, slot: usize, ty: Type, offset: Value) -> Value {
        assert_eq!(self.ty(offset), Type::I64, "the type of a gather's offset");
        self.push(Op::Gather(slot), ty, &[offset])
    }

    /// 64 random bits for each `U64` key and counter, the same on every device.
    pub fn random_bits(&mut self, key: Value, counter: Value) -> Value {
        assert_eq!(self.shared_type(key, counter), Type::U64, "the type of a key and a counter");
        self.push(Op::RandomBits, Type::U64, &[key, counter])
    }

    /// `a` where the `Bool` `condition` holds, and `b` elsewhere.
    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        assert_eq!(self.ty(condition), Type::Bool, "the type of a condition");
        self.push(Op::Select, self.shared_type(a, b), &[condition, a, b])
    }

    /// `a * b + c` of floats, rounded once.
    pub fn fma(&mut self, a: Value, b: Value, c: Value) -> Value {
        let ty = self.shared_type(a, b);
        assert!(self.shared_type(b, c).is_float(), "fma is not defined on {ty:?}");
        self.push(Op::Fma, ty, &[a, b, c])
    }

    /// The bits of an `F32` or `F64` as a `U32` or `U64`, or the reverse.
    pub fn reinterpret(&mut self, a: Value) -> Value {
        let ty = match self.ty(a) {
            Type::F32 => Type::U32,
            Type::U32 => Type::F32,
            Type::F64 => Type::U64,
            Type::U64 => Type::F64,
            other => panic!("the bits of {other:?} cannot be reinterpreted"),
        };
        self.push(Op::Reinterpret, ty, &[a])
    }

    /// The formula that computes `results`, in that order.
    pub fn finish(self, results: &[Value]) -> Formula {
        let mut nodes = self.nodes;
        let mut renamed: Vec<Option<Value>> = vec![None; nodes.len()];
        for &result in results {
            renamed[result.index()] = Some(result);
        }
        for (index, node) in nodes.iter().enumerate().rev() {
            if renamed[index].is_some() {
                for &operand in node.operands() {
                    renamed[operand.index()] = Some(operand);
                }
            }
        }
        let mut kept = 0;
        for index in 0..nodes.len() {
            if renamed[index].is_some() {
                let mut node = nodes[index];
                for operand in &mut node.operands[..node.op.arity()] {
                    *operand = renamed[operand.index()].expect("a live node's operands are live");
                }
                renamed[index] = Some(Value(kept as u32));
                nodes[kept] = node;
                kept += 1;
            }
        }
        nodes.truncate(kept);
        Formula::new(nodes, results.iter().filter_map(|result| renamed[result.index()]).collect())
    }

    pub(super) fn node(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }

    pub(super) fn shared_type(&self, a: Value, b: Value) -> Type {
        assert_eq!(self.ty(a), self.ty(b), "the types of two operands");
        self.ty(a)
    }

    /// Adds a node whose types the caller has checked, or finds its equal.
    pub(super) fn push(&mut self, op: Op, ty: Type, given: &[Value]) -> Value {
        let operands = std::array::from_fn(|i| given.get(i).copied().unwrap_or(Value(0)));
        let node = Node { op, ty, operands };
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Value(self.nodes.len() as u32 - 1)
        })
    }
}
