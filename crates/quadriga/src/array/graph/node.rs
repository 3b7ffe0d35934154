//! A node: its values or its formula, and who reads it.

use std::mem;
use std::panic::Location;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use quadriga_fusion::Type;
use quadriga_runtime::erased::Handle;
use smallvec::SmallVec;

use super::expression::{Expression, Input};
use super::weight;
use crate::array::context::Context;
use crate::array::store::{Store, column_length};
use crate::array::view::{Lengths, count};
use crate::{Error, Result, Runtime};

/// The line of the user's program that made something.
pub type Origin = &'static Location<'static>;

/// Registers the user's values in columns of the given length.
type Register = Box<dyn FnOnce(&Runtime, usize) -> Handle + Send>;

pub struct Node {
    pub context: Arc<Context>,
    pub ty: Type,
    pub shape: Lengths,
    pub origin: Origin,
    /// How many of the user's arrays view it.
    holders: AtomicUsize,
    /// No less than its pending graph weighs, and 0 once it is not pending.
    weight: AtomicU32,
    /// The last pass that computed it without storing it, or 0.
    fused_in: AtomicU64,
    /// The points of all such passes.
    fused_points: AtomicUsize,
    has_failure: AtomicBool,
    state: Mutex<State>,
}

#[derive(Clone)]
pub enum Content {
    Pending(Arc<Expression>),
    Stored(Arc<Store>),
}

#[derive(Default)]
struct State {
    content: Option<Content>,
    /// Values wait here until they are used, since a reshape may yet choose their columns.
    given: Option<Register>,
    /// Beside content, it lasts until all of the node is overwritten.
    failure: Option<Arc<Error>>,
    /// The length of its columns once it is stored, if its shape is not to decide.
    rows: Option<usize>,
    /// The nodes that had it as an input when they were made.
    readers: SmallVec<[Weak<Node>; 2]>,
}

impl Node {
    fn new(
        context: &Arc<Context>,
        ty: Type,
        shape: Lengths,
        origin: Origin,
        state: State,
    ) -> Arc<Node> {
        Arc::new(Node {
            context: context.clone(),
            ty,
            shape,
            origin,
            holders: AtomicUsize::new(0),
            weight: AtomicU32::new(0),
            fused_in: AtomicU64::new(0),
            fused_points: AtomicUsize::new(0),
            has_failure: AtomicBool::new(state.failure.is_some()),
            state: Mutex::new(state),
        })
    }

    /// A node that is to be [`define`](Self::define)d or [`settle`](Self::settle)d next.
    pub fn blank(context: &Arc<Context>, ty: Type, shape: Lengths, origin: Origin) -> Arc<Node> {
        Node::new(context, ty, shape, origin, State::default())
    }

    pub fn stored(
        context: &Arc<Context>,
        store: Arc<Store>,
        shape: Lengths,
        origin: Origin,
    ) -> Arc<Node> {
        let ty = store.ty;
        let state = State { content: Some(Content::Stored(store)), ..State::default() };
        Node::new(context, ty, shape, origin, state)
    }

    pub fn given(
        context: &Arc<Context>,
        ty: Type,
        shape: Lengths,
        origin: Origin,
        register: Register,
    ) -> Arc<Node> {
        Node::new(context, ty, shape, origin, State { given: Some(register), ..State::default() })
    }

    /// A node of no axes that only holds an error.
    pub fn failed(context: &Arc<Context>, ty: Type, origin: Origin, error: Error) -> Arc<Node> {
        let state = State { failure: Some(Arc::new(error)), ..State::default() };
        Node::new(context, ty, Lengths::new(), origin, state)
    }

    /// Makes it pending. Inputs are evaluated if the graph would get too heavy.
    pub fn define(self: &Arc<Self>, expression: Expression) {
        let expression = Arc::new(expression);
        let estimate = weight::estimate(&expression);
        self.weight.store(estimate, Release);
        self.state.lock().content = Some(Content::Pending(expression.clone()));
        expression.edges().for_each(|edge| edge.node.add_reader(self));
        if estimate > weight::HEAVIEST {
            let _turn = self.context.turn();
            if self.is_pending() {
                self.weight.store(weight::lighten(&expression), Release);
            }
        }
    }

    /// Forgets spent readers whenever the list is full, so it stays in proportion to the live ones.
    fn add_reader(&self, reader: &Arc<Node>) {
        let readers = &mut self.state.lock().readers;
        if readers.last().is_some_and(|last| last.as_ptr() == Arc::as_ptr(reader)) {
            return;
        }
        if readers.len() == readers.capacity() {
            readers.retain(|reader| reader.upgrade().is_some_and(|reader| reader.is_pending()));
            readers.reserve(readers.len());
        }
        readers.push(Arc::downgrade(reader));
    }

    /// The pending nodes that have it as an input, oldest first.
    pub fn readers(&self) -> SmallVec<[Arc<Node>; 2]> {
        let mut readers = SmallVec::new();
        self.state.lock().readers.retain(|reader| {
            let pending = reader.upgrade().filter(|reader| reader.is_pending());
            pending.map(|reader| readers.push(reader)).is_some()
        });
        readers
    }

