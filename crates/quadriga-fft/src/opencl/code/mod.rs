//! A small typed IR for straight-line kernels.
//!
//! Values are handles with Rust's operators. Making one folds constants, merges equal nodes and
//! tracks each integer's range, which removes needless guards and decides between 32 and 64 bits.
//! Nodes are printed in the order in which they were made, without the dead ones.

mod complex;
mod flag;
mod int;
mod print;
mod real;

use std::cell::RefCell;

use rustc_hash::FxHashMap;

pub(super) use self::complex::Complex;
pub(super) use self::flag::Flag;
pub(super) use self::int::{Int, NARROW_LIMIT};
pub(super) use self::real::Real;

/// A node's number.
type Id = usize;

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Term {
    Node(Id),
    Negated(Id),
    /// An integer node, if any, plus a constant.
    Shifted(Option<Id>, i64),
    /// The bits of an `f64`.
    Number(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Int { low: i64, high: i64 },
    Flag,
    Real,
    Pair,
    Effect,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Op {
    /// Something that the kernel's frame defines.
    Name(String),
    /// The operands times these coefficients.
    Sum(Vec<i64>),
    Quotient(i64),
    Remainder(i64),
    Min,
    Infix(&'static str),
    Select,
    MulAdd,
    Join,
    Part(char),
    Element(String),
    Assign(&'static str),
    /// A function, with any leading arguments that are not operands.
    Call(String),
    Barrier,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    op: Op,
    kind: Kind,
    operands: Vec<Term>,
    /// Where this flag fails, the node is not evaluated, and its value is zero.
    guard: Option<Id>,
    /// How many barriers precede it, if it must not be reused after the next.
    epoch: Option<usize>,
}

/// The body of one kernel.
#[derive(Default)]
pub(super) struct Code(RefCell<Graph>);

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    known: FxHashMap<Node, Id>,
    barriers: usize,
}

/// What can lie in memory, and pass to and from functions.
pub(super) trait Value<'c>: Copy {
    const IS_PAIR: bool;

    fn term(self) -> Term;

    fn of_node(code: &'c Code, id: Id) -> Self;
}

impl Code {
    /// An element of an array.
    pub fn read<'c, V: Value<'c>>(&'c self, array: &str, index: Int<'c>) -> V {
        self.value(Op::Element(array.into()), vec![index.term()], None)
    }

    /// Sets an element of an array, where `guard` holds.
    pub fn write<'c>(
        &'c self,
        array: &'static str,
        index: Int<'c>,
        value: impl Value<'c>,
        guard: Flag<'c>,
    ) {
        self.effect(Op::Assign(array), vec![index.term(), value.term()], guard);
    }

    /// A function's result where `guard` holds, and zero elsewhere. `head` ends where the
    /// `operands` begin.
    pub fn call<'c, V: Value<'c>>(&'c self, head: &str, operands: Vec<Term>, guard: Flag<'c>) -> V {
        self.value(Op::Call(head.into()), operands, guard.as_guard())
    }

    /// Calls a function for its effect, where `guard` holds.
    pub fn perform<'c>(&'c self, head: &str, operands: Vec<Term>, guard: Flag<'c>) {
        self.effect(Op::Call(head.into()), operands, guard);
    }

    pub fn barrier(&self) {
        self.effect(Op::Barrier, Vec::new(), self.flag(true));
        self.0.borrow_mut().barriers += 1;
    }

    pub fn has_barrier(&self) -> bool {
        self.0.borrow().barriers > 0
    }

    fn value<'c, V: Value<'c>>(&'c self, op: Op, operands: Vec<Term>, guard: Option<Id>) -> V {
        let kind = if V::IS_PAIR { Kind::Pair } else { Kind::Real };
        V::of_node(self, self.intern(Node { op, kind, operands, guard, epoch: self.epoch() }))
    }

    fn effect(&self, op: Op, operands: Vec<Term>, guard: Flag<'_>) {
        if !guard.is_never() {
            let (kind, guard) = (Kind::Effect, guard.as_guard());
            self.0.borrow_mut().nodes.push(Node { op, kind, operands, guard, epoch: None });
        }
    }

    /// A node whose value depends on its operands alone.
    fn pure(&self, op: Op, kind: Kind, operands: &[Term]) -> Id {
        self.intern(Node { op, kind, operands: operands.into(), guard: None, epoch: None })
    }

    fn intern(&self, node: Node) -> Id {
        let Graph { nodes, known, .. } = &mut *self.0.borrow_mut();
        *known.entry(node).or_insert_with_key(|node| {
            nodes.push(node.clone());
            nodes.len() - 1
        })
    }

    fn epoch(&self) -> Option<usize> {
        Some(self.0.borrow().barriers)
    }

    fn inspect<R>(&self, id: Id, look: impl FnOnce(&Node) -> R) -> R {
        look(&self.0.borrow().nodes[id])
    }
}

impl Term {
    fn node(self) -> Option<Id> {
        match self {
            Term::Node(id) | Term::Negated(id) => Some(id),
            Term::Shifted(id, _) => id,
            Term::Number(_) => None,
        }
    }
}
