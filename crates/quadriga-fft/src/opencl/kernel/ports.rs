//! Finds where a place lies in the arrays, and calls the formulas there.

use super::{Group, Held, Place};
use crate::opencl::code::{Complex, Flag, Int, NARROW_LIMIT, Real, Term, Value};
use crate::opencl::parameters::Parameter;
use crate::opencl::plan::Numbering;
use crate::opencl::recipe::{Counter, Role};

/// One of the sweep's lines.
pub(super) struct Line<'c> {
    /// The last group may have too few lines, and repeats the last one.
    exists: Flag<'c>,
    /// The sweep's own digits are zero.
    digits: Vec<Int<'c>>,
    batches: Vec<Int<'c>>,
}

impl<'c> Line<'c> {
    pub fn weighted(&self, weights: &[usize]) -> Int<'c> {
        let terms = self.digits.iter().zip(weights).map(|(&digit, &weight)| digit * weight);
        terms.reduce(|sum, term| sum + term).expect("a sweep has a digit")
    }
}

/// Where a point of a spectrum is kept.
struct Site<'c> {
    index: Int<'c>,
    exists: Flag<'c>,
    /// Whether it is the conjugate of what is kept.
    is_reflected: Flag<'c>,
    /// Whether it is its own reflection.
    is_real: Flag<'c>,
    /// Whether no other point of the sweep should write there instead.
    is_writer: Flag<'c>,
}

