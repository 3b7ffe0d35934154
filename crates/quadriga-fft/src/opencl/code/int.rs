//! Integers, as linear forms over nodes with known ranges.
//!
//! The constant is kept apart, so the addresses of one item's points share their arithmetic and
//! differ by an immediate offset.

use std::ops::{Add, Mul, Sub};

use super::{Code, Id, Kind, Node, Op, Term};

/// Integers up to this magnitude have 32 bits. The sum of two still fits.
pub(in crate::opencl) const NARROW_LIMIT: i64 = (1 << 30) - 1;

#[derive(Clone, Copy)]
pub(in crate::opencl) struct Int<'c> {
    pub(super) code: &'c Code,
    node: Option<Id>,
    constant: i64,
}

/// Nodes that are not sums, each with its coefficient. All such nodes range from zero.
type Terms = Vec<(Id, i64)>;

impl Code {
    pub fn int(&self, value: usize) -> Int<'_> {
        Int { code: self, node: None, constant: value as i64 }
    }

    /// An integer below `bound` that the kernel's frame defines.
    pub fn named_int(&self, name: &str, bound: usize) -> Int<'_> {
        self.atom(Op::Name(name.into()), &[], bound as i64 - 1)
    }

    /// An integer below `bound`, from a function. `head` ends where `operand` begins.
    pub fn int_call<'c>(&'c self, head: &str, operand: Int<'c>, bound: usize) -> Int<'c> {
        self.atom(Op::Call(head.into()), &[operand.term()], bound as i64 - 1)
    }

    /// An element of an array of integers below `bound`.
    pub fn look_up<'c>(&'c self, array: &str, index: Int<'c>, bound: usize) -> Int<'c> {
        let (op, kind) = (Op::Element(array.into()), Kind::Int { low: 0, high: bound as i64 - 1 });
        let node =
            Node { op, kind, operands: vec![index.term()], guard: None, epoch: self.epoch() };
        Int { code: self, node: Some(self.intern(node)), constant: 0 }
    }

    fn atom(&self, op: Op, operands: &[Term], high: i64) -> Int<'_> {
        let node = (high > 0).then(|| self.pure(op, Kind::Int { low: 0, high }, operands));
        Int { code: self, node, constant: 0 }
    }

    fn linear(&self, mut terms: Terms, constant: i64) -> Int<'_> {
        terms.sort_unstable();
        terms.dedup_by(|later, kept| {
            kept.1 += if later.0 == kept.0 { later.1 } else { 0 };
            later.0 == kept.0
        });
        terms.retain(|term| term.1 != 0);
        let node = match terms[..] {
            [] => None,
            [(id, 1)] => Some(id),
            _ => {
                let (low, high) = self.reach(&terms);
                let (operands, factors): (Vec<_>, _) =
                    terms.iter().map(|&(id, factor)| (Term::Node(id), factor)).unzip();
                Some(self.pure(Op::Sum(factors), Kind::Int { low, high }, &operands))
            }
        };
        Int { code: self, node, constant }
    }

    fn reach(&self, terms: &[(Id, i64)]) -> (i64, i64) {
        terms.iter().fold((0, 0), |(low, high), &(id, factor)| {
            let end = self.range_of(id).1 * factor;
            (low + end.min(0), high + end.max(0))
        })
    }

    pub(super) fn range_of(&self, id: Id) -> (i64, i64) {
        self.inspect(id, |node| match node.kind {
            Kind::Int { low, high } => (low, high),
            _ => (0, 0),
        })
    }

    fn evaluate(&self, term: Term, given: (Option<Id>, i64)) -> Option<i64> {
        let constant = if let Term::Shifted(_, constant) = term { constant } else { 0 };
        let Some(id) = term.node() else { return Some(constant) };
        let value = self.inspect(id, |node| {
            let operand = |index: usize| self.evaluate(node.operands[index], given);
            match &node.op {
                _ if given.0 == Some(id) => Some(given.1),
                Op::Sum(factors) => (0..).zip(factors).map(|(at, f)| Some(operand(at)? * f)).sum(),
                Op::Quotient(divisor) => Some(operand(0)? / divisor),
                Op::Remainder(divisor) => Some(operand(0)? % divisor),
                Op::Min => Some(operand(0)?.min(operand(1)?)),
                _ => None,
            }
        });
        Some(value? + constant)
    }
}

impl<'c> Int<'c> {
    pub fn term(self) -> Term {
        Term::Shifted(self.node, self.constant)
    }

