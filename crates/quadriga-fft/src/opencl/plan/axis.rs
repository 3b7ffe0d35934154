//! The sweeps that transform one axis.
//!
//! A length `n1 n2 n3` that no group can hold has indices of three digits, and each sweep turns one
//! digit `j` of the input into a digit `k` of the output, after a twiddle:
//!
//! ```text
//! input     j1 n2 n3 + j2 n3 + j3
//! sweep 1   k1 + j2 n1 + j3 n1 n2     moves the digits, so it is not in place
//! sweep 2   k1 + k2 n1 + j3 n1 n2
//! sweep 3   k1 + k2 n1 + k3 n1 n2
//! ```
//!
//! If the input is real, so is sweep 1, which keeps only `k1 <= n1 / 2`. The later sweeps then have
//! half as many lines, and the last one stores the upper half of its points conjugated, in the places
//! of the lines that were left out.

use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use crate::lengths::{LARGEST_RADIX, prime_factors};
use crate::opencl::method::{Method, chirp_len};
use crate::opencl::tables::Table;
use crate::{Direction, Form};

/// One number for each digit.
pub(in crate::opencl) type Digits = SmallVec<[usize; 3]>;

/// Where the points of a sweep lie along the axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::opencl) struct Numbering {
    /// A point's index is the sum of its digits times these.
    pub weights: Digits,
    /// From this index on, points are zero and are not kept.
    pub len: usize,
    /// If only the lower half of a real signal's spectrum is kept, the period modulo which the
    /// sweep has the lower half of the indices.
    pub mirror: Option<usize>,
}

impl Numbering {
    /// How many points lie in memory.
    pub fn kept(&self) -> usize {
        if self.mirror.is_some() { self.len / 2 + 1 } else { self.len }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::opencl) enum Step {
    /// Transforms each line.
    Transform(Form, Direction),
    /// Multiplies by a root of `order`: the innermost own digit, times the others with `weights`.
    Twiddle { weights: Digits, order: usize, direction: Direction },
    /// Multiplies by a table's entries.
    Multiply { table: Table, at: Numbering, direction: Direction },
    /// Applies the middle formula.
    Middle(Numbering),
}

/// One kernel's work: a trip through memory, which transforms one or more digits.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::opencl) struct Sweep {
    /// How many values each digit has.
    pub digits: Digits,
    /// The digits that run along a line, from the innermost. Each is of another axis.
    pub own: Range<usize>,
    pub from: Numbering,
    pub steps: Vec<Step>,
    pub to: Numbering,
}

impl Sweep {
    /// The length of a line.
    pub fn len(&self) -> usize {
        self.digits[self.own.clone()].iter().product()
    }

    /// Whether a line is an even number of reals, which are taken in pairs.
    pub fn is_packed(&self) -> bool {
        let is_real =
            |step: &Step| matches!(*step, Step::Transform(form, _) if form != Form::Complex);
        self.len().is_multiple_of(2) && self.steps.iter().any(is_real)
    }

    /// Whether each line is written where it was read, so that the sweep can work in place.
    pub fn keeps_places(&self) -> bool {
        let Sweep { from, to, .. } = self;
        self.digits.len() == 1 || from.weights == to.weights && from.mirror.or(to.mirror).is_none()
    }

    /// Its adjoint, which undoes it but for a scale.
    fn reversed(&self) -> Sweep {
        let reversed = |step: &Step| {
            let mut step = step.clone();
            if let Step::Transform(form @ Form::RealToComplex, _) = &mut step {
                *form = Form::ComplexToReal;
            }
            if let Step::Transform(_, direction)
            | Step::Twiddle { direction, .. }
            | Step::Multiply { direction, .. } = &mut step
            {
                *direction = direction.opposite();
            }
            step
        };
        let steps = self.steps.iter().rev().map(reversed).collect();
        Sweep { from: self.to.clone(), steps, to: self.from.clone(), ..self.clone() }
    }
}

/// The sweeps that undo these.
pub(super) fn reversed(sweeps: &[Sweep]) -> Vec<Sweep> {
    sweeps.iter().rev().map(Sweep::reversed).collect()
}

