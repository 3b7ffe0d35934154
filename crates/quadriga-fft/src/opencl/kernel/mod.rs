//! Generates the kernel of a recipe.
//!
//! A group holds some lines, spread over its items' registers. Each step asks for the points at the
//! *places* that suit it, and leaves its results at others. Points that an item holds already cost
//! nothing, the first come from the load formula, and the rest pass through local memory. So a
//! transform's last stage, a formula and the next transform's first stage meet in registers.

mod banks;
mod butterfly;
mod exchange;
mod pointwise;
mod ports;
mod primes;
mod real;
mod stockham;
mod text;

use std::cell::{Cell, RefCell};

use super::code::{Code, Complex, Flag, Int};
use super::geometry::{Demand, Geometry};
use super::method::Method;
use super::plan::Step;
use super::recipe::{Recipe, Role};
use super::tables::Table;
use super::tuning::Tuning;
use crate::{Direction, Form};

pub(super) const NAME: &str = "fourier_sweep";

/// A kernel's source, and what its launches need.
pub(super) struct Generated {
    pub text: String,
    pub geometry: Geometry,
    /// Its last parameters.
    pub tables: Vec<Table>,
}

pub(super) fn generate(recipe: &Recipe) -> Generated {
    let Recipe { sweep, tuning, .. } = recipe;
    let across = recipe.ports.iter().filter(|port| port.is_across).map(|port| port.ty.size()).min();
    let (precision, is_packed) = (recipe.precision, sweep.is_packed());
    let core = |&size: &usize| Method::core_len(if is_packed { size / 2 } else { size });
    let lens = &Vec::from_iter(sweep.digits[sweep.own.clone()].iter().rev().map(core));
    let is_twiddled = sweep.steps.iter().any(|step| matches!(step, Step::Twiddle { .. }));
    let is_packed = is_packed && !recipe.has_middle();
    let geometry =
        Geometry::choose(&Demand { precision, lens, across, is_packed, is_twiddled }, tuning);
    let code = Code::default();
    let group = Group {
        code: &code,
        recipe,
        tuning,
        geometry: &geometry,
        lens,
        item: code.named_int("item", geometry.group()),
        is_loaded: Cell::new(false),
        is_reversed: Cell::new(false),
        tile_len: Cell::new(0),
        tables: RefCell::default(),
    };
    group.sweep();
    let text = text::program(&group);
    let tables = group.tables.into_inner();
    Generated { text, geometry, tables }
}

/// A point of one of the group's lines, which depends on the item.
#[derive(Clone, Copy)]
struct Place<'c> {
    line: Int<'c>,
    /// Within the line, even for an idle item.
    index: Int<'c>,
    /// Where this fails, the item is idle and its value means nothing.
    is_busy: Flag<'c>,
}

/// What the items hold of their lines. Each point is in one busy place.
#[derive(Clone)]
struct Held<'c> {
    points: Vec<(Place<'c>, Complex<'c>)>,
    /// The length of a line.
    len: usize,
}

/// Gives the values at any places of a line.
type Supply<'s, 'c> = &'s dyn Fn(&[Place<'c>]) -> Vec<Complex<'c>>;

struct Group<'c> {
    code: &'c Code,
    recipe: &'c Recipe,
    tuning: &'c Tuning,
    geometry: &'c Geometry,
    /// The lengths that the stages work on, from the outermost axis of a line.
    lens: &'c [usize],
    item: Int<'c>,
    /// From then on, items are arranged to suit the store.
    is_loaded: Cell<bool>,
    /// Whether the next transform takes the radices backwards, and so starts where the last ended.
    is_reversed: Cell<bool>,
    /// The words of local memory that the exchanges so far need.
    tile_len: Cell<usize>,
    tables: RefCell<Vec<Table>>,
}

impl<'c> Group<'c> {
    fn sweep(&self) {
        let sweep = &self.recipe.sweep;
        let first = sweep.steps.iter().position(|step| matches!(step, Step::Transform(..)));
        let (early, rest) = sweep.steps.split_at(first.expect("a sweep transforms"));
        let load = |places: &[Place<'c>]| {
            let values = places.iter().map(|&place| self.load(place)).collect();
            self.is_loaded.set(true);
            early.iter().fold(values, |values, step| self.pointwise(step, places, values))
        };
        let mut held = self.is_staged(Role::Load).then(|| {
            let len = self.input_len(&rest[0]);
            Held::at(self.in_order(len), len, &load)
        });
        for step in rest {
            held = Some(match (step, &held) {
                (&Step::Transform(form, way), None) => self.transform(form, way, &load),
                (&Step::Transform(form, way), Some(held)) => {
                    self.transform(form, way, &|places| self.take(held, places, &[]))
                }
                (_, Some(held)) => held.map(|places, values| self.pointwise(step, places, values)),
                (_, None) => unreachable!("the first step is a transform"),
            });
        }
        let mut held = held.expect("a sweep transforms");
        // A sweep of one stage has had no exchange in which to turn.
        let is_turned = self.recipe.port(Role::Load).is_across != self.is_across();
        if self.is_staged(Role::Store) || is_turned && self.geometry.items == 1 {
            held = self.rearrange(&held, self.in_order(held.len));
        }
        self.store(&held);
    }

    /// How many complex points a line has before a transform.
    fn input_len(&self, step: &Step) -> usize {
        let sweep = &self.recipe.sweep;
        match step {
            Step::Transform(Form::ComplexToReal, _) => sweep.len() / 2 + 1,
            _ if sweep.is_packed() => sweep.len() / 2,
            _ => sweep.len(),
        }
    }