    /// Has its readers read `other` in its place.
    pub fn pass_readers_to(self: &Arc<Self>, other: &Arc<Node>) {
        for reader in self.readers() {
            if let Some(Content::Pending(expression)) = &mut reader.state.lock().content {
                for input in &mut Arc::make_mut(expression).inputs {
                    match input {
                        Input::Array(edge) if Arc::ptr_eq(&edge.node, self) => {
                            edge.node = other.clone()
                        }
                        _ => {}
                    }
                }
            }
            other.add_reader(&reader);
        }
        self.state.lock().readers.clear();
    }

    pub fn content(&self) -> Result<Content> {
        self.check()?;
        self.content_despite_failure().ok_or_else(|| self.check().expect_err("it has no content"))
    }

    pub fn content_despite_failure(&self) -> Option<Content> {
        let mut state = self.state.lock();
        if let Some(register) = state.given.take() {
            let handle = register(&self.context.runtime, self.rows_in(&state));
            state.content = Some(Content::Stored(Store::over(handle, self.ty)));
        }
        state.content.clone()
    }

    /// Its formula, if it is pending.
    pub fn expression(&self) -> Option<Arc<Expression>> {
        if !self.is_pending() {
            return None;
        }
        match &self.state.lock().content {
            Some(Content::Pending(expression)) => Some(expression.clone()),
            _ => None,
        }
    }

    /// Its store, if it has one already.
    pub fn store(&self) -> Option<Arc<Store>> {
        match &self.state.lock().content {
            Some(Content::Stored(store)) => Some(store.clone()),
            _ => None,
        }
    }

    /// From now on its values are those in `store`.
    pub fn settle(&self, store: Arc<Store>) {
        let mut state = self.state.lock();
        let _spent = (state.content.replace(Content::Stored(store)), state.given.take());
        state.failure = None;
        self.has_failure.store(false, Release);
        self.weight.store(0, Release);
        drop(state);
    }

    /// From now on it reports `error`, unless it has an earlier one.
    pub fn fail(&self, error: Error) {
        let mut state = self.state.lock();
        state.failure.get_or_insert_with(|| Arc::new(error));
        self.has_failure.store(true, Release);
        if self.weight.swap(0, AcqRel) > 0 {
            let _spent = mem::take(&mut state.content);
            drop(state);
        }
    }

    /// Like [`fail`](Self::fail), until all of it is overwritten.
    pub fn spoil(&self, error: Error) {
        if self.check().is_ok() && self.store().is_none() {
            self.settle(self.fresh_store());
        }
        self.fail(error);
    }

    #[inline]
    pub fn check(&self) -> Result<()> {
        let failure = self.has_failure.load(Acquire).then(|| self.state.lock().failure.clone());
        failure.flatten().map_or(Ok(()), |error| Err(Error::clone(&error)))
    }

    /// The length that its columns will have.
    pub fn rows(&self) -> usize {
        self.rows_in(&self.state.lock())
    }

    fn rows_in(&self, state: &State) -> usize {
        state.rows.unwrap_or_else(|| column_length(&self.shape))
    }

    /// If it is not stored yet, it will be in columns that suit this other shape of its elements.
    pub fn suit(&self, shape: &[usize]) {
        self.state.lock().rows = Some(column_length(shape));
    }

    pub fn weight(&self) -> u32 {
        self.weight.load(Acquire)
    }

    pub fn is_pending(&self) -> bool {
        self.weight() > 0
    }

    /// Notes that a pass over so many points computes it without storing it. The caller has the turn.
    pub fn note_fusion(&self, pass: u64, points: usize) {
        if self.fused_in.load(Relaxed) != pass {
            self.fused_in.store(pass, Relaxed);
            self.fused_points
                .store(self.fused_points.load(Relaxed).saturating_add(points), Relaxed);
        }
    }

    pub fn is_fused_in(&self, pass: u64) -> bool {
        self.fused_in.load(Relaxed) == pass
    }

    /// Whether passes other than `pass` have spent as much on it as storing it would cost.
    pub fn has_been_computed(&self, pass: Option<u64>) -> bool {
        let points = self.fused_points.load(Relaxed);
        points > 0 && Some(self.fused_in.load(Relaxed)) != pass && points >= count(&self.shape)
    }

    pub fn hold(&self) {
        self.holders.fetch_add(1, Relaxed);
    }

    pub fn release(&self) {
        self.holders.fetch_sub(1, Release);
    }

    /// Whether the user can still ask for its values.
    pub fn is_held(&self) -> bool {
        self.holders.load(Acquire) > 0
    }
}

#[cfg(test)]
mod tests {
    use quadriga_fusion::Literal;

    use super::*;
    use crate::array::graph::{Edge, Kind};

    #[test]
    fn readers_that_are_dropped_or_evaluated_do_not_pile_up() {
        let context = Context::of(&Runtime::builder().devices("cpu:1").build().unwrap());
        let copy_of = |input: Input| {
            let node = Node::blank(&context, Type::I32, Lengths::new(), Location::caller());
            node.define(Expression::new(Kind::Copy, [input]));
            node
        };
        let (base, mut evaluated) = (copy_of(Input::Scalar(Literal::I32(1))), Vec::new());
        for index in 0..10_000 {
            let reader = copy_of(Input::Array(Edge::whole(base.clone())));
            if index % 2 == 0 {
                reader.evaluate().unwrap();
                evaluated.push(reader);
            }
        }
        assert!(base.state.lock().readers.capacity() <= 4);
    }
}
