//! Turns a pending graph into one formula, and decides what must be stored first.

use std::sync::Arc;

use quadriga_fusion::{Binary, Builder, Ending, Layout, Literal, Value};
use smallvec::SmallVec;

use super::expression::{Edge, Expression, Input, Kind};
use super::fourier::{Follows, Source, is_wanted_beyond};
use super::node::{Content, Node, Origin};
use super::weight::TRIVIAL;
use crate::array::launch::{Job, Placed};
use crate::array::store::Store;
use crate::array::view::count;
use crate::{Error, Result};

/// A node that a pass would compute this many times over is stored, unless the pass is small.
const MOST_REPEATS: usize = 4;
/// A pass over fewer points costs about as much as one over so many.
const SMALL_PASS: usize = 1024;

/// Why a graph is not one pass as it stands.
pub enum Obstacle {
    MustStore(Arc<Node>),
    /// The pass can be the end of this transform, if it starts again with that in mind.
    MayFollow(Source),
    Failed(Error),
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Obstacle::Failed(error)
    }
}

pub type Lowered<T> = std::result::Result<T, Obstacle>;

/// One attempt at a pass over `shape`.
pub struct Lowering<'a> {
    pub builder: Builder,
    plan: &'a Plan<'a>,
    loads: Vec<Placed>,
    positions: Vec<Layout>,
    gathers: Vec<Arc<Store>>,
    scalars: Vec<Literal>,
    /// Nodes are only compared: the graph keeps them alive.
    known: Vec<(*const Node, Layout, Value)>,
}

/// A pass that is being planned.
pub struct Plan<'a> {
    shape: &'a [usize],
    origin: Origin,
    /// `None` if the pass is only to be shown, so that nothing is evaluated or marked for it.
    number: Option<u64>,
    /// The result has been computed before, so its parts having been says nothing about them.
    is_repeat: bool,
    /// What a pass that is only shown takes to be stored.
    assumed: Vec<(Arc<Node>, Arc<Store>)>,
    root: &'a Node,
    follows: Follows<'a>,
    /// The transform whose values are the pass's first load.
    source: Option<Source>,
}

impl<'a> Plan<'a> {
    /// A pass over `shape`, for the sake of `node`.
    pub fn new(node: &'a Node, shape: &'a [usize], origin: Origin) -> Self {
        let (number, is_repeat) =
            (Some(node.context.turn().next_pass()), node.has_been_computed(None));
        let (follows, source) = (Follows::Nothing, None);
        Plan { shape, origin, number, is_repeat, assumed: vec![], root: node, follows, source }
    }

    pub fn only_shown(self) -> Self {
        Plan { number: None, ..self }
    }