    fn transform(&self, form: Form, direction: Direction, supply: Supply<'_, 'c>) -> Held<'c> {
        let len = self.recipe.sweep.len();
        match form {
            Form::Complex => self.complex(len, direction, supply),
            Form::RealToComplex => self.real_to_complex(len, direction, supply),
            Form::ComplexToReal => self.complex_to_real(len, direction, supply),
        }
    }

    fn complex(&self, len: usize, direction: Direction, supply: Supply<'_, 'c>) -> Held<'c> {
        match Method::of(len) {
            Method::Direct => self.stockham(direction, supply),
            Method::Rader => self.rader(len, direction, supply),
            Method::Bluestein => self.bluestein(len, direction, supply),
        }
    }

    /// Whether too few items would touch neighbouring points, so that the whole group moves its
    /// lines as one run instead.
    fn is_staged(&self, role: Role) -> bool {
        let Geometry { radices, items, .. } = self.geometry;
        let run = match (role, self.lens, radices.last()) {
            // The last stage works within rows. Their runs lie close, so half the length will do.
            (Role::Store, [_, .., row], Some(radix)) if !self.recipe.has_middle() => {
                (2 * row / radix).min(*items)
            }
            _ => *items,
        };
        let bytes = run * self.recipe.precision.complex().size();
        !self.recipe.port(role).is_across && bytes < self.tuning.run_bytes
    }

    fn role(&self) -> Role {
        if self.is_loaded.get() { Role::Store } else { Role::Load }
    }

    fn is_across(&self) -> bool {
        self.recipe.port(self.role()).is_across
    }

    /// The item's share of the indices below `count` of its line.
    fn shared_out(&self, count: usize) -> Vec<Place<'c>> {
        let Geometry { items, lines, .. } = *self.geometry;
        let (high, low) = self.item.div_rem(if self.is_across() { lines } else { items });
        let (line, first) = if self.is_across() { (low, high) } else { (high, low) };
        let place = |skipped| self.place(line, first + skipped, self.code.flag(true), count);
        (0..count).step_by(items).map(place).collect()
    }

    /// The item's share of lines of `len` points, such that neighbouring items touch neighbouring
    /// memory.
    fn in_order(&self, len: usize) -> Vec<Place<'c>> {
        if !self.is_staged(self.role()) {
            return self.shared_out(len);
        }
        let count = self.geometry.lines * len;
        let place = |skipped| {
            let flat =
                self.place(self.code.int(0), self.item + skipped, self.code.flag(true), count);
            let (line, index) = flat.index.div_rem(len);
            Place { line, index, ..flat }
        };
        (0..count).step_by(self.geometry.group()).map(place).collect()
    }

    /// A place that is idle from the index `len` on.
    fn place(&self, line: Int<'c>, index: Int<'c>, is_busy: Flag<'c>, len: usize) -> Place<'c> {
        let is_busy = is_busy & index.is_below(self.code.int(len));
        Place { line, index: index.min(self.code.int(len - 1)), is_busy }
    }

    /// The points of `held` below the index `len`.
    fn cut(&self, held: Held<'c>, len: usize) -> Held<'c> {
        let cut =
            |(at, value): (Place<'c>, _)| (self.place(at.line, at.index, at.is_busy, len), value);
        let points = held.points.into_iter().map(cut).filter(|(at, _)| !at.is_busy.is_never());
        Held { points: points.collect(), len }
    }

    /// The point of `held` at `index`, in each place that might hold it.
    fn only(&self, held: &Held<'c>, index: usize) -> Vec<(Place<'c>, Complex<'c>)> {
        let there = |&(at, value): &(Place<'c>, _)| {
            let is_busy = at.is_busy & at.index.equals(index);
            (Place { index: self.code.int(index), is_busy, ..at }, value)
        };
        held.points.iter().map(there).filter(|(at, _)| !at.is_busy.is_never()).collect()
    }

    fn rearrange(&self, held: &Held<'c>, places: Vec<Place<'c>>) -> Held<'c> {
        Held::at(places, held.len, &|places| self.take(held, places, &[]))
    }

    /// The name of the parameter that holds a table.
    fn table(&self, table: Table) -> String {
        let mut tables = self.tables.borrow_mut();
        let index = tables.iter().position(|&known| known == table).unwrap_or_else(|| {
            tables.push(table);
            tables.len() - 1
        });
        text::table_name(index)
    }

    fn factor(&self, table: Table, index: Int<'c>, direction: Direction) -> Complex<'c> {
        self.code.read::<Complex<'c>>(&self.table(table), index).towards(direction)
    }

    fn zero(&self) -> Complex<'c> {
        self.code.real(0.0).into()
    }
}

impl<'c> Held<'c> {
    fn at(places: Vec<Place<'c>>, len: usize, supply: Supply<'_, 'c>) -> Held<'c> {
        let values = supply(&places);
        Held { points: places.into_iter().zip(values).collect(), len }
    }

    fn places(&self) -> Vec<Place<'c>> {
        self.points.iter().map(|point| point.0).collect()
    }

    fn map(&self, change: impl Fn(&[Place<'c>], Vec<Complex<'c>>) -> Vec<Complex<'c>>) -> Held<'c> {
        let values = || self.points.iter().map(|point| point.1).collect();
        Held::at(self.places(), self.len, &|places| change(places, values()))
    }

    fn map_each(&self, change: impl Fn(Place<'c>, Complex<'c>) -> Complex<'c>) -> Held<'c> {
        let points = self.points.iter().map(|&(place, value)| (place, change(place, value)));
        Held { points: points.collect(), len: self.len }
    }
}