    /// The part that varies, and the constant.
    pub fn split(self) -> (Int<'c>, Int<'c>) {
        (Int { constant: 0, ..self }, Int { node: None, ..self })
    }

    /// Its lowest and highest possible values.
    pub fn range(self) -> (i64, i64) {
        let (low, high) = self.node.map_or((0, 0), |id| self.code.range_of(id));
        (low + self.constant, high + self.constant)
    }

    /// Its value where the named integer `variable` has `value`, if nothing else matters.
    pub fn evaluate(self, variable: Int<'c>, value: usize) -> Option<i64> {
        self.code.evaluate(self.term(), (variable.node, value as i64))
    }

    /// The smaller of two integers, neither of which is negative.
    pub fn min(self, other: Int<'c>) -> Int<'c> {
        match (self - other).range() {
            (_, ..=0) => self,
            (0.., _) => other,
            _ => {
                let high = self.range().1.min(other.range().1);
                self.code.atom(Op::Min, &[self.term(), other.term()], high)
            }
        }
    }

    /// The quotient and the remainder of an integer that is not negative.
    pub fn div_rem(self, divisor: usize) -> (Int<'c>, Int<'c>) {
        let (code, by) = (self.code, divisor as i64);
        if self.range().0 >= 0 && self.range().1 < by {
            return (code.int(0), self);
        }
        let (whole, rest) = self.separate(by);
        let (whole, rest) = if rest.range().0 < 0 { (code.int(0), self) } else { (whole, rest) };
        if rest.range().1 < by {
            return (whole, rest);
        }
        // Terms that stay below a factor of the divisor cannot change the quotient.
        for (_, factor) in rest.terms().into_iter().filter(|term| term.1 > 1 && by % term.1 == 0) {
            let (coarse, fine) = rest.separate(factor);
            if factor < by && fine.range().0 >= 0 && fine.range().1 < factor {
                let (quotient, remainder) = coarse.div_rem((by / factor) as usize);
                return (whole + quotient, remainder * factor as usize + fine);
            }
        }
        let quotient = code.atom(Op::Quotient(by), &[rest.term()], rest.range().1 / by);
        (whole + quotient, code.atom(Op::Remainder(by), &[rest.term()], by - 1))
    }

    /// `a` and `b` such that this is `a * factor + b`, with as much as possible in `a`.
    fn separate(self, factor: i64) -> (Int<'c>, Int<'c>) {
        let (multiples, rest): (Terms, _) = self.terms().iter().partition(|it| it.1 % factor == 0);
        let divided = multiples.into_iter().map(|(id, multiple)| (id, multiple / factor)).collect();
        (
            self.code.linear(divided, self.constant.div_euclid(factor)),
            self.code.linear(rest, self.constant.rem_euclid(factor)),
        )
    }

    fn terms(self) -> Terms {
        let Some(id) = self.node else { return Terms::new() };
        self.code.inspect(id, |node| match &node.op {
            Op::Sum(factors) => {
                node.operands.iter().filter_map(|it| it.node()).zip(factors.clone()).collect()
            }
            _ => vec![(id, 1)],
        })
    }

    fn times(self, by: i64) -> Int<'c> {
        let terms = self.terms().into_iter().map(|(id, factor)| (id, factor * by)).collect();
        self.code.linear(terms, self.constant * by)
    }
}

impl PartialEq for Int<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.term() == other.term()
    }
}

impl Add for Int<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let constant = self.constant + other.constant;
        if self.node.is_none() || other.node.is_none() {
            return Int { node: self.node.or(other.node), constant, ..self };
        }
        self.code.linear([self.terms(), other.terms()].concat(), constant)
    }
}

impl Add<usize> for Int<'_> {
    type Output = Self;

    fn add(self, other: usize) -> Self {
        Int { constant: self.constant + other as i64, ..self }
    }
}

impl Sub for Int<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(other.times(-1))
    }
}

impl Mul<usize> for Int<'_> {
    type Output = Self;

    fn mul(self, other: usize) -> Self {
        self.times(other as i64)
    }
}

/// Of integers that are not negative.
impl Mul for Int<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        match (self.node, other.node) {
            (None, _) => other.times(self.constant),
            (_, None) => self.times(other.constant),
            _ => {
                let high = self.range().1 * other.range().1;
                self.code.atom(Op::Infix("*"), &[self.term(), other.term()], high)
            }
        }
    }
}