impl<'c> Group<'c> {
    pub(super) fn line(&self, at: Place<'c>) -> Line<'c> {
        let (code, recipe, per_group) = (self.code, self.recipe, self.geometry.lines);
        let bound = self.count_bound();
        let number = code.named_int("group", bound / per_group) * per_group + at.line;
        let last = code.named_int("(lines - 1)", bound);
        let (exists, mut rest) = match per_group {
            1 => (code.flag(true), number),
            _ => (number.is_below(last + 1), number.min(last)),
        };
        let mut line =
            Line { exists, digits: vec![code.int(0); recipe.sweep.digits.len()], batches: vec![] };
        for (place, counter) in recipe.counters.iter().enumerate() {
            match *counter {
                Counter::Digit(digit) => {
                    (rest, line.digits[digit]) = rest.div_rem(recipe.sweep.digits[digit])
                }
                Counter::Batch if place + 1 == recipe.counters.len() => line.batches.push(rest),
                Counter::Batch => {
                    let length = Parameter::Length(line.batches.len()).name();
                    line.batches.push(code.int_call(&format!("inside({length}, "), rest, bound));
                    rest = code.int_call(&format!("outside({length}, "), rest, bound);
                }
            }
        }
        line
    }

    /// A place's index along the whole axis.
    pub(super) fn index(&self, at: Place<'c>, numbering: &Numbering) -> Int<'c> {
        let (sweep, mut line, mut rest) = (&self.recipe.sweep, self.line(at), at.index);
        for digit in sweep.own.start..sweep.own.end - 1 {
            (rest, line.digits[digit]) = rest.div_rem(sweep.digits[digit]);
        }
        line.digits[sweep.own.end - 1] = rest;
        line.weighted(&numbering.weights)
    }

    pub(super) fn load(&self, at: Place<'c>) -> Complex<'c> {
        let numbering = &self.recipe.sweep.from;
        let port = self.recipe.port(Role::Load);
        if port.ty.is_complex() {
            let site = self.site(Role::Load, at, numbering);
            return site.unfold(self.read::<Complex<'c>>(at, &site));
        }
        let real = |at| self.read::<Real<'c>>(at, &self.site(Role::Load, at, numbering));
        match self.pair(at) {
            Some([even, _]) if port.is_paired => {
                self.read(even, &self.site(Role::Load, even, numbering))
            }
            Some([even, odd]) => Complex { re: real(even), im: real(odd) },
            None => real(at).into(),
        }
    }

    pub(super) fn middle(
        &self,
        at: Place<'c>,
        numbering: &Numbering,
        value: Complex<'c>,
    ) -> Complex<'c> {
        let site = self.site(Role::Middle, at, numbering);
        let operands = self.operands(at, &site, Some(site.unfold(value).term()));
        site.unfold(self.code.call("middle(ARGUMENTS, ", operands, self.may_read(at, &site)))
    }

    pub(super) fn store(&self, held: &Held<'c>) {
        let (recipe, port) = (self.recipe, self.recipe.port(Role::Store));
        let scale = recipe.is_scaled.then(|| self.code.named_real("scale"));
        // All the calls are prepared first, so that those with one guard can share a block.
        let mut calls = Vec::new();
        for &(at, value) in &held.points {
            let value = scale.map_or(value, |scale| value.scale(scale));
            let mut prepare = |at: Place<'c>, value: &dyn Fn(&Site<'c>) -> Term| {
                let site = self.site(Role::Store, at, &recipe.sweep.to);
                let guard = at.is_busy & self.line(at).exists & site.exists & site.is_writer;
                calls.push((self.operands(at, &site, Some(value(&site))), guard));
            };
            match self.pair(at) {
                _ if port.ty.is_complex() => prepare(at, &|site| site.unfold(value).term()),
                Some([even, _]) if port.is_paired => prepare(even, &|_| value.term()),
                Some([even, odd]) => {
                    prepare(even, &|_| value.re.term());
                    prepare(odd, &|_| value.im.term());
                }
                None => prepare(at, &|_| value.re.term()),
            }
        }
        for (operands, guard) in calls {
            self.code.perform("store(ARGUMENTS, ", operands, guard);
        }
    }

    /// What no count of the kernel reaches.
    fn count_bound(&self) -> usize {
        if self.recipe.is_wide { 1 << 60 } else { NARROW_LIMIT as usize }
    }

    /// The two reals of a place, if the sweep takes reals in pairs.
    fn pair(&self, at: Place<'c>) -> Option<[Place<'c>; 2]> {
        let real = |part| Place { index: at.index * 2 + part, ..at };
        self.recipe.sweep.is_packed().then(|| [real(0), real(1)])
    }

    fn site(&self, role: Role, at: Place<'c>, numbering: &Numbering) -> Site<'c> {
        let (code, index, len) = (self.code, self.index(at, numbering), numbering.len);
        let (exists, never) = (index.is_below(code.int(len)), code.flag(false));
        let mut site =
            Site { index, exists, is_reflected: never, is_real: never, is_writer: exists };
        if let Some(period) = numbering.mirror {
            let (phase, index) = (index.div_rem(period).1, index.min(code.int(len)));
            // The lines at the two ends of the half period are their own reflections.
            let stands_in = code.int(0).is_below(phase) & (phase * 2).is_below(code.int(period));
            site.index = index.min(code.int(len) - index);
            site.is_reflected = code.int(len / 2).is_below(index);
            site.is_real = index.equals(0) | (index * 2).equals(len);
            site.is_writer = index.is_below(code.int(len / 2 + 1)) | stands_in;
        }
        if self.recipe.port(role).is_bounded {
            let bound = code.named_int(&Parameter::Bound(role).name(), numbering.kept());
            site.exists = site.exists & site.index.is_below(bound);
        }
        site
    }

    fn read<V: Value<'c> + From<Real<'c>>>(&self, at: Place<'c>, site: &Site<'c>) -> V {
        if site.exists.is_never() {
            return self.code.real(0.0).into();
        }
        self.code.call("load(ARGUMENTS, ", self.operands(at, site, None), self.may_read(at, site))
    }

    /// With one item to a line there may be no barrier, so an item that repeated the last line could
    /// read what another writes.
    fn may_read(&self, at: Place<'c>, site: &Site<'c>) -> Flag<'c> {
        if self.geometry.items == 1 { site.exists & self.line(at).exists } else { site.exists }
    }

    fn operands(&self, at: Place<'c>, site: &Site<'c>, value: Option<Term>) -> Vec<Term> {
        let (varying, constant) = site.index.split();
        let indices = self.line(at).batches.into_iter().chain([varying, constant]);
        indices.map(Int::term).chain(value).collect()
    }
}

impl<'c> Site<'c> {
    /// Turns what is kept into the point's value, or the reverse.
    fn unfold(&self, value: Complex<'c>) -> Complex<'c> {
        value.conj_if(self.is_reflected).real_if(self.is_real)
    }
}
