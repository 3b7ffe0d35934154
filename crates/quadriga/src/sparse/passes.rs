//! The steps that a [`Batch`] offers, with their operands by name. [`Action`] defines each.
//!
//! A vector that a step writes is none of its other operands, unless the method says so. Vectors of
//! the wrong length are a panic.

use quadriga_runtime::erased::Use;
use quadriga_sparse::steps::layout::Outline;
use quadriga_sparse::steps::state::{LOGGED, SLOTS, column_at};
use quadriga_sparse::steps::{Action, BLOCK, Factors};

use super::batch::{Batch, Share, Sums, read, rows, summed, whole, written};
use super::columns::Columns;
use super::stored::{Source, Stored};
use crate::Result;

/// What becomes of a result `t`: `y = alpha * scale * (t - minus) + beta * plus + gamma * y`.
#[derive(Clone, Copy)]
pub(crate) struct Ending<'a> {
    pub alpha: f64,
    pub minus: Option<&'a Columns>,
    pub scale: Option<&'a Columns>,
    /// With beta.
    pub plus: Option<(f64, &'a Columns)>,
    /// If it is 0, `y` is not read.
    pub gamma: f64,
    pub dots: Option<Dots<'a>>,
}

/// Leaves ⟨left, y⟩ in `sums`, and ⟨y, y⟩ if `squares`.
#[derive(Clone, Copy)]
pub(crate) struct Dots<'a> {
    pub left: &'a Columns,
    pub squares: bool,
    pub sums: &'a Sums,
}

impl<'a> Ending<'a> {
    /// y = t.
    pub const PLAIN: Ending<'static> =
        Ending { alpha: 1.0, minus: None, scale: None, plus: None, gamma: 0.0, dots: None };

    pub fn times(alpha: f64) -> Self {
        Ending { alpha, ..Ending::PLAIN }
    }

    pub fn changes_result(&self) -> bool {
        let has_vector = self.minus.is_some() || self.scale.is_some() || self.plus.is_some();
        has_vector || self.alpha != 1.0 || self.gamma != 0.0
    }

    fn factors(&self) -> Factors {
        let (beta, squares) =
            (self.plus.map_or(0.0, |plus| plus.0), self.dots.is_some_and(|d| d.squares));
        Factors { alpha: self.alpha, beta, gamma: self.gamma, squares }
    }

