//! Conditions, which the ranges of integers often settle in advance.

use std::ops::{BitAnd, BitOr};

use super::{Code, Id, Int, Kind, Op, Term};

#[derive(Clone, Copy)]
pub(in crate::opencl) struct Flag<'c> {
    code: &'c Code,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Known(bool),
    Node(Id),
}

impl Code {
    pub fn flag(&self, holds: bool) -> Flag<'_> {
        Flag { code: self, state: State::Known(holds) }
    }

    fn condition(&self, operator: &'static str, operands: [Term; 2]) -> Flag<'_> {
        Flag {
            code: self,
            state: State::Node(self.pure(Op::Infix(operator), Kind::Flag, &operands)),
        }
    }
}

impl<'c> Flag<'c> {
    pub fn is_always(self) -> bool {
        self.state == State::Known(true)
    }

    pub fn is_never(self) -> bool {
        self.state == State::Known(false)
    }

    /// Its node, unless it always holds.
    pub(super) fn as_guard(self) -> Option<Id> {
        match self.state {
            State::Known(true) => None,
            State::Known(false) => Some(self.code.pure(Op::Name("false".into()), Kind::Flag, &[])),
            State::Node(id) => Some(id),
        }
    }

    fn join(self, other: Flag<'c>, operator: &'static str, neutral: bool) -> Flag<'c> {
        match (self.state, other.state) {
            (State::Known(known), _) => {
                if known == neutral {
                    other
                } else {
                    self
                }
            }
            (_, State::Known(known)) => {
                if known == neutral {
                    self
                } else {
                    other
                }
            }
            (State::Node(a), State::Node(b)) if a == b => self,
            (State::Node(a), State::Node(b)) => {
                self.code.condition(operator, [a, b].map(Term::Node))
            }
        }
    }
}

impl<'c> Int<'c> {
    pub fn is_below(self, other: Int<'c>) -> Flag<'c> {
        match (self - other).range() {
            (_, ..0) => self.code.flag(true),
            (0.., _) => self.code.flag(false),
            _ => self.code.condition("<", [self.term(), other.term()]),
        }
    }

    pub fn equals(self, value: usize) -> Flag<'c> {
        let other = self.code.int(value);
        match (self - other).range() {
            (0, 0) => self.code.flag(true),
            (_, ..0) | (1.., _) => self.code.flag(false),
            _ => self.code.condition("==", [self.term(), other.term()]),
        }
    }
}

impl PartialEq for Flag<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.state == other.state
    }
}

impl BitAnd for Flag<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.join(other, "&", true)
    }
}

impl BitOr for Flag<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.join(other, "|", false)
    }
}
