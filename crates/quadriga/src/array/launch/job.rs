//! A pass over stores, before it is cut into tasks.

use std::ops::Range;
use std::sync::Arc;

use quadriga_fusion::{Builder, Ending, Formula, Layout, Literal, Type};

use crate::array::graph::Origin;
use crate::array::store::{Store, overlap};
use crate::array::view::{Lengths, View, count};

/// Where the points of a job lie in a store.
#[derive(Clone)]
pub struct Placed {
    pub store: Arc<Store>,
    pub layout: Layout,
}

impl Placed {
    /// The start of `store` as an array of `shape`.
    pub fn whole(store: Arc<Store>, shape: &[usize]) -> Placed {
        Placed { store, layout: View::whole(shape).layout }
    }

    pub fn is(&self, other: &Placed) -> bool {
        Arc::ptr_eq(&self.store, &other.store) && self.layout == other.layout
    }
}

/// Like a [`Pass`](quadriga_fusion::Pass), and never empty. Each output has a store of its own.
#[derive(Clone)]
pub struct Job {
    pub formula: Formula,
    pub shape: Lengths,
    pub loads: Vec<Placed>,
    pub positions: Vec<Layout>,
    pub gathers: Vec<Arc<Store>>,
    pub scalars: Vec<Literal>,
    pub outputs: Vec<Placed>,
    pub carry: Option<Placed>,
    pub ending: Ending,
    pub origin: Origin,
}

impl Job {
    /// A job that has no operands or outputs yet.
    pub fn new(formula: Formula, shape: &[usize], ending: Ending, origin: Origin) -> Job {
        Job {
            formula,
            shape: shape.into(),
            loads: Vec::new(),
            positions: Vec::new(),
            gathers: Vec::new(),
            scalars: Vec::new(),
            outputs: Vec::new(),
            carry: None,
            ending,
            origin,
        }
    }

    /// A job whose results are its loads.
    pub fn loading(loads: Vec<Placed>, shape: &[usize], ending: Ending, origin: Origin) -> Job {
        let mut builder = Builder::new();
        let load = |(slot, load): (usize, &Placed)| builder.load(slot, load.store.ty);
        let results: Vec<_> = loads.iter().enumerate().map(load).collect();
        Job { loads, ..Job::new(builder.finish(&results), shape, ending, origin) }
    }

    /// A job whose result is the start of `store`, as an array of `shape`.
    pub fn copy(store: Arc<Store>, shape: &[usize], origin: Origin) -> Job {
        Job::loading(vec![Placed::whole(store, shape)], shape, Ending::Store, origin)
    }

    pub fn storing(mut self, output: Placed) -> Job {
        self.outputs.push(output);
        self
    }

    /// Whether it reads `target` only in place, and the rest of that store well away from it.
    pub fn can_store_in(&self, target: &Placed) -> bool {
        let store = &target.store;
        let area = |placed: &Placed| store.coarse(&store.area(&self.shape, &placed.layout));
        let clashes = |load: &Placed| {
            Arc::ptr_eq(&load.store, store)
                && !load.is(target)
                && overlap(&area(load), &area(target))
        };
        !self.loads.iter().any(clashes) && !self.gathers.iter().any(|s| Arc::ptr_eq(s, store))
    }

    /// Whether an operand's blocks are on several ranks.
    pub fn is_distributed(&self) -> bool {
        let stores = self.loads.iter().chain(&self.outputs).map(|placed| &placed.store);
        stores.chain(&self.gathers).any(|store| store.handle.is_distributed())
    }

    pub fn points(&self) -> usize {
        count(&self.shape)
    }

    /// How many leading axes have independent results.
    pub fn free_axes(&self) -> usize {
        match self.ending {
            Ending::Store => self.shape.len(),
            Ending::Reduce { axes, .. } => self.shape.len() - axes,
            Ending::Scan { .. } => self.shape.len() - 1,
        }
    }

    pub fn result_types(&self) -> impl Iterator<Item = Type> {
        self.formula.results().iter().map(|&result| self.formula.ty(result))
    }

    /// The layouts that have a stride for every axis and are not written.
    pub fn input_layouts(&mut self) -> impl Iterator<Item = &mut Layout> {
        self.loads.iter_mut().map(|load| &mut load.layout).chain(&mut self.positions)
    }

    /// The part of the job along `range` of `axis`.
    pub fn part(mut self, axis: usize, range: Range<usize>) -> Job {
        self.shape[axis] = range.len();
        let shift = |layout: &mut Layout| {
            layout.offset +=
                layout.strides.get(axis).map_or(0, |stride| stride * range.start as i64);
        };
        self.input_layouts().for_each(shift);
        self.outputs.iter_mut().chain(&mut self.carry).for_each(|placed| shift(&mut placed.layout));
        self
    }

    /// The operand whose order in memory matters most: the output, or else the largest load.
    pub fn leading_operand(&self) -> Option<&Placed> {
        let distinct = |placed: &&Placed| -> usize {
            let walked = self.shape.iter().zip(&placed.layout.strides).filter(|(_, s)| **s != 0);
            walked.map(|(len, _)| len).product()
        };
        match self.ending {
            Ending::Reduce { .. } => self.loads.iter().rev().max_by_key(distinct),
            Ending::Store | Ending::Scan { .. } => self.outputs.first(),
        }
    }
}
