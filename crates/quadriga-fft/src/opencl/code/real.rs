//! Floats of the kernel's precision.
//!
//! A sign is part of the handle and is absorbed by the next operation, so no node only negates.

use std::ops::{Add, Mul, Neg, Sub};

use super::{Code, Flag, Id, Kind, Op, Term, Value};

#[derive(Clone, Copy)]
pub(in crate::opencl) struct Real<'c> {
    pub(super) code: &'c Code,
    term: Term,
}

impl Code {
    pub fn real(&self, value: f64) -> Real<'_> {
        Real { code: self, term: Term::Number(value.to_bits()) }
    }

    /// A float that the kernel's frame defines.
    pub fn named_real(&self, name: &str) -> Real<'_> {
        Real::of_node(self, self.pure(Op::Name(name.into()), Kind::Real, &[]))
    }
}

impl<'c> Real<'c> {
    /// Its value, if that is known.
    pub(super) fn constant(self) -> Option<f64> {
        if let Term::Number(bits) = self.term { Some(f64::from_bits(bits)) } else { None }
    }

    fn is_negated(self) -> bool {
        matches!(self.term, Term::Negated(_)) || self.constant().is_some_and(|value| value < 0.0)
    }

    /// Its factors, if it is a product made since the last barrier.
    fn factors(self) -> Option<[Real<'c>; 2]> {
        let code = self.code;
        let [a, b] = code.inspect(self.term.node()?, |node| {
            let is_product = node.op == Op::Infix("*") && node.epoch == code.epoch();
            is_product.then(|| [0, 1].map(|index| Real { code, term: node.operands[index] }))
        })?;
        Some([if self.is_negated() { -a } else { a }, b])
    }

    fn apply(self, op: Op, others: &[Real<'c>]) -> Real<'c> {
        self.code.value(op, [self].iter().chain(others).map(|it| it.term).collect(), None)
    }
}

impl<'c> Flag<'c> {
    /// `a` where this holds, and `b` elsewhere.
    pub fn select(self, a: Real<'c>, b: Real<'c>) -> Real<'c> {
        match self.as_guard() {
            _ if self.is_never() => b,
            Some(id) if a.term != b.term => {
                a.code.value(Op::Select, vec![Term::Node(id), a.term, b.term], None)
            }
            _ => a,
        }
    }
}

impl<'c> Value<'c> for Real<'c> {
    const IS_PAIR: bool = false;

    fn term(self) -> Term {
        self.term
    }

    fn of_node(code: &'c Code, id: Id) -> Self {
        Real { code, term: Term::Node(id) }
    }
}

impl Neg for Real<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        let term = match self.term {
            Term::Node(id) => Term::Negated(id),
            Term::Negated(id) => Term::Node(id),
            Term::Number(bits) => Term::Number((0.0 - f64::from_bits(bits)).to_bits()),
            Term::Shifted(..) => unreachable!("a float is not an integer"),
        };
        Real { term, ..self }
    }
}

impl Add for Real<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        if other.constant() == Some(0.0) {
            return self;
        }
        if self.constant() == Some(0.0) {
            return other;
        }
        if let Some([a, b]) = other.factors() {
            return a.apply(Op::MulAdd, &[b, self]);
        }
        if let Some([a, b]) = self.factors() {
            return a.apply(Op::MulAdd, &[b, other]);
        }
        match (self.is_negated(), other.is_negated()) {
            (false, false) => self.apply(Op::Infix("+"), &[other]),
            (true, false) => other.apply(Op::Infix("-"), &[-self]),
            (_, true) => self.apply(Op::Infix("-"), &[-other]),
        }
    }
}

impl Sub for Real<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for Real<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        match (self.constant(), other.constant()) {
            (Some(a), Some(b)) => self.code.real(a * b),
            (Some(_), None) => other * self,
            (_, Some(0.0)) => other,
            (_, Some(1.0)) => self,
            _ if self.is_negated() => -(-self * other),
            _ if other.is_negated() => -(self * -other),
            _ => self.apply(Op::Infix("*"), &[other]),
        }
    }
}