    /// The job, without outputs, whose results `lower` gives. Evaluates what does not fuse.
    pub fn job<Results: AsRef<[Value]>>(
        self,
        lower: impl Fn(&mut Lowering<'_>) -> Lowered<(Results, Ending)>,
    ) -> Result<Job> {
        self.job_after(Follows::Nothing, lower).map(|(job, _)| job)
    }

    /// Like [`job`](Self::job). If a transform is given with it, that is still to be run, and the
    /// job's first load stands for its values.
    pub fn job_after<Results: AsRef<[Value]>>(
        mut self,
        follows: Follows<'a>,
        lower: impl Fn(&mut Lowering<'_>) -> Lowered<(Results, Ending)>,
    ) -> Result<(Job, Option<Arc<Node>>)> {
        self.follows = follows;
        loop {
            let mut lowering = Lowering::new(&self);
            let node = match lower(&mut lowering) {
                Ok((results, ending)) => match self.source.as_ref().map(|source| &source.node) {
                    Some(node) if !self.takes_over(node) => node.clone(),
                    node => return Ok((lowering.finish(results.as_ref(), ending), node.cloned())),
                },
                Err(Obstacle::Failed(error)) => return Err(error),
                Err(Obstacle::MustStore(node)) => node,
                Err(Obstacle::MayFollow(source)) => {
                    self.source = Some(source);
                    continue;
                }
            };
            self.source = None;
            match self.number {
                Some(_) => drop(node.evaluate()?),
                None => self.assumed.push((node.clone(), node.fresh_store())),
            }
        }
    }

    /// Whether the pass computes all that reads `transform`, which is then noted as a part of it.
    fn takes_over(&self, transform: &Arc<Node>) -> bool {
        let number = self.number.expect("a pass that is only shown follows nothing");
        let user = if let Follows::OppositeOf(_, back) = self.follows { back } else { self.root };
        let is_ours = |node: &Arc<Node>| std::ptr::eq(&**node, user) || node.is_fused_in(number);
        let is_so = transform.readers().iter().all(is_ours)
            && !is_wanted_beyond(transform, count(self.shape));
        if is_so {
            transform.note_fusion(number, count(&transform.shape));
        }
        is_so
    }
}

impl<'a> Lowering<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        let mut lowering = Lowering {
            builder: Builder::new(),
            plan,
            loads: Vec::new(),
            positions: Vec::new(),
            gathers: Vec::new(),
            scalars: Vec::new(),
            known: Vec::with_capacity(16),
        };
        if let Some(source) = &plan.source {
            lowering.start_from(source);
        }
        lowering
    }

    fn start_from(&mut self, Source { node, layout, scale }: &Source) {
        self.loads.push(Placed { store: node.fresh_store(), layout: layout.clone() });
        let mut value = self.builder.load(0, node.ty);
        if *scale != 1.0 {
            let scale = self.scalar(Literal::number(node.ty, *scale));
            value = self.builder.binary(Binary::Mul, value, scale);
        }
        self.known.push((Arc::as_ptr(node), layout.clone(), value));
    }

    fn scalar(&mut self, literal: Literal) -> Value {
        self.scalars.push(literal);
        self.builder.scalar(self.scalars.len() - 1, literal.ty())
    }

    fn finish(self, results: &[Value], ending: Ending) -> Job {
        let Lowering { builder, plan, loads, positions, gathers, scalars, .. } = self;
        let job = Job::new(builder.finish(results), plan.shape, ending, plan.origin);
        Job { loads, positions, gathers, scalars, ..job }
    }

    /// The value of `input`, whose points in row-major order are at `layout`. `None` if that takes
    /// more than strides, which cannot be if `layout` only permutes the input's axes.
    pub fn input(&mut self, input: &Input, layout: &Layout) -> Lowered<Option<Value>> {
        Ok(match input {
            Input::Constant(literal) => Some(self.builder.constant(*literal)),
            Input::Scalar(literal) => Some(self.scalar(*literal)),
            Input::Array(Edge { node, view: None }) => self.node(node, layout)?,
            Input::Array(Edge { node, view: Some(view) }) => {
                match view.seen_through(self.plan.shape, layout) {
                    Some(composed) => self.node(node, &composed)?,
                    None => None,
                }
            }
        })
    }

    fn content(&self, node: &Arc<Node>) -> Result<Content> {
        match self.plan.assumed.iter().find(|(assumed, _)| Arc::ptr_eq(assumed, node)) {
            Some((_, store)) => Ok(Content::Stored(store.clone())),
            None => node.content(),
        }
    }

    fn node(&mut self, node: &Arc<Node>, layout: &Layout) -> Lowered<Option<Value>> {
        let mut is_known_elsewhere = false;
        for (_, known, value) in self.known.iter().filter(|known| known.0 == Arc::as_ptr(node)) {
            if known == layout {
                return Ok(Some(*value));
            }
            is_known_elsewhere = true;
        }
        let value = match self.content(node)? {
            Content::Stored(store) if !store.can_address(self.plan.shape, layout) => {
                return Ok(None);
            }
            Content::Stored(store) => {
                self.loads.push(Placed { store, layout: copy_of(layout) });
                self.builder.load(self.loads.len() - 1, node.ty)
            }
            Content::Pending(expression) => {
                if let (Kind::Fourier(fourier), None) = (expression.kind, &self.plan.source)
                    && let Some(source) =
                        self.plan.follows.source(node, fourier, self.plan.shape, layout)
                    && !self.repeats(node, layout)
                {
                    return Err(Obstacle::MayFollow(source));
                }
                let is_costly = node.weight() > TRIVIAL;
                if !expression.fuses()
                    || (is_costly && (is_known_elsewhere || self.repeats(node, layout)))
                {
                    return Err(Obstacle::MustStore(node.clone()));
                }
                let points = count(self.plan.shape).max(SMALL_PASS);
                self.plan.number.inspect(|&number| node.note_fusion(number, points));
                self.expression(node, &expression, layout)?
            }
        };
        self.known.push((Arc::as_ptr(node), copy_of(layout), value));
        Ok(Some(value))
    }

    /// Whether fusing `node` would repeat its work, within this pass or from one to the next. The
    /// first pass that needs a node computes it in passing, and the second stores it.
    fn repeats(&self, node: &Node, layout: &Layout) -> bool {
        let Plan { shape, number, is_repeat, .. } = *self.plan;
        let broadcast = shape.iter().zip(&layout.strides).filter(|(_, stride)| **stride == 0);
        let times: usize = broadcast.map(|(len, _)| len).product();
        let is_shared = || node.is_held() || (!is_repeat && node.readers().len() > 1);
        (times >= MOST_REPEATS && count(shape) > SMALL_PASS)
            || (node.has_been_computed(number) && is_shared())
    }

    /// Computes `node`, whose formula is `expression`, at `layout`.
    pub fn expression(
        &mut self,
        node: &Arc<Node>,
        expression: &Expression,
        layout: &Layout,
    ) -> Lowered<Value> {
        let gathered = usize::from(matches!(expression.kind, Kind::Gather));
        let mut values = SmallVec::<[Value; 3]>::new();
        for input in &expression.inputs[gathered..] {
            values
                .push(self.input(input, layout)?.ok_or_else(|| Obstacle::MustStore(node.clone()))?);
        }
        Ok(match expression.kind {
            Kind::Copy => values[0],
            Kind::Unary(op) => self.builder.unary(op, values[0]),
            Kind::Binary(op) => self.builder.binary(op, values[0], values[1]),
            Kind::Recipe(recipe, _) => recipe(&mut self.builder, node.ty, &values),
            Kind::Position => self.position(layout),
            Kind::Gather => {
                let source = &expression.edges().next().expect("a gather has a source").node;
                let Content::Stored(store) = self.content(source)? else {
                    return Err(Obstacle::MustStore(source.clone()));
                };
                let slot = slot_of(&mut self.gathers, store, Arc::ptr_eq);
                self.builder.gather(slot, node.ty, values[0])
            }
            Kind::Reduce(..) | Kind::Product | Kind::Fourier(_) => {
                unreachable!("these do not fuse")
            }
        })
    }

    /// The index that `layout` gives each point.
    pub fn position(&mut self, layout: &Layout) -> Value {
        self.builder.position(slot_of(&mut self.positions, layout.clone(), Layout::eq))
    }
}

/// A `SmallVec`'s own `clone` goes element by element, which shows in a small pass.
fn copy_of(layout: &Layout) -> Layout {
    Layout::new(layout.offset, &layout.strides)
}

/// Where `item` is in `list`, to which it is added if it is new.
fn slot_of<T>(list: &mut Vec<T>, item: T, are_same: fn(&T, &T) -> bool) -> usize {
    list.iter().position(|known| are_same(known, &item)).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