    fn operands(&self, [x, y]: [Share<'a>; 2], guard: Option<&'a Columns>) -> [Share<'a>; 8] {
        let (plus, left) = (self.plus.map(|plus| plus.1), self.dots.map(|dots| dots.left));
        let sums = summed(self.dots.map(|dots| dots.sums));
        [x, y, read(self.minus), read(self.scale), read(plus), read(left), sums, whole(guard)]
    }

    fn target(&self, y: &'a Columns) -> Share<'a> {
        rows(y, if self.gamma == 0.0 { Use::Write } else { Use::ReadWrite })
    }
}

/// to = from − α along, or without `along`, to = factor from. `to` may be `from`.
pub(super) struct Advance<'a> {
    pub to: &'a Columns,
    pub from: &'a Columns,
    pub along: Along<'a>,
    pub left: Option<&'a Columns>,
    pub scale: Option<&'a Columns>,
    pub weights: Option<&'a Columns>,
    pub sums: Option<&'a Sums>,
}

#[derive(Clone, Copy)]
pub(super) enum Along<'a> {
    Alpha(&'a Columns),
    Omega(&'a Columns),
    Factor(f64),
}

/// d += α first + ω second, and then p = scale z + β (p − ω v). `first` may be `p`.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub p: &'a Columns,
    pub z: &'a Columns,
    pub scale: Option<&'a Columns>,
    pub d: &'a Columns,
    pub best: &'a Columns,
    /// `None` starts `d` and `p`.
    pub first: Option<&'a Columns>,
    pub second_and_v: Option<[&'a Columns; 2]>,
}

/// What [`Batch::orthogonalise`] does with `w`.
#[derive(Clone, Copy)]
pub(super) enum Projection<'a> {
    /// Subtracts a combination of the basis, if there is one, and leaves the sums.
    Measure { less: Option<&'a Columns>, weights: Option<&'a Columns>, sums: &'a Sums },
    /// Subtracts one, and multiplies by α.
    Normalise(&'a Columns),
    /// Overwrites it with minus one.
    Negated(&'a Columns),
}

impl Batch {
    /// t = A x, for each column of `x` and `y`. Only one column may have vectors in its ending.
    pub(crate) fn product(
        &mut self,
        a: &Stored,
        x: &Columns,
        y: &Columns,
        ending: Ending<'_>,
    ) -> Result<()> {
        assert_eq!((x.len(), y.len(), x.count()), (a.cols, a.rows(), y.count()));
        self.adopt(&a.cut);
        if let Some(dots) = ending.dots
            && a.parts.iter().any(|part| part.outline != Outline::Sliced)
        {
            self.product(a, x, y, Ending { dots: None, ..ending })?;
            return self.dots(y, dots);
        }
        let is_gathered = a.parts.iter().any(|part| matches!(part.source, Source::Gathered(..)));
        if x.count() > 1 && (is_gathered || a.bytes() + x.bytes() + y.bytes() > self.site().room())
        {
            return (0..x.count())
                .try_for_each(|col| self.product(a, &x.column(col), &y.column(col), ending));
        }
        let guard = self.state.clone();
        for (part, place) in a.parts.iter().zip(a.cut.parts()) {
            let source = self.fetch(&part.source, x)?;
            let ends = [whole(Some(&source).filter(|source| source.len() > 0)), ending.target(y)];
            let layout = [whole(&part.values), whole(&part.indices)];
            let operands = [&ending.operands(ends, guard.as_ref())[..], &layout].concat();
            let action = Action::Product(part.outline, ending.factors());
            // SAFETY: the part was laid out for these rows and this source.
            unsafe { self.step(place, a.parts.len() == 1, action, &operands) }?;
        }
        Ok(())
    }

    /// The halo exchange of one part.
    fn fetch(&mut self, source: &Source, x: &Columns) -> Result<Columns> {
        let (len, parcels) = match source {
            Source::Window(window) => return Ok(x.rows(window.clone())),
            Source::Gathered(len, parcels) => (*len, parcels),
        };
        // Not a temporary: another part of the same length would then wait for this one.
        let packed = self.site().fresh(self.kind(), len, 1);
        for parcel in parcels {
            let (from, to) = (x.rows(parcel.from.clone()), packed.rows(parcel.to.clone()));
            let operands = [whole(&from), written(&to), whole(&parcel.indices)];
            // SAFETY: the parcel has an index into `from` for each row of `to`.
            unsafe { self.step(&(0..to.len(), parcel.class), false, Action::Gather, &operands) }?;
        }
        Ok(packed)
    }

    /// t = x. `y` may be `x`.
    pub(crate) fn combine(&mut self, x: &Columns, y: &Columns, ending: Ending<'_>) -> Result<()> {
        let ends = if x.is(y) {
            [Share::Absent, rows(y, Use::ReadWrite)]
        } else {
            [read(x), ending.target(y)]
        };
        let guard = self.state.clone();
        // SAFETY: these are the action's operands.
        unsafe {
            self.pass(
                y.len(),
                Action::Combine(ending.factors()),
                &ending.operands(ends, guard.as_ref()),
            )
        }
    }

    pub(crate) fn dots(&mut self, y: &Columns, dots: Dots<'_>) -> Result<()> {
        let (ending, guard) = (Ending { dots: Some(dots), ..Ending::PLAIN }, self.state.clone());
        let operands = ending.operands([read(y), Share::Absent], guard.as_ref());
        // SAFETY: these are the action's operands.
        unsafe { self.pass(y.len(), Action::Combine(ending.factors()), &operands) }
    }

    pub(super) fn advance(&mut self, step: Advance<'_>) -> Result<()> {
        let Advance { to, from, along, left, scale, weights, sums } = step;
        let (along, by_omega, factor) = match along {
            Along::Alpha(along) => (Some(along), false, 0.0),
            Along::Omega(along) => (Some(along), true, 0.0),
            Along::Factor(factor) => (None, false, factor),
        };
        let from = Some(from).filter(|from| !from.is(to));
        let target = rows(to, if from.is_some() { Use::Write } else { Use::ReadWrite });
        let operands =
            [target, read(from), read(along), read(left), read(scale), read(weights), summed(sums)];
        // SAFETY: these are the action's operands.
        unsafe {
            self.decided_pass(
                to.len(),
                |decision| Action::Advance { decision, by_omega, factor },
                &operands,
            )
        }
    }

    pub(super) fn turn(&mut self, step: Turn<'_>) -> Result<()> {
        let Turn { p, z, scale, d, best, first, second_and_v } = step;
        let is_first = first.is_none();
        let [direction, d, best] =
            [p, d, best].map(|kept| rows(kept, if is_first { Use::Write } else { Use::ReadWrite }));
        let first = read(first.filter(|first| !first.is(p)));
        let [second, v] = second_and_v.map_or([Share::Absent; 2], |both| both.map(read));
        let operands = [direction, read(z), read(scale), d, best, first, second, v];
        // SAFETY: these are the action's operands.
        unsafe {
            self.decided_pass(p.len(), |decision| Action::Turn { decision, is_first }, &operands)
        }
    }

    /// Whether a launch costs a pass with `a` more than its bytes do, and [`iterate`](Self::iterate)
    /// can take its place.
    pub(super) fn can_iterate(&self, a: &Stored) -> bool {
        let bytes = a.bytes() + (8 * a.rows() * self.kind().bytes()) as u64;
        let is_whole = matches!(&a.parts[..], [only] if only.outline == Outline::Sliced);
        let is_small = a.is_small() && a.rows() <= BLOCK * BLOCK && bytes <= self.site().room();
        is_whole && is_small && self.site().is_on_devices()
    }

    /// An iteration of CG for each entry of `log`, from the residual `turn.z` and the direction `turn.p`.
    pub(super) fn iterate(
        &mut self,
        a: &Stored,
        (turn, weights): (Turn<'_>, Option<&Columns>),
        target: f64,
        log: &Columns,
    ) -> Result<()> {
        let (state, len) = (self.state.clone().expect("the solver has begun"), turn.p.len());
        assert!(self.can_iterate(a) && (a.rows(), a.cols) == (len, len));
        let (halfway, q) = (self.temporary(SLOTS), self.temporary(len));
        let [curvatures, norms] = [(); 2].map(|()| self.sums(len, 2));
        let [p, r, d, best] =
            [turn.p, turn.z, turn.d, turn.best].map(|kept| rows(kept, Use::ReadWrite));
        let scalars = [
            Share::Whole(&state, Use::ReadWrite),
            written(&halfway),
            Share::Sums(&curvatures),
            Share::Sums(&norms),
            written(log),
        ];
        let vectors = [p, r, rows(&q, Use::Write), d, best, read(turn.scale), read(weights)];
        let layout = [whole(&a.parts[0].values), whole(&a.parts[0].indices)];
        let (operands, place) = ([&scalars[..], &vectors, &layout].concat(), &a.cut.parts()[0]);
        // SAFETY: these are the action's operands, and the one part has all their rows.
        unsafe { self.step(place, true, Action::Iterate { target }, &operands) }
    }

    pub(super) fn orthogonalise(
        &mut self,
        basis: &Columns,
        w: &Columns,
        how: Projection<'_>,
    ) -> Result<()> {
        let (less, weights, sums, access) = match how {
            Projection::Measure { less, weights, sums } => {
                (less, weights, Some(sums), Use::ReadWrite)
            }
            Projection::Normalise(less) => (Some(less), None, None, Use::ReadWrite),
            Projection::Negated(less) => (Some(less), None, None, Use::Write),
        };
        let (normalises, guard) = (matches!(how, Projection::Normalise(_)), self.state.clone());
        assert!(
            less.is_none_or(|less| less.len() >= basis.count()) && (guard.is_some() || !normalises)
        );
        assert!(sums.is_none_or(|sums| sums.width == basis.count() + 1));
        let operands = [
            read(basis),
            rows(w, access),
            whole(less),
            read(weights),
            summed(sums),
            whole(guard.as_ref()),
        ];
        let action = Action::Orthogonalise { is_fresh: access == Use::Write, normalises };
        // SAFETY: these are the action's operands, and their lengths were just checked.
        unsafe { self.pass(w.len(), action, &operands) }
    }

    /// Adds a column to `triangle` from the totals of two projections, and takes the state on.
    pub(super) fn rotate(
        &mut self,
        [first, second]: [&Columns; 2],
        triangle: &Columns,
        target: f64,
        log: &Columns,
    ) -> Result<()> {
        let column = first.len() - 2;
        assert!(
            second.len() == first.len()
                && triangle.len() >= column_at(column + 1)
                && log.len() == LOGGED
        );
        let after = self.temporary(SLOTS);
        let before = self.state.replace(after.clone());
        let triangle =
            Share::Whole(triangle, if column == 0 { Use::Write } else { Use::ReadWrite });
        let operands = [
            whole(before.as_ref()),
            written(&after),
            whole(first),
            whole(second),
            triangle,
            written(log),
        ];
        // SAFETY: these are the action's operands, and their lengths were just checked.
        unsafe { self.small_step(1, Action::Rotate { column, target }, &operands) }
    }

    /// y = max(1, factor |x|).
    pub(super) fn weigh(&mut self, factor: f64, x: &Columns, y: &Columns) -> Result<()> {
        // SAFETY: these are the action's operands.
        unsafe { self.pass(y.len(), Action::Weigh(factor), &[read(x), rows(y, Use::Write)]) }
    }

    /// Waits for ‖x‖ and ‖weights x‖, which neither overflow nor underflow on the way.
    pub(crate) fn norms(&mut self, x: &Columns, weights: Option<&Columns>) -> Result<[f64; 2]> {
        let mut measure = |weights: Option<&Columns>| {
            let sums = self.sums(x.len(), 3);
            // SAFETY: these are the action's operands.
            unsafe {
                self.pass(x.len(), Action::Measure, &[read(x), read(weights), Share::Sums(&sums)])
            }?;
            self.fold(&sums, BLOCK)
        };
        let (plain, weighted) =
            (measure(None)?, weights.map(|weights| measure(Some(weights))).transpose()?);
        self.flush()?;
        let [_, up, down] = self.kind().ranges();
        let norm = |sums: &Columns| -> Result<f64> {
            let sums = sums.read()?;
            let root = |range: usize| {
                sums[range..].iter().step_by(3).map(|sum| sum.re).sum::<f64>().sqrt()
            };
            Ok((root(0) / up).hypot(root(1)).hypot(root(2) / down))
        };
        let plain = norm(&plain)?;
        Ok([plain, weighted.as_ref().map_or(Ok(plain), norm)?])
    }
}
