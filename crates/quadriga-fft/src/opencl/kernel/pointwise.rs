//! The steps that multiply or change each point by itself.

use quadriga_core::C64;

use super::{Group, Place};
use crate::Direction;
use crate::opencl::code::{Complex, Int};
use crate::opencl::plan::Step;
use crate::opencl::tables::{Table, fine_len};

/// How many consecutive twiddles share a coarser factor.
const RUN: usize = 4;

impl<'c> Group<'c> {
    pub(super) fn pointwise(
        &self,
        step: &Step,
        places: &[Place<'c>],
        values: Vec<Complex<'c>>,
    ) -> Vec<Complex<'c>> {
        let change = |(number, (&at, value)): (usize, (&Place<'c>, Complex<'c>))| match step {
            Step::Twiddle { weights, order, direction } => {
                let anchor = places[number - number % RUN];
                value
                    * self
                        .twiddle(self.line(at).weighted(weights), at, anchor, *order)
                        .towards(*direction)
            }
            Step::Multiply { table, at: numbering, direction } => {
                let index = self.index(at, numbering);
                let inside = self.place(at.line, index, self.code.flag(true), numbering.len);
                (value * self.factor(*table, inside.index, *direction))
                    .or(inside.is_busy, self.zero())
            }
            Step::Middle(numbering) => self.middle(at, numbering, value),
            Step::Transform(..) => unreachable!("a transform mixes points"),
        };
        places.iter().zip(values).enumerate().map(change).collect()
    }

    /// The root `rate` times a place's innermost digit. Looking each one up would scatter a warp's
    /// reads over the tables, so it is the product of three that many points share.
    fn twiddle(
        &self,
        rate: Int<'c>,
        at: Place<'c>,
        anchor: Place<'c>,
        order: usize,
    ) -> Complex<'c> {
        let sweep = &self.recipe.sweep;
        let [digit, anchor] =
            [at, anchor].map(|at| at.index.div_rem(sweep.digits[sweep.own.start]).1);
        let ((varying, offset), (_, anchor)) = (digit.split(), anchor.split());
        let root = |multiple: Int<'c>| self.root(rate * multiple, order);
        if anchor.range().0 < 0 || (offset - anchor).range().0 < 0 || varying.range().0 < 0 {
            return root(digit);
        }
        root(varying) * root(anchor) * root(offset - anchor)
    }

    /// A coarse root plus a small correction, which is nearly as exact as a table of them all.
    fn root(&self, exponent: Int<'c>, order: usize) -> Complex<'c> {
        if exponent.range() == (0, 0) {
            return self.code.complex(C64::ONE);
        }
        let (high, low) = exponent.div_rem(fine_len(order));
        let coarse = self.factor(Table::Coarse { order }, high, Direction::Forward);
        if low.range() == (0, 0) {
            return coarse;
        }
        coarse + coarse * self.factor(Table::Fine { order }, low, Direction::Forward)
    }
}