/// `sweeps`, then the step that `between` gives for their result, and then their reverse. The
/// sweeps on both sides of the step become one.
pub(super) fn there_and_back(
    mut sweeps: Vec<Sweep>,
    between: impl FnOnce(Numbering) -> Step,
) -> Vec<Sweep> {
    let mut back = reversed(&sweeps).into_iter();
    if let (Some(last), Some(first)) = (sweeps.last_mut(), back.next()) {
        last.steps.push(between(std::mem::replace(&mut last.to, first.to)));
        last.steps.extend(first.steps);
    }
    sweeps.extend(back);
    sweeps
}

/// The longest lines that a group can hold.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    /// When one sweep does the whole axis.
    pub whole: usize,
    /// When it has to go across lines.
    pub digit: usize,
}

/// The sweeps for an axis whose input is real or complex.
pub(super) fn sweeps(
    len: usize,
    is_real: bool,
    direction: Direction,
    room: Capacity,
) -> Vec<Sweep> {
    let digits = if is_held_whole(len, is_real, room) {
        Some(smallvec![len])
    } else {
        split(len, room.digit)
    };
    match digits {
        Some(digits) => by_digits(&digits, is_real, direction),
        None => by_chirp(len, is_real, direction, room),
    }
}

pub(super) fn is_held_whole(len: usize, is_real: bool, room: Capacity) -> bool {
    fits(if is_real && len.is_multiple_of(2) { len / 2 } else { len }, room.whole)
}

fn fits(len: usize, room: usize) -> bool {
    len <= LARGEST_RADIX || len <= room + 1 && Method::core_len(len) <= room
}

/// The fewest digits that fit, of about equal size, unless a prime factor is too large.
fn split(len: usize, room: usize) -> Option<Digits> {
    let primes = prime_factors(len);
    let deal = |count: usize| {
        let mut digits: Digits = smallvec![1; count];
        for prime in primes.iter().rev() {
            *digits.iter_mut().min().expect("there are digits") *= prime;
        }
        // An even first digit halves the arithmetic of a real transform.
        digits.sort_by_key(|&digit| (digit % 2, digit));
        digits
    };
    (2..=primes.len()).map(deal).find(|digits| digits.iter().all(|&digit| fits(digit, room)))
}

fn by_digits(sizes: &Digits, is_real: bool, direction: Direction) -> Vec<Sweep> {
    let ascending = |counts: &Digits| Numbering {
        weights: (0..counts.len()).map(|digit| counts[..digit].iter().product()).collect(),
        len: counts.iter().product(),
        mirror: None,
    };
    let mut counts = sizes.clone();
    if is_real {
        counts[0] = sizes[0] / 2 + 1;
    }
    let (natural, between) = (ascending(sizes), ascending(&counts));
    let weights = (1..=sizes.len()).map(|end| sizes[end..].iter().product()).collect();
    let form = if is_real { Form::RealToComplex } else { Form::Complex };
    let first = Sweep {
        digits: sizes.clone(),
        own: 0..1,
        from: Numbering { weights, ..natural.clone() },
        steps: vec![Step::Transform(form, direction)],
        to: between.clone(),
    };
    let later = (1..sizes.len()).map(|own| {
        let mut weights = natural.weights.clone();
        weights[own..].fill(0);
        let twiddle = Step::Twiddle { weights, order: sizes[..=own].iter().product(), direction };
        let to = match own + 1 == sizes.len() {
            true => Numbering { mirror: is_real.then_some(sizes[0]), ..natural.clone() },
            false => between.clone(),
        };
        let steps = vec![twiddle, Step::Transform(Form::Complex, direction)];
        Sweep { digits: counts.clone(), own: own..own + 1, from: between.clone(), steps, to }
    });
    std::iter::once(first).chain(later).collect()
}

/// Bluestein's convolution, spread over several sweeps.
fn by_chirp(len: usize, is_real: bool, direction: Direction, room: Capacity) -> Vec<Sweep> {
    let padded = chirp_len(len);
    let mut there = sweeps(padded, false, direction, room);
    there[0].from.len = len;
    let chirp =
        Step::Multiply { table: Table::Chirp { len }, at: there[0].from.clone(), direction };
    let table = Table::ChirpSpectrum { len, padded };
    let mut sweeps = there_and_back(there, |at| Step::Multiply { table, at, direction });
    sweeps[0].steps.insert(0, chirp.clone());
    let last = sweeps.last_mut().expect("there are sweeps");
    last.steps.push(chirp);
    last.to.mirror = is_real.then_some(1);
    sweeps
}
